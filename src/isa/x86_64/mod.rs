//! x86-64 under the System V ABI and Linux.

mod length;

use super::{
    Call, Constants, Cpu, Fault, ReadMemory, Register, RegisterId, Registers, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP,
    SignalFrame, TlsLayout,
};
use crate::address::Address;
use crate::bytes::Fields;
use length::{instruction_length, operand_length};

pub static CPU: Cpu = Cpu {
    name: "x86-64",
    stack_pointer: RegisterId(7),
    frame_pointer: RegisterId(6),
    link_register: None,
    register_names: &[
        "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
        "rip",
    ],
    callee_saved: |id| matches!(id.0, 3 | 6 | 12..=15),
    tls: TlsLayout::Below,
    x87_long_double: true,
    code_mask: u64::MAX,
    trap_signal: SIGILL,
    is_trap: |code| code.starts_with(UD2) || is_ud1(code),
    passed_trap: Some(INT3),
    is_sanitizer_trap: is_ud1,
    system_call_arguments: [RegisterId(5), RegisterId(4), RegisterId(1)],
    ends_with_system_call: |code| code.ends_with(&[0x0f, 0x05]),
    instruction_length,
    call_before,
    constant_arguments,
    jump_target,
    branch_target,
    locals_size,
    stub_slot,
    signal_return: &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05],
    signal_frame,
    signal_frame_stack_pointer: (SIGCONTEXT + 15 * 8) as u64,
};

const INT3: u8 = 0xcc;
const UD2: &[u8] = &[0x0f, 0x0b];
const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
const FIRST_XMM: u64 = 17;
const FIRST_X87: u64 = 33;
/// Offsets in the `ucontext` that starts a signal frame.
const SIGCONTEXT: usize = 40;
const SIGINFO: usize = 304;

/// Reads `user_regs_struct`: the registers, the PC and the thread pointer.
pub fn core_registers(saved: &[u8]) -> Option<(Registers, Address, Option<Address>)> {
    const SLOTS: [usize; 17] = [10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16];
    let thread_pointer = saved.u64_at(21 * 8).map(Address);
    Some((from_slots(saved, &SLOTS)?, Address(saved.u64_at(16 * 8)?), thread_pointer))
}

/// Adds the x87 and SSE registers of an `fxsave` area.
pub fn add_float_registers(registers: &mut Registers, fxsave: &[u8]) {
    registers.set_run(FIRST_XMM, fxsave.get(160..416).unwrap_or_default(), 16);
    registers.set_run(FIRST_X87, fxsave.get(32..160).unwrap_or_default(), 16);
}

/// Widens the SSE registers with the upper halves that an `xsave` area holds.
pub fn add_avx_halves(registers: &mut Registers, xsave: &[u8]) {
    let in_use = xsave.u64_at(512).is_some_and(|features| features & 4 != 0);
    let Some(halves) = xsave.get(576..832).filter(|_| in_use) else { return };
    for (id, high) in (FIRST_XMM..).map(RegisterId).zip(halves.chunks_exact(16)) {
        let Some(low) = registers.get(id).map(Register::bytes).filter(|low| low.len() == 16) else {
            continue;
        };
        registers.set(id, Some(Register::from_bytes(&[&low, high].concat())));
    }
}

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
    read(stack, &mut frame).then_some(())?;
    let context = &frame[SIGCONTEXT..];
    // The flags, the link to another context, and the code segment of a 64-bit process.
    (frame.u64_at(0)? < 8 && frame.u64_at(8)? == 0 && context.u16_at(18 * 8)? == 0x33).then_some(())?;
    let mut registers = from_slots(context, &SLOTS)?;
    let mut fxsave = [0; 512];
    if read(Address(context.u64_at(23 * 8)?), &mut fxsave) {
        add_float_registers(&mut registers, &fxsave);
    }
    let pc = Address(context.u64_at(16 * 8)?);
    // A page fault that the kernel served sets the resume flag too, as does an interrupted `rep`.
    // The trap number is then still 0, which stands for a division.
    let mut code = [0; 5];
    let may_divide = read(pc, &mut code) && is_division(&code);
    let fault = fault(context, &frame[SIGINFO..]);
    let fault = fault.filter(|fault| may_divide || fault.code.is_some() || context.u64_at(20 * 8) != Some(0));
    // `int3` sets no resume flag, since it is not run again.
    let mut before = [0];
    let passed_int3 = context.u64_at(20 * 8)? == 3 && read(pc.minus(1), &mut before) && before == [INT3];
    let fault = fault.or(passed_int3.then_some(Fault { signal: SIGTRAP, code: None, address: None }));
    Some(SignalFrame { pc, registers, fault })
}

/// The kernel fills in `siginfo` only under `SA_SIGINFO`, so the processor's own record decides.
fn fault(context: &[u8], siginfo: &[u8]) -> Option<Fault> {
    // The trap number is left over from an earlier fault unless the resume flag is set.
    const RESUME_FLAG: u64 = 1 << 16;
    if context.u64_at(17 * 8)? & RESUME_FLAG == 0 {
        return None;
    }
    let (pc, accessed) = (context.u64_at(16 * 8)?, context.u64_at(22 * 8)?);
    let (signals, reported, address): (&[i32], _, _) = match context.u64_at(20 * 8)? {
        0 | 16 | 19 => (&[SIGFPE], pc, None),
        6 => (&[SIGILL], pc, None),
        12 | 17 => (&[SIGBUS], 0, None),
        13 => (&[SIGSEGV], 0, None),
        14 => (&[SIGSEGV, SIGBUS], accessed, Some(Address(accessed))),
        _ => return None,
    };
    let (signal, code) = (siginfo.u32_at(0)? as i32, siginfo.u32_at(8)? as i32);
    if signals.contains(&signal) && code > 0 && siginfo.u64_at(16)? == reported {
        return Some(Fault { signal, code: Some(code), address });
    }
    Some(Fault { signal: signals[0], code: None, address })
}

