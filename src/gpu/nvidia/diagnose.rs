//! The verdict on an NVIDIA dump.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::code::Code;
use super::dataflow::Ran;
use super::exception::{self, ASSERT, Class};
use super::guilt::Blame;
use super::hang::Hang;
use super::stop::{Stop, Stops};
use super::{assert, blame, groups, hang, id_of, unwind};
use crate::address::{Address, Linked};
use crate::diagnose::history::History;
use crate::diagnose::{self, Activity, BareTrap, Cause, Certainty, Finding, Gap, GpuFault, Note, Rule, Snapshot, Trap};
use crate::diagnose::{GpuFinding, GpuGroup, GpuSide, Reason, Why};
use crate::dump::nvidia::{Device, Grid, Lane, NvidiaDump, UNKNOWN_EXCEPTION, Warp};
use crate::isa::sass::{Flow, Generation, Instruction};
use crate::limits;
use crate::process::Process;
use crate::stack::Stack;
use crate::symbols::demangle;

/// Why a warp stopped.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Failure {
    Assert,
    Exception(u32),
    Trap,
}

/// Warps with the same incident stopped for the same reason at the same place.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Incident {
    failure: Failure,
    grid: usize,
    at: Vec<Address>,
}

impl Incident {
    /// A failed assert lets other warps run on into faults, so it is the likeliest cause.
    fn rank(&self) -> u8 {
        match self.failure {
            Failure::Assert => 0,
            Failure::Exception(_) if !self.at.is_empty() => 1,
            Failure::Exception(_) => 2,
            Failure::Trap => 3,
        }
    }
}

fn incident<'p>(process: &'p Process, warp: Warp<'p>, stops: &mut Stops<'p>) -> Option<Incident> {
    warp.lanes().next()?;
    let mut stopped_by = |is_wanted: fn(Stop) -> bool| {
        let (lane, stop) = warp.lanes().map(|lane| (lane, stops.of(lane))).find(|found| is_wanted(found.1))?;
        Some(call_chain(lane, stop))
    };
    let (failure, at) = match (warp.lanes().find_map(Lane::exception), warp.error_pc()) {
        (Some(ASSERT), _) => (Failure::Assert, stopped_by(|stop| matches!(stop, Stop::Assert(_)))?),
        (_, Some(pc)) if instruction_at(process, warp.device(), pc).is_some_and(|found| found.flow == Flow::Trap) => {
            (Failure::Trap, vec![pc])
        }
        (None, None) if warp.is_broken() => (Failure::Trap, stopped_by(|stop| stop == Stop::Trap)?),
        (None, None) => return None,
        (_, Some(_)) if warp.lanes().all(|lane| stops.history(lane).ran == Ran::No) => return None,
        (exception, pc) => {
            let mut on_device = warp.dump.faults.iter().filter(|fault| fault.device == warp.grid().device);
            let reported = on_device.find(|fault| fault.pc == pc).map(|fault| fault.exception);
            (Failure::Exception(exception.or(reported).unwrap_or(UNKNOWN_EXCEPTION)), pc.into_iter().collect())
        }
    };
    Some(Incident { failure, grid: warp.block().grid, at })
}

fn call_chain(lane: Lane<'_>, stop: Stop) -> Vec<Address> {
    [stop.place(lane.pc()).address()].into_iter().chain(lane.callers()).collect()
}

fn instruction_at(process: &Process, device: &Device, pc: Address) -> Option<Instruction> {
    Code::at(process, pc, device.sm)?.instruction(pc)
}

