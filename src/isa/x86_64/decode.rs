//! Recognises calls, jumps, traps and prologues among the instructions that iced-x86 decodes.

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind, Register};

use crate::address::Address;
use crate::isa::{Call, Constants, Flow, Instruction, Instructions, Jump};

const LONGEST_INSTRUCTION: usize = 15;

/// Bytes that are no instruction, or only the start of one, decode as `Code::INVALID`.
fn decoder(code: &[u8], start: Address) -> Decoder<'_> {
    Decoder::with_ip(64, code, start.0, DecoderOptions::NONE)
}

/// The operation with which the code starts. Its operands may be cut off, since callers read only a few bytes.
fn first_mnemonic(code: &[u8]) -> Mnemonic {
    let mut padded = [0; LONGEST_INSTRUCTION];
    let length = code.len().min(padded.len());
    padded[..length].copy_from_slice(&code[..length]);
    decoder(&padded, Address(0)).decode().mnemonic()
}

/// The instruction that is exactly the last `length` bytes of the code, which stops at `end`.
fn last_instruction(code: &[u8], end: Address, length: usize) -> Option<iced_x86::Instruction> {
    let tail = &code[code.len().checked_sub(length)?..];
    let instruction = decoder(tail, end.minus(length as u64)).decode();
    (instruction.len() == length).then_some(instruction)
}

/// The start of a function or stub, after the `endbr64` that `-fcf-protection` puts there.
fn after_landing_pad(code: &[u8], start: Address) -> impl Iterator<Item = iced_x86::Instruction> {
    let mut instructions = decoder(code, start).into_iter().peekable();
    instructions.next_if(|first| first.code() == Code::Endbr64);
    instructions
}

/// The address of a memory operand of the form `[rip + offset]`.
fn rip_relative_address(instruction: &iced_x86::Instruction) -> Option<Address> {
    (instruction.memory_base() == Register::RIP).then(|| Address(instruction.memory_displacement64()))
}

pub fn instructions(code: &[u8], start: Address) -> Instructions<'_> {
    let mut decoder = decoder(code, start);
    let mut decoded = iced_x86::Instruction::new();
    let (mut offset, mut boundaries_known) = (0, true);
    Box::new(std::iter::from_fn(move || {
        if offset >= code.len() {
            return None;
        }
        let address = start.plus(offset as u64);
        if !boundaries_known {
            decoder.set_position(offset).ok()?;
            decoder.set_ip(address.0);
        }
        decoder.decode_out(&mut decoded);
        boundaries_known &= !decoded.is_invalid();
        offset += if boundaries_known { decoded.len() } else { 1 };
        Some(Instruction { address, jump: jump(&decoded), flow: flow(&decoded) })
    }))
}

fn flow(instruction: &iced_x86::Instruction) -> Flow {
    match instruction.mnemonic() {
        Mnemonic::Call => Flow::Call,
        Mnemonic::Jmp | Mnemonic::Ret | Mnemonic::Ud1 | Mnemonic::Ud2 | Mnemonic::Int3 | Mnemonic::Nop => Flow::End,
        _ if instruction.code().is_jcc_short_or_near() => Flow::Branch,
        _ => Flow::Straight,
    }
}

fn jump(instruction: &iced_x86::Instruction) -> Option<Jump> {
    let code = instruction.code();
    if code.is_jmp_short_or_near() || code.is_jcc_near() {
        Some(Jump::MayLeave(Address(instruction.near_branch64())))
    } else if code.is_jcc_short() {
        Some(Jump::ShortBranch(Address(instruction.near_branch64())))
    } else {
        None
    }
}

pub fn only_returns(code: &[u8], start: Address) -> bool {
    let is_inside = |target: u64| target.wrapping_sub(start.0) < code.len() as u64;
    let mut runs_on = true;
    let stays = decoder(code, start).into_iter().all(|instruction| {
        let (flow, target) = (instruction.flow_control(), instruction.near_branch_target());
        runs_on = matches!(flow, FlowControl::Next | FlowControl::ConditionalBranch);
        let switches_stacks = instruction.mnemonic() == Mnemonic::Mov && instruction.op0_register() == Register::RSP;
        match flow {
            FlowControl::IndirectBranch => false,
            FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => is_inside(target),
            // A retpoline calls into itself, and then returns to its target.
            FlowControl::Call => !is_inside(target) || target == start.0,
            _ => !instruction.is_invalid() && !switches_stacks,
        }
    });
    stays && !runs_on
}

