//! Which ranks are where.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::words;
use crate::report::signature::{Activity, RestingPlace, callee, was_interrupted};
use crate::report::{Report, Thread};
use crate::triage::{Batch, Group};

const LISTED_GROUPS: usize = 4;
const LISTED_RUNS: usize = 8;

/// `rank 2`, or `ranks 0, 1, 3-63`
pub fn list(ranks: &[u32]) -> String {
    let run = |run: &[u32]| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => Vec::from_iter(run.iter().map(u32::to_string)).join(", "),
    };
    let mut runs: Vec<_> = ranks.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(run).collect();
    if runs.len() > LISTED_RUNS {
        runs.splice(LISTED_RUNS.., [format!("… ({} in all)", ranks.len())]);
    }
    format!("rank{} {}", if ranks.len() == 1 { "" } else { "s" }, runs.join(", "))
}

/// `ranks 0, 1, 3 wait in all_reduce at jobs.py:139; rank 2 is in sleep at jobs.py:138`
pub fn sentence(batch: &Batch) -> Option<String> {
    let is_hung_rank = |group: &&Group| was_interrupted(&group.example.crash) && group.generations == 0;
    let mut by_place: BTreeMap<_, Vec<u32>> = BTreeMap::new();
    for group in batch.groups.iter().filter(is_hung_rank).filter(|group| !group.ranks.is_empty()) {
        let place = resting(&group.example, group.telling_thread());
        place.into_iter().for_each(|place| by_place.entry(place).or_default().extend(&group.ranks));
    }
    let mut places = Vec::from_iter(by_place);
    places.sort_by_key(|(_, ranks)| Reverse(ranks.len()));
    let clause = |((place, waits), mut ranks): ((String, bool), Vec<u32>)| {
        ranks.sort_unstable();
        ranks.dedup();
        let verb = [["are", "wait"], ["is", "is"]][usize::from(ranks.len() == 1)][usize::from(waits)];
        format!("{} {verb} in {place}", list(&ranks))
    };
    let mut clauses: Vec<_> = places.into_iter().map(clause).collect();
    if clauses.len() > LISTED_GROUPS {
        clauses.splice(LISTED_GROUPS.., ["…".to_owned()]);
    }
    (!clauses.is_empty()).then(|| clauses.join("; "))
}

/// What the user's own line has called, with that line; and whether it waits there.
fn resting(report: &Report, telling: Option<&Thread>) -> Option<(String, bool)> {
    let thread = report.python_thread().or(telling)?;
    let rest = RestingPlace::of(thread)?;
    let own = rest.frames.first().map_or(0, |&(index, _)| index);
    let (frame, waits) = (thread.frames.get(own)?, matches!(rest.activity, Activity::Waiting | Activity::Pausing));
    let called = callee(&thread.frames[..own]).filter(|_| waits).zip(frame.file.as_ref());
    let place = called.map(|(name, file)| format!("{name} at {}", words::file_and_line(file, frame.line)));
    Some((place.unwrap_or_else(|| words::frame_place(frame)), waits))
}
