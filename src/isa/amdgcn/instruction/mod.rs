//! What an instruction writes and where it leads, and the meaning of those that make and use addresses.

mod memory;
mod opcodes;
mod scalar;
mod spelling;
#[cfg(test)]
mod tests;
mod vector;

pub use opcodes::{AND, AND_NOT, OR, XOR};

use super::Generation::{self, Gfx9, Gfx10, Gfx12};
use super::decode::words;
use crate::bytes::Fields;

/// A register, by its number as a source operand. Scalar registers count from 0.
pub type Operand = u16;
pub const VCC: Operand = 106;
pub const FIRST_TTMP: Operand = 108;
pub const EXEC: Operand = 126;
pub const SCC: Operand = 253;
pub const FIRST_VECTOR: Operand = 256;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub size: usize,
    /// It may be more than the truth, and is never less. Accumulators are left out.
    pub writes: Writes,
    pub flow: Flow,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// By so many bytes from the next instruction.
    Branch {
        offset: i32,
        taken: Taken,
    },
    End,
    /// An indirect jump, or a mode in which later instructions mean something else.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    Always,
    IfNoLaneIsActive,
    Sometimes,
}

#[derive(Clone, Debug)]
pub enum Effect {
    /// All read their sources before any writes its result.
    Compute(Vec<Computation>),
    Access(Access),
    /// It may use global memory in a way that is not decoded.
    OtherAccess,
    AwaitScalarLoads,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Register(Operand),
    Integer(i32),
    Literal(u32),
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Computation {
    pub formula: Formula,
    /// Its result has 64 bits.
    pub wide: bool,
    pub result: Operand,
    /// Where its carry or borrow goes.
    pub carry: Option<Operand>,
    /// Those that it lacks are 0.
    pub sources: [Source; 3],
}

/// Of the sources a, b and c.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    Move,
    Add,
    Subtract,
    /// These have a carry or borrow out, and c is the one that comes in.
    AddCarry,
    SubtractBorrow,
    Multiply,
    MultiplyHigh {
        signed: bool,
    },
    /// The factors have 24 bits, or 32 where the result is wide.
    MultiplyAdd {
        signed: bool,
    },
    ShiftLeft,
    ShiftRight {
        signed: bool,
    },
    /// `(a << b) + c`
    ShiftAdd,
    /// `(a + b) << c`
    AddShift,
    /// `a << b | c`
    ShiftOr,
    /// c bits of a, from bit b on.
    Extract,
    /// A truth table, in which a is the weightiest bit of the row's number.
    Logic(u8),
    /// b in the lanes of the mask c, and a in the others.
    Select,
    /// Bits 0, 1 and 2 say whether it holds for less, equal and greater. The result is a mask.
    Compare {
        orders: u8,
        signed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// Its address is the pair at `base`, plus the unsigned `index`, plus `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub kind: AccessKind,
    pub width: u32,
    pub base: Operand,
    pub index: Option<Operand>,
    pub offset: i32,
    /// The first register that it fills whole.
    pub result: Option<Operand>,
    /// It is made once for the wave, whatever EXEC holds.
    pub is_scalar: bool,
}

/// A set of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Writes([u128; 4]);

impl Writes {
    pub const NOTHING: Self = Self([0; 4]);
    pub const EVERYTHING: Self = Self([!0; 4]);
    const VECTORS: Self = Self([0, 0, !0, !0]);

    fn of(first: Operand, count: u16) -> Self {
        let mut all = Self::NOTHING;
        (first..first + count)
            .filter(|&each| each < 512)
            .for_each(|each| all.0[usize::from(each / 128)] |= 1 << (each % 128));
        all
    }

    pub fn union(self, other: Self) -> Self {
        Self([0, 1, 2, 3].map(|part| self.0[part] | other.0[part]))
    }

    pub fn includes(&self, register: Operand) -> bool {
        self.0.get(usize::from(register / 128)).is_some_and(|part| part >> (register % 128) & 1 != 0)
    }
}

impl Instruction {
    /// The one at the start of `code`, in a wave of so many lanes. gfx1250 is not covered.
    pub fn decode(generation: Generation, lanes: u32, code: &[u8]) -> Option<Self> {
        let (encoded, size) = Encoded::new(generation, lanes, code)?;
        let (mut flow, is_gfx9) = (Flow::Next, generation == Gfx9);
        let (writes, effect) = match encoded.words[0] >> 24 {
            0x00..=0x7f => vector::short(encoded),
            0x80..=0xbf => {
                flow = scalar::flow(encoded);
                scalar::decode(encoded)
            }
            0xd3 if is_gfx9 && encoded.words[0] >> 23 & 1 == 1 => vector::packed(encoded),
            0xcc if !is_gfx9 => vector::packed(encoded),
            0xd0..=0xd3 if is_gfx9 => vector::long(encoded),
            0xd4..=0xd7 if !is_gfx9 => vector::long(encoded),
            0xc8..=0xcb if generation > Gfx10 => vector::dual(encoded),
            0xc0..=0xc3 if is_gfx9 => memory::scalar(encoded),
            0xf4..=0xf7 if !is_gfx9 => memory::scalar(encoded),
            0xd8..=0xdb => memory::shared(encoded),
            0xdc..=0xdf if generation < Gfx12 => memory::flat(encoded),
            0xec..=0xee if generation == Gfx12 => memory::flat(encoded),
            0xe0..=0xe3 if generation < Gfx12 => memory::buffer(encoded),
            0xc4..=0xc7 if generation == Gfx12 => memory::buffer(encoded),
            _ => (Writes::EVERYTHING, Effect::OtherAccess),
        };
        Some(Self { size, writes, flow, effect })
    }
}

#[derive(Clone, Copy)]
struct Encoded {
    generation: Generation,
    /// The scalar registers that a mask of lanes takes.
    mask_words: u16,
    words: [u32; 3],
    literal: u32,
}

impl Encoded {
    /// With its size in bytes.
    fn new(generation: Generation, lanes: u32, code: &[u8]) -> Option<(Self, usize)> {
        let all = [code.u32_at(0)?, code.u32_at(4).unwrap_or(0), code.u32_at(8).unwrap_or(0)];
        let size = 4 * words(generation, all[0], all[1]);
        Some((Self { generation, mask_words: (lanes / 32) as u16, words: all, literal: code.u32_at(size - 4)? }, size))
    }

    /// Bits count on through the words, and a field lies within one.
    fn field(self, high: u32, low: u32) -> u32 {
        super::decode::field(self.words[low as usize / 32], high % 32, low % 32)
    }

    fn operand(self, high: u32, low: u32) -> Operand {
        self.field(high, low) as Operand
    }

    fn pick<T: Copy>(self, values: [T; 4]) -> T {
        super::decode::pick(self.generation, values)
    }

    /// It reads as zero, and keeps nothing.
    fn is_null(self, operand: Operand) -> bool {
        operand == self.pick([125, 125, 124, 124])
    }

    fn source(self, operand: Operand) -> Source {
        match operand {
            _ if self.is_null(operand) => Source::Integer(0),
            0..128 | SCC | FIRST_VECTOR.. => Source::Register(operand),
            128..=192 => Source::Integer(i32::from(operand) - 128),
            193..=208 => Source::Integer(192 - i32::from(operand)),
            255 => Source::Literal(self.literal),
            _ => Source::Other,
        }
    }

    fn written(self, first: Operand, count: u16) -> Writes {
        if self.is_null(first) { Writes::NOTHING } else { Writes::of(first, count) }
    }
}
