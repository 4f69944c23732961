//! Why a host process died.

mod abort;
mod caught;
mod exception;
mod fault;
mod message;
mod trap;
mod what;

use super::{Crash, Kind};
use crate::address::Address;
use crate::dump::linux::Signal;
use crate::isa::{SIGABRT, SIGTRAP};
use crate::process::{Image, Process};
use crate::stack::{CallKind, Frame, Stack};

/// Bytes of memory that one search looks at.
const SEARCHED_BYTES: usize = 64 << 20;

pub struct HostFinding<'p> {
    pub crash: Crash,
    pub stack: Stack<'p>,
    /// Where the fault is. The frames inside it are a signal or terminate handler's.
    pub first_frame: usize,
    /// It was not stopped from outside, nor by a GPU's runtime.
    pub failed_by_itself: bool,
}

impl HostFinding<'_> {
    pub fn aborted_by_gpu_runtime(&self) -> bool {
        let frames = &self.stack.frames[self.first_frame..];
        let mut images = frames.iter().filter_map(|frame| frame.image);
        self.crash.kind == Kind::Abort
            && !matches!(self.crash.signal_code.as_deref(), Some("SI_USER" | "SI_QUEUE"))
            && images.find(|image| !image.is_c_runtime()).is_some_and(Image::is_gpu_runtime)
            && !frames.iter().any(|frame| frame.own && !self.stack.call_of(frame).trust.is_guess())
    }
}

pub fn diagnose(process: &Process) -> Option<HostFinding<'_>> {
    let stack = Stack::of(process.host_threads().next()?);
    let last_signal = stack.calls.first()?.signal;
    let mut stack = last_signal.and_then(|signal| sender_of(&stack, signal)).unwrap_or(stack);
    let (call, signal) = first_stop(&stack).map_or((0, last_signal), |(call, signal)| (call, Some(signal)));
    let mut first_frame = stack.frames.iter().position(|frame| frame.call == call).unwrap_or(0);
    let mut crash = Crash::default();
    if let Some(last) = last_signal.filter(|_| call > 0) {
        crash.notes.push(format!("A signal handler caught it, and the process then died of {}.", last.name()));
    }
    let signal = signal.map(|signal| fault::before_handler_returned(&stack, call, signal).unwrap_or(signal));
    let outsider = signal
        .and_then(|signal| signal.sender)
        .filter(|&sender| Some(sender) != process.host.as_ref().and_then(|core| core.pid));
    match signal.filter(|&signal| !is_debugger_stop(process, signal, stack.calls[call].trapped)) {
        None => crash.summary = "no fault: a snapshot of a running process".to_owned(),
        Some(signal) => {
            crash.signal = Some(signal.name());
            crash.signal_code = signal.code_meaning().map(|(name, _)| name.to_owned());
            crash.address = signal.address.map(|address| address.to_string());
            match outsider {
                Some(sender) => {
                    crash.kind = if signal.number == SIGABRT { Kind::Abort } else { Kind::Signal };
                    // A sender outside our PID namespace has no number.
                    let sender = if sender == 0 { "another process".to_owned() } else { format!("process {sender}") };
                    crash.summary = format!("{}, sent by {sender}", signal.name());
                }
                None if stack.calls[call].trapped => trap::describe(&stack, first_frame, &mut crash),
                None if signal.number == SIGABRT => first_frame = abort::describe(&mut stack, first_frame, &mut crash),
                None => fault::describe(&stack, first_frame, signal, &mut crash),
            }
        }
    }
    if !matches!(crash.kind, Kind::Snapshot | Kind::Assert) && hides_its_runtime(&stack.frames[first_frame..]) {
        crash.notes.push("The program is static and has no symbols, so this place may be in the C library.".to_owned());
    }
    let mut finding = HostFinding { failed_by_itself: false, crash, stack, first_frame };
    finding.failed_by_itself =
        finding.crash.kind != Kind::Snapshot && outsider.is_none() && !finding.aborted_by_gpu_runtime();
    Some(finding)
}

fn hides_its_runtime(frames: &[Frame<'_>]) -> bool {
    let blamed = frames.iter().find(|frame| frame.own && frame.image.is_some_and(Image::is_static_program));
    blamed.is_some_and(|frame| frame.function.is_none() && frame.image.is_some_and(|image| image.module().is_some()))
}

/// A crash handler that passes its signal on with `kill` has it blocked, so another thread takes it.
fn sender_of<'p>(receiver: &Stack<'p>, signal: Signal) -> Option<Stack<'p>> {
    let process = receiver.thread.process;
    let by_kill = signal.code == Some(0) && signal.sender == process.host.as_ref()?.pid;
    let has_fault =
        |stack: &Stack<'_>| first_stop(stack).is_some() || fault::before_handler_returned(stack, 0, signal).is_some();
    (by_kill && !has_fault(receiver)).then_some(())?;
    process.host_threads().skip(1).map(|thread| Stack::stopped_by(thread, Some(signal))).find(has_fault)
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
        .filter(move |region| budget.checked_sub(region.saved.len()).map(|rest| budget = rest).is_some());
    affordable.flat_map(move |region| {
        memchr::memmem::find_iter(&region.saved, bytes).map(|offset| region.start.plus(offset as u64))
    })
}

/// The stacks on which the program's own code has called a GPU's runtime.
pub fn inside_gpu_calls(process: &Process) -> Vec<Stack<'_>> {
    let is_inside = |stack: &Stack<'_>| {
        let in_runtime = |frame: &Frame<'_>| frame.image.is_some_and(Image::is_gpu_runtime);
        stack.own_frame(0).is_some_and(|own| stack.frames[..own].iter().any(in_runtime))
    };
    process.host_threads().map(Stack::of).filter(is_inside).collect()
}
