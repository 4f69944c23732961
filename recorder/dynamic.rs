//! What an object defines, and what it asks the loader for.

use core::iter::successors;

use crate::system::{read, string};

const CALLS_SIZE: usize = 2;
const HASH: usize = 4;
const STRINGS: usize = 5;
const SYMBOLS: usize = 6;
const RELOCATIONS: usize = 7;
const RELOCATIONS_SIZE: usize = 8;
const CALLS: usize = 23;
const GNU_HASH: usize = 0x6fff_fef5;
const RELATIVE_COUNT: usize = 0x6fff_fff9;
/// Of a symbol, and of a relocation.
const ENTRY_BYTES: usize = 24;

/// An object's dynamic section.
#[derive(Clone, Copy)]
pub struct Dynamic {
    bias: usize,
    start: usize,
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub address: usize,
    pub is_variable: bool,
}

/// A word that the loader fills in from a symbol.
pub struct Reference {
    pub slot: usize,
    /// The relocation's type.
    pub kind: u32,
    /// A C string.
    pub name: usize,
    pub is_weak: bool,
}

impl Dynamic {
    /// # Safety
    /// The object must be loaded with that bias, for as long as this is used.
    pub unsafe fn new(bias: usize, start: usize) -> Self {
        Self { bias, start }
    }

    fn value(self, wanted: usize) -> Option<usize> {
        // SAFETY: the section ends with a tag of 0.
        let entries = (0..).map(|index| unsafe { read::<[usize; 2]>(self.start + 16 * index) });
        entries.take_while(|&[tag, _]| tag != 0).find(|&[tag, _]| tag == wanted).map(|[_, value]| value)
    }

    /// glibc has added the bias to most of them, and musl to none.
    fn table(self, tag: usize) -> Option<usize> {
        self.value(tag).map(|value| if value < self.bias { self.bias.wrapping_add(value) } else { value })
    }

    pub fn definition(self, name: &[u8]) -> Option<Definition> {
        const VARIABLE: u8 = 1;
        let (strings, symbols) = (self.table(STRINGS)?, self.table(SYMBOLS)?);
        // SAFETY: the loader has used the same tables.
        unsafe {
            let word = |start: usize, index: usize| read::<u32>(start + 4 * index) as usize;
            let defined = |index: usize| {
                let symbol = symbols + ENTRY_BYTES * index;
                let is_it = read::<u16>(symbol + 6) != 0 && string(strings + word(symbol, 0)) == name;
                is_it.then(|| Definition {
                    address: self.bias.wrapping_add(read(symbol + 8)),
                    is_variable: read::<u8>(symbol + 4) & 0xf == VARIABLE,
                })
            };
            let Some(hashes) = self.table(GNU_HASH) else { return (0..word(self.table(HASH)?, 1)).find_map(defined) };
            let hash = name.iter().fold(5381_u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
            let (count, first, buckets) = (word(hashes, 0), word(hashes, 1), hashes + 16 + 8 * word(hashes, 2));
            let start = Some(word(buckets, (hash as usize).checked_rem(count)?)).filter(|&start| start >= first.max(1));
            let is_last = |index: usize| word(buckets, count + index - first) & 1 == 1;
            successors(start, |&index| (!is_last(index)).then_some(index + 1)).find_map(defined)
        }
    }

    /// Those whose names start with these two letters.
    pub fn references(self, start: [u8; 2]) -> impl Iterator<Item = Reference> {
        const WEAK: u8 = 2;
        let names = self.table(STRINGS).zip(self.table(SYMBOLS));
        let entries = |table, size, skipped| {
            let count = self.value(size).unwrap_or(0) / ENTRY_BYTES;
            self.table(table).into_iter().flat_map(move |at| (skipped..count).map(move |it| at + ENTRY_BYTES * it))
        };
        let all = entries(RELOCATIONS, RELOCATIONS_SIZE, self.value(RELATIVE_COUNT).unwrap_or(0));
        // SAFETY: the loader has used the same tables.
        all.chain(entries(CALLS, CALLS_SIZE, 0)).filter_map(move |entry| unsafe {
            let ((strings, symbols), [offset, info]) = (names?, read::<[usize; 2]>(entry));
            let symbol = symbols + ENTRY_BYTES * (info >> 32);
            let name = strings + read::<u32>(symbol) as usize;
            (read::<u8>(name) == start[0] && read::<u8>(name + 1) == start[1]).then(|| Reference {
                slot: self.bias.wrapping_add(offset),
                kind: info as u32,
                name,
                is_weak: read::<u8>(symbol + 4) >> 4 == WEAK,
            })
        })
    }
}
