//! Stacks and names, each written once and then found by a key.

use crate::file::RecordFile;
use crate::format::{Digest, Item, LARGEST_ITEM, STORE_END_AT, STORE_FIXED, STORE_RING, STORE_START};
use crate::system::{bytes, read};

const SETS: usize = 1 << 13;
const WAYS: usize = 4;
/// An older item is written again. A stack leads to code and that to a name, and all must outlast a crash's later calls.
const FRESH: usize = STORE_RING / 8;

pub struct Store {
    /// The latest of a set comes first.
    known: [[(Digest, Item); WAYS]; SETS],
    end: Item,
}

impl Store {
    #[inline(always)]
    pub fn find(&self, key: Digest) -> Option<Item> {
        let (_, item) = self.known[key.0 as usize % SETS].iter().find(|(known, _)| *known == key)?;
        self.is_fresh(*item).then_some(*item)
    }

    #[inline(always)]
    pub fn is_fresh(&self, item: Item) -> bool {
        item.is_within(FRESH, self.end)
    }

    pub fn remember(&mut self, key: Digest, item: Item) {
        let set = &mut self.known[key.0 as usize % SETS];
        let last = set.iter().position(|(known, _)| *known == key).unwrap_or(WAYS - 1);
        (0..last).rev().for_each(|way| set.swap(way, way + 1));
        set[0] = (key, item);
    }

    /// The item must be fresh.
    #[inline(always)]
    pub fn read<'a>(&self, file: &'a RecordFile, item: Item) -> &'a [u8] {
        let start = file.start + item.offset();
        // SAFETY: `add` has put it within the mapping, and the bound holds even if the file was tampered with.
        unsafe {
            let room = crate::format::SIZE - item.offset() - 4;
            bytes(start + 4, (read::<u32>(start) as usize).min(room))
        }
    }

    pub fn add(&mut self, file: &mut RecordFile, parts: &[&[u8]]) -> Item {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let (size, first) = ((4 + length).next_multiple_of(8), Item(self.end.0.max(1)));
        // No item lies across the start of the ring.
        let used = first.offset() - STORE_START;
        let room = if used < STORE_FIXED { STORE_FIXED } else { STORE_FIXED + STORE_RING } - used;
        let skipped = if size > room { room } else { 0 };
        let end = first.0.checked_add(((skipped + size) / 8) as u32).filter(|_| length <= LARGEST_ITEM);
        let Some(end) = end else { return Item::NONE };
        let item = Item(first.0 + (skipped / 8) as u32);
        self.end = Item(end);
        file.write(STORE_END_AT, end);
        file.write(item.offset(), length as u32);
        for (index, &byte) in parts.iter().copied().flatten().enumerate() {
            file.write(item.offset() + 4 + index, byte);
        }
        item
    }

    /// Its content is its key.
    pub fn add_once(&mut self, file: &mut RecordFile, parts: &[&[u8]]) -> Item {
        let key = parts.iter().fold(Digest::default(), |key, part| key.with_bytes(part));
        self.find_or(key, |store| store.add(file, parts))
    }

    #[inline(always)]
    pub fn find_or(&mut self, key: Digest, add: impl FnOnce(&mut Self) -> Item) -> Item {
        self.find(key).unwrap_or_else(|| {
            let item = add(self);
            self.remember(key, item);
            item
        })
    }
}
