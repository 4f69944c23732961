//! Which GPU threads, in words.

use std::collections::BTreeSet;

use crate::plural::counted;
use crate::report::{ThreadRange, position};

const LISTED_RANGES: usize = 4;
/// Blocks with different threads that are still easier to read than their count.
const BRIEF_BLOCKS: usize = 2;

pub fn total(ranges: &[ThreadRange]) -> u64 {
    ranges.iter().map(|range| u64::from(range.count)).sum()
}

/// The list, if it is short and whole.
pub fn brief(ranges: &[ThreadRange]) -> Option<String> {
    let runs = runs_of_blocks(ranges);
    let is_whole = ranges.chunk_by(|a, b| a.block == b.block).all(|block| block.len() <= LISTED_RANGES);
    (is_whole && runs.len() <= BRIEF_BLOCKS).then(|| runs.join("; "))
}

/// `4224 threads in 132 blocks; the first is block 32769, thread 0`
pub fn counts(ranges: &[ThreadRange]) -> String {
    let blocks: BTreeSet<_> = ranges.iter().map(|range| range.block).collect();
    let threads = counted(total(ranges), "thread");
    match ranges.first().map(|range| (position(range.block), position(range.first))) {
        Some((block, thread)) if blocks.len() == 1 => {
            format!("{threads} in block {block}; the first is thread {thread}")
        }
        Some((block, thread)) => {
            format!("{threads} in {} blocks; the first is block {block}, thread {thread}", blocks.len())
        }
        None => threads,
    }
}

/// `block 2, threads 0-7, 9; blocks 3-5, threads 0-63`
pub fn list(ranges: &[ThreadRange]) -> String {
    listed(runs_of_blocks(ranges), "; ")
}

fn listed(mut items: Vec<String>, separator: &str) -> String {
    if items.len() > LISTED_RANGES {
        items.splice(LISTED_RANGES.., ["…".to_owned()]);
    }
    items.join(separator)
}

/// Each run of blocks that have the same threads.
fn runs_of_blocks(ranges: &[ThreadRange]) -> Vec<String> {
    let span = |first: [u32; 3], last: [u32; 3]| match (first, last) {
        _ if first == last => position(first),
        ([from, 0, 0], [to, 0, 0]) => format!("{from}-{to}"),
        ([x, y, z], _) => format!("({x},{y},{z})-{}", position(last)),
    };
    let of_block = |block: &[ThreadRange]| {
        let noun = if matches!(block, [only] if only.count == 1) { "thread" } else { "threads" };
        (
            block[0].block,
            format!("{noun} {}", listed(block.iter().map(|range| span(range.first, range.last)).collect(), ", ")),
        )
    };
    let blocks: Vec<_> = ranges.chunk_by(|a, b| a.block == b.block).map(of_block).collect();
    let runs = blocks
        .chunk_by(|(a, same), (b, threads)| same == threads && [a[0].wrapping_add(1), a[1], a[2]] == *b)
        .map(|run| {
            format!(
                "{} {}, {}",
                if run.len() == 1 { "block" } else { "blocks" },
                span(run[0].0, run[run.len() - 1].0),
                run[0].1
            )
        });
    runs.collect()
}
