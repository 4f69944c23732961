//! Builds an instruction's text, and keeps count of the bits that it has accounted for.

use crate::isa::sass::registers::{PT, Predicate, Register};
use crate::isa::sass::word::{DESTINATION, Generation, SOURCE_A, SOURCE_B, SOURCE_C, Word};

/// The opcode and the guard.
const HEAD: u128 = (1 << 16) - 1;
/// Stalls and scoreboards, which choose no operation.
const SCHEDULING: u128 = u128::MAX << 102 & !(0xf << REUSE);
const REUSE: u32 = 122;
/// The warp does not yield, so an operand can stay in the reuse cache.
const HOLDS_ON: u32 = 109;

/// Something that an instruction reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// So many consecutive ones.
    Registers(Register, u8),
    /// So many words of a constant bank.
    Constant { bank: u8, offset: u64, words: u8 },
}

pub struct Spelling {
    pub text: String,
    pub inputs: Vec<Input>,
}

/// How an operand is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Its immediate has no sign.
    Bits,
    Signed,
    /// It has a bit that negates it, which is written as that character.
    Negatable(char),
    /// With bits for its sign and its absolute value.
    Single,
    Double,
}

pub struct Speller<'a> {
    pub word: Word,
    /// Writes the place that lies so many bytes from the instruction.
    target: &'a dyn Fn(i64) -> String,
    used: u128,
    name: String,
    operands: Vec<String>,
    inputs: Vec<Input>,
}

pub fn signed_hex(number: i64) -> String {
    format!("{}{:#x}", if number < 0 { "-" } else { "" }, number.unsigned_abs())
}

/// 20 digits, as `%.20g` has them. A large number gets `%.20e`.
fn decimal(number: f64) -> Option<String> {
    let scientific = |digits: usize| {
        let text = format!("{number:.digits$e}");
        text.split_once('e').and_then(|(mantissa, power)| Some((mantissa.to_owned(), power.parse::<i32>().ok()?)))
    };
    let trimmed = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    Some(match number.abs() {
        0.0 if number.is_sign_negative() => "-0.0".to_owned(),
        f64::INFINITY => if number < 0.0 { "-INF" } else { "+INF" }.to_owned(),
        1e9.. => scientific(20).map(|(mantissa, power)| format!("{mantissa}e{power:+03}"))?,
        _ => match scientific(19)? {
            (_, power @ -4..) => trimmed(&format!("{number:.*}", (19 - power) as usize)),
            (mantissa, power) => format!("{}e{power:+03}", trimmed(&mantissa)),
        },
    })
}

impl<'a> Speller<'a> {
    pub fn new(word: Word, mnemonic: &str, target: &'a dyn Fn(i64) -> String) -> Self {
        let inputs = Vec::from_iter(word.guard().and_then(Predicate::register).map(|guard| Input::Registers(guard, 1)));
        Self { word, target, used: HEAD | SCHEDULING, name: mnemonic.to_owned(), operands: Vec::new(), inputs }
    }

    /// `None` if a bit is set that nothing has explained, since it could change the meaning.
    pub fn finish(self) -> Option<Spelling> {
        let guard = self.word.guard().map_or(String::new(), |guard| format!("@{guard} "));
        let text = format!("{guard}{} {}", self.name, self.operands.join(", ")).trim_end().to_owned();
        (self.word.bits & !self.used == 0).then_some(Spelling { text, inputs: self.inputs })
    }

    pub fn is_from(&self, generation: Generation) -> bool {
        self.word.is_from(generation)
    }

    fn mark(&mut self, start: u32, length: u32) {
        self.used |= ((1 << length) - 1) << start;
    }

    pub fn field(&mut self, start: u32, length: u32) -> u32 {
        self.mark(start, length);
        self.word.bits(start, length)
    }

    pub fn bit(&mut self, position: u32) -> bool {
        self.field(position, 1) == 1
    }

    pub fn signed(&mut self, start: u32, length: u32) -> i64 {
        self.mark(start, length);
        self.word.signed(start, length)
    }

