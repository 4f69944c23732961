//! Finds the record that goes with a GPU dump, in the folders of the process's dumps.

use std::fs;
use std::path::{Path, PathBuf};

use crate::diagnose::history::has_launch_of;
use crate::dump::linux::Occasion;
use crate::dump::record::{Record, is_record};
use crate::dump::unpack::{self, UnpackOptions};
use crate::dump::{Dump, GpuDump};
use crate::error::{Error, Result};
use crate::memo::Memo;
use crate::symbols::paths::file_name;

/// The records that are opened for a dump whose name leads to none.
const TRIED: usize = 64;
/// In a larger folder, only files with `record` in their names are looked into.
const SMALL_FOLDER: usize = 32;

/// The records of each folder, in the order of their names.
#[derive(Default)]
pub struct Records(Memo<PathBuf, Vec<PathBuf>>);

#[derive(PartialEq)]
struct Owner {
    /// `cudacore-TAG.PID` for a file that `run` has named, and otherwise the name up to its first dot.
    name: String,
    is_of_run: bool,
}

impl Owner {
    fn of(path: &Path) -> Self {
        let name = file_name(path);
        let is_of_run = name.starts_with("cudacore-");
        Self { name: Vec::from_iter(name.split('.').take(if is_of_run { 2 } else { 1 })).join("."), is_of_run }
    }
}

impl Records {
    fn beside(&self, dump: &Path) -> &[PathBuf] {
        let folder = dump.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        self.0.get_or_init(folder.to_owned(), || {
            let mut files = Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()));
            let is_small = files.len() <= SMALL_FOLDER;
            files.retain(|path| (is_small || file_name(path).contains("record")) && is_record(path));
            files.sort();
            files
        })
    }

    /// It is the `given` one, or that which is named after the dumps, or else the only one with a launch of theirs.
    pub fn find(&self, dumps: &[Dump], given: Option<&Path>, options: UnpackOptions) -> Option<Result<Record>> {
        let grids = dumps.iter().find_map(|dump| dump.gpu.as_ref().and_then(GpuDump::recordable_grids));
        let of_lost_dump = dumps.iter().find_map(|dump| {
            let core = dump.host.as_ref().filter(|_| grids.is_none())?;
            core.pid.filter(|_| core.occasion.is_some_and(Occasion::is_gpu_fault))
        });
        let Some(grids) = grids.or(of_lost_dump.map(|_| Vec::new())) else {
            return given
                .map(|path| Err(Error::in_file(path, "needs the NVIDIA GPU dump of its process; name that too")));
        };
        let owners: Vec<_> = dumps.iter().map(|dump| Owner::of(&dump.path)).collect();
        let open = |path: &Path| Record::parse(path, unpack::open_input(path, options)?);
        // A name that `run` has not given may have been used again, and another run's allocations would mislead.
        let open_if_theirs = |path: &Path| {
            let (record, owner) = (open(path)?, Owner::of(path));
            let is_theirs = owner.is_of_run && owners.contains(&owner) || of_lost_dump == Some(record.pid());
            if is_theirs || grids.iter().any(|grid| has_launch_of(&record, grid)) {
                return Ok(record);
            }
            Err(Error::in_file(path, "has no launch of this dump, so it may be another process's; copy the right one"))
        };
        if let Some(given) = given {
            return Some(open_if_theirs(given));
        }

        let mut files: Vec<_> = dumps.iter().flat_map(|dump| self.beside(&dump.path)).collect();
        files.sort();
        files.dedup_by_key(|path| fs::canonicalize(path).ok());
        // Under one `run` inside another, each has recorded the process, and has named one of its dumps.
        let owner = owners.iter().find(|&owner| files.iter().any(|path| Owner::of(path) == *owner));
        let (named, mut others): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| Some(&Owner::of(path)) == owner);
        if let [only] = &named[..] {
            return Some(open_if_theirs(only));
        }
        others.retain(|path| !(Owner::of(path).is_of_run && owners.iter().any(|owner| owner.is_of_run)));
        // Only a pointer tells one run's launch from another's.
        let fits = |record: &Record| grids.iter().any(|grid| grid.parameters.len() >= 8 && has_launch_of(record, grid));
        let pid = dumps.iter().find_map(|dump| dump.host.as_ref()?.pid).filter(|_| named.is_empty());
        let fits = |record: &Record| pid.is_none_or(|pid| pid == record.pid()) && fits(record);
        let rivals = if named.is_empty() { others } else { named };
        let mut fitting = rivals.iter().take(TRIED).filter_map(|path| open(path).ok()).filter(fits);
        // A record that is there twice, packed and unpacked, is no rival of itself.
        let first = fitting.next()?;
        fitting.all(|other| other.is_copy_of(&first)).then_some(Ok(first))
    }
}
