//! Sets of GPU threads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Consecutive threads of one block, counted with x fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ThreadRange {
    /// The block.
    pub block: [u32; 3],
    /// The first thread.
    pub first: [u32; 3],
    /// The last thread.
    pub last: [u32; 3],
    /// The number of threads.
    pub count: u32,
}

impl ThreadRange {
    /// Joins threads, given as block and thread in any order, into the fewest ranges.
    pub(crate) fn join(threads: impl IntoIterator<Item = ([u32; 3], [u32; 3])>, block_size: [u32; 3]) -> Vec<Self> {
        let mut ranges = ThreadRanges::new(block_size);
        threads.into_iter().for_each(|(block, thread)| ranges.add(block, thread));
        ranges.finish()
    }
}

/// Joins threads as they come, since a GPU has hundreds of thousands.
pub(crate) struct ThreadRanges {
    block_size: [u32; 3],
    ranges: Vec<ThreadRange>,
    /// The index of the thread that would extend the last range.
    next: u128,
}

impl ThreadRanges {
    pub fn new(block_size: [u32; 3]) -> Self {
        Self { block_size, ranges: Vec::new(), next: 0 }
    }

    fn index(&self, [x, y, z]: [u32; 3]) -> u128 {
        let [width, height, _] = self.block_size.map(u128::from);
        (u128::from(z) * height + u128::from(y)) * width + u128::from(x)
    }

    pub fn add(&mut self, block: [u32; 3], thread: [u32; 3]) {
        let index = self.index(thread);
        match self.ranges.last_mut() {
            Some(range) if range.block == block && index == self.next => {
                (range.last, range.count) = (thread, range.count.saturating_add(1));
            }
            _ => self.ranges.push(ThreadRange { block, first: thread, last: thread, count: 1 }),
        }
        self.next = index + 1;
    }

    pub fn finish(mut self) -> Vec<ThreadRange> {
        let mut ranges = std::mem::take(&mut self.ranges);
        ranges.sort_by_key(|&ThreadRange { block: [bx, by, bz], first: [x, y, z], .. }| [bz, by, bx, z, y, x]);
        ranges.dedup_by(|later, earlier| {
            let (start, end) = (self.index(earlier.first), self.index(earlier.last) + 1);
            let touches = later.block == earlier.block && (start..=end).contains(&self.index(later.first));
            if touches && self.index(later.last) >= end {
                earlier.count = u32::try_from(self.index(later.last) + 1 - start).unwrap_or(u32::MAX);
                earlier.last = later.last;
            }
            touches
        });
        ranges
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_are_joined_in_any_order_and_count_once() {
        let in_block =
            |block, threads: &'static [u32]| threads.iter().map(move |&at| ([block, 0, 0], [at % 4, at / 4, 0]));
        let threads = in_block(1, &[4, 5, 7]).chain(in_block(0, &[6])).chain(in_block(1, &[2, 3, 4, 3]));
        let ranges =
            ThreadRange::join(threads, [4, 2, 1]).into_iter().map(|it| (it.block[0], it.first, it.last, it.count));
        let expected = [(0, [2, 1, 0], [2, 1, 0], 1), (1, [2, 0, 0], [1, 1, 0], 4), (1, [3, 1, 0], [3, 1, 0], 1)];
        assert_eq!(Vec::from_iter(ranges), expected);
    }
}
