//! Compares the global addresses of a warp with each other, and with what the dump shows of the address space.
//!
//! An allocation can have tens of GiB, so distance from a pointer is little against an address.

use std::ops::{Range, RangeInclusive};

use crate::address::Address;
use crate::bytes::Fields;
use crate::diagnose::{AddressFlaw, Distance, Offset};
use crate::dump::memory::Region;
use crate::dump::nvidia::{Grid, NvidiaDump};
use crate::isa::sass::Paths;

/// Nothing is ever mapped from here on.
pub const ADDRESS_LIMIT: u64 = 1 << 57;
/// The driver maps device memory in pages of this size.
const PAGE: u64 = 2 << 20;
/// Hardly any allocation is this large.
const FAR: u64 = 128 << 30;
/// The device heap and stream-ordered pools lie here, far below everything else.
const POOLS: Range<u64> = 8 << 30..1 << 40;
/// An outlier is at least this far from every pointer, and this many times as far as any other lane.
const OUTLIER: (u64, u64) = (1 << 30, 64);
const CONSTANT_BANKS: u8 = 32;

/// Lanes by their index, each with what is wrong with its address.
pub type Accused = Vec<(usize, AddressFlaw)>;

/// What is known of the address space around a launch.
pub struct Surroundings {
    /// The global memory that the dump holds, in order.
    saved: Vec<Range<Address>>,
    /// The words of the kernel's parameters that may be pointers, in order.
    pointers: Vec<u64>,
    /// Those that the faulting address was made from. Empty if the code does not show it.
    bases: Vec<u64>,
    /// The kernel's code. The driver puts allocations near it.
    code: u64,
    /// Addresses that are the driver's. No allocation spans one.
    fences: Vec<u64>,
}

/// A global address, and how it lies to what is known to be good.
pub struct Placed {
    index: usize,
    start: u64,
    end: u64,
    /// It lies in memory that the dump holds.
    saved: bool,
    /// What is left of it fits shared or local memory too.
    may_be_on_chip: bool,
    /// To the nearest pointer or the kernel's code, either way.
    distance: u64,
    /// To the nearest pointer alone.
    nearest: Option<u64>,
    /// From the nearest pointer below.
    past_pointer: Option<u64>,
    /// That pointer's allocation can be large enough to hold it.
    within_reach: bool,
}

impl Placed {
    fn is_whole(&self) -> bool {
        self.start == self.end
    }

    fn page(&self) -> u64 {
        self.start / PAGE
    }

    /// Whether it can lie at or after a pointer, in the same page.
    fn is_beside_pointer(&self) -> bool {
        self.past_pointer.is_some_and(|distance| distance <= self.start % PAGE)
    }

    fn in_pool(&self) -> bool {
        POOLS.contains(&self.start) && self.distance >= POOLS.end
    }

    pub fn looks_good(&self) -> bool {
        self.is_whole() && (self.saved || self.is_beside_pointer())
    }

    pub fn may_be_good(&self) -> bool {
        self.saved || self.within_reach
    }

    /// A stale register seldom holds a number so like a pointer. A wild index makes one.
    pub fn is_near_miss(&self) -> bool {
        (FAR..64 * FAR).contains(&self.distance)
    }

    fn distance_to(&self, address: u64) -> u64 {
        self.start.saturating_sub(address).max(address.saturating_sub(self.end))
    }
}

impl Surroundings {
    pub fn new(dump: &NvidiaDump, grid: &Grid, paths: &Paths) -> Self {
        let pointer_at = |offset| grid.parameters.u64_at(offset).filter(|word| (1 << 32..ADDRESS_LIMIT).contains(word));
        let mut pointers: Vec<_> = (0..grid.parameters.len()).step_by(8).filter_map(pointer_at).collect();
        pointers.sort_unstable();
        let with_high_half_at = |in_bank: u32| {
            let offset = u64::from(in_bank).checked_sub(grid.parameters_at.checked_add(4)?)?;
            pointer_at(offset as usize).filter(|_| offset % 8 == 0)
        };
        let origins = paths.origins(&|offset| with_high_half_at(offset).is_some());
        let mut bases: Vec<_> = origins.into_iter().flatten().filter_map(with_high_half_at).collect();
        bases.sort_unstable();
        bases.dedup();
        let mut saved: Vec<_> = dump.global_memory().iter().map(Region::range).collect();
        saved.sort_by_key(|region| region.start);
        let banks = (0..CONSTANT_BANKS).filter_map(|bank| Some(dump.constant_bank(grid, bank)?.0.0));
        let fences = banks.chain([grid.entry.0, grid.shared_window.start, grid.local_window.start]).collect();
        Self { saved, pointers, bases, code: grid.entry.0, fences }
    }

