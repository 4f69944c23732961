//! Numbers and characters, with the types that C++ gives them.

use super::Parser;
use crate::query::error::{Problem, Result};
use crate::query::syntax::ExpressionKind;
use crate::value::Builtin::{self, *};
use crate::value::FloatFormat;

impl Parser<'_> {
    pub(super) fn literal(&mut self) -> Result<Option<ExpressionKind>> {
        let (start, rest) = (self.next_start(), self.rest());
        if rest.strip_prefix('.').unwrap_or(rest).starts_with(|first: char| first.is_ascii_digit()) {
            self.skip(number_length(rest));
            let written = self.source[self.since(start)].replace('\'', "").to_lowercase();
            let number = integer(&written).or_else(|| float(&written));
            return number.map(Some).ok_or_else(|| Problem::BadNumber.at(&self.since(start)));
        }
        let keyword = match self.next_word() {
            "true" => ExpressionKind::Integer(Bool, 1),
            "false" => ExpressionKind::Integer(Bool, 0),
            "nullptr" | "NULL" => ExpressionKind::NullPointer,
            _ => return Ok(self.attempt(Self::character)),
        };
        self.skip(self.next_word().len());
        Ok(Some(keyword))
    }

    /// `'a'::x` names a file.
    fn character(&mut self) -> Option<ExpressionKind> {
        let prefixes = [("'", Char), ("L'", WideChar), ("u'", Char16), ("U'", Char32)];
        let (_, ty) = prefixes.into_iter().find(|(prefix, _)| self.take(prefix))?;
        let text = &self.source[self.unread.clone()];
        let length = if text.starts_with("\\'") { 2 } else { text.find('\'')? };
        let code =
            character_code(&text[..length]).filter(|&code| ty != Char || code < 0x80 || text.starts_with('\\'))?;
        self.unread.start += length;
        (self.take("'") && !self.rest().starts_with("::")).then_some(ExpressionKind::Integer(ty, code.into()))
    }
}

fn character_code(written: &str) -> Option<u32> {
    let Some(escape) = written.strip_prefix('\\') else { return written.parse::<char>().ok().map(u32::from) };
    match (escape.strip_prefix('x'), escape.parse::<char>().ok()) {
        (Some(digits), _) => u32::from_str_radix(digits, 16).ok(),
        (_, Some(own @ ('\\' | '\'' | '"' | '?'))) => Some(own.into()),
        (_, Some(letter @ 'a'..='z')) => "abtnvfr".find(letter).map(|index| 7 + index as u32),
        _ => u32::from_str_radix(escape, 8).ok(),
    }
}

fn number_length(text: &str) -> usize {
    let exponent = if text.starts_with("0x") || text.starts_with("0X") { b'p' } else { b'e' };
    let continues = |pair: &[u8]| match pair[1] {
        b'+' | b'-' => pair[0].to_ascii_lowercase() == exponent,
        next => next.is_ascii_alphanumeric() || b"._'".contains(&next),
    };
    1 + text.as_bytes().windows(2).take_while(|pair| continues(pair)).count()
}

/// Its type is the first that holds it. Only a decimal one skips those without a sign.
fn integer(written: &str) -> Option<ExpressionKind> {
    let digits = written.trim_end_matches(['u', 'l', 'z']);
    let (is_unsigned, least) = match &written[digits.len()..] {
        "" => (false, 0),
        "u" => (true, 0),
        "l" | "z" => (false, 2),
        "ul" | "lu" | "uz" | "zu" => (true, 2),
        "ll" => (false, 4),
        "ull" | "llu" => (true, 4),
        _ => return None,
    };
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let number = u64::from_str_radix(digits, radix).ok()?;
    let holds = |ty: &Builtin| {
        let bits = ty.size().unwrap_or(0) * 8 - u64::from(ty.is_signed());
        u128::from(number) >> bits == 0 && if ty.is_signed() { !is_unsigned } else { is_unsigned || radix != 10 }
    };
    let ty = [Int, UnsignedInt, Long, UnsignedLong, LongLong, UnsignedLongLong].into_iter().skip(least).find(holds);
    Some(ExpressionKind::Integer(ty.unwrap_or(UnsignedLong), number))
}

fn float(written: &str) -> Option<ExpressionKind> {
    let (digits, ty) = match (written.strip_suffix('f'), written.strip_suffix('l')) {
        (Some(digits), _) => (digits, Float),
        (_, Some(digits)) => (digits, LongDouble),
        _ => (written, Double),
    };
    let is_whole = digits.ends_with(|last: char| last.is_ascii_digit() || last == '.');
    let is_float = is_whole && digits.contains(['.', 'e', 'p']) && FloatFormat::Double.parse(digits).is_some();
    is_float.then(|| ExpressionKind::Float(ty, digits.to_owned()))
}
