//! The verdict on an AMD GPU: why waves stopped, and which lanes are to blame.

mod groups;

use std::cell::Cell;

use super::{Assert, Certainty, Crash, Gpu, GpuFinding, GpuGroup, Kind, Trap};
use crate::address::Address;
use crate::bytes::text;
use crate::dump::amdgpu::{AmdGpu, Device, Lane, Reason, recorded_error};
use crate::dump::linux::Signal;
use crate::plural::counted;
use crate::process::{Process, amdgpu};
use crate::stack::amdgpu::Basis;
use crate::stack::{Stack, locate};
use crate::symbols::demangle;
use crate::value::frame_variables;
use crate::warning::Code;
use groups::Waves;

pub fn diagnose(process: &Process) -> Option<GpuFinding<'_>> {
    let gpu = process.amd.as_ref()?;
    let waves = groups::sorted(process, gpu);
    let groups: Vec<_> = waves.iter().map(|waves| waves.group(process)).collect();
    let first = waves.first().zip(groups.first());
    let mut side = first.map_or_else(|| idle_device(gpu), |(waves, group)| launch(waves.first_lane(), &group.stack));
    let mut crash = match first.and_then(|(waves, group)| Some((waves.reason?, waves, group))) {
        Some((reason, waves, group)) => {
            blame(&mut side, reason, waves, group);
            fault(reason, waves, &group.stack)
        }
        None => without_faulting_wave(gpu, &mut side),
    };
    if groups.first().is_some_and(|group| shows_launch_arguments(&group.stack)) {
        let note = "Kernel arguments that the optimiser dropped are shown as they were at the launch.";
        crash.notes.push(note.to_owned());
    }
    groups.iter().take(1).for_each(|group| warn_without_debug_info(&group.stack));
    crash.gpu = Some(side);
    let unattributed = crash.kind != Kind::Snapshot && waves.first().is_none_or(|waves| waves.reason.is_none());
    Some(GpuFinding { crash, groups, unattributed })
}

/// The device that has an error, or else one that has a queue.
fn idle_device(gpu: &AmdGpu) -> Gpu {
    let rank = |device: &&Device| {
        let queues = || gpu.snapshot.queues.iter().filter(|queue| queue.device_id == device.id);
        let errors = queues().fold(device.exceptions, |mask, queue| mask | queue.exceptions);
        (recorded_error(errors).is_none(), queues().next().is_none())
    };
    Gpu { device: gpu.snapshot.devices.iter().min_by_key(rank).map(|device| device.target_name()), ..Gpu::default() }
}

fn launch(lane: Lane<'_>, stack: &Stack<'_>) -> Gpu {
    let process = stack.thread.process;
    let outermost = stack.calls.last().and_then(|call| locate(process, call.pc));
    let on_stack = outermost.and_then(|(image, address)| amdgpu::kernel_at(image, address));
    let in_packet = || {
        let descriptor = lane.dispatch()?.kernel;
        let image = process.image_at(descriptor)?;
        Some(demangle::function(&image.module()?.symbols().at(image.linked(descriptor))?.name()))
    };
    Gpu {
        device: Some(lane.device().target_name()),
        kernel: on_stack.and_then(|_| stack.frames.last()?.function.clone()).or_else(in_packet),
        grid: lane.dispatch().map(|dispatch| dispatch.groups()),
        block_size: lane.dispatch().map(|dispatch| dispatch.group_size),
        ..Gpu::default()
    }
}

fn blame(side: &mut Gpu, reason: Reason, waves: &Waves<'_>, group: &GpuGroup<'_>) {
    let lane = waves.first_lane();
    let (count, wave_count) = (group.count, waves.members.len() as u64);
    let in_first = if wave_count > 1 { " in the first" } else { "" };
    let (lanes, exec) = (counted(count, "lane"), lane.wave.exec);
    let active = format!("{lanes} active in {} (EXEC {exec:#x}{in_first})", counted(wave_count, "wave"));
    let depends_on_data =
        matches!(reason, Reason::AddressError | Reason::MemoryViolation | Reason::Arithmetic(_) | Reason::Watchpoint);
    let (certainty, mut evidence) = if !lane.is_active() {
        (Certainty::Unknown, "no lane was active when the wave stopped".to_owned())
    } else if !depends_on_data {
        (Certainty::Proven, format!("the instruction ran with {active}"))
    } else if count == wave_count {
        (Certainty::Inferred, format!("the stop came with just {active}"))
    } else {
        (Certainty::Unknown, format!("the GPU records the wave but not the lane; the stop came with {active}"))
    };
    side.exception = Some(reason.words().to_owned());
    side.block = lane.wave.position.map(|position| position.group);
    if lane.place().is_none() {
        evidence += match lane.wave.position {
            Some(_) => "; the launch's packet is not in the dump, so lanes have no thread index",
            None => "; their workgroup was not recorded (run with HSA_ENABLE_DEBUG=1)",
        };
    }
    if certainty == Certainty::Unknown {
        side.suspects.clone_from(&group.ranges);
    } else if let Some((_, thread)) = lane.place() {
        (side.thread, side.certainty) = (Some(thread), certainty);
        side.guilty.clone_from(&group.ranges);
    }
    side.evidence = Some(evidence);
}

