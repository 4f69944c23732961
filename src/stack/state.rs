//! A call as DWARF expressions see it.

use std::cell::Cell;

use gimli::constants as dw;

use super::call_sites::{Function, Site, describes, tail_call_chains};
use super::{Processor, Stack, Trust, function_at, locate};
use crate::address::{Address, CodeAddress, Linked, Pointer};
use crate::expr::{EntryParameter, Evaluator, FrameState, Held, Location, Missing};
use crate::isa::{Register, RegisterId};
use crate::process::Image;
use crate::symbols::dwarf::Die;

#[derive(Clone, Copy)]
pub struct CallState<'s, 'p> {
    stack: &'s Stack<'p>,
    call: usize,
}

impl<'p> Stack<'p> {
    pub fn state(&self, call: usize) -> CallState<'_, 'p> {
        CallState { stack: self, call }
    }
}

impl<'p> CallState<'_, 'p> {
    pub fn evaluator<'a>(&'a self, image: &'p Image, steps: &'a Cell<usize>) -> Evaluator<'a, 'p> {
        Evaluator { thread: self.stack.thread, image, frame: self, owner: None, steps }
    }

    /// A host function that was stopped in its prologue or epilogue has other calls' leftovers
    /// where its variables are said to be.
    fn lacks_its_frame(&self, function: Die<'_>) -> bool {
        let call = &self.stack.calls[self.call];
        let (Some(cpu), CodeAddress::Pc(_)) = (self.stack.cpu(), call.pc) else { return false };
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

    /// The value that the caller's call site gives a parameter, if that call certainly led here.
    fn passed_value(&self, parameter: EntryParameter<'p>, steps: &Cell<usize>) -> Option<Result<u128, Missing>> {
        let (stack, process) = (self.stack, self.stack.thread.process);
        let callee = Some(&stack.calls[self.call]).filter(|callee| !callee.callers_left_out)?;
        let caller = stack.calls.get(self.call + 1).filter(|caller| !caller.trust.is_guess())?;
        let (site, function) = (Site::of(process, caller)?, Function::at(process, callee.pc)?);
        let caller = stack.state(self.call + 1);
        // A function that can jump back into itself may have been entered again with other values.
        if !caller.has_called(function, site, steps) || !tail_call_chains(process, function, function)?.is_empty() {
            return None;
        }
        let argument = site.die.children().find(|&argument| describes(argument, parameter))?;
        let name =
            [dw::DW_AT_call_value, dw::DW_AT_GNU_call_site_value].into_iter().find(|&name| argument.has(name))?;
        Some(caller.evaluator(site.image, steps).attribute_value(argument, name))
    }

    /// Whether the call that this one made at `site` certainly entered `function`.
    fn has_called(&self, function: Function<'p>, site: Site<'p>, steps: &Cell<usize>) -> bool {
        let process = self.stack.thread.process;
        if site.origin().is_some() {
            return site.calls(function) || site.target(process).is_some_and(|target| target.die == function.die);
        }
        let evaluator = self.evaluator(site.image, steps);
        let names = [dw::DW_AT_call_target, dw::DW_AT_GNU_call_site_target];
        let target = names.into_iter().find_map(|name| evaluator.attribute_value(site.die, name).ok());
        target
            .and_then(|target| Function::at(process, CodeAddress::Pc(Address(target as u64))))
            .is_some_and(|target| target.die == function.die)
    }
}

/// Where a thread stopped, no register is dead. What is missing of one was not saved.
fn saved_register(register: Option<&Register>) -> Location {
    const WIDEST_VECTOR: usize = 256;
    match register {
        Some(Register::Wide(bytes)) => {
            let unsaved = std::iter::repeat(Err(Missing::NotInDump));
            Held::new(bytes.iter().copied().map(Ok).chain(unsaved).take(WIDEST_VECTOR)).into()
        }
        Some(_) => Location::of_register(register),
        None => Location::Missing(Missing::NotInDump),
    }
}

impl<'p> FrameState<'p> for CallState<'_, 'p> {
    fn pc(&self) -> Option<Linked> {
        Some(locate(self.stack.thread.process, self.stack.calls[self.call].register_pc?)?.1)
    }

    fn register(&self, id: RegisterId) -> Location {
        let call = &self.stack.calls[self.call];
        match self.stack.processor {
            Processor::Gpu(gpu, lane) => gpu.register(self.stack.thread.process, lane, call, id),
            Processor::Host(_) if call.trust == Trust::Context => saved_register(call.registers.get(id)),
            Processor::Host(_) | Processor::Gone => Location::of_register(call.registers.get(id)),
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
        self.passed_value(parameter, steps).unwrap_or(Err(Missing::OptimizedOut))
    }
}
