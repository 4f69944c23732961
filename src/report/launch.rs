//! What a record and a core's tensors add to a crash, as plain data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Certainty, Excerpt, Frame, FunctionStart, Thread};

/// A call of the CUDA driver, by the innermost frame that is the program's own. What is not known is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct RecordedCall {
    /// The function, without its parameters or its Python class.
    pub function: Option<String>,
    /// The source file.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
    /// Where the function starts.
    pub function_start: Option<FunctionStart>,
    /// Where `torch.compile` has fused the function's code: the line at which that starts. `line` is then the same, unless
    /// the source shows that the function has one statement.
    pub compiled_from: Option<u32>,
    /// That frame's position in `frames`.
    pub frame: Option<usize>,
    /// The ID of the thread that made the call.
    pub thread: String,
    /// Its stack then, innermost first: the native frames as far as the interpreter, and all of Python's.
    pub frames: Vec<Frame>,
}

impl RecordedCall {
    pub(crate) fn own_frame(&self) -> Option<&Frame> {
        self.frames.get(self.frame?)
    }

    pub(crate) fn as_thread(&self) -> Thread {
        Thread { id: self.thread.clone(), count: 1, frames: self.frames.clone(), ..Thread::default() }
    }
}

/// The launch of the kernel that failed, or the replay of its graph.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Launch {
    /// The call.
    #[serde(flatten)]
    pub call: RecordedCall,
    /// The stream's handle in hex. `0x1` is the legacy default stream, and `0x2` the per-thread one.
    pub stream: String,
    /// It is `unknown` if there are `others`. This one is then the oldest, or the latest if it is `unmatched`.
    pub certainty: Certainty,
    /// Where the kernel was captured into the graph, or added to it.
    pub captured: Option<RecordedCall>,
    /// Whether PyTorch's autograd thread made the call. The Python frames are then those of the call of `backward`.
    pub for_backward: bool,
    /// The launches from other lines that fit as well. They have no `frames` but their own.
    pub others: Vec<Launch>,
    /// How many more stacks fit, which reach this line from other callers. `frames` are then those of the oldest.
    pub other_stacks: usize,
    /// Whether the kernel is a library's, so that this line is the one to change.
    pub of_library_kernel: bool,
    /// Whether the driver wrote no GPU dump to match it with. It is then only a launch that had not been seen to end.
    pub unmatched: bool,
    /// The source around the line, or around that of `captured`, if the file was at hand.
    pub source: Option<Excerpt>,
}

impl Launch {
    /// One line replays all of a graph's kernels, so its capture tells more.
    pub(crate) fn kernel_call(&self) -> &RecordedCall {
        self.captured.as_ref().filter(|captured| captured.frame.is_some()).unwrap_or(&self.call)
    }
}

/// The allocation that a bad address missed. A framework may cut many tensors from one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Allocation {
    /// Its address, in hex.
    pub start: String,
    /// In bytes.
    pub size: u64,
    /// `device`, `pitched`, `managed`, `host`, `registered`, `stream_ordered`, `mapped`, `imported` or `graph`.
    pub kind: String,
    /// Where it was made.
    pub allocated: RecordedCall,
    /// Where it was freed.
    pub freed: Option<RecordedCall>,
}

/// A Python tensor that starts at a pointer among the kernel's parameters. It may have got that memory only after the launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct PassedTensor {
    /// Such as `param0`, or `byte 8 of param2`.
    pub parameter: String,
    /// Its variable, and the way from there.
    pub name: String,
    /// In elements.
    pub shape: Vec<u64>,
    /// Its elements' type, such as `float16`.
    pub element: String,
}
