//! The length of every instruction, and the meaning of those that prologues and epilogues use.

use super::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12};
use super::{FIRST_ACCUMULATOR, LINK};
use crate::bytes::{Fields, sign_extend};

const EXEC: u8 = 126;
const MINUS_ONE: u8 = 193;
const LITERAL: u32 = 255;
const SET_VGPR_MSB: u32 = 0xbf86;

/// The lanes that an instruction acts on, by their state on entry to the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Active,
    Inactive,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Move {
        to: u8,
        from: u8,
    },
    Add {
        to: u8,
        from: u8,
        amount: u32,
    },
    And {
        to: u8,
        from: u8,
        mask: u32,
    },
    WriteLane {
        vector: u16,
        lane: u8,
        from: u8,
    },
    ReadLane {
        to: u8,
        vector: u16,
        lane: u8,
    },
    /// A scalar register is copied to every lane of a vector register.
    Broadcast {
        from: u8,
    },
    /// Between a vector register and an accumulator.
    CopyVector {
        to: u16,
        from: u16,
    },
    /// To private memory, at a scalar register plus bytes per lane.
    Store {
        vector: u16,
        base: u8,
        offset: i32,
    },
    SetExec(Lanes),
    Call,
    /// The end of a run of straight code.
    Branch,
}

/// The offset of each instruction of a function, with its meaning if it has one for unwinding.
pub fn instructions(generation: Generation, code: &[u8]) -> impl Iterator<Item = (usize, Option<Operation>)> + '_ {
    let (mut offset, mut banks) = (0, Banks::default());
    std::iter::from_fn(move || {
        let (start, rest) = (offset, code.get(offset..)?);
        let first = rest.u32_at(0)?;
        offset += 4 * words(generation, first, rest.u32_at(4).unwrap_or(0));
        if generation == Gfx12 && first >> 16 == SET_VGPR_MSB {
            banks = Banks(first as u8);
        }
        Some((start, operation(generation, rest).map(|operation| banks.apply(operation))))
    })
}

/// An instruction names 256 vector registers. On gfx1250, a mode says for each operand which 256 of the 1,024.
#[derive(Clone, Copy, Default)]
struct Banks(u8);

impl Banks {
    fn apply(self, mut operation: Operation) -> Operation {
        let (vector, shift) = match &mut operation {
            Operation::ReadLane { vector, .. } => (vector, 0),
            Operation::Store { vector, .. } => (vector, 2),
            Operation::WriteLane { vector, .. } => (vector, 6),
            _ => return operation,
        };
        *vector += u16::from(self.0 >> shift & 3) << 8;
        operation
    }
}

pub(super) fn field(word: u32, high: u32, low: u32) -> u32 {
    word >> low & u32::MAX >> (31 - high + low)
}

/// Of four values, the one for this generation.
pub(super) fn pick<T: Copy>(generation: Generation, values: [T; 4]) -> T {
    values[generation as usize]
}

pub(super) fn words(generation: Generation, first: u32, second: u32) -> usize {
    let literal = |operand: u32| match operand {
        LITERAL => 1,
        254 if generation == Gfx12 => 2,
        _ => 0,
    };
    // The first source of a vector instruction can also call for an SDWA or DPP word.
    let extension = |operand: u32| match operand {
        249 | 250 => 1,
        233 | 234 if generation > Gfx9 => 1,
        _ => literal(operand),
    };
    let scalar_sources = [field(first, 7, 0), field(first, 15, 8)].map(literal);
    let with_three_sources =
        2 + extension(field(second, 8, 0)).max(literal(field(second, 17, 9))).max(literal(field(second, 26, 18)));
    match (first >> 23, generation) {
        (0..0x100, _) => {
            let with_constant: &[u32] = pick(generation, [&[23, 24, 36, 37], &[32, 33, 44, 45, 55, 56], FMA, FMA]);
            match first >> 25 {
                35 | 36 if generation == Gfx12 => 3,
                opcode if with_constant.contains(&opcode) => 2,
                _ => 1 + extension(field(first, 8, 0)),
            }
        }
        (0x17f, _) => 1,
        (0x17d, _) => 1 + scalar_sources[0],
        (0x160..0x17d, _) => 1 + usize::from(field(first, 27, 23) == pick(generation, [20, 21, 19, 19])),
        (0x145 | 0x146, Gfx11 | Gfx12) => 2,
        (0x100..0x180, _) => 1 + scalar_sources[0].max(scalar_sources[1]),
        _ => match (first >> 24, generation) {
            (0xd4..=0xd7, Gfx9) | (0xc8..=0xcb, Gfx10) | (0xce, Gfx11 | Gfx12) => 1,
            (_, Gfx9) => 2,
            (0xcc | 0xd4..=0xd7, _) => with_three_sources,
            (0xc8..=0xcb, _) => {
                let with_constant = [field(first, 25, 22), field(first, 21, 17)].iter().any(|op| matches!(op, 1 | 2));
                2 + usize::from(with_constant || field(first, 8, 0) == LITERAL || field(second, 8, 0) == LITERAL)
            }
            (0xf0..=0xf3, Gfx10) => 2 + field(first, 2, 1) as usize,
            (0xf0..=0xf3, Gfx11) => 2 + field(first, 0, 0) as usize,
            (0xc4..=0xc7 | 0xcf..=0xd3 | 0xe4..=0xe7 | 0xec..=0xef, Gfx12) => 3,
            _ => 2,
        },
    }
}

/// The multiply-adds that carry a constant, from gfx11 on.
const FMA: &[u32] = &[44, 45, 55, 56];

