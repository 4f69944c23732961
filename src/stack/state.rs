//! A call as DWARF expressions see it.

use std::cell::Cell;

use gimli::constants as dw;

use super::{Stack, call_sites, function_at, locate, nvidia};
use crate::address::{CodeAddress, Linked, Pointer};
use crate::expr::{EntryParameter, Evaluator, FrameState, Location, Missing};
use crate::isa::{RegisterId, Registers};
use crate::process::{Image, ThreadState};
use crate::symbols::dwarf::Die;

/// All that call frame rules need.
pub struct RegisterState<'a>(pub &'a Registers);

impl FrameState<'_> for RegisterState<'_> {
    fn register(&self, id: RegisterId) -> Location {
        Location::of_register(self.0.get(id))
    }
}

#[derive(Clone, Copy)]
pub struct CallState<'s, 'p> {
    pub stack: &'s Stack<'p>,
    pub call: usize,
}

impl<'p> CallState<'_, 'p> {
    pub fn evaluator<'a>(&'a self, image: &'p Image, steps: &'a Cell<usize>) -> Evaluator<'a, 'p> {
        Evaluator { thread: self.stack.thread, image, frame: self, owner: None, steps }
    }

    /// A host function that was stopped in its prologue or epilogue has other calls' leftovers
    /// where its variables are said to be.
    fn lacks_its_frame(&self, function: Die<'_>) -> bool {
        let call = &self.stack.calls[self.call];
        let (ThreadState::Host(_, cpu), CodeAddress::Pc(_)) = (self.stack.thread.state, call.pc) else { return false };
        let prologue_end = match &function.ranges()[..] {
            [code] => function.unit.lines().and_then(|lines| lines.prologue_end(code.clone())),
            _ => None,
        };
        let base = function.expression_at(dw::DW_AT_frame_base, None);
        let by_frame_pointer = base.is_some_and(|code| code.bytes() == [dw::DW_OP_reg0.0 + cpu.frame_pointer.0 as u8]);
        let outside = |(pointer, cfa): (u64, Pointer)| {
            !(call.registers.word(cpu.stack_pointer).unwrap_or(0)..cfa.address.0).contains(&pointer)
        };
        self.pc() < prologue_end
            || by_frame_pointer && call.registers.word(cpu.frame_pointer).zip(call.cfa).is_some_and(outside)
    }
}

impl<'p> FrameState<'p> for CallState<'_, 'p> {
    fn pc(&self) -> Option<Linked> {
        Some(locate(self.stack.thread.process, self.stack.calls[self.call].register_pc?)?.1)
    }

    fn register(&self, id: RegisterId) -> Location {
        let call = &self.stack.calls[self.call];
        match self.stack.thread.state {
            ThreadState::Nvidia(_) => nvidia::virtual_register(self.stack.thread, call, id),
            _ => Location::of_register(call.registers.get(id)),
        }
    }

    fn cfa(&self) -> Result<Pointer, Missing> {
        self.stack.calls[self.call].cfa.ok_or(Missing::OptimizedOut)
    }

    fn function(&self) -> Option<Die<'p>> {
        Some(function_at(self.stack.thread.process, self.stack.calls[self.call].register_pc?)?.1)
            .filter(|&function| !self.lacks_its_frame(function))
    }

    fn entry_value(&self, parameter: EntryParameter<'p>, steps: &Cell<usize>) -> Result<u128, Missing> {
        call_sites::entry_value(*self, parameter, steps)
    }
}
