//! The library that `cudacore run --record` preloads. It wraps the CUDA driver's calls, and writes them to a mapped file.
//!
//! It is loaded into every process of a job, so it needs no other library, not even the C one, and records nothing until the
//! driver is called. It is no auditor: with `LD_AUDIT`, glibc cannot start programs that use jemalloc or ThreadSanitizer.

#![no_std]
#![deny(clippy::undocumented_unsafe_blocks)]

mod allocations;
mod call_tree;
mod calls;
mod cfi;
mod code;
mod driver;
mod dynamic;
mod entry_points;
mod file;
#[allow(dead_code, reason = "the reader uses the rest")]
#[path = "../src/dump/record/format.rs"]
mod format;
mod functions;
mod interpose;
#[allow(dead_code, reason = "the reader uses the rest")]
#[path = "../src/python/layout.rs"]
mod layout;
mod machine;
mod objects;
mod python;
mod rebind;
mod recorder;
mod store;
mod system;
mod unwind;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    machine::trap()
}
