//! The cause behind a GPU's fault or hang.

use super::Certainty;
use super::address::{BadAddress, Origin};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Why {
    pub reason: Reason,
    pub certainty: Certainty,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    BadAddress(BadAddress),
    /// The address is lost, but the code shows that a loaded index was added to a pointer.
    LostIndex { pointer: Origin, index: Origin },
}

impl From<(BadAddress, Certainty)> for Why {
    fn from((address, certainty): (BadAddress, Certainty)) -> Self {
        Self { reason: Reason::BadAddress(address), certainty }
    }
}
