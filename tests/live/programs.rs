//! The sources in `programs/`, and what a report of them must say.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::lab::Lab;
use crate::support::{Args, assert_contains, blamed, json, list, repository, stdout, warnings};

pub fn source(name: &str) -> PathBuf {
    repository("tests/live/programs").join(name)
}

/// A lab that holds all the sources, after `script` has run in it.
#[track_caller]
pub fn build(script: &str) -> Lab {
    let lab = Lab::new();
    lab.run(&format!("cp -r '{}'/. .\n{script}", source("").display()));
    lab
}

fn joined<'a>(first: &Args<'a>, rest: &Args<'a>) -> Vec<&'a dyn AsRef<OsStr>> {
    [first, rest].concat()
}

pub fn show(core: &Path, flags: &Args<'_>) -> Value {
    json(&joined(&[&"show", &core], flags))
}

pub fn print(core: &Path, expression: &str, flags: &Args<'_>) -> String {
    stdout(&joined(&[&"print", &core, &expression], flags))
}

/// The line of a source that ends with `// in FUNCTION`.
#[track_caller]
pub fn marked_line(file: &str, function: &str) -> u64 {
    let comment = if file.ends_with(".py") { "#" } else { "//" };
    let (text, mark) = (fs::read_to_string(source(file)).unwrap(), format!("{comment} in {function}"));
    let index = text.lines().position(|line| line.ends_with(&mark));
    index.unwrap_or_else(|| panic!("{file} has no `{mark}`")) as u64 + 1
}

pub fn all_frames(report: &Value) -> &[Value] {
    list(&blamed(report)["frames"])
}

pub fn own_frames(report: &Value) -> Vec<&Value> {
    all_frames(report).iter().filter(|frame| frame["own"] == true).collect()
}

pub fn own_functions(report: &Value) -> Vec<&str> {
    own_frames(report).into_iter().map(|frame| frame["function"].as_str().unwrap_or("?")).collect()
}

#[track_caller]
pub fn frame_of<'a>(report: &'a Value, function: &str) -> &'a Value {
    let frame = all_frames(report).iter().find(|frame| frame["function"] == function);
    frame.unwrap_or_else(|| panic!("no frame of {function} in {:#}", blamed(report)))
}

/// Checks that a frame or a location is at the line that is marked for its function.
#[track_caller]
pub fn assert_at_mark(place: &Value, function: &str) {
    assert_eq!(place["function"], function, "{place:#}");
    let file = Path::new(place["file"].as_str().unwrap_or_else(|| panic!("no file in {place:#}")));
    assert_eq!(place["line"], marked_line(file.file_name().unwrap().to_str().unwrap(), function), "{place:#}");
}

/// Checks the blamed thread's own frames, their lines, and that the verdict names the first.
#[track_caller]
pub fn assert_stack(report: &Value, functions: &[&str]) {
    assert_eq!(own_functions(report), functions, "{:#}", report["warnings"]);
    for (frame, function) in own_frames(report).into_iter().zip(functions) {
        assert_at_mark(frame, function);
    }
    assert_at_mark(&report["crash"]["location"], functions[0]);
}

#[track_caller]
pub fn variable<'a>(frame: &'a Value, name: &str) -> &'a str {
    let variable = list(&frame["variables"]).iter().find(|variable| variable["name"] == name);
    variable.unwrap_or_else(|| panic!("no `{name}` in {frame:#}"))["value"].as_str().unwrap()
}

#[track_caller]
pub fn module<'a>(report: &'a Value, name: &str) -> &'a Value {
    let module = list(&report["modules"]).iter().find(|module| module["path"].as_str().unwrap().ends_with(name));
    module.unwrap_or_else(|| panic!("no {name} in {:#}", report["modules"]))
}

#[track_caller]
pub fn assert_no_warnings(report: &Value) {
    assert_eq!(report["warnings"], serde_json::json!([]));
}

/// Checks that one warning with that code has all the parts.
#[track_caller]
pub fn assert_warns(report: &Value, code: &str, parts: &[&str]) {
    let found = warnings(report, code).iter().any(|message| parts.iter().all(|part| message.contains(part)));
    assert!(found, "no {code} with {parts:?} in {:#}", report["warnings"]);
}

/// Builds `app` and its library.
pub fn build_app(compiler: &str) -> String {
    format!("{compiler} -g -shared -fPIC part.c -o libpart.so\n{compiler} -g app.c -o app -L. -lpart -Wl,-rpath,$PWD\n")
}

pub const APP_STACK: [&str; 4] = ["finish", "step_job", "run_job", "main"];

/// Checks all that the source of `app` says of its core, and returns the report.
#[track_caller]
pub fn assert_app(core: &Path, flags: &Args<'_>) -> Value {
    let report = show(core, &joined(&[&"--locals"], flags));
    assert_eq!((&report["crash"]["signal"], &report["crash"]["address"]), (&"SIGSEGV".into(), &"0x10".into()));
    assert_stack(&report, &APP_STACK);
    assert_eq!(variable(frame_of(&report, "step_job"), "step"), "7");
    assert_contains(variable(frame_of(&report, "main"), "job"), "\"resize\", size = 42, result = 0x10}");
    for (name, value) in [("launches", "4"), ("jobs_run", "11"), ("app_ticket", "6"), ("part_depth", "21")] {
        assert_eq!(print(core, name, flags), value, "{name}");
    }
    report
}

pub fn build_id(lab: &Lab, file: &str) -> String {
    lab.run(&format!("readelf -n {file} | sed -n 's/.*Build ID: //p'")).trim().to_owned()
}
