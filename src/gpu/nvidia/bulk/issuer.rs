//! The thread that issued a bulk copy.

use std::ops::RangeInclusive;

use crate::diagnose::dataflow::Edge;
use crate::diagnose::{Certainty, Rule};
use crate::dump::nvidia::Lane;
use crate::gpu::nvidia::dataflow::{LaneHistory, Paths, Ran};
use crate::gpu::nvidia::guilt::Blame;
use crate::gpu::nvidia::operand::Operands;
use crate::isa::sass::Operation;

/// The loop in which lanes take turns to issue one copy is no longer than this.
const LONGEST_ELECTION: usize = 16;

/// The `ELECT` instructions on every way to the copy.
pub fn elections(paths: &Paths) -> impl Iterator<Item = usize> {
    let is_election = |&index: &usize| {
        paths.function().code[index].operation == Operation::Elect && paths.slicer.ssa.dominates(index, paths.fault)
    };
    (0..paths.function().code.len()).filter(is_election)
}

pub fn is_election(paths: &Paths, span: &RangeInclusive<usize>) -> bool {
    span.clone().count() <= LONGEST_ELECTION && paths.function().code[*span.start()].operation == Operation::Elect
}

/// The instruction runs once for the warp, whichever lanes are active.
pub fn find<'a, 'p: 'a>(operands: &Operands<'a>, ran: &[(Lane<'p>, LaneHistory)]) -> Blame<'p> {
    let paths = operands.paths;
    let election = paths.function().loops_around(paths.fault).find(|span| is_election(paths, span));
    // The lanes that are to issue it come into that loop with its first instruction's guard set.
    let wants_turn = election.as_ref().and_then(|span| {
        let (guard, entry) = (paths.function().code[*span.start()].guard?, span.start().checked_sub(1)?);
        let held = paths.slicer.ssa.along(Edge { from: entry, jumps: false }, guard.register()?);
        Some(if guard.negated { paths.slicer.ssa.graph.negation(held) } else { held })
    });
    let mut ran = ran.to_vec();
    let stands_by = |&(lane, history): &(Lane<'p>, LaneHistory)| {
        wants_turn.is_some_and(|wants| operands.values(lane, history, &[]).get(wants) == Some(0))
    };
    if !ran.iter().all(stands_by) {
        ran.retain(|found| !stands_by(found));
    }
    let (lanes, first_ran): (Vec<_>, _) = (ran.iter().map(|found| found.0).collect(), ran[0].1.ran == Ran::Yes);
    let is_whole = lanes[0].warp.exited() == 0;
    match Blame::of_only_lane(&lanes) {
        // A thread that has nothing more to do exits at once.
        Some(blame) if is_whole || first_ran || !paths.may_exit_alone() => blame,
        _ if election.is_some() && lanes.len() > 1 && first_ran => {
            Blame::new(lanes, Certainty::Unknown, Rule::SeveralIssuedCopies)
        }
        _ if election.is_none() && is_whole && (first_ran || elections(paths).next().is_some()) => {
            Blame::new(vec![lanes[0]], Certainty::Inferred, Rule::ElectedLane)
        }
        _ => Blame::new(lanes, Certainty::Unknown, Rule::UnknownWhichRan),
    }
}
