//! Where a function keeps its caller's registers, read from its code.
//!
//! Upstream LLVM emits no unwind rules for AMD GPUs. It does save registers only in a function's
//! first block, leaves the copies alone, and restores them in the straight code before a return.

use std::collections::BTreeMap;

use super::decode::{Lanes, Operation, instructions};
use super::{FIRST_ACCUMULATOR, FRAME_POINTER, Generation, LINK, SCALARS, STACK_POINTER};

/// Keeps the stack pointer's first value in a frame that is realigned.
const BASE_POINTER: u8 = 34;

/// Where the caller's value of a scalar register is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Scalar(u8),
    Lane(u16, u8),
    Lost,
}

/// Where the caller's value of a vector register is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorHome {
    /// At a stack address, plus bytes per lane.
    Stack(StackAddress, i32),
    Vector(u16),
    Lost,
}

/// A value computed from the stack pointer on entry: `(entry + before & mask) + after`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackAddress {
    before: u32,
    mask: u32,
    after: u32,
}

impl StackAddress {
    const ENTRY: Self = Self { before: 0, mask: u32::MAX, after: 0 };

    pub fn given(self, entry: u32) -> u32 {
        (entry.wrapping_add(self.before) & self.mask).wrapping_add(self.after)
    }

    fn is_realigned(self) -> bool {
        self.mask != u32::MAX
    }
}

/// The state of a function's frame at one instruction. Registers that it does not list are in place.
#[derive(Debug)]
pub struct Frame {
    pub scalars: BTreeMap<u8, Home>,
    pub vectors: BTreeMap<u16, (VectorHome, Lanes)>,
    addresses: BTreeMap<u8, StackAddress>,
    exec: Lanes,
}

impl Frame {
    /// The frame just before the instruction at `offset` in a function's code, if one starts there.
    pub fn at(generation: Generation, code: &[u8], offset: usize) -> Option<Self> {
        let mut frame = Self {
            scalars: BTreeMap::new(),
            vectors: BTreeMap::new(),
            addresses: [(STACK_POINTER, StackAddress::ENTRY)].into(),
            exec: Lanes::Active,
        };
        let (mut in_first_block, mut aligned, mut calls) = (true, offset == code.len(), false);
        let mut current_block = Vec::new();
        for (start, operation) in instructions(generation, code) {
            aligned |= start == offset;
            calls |= operation == Some(Operation::Call) && (start < offset || !in_first_block);
            match operation.filter(|_| start < offset) {
                Some(Operation::Branch) => {
                    in_first_block = false;
                    current_block.clear();
                }
                Some(operation) if in_first_block => {
                    frame.save(operation);
                    frame.follow(operation);
                }
                Some(operation) => current_block.push(operation),
                None => {}
            }
        }
        if calls && !in_first_block {
            frame.follow(Operation::Call);
        }
        current_block.into_iter().for_each(|operation| frame.follow(operation));
        aligned.then_some(frame)
    }

    pub fn home(&self, register: u8) -> Home {
        self.scalars.get(&register).copied().unwrap_or(Home::Scalar(register))
    }

    /// A scalar register, and what to subtract from it to get the stack pointer on entry.
    pub fn entry_stack_pointer(&self) -> Option<(u8, u32)> {
        let exact = |register: u8| {
            let address = self.addresses.get(&register).filter(|address| !address.is_realigned())?;
            Some((register, address.after))
        };
        // The stack pointer comes last because `alloca` moves it.
        let has_frame_pointer = self.addresses.contains_key(&FRAME_POINTER);
        exact(FRAME_POINTER).or(exact(BASE_POINTER).filter(|_| has_frame_pointer)).or(exact(STACK_POINTER))
    }

    /// What a register that points into the frame holds, unless `alloca` has moved the stack pointer.
    pub fn expected(&self, register: u8, stack_pointer: u32) -> Option<u32> {
        let step = self.addresses.get(&STACK_POINTER).filter(|address| !address.is_realigned())?.after;
        Some(self.addresses.get(&register)?.given(stack_pointer.checked_sub(step)?))
    }

    /// The register whose caller's value is at `home`.
    fn owner(&self, home: Home) -> Option<u8> {
        let moved = self.scalars.iter().find(|entry| *entry.1 == home).map(|entry| *entry.0);
        moved.or(match home {
            Home::Scalar(register) if (LINK..SCALARS).contains(&register) && register != STACK_POINTER => {
                Some(register).filter(|register| !self.scalars.contains_key(register))
            }
            _ => None,
        })
    }

    fn relocate(&mut self, from: Home, to: Home) {
        if let Some(owner) = self.owner(from) {
            self.scalars.insert(owner, to);
        }
    }

    /// What an instruction means in the prologue only.
    fn save(&mut self, operation: Operation) {
        match operation {
            Operation::SetExec(lanes) => self.exec = lanes,
            Operation::WriteLane { vector, lane, from } => self.relocate(Home::Scalar(from), Home::Lane(vector, lane)),
            Operation::Move { to, from: from @ (FRAME_POINTER | BASE_POINTER) } if to != STACK_POINTER => {
                self.relocate(Home::Scalar(from), Home::Scalar(to));
            }
            // It is on its way to memory, where it is not followed.
            Operation::Broadcast { from } => self.relocate(Home::Scalar(from), Home::Lost),
            Operation::Store { vector, base, offset } => {
                let slot = self.addresses.get(&base).map(|&base| VectorHome::Stack(base, offset));
                self.save_vector(vector, slot.unwrap_or(VectorHome::Lost));
            }
            Operation::CopyVector { to, from } => self.save_vector(from, VectorHome::Vector(to)),
            _ => {}
        }
    }

    fn save_vector(&mut self, vector: u16, home: VectorHome) {
        let callee_saved = match vector.checked_sub(FIRST_ACCUMULATOR) {
            Some(accumulator) => accumulator >= 32,
            None => (40..256).contains(&vector) && vector / 8 % 2 == 1,
        };
        if callee_saved {
            self.vectors.entry(vector).or_insert((home, self.exec));
        }
    }

    /// What an instruction means anywhere.
    fn follow(&mut self, operation: Operation) {
        let address = |register: u8| self.addresses.get(&register).copied();
        let (to, value) = match operation {
            Operation::Move { to, from } => (to, address(from)),
            Operation::Add { to, from, amount } => {
                (to, address(from).map(|sum| StackAddress { after: sum.after.wrapping_add(amount), ..sum }))
            }
            Operation::And { to, from, mask } => {
                let plain = address(from).filter(|sum| !sum.is_realigned());
                (to, plain.map(|sum| StackAddress { before: sum.after, mask, after: 0 }))
            }
            Operation::ReadLane { to, .. } => (to, None),
            Operation::Call => {
                [LINK, LINK + 1].into_iter().for_each(|half| self.relocate(Home::Scalar(half), Home::Lost));
                return;
            }
            _ => return,
        };
        match operation {
            Operation::ReadLane { vector, lane, .. } => self.relocate(Home::Lane(vector, lane), Home::Scalar(to)),
            Operation::Move { from, .. } if self.home(to) == Home::Scalar(from) => {
                self.scalars.remove(&to);
            }
            // The caller's value is overwritten where it still was.
            _ if matches!(to, LINK..=FRAME_POINTER) => self.relocate(Home::Scalar(to), Home::Lost),
            _ => {}
        }
        match value {
            Some(value) => self.addresses.insert(to, value),
            None => self.addresses.remove(&to),
        };
    }
}
