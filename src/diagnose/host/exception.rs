//! The C++ exception that `std::terminate` was called for, by the Itanium C++ ABI.

use super::abort::RuntimeCalls;
use super::caught::{self, Caught};
use super::what::{WITH_TEXT, what};
use crate::address::Address;
use crate::bytes::text;
use crate::diagnose::Exception;
use crate::process::{Image, Process};
use crate::stack::Stack;
use crate::symbols::demangle;

/// How far before a thrown object its type is.
const TYPE_BEFORE_OBJECT: u64 = 112;

const TERMINATORS: [&str; 3] = ["std::terminate", "__cxxabiv1::__terminate", "std::__terminate"];

/// If the program's own terminate handler is running, the first frame outside it.
pub fn outside_terminate_handler(stack: &Stack<'_>, first_frame: usize) -> Option<usize> {
    // Without the C++ library's file, only the call into it has a name.
    const ENTRIES: [&str; 4] = ["__cxa_throw", "__cxa_rethrow", "std::rethrow_exception", "std::terminate"];
    let terminates = |frame: usize| {
        stack.frames[frame].is_named(&TERMINATORS)
            || stack.function_called_by(frame).is_some_and(|name| ENTRIES.contains(&name.as_str()))
    };
    let last = (first_frame..stack.frames.len()).rfind(|&frame| terminates(frame))?;
    // The frames that are inlined into one call all name its callee.
    let call = stack.frames[last].call;
    let handler = (first_frame..last).rfind(|&frame| stack.frames[frame].own && stack.frames[frame].call != call)?;
    // With no other frame of the program's own, the handler is all that there is to name.
    stack.own_frame(handler + 1).and(Some(handler + 1))
}

/// Whether it is a `__clang_call_terminate` that has lost its name.
fn is_clangs_helper(stack: &Stack<'_>, frame: usize) -> bool {
    stack.frames[frame].function.is_none() && stack.has_only_called(frame, &["__cxa_begin_catch", "std::terminate"])
}

/// All the `noexcept` functions of a program share that helper, so it is not the one to blame.
pub fn disown_clangs_helper(stack: &mut Stack<'_>) {
    for frame in 0..stack.frames.len() {
        stack.frames[frame].own &= !is_clangs_helper(stack, frame);
    }
}

/// What a thread's current exception has to do with its end.
#[derive(Clone, Copy)]
pub enum Role {
    /// Nothing caught it, and the throw is still on the stack.
    Thrown,
    /// It was stopped at a `noexcept` function.
    Unwound,
    /// It was caught, and its `catch` block failed in another way.
    Handled,
    Unknown,
}

fn role(stack: &Stack<'_>, first_frame: usize, calls: &RuntimeCalls) -> Option<Role> {
    const UNWINDERS: [&str; 4] =
        ["__clang_call_terminate", "__cxa_call_terminate", "__cxa_call_unexpected", "_Unwind_Resume"];
    let (frames, own) = (&stack.frames[first_frame..], stack.own_frame(first_frame));
    if calls.throws() {
        return Some(Role::Thrown);
    }
    if UNWINDERS.iter().any(|name| calls.include(name))
        || (first_frame..own.map_or(stack.frames.len(), |own| own + 1)).any(|frame| is_clangs_helper(stack, frame))
    {
        return Some(Role::Unwound);
    }
    let aborter = frames.iter().filter_map(|frame| frame.image).find(|image| !image.is_c_runtime());
    match aborter.filter(|image| image.is_cpp_runtime()) {
        _ if calls.cause().is_some() => Some(Role::Handled),
        // A missing library hides its own throws. A pure virtual function is called through a pointer.
        Some(library) if library.module().is_none() && own.and_then(|own| stack.function_called_by(own)).is_some() => {
            Some(Role::Thrown)
        }
        Some(_) => Some(Role::Unknown),
        None => frames.iter().any(|frame| frame.is_named(&TERMINATORS)).then_some(Role::Unknown),
    }
}

/// The exception that was current when the C++ runtime began to end the process.
pub fn current(stack: &Stack<'_>, first_frame: usize, calls: &RuntimeCalls) -> Option<(Exception, Role)> {
    let (process, role) = (stack.thread.process, role(stack, first_frame, calls)?);
    let object = before_handlers(stack, first_frame, calls)?.object;
    let type_info = process.read_address(object.minus(TYPE_BEFORE_OBJECT))?;
    let by_thrower =
        || WITH_TEXT.into_iter().find(|class| calls.include(&class.replace("::", "::__throw_"))).map(str::to_owned);
    let type_name = type_name(process, type_info).or_else(by_thrower)?;
    Some((Exception { what: what(process, object, type_info, &type_name), type_name }, role))
}

/// A terminate or signal handler may catch exceptions of its own, or the fatal one again to print it.
fn before_handlers(stack: &Stack<'_>, first_frame: usize, calls: &RuntimeCalls) -> Option<Caught> {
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
        Some(_) if calls.include("__cxa_rethrow") => inner.holders < 2,
        // clang ends a `noexcept` function by catching in it.
        Some(catcher) => catcher == failed && !calls.throws() && !calls.include("_Unwind_Resume"),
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
