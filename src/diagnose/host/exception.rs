//! The C++ exception that `std::terminate` was called for, by the Itanium C++ ABI.

use crate::address::Address;
use crate::bytes::text;
use crate::diagnose::Exception;
use crate::dump::elf::PT_TLS;
use crate::process::{Image, ImageKind, Process};
use crate::stack::{Frame, Stack};
use crate::symbols::demangle;

/// Words of a thread-local block that are looked at.
const TLS_WORDS: u64 = 8192;
/// The thrown object follows the unwinder's header, and its type comes this far before it.
const HEADER_SIZE: u64 = 32;
const TYPE_BEFORE_HEADER: u64 = 80;

pub fn uncaught(stack: &Stack<'_>, first_frame: usize) -> Option<Exception> {
    // A `catch` block that calls `abort` has an exception too, but that one was caught.
    let frames = &stack.frames[first_frame..];
    let terminates =
        |frame: &Frame<'_>| frame.is_named(&["std::terminate", "__cxxabiv1::__terminate", "std::__terminate"]);
    let aborter = frames.iter().filter_map(|frame| frame.image).find(|image| !image.is_c_runtime());
    (frames.iter().any(terminates) || aborter.is_some_and(Image::is_cpp_runtime)).then_some(())?;
    let process = stack.thread.process;
    // The runtime's list of caught exceptions is a thread-local with no symbol in a stripped library.
    let holders = process.images.iter().filter(|image| image.is_cpp_runtime() || image.kind == ImageKind::Program);
    let mut words = holders
        .filter_map(|image| Some((stack.thread.tls_block(image)?, image.segment(PT_TLS)?.memory_size)))
        .flat_map(|(block, size)| {
            (0..(size / 8).min(TLS_WORDS)).filter_map(move |index| process.read_address(block.plus(index * 8)))
        });
    let object = words.find_map(|word| thrown_object(process, word))?;
    let type_info = process.read_address(object.minus(HEADER_SIZE + TYPE_BEFORE_HEADER))?;
    let mangled = text(&process.read_c_string(process.read_address(type_info.plus(8))?)?);
    // GCC marks a type that is local to its unit with a star.
    let type_name = demangle::type_name(mangled.trim_start_matches('*'))?;
    Some(Exception { type_name, what: what(process, object) })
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

/// The text is known only where `what` is the standard library's own.
fn what(process: &Process, object: Address) -> Option<String> {
    const WHAT_SLOT: u64 = 16;
    let function = process.read_address(process.read_address(object)?.plus(WHAT_SLOT))?;
    let image = process.image_at(function)?;
    let mut symbols = image.module()?.symbols().all_at(image.linked(function));
    symbols.find_map(|symbol| match demangle::function(&symbol.name()).strip_suffix("::what")? {
        "std::runtime_error" | "std::logic_error" => {
            Some(text(&process.read_c_string(process.read_address(object.plus(8))?)?))
        }
        class @ ("std::exception" | "std::bad_alloc" | "std::bad_cast" | "std::bad_typeid" | "std::bad_exception") => {
            Some(class.to_owned())
        }
        _ => None,
    })
}
