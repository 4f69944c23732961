//! What a verdict says beside its cause.

use super::{Cause, Exception, GpuFault, Snapshot};
use crate::address::Address;
use crate::dump::linux::Signal;
use crate::process::ThreadId;
use crate::symbols::dwarf::SourceLine;

/// A further fact about the stop.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// With the signal that the process then died of.
    CaughtByHandler(Signal),
    RaisedByHandler,
    StaticWithoutSymbols,
    /// The code at the PC is in a missing file.
    MayBeVerboseTrap,
    MayBeDevicePointer,
    TerminateHandlerAborted,
    UnwoundAfterThrow,
    WasHandling(Exception),
    /// Whether it was caught is not known.
    LastException(Exception),
    /// The C library's last message, which may be of another failure.
    DoubtfulMessage(String),
    MergedAsserts,
    /// The lines whose branches lead to the one call.
    MergedCalls(Vec<u32>),
    /// The other functions that have the same code.
    MayBeTwin(Vec<String>),
    /// The place of the code in the identical function that it was folded into.
    LineOfTwin {
        function: String,
        file: String,
        line: Option<u32>,
    },
    UnwoundAfterPanic,
    HostFailedToo {
        thread: ThreadId,
        cause: Cause,
    },
    WhyGpuRuntimesAbort,
    RuntimeThreadAborted(ThreadId),
    OtherWarpsFailed(u64),
    /// The access was to the shared memory of this other block.
    RemoteSharedMemory([u32; 3]),
    /// What a GPU's driver says of the fault.
    DriverMessage(String),
    StackLimitCanBeRaised,
    IllegalForSharedAddress,
    LaunchArgumentsShown,
    AccessMayBeEarlier,
    /// The instruction that a wave has run past.
    AccessWasEarlier(Address, Option<SourceLine>),
    InHaltLoop,
    RewoundByOtherWave,
    AlsoReported(GpuFault),
    GpuAtTimeOut(Snapshot),
    /// One of the GPU threads whose assert failed.
    AssertedInKernel {
        block: [u32; 3],
        thread: [u32; 3],
    },
    HostHasRunOn,
    /// Every Python frame is an installed package's.
    OnlyPackages,
    WhyDriverHangs,
    WhyGpuDumpsAreLost,
    NoDump(NoDump),
}

/// Why a death left no dump.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoDump {
    /// The signal is not one that asks for a core.
    NoCoreSignal,
    /// It ended before it could be stopped, as when a seccomp filter kills it.
    NotStopped,
    /// A debugger had it, or it ran with privileges, or tracing is forbidden.
    NotTraced,
    /// With the system's message.
    Unreadable(String),
    OtherArchitecture,
    /// With the system's message.
    Unwritable(String),
    /// The folder's dumps are as large as they may be.
    OverLimit,
    /// Only what it had started was dumped, or nothing was left to dump.
    NothingToDump,
    /// A shell's stack, or that of `sleep`, would tell less than these commands do.
    Script {
        waits_for: Vec<String>,
    },
}

/// Something that the verdict lacks, and that another build or dump would give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    MissingGpuDump,
    /// The optimiser made one trap of several. One check that was inlined twice keeps its message.
    MergedTraps {
        has_message: bool,
        by_sanitizer: bool,
    },
    MergedGpuTraps,
    NoDebugInfo {
        image: String,
    },
    /// The unit of that source file describes lines and no variables.
    OnlyLines {
        image: String,
        file: String,
    },
    NoGpuDebugInfo {
        image: String,
    },
    NoGpuLineInfo,
    GpuCodeNotInDump,
    CodeNotDecoded {
        architecture: String,
    },
    LightDump,
    /// So the state of an mbarrier is not known.
    NoSharedMemory,
    AmbiguousAssertText,
    GpuStacksLeftOut(usize),
    /// There is no record, and one would have told the cause or the launch.
    RecordWouldTell,
    /// One was asked for.
    NotRecorded,
    LaunchNotRecorded {
        is_driver_old: bool,
    },
}
