//! Vector arithmetic, in its short, long, packed and dual encodings.

use super::opcodes::{DUAL, VECTOR};
use super::{Computation, EXEC, Effect, Encoded, FIRST_VECTOR, Formula, Operand, Source, VCC, Writes};
use crate::isa::amdgcn::Generation::{Gfx9, Gfx10, Gfx11, Gfx12};

const SDWA: Operand = 249;

/// What the short and the long encoding have in common.
struct Parts {
    /// As in the long encoding.
    opcode: u16,
    result: Operand,
    /// Where a carry or a comparison's result goes.
    mask: Operand,
    operands: [Operand; 3],
    /// It has no modifier, and takes no operand from another lane.
    is_plain: bool,
}

/// The opcode that an instruction of the short encoding has in the long one.
pub fn short_opcode(code: Encoded) -> u16 {
    match code.operand(30, 25) {
        0x3e => code.operand(24, 17),
        0x3f => code.pick([0x140, 0x180, 0x180, 0x180]) + code.operand(16, 9),
        opcode => 0x100 + opcode,
    }
}

pub fn short(code: Encoded) -> (Writes, Effect) {
    let (first, result, opcode) = (code.operand(8, 0), code.operand(24, 17), short_opcode(code));
    let names_mask = opcode < 0x100 && first == SDWA && code.field(47, 47) == 1;
    let (writes, effect) = decode(
        code,
        Parts {
            opcode,
            result,
            mask: if names_mask { code.operand(46, 40) } else { VCC },
            operands: [first, FIRST_VECTOR + code.operand(16, 9), VCC],
            is_plain: !matches!(first, 233 | 234 | SDWA | 250),
        },
    );
    // From gfx11 on, the top bit of a 16-bit result names the upper half of a register.
    let may_be_half = code.generation >= Gfx11 && opcode >= 0x100 && matches!(effect, Effect::Other);
    (writes.union(Writes::of(FIRST_VECTOR + result % 128, may_be_half.into())), effect)
}

pub fn long(code: Encoded) -> (Writes, Effect) {
    let (opcode, result) = (code.operand(25, 16), code.operand(7, 0));
    let operands = [code.operand(40, 32), code.operand(49, 41), code.operand(58, 50)];
    let modifiers = code.field(63, 59) | code.field(15, if has_carry(code, opcode) { 15 } else { 8 });
    let is_plain = modifiers == 0 && !matches!(operands[0], 233 | 234 | 250);
    decode(
        code,
        Parts { opcode, result, mask: if opcode < 0x100 { result } else { code.operand(14, 8) }, operands, is_plain },
    )
}

fn has_carry(code: Encoded, opcode: u16) -> bool {
    matches!(
        (code.generation, opcode),
        (Gfx9, 0x119..=0x11e | 0x1e0 | 0x1e1 | 0x1e8 | 0x1e9)
            | (Gfx10, 0x128..=0x12a | 0x16d | 0x16e | 0x176 | 0x177 | 0x30f | 0x310 | 0x319)
            | (Gfx11 | Gfx12, 0x120..=0x122 | 0x2fc..=0x302)
    )
}

fn decode(code: Encoded, parts: Parts) -> (Writes, Effect) {
    let Parts { opcode, result, mask, operands, is_plain } = parts;
    let vector = FIRST_VECTOR + result;
    let writes = match (code.generation, opcode) {
        (_, ..0x100) => return compare(code, &parts),
        (Gfx9, 0x142 | 0x289) | (Gfx10 | Gfx11 | Gfx12, 0x182 | 0x360) | (Gfx12, 0x280..=0x289) => {
            code.written(result, 1)
        }
        // These swap two registers, or index their result.
        (Gfx9, 0x191 | 0x199 | 0x19a) | (Gfx10 | Gfx11 | Gfx12, 0x1c2 | 0x1c4 | 0x1c8 | 0x1e5 | 0x1e6 | 0x1e8) => {
            Writes::VECTORS
        }
        _ => Writes::of(vector, result_words(code, opcode)),
    };
    let carry = if has_carry(code, opcode) { code.written(mask, code.mask_words) } else { Writes::NOTHING };
    let found = code.look_up(VECTOR, opcode, vector, mask, operands).filter(|_| is_plain);
    (writes.union(carry), found.map_or(Effect::Other, |found| Effect::Compute(vec![found])))
}

