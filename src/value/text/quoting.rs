//! Characters and strings, quoted as GDB quotes them.

use std::fmt;

use crate::value::node::{Characters, Encoding, Glyph, REPEAT_THRESHOLD};

fn escaped(glyph: Glyph, quote: char, unit_size: u64) -> String {
    let numeric = |unit: u32| if unit <= 0o777 { format!("\\{unit:03o}") } else { format!("\\x{unit:x}") };
    let character = match glyph {
        Glyph::Character(character) => character,
        Glyph::Unit(unit) => return numeric(unit),
    };
    if let Some(index) = "\x07\x08\x0c\n\r\t\x0b".find(character) {
        return format!("\\{}", &"abfnrtv"[index..=index]);
    }
    match character {
        _ if character == quote || character == '\\' => format!("\\{character}"),
        _ if !character.is_control() => character.to_string(),
        _ if unit_size == 1 => character.to_string().bytes().map(|byte| numeric(byte.into())).collect(),
        _ => numeric(character.into()),
    }
}

/// `'x'`
pub fn quoted_character(glyph: Glyph, encoding: Encoding) -> String {
    format!("{}'{}'", encoding.prefix, escaped(glyph, '\'', encoding.unit_size))
}

/// `"ab", 'c' <repeats 12 times>`
fn quoted(glyphs: &[Glyph], unit_size: u64) -> String {
    let (mut segments, mut open) = (Vec::new(), String::new());
    let close = |open: &mut String| (!open.is_empty()).then(|| format!("\"{}\"", std::mem::take(open)));
    for run in glyphs.chunk_by(|a, b| a == b) {
        if run.len() as u64 > REPEAT_THRESHOLD {
            segments.extend(close(&mut open));
            segments.push(format!("'{}' <repeats {} times>", escaped(run[0], '\'', unit_size), run.len()));
        } else {
            open += &escaped(run[0], '"', unit_size).repeat(run.len());
        }
    }
    segments.extend(close(&mut open));
    if segments.is_empty() { "\"\"".to_owned() } else { segments.join(", ") }
}

impl fmt::Display for Characters {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_unreadable() {
            write!(out, "{}{}", self.encoding.prefix, quoted(&self.glyphs, self.encoding.unit_size))?;
        }
        if let Some(why) = self.missing {
            write!(out, "{why}")?;
        }
        out.write_str(if self.is_elided { "..." } else { "" })
    }
}
