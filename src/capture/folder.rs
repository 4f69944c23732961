//! The dump folder, and the names that one run gives its files there.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Error, Result};

/// Starts the name of each dump of any run.
const PREFIX: &str = "cudacore-";

pub struct Folder {
    /// The folder joined with this run's tag.
    stem: PathBuf,
    /// By the clock that stamps its files.
    start: SystemTime,
}

impl Folder {
    pub fn prepare(path: &Path) -> Result<Self> {
        let probe = || {
            fs::create_dir_all(path)?;
            let file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(path)?;
            let stem = path.join(file.path().file_name().unwrap_or_default());
            io::Result::Ok(Self { stem, start: file.as_file().metadata()?.modified()? })
        };
        probe().map_err(|error| {
            Error::in_file(path, format!("cannot hold dumps ({}); pass another --dump-dir", error.kind()))
        })
    }

    /// What the names of this run's dumps start with.
    pub fn tag(&self) -> &OsStr {
        self.stem.file_name().unwrap_or_default()
    }

    pub fn path(&self) -> &Path {
        self.stem.parent().unwrap_or(Path::new("."))
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        fs::read_dir(self.path()).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    /// Whether the file is named after this run, if it is named after any.
    pub fn has_tag(&self, path: &Path) -> Option<bool> {
        let tag = path.file_prefix().filter(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))?;
        Some(tag == self.tag())
    }

    /// This run's GPU dumps, each with the PID in its name.
    pub fn gpu_dumps(&self) -> impl Iterator<Item = (PathBuf, Option<u32>)> {
        let dumps = self.files().filter(|path| self.is_gpu_dump(path));
        dumps.map(|path| (path.clone(), pid_in(&path)))
    }

    /// This run's records, likewise.
    pub fn records(&self) -> impl Iterator<Item = (PathBuf, u32)> {
        let records = self.files().filter(|path| self.has_tag(path) == Some(true) && is_record(path));
        records.filter_map(|path| Some((path.clone(), pid_in(&path)?)))
    }

    /// That of the first process with this PID.
    pub fn record_name(&self, pid: u32) -> PathBuf {
        self.stem.with_added_extension(format!("{pid}.record"))
    }

    pub fn is_gpu_dump(&self, path: &Path) -> bool {
        self.has_tag(path) == Some(true)
            && path.extension().is_some_and(|extension| extension != "core")
            && !is_record(path)
    }

    /// Whether it is a file that was written since the run began.
    pub fn is_new(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.is_file() && file.modified().is_ok_and(|time| time >= self.start))
    }

    /// A name that is free. PIDs come round again, and repeat across namespaces.
    pub fn core_name(&self, pid: u32) -> PathBuf {
        let names = (0..).map(|earlier| match earlier {
            0 => self.stem.with_added_extension(format!("{pid}.core")),
            _ => self.stem.with_added_extension(format!("{pid}.{earlier}.core")),
        });
        names.into_iter().find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
    }
}

pub fn pid_in(path: &Path) -> Option<u32> {
    path.file_name()?.to_str()?.split('.').nth(1)?.parse().ok()
}

fn is_record(path: &Path) -> bool {
    [".record", ".record.zst"].iter().any(|end| path.as_os_str().as_encoded_bytes().ends_with(end.as_bytes()))
}

/// A core holds secrets, so it is as private as the kernel makes it.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

pub fn size_of_file(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}
