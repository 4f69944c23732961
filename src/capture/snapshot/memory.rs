//! The memory of a process that is held still.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::{fmt, io};

use elsa::sync::FrozenMap;

use super::mappings::{self, Content, Mapping};
use crate::address::Address;
use crate::bytes::{Bytes, Fields, text};
use crate::capture::procfs::Task;
use crate::dump::elf;
use crate::dump::memory::{LiveMemory, Piece, Region, Rest};

/// Fewer untouched pages than this are not worth a segment of their own.
const SMALLEST_GAP: u64 = 16;
/// The bits of a `pagemap` entry.
const PRESENT_OR_SWAPPED: u64 = 3 << 62;
const GUARD: u64 = 1 << 58;

pub struct Memory {
    file: File,
    pub page_size: u64,
    /// The process's `coredump_filter`.
    pub filter: u32,
    pub areas: Vec<Area>,
    asked: FrozenMap<u64, Box<[u8]>>,
}

pub struct Area {
    pub mapping: Mapping,
    /// The parts to save, in order. In an anonymous mapping, all else is zeros.
    pub used: Vec<Range<u64>>,
}

impl Area {
    pub fn used_size(&self) -> u64 {
        self.used.iter().map(|part| part.end - part.start).sum()
    }

    /// Also saves what it has of these pages.
    pub fn add_used(&mut self, pages: Range<u64>) {
        self.used.push(pages.start.max(self.mapping.range.start)..pages.end.min(self.mapping.range.end));
        self.used.retain(|part| !part.is_empty());
        self.used.sort_by_key(|part| part.start);
        self.used.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
            touches
        });
    }

    /// The parts of `range` that are in use.
    pub fn used_in(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let parts = self.used[self.used.partition_point(|part| part.end <= range.start)..].iter();
        let parts = parts.take_while(move |part| part.start < range.end);
        parts.map(move |part| part.start.max(range.start)..part.end.min(range.end))
    }
}

impl Memory {
    /// Untouched pages are looked for only in the mappings that are `worth_a_scan`, since that takes time.
    pub fn open(thread: Task, page_size: u64, worth_a_scan: impl Fn(&Mapping) -> bool) -> io::Result<Self> {
        let file = File::open(thread.path("mem"))?;
        let filter = u32::from_str_radix(text(&thread.read("coredump_filter")).trim(), 16);
        let filter = filter.unwrap_or(mappings::DEFAULT_FILTER);
        let mappings = mappings::parse(&std::fs::read(thread.path("smaps"))?, filter);
        let mut memory = Self { file, page_size, filter, areas: Vec::new(), asked: FrozenMap::new() };
        let pagemap = File::open(thread.path("pagemap")).ok();
        for mapping in mappings {
            let touched = || touched_parts(pagemap.as_ref()?, &mapping.range, page_size).ok();
            let has_gaps = mapping.resident < mapping.size() && worth_a_scan(&mapping);
            let whole = match mapping.content {
                Content::Unchanged => memory.header_of(&mapping),
                Content::Withheld => None,
                Content::Anonymous | Content::Dense | Content::Patched => Some(mapping.range.clone()),
            };
            let touched = (mapping.content == Content::Anonymous && has_gaps).then(touched).flatten();
            memory.areas.push(Area { used: touched.unwrap_or_else(|| whole.into_iter().collect()), mapping });
        }
        Ok(memory)
    }

    /// The first page of a program or library. It has the build ID.
    pub fn header_of(&self, mapping: &Mapping) -> Option<Range<u64>> {
        let (start, mut magic) = (mapping.range.start, [0; 4]);
        let may_be = mapping.has_file() && mapping.file_offset == 0 && mapping.content != Content::Withheld;
        (may_be && self.read(start, &mut magic).is_ok() && magic == elf::MAGIC).then_some(start..start + self.page_size)
    }

    /// Reads up to the first page that cannot be read. It gives 0 once the process has gone.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, address)
    }

    /// As much of the start of the range as can be read.
    pub fn copy(&self, range: Range<u64>) -> Vec<u8> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let count = self.read(range.start, &mut bytes).unwrap_or(0);
        bytes.truncate(count);
        bytes
    }

    pub fn area_at(&self, address: u64) -> Option<&Area> {
        let area = self.areas.get(self.areas.partition_point(|area| area.mapping.range.end <= address))?;
        area.mapping.range.contains(&address).then_some(area)
    }

    /// The pages that have been read through `regions`.
    pub fn asked_pages(&self) -> Vec<u64> {
        self.asked.keys_cloned()
    }

    /// The mappings, as a dump that kept everything would give them.
    pub fn regions(self: &Arc<Self>) -> Vec<Region> {
        let region = |Area { mapping, used }: &Area| {
            let piece = |part: &Range<u64>| Piece {
                start: Address(part.start),
                size: part.end - part.start,
                bytes: Some(self.copy(part.clone()).into()),
            };
            let (start, rest) = match &used[..] {
                _ if mapping.is_vdso() => (Some(mapping.range.clone()), Rest::Absent),
                _ if mapping.is_saved() => (self.header_of(mapping), Rest::Live(self.clone())),
                [first, later @ ..] if first.start == mapping.range.start => {
                    (Some(first.clone()), Rest::Pieces(later.iter().map(piece).collect()))
                }
                later => (None, Rest::Pieces(later.iter().map(piece).collect())),
            };
            Region {
                start: Address(mapping.range.start),
                size: mapping.size(),
                saved: start.map(|range| self.copy(range)).unwrap_or_default().into(),
                rest,
                writable: mapping.is_writable(),
                executable: mapping.is_executable(),
            }
        };
        self.areas.iter().map(region).collect()
    }
}

fn touched_parts(pagemap: &File, range: &Range<u64>, page_size: u64) -> io::Result<Vec<Range<u64>>> {
    const ENTRIES: u64 = 1 << 16;
    let (mut parts, mut entries) = (Vec::<Range<u64>>::new(), Vec::new());
    for first in range.clone().step_by((ENTRIES * page_size) as usize) {
        entries.resize(((range.end - first) / page_size).min(ENTRIES) as usize * 8, 0);
        pagemap.read_exact_at(&mut entries, first / page_size * 8)?;
        for (entry, page) in entries.chunks_exact(8).zip((first..).step_by(page_size as usize)) {
            let entry = entry.u64_at(0).unwrap_or_default();
            match parts.last_mut() {
                _ if entry & PRESENT_OR_SWAPPED == 0 || entry & GUARD != 0 => {}
                Some(last) if page - last.end < SMALLEST_GAP * page_size => last.end = page + page_size,
                _ => parts.push(page..page + page_size),
            }
        }
    }
    Ok(parts)
}

impl LiveMemory for Memory {
    fn page_from(&self, address: Address) -> Option<&[u8]> {
        let start = address.0 - address.0 % self.page_size;
        let read = || self.asked.insert(start, self.copy(start..start + self.page_size).into());
        self.asked.get(&start).unwrap_or_else(read).get((address.0 - start) as usize..).filter(|rest| !rest.is_empty())
    }

    fn glance(&self, range: Range<Address>) -> Vec<u8> {
        self.copy(range.start.0..range.end.0)
    }

    fn used_size(&self, mapping: Address) -> usize {
        self.area_at(mapping.0).map_or(0, Area::used_size) as usize
    }

    fn used_parts(&self, mapping: Address) -> Vec<(Address, Bytes)> {
        let parts = self.area_at(mapping.0).into_iter().flat_map(|area| &area.used);
        parts.map(|part| (Address(part.start), self.copy(part.clone()).into())).collect()
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{} live mappings]", self.areas.len())
    }
}
