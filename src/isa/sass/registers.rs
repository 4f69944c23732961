//! Names for registers, and sets of them.

use std::fmt;

use crate::isa::numbered;

/// The general register that reads as zero and discards what is written to it.
pub(super) const RZ: u8 = 255;
/// The predicate that is always true.
pub(super) const PT: u8 = 7;

/// A register that holds state. The constants RZ, URZ, PT and UPT are not among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// `Rn`: 32 bits for each lane.
    General(u8),
    /// `URn`: 32 bits for the warp.
    Uniform(u8),
    /// `Pn`: one bit for each lane.
    Predicate(u8),
    /// `UPn`: one bit for the warp.
    UniformPredicate(u8),
}

impl Register {
    /// `R4`, `UR4`, `P0` or `UP0`.
    pub fn named(name: &str) -> Option<Self> {
        let number = |prefix, count: u8| numbered(name, prefix, count.into()).map(|number| number as u8);
        (number("R", RZ).map(Self::General))
            .or_else(|| number("UR", RZ).map(Self::Uniform))
            .or_else(|| number("P", PT).map(Self::Predicate))
            .or_else(|| number("UP", PT).map(Self::UniformPredicate))
    }

    /// The register `distance` places on, which holds a later word of a wide value.
    pub fn plus(self, distance: u8) -> Self {
        match self {
            Self::General(number) => Self::General(number.saturating_add(distance)),
            Self::Uniform(number) => Self::Uniform(number.saturating_add(distance)),
            predicate => predicate,
        }
    }
}

impl From<Register> for u32 {
    /// A number for each register: 256 for each kind of register, then 8 for each kind of predicate.
    fn from(register: Register) -> Self {
        match register {
            Register::General(number) => number.into(),
            Register::Uniform(number) => 256 + Self::from(number),
            Register::Predicate(number) => 512 + Self::from(number.min(PT)),
            Register::UniformPredicate(number) => 520 + Self::from(number.min(PT)),
        }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::General(number) => write!(f, "R{number}"),
            Self::Uniform(number) => write!(f, "UR{number}"),
            Self::Predicate(number) => write!(f, "P{number}"),
            Self::UniformPredicate(number) => write!(f, "UP{number}"),
        }
    }
}

/// A condition, such as `P2` or `!UP0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicate {
    /// 0 to 6, or 7 for the constant true.
    pub number: u8,
    /// The condition holds when the register is false.
    pub negated: bool,
    /// The register is the warp's, not the lane's.
    pub uniform: bool,
}

impl Predicate {
    /// The register that is tested. `!PT`, which never holds, has none.
    pub fn register(self) -> Option<Register> {
        match self.number {
            PT.. => None,
            number if self.uniform => Some(Register::UniformPredicate(number)),
            number => Some(Register::Predicate(number)),
        }
    }

    pub(super) fn unless_always_false(self) -> Option<Self> {
        (self.number != PT || !self.negated).then_some(self)
    }

    pub(super) fn unless_always_true(self) -> Option<Self> {
        (self.number != PT || self.negated).then_some(self)
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.negated {
            f.write_str("!")?;
        }
        match self.register() {
            Some(register) => register.fmt(f),
            None if self.uniform => f.write_str("UPT"),
            None => f.write_str("PT"),
        }
    }
}

/// A set of registers of all four kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegisterSet {
    bits: [u64; 9],
}

impl RegisterSet {
    pub(super) const EMPTY: Self = Self { bits: [0; 9] };

    fn contains(&self, register: Register) -> bool {
        let (index, mask) = Self::position(register);
        self.bits[index] & mask != 0
    }

    /// Adds `count` consecutive registers. A destination of RZ, given as `None`, adds nothing.
    pub(super) fn with(mut self, first: Option<Register>, count: u8) -> Self {
        for register in (0..count).filter_map(|distance| Some(first?.plus(distance))) {
            let (index, mask) = Self::position(register);
            self.bits[index] |= mask;
        }
        self
    }

    fn position(register: Register) -> (usize, u64) {
        let bit = u32::from(register) as usize;
        (bit / 64, 1 << (bit % 64))
    }
}

/// The registers that an instruction may change: never too few, and seldom too many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Writes {
    /// No register outside this set changes.
    Only(RegisterSet),
    /// Any register may change: the instruction is a call, or is not decoded.
    Unknown,
}

impl Writes {
    pub const NOTHING: Self = Self::Only(RegisterSet::EMPTY);

    /// All but the general registers from `first` up.
    pub fn all_below(first: u8) -> Self {
        let mut set = RegisterSet::EMPTY.with(Some(Register::General(0)), first);
        set.bits[4..].fill(u64::MAX);
        Self::Only(set)
    }

    /// Whether `register` may hold another value afterwards.
    pub fn may_write(&self, register: Register) -> bool {
        match self {
            Self::Only(set) => set.contains(register),
            Self::Unknown => true,
        }
    }

    /// What either may change.
    pub fn union(self, other: Self) -> Self {
        let (Self::Only(first), Self::Only(second)) = (self, other) else { return Self::Unknown };
        Self::Only(RegisterSet { bits: std::array::from_fn(|index| first.bits[index] | second.bits[index]) })
    }
}
