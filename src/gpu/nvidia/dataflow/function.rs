//! One code section, decoded, with the ways between its instructions.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use crate::diagnose::dataflow::Edge;
use crate::isa::sass::{Callee, Flow, Instruction, Writes};

/// For each jump through a table, the indices that it can lead to.
pub type JumpTables = HashMap<usize, Vec<usize>>;

pub struct Function {
    pub code: Vec<Instruction>,
    pub tables: JumpTables,
    /// Instructions whose immediate the loader replaces. Even a dump's relocated image has 0 there.
    pub relocated: HashSet<usize>,
    /// Calls that do not return.
    pub last_calls: HashSet<usize>,
    /// The jumps and direct calls to each index.
    jumps_to: HashMap<usize, Vec<usize>>,
}

impl Function {
    pub fn new(code: Vec<Instruction>, tables: JumpTables, relocated: HashSet<usize>) -> Self {
        let mut function = Self { code, tables, relocated, last_calls: HashSet::new(), jumps_to: HashMap::new() };
        let jumps: Vec<_> =
            (0..function.code.len()).flat_map(|from| function.targets(from).map(move |to| (from, to))).collect();
        let mut callees = HashMap::new();
        for (from, to) in jumps {
            function.jumps_to.entry(to).or_default().push(from);
            if matches!(function.code[from].flow, Flow::Call(Callee::Relative(_))) && callees.len() < MOST_CALLEES {
                function.code[from].writes = *callees.entry(to).or_insert_with(|| function.written_from(to));
            }
        }
        function
    }

    /// What a subroutine of this section can write, such as the one for 64-bit division.
    fn written_from(&self, entry: usize) -> Writes {
        let (mut writes, mut seen, mut pending) = (Writes::NOTHING, HashSet::from([entry]), vec![entry]);
        while let Some(index) = pending.pop().filter(|_| writes != Writes::Unknown) {
            writes = if self.jumps_anywhere(index) { Writes::Unknown } else { writes.union(self.code[index].writes) };
            pending.extend(self.successors(index).filter(|&next| seen.insert(next)));
        }
        writes
    }

    pub fn jumps_anywhere(&self, index: usize) -> bool {
        self.code[index].flow == Flow::Branch { offset: None } && !self.tables.contains_key(&index)
    }

    fn targets(&self, index: usize) -> impl Iterator<Item = usize> {
        let listed = self.tables.get(&index).into_iter().flatten().copied();
        self.code[index].target(index).into_iter().chain(listed).filter(|&target| target < self.code.len())
    }

    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let next = Some(index + 1).filter(|&next| next < self.code.len() && self.can_fall_through(index));
        next.into_iter().chain(self.targets(index))
    }

    pub fn edges_into(&self, index: usize) -> impl Iterator<Item = Edge> {
        let above = index.checked_sub(1).filter(|&above| self.can_fall_through(above));
        let jumps = self.jumps_to.get(&index).into_iter().flatten().map(|&from| Edge { from, jumps: true });
        above.map(|from| Edge { from, jumps: false }).into_iter().chain(jumps)
    }

    /// Whether a lane at `end` has come from `start` by the instructions between them.
    pub fn is_straight(&self, start: usize, end: usize) -> bool {
        start < end
            && end < self.code.len()
            && (start + 1..=end).all(|index| self.edges_into(index).all(|edge| edge.from + 1 == index))
    }

    /// The instructions that a lane at `start` can come to, by the edges that it may take. It goes no further than an `end`.
    pub fn reach(
        &self,
        start: usize,
        may_take: impl Fn(Edge) -> bool,
        is_end: impl Fn(usize) -> bool,
    ) -> HashSet<usize> {
        let (mut seen, mut pending) = (HashSet::from([start]), vec![start]);
        while let Some(from) = pending.pop() {
            let next = Some(from + 1).filter(|&next| next < self.code.len() && self.can_fall_through(from));
            let edges = next.map(|to| (to, false)).into_iter().chain(self.targets(from).map(|to| (to, true)));
            let open =
                edges.filter(|&(to, jumps)| !is_end(from) && !seen.contains(&to) && may_take(Edge { from, jumps }));
            for to in Vec::from_iter(open.map(|(to, _)| to)) {
                pending.extend(seen.insert(to).then_some(to));
            }
        }
        seen
    }

    /// The spans of the backward jumps around an instruction. Any loop that it is in has one.
    pub fn loops_around(&self, index: usize) -> impl Iterator<Item = RangeInclusive<usize>> {
        let jumps = self.jumps_to.iter().flat_map(|(&to, sources)| sources.iter().map(move |&from| to..=from));
        jumps.filter(move |span| span.contains(&index))
    }

    pub fn diverts(&self, index: usize) -> bool {
        matches!(self.code[index].flow, Flow::Branch { .. } | Flow::Return | Flow::Exit)
    }

    fn can_fall_through(&self, index: usize) -> bool {
        let instruction = &self.code[index];
        !(self.diverts(index) || matches!(instruction.flow, Flow::Call(_)) && self.last_calls.contains(&index))
            || instruction.is_conditional()
    }
}

/// Calls of further subroutines are taken to write anything.
const MOST_CALLEES: usize = 64;
