//! Why a host process died.

mod abort;
mod assert_record;
mod caught;
mod cpp_library;
mod exception;
mod fault;
mod message;
mod panic;
mod place;
mod runtime_calls;
mod sanitizer;
mod trap;
mod what;

use std::sync::Arc;

pub use assert_record::AssertRecord;

use super::{Cause, Finding, Kind, Note, Snapshot, ThreadRule};
use crate::address::Address;
use crate::dump::linux::{Signal, SignalOrigin};
use crate::dump::memory::Region;
use crate::isa::{SIGABRT, SIGTRAP};
use crate::process::{Image, Process, ThreadState};
use crate::stack::{CallKind, Frame, Stack, Stacks};

/// Bytes of memory that one search looks at.
const SEARCHED_BYTES: usize = 64 << 20;

pub struct HostFinding<'p> {
    pub finding: Finding,
    pub stack: Arc<Stack<'p>>,
    /// Where the fault is. The frames inside it are a signal or terminate handler's, or a check's helpers.
    pub first_frame: usize,
    pub rule: ThreadRule,
}

impl HostFinding<'_> {
    pub fn aborted_by_gpu_runtime(&self) -> bool {
        let frames = &self.stack.frames[self.first_frame..];
        let mut images = frames.iter().filter_map(|frame| frame.image);
        let origin = self.finding.signal.and_then(|signal| signal.origin());
        self.finding.cause.kind() == Kind::Abort
            && !matches!(origin, Some(SignalOrigin::Kill | SignalOrigin::Queue))
            && images.find(|image| !image.is_c_runtime()).is_some_and(Image::is_gpu_runtime)
            && !frames.iter().any(|frame| frame.own && !self.stack.call_of(frame).trust.is_guess())
    }

    /// It was not stopped from outside, nor by a GPU's runtime.
    pub fn failed_by_itself(&self) -> bool {
        !matches!(self.finding.cause, Cause::Snapshot(_) | Cause::SentSignal { .. }) && !self.aborted_by_gpu_runtime()
    }
}

pub fn diagnose<'p>(stacks: &Stacks<'p>) -> Option<HostFinding<'p>> {
    let receiver = stacks.of_host().next()?;
    let last_signal = receiver.calls.first()?.signal;
    let (stack, rule) = match last_signal.and_then(|signal| sender_of(receiver, signal)) {
        Some(sender) => (Arc::new(sender), ThreadRule::PassedSignalOn),
        None => (receiver.clone(), ThreadRule::TookSignal),
    };
    let (call, signal) = first_stop(&stack).map_or((0, last_signal), |(call, signal)| (call, Some(signal)));
    let signal = signal.map(|signal| fault::before_handler_returned(&stack, call, signal).unwrap_or(signal));
    let trapped = stack.calls[call].trapped;
    let signal = signal.filter(|&signal| !is_debugger_stop(stacks.process, signal, trapped));

    let first_frame = stack.frames.iter().position(|frame| frame.call == call).unwrap_or(0);
    let mut host = HostFinding { finding: Cause::Snapshot(Snapshot::Host).into(), stack, first_frame, rule };
    if signal.is_some_and(|signal| !is_from_outside(stacks.process, signal)) {
        place::disown_private_functions(&mut host.stack, first_frame);
    }
    match signal {
        None => host.rule = ThreadRule::FirstInSnapshot,
        Some(signal) if is_from_outside(stacks.process, signal) => {
            // A sender outside our PID namespace has the number 0.
            host.finding = Cause::SentSignal { signal, sender: signal.sender.filter(|&pid| pid != 0) }.into();
        }
        Some(_) if trapped => host.finding = trap::diagnose(&host.stack, first_frame),
        Some(signal) if signal.number == SIGABRT => {
            (host.finding, host.first_frame) = abort::diagnose(stacks, &mut host.stack, first_frame);
        }
        Some(signal) => host.finding = fault::diagnose(&host.stack, first_frame, signal),
    }

    let finding = &mut host.finding;
    if let Some(caller) = place::past_own_helpers(&host.stack, host.first_frame, &finding.cause) {
        host.first_frame = caller;
    }
    finding.notes.extend(place::doubts(&host.stack, host.first_frame, &finding.cause));
    (finding.signal, finding.address) = (signal, signal.and_then(|signal| signal.address));
    if let Some(last) = last_signal.filter(|_| call > 0) {
        finding.notes.insert(0, Note::CaughtByHandler(last));
    }
    let needs_place = !matches!(finding.cause.kind(), Kind::Snapshot | Kind::Assert);
    if needs_place && hides_its_runtime(&host.stack.frames[host.first_frame..]) {
        finding.notes.push(Note::StaticWithoutSymbols);
    }
    Some(host)
}

