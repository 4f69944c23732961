//! Evaluates DWARF expressions and call frame rules.
//!
//! gimli's evaluator has 16-bit register numbers and no address spaces, which rules out GPUs.

mod arithmetic;
mod cfi;
mod evaluate;
mod heterogeneous;
mod location;
mod machine;
mod missing;
mod property;
mod thread_local;
mod typed;
mod x87;

pub use cfi::{FrameRules, RegisterState};
pub use evaluate::{EntryParameter, Evaluator, FrameState};
pub use location::{Held, Location};
pub use missing::{Defect, Flaw, Missing, Unsupported};
pub use property::Subject;
