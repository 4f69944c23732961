//! What a report must say is missing, mismatched or guessed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something missing, mismatched or guessed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Warning {
    /// A stable name for the kind of problem. Later releases add codes.
    pub code: String,
    /// The cause and, where there is one, the cure.
    pub message: String,
    /// Whether it bears only on what a GPU's short report leaves out, or has no cure that the reader can apply.
    #[serde(default)]
    pub minor: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Code {
    AliveInCaller,
    AmbiguousTrap,
    BadDebugInfo,
    BrokenStack,
    BuildIdMismatch,
    CallersLost,
    CorruptControlStack,
    DamagedDump,
    DoubtfulName,
    GuessedFrames,
    LaunchNotRecorded,
    LightDump,
    LimitReached,
    MergedTraps,
    MissingFile,
    MissingGpuDump,
    MissingHostCore,
    NoDebugInfo,
    NotRecorded,
    OtherThread,
    OverwrittenRegister,
    PythonFramesLost,
    RecordSuggested,
    StaleSource,
    Truncated,
    UnrelatedDumps,
    UnsupportedGpu,
    UnsupportedPython,
    UnverifiedFile,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::AliveInCaller => "alive_in_caller",
            Self::AmbiguousTrap => "ambiguous_trap",
            Self::BadDebugInfo => "bad_debug_info",
            Self::BrokenStack => "broken_stack",
            Self::BuildIdMismatch => "build_id_mismatch",
            Self::CallersLost => "callers_lost",
            Self::CorruptControlStack => "corrupt_control_stack",
            Self::DamagedDump => "damaged_dump",
            Self::DoubtfulName => "doubtful_name",
            Self::GuessedFrames => "guessed_frames",
            Self::LaunchNotRecorded => "launch_not_recorded",
            Self::LightDump => "light_dump",
            Self::LimitReached => "limit_reached",
            Self::MergedTraps => "merged_traps",
            Self::MissingFile => "missing_file",
            Self::MissingGpuDump => "missing_gpu_dump",
            Self::MissingHostCore => "missing_host_core",
            Self::NoDebugInfo => "no_debug_info",
            Self::NotRecorded => "not_recorded",
            Self::OtherThread => "other_thread",
            Self::OverwrittenRegister => "overwritten_register",
            Self::PythonFramesLost => "python_frames_lost",
            Self::RecordSuggested => "record_suggested",
            Self::StaleSource => "stale_source",
            Self::Truncated => "truncated",
            Self::UnrelatedDumps => "unrelated_dumps",
            Self::UnsupportedGpu => "unsupported_gpu",
            Self::UnsupportedPython => "unsupported_python",
            Self::UnverifiedFile => "unverified_file",
        }
    }

    pub fn warning(self, message: impl Into<String>) -> Warning {
        Warning { code: self.name().to_owned(), message: message.into(), minor: false }
    }
}