fn is_from_outside(process: &Process, signal: Signal) -> bool {
    signal.sender.is_some() && signal.sender != process.host.as_ref().and_then(|core| core.pid)
}

fn hides_its_runtime(frames: &[Frame<'_>]) -> bool {
    let blamed = frames.iter().find(|frame| frame.own && frame.image.is_some_and(Image::is_static_program));
    blamed.is_some_and(|frame| frame.function.is_none() && frame.image.is_some_and(|image| image.module().is_some()))
}

/// A crash handler that passes its signal on with `kill` has it blocked, so another thread takes it.
fn sender_of<'p>(receiver: &Stack<'p>, signal: Signal) -> Option<Stack<'p>> {
    let process = receiver.thread.process;
    let by_kill = signal.origin() == Some(SignalOrigin::Kill) && signal.sender == process.host.as_ref()?.pid;
    let has_fault =
        |stack: &Stack<'_>| first_stop(stack).is_some() || fault::before_handler_returned(stack, 0, signal).is_some();
    if !by_kill || has_fault(receiver) {
        return None;
    }
    let mut as_if_stopped = process.host_threads().skip(1).filter_map(|thread| match thread.state {
        ThreadState::Host(host, cpu) => {
            Some(Stack::of_host(process, receiver.setting.clone(), host, cpu, Some(signal)))
        }
        ThreadState::Gpu(..) | ThreadState::Absent => None,
    });
    as_if_stopped.find(has_fault)
}

/// The earliest fault or abort that a signal handler is still handling, and its call.
fn first_stop(stack: &Stack<'_>) -> Option<(usize, Signal)> {
    let interrupted =
        (1..stack.calls.len()).rev().filter(|&call| stack.calls[call - 1].kind == CallKind::SignalHandlerReturn);
    let signal_of = |call: usize| {
        let aborted = || abort::was_interrupted(stack, call).then(|| Signal::bare(SIGABRT));
        Some((call, stack.calls[call].signal.or_else(aborted)?))
    };
    interrupted.filter_map(signal_of).next()
}

/// A debugger that saves a core records the signal with which it stopped the process.
fn is_debugger_stop(process: &Process, signal: Signal, trapped: bool) -> bool {
    const SIGINT: i32 = 2;
    const STOPPING: std::ops::RangeInclusive<i32> = 17..=22;
    let by_debugger = process.host.as_ref().is_some_and(|core| core.written_by_debugger);
    signal.number == SIGINT || STOPPING.contains(&signal.number) || by_debugger && signal.number == SIGTRAP && !trapped
}

/// Where `bytes` are in writable memory: in the region of `likeliest`, and then in the smallest ones.
fn search<'a>(process: &'a Process, bytes: &'a [u8], likeliest: Address) -> impl Iterator<Item = Address> + 'a {
    let mut regions: Vec<_> = process.memory.regions().iter().filter(|region| region.writable).collect();
    regions.sort_by_key(|region| (!region.range().contains(&likeliest), region.size));
    let mut budget = SEARCHED_BYTES;
    let affordable = regions
        .into_iter()
        .filter(move |region| budget.checked_sub(region.searchable_size()).map(|rest| budget = rest).is_some());
    affordable.flat_map(Region::searchable).flat_map(move |(start, run)| {
        memchr::memmem::find_iter(&run, bytes).map(|offset| start.plus(offset as u64)).collect::<Vec<_>>()
    })
}

/// The stacks on which the program's own code has called a GPU's runtime.
pub fn inside_gpu_calls<'p>(stacks: &Stacks<'p>) -> Vec<Arc<Stack<'p>>> {
    let is_inside = |stack: &Stack<'_>| {
        let in_runtime = |frame: &Frame<'_>| frame.image.is_some_and(Image::is_gpu_runtime);
        stack.own_frame(0).is_some_and(|own| stack.frames[..own].iter().any(in_runtime))
    };
    stacks.of_host().filter(|stack| is_inside(stack)).cloned().collect()
}
