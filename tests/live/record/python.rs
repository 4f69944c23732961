//! Calls from Python are placed at Python's lines.

use serde_json::json;

use super::{Run, built, marked, record};
use crate::lab::{Lab, tool};
use crate::support::{assert_contains, stdout};

/// conda-forge's builds. A `t` marks a free-threaded one.
const VERSIONS: [&str; 8] = ["3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"];

fn record_python(lab: &Lab, version: &str, other_stacks: u32, mode: &str) -> Run {
    record(lab, &format!("'{}' job.py {other_stacks} {mode}", tool(&format!("python{version}/bin/python")).display()))
}

#[track_caller]
fn assert_places(run: &Run) {
    run.assert_launch("job.py", "launch");
    run.assert_stack(&["launch", "step", "main"].map(|function| marked("job.py", function)));
    run.assert_freed("job.py", "allocate", "release");
}

#[test]
fn each_version_gives_its_functions_files_and_lines() {
    let lab = built();
    for version in VERSIONS {
        assert_places(&record_python(&lab, version, 3, "step"));
    }
}

#[test]
fn the_lines_are_right_after_the_store_of_stacks_has_wrapped() {
    let lab = built();
    assert_places(&record_python(&lab, "3.12", 40_000, "step"));
    let size: u64 = lab.run("zstd -dc dumps/*.record.zst | wc -c").trim().parse().unwrap();
    assert!(size < 32_000_000, "{size}");
}

#[test]
fn a_function_is_told_from_the_freed_one_whose_address_it_has() {
    let lab = built();
    for version in VERSIONS {
        let places = [marked("job.py", "launch"), "op30_forward kernel.py:1".to_owned()];
        let run = record_python(&lab, version, 0, "namesakes");
        run.assert_stack(&places);
        assert_eq!(run.crash()["launch"]["frames"].to_string().matches("/ops/30/").count(), 1, "{version}");
    }
}

#[test]
fn a_line_that_several_stacks_reach_says_so() {
    let lab = built();
    let run = record_python(&lab, "3.12", 0, "two_callers");
    run.assert_launch("job.py", "launch");
    run.assert_stack(&["launch", "two_callers"].map(|function| marked("job.py", function)));
    assert_eq!(run.crash()["launch"]["other_stacks"], 1);
    assert_contains(&stdout(&[&"batch", &lab.path("dumps"), &"--format", &"html"]), "The oldest of 2 stacks");
}

#[test]
fn a_tensor_at_the_pointer_is_named_and_bounds_the_address() {
    let lab = built();
    let overrun = |rows: u32| record(&lab, &format!("'{}' tensors.py {rows}", tool("torch/bin/python").display()));
    // The tensor has the first 4 MiB of its allocation, and the address is at the end of all 16.
    let run = overrun(1024);
    run.assert_launch("tensors.py", "main");
    let (why, context) = (&run.crash()["why"], run.context());
    assert_eq!(why["code"], "past_end", "{context}");
    assert_contains(why["text"].as_str().unwrap(), "12 MiB past the end of layers[0].weight (1024×1024 float32)");
    let passed = json!([
        {"parameter": "param0", "name": "layers[0].weight", "shape": [1024, 1024], "element": "float32"},
        {"parameter": "param1", "name": "result", "shape": [2, 64], "element": "float32"},
    ]);
    assert_eq!(run.crash()["gpu"]["tensors"], passed, "{context}");

    // One that claims more than its allocation is no bound.
    let why = overrun(8192).crash()["why"].to_string();
    assert_contains(&why, "past the end of an allocation of 16 MiB");
    assert_contains(&why, "layers[0].weight (8192×1024 float32) starts there too, and claims 32 MiB");
}
