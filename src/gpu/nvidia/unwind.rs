//! Unwinds an NVIDIA lane. The driver records the callers; call frame rules restore their registers.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use super::code::Code;
use super::stop::Stop;
use super::{id_of, thread_of, variables};
use crate::address::{Address, CodeAddress, Linked};
use crate::dump::nvidia::{Lane, NvidiaDump};
use crate::expr::{Evaluator, RegisterState};
use crate::isa::Registers;
use crate::isa::sass::Register;
use crate::limits;
use crate::process::{Process, Thread};
use crate::stack::{BreakOff, Call, Concern, Stack, Trust, Walk, frame_rules};
use crate::symbols::spelling::elide_templates;
use crate::symbols::{Symbol, demangle};

const STACK_POINTER: Register = Register::General(1);

pub fn stack_of<'p>(process: &'p Process, lane: Lane<'p>, stop: Stop) -> Arc<Stack<'p>> {
    Arc::new(Stack::of_lane(process, lane.warp.dump, id_of(lane), walk(process, lane, stop)))
}

pub fn walk<'p>(process: &'p Process, lane: Lane<'p>, stop: Stop) -> Walk {
    let pc = lane.pc();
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
    walker.restore_registers(thread_of(process, lane), &mut calls);
    if let Stop::Fault(fault) = stop {
        calls = walker.back_to_fault(fault, calls);
    }
    walker.finish(calls)
}

/// The stack of a warp that exited after its fault, of which only the multiprocessor knows.
pub fn walk_exited(process: &Process, dump: &NvidiaDump) -> Walk {
    let fault = dump.faults.iter().find_map(|fault| Some((fault.pc?, dump.devices[fault.device].sm)));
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
    broke_off: Option<BreakOff>,
    concerns: Vec<Concern>,
}

impl<'p> Walker<'p> {
    fn new(process: &'p Process, sm: u32) -> Self {
        Self { process, sm, broke_off: None, concerns: Vec::new() }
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
        elide_templates(&name, 0, "")
    }

    /// Optimised code can mislead the driver, which then records addresses that no call returns to.
    fn follows_call(&self, address: Address) -> bool {
        self.code(CodeAddress::Return(address)).is_some_and(|code| code.follows_call(address))
    }

    fn only_caller(&self, callee: &Call) -> Option<Call> {
        let address = self.code(callee.pc)?.only_call_of(self.function(callee.pc)?)?;
        Some(gone(CodeAddress::Return(address), Trust::Deduced))
    }

    /// Variables are the only use for a caller's registers, so this needs DWARF.
    fn restore_registers(&mut self, thread: Thread<'p>, calls: &mut [Call]) -> Option<()> {
        let mut rules = HashMap::new();
        for index in 0..calls.len().min(limits::REPORTED_FRAMES) {
            let (pc, registers) = (calls[index].register_pc?, calls[index].registers.clone());
            let code = self.code(pc).filter(|code| code.module.has_dwarf())?;
            let (_, rules) = match rules.entry(pc).or_insert_with(|| frame_rules(self.process, pc)) {
                Ok(found) => found.as_ref()?,
                Err(cause) => {
                    self.concerns.push(Concern::BadUnwindInfo { pc: pc.address(), cause: *cause });
                    return None;
                }
            };
            let (frame, steps) = (RegisterState(&registers), Cell::new(0));
            let evaluator = Evaluator { thread, image: code.image, frame: &frame, owner: None, steps: &steps };
            let cfa = rules.cfa(&evaluator).ok()?;
            calls[index].cfa = Some(cfa);
            let caller = calls.get_mut(index + 1)?;
            caller.registers = rules.unwind(&evaluator, cfa, Registers::default()).registers;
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
                self.broke_off = left.map(|function| BreakOff::ReturnedFrom { function });
                return calls;
            }
            next = self.only_caller(&call);
            calls.push(call);
        }
        self.broke_off = Some(BreakOff::RanOn { from: self.name(calls[0].pc), to: self.name(stopped_in) });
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
                let function = self.name(outermost.pc);
                self.broke_off.get_or_insert(BreakOff::CallersNotRecorded { function });
                break;
            };
            calls.push(caller);
        }
        Walk { calls, broke_off: self.broke_off, concerns: self.concerns }
    }
}
