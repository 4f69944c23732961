//! The memory that a dump holds.

use std::fmt::Debug;
use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::unpack::Repacked;
use crate::address::Address;
use crate::bytes::Bytes;
use crate::limits;

static ZEROS: [u8; 16 << 10] = [0; _];

/// A mapping of the dead process, with as much of its start as was saved.
#[derive(Clone, Debug)]
pub struct Region {
    pub start: Address,
    pub size: u64,
    pub saved: Bytes,
    pub rest: Rest,
    pub writable: bool,
    pub executable: bool,
}

/// What is known of a region beyond its saved start.
#[derive(Clone, Debug)]
pub enum Rest {
    Absent,
    /// In order of address.
    Pieces(Vec<Piece>),
    Live(Arc<dyn LiveMemory>),
    /// Its saved start is this part of a file, and not in `saved`.
    Repacked(Arc<Repacked>, Range<u64>),
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub start: Address,
    pub size: u64,
    /// `None` for pages that the process never touched, which read as zeros.
    pub bytes: Option<Bytes>,
}

/// Bytes of one region that lie in a row.
pub struct Run {
    pub start: Address,
    pub bytes: Bytes,
    pub writable: bool,
}

/// The memory of a process that is held still. It notes which pages are asked for.
pub trait LiveMemory: Debug + Send + Sync + RefUnwindSafe {
    /// The bytes from `address` to the end of its page.
    fn page_from(&self, address: Address) -> Option<&[u8]>;

    /// As much of the start of the range as can be read. Its pages do not count as asked for.
    fn glance(&self, range: Range<Address>) -> Vec<u8>;

    /// How much of the mapping that starts there is in use.
    fn used_size(&self, mapping: Address) -> usize;

    /// A copy of that much, for a search. Its pages do not count as asked for.
    fn used_parts(&self, mapping: Address) -> Vec<(Address, Bytes)>;
}

impl Region {
    /// A region whose permissions the dump does not tell.
    pub fn of_data(start: Address, saved: Bytes) -> Self {
        let size = saved.len() as u64;
        Self { start, size, saved, rest: Rest::Absent, writable: true, executable: false }
    }

    pub fn range(&self) -> Range<Address> {
        self.start..Address(self.start.0.saturating_add(self.size))
    }

    /// How much of its start the dump has in a row.
    pub fn saved_size(&self) -> u64 {
        if let Rest::Repacked(_, part) = &self.rest { part.end - part.start } else { self.saved.len() as u64 }
    }

    /// The number of bytes in `searchable`.
    pub fn searchable_size(&self) -> usize {
        match &self.rest {
            Rest::Live(memory) => memory.used_size(self.start),
            Rest::Repacked(..) => self.saved_size() as usize,
            _ => self.searchable().iter().map(|(_, bytes)| bytes.len()).sum(),
        }
    }

    /// Every run of bytes that is at hand, less the pages that are known to be zeros.
    pub fn searchable(&self) -> Vec<(Address, Bytes)> {
        let start = (self.start, self.saved.clone());
        match &self.rest {
            Rest::Absent => vec![start],
            Rest::Pieces(pieces) => {
                let later = pieces.iter().filter_map(|piece| Some((piece.start, piece.bytes.clone()?)));
                [start].into_iter().chain(later).collect()
            }
            Rest::Live(memory) => memory.used_parts(self.start),
            Rest::Repacked(file, part) => vec![(self.start, file.part(part.clone()))],
        }
    }

    /// At least those of `searchable` that lie in the range.
    fn searchable_in(&self, range: &Range<Address>) -> Vec<(Address, Bytes)> {
        let Rest::Repacked(file, part) = &self.rest else { return self.searchable() };
        let offset = |address: Address| part.start.saturating_add(address.0.saturating_sub(self.start.0)).min(part.end);
        vec![(range.start.max(self.start), file.part(offset(range.start)..offset(range.end)))]
    }