pub fn operation(generation: Generation, code: &[u8]) -> Option<Operation> {
    let first = code.u32_at(0)?;
    if first >> 30 == 0b10 { scalar(generation, first, code.u32_at(4)) } else { vector(generation, first, code) }
}

fn scalar(generation: Generation, word: u32, literal: Option<u32>) -> Option<Operation> {
    let (to, second, from) = (field(word, 22, 16) as u8, field(word, 15, 8), word as u8);
    let is = |opcode: u32, opcodes: [u32; 4]| opcode == pick(generation, opcodes);
    // Wave32 and wave64 code use instructions of different widths on EXEC.
    let is_either = |narrow: [u32; 4], wide: [u32; 4]| is(second, narrow) || is(second, wide);
    let constant = || match second {
        128..=192 => Some(second - 128),
        193..=208 => Some(192_u32.wrapping_sub(second)),
        LITERAL => literal,
        _ => None,
    };
    Some(match word >> 23 {
        0x17f if generation < Gfx11 && matches!(to, 1 | 2 | 4..=9) => Operation::Branch,
        0x17f if generation >= Gfx11 && matches!(to, 0x20..=0x26 | 0x30) => Operation::Branch,
        0x17d if to == EXEC && is_either([0, 3, 0, 0], [1, 4, 1, 1]) => {
            Operation::SetExec(if from == MINUS_ONE { Lanes::All } else { Lanes::Active })
        }
        0x17d if from == MINUS_ONE && is_either([0x21, 0x3d, 0x22, 0x22], [0x21, 0x25, 0x23, 0x23]) => {
            Operation::SetExec(Lanes::All)
        }
        0x17d if from == MINUS_ONE && is_either([0x22, 0x3e, 0x24, 0x24], [0x22, 0x26, 0x25, 0x25]) => {
            Operation::SetExec(Lanes::Inactive)
        }
        0x17d if is(second, [0, 3, 0, 0]) => Operation::Move { to, from },
        0x17d if is(second, [0x1d, 0x20, 0x48, 0x48]) => Operation::Branch,
        // gfx1250's long branch.
        0x17d if generation == Gfx12 && second == 0x4b => Operation::Branch,
        0x17d if to == LINK && is(second, [0x1e, 0x21, 0x49, 0x49]) => Operation::Call,
        opcode if to == LINK && is(opcode, [0x175, 0x176, 0x174, 0x174]) => Operation::Call,
        opcode if is(opcode, [0x16e, 0x16f, 0x16f, 0x16f]) => {
            Operation::Add { to, from: to, amount: i32::from(word as i16) as u32 }
        }
        0x100 | 0x102 => Operation::Add { to, from, amount: constant()? },
        0x101 | 0x103 => Operation::Add { to, from, amount: constant()?.wrapping_neg() },
        opcode if is(opcode, [0x10c, 0x10e, 0x116, 0x116]) => Operation::And { to, from, mask: constant()? },
        opcode if is(opcode, [0x112, 0x114, 0x122, 0x122]) => Operation::And { to, from, mask: !constant()? },
        _ => return None,
    })
}

fn vector(generation: Generation, first: u32, code: &[u8]) -> Option<Operation> {
    if first & 0xfe01_ff80 == 0x7e00_0200 {
        return Some(Operation::Broadcast { from: first as u8 });
    }
    let second = code.u32_at(4)?;
    let (to, source) = (first as u8, field(second, 8, 0) as u16);
    let lane = || field(second, 17, 9).checked_sub(128).filter(|&lane| lane < 64).map(|lane| lane as u8);
    Some(match (first >> 16, generation) {
        (0xd28a, Gfx9) | (0xd761, Gfx10 | Gfx11 | Gfx12) => {
            Operation::WriteLane { vector: to.into(), lane: lane()?, from: source.try_into().ok()? }
        }
        (0xd289, Gfx9) | (0xd760, Gfx10 | Gfx11 | Gfx12) => {
            Operation::ReadLane { to, vector: source.checked_sub(256)?, lane: lane()? }
        }
        (0xd3d9, Gfx9) => {
            Operation::CopyVector { to: FIRST_ACCUMULATOR + u16::from(to), from: source.checked_sub(256)? }
        }
        (0xd3d8, Gfx9) => Operation::CopyVector { to: to.into(), from: FIRST_ACCUMULATOR + source % 256 },
        _ => return store(generation, [first, second, code.u32_at(8).unwrap_or(0)]),
    })
}

/// `buffer_store_dword` or `scratch_store_dword`.
fn store(generation: Generation, [first, second, third]: [u32; 3]) -> Option<Operation> {
    let signed = |bits: u32, width: u32| sign_extend(bits.into(), width) as i32;
    let is_accumulator = generation == Gfx9 && field(second, 23, 23) == 1;
    let data = field(second, 15, 8) + if is_accumulator { FIRST_ACCUMULATOR.into() } else { 0 };
    let (vector, base, offset) = match generation {
        Gfx9 | Gfx10 if first & 0xfdfc_0000 == 0xe070_0000 => (data, second >> 24, field(first, 11, 0) as i32),
        Gfx9 if first & 0xfdfc_c000 == 0xdc70_4000 => (data, field(second, 22, 16), signed(first, 13)),
        Gfx11 if first & 0xfdff_0000 == 0xdc69_0000 => (data, field(second, 22, 16), signed(first, 13)),
        Gfx12 if first & 0xff3f_c000 == 0xed06_8000 => (field(second, 30, 23), first & 0x7f, signed(third >> 8, 24)),
        _ => return None,
    };
    Some(Operation::Store { vector: vector as u16, base: base as u8, offset })
}
