//! Tells the program's own code from what it merely uses.

use super::Frame;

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

/// For runtimes that are linked into the program, which have no debug info.
const RUNTIME_FUNCTIONS: [&str; 43] = [
    "abort",
    "raise",
    "gsignal",
    "kill",
    "tgkill",
    "pthread_kill",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "cfree",
    "malloc_printerr",
    "malloc_consolidate",
    "munmap_chunk",
    "memcpy",
    "memmove",
    "memset",
    "memcmp",
    "strlen",
    "strcpy",
    "strcmp",
    "start_thread",
    "start",
    "clone",
    "clone3",
    "syscall",
    "pause",
    "sleep",
    "usleep",
    "nanosleep",
    "clock_nanosleep",
    "read",
    "write",
    "poll",
    "a_crash",
    "exit",
    "libc_start_main_stage2",
    "execute_native_thread_routine",
    "operator new",
    "operator delete",
    "abort_message",
    "demangling_terminate_handler",
    "vprintf",
];

fn is_runtime_symbol(name: &str) -> bool {
    let api = |prefix: &str| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    // Names that start with an underscore are reserved, but Python's and others' use one all the same.
    ["__", "_Unwind_", "_int_", "_IO_", "_dl_", "_start", "pthread_", "libcudart_static", "cudart::"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || ["cuda", "cu", "hip"].into_iter().any(api)
        || RUNTIME_FUNCTIONS.contains(&name)
}

pub fn is_own(frame: &Frame<'_>) -> bool {
    let name = frame.function.as_deref().unwrap_or_default();
    if frame.trap_message().is_some()
        || frame.image.is_none_or(crate::process::Image::is_runtime)
        || FOREIGN_NAMESPACES.iter().any(|prefix| name.starts_with(prefix))
    {
        return false;
    }
    match &frame.source {
        Some(source) => {
            !FOREIGN_FOLDERS.iter().any(|folder| source.file.contains(folder)) && !is_c_library_source(&source.file)
        }
        None => !is_runtime_symbol(name),
    }
}

/// A static program has these if its C library was built with debug info.
fn is_c_library_source(file: &str) -> bool {
    ["sysdeps/", "nptl/", "/musl-", "/glibc-", "stdlib/abort.c", "assert/assert.c"]
        .iter()
        .any(|part| file.contains(part))
}
