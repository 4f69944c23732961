//! What the code around a lane's PC says that it is waiting for.

use std::collections::HashSet;

use crate::diagnose::dataflow::{Op, Values};
use crate::gpu::nvidia::dataflow::{Function, Slicer};
use crate::isa::sass::{AccessKind, Barrier, Flow, Instruction, Mbarrier, MbarrierAction, Operation, Space};

/// `BAR.SYNC.DEFER_BLOCKING` lets a warp go on for so many instructions at most, until one needs memory or jumps.
const DEFERRED: usize = 64;
/// No loop that only waits is longer, even unoptimised.
const LONGEST_LOOP: usize = 1024;

/// Each has the index of the instruction that names what is waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Named(usize),
    Mbarrier(usize),
    Poll(usize),
}

/// `values` only lends its graph.
pub fn site(slicer: &Slicer, values: &Values<'_>, stop: usize) -> Option<Site> {
    let code = &slicer.function().code;
    let is_test = |&index: &usize| {
        matches!(code[index].operation, Operation::Mbarrier(Mbarrier { action: MbarrierAction::Test(_), .. }))
    };
    let in_loop = || {
        let turn = idle_loop(slicer.function(), stop);
        turn.iter().copied().find(is_test).map(Site::Mbarrier).or_else(|| polled(slicer, values, &turn).map(Site::Poll))
    };
    barrier_behind(slicer.function(), stop).map(Site::Named).or_else(in_loop)
}

fn barrier_behind(function: &Function, stop: usize) -> Option<usize> {
    let is_deferrable = |instruction: &Instruction| {
        let stays_in_core = instruction.memory_access().is_none_or(|access| matches!(access.space, Space::Constant(_)));
        instruction.flow == Flow::FallsThrough
            && stays_in_core
            && has_no_effect(instruction)
            && !matches!(instruction.operation, Operation::Mbarrier(_))
    };
    let barrier = (0..stop).rev().take(DEFERRED).find(|&index| !is_deferrable(&function.code[index]))?;
    // A loop can start right after a barrier, and a lane that is inside it has passed that.
    let is_only_way = barrier + 1 == stop || function.is_straight(barrier, stop);
    (function.code[barrier].flow == Flow::Wait(Barrier::Block) && is_only_way).then_some(barrier)
}

/// Whether it changes nothing that another thread could see. An atomic is let through, since locks are polled with them.
pub fn has_no_effect(instruction: &Instruction) -> bool {
    match instruction.operation {
        Operation::Access(access) => {
            access.copies_to.is_none() && (access.kind != AccessKind::Store || access.space == Space::Local)
        }
        Operation::BulkCopy(_)
        | Operation::NamedBarrier(_)
        | Operation::Mbarrier(Mbarrier { action: MbarrierAction::Signal, .. }) => false,
        _ => {
            instruction.mnemonic.is_some() && !matches!(instruction.flow, Flow::Wait(Barrier::Cluster) | Flow::Unknown)
        }
    }
}

/// The instructions on the ways from `stop` back to itself that have no effect, the nearest ahead first.
fn idle_loop(function: &Function, stop: usize) -> Vec<usize> {
    let (mut ahead, mut seen, mut position) = (vec![stop], HashSet::from([stop]), 0);
    while let Some(&index) = ahead.get(position).filter(|_| position < LONGEST_LOOP) {
        position += 1;
        if has_no_effect(&function.code[index]) {
            ahead.extend(function.successors(index).filter(|&next| seen.insert(next)));
        }
    }
    let (mut behind, mut pending) = (HashSet::new(), vec![stop]);
    while let Some(index) = pending.pop() {
        let sources = function
            .edges_into(index)
            .map(|edge| edge.from)
            .filter(|from| seen.contains(from) && has_no_effect(&function.code[*from]));
        pending.extend(sources.filter(|&from| behind.insert(from)));
    }
    ahead.retain(|index| behind.contains(index));
    ahead
}

/// A read of one address, whose result alone decides whether the loop goes on.
fn polled(slicer: &Slicer, values: &Values<'_>, turn: &[usize]) -> Option<usize> {
    let function = slicer.function();
    let fresh = |node| {
        Vec::from_iter(
            values
                .slice(node)
                .into_iter()
                .map(|part| values.graph.op(part))
                .filter(|op| op.instruction().is_some_and(|at| turn.contains(&at))),
        )
    };
    let exits = turn
        .iter()
        .filter(|&&index| function.diverts(index) && function.successors(index).any(|next| !turn.contains(&next)));
    let reads_memory = |&index: &usize| {
        function.code[index]
            .memory_access()
            .is_some_and(|access| matches!(access.space, Space::Global | Space::Generic | Space::Shared))
    };
    exits.filter_map(|&index| Some(fresh(slicer.at(index).predicate(function.code[index].guard?)))).find_map(|inputs| {
        let sources: Vec<_> = inputs
            .iter()
            .map(|op| op.instruction().filter(|_| !matches!(op, Op::Merge { .. })))
            .collect::<Option<_>>()?;
        // Compilers let one lane make a warp's atomics, and hand the result round.
        let read = match sources.iter().any(|&source| function.code[source].operation == Operation::Shuffle) {
            true => {
                Some(Vec::from_iter(turn.iter().copied().filter(reads_memory))).filter(|reads| reads.len() == 1)?[0]
            }
            false => sources
                .first()
                .copied()
                .filter(|first| reads_memory(first) && sources.iter().all(|source| source == first))?,
        };
        let address = slicer.at(read).address(&function.code[read].memory_access()?.address);
        address.into_iter().all(|half| fresh(half).is_empty()).then_some(read)
    })
}
