//! What is known of the GPU's address space. Only a record lists allocations, so without one most of it is unknown.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use crate::address::Address;
use crate::diagnose::history::{Allocation, History, Past, Standing};
use crate::process::{Image, Process};
use crate::symbols::{Symbol, demangle};

/// Nothing is ever mapped below this.
pub const NULL_PAGE: u64 = 1 << 16;
/// Nor from here on.
pub const LIMIT: u64 = 1 << 57;
/// Device memory is mapped in pages of this size.
pub const PAGE: u64 = 2 << 20;
const HOST_PAGE: u64 = 4 << 10;
/// No GPU has this much memory.
pub const FAR: u64 = 512 << 30;
/// Linux gives a process no address from here on unless it asks for one, which a GPU's driver does not.
const USUAL_LIMIT: u64 = 1 << 47;
/// The device heap and stream-ordered pools lie here, far below everything else.
const POOLS: Range<u64> = 8 << 30..1 << 40;
/// Where Linux loads a position-independent program, with its heap.
const PROGRAM: Range<u64> = 0x5500_0000_0000..0x6600_0000_0000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Zone {
    /// The GPU could use it.
    Mapped,
    Unmapped,
    /// The GPU can use it only if the program has registered it.
    Host(HostMemory),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostMemory {
    /// The data of a program or library, or another file.
    File(String),
    /// The same, where it is in a variable or a virtual table.
    Symbol { name: String, file: String },
    /// The heap, a stack, or another anonymous mapping.
    Anonymous,
}

#[derive(Clone)]
pub struct AddressMap<'p> {
    process: &'p Process,
    /// The kernel's code.
    code: u64,
    /// The device memory that the dump holds, in order.
    saved: Vec<Range<u64>>,
    /// Pages that a load is known to have read.
    read_pages: BTreeSet<u64>,
    /// Addresses that are the driver's. No allocation spans one.
    fences: Vec<u64>,
    past: Option<Arc<Past>>,
}

impl<'p> AddressMap<'p> {
    pub fn new(process: &'p Process, code: Address, mut saved: Vec<Range<u64>>, fences: Vec<u64>) -> Self {
        saved.sort_by_key(|range| range.start);
        Self { process, code: code.0, saved, read_pages: BTreeSet::new(), fences, past: None }
    }

    pub fn with_history(self, history: &History) -> Self {
        Self { past: history.past().filter(|past| !past.may_lack_calls()).cloned(), ..self }
    }

    fn allocation_at(&self, address: u64) -> Option<&Allocation> {
        self.past.as_ref()?.allocations.at_address(address)
    }

    /// Whether one allocation had all of these addresses for as long as the kernel ran.
    pub fn is_allocated(&self, addresses: &RangeInclusive<u64>) -> bool {
        let allocation = self.allocation_at(*addresses.start());
        allocation.is_some_and(|it| it.standing == Standing::Live && it.range.contains(addresses.end()))
    }

    pub fn is_freed(&self, addresses: &RangeInclusive<u64>) -> bool {
        let allocation = self.allocation_at(*addresses.start());
        allocation.is_some_and(|it| it.standing == Standing::Freed && it.range.contains(addresses.end()))
            && !self.may_be_allocated(addresses)
    }

    fn may_be_allocated(&self, addresses: &RangeInclusive<u64>) -> bool {
        self.past.as_ref().is_none_or(|past| past.allocations.may_hold_any(addresses))
    }

    /// Whether `base` lies in an allocation, and these addresses in none.
    pub fn leaves_allocation(&self, base: u64, addresses: &RangeInclusive<u64>) -> bool {
        self.is_allocated(&(base..=base)) && !self.may_be_allocated(addresses)
    }

    pub fn note_read(&mut self, address: u64) {
        self.read_pages.insert(address / PAGE);
    }

    /// What holds for all of these addresses.
    pub fn zone(&self, addresses: RangeInclusive<u64>) -> Zone {
        let (first, last) = addresses.into_inner();
        let is_read = first / PAGE == last / PAGE && self.read_pages.contains(&(first / PAGE));
        if is_read || self.saved_around(first).is_some_and(|saved| last < saved.end) {
            Zone::Mapped
        } else if last < NULL_PAGE || first >= LIMIT || self.code < USUAL_LIMIT && first >= USUAL_LIMIT {
            Zone::Unmapped
        } else {
            self.in_host_core(first, last).unwrap_or(Zone::Unknown)
        }
    }

