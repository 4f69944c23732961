//! The runtime's functions between a stop and the program's own code.

use crate::diagnose::AbortReason;
use crate::stack::roles::Sanitizer;
use crate::stack::{Routine, Stack};

/// What the presence of a function says of an abort. The first that applies counts.
const REASONS: [(Routine, AbortReason); 11] = [
    (Routine::StackSmashed, AbortReason::StackSmashed),
    (Routine::PureVirtual, AbortReason::PureVirtual),
    (Routine::DeletedVirtual, AbortReason::DeletedVirtual),
    (Routine::Sanitizer(Sanitizer::Address), AbortReason::Sanitizer(Sanitizer::Address)),
    (Routine::Sanitizer(Sanitizer::Leak), AbortReason::Sanitizer(Sanitizer::Leak)),
    (Routine::Sanitizer(Sanitizer::Thread), AbortReason::Sanitizer(Sanitizer::Thread)),
    (Routine::Sanitizer(Sanitizer::Memory), AbortReason::Sanitizer(Sanitizer::Memory)),
    (Routine::Sanitizer(Sanitizer::UndefinedBehavior), AbortReason::Sanitizer(Sanitizer::UndefinedBehavior)),
    (Routine::DestroyThread, AbortReason::UnjoinedThreadDestroyed),
    (Routine::AssignThread, AbortReason::UnjoinedThreadAssigned),
    (Routine::Terminate, AbortReason::Terminate),
];

/// Each with its name, which a frame that is known only by its code lacks.
pub struct RuntimeCalls<'s>(Vec<(Routine, Option<&'s str>)>);

impl<'s> RuntimeCalls<'s> {
    pub fn of(stack: &'s Stack<'_>, first_frame: usize) -> Self {
        let own = stack.own_frame(first_frame).unwrap_or(stack.frames.len());
        let frames = stack.frames[first_frame..own].iter();
        let on_stack = frames.filter_map(|frame| Some((frame.routine?, frame.function.as_deref())));
        // Where a library cannot be unwound, the call into it still has a name.
        let called = (first_frame..stack.frames.len().min(own + 1)).filter_map(|frame| stack.function_called_by(frame));
        Self(on_stack.chain(called.filter_map(|name| Some((Routine::named(name)?, Some(name))))).collect())
    }

    /// Whether any of these is among them.
    pub fn include(&self, wanted: &[Routine]) -> bool {
        self.0.iter().any(|(routine, _)| wanted.contains(routine))
    }

    pub fn throw(&self) -> bool {
        self.include(&[Routine::Throw, Routine::Rethrow, Routine::ThrowStandard])
    }

    pub fn fail_an_assert(&self) -> bool {
        self.include(&[Routine::AssertFail, Routine::AssertPerror, Routine::LibraryAssert])
    }

    /// Whether the standard library's helper for that class is among them: `std::__throw_out_of_range` and its kin.
    pub fn throw_a(&self, class: &str) -> bool {
        let helper = class.replace("::", "::__throw_");
        self.0.iter().filter_map(|&(_, name)| name).any(|name| name.starts_with(&helper))
    }

    pub fn abort_reason(&self) -> Option<AbortReason> {
        REASONS.into_iter().find(|&(routine, _)| self.include(&[routine])).map(|(_, reason)| reason)
    }
}
