//! A launch counts in the signature only for a library's kernel, and no baseline depends on a record.

use std::fs;
use std::path::{Path, PathBuf};

use super::{copy, dump, record, show};
use crate::support::{json, list};

fn signature(path: &Path) -> String {
    show(path)["crash"]["signature"].as_str().unwrap().to_owned()
}

/// Copies a case to a folder of its own.
fn case(root: &Path, name: &str, is_recorded: bool) -> PathBuf {
    let folder = root.join(format!("{name}-{is_recorded}"));
    if is_recorded {
        copy(&record(name), &folder, "gpu.record.zst");
    }
    copy(&dump(name), &folder, "gpu.nvcudmp.zst")
}

#[test]
fn two_callers_of_a_librarys_kernel_are_two_bugs() {
    let root = tempfile::tempdir().unwrap();
    let [decode, prefill] = ["decode", "prefill"].map(|name| signature(&case(root.path(), name, false)));
    assert_eq!(decode, prefill);
    assert_ne!(signature(&dump("decode")), signature(&dump("prefill")));
    assert_eq!(show(&dump("decode"))["crash"]["unrecorded_signature"], decode);
}

#[test]
fn the_launch_of_ones_own_kernel_does_not_count() {
    let root = tempfile::tempdir().unwrap();
    for (name, other) in [("freed", "graph"), ("pages", "pages")] {
        assert_eq!(signature(&dump(name)), signature(&case(root.path(), other, false)));
        assert!(show(&dump(name))["crash"]["unrecorded_signature"].is_null());
    }
}

#[test]
fn a_baseline_knows_its_bugs_with_or_without_a_record() {
    let root = tempfile::tempdir().unwrap();
    let baseline = root.path().join("baseline.json");
    for (saved, later, status) in [
        (("decode", true), ("decode", true), "known"),
        (("decode", true), ("decode", false), "known"),
        (("decode", false), ("decode", true), "known"),
        (("decode", true), ("prefill", true), "new"),
    ] {
        fs::write(&baseline, json(&[&"batch", &case(root.path(), saved.0, saved.1)]).to_string()).unwrap();
        let batch = json(&[&"batch", &case(root.path(), later.0, later.1), &"--baseline", &baseline]);
        assert_eq!(list(&batch["groups"])[0]["status"], status, "{later:?} against {saved:?}");
    }
}
