//! Among the snapshots of a hung job, finds the ranks that are not where the others are.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Group;
use crate::report::signature::{plain_name, resting_place, was_interrupted};
use crate::report::{Report, Thread, Trust};

/// How many snapshots must be at the usual place for each one that is not.
const CLEAR_MAJORITY: u128 = 3;

pub fn mark(groups: &mut [Group]) {
    let mut by_program: BTreeMap<Option<String>, Vec<&mut Group>> = BTreeMap::new();
    for group in groups.iter_mut().filter(|group| was_interrupted(&group.example.crash)) {
        by_program.entry(program(&group.example)).or_default().push(group);
    }
    for mut peers in by_program.into_values() {
        peers.sort_by_key(|group| Reverse(group.count));
        let Some((most, others)) = peers.split_first_mut() else { continue };
        let (mut alike, mut apart): (Vec<_>, Vec<_>) =
            others.iter_mut().partition(|other| has_all_places(&other.example, &most.example));
        let total = |groups: &[&mut &mut Group]| groups.iter().map(|group| u128::from(group.count)).sum::<u128>();
        let is_clear = u128::from(most.count) + total(&alike) >= CLEAR_MAJORITY * total(&apart);
        alike.iter_mut().for_each(|other| point_at_difference(other, &most.example));
        for other in &mut apart {
            other.odd = is_clear;
            point_at_difference(other, &most.example);
            point_at_difference(most, &other.example);
        }
    }
}

fn program(report: &Report) -> Option<String> {
    let path = report.process.as_ref()?.command.split(' ').next()?;
    path.rsplit('/').next().map(str::to_owned)
}

/// How many threads rest at each place. A GPU's count once for each kernel.
fn places(report: &Report) -> BTreeMap<(bool, String), u64> {
    let mut places = BTreeMap::new();
    for thread in &report.threads {
        let Some(place) = resting_place(thread) else { continue };
        let count = places.entry((thread.is_gpu(), place)).or_insert(0);
        *count = if thread.is_gpu() { 1 } else { *count + 1 };
    }
    places
}

/// Whether it differs only by further host threads, as a first rank with a server or a logger does.
fn has_all_places(report: &Report, usual: &Report) -> bool {
    let (own, usual) = (places(report), places(usual));
    usual.iter().all(|(place, count)| own.get(place) >= Some(count))
        && own.keys().all(|place @ (is_gpu, _)| !is_gpu || usual.contains_key(place))
}

fn point_at_difference(group: &mut Group, other: &Report) {
    let apart = |report: &'_ Report, from: &Report| -> Vec<usize> {
        let usual = places(from);
        let is_apart =
            |thread: &Thread| resting_place(thread).is_some_and(|place| !usual.contains_key(&(thread.is_gpu(), place)));
        (0..report.threads.len()).filter(|&index| is_apart(&report.threads[index])).collect()
    };
    let Some(thread) = apart(&group.example, other).first().map(|&index| &group.example.threads[index]) else { return };
    let own = own_frames(thread);
    let shared = |index: usize| {
        own.iter().zip(own_frames(&other.threads[index])).take_while(|((_, name), (_, other))| name == other).count()
    };
    let shared =
        apart(other, &group.example).into_iter().map(shared).max().filter(|&count| count > 0 && !thread.is_gpu());
    group.thread = Some(thread.id.clone());
    group.frame = shared.and_then(|count| Some(own.get(count)?.0));
}

/// The number and name of each frame that a resting place is made of.
fn own_frames(thread: &Thread) -> Vec<(usize, Option<String>)> {
    let own = thread.frames.iter().enumerate().filter(|(_, frame)| frame.own);
    let sure = own.enumerate().filter(|(position, (_, frame))| *position == 0 || frame.trust != Trust::Scan);
    let mut frames: Vec<_> = sure
        .map(|(_, (index, frame))| (index, frame.function.as_deref().map(plain_name).or_else(|| frame.offset.clone())))
        .collect();
    frames.dedup_by(|a, b| a.1 == b.1);
    frames
}
