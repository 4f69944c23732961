//! Code whose file has no build ID in the core, is deleted, or never existed.

mod deleted;
mod identity;
mod jit;

use std::fs;
use std::path::PathBuf;

use crate::lab::Lab;

/// The snapshot that `run` takes of a command that crashes.
fn snapshot(lab: &Lab, command: &str) -> PathBuf {
    let cudacore = env!("CARGO_BIN_EXE_cudacore");
    lab.run(&format!("rm -rf dumps; {cudacore} run --dump-dir dumps -- {command} || true"));
    fs::read_dir(lab.path("dumps")).unwrap().next().unwrap().unwrap().path()
}

/// The command, run under that `coredump_filter`.
fn filtered(filter: u32, command: &str) -> String {
    format!("bash -c 'echo {filter:#x} > /proc/self/coredump_filter; exec {command}'")
}
