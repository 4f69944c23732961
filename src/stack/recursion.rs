//! Shortens the stacks of runaway recursion.

use std::collections::HashMap;

use super::Call;
use crate::limits;

const LONGEST_CYCLE: usize = 128;
/// Shallower recursion is shown in full, since each level has values of its own.
const FEWEST_CALLS: usize = 64;
/// Recursion with no fixed cycle is shown in full for longer, since its path tells something.
const MOST_IRREGULAR_CALLS: usize = 256;

/// Keeps one turn of each cycle, and both ends of a stack that is still too long.
/// Also returns how many calls between those ends are left out.
pub fn fold(calls: Vec<Call>) -> (Vec<Call>, usize) {
    if calls.len() < FEWEST_CALLS {
        return (calls, 0);
    }
    let mut kept = Vec::new();
    let mut rest = &calls[..];
    while let Some(first) = rest.first() {
        let Some((length, repeats)) = cycle_at_start(rest) else {
            kept.push(first.clone());
            rest = &rest[1..];
            continue;
        };
        for (index, call) in rest[..length].iter().enumerate() {
            kept.push(Call { repeats: Some(repeats as u32), callers_left_out: index + 1 == length, ..call.clone() });
        }
        rest = &rest[length * repeats..];
    }
    if kept.len() > MOST_IRREGULAR_CALLS {
        kept = fold_irregular(&kept);
    }
    if kept.len() <= limits::REPORTED_FRAMES {
        return (kept, 0);
    }
    let half = limits::REPORTED_FRAMES / 2;
    let left_out = kept.drain(half..kept.len() - half).count();
    kept[half - 1].callers_left_out = true;
    (kept, left_out)
}

/// A walk of a tree recurses through a few calls in no fixed order. Keeps the innermost of each.
fn fold_irregular(calls: &[Call]) -> Vec<Call> {
    let mut counts = HashMap::new();
    for call in calls {
        *counts.entry(call.pc).or_insert(0) += call.repeats.unwrap_or(1);
    }
    let recurs = |call: &Call| counts[&call.pc] > 1;
    let mut kept: Vec<Call> = Vec::new();
    for run in calls.chunk_by(|a, b| recurs(a) && recurs(b)) {
        if run.len() < FEWEST_CALLS {
            kept.extend_from_slice(run);
            continue;
        }
        let mut positions = HashMap::new();
        for call in run {
            let position = *positions.entry(call.pc).or_insert_with(|| {
                kept.push(Call { repeats: None, callers_left_out: true, ..call.clone() });
                kept.len() - 1
            });
            *kept[position].repeats.get_or_insert(0) += call.repeats.unwrap_or(1);
        }
    }
    kept
}

/// The length of the shortest cycle that `calls` starts with, and how often it repeats.
fn cycle_at_start(calls: &[Call]) -> Option<(usize, usize)> {
    (1..=LONGEST_CYCLE.min(calls.len() / 3)).find_map(|length| {
        let matching = calls.iter().zip(&calls[length..]).take_while(|(a, b)| a.pc == b.pc).count();
        let repeats = matching / length + 1;
        (repeats >= 3 && repeats * length >= FEWEST_CALLS).then_some((length, repeats))
    })
}
