//! The verdict on an NVIDIA dump.

mod address;
mod assert;
mod blame;
mod exception;
mod groups;
mod operand;
mod placement;

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Certainty, Crash, Gpu, GpuFinding, GpuGroup, Kind, Trap};
use crate::address::{Address, Linked};
use crate::dump::nvidia::{Device, Grid, Lane, NvidiaDump, UNKNOWN_EXCEPTION, Warp};
use crate::isa::sass::{Flow, Instruction, Ran};
use crate::plural::counted;
use crate::process::{Process, Thread, ThreadState};
use crate::stack::Stack;
use crate::stack::nvidia::{ASSERT, Code, Stop, Stops};
use crate::symbols::demangle;
use crate::warning::Code as WarningCode;
use blame::Blame;
use exception::Class;

/// Why a warp stopped.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    Assert,
    Exception(u32),
    Trap,
}

/// Warps with the same incident stopped for the same reason at the same place.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Incident {
    cause: Cause,
    grid: usize,
    at: Vec<Address>,
}

impl Incident {
    /// A failed assert lets other warps run on into faults, so it is the likeliest cause.
    fn rank(&self) -> u8 {
        match self.cause {
            Cause::Assert => 0,
            Cause::Exception(_) if !self.at.is_empty() => 1,
            Cause::Exception(_) => 2,
            Cause::Trap => 3,
        }
    }
}

fn incident<'p>(process: &'p Process, warp: Warp<'p>, stops: &mut Stops<'p>) -> Option<Incident> {
    warp.lanes().next()?;
    let mut stopped_by = |is_wanted: fn(Stop) -> bool| {
        let (lane, stop) = warp.lanes().map(|lane| (lane, stops.of(lane))).find(|found| is_wanted(found.1))?;
        Some(call_chain(lane, stop))
    };
    let (cause, at) = match (warp.lanes().find_map(Lane::exception), warp.error_pc()) {
        (Some(ASSERT), _) => (Cause::Assert, stopped_by(|stop| matches!(stop, Stop::Assert(_)))?),
        (_, Some(pc)) if instruction_at(process, warp.device(), pc).is_some_and(|found| found.flow() == Flow::Trap) => {
            (Cause::Trap, vec![pc])
        }
        (None, None) if warp.is_broken() => (Cause::Trap, stopped_by(|stop| stop == Stop::Trap)?),
        (None, None) => return None,
        (_, Some(_)) if warp.lanes().all(|lane| stops.passage(lane).ran == Ran::No) => return None,
        (exception, pc) => {
            let reported = warp.dump.faults.iter().find(|fault| fault.pc == pc).map(|fault| fault.exception);
            (Cause::Exception(exception.or(reported).unwrap_or(UNKNOWN_EXCEPTION)), pc.into_iter().collect())
        }
    };
    Some(Incident { cause, grid: warp.block().grid, at })
}

fn call_chain(lane: Lane<'_>, stop: Stop) -> Vec<Address> {
    [stop.place(lane.pc()).address()].into_iter().chain(lane.callers()).collect()
}

fn instruction_at(process: &Process, device: &Device, pc: Address) -> Option<Instruction> {
    Code::at(process, pc, device.sm)?.instruction(pc)
}

pub fn diagnose(process: &Process) -> Option<GpuFinding<'_>> {
    let dump = process.nvidia.as_ref()?;
    let mut stops = Stops::new(process);
    let incidents: Vec<_> =
        dump.warps().filter_map(|warp| Some((warp, incident(process, warp, &mut stops)?))).collect();
    let mut counts = HashMap::new();
    incidents.iter().for_each(|found| *counts.entry(&found.1).or_insert(0usize) += 1);
    let main =
        incidents.iter().map(|found| &found.1).min_by_key(|incident| (incident.rank(), Reverse(counts[incident])));
    let finding = match main {
        Some(first) => {
            let warps: Vec<_> = incidents.iter().filter(|found| found.1 == *first).map(|found| found.0).collect();
            let mut finding = of_incident(process, first.cause, &warps, &mut stops)?;
            let others = incidents.len() - warps.len();
            if others > 0 {
                finding.crash.notes.push(format!(
                    "{} also failed, elsewhere or for another reason.",
                    counted(others as u64, "other warp")
                ));
            }
            finding
        }
        None => without_warp(process, dump, &mut stops),
    };
    if let Some(group) = finding.groups.first() {
        warn_of_gaps(process, dump, &group.stack);
    }
    Some(finding)
}

