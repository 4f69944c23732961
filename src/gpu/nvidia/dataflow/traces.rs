//! Whether a lane ran the faulting instruction, where its predicates no longer tell and its registers still do.

use super::paths::{LaneHistory, Paths, Ran};
use super::slicer::Moment;
use crate::diagnose::dataflow::{Edge, Node, Op, Values};
use crate::dump::nvidia::Lane;
use crate::isa::sass::Flow;
use crate::process::Process;

/// `stop` is the index of the lane's next instruction, if that is in the same function.
pub fn ran(process: &Process, paths: &Paths, lane: Lane<'_>, history: LaneHistory, stop: Option<usize>) -> Ran {
    let (slicer, enabled) = (&paths.slicer, paths.slicer.at(paths.fault).enabled());
    let moment = Moment { trusts_uniform: false, ..paths.moment(history, stop) };
    let mut values = slicer.values(process, lane, moment);
    let was_enabled = values.get(enabled).map(|holds| holds != 0);
    values.assume_true(enabled);
    if was_enabled == Some(false) || slicer.is_refuted(lane, moment, &values) {
        return Ran::No;
    }
    let witness = made_address(process, paths, lane, moment);
    let came_by = history.ran == Ran::IfEnabled || witness.is_some() || stop.is_some_and(|stop| passed_merge(process, paths, lane, stop));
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
    let mut without = slicer.values(process, lane, Moment { lost: moment.lost.union(setter.writes), ..moment });
    without.assume_true(enabled);
    let is_computed = !slicer.ssa.graph.op(node).operands().is_empty() && setter.as_move().is_none();
    let shows_guard = setter.guard.is_some() && setter.guard == paths.instruction().guard;
    (is_computed && without.get(node) == Some(held) && (setter.guard.is_none() || shows_guard))
        .then_some(if shows_guard { Ran::Yes } else { Ran::IfEnabled })
}

/// On its way to the stop the lane passed a join, and a register merged there lacks what every way around the fault leaves in it.
fn passed_merge(process: &Process, paths: &Paths, lane: Lane<'_>, stop: usize) -> bool {
    let (slicer, moment) = (&paths.slicer, Moment { trusts_uniform: false, ..Moment::at(stop) });
    let values = slicer.values(process, lane, moment);
    let avoids_fault = |edge: &Edge| !slicer.ssa.dominates(paths.fault, edge.from);
    let is_witness = |merge: Node| {
        let Op::Merge { at, .. } = values.graph.op(merge) else { return false };
        let ways: Vec<_> = paths.function().edges_into(at).zip(slicer.ssa.merged_values(merge)).collect();
        let differs = |value: Node| constant_for_lane(&values, value).zip(values.get(merge)).is_some_and(|(way, held)| way != held);
        ways.iter().any(|(edge, _)| !avoids_fault(edge)) && ways.iter().all(|(edge, value)| !avoids_fault(edge) || differs(*value))
    };
    slicer.held(lane, moment).into_iter().flat_map(|node| values.slice(node)).any(is_witness)
}

/// A value that is the same whenever the lane computes it.
fn constant_for_lane(values: &Values<'_>, node: Node) -> Option<u32> {
    let varies = |part: Node| matches!(values.graph.op(part), Op::Loaded(_) | Op::Merge { .. } | Op::Opaque { .. });
    values.get(node).filter(|_| !values.slice(node).into_iter().any(varies))
}
