//! Backward slices of GPU code, and their values in one thread. Each vendor supplies the meaning of its instructions.

mod dominators;
mod graph;
mod induction;
mod ssa;
mod values;

pub use dominators::Edge;
pub use graph::{Graph, Index, Load, Node, Op, Relation, Shift};
pub use induction::{Loop, induction, is_fixed, is_steady};
pub use ssa::{Machine, Ssa};
pub use values::{Argument, Observer, Values};
