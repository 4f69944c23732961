//! Faults of the processor: bad addresses, stack overflow, bad instructions.

use super::abort::RuntimeCalls;
use super::search;
use crate::address::Address;
use crate::diagnose::{Crash, Kind};
use crate::dump::linux::Signal;
use crate::isa::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use crate::process::{Process, ThreadState};
use crate::stack::Stack;

/// How far below the stack pointer a function may touch memory.
const STACK_PROBE: u64 = 64 << 10;
/// How far below it an ordinary function does.
const SMALL_FRAME: u64 = 512;
/// How far one frame may reach past the end of its stack.
const LARGEST_FRAME: u64 = 4 << 30;
const NULL_PAGE: u64 = 4096;

pub fn describe(stack: &Stack<'_>, first_frame: usize, signal: Signal, crash: &mut Crash) {
    let (ThreadState::Host(_, cpu), process) = (stack.thread.state, stack.thread.process) else { return };
    let call = stack.call_of(&stack.frames[first_frame]);
    let (pc, top) = (call.pc.address(), Address(call.registers.word(cpu.stack_pointer).unwrap_or(0)));
    let is_bad_access = matches!(signal.number, SIGSEGV | SIGBUS) && signal.sender.is_none();
    // The address is lost where a handler found no room on the full stack, and in QEMU's cores.
    let next_push = || stack.calls.iter().any(|call| call.repeats.is_some()).then(|| top.minus(SMALL_FRAME));
    crash.kind = Kind::Signal;
    crash.stack_overflow =
        is_bad_access && signal.address.or_else(next_push).is_some_and(|address| is_overflow(process, address, top));
    if signal.number == cpu.trap_signal && signal.sender.is_none() && process.bytes_from(pc).is_none() {
        crash.notes.push("It may be a trap with a message, which only the missing file can tell.".to_owned());
    }
    let name = match signal.number {
        SIGSEGV => "segmentation fault".to_owned(),
        SIGBUS => "bus error".to_owned(),
        SIGFPE => "arithmetic exception".to_owned(),
        SIGILL => "illegal instruction".to_owned(),
        SIGTRAP if signal.sender.is_none() => "trap or breakpoint instruction".to_owned(),
        _ => format!("killed by {}", signal.name()),
    };
    let meaning = signal.code_meaning().map(|(_, meaning)| meaning).filter(|&meaning| meaning != name);
    let meaning = if signal.sender.is_some() { Some("raised by the process itself") } else { meaning };
    // x86-64 faults on the `ret` itself if the address is not canonical.
    let bad_return = process.read_address(top).filter(|&target| {
        cpu.link_register.is_none() && call.cfa == Some(top.plus(8).into()) && !process.is_code(target)
    });
    crash.summary = match (signal.address, meaning) {
        _ if crash.stack_overflow => "stack overflow".to_owned(),
        _ if is_bad_access && pc.0 == 0 => format!("{name}: a call through a null pointer"),
        _ if is_bad_access && !process.is_code(pc) => {
            format!("{name}: a call, jump or return to {pc}, which is not code")
        }
        (None, _) if is_bad_access && let Some(target) = bad_return => {
            format!("{name}: a return address was overwritten with {target}")
        }
        // musl ends with a privileged instruction.
        _ if RuntimeCalls::of(stack, first_frame).include("__stack_chk_fail") => "stack smashing detected".to_owned(),
        (Some(address), _) if address.0 < NULL_PAGE => format!("{name} at address {address}: a null pointer"),
        (Some(address), Some(meaning)) => format!("{name} at address {address}: {meaning}"),
        (Some(address), None) => format!("{name} at address {address}"),
        (None, Some(meaning)) => format!("{name}: {meaning}"),
        (None, None) => name,
    };
}

/// Whether `address` lies just past the end of the stack that `stack_pointer` belongs to.
fn is_overflow(process: &Process, address: Address, stack_pointer: Address) -> bool {
    let mut regions = process.memory.regions().iter();
    let Some(stack) = regions.find(|region| region.writable && region.range().end > stack_pointer) else {
        return false;
    };
    address < stack.start
        && address.0.saturating_add(STACK_PROBE) >= stack_pointer.0
        && stack.start.0.saturating_sub(stack_pointer.0) < LARGEST_FRAME
        && stack_pointer.0 >= STACK_PROBE
}

/// A handler that raises its signal again and returns leaves the thread at the faulting instruction,
/// with a signal that was merely sent. The handler's frame still holds the fault.
pub fn before_handler_returned(stack: &Stack<'_>, call: usize, signal: Signal) -> Option<Signal> {
    let (ThreadState::Host(_, cpu), process) = (stack.thread.state, stack.thread.process) else { return None };
    let call = &stack.calls[call];
    let (pc, top) = (call.pc.address(), call.registers.word(cpu.stack_pointer)?);
    let in_system_call = process.read_array::<4>(pc.minus(4)).is_some_and(|code| (cpu.ends_with_system_call)(&code));
    signal
        .sender
        .filter(|&sender| !in_system_call && Some(sender) == process.host.as_ref().and_then(|core| core.pid))?;

    let saved = [top.to_le_bytes(), pc.0.to_le_bytes()].concat();
    // The frame is on the thread's own stack or on an alternate one, which is small.
    let mut frames = search(process, &saved, Address(top)).map(|found| found.minus(cpu.signal_frame_stack_pointer));
    let fault =
        frames.find_map(|frame| (cpu.signal_frame)(frame, &|address, buffer| process.read(address, buffer))?.fault)?;
    // Another signal at the same instruction is a cause of its own.
    (fault.signal == signal.number).then(|| fault.into())
}
