//! Trap instructions, and the messages that clang records for them.

use crate::diagnose::{BareTrap, Cause, Finding, Gap, Trap};
use crate::stack::{Stack, locate};

pub fn diagnose(stack: &Stack<'_>, first_frame: usize) -> Finding {
    let (frame, process) = (&stack.frames[first_frame], stack.thread.process);
    let pc = stack.call_of(frame).pc;
    let code = process.read_array::<4>(pc.address());
    let by_sanitizer = stack.cpu().zip(code).is_some_and(|(cpu, code)| (cpu.is_sanitizer_trap)(&code));
    let (cause, is_merged) = match Trap::of(frame) {
        // One check that was inlined twice keeps its message, but not which call it was.
        Some(trap) => {
            let mut inlined_together = stack.frames[first_frame..].iter().take_while(|other| other.call == frame.call);
            let lacks_line =
                inlined_together.any(|frame| frame.source.as_ref().is_none_or(|source| source.line.is_none()));
            (Cause::VerboseTrap(trap), lacks_line)
        }
        None => {
            let lines = frame.scope.as_ref().and_then(|scope| scope.function.unit.unit.lines());
            let is_merged =
                lines.zip(locate(process, pc)).is_some_and(|(lines, (_, address))| lines.is_merged(address));
            (Cause::Trap(if by_sanitizer { BareTrap::Sanitizer } else { BareTrap::Host }), is_merged)
        }
    };
    let gap = is_merged.then(|| Gap::MergedTraps { has_message: cause.trap().is_some(), by_sanitizer });
    Finding { gaps: Vec::from_iter(gap), ..cause.into() }
}
