//! What a dump holds of the memory that a file would have filled.

use std::ops::Range;

use super::Process;
use crate::address::Address;
use crate::bytes::Fields;
use crate::dump::elf::{PT_LOAD, Segment};
use crate::dump::memory::Run;

/// It is asked by linked address.
pub struct Held {
    pub bias: u64,
    runs: Vec<Run>,
}

/// Bytes of the dump, at a distance from the start of the range that was asked for.
pub struct Part<'a> {
    pub offset: usize,
    pub bytes: &'a [u8],
    pub writable: bool,
}

/// The run of a dump that a word was last read from.
#[derive(Default)]
pub struct Neighbourhood<'a> {
    start: u64,
    bytes: &'a [u8],
    writable: bool,
}

impl Held {
    pub fn of(process: &Process, segments: &[Segment], bias: u64) -> Self {
        let loads = || segments.iter().filter(|segment| segment.kind == PT_LOAD);
        let start = loads().map(|load| load.address).min().unwrap_or(0);
        let end = loads().map(|load| load.address.saturating_add(load.file_size)).max().unwrap_or(0);
        Self { bias, runs: process.memory.runs(Address(start).plus(bias)..Address(end).plus(bias)) }
    }

    pub fn parts(&self, linked: Range<u64>) -> impl Iterator<Item = Part<'_>> {
        let (start, end) = (linked.start.wrapping_add(self.bias), linked.end.wrapping_add(self.bias));
        let first = self.runs.partition_point(|run| run.start.0 <= start).saturating_sub(1);
        self.runs[first..].iter().take_while(move |run| run.start.0 < end).filter_map(move |run| {
            let from = start.max(run.start.0);
            let rest = run.bytes.get((from - run.start.0) as usize..)?;
            let bytes = &rest[..rest.len().min(end.checked_sub(from)? as usize)];
            (!bytes.is_empty()).then_some(Part { offset: (from - start) as usize, bytes, writable: run.writable })
        })
    }

    pub fn has_all(&self, linked: Range<u64>) -> bool {
        self.parts(linked.clone()).map(|part| part.bytes.len() as u64).sum::<u64>() == linked.end - linked.start
    }

    /// The word, and whether the process could write to it.
    pub fn word(&self, linked: u64) -> Option<(u64, bool)> {
        self.word_in(&mut Neighbourhood::default(), linked)
    }

    /// The same, and quicker for a word near the last.
    #[inline(always)]
    pub fn word_in<'a>(&'a self, near: &mut Neighbourhood<'a>, linked: u64) -> Option<(u64, bool)> {
        let address = linked.wrapping_add(self.bias);
        if address.wrapping_sub(near.start) >= near.bytes.len() as u64 {
            let run = self.runs[..self.runs.partition_point(|run| run.start.0 <= address)].last()?;
            *near = Neighbourhood { start: run.start.0, bytes: &run.bytes, writable: run.writable };
        }
        Some((near.bytes.u64_at(address.wrapping_sub(near.start) as usize)?, near.writable))
    }
}
