//! Reads the JSON that `show`, `batch` and `run` wrote, in this release or another.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{Batch, Group};
use crate::dump::unpack::{self, UnpackOptions};
use crate::error::{Error, Result};
use crate::report::signature::signature;
use crate::report::{Report, SCHEMA, migration};

/// Spares parsing the traces and data sets that lie among dumps. A tool may have sorted the keys.
pub fn may_be_report(head: &[u8]) -> bool {
    head.trim_ascii_start().starts_with(b"{") && ["schema", "crash", "groups"].iter().any(|key| has_key(head, key))
}

fn has_key(json: &[u8], key: &str) -> bool {
    memchr::memmem::find(json, format!("\"{key}\"").as_bytes()).is_some()
}

/// A `show` report becomes a batch of one. Any other JSON gives `None`.
pub fn read(path: &Path, options: UnpackOptions) -> Result<Option<Batch>> {
    parse(path, &unpack::open_input(path, options)?.bytes)
}

pub fn parse(path: &Path, bytes: &[u8]) -> Result<Option<Batch>> {
    let damaged = |error| Error::in_file(path, format!("is a damaged report ({error}); copy or make it again"));
    let mut json: Value = match serde_json::from_slice(bytes) {
        Ok(json) => json,
        Err(error) if has_key(bytes, "schema") && (has_key(bytes, "dumps") || has_key(bytes, "groups")) => {
            return Err(damaged(error));
        }
        Err(_) => return Ok(None),
    };
    // Other tools' files have a `schema` and `groups` too.
    let is_group = |group: &Value| group["signature"].is_string() || group["example"].is_object();
    let is_batch = json["groups"].as_array().is_some_and(|groups| groups.iter().all(is_group));
    let is_show = json["crash"]["kind"].is_string() || json["crash"]["signature"].is_string();
    let Some(schema) = json["schema"].as_u64().filter(|_| is_batch || is_show) else { return Ok(None) };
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
}