pub fn diagnose<'p>(process: &'p Process, dump: &'p NvidiaDump) -> Option<GpuFinding<'p>> {
    let mut stops = Stops::new(process);
    let incidents: Vec<_> =
        dump.warps().filter_map(|warp| Some((warp, incident(process, warp, &mut stops)?))).collect();
    let mut counts = HashMap::new();
    incidents.iter().for_each(|found| *counts.entry(&found.1).or_insert(0usize) += 1);
    let main =
        incidents.iter().map(|found| &found.1).min_by_key(|incident| (incident.rank(), Reverse(counts[incident])));
    let mut found = match main {
        Some(first) => {
            let warps: Vec<_> = incidents.iter().filter(|found| found.1 == *first).map(|found| found.0).collect();
            let mut found = of_incident(process, first.failure, &warps, &mut stops)?;
            let others = (incidents.len() - warps.len()) as u64;
            found.finding.notes.extend((others > 0).then_some(Note::OtherWarpsFailed(others)));
            found
        }
        None => without_warp(process, dump, &mut stops),
    };
    found.finding.notes.extend(found.side.driver_message.clone().map(Note::DriverMessage));
    if let Some(group) = found.groups.first() {
        found.finding.gaps.extend(gaps(process, dump, &group.stack));
    }
    Some(found)
}

fn of_incident<'p>(
    process: &'p Process,
    failure: Failure,
    warps: &[Warp<'p>],
    stops: &mut Stops<'p>,
) -> Option<GpuFinding<'p>> {
    let warp = *warps.first()?;
    let mut side = launch(process, warp.device(), Some(warp.grid()));
    let mut stopped = |rule: Rule| {
        let lanes = warps.iter().flat_map(|warp| warp.lanes()).map(|lane| (lane, stops.of_accused(lane)));
        let lanes = lanes.filter(|(lane, stop)| match stop {
            Stop::Fault(_) => lane.is_active(),
            stop => matches!(stop, Stop::Assert(_) | Stop::Trap),
        });
        let lanes: Vec<_> = lanes.map(|(lane, stop)| (lane, call_chain(lane, stop))).collect();
        // Lanes of one warp can have failed different asserts.
        let lanes = lanes.iter().filter(|found| found.1 == lanes[0].1).map(|found| found.0);
        Blame::new(lanes.collect(), Certainty::Proven, rule)
    };
    let blame = match failure {
        Failure::Assert => stopped(Rule::InAssertHandler),
        Failure::Trap => stopped(Rule::AtTrap),
        Failure::Exception(code) => blame::blame(process, warps, code, &side.history, stops)?,
    };
    let mut groups = groups::group(process, warp.dump, stops, &blame.lanes, &[]);
    if blame.certainty == Certainty::Unknown && blame.lanes.iter().any(|&lane| stops.of(lane) != stops.of_accused(lane))
    {
        let suspected = groups.iter_mut().filter(|group| group.activity.is_none());
        suspected.for_each(|group| group.activity = Some(Activity::MayNotHaveRun));
    }
    let (stack, device) = (&groups.first()?.stack, warp.device());
    let mut finding = match failure {
        Failure::Assert => of_assert(&mut side, stack, warp.dump),
        Failure::Trap => of_trap(&mut side, stack),
        Failure::Exception(code) => {
            of_exception(&mut side, code, warp.error_pc().and_then(|pc| instruction_at(process, device, pc)), &blame)
        }
    };
    let first = blame.lanes.first().copied();
    let blamed = first.map_or(warp, |lane| lane.warp);
    side.block = Some(blamed.block().index);
    side.driver_message = blamed.recorded_fault().and_then(|fault| fault.message.clone());
    if blame.certainty == Certainty::Unknown {
        let (oddest, rest) = blame.lanes.split_at(blame.oddest);
        side.suspects = [groups::ranges_of(oddest), groups::ranges_of(rest)].concat();
        let addresses = blame.addresses.iter().take(limits::SUSPECT_ADDRESSES);
        side.suspect_addresses =
            addresses.map(|&(lane, address)| (lane.warp.block().index, lane.thread(), address)).collect();
        side.addresses_may_be_later = blame.may_be_later_turn && !blame.addresses.is_empty();
    } else {
        (side.thread, side.guilty) = (first.map(Lane::thread), groups::ranges_of(&blame.lanes));
    }
    (side.certainty, side.evidence, side.why) = (blame.certainty, Some(blame.evidence), side.why.or(blame.why));
    side.copy = blame.copy;
    side.accused = blame.lanes.iter().copied().map(id_of).collect();
    finding.notes.extend(warp.block().fault_target.map(Note::RemoteSharedMemory));
    finding.gaps.extend(undecoded(device));
    Some(GpuFinding { finding, side, groups, unattributed: false })
}

