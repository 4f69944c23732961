//! Keeps snapshots within the folder's limit. A crash whose dump is not kept is still counted and reported.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use super::folder::{Folder, create_private, size_of_file};
use super::snapshot::{Failure, Snapshot};
use crate::diagnose::NoDump;
use crate::postmortem::{Inspector, Postmortem, View};
use crate::triage::{Group, Groups};

pub struct Store<'a> {
    folder: &'a Folder,
    /// The limit, less what other runs had left in the folder.
    capacity: u64,
    kept: Vec<Kept>,
    dumpless: Groups,
    pub inspector: &'a Inspector,
    pub view: &'a View,
}

/// The dumps of one process. They stay or go together.
struct Kept {
    /// The core comes first.
    files: Vec<PathBuf>,
    size: u64,
    pid: u32,
    gpu_dump: GpuDump,
    /// It is `None` if the files cannot be read. They then stay, for the report to say so.
    signature: OnceCell<Option<String>>,
}

/// Whether a process has a GPU dump that is not among its `files`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GpuDump {
    No,
    /// One may be in the folder, or be on its way there.
    Awaited,
    /// One may be where the user has sent it, and would count as another crash if the core went.
    Elsewhere,
}

impl<'a> Store<'a> {
    pub fn new(folder: &'a Folder, limit: u64, inspector: &'a Inspector, view: &'a View) -> Self {
        let others = folder.files().filter(|path| folder.has_tag(path).is_some()).map(|path| size_of_file(&path));
        let capacity = limit.saturating_sub(others.sum());
        Self { folder, capacity, kept: Vec::new(), dumpless: Groups::default(), inspector, view }
    }

    fn used(&self) -> u64 {
        self.kept.iter().map(|kept| kept.size).sum()
    }

    pub fn room(&self) -> u64 {
        self.capacity.saturating_sub(self.used())
    }

    /// Fails if the crash could be neither kept nor reported.
    pub fn add(&mut self, snapshot: &Snapshot, pid: u32, gpu_dump: GpuDump) -> Result<(), NoDump> {
        let path = self.folder.core_name(pid);
        let failure = loop {
            let written = create_private(&path)
                .map_err(Failure::from)
                .and_then(|file| snapshot.write(&file).inspect_err(|_| drop(fs::remove_file(&path))));
            match written {
                Err(failure) if failure.is_lack_of_space() && self.evict(self.duplicate()) => {}
                Err(failure) => break failure,
                Ok(()) => {
                    self.keep(path, pid, gpu_dump);
                    return Ok(());
                }
            }
        };
        let is_still_there = matches!(failure, Failure::File(_));
        let why = NoDump::from(failure);
        let open = || snapshot.open(&self.inspector.afresh()).filter(|_| is_still_there);
        self.report_without_dumps(open, why.clone()).ok_or(why)
    }

    fn keep(&mut self, core: PathBuf, pid: u32, gpu_dump: GpuDump) {
        let size = size_of_file(&core);
        self.kept.push(Kept { files: vec![core], size, pid, gpu_dump, signature: OnceCell::new() });
        self.trim();
    }

    /// Writes a snapshot that may not be needed, to a file with no name.
    pub fn write_aside(&self, snapshot: &Snapshot) -> Result<File, NoDump> {
        let file = tempfile::tempfile_in(self.folder.path()).map_err(Failure::from)?;
        snapshot.write(&file)?;
        Ok(file)
    }

    pub fn add_from(&mut self, mut aside: &File, pid: u32) -> Result<(), NoDump> {
        let path = self.folder.core_name(pid);
        let mut core = create_private(&path).map_err(Failure::from)?;
        io::copy(&mut aside, &mut core).inspect_err(|_| drop(fs::remove_file(&path))).map_err(Failure::from)?;
        self.keep(path, pid, GpuDump::No);
        Ok(())
    }

    /// For when no GPU dump is being written.
    pub fn add_gpu_dumps(&mut self) {
        for (path, pid) in self.folder.gpu_dumps() {
            let mut owners: Vec<_> = self.kept.iter_mut().filter(|kept| Some(kept.pid) == pid).collect();
            match &mut owners[..] {
                [owner] if !owner.files.contains(&path) => {
                    (owner.size, owner.signature) = (owner.size + size_of_file(&path), OnceCell::new());
                    owner.files.push(path);
                }
                [] | [_] => {}
                several => several.iter_mut().for_each(|owner| owner.gpu_dump = GpuDump::Elsewhere),
            }
        }
        let settled = self.kept.iter_mut().filter(|kept| kept.gpu_dump == GpuDump::Awaited);
        settled.for_each(|kept| kept.gpu_dump = GpuDump::No);
        self.trim();
    }

    /// A bug's only GPU dump always stays, since its size was the driver's or the user's choice.
    fn trim(&mut self) {
        let inspector = self.inspector;
        let is_lone_core = |kept: &Kept| kept.files.len() == 1 && signature(kept, inspector).is_some();
        while self.used() > self.capacity {
            let victim = self.duplicate().or_else(|| self.kept.iter().rposition(is_lone_core));
            if !self.evict(victim) {
                break;
            }
        }
    }

    /// The latest crash of a bug that has an earlier one.
    fn duplicate(&self) -> Option<usize> {
        let (mut first, kept) = (HashMap::new(), self.kept.iter().enumerate());
        let known = kept.filter_map(|(index, kept)| Some((index, signature(kept, self.inspector)?)));
        known
            .filter(|&(index, signature)| *first.entry(signature).or_insert(index) != index)
            .last()
            .map(|(index, _)| index)
    }

    /// Returns whether there was anything to evict.
    fn evict(&mut self, index: Option<usize>) -> bool {
        let Some(index) = index else { return false };
        let open = || self.inspector.afresh().open(&self.kept[index].files).ok();
        match self.report_without_dumps(open, NoDump::OverLimit) {
            Some(()) => self.kept.remove(index).files.into_iter().for_each(|path| drop(fs::remove_file(path))),
            None => self.kept[index].signature = None.into(),
        }
        true
    }

    fn report_without_dumps(&self, open: impl FnOnce() -> Option<Postmortem>, why: NoDump) -> Option<()> {
        guarded(|| {
            let postmortem = open()?;
            let mut report = postmortem.outline(self.view).ok()?.without_dumps(why.clone());
            if self.dumpless.wants_example(&report) {
                report = postmortem.report(self.view).ok()?.without_dumps(why);
            }
            self.dumpless.add(Group::of(report));
            Some(())
        })
    }

    /// The cores that were kept, and the crashes of those that were not.
    pub fn finish(self) -> (Vec<PathBuf>, Vec<Group>) {
        (self.kept.into_iter().filter_map(|kept| kept.files.into_iter().next()).collect(), self.dumpless.into_vec())
    }
}

/// It is `None` for dumps that must stay.
fn signature<'a>(kept: &'a Kept, inspector: &Inspector) -> Option<&'a str> {
    let read =
        || guarded(|| Some(inspector.afresh().open(&kept.files).ok()?.outline(&View::default()).ok()?.crash.signature));
    (kept.gpu_dump == GpuDump::No).then(|| kept.signature.get_or_init(read).as_deref())?
}

/// A fault of ours in reading one dump must not cost the job its other dumps.
fn guarded<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}
