//! How frames were found, and what a stack lacks.

use crate::limits;
use crate::process::ThreadId;
use crate::python::{Declined, Version};
use crate::report::{Code, Warning};
use crate::stack::{BreakOff, Call, CallKind, CallerLoss, Concern, Frame, Role, Trust, UnwindDamage};

pub fn frame_origin(frame: &Frame<'_>, call: &Call) -> String {
    let how = match call.trust {
        _ if frame.python.is_some() => "from the interpreter's list of the thread's frames",
        _ if frame.inlined => "inlined into the next frame, by the debug info",
        _ if call.kind == CallKind::Tail => "a tail call, by the debug info's call sites",
        Trust::Context => "from the registers that were saved when it stopped",
        Trust::Cfi => "by its callee's unwind information",
        Trust::Recorded => "from a return address that the GPU kept",
        Trust::Deduced => "deduced, as the only call of its callee in the module",
        Trust::ErrorPc => "from the GPU's record of the faulting instruction",
        Trust::FramePointer => "guessed by following a frame pointer",
        Trust::Scan => "guessed by searching the stack for a return address",
    };
    let what = match frame.role {
        Role::Own => "the program's own",
        Role::CheckHelper => "named like a check's helper",
        Role::Library => "a library's",
        Role::Interpreter => "the interpreter's",
        Role::Runtime => "a runtime's",
        Role::AbortPath => "on the way to an abort",
        Role::Allocator => "an allocator's",
        Role::Wait => "a wait",
        Role::GpuCall => "the GPU runtime's",
        Role::TrapMessage => "a trap's message",
        Role::SignalReturn => "the return from a signal handler",
        Role::Unknown => "in no known code",
    };
    format!("{how}; {what}")
}

pub fn concern(concern: &Concern, thread: ThreadId) -> Warning {
    match concern {
        Concern::BrokeOff(why) => break_off(why, thread),
        Concern::GuessedFrames => Code::GuessedFrames
            .warning("frames marked as guessed were found without unwind information, so some may be wrong or missing"),
        Concern::PythonDeclined(Declined::Version(version)) => Code::UnsupportedPython.warning(format!(
            "Python {version} has no Python frames here: this release reads {} to {}",
            Version::OLDEST,
            Version::NEWEST
        )),
        Concern::PythonDeclined(Declined::Prerelease(version)) => Code::UnsupportedPython
            .warning(format!("an alpha or beta of Python {version} has no Python frames here; use a release of it")),
        Concern::PythonDeclined(Declined::RuntimeLost) => Code::PythonFramesLost
            .warning("Python's list of threads is damaged or not in the dump, so there are no Python frames"),
        Concern::PythonFramesLost => Code::PythonFramesLost
            .warning(format!("thread {thread}: some of its Python frames are damaged or not in the dump")),
        Concern::CallsLeftOut(count) => {
            Code::LimitReached.warning(format!("{count} calls in the middle of a very deep stack are left out"))
        }
        Concern::BadUnwindInfo { pc, cause } => {
            let cause = match cause {
                UnwindDamage::Entry(error) => error.to_string(),
                UnwindDamage::Rules(defect) => defect.to_string(),
            };
            Code::BadDebugInfo.warning(format!("the unwind information for {pc} is unreadable ({cause})"))
        }
        Concern::InactiveLane => Code::GuessedFrames.warning(format!(
            "thread {thread} was inactive: its frames are its wave's, and its variables may be stale"
        )),
        Concern::AdjacentTraps(messages) => {
            let [first, second] = messages.each_ref().map(|message| match message {
                Some((category, message)) => format!("\"{category}: {message}\""),
                None => "no message".to_owned(),
            });
            Code::AmbiguousTrap.warning(format!(
                "two traps are adjacent and the dump cannot tell which ran: the first ({first}) is shown, as is right \
                 for older ROCm trap handlers, but with a newer one it was the second ({second})"
            ))
        }
        Concern::TrapCodeMissing(pc) => Code::AmbiguousTrap.warning(format!(
            "the code at {pc} is missing, so the trap may be 4 bytes from there; pass the program with --exe"
        )),
        Concern::NoTrapInstruction(pc) => Code::AmbiguousTrap.warning(format!(
            "a wave stopped by a trap has no trap instruction at or before {pc}, so its frames may be wrong; \
             check that the code object is the one that ran"
        )),
    }
}

fn break_off(why: &BreakOff, thread: ThreadId) -> Warning {
    match why {
        BreakOff::TooDeep => Code::LimitReached.warning(format!("a stack is cut off after {} calls", limits::FRAMES)),
        BreakOff::NoUnwindInfo(pc) => {
            Code::CallersLost.warning(format!("the code at {pc} has no unwind information, and no caller was found"))
        }
        // It names no thread, so it is said once, though a cut or a filter takes many stacks.
        BreakOff::StackNotInDump => Code::BrokenStack.warning(
            "stack memory is not in the dump, so callers are missing; \
             a whole core needs `ulimit -c unlimited` and bit 0 of coredump_filter",
        ),
        BreakOff::SavedRegistersOverwritten => Code::BrokenStack
            .warning(format!("thread {thread}: its saved registers were overwritten, so the stack is corrupt")),
        BreakOff::BadReturnAddress(address) => Code::BrokenStack.warning(format!(
            "thread {thread}: a return address is {address}, which is not code, so the stack was overwritten"
        )),
        BreakOff::CallersLost { pc, function, why } => {
            let function = function.clone().unwrap_or_else(|| format!("the GPU function at {pc}"));
            Code::CallersLost.warning(format!("any callers of {function} are lost: {}", caller_loss(*why)))
        }
        BreakOff::CallersNotRecorded { function } => Code::CallersLost
            .warning(format!("the dump does not record the callers of {function}; a -G build has them")),
        BreakOff::ReturnedFrom { function } => Code::CallersLost.warning(format!(
            "the thread had returned from {function} when it was stopped, so the variables there are gone \
             and no caller was recorded; the one shown is the only call in the module"
        )),
        BreakOff::RanOn { from, to } => Code::CallersLost.warning(format!(
            "the thread had run on from {from} to {to} when it was stopped, so callers and variables are lost"
        )),
    }
}

fn caller_loss(why: CallerLoss) -> &'static str {
    match why {
        CallerLoss::UnknownCode => "it is in no known code object",
        CallerLoss::CodeNotFound => "its code object was not found",
        CallerLoss::NoRulesOrSymbol => "it has no unwind rules and no symbol",
        CallerLoss::UnreadablePrologue => "it has no unwind rules, and its code cannot be followed",
        CallerLoss::UnusableRules => "its unwind rules cannot be followed",
        CallerLoss::StackNotInDump => "its private memory is not in the dump",
        CallerLoss::ReturnAddressUnknown => "its return address is in a place that is not known or not in the dump",
        CallerLoss::Circle => "its saved registers lead in a circle, so the stack was overwritten",
    }
}
