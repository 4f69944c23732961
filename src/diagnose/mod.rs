//! Facts to a typed verdict: the cause, and the thread to blame. It holds figures, and no sentences.

pub mod address;
mod bulk_copy;
mod cause;
mod certainty;
mod comparisons;
pub mod dataflow;
mod debug_info;
mod evidence;
mod gpu;
mod gpu_fault;
pub mod history;
mod host;
pub mod instruction;
mod launch;
mod leak;
mod library_kernel;
pub mod listing;
mod locks;
mod miss;
mod naming;
mod note;
mod python_place;
mod recorded;
pub mod stall;
mod thread_range;
mod verdict;
mod why;

pub use bulk_copy::{BulkCopy, Footprint, Tensor};
pub use cause::{AbortReason, Assert, BareTrap, Cause, Exception, HostFault, Kind, Panic, Snapshot, Trap};
pub use certainty::Certainty;
pub use comparisons::comparisons;
pub use debug_info::{debug_info_gap, only_lines};
pub use evidence::{Access, AccessKind, ActiveLanes, AddressFlaw, Caveat, Evidence, Offset, PartialAddress, Rule};
pub use gpu::{Activity, Device, Gpu, GpuFinding, GpuGroup, GpuSide};
pub use gpu_fault::GpuFault;
pub use launch::{Launch, RecordedCall};
pub use leak::{AllocatingFrame, Leak};
pub use library_kernel::{HostCall, LibraryKernel};
pub use locks::{Awaited, Blocked, blocked};
pub use miss::Miss;
pub use note::{Gap, NoDump, Note};
pub use python_place::{PythonLink, PythonPlace};
pub use recorded::{Missed, Places};
pub use thread_range::ThreadRange;
pub(crate) use thread_range::ThreadRanges;
pub use verdict::{Blamed, Verdict};
pub use why::{Compared, Reason, Why};

use crate::address::Address;
use crate::dump::linux::Signal;

/// What one side, the host or the GPU, says of the crash.
#[derive(Clone, Debug)]
pub struct Finding {
    pub cause: Cause,
    /// If a handler caught the fault and raised another signal, this is still the fault's.
    pub signal: Option<Signal>,
    /// The memory that could not be accessed.
    pub address: Option<Address>,
    pub notes: Vec<Note>,
    pub gaps: Vec<Gap>,
}

impl From<Cause> for Finding {
    fn from(cause: Cause) -> Self {
        Self { cause, signal: None, address: None, notes: Vec::new(), gaps: Vec::new() }
    }
}

/// The rule that chose the thread to blame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadRule {
    /// The core lists it first.
    TookSignal,
    /// The same, where the signal was no fault.
    FirstInSnapshot,
    /// Its crash handler sent the signal that another thread took.
    PassedSignalOn,
    /// The thread that aborted is the GPU runtime's, and this one had called that runtime.
    InsideGpuCall,
    /// The thread that aborted is the GPU runtime's, after a dump that was asked for.
    MainThread,
    /// It is the oldest of the threads that wait for each other.
    Deadlocked,
    FailedOnGpu,
    /// In a snapshot, the few GPU threads that differ matter most.
    SmallestGpuGroup,
}
