//! The flaws that an address has by itself: of its alignment, or in shared, local or constant memory.

use std::ops::Range;

use super::exception::{self, Class};
use super::operand::Used;
use crate::address::{self, Address};
use crate::diagnose::address::{LIMIT, NULL_PAGE, low_bits};
use crate::diagnose::{AddressFlaw, PartialAddress};
use crate::dump::nvidia::{Grid, Lane, WINDOW};
use crate::isa::sass::{MemoryAccess, Space};

/// More shared memory than any block has.
const MOST_SHARED: u64 = 1 << 20;
const CONSTANT_BANK: u64 = 1 << 16;

#[derive(Clone)]
pub struct Flaw {
    pub why: AddressFlaw,
    pub proven: bool,
}

fn proven(why: AddressFlaw) -> Option<Flaw> {
    Some(Flaw { why, proven: true })
}

fn inferred(why: AddressFlaw) -> Option<Flaw> {
    Some(Flaw { why, proven: false })
}

pub struct Judge {
    access: MemoryAccess,
    exception: u32,
    class: Class,
    shared_window: Range<u64>,
    local_window: Range<u64>,
}

impl Judge {
    pub fn new(grid: &Grid, access: MemoryAccess, exception: u32) -> Self {
        Self {
            access,
            exception,
            class: exception::describe(exception).0,
            shared_window: grid.shared_window.clone(),
            local_window: grid.local_window.clone(),
        }
    }

    /// What is wrong with one lane's address, whatever the others have.
    pub fn flaw(&self, lane: Lane<'_>, used: PartialAddress) -> Option<Flaw> {
        if self.class == Class::Misaligned {
            return self.misalignment(used).filter(|_| !self.access.zero_fill);
        }
        match (self.space_of(lane, used), used) {
            (Some(address::Pointer { space, address: Address(offset) }), _) => self.flaw_in(space, lane, offset),
            (None, _) if self.exception == exception::WRONG_SPACE && self.in_window(used) => {
                Some(Flaw { why: AddressFlaw::InForbiddenWindow, proven: used.whole().is_some() })
            }
            (None, _) if self.exception == exception::WRONG_SPACE => None,
            (None, PartialAddress::Whole(_)) if self.in_window(used) && self.access.space == Space::Generic => {
                proven(AddressFlaw::BetweenBlocks)
            }
            (None, PartialAddress::Whole(0)) => proven(AddressFlaw::Null),
            (None, PartialAddress::Whole(..NULL_PAGE)) => proven(AddressFlaw::NearNull),
            (None, PartialAddress::Whole(LIMIT..) | PartialAddress::HighHalf(LIMIT..)) => {
                proven(AddressFlaw::OutsideAddressSpace)
            }
            _ => None,
        }
    }

    /// Whether a generic address stands for shared or local memory.
    fn in_window(&self, used: PartialAddress) -> bool {
        let fills_high_half = self.shared_window.end - self.shared_window.start > u32::MAX.into();
        match used {
            PartialAddress::Whole(whole) => self.shared_window.contains(&whole) || self.local_window.contains(&whole),
            PartialAddress::HighHalf(start) => {
                fills_high_half && self.shared_window.contains(&start.wrapping_add(1 << 31))
            }
            _ => false,
        }
    }

    /// What is wrong with the shared address that an asynchronous copy writes to.
    pub fn flaw_of_copy(&self, lane: Lane<'_>, used: PartialAddress) -> Option<Flaw> {
        match self.exception {
            exception::OUT_OF_RANGE => self.flaw_in(address::Space::Shared, lane, used.whole()?),
            _ => self.misalignment(used),
        }
    }

    /// An address that is lost can still be shown to be misaligned, if what is lost is a multiple of the width.
    pub fn lost_misalignment(&self, used: &Used<'_>) -> Option<Flaw> {
        let (low, _) =
            low_bits(&used.values, used.nodes[0]).filter(|&(_, fixed)| fixed >= self.access.width.ilog2())?;
        self.misalignment(PartialAddress::LowHalf(low)).filter(|_| !self.access.zero_fill)
    }

