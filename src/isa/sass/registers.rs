//! Names for registers, and sets of them.

use std::fmt;

use super::PT;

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
    /// The register `distance` places on, which holds a later word of a wide value.
    pub(super) fn plus(self, distance: u8) -> Self {
        match self {
            Self::General(number) => Self::General(number.saturating_add(distance)),
            Self::Uniform(number) => Self::Uniform(number.saturating_add(distance)),
            predicate => predicate,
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet {
    /// 256 bits for each kind.
    bits: [u128; 8],
}

impl RegisterSet {
    /// Whether `register` is in the set.
    pub fn contains(&self, register: Register) -> bool {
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

    pub(super) fn union(self, other: Self) -> Self {
        Self { bits: std::array::from_fn(|index| self.bits[index] | other.bits[index]) }
    }

    fn position(register: Register) -> (usize, u128) {
        let (kind, number) = match register {
            Register::General(number) => (0, number),
            Register::Uniform(number) => (1, number),
            Register::Predicate(number) => (2, number),
            Register::UniformPredicate(number) => (3, number),
        };
        (2 * kind + usize::from(number / 128), 1 << (number % 128))
    }
}
