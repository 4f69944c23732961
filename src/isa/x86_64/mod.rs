//! x86-64 under the System V ABI and Linux.

mod decode;
mod names;
mod saved_state;
mod spelling;
#[cfg(test)]
mod tests;

pub use saved_state::{Layout, X87_REGISTERS, add_float_registers, add_vector_registers};

use super::{
    Cpu, Fault, ReadMemory, RegisterId, Registers, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, SignalFrame, TlsLayout,
};
use crate::address::Address;
use crate::bytes::Fields;

pub static CPU: Cpu = Cpu {
    name: "x86-64",
    stack_pointer: RegisterId(7),
    frame_pointer: RegisterId(6),
    link_register: None,
    register_names: &[
        "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
        "rip",
    ],
    register_named: names::register_named,
    thread_pointer_name: "fs_base",
    callee_saved: |id| matches!(id.0, 3 | 6 | 12..=15),
    tls: TlsLayout::Below,
    x87_long_double: true,
    code_mask: u64::MAX,
    trap_signal: SIGILL,
    is_trap: decode::is_trap,
    passed_trap: Some(INT3),
    is_sanitizer_trap: decode::is_sanitizer_trap,
    system_call_arguments: [RegisterId(5), RegisterId(4), RegisterId(1)],
    fourth_system_call_argument: RegisterId(10),
    ends_with_system_call: decode::ends_with_system_call,
    instructions: decode::instructions,
    spell: spelling::spell,
    instruction_alignment: 1,
    only_returns: decode::only_returns,
    call_before: decode::call_before,
    constant_arguments: decode::constant_arguments,
    locals_size: decode::locals_size,
    stub_slot: decode::stub_slot,
    pushed_by_stub,
    // `mov rax, 15; syscall`. glibc and musl use these very bytes, since unwinders look for them.
    signal_return: &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05],
    signal_frame,
    signal_frame_stack_pointer: (SIGCONTEXT + STACK_POINTER) as u64,
};

const INT3: u8 = 0xcc;

// Offsets in the `ucontext` that starts a signal frame.
const SIGCONTEXT: usize = 40;
const SIGINFO: usize = 304;

// Offsets in the `sigcontext`.
const STACK_POINTER: usize = 15 * 8;
const PC: usize = 16 * 8;
const FLAGS: usize = 17 * 8;
const CODE_SEGMENT: usize = 18 * 8;
const TRAP_NUMBER: usize = 20 * 8;
const FAULT_ADDRESS: usize = 22 * 8;
const FLOAT_STATE: usize = 23 * 8;

// The processor's exception vectors, which the kernel saves as the trap number.
const DIVIDE_ERROR: u64 = 0;
const BREAKPOINT: u64 = 3;
const INVALID_OPCODE: u64 = 6;
const STACK_FAULT: u64 = 12;
const GENERAL_PROTECTION: u64 = 13;
const PAGE_FAULT: u64 = 14;
const X87_ERROR: u64 = 16;
const ALIGNMENT_CHECK: u64 = 17;
const SIMD_ERROR: u64 = 19;

/// Reads `user_regs_struct`: the registers, the PC and the thread pointer.
pub fn core_registers(saved: &[u8]) -> Option<(Registers, Address, Option<Address>)> {
    const SLOTS: [usize; 17] = [10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16];
    let thread_pointer = saved.u64_at(21 * 8).map(Address);
    Some((from_slots(saved, &SLOTS)?, Address(saved.u64_at(16 * 8)?), thread_pointer))
}

fn pushed_by_stub(pc: Address, read: ReadMemory<'_>) -> Option<u64> {
    let mut code = [0; 11];
    (read(pc, &mut code) && decode::stub_slot(&code, pc).is_some()).then_some(0)
}

/// `slots` gives, for each DWARF register number, the index of its word in `saved`.
fn from_slots(saved: &[u8], slots: &[usize]) -> Option<Registers> {
    let mut registers = Registers::default();
    for (number, slot) in (0..).zip(slots) {
        registers.set_word(RegisterId(number), saved.u64_at(slot * 8)?);
    }
    Some(registers)
}

fn signal_frame(stack: Address, read: ReadMemory<'_>) -> Option<SignalFrame> {
    const SLOTS: [usize; 17] = [13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16];
    let mut frame = [0; SIGINFO + 24];
    if !read(stack, &mut frame) {
        return None;
    }
    let context = &frame[SIGCONTEXT..];
    // A real frame has only the three known flags, links to no other context, and has a 64-bit code segment.
    let (flags, link, code_segment) = (frame.u64_at(0)?, frame.u64_at(8)?, context.u16_at(CODE_SEGMENT)?);
    if flags >= 8 || link != 0 || code_segment != 0x33 {
        return None;
    }
    let mut registers = from_slots(context, &SLOTS)?;
    saved_state::add_from_signal_frame(&mut registers, Address(context.u64_at(FLOAT_STATE)?), read);
    let pc = Address(context.u64_at(PC)?);
    let trap_number = context.u64_at(TRAP_NUMBER)?;
    // A page fault that the kernel served sets the resume flag too, as does an interrupted `rep`.
    // The trap number is then still 0, which stands for a division, so the instruction must be one.
    let mut code = [0; 5];
    let is_real = |fault: &Fault| {
        trap_number != DIVIDE_ERROR || fault.code.is_some() || (read(pc, &mut code) && decode::is_division(&code))
    };
    let fault = fault(context, &frame[SIGINFO..]).filter(is_real);
    // `int3` sets no resume flag, since it is not run again.
    let mut before = [0];
    let passed_int3 = trap_number == BREAKPOINT && read(pc.minus(1), &mut before) && before == [INT3];
    let fault = fault.or(passed_int3.then_some(Fault { signal: SIGTRAP, code: None, address: None }));
    Some(SignalFrame { pc, registers, fault })
}

/// The kernel fills in `siginfo` only under `SA_SIGINFO`, so the processor's own record decides.
fn fault(context: &[u8], siginfo: &[u8]) -> Option<Fault> {
    // The trap number is left over from an earlier fault unless the resume flag is set.
    const RESUME_FLAG: u64 = 1 << 16;
    if context.u64_at(FLAGS)? & RESUME_FLAG == 0 {
        return None;
    }
    let (pc, accessed) = (context.u64_at(PC)?, context.u64_at(FAULT_ADDRESS)?);
    let (signals, reported, address): (&[i32], _, _) = match context.u64_at(TRAP_NUMBER)? {
        DIVIDE_ERROR | X87_ERROR | SIMD_ERROR => (&[SIGFPE], pc, None),
        INVALID_OPCODE => (&[SIGILL], pc, None),
        STACK_FAULT | ALIGNMENT_CHECK => (&[SIGBUS], 0, None),
        GENERAL_PROTECTION => (&[SIGSEGV], 0, None),
        PAGE_FAULT => (&[SIGSEGV, SIGBUS], accessed, Some(Address(accessed))),
        _ => return None,
    };
    let (signal, code) = (siginfo.u32_at(0)? as i32, siginfo.u32_at(8)? as i32);
    if signals.contains(&signal) && code > 0 && siginfo.u64_at(16)? == reported {
        return Some(Fault { signal, code: Some(code), address });
    }
    Some(Fault { signal: signals[0], code: None, address })
}
