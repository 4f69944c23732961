//! The stacks that have been seen, as a tree that grows from the innermost frame outward.
//!
//! A stack's frames are added side by side, so the next walk finds them in a few cache lines, and can load them all at once.

use crate::cfi::Rule;
use crate::format::{Digest, Item};

const NODES: usize = 1 << 15;
const BRANCHES: usize = 1 << 16;
/// Slots that a search for a branch tries.
const PROBES: usize = 8;

/// A position in the tree. The root is no frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NodeId(u16);

pub const ROOT: NodeId = NodeId(0);

pub struct Node {
    pub pc: usize,
    pub rule: Rule,
    /// The stack that ends here, if it has been stored.
    pub item: Item,
    callee: NodeId,
}

pub struct CallTree {
    /// One more, so that each has a next.
    nodes: [Node; NODES + 1],
    /// The nodes that do not follow their callee.
    branches: [NodeId; BRANCHES],
    last: u16,
}

impl CallTree {
    #[inline(always)]
    pub fn node(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[usize::from(id.0) % NODES]
    }

    /// The frames from `outermost` inward.
    pub fn path(&self, outermost: NodeId) -> impl Iterator<Item = usize> {
        let ids = core::iter::successors(Some(outermost), |id| Some(self.nodes[usize::from(id.0)].callee));
        ids.take_while(|&id| id != ROOT).map(|id| self.nodes[usize::from(id.0)].pc)
    }

    pub fn has_room_for(&self, frames: usize) -> bool {
        usize::from(self.last) + frames < NODES
    }

    #[cold]
    pub fn clear(&mut self) {
        self.nodes[..=usize::from(self.last)].iter_mut().for_each(|node| node.pc = 0);
        self.branches.fill(ROOT);
        self.last = 0;
    }

    /// The node for a return address above `callee`, which is not 0. `rule` is asked for a new one.
    #[inline(always)]
    pub fn caller(&mut self, callee: NodeId, pc: usize, rule: impl FnOnce() -> Rule) -> NodeId {
        let next = &self.nodes[usize::from(callee.0) % NODES + 1];
        if next.pc == pc && next.callee == callee { NodeId(callee.0 + 1) } else { self.branch(callee, pc, rule) }
    }

    #[inline(never)]
    fn branch(&mut self, callee: NodeId, pc: usize, rule: impl FnOnce() -> Rule) -> NodeId {
        let first = Digest::default().with_pair(pc as u64, callee.0.into()).0 as usize;
        let is_it = |node: &Node| node.pc == pc && node.callee == callee;
        let mut slots = (0..PROBES).map(|probe| first.wrapping_add(probe) % BRANCHES);
        let slot =
            slots.find(|&slot| self.branches[slot] == ROOT || is_it(&self.nodes[usize::from(self.branches[slot].0)]));
        if let Some(known) = slot.map(|slot| self.branches[slot]).filter(|&id| id != ROOT) {
            return known;
        }
        if callee.0 != self.last {
            self.branches[slot.unwrap_or(first % BRANCHES)] = NodeId(self.last + 1);
        }
        self.last += 1;
        self.nodes[usize::from(self.last)] = Node { pc, rule: rule(), item: Item::NONE, callee };
        NodeId(self.last)
    }
}
