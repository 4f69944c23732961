//! Writes the instructions that are decoded as llvm-objdump does. One with a modifier gets no text.

use super::opcodes::{Row, SAVE_EXEC, SCALAR_BINARY, SCALAR_UNARY, VECTOR};
use super::{Access, AccessKind, EXEC, Effect, Encoded, FIRST_VECTOR, Formula, Instruction, Operand, VCC, memory};
use crate::isa::amdgcn::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12};

/// The tables have gfx9's names. From these generations on, a part of a name is written otherwise.
const RENAMED: [(Generation, &str, &str); 15] = [
    (Gfx10, "v_add_u32", "v_add_nc_u32"),
    (Gfx10, "v_sub_u32", "v_sub_nc_u32"),
    (Gfx10, "v_subrev_u32", "v_subrev_nc_u32"),
    (Gfx10, "v_addc_co", "v_add_co_ci"),
    (Gfx10, "v_subb_co", "v_sub_co_ci"),
    (Gfx10, "v_subbrev_co", "v_subrev_co_ci"),
    (Gfx11, "andn2", "and_not1"),
    (Gfx12, "s_add_u32", "s_add_co_u32"),
    (Gfx12, "s_sub_u32", "s_sub_co_u32"),
    (Gfx12, "s_add_i32", "s_add_co_i32"),
    (Gfx12, "s_sub_i32", "s_sub_co_i32"),
    (Gfx12, "s_addc_", "s_add_co_ci_"),
    (Gfx12, "s_subb_", "s_sub_co_ci_"),
    (Gfx12, "v_mad_u64", "v_mad_co_u64"),
    (Gfx12, "v_mad_i64", "v_mad_co_i64"),
];

const BRANCHES: [&str; 6] = ["scc0", "scc1", "vccz", "vccnz", "execz", "execnz"];

impl Instruction {
    /// The text of the one at the start of `code`.
    pub fn spell(generation: Generation, lanes: u32, code: &[u8]) -> Option<String> {
        let (encoded, decoded) = (Encoded::new(generation, lanes, code)?.0, Self::decode(generation, lanes, code)?);
        let text = match (encoded.field(31, 23), &decoded.effect) {
            (0x17f, _) => control(encoded),
            (0x17d, _) => scalar_unary(encoded),
            (0x100..0x160, _) => scalar_binary(encoded),
            (0x160, _) => {
                Some(format!("s_movk_i32 {}, {}", encoded.name(encoded.operand(22, 16), 1)?, short(encoded, true)))
            }
            (_, Effect::Access(access)) if access.is_scalar => scalar_load(encoded, access),
            (_, Effect::Access(access)) => flat(encoded, access),
            (..0x100, Effect::Compute(_)) => short_vector(encoded),
            (0x1a0..0x1b0, Effect::Compute(all)) if all.len() == 1 => long_vector(encoded),
            _ => None,
        }?;
        let renamed = RENAMED.iter().filter(|(since, ..)| generation >= *since);
        Some(renamed.fold(text, |text, (_, old, new)| text.replacen(old, new, 1)))
    }
}

impl Access {
    /// The runs of registers that its address is made of, each with its name.
    pub fn address_registers(self) -> impl Iterator<Item = (String, (Operand, u16))> {
        let runs = [Some((self.base, 2)), self.index.map(|index| (index, 1))].into_iter().flatten();
        runs.filter_map(|(first, words)| Some((run(first, words)?, (first, words))))
    }
}

/// `v2` or `s[4:5]`
fn run(first: Operand, words: u16) -> Option<String> {
    let (prefix, number) = match first {
        FIRST_VECTOR.. if first + words <= 2 * FIRST_VECTOR => ('v', first - FIRST_VECTOR),
        _ if first + words <= 102 && first.is_multiple_of(words.next_power_of_two().min(4)) => ('s', first),
        _ => return None,
    };
    Some(if words == 1 { format!("{prefix}{number}") } else { format!("{prefix}[{number}:{}]", number + words - 1) })
}

