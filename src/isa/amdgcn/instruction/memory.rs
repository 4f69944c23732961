//! Loads, stores and atomics.

use super::AccessKind::{self, Atomic, Load, Store};
use super::{Access, Effect, Encoded, FIRST_VECTOR, Writes};
use crate::bytes::sign_extend;
use crate::isa::amdgcn::Generation::{Gfx9, Gfx10, Gfx11, Gfx12};

pub const FLAT: u32 = 0;
const GLOBAL: u32 = 2;
const NO_BASE: u16 = 0x7f;

fn signed(code: Encoded, high: u32, low: u32) -> i32 {
    sign_extend(code.field(high, low).into(), high - low + 1) as i32
}

pub fn scalar(code: Encoded) -> (Writes, Effect) {
    let (opcode, result) =
        (if code.generation == Gfx12 { code.field(18, 13) } else { code.field(25, 18) }, code.operand(12, 6));
    let width: u16 = match (code.generation, opcode) {
        (_, 0..=4) => 4 << opcode,
        (Gfx12, 5) => 12,
        (Gfx12, 8..=11) => 1 << (opcode / 2 % 2),
        // Cache controls and prefetches
        (Gfx9, 32..=35) | (Gfx10 | Gfx11, 32 | 33) | (Gfx12, 33..) => return (Writes::NOTHING, Effect::Other),
        _ => return (code.written(result, 16.min(106_u16.saturating_sub(result)).max(2)), Effect::OtherAccess),
    };
    let (index, offset) = match code.generation {
        Gfx9 => match [code.field(17, 17), code.field(14, 14)] {
            [0, 0] => (Some(code.operand(38, 32)), 0),
            [has_offset, has_index] => {
                ((has_index == 1).then(|| code.operand(63, 57)), if has_offset == 1 { signed(code, 52, 32) } else { 0 })
            }
        },
        Gfx10 | Gfx11 => (Some(code.operand(63, 57)), signed(code, 52, 32)),
        Gfx12 => (Some(code.operand(63, 57)), signed(code, 55, 32)),
    };
    let (base, index) = (2 * code.operand(5, 0), index.filter(|&index| !code.is_null(index)));
    let access = Access { kind: Load, width: width.into(), base, index, offset, result: Some(result), is_scalar: true };
    (code.written(result, width.div_ceil(4)), Effect::Access(access))
}

/// The kind, the width, and whether a load leaves half of its register alone.
fn flat_operation(code: Encoded, opcode: u32) -> Option<(AccessKind, u32, bool)> {
    let nth = |first: u32, widths: &[u32]| widths[(opcode - first) as usize];
    Some(match (code.generation, opcode) {
        (Gfx9 | Gfx11 | Gfx12, 16..=23) => (Load, nth(16, &[1, 1, 2, 2, 4, 8, 12, 16]), false),
        (Gfx10, 8..=15) => (Load, nth(8, &[1, 1, 2, 2, 4, 8, 16, 12]), false),
        (Gfx9 | Gfx10, 32..=37) => (Load, nth(32, &[1, 1, 1, 1, 2, 2]), true),
        (Gfx11 | Gfx12, 30..=35) => (Load, nth(30, &[1, 1, 2, 1, 1, 2]), true),
        (Gfx9, 24..=31) => (Store, nth(24, &[1, 1, 2, 2, 4, 8, 12, 16]), false),
        (Gfx10, 24..=31) => (Store, nth(24, &[1, 1, 2, 2, 4, 8, 16, 12]), false),
        (Gfx11 | Gfx12, 24..=29) => (Store, nth(24, &[1, 2, 4, 8, 12, 16]), false),
        (Gfx11 | Gfx12, 36 | 37) => (Store, nth(36, &[1, 2]), false),
        (Gfx9, 64..=78 | 82) | (Gfx10, 48..=64) | (Gfx11 | Gfx12, 51..=64 | 80..=82 | 86 | 89 | 90) => {
            (Atomic, 4, false)
        }
        (Gfx9, 79..=81 | 96..=108) | (Gfx10, 80..=96) | (Gfx11 | Gfx12, 65..=77) => (Atomic, 8, false),
        _ => return None,
    })
}

