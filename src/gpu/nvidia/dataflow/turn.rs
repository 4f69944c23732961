//! A loop, as the instructions of one turn.

use super::function::Function;
use crate::diagnose::dataflow::Loop;
use crate::isa::sass::{Formula, Instruction, Integer, Operation, Register, Sign, Source, Term, Writes};

pub struct Turn<'a> {
    function: &'a Function,
    /// In order.
    instructions: Vec<usize>,
    writes: Writes,
}

impl<'a> Turn<'a> {
    pub fn new(function: &'a Function, instructions: impl Iterator<Item = usize>) -> Self {
        let instructions = Vec::from_iter(instructions);
        let writes = instructions.iter().fold(Writes::NOTHING, |all, &index| all.union(function.code[index].changes()));
        Self { function, instructions, writes }
    }

    fn counts(&self, instruction: &Instruction, register: Register) -> bool {
        let Operation::Integer(Integer {
            destination,
            formula: Formula::Add | Formula::AddWide,
            terms,
            carries_in: [None, None],
            ..
        }) = instruction.operation
        else {
            return false;
        };
        let (own, others): (Vec<Term>, Vec<_>) =
            terms.iter().partition(|term| term.source == Source::Register(register));
        let is_fixed = |term: &Term| !matches!(term.source, Source::Register(other) if self.writes.may_write(other));
        destination == Some(register)
            && instruction.guard.is_none()
            && matches!(own[..], [Term { sign: Sign::Plain, .. }])
            && others.iter().all(is_fixed)
    }
}

impl Loop for Turn<'_> {
    fn has(&self, instruction: usize) -> bool {
        self.instructions.binary_search(&instruction).is_ok()
    }

    fn only_counts(&self, number: u32) -> bool {
        let mut registers = (0..u8::MAX).flat_map(|index| [Register::General(index), Register::Uniform(index)]);
        registers.find(|&register| u32::from(register) == number).is_some_and(|register| {
            let mut setters = self
                .instructions
                .iter()
                .map(|&index| &self.function.code[index])
                .filter(|it| it.changes().may_write(register));
            setters.all(|setter| self.counts(setter, register))
        })
    }
}
