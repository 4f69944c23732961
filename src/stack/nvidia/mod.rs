//! Unwinds an NVIDIA lane. The driver records the callers; call frame rules restore their registers.

mod code;
mod stop;
mod variables;

use std::cell::Cell;
use std::collections::HashMap;

pub use code::Code;
pub use stop::{ASSERT, Stop, Stops, with_remains};
pub use variables::{kernel_parameters, named_registers, virtual_register};

use super::state::RegisterState;
use super::{Call, Trust, Walk};
use crate::address::{Address, CodeAddress, Linked};
use crate::dump::nvidia::Lane;
use crate::expr::{Evaluator, FrameRules};
use crate::isa::Registers;
use crate::isa::sass::Register;
use crate::limits;
use crate::process::{Process, Thread};
use crate::symbols::{Symbol, demangle};
use crate::warning::Code as WarningCode;

const STACK_POINTER: Register = Register::General(1);

pub fn walk<'p>(thread: Thread<'p>, lane: Lane<'p>, stop: Stop) -> Walk {
    let (process, pc) = (thread.process, lane.pc());
    let mut walker = Walker::new(process, lane.warp.device().sm);
    let place = if let Stop::Fault(_) = stop { CodeAddress::Pc(pc) } else { stop.place(pc) };
    let innermost = Call::new(place, Trust::Context, variables::registers_of(lane));
    let asserted = matches!(stop, Stop::Assert(_));
    let register_pc = Some(if asserted { place } else { CodeAddress::Pc(pc) });
    let mut calls = vec![Call { register_pc, trapped: stop == Stop::Trap, ..innermost }];
    let recorded = lane.callers().into_iter().take(limits::FRAMES).take_while(|&address| walker.follows_call(address));
    calls
        .extend(recorded.map(|address| Call::new(CodeAddress::Return(address), Trust::Recorded, Registers::default())));
    if asserted {
        // The driver's handler never returns, so it has not restored even the registers that calls preserve.
        calls[0].registers = calls[0].registers.filtered(|id| id == variables::id_of(STACK_POINTER));
    }
    walker.restore_registers(thread, &mut calls);
    if let Stop::Fault(fault) = stop {
        calls = walker.back_to_fault(fault, calls);
    }
    walker.finish(calls)
}

/// The stack of a warp that exited after its fault, of which only the multiprocessor knows.
pub fn walk_exited(process: &Process) -> Walk {
    let fault = process
        .nvidia
        .iter()
        .find_map(|dump| dump.faults.iter().find_map(|fault| Some((fault.pc?, dump.devices[fault.device].sm))));
    fault.map_or_else(Walk::default, |(pc, sm)| {
        Walker::new(process, sm).finish(vec![gone(CodeAddress::Pc(pc), Trust::ErrorPc)])
    })
}

/// A call of which no register is known.
fn gone(pc: CodeAddress, trust: Trust) -> Call {
    Call { register_pc: None, ..Call::new(pc, trust, Registers::default()) }
}

struct Walker<'p> {
    process: &'p Process,
    sm: u32,
    broke_off: Option<(WarningCode, String)>,
}

impl<'p> Walker<'p> {
    fn new(process: &'p Process, sm: u32) -> Self {
        Self { process, sm, broke_off: None }
    }