pub fn is_trap(code: &[u8]) -> bool {
    matches!(first_mnemonic(code), Mnemonic::Ud1 | Mnemonic::Ud2)
}

pub fn is_sanitizer_trap(code: &[u8]) -> bool {
    first_mnemonic(code) == Mnemonic::Ud1
}

pub fn is_division(code: &[u8]) -> bool {
    matches!(first_mnemonic(code), Mnemonic::Div | Mnemonic::Idiv)
}

pub fn ends_with_system_call(code: &[u8]) -> bool {
    last_instruction(code, Address(0), 2).is_some_and(|last| last.code() == Code::Syscall)
}

fn as_call(instruction: &iced_x86::Instruction) -> Option<Call> {
    match instruction.code() {
        Code::Call_rel32_64 => Some(Call::Direct(Address(instruction.near_branch64()))),
        Code::Call_rm64 => Some(rip_relative_address(instruction).map_or(Call::Indirect, Call::ThroughSlot)),
        _ => None,
    }
}

/// x86 cannot be decoded backwards, so each length that a call can have is tried.
pub fn call_before(code: &[u8], end: Address) -> Option<Call> {
    // `call rel32` and `call [rip + offset]` go first, since the end of their offset can look like a shorter call.
    const LENGTHS: [usize; 6] = [5, 6, 2, 3, 4, 7];
    LENGTHS.into_iter().find_map(|length| as_call(&last_instruction(code, end, length)?))
}

pub fn constant_arguments(code: &[u8], start: Address) -> Option<Constants> {
    let end = start.plus(code.len() as u64);
    // rax to rdi. Compilers load the first four arguments through no others.
    let mut values = [None; 8];
    for instruction in decoder(code, start) {
        if instruction.next_ip() == end.0 && as_call(&instruction).is_some_and(|call| call != Call::Indirect) {
            return Some(
                [Register::RDI, Register::RSI, Register::RDX, Register::RCX].map(|register| values[register.number()]),
            );
        }
        let value = match instruction.code() {
            Code::Mov_r32_imm32 | Code::Mov_r64_imm64 => Some(instruction.immediate(1)),
            Code::Xor_rm32_r32 if instruction.op0_register() == instruction.op1_register() => Some(0),
            Code::Lea_r64_m => Some(rip_relative_address(&instruction)?.0),
            Code::Mov_rm64_r64 if instruction.op0_kind() == OpKind::Register => {
                *values.get(instruction.op1_register().number())?
            }
            _ => return None,
        };
        *values.get_mut(instruction.op0_register().number())? = value;
    }
    None
}

/// Reads `push rbp; mov rbp, rsp`, more pushes, and `sub rsp, SIZE`.
pub fn locals_size(code: &[u8]) -> Option<u64> {
    /// There are five more registers to save, and clang may push another for alignment.
    const MOST_PUSHES: u64 = 6;
    let mut prologue = after_landing_pad(code, Address(0)).peekable();
    let (push, copy) = (prologue.next()?, prologue.next()?);
    let saves_rbp = push.code() == Code::Push_r64 && push.op0_register() == Register::RBP;
    let sets_rbp = copy.mnemonic() == Mnemonic::Mov
        && (copy.op0_register(), copy.op1_register()) == (Register::RBP, Register::RSP);
    if !saves_rbp || !sets_rbp {
        return None;
    }
    let mut pushes = 0;
    while pushes < MOST_PUSHES && prologue.next_if(|next| next.code() == Code::Push_r64).is_some() {
        pushes += 1;
    }
    Some(pushes * 8 + prologue.next().and_then(|next| reserved_stack(&next)).unwrap_or(0))
}

/// By how many bytes the instruction lowers the stack pointer.
fn reserved_stack(instruction: &iced_x86::Instruction) -> Option<u64> {
    if instruction.op0_register() != Register::RSP {
        return None;
    }
    let bytes = match instruction.code() {
        Code::Sub_rm64_imm8 | Code::Sub_rm64_imm32 => instruction.immediate(1) as i64,
        // GCC adds -128, which fits a one-byte operand where 128 does not.
        Code::Add_rm64_imm8 => -(instruction.immediate(1) as i64),
        _ => return None,
    };
    u64::try_from(bytes).ok()
}

/// A PLT stub starts with `jmp [rip + offset]`.
pub fn stub_slot(code: &[u8], start: Address) -> Option<Address> {
    let jump = after_landing_pad(code, start).next().filter(|first| first.code() == Code::Jmp_rm64)?;
    rip_relative_address(&jump)
}