fn architecture(device: &Device) -> String {
    format!("sm_{}", device.sm)
}

fn described(device: &Device) -> diagnose::Device {
    let Device { index, pci_address, .. } = *device;
    diagnose::Device { name: device.name.clone(), architecture: architecture(device), index, kfd_id: None, pci_address }
}

fn undecoded(device: &Device) -> Option<Gap> {
    Generation::of(device.sm).is_none().then(|| Gap::CodeNotDecoded { architecture: architecture(device) })
}

fn launch(process: &Process, device: &Device, grid: Option<&Grid>) -> GpuSide {
    let kernel = |grid: &Grid| process.image_at(grid.entry)?.module()?.function_symbol(Linked(grid.entry.0));
    let symbol = grid.and_then(kernel);
    let history = grid.map_or(History::Inapplicable, |grid| History::of(process, &grid.as_launched(symbol.as_deref())));
    let known = |size: [u32; 3]| (size != [0; 3]).then_some(size);
    GpuSide {
        device: Some(described(device)),
        kernel: symbol.as_deref().map(demangle::function),
        grid: history.past().and_then(|past| past.grid_size()).or(grid.and_then(|grid| known(grid.size))),
        history,
        block_size: grid.and_then(|grid| known(grid.block_size)),
        ..GpuSide::default()
    }
}

fn of_assert(side: &mut GpuSide, stack: &Stack<'_>, dump: &NvidiaDump) -> Finding {
    side.fault = Some(GpuFault::Assert);
    let (assert, why) =
        stack.thread.lane().and_then(|(_, lane)| assert::read(stack, dump.lane(lane))).unwrap_or_default();
    side.why = why;
    let gaps = Vec::from_iter((!assert.candidates.is_empty()).then_some(Gap::AmbiguousAssertText));
    Finding { gaps, ..Cause::GpuAssert(assert).into() }
}

fn of_trap(side: &mut GpuSide, stack: &Stack<'_>) -> Finding {
    side.fault = Some(GpuFault::Trap);
    stack.frames.first().and_then(Trap::of).map_or(Cause::Trap(BareTrap::Warp), Cause::VerboseTrap).into()
}

fn of_exception(side: &mut GpuSide, number: u32, at: Option<Instruction>, blame: &Blame<'_>) -> Finding {
    let (class, reported) = exception::describe(number);
    let fault = if blame.evidence.stack_exhausted { GpuFault::StackOverflow } else { reported };
    let mut finding = Finding::from(Cause::GpuException { fault, number, access: blame.access });
    finding.address = blame.address.map(Address);
    side.fault = Some(fault);
    if finding.cause.is_stack_overflow() {
        finding.notes.push(Note::StackLimitCanBeRaised);
    } else if exception::is_of_bad_address(number, at.and_then(|at| at.memory_access())) {
        side.bad_address = true;
        finding.notes.extend((class == Class::Instruction).then_some(Note::IllegalForSharedAddress));
    }
    finding
}

