//! Evaluates DWARF expressions and call frame rules.
//!
//! gimli's evaluator has 16-bit register numbers and no address spaces, which rules out GPUs.

mod amdgpu;
mod arithmetic;
mod cfi;
mod evaluate;
mod location;
mod nvidia;
mod thread_local;

pub use cfi::FrameRules;
pub use evaluate::{EntryParameter, Evaluator, FrameState};
pub use location::{Held, Location, Missing};
