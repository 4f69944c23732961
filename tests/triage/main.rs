//! `batch` and `run`, and their formats, on the dumps in `testdata/`.

mod baselines;
mod batch;
#[path = "../nvidia/dump_file.rs"]
mod dump_file;
mod formats;
mod layout;
mod outputs;
mod released;
mod run;
mod saved;
mod schema;
mod signatures;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

/// A temporary folder of inputs.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    fn copy(&self, testdata: &str, name: &str) -> PathBuf {
        self.write(name, fs::read(support::testdata(testdata)).unwrap())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root().join(name)).unwrap()
    }

    /// Runs in this folder, and returns the status, the output and the errors.
    fn run(&self, args: &[&str]) -> (i32, String, String) {
        let mut command = support::command(&[]);
        let output = command.args(args).current_dir(self.root()).output().unwrap();
        (output.status.code().unwrap(), support::text_of(&output.stdout), support::text_of(&output.stderr))
    }

    /// The JSON of a `batch` that must succeed.
    #[track_caller]
    fn batch(&self, args: &[&str]) -> Value {
        let programs = support::testdata("host");
        let fixed = ["batch", "--format", "json", "--debug-dir", programs.to_str().unwrap()];
        let (status, output, errors) = self.run(&[&fixed, args].concat());
        assert_eq!((status, errors.as_str()), (0, ""));
        serde_json::from_str(&output).unwrap()
    }
}

/// Each group as its count and its files.
fn groups(batch: &Value) -> Vec<String> {
    let group = |group: &Value| {
        let dumps: Vec<_> = support::list(&group["dumps"]).iter().map(|dump| dump.as_str().unwrap()).collect();
        format!("{}: {}", group["count"], dumps.join(" ").replace("./", ""))
    };
    let mut groups: Vec<_> = support::list(&batch["groups"]).iter().map(group).collect();
    groups.sort();
    groups
}

/// A `show` report of format 1, as the first release wrote it.
fn saved_report() -> Value {
    serde_json::from_slice(&fs::read(support::testdata("reports/show-1.json")).unwrap()).unwrap()
}