fn of_incident<'p>(
    process: &'p Process,
    cause: Cause,
    warps: &[Warp<'p>],
    stops: &mut Stops<'p>,
) -> Option<GpuFinding<'p>> {
    let warp = *warps.first()?;
    let mut stopped = |evidence: &str| {
        let lanes = warps.iter().flat_map(|warp| warp.lanes()).map(|lane| (lane, stops.of_accused(lane)));
        let lanes = lanes.filter(|(lane, stop)| match stop {
            Stop::Fault(_) => lane.is_active(),
            stop => matches!(stop, Stop::Assert(_) | Stop::Trap),
        });
        let lanes: Vec<_> = lanes.map(|(lane, stop)| (lane, call_chain(lane, stop))).collect();
        // Lanes of one warp can have failed different asserts.
        let lanes = lanes.iter().filter(|found| found.1 == lanes[0].1).map(|found| found.0);
        Blame::new(lanes.collect(), Certainty::Proven, evidence)
    };
    let blame = match cause {
        Cause::Assert => stopped("stopped in the assert's handler"),
        Cause::Trap => stopped("stopped by the trap instruction"),
        Cause::Exception(code) => blame::blame(process, warps, code, stops)?,
    };
    let mut groups = groups::group(process, warp.dump, stops, &blame.lanes);
    if blame.certainty == Certainty::Unknown && blame.lanes.iter().any(|&lane| stops.of(lane) != stops.of_accused(lane))
    {
        let suspected = groups.iter_mut().filter(|group| group.state.is_none());
        suspected.for_each(|group| group.state = Some("may not have run this line".to_owned()));
    }
    let stack = &groups.first()?.stack;
    let mut gpu = launch(process, warp.device(), Some(warp.grid()));
    let mut crash = Crash::default();
    match cause {
        Cause::Assert => describe_assert(&mut crash, &mut gpu, stack, warp.device()),
        Cause::Trap => describe_trap(&mut crash, &mut gpu, stack),
        Cause::Exception(code) => {
            let instruction = warp.error_pc().and_then(|pc| instruction_at(process, warp.device(), pc));
            describe_exception(&mut crash, &mut gpu, code, instruction, &blame);
        }
    }
    let first = blame.lanes.first().copied();
    gpu.block = Some(first.map_or(warp, |lane| lane.warp).block().index);
    if blame.certainty == Certainty::Unknown {
        gpu.suspects = groups::ranges_of(&blame.lanes);
    } else {
        (gpu.thread, gpu.guilty) = (first.map(Lane::thread), groups::ranges_of(&blame.lanes));
    }
    if let Some([x, y, z]) = warp.block().fault_target {
        crash.notes.push(format!("The access was to the shared memory of block ({x},{y},{z})."));
    }
    (gpu.certainty, gpu.evidence) = (blame.certainty, Some(blame.evidence));
    Some(GpuFinding { crash: Crash { gpu: Some(gpu), ..crash }, groups, unattributed: false })
}

fn launch(process: &Process, device: &Device, grid: Option<&Grid>) -> Gpu {
    let kernel = |grid: &Grid| process.image_at(grid.entry)?.module()?.function_symbol(Linked(grid.entry.0));
    let known = |size: [u32; 3]| (size != [0; 3]).then_some(size);
    let architecture = format!("sm_{}", device.sm);
    if !Instruction::new(0, device.sm).is_supported() {
        let message = format!(
            "machine code for {architecture} is not decoded, so guilty threads and assert texts may be missing"
        );
        process.warnings.add(WarningCode::UnsupportedGpu, message);
    }
    Gpu {
        device: Some(device.name.as_ref().map_or(architecture.clone(), |name| format!("{name} ({architecture})"))),
        kernel: grid.and_then(kernel).map(|symbol| demangle::function(&symbol)),
        grid: grid.and_then(|grid| known(grid.size)),
        block_size: grid.and_then(|grid| known(grid.block_size)),
        ..Gpu::default()
    }
}

fn describe_assert(crash: &mut Crash, gpu: &mut Gpu, stack: &Stack<'_>, device: &Device) {
    let (assert, words) = (assert::read(stack, device.sm), exception::describe(ASSERT).1);
    crash.kind = Kind::Assert;
    crash.summary = assert.expression.as_ref().map_or(words.clone(), |expression| format!("{words}: {expression}"));
    if !assert.candidates.is_empty() {
        let message = "the assert's text is one of several of the same length; a dump with global memory, or a -lineinfo build, tells which";
        stack.thread.process.warnings.add(WarningCode::LightDump, message);
    }
    (crash.assert, gpu.exception) = (Some(assert), Some(words));
}

fn describe_trap(crash: &mut Crash, gpu: &mut Gpu, stack: &Stack<'_>) {
    crash.kind = Kind::Trap;
    crash.trap = stack.frames.first().and_then(Trap::of);
    crash.summary = crash.trap.as_ref().map_or("trap".to_owned(), Trap::summary);
    gpu.exception = Some("trap".to_owned());
}

