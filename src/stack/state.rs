//! A call as DWARF expressions see it.

use std::cell::Cell;

use super::{Stack, call_sites, function_at, locate, nvidia};
use crate::address::{Linked, Pointer};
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
    }

    fn entry_value(&self, parameter: EntryParameter<'p>, steps: &Cell<usize>) -> Result<u128, Missing> {
        call_sites::entry_value(*self, parameter, steps)
    }
}
