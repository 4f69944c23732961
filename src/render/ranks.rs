//! Which ranks are where.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::words;
use crate::report::signature::{Activity, RestingPlace, callee, was_interrupted};
use crate::report::{Report, Thread, Worker};
use crate::triage::{Batch, Group};

pub const LISTED_PLACES: usize = 4;
const LISTED_RUNS: usize = 8;

/// `rank 2`, or `ranks 0, 1, 3-63`
pub fn list(ranks: &[u32]) -> String {
    list_within(ranks, LISTED_RUNS)
}

/// All of them, if `list` leaves some out.
pub fn long_list(ranks: &[u32]) -> Option<String> {
    Some(list_within(ranks, usize::MAX)).filter(|whole| *whole != list(ranks))
}

fn list_within(ranks: &[u32], limit: usize) -> String {
    let run = |run: &[u32]| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => Vec::from_iter(run.iter().map(u32::to_string)).join(", "),
    };
    let mut runs: Vec<_> = ranks.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(run).collect();
    if runs.len() > limit {
        runs.splice(limit.., [format!("… ({} in all)", ranks.len())]);
    }
    format!("rank{} {}", if ranks.len() == 1 { "" } else { "s" }, runs.join(", "))
}

/// The ranks of a hung job that are at one place.
pub struct Gathering<'a> {
    pub ranks: Vec<u32>,
    /// `wait in all_reduce at jobs.py:139`
    pub doing: String,
    /// The groups that they are in. There is at least one.
    pub groups: Vec<&'a Group>,
}

impl Gathering<'_> {
    pub fn is_odd(&self) -> bool {
        self.groups.iter().all(|group| group.odd)
    }
}

/// The largest is first.
pub fn gatherings(batch: &Batch) -> Vec<Gathering<'_>> {
    let is_hung_rank = |group: &&Group| {
        was_interrupted(&group.example.crash) && group.generations == 0 && group.example.worker() != Some(Worker::Idle)
    };
    let mut by_place: BTreeMap<_, Vec<&Group>> = BTreeMap::new();
    for group in batch.groups.iter().filter(is_hung_rank).filter(|group| !group.ranks.is_empty()) {
        let place = resting(&group.example, group.telling_thread());
        place
            .into_iter()
            .for_each(|place| by_place.entry((group.example.worker().is_some(), place)).or_default().push(group));
    }
    let gatherings = by_place.into_iter().map(|((of_workers, (place, waits)), groups)| {
        let ranks = Vec::from_iter(BTreeSet::from_iter(groups.iter().flat_map(|group| group.ranks.iter().copied())));
        let verb = [["are", "wait"], ["is", "is"]][usize::from(ranks.len() == 1)][usize::from(waits)];
        let verb = if of_workers { ["have a worker", "has a worker"][usize::from(ranks.len() == 1)] } else { verb };
        Gathering { ranks, doing: format!("{verb} in {place}"), groups }
    });
    let mut gatherings = Vec::from_iter(gatherings);
    gatherings.sort_by_key(|gathering| Reverse(gathering.ranks.len()));
    gatherings
}

/// `ranks 0, 1, 3 wait in all_reduce at jobs.py:139; rank 2 is in sleep at jobs.py:138`
pub fn sentence(batch: &Batch) -> Option<String> {
    let mut clauses = Vec::from_iter(gatherings(batch).iter().map(|it| format!("{} {}", list(&it.ranks), it.doing)));
    if clauses.len() > LISTED_PLACES {
        clauses.splice(LISTED_PLACES.., ["…".to_owned()]);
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
