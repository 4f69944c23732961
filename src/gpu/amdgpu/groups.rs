//! Sorts the waves of a GPU into groups with the same stack and state.

use std::collections::HashMap;
use std::sync::Arc;

use super::id_of;
use super::rewind::{Basis, TrapSite};
use super::unwind::{Unwinder, walk};
use crate::diagnose::{Activity, GpuGroup, ThreadRange};
use crate::dump::amdgpu::{AmdGpu, Lane, QueueError, Reason};
use crate::process::{ImageKind, Process};
use crate::stack::Stack;

/// Waves with the same stack, stopped for the same reason.
pub struct Waves<'p> {
    /// Lane 0 of each, in the order of the launch.
    pub members: Vec<Lane<'p>>,
    pub reason: Option<Reason>,
    pub trap: Option<TrapSite>,
}

/// Faulting waves come first, and then small groups before large ones.
pub fn sorted<'p>(process: &'p Process, gpu: &'p AmdGpu) -> Vec<Waves<'p>> {
    let has_code = process.images.iter().any(|image| image.kind == ImageKind::Gpu);
    let is_real =
        |lane: &Lane<'_>| !(lane.wave.origin.doubtful && has_code) || process.image_at(lane.wave.pc.minus(1)).is_some();
    let mut lanes: Vec<_> = gpu.first_lanes().filter(is_real).collect();
    lanes.sort_by_key(|lane| {
        let place = lane.wave.position.map(|at| (at.group().map(|[x, y, z]| [z, y, x]), at.wave));
        (lane.wave.exec == 0, lane.wave.dispatch.is_none(), lane.wave.dispatch, place)
    });
    let (mut unwinder, mut known, mut groups) = (Unwinder::new(process), HashMap::new(), Vec::new());
    for lane in lanes {
        let (wave, trap) = (lane.wave, TrapSite::of(process, gpu, lane.wave));
        let reason = trap.map(|_| Reason::AssertTrap).or(wave.reasons.first().copied());
        // A workgroup is named by its place in one launch, so launches stay apart.
        let key =
            (unwinder.addresses(lane, trap), reason, activity(lane, reason, trap), wave.origin.queue, wave.dispatch);
        let index = *known.entry(key).or_insert(groups.len());
        if index == groups.len() {
            groups.push(Waves { members: Vec::new(), reason, trap });
        }
        groups[index].members.push(lane);
    }
    groups.sort_by_cached_key(|group| {
        let queue = &gpu.snapshot.queues[group.members[0].wave.origin.queue];
        let size = if group.reason.is_some() { 0 } else { group.lanes().count() };
        (group.reason.is_none(), group.reason, QueueError::in_mask(queue.exceptions).is_none(), size)
    });
    groups
}

fn activity(lane: Lane<'_>, reason: Option<Reason>, trap: Option<TrapSite>) -> Activity {
    match reason {
        _ if trap.is_some_and(|trap| trap.basis == Basis::HaltLoop) => Activity::HaltedAfterTrap,
        Some(reason) => Activity::StoppedBy(reason.into()),
        None if lane.wave.stopped => Activity::Stopped,
        None if lane.wave.halted => Activity::Halted,
        None => Activity::Running,
    }
}

impl<'p> Waves<'p> {
    /// The lanes that are at the waves' PC. Where a wave has no active lane, that is all of them.
    pub fn lanes(&self) -> impl Iterator<Item = Lane<'p>> {
        self.members.iter().flat_map(|first| {
            let any_active = first.siblings().any(Lane::is_active);
            first.siblings().filter(move |lane| lane.is_active() || !any_active)
        })
    }

    pub fn first_lane(&self) -> Lane<'p> {
        self.lanes().next().unwrap_or(self.members[0])
    }

    /// `lane` stands for it.
    pub fn group(&self, process: &'p Process, lane: Lane<'p>) -> GpuGroup<'p> {
        let places = self.lanes().filter_map(Lane::place);
        GpuGroup {
            stack: Arc::new(Stack::of_lane(process, lane.gpu, id_of(lane), walk(process, lane))),
            count: self.lanes().count() as u64,
            ranges: lane.dispatch().map_or(Vec::new(), |dispatch| ThreadRange::join(places, dispatch.group_size)),
            activity: Some(activity(lane, self.reason, self.trap)),
        }
    }
}