fn result_words(code: Encoded, opcode: u16) -> u16 {
    match (code.generation, opcode) {
        (Gfx9, 0x252..=0x263) => 32,
        (Gfx9, 0x1e7) | (Gfx10, 0x175) | (Gfx11 | Gfx12, 0x23d) => 4,
        (
            Gfx9,
            0x104 | 0x144 | 0x150 | 0x156..=0x15a | 0x165 | 0x166 | 0x168 | 0x171 | 0x172 | 0x178 | 0x196 | 0x197,
        )
        | (
            Gfx9,
            0x1cc
            | 0x1df
            | 0x1e1
            | 0x1e3
            | 0x1e5..=0x1e9
            | 0x208
            | 0x239
            | 0x23a
            | 0x23f
            | 0x280..=0x284
            | 0x28f..=0x292,
        )
        | (Gfx10 | Gfx11 | Gfx12, 0x184 | 0x190 | 0x196..=0x19a | 0x1af | 0x1b1 | 0x1b4 | 0x1bd | 0x1be)
        | (Gfx10, 0x14c | 0x160 | 0x164..=0x168 | 0x16e | 0x170 | 0x172..=0x177 | 0x2ff..=0x301)
        | (
            Gfx11 | Gfx12,
            0x214 | 0x228 | 0x238 | 0x23a | 0x23b | 0x2fd..=0x2ff | 0x327..=0x32b | 0x32f | 0x33c..=0x33e,
        )
        | (Gfx12, 0x102 | 0x106 | 0x10d | 0x10e | 0x11f | 0x1ee | 0x1ef | 0x341 | 0x342) => 2,
        _ => 1,
    }
}

fn compare(code: Encoded, &Parts { opcode, mask, operands, is_plain, .. }: &Parts) -> (Writes, Effect) {
    let exec_bit = if code.generation == Gfx9 && opcode < 0x20 { 1 } else { code.pick([0x10, 0x10, 0x80, 0x80]) };
    let sets_exec = opcode & exec_bit != 0;
    let results = [(!sets_exec || code.generation == Gfx9).then_some(mask), sets_exec.then_some(EXEC)];
    let results = results.into_iter().flatten().filter(|&result| !code.is_null(result));
    let writes = results.clone().fold(Writes::NOTHING, |all, result| all.union(Writes::of(result, code.mask_words)));
    let kinds = code.pick([[0xc8, 0xc0], [0xc0, 0x80], [0x48, 0x40], [0x48, 0x40]]);
    let Some(kind) = kinds.iter().position(|&kind| is_plain && opcode & !exec_bit & !7 == kind) else {
        return (writes, Effect::Other);
    };
    let formula = Formula::Compare { orders: opcode as u8 & 7, signed: kind == 1 };
    let sources = [code.source(operands[0]), code.source(operands[1]), Source::Integer(0)];
    let wide = code.mask_words == 2;
    (
        writes,
        Effect::Compute(results.map(|result| Computation { formula, wide, result, carry: None, sources }).collect()),
    )
}

/// Packed and matrix arithmetic makes no addresses, but gfx90a copies a pair with it.
pub fn packed(code: Encoded) -> (Writes, Effect) {
    let (result, source) = (FIRST_VECTOR + code.operand(7, 0), code.operand(40, 32));
    // The selectors take the first operand's low half and the second one's high half.
    let joins_halves =
        code.generation == Gfx9 && code.field(22, 16) == 0x33 && code.field(12, 8) == 0x10 && code.field(63, 61) == 0;
    if joins_halves && source == code.operand(49, 41) && matches!(code.source(source), Source::Register(_)) {
        let sources = [Source::Register(source), Source::Integer(0), Source::Integer(0)];
        return (
            Writes::of(result, 2),
            Effect::Compute(vec![Computation { formula: Formula::Move, wide: true, result, carry: None, sources }]),
        );
    }
    let words = match (code.generation, code.field(22, 16)) {
        (Gfx9, 0x59) => 0,
        (Gfx9, ..0x2c | 0x58) => 1,
        (Gfx9, 0x30..=0x33) => 2,
        // Its result goes to accumulators.
        (Gfx9, _) if code.field(15, 15) == 1 => 0,
        (Gfx9, _) => 32,
        (_, ..0x40) => 1,
        _ => 8,
    };
    (Writes::of(result, words), Effect::Other)
}

pub fn dual(code: Encoded) -> (Writes, Effect) {
    // One result is in an even register, and the other in an odd one.
    let first = code.operand(63, 56);
    let [first, second] = [first, code.operand(55, 49) << 1 | !first & 1].map(|result| FIRST_VECTOR + result);
    let half = |opcode, result, start: u32| {
        let operands = [code.operand(start + 8, start), FIRST_VECTOR + code.operand(start + 16, start + 9), VCC];
        code.look_up(DUAL, opcode, result, VCC, operands)
    };
    let halves = [half(code.operand(25, 22), first, 0), half(code.operand(21, 17), second, 32)];
    (Writes::of(first, 1).union(Writes::of(second, 1)), Effect::Compute(halves.into_iter().flatten().collect()))
}
