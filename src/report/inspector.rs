//! Opens dumps and answers questions about them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::values::Chosen;
use super::{PrintedValue, Report, ValueList, build, values};
use crate::diagnose::Verdict;
use crate::dump::Dump;
use crate::dump::unpack::{self, UnpackOptions};
use crate::error::{Error, Result};
use crate::limits;
use crate::process::Process;
use crate::symbols::paths::{Sysroot, open_elf};
use crate::symbols::{Finder, SearchPaths, bundle};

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
            max_unpacked: limits::UNPACKED_SIZE,
        }
    }
}

/// What to look at, and in how much detail.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct View {
    /// A thread's `id`, instead of the blamed thread.
    pub thread: Option<String>,
    /// A frame's number in that thread.
    pub frame: Option<usize>,
    /// Read the variables of every thread, not only of those that are `shown`.
    pub all_threads: bool,
    /// Read every local variable, not only arguments and CUDA values.
    pub locals: bool,
    /// Report registers.
    pub registers: bool,
    /// The most elements of one array or container to print.
    pub max_elements: usize,
}

impl Default for View {
    fn default() -> Self {
        Self {
            thread: None,
            frame: None,
            all_threads: false,
            locals: false,
            registers: false,
            max_elements: limits::ELEMENTS,
        }
    }
}

/// Opens any number of dumps, from any thread, and parses each program and library once.
pub struct Inspector {
    finder: Arc<Finder>,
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
            if !is_bundle && open_elf(exe).is_none_or(|elf| elf.file_type() == crate::dump::elf::ET_CORE) {
                return Err(Error::in_file(
                    exe,
                    "is not a 64-bit ELF program; for a script, give --exe its interpreter",
                ));
            }
        }
        let paths = SearchPaths {
            exe: files.exe,
            sysroot: Sysroot(files.sysroot),
            debug_dirs: files.debug_dirs,
            source_dirs: files.source_dirs,
        };
        Ok(Self {
            finder: Arc::new(Finder::new(paths)),
            unpack: UnpackOptions { max_size: files.max_unpacked, progress: false },
        })
    }

    /// Opens one dump, or the host core and the GPU dump of one process in either order.
    pub fn open(&self, dumps: &[impl AsRef<Path>]) -> Result<Postmortem> {
        self.join(dumps.iter().map(|path| Dump::open(path.as_ref(), self.unpack)).collect::<Result<_>>()?)
    }

    pub(crate) fn join(&self, dumps: Vec<Dump>) -> Result<Postmortem> {
        Process::new(dumps, self.finder.clone()).map(Postmortem)
    }
}

/// One dead process, with the files that were found for it.
pub struct Postmortem(Process);

impl Postmortem {
    /// The verdict, the stacks and the blamed thread's values. Fails if the view's thread or frame does not exist.
    pub fn report(&self, view: &View) -> Result<Report> {
        let verdict = Verdict::of(&self.0);
        Ok(build::report(&self.0, &verdict, Some(&Chosen::new(&self.0, &verdict, view)?)))
    }

    /// As much of the report as its signature rests on: no variables, source or modules.
    pub(crate) fn outline(&self) -> Report {
        build::report(&self.0, &Verdict::of(&self.0), None)
    }

    /// The value of an expression such as `job.inputs[2]`.
    pub fn print(&self, expression: &str, view: &View) -> Result<PrintedValue> {
        let verdict = Verdict::of(&self.0);
        values::print(&verdict, &Chosen::new(&self.0, &verdict, view)?, expression)
    }

    /// Every CUDA-typed value, or those of the view's thread or frame.
    pub fn values(&self, view: &View) -> Result<ValueList> {
        let verdict = Verdict::of(&self.0);
        Ok(values::list(&verdict, &Chosen::new(&self.0, &verdict, view)?))
    }
}
