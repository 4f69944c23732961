//! What a function's code tells of a lane's past: the ways that it can have come, and the values that it had.

mod function;
mod lowering;
mod paths;
mod slicer;
#[cfg(test)]
mod tests;
pub mod traces;
mod turn;

pub use function::{Function, JumpTables};
pub use paths::{LaneHistory, Paths, Ran};
pub use slicer::{Moment, Slicer};
pub use turn::Turn;
