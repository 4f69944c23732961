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

    pub fn with_article(self) -> String {
        format!("{} {}", if self.words().starts_with(['a', 'i']) { "an" } else { "a" }, self.words())
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::AddressError => "address error",
            Self::MemoryViolation => "memory violation",
            Self::IllegalInstruction => "illegal instruction",
            Self::Arithmetic(0) => "invalid floating-point operation",
            Self::Arithmetic(1) => "denormal floating-point input",
            Self::Arithmetic(2) => "floating-point division by zero",
            Self::Arithmetic(3) => "floating-point overflow",
            Self::Arithmetic(4) => "floating-point underflow",
            Self::Arithmetic(5) => "inexact floating-point result",
            Self::Arithmetic(_) => "integer division by zero",
            Self::AssertTrap => "assert trap",
            Self::Trap(1) => "breakpoint",
            Self::Trap(3) => "debug trap",
            Self::Trap(_) => "trap",
            Self::Watchpoint => "watchpoint",
            Self::SingleStep => "single step",
            Self::WaveBoundary => "trap at the start or end of a wave",
        }
    }
}

/// The fatal error in a queue's or device's exception mask, in words.
pub fn recorded_error(mask: u64) -> Option<&'static str> {
    let by_code = [
        (6..=6, Reason::AddressError.words()),
        (5..=5, Reason::MemoryViolation.words()),
        (33..=33, Reason::MemoryViolation.words()),
        (4..=4, Reason::IllegalInstruction.words()),
        (3..=3, "arithmetic exception"),
        (1..=1, "abort"),
        (2..=2, "trap"),
        (16..=23, "invalid dispatch packet"),
        (30..=30, "preemption error"),
        (34..=34, "uncorrectable hardware error"),
        (35..=35, "fatal halt"),
    ];
    by_code.into_iter().find_map(|(mut codes, words)| codes.any(|code| mask >> (code - 1) & 1 != 0).then_some(words))
}
