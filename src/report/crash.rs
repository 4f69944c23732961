//! The verdict, as plain data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::code::{Instruction, SuspectAddress};
use super::excerpt::Excerpt;
use super::function_start::FunctionStart;
use super::gpu_causes::{BulkCopy, GpuWait};
use super::launch::{Allocation, Launch, PassedTensor};
use crate::diagnose::{Assert, Certainty, Exception, GpuFault, Kind, Leak, Panic, PythonLink, ThreadRange, Trap};

/// What failed, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Crash {
    /// The kind of stop.
    pub kind: Kind,
    /// A stable name for what `summary` says, such as `null_pointer`. Later releases add names.
    pub cause: Option<String>,
    /// The verdict in one line, with the trap's or assert's text.
    pub summary: String,
    /// The signal's name, such as `SIGSEGV`. Behind a handler that raised another, it is the first.
    pub signal: Option<String>,
    /// The name of the signal's `si_code`, such as `SEGV_MAPERR`.
    pub signal_code: Option<String>,
    /// The address that could not be accessed, in hex.
    pub address: Option<String>,
    /// The message of a verbose or sanitizer trap.
    pub trap: Option<Trap>,
    /// The assertion that failed.
    pub assert: Option<Assert>,
    /// The C++ exception that nothing caught.
    pub exception: Option<Exception>,
    /// The Rust panic that ended the process.
    pub panic: Option<Panic>,
    /// What AddressSanitizer's leak check found, in the order of its report.
    pub leaks: Vec<Leak>,
    /// Whether the thread ran out of stack.
    pub stack_overflow: bool,
    /// The innermost frame that is the program's own, and no helper of a failed check. In a kernel of Thrust or CUB
    /// that has none, it is the host's call of the algorithm if that is known, and otherwise the kernel's own line.
    pub location: Option<Place>,
    /// The source around `location`, if the file was at hand.
    pub source: Option<Excerpt>,
    /// The instruction that faulted or trapped, where neither it nor `location` has a line.
    pub instruction: Option<Instruction>,
    /// The innermost Python frame that is the user's own, in the blamed thread or the one that it works for.
    pub python: Option<PythonCall>,
    /// The cause behind the stop, where the dump shows one.
    pub why: Option<Why>,
    /// The program's own call that launched the kernel. It is null without a record.
    pub launch: Option<Launch>,
    /// The allocation that the bad address missed. It is null without a record.
    pub allocation: Option<Allocation>,
    /// Whether a library for communication gave up, as it does when another rank has died or hangs.
    pub may_follow_peer: bool,
    /// For an AMD `s_trap`: whether the saved PC was past the trap and had to be moved back.
    pub pc_rewound: Option<bool>,
    /// The `id` of the thread to blame. Where `gpu.thread` is null, it only stands for its warp or wave.
    pub thread: Option<String>,
    /// A stable name for the rule that chose `thread`.
    pub thread_rule: Option<String>,
    /// The GPU's side of the crash.
    pub gpu: Option<Gpu>,
    /// For a GPU's crash, the `id`s of the host threads that were inside a call to its runtime.
    /// That one of them launched the kernel is an inference.
    pub host_threads: Vec<String>,
    /// Further facts about the stop, one sentence each.
    pub notes: Vec<String>,
    /// A stable name for each of the `notes`.
    pub note_codes: Vec<String>,
    /// The same for the same bug across runs and rebuilds.
    pub signature: String,
    /// What `signature` would be without a record. It is null where that is the same.
    pub unrecorded_signature: Option<String>,
}

impl Crash {
    /// The launch of a library's kernel, if it is known to be from one line of the program's own.
    pub(crate) fn telling_launch(&self) -> Option<&Launch> {
        let launch = self.launch.as_ref().filter(|launch| launch.of_library_kernel && self.kind != Kind::Snapshot)?;
        (launch.others.is_empty() && launch.kernel_call().function.is_some()).then_some(launch)
    }

    /// An assert or a panic says where it is, even in a stripped program.
    pub(crate) fn stated_place(&self) -> Option<(&str, Option<u32>)> {
        let of_assert = self.assert.as_ref().map(|assert| (&assert.file, assert.line));
        let (file, line) = of_assert.or(self.panic.as_ref().map(|panic| (&panic.file, panic.line)))?;
        Some((file.as_deref()?, line))
    }
}

/// A place in the program. What is not known is null.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Place {
    /// The qualified name, without parameters.
    pub function: Option<String>,
    /// The source file, as the debug info names it.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
    /// Where the function starts.
    pub function_start: Option<FunctionStart>,
    /// The frame's number in the blamed thread, or 0 if no thread is blamed. For a host's call it is the kernel's frame.
    pub frame: usize,
    /// Whether the frame was guessed, or was found from one that was.
    pub guessed: bool,
    /// Whether the code that failed is in no known file, as a JIT's is, so that this is only its caller.
    pub calls_unknown_code: bool,
    /// Identical functions that were folded with it, and that it may be instead.
    pub alternatives: Vec<String>,
    /// It is there if the kernel is Thrust's or CUB's, and no frame in it is the program's own.
    pub library_kernel: Option<LibraryKernel>,
}

