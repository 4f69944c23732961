//! GDB as the reference for frames and values, and as the second writer of cores.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::lab::Lab;
use crate::programs::source;
use crate::support::list;

pub const GDB: &str = "gdb-multiarch -nx -batch -iex 'set auto-load off' -iex 'set debuginfod enabled off'";

/// Runs a program until a signal stops it, and saves its core from GDB.
pub fn gcore(lab: &Lab, command: &str, name: &str) -> PathBuf {
    gcore_after(lab, "-ex run", command, name)
}

pub fn gcore_after(lab: &Lab, steps: &str, command: &str, name: &str) -> PathBuf {
    lab.run(&format!("{GDB} {steps} -ex 'gcore {name}' --args {command}"));
    lab.path(name)
}

/// Each thread's frames, by its ID.
pub fn stacks(lab: &Lab, program: &str, core: &Path) -> Value {
    let (script, core) = (source("gdb_stacks.py"), core.display());
    let output = lab.run(&format!("{GDB} -x '{}' {program} '{core}'", script.display()));
    serde_json::from_str(output.lines().last().unwrap()).unwrap_or_else(|_| panic!("GDB printed:\n{output}"))
}

fn outline(frames: &Value) -> Vec<String> {
    let line = |frame: &Value| {
        // GDB keeps a space between closing angle brackets.
        let function = frame["function"].as_str().unwrap_or("?").replace("> >", ">>");
        format!("{} {function}:{} inlined={}", frame["pc"], frame["line"], frame["inlined"])
    };
    list(frames).iter().map(line).collect()
}

#[track_caller]
pub fn assert_same_frames(report: &Value, stacks: &Value) {
    assert_eq!(list(&report["threads"]).len(), stacks.as_object().unwrap().len());
    for thread in list(&report["threads"]) {
        let (ours, theirs) = (outline(&thread["frames"]), outline(&stacks[thread["id"].as_str().unwrap()]));
        assert!(ours == theirs, "ours:\n{}\nGDB's:\n{}", ours.join("\n"), theirs.join("\n"));
    }
}

/// Compares the variables of the program's own frames, and returns how many have a value.
#[track_caller]
pub fn assert_same_values(report: &Value, stacks: &Value) -> usize {
    let mut known = 0;
    for thread in list(&report["threads"]) {
        let pairs = list(&thread["frames"]).iter().zip(list(&stacks[thread["id"].as_str().unwrap()]));
        for (ours, theirs) in pairs.filter(|(ours, _)| ours["own"] == true) {
            let named = |variable: &Value| (variable["name"].as_str().unwrap().to_owned(), variable["value"].clone());
            let values: serde_json::Map<_, _> = list(&ours["variables"]).iter().map(named).collect();
            known += values.values().filter(|value| *value != "<optimized out>").count();
            assert_eq!(Value::Object(values), theirs["variables"], "in {}", ours["function"]);
        }
    }
    known
}