    fn misalignment(&self, used: PartialAddress) -> Option<Flaw> {
        let width = self.access.width;
        let is_misaligned = self.class == Class::Misaligned && !used.low_half()?.is_multiple_of(width);
        proven(AddressFlaw::Misaligned { width }).filter(|_| is_misaligned)
    }

    /// The shared, local or constant address that was meant. `None` for a global or unknown one.
    pub fn space_of(&self, lane: Lane<'_>, used: PartialAddress) -> Option<address::Pointer> {
        let whole = used.whole()?;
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
                    _ if rank >= blocks && blocks > 1 && offset < MOST_SHARED => {
                        proven(AddressFlaw::NoSuchRank { offset, rank, blocks })
                    }
                    Some(size) if rank >= blocks || offset + width > size => {
                        proven(AddressFlaw::PastSharedMemory { size })
                    }
                    None if rank >= blocks || offset >= MOST_SHARED => proven(AddressFlaw::OutsideAnySharedMemory),
                    _ => None,
                }
            }
            address::Space::Local => {
                let lowest = lane.local_memory().map_or(0, |saved| saved.0);
                let flaw = Flaw { why: AddressFlaw::OutsideStack, proven: address >= WINDOW };
                (address < lowest || address + width > WINDOW).then_some(flaw)
            }
            address::Space::Constant(bank) => {
                let size = warp.dump.constant_bank(warp.grid(), bank).map_or(CONSTANT_BANK, |found| found.1);
                proven(AddressFlaw::PastConstantBank { bank, size }).filter(|_| address + width > size)
            }
            _ => None,
        }
    }

    /// Adds the flaws that show only beside the other lanes' addresses.
    pub fn compare(&self, lanes: &[(Lane<'_>, PartialAddress)], flaws: &mut [Option<Flaw>]) {
        match self.class {
            Class::Instruction => self.compare_windows(lanes, flaws),
            _ => self.compare_as_shared(lanes, flaws),
        }
    }

    /// Whether it is known to stand for shared, local or constant memory.
    pub fn is_on_chip(&self, lane: Lane<'_>, used: PartialAddress) -> bool {
        self.space_of(lane, used).is_some()
            || self.access.space == Space::Generic && used.whole().is_none() && self.in_window(used)
    }

    /// Only an address in the shared window makes a load or store an illegal instruction.
    fn compare_windows(&self, lanes: &[(Lane<'_>, PartialAddress)], flaws: &mut [Option<Flaw>]) {
        let any_outside = lanes.iter().any(|&(_, used)| used.range().is_some() && !self.in_window(used));
        for (flaw, &(_, used)) in flaws.iter_mut().zip(lanes) {
            if any_outside && matches!(used, PartialAddress::HighHalf(_)) && self.in_window(used) {
                *flaw = inferred(AddressFlaw::AloneInSharedWindow);
            }
        }
    }

    /// Only shared and local addresses are reported as out of range, and their low halves say much.
    fn compare_as_shared(&self, lanes: &[(Lane<'_>, PartialAddress)], flaws: &mut [Option<Flaw>]) {
        if self.exception != exception::OUT_OF_RANGE || self.access.space != Space::Generic {
            return;
        }
        let as_shared = |&(lane, used): &(Lane<'_>, PartialAddress)| {
            let PartialAddress::LowHalf(low) = used else { return None };
            Some(self.flaw_in(address::Space::Shared, lane, lane.warp.grid().as_shared(low).into()))
        };
        let Some(judged) = lanes.iter().map(as_shared).collect::<Option<Vec<_>>>() else { return };
        // If none fits, they are no shared addresses.
        if judged.iter().all(Option::is_some) {
            return;
        }
        for (slot, flaw) in flaws.iter_mut().zip(judged) {
            *slot = flaw.and_then(|flaw| inferred(AddressFlaw::IfShared(Box::new(flaw.why))));
        }
    }
}
