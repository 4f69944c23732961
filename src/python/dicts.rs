//! Dictionaries, whose entries lie in the order in which they were added.

use super::objects::flag;
use super::{Object, Python, Version};
use crate::address::Address;
use crate::limits;

/// The most keys that the instances of one class share.
const SHARED_KEYS: u64 = 64;

/// The entries of a table of keys.
struct Keys {
    start: Address,
    count: u64,
    /// An entry is its key and its value, and before those the hash, unless all keys are strings.
    has_hashes: bool,
}

impl Keys {
    fn key_at(&self, index: u64) -> Address {
        self.start.plus(if self.has_hashes { 24 * index + 8 } else { 16 * index })
    }
}

type Entry = (Object, Object);

impl Python<'_> {
    fn keys(&self, table: Address) -> Option<Keys> {
        if self.layout.version == Version(10) {
            let size = self.word(table, 8).filter(|&size| size <= limits::PLAUSIBLE_ELEMENTS)?;
            let width =
                [0xff, 0xffff, 0xffff_ffff].iter().take_while(|&&most| size > most).fold(1, |width, _| 2 * width);
            let count = self.word(table, 32).filter(|&count| count <= size)?;
            return Some(Keys { start: table.plus(40 + size * width), count, has_hashes: true });
        }
        let index_bytes = 1_u64.checked_shl(self.byte(table, 9).filter(|&log| log < 48)?.into())?;
        let count = self.word(table, 24).filter(|&count| count <= index_bytes)?;
        Some(Keys { start: table.plus(32 + index_bytes), count, has_hashes: self.byte(table, 10)? == 0 })
    }

    /// An item is `None` where the entry is not in the dump.
    fn all_entries(&self, dict: Object) -> Option<Box<dyn Iterator<Item = Option<Entry>> + '_>> {
        let table = self.child(dict, 16).filter(|_| self.is(dict, flag::DICT))?.0;
        if let Some(values) = self.child(dict, 24) {
            return Some(Box::new(self.split_entries(table, values.0)?.into_iter().map(Some)));
        }
        let keys = self.keys(table)?;
        let read = move |index| Some((self.word(keys.key_at(index), 0)?, self.word(keys.key_at(index), 8)?));
        let count = self.keys(table)?.count.min(limits::MOST_ELEMENTS as u64);
        let present = (0..count).map(read).filter(|entry| entry.is_none_or(|(_, value)| value != 0));
        Some(Box::new(present.map(|entry| entry.map(|(key, value)| (Object(Address(key)), Object(Address(value)))))))
    }

    /// The instances of a class share their keys, and each has its own values.
    pub(super) fn split_entries(&self, table: Address, values: Address) -> Option<Vec<Entry>> {
        let keys = self.keys(table)?;
        // From 3.11 the order in which they were set is kept beside the values.
        let (first, order): (_, Vec<_>) = match self.layout.version {
            Version(10) => (values, (0..keys.count.min(limits::SEARCHED_ENTRIES as u64)).collect()),
            Version(11 | 12) => {
                let before = |distance| self.byte(Address(values.0.wrapping_sub(distance)), 0).map(u64::from);
                (values, (0..before(2)?).map(|position| before(3 + position)).collect::<Option<_>>()?)
            }
            _ => {
                let after = 8 + 8 * u64::from(self.byte(values, 0)?);
                let positions = 0..u64::from(self.byte(values, 1)?);
                (
                    values.plus(8),
                    positions.map(|at| self.byte(values, after + at).map(u64::from)).collect::<Option<_>>()?,
                )
            }
        };
        if self.layout.version > Version(10) && order.iter().any(|&index| index >= keys.count.min(SHARED_KEYS)) {
            return None;
        }
        let entry =
            |index| Some((Object(self.pointer(keys.key_at(index), 0)?), Object(self.pointer(first, 8 * index)?)));
        Some(order.into_iter().filter_map(entry).collect())
    }

    /// The first `most`, and whether there are more.
    pub(super) fn entries(&self, dict: Object, most: usize) -> Option<(Vec<Entry>, bool)> {
        let (count, is_cut) = self.count(self.field(dict, 0), most)?;
        let entries: Vec<_> = self.all_entries(dict)?.take(count).collect::<Option<_>>()?;
        (entries.len() == count).then_some((entries, is_cut))
    }

    pub(super) fn with_names(&self, entries: Vec<Entry>) -> Vec<(String, Object)> {
        entries.into_iter().filter_map(|(key, value)| Some((self.whole_text(key)?, value))).collect()
    }

    pub(super) fn named_entries(&self, dict: Object) -> Option<Vec<(String, Object)>> {
        Some(self.with_names(self.entries(dict, limits::PRINTED_NODES)?.0))
    }

    /// The value for the first key that `matches`.
    pub fn entry(&self, dict: Object, matches: impl Fn(Object) -> bool) -> Option<Object> {
        let mut entries = self.all_entries(dict)?.take(limits::SEARCHED_ENTRIES).flatten();
        entries.find(|&(key, _)| matches(key)).map(|(_, value)| value)
    }

    pub fn entry_named(&self, dict: Object, name: &str) -> Option<Object> {
        let length = name.chars().count() as u64;
        self.entry(dict, |key| self.field(key, 0) == Some(length) && self.whole_text(key).as_deref() == Some(name))
    }
}
