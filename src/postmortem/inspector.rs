//! Opens dumps.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::records::Records;
use super::{DumpFile, Postmortem};
use crate::dump::elf::ET_CORE;
use crate::dump::record::{Record, is_record};
use crate::dump::unpack::{self, UnpackOptions};
use crate::dump::{Damage, Dump};
use crate::error::{Error, Result};
use crate::limits;
use crate::process::{Process, Recorded};
use crate::symbols::paths::{Sysroot, open_elf};
use crate::symbols::{Finder, Refusal, SearchPaths, bundle};

/// Where files are, other than at the paths in a dump and in the dump's own folder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Files {
    /// The program that crashed.
    pub exe: Option<PathBuf>,
    /// The folder that stands for the crashed machine's `/`.
    pub sysroot: Option<PathBuf>,
    /// Folders with debug files, libraries or build-ID trees.
    pub debug_dirs: Vec<PathBuf>,
    /// Folders with source files.
    pub source_dirs: Vec<PathBuf>,
    /// Installed packages that count as the user's own: their folders in the crashed machine, or their names.
    pub own: Vec<PathBuf>,
    /// The most bytes that a compressed dump may unpack to.
    pub max_unpacked: u64,
}

impl Default for Files {
    fn default() -> Self {
        Self {
            exe: None,
            sysroot: None,
            debug_dirs: Vec::new(),
            source_dirs: Vec::new(),
            own: Vec::new(),
            max_unpacked: limits::UNPACKED_SIZE,
        }
    }
}

/// Opens any number of dumps, from any thread, and parses each program and library once.
pub struct Inspector {
    finder: Arc<Finder>,
    records: Records,
    pub(crate) unpack: UnpackOptions,
}

impl Inspector {
    /// Fails if a named file or folder does not exist.
    pub fn new(files: Files) -> Result<Self> {
        for folder in files.sysroot.iter().chain(&files.debug_dirs).chain(&files.source_dirs) {
            if !folder.metadata().map_err(|error| Error::io(folder, &error))?.is_dir() {
                return Err(Error::in_file(folder, "is not a folder; name the folder that holds the files"));
            }
        }
        if let Some(exe) = &files.exe {
            exe.metadata().map_err(|error| Error::io(exe, &error))?;
            let is_bundle = unpack::peek(exe, 64).is_ok_and(|head| bundle::starts_like_bundle(&head));
            if !is_bundle && let Some(problem) = why_no_program(exe) {
                return Err(Error::in_file(exe, problem));
            }
        }
        let paths = SearchPaths {
            exe: files.exe,
            sysroot: Sysroot(files.sysroot),
            debug_dirs: files.debug_dirs,
            source_dirs: files.source_dirs,
            own: files.own,
        };
        Ok(Self {
            finder: Arc::new(Finder::new(paths)),
            records: Records::default(),
            unpack: UnpackOptions { max_size: files.max_unpacked, progress: false },
        })
    }

    /// One with the same settings that has read no file yet. A running job may still rebuild its programs.
    pub(crate) fn afresh(&self) -> Self {
        Self {
            finder: Arc::new(Finder::new(self.finder.paths.clone())),
            records: Records::default(),
            unpack: self.unpack,
        }
    }

    /// Opens one dump, or the host core and the GPU dump of one process in either order.
    /// Its record may be among them, and is otherwise looked for beside them.
    pub fn open(&self, dumps: &[impl AsRef<Path>]) -> Result<Postmortem> {
        let (records, dumps): (Vec<_>, Vec<_>) = dumps.iter().map(AsRef::as_ref).partition(|path| is_record(path));
        match records[..] {
            [first, ..] if dumps.is_empty() => Err(Error::in_file(first, "is a record; name the GPU dump beside it")),
            [_, second, ..] => Err(Error::in_file(second, "is a second record; name one, or use `cudacore batch`")),
            _ => {
                let dumps = dumps.iter().map(|path| Dump::open(path, self.unpack)).collect::<Result<_>>()?;
                self.join(dumps, records.first().copied())
            }
        }
    }

    pub(crate) fn join(&self, dumps: Vec<Dump>, record: Option<&Path>) -> Result<Postmortem> {
        let record = self.records.find(&dumps, record, self.unpack);
        self.assemble(dumps, record)
    }

    pub(crate) fn assemble(&self, dumps: Vec<Dump>, record: Option<Result<Record>>) -> Result<Postmortem> {
        let files = dumps.iter().map(DumpFile::of).collect();
        let (mut process, gpu) = Process::new(dumps, self.finder.clone())?;
        match record {
            Some(Ok(record)) => process.record = Some(Recorded::new(record).into()),
            Some(Err(error)) => process.damage.push(Damage::UnreadableRecord { cause: error.to_string() }),
            None => {}
        }
        Ok(Postmortem::new(files, process, gpu))
    }
}

fn why_no_program(exe: &Path) -> Option<String> {
    match open_elf(exe) {
        Ok(elf) if elf.file_type() != ET_CORE => None,
        Err(Refusal::Unreadable(cause)) => Some(format!("cannot be read ({cause}); check its owner and mode")),
        _ => Some("is not a 64-bit ELF program; for a script, give --exe its interpreter".to_owned()),
    }
}
