//! The C++ exception that `std::terminate` was called for, by the Itanium C++ ABI.

use super::abort::RuntimeCalls;
use super::what::{WITH_TEXT, what};
use crate::address::Address;
use crate::bytes::text;
use crate::diagnose::Exception;
use crate::dump::elf::PT_TLS;
use crate::process::{Image, ImageKind, Process, Thread};
use crate::stack::{Frame, Stack};
use crate::symbols::demangle;

/// Words of a thread-local block that are looked at.
const TLS_WORDS: u64 = 8192;
/// The size of a C++ runtime's own block.
const RUNTIME_TLS_WORDS: u64 = 4;
/// The thrown object follows the unwinder's header, and its type comes this far before it.
const HEADER_SIZE: u64 = 32;
const TYPE_BEFORE_HEADER: u64 = 80;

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

pub fn uncaught(stack: &Stack<'_>, first_frame: usize, calls: &RuntimeCalls) -> Option<Exception> {
    // A `catch` block that calls `abort` has an exception too, but that one was caught.
    let frames = &stack.frames[first_frame..];
    let terminates = |frame: &Frame<'_>| frame.is_named(&TERMINATORS);
    let aborter = frames.iter().filter_map(|frame| frame.image).find(|image| !image.is_c_runtime());
    (frames.iter().any(terminates)
        || aborter.is_some_and(Image::is_cpp_runtime)
        || calls.throws()
        || calls.include("std::terminate"))
    .then_some(())?;
    let (process, object) = (stack.thread.process, current_exception(stack.thread)?);
    let type_info = process.read_address(object.minus(HEADER_SIZE + TYPE_BEFORE_HEADER))?;
    let by_thrower =
        || WITH_TEXT.into_iter().find(|class| calls.include(&class.replace("::", "::__throw_"))).map(str::to_owned);
    let type_name = type_name(process, type_info).or_else(by_thrower)?;
    Some(Exception { what: what(process, object, type_info, &type_name), type_name })
}

/// The runtime's list of caught exceptions is a thread-local with no symbol in a stripped library.
fn current_exception(thread: Thread<'_>) -> Option<Address> {
    let process = thread.process;
    let holders = process.images.iter().filter(|image| image.is_cpp_runtime() || image.kind == ImageKind::Program);
    let named = holders.filter_map(|image| Some((thread.tls_block(image)?, image.segment(PT_TLS)?.memory_size / 8)));
    let unnamed = thread.unnamed_tls_blocks().into_iter().map(|block| (block, RUNTIME_TLS_WORDS));
    let mut places = named
        .chain(unnamed)
        .flat_map(|(block, words)| (0..words.min(TLS_WORDS)).map(move |index| block.plus(index * 8)));
    places.find_map(|place| thrown_object(process, process.read_address(place)?))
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

fn thrown_object(process: &Process, exception: Address) -> Option<Address> {
    // For libstdc++ and libc++abi: the vendor, where the header is, and where a rethrown exception names the first.
    [(b"GNUCC++", 80, 0), (b"CLNGC++", 96, 8)].into_iter().find_map(|(vendor, header, original)| {
        let class = process.read_address(exception.plus(header))?.0.to_be_bytes();
        match class.strip_prefix(vendor)? {
            [0] => Some(exception.plus(header + HEADER_SIZE)),
            _ => process.read_address(exception.plus(original)),
        }
    })
}
