//! Characters and strings, quoted as GDB quotes them.

use super::Value;
use crate::expr::Missing;

/// A run longer than this is printed once, with its length.
pub const REPEAT_THRESHOLD: u64 = 10;
/// Units of an array that are read in search of the end of a run.
const LONGEST_RUN: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Glyph {
    Character(char),
    /// A unit that is no part of any character.
    Unit(u32),
}

fn glyphs(units: &[u32], unit_size: u64) -> Vec<Glyph> {
    match unit_size {
        1 => {
            let bytes: Vec<u8> = units.iter().map(|&unit| unit as u8).collect();
            let chunks = bytes.utf8_chunks();
            chunks
                .flat_map(|chunk| {
                    chunk
                        .valid()
                        .chars()
                        .map(Glyph::Character)
                        .chain(chunk.invalid().iter().map(|&byte| Glyph::Unit(byte.into())))
                })
                .collect()
        }
        2 => {
            let decoded = char::decode_utf16(units.iter().map(|&unit| unit as u16));
            decoded
                .map(|character| {
                    character.map_or_else(|error| Glyph::Unit(error.unpaired_surrogate().into()), Glyph::Character)
                })
                .collect()
        }
        _ => units.iter().map(|&unit| char::from_u32(unit).map_or(Glyph::Unit(unit), Glyph::Character)).collect(),
    }
}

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
pub fn quoted_character(unit: u32, unit_size: u64, prefix: &str) -> String {
    let text: String = glyphs(&[unit], unit_size).into_iter().map(|glyph| escaped(glyph, '\'', unit_size)).collect();
    format!("{prefix}'{text}'")
}

/// `"ab", 'c' <repeats 12 times>`. Also says whether all of it fitted within `limit`.
fn quoted(units: &[u32], unit_size: u64, prefix: &str, limit: usize) -> (String, bool) {
    let glyphs = glyphs(units, unit_size);
    let (mut segments, mut open, mut printed) = (Vec::new(), String::new(), 0);
    let close = |open: &mut String| (!open.is_empty()).then(|| format!("\"{}\"", std::mem::take(open)));
    for run in glyphs.chunk_by(|a, b| a == b) {
        if printed >= limit {
            break;
        }
        printed += run.len();
        if run.len() as u64 > REPEAT_THRESHOLD {
            segments.extend(close(&mut open));
            segments.push(format!("'{}' <repeats {} times>", escaped(run[0], '\'', unit_size), run.len()));
        } else {
            open += &escaped(run[0], '"', unit_size).repeat(run.len());
        }
    }
    segments.extend(close(&mut open));
    let text = if segments.is_empty() { "\"\"".to_owned() } else { segments.join(", ") };
    (format!("{prefix}{text}"), printed == glyphs.len())
}

/// The characters from `first` on: `length` of them, or else up to a NUL. At most `limit` are shown.
pub fn quoted_string(first: &Value<'_>, length: Option<u64>, limit: usize) -> String {
    let (unit_size, prefix) = (first.ty.size().unwrap_or(1).clamp(1, 4), first.ty.character_prefix().unwrap_or(""));
    let most = if length.is_some() { LONGEST_RUN.max(limit as u64) } else { limit as u64 };
    let (mut units, mut changes) = (Vec::new(), 0);
    let ending: Result<bool, Missing> = loop {
        let index = units.len() as u64;
        if Some(index) == length {
            break Ok(true);
        }
        match first.location.plus(index * unit_size).number(unit_size as usize, first.thread) {
            Ok(0) if length.is_none() => break Ok(true),
            // A character takes up to four units.
            Ok(_) if index == most || changes / 4 > limit => break Ok(false),
            Ok(unit) => {
                changes += usize::from(units.last() != Some(&(unit as u32)));
                units.push(unit as u32);
            }
            Err(why) => break Err(why),
        }
    };
    let (text, fitted) = quoted(&units, unit_size, prefix, limit);
    match ending {
        Err(why) if units.is_empty() => why.to_string(),
        Err(why) if fitted => format!("{text}{why}"),
        Ok(true) if fitted => text,
        _ => text + "...",
    }
}
