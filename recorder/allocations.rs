//! The table of live allocations. An entry never moves, and its index is the process's own.

use crate::file::RecordFile;
use crate::format::{Digest, Entry, Event, LIVE, LOST_ALLOCATIONS, Memory, Site};

const BUCKETS: usize = 1 << 14;

/// A link is one more than a slot's number, so that all zeros is an empty table.
pub struct Allocations {
    buckets: [u32; BUCKETS],
    /// The next of a slot's bucket, or the next free one.
    links: [u32; LIVE.entries],
    first_free: u32,
    /// The slots that have ever been used.
    used: u32,
}

fn bucket(start: u64) -> usize {
    Digest::default().with_pair(start, 0).0 as usize % BUCKETS
}

impl Allocations {
    pub fn add(&mut self, file: &mut RecordFile, start: u64, entry: Entry) {
        // Another thread has freed this address, and has yet to record that.
        if let Some((link, earlier)) = self.find(file, start) {
            file.add_freed(earlier, Entry { event: Event::Free, site: Site::default(), ..entry });
            self.remove(file, start, link);
        }
        let link = match self.first_free {
            0 if self.used as usize == LIVE.entries => return file.raise(LOST_ALLOCATIONS),
            0 => {
                self.used += 1;
                self.used
            }
            link => core::mem::replace(&mut self.first_free, self.links[link as usize - 1]),
        };
        file.put(LIVE, link as usize - 1, entry);
        self.links[link as usize - 1] = core::mem::replace(&mut self.buckets[bucket(start)], link);
    }

    /// Frees the one at `start`, unless it is later than `began`, and returns where it ended.
    pub fn end(&mut self, file: &mut RecordFile, start: u64, began: u64, stream: u64, site: Site) -> Option<u64> {
        let (link, entry) = self.find(file, start).filter(|(_, entry)| entry.sequence <= began)?;
        let Event::Allocate { memory, size, .. } = entry.event else { return None };
        // The graph's next replay allocates it again.
        if memory != Memory::OfGraph {
            let end = file.entry(Event::Free, stream, site);
            file.add_freed(entry, end);
            self.remove(file, start, link);
        }
        start.checked_add(size)
    }

    /// The first slot from this one on that is in use, with its address.
    pub fn next(&self, file: &RecordFile, first: usize) -> Option<(usize, u64)> {
        (first..self.used as usize).find_map(|slot| match file.get(LIVE, slot)?.event {
            Event::Allocate { start, .. } => Some((slot, start)),
            _ => None,
        })
    }

    fn chain(&self, start: u64) -> impl Iterator<Item = u32> {
        let links = core::iter::successors(Some(self.buckets[bucket(start)]), |&link| {
            self.links.get((link as usize).checked_sub(1)?).copied()
        });
        links.take_while(|&link| link != 0)
    }

    fn find(&self, file: &RecordFile, wanted: u64) -> Option<(u32, Entry)> {
        let mut entries = self.chain(wanted).filter_map(|link| Some((link, file.get(LIVE, link as usize - 1)?)));
        entries.find(|(_, entry)| matches!(entry.event, Event::Allocate { start, .. } if start == wanted))
    }

    fn remove(&mut self, file: &mut RecordFile, start: u64, link: u32) {
        let next = self.links[link as usize - 1];
        let previous = self.chain(start).take_while(|&other| other != link).last();
        match previous {
            Some(previous) => self.links[previous as usize - 1] = next,
            None => self.buckets[bucket(start)] = next,
        }
        self.links[link as usize - 1] = core::mem::replace(&mut self.first_free, link);
        file.clear(LIVE, link as usize - 1);
    }
}
