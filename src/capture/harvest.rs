//! Finds the dumps that this job left, and no other's, and brings its cores to the dump folder.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use walkdir::WalkDir;

use super::pattern::Pattern;
use super::processes::Member;
use super::watch::Watch;
use crate::address::Address;
use crate::bytes::Bytes;
use crate::dump::linux::Auxiliary;
use crate::dump::unpack::{self, Unpacked};
use crate::dump::{Dump, memory::MemoryMap};
use crate::triage::is_named_like_dump;

/// Starts the name of each dump of a run, before the run's tag.
pub const PREFIX: &str = "cudacore-";
/// The variable that marks a run's processes, and so their cores.
pub const MARK: &str = "CUDACORE_RUN";
/// How much of the tree under the working folder is searched for folders that a short-lived process moved to.
const SEARCHED_DEPTH: usize = 4;
const SEARCHED_ENTRIES: usize = 20_000;
/// The environment lies within this distance below the program's name on the first stack.
const ENVIRONMENT_SIZE: u64 = 2 << 20;

pub struct Harvest {
    /// The dump folder joined with `PREFIX` and the run's tag.
    stem: PathBuf,
    /// By the clock that stamps files.
    start: SystemTime,
    cores: Option<Pattern>,
    gpu_dumps: Vec<Pattern>,
    pids: HashSet<u32>,
    working_folders: BTreeSet<PathBuf>,
    watch: Option<Watch>,
}

#[derive(Default)]
pub struct Collected {
    pub files: Vec<PathBuf>,
    pub core_pids: Vec<u32>,
}

impl Harvest {
    pub fn new(stem: PathBuf, start: SystemTime, cores: Option<Pattern>, gpu_dumps: Vec<Pattern>) -> Self {
        let watch = cores.clone().filter(|cores| !cores.names_the_process()).and_then(|cores| Watch::start(cores).ok());
        let (pids, working_folders) = Default::default();
        let mut harvest = Self { stem, start, cores, gpu_dumps, pids, working_folders, watch };
        harvest.add_folder(PathBuf::from("."));
        harvest
    }

    fn add_folder(&mut self, folder: PathBuf) {
        if self.working_folders.insert(folder.clone()) {
            self.watch.iter().for_each(|watch| watch.add(&folder));
        }
    }

    pub fn observe(&mut self, members: &[Member]) {
        self.pids.extend(members.iter().map(|member| member.pid));
        let own = env::current_dir().unwrap_or_default();
        for folder in members.iter().filter_map(|member| member.folder()) {
            self.add_folder(Path::new(".").join(folder.strip_prefix(&own).unwrap_or(&folder)));
        }
    }

    pub fn add_process(&mut self, pid: u32) {
        self.pids.insert(pid);
    }

    fn is_new(&self, file: &Metadata) -> bool {
        file.is_file() && file.modified().is_ok_and(|time| time >= self.start)
    }

    fn new_files(&self, patterns: &[Pattern], folders: &BTreeSet<PathBuf>) -> Vec<(PathBuf, Metadata)> {
        let in_folders = |pattern: &Pattern| -> Vec<_> {
            let folders = folders.iter().take(if pattern.is_relative() { usize::MAX } else { 1 });
            folders.flat_map(|folder| pattern.files(folder)).collect()
        };
        let files = patterns.iter().flat_map(in_folders).filter_map(with_metadata);
        // A file server's clock may lag, but a name with our tag leaves no doubt.
        files.filter(|(path, file)| self.is_new(file) || self.has_tag(path) == Some(true)).collect()
    }

