//! Which of a kernel's pointers an address was made from, by adding offsets to it.
//!
//! Only the high half is followed. It goes back through every way into the instruction, and must come from a constant on each.

use std::collections::{BTreeSet, HashSet};

use super::arithmetic::Formula;
use super::constants::Source;
use super::{Known, KnownValues, Paths, Register};

/// Instructions visited for one address.
const STEPS: usize = 1 << 16;
/// Values that are made one from another.
const DEPTH: usize = 64;

/// Offsets in constant bank 0.
type Origins = BTreeSet<u32>;

impl Paths {
    /// The offsets in constant bank 0 of the pointers' high halves, one of which the faulting address was made from.
    /// `None` if it can come from elsewhere, such as a pointer in memory.
    pub fn origins(&self, is_high_half: &dyn Fn(u32) -> bool) -> Option<Origins> {
        let (code, fault) = self.code();
        let address = code[fault].memory_access()?.address;
        let mut trace = Trace { paths: self, is_high_half, open: Vec::new(), steps: 0 };
        let halves = [address.base, address.uniform].map(|operand| Some((Source::Register(operand?.high?), 0)));
        trace.sum(halves.into_iter().flatten(), fault).filter(|origins| !origins.is_empty())
    }
}

struct Trace<'a> {
    paths: &'a Paths,
    is_high_half: &'a dyn Fn(u32) -> bool,
    /// The values being traced. A pointer that a loop advances leads back to itself.
    open: Vec<(Register, usize)>,
    steps: usize,
}

impl Trace<'_> {
    /// One term of a sum is the pointer, and the others are offsets.
    fn sum(&mut self, terms: impl IntoIterator<Item = (Source, u8)>, index: usize) -> Option<Origins> {
        let mut pointers = terms.into_iter().filter_map(|(source, word)| self.source(source, word, index));
        pointers.next().filter(|_| pointers.next().is_none())
    }

    fn source(&mut self, source: Source, word: u8, index: usize) -> Option<Origins> {
        match source {
            Source::Register(register) => self.before(register.plus(word), index),
            Source::Constant { bank: 0, address } => {
                let code = self.paths.code().0;
                self.steps += if address.base.is_some() { code.len() / 16 } else { 0 };
                let offset = address.evaluate(|register| match KnownValues::before(code, index).get(register)? {
                    Known::Immediate { value, .. } => Some(value),
                    Known::Constant { .. } => None,
                })?;
                let offset = u32::try_from(offset + 4 * u64::from(word)).ok()?;
                (self.is_high_half)(offset).then(|| Origins::from([offset]))
            }
            _ => None,
        }
    }

    /// What `register` holds just before `index` runs.
    fn before(&mut self, register: Register, index: usize) -> Option<Origins> {
        if self.open.contains(&(register, index)) {
            return Some(Origins::new());
        }
        if self.open.len() >= DEPTH {
            return None;
        }
        let setters = self.setters(register, index)?;
        self.open.push((register, index));
        let all: Option<Vec<_>> = setters.into_iter().map(|setter| self.result(register, setter)).collect();
        self.open.pop();
        Some(all?.into_iter().flatten().collect())
    }

    /// The instructions whose result `register` can hold at `index`.
    fn setters(&mut self, register: Register, index: usize) -> Option<Vec<usize>> {
        let code = self.paths.code().0;
        let (mut setters, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![index]);
        while let Some(at) = pending.pop() {
            self.steps += 1;
            let sources: Vec<_> = self.paths.sources(at).collect();
            if self.steps >= STEPS || at == 0 || sources.is_empty() {
                return None;
            }
            for (source, jumped) in sources.into_iter().filter(|&source| seen.insert(source)) {
                // On the way into its callee, a call has changed nothing yet.
                let sets = !jumped && code[source].changes().may_write(register);
                setters.extend(sets.then_some(source));
                if !sets || !self.paths.ran_with_fault(source) && code[source].guard().is_some() {
                    pending.push(source);
                }
            }
        }
        Some(setters)
    }

    fn result(&mut self, register: Register, setter: usize) -> Option<Origins> {
        let instruction = self.paths.code().0[setter];
        if let Some(copy) = instruction.as_move() {
            let word = (0..copy.count).find(|&word| copy.destination.plus(word) == register)?;
            return self.source(copy.source, word, setter);
        }
        let sum = instruction.as_sum()?;
        match sum.formula {
            Formula::MultiplyWide { operands: [_, _, addend], .. } if register == sum.destination.plus(1) => {
                self.source(addend, 1, setter)
            }
            Formula::Add(terms) => self.sum(terms.map(|term| (term, 0)), setter),
            Formula::Multiply([term, Source::Immediate(1), addend]) => self.sum([(term, 0), (addend, 0)], setter),
            Formula::Multiply([_, _, addend]) | Formula::Shift { addend, .. } => self.source(addend, 0, setter),
            _ => None,
        }
    }
}
