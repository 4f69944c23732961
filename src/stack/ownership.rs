//! Tells the program's own code from what it merely uses.

use super::Frame;
use crate::address::Address;
use crate::process::{Image, ImageKind};

/// Where system, toolkit and CCCL headers are installed or vendored.
const FOREIGN_FOLDERS: [&str; 16] = [
    "/usr/include/",
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/include/cccl/",
    "/include/cuda/",
    "/libcudacxx/",
    "/include/thrust/",
    "/include/cub/",
    "/thrust/thrust/",
    "/cub/cub/",
    "-linux/include/",
    "/cuda/include/",
    "/nvidia/cu13/include/",
    "/include/hip/",
    "/rustc/",
];

const FOREIGN_NAMESPACES: [&str; 8] =
    ["std::", "cuda::", "thrust::", "cub::", "__gnu_cxx::", "__cxxabiv1::", "__nv_", "__cuda"];

/// For runtimes, allocators and sanitizers that are linked into the program, with no debug info.
const RUNTIME_FUNCTIONS: [&str; 14] = [
    "_start",
    "abort",
    "exit",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "memcpy",
    "memmove",
    "memset",
    "strlen",
    "execute_native_thread_routine",
    "abort_message",
    "demangling_terminate_handler",
];

fn is_runtime_symbol(name: &str) -> bool {
    let api = |prefix: &str| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    // Names that start with an underscore are reserved, but Python's and others' use one all the same.
    ["__", "_Unwind_", "pthread_", "operator new", "operator delete", "libcudart_static", "cudart::"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || ["cuda", "cu", "hip"].into_iter().any(api)
        || RUNTIME_FUNCTIONS.contains(&name)
        || is_ubsan_helper(name)
}

/// As in `handleIntegerOverflowImpl<__ubsan::Value>`.
fn is_ubsan_helper(name: &str) -> bool {
    name.starts_with("handle") && name.split('<').next().is_some_and(|stem| stem.ends_with("Impl"))
}

pub fn is_own(frame: &Frame<'_>, pc: Address) -> bool {
    let name = frame.function.as_deref().unwrap_or_default();
    if frame.trap_message().is_some()
        || frame.image.is_none_or(|image| image.is_runtime() || image.kind != ImageKind::Gpu && !image.is_code(pc))
        || FOREIGN_NAMESPACES.iter().any(|prefix| name.starts_with(prefix))
    {
        return false;
    }
    match &frame.source {
        Some(source) => {
            !FOREIGN_FOLDERS.iter().any(|folder| source.file.contains(folder)) && !is_c_library_source(&source.file)
        }
        None => !is_runtime_symbol(name) && !frame.image.is_some_and(|image| is_in_static_c_library(image, pc)),
    }
}

/// The C library is linked last, and its start-up function is the first that the linker takes.
fn is_in_static_c_library(image: &Image, pc: Address) -> bool {
    let address_of = |name: &str| Some(image.loaded(image.module()?.symbols().named(name)?.address()));
    // musl's file for that function starts with the other.
    let start = || address_of("__libc_start_main").into_iter().chain(address_of("__init_libc")).min();
    let library = image.is_static_program().then(start).flatten();
    library.zip(library.and_then(|_| address_of("main"))).is_some_and(|(library, main)| main < library && library <= pc)
}

/// A static program has these if its C library was built with debug info.
fn is_c_library_source(file: &str) -> bool {
    ["sysdeps/", "nptl/", "/musl-", "/glibc-", "stdlib/abort.c", "assert/assert.c"]
        .iter()
        .any(|part| file.contains(part))
}