impl Place {
    pub(crate) fn host_call(&self) -> Option<&HostCall> {
        self.library_kernel.as_ref()?.call.as_ref()
    }
}

/// A kernel of Thrust or CUB.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct LibraryKernel {
    /// The public name of its algorithm, such as `cub::DeviceRadixSort`.
    pub algorithm: Option<String>,
    /// The best known of Thrust's functions that launch it.
    pub launchers: Vec<String>,
    /// The host's call that the place is. That it launched the kernel is an inference. Without it the place is the library's.
    pub call: Option<HostCall>,
}

/// A call of Thrust from which a host thread has not returned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct HostCall {
    /// What the program called, such as `thrust::sort_by_key`.
    pub function: String,
    /// The thread's `id`.
    pub thread: String,
    /// The number of the program's own frame there.
    pub frame: usize,
}

/// A line of the user's own Python.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct PythonCall {
    /// The function's name, as a traceback has it.
    pub function: String,
    /// The same with its class. Python 3.10 does not record that.
    pub qualified_name: String,
    /// The source file, as the interpreter names it.
    pub file: String,
    /// The line.
    pub line: Option<u32>,
    /// Where the function starts.
    pub function_start: Option<FunctionStart>,
    /// The `id` of its thread.
    pub thread: String,
    /// The frame's number there.
    pub frame: usize,
    /// How it is tied to what failed.
    pub link: PythonLink,
    /// The function of a pybind11 module that it has called.
    pub binding: Option<String>,
    /// The source around the line, if the file was at hand.
    pub source: Option<Excerpt>,
}

/// The cause behind a stop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Why {
    /// A stable name for it, such as `deadlock`. Later releases add names.
    pub code: String,
    /// The cause in one sentence.
    pub text: String,
    /// How sure it is.
    pub certainty: Certainty,
    /// The facts that it rests on, a line each and the weightiest first: how an address was made, or who waits at a barrier.
    #[serde(default)]
    pub details: Vec<String>,
}

/// A GPU's side of a crash. AMD's workgroups and work-items are called blocks and threads here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Gpu {
    /// The device's name and architecture.
    pub device: Option<String>,
    /// An NVIDIA device's number in the process, as `cudaSetDevice` takes it.
    pub device_index: Option<u32>,
    /// The ID that AMD's kernel driver gives the device.
    pub kfd_id: Option<u32>,
    /// The device's PCI bus and device in hexadecimal, as `9b:00`. AMD's dumps add the function, as `9b:00.0`.
    pub pci_address: Option<String>,
    /// The kernel's qualified name, without parameters.
    pub kernel: Option<String>,
    /// The stop reason in plain words. It is null for a snapshot.
    pub exception: Option<String>,
    /// A stable name for `exception`.
    pub fault: Option<GpuFault>,
    /// The driver's number for an exception that is `unrecognized`.
    pub fault_number: Option<u32>,
    /// What NVIDIA's driver says of the exception, where it adds anything.
    pub driver_message: Option<String>,
    /// An NVIDIA GPU's exception is that of an address which points nowhere. Its name varies with the address.
    pub bad_address: bool,
    /// The launch's size in blocks.
    pub grid: Option<[u32; 3]>,
    /// A block's size in threads.
    pub block_size: Option<[u32; 3]>,
    /// The block to blame.
    pub block: Option<[u32; 3]>,
    /// The thread to blame. It is null when the dump cannot tell.
    pub thread: Option<[u32; 3]>,
    /// All guilty threads. It is empty when the dump cannot tell.
    pub guilty: Vec<ThreadRange>,
    /// When the dump cannot tell: the threads among which the guilty one is.
    pub suspects: Vec<ThreadRange>,
    /// What their registers still tell of their addresses. A long list is cut off.
    pub suspect_addresses: Vec<SuspectAddress>,
    /// Whether the access is in a loop, so that those may be of a later turn than the fault.
    pub addresses_may_be_later: bool,
    /// How sure `guilty` is.
    pub certainty: Certainty,
    /// Why these threads are blamed, or why none can be.
    pub evidence: Option<String>,
    /// Whether `evidence` ends in a doubt about the threads or the address, such as that other threads may be guilty too.
    pub has_caveat: bool,
    /// A stable name for the rule behind `evidence`.
    pub rule: Option<String>,
    /// The TMA or bulk copy that faulted.
    pub copy: Option<BulkCopy>,
    /// In a hang, the waits of `block`. The first holds up the others, and its threads are the `guilty`.
    pub waits: Vec<GpuWait>,
    /// In a hang, the threads of `block` that have exited.
    pub exited: Vec<ThreadRange>,
    /// The Python tensors that the kernel's parameters point to, if the host core has them.
    pub tensors: Vec<PassedTensor>,
}
