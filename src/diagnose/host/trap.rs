//! Trap instructions, and the messages that clang records for them.

use crate::diagnose::{Crash, Kind, Trap};
use crate::process::ThreadState;
use crate::stack::{Stack, locate};
use crate::warning::Code;

pub fn describe(stack: &Stack<'_>, first_frame: usize, crash: &mut Crash) {
    let (ThreadState::Host(_, cpu), process) = (stack.thread.state, stack.thread.process) else { return };
    let frame = &stack.frames[first_frame];
    let pc = stack.call_of(frame).pc;
    let by_sanitizer = process.read_array::<4>(pc.address()).is_some_and(|code| (cpu.is_sanitizer_trap)(&code));
    crash.kind = Kind::Trap;
    crash.trap = Trap::of(frame);
    crash.summary = match &crash.trap {
        Some(trap) => trap.summary(),
        None if by_sanitizer => "Undefined Behavior Sanitizer: a trap, with no message".to_owned(),
        None => "trap, with no message".to_owned(),
    };
    let is_merged = || Some(frame.scope.as_ref()?.function.unit.lines()?.is_merged(locate(process, pc)?.1));
    // One check that was inlined twice keeps its message, but not which call it was.
    let mut inlined_together = stack.frames[first_frame..].iter().take_while(|other| other.call == frame.call);
    let lost = match crash.trap {
        None if is_merged() == Some(true) => "message and place are",
        Some(_) if inlined_together.any(|frame| frame.source.as_ref().is_none_or(|source| source.line.is_none())) => {
            "line is"
        }
        _ => return,
    };
    let flags = if by_sanitizer { "-fno-sanitize-merge -mllvm" } else { "-mllvm" };
    let message = format!(
        "the optimiser merged several traps, so this one's {lost} lost; build with {flags} -enable-tail-merge=false"
    );
    process.warnings.add(Code::MergedTraps, message);
}
