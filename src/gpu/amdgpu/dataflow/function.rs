//! One function, decoded, with the ways between its instructions.

use std::collections::BTreeSet;

use super::entry::Entry;
use crate::diagnose::dataflow::Edge;
use crate::isa::amdgcn::Generation;
use crate::isa::amdgcn::instruction::{Effect, Flow, Instruction, Taken, Writes};

pub struct Function {
    /// The first stands for the launch or the call, which sets every register.
    pub code: Vec<Instruction>,
    /// Of each instruction after that one.
    offsets: Vec<usize>,
    /// Only those from code that can be reached.
    pub edges: Vec<Vec<Edge>>,
    /// Only a kernel has one.
    pub entry: Option<Entry>,
    pub lanes: u32,
}

impl Function {
    /// `None` unless all of its control flow is known. The branches `not_taken` are left out.
    pub fn decode(
        generation: Generation,
        lanes: u32,
        bytes: &[u8],
        entry: Option<Entry>,
        not_taken: &[usize],
    ) -> Option<Self> {
        let start = Instruction { size: 0, writes: Writes::EVERYTHING, flow: Flow::Next, effect: Effect::Other };
        let (mut code, mut offsets, mut offset) = (vec![start], Vec::new(), 0);
        while offset < bytes.len() {
            let mut instruction = Instruction::decode(generation, lanes, &bytes[offset..])?;
            if not_taken.contains(&code.len()) {
                instruction.flow = Flow::Next;
            }
            offsets.push(offset);
            offset += instruction.size;
            code.push(instruction);
        }
        let mut function = Self { edges: vec![Vec::new(); code.len()], code, offsets, entry, lanes };
        let mut pending = vec![0];
        while let Some(from) = pending.pop() {
            for (to, jumps) in function.successors(from)?.into_iter().flatten() {
                pending.extend(function.edges[to].is_empty().then_some(to));
                function.edges[to].push(Edge { from, jumps });
            }
        }
        Some(function)
    }

    fn successors(&self, index: usize) -> Option<[Option<(usize, bool)>; 2]> {
        let next = Some((index + 1, false)).filter(|_| index + 1 < self.code.len());
        Some(match self.code[index].flow {
            Flow::Next => [next, None],
            Flow::Branch { offset, taken } => {
                let target = (self.offset_of(index) + self.code[index].size).checked_add_signed(offset as isize)?;
                [next.filter(|_| taken != Taken::Always), Some((self.index_at(target)?, true))]
            }
            Flow::End => [None; 2],
            Flow::Unknown => return None,
        })
    }

    pub fn index_at(&self, offset: usize) -> Option<usize> {
        self.offsets.binary_search(&offset).ok().map(|position| position + 1)
    }

    pub fn offset_of(&self, index: usize) -> usize {
        self.offsets[index - 1]
    }

    /// The instructions that can have run before `index`, back to those that `is_far_enough`.
    pub fn leading_to(&self, index: usize, is_far_enough: impl Fn(&Instruction) -> bool) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![index]);
        while let Some(later) = pending.pop() {
            let earlier = self.edges[later].iter().map(|edge| edge.from);
            pending.extend(earlier.filter(|&from| !is_far_enough(&self.code[from]) && found.insert(from)));
        }
        found
    }
}
