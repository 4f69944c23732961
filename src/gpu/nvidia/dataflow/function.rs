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
    /// The instructions that do more than fall through to the next, in order.
    forks: Vec<usize>,
}

/// Some of a function's instructions.
pub struct Region(Vec<bool>);

impl Region {
    pub fn contains(&self, index: usize) -> bool {
        self.0.get(index) == Some(&true)
    }
}

impl Function {
    pub fn new(code: Vec<Instruction>, tables: JumpTables, relocated: HashSet<usize>) -> Self {
        let forks = (0..code.len()).filter(|&index| code[index].flow != Flow::FallsThrough).collect();
        let mut function =
            Self { code, tables, relocated, forks, last_calls: HashSet::new(), jumps_to: HashMap::new() };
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

    /// The instructions that a lane at `start` can come to, by the edges that it may take. It goes no further than `end`.
    /// This is asked for each lane, so straight code is passed over in one step.
    pub fn reach(&self, start: usize, may_take: impl Fn(Edge) -> bool, end: Option<usize>) -> Region {
        let (mut seen, mut pending) = (vec![false; self.code.len()], vec![start]);
        while let Some(first) = pending.pop() {
            if seen.get(first) != Some(&false) {
                continue;
            }
            let fork = self.forks.get(self.forks.partition_point(|&fork| fork < first)).copied();
            let from = fork.into_iter().chain(end.filter(|&end| end >= first)).min().unwrap_or(seen.len() - 1);
            let is_new = !seen[from];
            seen[first..=from].fill(true);
            if is_new && Some(from) != end {
                let next = Some((from + 1, false)).filter(|_| self.can_fall_through(from));
                let edges = next.into_iter().chain(self.targets(from).map(|to| (to, true)));
                pending.extend(edges.filter(|&(_, jumps)| may_take(Edge { from, jumps })).map(|(to, _)| to));
            }
        }
        Region(seen)
    }

    pub fn forks(&self) -> impl Iterator<Item = usize> {
        self.forks.iter().copied()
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
