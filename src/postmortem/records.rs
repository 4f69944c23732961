//! Finds the record that goes with a GPU dump, in the folders of the process's dumps.

use std::fs;
use std::path::{Path, PathBuf};

use crate::diagnose::history::has_launch_of;
use crate::dump::record::{Record, format};
use crate::dump::unpack::{self, UnpackOptions};
use crate::dump::{Dump, GpuDump};
use crate::error::Result;
use crate::memo::Memo;
use crate::symbols::paths::file_name;

/// The records that are opened for a dump whose name leads to none.
const TRIED: usize = 64;

/// The files of each folder that are named like records, in the order of their names.
#[derive(Default)]
pub struct Records(Memo<PathBuf, Vec<PathBuf>>);

/// `cudacore-TAG.PID` for a file that `run` has named, and otherwise the name up to its first dot.
fn owner(path: &Path) -> (String, bool) {
    let name = file_name(path);
    let is_of_run = name.starts_with("cudacore-");
    (Vec::from_iter(name.split('.').take(if is_of_run { 2 } else { 1 })).join("."), is_of_run)
}

impl Records {
    fn beside(&self, dump: &Path) -> &[PathBuf] {
        let folder = dump.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        self.0.get_or_init(folder.to_owned(), || {
            let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            let mut files: Vec<_> =
                files.filter(|path| file_name(path).contains("record") && is_record(path)).collect();
            files.sort();
            files
        })
    }

    /// It is the one that is named after the dumps, or else the only one that has the launch of one of their grids.
    pub fn find(&self, dumps: &[Dump], options: UnpackOptions) -> Option<Result<Record>> {
        let grids = dumps.iter().find_map(|dump| dump.gpu.as_ref().and_then(GpuDump::recordable_grids))?;
        let owners: Vec<_> = dumps.iter().map(|dump| owner(&dump.path)).collect();
        let mut files: Vec<_> = dumps.iter().flat_map(|dump| self.beside(&dump.path)).collect();
        files.sort();
        files.dedup_by_key(|path| fs::canonicalize(path).ok());
        let open = |path: &&PathBuf| Record::parse(path, unpack::open_input(path, options)?);
        // Only a pointer tells one run's launch from another's.
        let fits = |record: &Record| grids.iter().any(|grid| grid.parameters.len() >= 8 && has_launch_of(record, grid));

        let (named, mut others): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| owners.contains(&owner(path)));
        if let [only] = &named[..] {
            return Some(open(only));
        }
        others.retain(|path| !(owner(path).1 && owners.iter().any(|owner| owner.1)));
        let rivals = if named.is_empty() { others } else { named };
        let mut fitting = rivals.iter().take(TRIED).filter_map(|path| open(path).ok()).filter(fits);
        // A record that is there twice, packed and unpacked, is no rival of itself.
        let first = fitting.next()?;
        fitting.all(|other| other.is_copy_of(&first)).then_some(Ok(first))
    }
}

/// One whose start is lost is taken too, so that the report says what is wrong with it.
fn is_record(path: &Path) -> bool {
    let has_extension = file_name(path).split('.').skip(1).any(|part| part == "record");
    path.is_file() && (has_extension || unpack::peek(path, 8).is_ok_and(|head| head == format::MAGIC))
}