    /// The process reserves each address that its GPU uses. A core lists those reservations if it lists that of the code.
    fn in_host_core(&self, first: u64, last: u64) -> Option<Zone> {
        let (core, memory) = (self.process.host.as_ref()?, &self.process.memory);
        let Some(region) = memory.region_at(Address(first)) else {
            let later = &memory.regions()[memory.regions().partition_point(|region| region.start.0 <= first)..];
            let is_gap = later.first().is_none_or(|next| last < next.start.0) && !POOLS.contains(&first);
            return (is_gap && memory.region_at(Address(self.code)).is_some()).then_some(Zone::Unmapped);
        };
        let file = core.files.iter().find(|file| file.range.contains(&Address(first))).map(|file| &file.path);
        // Pinned and managed memory are mappings of devices.
        let is_reservation = !region.writable && file.is_none();
        if is_reservation || last >= region.range().end.0 || file.is_some_and(|path| path.starts_with("/dev")) {
            return None;
        }
        Some(Zone::Host(
            file.map_or(HostMemory::Anonymous, |path| HostMemory::File(crate::symbols::paths::file_name(path))),
        ))
    }

    /// `memory` is the zone of the address.
    pub fn name_host_memory(&self, address: u64, memory: HostMemory) -> HostMemory {
        let symbol = |image: &Image| {
            let symbol = image.module()?.symbols().all_at(image.linked(Address(address))).find(Symbol::is_object)?;
            Some(HostMemory::Symbol { name: demangle::symbol(&symbol.name()), file: image.name() })
        };
        self.process.image_at(Address(address)).and_then(symbol).unwrap_or(memory)
    }

    /// Whether a pointer into the host's memory led there at the fault too. The host has run on since, and the driver's own
    /// buffers for the dump often take the place of device memory that was freed.
    pub fn was_host_memory(&self, pointer: u64) -> bool {
        let (memory, page) = (&self.process.memory, Address(pointer / HOST_PAGE * HOST_PAGE));
        let (Some(core), Some(region)) = (&self.process.host, memory.region_at(Address(pointer))) else { return false };
        let is_file = core.files.iter().any(|file| file.range.contains(&Address(pointer)));
        // Nothing that a driver maps lies below the libraries' area, or above it, where the main thread's stack is.
        let is_stack = !memory.regions().iter().any(|later| later.start > region.start && later.writable);
        // glibc starts a large block with its size, which has a flag for a mapping of its own. A small core can lack that word.
        let size = self.process.read_address(page.plus(8)).map(|word| word.0);
        let starts_block = (16..=128).contains(&(pointer % HOST_PAGE))
            && size.map_or(pointer % HOST_PAGE == 16, |size| {
                size % HOST_PAGE == 2 && size - 2 <= region.range().end.0 - page.0
            });
        is_file || is_stack || starts_block || self.looks_like_host_heap(pointer) || pointer < POOLS.start
    }

    /// The run of saved memory that has this address, as far as it goes on.
    fn saved_around(&self, address: u64) -> Option<Range<u64>> {
        let index = self.saved.partition_point(|range| range.start <= address).checked_sub(1)?;
        let end = self.saved[index..]
            .iter()
            .try_fold(self.saved[index].start, |end, next| if next.start == end { Ok(next.end) } else { Err(end) });
        Some(self.saved[index].start..end.unwrap_or_else(|end| end)).filter(|run| run.contains(&address))
    }

    /// Whether a full dump shows that the memory at `base` ends before it reaches these addresses.
    pub fn has_gap(&self, base: u64, addresses: &RangeInclusive<u64>) -> bool {
        self.saved_around(base).is_some()
            && self.saved.iter().all(|saved| saved.end <= *addresses.start() || *addresses.end() < saved.start)
    }

    pub fn has_fence(&self, base: u64, addresses: &RangeInclusive<u64>) -> bool {
        let is_between =
            |&fence: &u64| base < fence && fence <= *addresses.start() || *addresses.end() < fence && fence <= base;
        self.fences.iter().any(is_between)
    }

    /// Whether no allocation at `base` can hold the address.
    pub fn is_out_of_reach(&self, base: u64, address: u64) -> bool {
        let here = address..=address;
        let is_outside =
            self.allocation_at(base).is_some_and(|it| it.standing == Standing::Freed || !it.range.contains(&address));
        is_outside || address.abs_diff(base) >= FAR || self.has_fence(base, &here) || self.has_gap(base, &here)
    }

    pub fn has_record(&self) -> bool {
        self.past.is_some()
    }

    pub fn has_host_core(&self) -> bool {
        self.process.host.is_some()
    }

    pub fn is_in_pool(&self, address: u64) -> bool {
        POOLS.contains(&address)
    }

    /// With no host core, only the address can say so.
    pub fn looks_like_host_heap(&self, address: u64) -> bool {
        PROGRAM.contains(&address) && self.code >= PROGRAM.end
    }
}
