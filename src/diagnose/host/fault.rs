//! Faults of the processor: bad addresses, stack overflow, bad instructions.

use super::runtime_calls::RuntimeCalls;
use super::search;
use crate::address::Address;
use crate::diagnose::address::PAGE;
use crate::diagnose::{Cause, Finding, HostFault, Note};
use crate::dump::linux::Signal;
use crate::dump::memory::Region;
use crate::isa::{Cpu, SIGBUS, SIGSEGV};
use crate::process::{Image, Process};
use crate::stack::{Routine, Stack};

/// How far below the stack pointer a function may touch memory.
const STACK_PROBE: u64 = 64 << 10;
/// How far below it an ordinary function does.
const SMALL_FRAME: u64 = 512;
/// How far one frame may reach past the end of its stack.
const LARGEST_FRAME: u64 = 4 << 30;
const NULL_PAGE: u64 = 4096;

pub fn diagnose(stack: &Stack<'_>, first_frame: usize, signal: Signal) -> Finding {
    let (process, call) = (stack.thread.process, stack.call_of(&stack.frames[first_frame]));
    let is_own = signal.sender.is_none();
    let cpu = stack.cpu().filter(|_| is_own);
    let by_address = cpu.filter(|_| matches!(signal.number, SIGSEGV | SIGBUS));
    let fault = match (by_address.and_then(|cpu| bad_control_flow(stack, first_frame, cpu, signal)), signal.address) {
        (Some(fault), _) => fault,
        // musl ends with a privileged instruction.
        _ if RuntimeCalls::of(stack, first_frame).include(&[Routine::StackSmashed]) => HostFault::StackSmashed,
        (_, Some(address)) if address.0 < NULL_PAGE => HostFault::NullPointer(address),
        _ => HostFault::Other,
    };
    let may_be_trap =
        cpu.is_some_and(|cpu| signal.number == cpu.trap_signal) && process.bytes_from(call.pc.address()).is_none();
    let may_be_device =
        fault == HostFault::Other && signal.address.is_some_and(|it| is_like_device_memory(process, it));
    let notes = [may_be_trap.then_some(Note::MayBeVerboseTrap), may_be_device.then_some(Note::MayBeDevicePointer)];
    Finding { notes: notes.into_iter().flatten().collect(), ..Cause::Fault { signal, fault }.into() }
}

/// A GPU's runtime reserves the addresses of device memory in large mappings that the host cannot touch.
fn is_like_device_memory(process: &Process, address: Address) -> bool {
    let is_file = process.host.iter().flat_map(|core| &core.files).any(|file| file.range.contains(&address));
    let is_reserved = |region: &Region| !region.writable && !region.executable && region.size >= PAGE;
    !is_file
        && process.memory.region_at(address).is_some_and(is_reserved)
        && process.images.iter().any(Image::is_gpu_runtime)
}

/// For a bad access: whether the stack pointer, the PC or the return address is what went wrong.
fn bad_control_flow(stack: &Stack<'_>, frame: usize, cpu: &Cpu, signal: Signal) -> Option<HostFault> {
    let (process, call) = (stack.thread.process, stack.call_of(&stack.frames[frame]));
    let (pc, top) = (call.pc.address(), stack.stack_pointer(frame).unwrap_or_default());
    // The address is lost where a handler found no room on the full stack, and in QEMU's cores.
    let next_push = || stack.calls.iter().any(|call| call.repeats.is_some()).then(|| top.minus(SMALL_FRAME));
    if signal.address.or_else(next_push).is_some_and(|address| is_overflow(process, address, top)) {
        return Some(HostFault::StackOverflow);
    }
    if pc.0 == 0 {
        return Some(HostFault::NullCall);
    }
    if !process.is_code(pc) {
        return Some(HostFault::WildJump(pc));
    }
    // x86-64 faults on the `ret` itself if the address is not canonical, and then gives no address.
    let is_at_return = cpu.link_register.is_none() && call.cfa == Some(top.plus(8).into());
    let target = process.read_address(top)?;
    (signal.address.is_none() && is_at_return && !process.is_code(target))
        .then_some(HostFault::ReturnAddressOverwritten(target))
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
    let (cpu, process) = (stack.cpu()?, stack.thread.process);
    let call = &stack.calls[call];
    let (pc, top) = (call.pc.address(), call.registers.word(cpu.stack_pointer)?);
    let in_system_call = || process.read_array::<4>(pc.minus(4)).is_some_and(|code| (cpu.ends_with_system_call)(&code));
    if signal.sender? != process.host.as_ref()?.pid? || in_system_call() {
        return None;
    }

    let saved = [top.to_le_bytes(), pc.0.to_le_bytes()].concat();
    // The frame is on the thread's own stack or on an alternate one, which is small.
    let mut frames = search(process, &saved, Address(top)).map(|found| found.minus(cpu.signal_frame_stack_pointer));
    let fault =
        frames.find_map(|frame| (cpu.signal_frame)(frame, &|address, buffer| process.read(address, buffer))?.fault)?;
    // Another signal at the same instruction is a cause of its own.
    (fault.signal == signal.number).then(|| fault.into())
}
