//! Moves, integer arithmetic and predicates.

use super::speller::{Speller, Style, signed_hex};
use crate::isa::sass::registers::{PT, Predicate};
use crate::isa::sass::word::Generation::{Sm75, Sm90, Sm100, Sm120};
use crate::isa::sass::word::{DESTINATION, PREDICATE_INPUT, PREDICATE_RESULTS, SOURCE_A, SOURCE_B, SOURCE_C};

const EXTENDED: u32 = 74;

/// `.X` inverts a term where it would else negate it.
fn term(is_extended: bool) -> Style {
    Style::Negatable(if is_extended { '~' } else { '-' })
}

/// These have other meanings for the forms that swap b and c.
fn second_of_two(text: &mut Speller<'_>, style: Style, words: u8) -> Option<()> {
    (!text.is_swapped()).then(|| text.b(style, words))?
}

pub fn copy(text: &mut Speller<'_>) -> Option<()> {
    let (form, is_uniform) = (text.word.form(), text.word.is_uniform);
    let is_wide = form == 2 || matches!(form, 1 | 6) && text.is_from(Sm120) && text.bit(80);
    text.modifier(if is_wide { ".64" } else { "" });
    text.destination();
    match (form, is_uniform) {
        (2, _) => {
            let number = text.signed(24, 64);
            return {
                text.push(format!("{number:#x}"));
                Some(())
            };
        }
        (4, true) => {
            return {
                text.hex(32, 32);
                Some(())
            };
        }
        (6, true) => return text.expect(91, 1, 1).map(|()| text.source(SOURCE_B, 1 + u8::from(is_wide))),
        _ => second_of_two(text, Style::Bits, 1 + u8::from(is_wide))?,
    }
    text.expect(72, 4, 0xf)
}

fn special_register(text: &mut Speller<'_>) -> Option<()> {
    let name = match text.field(72, 8) {
        0 => "SR_LANEID",
        0x21 => "SR_TID.X",
        0x22 => "SR_TID.Y",
        0x23 => "SR_TID.Z",
        0x25 => "SR_CTAID.X",
        0x26 => "SR_CTAID.Y",
        0x27 => "SR_CTAID.Z",
        0x2f if text.is_from(Sm90) => "SR_SWINHI",
        0x38 => "SR_EQMASK",
        0x39 => "SR_LTMASK",
        0x3a => "SR_LEMASK",
        0x3b => "SR_GTMASK",
        0x3c => "SR_GEMASK",
        0x50 => "SR_CLOCKLO",
        0x52 => "SR_GLOBALTIMERLO",
        0x88 if text.is_from(Sm90) => "SR_CgaCtaId",
        0xff => "SRZ",
        _ => return None,
    };
    text.push(name);
    Some(())
}

pub fn read_special(text: &mut Speller<'_>) -> Option<()> {
    text.destination();
    special_register(text)
}

pub fn read_special_pair(text: &mut Speller<'_>) -> Option<()> {
    text.choice(80, 1, ".32|")?;
    read_special(text)
}

pub fn to_uniform(text: &mut Speller<'_>) -> Option<()> {
    text.optional_result(PREDICATE_RESULTS[0]);
    let destination = text.register(DESTINATION, true, 0);
    text.push(destination);
    text.a(Style::Bits, 1);
    Some(())
}

/// From sm_100 on, carries that go nowhere are written too.
fn carries_out(text: &mut Speller<'_>) -> Option<()> {
    if text.is_from(Sm100) {
        PREDICATE_RESULTS.into_iter().for_each(|field| text.predicate_result(field));
        return Some(());
    }
    let [first, second] = PREDICATE_RESULTS.map(|field| text.optional_result(field));
    (first || !second).then_some(())
}

pub fn add3(text: &mut Speller<'_>) -> Option<()> {
    let is_wide = text.word.bits(0, 9) == 0x097;
    text.modifier(if is_wide { ".64" } else { "" });
    let (is_extended, words) = (text.flag(EXTENDED, ".X"), 1 + u8::from(is_wide));
    text.destination();
    carries_out(text)?;
    text.a(term(is_extended), words);
    second_of_two(text, term(is_extended), words)?;
    text.c(term(is_extended), words)?;
    text.carry(PREDICATE_INPUT, is_extended)?;
    text.carry(77, is_extended)
}