    fn code(&self, pc: CodeAddress) -> Option<Code<'p>> {
        Code::at(self.process, pc.for_lookup(), self.sm)
    }

    fn function(&self, pc: CodeAddress) -> Option<Symbol<'p>> {
        self.code(pc)?.function(pc.for_lookup())
    }

    fn name(&self, pc: CodeAddress) -> String {
        let symbol = self.code(pc).and_then(|code| code.module.function_symbol(Linked(pc.for_lookup().0)));
        let name = symbol.map_or_else(|| pc.address().to_string(), |symbol| demangle::function(&symbol));
        crate::symbols::spelling::elide_templates(&name, 0, "")
    }

    /// Optimised code can mislead the driver, which then records addresses that no call returns to.
    fn follows_call(&self, address: Address) -> bool {
        self.code(CodeAddress::Return(address)).is_some_and(|code| code.follows_call(address))
    }

    fn only_caller(&self, callee: &Call) -> Option<Call> {
        let address = self.code(callee.pc)?.only_call_of(self.function(callee.pc)?)?;
        Some(gone(CodeAddress::Return(address), Trust::Cfi))
    }

    /// Variables are the only use for a caller's registers, so this needs DWARF.
    fn restore_registers(&self, thread: Thread<'p>, calls: &mut [Call]) -> Option<()> {
        let mut rules = HashMap::new();
        for index in 0..calls.len().min(limits::REPORTED_FRAMES) {
            let (pc, registers) = (calls[index].register_pc?, calls[index].registers.clone());
            let code = self.code(pc).filter(|code| code.module.has_dwarf())?;
            let address = Linked(pc.for_lookup().0);
            let rules = rules
                .entry(pc)
                .or_insert_with(|| FrameRules::at(&code.module.frame_tables().program_at(address)?, address));
            let (frame, steps) = (RegisterState(&registers), Cell::new(0));
            let evaluator = Evaluator { thread, image: code.image, frame: &frame, owner: None, steps: &steps };
            let cfa = rules.as_ref()?.cfa(&evaluator).ok()?;
            calls[index].cfa = Some(cfa);
            let caller = calls.get_mut(index + 1)?;
            caller.registers = rules.as_ref()?.unwind(&evaluator, cfa, Registers::default()).registers;
            variables::set(&mut caller.registers, STACK_POINTER, cfa.address.0 as u32);
        }
        Some(())
    }

    /// Turns the lane's present calls into those at the time of the fault.
    fn back_to_fault(&mut self, fault: Address, mut present: Vec<Call>) -> Vec<Call> {
        let start = |call: &Call| self.function(call.pc).map(|function| function.address());
        let starts: Vec<_> = present.iter().map(start).collect();
        let (mut calls, stopped_in) = (Vec::<Call>::new(), present[0].pc);
        let mut next = Some(gone(CodeAddress::Pc(fault), Trust::ErrorPc));
        while let Some(call) = next.filter(|_| calls.len() < limits::NESTING) {
            if let Some(index) = starts.iter().position(|&other| other == start(&call)) {
                (present[index].pc, present[index].trust) = (call.pc, call.trust);
                let left = calls.first().map(|first| self.name(first.pc));
                calls.extend(present.drain(index..));
                self.broke_off = left.map(|left| {
                    let why = format!("the thread had returned from {left} when it was stopped, so the variables there are gone and no caller was recorded; the one shown is the only call in the module");
                    (WarningCode::CallersLost, why)
                });
                return calls;
            }
            next = self.only_caller(&call);
            calls.push(call);
        }
        let (left, reached) = (self.name(calls[0].pc), self.name(stopped_in));
        let why = format!(
            "the thread had run on from {left} to {reached} when it was stopped, so callers and variables are lost"
        );
        self.broke_off = Some((WarningCode::CallersLost, why));
        calls
    }

    fn is_kernel(&self, call: &Call) -> bool {
        self.function(call.pc).is_none_or(|function| function.is_cuda_kernel())
    }

    /// Adds the callers that were not recorded, as far as the code leaves no choice.
    fn finish(mut self, mut calls: Vec<Call>) -> Walk {
        const MOST_DEDUCED: usize = 16;
        for _ in 0..MOST_DEDUCED {
            let Some(outermost) = calls.last().filter(|call| !self.is_kernel(call)) else { break };
            let Some(caller) = self.only_caller(outermost) else {
                let why =
                    format!("the dump does not record the callers of {}; a -G build has them", self.name(outermost.pc));
                self.broke_off.get_or_insert((WarningCode::CallersLost, why));
                break;
            };
            calls.push(caller);
        }
        Walk { calls, broke_off: self.broke_off }
    }
}