fn is_ud1(code: &[u8]) -> bool {
    matches!(code, [0x0f, 0xb9, ..] | [0x67, 0x0f, 0xb9, ..])
}

fn is_division(code: &[u8]) -> bool {
    let prefixes = code.iter().take_while(|byte| matches!(byte, 0x40..=0x4f | 0x64..=0x67)).count();
    matches!(code[prefixes..], [0xf6 | 0xf7, modrm, ..] if modrm >> 3 & 7 >= 6)
}

/// Reads `push rbp; mov rbp, rsp`, more pushes, and `sub rsp, SIZE`.
fn locals_size(code: &[u8]) -> Option<u64> {
    let mut code = code.strip_prefix(ENDBR64).unwrap_or(code).strip_prefix(&[0x55, 0x48, 0x89, 0xe5])?;
    let mut pushed = 0;
    // There are five more registers to save, and clang may push another for alignment.
    while let [0x50..=0x57, rest @ ..] | [0x41, 0x50..=0x57, rest @ ..] = code
        && pushed < 6 * 8
    {
        (code, pushed) = (rest, pushed + 8);
    }
    match code {
        [0x48, 0x83, 0xec, size, ..] => Some(pushed + u64::from(*size)),
        [0x48, 0x83, 0xc4, 0x80, ..] => Some(pushed + 128),
        [0x48, 0x81, 0xec, ..] => Some(pushed + u64::from(code.u32_at(3)?)),
        _ => Some(pushed),
    }
}

fn jump_target(code: &[u8], start: Address) -> Option<Address> {
    match code {
        [0xe9, ..] => Some(start.plus(5).plus(code.u32_at(1)? as i32 as u64)),
        [0x0f, 0x80..=0x8f, ..] => Some(start.plus(6).plus(code.u32_at(2)? as i32 as u64)),
        [0xeb, distance, ..] => Some(start.plus(2).plus(*distance as i8 as u64)),
        _ => None,
    }
}

fn branch_target(code: &[u8], start: Address) -> Option<Address> {
    let [0x70..=0x7f, distance, ..] = code else { return None };
    Some(start.plus(2).plus(*distance as i8 as u64))
}

fn call_before(code: &[u8], end: Address) -> Option<Call> {
    let tail = |length: usize| code.get(code.len().checked_sub(length)?..);
    if let Some(call @ [0xe8, ..]) = tail(5) {
        return Some(Call::Direct(end.plus(call.u32_at(1)? as i32 as u64)));
    }
    if let Some(call @ [0xff, 0x15, ..]) = tail(6) {
        return Some(Call::ThroughSlot(end.plus(call.u32_at(2)? as i32 as u64)));
    }
    let indirect = |length: usize| match tail(length) {
        Some([0xff, modrm, rest @ ..]) if modrm >> 3 & 7 == 2 => {
            operand_length(*modrm, rest.first().copied()) == rest.len()
        }
        _ => false,
    };
    (2..=7).any(indirect).then_some(Call::Indirect)
}

fn constant_arguments(code: &[u8], start: Address) -> Option<Constants> {
    // By the registers' numbers in instructions.
    let (mut values, mut at) = ([None; 8], 0);
    loop {
        let rest = code.get(at..)?;
        let (register, value, length) = match *rest {
            [0xe8, _, _, _, _] | [0xff, 0x15, _, _, _, _] => return Some([values[7], values[6], values[2]]),
            // mov r32, imm32
            [opcode @ 0xb8..=0xbf, ..] => (opcode, Some(rest.u32_at(1)?.into()), 5),
            // movabs r64, imm64
            [0x48, opcode @ 0xb8..=0xbf, ..] => (opcode, rest.u64_at(2), 10),
            // lea r64, [rip + offset]
            [0x48, 0x8d, modrm, ..] if modrm & 0xc7 == 5 => {
                (modrm >> 3, Some(start.plus(at as u64 + 7).plus(rest.u32_at(3)? as i32 as u64).0), 7)
            }
            // mov r64, r64
            [0x48, 0x89, modrm @ 0xc0..=0xff, ..] => (modrm, values[usize::from(modrm >> 3 & 7)], 3),
            _ => return None,
        };
        values[usize::from(register & 7)] = value;
        at += length;
    }
}

fn stub_slot(code: &[u8], start: Address) -> Option<Address> {
    const BND: &[u8] = &[0xf2];
    let jump = [ENDBR64, BND].into_iter().fold(code, |code, prefix| code.strip_prefix(prefix).unwrap_or(code));
    let displacement = jump.strip_prefix(&[0xff, 0x25])?.u32_at(0)? as i32;
    Some(start.plus((code.len() - jump.len()) as u64 + 6).plus(displacement as u64))
}
