//! Among the snapshots of a hung job, finds the ranks that are not where the others are.

use std::collections::{BTreeMap, BTreeSet};

use super::Group;
use crate::report::Report;
use crate::report::signature::{resting_place, was_interrupted};

pub fn mark(groups: &mut [Group]) {
    let mut by_program: BTreeMap<Option<String>, Vec<&mut Group>> = BTreeMap::new();
    for group in groups.iter_mut().filter(|group| was_interrupted(&group.example.crash)) {
        by_program.entry(program(&group.example)).or_default().push(group);
    }
    for mut peers in by_program.into_values() {
        peers.sort_by_key(|group| group.count);
        let Some((most, others)) = peers.split_last_mut() else { continue };
        // With no majority there is no usual place to differ from.
        if others.iter().map(|group| u128::from(group.count)).sum::<u128>() >= most.count.into() {
            continue;
        }
        for other in others.iter_mut().rev() {
            other.odd = true;
            point_at_difference(other, &most.example);
            point_at_difference(most, &other.example);
        }
    }
}

fn program(report: &Report) -> Option<String> {
    let path = report.process.as_ref()?.command.split(' ').next()?;
    path.rsplit('/').next().map(str::to_owned)
}

fn point_at_difference(group: &mut Group, other: &Report) {
    let usual: BTreeSet<_> = other.threads.iter().filter_map(resting_place).collect();
    let mut threads = group.example.threads.iter();
    if let Some(thread) = threads.find(|thread| resting_place(thread).is_some_and(|place| !usual.contains(&place))) {
        group.thread = Some(thread.id.clone());
    }
}
