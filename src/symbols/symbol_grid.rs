//! Finds the symbols that may cover an address. It is built in one pass, since sorting half a million takes too long.

use std::iter::successors;

/// A symbol lies in the cell of its start, on the lowest level whose cells are at least as long as it is.
/// So on each level only an address's own cell, and the one before, can hold a symbol that covers it.
pub struct SymbolGrid {
    /// For each bucket of cells, its last symbol.
    last: Vec<u32>,
    /// For each symbol, the one before it in its bucket.
    earlier: Vec<u32>,
    levels: u32,
}

const NONE: u32 = u32::MAX;
const SMALLEST_CELL_BITS: u32 = 10;
const BITS_PER_LEVEL: u32 = 3;

fn cell(level: u32, address: u64) -> u64 {
    address.checked_shr(SMALLEST_CELL_BITS + level * BITS_PER_LEVEL).unwrap_or(0)
}

impl SymbolGrid {
    /// For symbols that are numbered below `count`.
    pub fn new(count: u32) -> Self {
        let buckets = (count as usize / 4).next_power_of_two();
        Self { last: vec![NONE; buckets], earlier: vec![0; count as usize], levels: 0 }
    }

    fn bucket(&self, level: u32, cell: u64) -> usize {
        const LEVEL_SPREAD: u64 = 0x9e37_79b9;
        cell.wrapping_add(u64::from(level) * LEVEL_SPREAD) as usize & (self.last.len() - 1)
    }

    #[inline]
    pub fn insert(&mut self, number: u32, start: u64, size: u64) {
        let level = (u64::BITS - (size >> SMALLEST_CELL_BITS).leading_zeros()).div_ceil(BITS_PER_LEVEL);
        let bucket = self.bucket(level, cell(level, start));
        self.levels = self.levels.max(level + 1);
        self.earlier[number as usize] = std::mem::replace(&mut self.last[bucket], number);
    }

    /// Every symbol that covers the address, each once, and some that do not.
    pub fn near(&self, address: u64) -> impl Iterator<Item = u32> {
        let of_level = |level| [0, 1].map(|back| self.bucket(level, cell(level, address).wrapping_sub(back)));
        let mut buckets = Vec::from_iter((0..self.levels).flat_map(of_level));
        buckets.sort_unstable();
        buckets.dedup();
        let listed = |number: u32| (number != NONE).then_some(number);
        let chain =
            move |bucket: usize| successors(listed(self.last[bucket]), move |&at| listed(self.earlier[at as usize]));
        buckets.into_iter().flat_map(chain)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of_any_magnitude() -> impl Strategy<Value = u64> {
        (any::<u64>(), 0..64u32).prop_map(|(number, shift)| number >> shift)
    }

    proptest! {
        #[test]
        fn a_symbol_is_found_once_at_both_of_its_ends(
            symbols in prop::collection::vec((of_any_magnitude(), of_any_magnitude()), 1..600),
        ) {
            let mut grid = SymbolGrid::new(symbols.len() as u32);
            (0..).zip(&symbols).for_each(|(number, &(start, size))| grid.insert(number, start, size));
            for (number, &(start, size)) in (0..).zip(&symbols) {
                for address in [start, start.saturating_add(size.saturating_sub(1))] {
                    prop_assert_eq!(grid.near(address).filter(|&found| found == number).count(), 1);
                }
            }
        }
    }
}
