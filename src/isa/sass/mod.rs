//! NVIDIA machine code (SASS), from sm_70 on: just enough to say which address an instruction
//! uses, which registers it changes and where control goes next.
//!
//! NVIDIA does not publish the encodings. Every field here was found and checked with `nvdisasm`
//! (see `testdata/sass`), and a form that was not checked is reported as unknown.

mod arithmetic;
mod constants;
mod flow;
mod memory;
mod origin;
mod paths;
mod registers;
#[cfg(test)]
mod tests;
mod writes;

pub use arithmetic::{LeadUp, SurvivingState};
pub use constants::{Known, KnownValues};
pub use flow::{Barrier, Callee, Flow};
pub use memory::{AccessKind, Address, MemoryAccess, Space};
pub use paths::{JumpTables, LaneHistory, Paths, Ran};
pub use registers::{Predicate, Register, RegisterSet};
pub use writes::Writes;

/// The size of every instruction, in bytes.
pub const INSTRUCTION_SIZE: u64 = 16;

/// The general register that reads as zero and discards what is written to it.
const RZ: u8 = 255;
/// The predicate that is always true.
const PT: u8 = 7;

// Where operands usually start.
const GUARD: u32 = 12;
const DESTINATION: u32 = 16;
const SOURCE_A: u32 = 24;
const SOURCE_B: u32 = 32;
const SOURCE_C: u32 = 64;
const PREDICATE_INPUT: u32 = 87;

/// One instruction of a given architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    word: u128,
    sm: u32,
}

impl Instruction {
    /// `word` is the 16 bytes read as little-endian. `sm` is 90 for both sm_90 and sm_90a.
    pub fn new(word: u128, sm: u32) -> Self {
        Self { word, sm }
    }

    /// The instructions in `code`, less a partial one at its end.
    pub fn decode_all(code: &[u8], sm: u32) -> impl Iterator<Item = Self> {
        let (words, _) = code.as_chunks();
        words.iter().map(move |&bytes| Self::new(u128::from_le_bytes(bytes), sm))
    }

    /// Whether the architecture is of a family whose encodings were checked. For any other,
    /// nothing is decoded: opcodes are reassigned between generations.
    pub fn is_supported(self) -> bool {
        matches!(self.sm, 70..=90 | 100..=103 | 110 | 120..=121)
    }

    /// The predicate that must hold in a lane for it to run this instruction, if there is one.
    pub fn guard(self) -> Option<Predicate> {
        let guard = Predicate { uniform: self.runs_on_uniform_datapath(), ..self.predicate(GUARD) };
        guard.unless_always_true().filter(|_| self.is_supported())
    }

    /// Such an instruction runs once for the warp, so its guard is a uniform predicate.
    fn runs_on_uniform_datapath(self) -> bool {
        match self.operation() {
            // VOTEU reads every lane.
            0x086 => false,
            0x049..=0x05f => self.sm >= 120 || self.operation() == 0x04c,
            0x080..=0x0bf | 0x0cb | 0x1ac | 0x1b2 | 0x1b4..=0x1bc | 0x1c3 | 0x1c7..=0x1cb => true,
            0x1ce | 0x1e3..=0x1ee => true,
            _ => false,
        }
    }

    /// The operation together with the three bits that choose its operand form.
    fn opcode(self) -> u32 {
        self.bits(0, 12)
    }

    fn operation(self) -> u32 {
        self.bits(0, 9)
    }

    fn has_uniform_operand(self) -> bool {
        self.sm >= 75 && self.bit(91)
    }

    fn bit(self, position: u32) -> bool {
        self.bits(position, 1) == 1
    }

    /// A field of up to 32 bits.
    fn bits(self, start: u32, length: u32) -> u32 {
        ((self.word >> start) & ((1 << length) - 1)) as u32
    }

    /// A two's complement field of up to 64 bits.
    fn signed(self, start: u32, length: u32) -> i64 {
        ((self.word << (128 - start - length)) as i128 >> (128 - length)) as i64
    }

    /// The general register named at `start`, or `None` for RZ.
    fn general(self, start: u32) -> Option<Register> {
        let number = self.bits(start, 8) as u8;
        (number != RZ).then_some(Register::General(number))
    }

    /// The uniform register named at `start`, or `None` for URZ.
    fn uniform(self, start: u32) -> Option<Register> {
        let length = if self.sm >= 100 { 8 } else { 6 };
        let number = self.bits(start, length);
        (number != (1 << length) - 1).then_some(Register::Uniform(number as u8))
    }

    fn predicate(self, start: u32) -> Predicate {
        Predicate { number: self.bits(start, 3) as u8, negated: self.bit(start + 3), uniform: false }
    }
}
