//! Tells launchers, ranks and their workers apart where all are one program, as with `fork` or Python.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::report::Report;
use crate::report::signature::was_interrupted;

/// No job is nested deeper, and PIDs that come round again can make a cycle.
const GENERATIONS: u32 = 8;

/// A PID, with the dump's folder and the program. PIDs repeat across machines and jobs.
type Identity = (Option<PathBuf>, Option<String>, u32);

/// The snapshots that were read, with their parents' PIDs and their signatures.
#[derive(Default)]
pub struct Family(Vec<(Identity, Option<u32>, String)>);

impl Family {
    pub fn add(&mut self, report: &Report, parent: Option<u32>) {
        let pid = report.process.as_ref().and_then(|process| process.pid);
        let Some(pid) = pid.filter(|_| was_interrupted(&report.crash)) else { return };
        // A rank does not become a launcher by having workers.
        let parent = parent.filter(|_| report.worker().is_none());
        let folder = report.dumps.first().and_then(|dump| Some(Path::new(dump).parent()?.to_owned()));
        self.0.push(((folder, report.program(), pid), parent, report.crash.signature.clone()));
    }

    /// Each snapshot's signature, and how many generations of snapshots lie below it.
    pub fn generations(&self) -> impl Iterator<Item = (&str, u32)> {
        let mut below = HashMap::new();
        for generation in 1..=GENERATIONS {
            let children = self.0.iter().filter(|(own, ..)| below.get(own).unwrap_or(&0) + 1 >= generation);
            let parents = children.filter_map(|((folder, program, _), parent, _)| {
                Some(((folder.clone(), program.clone(), (*parent)?), generation))
            });
            below.extend(parents.collect::<Vec<_>>());
        }
        self.0.iter().map(move |(own, _, signature)| (signature.as_str(), below.get(own).copied().unwrap_or(0)))
    }
}
