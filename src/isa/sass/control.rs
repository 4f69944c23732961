//! Where control goes after an instruction.

use super::operands::Source;
use super::registers::Predicate;
use super::word::{Generation, PREDICATE_INPUT, SOURCE_A, SOURCE_B, Word};
use super::{INSTRUCTION_SIZE, Operation};

/// What an instruction does to control, in the lanes where its conditions hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Goes on to the next instruction.
    FallsThrough,
    /// Jumps.
    Branch {
        /// Bytes from this instruction to the target. `None` for an indirect or absolute jump.
        offset: Option<i64>,
    },
    /// Calls a function, which returns to the next instruction.
    Call(Callee),
    /// Returns from a function.
    Return,
    /// Ends the thread.
    Exit,
    /// Waits for other threads, then goes on to the next instruction.
    Wait(Barrier),
    /// `BPT.TRAP`.
    Trap,
    /// A control instruction that was not checked.
    Unknown,
}

/// What a jump depends on besides its guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecondCondition {
    Predicate(Predicate),
    /// Whether the warp has diverged, or a uniform predicate.
    OfWarp,
}

/// How a call names its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// Bytes from this instruction.
    Relative(i64),
    /// An address that the loader fills in: the instruction's relocation names it.
    Absolute,
    /// An address in registers or in a constant bank.
    Indirect,
}

/// Whom a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Barrier {
    /// `BAR.SYNC` or `BAR.RED`: `__syncthreads` and its kin.
    Block,
    /// `UCGABAR_WAIT`: the blocks of a cluster.
    Cluster,
    /// `WARPSYNC`: `__syncwarp`, or the start of a warp-wide operation.
    Warp,
    /// `BSYNC`: the compiler's meeting point for lanes that took different branches.
    Reconvergence,
}

/// `BAR.ARV` signals without waiting.
pub(super) fn block_barrier(word: Word) -> Flow {
    if word.bits(77, 2) == 1 { Flow::FallsThrough } else { Flow::Wait(Barrier::Block) }
}

pub(super) fn branch(word: Word) -> Flow {
    Flow::Branch { offset: Some(target_offset(word)) }
}

pub(super) fn absolute_call(word: Word) -> Flow {
    Flow::Call(if has_immediate_target(word) { Callee::Absolute } else { Callee::Indirect })
}

pub(super) fn call_through(word: Word) -> Option<Operation> {
    word.general(SOURCE_A).filter(|_| word.form() == 1 && !word.has_uniform_operand()).map(Operation::CallThrough)
}

pub(super) fn relative_call(word: Word) -> Flow {
    Flow::Call(if has_immediate_target(word) { Callee::Relative(target_offset(word)) } else { Callee::Indirect })
}

pub(super) fn breakpoint(word: Word) -> Flow {
    if word.bits(84, 3) == 3 { Flow::Trap } else { Flow::Unknown }
}

pub(super) fn second_condition(word: Word, flow: Flow) -> Option<SecondCondition> {
    let second = word.predicate(PREDICATE_INPUT).unless_always_true();
    match flow {
        Flow::Branch { offset: Some(_) } if word.bits(32, 2) != 0 => Some(SecondCondition::OfWarp),
        Flow::Branch { .. } | Flow::Call(_) | Flow::Return | Flow::Exit => second.map(SecondCondition::Predicate),
        _ => None,
    }
}

pub(super) fn warp_sync(word: Word) -> Option<Operation> {
    Some(Operation::WarpSync(match (word.form(), word.is_from(Generation::Sm90)) {
        (1, true) => Source::of(word.general(SOURCE_A)),
        (1, false) => Source::of(word.general(SOURCE_B)),
        (4, true) => Source::Immediate(u32::MAX.into()),
        (4, false) => Source::immediate(word),
        _ => return None,
    }))
}

fn has_immediate_target(word: Word) -> bool {
    word.form() == 4 && !word.has_uniform_operand()
}

/// The field counts 4-byte units from the next instruction. sm_90 gave it a new low byte.
fn target_offset(word: Word) -> i64 {
    let mut units = word.signed(34, 48);
    if word.is_from(Generation::Sm90) {
        units = (units << 8) | i64::from(word.bits(16, 8));
    }
    units * 4 + INSTRUCTION_SIZE as i64
}