    pub fn expect(&mut self, start: u32, length: u32, value: u32) -> Option<()> {
        (self.field(start, length) == value).then_some(())
    }

    /// An operand that the instruction lacks may be given as RZ.
    pub fn no_operand(&mut self, start: u32) {
        if self.word.general(start).is_none() {
            self.mark(start, 8);
        }
    }

    pub fn modifier(&mut self, modifier: &str) {
        self.name += modifier;
    }

    pub fn flag(&mut self, position: u32, modifier: &str) -> bool {
        let is_set = self.bit(position);
        self.modifier(if is_set { modifier } else { "" });
        is_set
    }

    /// `modifiers` has one for each value of the field, with `|` between them. `?` stands for one that is not known.
    pub fn choice(&mut self, start: u32, length: u32, modifiers: &str) -> Option<u32> {
        let value = self.field(start, length);
        self.modifier(modifiers.split('|').nth(value as usize).filter(|&modifier| modifier != "?")?);
        Some(value)
    }

    pub fn push(&mut self, operand: impl Into<String>) {
        self.operands.push(operand.into());
    }

    pub fn hex(&mut self, start: u32, length: u32) {
        let number = self.field(start, length);
        self.push(format!("{number:#x}"));
    }

    pub fn half(&mut self, start: u32) -> Option<()> {
        let (fraction, exponent, is_negative) =
            (self.field(start, 10), self.field(start + 10, 5), self.bit(start + 15));
        let magnitude = f64::from(fraction + 1024 * exponent.min(1)) * 2f64.powi(exponent.max(1) as i32 - 25);
        decimal(if is_negative { -magnitude } else { magnitude }).filter(|_| exponent < 31).map(|text| self.push(text))
    }

    pub fn place(&self, distance: i64) -> String {
        (self.target)(distance)
    }

    pub fn reads(&mut self, input: Input) {
        if !self.inputs.contains(&input) {
            self.inputs.push(input);
        }
    }

    /// The name of the register at `start`. So many `words` are read from it on.
    pub fn register(&mut self, start: u32, is_uniform: bool, words: u8) -> String {
        self.mark(start, if is_uniform && !self.is_from(Generation::Sm100) { 6 } else { 8 });
        match if is_uniform { self.word.uniform(start) } else { self.word.general(start) } {
            Some(register) => {
                (words > 0).then(|| self.reads(Input::Registers(register, words)));
                register.to_string()
            }
            None => if is_uniform { "URZ" } else { "RZ" }.to_owned(),
        }
    }

    pub fn destination(&mut self) {
        let name = self.register(DESTINATION, self.word.is_uniform, 0);
        self.push(name);
    }

    pub fn source(&mut self, start: u32, words: u8) {
        let name = self.register(start, self.word.is_uniform, words);
        self.push(name);
    }

    pub fn predicate_result(&mut self, start: u32) {
        self.mark(start, 3);
        self.push(Predicate { negated: false, ..self.word.condition(start) }.to_string());
    }

    /// It is left out where it is PT.
    pub fn optional_result(&mut self, start: u32) -> bool {
        let is_there = self.field(start, 3) != u32::from(PT);
        is_there.then(|| self.predicate_result(start)).is_some()
    }

    pub fn push_predicate(&mut self, predicate: Predicate) {
        predicate.register().into_iter().for_each(|register| self.reads(Input::Registers(register, 1)));
        self.push(predicate.to_string());
    }

    pub fn predicate(&mut self, start: u32) {
        self.mark(start, 4);
        self.push_predicate(self.word.condition(start));
    }

    pub fn optional_predicate(&mut self, start: u32) {
        if self.field(start, 4) != u32::from(PT) {
            self.predicate(start);
        }
    }

    /// A carry that comes in. Without `.X` the field must hold !PT.
    pub fn carry(&mut self, start: u32, is_extended: bool) -> Option<()> {
        if is_extended {
            self.predicate(start);
            Some(())
        } else {
            self.expect(start, 4, 0xf)
        }
    }