fn fault(reason: Reason, waves: &Waves<'_>, stack: &Stack<'_>) -> Crash {
    let mut crash = Crash {
        kind: if matches!(reason, Reason::AssertTrap | Reason::Trap(_)) { Kind::Trap } else { Kind::GpuException },
        summary: format!("GPU {}", reason.words()),
        signal: Some(Signal::bare(reason.signal()).name()),
        pc_rewound: waves.trap.map(|trap| trap.rewound),
        ..Crash::default()
    };
    match reason {
        Reason::AssertTrap => explain_trap(&mut crash, stack),
        Reason::Trap(id @ 4..) => {
            crash.summary += &format!(" (s_trap {id}{})", if id == 15 { " or higher" } else { "" })
        }
        Reason::AddressError | Reason::MemoryViolation => crash.notes.push(
            "A wave runs on for a few instructions after a bad access, so the access may be on an earlier line. \
             The dump does not record its address."
                .to_owned(),
        ),
        _ => {}
    }
    match waves.trap.map(|trap| trap.basis) {
        Some(Basis::HaltLoop) => {
            crash.notes.push("The wave is in the halt loop that ends a trap on this GPU.".to_owned())
        }
        Some(Basis::OtherWave) => {
            crash.notes.push("Another wave showed where the trap handler leaves the PC.".to_owned())
        }
        _ => {}
    }
    let others = waves.members[0].wave.reasons.iter().skip(1);
    crash.notes.extend(others.map(|other| format!("The wave also reports {}.", other.with_article())));
    crash
}

fn explain_trap(crash: &mut Crash, stack: &Stack<'_>) {
    let Some(frame) = stack.frames.first() else { return };
    crash.summary = if frame.scope.is_some() { "GPU trap, with no message" } else { "GPU trap" }.to_owned();
    if let Some(trap) = Trap::of(frame) {
        crash.summary = trap.summary();
        crash.trap = Some(trap);
    } else if let Some(frame) = stack.frames.iter().position(|frame| frame.is_named(&["__assert_fail"])) {
        let assert = assertion(stack, frame);
        crash.kind = Kind::Assert;
        crash.summary = assert
            .expression
            .as_ref()
            .map_or("assertion failed".to_owned(), |text| format!("assertion failed: {text}"));
        crash.assert = Some(assert);
    } else if frame.scope.is_some()
        && frame.source.as_ref().is_none_or(|source| source.line.is_none())
        && stack.calls[0].trapped
    {
        let message = "the compiler merged several traps into this one, so its message and line are lost; \
                       build with -mllvm -enable-tail-merge=false, or at -O0";
        stack.thread.process.warnings.add(Code::MergedTraps, message);
    }
}

/// HIP's `__assert_fail` prints its arguments and then traps.
fn assertion(stack: &Stack<'_>, frame: usize) -> Assert {
    let variables = frame_variables(stack, frame);
    let argument = |index: usize| variables.get(index).filter(|variable| variable.is_argument)?.value.word();
    let string = |index: usize| Some(text(&stack.thread.process.read_c_string(Address(argument(index)?))?));
    let line = argument(2).and_then(|line| line.try_into().ok());
    Assert { expression: string(0), file: string(1), line, ..Assert::default() }
}

fn without_faulting_wave(gpu: &AmdGpu, side: &mut Gpu) -> Crash {
    let snapshot = &gpu.snapshot;
    let masks = snapshot
        .queues
        .iter()
        .map(|queue| queue.exceptions)
        .chain(snapshot.devices.iter().map(|device| device.exceptions));
    let Some(words) = recorded_error(masks.fold(0, |all, mask| all | mask)) else {
        let summary = match (gpu.absent_areas, gpu.waves.len()) {
            (1.., 0) => "the GPU's waves are not in this dump",
            (_, 0) => "no fault: no GPU wave was found",
            _ => "no fault: no GPU wave had stopped with an error",
        };
        return Crash { summary: summary.to_owned(), ..Crash::default() };
    };
    // No wave is known to be the one, so nothing is said of its launch.
    *side = Gpu {
        exception: Some(words.to_owned()),
        evidence: Some("the driver recorded the error, but no wave in the dump shows it".to_owned()),
        ..idle_device(gpu)
    };
    Crash { kind: Kind::GpuException, summary: format!("GPU {words}"), ..Crash::default() }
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

fn warn_without_debug_info(stack: &Stack<'_>) {
    let found = stack.frames.first().and_then(|frame| frame.image).filter(|image| image.found.warning.is_none());
    if let Some(image) = found.filter(|image| image.module().is_some_and(|module| !module.has_dwarf())) {
        let message = format!(
            "the GPU code {} has no debug info, so lines, variables and trap messages are missing; build it with -g",
            image.name()
        );
        stack.thread.process.warnings.add(Code::NoDebugInfo, message);
    }
}
