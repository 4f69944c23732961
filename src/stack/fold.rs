//! Shortens the stacks of runaway recursion.

use super::Call;
use crate::limits;
use crate::warning::{Code, Warnings};

const LONGEST_CYCLE: usize = 128;
/// Shallower recursion is shown in full, since each level has values of its own.
const FEWEST_CALLS: usize = 64;

/// Keeps one turn of each cycle, and both ends of a stack that is still too long.
pub fn fold(calls: Vec<Call>, warnings: &Warnings) -> Vec<Call> {
    if calls.len() < FEWEST_CALLS {
        return calls;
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
    if kept.len() > limits::REPORTED_FRAMES {
        let half = limits::REPORTED_FRAMES / 2;
        let left_out = kept.drain(half..kept.len() - half).count();
        kept[half - 1].callers_left_out = true;
        warnings.add(Code::LimitReached, format!("{left_out} calls in the middle of a very deep stack are left out"));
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
