//! The 128 bits of an instruction, and the fields that most instructions share.

use super::registers::{PT, Predicate, RZ, Register};

// Where operands usually start.
pub const DESTINATION: u32 = 16;
pub const SOURCE_A: u32 = 24;
pub const SOURCE_B: u32 = 32;
pub const SOURCE_C: u32 = 64;
pub const PREDICATE_RESULTS: [u32; 2] = [81, 84];
pub const PREDICATE_INPUT: u32 = 87;
const GUARD: u32 = 12;

/// Architectures that share their encodings. Opcodes are reassigned from one to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Sm70,
    Sm75,
    Sm80,
    Sm90,
    Sm100,
    Sm120,
}

impl Generation {
    pub(super) const ALL: [Self; 6] = [Self::Sm70, Self::Sm75, Self::Sm80, Self::Sm90, Self::Sm100, Self::Sm120];

    /// `sm` is 90 for both sm_90 and sm_90a. `None` where the encodings were not checked.
    pub fn of(sm: u32) -> Option<Self> {
        Some(match sm {
            70..75 => Self::Sm70,
            75..80 => Self::Sm75,
            80..90 => Self::Sm80,
            90 => Self::Sm90,
            100..=103 | 110 => Self::Sm100,
            120..=121 => Self::Sm120,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Word {
    pub bits: u128,
    pub generation: Generation,
    /// It runs once for the warp, on uniform registers and predicates.
    pub is_uniform: bool,
}

impl Word {
    pub fn bit(self, position: u32) -> bool {
        self.bits(position, 1) == 1
    }

    /// A field of up to 32 bits.
    pub fn bits(self, start: u32, length: u32) -> u32 {
        ((self.bits >> start) & ((1 << length) - 1)) as u32
    }

    /// A two's complement field of up to 64 bits.
    pub fn signed(self, start: u32, length: u32) -> i64 {
        ((self.bits << (128 - start - length)) as i128 >> (128 - length)) as i64
    }

    /// The three bits above the opcode, which choose the kinds of its operands.
    pub fn form(self) -> u32 {
        self.bits(9, 3)
    }

    pub fn is_from(self, generation: Generation) -> bool {
        self.generation >= generation
    }

    pub fn has_uniform_operand(self) -> bool {
        self.is_from(Generation::Sm75) && self.bit(91)
    }

    pub fn guard(self) -> Option<Predicate> {
        self.condition(GUARD).unless_always_true()
    }

    /// The general register named at `start`, or `None` for RZ.
    pub fn general(self, start: u32) -> Option<Register> {
        let number = self.bits(start, 8) as u8;
        (number != RZ).then_some(Register::General(number))
    }

    /// The uniform register named at `start`, or `None` for URZ.
    pub fn uniform(self, start: u32) -> Option<Register> {
        let length = if self.is_from(Generation::Sm100) { 8 } else { 6 };
        let number = self.bits(start, length);
        (number != (1 << length) - 1).then_some(Register::Uniform(number as u8))
    }

    /// A register of the kind that the instruction works on.
    pub fn register(self, start: u32) -> Option<Register> {
        if self.is_uniform { self.uniform(start) } else { self.general(start) }
    }

    /// A predicate of the lane.
    pub fn predicate(self, start: u32) -> Predicate {
        Predicate { number: self.bits(start, 3) as u8, negated: self.bit(start + 3), uniform: false }
    }

    /// A predicate of the kind that the instruction works on.
    pub fn condition(self, start: u32) -> Predicate {
        Predicate { uniform: self.is_uniform, ..self.predicate(start) }
    }

    /// Some loads store the number inverted, so that a field of zeros means PT.
    pub fn inverted_predicate(self, start: u32) -> Predicate {
        let predicate = self.predicate(start);
        Predicate { number: PT - predicate.number, ..predicate }
    }
}
