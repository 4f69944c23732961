//! Reports as plain data. They serialise to the JSON that the command line writes.

mod model;
pub(crate) mod signature;

pub use model::*;

pub use crate::diagnose::{Assert, Certainty, Crash, Exception, Excerpt, Gpu, Kind, Place, ThreadRange, Trap};
pub use crate::stack::Trust;
pub use crate::warning::Warning;
