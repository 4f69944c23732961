//! Backward slices of a wave's code, and their values in each lane.

mod entry;
mod function;
mod lowering;
mod slicer;

pub use entry::argument_pointer;
pub use lowering::At;
pub use slicer::{Slicer, WaveState};
