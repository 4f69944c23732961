//! The verdict: the cause, and the thread to blame.

mod amdgpu;
mod crash;
mod nvidia;

pub use crash::{Assert, Certainty, Crash, Exception, Excerpt, Gpu, Kind, Place, ThreadRange, Trap};

use crate::stack::Stack;

/// The GPU threads that share one stack.
pub struct GpuGroup<'p> {
    /// The stack of one of them.
    pub stack: Stack<'p>,
    pub count: u64,
    /// Empty where their places in the launch are not known.
    pub ranges: Vec<ThreadRange>,
    /// What they were doing, such as "waiting at a barrier".
    pub state: Option<String>,
}

/// What a GPU's state says.
pub struct GpuFinding<'p> {
    /// The caller fills in `location`, `source`, `thread`, `host_threads` and `signature`.
    pub crash: Crash,
    /// The first stands for the blamed thread, or in a snapshot for the smallest group.
    pub groups: Vec<GpuGroup<'p>>,
}
