//! The middle part of the interface to a GPU: its lanes' calls and registers.

use super::call::{Call, Walk};
use crate::expr::Location;
use crate::isa::RegisterId;
use crate::process::{GpuThreads, LaneId, Process};

/// A kernel's parameter, as far as it is known without DWARF.
pub struct KernelParameter {
    /// Its type, where the kernel's mangled name or metadata gives it.
    pub type_name: Option<String>,
    pub size: u64,
    pub location: Location,
}

pub trait GpuStacks: GpuThreads {
    fn unwind(&self, process: &Process, lane: LaneId) -> Walk;

    /// A register of a call, by the number that DWARF gives it.
    fn register(&self, process: &Process, lane: LaneId, call: &Call, id: RegisterId) -> Location;

    /// The registers that are known in a call, by the names that the vendor's debugger gives them.
    fn named_registers(&self, lane: LaneId, call: &Call) -> Vec<(String, u64)>;

    /// Empty unless the call is that of the kernel.
    fn kernel_parameters(&self, process: &Process, lane: LaneId, call: &Call) -> Vec<KernelParameter>;
}
