//! The integer instructions that compilers make addresses and masks with.

use super::Formula::{self, *};
use super::{Computation, Encoded, Operand, Source};

pub struct Row {
    /// As LLVM calls it in gfx9, or where it first appears.
    pub name: &'static str,
    pub formula: Formula,
    /// Those of its result.
    pub bits: u8,
    /// The operands that are the formula's sources.
    pub order: &'static [usize],
    /// In each generation.
    pub opcodes: [u16; 4],
}

const fn row(name: &'static str, formula: Formula, bits: u8, order: &'static [usize], opcodes: [u16; 4]) -> Row {
    Row { name, formula, bits, order, opcodes }
}

const NONE: u16 = u16::MAX;
const ONE: &[usize] = &[0];
const TWO: &[usize] = &[0, 1];
const THREE: &[usize] = &[0, 1, 2];
const REVERSED: &[usize] = &[1, 0];

pub const AND: u8 = 0xc0;
pub const OR: u8 = 0xfc;
pub const XOR: u8 = 0x3c;
pub const AND_NOT: u8 = 0x30;

pub const SCALAR_UNARY: &[Row] =
    &[row("s_mov_b32", Move, 32, ONE, [0, 3, 0, 0]), row("s_mov_b64", Move, 64, ONE, [1, 4, 1, 1])];

/// These save EXEC, and then combine their operand with it.
pub const SAVE_EXEC: &[Row] = &[
    row("s_and_saveexec_b32", Logic(AND), 32, TWO, [NONE, 60, 32, 32]),
    row("s_and_saveexec_b64", Logic(AND), 64, TWO, [32, 36, 33, 33]),
    row("s_or_saveexec_b32", Logic(OR), 32, TWO, [NONE, 61, 34, 34]),
    row("s_or_saveexec_b64", Logic(OR), 64, TWO, [33, 37, 35, 35]),
    row("s_xor_saveexec_b32", Logic(XOR), 32, TWO, [NONE, 62, 36, 36]),
    row("s_xor_saveexec_b64", Logic(XOR), 64, TWO, [34, 38, 37, 37]),
    row("s_andn2_saveexec_b32", Logic(AND_NOT), 32, TWO, [NONE, 63, 48, 48]),
    row("s_andn2_saveexec_b64", Logic(AND_NOT), 64, TWO, [35, 39, 49, 49]),
];

/// The third operand is SCC.
pub const SCALAR_BINARY: &[Row] = &[
    row("s_add_u32", AddCarry, 32, TWO, [0; 4]),
    row("s_sub_u32", SubtractBorrow, 32, TWO, [1; 4]),
    row("s_add_i32", Add, 32, TWO, [2; 4]),
    row("s_sub_i32", Subtract, 32, TWO, [3; 4]),
    row("s_addc_u32", AddCarry, 32, THREE, [4; 4]),
    row("s_subb_u32", SubtractBorrow, 32, THREE, [5; 4]),
    row("s_add_nc_u64", Add, 64, TWO, [NONE, NONE, NONE, 83]),
    row("s_sub_nc_u64", Subtract, 64, TWO, [NONE, NONE, NONE, 84]),
    row("s_mul_i32", Multiply, 32, TWO, [36, 38, 44, 44]),
    row("s_mul_u64", Multiply, 64, TWO, [NONE, NONE, NONE, 85]),
    row("s_mul_hi_u32", MultiplyHigh { signed: false }, 32, TWO, [44, 53, 45, 45]),
    row("s_mul_hi_i32", MultiplyHigh { signed: true }, 32, TWO, [45, 54, 46, 46]),
    row("s_and_b32", Logic(AND), 32, TWO, [12, 14, 22, 22]),
    row("s_and_b64", Logic(AND), 64, TWO, [13, 15, 23, 23]),
    row("s_or_b32", Logic(OR), 32, TWO, [14, 16, 24, 24]),
    row("s_or_b64", Logic(OR), 64, TWO, [15, 17, 25, 25]),
    row("s_xor_b32", Logic(XOR), 32, TWO, [16, 18, 26, 26]),
    row("s_xor_b64", Logic(XOR), 64, TWO, [17, 19, 27, 27]),
    row("s_andn2_b32", Logic(AND_NOT), 32, TWO, [18, 20, 34, 34]),
    row("s_andn2_b64", Logic(AND_NOT), 64, TWO, [19, 21, 35, 35]),
    row("s_lshl_b32", ShiftLeft, 32, TWO, [28, 30, 8, 8]),
    row("s_lshl_b64", ShiftLeft, 64, TWO, [29, 31, 9, 9]),
    row("s_lshr_b32", ShiftRight { signed: false }, 32, TWO, [30, 32, 10, 10]),
    row("s_lshr_b64", ShiftRight { signed: false }, 64, TWO, [31, 33, 11, 11]),
    row("s_ashr_i32", ShiftRight { signed: true }, 32, TWO, [32, 34, 12, 12]),
    row("s_ashr_i64", ShiftRight { signed: true }, 64, TWO, [33, 35, 13, 13]),
];

