//! A function's basic blocks, their dominators and their dominance frontiers (Cooper, Harvey and Kennedy).

use std::collections::HashSet;
use std::ops::Range;

/// A way into an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: usize,
    /// By a jump or into a callee. `from` has then changed no register yet.
    pub jumps: bool,
}

/// Stands above the entry, and above blocks that no known edge leads to.
const ROOT: usize = usize::MAX;

pub struct Blocks {
    /// Each block's first instruction, and then the function's length.
    starts: Vec<usize>,
    dominators: Vec<usize>,
    frontiers: Vec<Vec<usize>>,
}

impl Blocks {
    pub fn new(length: usize, edges_into: impl Fn(usize) -> Vec<Edge>) -> Self {
        let mut starts = vec![0, length];
        for index in 1..length {
            let edges = edges_into(index);
            if edges != [Edge { from: index - 1, jumps: false }] {
                starts.extend(edges.iter().map(|edge| edge.from + 1).chain([index]));
            }
        }
        starts.sort_unstable();
        starts.dedup();
        let mut blocks = Self { starts, dominators: Vec::new(), frontiers: Vec::new() };
        let before = |block: usize| edges_into(blocks.starts[block]).iter().map(|edge| blocks.of(edge.from)).collect();
        let mut predecessors: Vec<Vec<usize>> = (0..blocks.len()).map(before).collect();
        let order = reverse_postorder(&mut predecessors);
        blocks.dominators = immediate_dominators(&predecessors, &order);
        blocks.frontiers = frontiers(&predecessors, &blocks.dominators);
        blocks
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn of(&self, index: usize) -> usize {
        self.starts.partition_point(|&start| start <= index) - 1
    }

    pub fn range(&self, block: usize) -> Range<usize> {
        self.starts[block]..self.starts[block + 1]
    }

    pub fn dominator(&self, block: usize) -> Option<usize> {
        Some(self.dominators[block]).filter(|&dominator| dominator != ROOT)
    }

    /// The blocks where values that these blocks define meet others.
    pub fn iterated_frontier(&self, mut pending: Vec<usize>) -> HashSet<usize> {
        let mut joins = HashSet::new();
        while let Some(block) = pending.pop() {
            pending.extend(self.frontiers[block].iter().filter(|&&join| joins.insert(join)));
        }
        joins
    }
}

/// Also makes the root a predecessor of each block from which the search had to start.
fn reverse_postorder(predecessors: &mut [Vec<usize>]) -> Vec<usize> {
    let mut successors = vec![Vec::new(); predecessors.len()];
    for (block, before) in predecessors.iter().enumerate() {
        before.iter().for_each(|&earlier| successors[earlier].push(block));
    }
    let (mut seen, mut order) = (vec![false; predecessors.len()], Vec::new());
    for start in 0..predecessors.len() {
        if std::mem::replace(&mut seen[start], true) {
            continue;
        }
        predecessors[start].push(ROOT);
        let mut path = vec![start];
        while let Some(&block) = path.last() {
            match successors[block].pop() {
                Some(next) if !std::mem::replace(&mut seen[next], true) => path.push(next),
                Some(_) => {}
                None => order.extend(path.pop()),
            }
        }
    }
    order.reverse();
    order
}

fn immediate_dominators(predecessors: &[Vec<usize>], order: &[usize]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    order.iter().zip(1..).for_each(|(&block, position)| positions[block] = position);
    let position = |block: usize| positions.get(block).copied().unwrap_or(0);
    let mut dominators: Vec<Option<usize>> = vec![None; order.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in order {
            let common = |mut first: usize, mut second: usize| {
                while first != second {
                    let later = if position(first) > position(second) { &mut first } else { &mut second };
                    *later = dominators[*later].unwrap_or(ROOT);
                }
                first
            };
            let placed =
                predecessors[block].iter().copied().filter(|&before| before == ROOT || dominators[before].is_some());
            let found = placed.reduce(common);
            changed |= std::mem::replace(&mut dominators[block], found) != found;
        }
    }
    dominators.into_iter().map(|dominator| dominator.unwrap_or(ROOT)).collect()
}

fn frontiers(predecessors: &[Vec<usize>], dominators: &[usize]) -> Vec<Vec<usize>> {
    let mut frontiers = vec![Vec::new(); dominators.len()];
    for (join, before) in predecessors.iter().enumerate().filter(|(_, before)| before.len() > 1) {
        for mut block in before.iter().copied() {
            while block != dominators[join] && block != ROOT && frontiers[block].last() != Some(&join) {
                frontiers[block].push(join);
                block = dominators[block];
            }
        }
    }
    frontiers
}
