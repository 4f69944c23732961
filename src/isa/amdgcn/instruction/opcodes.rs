//! The integer instructions that compilers make addresses and masks with.

use super::Formula::{self, *};
use super::{Computation, Encoded, Operand, Source};

/// The formula, its result's bits, the operands that are its sources, and the opcode in each generation.
pub struct Row(Formula, u8, &'static [usize], [u16; 4]);

const NONE: u16 = u16::MAX;
const ONE: &[usize] = &[0];
const TWO: &[usize] = &[0, 1];
const THREE: &[usize] = &[0, 1, 2];
const REVERSED: &[usize] = &[1, 0];

pub const AND: u8 = 0xc0;
pub const OR: u8 = 0xfc;
pub const XOR: u8 = 0x3c;
pub const AND_NOT: u8 = 0x30;

pub const SCALAR_UNARY: &[Row] = &[Row(Move, 32, ONE, [0, 3, 0, 0]), Row(Move, 64, ONE, [1, 4, 1, 1])];

/// These save EXEC, and then combine their operand with it.
pub const SAVE_EXEC: &[Row] = &[
    Row(Logic(AND), 32, TWO, [NONE, 60, 32, 32]),
    Row(Logic(AND), 64, TWO, [32, 36, 33, 33]),
    Row(Logic(OR), 32, TWO, [NONE, 61, 34, 34]),
    Row(Logic(OR), 64, TWO, [33, 37, 35, 35]),
    Row(Logic(XOR), 32, TWO, [NONE, 62, 36, 36]),
    Row(Logic(XOR), 64, TWO, [34, 38, 37, 37]),
    Row(Logic(AND_NOT), 32, TWO, [NONE, 63, 48, 48]),
    Row(Logic(AND_NOT), 64, TWO, [35, 39, 49, 49]),
];

/// The third operand is SCC.
pub const SCALAR_BINARY: &[Row] = &[
    Row(AddCarry, 32, TWO, [0; 4]),
    Row(SubtractBorrow, 32, TWO, [1; 4]),
    Row(Add, 32, TWO, [2; 4]),
    Row(Subtract, 32, TWO, [3; 4]),
    Row(AddCarry, 32, THREE, [4; 4]),
    Row(SubtractBorrow, 32, THREE, [5; 4]),
    Row(Add, 64, TWO, [NONE, NONE, NONE, 83]),
    Row(Subtract, 64, TWO, [NONE, NONE, NONE, 84]),
    Row(Multiply, 32, TWO, [36, 38, 44, 44]),
    Row(Multiply, 64, TWO, [NONE, NONE, NONE, 85]),
    Row(MultiplyHigh { signed: false }, 32, TWO, [44, 53, 45, 45]),
    Row(MultiplyHigh { signed: true }, 32, TWO, [45, 54, 46, 46]),
    Row(Logic(AND), 32, TWO, [12, 14, 22, 22]),
    Row(Logic(AND), 64, TWO, [13, 15, 23, 23]),
    Row(Logic(OR), 32, TWO, [14, 16, 24, 24]),
    Row(Logic(OR), 64, TWO, [15, 17, 25, 25]),
    Row(Logic(XOR), 32, TWO, [16, 18, 26, 26]),
    Row(Logic(XOR), 64, TWO, [17, 19, 27, 27]),
    Row(Logic(AND_NOT), 32, TWO, [18, 20, 34, 34]),
    Row(Logic(AND_NOT), 64, TWO, [19, 21, 35, 35]),
    Row(ShiftLeft, 32, TWO, [28, 30, 8, 8]),
    Row(ShiftLeft, 64, TWO, [29, 31, 9, 9]),
    Row(ShiftRight { signed: false }, 32, TWO, [30, 32, 10, 10]),
    Row(ShiftRight { signed: false }, 64, TWO, [31, 33, 11, 11]),
    Row(ShiftRight { signed: true }, 32, TWO, [32, 34, 12, 12]),
    Row(ShiftRight { signed: true }, 64, TWO, [33, 35, 13, 13]),
];

/// By their opcodes in the long encoding. In the short one, the third operand is VCC.
pub const VECTOR: &[Row] = &[
    Row(Move, 32, ONE, [0x141, 0x181, 0x181, 0x181]),
    Row(Move, 64, ONE, [0x178, NONE, NONE, NONE]),
    Row(Select, 32, THREE, [0x100, 0x101, 0x101, 0x101]),
    Row(Add, 32, TWO, [0x134, 0x125, 0x125, 0x125]),
    Row(Add, 32, THREE, [0x1ff, 0x36d, 0x255, 0x255]),
    Row(Subtract, 32, TWO, [0x135, 0x126, 0x126, 0x126]),
    Row(Subtract, 32, REVERSED, [0x136, 0x127, 0x127, 0x127]),
    Row(AddCarry, 32, TWO, [0x119, 0x30f, 0x300, 0x300]),
    Row(AddCarry, 32, THREE, [0x11c, 0x128, 0x120, 0x120]),
    Row(SubtractBorrow, 32, TWO, [0x11a, 0x310, 0x301, 0x301]),
    Row(SubtractBorrow, 32, REVERSED, [0x11b, 0x319, 0x302, 0x302]),
    Row(SubtractBorrow, 32, THREE, [0x11d, 0x129, 0x121, 0x121]),
    Row(SubtractBorrow, 32, &[1, 0, 2], [0x11e, 0x12a, 0x122, 0x122]),
    Row(Multiply, 32, TWO, [0x285, 0x169, 0x32c, 0x32c]),
    Row(MultiplyHigh { signed: false }, 32, TWO, [0x286, 0x16a, 0x32d, 0x32d]),
    Row(MultiplyHigh { signed: true }, 32, TWO, [0x287, 0x16c, 0x32e, 0x32e]),
    Row(MultiplyAdd { signed: false }, 32, TWO, [0x108, 0x10b, 0x10b, 0x10b]),
    Row(MultiplyAdd { signed: true }, 32, TWO, [0x106, 0x109, 0x109, 0x109]),
    Row(MultiplyAdd { signed: false }, 32, THREE, [0x1c3, 0x143, 0x20b, 0x20b]),
    Row(MultiplyAdd { signed: true }, 32, THREE, [0x1c2, 0x142, 0x20a, 0x20a]),
    Row(MultiplyAdd { signed: false }, 64, THREE, [0x1e8, 0x176, 0x2fe, 0x2fe]),
    Row(MultiplyAdd { signed: true }, 64, THREE, [0x1e9, 0x177, 0x2ff, 0x2ff]),
    Row(ShiftLeft, 32, REVERSED, [0x112, 0x11a, 0x118, 0x118]),
    Row(ShiftLeft, 64, REVERSED, [0x28f, 0x2ff, 0x33c, 0x11f]),
    Row(ShiftRight { signed: false }, 32, REVERSED, [0x110, 0x116, 0x119, 0x119]),
    Row(ShiftRight { signed: false }, 64, REVERSED, [0x290, 0x300, 0x33d, 0x33d]),
    Row(ShiftRight { signed: true }, 32, REVERSED, [0x111, 0x118, 0x11a, 0x11a]),
    Row(ShiftRight { signed: true }, 64, REVERSED, [0x291, 0x301, 0x33e, 0x33e]),
    Row(ShiftAdd, 32, THREE, [0x1fd, 0x346, 0x246, 0x246]),
    Row(ShiftAdd, 64, THREE, [0x208, NONE, NONE, NONE]),
    Row(AddShift, 32, THREE, [0x1fe, 0x347, 0x247, 0x247]),
    Row(ShiftOr, 32, THREE, [0x200, 0x36f, 0x256, 0x256]),
    Row(Extract, 32, THREE, [0x1c8, 0x148, 0x210, 0x210]),
    Row(Logic(AND), 32, TWO, [0x113, 0x11b, 0x11b, 0x11b]),
    Row(Logic(OR), 32, TWO, [0x114, 0x11c, 0x11c, 0x11c]),
    Row(Logic(XOR), 32, TWO, [0x115, 0x11d, 0x11d, 0x11d]),
    Row(Logic(0xea), 32, THREE, [0x201, 0x371, 0x257, 0x257]),
    Row(Logic(0xfe), 32, THREE, [0x202, 0x372, 0x258, 0x258]),
];

/// Either half of a dual-issue instruction.
pub const DUAL: &[Row] = &[
    Row(Move, 32, ONE, [8; 4]),
    Row(Select, 32, THREE, [9; 4]),
    Row(Add, 32, TWO, [16; 4]),
    Row(ShiftLeft, 32, REVERSED, [17; 4]),
    Row(Logic(AND), 32, TWO, [18; 4]),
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
        let &Row(formula, bits, order, _) = table.iter().find(|row| self.pick(row.3) == opcode)?;
        let sources =
            [0, 1, 2].map(|index| order.get(index).map_or(Source::Integer(0), |&at| self.source(operands[at])));
        let carry = Some(carry).filter(|&carry| matches!(formula, AddCarry | SubtractBorrow) && !self.is_null(carry));
        Some(Computation { formula, wide: bits == 64, result, carry, sources })
    }
}
