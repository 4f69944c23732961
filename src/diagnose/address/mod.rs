//! Bad addresses on any GPU: how one was made, what is mapped, whose address was bad, and what the mistake was.

mod base;
mod derivation;
mod expression;
mod map;
mod mistake;
mod rules;
mod sketch;

pub use base::{Base, Origin, Source};
pub use derivation::{Derivation, Wrap};
pub use expression::Expression;
pub use map::{AddressMap, HostMemory, LIMIT, NULL_PAGE, PAGE, Zone};
pub use mistake::{BadAddress, Circumstances, Mistake};
pub use rules::{Suspect, WarpAccess};
pub use sketch::{Sketch, low_bits};
