//! What a report holds. These types give both the JSON and its schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Crash, Disassembly, FrameKind, Thread, Warning, Worker};

/// The version of the JSON format. Within one version, fields are only ever added.
pub const SCHEMA: u32 = 1;

/// The report of one crash.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Report {
    /// The version of the format.
    pub schema: u32,
    /// The dumps as they were named, the host core first. It is empty for a death under `run` that left none.
    pub dumps: Vec<String>,
    /// The process, if there is a host core.
    pub process: Option<HostProcess>,
    /// The verdict.
    pub crash: Crash,
    /// Every host thread, and one GPU thread for each distinct stack. The blamed thread is first.
    pub threads: Vec<Thread>,
    /// The CUDA-typed values in the program's own frames of the threads that are `shown`.
    pub values: Vec<FoundValue>,
    /// Whether there were more such values than are listed.
    pub values_left_out: bool,
    /// Each loaded image.
    pub modules: Vec<Module>,
    /// What is missing, mismatched or guessed in the dump, the verdict and the threads that are `shown`.
    /// With `--all-threads` it has those of every thread.
    pub warnings: Vec<Warning>,
    /// With `--explain`, how the report was arrived at.
    pub explanation: Option<Explanation>,
    /// With `--disassemble`, the code at the fault, or at the chosen frame.
    pub disassembly: Option<Disassembly>,
}

impl Report {
    /// Its warnings, and then those that only these threads have.
    pub(crate) fn warnings_with<'a>(&'a self, threads: impl IntoIterator<Item = &'a Thread>) -> Vec<Warning> {
        let mut warnings = self.warnings.clone();
        for warning in threads.into_iter().filter(|thread| !thread.shown).flat_map(|thread| &thread.warnings) {
            if warnings.iter().all(|known| known.message != warning.message) {
                warnings.push(warning.clone());
            }
        }
        warnings
    }

    /// The file name of the command's first word.
    pub(crate) fn program(&self) -> Option<String> {
        let path = self.process.as_ref()?.command.split(' ').next()?;
        path.rsplit('/').next().map(str::to_owned)
    }

    pub(crate) fn worker(&self) -> Option<Worker> {
        self.process.as_ref()?.worker
    }

    /// Whether it is of a death that `run` saw, with nothing of the process but its name. Release 0.1 stored no cause.
    pub(crate) fn is_bare_death(&self) -> bool {
        self.dumps.is_empty() && self.threads.is_empty() && self.crash.cause.is_some()
    }

    /// The main thread, if it runs Python.
    pub(crate) fn python_thread(&self) -> Option<&Thread> {
        let id = self.process.as_ref()?.pid?.to_string();
        let has_python = |thread: &&Thread| thread.frames.iter().any(|frame| frame.kind == FrameKind::Python);
        self.threads.iter().find(|thread| thread.id == id).filter(has_python)
    }

    pub(crate) fn blamed(&self) -> Option<&Thread> {
        self.threads.iter().find(|thread| Some(&thread.id) == self.crash.thread.as_ref())
    }
}

/// The process that a host core is of.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct HostProcess {
    /// The process ID.
    pub pid: Option<u32>,
    /// The command line. It ends in `…` where the rest is not in the dump.
    pub command: String,
    /// `x86-64` or `aarch64`.
    pub architecture: String,
    /// Its rank in its job, from `torch.distributed` or its launcher's variables.
    pub rank: Option<u32>,
    /// Set for a worker of PyTorch's `DataLoader`. Its `rank` is that of the process that it loads for.
    pub worker: Option<Worker>,
    /// The name of its machine, where its environment tells that.
    pub host: Option<String>,
    /// The pytest test that it was running.
    pub test: Option<String>,
    /// A failure that its exit status would have told, or may have.
    pub lost_outcome: Option<super::LostOutcome>,
}

/// A CUDA-typed value, and where it was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FoundValue {
    /// The thread's `id`. It is null for a global.
    pub thread: Option<String>,
    /// The frame's number. It is null for a global or a thread-local.
    pub frame: Option<usize>,
    /// An expression that `print` accepts for that thread and frame.
    pub path: String,
    /// Its type, as declared.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its type without references, typedefs and qualifiers.
    #[serde(default)]
    pub plain_type: String,
    /// Its value on one line.
    pub value: String,
}

/// Every CUDA-typed value of a process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ValueList {
    /// The version of the format.
    pub schema: u32,
    /// By thread and frame, then globals.
    pub values: Vec<FoundValue>,
    /// Everything that is missing, mismatched or guessed.
    pub warnings: Vec<Warning>,
}

/// A program, library or GPU code object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Module {
    /// Its path in the dead process.
    pub path: String,
    /// Where it was loaded, in hex.
    pub address: String,
    /// Its build ID, in hex.
    pub build_id: Option<String>,
    /// What was found for it.
    pub symbols: Symbols,
    /// The file that was read for it, unless it lies in the dump.
    pub file: Option<String>,
    /// The separate file with its debug info.
    pub debug_file: Option<String>,
}

/// What was found for an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Symbols {
    /// Debug info with types and variables.
    Dwarf,
    /// Symbols and a line table.
    Lines,
    /// A whole symbol table.
    Symtab,
    /// Exported symbols only.
    Exports,
    /// No file was found.
    Missing,
    /// Only another build was found, and it was not used.
    Mismatch,
}

/// How a report was arrived at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Explanation {
    /// The search for the program, for each image that holds a listed frame, and for the quoted source file.
    pub files: Vec<FileSearch>,
    /// Each frame of the threads that are `shown`, or with `--all-threads` of all.
    pub frames: Vec<FrameOrigin>,
    /// The rule that chose the thread, and on a GPU the one that judged its lanes.
    pub rules: Vec<AppliedRule>,
}

/// The search for one image's files, or for a source file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct FileSearch {
    /// Its path, as the dump or the debug info has it.
    pub wanted: String,
    /// In order. It is empty for an image that lies in the dump.
    pub tried: Vec<TriedFile>,
}

/// One place where a file was looked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct TriedFile {
    /// Its path on the machine that read the dump.
    pub path: String,
    /// `used`, or a stable name for why it was not, such as `absent` or `other_build_id`.
    pub outcome: String,
    /// The same in words.
    pub text: String,
}

/// How one frame was found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct FrameOrigin {
    /// The thread's `id`.
    pub thread: String,
    /// The frame's number.
    pub frame: usize,
    /// Its `trust` and its `role`, in words.
    pub text: String,
}

/// A rule by which a thread was blamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct AppliedRule {
    /// As in `crash.thread_rule` or `crash.gpu.rule`.
    pub code: String,
    /// What it found.
    pub text: String,
}
