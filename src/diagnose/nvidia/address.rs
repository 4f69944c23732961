//! Judges addresses. A dump has no list of allocations, so few are bad beyond doubt.

use std::ops::{Range, RangeInclusive};

use indicatif::BinaryBytes;

use super::exception::{self, Class};
use super::operand::Remnant;
use crate::address::{self, Address};
use crate::bytes::Fields;
use crate::dump::memory::Region;
use crate::dump::nvidia::{Grid, Lane, NvidiaDump, WINDOW};
use crate::isa::sass::{MemoryAccess, Space};

/// Nothing is ever mapped below this.
const NULL_PAGE: u64 = 1 << 16;
/// Nor from here on.
const ADDRESS_LIMIT: u64 = 1 << 57;
/// More shared memory than any block has.
const MOST_SHARED: u64 = 1 << 20;
const CONSTANT_BANK: u64 = 1 << 16;
/// The driver maps device memory in blocks of this size.
const BLOCK: u64 = 2 << 20;
/// Hardly any allocation is this large.
const FAR: u64 = 128 << 30;
/// The device heap and stream-ordered pools lie here, far below everything else.
const POOLS: Range<u64> = 8 << 30..1 << 40;
/// An outlier is at least this far from every pointer, and this many times as far as any other lane.
const OUTLIER: (u64, u64) = (1 << 30, 64);

/// Why an address is bad.
#[derive(Clone)]
pub struct Flaw {
    /// Completes "its address …".
    pub why: String,
    pub proven: bool,
}

fn proven(why: impl Into<String>) -> Option<Flaw> {
    Some(Flaw { why: why.into(), proven: true })
}

fn inferred(why: String) -> Option<Flaw> {
    Some(Flaw { why, proven: false })
}

pub struct Judge {
    /// The global memory that the dump holds, in order.
    saved: Vec<Range<Address>>,
    access: MemoryAccess,
    exception: u32,
    class: Class,
    /// The words of the kernel's parameters that may be pointers, in order.
    pointers: Vec<u64>,
    /// The kernel's code. The driver puts allocations near it.
    code: u64,
    shared_window: Range<u64>,
    local_window: Range<u64>,
}

impl Judge {
    pub fn new(dump: &NvidiaDump, grid: &Grid, access: MemoryAccess, exception: u32) -> Self {
        let words = (0..grid.parameters.len()).step_by(8).filter_map(|offset| grid.parameters.u64_at(offset));
        let mut pointers: Vec<_> = words.filter(|word| (1 << 32..ADDRESS_LIMIT).contains(word)).collect();
        pointers.sort_unstable();
        let mut saved: Vec<_> = dump.global_memory().iter().map(Region::range).collect();
        saved.sort_by_key(|region| region.start);
        Self {
            saved,
            access,
            exception,
            class: exception::describe(exception).0,
            pointers,
            code: grid.entry.0,
            shared_window: grid.shared_window.clone(),
            local_window: grid.local_window.clone(),
        }
    }

    /// What is wrong with one lane's address, whatever the others have.
    pub fn flaw(&self, lane: Lane<'_>, remnant: Remnant) -> Option<Flaw> {
        if self.class == Class::Misaligned {
            return self.misalignment(remnant).filter(|_| !self.access.zero_fill);
        }
        match (self.space_of(lane, remnant), remnant) {
            (Some(address::Pointer { space, address: Address(offset) }), _) => self.flaw_in(space, lane, offset),
            (None, _) if self.exception == exception::WRONG_SPACE && self.in_window(remnant) => {
                let why = "lies in the window onto shared or local memory, which this instruction cannot use";
                Some(Flaw { why: why.to_owned(), proven: remnant.whole().is_some() })
            }
            (None, Remnant::Whole(_)) if self.in_window(remnant) && self.access.space == Space::Generic => {
                proven("lies in the window onto shared memory, but in no block's part of it")
            }
            (None, Remnant::Whole(0)) => proven("is null"),
            (None, Remnant::Whole(..NULL_PAGE)) => proven("is an offset from a null pointer"),
            // A negative offset takes the start of a null pointer's range to the very top.
            (None, Remnant::HighHalf(start)) if start.wrapping_add(1 << 31) >> 32 == 0 => {
                inferred("has a high half of 0, like a null or truncated pointer".to_owned())
            }
            (None, Remnant::Whole(ADDRESS_LIMIT..) | Remnant::HighHalf(ADDRESS_LIMIT..)) => {
                proven("lies outside the GPU's address space")
            }
            _ => None,
        }
    }