/// The segment and the opcode of a flat, global or scratch instruction.
pub fn flat_form(code: Encoded) -> (u32, u32) {
    let (high, low) = code.pick([(15, 14), (15, 14), (17, 16), (25, 24)]);
    (code.field(high, low), if code.generation == Gfx12 { code.field(21, 14) } else { code.field(24, 18) })
}

/// The flat, global and scratch instructions.
pub fn flat(code: Encoded) -> (Writes, Effect) {
    let is_gfx12 = code.generation == Gfx12;
    let field = |places: [(u32, u32); 4]| code.field(code.pick(places).0, code.pick(places).1);
    let (segment, opcode) = flat_form(code);
    let returns = field([(16, 16), (16, 16), (14, 14), (52, 52)]) == 1;
    let (result, vector, scalar) = match is_gfx12 {
        true => (code.operand(39, 32), code.operand(71, 64), code.operand(6, 0)),
        false => (code.operand(63, 56), code.operand(39, 32), code.operand(54, 48)),
    };
    let (result, vector) = (FIRST_VECTOR + result, FIRST_VECTOR + vector);
    let Some((kind, width, is_partial)) = flat_operation(code, opcode) else {
        return match (code.generation, opcode) {
            (Gfx12, 43 | 44 | 79) => (Writes::NOTHING, Effect::Other),
            // These copy to LDS.
            (Gfx9, 38..=42 | 125 | 126) => (Writes::NOTHING, Effect::OtherAccess),
            _ => (Writes::of(result, 32), Effect::OtherAccess),
        };
    };
    let has_result = kind == Load || kind == Atomic && returns;
    let writes = Writes::of(result, if has_result { width.div_ceil(4) as u16 } else { 0 });
    let goes_to_lds = code.generation <= Gfx10 && code.field(13, 13) == 1;
    if goes_to_lds || segment != FLAT && segment != GLOBAL {
        return (writes, Effect::OtherAccess);
    }
    let offset = match (code.generation, segment) {
        (Gfx12, _) => signed(code, 95, 72),
        (_, FLAT) => field([(11, 0), (10, 0), (11, 0), (11, 0)]) as i32,
        (Gfx10, _) => signed(code, 11, 0),
        _ => signed(code, 12, 0),
    };
    let has_base = segment == GLOBAL && scalar != NO_BASE && !code.is_null(scalar);
    let (base, index) = if has_base { (scalar, Some(vector)) } else { (vector, None) };
    let goes_to_accumulator = code.generation == Gfx9 && code.field(55, 55) == 1;
    let result = Some(result).filter(|_| has_result && !is_partial && !goes_to_accumulator);
    (writes, Effect::Access(Access { kind, width, base, index, offset, result, is_scalar: false }))
}

/// Those of LDS.
pub fn shared(code: Encoded) -> (Writes, Effect) {
    let words = match if code.generation == Gfx9 { code.field(24, 17) } else { code.field(25, 18) } {
        0x00..=0x1f | 0x40..=0x54 | 0xde | 0xdf => 0,
        0x20..=0x2d | 0x30..=0x36 | 0x39..=0x3f => 1,
        0x2e | 0x2f | 0x37 | 0x38 | 0x76 => 2,
        _ => 4,
    };
    // These also move a stack pointer, which is their address.
    let is_ray_stack = matches!((code.generation, code.field(25, 18)), (Gfx11, 0xad) | (Gfx12, 0xe0..=0xe2));
    (if is_ray_stack { Writes::VECTORS } else { Writes::of(FIRST_VECTOR + code.operand(63, 56), words) }, Effect::Other)
}

pub fn buffer(code: Encoded) -> (Writes, Effect) {
    let (opcode, data) = match code.generation {
        Gfx12 => (code.field(21, 14), code.operand(39, 32)),
        _ => (code.field(code.pick([24, 25, 25, 25]), 18), code.operand(47, 40)),
    };
    // A load can add a word of status.
    (Writes::of(FIRST_VECTOR + data, if matches!(opcode, 4..=7 | 0x18..=0x1d) { 0 } else { 5 }), Effect::OtherAccess)
}
