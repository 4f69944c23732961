//! The top of the interface to a GPU: what its state says of the crash.

use std::collections::HashSet;
use std::panic::UnwindSafe;
use std::sync::Arc;

use super::history::History;
use super::instruction::{Listed, OperandValue};
use super::{BulkCopy, Certainty, Evidence, Finding, GpuFault, PartialAddress, ThreadRange, Why};
use crate::address::{CodeAddress, PciAddress};
use crate::process::{LaneId, Process};
use crate::stack::{Call, GpuStacks, Stack};

/// All that shared code knows of a GPU. Each vendor's folder in `gpu/` implements it.
pub trait Gpu: GpuStacks + UnwindSafe {
    fn diagnose<'p>(&'p self, process: &'p Process) -> Option<GpuFinding<'p>>;

    /// The instructions around a PC of that stack. Empty if the code is not at hand.
    fn code_around(&self, stack: &Stack<'_>, pc: CodeAddress) -> Vec<Listed>;

    /// What the lane gave the instruction at `pc` of that call.
    fn operands(&self, stack: &Stack<'_>, lane: LaneId, call: &Call, pc: CodeAddress) -> Vec<OperandValue>;
}

pub struct GpuFinding<'p> {
    pub finding: Finding,
    pub side: GpuSide,
    /// The first stands for the blamed thread, or in a snapshot for the smallest group.
    pub groups: Vec<GpuGroup<'p>>,
    /// The GPU faulted, but none of the groups shows it.
    pub unattributed: bool,
}

/// The launch, and who in it is to blame. `report::Gpu` describes the fields.
#[derive(Clone, Debug, Default)]
pub struct GpuSide {
    pub device: Option<Device>,
    pub kernel: Option<String>,
    pub grid: Option<[u32; 3]>,
    pub block_size: Option<[u32; 3]>,
    pub fault: Option<GpuFault>,
    pub driver_message: Option<String>,
    pub bad_address: bool,
    pub pc_rewound: Option<bool>,
    pub block: Option<[u32; 3]>,
    pub thread: Option<[u32; 3]>,
    pub guilty: Vec<ThreadRange>,
    pub suspects: Vec<ThreadRange>,
    /// Each after its block and thread, in the order of the suspects.
    pub suspect_addresses: Vec<([u32; 3], [u32; 3], PartialAddress)>,
    pub addresses_may_be_later: bool,
    /// The lanes of `guilty` and `suspects`, where being among them moves a lane back to the fault.
    pub accused: HashSet<LaneId>,
    pub certainty: Certainty,
    pub evidence: Option<Evidence>,
    pub why: Option<Why>,
    pub copy: Option<BulkCopy>,
    pub history: History,
}

#[derive(Clone, Debug)]
pub struct Device {
    pub name: Option<String>,
    /// As its compiler names it.
    pub architecture: String,
    pub index: Option<u32>,
    pub kfd_id: Option<u32>,
    pub pci_address: Option<PciAddress>,
}

impl Device {
    /// What can be said when it may be any of these: the first one's kind, and which it is only if it is alone.
    pub fn one_of(mut candidates: impl Iterator<Item = Self>) -> Option<Self> {
        let first = candidates.next()?;
        Some(match candidates.next() {
            None => first,
            Some(_) => Self { index: None, kfd_id: None, pci_address: None, ..first },
        })
    }
}

/// The GPU threads that share one stack.
pub struct GpuGroup<'p> {
    /// The stack of one of them.
    pub stack: Arc<Stack<'p>>,
    pub count: u64,
    /// Empty where their places in the launch are not known.
    pub ranges: Vec<ThreadRange>,
    pub activity: Option<Activity>,
}

/// What a GPU thread was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Running,
    WaitingAtBarrier,
    WaitingAtClusterBarrier,
    WaitingAtMbarrier,
    WaitingForWarp,
    Polling,
    InFaultedWarp,
    /// It is a suspect, and is shown at the fault for that reason alone.
    MayNotHaveRun,
    StoppedByAssert,
    StoppedByTrap,
    StoppedBy(GpuFault),
    Stopped,
    HaltedAfterTrap,
    Halted,
}

impl Activity {
    pub fn is_waiting(self) -> bool {
        matches!(
            self,
            Self::WaitingAtBarrier | Self::WaitingAtClusterBarrier | Self::WaitingAtMbarrier | Self::WaitingForWarp
        )
    }
}
