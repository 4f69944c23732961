//! Real interpreters, packages and jobs.

mod bugs;
mod frames;
mod ranks;
mod values;

use std::path::Path;

use serde_json::Value;

use crate::lab::{Lab, tool};
use crate::programs::{marked_line, show};
use crate::support::list;

const CUDACORE: &str = env!("CARGO_BIN_EXE_cudacore");
/// conda-forge's builds. A `t` marks a free-threaded one.
const VERSIONS: [&str; 8] = ["3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"];

pub fn interpreter(version: &str) -> String {
    tool(&format!("python{version}/bin/python")).display().to_string()
}

/// The one that has PyTorch, NumPy, pytest and pybind11.
pub fn with_packages(program: &str) -> String {
    tool(&format!("torch/bin/{program}")).display().to_string()
}

/// The JSON of `cudacore run`.
fn run(lab: &Lab, options: &str, job: &str) -> Value {
    let script = format!(
        "rm -rf dumps store; {CUDACORE} run --dump-dir dumps {options} -o run.json -- {job} >out 2>errors || true"
    );
    serde_json::from_str(&lab.run(&format!("{script}; cat run.json"))).unwrap()
}

#[track_caller]
fn only_dump(lab: &Lab, batch: &Value) -> std::path::PathBuf {
    assert_eq!(list(&batch["groups"]).len(), 1, "{}", lab.run("cat errors"));
    lab.path(batch["groups"][0]["dumps"][0].as_str().unwrap())
}

/// The crash is at the line of `file` that ends with `# in FUNCTION`.
#[track_caller]
fn assert_python_place(crash: &Value, file: &str, function: &str) {
    let place = &crash["python"];
    assert_eq!(
        (place["function"].as_str(), place["line"].as_u64()),
        (Some(function), Some(marked_line(file, function)))
    );
    assert!(place["file"].as_str().unwrap().ends_with(file), "{place}");
}

fn crash_of(core: &Path) -> Value {
    show(core, &[])["crash"].take()
}
