//! Why some GPU threads are blamed, or why none can be.

use std::ops::RangeInclusive;

use crate::address::{Address, Space};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    pub rule: Rule,
    /// The stack pointer itself is out of range.
    pub stack_exhausted: bool,
    pub caveats: Vec<Caveat>,
}

impl From<Rule> for Evidence {
    fn from(rule: Rule) -> Self {
        Self { rule, stack_exhausted: false, caveats: Vec::new() }
    }
}

/// The rule that spoke.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    // These name the guilty.
    InAssertHandler,
    AtTrap,
    StackCheckFailed,
    RanInstruction,
    OnlyLaneThatRan,
    OnlyRemainingLane,
    SameAddressInAll,
    ElectedLane,
    /// In a hang.
    HoldsUpOthers,
    /// The flaw is the first guilty lane's.
    BadAddress {
        flaw: AddressFlaw,
        several: bool,
    },
    /// The fault does not depend on data, so every active lane has it.
    AllActiveLanes(ActiveLanes),
    /// Each wave had one active lane.
    OnlyActiveLanes(ActiveLanes),
    // These say why no thread is named.
    GuiltyThreadExited,
    NoRemainingLaneRan,
    InstructionNotRecorded,
    InstructionNotDecoded,
    NotAMemoryAccess,
    UnknownWhichRan,
    SeveralIssuedCopies,
    NoAddressStandsOut,
    AddressRegistersMissing,
    /// With the names of the registers that held it.
    AddressOverwritten(Vec<String>),
    AddressPartlyOverwritten,
    NoActiveLane,
    OnlyWaveRecorded(ActiveLanes),
    OnlyDriverRecorded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ActiveLanes {
    pub lanes: u64,
    pub waves: u64,
    /// The first wave's mask.
    pub exec: u64,
}

/// What weakens or widens a rule's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat {
    LowHalfOverwritten,
    HighHalfOverwritten,
    /// So many more lanes have addresses that only look bad.
    OthersMayBeBad(usize),
    /// So many more lanes have bad addresses, and may not have run the instruction.
    OthersMayNotHaveRun(usize),
    MayHaveExited,
    /// The warp may have gone on to later turns of a loop.
    MayBeLaterTurn,
    /// An overwritten value was read from the dump's memory, or from another warp that had loaded it too.
    Recalled,
    /// So many of the suspects, which are listed first, have the oddest addresses.
    OddestFirst(usize),
    /// So many more warps faulted at the same place, with no lane named.
    UnexplainedWarps(u64),
    DispatchNotInDump,
    BlockNotRecorded,
}

/// Why an address is bad.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AddressFlaw {
    Null,
    NearNull,
    OutsideAddressSpace,
    Misaligned {
        width: u32,
    },
    /// It stands for shared or local memory, which the instruction cannot use.
    InForbiddenWindow,
    /// It is in the window onto shared memory, but in no block's part.
    BetweenBlocks,
    AloneInSharedWindow,
    NoSuchRank {
        offset: u64,
        rank: u64,
        blocks: u64,
    },
    PastSharedMemory {
        size: u64,
    },
    OutsideAnySharedMemory,
    /// Only its low half is left, and it has this flaw if it is a shared address like the others.
    IfShared(Box<AddressFlaw>),
    OutsideStack,
    PastConstantBank {
        bank: u8,
        size: u64,
    },
    NotInProcess,
    InFreedMemory,
    /// It lies in no allocation, though its pointer does.
    OutsideAllocation,
    /// All else that the wave has used since its launch is known to be good.
    OnlyPageInDoubt,
    InHostMemory,
    SameLostOperands,
    NotInDump,
    BeyondDriverMemory(Offset),
    FarFromBase(Offset),
    Overflowed(Offset),
    FarthestFromBase(Offset),
    /// All addresses of the warp lie in the page that starts here.
    WarpInUnmappedPage(Address),
    /// The accesses of so many other lanes are known to be good.
    OthersCleared(usize),
}

impl AddressFlaw {
    /// Whether it says that no other lane's address can be bad unless this one is.
    pub fn is_by_elimination(&self) -> bool {
        matches!(self, Self::OthersCleared(_))
    }
}

/// How far an address is from the pointer that it was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offset {
    pub bytes: u64,
    /// Otherwise it is a lower bound.
    pub is_exact: bool,
    pub is_before: bool,
    pub base: Address,
}

/// The load, store or atomic that faulted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub kind: AccessKind,
    /// In bytes. Zero where it is not known.
    pub width: u32,
    pub space: Space,
    pub address: PartialAddress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
    /// The write of an asynchronous copy.
    Copy,
    BulkLoad,
    BulkStore,
}

/// What a lane's registers still tell of the address that an instruction used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartialAddress {
    Whole(u64),
    /// The address lies in the 4 GiB from here.
    HighHalf(u64),
    LowHalf(u32),
    Nothing,
}

impl PartialAddress {
    /// The addresses that it can be, where the high half is known.
    pub fn range(self) -> Option<RangeInclusive<u64>> {
        match self {
            Self::Whole(address) => Some(address..=address),
            Self::HighHalf(start) => Some(start..=start.saturating_add(u32::MAX.into())),
            Self::LowHalf(_) | Self::Nothing => None,
        }
    }

    pub fn whole(self) -> Option<u64> {
        if let Self::Whole(address) = self { Some(address) } else { None }
    }

    pub fn low_half(self) -> Option<u32> {
        match self {
            Self::Whole(address) => Some(address as u32),
            Self::LowHalf(low) => Some(low),
            Self::HighHalf(_) | Self::Nothing => None,
        }
    }
}