    /// Whether a generic address stands for shared or local memory.
    fn in_window(&self, remnant: Remnant) -> bool {
        let fills_high_half = self.shared_window.end - self.shared_window.start > u32::MAX.into();
        match remnant {
            Remnant::Whole(whole) => self.shared_window.contains(&whole) || self.local_window.contains(&whole),
            Remnant::HighHalf(start) => fills_high_half && self.shared_window.contains(&start.wrapping_add(1 << 31)),
            _ => false,
        }
    }

    /// What is wrong with the shared address that an asynchronous copy writes to.
    pub fn flaw_of_copy(&self, lane: Lane<'_>, remnant: Remnant) -> Option<Flaw> {
        match self.exception {
            exception::OUT_OF_RANGE => self.flaw_in(address::Space::Shared, lane, remnant.whole()?),
            _ => self.misalignment(remnant),
        }
    }

    fn misalignment(&self, remnant: Remnant) -> Option<Flaw> {
        let width = self.access.width;
        (self.class == Class::Misaligned && !remnant.low_half()?.is_multiple_of(width)).then_some(())?;
        proven(format!("is not a multiple of {width}"))
    }

    /// The shared, local or constant address that was meant. `None` for a global or unknown one.
    pub fn space_of(&self, lane: Lane<'_>, remnant: Remnant) -> Option<address::Pointer> {
        let whole = remnant.whole()?;
        let space = match self.access.space {
            Space::Shared => address::Space::Shared,
            Space::Local => address::Space::Local,
            Space::Constant(bank) => address::Space::Constant(bank),
            Space::Global => return None,
            Space::Generic => {
                let found = lane.warp.grid().resolve(Address(whole));
                // A global address that has strayed by a few GiB can land anywhere in the window.
                let (rank, offset) = (found.address.0 / WINDOW, found.address.0 % WINDOW);
                let is_stray = rank >= lane.warp.block().blocks_in_cluster() && offset >= MOST_SHARED;
                return (found.space != address::Space::Generic && !is_stray).then_some(found);
            }
        };
        Some(address::Pointer::new(space, whole))
    }

    fn flaw_in(&self, space: address::Space, lane: Lane<'_>, address: u64) -> Option<Flaw> {
        let (warp, width) = (lane.warp, u64::from(self.access.width));
        match space {
            address::Space::Shared => {
                let (rank, offset, blocks) = (address / WINDOW, address % WINDOW, warp.block().blocks_in_cluster());
                match warp.shared_size() {
                    _ if rank >= blocks && blocks > 1 && offset < MOST_SHARED => proven(format!(
                        "names offset {offset:#x} in the block of rank {rank}, in a cluster of {blocks}"
                    )),
                    Some(size) if rank >= blocks || offset + width > size => {
                        proven(format!("lies outside the block's shared memory, which ends at {size:#x}"))
                    }
                    None if rank >= blocks || offset >= MOST_SHARED => proven("lies outside any block's shared memory"),
                    _ => None,
                }
            }
            address::Space::Local => {
                let lowest = lane.local_memory().map_or(0, |saved| saved.0);
                let flaw = Flaw { why: "lies outside the thread's stack".to_owned(), proven: address >= WINDOW };
                (address < lowest || address + width > WINDOW).then_some(flaw)
            }
            address::Space::Constant(bank) => {
                let size = warp.dump.constant_bank(warp.grid(), bank).map_or(CONSTANT_BANK, |found| found.1);
                proven(format!("lies outside constant bank {bank}, which ends at {size:#x}"))
                    .filter(|_| address + width > size)
            }
            _ => None,
        }
    }

