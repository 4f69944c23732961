//! Finds the guilty lanes of a fault. The dump marks the whole warp.

use super::access::FaultingAccess;
use super::dataflow::{LaneHistory, Paths, Ran};
use super::exception::{self, Class};
use super::guilt::Blame;
use super::operand::Operands;
use super::stop::Stops;
use super::{bulk, cause, memory};
use crate::diagnose::history::History;
use crate::diagnose::{Caveat, Certainty, Rule};
use crate::dump::nvidia::{Lane, Warp};
use crate::isa::sass::Operation;
use crate::process::Process;

/// Judges warps that raised the same exception at the same instruction. There is at least one.
pub fn blame<'p>(
    process: &'p Process,
    warps: &[Warp<'p>],
    exception: u32,
    history: &History,
    stops: &mut Stops<'p>,
) -> Option<Blame<'p>> {
    let first = warps.first()?;
    let found = stops.paths(first.lanes().next()?);
    let paths = found.as_ref().map(|found| &*found.1);
    let ran_in = |warp: &Warp<'p>| {
        Vec::from_iter(
            warp.lanes().map(|lane| (lane, stops.history(lane))).filter(|(_, history)| history.ran != Ran::No),
        )
    };
    let ran: Vec<_> = warps.iter().map(ran_in).collect();
    let operands = || found.as_ref().map(|(code, paths)| Operands::new(process, *code, paths));
    let map = memory::address_map(process, *first, history);
    let access = operands().and_then(|operands| FaultingAccess::new(operands, map.clone(), exception, &ran));
    let judge = |(warp, ran): (&Warp<'p>, &Vec<_>)| match &access {
        _ if ran.is_empty() => Blame::new(warp.lanes().collect(), Certainty::Unknown, Rule::NoRemainingLaneRan),
        Some(access) => access.blame(ran),
        None => match operands().zip(paths.map(|paths| paths.instruction().operation)) {
            Some((operands, Operation::BulkCopy(copy))) => bulk::blame(&operands, &map, copy, exception, ran),
            _ => blame_instruction(ran, exception, paths.is_some()),
        },
    };
    let (unknown, mut known): (Vec<_>, Vec<_>) =
        warps.iter().zip(&ran).map(judge).partition(|blame| blame.certainty == Certainty::Unknown);
    match (known.first_mut(), unknown.len()) {
        (None, _) => {
            known = unknown;
            if warps.iter().any(|warp| warp.exited() > 0) && paths.is_some_and(Paths::may_exit) {
                known[0].evidence.caveats.push(Caveat::MayHaveExited);
            }
        }
        (Some(_), 0) => {}
        (Some(first), more) => first.evidence.caveats.push(Caveat::UnexplainedWarps(more as u64)),
    }
    let mut all = known.into_iter().reduce(Blame::join)?;
    let history = |lane: Lane<'p>| stops.history(lane);
    all.why = access.and_then(|access| cause::explain(&access, &all, history)).or(all.why);
    Some(all)
}

/// For a fault that is not of a decoded memory access.
fn blame_instruction<'p>(ran: &[(Lane<'p>, LaneHistory)], exception: u32, decoded: bool) -> Blame<'p> {
    let lanes: Vec<_> = ran.iter().map(|found| found.0).collect();
    let sure: Vec<_> = ran.iter().filter(|(_, history)| history.ran == Ran::Yes).map(|found| found.0).collect();
    let warp = lanes[0].warp;
    match exception::describe(exception).0 {
        // An unoptimised function checks its stack pointer, and traps.
        Class::StackOverflow if warp.is_broken() && lanes.iter().any(|lane| lane.is_active()) => {
            let active = lanes.into_iter().filter(|lane| lane.is_active()).collect();
            Blame::new(active, Certainty::Proven, Rule::StackCheckFailed)
        }
        Class::Instruction if !sure.is_empty() => Blame::new(sure, Certainty::Inferred, Rule::RanInstruction),
        _ => Blame::of_only_lane(&lanes).unwrap_or_else(|| {
            let why = match warp.error_pc() {
                None => Rule::InstructionNotRecorded,
                Some(_) if decoded => Rule::NotAMemoryAccess,
                Some(_) => Rule::InstructionNotDecoded,
            };
            Blame::new(lanes, Certainty::Unknown, why)
        }),
    }
}
