//! The memory that a dump holds.

use std::ops::Range;

use crate::address::Address;
use crate::bytes::Bytes;

/// A mapping of the dead process, with as much of its start as was saved.
#[derive(Clone, Debug)]
pub struct Region {
    pub start: Address,
    pub size: u64,
    pub saved: Bytes,
    pub writable: bool,
    pub executable: bool,
}

impl Region {
    /// A region whose permissions the dump does not tell.
    pub fn of_data(start: Address, saved: Bytes) -> Self {
        let size = saved.len() as u64;
        Self { start, size, saved, writable: true, executable: false }
    }

    pub fn range(&self) -> Range<Address> {
        self.start..Address(self.start.0.saturating_add(self.size))
    }
}

#[derive(Clone, Debug, Default)]
pub struct MemoryMap(Vec<Region>);

impl MemoryMap {
    pub fn new(mut regions: Vec<Region>) -> Self {
        regions.retain(|region| region.size > 0);
        // Of two regions at one address, lookups meet the fuller one first.
        regions.sort_by_key(|region| (region.start, region.saved.len()));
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

    /// The saved bytes from `address` to the end of its region.
    pub fn saved_from(&self, address: Address) -> Option<&[u8]> {
        self.around(address).find_map(|region| {
            region.saved.get((address.0 - region.start.0) as usize..).filter(|rest| !rest.is_empty())
        })
    }

    /// Shares the bytes if one region holds them all.
    pub fn part(&self, address: Address, size: u64) -> Option<Bytes> {
        self.around(address).find_map(|region| region.saved.part(address.0 - region.start.0, size))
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
