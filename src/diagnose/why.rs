//! The cause behind a GPU's fault or hang.

use super::Certainty;
use super::address::{BadAddress, Expression, Mistake, Origin};
use super::stall::Stall;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Why {
    pub reason: Reason,
    pub certainty: Certainty,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    BadAddress(BadAddress),
    /// The code shows the pointer that it was made from, and perhaps that a loaded index was added.
    LostAddress {
        base: Option<u64>,
        pointer: Origin,
        index: Option<Origin>,
        /// The dump has no global memory, where the index still is.
        is_light: bool,
    },
    Stall(Stall),
    /// The pairs of values that a failed assert compared.
    Comparisons(Vec<[Compared; 2]>),
    /// A failed assert's text, which the kernel was given.
    Message(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compared {
    pub value: Option<i64>,
    /// Where the value is not known, that of the loaded number which it rests on.
    pub origin: Origin,
    /// It is not that number itself.
    pub is_derived: bool,
    /// How a computed value was made.
    pub formula: Option<Expression>,
}

impl From<(BadAddress, Certainty)> for Why {
    fn from((address, certainty): (BadAddress, Certainty)) -> Self {
        Self { reason: Reason::BadAddress(address), certainty }
    }
}

impl Why {
    /// Whether it leaves open if memory was freed, overrun, or never the GPU's.
    pub fn is_vague(&self) -> bool {
        match &self.reason {
            Reason::BadAddress(bad) => matches!(bad.mistake, Mistake::Unmapped | Mistake::BadPointer { .. }),
            reason => matches!(reason, Reason::LostAddress { .. }),
        }
    }

    /// Another warp's fault can show that a pointer is itself bad, where this one's does not tell.
    pub fn learn_from(&mut self, other: Self) {
        let (Reason::BadAddress(own), Reason::BadAddress(theirs)) = (&mut self.reason, other.reason) else { return };
        let is_of_pointer = matches!(theirs.mistake, Mistake::BadPointer { .. } | Mistake::HostPointer(_));
        let is_open = matches!(own.mistake, Mistake::Unmapped | Mistake::PastEnd | Mistake::BeforeStart);
        if is_of_pointer && is_open && own.derivation.base == theirs.derivation.base {
            (own.mistake, self.certainty) = (theirs.mistake, other.certainty);
        }
    }
}