pub fn add2(text: &mut Speller<'_>) -> Option<()> {
    let (words, is_extended) = (1 + u8::from(text.flag(73, ".64")), text.flag(EXTENDED, ".X"));
    text.destination();
    text.optional_result(PREDICATE_RESULTS[0]);
    text.a(term(is_extended), words);
    second_of_two(text, term(is_extended), words)?;
    text.carry(PREDICATE_INPUT, is_extended)
}

pub fn vector_add(text: &mut Speller<'_>) -> Option<()> {
    text.destination();
    text.a(Style::Bits, 1);
    second_of_two(text, if text.word.form() == 4 { Style::Bits } else { term(false) }, 1)
}

/// nvdisasm has other names for a product that is only a move, a sum or a shift.
fn product_alias(text: &Speller<'_>) -> &'static str {
    let word = text.word;
    let is_zero = |start| word.general(start).is_none();
    let (b_is_zero, c_is_zero) = match word.form() {
        1 => (is_zero(SOURCE_B), is_zero(SOURCE_C)),
        2 | 3 => (is_zero(SOURCE_C), false),
        _ => (false, is_zero(SOURCE_C)),
    };
    match (word.form() == 4).then(|| word.bits(32, 32)) {
        _ if word.is_uniform || word.has_uniform_operand() || word.bit(EXTENDED) => "",
        _ if is_zero(SOURCE_A) || b_is_zero => ".MOV",
        Some(0) => ".MOV",
        Some(1) if c_is_zero => ".MOV",
        Some(1) => ".IADD",
        Some(factor) if c_is_zero && factor.is_power_of_two() && factor != 1 << 16 && factor != 1 << 31 => ".SHL",
        _ => "",
    }
}

pub fn multiply(text: &mut Speller<'_>) -> Option<()> {
    let kind = text.word.bits(0, 2);
    text.modifier([product_alias(text), ".WIDE", "", ".HI"][kind as usize]);
    text.choice(73, 1, ".U32|")?;
    let is_extended = text.flag(EXTENDED, ".X");
    text.destination();
    if kind == 0 {
        text.expect(PREDICATE_RESULTS[0], 3, PT.into())?
    } else {
        _ = text.optional_result(PREDICATE_RESULTS[0])
    }
    text.a(Style::Signed, 1);
    text.b(Style::Signed, 1)?;
    text.c(term(is_extended), if kind == 0 { 1 } else { 2 })?;
    text.carry(PREDICATE_INPUT, is_extended)
}

pub fn shift_add(text: &mut Speller<'_>) -> Option<()> {
    let (is_high, is_extended) = (text.flag(80, ".HI"), text.flag(EXTENDED, ".X"));
    let extends = is_high && text.flag(73, ".SX32");
    text.destination();
    text.optional_result(PREDICATE_RESULTS[0]);
    text.a(term(is_extended), 1);
    let is_immediate_or_swapped = text.word.form() == 4 || text.is_swapped();
    text.b(if is_immediate_or_swapped { Style::Bits } else { term(is_extended) }, 1)?;
    if is_high && !extends {
        text.c(Style::Bits, 1)?
    } else {
        (!text.is_swapped()).then(|| text.field(SOURCE_C, 8)).map(drop)?
    }
    text.hex(75, 5);
    text.carry(PREDICATE_INPUT, is_extended)
}

fn three_words(text: &mut Speller<'_>) -> Option<()> {
    text.destination();
    text.a(Style::Bits, 1);
    text.b(Style::Bits, 1)?;
    text.c(Style::Bits, 1)
}

pub fn logic(text: &mut Speller<'_>) -> Option<()> {
    text.modifier(".LUT");
    text.optional_result(PREDICATE_RESULTS[0]);
    three_words(text)?;
    text.hex(72, 8);
    text.predicate(PREDICATE_INPUT);
    Some(())
}

pub fn funnel(text: &mut Speller<'_>) -> Option<()> {
    text.choice(76, 1, ".L|.R")?;
    text.flag(75, ".W");
    text.choice(73, 2, ".S64|.U64|.S32|.U32")?;
    text.flag(80, ".HI");
    three_words(text)
}

pub fn permute(text: &mut Speller<'_>) -> Option<()> {
    three_words(text)
}

fn two_words(text: &mut Speller<'_>, style: Style) -> Option<()> {
    text.destination();
    text.a(style, 1);
    second_of_two(text, style, 1)
}

pub fn select(text: &mut Speller<'_>) -> Option<()> {
    (!text.word.is_uniform || text.word.form() != 6).then(|| two_words(text, Style::Bits))??;
    text.predicate(PREDICATE_INPUT);
    Some(())
}

pub fn extend(text: &mut Speller<'_>) -> Option<()> {
    text.choice(73, 1, ".U32|")?;
    two_words(text, Style::Bits)
}

pub fn extreme(text: &mut Speller<'_>) -> Option<()> {
    (!text.is_from(Sm120)).then(|| text.choice(73, 1, ".U32|"))??;
    two_words(text, Style::Signed)?;
    text.predicate(PREDICATE_INPUT);
    Some(())
}

pub fn vector_extreme(text: &mut Speller<'_>) -> Option<()> {
    text.choice(72, 1, if text.is_from(Sm120) { ".U32|.S32" } else { ".U32|" })?;
    text.expect(PREDICATE_RESULTS[0], 6, 0o77)?;
    text.destination();
    if text.word.generation == Sm100 {
        text.push("PT, PT");
    }
    text.a(Style::Signed, 1);
    second_of_two(text, Style::Signed, 1)?;
    text.predicate(PREDICATE_INPUT);
    Some(())
}

pub fn add_extreme(text: &mut Speller<'_>) -> Option<()> {
    text.choice(72, 1, ".U32|")?;
    text.destination();
    text.a(Style::Bits, 1);
    text.b(if text.word.form() == 4 { Style::Bits } else { term(false) }, 1)?;
    text.c(Style::Bits, 1)?;
    text.predicate(PREDICATE_INPUT);
    Some(())
}

/// `IABS`, `POPC` and `BREV`
pub fn one_word(text: &mut Speller<'_>) -> Option<()> {
    text.destination();
    (text.word.form() != 4).then(|| second_of_two(text, Style::Bits, 1))?
}

pub fn compare(text: &mut Speller<'_>) -> Option<()> {
    text.choice(76, 3, ".F|.LT|.EQ|.LE|.GT|.NE|.GE|.T")?;
    let is_wide = text.is_from(Sm120) && text.bit(80);
    text.choice(73, 1, if is_wide { ".U64|.S64" } else { ".U32|" })?;
    text.choice(74, 2, ".AND|.OR|.XOR")?;
    let (is_extended, words) = (text.flag(72, ".EX"), 1 + u8::from(is_wide));
    PREDICATE_RESULTS.into_iter().for_each(|field| text.predicate_result(field));
    text.a(Style::Signed, words);
    second_of_two(text, Style::Signed, words)?;
    text.predicate(PREDICATE_INPUT);
    (is_extended == (text.field(68, 4) != u32::from(PT))).then(|| text.optional_predicate(68))
}

pub fn predicate_logic(text: &mut Speller<'_>) -> Option<()> {
    (text.word.bits(0, 7) == 0x1c).then(|| text.modifier(".LUT"))?;
    PREDICATE_RESULTS.into_iter().for_each(|field| text.predicate_result(field));
    [PREDICATE_INPUT, 77].into_iter().for_each(|field| text.predicate(field));
    let uniform = text.is_from(Sm75) && text.bit(67) || text.word.is_uniform;
    text.field(68, 4);
    text.push_predicate(Predicate { uniform, ..text.word.predicate(68) });
    let table = text.field(72, 5) << 3 | text.field(64, 3);
    text.push(signed_hex(table.into()));
    text.hex(16, 8);
    Some(())
}

pub fn shuffle(text: &mut Speller<'_>) -> Option<()> {
    text.choice(58, 2, ".IDX|.UP|.DOWN|.BFLY")?;
    text.predicate_result(PREDICATE_RESULTS[0]);
    text.destination();
    text.source(SOURCE_A, 1);
    let form = text.word.form();
    if matches!(form, 4 | 7) {
        text.hex(53, 5)
    } else {
        text.source(SOURCE_B, 1)
    }
    if matches!(form, 2 | 7) {
        text.hex(40, 13)
    } else {
        text.source(SOURCE_C, 1)
    }
    Some(())
}

pub fn vote(text: &mut Speller<'_>) -> Option<()> {
    text.choice(72, 2, ".ALL|.ANY|.EQ")?;
    if text.field(DESTINATION, 8) != 0xff {
        text.destination();
    }
    text.predicate_result(PREDICATE_RESULTS[0]);
    text.predicate(PREDICATE_INPUT);
    Some(())
}
