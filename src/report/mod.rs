//! Reports as plain data. They serialise to the JSON that the command line writes.

mod answers;
mod build;
mod crash;
mod dumpless;
mod explain;
pub(crate) mod migration;
mod model;
mod secrets;
pub(crate) mod signature;
mod source;
mod threads;
mod values;
mod verdict;
mod warning;
mod warnings;
mod wording;

pub use crash::{Crash, Excerpt, Gpu, Place};
pub use model::*;
pub(crate) use secrets::Secrets;
pub(crate) use warning::Code;
pub use warning::Warning;

pub use crate::diagnose::{
    AllocatingFrame, Assert, Certainty, Exception, GpuFault, Kind, Leak, Panic, ThreadRange, Trap,
};
pub use crate::stack::{FrameKind, Role, Trust, Wait};
pub use crate::value::Form;
