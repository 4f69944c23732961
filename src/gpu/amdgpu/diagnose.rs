//! The verdict on an AMD GPU: why waves stopped, and which lanes are to blame.

use std::cell::Cell;
use std::collections::HashMap;

use super::culprit::{self, Culprit};
use super::groups::{self, Waves};
use super::kernel;
use super::rewind::Basis;
use crate::address::{Address, CodeAddress};
use crate::bytes::text;
use crate::diagnose::{self, ActiveLanes, Assert, BareTrap, Cause, Caveat, Certainty, Evidence, Finding, Gap, Kind};
use crate::diagnose::{GpuFinding, GpuGroup, GpuSide, Note, Rule, Snapshot, ThreadRange, Trap};
use crate::dump::amdgpu::{AmdGpu, Device, Lane, QueueError, Reason};
use crate::dump::linux::Signal;
use crate::limits;
use crate::process::Process;
use crate::stack::{Routine, Stack, code_frames, locate};
use crate::symbols::demangle;
use crate::value::frame_variables;

pub fn diagnose<'p>(process: &'p Process, gpu: &'p AmdGpu) -> GpuFinding<'p> {
    let waves = groups::sorted(process, gpu);
    let culprit = waves.first().and_then(|waves| culprit::find(process, &waves.members, waves.reason?));
    let mut guilty = culprit.as_ref().map(|culprit| culprit.lanes[0]);
    let group = |waves: &Waves<'p>| waves.group(process, guilty.take().unwrap_or_else(|| waves.first_lane()));
    let groups: Vec<_> = waves.iter().take(limits::WAVE_STACKS).map(group).collect();
    let first = waves.first().zip(groups.first());
    let mut side =
        first.map_or_else(|| idle_device(gpu, None), |(waves, group)| launch(waves.first_lane(), &group.stack));
    let mut finding = match first.and_then(|(waves, group)| Some((waves.reason?, waves, group))) {
        Some((reason, waves, group)) => {
            let finding = fault(reason, waves, &group.stack, culprit.as_ref());
            blame(&mut side, reason, waves, group, culprit);
            finding
        }
        None => without_faulting_wave(gpu, &mut side).into(),
    };
    if let Some(group) = groups.first() {
        finding.notes.extend(shows_launch_arguments(&group.stack).then_some(Note::LaunchArgumentsShown));
        finding.gaps.extend(missing_debug_info(&group.stack));
    }
    if waves.len() > groups.len() {
        finding.gaps.push(Gap::GpuStacksLeftOut(waves.len() - groups.len()));
    }
    let unattributed =
        finding.cause.kind() != Kind::Snapshot && waves.first().is_none_or(|waves| waves.reason.is_none());
    GpuFinding { finding, side, groups, unattributed }
}

fn described(device: &Device) -> diagnose::Device {
    let (kfd_id, pci_address) = (Some(device.id), Some(device.pci_address));
    // The note's order is the driver's, and says nothing of HIP's.
    diagnose::Device { name: None, architecture: device.target_name(), index: None, kfd_id, pci_address }
}

/// The device that has this error, or else one that has a queue.
fn idle_device(gpu: &AmdGpu, error: Option<QueueError>) -> GpuSide {
    let mut masks = HashMap::new();
    gpu.snapshot.queues.iter().for_each(|queue| *masks.entry(queue.device_id).or_insert(0) |= queue.exceptions);
    let rank = |device: &Device| {
        let of_queues = masks.get(&device.id);
        (QueueError::in_mask(device.exceptions | of_queues.unwrap_or(&0)) != error, of_queues.is_none())
    };
    let best = gpu.snapshot.devices.iter().map(rank).min();
    let candidates = gpu.snapshot.devices.iter().filter(|device| Some(rank(device)) == best);
    GpuSide { device: diagnose::Device::one_of(candidates.map(described)), ..GpuSide::default() }
}

