//! Puts the recorder where a job can load it, and clears up the records that it writes.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, io};

use memchr::memmem;
use rustix::fs::{StatVfsMountFlags, statvfs};
use tempfile::TempDir;

use super::folder::{Folder, create_private};
use crate::dump::record::{MARK, RECORDER, format};

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.so"));

/// AddressSanitizer refuses to start unless the first library's path has this in it.
const FOLDER_PREFIX: &str = "cudacore-before-libasan.so-";
const PRELOAD: &str = "LD_PRELOAD";

pub struct Recorder {
    folder: TempDir,
}

impl Recorder {
    /// Records' paths start with `stem`. The error says why the job cannot be recorded.
    pub fn install(stem: &Path) -> Result<Self, String> {
        let cannot = |error: io::Error| format!("the recorder cannot be written ({}); set TMPDIR", error.kind());
        let folder = tempfile::Builder::new().prefix(FOLDER_PREFIX).tempdir().map_err(cannot)?;
        let (path, stem) = (folder.path().as_os_str().as_encoded_bytes(), stem.as_os_str().as_encoded_bytes());
        if path.iter().any(|byte| b" :$".contains(byte)) {
            return Err(
                "the loader cannot take a temporary folder with ` `, `:` or `$` in its path; set TMPDIR".to_owned()
            );
        }
        if statvfs(folder.path()).is_ok_and(|disk| disk.f_flag.contains(StatVfsMountFlags::NOEXEC)) {
            return Err("the temporary folder is mounted noexec; set TMPDIR".to_owned());
        }
        let mut library = LIBRARY.to_vec();
        let place = memmem::find(&library, format::STEM_MARK).expect("the recorder is built with this mark");
        let room = library[place..place + format::STEM_BYTES].get_mut(..stem.len() + 1);
        room.ok_or("the dump folder's path is too long; pass another --dump-dir")?
            .copy_from_slice(&[stem, &[0]].concat());
        // A process of the job that becomes another user must still be able to start programs quietly.
        let (file, open_to_all) = (folder.path().join(RECORDER), || Permissions::from_mode(0o755));
        fs::write(&file, library)
            .and_then(|()| fs::set_permissions(&file, open_to_all()))
            .and_then(|()| fs::set_permissions(&folder, open_to_all()))
            .map_err(cannot)?;
        Ok(Self { folder })
    }

    /// It goes before the user's own libraries, so that it sees what the program asks of them.
    pub fn variables(&self) -> [(&'static str, OsString); 2] {
        let theirs = env::var_os(PRELOAD).filter(|libraries| !libraries.is_empty());
        let all = Vec::from_iter([self.folder.path().join(RECORDER).into()].into_iter().chain(theirs));
        [(PRELOAD, all.join(OsStr::new(":"))), (MARK, "1".into())]
    }
}

/// Removes a record whose process is done with it, unless `is_wanted` by the time at which it was made.
pub fn discard(path: &Path, is_wanted: impl FnOnce(SystemTime) -> bool) {
    let Ok((file, facts)) = File::open(path).and_then(|file| file.metadata().map(|facts| (file, facts))) else {
        return;
    };
    // The recorder locks it before it gives it its size, and for as long as it has it mapped.
    if facts.len() > 0 && file.try_lock().is_ok() && !is_wanted(facts.created().unwrap_or(UNIX_EPOCH)) {
        let _ = fs::remove_file(path);
    }
}

/// Packs the records that `is_wanted` by their PIDs, and removes the others. Returns the PIDs that have one.
pub fn put_away(folder: &Folder, is_wanted: impl Fn(u32) -> bool) -> Vec<u32> {
    let (kept, spare): (Vec<_>, Vec<_>) = folder.records().partition(|&(_, pid)| is_wanted(pid));
    spare.iter().for_each(|(path, _)| drop(fs::remove_file(path)));
    for (path, _) in &kept {
        let packed: PathBuf = path.with_added_extension("zst");
        let Ok(file) = create_private(&packed) else { continue };
        let is_packed = File::open(path).and_then(|record| zstd::stream::copy_encode(record, file, 3)).is_ok();
        let _ = fs::remove_file(if is_packed { path } else { &packed });
    }
    kept.into_iter().map(|(_, pid)| pid).collect()
}