    /// a, as arithmetic has it.
    pub fn a(&mut self, style: Style, words: u8) {
        let name = self.register(SOURCE_A, self.word.is_uniform, words);
        self.decorate(name, style, [72, 73], Some(0));
    }

    /// b, in an instruction that has no c or in its place before c.
    pub fn b(&mut self, style: Style, words: u8) -> Option<()> {
        if self.is_swapped() { self.plain_operand(style, words, 1) } else { self.special_operand(style, words, 1) }
    }

    pub fn c(&mut self, style: Style, words: u8) -> Option<()> {
        if self.is_swapped() { self.special_operand(style, words, 2) } else { self.plain_operand(style, words, 2) }
    }

    /// In these forms c is the one that can be other than a register.
    pub fn is_swapped(&self) -> bool {
        matches!(self.word.form(), 2 | 3 | 7)
    }

    fn plain_operand(&mut self, style: Style, words: u8, slot: u32) -> Option<()> {
        let name = self.register(SOURCE_C, self.word.is_uniform, words);
        self.decorate(name, style, [75, 74], Some(slot));
        Some(())
    }

    /// The operand whose kind the form chooses.
    pub fn special_operand(&mut self, style: Style, words: u8, slot: u32) -> Option<()> {
        let (form, is_uniform) = (self.word.form(), self.word.is_uniform);
        let has_flag = self.is_from(Generation::Sm75) && self.bit(91);
        let (text, slot) = match form {
            _ if has_flag != (form >= 6 || is_uniform) || is_uniform && matches!(form, 3 | 5..) => return None,
            1 => (self.register(SOURCE_B, is_uniform, words), Some(slot)),
            2 | 4 => return self.immediate(style).map(|text| self.push(text)),
            3 | 5 => {
                let (offset, bank) = (u64::try_from(self.signed(40, 14) * 4).ok()?, self.field(54, 5) as u8);
                self.reads(Input::Constant { bank, offset, words });
                (format!("c[{bank:#x}][{offset:#x}]"), None)
            }
            6 | 7 => (self.register(SOURCE_B, true, words), None),
            _ => return None,
        };
        self.decorate(text, style, [63, 62], slot);
        Some(())
    }

    fn immediate(&mut self, style: Style) -> Option<String> {
        let bits = self.field(32, 32);
        let (number, is_quiet) = match style {
            Style::Bits => return Some(format!("{bits:#x}")),
            Style::Signed | Style::Negatable(_) => return Some(signed_hex(bits.cast_signed().into())),
            Style::Single => (f32::from_bits(bits).into(), bits >> 22 & 1 == 1),
            Style::Double => (f64::from_bits(u64::from(bits) << 32), bits >> 19 & 1 == 1),
        };
        let nan = || is_quiet.then(|| if bits >> 31 == 1 { "-QNAN" } else { "+QNAN" }.to_owned());
        if f64::is_nan(number) { nan() } else { decimal(number) }
    }

    /// An instruction that needs a scoreboard cannot, nor one of the groups from 0x100 on.
    fn can_reuse(&self) -> bool {
        !self.word.is_uniform && self.word.bit(HOLDS_ON) && self.word.bits(110, 6) == 0o77 && !self.word.bit(8)
    }

    fn decorate(&mut self, mut text: String, style: Style, [negated, absolute]: [u32; 2], reuse_slot: Option<u32>) {
        let sign = match style {
            Style::Bits | Style::Signed => None,
            Style::Negatable(sign) => Some(sign),
            Style::Single | Style::Double => {
                text = if self.bit(absolute) { format!("|{text}|") } else { text };
                Some('-')
            }
        };
        let sign = sign.filter(|_| self.bit(negated)).map_or(String::new(), String::from);
        let is_reused = self.can_reuse() && reuse_slot.is_some_and(|slot| self.bit(REUSE + slot));
        self.push(format!("{sign}{text}{}", if is_reused { ".reuse" } else { "" }));
    }
}
