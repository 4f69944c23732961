//! Static single assignment, built on demand: the node that a register holds at an instruction.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::Range;
use std::rc::Rc;

use super::dominators::{Blocks, Edge};
use super::graph::{Graph, Node, Op};

/// Values that are followed one from another, and in all. Past these a value is opaque.
const DEPTH: usize = 80;
const NODES: usize = 1 << 16;

/// One function of a vendor's code.
pub trait Machine: Sized {
    type Register: Copy + Eq + Hash + Into<u32>;
    type Writes;

    fn len(&self) -> usize;

    fn edges_into(&self, index: usize) -> Vec<Edge>;

    /// What these instructions may change.
    fn writes(&self, instructions: Range<usize>) -> Self::Writes;

    fn includes(writes: &Self::Writes, register: Self::Register) -> bool;

    /// What `register` holds after the instruction, which may write it. `None` where that is not followed.
    fn result(ssa: &Ssa<Self>, index: usize, register: Self::Register) -> Option<Node>;
}

/// A block, and the instruction in it before which a register is read.
type Place = (usize, usize);

pub struct Ssa<M: Machine> {
    pub machine: M,
    pub graph: Graph,
    blocks: Blocks,
    block_writes: Vec<M::Writes>,
    /// For each register, the blocks that start with a merge of it.
    joins: RefCell<HashMap<M::Register, Rc<HashSet<usize>>>>,
    results: RefCell<HashMap<(usize, M::Register), Node>>,
    held: RefCell<HashMap<(Place, M::Register), Node>>,
    merged: RefCell<HashMap<Node, M::Register>>,
    depth: Cell<usize>,
}

impl<M: Machine> Ssa<M> {
    /// The function is not empty.
    pub fn new(machine: M) -> Self {
        let blocks = Blocks::new(machine.len(), |index| machine.edges_into(index));
        let block_writes = (0..blocks.len()).map(|block| machine.writes(blocks.range(block))).collect();
        let (joins, results, held, merged, depth) = Default::default();
        Self { machine, graph: Graph::new(), blocks, block_writes, joins, results, held, merged, depth }
    }

    /// What `register` holds just before the instruction runs.
    pub fn before(&self, index: usize, register: M::Register) -> Node {
        self.held(self.blocks.of(index), index, register)
    }

    /// The values that a merge can take. Within a loop, they are those of the turn before.
    pub fn merged_values(&self, merge: Node) -> Vec<Node> {
        self.merged_along(merge, |_| true)
    }

    /// The same for a thread that can take only some edges.
    pub fn merged_along(&self, merge: Node, may_take: impl Fn(&Edge) -> bool) -> Vec<Node> {
        let register = self.merged.borrow().get(&merge).copied();
        let (Op::Merge { at, .. }, Some(register)) = (self.graph.op(merge), register) else { return Vec::new() };
        self.machine.edges_into(at).into_iter().filter(may_take).map(|edge| self.along(edge, register)).collect()
    }

    /// What `register` holds for a thread that takes this edge.
    pub fn along(&self, edge: Edge, register: M::Register) -> Node {
        self.held(self.blocks.of(edge.from), edge.from + usize::from(!edge.jumps), register)
    }

    /// The first instruction of each block that every way to `index` goes through, from the nearest back.
    pub fn dominators(&self, index: usize) -> impl Iterator<Item = usize> {
        let blocks = std::iter::successors(Some(self.blocks.of(index)), |&block| self.blocks.dominator(block));
        blocks.map(|block| self.blocks.range(block).start)
    }

    /// Whether every way to the instruction at `later` goes through the one at `index`.
    pub fn dominates(&self, index: usize, later: usize) -> bool {
        let start = self.blocks.range(self.blocks.of(index)).start;
        (start != self.blocks.range(self.blocks.of(later)).start || index <= later)
            && self.dominators(later).any(|it| it == start)
    }

    fn held(&self, block: usize, end: usize, register: M::Register) -> Node {
        let known = self.held.borrow().get(&((block, end), register)).copied();
        known.unwrap_or_else(|| {
            let node = self.up_from(block, end, register);
            self.held.borrow_mut().insert(((block, end), register), node);
            node
        })
    }

    /// Looks at the block's instructions before `end`, and then at its dominators.
    fn up_from(&self, mut block: usize, mut end: usize, register: M::Register) -> Node {
        let joins = self.joins_of(register);
        loop {
            let start = self.blocks.range(block).start;
            let sets = |&index: &usize| M::includes(&self.machine.writes(index..index + 1), register);
            if M::includes(&self.block_writes[block], register)
                && let Some(setter) = (start..end).rfind(sets)
            {
                return self.result(setter, register);
            }
            let Some(dominator) = self.blocks.dominator(block) else {
                // What a register holds at an entry is told apart from what the first instruction leaves there.
                return self.graph.node(Op::Merge { at: start, register: register.into() });
            };
            if joins.contains(&block) {
                let merge = self.graph.node(Op::Merge { at: start, register: register.into() });
                self.merged.borrow_mut().insert(merge, register);
                return merge;
            }
            end = match self.machine.edges_into(start)[..] {
                [Edge { from, jumps: true }] => from,
                _ => self.blocks.range(dominator).end,
            };
            block = dominator;
        }
    }

    fn joins_of(&self, register: M::Register) -> Rc<HashSet<usize>> {
        let mut joins = self.joins.borrow_mut();
        let found = joins.entry(register).or_insert_with(|| {
            let defines = |&block: &usize| {
                self.blocks.dominator(block).is_none() || M::includes(&self.block_writes[block], register)
            };
            Rc::new(self.blocks.iterated_frontier((0..self.blocks.len()).filter(defines).collect()))
        });
        found.clone()
    }

    fn result(&self, index: usize, register: M::Register) -> Node {
        if let Some(&known) = self.results.borrow().get(&(index, register)) {
            return known;
        }
        let depth = self.depth.replace(self.depth.get() + 1);
        let followed = (depth < DEPTH && self.graph.len() < NODES).then(|| M::result(self, index, register)).flatten();
        self.depth.set(depth);
        let node = followed.unwrap_or_else(|| self.graph.node(Op::Opaque { at: index, register: register.into() }));
        self.results.borrow_mut().insert((index, register), node);
        node
    }
}