/// No warp in the dump has failed: the dump was asked for, or the threads that failed have exited.
fn without_warp<'p>(process: &'p Process, dump: &'p NvidiaDump, stops: &mut Stops<'p>) -> GpuFinding<'p> {
    let Some(fault) = dump.faults.iter().min_by_key(|fault| fault.pc.is_none()) else {
        return snapshot(process, dump, stops);
    };
    let mut groups = groups::group(process, dump, stops, &[], &[]);
    let device = &dump.devices[fault.device];
    let code = fault.pc.and_then(|pc| Code::at(process, pc, device.sm));
    let kernel = code.map(|code| Address(code.text.start.0));
    let on_device: Vec<_> = dump.grids.iter().filter(|grid| grid.device == fault.device).collect();
    let mut grids = on_device.iter().copied().filter(|grid| on_device.len() == 1 || Some(grid.entry) == kernel);
    let grid = grids.next().filter(|_| grids.next().is_none());
    let mut side = launch(process, device, grid);
    let stack = Arc::new(Stack::without_thread(process, unwind::walk_exited(process, dump)));
    side.kernel = side.kernel.or_else(|| stack.frames.last()?.function.clone());
    let blame = Blame::new(Vec::new(), Certainty::Unknown, Rule::GuiltyThreadExited);
    let instruction = fault.pc.and_then(|pc| instruction_at(process, device, pc));
    let mut finding = of_exception(&mut side, fault.exception, instruction, &blame);
    finding.gaps.extend(undecoded(device));
    (side.evidence, side.driver_message) = (Some(blame.evidence), fault.message.clone());
    groups.insert(0, GpuGroup { stack, count: 0, ranges: Vec::new(), activity: None });
    GpuFinding { finding, side, groups, unattributed: false }
}

fn snapshot<'p>(process: &'p Process, dump: &'p NvidiaDump, stops: &mut Stops<'p>) -> GpuFinding<'p> {
    let hang = hang::find(process, dump, stops);
    let groups = groups::group(process, dump, stops, &[], hang.as_ref().map_or(&[], |hang| &hang.lanes));
    let warp = groups.first().and_then(|group| group.stack.thread.lane()).map(|(_, lane)| dump.lane(lane).warp);
    let is_any_used = dump.devices.iter().any(|device| device.has_context);
    let used = || dump.devices.iter().filter(|device| device.has_context == is_any_used);
    let device = warp.map(Warp::device).or_else(|| used().next()).unwrap_or(&dump.devices[0]);
    let mut side = launch(process, device, warp.map(Warp::grid));
    if warp.is_none() {
        side.device = diagnose::Device::one_of(used().map(described));
    }
    let total = |waiting: bool| {
        let alike = groups.iter().filter(|group| group.activity.is_some_and(Activity::is_waiting) == waiting);
        alike.map(|group| group.count).sum()
    };
    let cause = Cause::Snapshot(Snapshot::GpuThreads { running: total(false), waiting: total(true) });
    let mut finding = Finding { gaps: Vec::from_iter(undecoded(device)), ..cause.into() };
    match hang {
        Some(Hang { stall, certainty, lanes }) if stall.kind.is_some() => {
            (side.block, side.thread, side.guilty) =
                (Some(stall.block), lanes.first().map(|lane| lane.thread()), groups::ranges_of(&lanes));
            (side.certainty, side.evidence) = (certainty, Some(Rule::HoldsUpOthers.into()));
            side.why = Some(Why { reason: Reason::Stall(stall), certainty });
        }
        Some(hang) if hang.stall.waits.iter().any(|wait| wait.state.is_none()) => {
            finding.gaps.push(Gap::NoSharedMemory)
        }
        _ => {}
    }
    GpuFinding { finding, side, groups, unattributed: false }
}

/// What the first stack lacks.
fn gaps(process: &Process, dump: &NvidiaDump, stack: &Stack<'_>) -> Vec<Gap> {
    let mut gaps = Vec::new();
    if stack.frames.iter().any(|frame| frame.image.is_none()) {
        gaps.push(Gap::GpuCodeNotInDump);
    } else if !stack.frames.is_empty() && stack.frames.iter().all(|frame| frame.source.is_none()) {
        gaps.push(Gap::NoGpuLineInfo);
    }
    let has_variables = process.host.is_some() || stack.frames.iter().any(|frame| frame.scope.is_some());
    if has_variables && !dump.has_global_memory() {
        gaps.push(Gap::LightDump);
    }
    gaps
}
