//! AArch64 under the standard procedure call ABI and Linux.

mod spelling;

use super::{
    Call, Constants, Content, Cpu, Fault, Flow, Instruction, Instructions, Jump, ReadMemory, RegisterId, RegisterPart,
    Registers, SIGBUS, SIGILL, SIGSEGV, SIGTRAP, SignalFrame, TlsLayout, numbered,
};
use crate::address::Address;
use crate::bytes::{Fields, sign_extend};

pub static CPU: Cpu = Cpu {
    name: "aarch64",
    stack_pointer: RegisterId(31),
    frame_pointer: RegisterId(29),
    link_register: Some(RegisterId(30)),
    register_names: &[
        "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16",
        "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp", "pc",
    ],
    register_named,
    thread_pointer_name: "tpidr",
    // x19 to x29, the length of vectors, and v8 to v15.
    callee_saved: |id| matches!(id.0, 19..=29 | VECTOR_WORDS | 72..=79),
    tls: TlsLayout::Above,
    x87_long_double: false,
    code_mask: (1 << 48) - 1,
    trap_signal: SIGTRAP,
    is_trap,
    passed_trap: None,
    // brk #0x55XX
    is_sanitizer_trap: |code| code.u32_at(0).is_some_and(|word| word & 0xffff_e01f == 0xd42a_a000),
    system_call_arguments: [RegisterId(0), RegisterId(1), RegisterId(2)],
    fourth_system_call_argument: RegisterId(3),
    ends_with_system_call: |code| code.ends_with(&SVC_0.to_le_bytes()),
    instructions,
    spell: spelling::spell,
    instruction_alignment: 4,
    only_returns,
    call_before,
    constant_arguments,
    // Every return address on a stack has its frame pointer beside it.
    locals_size: |_| None,
    stub_slot,
    pushed_by_stub,
    // mov x8, #139; svc #0
    signal_return: &[0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4],
    signal_frame,
    signal_frame_stack_pointer: (SIGCONTEXT + 8 + 31 * 8) as u64,
};

const SVC_0: u32 = 0xd400_0001;
const BTI_C: u32 = 0xd503_245f;
/// The words in an SVE vector.
const VECTOR_WORDS: u64 = 46;
const FIRST_PREDICATE: u64 = 48;
const FIRST_VECTOR: u64 = 64;
const FIRST_SCALABLE: u64 = 96;
/// A signal frame is `siginfo`, then a `ucontext` that holds the `sigcontext`.
const SIGCONTEXT: usize = 128 + 176;
/// Where the tagged records of a `sigcontext` start.
const RECORDS: usize = 288;
/// The record of the last fault follows that of the vector registers.
const SYNDROME: usize = RECORDS + 528;

fn register_named(name: &str) -> Option<RegisterPart> {
    let files = [
        ("x", 0, 31, 8, Content::Signed),
        ("w", 0, 31, 4, Content::Unsigned),
        ("v", FIRST_VECTOR, 32, 16, Content::Vector),
        ("q", FIRST_VECTOR, 32, 16, Content::Vector),
        ("d", FIRST_VECTOR, 32, 8, Content::Float),
        ("s", FIRST_VECTOR, 32, 4, Content::Float),
        ("h", FIRST_VECTOR, 32, 2, Content::Float),
        ("b", FIRST_VECTOR, 32, 1, Content::Unsigned),
    ];
    match name {
        "sp" => Some(RegisterPart::low(31, 8, Content::DataAddress)),
        "fp" => Some(RegisterPart::low(29, 8, Content::DataAddress)),
        "lr" => register_named("x30"),
        _ => files.into_iter().find_map(|(prefix, first, count, size, content)| {
            Some(RegisterPart::low(first + numbered(name, prefix, count)?, size, content))
        }),
    }
}

/// Reads `user_pt_regs`: the registers and the PC. The thread pointer has a note of its own.
pub fn core_registers(saved: &[u8]) -> Option<(Registers, Address, Option<Address>)> {
    let mut registers = Registers::default();
    registers.set_run(0, saved.get(..33 * 8)?, 8);
    Some((registers, Address(saved.u64_at(32 * 8)?), None))
}

pub fn add_float_registers(registers: &mut Registers, vectors: &[u8]) {
    registers.set_run(FIRST_VECTOR, vectors.get(..32 * 16).unwrap_or_default(), 16);
}

/// Reads `NT_ARM_SVE`. It has the whole vectors only while the thread uses SVE.
pub fn add_scalable_registers(registers: &mut Registers, note: &[u8]) -> Option<()> {
    let is_in_use = note.u16_at(12)? & 1 == 1;
    add_scalable(registers, note.u16_at(8)?, note.get(16..).filter(|_| is_in_use))
}

/// `saved` has 32 vectors of `length` bytes, then 16 predicates with a bit for each byte.
fn add_scalable(registers: &mut Registers, length: u16, saved: Option<&[u8]>) -> Option<()> {
    let length = Some(usize::from(length)).filter(|&length| length > 0 && length % 16 == 0)?;
    registers.set_word(RegisterId(VECTOR_WORDS), length as u64 / 8);
    let (vectors, rest) = saved?.split_at_checked(32 * length)?;
    // GCC gives a scalable vector the number of its low part.
    registers.set_run(FIRST_VECTOR, vectors, length);
    registers.set_run(FIRST_SCALABLE, vectors, length);
    registers.set_run(FIRST_PREDICATE, rest.get(..2 * length)?, length / 8);
    Some(())
}