fn launch(lane: Lane<'_>, stack: &Stack<'_>) -> GpuSide {
    let process = stack.thread.process;
    let outermost = stack.calls.last().and_then(|call| locate(process, call.pc));
    let on_stack = outermost.and_then(|(image, address)| kernel::at(image, address));
    let in_packet = || {
        let descriptor = lane.dispatch()?.kernel;
        let image = process.image_at(descriptor)?;
        Some(demangle::function(&image.module()?.symbols().at(image.linked(descriptor))?.name()))
    };
    GpuSide {
        device: Some(described(lane.device())),
        kernel: on_stack.and_then(|_| stack.frames.last()?.function.clone()).or_else(in_packet),
        grid: lane.dispatch().map(|dispatch| dispatch.groups()),
        block_size: lane.dispatch().map(|dispatch| dispatch.group_size),
        ..GpuSide::default()
    }
}

/// Where no address tells the lanes apart.
fn by_active_lanes(reason: Reason, waves: &Waves<'_>, group: &GpuGroup<'_>) -> (Certainty, Rule) {
    let lane = waves.first_lane();
    let active = ActiveLanes { lanes: group.count, waves: waves.members.len() as u64, exec: lane.wave.exec };
    let depends_on_data =
        matches!(reason, Reason::AddressError | Reason::MemoryViolation | Reason::Arithmetic(_) | Reason::Watchpoint);
    if !lane.is_active() {
        (Certainty::Unknown, Rule::NoActiveLane)
    } else if !depends_on_data {
        (Certainty::Proven, Rule::AllActiveLanes(active))
    } else if active.lanes == active.waves {
        (Certainty::Inferred, Rule::OnlyActiveLanes(active))
    } else {
        (Certainty::Unknown, Rule::OnlyWaveRecorded(active))
    }
}

fn blame(side: &mut GpuSide, reason: Reason, waves: &Waves<'_>, group: &GpuGroup<'_>, culprit: Option<Culprit<'_>>) {
    let (lane, ranges, certainty, mut evidence) = match culprit {
        Some(Culprit { lanes, certainty, evidence, why, .. }) => {
            side.why = why;
            let ranges =
                side.block_size.map(|size| ThreadRange::join(lanes.iter().filter_map(|lane| lane.place()), size));
            (lanes[0], ranges.unwrap_or_default(), certainty, evidence)
        }
        None => {
            let (certainty, rule) = by_active_lanes(reason, waves, group);
            (waves.first_lane(), group.ranges.clone(), certainty, Evidence::from(rule))
        }
    };
    side.fault = Some(reason.into());
    side.pc_rewound = waves.trap.map(|trap| trap.rewound);
    side.block = lane.wave.group();
    if lane.place().is_none() {
        let is_recorded = lane.wave.position.is_some();
        evidence.caveats.push(if is_recorded { Caveat::DispatchNotInDump } else { Caveat::BlockNotRecorded });
    }
    if certainty == Certainty::Unknown {
        side.suspects = ranges;
    } else if let Some((_, thread)) = lane.place() {
        (side.thread, side.certainty) = (Some(thread), certainty);
        side.guilty = ranges;
    }
    side.evidence = Some(evidence);
}

fn fault(reason: Reason, waves: &Waves<'_>, stack: &Stack<'_>, culprit: Option<&Culprit<'_>>) -> Finding {
    let mut finding = match reason {
        Reason::AssertTrap => of_trap(stack),
        Reason::Trap(id) => Cause::Trap(BareTrap::WaveNumbered { fault: reason.into(), id }).into(),
        _ => Cause::WaveError(reason.into(), culprit.map(|culprit| culprit.access)).into(),
    };
    finding.signal = Some(Signal::bare(reason.signal()));
    if let Some(&Culprit { instruction, access, .. }) = culprit {
        let innermost = code_frames(stack.thread.process, CodeAddress::Pc(instruction)).into_iter().next();
        finding.address = access.address.whole().map(Address);
        finding.notes.push(Note::AccessWasEarlier(instruction, innermost.and_then(|frame| frame.source)));
    } else if matches!(reason, Reason::AddressError | Reason::MemoryViolation) {
        finding.notes.push(Note::AccessMayBeEarlier);
    }
    match waves.trap.map(|trap| trap.basis) {
        Some(Basis::HaltLoop) => finding.notes.push(Note::InHaltLoop),
        Some(Basis::OtherWave) => finding.notes.push(Note::RewoundByOtherWave),
        _ => {}
    }
    let others = waves.members[0].wave.reasons.iter().skip(1);
    finding.notes.extend(others.map(|&other| Note::AlsoReported(other.into())));
    finding
}

