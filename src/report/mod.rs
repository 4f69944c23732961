//! Reports as plain data. They serialise to the JSON that the command line writes.

mod answers;
mod array_text;
mod build;
mod code;
mod crash;
mod digest;
mod disassembly;
mod dumpless;
mod excerpt;
mod explain;
mod function_start;
mod gpu_causes;
mod identity;
mod launch;
pub(crate) mod migration;
mod model;
mod printed;
mod printing;
mod python_place;
mod python_text;
mod python_values;
mod recorded;
mod secrets;
pub(crate) mod signature;
mod source;
mod stack;
mod threads;
mod value_rows;
mod values;
mod verdict;
mod waits;
mod warning;
mod warnings;
mod wording;

pub use code::{Disassembly, Instruction, Mark, Operand, SuspectAddress};
pub use crash::{Crash, Gpu, HostCall, LibraryKernel, Place, PythonCall, Why};
pub use excerpt::Excerpt;
pub use function_start::FunctionStart;
pub use gpu_causes::{BulkCopy, GpuWait, Tensor};
pub use launch::{Allocation, Launch, PassedTensor, RecordedCall};
pub use model::*;
pub use printed::{PrintedList, PrintedValue, ValueRow};
pub(crate) use secrets::Secrets;
pub use stack::{Frame, Register, Thread, Variable};
pub use waits::{Resource, WaitsFor};
pub(crate) use warning::Code;
pub use warning::Warning;
pub(crate) use wording::position::position;
pub(crate) use wording::tensor_type;

pub use crate::diagnose::PythonLink;
pub use crate::diagnose::{
    AllocatingFrame, Assert, Certainty, Exception, GpuFault, Kind, Leak, Panic, ThreadRange, Trap,
};
pub use crate::stack::{FrameKind, LostOutcome, Role, Trust, Wait, Worker};
pub use crate::value::{Form, Part};
