//! No input makes cudacore panic, hang, overflow its stack or exhaust memory.

mod mutation;
#[path = "../support/mod.rs"]
mod support;
