//! Reads the JSON that `show`, `batch` and `run` wrote, in this release or another.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{Batch, Group, Site};
use crate::bytes::document;
use crate::dump::unpack::{self, UnpackOptions};
use crate::error::{Error, Result};
use crate::report::signature::signature;
use crate::report::{Report, SCHEMA, migration};

/// Spares parsing the traces and data sets that lie among dumps. A tool may have sorted the keys.
pub fn may_be_report(head: &[u8]) -> bool {
    let text = document(head);
    text.trim_start().starts_with(['{', '[']) && ["schema", "crash", "groups"].iter().any(|key| has_key(&text, key))
}

/// Whether only its name can tell that it was a report: too little of it is left, or it is no JSON text.
pub fn may_be_wreck(head: &[u8], is_all: bool) -> bool {
    let text = document(head);
    is_all || text.contains('\0') || has_key(&text, "schema")
}

fn has_key(json: &str, key: &str) -> bool {
    json.contains(&format!("\"{key}\""))
}

/// A `show` report becomes a batch of one. Any other JSON gives `None`.
pub fn read(path: &Path, options: UnpackOptions) -> Result<Option<Batch>> {
    parse(path, &unpack::open_input(path, options)?.bytes)
}

/// The format's version, and whether it is a batch. Other tools' files have a `schema` and `groups` too.
fn recognize(json: &Value) -> Option<(u64, bool)> {
    let is_group = |group: &Value| group["signature"].is_string() || group["example"].is_object();
    let is_batch = json["groups"].as_array().is_some_and(|groups| groups.iter().all(is_group));
    let is_show = json["crash"]["kind"].is_string() || json["crash"]["signature"].is_string();
    Some((json["schema"].as_u64().filter(|_| is_batch || is_show)?, is_batch))
}

pub fn parse(path: &Path, bytes: &[u8]) -> Result<Option<Batch>> {
    let damaged = |error| Error::in_file(path, format!("is a damaged report ({error}); copy or make it again"));
    let text = document(bytes);
    let mut json: Value = match serde_json::from_str(&text) {
        Ok(json) => json,
        Err(_) if text.trim().is_empty() => return Err(Error::in_file(path, "is empty; copy or make it again")),
        Err(_) if text.contains('\0') => {
            let problem = "is damaged, or in neither UTF-8 nor UTF-16 with a byte-order mark; copy or save it again";
            return Err(Error::in_file(path, problem));
        }
        Err(error) if error.is_eof() => return Err(damaged(error)),
        Err(error) if has_key(&text, "schema") && (has_key(&text, "dumps") || has_key(&text, "groups")) => {
            return Err(damaged(error));
        }
        Err(_) => return Ok(None),
    };
    if json.as_array().is_some_and(|items| items.iter().any(|item| recognize(item).is_some())) {
        return Err(Error::in_file(path, "is a list of reports; give each its own file, or merge them with `batch`"));
    }
    let Some((schema, is_batch)) = recognize(&json) else { return Ok(None) };
    if schema > SCHEMA.into() {
        let problem =
            format!("is a report of format {schema}, and this release reads format {SCHEMA}; upgrade cudacore");
        return Err(Error::in_file(path, problem));
    }
    match json.get_mut("groups").and_then(Value::as_array_mut).filter(|_| is_batch) {
        Some(groups) => groups.iter_mut().filter_map(|group| group.get_mut("example")).for_each(migration::upgrade),
        None => migration::upgrade(&mut json),
    }
    let mut batch = match is_batch {
        true => Batch::deserialize(json).map_err(damaged)?,
        false => Batch { groups: vec![Group::of(Report::deserialize(json).map_err(damaged)?)], ..Batch::default() },
    };
    batch.groups.iter_mut().for_each(fill_in);
    Ok(Some(batch))
}

/// People trim reports, for example to keep a baseline small.
fn fill_in(group: &mut Group) {
    if group.signature.is_empty() {
        group.signature = signature(&group.example);
    }
    if group.example.crash.summary.is_empty() {
        group.example.crash.summary.clone_from(&group.summary);
    }
    group.example.schema = SCHEMA;
    group.example.crash.signature.clone_from(&group.signature);
    group.count = group.count.max(1);
    if group.places.is_empty() {
        group.places.extend(Site::of(&group.example));
    }
}
