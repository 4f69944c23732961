//! The verdict, as plain data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stack::Frame;

/// What failed, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Crash {
    /// The kind of stop.
    pub kind: Kind,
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
    /// Whether the thread ran out of stack.
    pub stack_overflow: bool,
    /// The innermost frame that is the program's own.
    pub location: Option<Place>,
    /// The source around `location`, if the file was at hand.
    pub source: Option<Excerpt>,
    /// For an AMD `s_trap`: whether the saved PC was past the trap and had to be moved back.
    pub pc_rewound: Option<bool>,
    /// The `id` of the thread to blame. Where `gpu.thread` is null, it only stands for its warp or wave.
    pub thread: Option<String>,
    /// The GPU's side of the crash.
    pub gpu: Option<Gpu>,
    /// For a GPU's crash, the `id`s of the host threads that were inside a call to its runtime.
    /// That one of them launched the kernel is an inference.
    pub host_threads: Vec<String>,
    /// Further facts about the stop, one sentence each.
    pub notes: Vec<String>,
    /// The same for the same bug across runs and rebuilds.
    pub signature: String,
}

/// The kind of stop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A trap instruction, with or without a message.
    Trap,
    /// A failed assertion.
    Assert,
    /// A call to `abort`, also for an uncaught exception.
    Abort,
    /// Any other fatal signal.
    Signal,
    /// A fault that a GPU raised.
    GpuException,
    /// Nothing faulted: the dump was asked for.
    #[default]
    Snapshot,
}

/// The message that clang recorded for a trap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Trap {
    /// The first argument of `__builtin_verbose_trap`, or the sanitizer's name.
    pub category: String,
    /// The second argument, or the sanitizer's reason.
    pub message: String,
}

impl Trap {
    /// The message, if this is clang's frame for a trap.
    pub(super) fn of(frame: &Frame<'_>) -> Option<Self> {
        frame
            .trap_message()
            .map(|(category, message)| Self { category: category.to_owned(), message: message.to_owned() })
    }

    pub(super) fn summary(&self) -> String {
        format!("{}: {}", self.category, self.message)
    }
}

/// A failed assertion. What the dump cannot tell is null.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Assert {
    /// The condition, as written.
    pub expression: Option<String>,
    /// The file, as the compiler was given it.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
    /// Where `expression` is null: the texts that it may be.
    pub candidates: Vec<String>,
}

/// A C++ exception.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Exception {
    /// Its type.
    #[serde(rename = "type")]
    pub type_name: String,
    /// What `what()` returns, for the standard exceptions.
    pub what: Option<String>,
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
    /// The frame's number in the blamed thread.
    pub frame: usize,
}

/// Consecutive lines of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Excerpt {
    /// The number of the first line.
    pub first_line: u32,
    /// The lines.
    pub lines: Vec<String>,
}

/// A GPU's side of a crash. AMD's workgroups and work-items are called blocks and threads here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Gpu {
    /// The device's name and architecture.
    pub device: Option<String>,
    /// The kernel's qualified name, without parameters.
    pub kernel: Option<String>,
    /// The stop reason in plain words. It is null for a snapshot.
    pub exception: Option<String>,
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
    /// How sure `guilty` is.
    pub certainty: Certainty,
    /// Why these threads are blamed, or why none can be.
    pub evidence: Option<String>,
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