/// Looks for the SVE record among those of a signal frame. Each starts with a tag and its size.
fn add_scalable_record(registers: &mut Registers, mut record: Address, read: ReadMemory<'_>) -> Option<()> {
    const SVE_MAGIC: u32 = 0x5356_4501;
    /// Points to the records that did not fit.
    const EXTRA_MAGIC: u32 = 0x4558_5401;
    const MOST_RECORDS: usize = 16;
    for _ in 0..MOST_RECORDS {
        let mut header = [0; 16];
        read(record, &mut header).then_some(())?;
        let size = u16::try_from(header.u32_at(4)?).ok()?;
        record = match header.u32_at(0)? {
            0 => break,
            EXTRA_MAGIC => Address(header.u64_at(8)?),
            SVE_MAGIC => {
                let mut saved = vec![0; usize::from(size).saturating_sub(16)];
                let is_read = read(record.plus(16), &mut saved);
                return add_scalable(registers, header.u16_at(8)?, is_read.then_some(&saved));
            }
            _ => record.plus(size.into()),
        };
    }
    None
}

fn is_trap(code: &[u8]) -> bool {
    const BRK: u32 = 0xd420_0000;
    // `brk #0` is a debugger's breakpoint.
    code.u32_at(0).is_some_and(|word| word & 0xffe0_001f == BRK && word != BRK)
}

fn signal_frame(stack: Address, read: ReadMemory<'_>) -> Option<SignalFrame> {
    const FPSIMD_MAGIC: u32 = 0x4650_8001;
    let mut frame = [0; SIGCONTEXT + SYNDROME + 16];
    if !read(stack, &mut frame) {
        return None;
    }
    let context = &frame[SIGCONTEXT..];
    let (mut registers, pc, _) = core_registers(&context[8..])?;
    if context.u32_at(RECORDS)? != FPSIMD_MAGIC {
        return None;
    }
    add_float_registers(&mut registers, &context[RECORDS + 16..]);
    add_scalable_record(&mut registers, stack.plus((SIGCONTEXT + SYNDROME) as u64), read);
    let mut instruction = [0; 4];
    let fault = if read(pc, &mut instruction) && is_trap(&instruction) {
        Some(Fault { signal: SIGTRAP, code: None, address: None })
    } else {
        let instruction = u32::from_le_bytes(instruction);
        fault(&frame, context.u64_at(0)?, pc).or_else(|| memory_fault(context, &registers, pc, instruction))
    };
    Some(SignalFrame { pc, registers, fault })
}

/// The kernel fills in `siginfo` only under `SA_SIGINFO`, so it must agree with the context.
fn fault(siginfo: &[u8], accessed: u64, pc: Address) -> Option<Fault> {
    let (signal, code) = (siginfo.u32_at(0)? as i32, siginfo.u32_at(8)? as i32);
    let reported = Address(siginfo.u64_at(16)?);
    let address = match signal {
        SIGSEGV | SIGBUS if reported.0 == accessed => Some(reported),
        SIGILL if reported == pc => None,
        _ => return None,
    };
    (1..=9).contains(&code).then_some(Fault { signal, code: Some(code), address })
}

/// The syndrome may be left over from an earlier fault, so the instruction must explain the address.
fn memory_fault(context: &[u8], registers: &Registers, pc: Address, instruction: u32) -> Option<Fault> {
    const ESR_MAGIC: u32 = 0x4553_5201;
    const INSTRUCTION_ABORT: u32 = 0x20;
    const DATA_ABORT: u32 = 0x24;
    const LARGEST_OFFSET: u64 = 64 << 10;
    if context.u32_at(SYNDROME)? != ESR_MAGIC {
        return None;
    }
    let address = Address(context.u64_at(0)?);
    let explained = match context.u32_at(SYNDROME + 8)? >> 26 {
        INSTRUCTION_ABORT => address == pc,
        DATA_ABORT => {
            let (is_access, is_indexed) =
                (instruction & 0x0a00_0000 == 0x0800_0000, instruction & 0x3b20_0c00 == 0x3820_0800);
            let base = registers.word(RegisterId((instruction >> 5 & 31).into()))?;
            is_access && (is_indexed || base.abs_diff(address.0) < LARGEST_OFFSET)
        }
        _ => false,
    };
    explained.then_some(Fault { signal: SIGSEGV, code: None, address: Some(address) })
}

fn call_before(code: &[u8], end: Address) -> Option<Call> {
    let word = code.u32_at(code.len().checked_sub(4)?)?;
    if word >> 26 == 0b10_0101 {
        let offset = sign_extend(word.into(), 26) * 4;
        return Some(Call::Direct(end.minus(4).plus(offset as u64)));
    }
    // blr and its authenticating forms.
    (word & 0xfeff_f000 == 0xd63f_0000).then_some(Call::Indirect)
}

