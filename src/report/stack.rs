//! Threads and their frames, as plain data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Form, FrameKind, Role, ThreadRange, Trust, Wait, WaitsFor, Warning};
use crate::process::ThreadId;

/// A host thread, or a GPU thread that stands for all with the same stack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Thread {
    /// What `--thread` takes: a host TID, or `gpu:BLOCK/THREAD`.
    pub id: String,
    /// The number of threads that it stands for. It is 0, with the `id` `none`, for a GPU thread that faulted and exited.
    pub count: u64,
    /// The GPU threads that it stands for, where their places are known. A long list is cut off.
    pub ranges: Vec<ThreadRange>,
    /// What a GPU thread was doing, such as "waiting at a barrier".
    pub state: Option<String>,
    /// A stable name for `state`, such as `waiting_at_barrier`.
    pub activity: Option<String>,
    /// Whether it is blamed or was chosen, so that text shows it without `--all-threads`.
    pub shown: bool,
    /// The mutex, GIL or thread that a host thread is blocked on.
    pub waits_for: Option<WaitsFor>,
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// What is missing, mismatched or guessed in this stack.
    pub warnings: Vec<Warning>,
}

impl Thread {
    pub(crate) fn is_gpu(&self) -> bool {
        self.id.parse().is_ok_and(ThreadId::is_gpu)
    }
}

/// One function on a stack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Frame {
    /// What runs its code.
    #[serde(default)]
    pub kind: FrameKind,
    /// The faulting instruction or the return address, in hex. A Python frame has that of the call which runs it.
    pub pc: String,
    /// The qualified name, without parameters. That of an OpenMP region goes on as its symbol does.
    pub function: Option<String>,
    /// Identical functions that were folded with it, and that it may be instead. A long list is cut off.
    #[serde(default)]
    pub alternatives: Vec<String>,
    /// The source file, as the debug info names it.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
    /// A Python function's name with its class.
    pub qualified_name: Option<String>,
    /// How many lines with code come before `line` in a Python function.
    pub statement: Option<usize>,
    /// The name under which Python knows the pybind11 function that this frame dispatches to.
    pub binding: Option<String>,
    /// The PyTorch operator that this frame starts, such as `aten::add`.
    pub operator: Option<String>,
    /// The file name of the image that holds `pc`. A Python frame has none.
    pub module: Option<String>,
    /// `pc` as an address in that file, in hex. In a cubin it counts from the start of its code section.
    pub offset: Option<String>,
    /// Whether it was inlined into the next frame.
    #[serde(default)]
    pub inlined: bool,
    /// Whether it is the program's own code, and not a runtime's or a system header's.
    #[serde(default)]
    pub own: bool,
    /// The part that it plays.
    #[serde(default)]
    pub role: Role,
    /// What it blocks on, if it is a runtime's or MPI's function that can.
    pub wait: Option<Wait>,
    /// How it was found.
    pub trust: Trust,
    /// For a frame of a folded cycle, how often the cycle repeats.
    pub repeats: Option<u32>,
    /// Arguments and CUDA-typed locals, or with `--locals` every variable.
    /// They are filled in for threads that are `shown`, or with `--all-threads` for all.
    #[serde(default)]
    pub variables: Vec<Variable>,
    /// With `--registers`, those that are known in the chosen frame.
    #[serde(default)]
    pub registers: Vec<Register>,
}

/// An argument or a local variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Variable {
    /// Its name. A kernel's parameters without debug info are `param0`, `param1` and so on.
    pub name: String,
    /// Its type, as declared.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its value on one line.
    pub value: String,
    /// What sort of thing the value is.
    pub form: Form,
    /// Whether it is an argument.
    #[serde(default)]
    pub argument: bool,
}

/// A register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Register {
    /// Its name.
    pub name: String,
    /// Its value, in hex.
    pub value: String,
}