    /// Adds the flaws that show only beside the kernel's pointers and the other lanes' addresses.
    /// `exact` says that these are the addresses of the run that faulted, and not of a later one.
    pub fn compare(&self, lanes: &[(Lane<'_>, Remnant)], flaws: &mut [Option<Flaw>], exact: bool) {
        if self.class == Class::Instruction {
            return self.compare_windows(lanes, flaws);
        } else if self.class != Class::BadAddress {
            return;
        }
        self.compare_as_shared(lanes, flaws);
        let open = lanes.iter().enumerate().filter(|&(index, _)| flaws[index].is_none());
        let (on_chip, others): (Vec<_>, Vec<_>) = open.partition(|&(_, &(lane, remnant))| {
            self.space_of(lane, remnant).is_some() || self.access.space == Space::Generic && self.in_window(remnant)
        });
        let mut global: Vec<_> =
            others.into_iter().filter_map(|(index, (_, remnant))| Some(self.place(index, remnant.range()?))).collect();
        // Elimination needs every lane's address, and its last step that nothing else explains the fault.
        let flawed = flaws.iter().flatten().count();
        let cleared = if exception::is_unmapped(self.exception) { on_chip.len() } else { 0 };
        let complete = global.len() + cleared + flawed == lanes.len() && self.exception != exception::OUT_OF_RANGE;
        // A lane that may have followed a good pointer into a pool is blamed only if no other can be.
        if global.iter().any(|placed| !placed.in_pool() && !placed.saved && !placed.is_beside_pointer()) {
            global.retain(|placed| !placed.in_pool());
        }
        let alone = || match &global[..] {
            [only] if cleared > 0 && cleared + 1 == lanes.len() => {
                Some(vec![(only.index, "is the only one in the warp that is not in shared or local memory".to_owned())])
            }
            _ => None,
        };
        let strays = || self.unsaved(&global).or_else(|| self.outliers(&global)).or_else(alone);
        let by_block = || self.one_block(&global, exact).or_else(|| overrun(&global).filter(|_| exact));
        let eliminated = || strays().or_else(|| by_block().filter(|_| flawed == 0));
        let found = self.far_away(&global).or_else(|| complete.then(eliminated)?);
        for (index, why) in found.into_iter().flatten() {
            flaws[index] = inferred(why);
        }
    }

    /// Only an address in the shared window makes a load or store an illegal instruction.
    fn compare_windows(&self, lanes: &[(Lane<'_>, Remnant)], flaws: &mut [Option<Flaw>]) {
        let any_outside = lanes.iter().any(|&(_, remnant)| remnant.range().is_some() && !self.in_window(remnant));
        for (flaw, &(_, remnant)) in flaws.iter_mut().zip(lanes) {
            if any_outside && matches!(remnant, Remnant::HighHalf(_)) && self.in_window(remnant) {
                *flaw = inferred("lies in the window onto shared memory, unlike the other lanes'".to_owned());
            }
        }
    }

    /// Only shared and local addresses are reported as out of range, and their low halves say much.
    fn compare_as_shared(&self, lanes: &[(Lane<'_>, Remnant)], flaws: &mut [Option<Flaw>]) -> Option<()> {
        (self.exception == exception::OUT_OF_RANGE && self.access.space == Space::Generic).then_some(())?;
        let as_shared = |&(lane, remnant): &(Lane<'_>, Remnant)| {
            let Remnant::LowHalf(low) = remnant else { return None };
            Some(self.flaw_in(address::Space::Shared, lane, lane.warp.grid().as_shared(low).into()))
        };
        let judged: Vec<_> = lanes.iter().map(as_shared).collect::<Option<_>>()?;
        judged.iter().any(Option::is_none).then_some(())?;
        for (slot, flaw) in flaws.iter_mut().zip(judged) {
            *slot =
                flaw.and_then(|flaw| inferred(format!("{}, if it is a shared one like the other lanes'", flaw.why)));
        }
        Some(())
    }

    fn place(&self, index: usize, range: RangeInclusive<u64>) -> Placed {
        let (start, end) = (*range.start(), *range.end());
        let to = |pointer: u64| start.saturating_sub(pointer).max(pointer.saturating_sub(end));
        let above = self.pointers.partition_point(|&pointer| pointer <= end);
        let below = above.checked_sub(1).map(|below| to(self.pointers[below]));
        let nearest = below.into_iter().chain(self.pointers.get(above).map(|&pointer| to(pointer))).min();
        let last_begun = self.saved[..self.saved.partition_point(|region| region.start.0 <= end)].last();
        let saved = last_begun.is_some_and(|region| start < region.end.0);
        let distance = if saved { 0 } else { nearest.unwrap_or(u64::MAX).min(to(self.code)) };
        let meets = |window: &Range<u64>| window.start <= end && start < window.end;
        let may_be_on_chip =
            self.access.space == Space::Generic && (meets(&self.shared_window) || meets(&self.local_window));
        Placed { index, start, whole: start == end, saved, may_be_on_chip, distance, nearest, past_pointer: below }
    }

    fn distance_words(&self, placed: &Placed) -> String {
        let least = if placed.whole { "" } else { "at least " };
        // Large numbers among the parameters pass for pointers, but lie nowhere near the kernel.
        let has_pointers = self.pointers.iter().any(|pointer| pointer.abs_diff(self.code) < FAR);
        match placed.nearest.filter(|_| has_pointers) {
            Some(distance) => {
                format!("is {least}{} from the nearest pointer in the kernel's parameters", BinaryBytes(distance))
            }
            None => {
                format!("is {least}{} from any memory that the kernel is known to use", BinaryBytes(placed.distance))
            }
        }
    }

    fn far_away(&self, lanes: &[Placed]) -> Option<Vec<(usize, String)>> {
        let mut far: Vec<_> = lanes.iter().filter(|placed| placed.distance >= FAR).collect();
        if far.len() == lanes.len() {
            far = beyond_doubt(far);
        }
        some(far.into_iter().map(|placed| (placed.index, self.distance_words(placed))))
    }

    /// A full dump lacks only the memory of stream-ordered pools and of the host, so a few strays are telling.
    fn unsaved(&self, lanes: &[Placed]) -> Option<Vec<(usize, String)>> {
        lanes.iter().any(|placed| placed.saved).then_some(())?;
        let why = "lies in none of the memory that the dump holds, unlike the other lanes'";
        let strays = lanes.iter().filter(|placed| !placed.saved && !placed.may_be_on_chip);
        some(strays.map(|placed| (placed.index, why.to_owned())))
    }

    /// The few lanes that are very much farther from the kernel's pointers than all the others.
    fn outliers(&self, lanes: &[Placed]) -> Option<Vec<(usize, String)>> {
        let mut sorted: Vec<_> = lanes.iter().collect();
        sorted.sort_by_key(|placed| std::cmp::Reverse(placed.distance));
        let is_gap = |&count: &usize| {
            let (least, next) = (sorted[count - 1].distance, sorted[count].distance);
            least >= OUTLIER.0 && least / OUTLIER.1 > next
        };
        let count = (1..lanes.len().min(lanes.len() / 4 + 2)).find(is_gap)?;
        let why = |placed: &Placed| format!("{}, and the other lanes' are close to one", self.distance_words(placed));
        some(sorted[..count].iter().map(|placed| (placed.index, why(placed))))
    }

    /// Some lane faulted, and a block is mapped either whole or not at all.
    fn one_block(&self, lanes: &[Placed], exact: bool) -> Option<Vec<(usize, String)>> {
        lanes.iter().all(|placed| placed.whole && !placed.saved).then_some(())?;
        let block = |placed: &Placed| placed.start / BLOCK;
        let (beside, elsewhere): (Vec<_>, Vec<_>) = lanes.iter().partition(|placed| placed.is_beside_pointer());
        let (suspects, why) = match (beside.is_empty(), elsewhere.is_empty()) {
            (_, true) => {
                (beside, "like all in the warp; a parameter points there, so it may be freed or a host pointer")
            }
            (true, _) => (elsewhere, "like all in the warp, so nothing is mapped there"),
            _ => (elsewhere, "while the rest of the warp's are beside a pointer in the kernel's parameters"),
        };
        let first = block(suspects.first()?);
        suspects.iter().all(|placed| block(placed) == first && (exact || placed.distance >= OUTLIER.0)).then_some(())?;
        let why = format!("lies in the 2 MiB from {}, {why}", Address(first * BLOCK));
        some(suspects.into_iter().map(|placed| (placed.index, why.clone())))
    }
}

/// A global address, and how it lies to what is known to be good.
struct Placed {
    index: usize,
    start: u64,
    whole: bool,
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
}

impl Placed {
    /// Whether it can lie at or after a pointer, in the same block.
    fn is_beside_pointer(&self) -> bool {
        self.past_pointer.is_some_and(|distance| distance <= self.start % BLOCK)
    }

    fn in_pool(&self) -> bool {
        POOLS.contains(&self.start) && self.distance >= POOLS.end
    }
}

/// The last few lanes of a warp have crossed into the next block, going away from a pointer.
fn overrun(lanes: &[Placed]) -> Option<Vec<(usize, String)>> {
    const REACH: u64 = 4096;
    let boundary = lanes.iter().map(|placed| placed.start).max()? / BLOCK * BLOCK;
    let fits = |placed: &Placed| {
        let follows_pointer = placed.past_pointer.is_some_and(|distance| (BLOCK..FAR).contains(&distance));
        placed.whole && !placed.saved && placed.start.abs_diff(boundary) < REACH && follows_pointer
    };
    let over: Vec<_> = lanes.iter().filter(|placed| placed.start >= boundary).collect();
    (lanes.iter().all(fits) && over.len() <= lanes.len() / 4).then_some(())?;
    let why = format!(
        "is just past the 2 MiB boundary at {}, and the rest of the warp's are just before it",
        Address(boundary)
    );
    some(over.into_iter().map(|placed| (placed.index, why.clone())))
}

/// A pointer that was loaded from memory can lead far away and be good. So where all lanes are far
/// away, they are blamed only if they stand or fall together. Otherwise only strays are.
fn beyond_doubt(mut lanes: Vec<&Placed>) -> Vec<&Placed> {
    lanes.sort_by_key(|placed| placed.start);
    let Some(middle) = lanes.get(lanes.len() / 2).map(|placed| placed.start) else { return lanes };
    let mut offsets: Vec<_> = lanes.iter().map(|placed| placed.start.abs_diff(middle)).collect();
    offsets.sort_unstable();
    let (usual, largest) = (offsets[offsets.len() / 2], offsets[offsets.len() - 1]);
    let strides: Vec<_> = lanes.windows(2).map(|pair| pair[1].start - pair[0].start).collect();
    if largest >= BLOCK && strides.iter().any(|&stride| stride != strides[0]) && usual < FAR {
        let limit = usual.saturating_mul(OUTLIER.1).clamp(BLOCK, FAR);
        lanes.retain(|placed| placed.start.abs_diff(middle) >= limit);
    }
    lanes
}

fn some<T>(items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty())
}
