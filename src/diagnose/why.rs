//! The cause behind a GPU's fault or hang.

use super::Certainty;
use super::address::{BadAddress, Expression, Origin};
use super::stall::Stall;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Why {
    pub reason: Reason,
    pub certainty: Certainty,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    BadAddress(BadAddress),
    /// The address is lost, but the code shows that a loaded index was added to a pointer.
    LostIndex {
        pointer: Origin,
        index: Origin,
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
    /// How a computed value was made.
    pub formula: Option<Expression>,
}

impl From<(BadAddress, Certainty)> for Why {
    fn from((address, certainty): (BadAddress, Certainty)) -> Self {
        Self { reason: Reason::BadAddress(address), certainty }
    }
}