    pub fn place(&self, index: usize, range: RangeInclusive<u64>, may_be_on_chip: bool) -> Placed {
        let (start, end) = (*range.start(), *range.end());
        let to = |pointer: u64| start.saturating_sub(pointer).max(pointer.saturating_sub(end));
        let above = self.pointers.partition_point(|&pointer| pointer <= end);
        let below = above.checked_sub(1).map(|below| self.pointers[below]);
        let nearest = below.into_iter().chain(self.pointers.get(above).copied()).map(to).min();
        let last_begun = self.saved[..self.saved.partition_point(|region| region.start.0 <= end)].last();
        let saved = last_begun.is_some_and(|region| start < region.end.0);
        let distance = if saved { 0 } else { nearest.unwrap_or(u64::MAX).min(to(self.code)) };
        let within_reach = below.is_some_and(|pointer| to(pointer) < FAR && !self.has_fence(pointer, start));
        Placed {
            index,
            start,
            end,
            saved,
            may_be_on_chip,
            distance,
            nearest,
            past_pointer: below.map(to),
            within_reach,
        }
    }

    fn has_fence(&self, low: u64, high: u64) -> bool {
        self.fences.iter().any(|&fence| low < fence && fence <= high)
    }

    fn distance(&self, placed: &Placed) -> Distance {
        // Large numbers among the parameters pass for pointers, but lie nowhere near the kernel.
        let has_pointers = self.pointers.iter().any(|pointer| pointer.abs_diff(self.code) < FAR);
        let nearest = placed.nearest.filter(|_| has_pointers);
        Distance {
            bytes: nearest.unwrap_or(placed.distance),
            is_exact: placed.is_whole(),
            from_parameter: nearest.is_some(),
        }
    }

    fn offset(&self, placed: &Placed) -> Offset {
        let base = self.bases.iter().copied().min_by_key(|&base| placed.distance_to(base)).unwrap_or(0);
        Offset {
            bytes: placed.distance_to(base),
            is_exact: placed.is_whole(),
            is_before: placed.end < base,
            base: Address(base),
            is_only_base: self.bases.len() == 1,
        }
    }

    /// The addresses that can lie in no allocation of theirs, whatever else is wrong in the warp.
    pub fn out_of_reach(&self, lanes: &[Placed]) -> Option<Accused> {
        let mut far: Vec<_> = lanes.iter().filter(|placed| placed.distance >= FAR).collect();
        if far.len() == lanes.len() || far.iter().all(|placed| placed.in_pool()) {
            far = beyond_doubt(far);
        }
        let is_cut_off = |placed: &&Placed| {
            let from = |&base: &u64| self.has_fence(base, placed.start) || self.has_fence(placed.end, base);
            !self.bases.is_empty() && self.bases.iter().all(from) && !placed.saved
        };
        let mut cut_off: Vec<_> = lanes.iter().filter(is_cut_off).collect();
        // A program can pass a pointer that lies outside its array, to index it from another origin.
        if cut_off.len() == lanes.len() {
            cut_off.clear();
        }
        let why = |placed: &Placed| match () {
            _ if far.iter().any(|other| other.index == placed.index) => {
                Some(AddressFlaw::FarFromPointers(self.distance(placed)))
            }
            _ if cut_off.iter().any(|other| other.index == placed.index) => {
                Some(AddressFlaw::BeyondDriverMemory(self.offset(placed)))
            }
            _ => None,
        };
        some(lanes.iter().filter_map(|placed| Some((placed.index, why(placed)?))))
    }

    /// A few addresses lie before the pointer that they were made from, as a negative index makes them.
    pub fn before_base(&self, lanes: &[Placed]) -> Option<Accused> {
        let first = self.bases.first()? / PAGE * PAGE;
        let before: Vec<_> = lanes.iter().filter(|placed| placed.end < first && !placed.saved).collect();
        if !(stand_together(&before) && before.len() <= few(lanes)) {
            return None;
        }
        accuse(before, |placed| AddressFlaw::BeforeBase(self.offset(placed)))
    }

    /// An array has no gaps. So if any address on one side of its pointer is outside it, the farthest is.
    pub fn farthest(&self, lanes: &[Placed]) -> Option<Accused> {
        let &[base] = &self.bases[..] else { return None };
        if !lanes.iter().all(Placed::is_whole) {
            return None;
        }
        let (lowest, highest) = (lanes.iter().map(Placed::page).min()?, lanes.iter().map(Placed::page).max()?);
        let page = match base / PAGE {
            own if lowest >= own => highest,
            own if highest <= own => lowest,
            _ => return None,
        };
        let why = |placed: &Placed| AddressFlaw::FarthestFromBase(self.offset(placed));
        accuse(lanes.iter().filter(|placed| placed.page() == page && !placed.saved).collect(), why)
    }

    /// A few lanes are very much farther from the kernel's pointers than all the others, where no array of theirs can reach.
    pub fn outliers(&self, lanes: &[Placed]) -> Option<Accused> {
        let mut sorted: Vec<_> = lanes.iter().collect();
        sorted.sort_by_key(|placed| std::cmp::Reverse(placed.distance));
        let is_gap = |&count: &usize| {
            let (least, next) = (sorted[count - 1].distance, sorted[count].distance);
            least >= OUTLIER.0 && least / OUTLIER.1 > next
        };
        sorted.truncate((1..lanes.len().min(few(lanes) + 1)).find(is_gap)?);
        if !(stand_together(&sorted) && sorted.iter().all(|placed| !placed.within_reach)) {
            return None;
        }
        accuse(sorted, |placed| AddressFlaw::Outlier(self.distance(placed)))
    }
}

