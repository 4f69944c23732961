//! Why `abort` was called: a failed `assert`, a library's own checks, an exception or a panic.

use std::sync::Arc;

use super::exception::{self, Fate};
use super::message::{Message, caller_of};
use super::runtime_calls::RuntimeCalls;
use super::{cpp_library, panic, sanitizer};
use crate::diagnose::{AbortReason, Assert, Cause, Exception, Finding, Note};
use crate::isa::SIGABRT;
use crate::process::ThreadState;
use crate::stack::roles::Sanitizer;
use crate::stack::{CallKind, Frame, Role, Routine, Stack, Stacks};

/// Whether the signal that interrupted a call was its own SIGABRT. glibc leaves the arguments of
/// `tgkill` in the registers, so no symbols are needed.
pub fn was_interrupted(stack: &Stack<'_>, call: usize) -> bool {
    let ThreadState::Host(thread, cpu) = stack.thread.state else { return false };
    let [_, receiver, signal] = cpu.system_call_arguments.map(|id| stack.calls[call].registers.word(id));
    let by_name = |frame: usize| {
        let calls = RuntimeCalls::of(stack, frame);
        calls.include(&[Routine::Abort]) || calls.fail_an_assert()
    };
    (receiver, signal) == (Some(thread.tid.into()), Some(SIGABRT as u64))
        || stack.frames.iter().position(|frame| frame.call == call).is_some_and(by_name)
}

/// Also returns the frame from which the blame starts. An assert's frames are moved to its line.
pub fn diagnose<'p>(stacks: &Stacks<'p>, stack: &mut Arc<Stack<'p>>, mut first_frame: usize) -> (Finding, usize) {
    disown_noexcept_helper(stack);
    if let Some(found) = panic::find(stack, first_frame) {
        return place_panic(Arc::make_mut(stack), first_frame, found);
    }
    let mut calls = RuntimeCalls::of(stack, first_frame);
    let last = Message::new(stacks, stack, first_frame);
    let library_assert = cpp_library::assert(stack, first_frame, &calls);
    let is_librarys = library_assert.is_some();
    let assert =
        library_assert.or_else(|| last.assert(&calls)).or_else(|| calls.fail_an_assert().then(Assert::default));
    let is_own = last.is_own_check(&calls);
    let (printed, doubtful) =
        (last.text.clone().filter(|_| is_own == Some(true)), last.text.filter(|_| is_own.is_none()));
    let by_sanitizer = calls.include(&[Routine::Sanitizer(Sanitizer::Address)]);
    let by_leak_check = calls.include(&[Routine::Sanitizer(Sanitizer::Leak)]);

    let mut notes = Vec::new();
    let mut cause = if let Some(assert) = assert {
        Cause::Assert { assert, printed }
    } else if let Some(message) = cpp_library::message(stack, first_frame, &calls) {
        Cause::Abort(AbortReason::CppLibraryCheck(message))
    } else if let Some(message) = printed {
        Cause::Abort(AbortReason::Message(message))
    } else if by_leak_check && let Some(leaks) = sanitizer::leaks(stacks.process) {
        Cause::Abort(leaks)
    } else if by_sanitizer && let Some(finding) = sanitizer::finding(stacks.process) {
        Cause::Abort(finding)
    } else {
        if let Some(outside) = exception::outside_terminate_handler(stack, first_frame) {
            notes.push(Note::TerminateHandlerAborted);
            (first_frame, calls) = (outside, RuntimeCalls::of(stack, outside));
        }
        match fatal_exception(stack, first_frame, &calls, &mut notes) {
            Some(exception) => Cause::UncaughtException(exception),
            None if calls.throw() => Cause::Abort(AbortReason::UnknownException),
            None => Cause::Abort(calls.abort_reason().unwrap_or(AbortReason::Unexplained)),
        }
    };

    // The code that starts a leak check has not caused the leak.
    if matches!(cause, Cause::Abort(AbortReason::Leaks { .. } | AbortReason::Sanitizer(Sanitizer::Leak))) {
        Arc::make_mut(stack).frames.iter_mut().for_each(|frame| frame.own = false);
    }

    let has_text = cause.exception().is_some() || cause.assert().is_some_and(|assert| assert.expression.is_some());
    notes.extend(doubtful.filter(|_| !has_text).map(Note::DoubtfulMessage));
    let mut callers = stack.calls.iter().skip(stack.frames[first_frame].call);
    if is_silent(&cause) && callers.any(|call| call.kind == CallKind::SignalHandlerReturn) {
        notes.push(Note::RaisedByHandler);
    }
    notes.extend(place_assert(stack, first_frame, cause.assert()));
    // An assert's place stands in for a frame's that is not known, and a header's must not stand in for the program's.
    let has_line = stack.own_frame(first_frame).is_some_and(|own| stack.frames[own].source.is_some());
    if let Cause::Assert { assert, .. } = &mut cause
        && is_librarys
        && !has_line
    {
        (assert.file, assert.line) = (None, None);
    }
    (Finding { notes, ..cause.into() }, first_frame)
}