impl Encoded {
    fn name(self, operand: Operand, words: u16) -> Option<String> {
        Some(match (operand, words) {
            (VCC, 1) => "vcc_lo".to_owned(),
            (VCC, 2) => "vcc".to_owned(),
            (EXEC, 1) => "exec_lo".to_owned(),
            (EXEC, 2) => "exec".to_owned(),
            _ if self.is_null(operand) && self.generation > Gfx9 => "null".to_owned(),
            (128..=192, _) => (operand - 128).to_string(),
            (193..=208, _) => (192 - i32::from(operand)).to_string(),
            // It writes some as the inline constants that they equal, floats among them.
            (255, _) if self.literal > 64 && self.literal << 9 != 0 && self.literal < 0xffff_fff0 && words == 1 => {
                format!("{:#x}", self.literal)
            }
            _ => return run(operand, words),
        })
    }

    fn row(self, table: &'static [Row], opcode: u16) -> Option<&'static Row> {
        table.iter().find(|row| self.pick(row.opcodes) == opcode)
    }

    /// The result and the operands, in their order in the encoding. `mask` stands after the result, or last.
    fn with_operands(
        self,
        row: &Row,
        name: &str,
        result: Operand,
        operands: &[Operand],
        carry: Option<Operand>,
    ) -> Option<String> {
        let is_wide = row.bits == 64;
        let words = |position: usize| match (row.formula, row.order.iter().position(|&at| at == position)) {
            (Formula::Select | Formula::AddCarry | Formula::SubtractBorrow, _) if position == 2 => self.mask_words,
            (Formula::ShiftLeft | Formula::ShiftRight { .. } | Formula::ShiftAdd, Some(1)) => 1,
            (Formula::MultiplyAdd { .. }, Some(0 | 1)) => 1,
            _ => 1 + u16::from(is_wide),
        };
        let sources = operands.iter().enumerate().map(|(position, &operand)| self.name(operand, words(position)));
        let results = [self.name(result, 1 + u16::from(is_wide))]
            .into_iter()
            .chain(carry.map(|it| self.name(it, self.mask_words)));
        Some(format!("{name} {}", results.chain(sources).collect::<Option<Vec<_>>>()?.join(", ")))
    }
}

/// The immediate of 16 bits.
fn short(code: Encoded, is_hex: bool) -> String {
    let number = code.field(15, 0);
    if is_hex || number > 64 { format!("{number:#x}") } else { number.to_string() }
}

fn control(code: Encoded) -> Option<String> {
    let (opcode, number, is_late) = (code.field(22, 16), code.field(15, 0), code.generation >= Gfx11);
    Some(match (opcode, is_late) {
        (0, _) => format!("s_nop {}", short(code, false)),
        (1, false) | (48, true) if number == 0 => "s_endpgm".to_owned(),
        (2, false) | (32, true) => format!("s_branch {number}"),
        (4..=9, false) => format!("s_cbranch_{} {number}", BRANCHES[opcode as usize - 4]),
        (33..=38, true) => format!("s_cbranch_{} {number}", BRANCHES[opcode as usize - 33]),
        (18, false) | (16, true) => format!("s_trap {}", short(code, false)),
        (12, false) | (9, true) => return wait(code),
        (64 | 65, _) if code.generation == Gfx12 => {
            format!("s_wait_{}cnt {number:#x}", ["load", "store"][opcode as usize - 64])
        }
        (70 | 71, _) if code.generation == Gfx12 => {
            format!("s_wait_{}cnt {number:#x}", ["ds", "km"][opcode as usize - 70])
        }
        _ => return None,
    })
}

/// A counter at its greatest is not waited for.
fn wait(code: Encoded) -> Option<String> {
    let counters = match code.generation {
        Gfx9 => [(code.field(15, 14) << 4 | code.field(3, 0), 63), (code.field(6, 4), 7), (code.field(11, 8), 15)],
        Gfx10 => [(code.field(15, 14) << 4 | code.field(3, 0), 63), (code.field(6, 4), 7), (code.field(13, 8), 63)],
        Gfx11 | Gfx12 => [(code.field(15, 10), 63), (code.field(2, 0), 7), (code.field(9, 4), 63)],
    };
    let awaited = ["vmcnt", "expcnt", "lgkmcnt"].into_iter().zip(counters).filter(|(_, (count, most))| count < most);
    let text: String = awaited.map(|(name, (count, _))| format!(" {name}({count})")).collect();
    (!text.is_empty()).then(|| format!("s_waitcnt{text}"))
}

fn scalar_unary(code: Encoded) -> Option<String> {
    let (opcode, result, source) = (code.operand(15, 8), code.operand(22, 16), code.operand(7, 0));
    match opcode.wrapping_sub(code.pick([28, 31, 71, 71])) {
        0 if source == 0 => Some(format!("s_getpc_b64 {}", run(result, 2)?)),
        1 if result == 0 => Some(format!("s_setpc_b64 {}", run(source, 2)?)),
        2 => Some(format!("s_swappc_b64 {}, {}", run(result, 2)?, run(source, 2)?)),
        _ => {
            let row = code.row(SCALAR_UNARY, opcode).or_else(|| code.row(SAVE_EXEC, opcode))?;
            code.with_operands(row, row.name, result, &[source], None)
        }
    }
}

fn scalar_binary(code: Encoded) -> Option<String> {
    let row = code.row(SCALAR_BINARY, code.operand(29, 23))?;
    code.with_operands(row, row.name, code.operand(22, 16), &[code.operand(7, 0), code.operand(15, 8)], None)
}

fn vector(
    code: Encoded,
    opcode: u16,
    suffix: &str,
    [result, mask]: [Operand; 2],
    operands: [Operand; 3],
) -> Option<String> {
    if opcode < 0x100 {
        return comparison(code, opcode, suffix, mask, operands);
    }
    let row = code.row(VECTOR, opcode)?;
    let has_carry = matches!(row.formula, Formula::AddCarry | Formula::SubtractBorrow)
        || row.name.starts_with("v_mad_") && row.bits == 64;
    let has_both_encodings = opcode < code.pick([0x1c0, 0x140, 0x200, 0x200]) || row.formula == Formula::Move;
    let name = format!("{}{}", row.name, if has_both_encodings { suffix } else { "" });
    code.with_operands(row, &name, FIRST_VECTOR + result, &operands[..row.order.len()], has_carry.then_some(mask))
}

/// The decoder has found it to be of 32-bit integers. Those that set EXEC are not written.
fn comparison(code: Encoded, opcode: u16, suffix: &str, mask: Operand, operands: [Operand; 3]) -> Option<String> {
    let kind =
        code.pick([[0xc8, 0xc0], [0xc0, 0x80], [0x48, 0x40], [0x48, 0x40]]).iter().position(|&it| it == opcode & !7)?;
    let relation = ["lt", "eq", "le", "gt", "ne", "ge"].get(usize::from(opcode % 8).checked_sub(1)?)?;
    let [mask, left, right] =
        [code.name(mask, code.mask_words)?, code.name(operands[0], 1)?, code.name(operands[1], 1)?];
    Some(format!("v_cmp_{relation}_{}32{suffix} {mask}, {left}, {right}", ["u", "i"][kind]))
}

fn short_vector(code: Encoded) -> Option<String> {
    let operands = [code.operand(8, 0), FIRST_VECTOR + code.operand(16, 9), VCC];
    vector(code, super::vector::short_opcode(code), "_e32", [code.operand(24, 17), VCC], operands)
}

fn long_vector(code: Encoded) -> Option<String> {
    let (opcode, result) = (code.operand(25, 16), code.operand(7, 0));
    let operands = [code.operand(40, 32), code.operand(49, 41), code.operand(58, 50)];
    let has_literal = operands.contains(&255) && code.generation == Gfx9;
    let is_packed = code.generation == Gfx9 && code.field(31, 23) == 0x1a7;
    let mask = if opcode < 0x100 { result } else { code.operand(14, 8) };
    vector(code, opcode, "_e64", [result, mask], operands).filter(|_| !has_literal && !is_packed)
}

/// `dwordx2`, or from gfx11 on `b64`.
fn words_name(code: Encoded, width: u32) -> String {
    match width {
        _ if code.generation >= Gfx11 => format!("b{}", 8 * width),
        4 => "dword".to_owned(),
        _ => format!("dwordx{}", width / 4),
    }
}

fn scalar_load(code: Encoded, access: &Access) -> Option<String> {
    let cache_bits = match code.generation {
        Gfx9 => code.field(16, 14),
        Gfx10 | Gfx11 => code.field(17, 13),
        Gfx12 => code.field(25, 19),
    };
    let offset = match (access.index, access.offset) {
        _ if cache_bits != 0 || access.width < 4 => return None,
        (None, 0) if code.generation == Gfx10 || code.generation == Gfx11 => "null".to_owned(),
        (None, offset) => format!("{}{:#x}", if offset < 0 { "-" } else { "" }, offset.unsigned_abs()),
        (Some(_), _) => return None,
    };
    let result = run(access.result?, (access.width / 4) as u16)?;
    Some(format!("s_load_{} {result}, {}, {offset}", words_name(code, access.width), run(access.base, 2)?))
}

fn flat(code: Encoded, access: &Access) -> Option<String> {
    let cache_bits = match code.generation {
        Gfx9 => code.field(17, 16) | code.field(25, 25) | code.field(55, 55),
        Gfx10 => code.field(17, 16) | code.field(12, 12) | code.field(55, 55),
        Gfx11 => code.field(15, 13) | code.field(55, 55),
        Gfx12 => code.field(54, 49),
    };
    let (segment, opcode) = memory::flat_form(code);
    let (words, is_signed) = (access.width.div_ceil(4) as u16, opcode % 2 == 1);
    let data = FIRST_VECTOR + if code.generation == Gfx12 { code.operand(62, 55) } else { code.operand(47, 40) };
    let address = run(access.index.unwrap_or(access.base), if access.index.is_some() { 1 } else { 2 })?;
    let narrow =
        |old: [&str; 2]| if code.generation >= Gfx11 { None } else { Some(old[access.width as usize - 1].to_owned()) };
    let (operation, ty, operands) = match access.kind {
        _ if cache_bits != 0 => return None,
        AccessKind::Load => {
            let ty = match access.width {
                4.. => words_name(code, access.width),
                _ if is_signed => narrow(["sbyte", "sshort"]).unwrap_or(format!("i{}", 8 * access.width)),
                _ => narrow(["ubyte", "ushort"]).unwrap_or(format!("u{}", 8 * access.width)),
            };
            ("load", ty, [run(access.result?, words)?, address])
        }
        // These store the upper half of their register.
        AccessKind::Store if access.width < 4 && if code.generation >= Gfx11 { opcode > 29 } else { is_signed } => {
            return None;
        }
        AccessKind::Store => {
            let ty = if access.width < 4 { narrow(["byte", "short"]) } else { None };
            ("store", ty.unwrap_or_else(|| words_name(code, access.width)), [address, run(data, words)?])
        }
        AccessKind::Atomic if opcode == code.pick([66, 50, 53, 53]) => {
            ("atomic", code.pick(["add", "add", "add_u32", "add_u32"]).to_owned(), [address, run(data, 1)?])
        }
        AccessKind::Atomic => return None,
    };
    let (segment, base) = match (segment, access.index) {
        (memory::FLAT, _) => ("flat", String::new()),
        (_, None) => ("global", ", off".to_owned()),
        (_, Some(_)) => ("global", format!(", {}", run(access.base, 2)?)),
    };
    let offset = if access.offset == 0 { String::new() } else { format!(" offset:{}", access.offset) };
    Some(format!("{segment}_{operation}_{ty} {}{base}{offset}", operands.join(", ")))
}
