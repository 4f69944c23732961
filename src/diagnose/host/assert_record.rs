//! The record that a failed device assert leaves in the host's memory, for the CUDA driver to print.
//!
//! The layout is that of driver 580, as its dumps show it. A record that does not fit it is passed over.

use super::search;
use crate::address::Address;
use crate::bytes::{Fields, text};
use crate::diagnose::Assert;
use crate::process::Process;

const FORMAT: &[u8] = b"%s:%u: %s: block: [%d,%d,%d], thread: [%d,%d,%d] Assertion `%s` failed.\n\0";
/// A record is made of chunks that each start with a stamp.
const CHUNK: usize = 256;
const STAMP: usize = 8;
const LARGEST_RECORD: usize = 64 << 10;
/// Offsets in the first chunk. The format's arguments take a word each, and the strings follow the format.
const SIZE: usize = 12;
const ARGUMENTS: usize = 40;
const STRINGS: usize = 120;

/// One thread's failure.
#[derive(Debug, PartialEq, Eq)]
pub struct AssertRecord {
    pub assert: Assert,
    pub function: Option<String>,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

impl AssertRecord {
    pub fn find(process: &Process) -> Option<Self> {
        search(process, FORMAT, Address(0)).find_map(|format| {
            let start = Address(format.0.checked_sub(STRINGS as u64).filter(|start| start % CHUNK as u64 == 0)?);
            let size = process.read_u32(start.plus(SIZE as u64))? as usize;
            Self::parse(&process.read_vec(start, size.min(LARGEST_RECORD))?)
        })
    }

    fn parse(record: &[u8]) -> Option<Self> {
        let argument = |index: usize| u32::try_from(record.u64_at(ARGUMENTS + 8 * index)?).ok();
        let triple = |first: usize| Some([argument(first)?, argument(first + 1)?, argument(first + 2)?]);
        let payload: Vec<_> = record.chunks_exact(CHUNK).flat_map(|chunk| &chunk[STAMP..]).copied().collect();
        let strings = payload.get(STRINGS - STAMP..)?.strip_prefix(FORMAT)?;
        // Each has a zero byte before it too.
        let mut strings = strings.split_inclusive(|&byte| byte == 0);
        let mut next = || Some(text(strings.nth(1)?.strip_suffix(b"\0")?)).filter(|it| !it.is_empty());
        let (file, function, expression) = (next()?, next()?, next()?);
        let assert = Assert { expression: Some(expression), file: Some(file), line: argument(1), ..Assert::default() };
        let (block, thread) = (triple(3)?, triple(6)?);
        (argument(0)? as usize == STRINGS + FORMAT.len()).then(|| Self {
            assert,
            function: name_in(&function),
            block,
            thread,
        })
    }
}

/// The qualified name in a `__PRETTY_FUNCTION__`, unless it is a lambda's or holds template arguments.
fn name_in(declaration: &str) -> Option<String> {
    let name = declaration.split('(').next()?.rsplit([' ', '*', '&']).next()?;
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "_:".contains(letter));
    (is_plain && !name.is_empty() && !name.ends_with("operator") && !declaration.contains("lambda ["))
        .then(|| name.to_owned())
}
