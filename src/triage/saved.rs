//! Reads the JSON that `show`, `batch` and `run` wrote, in this release or another.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::groups::Groups;
use super::{Batch, Group, Triage, Unreadable};
use crate::dump::unpack::{self, UnpackOptions};
use crate::error::{Error, Result};
use crate::parallel;
use crate::report::signature::signature;
use crate::report::{Report, SCHEMA};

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
    let json: Value = match serde_json::from_slice(bytes) {
        Ok(json) => json,
        Err(error) if has_key(bytes, "schema") && (has_key(bytes, "dumps") || has_key(bytes, "groups")) => {
            return Err(damaged(error));
        }
        Err(_) => return Ok(None),
    };
    let (is_batch, is_show) = (json["groups"].is_array(), json["crash"].is_object());
    let Some(schema) = json["schema"].as_u64().filter(|_| is_batch || is_show) else { return Ok(None) };
    if schema > SCHEMA.into() {
        let problem =
            format!("is a report of format {schema}, and this release reads format {SCHEMA}; upgrade cudacore");
        return Err(Error::in_file(path, problem));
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

/// Adds saved reports to `groups`, less the groups whose dumps were just read, each to that signature.
pub fn merge<'a>(
    triage: &Triage,
    groups: &Groups,
    reports: &[&PathBuf],
    read_dumps: impl Iterator<Item = (&'a PathBuf, &'a String)>,
) -> Vec<Unreadable> {
    let counted = read_dumps.take_while(|_| !reports.is_empty());
    let counted: HashMap<_, _> =
        counted.filter_map(|(path, signature)| Some((fs::canonicalize(path).ok()?, signature))).collect();
    let was_counted = |report: &Path, group: &Group| {
        let is_counted =
            |place: &Path| fs::canonicalize(place).is_ok_and(|place| counted.get(&place) == Some(&&group.signature));
        let beside = |dump: &Path| report.with_file_name(dump.file_name().unwrap_or_default());
        let dumps = group.dumps.iter().map(Path::new).filter(|dump| is_counted(dump) || is_counted(&beside(dump)));
        !counted.is_empty() && dumps.count() as u64 >= group.count
    };
    let mut unreadable = Vec::new();
    // In order, since different machines' examples can have the same name.
    for chunk in reports.chunks(triage.jobs.saturating_mul(8)) {
        for (path, saved) in parallel::map(triage.jobs, chunk, |path| (path, read(path, triage.inspector.unpack))) {
            match saved.map(Option::unwrap_or_default) {
                Ok(batch) => {
                    unreadable.extend(batch.unreadable);
                    batch
                        .groups
                        .into_iter()
                        .filter(|group| !was_counted(path, group))
                        .for_each(|group| groups.add(group));
                }
                Err(error) => unreadable.push(Unreadable::new(path, error.problem())),
            }
        }
    }
    unreadable
}
