//! What an unwinder finds: calls, and why they may be incomplete.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::address::{Address, CodeAddress, Pointer};
use crate::dump::linux::Signal;
use crate::expr::Defect;
use crate::isa::Registers;
use crate::python::Declined;

/// How a frame was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trust {
    /// From registers that the dump or a signal frame holds.
    Context,
    /// By the compiler's unwind or call-site information.
    Cfi,
    /// From a return address that the GPU recorded, or from the interpreter's own record of a Python frame.
    Recorded,
    /// Deduced: nothing recorded it, but its module has no other call of the function before it.
    Deduced,
    /// From the GPU's record of the faulting instruction.
    ErrorPc,
    /// Guessed by following frame pointers. Frames before it may be missing.
    FramePointer,
    /// Guessed by searching the stack for a return address.
    Scan,
}

impl Trust {
    pub(crate) fn is_guess(self) -> bool {
        matches!(self, Self::FramePointer | Self::Scan)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Ordinary,
    /// Left by a jump, so it is known only from debug info.
    Tail,
    SignalHandlerReturn,
}

/// One activation of a real function. Inlining makes it one or more frames.
#[derive(Clone)]
pub struct Call {
    /// Where its lines come from.
    pub pc: CodeAddress,
    /// Where its registers belong. A GPU thread runs on past a fault, even out of the function.
    pub register_pc: Option<CodeAddress>,
    pub trust: Trust,
    pub kind: CallKind,
    pub registers: Registers,
    pub cfa: Option<Pointer>,
    /// The signal that interrupted it.
    pub signal: Option<Signal>,
    /// It stopped because it ran the trap instruction at `pc`.
    pub trapped: bool,
    /// It is part of a cycle that repeats this often.
    pub repeats: Option<u32>,
    /// The next call in the list is not its caller.
    pub callers_left_out: bool,
}

impl Call {
    pub fn new(pc: CodeAddress, trust: Trust, registers: Registers) -> Self {
        Self {
            pc,
            register_pc: Some(pc),
            trust,
            kind: CallKind::Ordinary,
            registers,
            cfa: None,
            signal: None,
            trapped: false,
            repeats: None,
            callers_left_out: false,
        }
    }
}

/// The outcome of unwinding one thread.
#[derive(Default)]
pub struct Walk {
    /// Innermost first.
    pub calls: Vec<Call>,
    pub broke_off: Option<BreakOff>,
    pub concerns: Vec<Concern>,
}

/// Something that a reader of one stack must know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Concern {
    BrokeOff(BreakOff),
    GuessedFrames,
    PythonDeclined(Declined),
    /// Its list of Python frames is damaged, or not all in the dump.
    PythonFramesLost,
    /// So many calls in the middle of a very deep stack.
    CallsLeftOut(usize),
    BadUnwindInfo {
        pc: Address,
        cause: UnwindDamage,
    },
    /// The lane was masked off, so the frames are those of its wave.
    InactiveLane,
    /// Either trap may have run, and the first is shown. Each has its category and message, if any.
    AdjacentTraps([Option<(String, String)>; 2]),
    /// The code that would tell where the trap is cannot be had.
    TrapCodeMissing(Address),
    /// The GPU reports a trap, and the code has none there.
    NoTrapInstruction(Address),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindDamage {
    /// Its entry in the table cannot be parsed.
    Entry(gimli::Error),
    Rules(Defect),
}

/// Why a walk stops short of the outermost function, or goes on only by guessing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BreakOff {
    TooDeep,
    NoUnwindInfo(Address),
    StackNotInDump,
    SavedRegistersOverwritten,
    BadReturnAddress(Address),
    /// The callers of a GPU function cannot be had.
    CallersLost {
        pc: Address,
        function: Option<String>,
        why: CallerLoss,
    },
    CallersNotRecorded {
        function: String,
    },
    /// After its fault the lane returned from that function, whose caller is deduced.
    ReturnedFrom {
        function: String,
    },
    /// After its fault the lane ran on into a function that cannot be tied to the first.
    RanOn {
        from: String,
        to: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallerLoss {
    UnknownCode,
    CodeNotFound,
    NoRulesOrSymbol,
    UnreadablePrologue,
    UnusableRules,
    StackNotInDump,
    ReturnAddressUnknown,
    Circle,
}

impl BreakOff {
    /// Whether the stack's memory is wrong or absent, and not only the means to read it.
    pub fn is_broken_stack(&self) -> bool {
        matches!(self, Self::StackNotInDump | Self::SavedRegistersOverwritten | Self::BadReturnAddress(_))
    }
}
