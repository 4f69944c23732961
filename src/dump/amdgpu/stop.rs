//! Why a wave stopped.

use super::layout::{Bits, Layout, bit};
use crate::isa::amdgcn::{ASSERT_TRAP, Generation};
use crate::isa::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};

/// In the order in which they are blamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    AddressError,
    MemoryViolation,
    IllegalInstruction,
    Arithmetic(u32),
    AssertTrap,
    Trap(u8),
    Watchpoint,
    SingleStep,
    WaveBoundary,
}

impl Reason {
    /// All that hold for a stopped wave, given its hardware registers.
    pub fn all(layout: &Layout, hardware: &[u32; 16], trap_id: u8) -> Vec<Self> {
        let flags = hardware[6];
        let ([address, memory, illegal], arithmetic, watchpoint) = if layout.generation == Generation::Gfx12 {
            let enabled = hardware[12];
            ([4, 12, 6], hardware[11] & enabled, Bits(3, 0).of(flags) != 0 && bit(enabled, 7))
        } else {
            let mode = hardware[if layout.generation == Generation::Gfx9 { 9 } else { 8 }];
            ([8, 28, 11], flags & mode >> 12, flags & 0x7080 != 0 && bit(mode, 19))
        };
        let conditions = [
            (Self::AddressError, bit(flags, address) && !bit(flags, memory)),
            (Self::MemoryViolation, bit(flags, memory)),
            (Self::IllegalInstruction, bit(flags, illegal)),
            (if trap_id == ASSERT_TRAP { Self::AssertTrap } else { Self::Trap(trap_id) }, trap_id != 0),
            (Self::Watchpoint, watchpoint),
            (Self::SingleStep, flags & layout.single_step != 0),
            (Self::WaveBoundary, flags & layout.wave_boundary != 0),
        ];
        let arithmetic = (0..7).map(|kind| (Self::Arithmetic(kind), bit(arithmetic, kind)));
        let mut reasons: Vec<_> =
            conditions.into_iter().chain(arithmetic).filter_map(|(reason, holds)| holds.then_some(reason)).collect();
        reasons.sort_unstable();
        reasons
    }

    /// The signal that ROCgdb shows for it.
    pub fn signal(self) -> i32 {
        match self {
            Self::AddressError => SIGBUS,
            Self::MemoryViolation => SIGSEGV,
            Self::IllegalInstruction => SIGILL,
            Self::Arithmetic(_) => SIGFPE,
            Self::AssertTrap => SIGABRT,
            Self::Trap(_) | Self::Watchpoint | Self::SingleStep | Self::WaveBoundary => SIGTRAP,
        }
    }
}

/// A fatal error that the driver recorded for a queue or a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueError {
    AddressError,
    MemoryViolation,
    IllegalInstruction,
    Arithmetic,
    Abort,
    Trap,
    InvalidPacket,
    Preemption,
    Hardware,
    FatalHalt,
}

impl QueueError {
    /// The most telling one in an exception mask. The driver's codes count its bits from 1.
    pub fn in_mask(mask: u64) -> Option<Self> {
        let by_code = [
            (6..=6, Self::AddressError),
            (5..=5, Self::MemoryViolation),
            (33..=33, Self::MemoryViolation),
            (4..=4, Self::IllegalInstruction),
            (3..=3, Self::Arithmetic),
            (1..=1, Self::Abort),
            (2..=2, Self::Trap),
            (16..=23, Self::InvalidPacket),
            (30..=30, Self::Preemption),
            (34..=34, Self::Hardware),
            (35..=35, Self::FatalHalt),
        ];
        by_code
            .into_iter()
            .find_map(|(mut codes, error)| codes.any(|code| mask >> (code - 1) & 1 != 0).then_some(error))
    }
}