    fn bytes_from(&self, address: Address) -> Option<&[u8]> {
        let from_start = self.saved.get((address.0 - self.start.0) as usize..).filter(|rest| !rest.is_empty());
        from_start.or_else(|| match &self.rest {
            Rest::Absent => None,
            Rest::Pieces(pieces) => {
                let piece = pieces[..pieces.partition_point(|piece| piece.start <= address)].last()?;
                let offset = address.0 - piece.start.0;
                let rest = match &piece.bytes {
                    Some(bytes) => bytes.get(offset as usize..)?,
                    None => &ZEROS[..piece.size.checked_sub(offset)?.min(ZEROS.len() as u64) as usize],
                };
                Some(rest).filter(|rest| !rest.is_empty())
            }
            Rest::Live(memory) => memory.page_from(address),
            Rest::Repacked(file, part) => file.start_of(part.start.checked_add(address.0 - self.start.0)?..part.end),
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct MemoryMap(Vec<Region>);

impl MemoryMap {
    pub fn new(mut regions: Vec<Region>) -> Self {
        regions.retain(|region| region.size > 0);
        // Of two regions at one address, lookups meet the fuller one first.
        regions.sort_by_key(|region| (region.start, region.saved_size()));
        Self(regions)
    }

    pub fn regions(&self) -> &[Region] {
        &self.0
    }

    /// Merged dumps overlap a little, so more than one region can hold an address.
    fn around(&self, address: Address) -> impl Iterator<Item = &Region> {
        let after = self.0.partition_point(|region| region.start <= address);
        self.0[..after].iter().rev().take(4).filter(move |region| region.range().contains(&address))
    }

    pub fn region_at(&self, address: Address) -> Option<&Region> {
        self.around(address).next()
    }

    /// The saved bytes from `address` on. They may end before its region's do.
    pub fn saved_from(&self, address: Address) -> Option<&[u8]> {
        self.around(address).find_map(|region| region.bytes_from(address))
    }

    /// The bytes, if all were saved. They are shared where one region's saved start holds them.
    pub fn part(&self, address: Address, size: u64) -> Option<Bytes> {
        let shared = self.around(address).find_map(|region| region.saved.part(address.0 - region.start.0, size));
        if shared.is_some() {
            return shared;
        }
        if self.region_at(address).is_some_and(|region| matches!(region.rest, Rest::Repacked(..)))
            && let Some(run) = self.runs(address..Address(address.0.checked_add(size)?)).pop()
            && run.bytes.len() as u64 == size
        {
            return Some(run.bytes);
        }
        if size > limits::COPIED_MEMORY {
            return None;
        }
        let mut copy = Vec::new();
        while copy.len() < size as usize {
            let run = self.saved_from(address.plus(copy.len() as u64))?;
            copy.extend(&run[..run.len().min(size as usize - copy.len())]);
        }
        Some(copy.into())
    }

    /// The same for a search, whose reading a snapshot need not keep.
    pub fn glance(&self, address: Address, size: u64) -> Option<Bytes> {
        let Rest::Live(memory) = &self.region_at(address)?.rest else { return self.part(address, size) };
        let bytes = memory.glance(address..Address(address.0.checked_add(size.min(limits::COPIED_MEMORY))?));
        (bytes.len() as u64 == size).then(|| bytes.into())
    }

    /// What is searchable of a range, in order of address.
    pub fn runs(&self, range: Range<Address>) -> Vec<Run> {
        let first = self.0.partition_point(|region| region.start <= range.start).saturating_sub(1);
        let regions = self.0[first..].iter().take_while(|region| region.start < range.end);
        let mut runs = Vec::new();
        for region in regions.filter(|region| region.range().end > range.start) {
            for (held, bytes) in region.searchable_in(&range) {
                let start = held.max(range.start);
                let bytes = bytes.part_up_to(start.0 - held.0, range.end.0.saturating_sub(start.0));
                runs.extend((!bytes.is_empty()).then_some(Run { start, bytes, writable: region.writable }));
            }
        }
        runs
    }
}

/// Fills `buffer` from consecutive runs of bytes until one is missing, and counts what it filled.
pub fn gather<'a>(address: Address, buffer: &mut [u8], run_at: impl Fn(Address) -> Option<&'a [u8]>) -> usize {
    let mut filled = 0;
    while filled < buffer.len() {
        let Some(run) = run_at(address.plus(filled as u64)).filter(|run| !run.is_empty()) else {
            break;
        };
        let count = run.len().min(buffer.len() - filled);
        buffer[filled..filled + count].copy_from_slice(&run[..count]);
        filled += count;
    }
    filled
}
