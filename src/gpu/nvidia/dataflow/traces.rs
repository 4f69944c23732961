//! Whether a lane ran the faulting instruction, where its predicates no longer tell and its registers still do.

use std::collections::HashSet;

use super::paths::{LaneHistory, Paths, Ran};
use super::slicer::{Moment, Slicer, registers};
use crate::diagnose::dataflow::{Edge, Op, Values};
use crate::dump::nvidia::Lane;
use crate::isa::sass::{Flow, Writes};
use crate::process::Process;

/// `stop` is the index of the lane's next instruction, if that is in the same function.
pub fn ran(process: &Process, paths: &Paths, lane: Lane<'_>, history: LaneHistory, stop: Option<usize>) -> Ran {
    let (slicer, enabled) = (&paths.slicer, paths.slicer.at(paths.fault).enabled());
    let moment = Moment { spoiled: Writes::Unknown, ..paths.moment(history, stop) };
    let mut values = slicer.values(process, lane, moment);
    let was_enabled = values.get(enabled).map(|holds| holds != 0);
    values.assume_true(enabled);
    if was_enabled == Some(false) || slicer.is_refuted(lane, moment, &values) {
        return Ran::No;
    }
    let may_take = |edge| may_take(&paths.slicer, &values, edge);
    let from_entry = paths.function().reach(0, may_take, Some(paths.fault));
    let has_way_around = stop.is_none_or(|stop| from_entry.contains(stop));
    if !from_entry.contains(paths.fault) && paths.is_closed {
        return Ran::No;
    }
    let witness = made_address(process, paths, lane, moment);
    let came_by = history.ran == Ran::IfEnabled
        || witness.is_some()
        || !has_way_around && paths.is_closed
        || stop.is_some_and(|stop| {
            let at_stop = slicer.values(process, lane, Moment { spoiled: Writes::Unknown, ..Moment::at(stop) });
            join_from_fault(paths, lane, &at_stop, stop).is_some()
        });
    match (came_by, witness) {
        (true, Some(Ran::Yes)) => Ran::Yes,
        (true, _) if was_enabled == Some(true) => Ran::Yes,
        (true, _) => Ran::IfEnabled,
        (false, _) => Ran::Maybe,
    }
}

/// The instructions just before the fault make its address, and the lane holds what they would have given it.
fn made_address(process: &Process, paths: &Paths, lane: Lane<'_>, moment: Moment) -> Option<Ran> {
    let (slicer, code) = (&paths.slicer, &paths.function().code);
    let register = paths.instruction().memory_access()?.address.base?.low;
    let mut just_before = (0..paths.fault).rev().take_while(|&index| code[index].flow == Flow::FallsThrough);
    let setter = &code[just_before.find(|&index| code[index].changes().may_write(register))?];
    let (node, enabled) = (slicer.at(paths.fault).register(register), slicer.at(paths.fault).enabled());
    let held = slicer.values(process, lane, moment).observer.surviving(node).filter(|&held| held != 0)?;
    let mut without =
        slicer.values(process, lane, Moment { lost: moment.lost.union(setter.writes), later: None, ..moment });
    without.assume_true(enabled);
    let is_computed = !slicer.ssa.graph.op(node).operands().is_empty() && setter.as_move().is_none();
    let shows_guard = setter.guard.is_some() && setter.guard == paths.instruction().guard;
    (is_computed && without.get(node) == Some(held) && (setter.guard.is_none() || shows_guard))
        .then_some(if shows_guard { Ran::Yes } else { Ran::IfEnabled })
}

/// The last join on the lane's way to its stop at which it can have come from the fault, and its edge from there.
/// Each other edge would have left another value in some register.
fn join_from_fault(paths: &Paths, lane: Lane<'_>, at_stop: &Values<'_>, stop: usize) -> Option<(usize, Edge)> {
    let ssa = &paths.slicer.ssa;
    let comes_from_fault = |edge: &Edge| ssa.dominates(paths.fault, edge.from);
    let is_join = |&start: &usize| {
        paths.function().edges_into(start).any(|edge| comes_from_fault(&edge)) && !ssa.dominates(paths.fault, start)
    };
    let join = ssa.dominators(stop).find(is_join)?;
    let (from_fault, others): (Vec<_>, Vec<_>) = paths.function().edges_into(join).partition(comes_from_fault);
    let is_refuted = |edge: Edge| {
        registers(lane).any(|register| {
            let (brought, merged) = (ssa.along(edge, register), ssa.before(join, register));
            // What a loop around the join computes has been computed again since.
            let is_older = || {
                at_stop
                    .slice(brought)
                    .into_iter()
                    .all(|part| at_stop.graph.op(part).instruction().is_none_or(|at| !ssa.dominates(join, at)))
            };
            !matches!(at_stop.graph.op(brought), Op::Carry(_))
                && at_stop.get(merged).zip(at_stop.get(brought)).is_some_and(|(held, value)| held != value)
                && is_older()
        })
    };
    others.into_iter().all(is_refuted).then_some((join, *from_fault.first().filter(|_| from_fault.len() == 1)?))
}

/// Adds what the registers held when the lane came from the fault to a later join, as far as they still tell it.
pub fn step_back(paths: &Paths, lane: Lane<'_>, at_stop: &Values<'_>, stop: usize, values: &mut Values<'_>) {
    let ssa = &paths.slicer.ssa;
    let Some((join, edge)) = join_from_fault(paths, lane, at_stop, stop) else { return };
    for register in registers(lane) {
        let brought = ssa.along(edge, register);
        if let Some(value) =
            at_stop.get(ssa.before(join, register)).filter(|_| !matches!(ssa.graph.op(brought), Op::Carry(_)))
        {
            values.assume(brought, value);
        }
    }
}

/// Whether the lane's indices and the launch's parameters leave this way open.
pub fn may_take(slicer: &Slicer, values: &Values<'_>, edge: Edge) -> bool {
    !slicer.function().diverts(edge.from) || values.invariant(slicer.at(edge.from).leaves(edge.jumps)) != Some(0)
}

/// What a lane can have written on its way to `stop` since it parted from those that went on to the fault.
pub fn written_apart(process: &Process, paths: &Paths, lane: Lane<'_>, stop: usize) -> Writes {
    let (slicer, function) = (&paths.slicer, paths.function());
    let values = slicer.values(process, lane, Moment { spoiled: Writes::Unknown, ..Moment::at(stop) });
    let open = function.reach(0, |edge| may_take(slicer, &values, edge), None);
    let is_shared_start =
        |index| index != paths.fault && slicer.ssa.dominates(index, paths.fault) && !paths.may_follow(index);
    let (mut writes, mut seen, mut pending) = (Writes::NOTHING, HashSet::new(), vec![stop]);
    while let Some(index) = pending.pop() {
        let sources =
            function.edges_into(index).map(|edge| edge.from).filter(|&from| open.contains(from) && from != paths.fault);
        for from in Vec::from_iter(sources.filter(|&from| !is_shared_start(from) && seen.insert(from))) {
            writes = writes.union(function.code[from].changes());
            pending.push(from);
        }
    }
    writes
}
