//! What is wrong with a dump that can still be read in part.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Damage {
    /// `advice` is the format's own, as its errors give it.
    CutShort {
        path: PathBuf,
        size: u64,
        expected_size: u64,
        advice: &'static str,
    },
    NotesCutShort {
        path: PathBuf,
    },
    /// `cause` is the decompressor's message.
    BrokenPacking {
        path: PathBuf,
        cause: String,
    },
    /// `cause` is the error that a dump with no host part would give.
    UnreadableGpuNote {
        cause: String,
    },
    UnreadableGpuModule,
    NewerDebugInterface {
        version: u32,
        newest_known: u32,
    },
    UnknownGpu {
        target: String,
    },
    QueueWithoutDevice {
        queue: u32,
    },
    /// `die` is given for a GPU that has several.
    CorruptControlStack {
        queue: u32,
        die: Option<u32>,
        cause: &'static str,
    },
    TooManyWaves,
    WavesNotInDump,
    /// An AMD dump came without its host core. The fields say what else is lost with that.
    MissingHostCore {
        lacks_waves: bool,
        lacks_code_list: bool,
    },
    /// The GPU dump names no thread of the host core.
    UnrelatedThreads,
    /// The GPU dump points to memory that the host core lacks.
    UnrelatedMemory,
    /// `cause` names the file.
    UnreadableRecord {
        cause: String,
    },
}

impl Damage {
    pub fn is_of_record(&self) -> bool {
        matches!(self, Self::UnreadableRecord { .. })
    }
}
