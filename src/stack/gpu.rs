//! The middle part of the interface to a GPU: its lanes' calls and registers.

use super::call::{Call, Walk};
use crate::address::Address;
use crate::expr::{Held, Location, Missing};
use crate::isa::{Content, RegisterId};
use crate::process::{GpuThreads, LaneId, Process};

/// A kernel's parameter, as far as it is known without DWARF.
pub struct KernelParameter {
    /// Its type, where the kernel's mangled name or metadata gives it.
    pub type_name: Option<String>,
    pub size: u64,
    pub location: Location,
}

/// A register, a part of one or a run of them, as an expression names it.
pub struct NamedRegister {
    pub content: Content,
    pub size: u64,
    pub location: Location,
}

impl NamedRegister {
    pub fn of_pc(pc: Address) -> Self {
        Self { content: Content::CodeAddress, size: 8, location: Location::of_bytes(&pc.0.to_le_bytes()) }
    }

    /// From the lowest word up.
    pub fn of_words(words: impl Iterator<Item = Result<u32, Missing>>) -> Self {
        let held = Held::new(words.flat_map(|word| [0, 1, 2, 3].map(|index| Ok(word?.to_le_bytes()[index]))));
        let size = held.len() as u64;
        Self {
            content: if matches!(size, 4 | 8) { Content::Unsigned } else { Content::Vector },
            size,
            location: held.into(),
        }
    }
}

/// Whether the verdict has a lane among the guilty or the suspects. Such a lane stands at the fault, if it may have run it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Accused,
    Bystander,
}

pub type Unwinder<'p> = Box<dyn FnMut(LaneId, Standing) -> Walk + 'p>;

pub trait GpuStacks: GpuThreads {
    /// It remembers what the lanes that it is given have in common.
    fn unwinder<'p>(&'p self, process: &'p Process) -> Unwinder<'p>;

    /// A register of a call, by the number that DWARF gives it.
    fn register(&self, process: &Process, lane: LaneId, call: &Call, id: RegisterId) -> Location;

    /// The registers that are known in a call, by the names that the vendor's debugger gives them.
    fn named_registers(&self, lane: LaneId, call: &Call) -> Vec<(String, u64)>;

    /// One of a call's, or else as the lane had it when it was stopped.
    fn register_named(&self, process: &Process, lane: LaneId, call: Option<&Call>, name: &str)
    -> Option<NamedRegister>;

    /// Whether the lane may have overwritten that register since the instruction at which its innermost call is shown.
    fn may_have_overwritten(&self, process: &Process, lane: LaneId, innermost: &Call, name: &str) -> bool;

    /// Empty unless the call is that of the kernel.
    fn kernel_parameters(&self, process: &Process, lane: LaneId, call: &Call) -> Vec<KernelParameter>;
}