fn describe_exception(crash: &mut Crash, gpu: &mut Gpu, code: u32, at: Option<Instruction>, blame: &Blame<'_>) {
    let (class, mut words) = exception::describe(code);
    if blame.stack_overflow {
        exception::STACK_OVERFLOW.clone_into(&mut words);
    }
    crash.kind = Kind::GpuException;
    crash.summary = blame.access.as_ref().map_or(words.clone(), |access| format!("{words}: {access}"));
    crash.address = blame.address.map(|address| Address(address).to_string());
    crash.stack_overflow = blame.stack_overflow || class == Class::StackOverflow;
    if crash.stack_overflow {
        crash.notes.push("If the recursion is meant, raise cudaLimitStackSize with cudaDeviceSetLimit.".to_owned());
    }
    gpu.bad_address =
        !crash.stack_overflow && exception::is_of_bad_address(code, at.and_then(Instruction::memory_access));
    if class == Class::Instruction && gpu.bad_address {
        crash.notes.push("The GPU calls it an illegal instruction when a shared address names no block.".to_owned());
    }
    gpu.exception = Some(words);
}

/// No warp in the dump has failed: the dump was asked for, or the threads that failed have exited.
fn without_warp<'p>(process: &'p Process, dump: &'p NvidiaDump, stops: &mut Stops<'p>) -> GpuFinding<'p> {
    let mut groups = groups::group(process, dump, stops, &[]);
    let mut crash = Crash::default();
    let Some(fault) = dump.faults.iter().min_by_key(|fault| fault.pc.is_none()) else {
        let warp = groups.first().and_then(|group| match group.stack.thread.state {
            ThreadState::Nvidia(lane) => Some(lane.warp),
            _ => None,
        });
        crash.gpu = Some(launch(process, warp.map_or(&dump.devices[0], Warp::device), warp.map(Warp::grid)));
        crash.summary = snapshot_summary(&groups);
        return GpuFinding { crash, groups, unattributed: false };
    };
    let device = &dump.devices[fault.device];
    let code = fault.pc.and_then(|pc| Code::at(process, pc, device.sm));
    let kernel = code.map(|code| Address(code.text.start.0));
    let mut grids = dump.grids.iter().filter(|grid| dump.grids.len() == 1 || Some(grid.entry) == kernel);
    let grid = grids.next().filter(|_| grids.next().is_none());
    let mut gpu = launch(process, device, grid);
    let stack = Stack::of(Thread { process, state: ThreadState::Absent });
    gpu.kernel = gpu.kernel.or_else(|| stack.frames.last()?.function.clone());
    let blame =
        Blame::new(Vec::new(), Certainty::Unknown, "the guilty thread had exited by the time that the GPU was stopped");
    let instruction = fault.pc.and_then(|pc| instruction_at(process, device, pc));
    describe_exception(&mut crash, &mut gpu, fault.exception, instruction, &blame);
    gpu.evidence = Some(blame.evidence);
    groups.insert(0, GpuGroup { stack, count: 0, ranges: Vec::new(), state: None });
    GpuFinding { crash: Crash { gpu: Some(gpu), ..crash }, groups, unattributed: false }
}

fn snapshot_summary(groups: &[GpuGroup<'_>]) -> String {
    let total = |waiting: bool| -> u64 {
        let is_waiting =
            |group: &&GpuGroup<'_>| group.state.as_ref().is_some_and(|state| state.starts_with("waiting")) == waiting;
        groups.iter().filter(is_waiting).map(|group| group.count).sum()
    };
    match (total(false), total(true)) {
        (0, 0) => "no fault, and no kernel was running".to_owned(),
        (running, 0) => format!("no fault: {} running", counted(running, "GPU thread")),
        (0, waiting) => format!("no fault: {} waiting, and none running", counted(waiting, "GPU thread")),
        (running, waiting) => format!("no fault: {} running, and {waiting} waiting", counted(running, "GPU thread")),
    }
}

/// Says what the first stack lacks, and how to get it next time.
fn warn_of_gaps(process: &Process, dump: &NvidiaDump, stack: &Stack<'_>) {
    if stack.frames.iter().any(|frame| frame.image.is_none()) {
        process.warnings.add(WarningCode::MissingFile, "the code at the GPU thread's PC is in no module of the dump");
    } else if !stack.frames.is_empty() && stack.frames.iter().all(|frame| frame.source.is_none()) {
        process.warnings.add(WarningCode::NoDebugInfo, "no line info in this kernel: build with -lineinfo");
    }
    let has_variables = process.host.is_some() || stack.frames.iter().any(|frame| frame.scope.is_some());
    if has_variables && !dump.has_global_memory() {
        let message = "the GPU dump is a light one, so values in GPU memory are absent: to keep them, take the skip_*_memory flags out of CUDA_COREDUMP_GENERATION_FLAGS";
        process.warnings.add(WarningCode::LightDump, message);
    }
}
