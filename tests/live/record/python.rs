//! Calls from Python are placed at Python's lines.

use super::{Run, built, marked, record};
use crate::lab::{Lab, tool};

/// conda-forge's builds. A `t` marks a free-threaded one.
const VERSIONS: [&str; 8] = ["3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"];

fn record_python(lab: &Lab, version: &str, other_stacks: u32) -> Run {
    record(lab, &format!("'{}' job.py {other_stacks}", tool(&format!("python{version}/bin/python")).display()))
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
        assert_places(&record_python(&lab, version, 3));
    }
}

#[test]
fn the_lines_are_right_after_the_store_of_stacks_has_wrapped() {
    let lab = built();
    assert_places(&record_python(&lab, "3.12", 40_000));
    let size: u64 = lab.run("zstd -dc dumps/*.record.zst | wc -c").trim().parse().unwrap();
    assert!(size < 32_000_000, "{size}");
}
