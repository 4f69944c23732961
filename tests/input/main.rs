//! Dumps as they arrive: packed, cut short, or not dumps at all.

mod aarch64;
mod causes;
mod damage;
mod packing;
mod refusals;
#[path = "../support/mod.rs"]
mod support;
mod vectors;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use support::{json, testdata};

fn unpacked(name: &str) -> Vec<u8> {
    zstd::decode_all(fs::File::open(testdata("host").join(name)).unwrap()).unwrap()
}

fn solver_core() -> Vec<u8> {
    unpacked("solver.core.zst")
}

/// A folder that holds the solver and its C library, ready for a core.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        for name in ["solver", "libc.so.6", "ld-linux-x86-64.so.2"] {
            folder.write(name, &unpacked(&format!("{name}.zst")));
        }
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, contents: &[u8]) -> PathBuf {
        let path = self.path().join(name);
        fs::write(&path, contents).unwrap();
        path
    }

    fn show(&self, core: &[u8]) -> Value {
        json(&[&"show", &self.write("core", core)])
    }
}

const VERDICT: &str = "check negative: Value must be non-negative!";

#[track_caller]
fn assert_same_answer(report: &Value, whole: &Value) {
    assert_eq!(report["crash"]["summary"], VERDICT);
    for part in ["crash", "threads", "values", "modules"] {
        assert_eq!(report[part], whole[part]);
    }
}
