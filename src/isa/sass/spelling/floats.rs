//! Arithmetic on floats and doubles, and conversions.

use super::speller::{Speller, Style};
use crate::isa::sass::word::{PREDICATE_INPUT, PREDICATE_RESULTS, SOURCE_C};

const ROUNDING: &str = "|.RM|.RP|.RZ";

/// The style of its operands and their words. The opcodes of doubles follow those of floats.
fn precision(text: &Speller<'_>) -> (Style, u8) {
    if (0x28..=0x2b).contains(&text.word.bits(0, 9)) { (Style::Double, 2) } else { (Style::Single, 1) }
}

fn head(text: &mut Speller<'_>) -> Option<(Style, u8)> {
    let (style, words) = precision(text);
    if style == Style::Single {
        text.flag(80, ".FTZ");
    }
    text.choice(78, 2, ROUNDING)?;
    if style == Style::Single {
        text.flag(77, ".SAT");
    }
    text.destination();
    text.a(style, words);
    Some((style, words))
}

/// Its second operand stands where a product's addend would.
pub fn add(text: &mut Speller<'_>) -> Option<()> {
    match (head(text)?, text.word.form()) {
        ((Style::Double, words), 1) => text.c(Style::Double, words),
        ((style, words), _) => text.special_operand(style, words, 2),
    }
}

pub fn multiply(text: &mut Speller<'_>) -> Option<()> {
    let (style, words) = head(text)?;
    (style == Style::Double || text.field(84, 3) == 4).then(|| text.special_operand(style, words, 1))?
}

pub fn multiply_add(text: &mut Speller<'_>) -> Option<()> {
    let (style, words) = head(text)?;
    text.b(style, words)?;
    text.c(style, words)
}

/// `FSEL` and `FMNMX`
pub fn select(text: &mut Speller<'_>) -> Option<()> {
    text.flag(80, ".FTZ");
    text.destination();
    text.a(Style::Single, 1);
    text.special_operand(Style::Single, 1, 1)?;
    text.predicate(PREDICATE_INPUT);
    Some(())
}

pub fn compare(text: &mut Speller<'_>) -> Option<()> {
    let (style, words) = precision(text);
    text.choice(76, 4, "?|.LT|.EQ|.LE|.GT|.NE|.GE|.NUM|.NAN|.LTU|.EQU|.LEU|.GTU|.NEU|.GEU")?;
    if style == Style::Single {
        text.flag(80, ".FTZ");
    }
    text.choice(74, 2, ".AND|.OR|.XOR")?;
    PREDICATE_RESULTS.into_iter().for_each(|field| text.predicate_result(field));
    text.a(style, words);
    text.special_operand(style, words, if style == Style::Double { 2 } else { 1 })?;
    text.predicate(PREDICATE_INPUT);
    Some(())
}

fn only_operand(text: &mut Speller<'_>, style: Style, words: u8) -> Option<()> {
    text.destination();
    (!matches!(text.word.form(), 2 | 4)).then(|| text.special_operand(style, words, 1))?
}

pub fn function(text: &mut Speller<'_>) -> Option<()> {
    text.choice(74, 4, ".COS|.SIN|.EX2|.LG2|.RCP|.RSQ|.RCP64H|.RSQ64H|.SQRT|.TANH")?;
    only_operand(text, Style::Single, 1)
}

/// A field with the logarithm of a type's bytes.
fn size(text: &mut Speller<'_>, start: u32) -> Option<u8> {
    [1, 2].get(text.field(start, 2).checked_sub(2)? as usize).copied()
}

pub fn to_integer(text: &mut Speller<'_>) -> Option<()> {
    text.flag(80, ".FTZ");
    let (result, source) = (size(text, 75)?, size(text, 84)?);
    text.choice(72, 1, if result == 2 { ".U64|.S64" } else { ".U32|" })?;
    text.modifier(if source == 2 { ".F64" } else { "" });
    text.choice(78, 2, "|.FLOOR|.CEIL|.TRUNC")?;
    text.flag(77, ".NTZ");
    only_operand(text, Style::Single, source)
}

pub fn from_integer(text: &mut Speller<'_>) -> Option<()> {
    let (result, source) = (size(text, 75)?, size(text, 84)?);
    text.modifier(if result == 2 { ".F64" } else { "" });
    text.choice(74, 1, if source == 2 { ".U64|.S64" } else { ".U32|" })?;
    text.choice(78, 2, ROUNDING)?;
    only_operand(text, Style::Bits, source)
}

/// `I2FP`
pub fn from_word(text: &mut Speller<'_>) -> Option<()> {
    (size(text, 75)? == 1 && size(text, 84)? == 1).then(|| text.choice(74, 1, ".F32.U32|.F32.S32"))??;
    only_operand(text, Style::Bits, 1)
}

pub fn convert(text: &mut Speller<'_>) -> Option<()> {
    const FORMATS: &str = "?|.F16|.F32|.F64";
    text.choice(75, 2, FORMATS)?;
    let source = text.choice(84, 2, FORMATS).filter(|&source| source > 1)?;
    text.choice(78, 2, ROUNDING)?;
    only_operand(text, Style::Single, source as u8 - 1)
}

/// Compilers load a constant with `HFMA2 Rn, -RZ, RZ, high, low`. Its other forms are not written.
pub fn two_halves(text: &mut Speller<'_>) -> Option<()> {
    let has_product = text.field(24, 8) != 0xff || text.field(SOURCE_C, 8) != 0xff;
    (text.word.form() == 2 && !has_product && text.bit(72)).then_some(())?;
    text.modifier(if text.word.bits(0, 9) == 0x035 { ".MMA" } else { "" });
    text.destination();
    text.push("-RZ, RZ");
    [48, 32].into_iter().try_for_each(|start| text.half(start))
}
