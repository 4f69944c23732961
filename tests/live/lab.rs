//! A temporary folder in which programs are built and crashed. A missing tool fails the test.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::support::{succeed, text_of};

/// Something that `scripts/live-tests.sh` installed outside the system's folders.
pub fn tool(path: &str) -> PathBuf {
    let root = env::var_os("CUDACORE_TOOLS").expect("CUDACORE_TOOLS is not set; run scripts/live-tests.sh");
    Path::new(&root).join(path)
}

pub struct Lab(TempDir);

impl Lab {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// For a lab in a static, which is never dropped. Each run replaces the last one's.
    pub fn kept(name: &str) -> Self {
        let parent = Path::new(env!("CARGO_TARGET_TMPDIR"));
        drop(fs::remove_dir_all(parent.join(name)));
        Self(tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir_in(parent).unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-e", "-o", "pipefail", "-c", script]).current_dir(self.0.path());
        command
    }

    /// Runs shell commands that must succeed, and returns what they print.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        text_of(&succeed(&mut self.shell(script)).stdout)
    }

    /// Runs a command that must dump core, and returns the core, renamed to `name`.
    #[track_caller]
    pub fn crash(&self, command: &str, name: &str) -> PathBuf {
        let child = self
            .shell(&format!("ulimit -Sc unlimited; exec {command}"))
            .stderr(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        let with_pid = self.path(format!("core.{}", child.id()));
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.core_dumped(),
            "`{command}` left no core: {}\n{}",
            output.status,
            text_of(&output.stderr)
        );
        let written = if with_pid.exists() { with_pid } else { self.path("core") };
        fs::rename(written, self.path(name)).expect("kernel.core_pattern must be `core`");
        self.path(name)
    }
}
