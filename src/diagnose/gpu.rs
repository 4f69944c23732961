//! The top of the interface to a GPU: what its state says of the crash.

use std::panic::UnwindSafe;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, GpuFault, Why};
use crate::address::PciAddress;
use crate::process::Process;
use crate::stack::{GpuStacks, Stack};

/// All that shared code knows of a GPU. Each vendor's folder in `gpu/` implements it.
pub trait Gpu: GpuStacks + UnwindSafe {
    fn diagnose<'p>(&'p self, process: &'p Process) -> Option<GpuFinding<'p>>;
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
    pub certainty: Certainty,
    pub evidence: Option<Evidence>,
    pub why: Option<Why>,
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
    WaitingForWarp,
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
        matches!(self, Self::WaitingAtBarrier | Self::WaitingAtClusterBarrier | Self::WaitingForWarp)
    }
}

/// How sure a blame is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Certainty {
    /// The dump shows it.
    Proven,
    /// It is the likely reading of the dump.
    Inferred,
    /// The dump cannot tell.
    #[default]
    Unknown,
}

/// Consecutive threads of one block, counted with x fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ThreadRange {
    /// The block.
    pub block: [u32; 3],
    /// The first thread.
    pub first: [u32; 3],
    /// The last thread.
    pub last: [u32; 3],
    /// The number of threads.
    pub count: u32,
}

impl ThreadRange {
    /// Joins threads, given as block and thread in any order, into the fewest ranges.
    pub(crate) fn join(threads: impl IntoIterator<Item = ([u32; 3], [u32; 3])>, block_size: [u32; 3]) -> Vec<Self> {
        let mut threads: Vec<_> = threads.into_iter().collect();
        threads.sort_unstable_by_key(|&([bx, by, bz], [x, y, z])| [bz, by, bx, z, y, x]);
        threads.dedup();
        let index = |[x, y, z]: [u32; 3]| {
            (u128::from(z) * u128::from(block_size[1]) + u128::from(y)) * u128::from(block_size[0]) + u128::from(x)
        };
        let mut ranges: Vec<Self> = Vec::new();
        for (block, thread) in threads {
            match ranges.last_mut() {
                Some(range) if range.block == block && index(range.last) + 1 == index(thread) => {
                    range.last = thread;
                    range.count += 1;
                }
                _ => ranges.push(Self { block, first: thread, last: thread, count: 1 }),
            }
        }
        ranges
    }
}