fn constant_arguments(code: &[u8], start: Address) -> Option<Constants> {
    call_before(code, start).filter(|_| code.len().is_multiple_of(4))?;
    let mut values = [None; 32];
    for at in (0..code.len() - 4).step_by(4) {
        let (word, place) = (code.u32_at(at)?, start.plus(at as u64));
        let source = values[(word >> 5 & 31) as usize];
        values[(word & 31) as usize] = match word {
            // adrp
            _ if word & 0x9f00_0000 == 0x9000_0000 => Some(page(word, place).0),
            // add xD, xN, #imm
            _ if word & 0xffc0_0000 == 0x9100_0000 => {
                source.map(|base| Address(base).plus((word >> 10 & 0xfff).into()).0)
            }
            // mov wD, #imm
            _ if word & 0xffe0_0000 == 0x5280_0000 => Some((word >> 5 & 0xffff).into()),
            _ => return None,
        };
    }
    Some([values[0], values[1], values[2], values[3]])
}

/// What the `adrp` at `place` gives.
fn page(adrp: u32, place: Address) -> Address {
    let pages = sign_extend((adrp >> 3 & 0x1f_fffc | adrp >> 29 & 3).into(), 21);
    Address(place.0 & !0xfff).plus((pages << 12) as u64)
}

fn instructions(code: &[u8], start: Address) -> Instructions<'_> {
    let (words, _) = code.as_chunks();
    Box::new(words.iter().enumerate().map(move |(index, &word)| {
        let address = start.plus(index as u64 * 4);
        let jump = jump(u32::from_le_bytes(word), address);
        let flow = match u32::from_le_bytes(word) {
            _ if call_before(&word, address).is_some() => Flow::Call,
            // b; br, ret and their authenticating forms; nop
            bits if bits >> 26 == 0b101 || bits >> 25 == 0b110_1011 || bits == 0xd503_201f || is_trap(&word) => {
                Flow::End
            }
            _ if jump.is_some() => Flow::Branch,
            _ => Flow::Straight,
        };
        Instruction { address, jump, flow }
    }))
}

fn only_returns(code: &[u8], start: Address) -> bool {
    const RET: u32 = 0xd65f_03c0;
    let words = || code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    // br and its authenticating forms.
    let jumps_indirectly = words().any(|word| word & 0xfeff_f000 == 0xd61f_0000);
    let mut targets = instructions(code, start).filter_map(|instruction| instruction.jump.map(Jump::target));
    let stays = targets.all(|target| target.0.wrapping_sub(start.0) < code.len() as u64);
    stays && !jumps_indirectly && words().next_back() == Some(RET)
}

fn jump(word: u32, address: Address) -> Option<Jump> {
    let target = |offset: u32, bits| address.plus((sign_extend(offset.into(), bits) * 4) as u64);
    match word >> 24 {
        // b
        0x14..=0x17 => Some(Jump::MayLeave(target(word, 26))),
        // b.cond, cbz and cbnz
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Some(Jump::ShortBranch(target(word >> 5, 19))),
        // tbz and tbnz
        0x36 | 0x37 | 0xb6 | 0xb7 => Some(Jump::ShortBranch(target(word >> 5, 14))),
        _ => None,
    }
}

/// `adrp x16, page; ldr x17, [x16, #offset]`
fn stub_slot(code: &[u8], start: Address) -> Option<Address> {
    if code.u32_at(0)? == BTI_C && code.u32_at(4)? != BTI_C {
        return stub_slot(&code[4..], start.plus(4));
    }
    let (adrp, load) = (code.u32_at(0)?, code.u32_at(4)?);
    if adrp & 0x9f00_001f != 0x9000_0010 || load & 0xffc0_03ff != 0xf940_0211 {
        return None;
    }
    Some(page(adrp, start).plus(u64::from(load >> 10 & 0xfff) * 8))
}

/// Only the PLT's header pushes anything, before it goes to the dynamic loader.
fn pushed_by_stub(pc: Address, read: ReadMemory<'_>) -> Option<u64> {
    const PUSH_X16_X30: u32 = 0xa9bf_7bf0;
    const BR_X17: u32 = 0xd61f_0220;
    const MOST_INSTRUCTIONS: u64 = 5;
    let word = |address: Address| {
        let mut bytes = [0; 4];
        read(address, &mut bytes).then(|| u32::from_le_bytes(bytes))
    };
    let loads_its_slot = |start: &Address| {
        let mut code = [0; 12];
        read(*start, &mut code) && stub_slot(&code, *start).is_some()
    };
    if word(pc)? == PUSH_X16_X30 && loads_its_slot(&pc.plus(4)) {
        return Some(0);
    }
    let earlier = (1..MOST_INSTRUCTIONS).map(|index| pc.minus(index * 4));
    let start =
        [pc].into_iter().chain(earlier.take_while(|&place| word(place) != Some(BR_X17))).find(loads_its_slot)?;
    Some(if word(start.minus(4)) == Some(PUSH_X16_X30) { 16 } else { 0 })
}
