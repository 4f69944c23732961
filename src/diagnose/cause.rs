//! What ended the process.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Access, GpuFault, Leak};
use crate::address::Address;
use crate::dump::linux::Signal;
use crate::isa::SIGABRT;
use crate::stack::Frame;
use crate::stack::roles::Sanitizer;

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// Nothing faulted, as far as the dump shows.
    Snapshot(Snapshot),
    /// `run` dumped the process after that long.
    TimedOut(Duration),
    /// A kernel failed, and the driver hung before its dump.
    DriverHang,
    /// A kernel failed, and the driver began a dump that never appeared.
    GpuDumpLost,
    /// The process left no dump, so its signal is all that is known.
    Killed(Signal),
    /// The same, where the kernel was short of memory and killed a process just then.
    OutOfMemory,
    /// `sender` is `None` for a process outside the PID namespace.
    SentSignal {
        signal: Signal,
        sender: Option<u32>,
    },
    Fault {
        signal: Signal,
        fault: HostFault,
    },
    VerboseTrap(Trap),
    Trap(BareTrap),
    /// `printed` is the C library's message, where the assert has no expression.
    Assert {
        assert: Assert,
        printed: Option<String>,
    },
    UncaughtException(Exception),
    Panic(Panic),
    Abort(AbortReason),
    /// A GPU's runtime ended the process, perhaps by an exception of its own.
    GpuRuntimeAbort(Option<Exception>),
    GpuAssert(Assert),
    /// A warp raised an exception.
    GpuException {
        fault: GpuFault,
        number: u32,
        access: Option<Access>,
    },
    /// A wave was stopped with an error, or its queue has one.
    WaveError(GpuFault, Option<Access>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Snapshot {
    NoThread,
    Host,
    GpuThreads { running: u64, waiting: u64 },
    WavesNotInDump,
    NoWaves,
    NoStoppedWave,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostFault {
    StackOverflow,
    NullCall,
    /// A call, jump or return to what is not code.
    WildJump(Address),
    /// With the value that it now has.
    ReturnAddressOverwritten(Address),
    StackSmashed,
    NullPointer(Address),
    /// The signal says all that is known.
    Other,
}

/// A trap with no message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BareTrap {
    Host,
    Sanitizer,
    Warp,
    /// With debug info, a message would have been found.
    Wave {
        has_debug_info: bool,
    },
    /// A trap that compilers do not emit, by its number.
    WaveNumbered {
        fault: GpuFault,
        id: u8,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AbortReason {
    /// What the C library printed.
    Message(String),
    /// What libstdc++'s debug mode or libc++ printed.
    CppLibraryCheck(String),
    /// The start of AddressSanitizer's report.
    SanitizerFinding(String),
    /// At least one. Unless the report is whole, there were more.
    Leaks {
        leaks: Vec<Leak>,
        is_whole: bool,
    },
    Sanitizer(Sanitizer),
    UnknownException,
    StackSmashed,
    PureVirtual,
    DeletedVirtual,
    UnjoinedThreadDestroyed,
    UnjoinedThreadAssigned,
    Terminate,
    Unexplained,
}

impl Cause {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Snapshot(_) | Self::TimedOut(_) => Kind::Snapshot,
            Self::Killed(signal) | Self::SentSignal { signal, .. } if signal.number == SIGABRT => Kind::Abort,
            Self::Killed(_) | Self::OutOfMemory | Self::SentSignal { .. } | Self::Fault { .. } => Kind::Signal,
            Self::VerboseTrap(_) | Self::Trap(_) => Kind::Trap,
            Self::Assert { .. } | Self::GpuAssert(_) => Kind::Assert,
            Self::UncaughtException(_) | Self::Panic(_) | Self::Abort(_) | Self::GpuRuntimeAbort(_) => Kind::Abort,
            Self::GpuException { .. } | Self::WaveError(..) | Self::DriverHang | Self::GpuDumpLost => {
                Kind::GpuException
            }
        }
    }

    /// The process was stopped from outside, and did nothing wrong at that moment.
    pub fn is_interruption(&self) -> bool {
        match self {
            Self::Fault { signal, .. } => [libc::SIGQUIT, libc::SIGXCPU].contains(&signal.number),
            _ => matches!(self, Self::Snapshot(_) | Self::TimedOut(_) | Self::SentSignal { .. }),
        }
    }

    /// A kernel failed, though there may be no GPU dump.
    pub fn is_of_kernel(&self) -> bool {
        self.kind() == Kind::GpuException || matches!(self, Self::GpuAssert(_) | Self::GpuRuntimeAbort(_))
    }

    pub fn trap(&self) -> Option<&Trap> {
        if let Self::VerboseTrap(trap) = self { Some(trap) } else { None }
    }

    pub fn assert(&self) -> Option<&Assert> {
        if let Self::Assert { assert, .. } | Self::GpuAssert(assert) = self { Some(assert) } else { None }
    }

    pub fn exception(&self) -> Option<&Exception> {
        if let Self::UncaughtException(thrown) | Self::GpuRuntimeAbort(Some(thrown)) = self {
            Some(thrown)
        } else {
            None
        }
    }

    pub fn panic(&self) -> Option<&Panic> {
        if let Self::Panic(panic) = self { Some(panic) } else { None }
    }

    pub fn leaks(&self) -> &[Leak] {
        if let Self::Abort(AbortReason::Leaks { leaks, .. }) = self { leaks } else { &[] }
    }

    pub fn is_stack_overflow(&self) -> bool {
        matches!(
            self,
            Self::Fault { fault: HostFault::StackOverflow, .. }
                | Self::GpuException { fault: GpuFault::StackOverflow | GpuFault::HardwareStackOverflow, .. }
        )
    }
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
    /// A call to `abort`, also for an uncaught exception or a panic.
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
    pub(crate) fn of(frame: &Frame<'_>) -> Option<Self> {
        frame
            .trap_message()
            .map(|(category, message)| Self { category: category.to_owned(), message: message.to_owned() })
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
    /// Whether `expression` is a message that the kernel was given, and no part of its code.
    pub is_message: bool,
}

/// A C++ exception.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Exception {
    /// Its type.
    #[serde(rename = "type")]
    pub type_name: String,
    /// What `what()` returns, for the standard exceptions. For PyTorch's it is the message without the backtrace.
    pub what: Option<String>,
}

/// A Rust panic. What the dump cannot tell is null.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Panic {
    /// Its message, if its payload is text.
    pub message: Option<String>,
    /// The file that it names.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
}
