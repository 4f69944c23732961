//! The mapped record, and its rings. The process can die between any two stores, and leave it readable.

use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

use crate::format::{self, ENTRY_BYTES, ENTRY_WORDS, Entry, Event, FREED, GRAPHS, Site, Table, WORK};
use crate::machine;
use crate::objects::Object;
use crate::system::{self, Errno, File, Path, read, string};

static STEM: [u8; format::STEM_BYTES] = {
    let mut stem = [0; format::STEM_BYTES];
    stem.split_at_mut(format::STEM_MARK.len()).0.copy_from_slice(format::STEM_MARK);
    stem
};

/// A PID comes round again, and stays when its process runs another program.
const NAMES: usize = 64;

pub struct RecordFile {
    pub start: usize,
    sequence: u64,
    /// The entries that each ring has had.
    work: usize,
    graphs: usize,
    freed: usize,
}

impl RecordFile {
    /// # Safety
    /// It is mapped over the memory at `start`, which must be of no other use.
    pub unsafe fn create(path: &mut Path, start: usize) -> Option<Self> {
        // SAFETY: it ends in a zero.
        let stem = unsafe { string(core::hint::black_box(STEM.as_ptr()) as usize) };
        if !stem.starts_with(b"/") || system::file_size_limit() < format::SIZE {
            return None;
        }
        // The recorder's file goes when `run` ends, and nothing would then remove a record.
        Object::find_map(|object| object.is_recorder().then(|| path.set(object.name()).find()))??;
        let pid = system::process_id();
        let mut attempts = (0..NAMES).map(|earlier| {
            path.set(stem).push(b".").push_number(pid as usize);
            if earlier > 0 {
                path.push(b".").push_number(earlier);
            }
            File::create(path.push(b".record"))
        });
        let file = attempts.find(|file| !matches!(file, Err(Errno::EXISTS)))?.ok()?;
        file.lock();
        // SAFETY: as above.
        if file.reserve(format::SIZE).and_then(|()| unsafe { file.map_at(start, format::SIZE) }).is_none() {
            path.remove();
            return None;
        }
        let mut record = Self { start, sequence: 0, work: 0, graphs: 0, freed: 0 };
        record.write(format::VERSION_AT, format::VERSION);
        record.write(format::PID_AT, pid);
        record.write(format::MACHINE_AT, machine::ELF_MACHINE);
        record.write(0, u64::from_le_bytes(format::MAGIC));
        Some(record)
    }

    /// Stores stay in the order in which they are made.
    #[inline(always)]
    pub fn write<T>(&mut self, offset: usize, value: T) {
        assert!(offset + size_of::<T>() <= format::SIZE && offset.is_multiple_of(align_of::<T>()));
        compiler_fence(SeqCst);
        // SAFETY: it is within the mapping.
        unsafe { ((self.start + offset) as *mut T).write_volatile(value) };
    }

    pub fn raise(&mut self, flag: u32) {
        // SAFETY: it is within the mapping.
        self.write(format::FLAGS_AT, flag | unsafe { read::<u32>(self.start + format::FLAGS_AT) });
    }

    /// That of the latest entry.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    #[inline(always)]
    pub fn entry(&mut self, event: Event, stream: u64, site: Site) -> Entry {
        self.sequence += 1;
        Entry { sequence: self.sequence, site, stream, event }
    }

    fn offset(table: Table, index: usize) -> usize {
        table.start + index % table.entries * ENTRY_BYTES
    }

    pub fn get(&self, table: Table, index: usize) -> Option<Entry> {
        // SAFETY: it is within the mapping.
        Entry::from_words(unsafe { read(self.start + Self::offset(table, index)) })
    }

    #[inline(always)]
    pub fn clear(&mut self, table: Table, index: usize) {
        self.write(Self::offset(table, index), 0_u64);
    }

    #[inline(always)]
    pub fn put(&mut self, table: Table, index: usize, entry: Entry) {
        let words = entry.to_words();
        self.clear(table, index);
        (0..ENTRY_WORDS).rev().for_each(|word| self.write(Self::offset(table, index) + 8 * word, words[word]));
    }

    #[inline(always)]
    pub fn add(&mut self, event: Event, stream: u64, site: Site) {
        let entry = self.entry(event, stream, site);
        if matches!(event, Event::Node { .. } | Event::NewGraph { .. } | Event::CopyGraph { .. }) {
            self.put(GRAPHS, self.graphs, entry);
            self.graphs += 1;
        } else {
            self.put(WORK, self.work, entry);
            self.work += 1;
            machine::prefetch_for_writing(self.start + Self::offset(WORK, self.work));
        }
    }

    pub fn add_freed(&mut self, allocation: Entry, end: Entry) {
        self.clear(FREED, self.freed + 1);
        self.put(FREED, self.freed, allocation);
        self.put(FREED, self.freed + 1, end);
        self.freed += 2;
    }
}