/// By their opcodes in the long encoding. In the short one, the third operand is VCC.
pub const VECTOR: &[Row] = &[
    row("v_mov_b32", Move, 32, ONE, [0x141, 0x181, 0x181, 0x181]),
    row("v_mov_b64", Move, 64, ONE, [0x178, NONE, NONE, NONE]),
    row("v_cndmask_b32", Select, 32, THREE, [0x100, 0x101, 0x101, 0x101]),
    row("v_add_u32", Add, 32, TWO, [0x134, 0x125, 0x125, 0x125]),
    row("v_add3_u32", Add, 32, THREE, [0x1ff, 0x36d, 0x255, 0x255]),
    row("v_sub_u32", Subtract, 32, TWO, [0x135, 0x126, 0x126, 0x126]),
    row("v_subrev_u32", Subtract, 32, REVERSED, [0x136, 0x127, 0x127, 0x127]),
    row("v_add_co_u32", AddCarry, 32, TWO, [0x119, 0x30f, 0x300, 0x300]),
    row("v_addc_co_u32", AddCarry, 32, THREE, [0x11c, 0x128, 0x120, 0x120]),
    row("v_sub_co_u32", SubtractBorrow, 32, TWO, [0x11a, 0x310, 0x301, 0x301]),
    row("v_subrev_co_u32", SubtractBorrow, 32, REVERSED, [0x11b, 0x319, 0x302, 0x302]),
    row("v_subb_co_u32", SubtractBorrow, 32, THREE, [0x11d, 0x129, 0x121, 0x121]),
    row("v_subbrev_co_u32", SubtractBorrow, 32, &[1, 0, 2], [0x11e, 0x12a, 0x122, 0x122]),
    row("v_mul_lo_u32", Multiply, 32, TWO, [0x285, 0x169, 0x32c, 0x32c]),
    row("v_mul_hi_u32", MultiplyHigh { signed: false }, 32, TWO, [0x286, 0x16a, 0x32d, 0x32d]),
    row("v_mul_hi_i32", MultiplyHigh { signed: true }, 32, TWO, [0x287, 0x16c, 0x32e, 0x32e]),
    row("v_mul_u32_u24", MultiplyAdd { signed: false }, 32, TWO, [0x108, 0x10b, 0x10b, 0x10b]),
    row("v_mul_i32_i24", MultiplyAdd { signed: true }, 32, TWO, [0x106, 0x109, 0x109, 0x109]),
    row("v_mad_u32_u24", MultiplyAdd { signed: false }, 32, THREE, [0x1c3, 0x143, 0x20b, 0x20b]),
    row("v_mad_i32_i24", MultiplyAdd { signed: true }, 32, THREE, [0x1c2, 0x142, 0x20a, 0x20a]),
    row("v_mad_u64_u32", MultiplyAdd { signed: false }, 64, THREE, [0x1e8, 0x176, 0x2fe, 0x2fe]),
    row("v_mad_i64_i32", MultiplyAdd { signed: true }, 64, THREE, [0x1e9, 0x177, 0x2ff, 0x2ff]),
    row("v_lshlrev_b32", ShiftLeft, 32, REVERSED, [0x112, 0x11a, 0x118, 0x118]),
    row("v_lshlrev_b64", ShiftLeft, 64, REVERSED, [0x28f, 0x2ff, 0x33c, 0x11f]),
    row("v_lshrrev_b32", ShiftRight { signed: false }, 32, REVERSED, [0x110, 0x116, 0x119, 0x119]),
    row("v_lshrrev_b64", ShiftRight { signed: false }, 64, REVERSED, [0x290, 0x300, 0x33d, 0x33d]),
    row("v_ashrrev_i32", ShiftRight { signed: true }, 32, REVERSED, [0x111, 0x118, 0x11a, 0x11a]),
    row("v_ashrrev_i64", ShiftRight { signed: true }, 64, REVERSED, [0x291, 0x301, 0x33e, 0x33e]),
    row("v_lshl_add_u32", ShiftAdd, 32, THREE, [0x1fd, 0x346, 0x246, 0x246]),
    row("v_lshl_add_u64", ShiftAdd, 64, THREE, [0x208, NONE, NONE, NONE]),
    row("v_add_lshl_u32", AddShift, 32, THREE, [0x1fe, 0x347, 0x247, 0x247]),
    row("v_lshl_or_b32", ShiftOr, 32, THREE, [0x200, 0x36f, 0x256, 0x256]),
    row("v_bfe_u32", Extract, 32, THREE, [0x1c8, 0x148, 0x210, 0x210]),
    row("v_and_b32", Logic(AND), 32, TWO, [0x113, 0x11b, 0x11b, 0x11b]),
    row("v_or_b32", Logic(OR), 32, TWO, [0x114, 0x11c, 0x11c, 0x11c]),
    row("v_xor_b32", Logic(XOR), 32, TWO, [0x115, 0x11d, 0x11d, 0x11d]),
    row("v_and_or_b32", Logic(0xea), 32, THREE, [0x201, 0x371, 0x257, 0x257]),
    row("v_or3_b32", Logic(0xfe), 32, THREE, [0x202, 0x372, 0x258, 0x258]),
];

/// Either half of a dual-issue instruction.
pub const DUAL: &[Row] = &[
    row("v_dual_mov_b32", Move, 32, ONE, [8; 4]),
    row("v_dual_cndmask_b32", Select, 32, THREE, [9; 4]),
    row("v_dual_add_nc_u32", Add, 32, TWO, [16; 4]),
    row("v_dual_lshlrev_b32", ShiftLeft, 32, REVERSED, [17; 4]),
    row("v_dual_and_b32", Logic(AND), 32, TWO, [18; 4]),
];

impl Encoded {
    /// `carry` is where this encoding puts a carry, should the opcode have one.
    pub(super) fn look_up(
        self,
        table: &[Row],
        opcode: u16,
        result: Operand,
        carry: Operand,
        operands: [Operand; 3],
    ) -> Option<Computation> {
        let &Row { formula, bits, order, .. } = table.iter().find(|row| self.pick(row.opcodes) == opcode)?;
        let sources =
            [0, 1, 2].map(|index| order.get(index).map_or(Source::Integer(0), |&at| self.source(operands[at])));
        let carry = Some(carry).filter(|&carry| matches!(formula, AddCarry | SubtractBorrow) && !self.is_null(carry));
        Some(Computation { formula, wide: bits == 64, result, carry, sources })
    }
}
