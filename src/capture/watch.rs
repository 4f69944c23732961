//! Keeps each core open as it appears. Where all are called `core`, the kernel deletes one to write the next.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{io, thread};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use super::pattern::Pattern;
use crate::dump::unpack::open_regular;

/// Well below the usual limit of 1,024 open files.
const HELD_CORES: usize = 512;

#[derive(Default)]
struct Seen {
    folders: HashMap<i32, PathBuf>,
    cores: Vec<(File, PathBuf)>,
    /// Their devices and inodes.
    held: HashSet<(u64, u64)>,
}

#[derive(Clone)]
pub struct Watch {
    pattern: Pattern,
    events: Arc<OwnedFd>,
    seen: Arc<Mutex<Seen>>,
}

impl Watch {
    pub fn start(pattern: Pattern) -> io::Result<Self> {
        let watch = Self { pattern, events: Arc::new(inotify::init(CreateFlags::CLOEXEC)?), seen: Arc::default() };
        let listener = watch.clone();
        thread::Builder::new().spawn(move || listener.listen())?;
        Ok(watch)
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A folder that cannot be watched still gives its last core at the end.
    pub fn add(&self, working_folder: &Path) {
        let (folder, mut seen) = (self.pattern.folder(working_folder), self.seen());
        if let Ok(id) = inotify::add_watch(&*self.events, &folder, WatchFlags::CREATE) {
            seen.folders.entry(id).or_insert(folder);
        }
    }

    fn listen(&self) {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&*self.events, &mut buffer);
        while let Ok(event) = events.next() {
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            let folder = self.seen().folders.get(&event.wd()).cloned();
            if let Some((folder, name)) = folder.zip(name.filter(|name| self.pattern.matches(name))) {
                self.hold(folder.join(name));
            }
        }
    }

    pub fn hold(&self, path: PathBuf) {
        let mut seen = self.seen();
        if seen.cores.len() < HELD_CORES
            && let Ok(file) = open_regular(&path)
            && let Ok(metadata) = file.metadata()
            && seen.held.insert((metadata.dev(), metadata.ino()))
        {
            seen.cores.push((file, path));
        }
    }

    pub fn take(&self) -> Vec<(File, PathBuf)> {
        std::mem::take(&mut self.seen().cores)
    }
}
