//! Reports as plain data. They serialise to the JSON that the command line writes.

mod build;
pub(crate) mod inspector;
mod model;
pub(crate) mod signature;
mod values;

pub(crate) use inspector::{Files, Inspector, Postmortem, View};
pub use model::*;

pub use crate::diagnose::{Assert, Certainty, Crash, Exception, Excerpt, Gpu, Kind, Place, ThreadRange, Trap};
pub use crate::stack::Trust;
pub use crate::warning::Warning;