    /// Whether the file is named after this run, if it is named after any.
    fn has_tag(&self, path: &Path) -> Option<bool> {
        let tagged = path.file_prefix().filter(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))?;
        Some(Some(tagged) == self.stem.file_name())
    }

    pub fn cores_share_a_name(&self) -> bool {
        self.cores.as_ref().is_some_and(|cores| !cores.names_the_process())
    }

    /// Keeps the cores that are there now. On a busy machine the watch can come too late for one.
    pub fn hold_cores(&self) {
        let Some(watch) = &self.watch else { return };
        self.new_files(self.cores.as_slice(), &self.working_folders).into_iter().for_each(|(path, _)| watch.hold(path));
    }

    pub fn gpu_bytes(&self) -> u64 {
        self.new_files(&self.gpu_dumps, &self.working_folders).iter().map(|(_, file)| file.len()).sum()
    }

    pub fn collect(&self) -> Collected {
        let folders = self.changed_folders().chain(self.working_folders.iter().cloned()).collect();
        let (mut collected, mut seen) = (Collected::default(), HashSet::new());
        let found = self.new_files(self.cores.as_slice(), &folders).into_iter();
        let found = found.filter_map(|(path, _)| Some((unpack::open_regular(&path).ok()?, path)));
        for (file, path) in self.watch.iter().flat_map(Watch::take).chain(found) {
            if file.metadata().is_ok_and(|file| seen.insert(identity(&file))) {
                self.take_core(&mut collected, &file, path);
            }
        }
        let others = self.in_dump_folder().chain(self.new_files(&self.gpu_dumps, &folders));
        collected.files.extend(others.filter(|(_, file)| seen.insert(identity(file))).map(|(path, _)| path));
        collected
    }

    /// The folders below ours in which a file was made, since making one stamps its folder.
    fn changed_folders(&self) -> impl Iterator<Item = PathBuf> {
        let entries = WalkDir::new(".").max_depth(SEARCHED_DEPTH).same_file_system(true).into_iter();
        let entries = entries.filter_entry(|entry| entry.depth() == 0 || !entry.is_hidden());
        let folders = entries.take(SEARCHED_ENTRIES).flatten().filter(|entry| entry.file_type().is_dir());
        let paths = folders.map(walkdir::DirEntry::into_path);
        paths.filter(|path| path.metadata().and_then(|folder| folder.modified()).is_ok_and(|time| time >= self.start))
    }

    /// Programs can name their dumps themselves, so any new dump here counts, unless it has another run's tag.
    fn in_dump_folder(&self) -> impl Iterator<Item = (PathBuf, Metadata)> {
        let entries = fs::read_dir(self.stem.parent().unwrap_or(Path::new("."))).into_iter().flatten().flatten();
        let dumps = entries.map(|entry| entry.path()).filter(|path| is_named_like_dump(path));
        let dumps = dumps.filter_map(with_metadata);
        dumps.filter(|(path, file)| self.has_tag(path).unwrap_or_else(|| self.is_new(file)))
    }

    /// Moves a core of this job to the dump folder. `path` may name a later core by now.
    fn take_core(&self, collected: &mut Collected, file: &File, path: PathBuf) {
        let is_at_path =
            || matches!((path.metadata(), file.metadata()), (Ok(a), Ok(b)) if identity(&a) == identity(&b));
        let parse = |bytes| Dump::parse(&path, Unpacked { bytes, broke_off: None }).ok();
        let Some(dump) = Bytes::map(file).ok().and_then(parse) else {
            // The report will say what is wrong with it.
            return collected.files.extend(is_at_path().then_some(path));
        };
        let Some(pid) = self.owner(dump) else { return };
        // PIDs come round again in a long job.
        let earlier = collected.core_pids.iter().filter(|&&other| other == pid).count();
        collected.core_pids.push(pid);
        let target = self.stem.with_added_extension(format!("{pid}{}.core", "+".repeat(earlier)));
        if is_at_path() && fs::rename(&path, &target).is_ok() || copy(file, &target).is_ok() {
            if is_at_path() {
                let _ = fs::remove_file(&path);
            }
            collected.files.push(target);
        } else {
            collected.files.extend(is_at_path().then_some(path));
        }
    }

    /// The core's PID, if its process was one of the job's. Other jobs' cores can land in the same folder.
    fn owner(&self, dump: Dump) -> Option<u32> {
        let host = dump.host?;
        let memory = MemoryMap::new(dump.regions);
        let mark = format!("{MARK}={}\0", self.stem.file_name()?.display());
        let marked = host.auxiliary(Auxiliary::ExecutableName).and_then(|name| {
            let stack = memory.region_at(Address(name))?.start.0.max(name.saturating_sub(ENVIRONMENT_SIZE));
            memchr::memmem::find(memory.saved_from(Address(stack))?, mark.as_bytes())
        });
        let was_seen = [host.pid, host.parent_pid].iter().flatten().any(|pid| self.pids.contains(pid));
        host.pid.filter(|_| marked.is_some() || was_seen)
    }
}

fn with_metadata(path: PathBuf) -> Option<(PathBuf, Metadata)> {
    path.metadata().ok().map(|file| (path, file))
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// A core holds secrets, so its copy is as private as the kernel makes it.
fn copy(mut source: &File, target: &Path) -> io::Result<()> {
    let mut copy = File::options().write(true).create_new(true).mode(0o600).open(target)?;
    io::copy(&mut source, &mut copy).map(drop).inspect_err(|_| drop(fs::remove_file(target)))
}
