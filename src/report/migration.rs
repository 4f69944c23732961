//! Adds to a report of release 0.1 the typed fields that it held only as names and text.
//!
//! This is the one place that reads a report's text, and what it reads can no longer change.

use serde::Deserialize;
use serde_json::{Value, json};

use super::signature::{faults, signature};
use super::{Form, Place, Report, Trust};
use crate::stack::roles::{classify_saved, is_foreign_saved};

/// A field that is there already keeps its value, so a later report passes through unchanged.
pub fn upgrade(report: &mut Value) {
    if let Some(gpu) = report.pointer_mut("/crash/gpu").filter(|gpu| lacks(gpu, "fault")) {
        let (fault, number) = gpu["exception"].as_str().and_then(faults::from_token).unzip();
        (gpu["fault"], gpu["fault_number"]) = (json!(fault), json!(number.flatten()));
    }
    mark_guessed_place(report);
    for frame in items(report, "threads").flat_map(|thread| items(thread, "frames")) {
        if lacks(frame, "role") {
            let [function, file, module] = ["function", "file", "module"].map(|key| frame[key].as_str());
            let found = classify_saved(function.unwrap_or_default(), file, module, frame["own"] == true);
            (frame["role"], frame["wait"]) = (json!(found.role), json!(found.wait));
        }
        for variable in items(frame, "variables").filter(|variable| lacks(variable, "form")) {
            variable["form"] = json!(form_of(variable["value"].as_str().unwrap_or_default()));
        }
    }
}

/// Signs a stored crash anew, now that more frames are known not to be the program's own.
pub fn signature_today(stored: &Report) -> String {
    let mut report = stored.clone();
    let on_host = report.threads.iter_mut().filter(|thread| !thread.is_gpu());
    for frame in on_host.flat_map(|thread| &mut thread.frames).filter(|frame| frame.own) {
        let (function, file) = (frame.function.as_deref().unwrap_or_default(), frame.file.as_deref());
        frame.own = !frame.module.as_deref().is_some_and(|module| is_foreign_saved(function, file, module));
    }
    if let Some((place, thread)) = report.crash.location.as_ref().zip(report.blamed().filter(|thread| !thread.is_gpu()))
    {
        let own = thread.frames.iter().enumerate().skip(place.frame).find(|(_, frame)| frame.own);
        report.crash.location =
            own.map(|(frame, own)| Place { function: own.function.clone(), frame, ..Place::default() });
    }
    signature(&report)
}

fn mark_guessed_place(report: &mut Value) -> Option<()> {
    let place = report.pointer("/crash/location").filter(|place| lacks(place, "guessed"))?;
    let thread = report["threads"].as_array()?.iter().find(|thread| thread["id"] == report["crash"]["thread"])?;
    let inward = thread["frames"].as_array()?.get(..=place["frame"].as_u64()? as usize)?.iter().rev();
    let trusts = inward.filter_map(|frame| Trust::deserialize(&frame["trust"]).ok());
    report["crash"]["location"]["guessed"] =
        json!(trusts.take_while(|&trust| trust != Trust::Context).any(Trust::is_guess));
    Some(())
}

fn lacks(object: &Value, key: &str) -> bool {
    object.as_object().is_some_and(|object| !object.contains_key(key))
}

fn items<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

fn form_of(text: &str) -> Form {
    match text {
        "<optimized out>" => Form::OptimizedOut,
        "<not in dump>" | "<synthetic pointer>" | "<unreadable debug info>" => Form::Missing,
        _ if text.contains('{') => Form::Aggregate,
        _ if text.contains('"') => Form::String,
        _ => Form::Scalar,
    }
}
