//! An ELF core of a process that is held still. `docs/snapshots.md` says what it keeps.

mod images;
mod mappings;
mod memory;
mod notes;
mod selection;
mod writer;

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub use notes::{Reason, Threads};
pub use writer::Failure;

use crate::diagnose::NoDump;
use crate::dump::Dump;
use crate::dump::elf::{self, Segment};
use crate::dump::linux::{Auxiliary, LinuxCore};
use crate::postmortem::{Inspector, Postmortem, View};
use mappings::Mapping;
use memory::{Area, Memory};
use selection::Selection;

/// Past this, a snapshot keeps only a part of the memory. With its headers it stays under 50 MB.
const SMALL_SIZE: u64 = 44 << 20;
/// Of that, so much may go to whole programs and libraries that are deleted. A full snapshot has more room.
const DELETED_FILES: u64 = 16 << 20;
const ALL_DELETED_FILES: u64 = 512 << 20;
/// Looking for the untouched pages of this much takes about a tenth of a second.
const LARGEST_SCAN: u64 = 16 << 30;

pub struct Snapshot {
    memory: Arc<Memory>,
    notes: Vec<u8>,
    segments: Vec<Segment>,
}

/// How much to keep.
#[derive(Clone, Copy)]
pub struct Wish<'a> {
    pub everything: bool,
    /// A snapshot that would be larger is made small, whatever else is wished.
    pub room: u64,
    pub inspector: &'a Inspector,
    /// What the report will show.
    pub view: &'a View,
}

impl Snapshot {
    pub fn plan(threads: &Threads, wish: Wish<'_>) -> Result<Self, NoDump> {
        // ROCm keeps its code objects and queues in the host's memory, and only its own dump tells where.
        let everything = wish.everything || threads.living.open_files().any(|file| file == *"/dev/kfd");
        let worth_a_scan =
            |mapping: &Mapping| everything || mapping.resident < SMALL_SIZE && mapping.size() < LARGEST_SCAN;
        let page_size = Auxiliary::PageSize.find_in(&threads.auxiliary).unwrap_or(4096);
        let mut memory =
            Memory::open(threads.living, page_size, worth_a_scan).map_err(|error| match threads.living.is_alive() {
                true => NoDump::Unreadable(error.kind().to_string()),
                false => NoDump::NotStopped,
            })?;
        if memory.areas.is_empty() {
            return Err(NoDump::NotStopped);
        }
        let images = images::find(&memory);
        images::keep_more(&mut memory, &images);
        let for_files =
            if everything { (wish.room / 4).clamp(DELETED_FILES, ALL_DELETED_FILES) } else { DELETED_FILES };
        let notes = threads.notes(&memory, &images::deleted_files(threads.living, &memory, &images, for_files));
        let mut snapshot = Self { notes, memory: memory.into(), segments: Vec::new() };
        let size = snapshot.notes.len() as u64 + snapshot.memory.areas.iter().map(Area::used_size).sum::<u64>();
        let is_whole = size <= SMALL_SIZE || everything && size <= wish.room;
        let pages = snapshot.core().filter(|_| !is_whole).map(|core| {
            snapshot.read_what_is_needed(wish);
            Selection::of(&snapshot.memory, &core, SMALL_SIZE.saturating_sub(snapshot.notes.len() as u64))
        });
        snapshot.segments = writer::segments(&snapshot.memory, pages.as_ref());
        Ok(snapshot)
    }

    fn core(&self) -> Option<LinuxCore> {
        LinuxCore::parse(writer::MACHINE, &elf::notes(&self.notes).collect::<Vec<_>>())
    }

    /// Opens the live process as if it were a whole core.
    pub fn open(&self, inspector: &Inspector) -> Option<Postmortem> {
        let (regions, host) = (self.memory.regions(), self.core());
        let (path, bytes, gpu, damage) = Default::default();
        inspector.join(vec![Dump { repacked: None, path, bytes, regions, host, gpu, damage }], None).ok()
    }

    /// Whatever the reports learn to read, a snapshot thus keeps.
    fn read_what_is_needed(&self, Wish { inspector, view, .. }: Wish<'_>) {
        let read = || {
            let postmortem = self.open(inspector)?;
            postmortem.ask(|analysis| selection::read_loader_lists(analysis.process));
            postmortem.ask(|analysis| self.uses_gpu().then(|| analysis.gpu_tensors()));
            postmortem.report(&View { all_threads: true, locals: true, show_secrets: false, ..view.clone() }).ok()
        };
        // A fault of ours in the report must not cost the snapshot.
        drop(catch_unwind(AssertUnwindSafe(read)));
    }

    /// Whether a GPU's driver may have written a dump of this process too.
    pub fn uses_gpu(&self) -> bool {
        let is_driver = |area: &Area| ["libcuda.so", "libhsa-runtime"].iter().any(|name| area.mapping.is_library(name));
        self.memory.areas.iter().any(is_driver)
    }

    pub fn write(&self, file: &File) -> Result<(), Failure> {
        writer::write(file, &self.notes, &self.segments, &self.memory)
    }
}
