//! Looks up addresses in ranges that may overlap.

use std::ops::Range;

struct Entry<T> {
    range: Range<u64>,
    /// The largest end among this entry and all before it.
    reach: u64,
    value: T,
}

pub struct RangeMap<T>(Vec<Entry<T>>);

impl<T: Ord> FromIterator<(Range<u64>, T)> for RangeMap<T> {
    /// Of equal ranges, only the one with the least value is kept.
    fn from_iter<I: IntoIterator<Item = (Range<u64>, T)>>(ranges: I) -> Self {
        let ranges = ranges.into_iter().filter(|(range, _)| !range.is_empty());
        let mut entries: Vec<_> = ranges.map(|(range, value)| Entry { range, reach: 0, value }).collect();
        entries.sort_unstable_by(|a, b| {
            (a.range.start, b.range.end, &a.value).cmp(&(b.range.start, a.range.end, &b.value))
        });
        entries.dedup_by(|later, earlier| later.range == earlier.range);
        let mut reach = 0;
        for entry in &mut entries {
            reach = entry.range.end.max(reach);
            entry.reach = reach;
        }
        Self(entries)
    }
}

impl<T> RangeMap<T> {
    /// The ranges that hold `address`, innermost first.
    pub fn all_at(&self, address: u64) -> impl Iterator<Item = (&Range<u64>, &T)> {
        let after = self.0.partition_point(|entry| entry.range.start <= address);
        let candidates = self.0[..after].iter().rev().take_while(move |entry| entry.reach > address);
        candidates.filter(move |entry| entry.range.end > address).map(|entry| (&entry.range, &entry.value))
    }

    pub fn get(&self, address: u64) -> Option<&T> {
        self.all_at(address).next().map(|found| found.1)
    }

    pub fn ranges(&self) -> impl Iterator<Item = &Range<u64>> {
        self.0.iter().map(|entry| &entry.range)
    }
}
