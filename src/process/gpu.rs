//! The lower half of the interface to a GPU: its lanes, their memory, and its compiler's DWARF.
//!
//! `stack::GpuStacks` and `diagnose::Gpu` extend it. No method has a default, so a new vendor answers each.

use std::panic::RefUnwindSafe;

use super::{Image, Process, ThreadId};
use crate::address::{Address, Linked, Pointer, Space};
use crate::isa::RegisterId;
use crate::symbols::dwarf::Die;

/// One GPU thread. Only the GPU that gave it out knows its `warp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LaneId {
    pub warp: u32,
    /// Its number in that warp or wave.
    pub lane: u32,
}

/// A launch's sizes, as far as the dump has them.
#[derive(Clone, Copy, Debug)]
pub struct LaunchShape {
    /// In blocks, as is `cluster_size`.
    pub grid_size: Option<[u32; 3]>,
    pub cluster_size: Option<[u32; 3]>,
    pub block_size: Option<[u32; 3]>,
    pub warp_size: u32,
}

/// One of a GPU thread's memories, as an expression names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Global,
    Shared,
    Local,
    Constant,
    Parameter,
}

pub trait GpuThreads: DwarfDialect + Send + Sync + RefUnwindSafe {
    fn thread_id(&self, lane: LaneId) -> ThreadId;

    fn find_lane(&self, id: ThreadId) -> Option<LaneId>;

    /// All that have not exited.
    fn lanes(&self) -> Vec<LaneId>;

    fn launch_shape(&self, lane: LaneId) -> LaunchShape;

    /// The place at an offset into one of the lane's memories.
    fn place_in(&self, lane: LaneId, storage: Storage, offset: u32) -> Option<Pointer>;

    /// Reads memory as the lane saw it, and says whether all of it was there.
    fn read(&self, process: &Process, lane: LaneId, pointer: Pointer, buffer: &mut [u8]) -> bool;

    /// The place that a stack or frame pointer with this value names.
    fn stack_pointer(&self, lane: LaneId, value: u64) -> Pointer;

    /// The bytes of a register that a callee saves.
    fn register_size(&self, id: RegisterId) -> usize;
}

/// What DWARF leaves to the target, as this GPU's compilers use it.
pub trait DwarfDialect {
    /// The place that a variable's location means by a plain address. A host thread can read GPU globals too.
    fn variable_place(&self, lane: Option<LaneId>, variable: Die<'_>, address: Address) -> Pointer;

    /// The address space that expressions and call frame rules give this number.
    fn address_space(&self, number: u64) -> Option<Space>;

    /// The address that the program's own pointers to this place hold.
    fn generic_address(&self, process: &Process, lane: LaneId, pointer: Pointer) -> Option<Address>;

    /// Whether the register holds one 32-bit word for each lane.
    fn is_vector_register(&self, id: RegisterId) -> bool;

    /// Whether a callee may overwrite a register that the debug info still gives as a caller's variable.
    fn callees_clobber_variables(&self) -> bool;

    /// The frame base at `pc`, in a function that states none.
    fn implied_frame_base(&self, image: &Image, pc: Linked) -> Option<Pointer>;

    /// The address and size of each argument of the kernel at `pc`, for those that the optimiser dropped.
    fn launch_arguments(&self, lane: LaneId, image: &Image, pc: Linked) -> Option<Vec<(Address, u64)>>;
}