/// A lane that may have followed a good pointer into a pool is blamed only if no other can be.
pub fn excuse_pools(lanes: &mut Vec<Placed>) {
    if lanes.iter().any(|placed| !placed.in_pool() && !placed.saved && !placed.is_beside_pointer()) {
        lanes.retain(|placed| !placed.in_pool());
    }
}

/// A full dump lacks only the memory of stream-ordered pools and of the host, so a few strays are telling.
pub fn unsaved(lanes: &[Placed]) -> Option<Accused> {
    if !lanes.iter().any(|placed| placed.saved) {
        return None;
    }
    let strays = lanes.iter().filter(|placed| !placed.saved && !placed.may_be_on_chip);
    accuse(strays.collect(), |_| AddressFlaw::NotInDump)
}

pub fn alone(lanes: &[Placed]) -> Option<Accused> {
    let [only] = lanes else { return None };
    Some(vec![(only.index, AddressFlaw::OnlyGlobalAddress)])
}

/// Some lane faulted, and a page is mapped either whole or not at all.
pub fn one_page(lanes: &[Placed], exact: bool) -> Option<Accused> {
    if !lanes.iter().all(|placed| placed.is_whole() && !placed.saved) {
        return None;
    }
    let (beside, elsewhere): (Vec<_>, Vec<_>) = lanes.iter().partition(|placed| placed.is_beside_pointer());
    let (suspects, why): (_, fn(Address) -> AddressFlaw) = match (beside.is_empty(), elsewhere.is_empty()) {
        (_, true) => (beside, AddressFlaw::WarpInParametersPage),
        (true, _) => (elsewhere, AddressFlaw::WarpInUnmappedPage),
        _ => (elsewhere, AddressFlaw::AloneInPage),
    };
    let is_telling = |placed: &&Placed| exact || placed.distance >= OUTLIER.0 && !placed.within_reach;
    if !(stand_together(&suspects) && suspects.iter().all(is_telling)) {
        return None;
    }
    accuse(suspects, |placed| why(Address(placed.page() * PAGE)))
}

/// The last few lanes of a warp have crossed into the next page, going away from a pointer.
pub fn overrun(lanes: &[Placed]) -> Option<Accused> {
    const REACH: u64 = 4096;
    let boundary = lanes.iter().map(Placed::page).max()? * PAGE;
    let fits = |placed: &Placed| {
        let follows_pointer = placed.past_pointer.is_some_and(|distance| (PAGE..FAR).contains(&distance));
        placed.is_whole() && !placed.saved && placed.start.abs_diff(boundary) < REACH && follows_pointer
    };
    let over: Vec<_> = lanes.iter().filter(|placed| placed.start >= boundary).collect();
    if !(lanes.iter().all(fits) && over.len() <= lanes.len() / 4) {
        return None;
    }
    accuse(over, |_| AddressFlaw::JustPastPageBoundary(Address(boundary)))
}

/// A pointer that was loaded from memory can lead far away and be good, above all into a pool. So such
/// lanes are blamed only if they stand or fall together. Otherwise only strays are.
fn beyond_doubt(mut lanes: Vec<&Placed>) -> Vec<&Placed> {
    lanes.sort_by_key(|placed| placed.start);
    let Some(&middle) = lanes.get(lanes.len() / 2) else { return lanes };
    let offset = |placed: &Placed| placed.start.abs_diff(middle.start);
    let (near, remote): (Vec<&Placed>, Vec<_>) = lanes.iter().partition(|placed| offset(placed) < FAR);
    let stride = |pair: &[&Placed]| pair[1].start - pair[0].start;
    let is_regular = lanes.windows(2).all(|pair| stride(pair) == stride(&lanes[..2]));
    let strays: Vec<_> = lanes.iter().copied().filter(|placed| offset(placed) >= PAGE).collect();
    match () {
        _ if stand_together(&lanes) => lanes,
        _ if !middle.in_pool() && (is_regular || strays.is_empty() || remote.len() >= near.len()) => lanes,
        _ if !remote.is_empty() => remote,
        _ if stand_together(&strays) && strays.len() * 2 < lanes.len() => strays,
        _ => Vec::new(),
    }
}

/// If one of these is bad, all are.
fn stand_together(lanes: &[&Placed]) -> bool {
    lanes.len() == 1 || lanes.iter().all(|placed| placed.is_whole() && placed.page() == lanes[0].page())
}

fn few(lanes: &[Placed]) -> usize {
    lanes.len() / 4 + 1
}

fn accuse(lanes: Vec<&Placed>, why: impl Fn(&Placed) -> AddressFlaw) -> Option<Accused> {
    some(lanes.into_iter().map(|placed| (placed.index, why(placed))))
}

fn some<T>(items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty())
}
