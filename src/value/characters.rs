//! Reads and decodes characters and strings.

use super::Value;
use super::node::{Characters, Encoding, Glyph};
use crate::expr::Missing;

/// Units of an array that are read in search of the end of a run.
const LONGEST_RUN: u64 = 1 << 20;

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

/// The character that one code unit is on its own.
pub fn glyph(unit: u32, unit_size: u64) -> Glyph {
    glyphs(&[unit], unit_size)[0]
}

/// The characters from `first` on: `length` of them, or else up to a NUL.
/// They end after `limit`, or after the run of equal ones that reaches it.
pub fn read_string(first: &Value<'_>, length: Option<u64>, limit: usize) -> Characters {
    let (unit_size, prefix) = (first.ty.size().unwrap_or(1).clamp(1, 4), first.ty.character_prefix().unwrap_or(""));
    let most = if length.is_some() { LONGEST_RUN.max(limit as u64) } else { limit as u64 };
    let is_swapped = unit_size > 1 && first.ty.is_big_endian();
    let unit_at = |offset: u64| match is_swapped {
        true => first.number_at(offset, unit_size as usize),
        false => first.location.plus(offset).number(unit_size as usize, first.thread),
    };
    let (mut units, mut changes) = (Vec::new(), 0);
    let reached_end: Result<bool, Missing> = loop {
        let index = units.len() as u64;
        if Some(index) == length {
            break Ok(true);
        }
        match unit_at(index * unit_size) {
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
    let mut glyphs = glyphs(&units, unit_size);
    let mut shown = 0;
    for run in glyphs.chunk_by(|a, b| a == b) {
        if shown >= limit {
            break;
        }
        shown += run.len();
    }
    let is_elided = shown < glyphs.len() || reached_end == Ok(false);
    glyphs.truncate(shown);
    let missing = reached_end.err().filter(|_| !is_elided);
    Characters { glyphs, encoding: Encoding { unit_size, prefix }, missing, is_elided }
}

/// The `length` characters that a string class holds. Unlike an array's, they end at `limit` even within a run.
pub fn read_string_class(first: &Value<'_>, length: u64, limit: usize) -> Characters {
    let shown = length.min(limit as u64);
    let mut characters = read_string(first, Some(shown), limit);
    characters.is_elided |= shown < length && characters.missing != Some(Missing::NotInDump);
    characters
}
