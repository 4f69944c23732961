//! Scalar arithmetic, branches and waits.

use super::opcodes::{SAVE_EXEC, SCALAR_BINARY, SCALAR_UNARY};
use super::{Computation, EXEC, Effect, Encoded, Flow, Formula, Operand, SCC, Source, Taken, Writes};
use crate::isa::amdgcn::Generation::{Gfx9, Gfx10, Gfx11, Gfx12};
use crate::isa::amdgcn::LINK;

// The top nine bits.
const UNARY: u32 = 0x17d;
const COMPARE: u32 = 0x17e;
const CONTROL: u32 = 0x17f;
const FIRST_WITH_CONSTANT: u32 = 0x160;

pub fn flow(code: Encoded) -> Flow {
    let branch = |taken| Flow::Branch { offset: 4 * i32::from(code.words[0] as i16), taken };
    match (code.field(31, 23), code.generation, code.field(22, 16)) {
        (CONTROL, Gfx9 | Gfx10, 2) | (CONTROL, Gfx11 | Gfx12, 32) => branch(Taken::Always),
        (CONTROL, Gfx9 | Gfx10, 8) | (CONTROL, Gfx11 | Gfx12, 37) => branch(Taken::IfNoLaneIsActive),
        (CONTROL, Gfx9 | Gfx10, 4..=9 | 23..=26) | (CONTROL, Gfx11 | Gfx12, 33..=42) => branch(Taken::Sometimes),
        (CONTROL, Gfx9 | Gfx10, 1 | 27 | 30 | 31) | (CONTROL, Gfx11 | Gfx12, 31 | 48..=50) => Flow::End,
        (UNARY, ..) => match (code.generation, code.field(15, 8)) {
            (Gfx9, 29) | (Gfx10, 32) | (Gfx11 | Gfx12, 72) if code.field(7, 0) == u32::from(LINK) => Flow::End,
            (Gfx9, 29 | 31 | 46) | (Gfx10, 32 | 34) | (Gfx11 | Gfx12, 72 | 74) => Flow::Unknown,
            _ => Flow::Next,
        },
        // Indexed vector registers, forks, and loops over half a wave.
        (COMPARE, Gfx9, 17) | (0x129 | 0x12b | 0x170, Gfx9, _) => Flow::Unknown,
        (0x17b | 0x17c, Gfx10, _) | (0x176 | 0x177, Gfx11, _) => Flow::Unknown,
        _ => Flow::Next,
    }
}

pub fn decode(code: Encoded) -> (Writes, Effect) {
    let (result, first, second) = (code.operand(22, 16), code.operand(7, 0), code.operand(15, 8));
    match code.field(31, 23) {
        CONTROL => (Writes::NOTHING, if awaits_scalar_loads(code) { Effect::AwaitScalarLoads } else { Effect::Other }),
        COMPARE => (Writes::of(SCC, 1), Effect::Other),
        UNARY => unary(code, second, result, first),
        FIRST_WITH_CONSTANT.. => with_constant(code, result),
        _ => match code.look_up(SCALAR_BINARY, code.operand(29, 23), result, SCC, [first, second, SCC]) {
            Some(found) => computing(code, vec![found]),
            None => not_followed(code, result, is_wide_binary(code)),
        },
    }
}

fn awaits_scalar_loads(code: Encoded) -> bool {
    match (code.generation, code.field(22, 16)) {
        (Gfx9, 12) => code.field(11, 8) == 0,
        (Gfx10, 12) => code.field(13, 8) == 0,
        (Gfx11, 9) => code.field(9, 4) == 0,
        (Gfx12, 71) => code.field(15, 0) == 0,
        _ => false,
    }
}

fn is_wide_binary(code: Encoded) -> bool {
    matches!(
        (code.generation, code.field(29, 23)),
        (Gfx9, 11 | 21 | 23 | 25 | 27 | 35 | 39 | 40)
            | (Gfx10, 11 | 23 | 25 | 27 | 29 | 37 | 41 | 42)
            | (Gfx11 | Gfx12, 29 | 31 | 33 | 37 | 40 | 41 | 43 | 49)
    )
}

fn unary(code: Encoded, opcode: u16, result: Operand, source: Operand) -> (Writes, Effect) {
    if let Some(copy) = code.look_up(SCALAR_UNARY, opcode, result, SCC, [source; 3]) {
        return computing(code, vec![copy]);
    } else if let Some(mask) = code.look_up(SAVE_EXEC, opcode, EXEC, SCC, [source, EXEC, EXEC]) {
        let sources = [Source::Register(EXEC), Source::Integer(0), Source::Integer(0)];
        return computing(code, vec![Computation { formula: Formula::Move, result, sources, ..mask }, mask]);
    }
    match (code.generation, opcode) {
        (Gfx9, 30) | (Gfx10, 33) | (Gfx11 | Gfx12, 73) => CALL,
        // These index their result.
        (Gfx9, 44 | 45) | (Gfx10, 48 | 49 | 73) | (Gfx11 | Gfx12, 66..=68) => (Writes::EVERYTHING, Effect::Other),
        (Gfx9, 36..=39 | 51..=54) | (Gfx10, 40..=43 | 55..=58 | 64..=71) | (Gfx11 | Gfx12, 38..=55) => {
            (not_followed(code, result, true).0.union(Writes::of(EXEC, 2)), Effect::Other)
        }
        _ => not_followed(code, result, true),
    }
}

fn with_constant(code: Encoded, result: Operand) -> (Writes, Effect) {
    let (constant, zero) = (Source::Integer((code.words[0] as i16).into()), Source::Integer(0));
    let compute =
        |formula, sources| computing(code, vec![Computation { formula, wide: false, result, carry: None, sources }]);
    // gfx10 put one more opcode before the arithmetic.
    match code.field(27, 23) + u32::from(code.generation == Gfx9) {
        _ if code.field(27, 23) == 0 => compute(Formula::Move, [constant, zero, zero]),
        _ if code.field(27, 23) == code.pick([21, 22, 20, 20]) => CALL,
        3..=14 => (Writes::of(SCC, 1), Effect::Other),
        15 => compute(Formula::Add, [code.source(result), constant, zero]),
        16 => compute(Formula::Multiply, [code.source(result), constant, zero]),
        _ => not_followed(code, result, false),
    }
}

const CALL: (Writes, Effect) = (Writes::EVERYTHING, Effect::OtherAccess);

fn computing(code: Encoded, mut all: Vec<Computation>) -> (Writes, Effect) {
    let writes = all.iter().fold(Writes::NOTHING, |writes, each| {
        let keeps_scc = matches!(each.formula, Formula::Move | Formula::Multiply | Formula::MultiplyHigh { .. });
        writes.union(code.written(each.result, 1 + u16::from(each.wide))).union(Writes::of(SCC, (!keeps_scc).into()))
    });
    all.retain(|each| !code.is_null(each.result));
    (writes, Effect::Compute(all))
}

/// A pair starts at an even register.
fn not_followed(code: Encoded, result: Operand, may_be_wide: bool) -> (Writes, Effect) {
    (
        code.written(result, 1 + u16::from(may_be_wide && result.is_multiple_of(2))).union(Writes::of(SCC, 1)),
        Effect::Other,
    )
}
