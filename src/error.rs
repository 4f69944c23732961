//! Errors that stop a command. Anything less is a warning in the report.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Why no answer can be given. It displays as one line: the file, the cause, and what to try.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{problem}", .path.as_ref().map_or(String::new(), |path| format!("{}: ", path.display())))]
pub struct Error {
    path: Option<PathBuf>,
    problem: String,
}

impl Error {
    pub(crate) fn new(problem: impl Display) -> Self {
        Self { path: None, problem: problem.to_string() }
    }

    pub(crate) fn in_file(path: &Path, problem: impl Display) -> Self {
        Self { path: Some(path.to_owned()), problem: problem.to_string() }
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::in_file(path, "no such file or folder; check the path"),
            io::ErrorKind::PermissionDenied => Self::in_file(path, "permission denied; check its owner and mode"),
            _ => Self::in_file(path, error),
        }
    }

    pub(crate) fn shrank(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().display();
        Self::in_file(path, format!("another process shortened {name} while it was read; try again when that is done"))
    }

    /// The cause and the next step, without the file's name.
    pub(crate) fn problem(&self) -> &str {
        &self.problem
    }
}

pub type Result<T> = std::result::Result<T, Error>;
