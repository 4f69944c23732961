//! The C++ exception that `std::terminate` was called for, by the Itanium C++ ABI.

use super::caught::{self, Caught};
use super::runtime_calls::RuntimeCalls;
use super::what::{WITH_TEXT, what};
use crate::address::Address;
use crate::bytes::text;
use crate::diagnose::Exception;
use crate::process::{Image, Process};
use crate::stack::{Frame, Routine, Stack};
use crate::symbols::demangle;

/// How far before a thrown object its type is.
const TYPE_BEFORE_OBJECT: u64 = 112;

fn is_terminate(frame: &Frame<'_>) -> bool {
    matches!(frame.routine, Some(Routine::Terminate | Routine::RunTerminateHandler))
}

/// If the program's own terminate handler is running, the first frame outside it.
pub fn outside_terminate_handler(stack: &Stack<'_>, first_frame: usize) -> Option<usize> {
    // Without the C++ library's file, only the call into it has a name.
    let terminates = |frame: usize| {
        is_terminate(&stack.frames[frame])
            || matches!(stack.routine_called_by(frame), Some(Routine::Throw | Routine::Rethrow | Routine::Terminate))
    };
    let last = (first_frame..stack.frames.len()).rfind(|&frame| terminates(frame))?;
    // The frames that are inlined into one call all name its callee.
    let call = stack.frames[last].call;
    let handler = (first_frame..last).rfind(|&frame| stack.frames[frame].own && stack.frames[frame].call != call)?;
    // With no other frame of the program's own, the handler is all that there is to name.
    stack.own_frame(handler + 1).and(Some(handler + 1))
}

/// What a thread's current exception has to do with its end.
#[derive(Clone, Copy)]
pub enum Fate {
    /// Nothing caught it, and the throw is still on the stack.
    Thrown,
    /// It was stopped at a `noexcept` function.
    Unwound,
    /// It was caught, and its `catch` block failed in another way.
    Handled,
    Unknown,
}

fn fate(stack: &Stack<'_>, first_frame: usize, calls: &RuntimeCalls<'_>) -> Option<Fate> {
    let (frames, own) = (&stack.frames[first_frame..], stack.own_frame(first_frame));
    if calls.throw() {
        return Some(Fate::Thrown);
    }
    if calls.include(&[Routine::Noexcept, Routine::ResumeUnwinding]) {
        return Some(Fate::Unwound);
    }
    let aborter = frames.iter().filter_map(|frame| frame.image).find(|image| !image.is_c_runtime());
    match aborter.filter(|image| image.is_cpp_runtime()) {
        _ if calls.abort_reason().is_some() => Some(Fate::Handled),
        // A missing library hides its own throws. A pure virtual function is called through a pointer.
        Some(library) if library.module().is_none() && own.and_then(|own| stack.function_called_by(own)).is_some() => {
            Some(Fate::Thrown)
        }
        Some(_) => Some(Fate::Unknown),
        None => frames.iter().any(is_terminate).then_some(Fate::Unknown),
    }
}

/// The exception that was current when the C++ runtime began to end the process.
pub fn current(stack: &Stack<'_>, first_frame: usize, calls: &RuntimeCalls<'_>) -> Option<(Exception, Fate)> {
    let (process, fate) = (stack.thread.process, fate(stack, first_frame, calls)?);
    let object = before_handlers(stack, first_frame, calls)?.object;
    let type_info = process.read_address(object.minus(TYPE_BEFORE_OBJECT))?;
    let by_thrower = || WITH_TEXT.into_iter().find(|class| calls.throw_a(class)).map(str::to_owned);
    let type_name = type_name(process, type_info).or_else(by_thrower)?;
    Some((Exception { what: what(process, object, type_info, &type_name), type_name }, fate))
}

/// A terminate or signal handler may catch exceptions of its own, or the fatal one again to print it.
fn before_handlers(stack: &Stack<'_>, first_frame: usize, calls: &RuntimeCalls<'_>) -> Option<Caught> {
    let list = caught::list(stack.thread);
    if list.len() < 2 || !stack.frames[..first_frame].iter().any(|frame| frame.own) {
        return list.first().copied();
    }
    let Some(failed) = stack.own_frame(first_frame).and_then(|frame| stack.stack_pointer(frame)) else {
        return list.into_iter().find(|caught| caught.catcher.is_none());
    };
    let callers = failed..stack.thread.process.memory.region_at(failed)?.range().end;
    let in_handler = list.iter().take_while(|caught| caught.catcher.is_some_and(|at| !callers.contains(&at))).count();
    let (inner, outer) = match (list[..in_handler].last(), list.get(in_handler)) {
        (Some(&inner), Some(&outer)) => (inner, outer),
        (inner, outer) => return inner.or(outer).copied(),
    };
    let is_outer = match outer.catcher {
        None => true,
        // What is thrown again is held by its `catch` block and by `std::terminate`.
        Some(_) if calls.include(&[Routine::Rethrow]) => inner.holders < 2,
        // clang ends a `noexcept` function by catching in it.
        Some(catcher) => catcher == failed && !calls.throw() && !calls.include(&[Routine::ResumeUnwinding]),
    };
    Some(if is_outer { outer } else { inner })
}

/// The name is in the file that defines the type. If that is missing, an image that imports it has it too.
fn type_name(process: &Process, type_info: Address) -> Option<String> {
    let stored = process.read_c_string(process.read_address(type_info.plus(8))?).map(|name| text(&name));
    let imported = |image: &Image| {
        let refers = |place: Address| place == type_info || process.read_address(place) == Some(type_info);
        Some(image.module()?.imported_symbol(|place| refers(image.loaded(place)))?.strip_prefix("_ZTI")?.to_owned())
    };
    // GCC marks a type that is local to its unit with a star.
    demangle::type_name(stored.or_else(|| process.images.iter().find_map(imported))?.trim_start_matches('*'))
}
