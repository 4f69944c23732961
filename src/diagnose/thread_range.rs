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
        let mut threads: Vec<_> = threads.into_iter().collect();
        threads.sort_unstable_by_key(|&([bx, by, bz], [x, y, z])| [bz, by, bx, z, y, x]);
        threads.dedup();
        let index = |[x, y, z]: [u32; 3]| {
            (u128::from(z) * u128::from(block_size[1]) + u128::from(y)) * u128::from(block_size[0]) + u128::from(x)
        };
        let mut ranges: Vec<Self> = Vec::new();
        for (block, thread) in threads {
            match ranges.last_mut() {
                Some(range) if range.block == block && index(range.last) + 1 == index(thread) => {
                    range.last = thread;
                    range.count += 1;
                }
                _ => ranges.push(Self { block, first: thread, last: thread, count: 1 }),
            }
        }
        ranges
    }
}