fn of_trap(stack: &Stack<'_>) -> Finding {
    let first = stack.frames.first();
    if let Some(trap) = first.and_then(Trap::of) {
        return Cause::VerboseTrap(trap).into();
    }
    if let Some(frame) = stack.frames.iter().position(|frame| frame.routine == Some(Routine::AssertFail)) {
        return Cause::GpuAssert(assertion(stack, frame)).into();
    }
    let has_debug_info = first.is_some_and(|frame| frame.scope.is_some());
    let has_line = first.and_then(|frame| frame.source.as_ref()?.line).is_some();
    let is_merged = has_debug_info && !has_line && stack.calls[0].trapped;
    let gaps = Vec::from_iter(is_merged.then_some(Gap::MergedGpuTraps));
    Finding { gaps, ..Cause::Trap(BareTrap::Wave { has_debug_info }).into() }
}

/// HIP's `__assert_fail` prints its arguments and then traps.
fn assertion(stack: &Stack<'_>, frame: usize) -> Assert {
    let variables = frame_variables(stack, frame);
    let argument = |index: usize| variables.get(index).filter(|variable| variable.is_argument)?.value.word();
    let string = |index: usize| Some(text(&stack.thread.process.read_c_string(Address(argument(index)?))?));
    let line = argument(2).and_then(|line| line.try_into().ok());
    Assert { expression: string(0), file: string(1), line, ..Assert::default() }
}

fn without_faulting_wave(gpu: &AmdGpu, side: &mut GpuSide) -> Cause {
    let snapshot = &gpu.snapshot;
    let masks = snapshot
        .queues
        .iter()
        .map(|queue| queue.exceptions)
        .chain(snapshot.devices.iter().map(|device| device.exceptions));
    let Some(error) = QueueError::in_mask(masks.fold(0, |all, mask| all | mask)) else {
        return Cause::Snapshot(match (gpu.absent_areas, gpu.waves.len()) {
            (1.., 0) => Snapshot::WavesNotInDump,
            (_, 0) => Snapshot::NoWaves,
            _ => Snapshot::NoStoppedWave,
        });
    };
    // No wave is known to be the one, so nothing is said of its launch.
    *side = GpuSide {
        fault: Some(error.into()),
        evidence: Some(Rule::OnlyDriverRecorded.into()),
        ..idle_device(gpu, Some(error))
    };
    Cause::WaveError(error.into(), None)
}

fn shows_launch_arguments(stack: &Stack<'_>) -> bool {
    let steps = Cell::new(0);
    stack.frames.last().is_some_and(|frame| {
        let state = stack.state(frame.call);
        let is_launch_argument =
            |die| frame.image.and_then(|image| state.evaluator(image, &steps).launch_argument(die));
        frame
            .scope
            .as_ref()
            .and_then(|scope| scope.function.variables().into_iter().find_map(is_launch_argument))
            .is_some()
    })
}

fn missing_debug_info(stack: &Stack<'_>) -> Option<Gap> {
    let image = stack.frames.first()?.image.filter(|image| image.found.problem.is_none())?;
    (!image.module()?.has_dwarf()).then(|| Gap::NoGpuDebugInfo { image: image.name() })
}
