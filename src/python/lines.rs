//! A code object's table of lines.

use super::Version;

/// A run of bytecode that ends at `end`, and starts where the one before ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRange {
    pub end: u64,
    pub line: Option<u32>,
    /// The bytes of that line which it was compiled from, unless it spans several lines.
    pub columns: Option<[u32; 2]>,
}

pub fn ranges(version: Version, first_line: u32, table: &[u8]) -> Vec<LineRange> {
    let (mut end, mut line, mut ranges) = (0, i64::from(first_line), Vec::new());
    let mut bytes = table.iter().copied();
    let next = if version == Version(10) { pair } else { location };
    while let Some((length, change, columns)) = next(&mut bytes) {
        (end, line) = (end + length, line.saturating_add(change.unwrap_or(0)));
        ranges.push(LineRange { end, line: change.and(u32::try_from(line).ok()).filter(|&line| line > 0), columns });
    }
    ranges
}

type Table<'a> = std::iter::Copied<std::slice::Iter<'a, u8>>;

/// The bytes of code, how the line changes, and the columns. Code with no line has no change.
type Entry = (u64, Option<i64>, Option<[u32; 2]>);

fn pair(bytes: &mut Table<'_>) -> Option<Entry> {
    let (length, change) = (bytes.next()?, bytes.next()?.cast_signed());
    Some((length.into(), (change != i8::MIN).then_some(change.into()), None))
}

/// Only an entry's first byte has its top bit set. It holds the entry's form, and its length in instructions.
fn location(bytes: &mut Table<'_>) -> Option<Entry> {
    let first = bytes.find(|byte| byte & 0x80 != 0)?;
    let (change, columns) = match first >> 3 & 0xf {
        form @ 0..=9 => {
            let second = u32::from(bytes.next()?);
            let start = 8 * u32::from(form) + (second >> 4);
            (Some(0), Some([start, start + (second & 0xf)]))
        }
        form @ 10..=12 => (Some(i64::from(form - 10)), Some([bytes.next()?.into(), bytes.next()?.into()])),
        13 => (Some(signed(varint(bytes)?)), None),
        14 => {
            let [change, further_lines, start, end] = [(); 4].map(|()| varint(bytes));
            // These columns count from 1, and 0 stands for none.
            let columns = start?.checked_sub(1).zip(end?.checked_sub(1)).filter(|_| further_lines == Some(0));
            (Some(signed(change?)), columns.map(Into::into))
        }
        _ => (None, None),
    };
    Some((2 * (u64::from(first & 7) + 1), change, columns))
}

/// Six bits to a byte, the lowest first.
fn varint(bytes: &mut Table<'_>) -> Option<u32> {
    let mut number = 0;
    for shift in (0..u32::BITS).step_by(6) {
        let byte = bytes.next()?;
        number |= u32::from(byte & 0x3f) << shift;
        if byte & 0x40 == 0 {
            return Some(number);
        }
    }
    None
}

/// The sign is in the lowest bit.
fn signed(number: u32) -> i64 {
    if number & 1 == 0 { i64::from(number >> 1) } else { -i64::from(number >> 1) }
}