/// Also returns the frame from which the blame starts.
fn place_panic(stack: &mut Stack<'_>, first_frame: usize, found: panic::Found) -> (Finding, usize) {
    let panic::Found { panic, last_call, was_unwound } = found;
    let inner = stack.frames[first_frame..].iter_mut().take_while(|frame| frame.call <= last_call);
    for frame in inner.filter(|frame| frame.function.is_none()) {
        (frame.own, frame.role) = (false, Role::AbortPath);
    }
    // What lies further in is a panic hook that aborts.
    let hook = (first_frame..stack.frames.len()).find(|&frame| stack.frames[frame].routine == Some(Routine::Panic));
    let mut first_frame = hook.unwrap_or(first_frame);
    if let (Some(own), Some(file), Some(line)) = (stack.own_frame(first_frame), &panic.file, panic.line) {
        let is_named = |frame: &Frame<'_>| frame.own && frame.source.as_ref().is_some_and(|it| it.is_at(file, line));
        match stack.frames[own..].iter().position(is_named) {
            // A function with `#[track_caller]` names its caller's line.
            Some(outward) => first_frame = own + outward,
            // The optimiser lets panics share one call, as it does asserts.
            None => stack.move_to_line(stack.frames[own].call, file, line),
        }
    }
    let notes = Vec::from_iter(was_unwound.then_some(Note::UnwoundAfterPanic));
    (Finding { notes, ..Cause::Panic(panic).into() }, first_frame)
}

/// In a stripped program, clang's helper looks like the program's own code. All `noexcept` functions share it,
/// so it is not the one to blame. Signatures of other stops count it, so it is disowned only for an abort.
fn disown_noexcept_helper(stack: &mut Arc<Stack<'_>>) {
    for index in 0..stack.frames.len() {
        if stack.is_noexcept_helper(index) {
            let helper = &mut Arc::make_mut(stack).frames[index];
            (helper.own, helper.role, helper.routine) = (false, Role::AbortPath, Some(Routine::Noexcept));
        }
    }
}

/// Whether it is an abort for which no text was left.
fn is_silent(cause: &Cause) -> bool {
    use AbortReason::{CppLibraryCheck, Leaks, Message, SanitizerFinding};
    matches!(cause, Cause::Abort(reason) if !matches!(reason, Message(_) | CppLibraryCheck(_) | SanitizerFinding(_) | Leaks { .. }))
}

/// The exception that ended the process. One that may not have done so goes into a note.
fn fatal_exception(
    stack: &Stack<'_>,
    first_frame: usize,
    calls: &RuntimeCalls<'_>,
    notes: &mut Vec<Note>,
) -> Option<Exception> {
    let (exception, fate) = exception::current(stack, first_frame, calls)?;
    match fate {
        Fate::Thrown => return Some(exception),
        Fate::Unwound => {
            notes.push(Note::UnwoundAfterThrow);
            return Some(exception);
        }
        Fate::Handled => notes.push(Note::WasHandling(exception)),
        Fate::Unknown => notes.push(Note::LastException(exception)),
    }
    None
}

/// An optimiser lets asserts share one call, whose line is then that of only one of them.
/// Returns a note if the right line cannot be had.
fn place_assert(stack: &mut Arc<Stack<'_>>, first_frame: usize, assert: Option<&Assert>) -> Option<Note> {
    let mut with_arguments = [(Routine::AssertFail, 3), (Routine::LibraryAssert, 4)].into_iter();
    let (caller, arguments) =
        with_arguments.find_map(|(routine, count)| Some((caller_of(stack, first_frame, routine)?, count)))?;
    let call = stack.frames[caller].call;
    let place = assert.and_then(|assert| assert.file.as_ref().zip(assert.line));
    if let Some((file, line)) = place {
        Arc::make_mut(stack).move_to_line(call, file, line);
    }
    let frames = stack.frames[caller..].iter().take_while(|frame| frame.call == call);
    let lines: Vec<_> = frames.filter_map(|frame| frame.source.as_ref()?.line).collect();
    let is_elsewhere = !lines.is_empty() && place.is_none_or(|(_, line)| !lines.contains(&line));
    (is_elsewhere && stack.shares_its_call(caller, arguments)).then_some(Note::MergedAsserts)
}
