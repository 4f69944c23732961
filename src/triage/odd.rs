//! Among the snapshots of a hung job, finds the ranks that are not where the others are.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Group;
use super::places::Places;
use crate::report::signature::was_interrupted;

/// How many snapshots must be at the usual place for each one that is not.
const CLEAR_MAJORITY: u128 = 3;
/// How many of the largest groups are tried as the usual one.
const CANDIDATES: usize = 16;

pub fn mark(groups: &mut [Group]) {
    let mut by_role: BTreeMap<_, Vec<&mut Group>> = BTreeMap::new();
    let has_places = |group: &&mut Group| was_interrupted(&group.example.crash) && !group.example.is_bare_death();
    for group in groups.iter_mut().filter(has_places) {
        by_role
            .entry((group.example.program(), group.generations, group.example.worker().is_some()))
            .or_default()
            .push(group);
    }
    by_role.into_values().for_each(mark_among);
}

/// The other ranks of a job wait for one that has crashed, or give up on it. That one is what matters.
pub fn put_first_failure_first(groups: &mut [Group]) {
    let follows = |group: &Group| group.example.crash.may_follow_peer || was_interrupted(&group.example.crash);
    let ranks = || groups.iter().filter(|group| !group.ranks.is_empty());
    if ranks().any(follows) && !ranks().all(follows) {
        groups.sort_by_key(|group| (group.ranks.is_empty() || follows(group), group.example.crash.may_follow_peer));
    }
}

fn mark_among(peers: Vec<&mut Group>) {
    let mut peers: Vec<_> = peers.into_iter().map(|group| (Places::of(&group.example), group)).collect();
    peers.sort_by_key(|(_, group)| Reverse(group.count));
    // Ranks that spin in one loop are spread over several groups.
    let support = |&index: &usize| {
        let usual = &peers[index].0;
        total(peers.iter().filter(|(places, _)| places.include(usual) && usual.include(places)))
    };
    let Some(index) = (0..peers.len().min(CANDIDATES)).min_by_key(|index| Reverse(support(index))) else { return };
    let (usual, most) = peers.remove(index);
    let (mut alike, mut apart): (Vec<_>, Vec<_>) = peers.into_iter().partition(|(places, _)| places.include(&usual));
    let is_clear = u128::from(most.count) + total(&alike) >= CLEAR_MAJORITY * total(&apart);
    alike.iter_mut().for_each(|(places, group)| point_at_difference(group, places, &usual));
    for (places, group) in &mut apart {
        group.odd = is_clear;
        point_at_difference(group, places, &usual);
        point_at_difference(most, &usual, places);
    }
}

fn total<'a, 'g: 'a>(peers: impl IntoIterator<Item = &'a (Places, &'g mut Group)>) -> u128 {
    peers.into_iter().map(|(_, group)| u128::from(group.count)).sum()
}

fn point_at_difference(group: &mut Group, own: &Places, other: &Places) {
    let Some((thread, frame)) = own.difference_from(other) else { return };
    group.thread = Some(group.example.threads[thread].id.clone());
    group.frame = frame;
}
