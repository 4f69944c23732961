//! What the compiler recorded of calls: tail calls that left no frame, and arguments' first values.

use std::cell::Cell;

use gimli::{DwOp, Reader as _, constants as dw};

use super::{Call, CallKind, CallState, function_at, locate};
use crate::address::{Address, CodeAddress, Linked};
use crate::expr::{EntryParameter, Missing};
use crate::isa::RegisterId;
use crate::process::{Image, Process, Thread, ThreadState};
use crate::symbols::dwarf::Die;

/// Functions that are examined for one chain of tail calls.
const MOST_FUNCTIONS: usize = 32;

#[derive(Clone, Copy)]
struct Function<'p> {
    image: &'p Image,
    die: Die<'p>,
}

impl<'p> Function<'p> {
    fn at(process: &'p Process, pc: CodeAddress) -> Option<Self> {
        function_at(process, pc).map(|(image, die)| Self { image, die })
    }

    fn tail_calls(self) -> Vec<Site<'p>> {
        let is_tail = |site: &Die<'_>| site.flag(dw::DW_AT_call_tail_call) || site.flag(dw::DW_AT_GNU_tail_call);
        self.die.call_sites().into_iter().filter(is_tail).map(|die| Site { image: self.image, die }).collect()
    }
}

#[derive(Clone, Copy)]
struct Site<'p> {
    image: &'p Image,
    die: Die<'p>,
}

fn symbol_name(function: Die<'_>) -> Option<String> {
    function.linkage_name().or_else(|| function.name())
}

impl<'p> Site<'p> {
    fn of(process: &'p Process, call: &Call) -> Option<Self> {
        let (image, address) = locate(process, call.pc)?;
        let units = image.module()?.dwarf()?.units_at(address).into_iter().flatten();
        let scopes = units.map(|unit| unit.scopes_at(address)).find(|scopes| !scopes.is_empty())?;
        let scopes = scopes.into_iter().rev().flat_map(|scope| scope.blocks.into_iter().rev().chain([scope.function]));
        let sites = scopes
            .flat_map(Die::children)
            .filter(|die| matches!(die.tag(), dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site));
        sites.map(|die| Self { image, die }).find(|site| site.pc() == Some(call.pc))
    }

    fn pc(self) -> Option<CodeAddress> {
        let loaded = |name| self.die.address(name).map(|address| self.image.loaded(address));
        let returns_to = loaded(dw::DW_AT_call_return_pc).or_else(|| loaded(dw::DW_AT_low_pc));
        returns_to.map(CodeAddress::Return).or_else(|| loaded(dw::DW_AT_call_pc).map(CodeAddress::Pc))
    }

    fn origin(self) -> Option<Die<'p>> {
        self.die.reference(dw::DW_AT_call_origin).or_else(|| self.die.reference(dw::DW_AT_abstract_origin))
    }

    fn calls(self, function: Function<'p>) -> bool {
        self.origin().is_some_and(|origin| match origin.ranges().is_empty() {
            // Clones of one function share its name, but differ in their parameters.
            false => origin == function.die,
            true => symbol_name(origin).is_some_and(|name| Some(name) == symbol_name(function.die)),
        })
    }

    fn target(self, process: &'p Process) -> Option<Function<'p>> {
        let origin = self.origin()?;
        let address = match origin.ranges().first() {
            Some(code) => self.image.loaded(Linked(code.start)),
            None => {
                let name = symbol_name(origin)?;
                process
                    .symbol_address(&name, |image| std::ptr::eq(image, self.image))
                    .or_else(|| process.symbol_address(&name, |_| true))?
            }
        };
        Function::at(process, CodeAddress::Pc(address))
    }
}

/// Every chain of tail calls from `from` to `to`, or `None` if they cannot all be known.
fn chains<'p>(
    process: &'p Process,
    from: Function<'p>,
    to: Function<'p>,
    budget: &mut usize,
) -> Option<Vec<Vec<Site<'p>>>> {
    *budget = budget.checked_sub(1)?;
    let mut found = Vec::new();
    for site in from.tail_calls() {
        site.origin()?;
        // A function without debug info is taken not to jump back.
        let target = if site.calls(to) { Some(to) } else { site.target(process) };
        match target {
            Some(target) if target.die == to.die => found.push(vec![site]),
            Some(target) => {
                found.extend(chains(process, target, to, budget)?.into_iter().map(|rest| [vec![site], rest].concat()))
            }
            None => {}
        }
    }
    Some(found)
}

/// The functions between `caller` and `callee` that left by a jump, innermost first.
pub fn tail_calls(thread: Thread<'_>, callee: &Call, caller: &Call) -> Vec<Call> {
    let ThreadState::Host(_, cpu) = thread.state else { return Vec::new() };
    let process = thread.process;
    let only_chain = || {
        (callee.kind == CallKind::Ordinary && !caller.trust.is_guess()).then_some(())?;
        let (site, reached) = (Site::of(process, caller)?, Function::at(process, callee.pc)?);
        let called = site.target_unless(reached, process)?;
        let [chain] = <[_; 1]>::try_from(chains(process, called, reached, &mut { MOST_FUNCTIONS })?).ok()?;
        chain.into_iter().rev().map(Site::pc).collect::<Option<Vec<_>>>()
    };
    // Such a function has given up its stack frame, so only preserved registers still count.
    let call = |pc| Call {
        kind: CallKind::Tail,
        repeats: caller.repeats,
        ..Call::new(pc, caller.trust, cpu.preserved(&caller.registers))
    };
    only_chain().unwrap_or_default().into_iter().map(call).collect()
}

impl<'p> Site<'p> {
    fn target_unless(self, function: Function<'p>, process: &'p Process) -> Option<Function<'p>> {
        (!self.calls(function)).then(|| self.target(process))?.filter(|target| target.die != function.die)
    }

    /// Whether this call certainly entered `function`. `caller` is the frame that made it.
    fn entered(self, function: Function<'p>, caller: CallState<'_, 'p>, steps: &Cell<usize>) -> bool {
        let process = caller.stack.thread.process;
        if self.origin().is_some() {
            return self.calls(function) || self.target(process).is_some_and(|target| target.die == function.die);
        }
        let evaluator = caller.evaluator(self.image, steps);
        let names = [dw::DW_AT_call_target, dw::DW_AT_GNU_call_site_target];
        let target = names.into_iter().find_map(|name| evaluator.attribute_value(self.die, name).ok());
        target
            .and_then(|target| Function::at(process, CodeAddress::Pc(Address(target as u64))))
            .is_some_and(|target| target.die == function.die)
    }
}

/// The value that a parameter had when the function was entered.
pub fn entry_value<'p>(
    state: CallState<'_, 'p>,
    parameter: EntryParameter<'p>,
    steps: &Cell<usize>,
) -> Result<u128, Missing> {
    let (stack, process) = (state.stack, state.stack.thread.process);
    let value = || {
        let callee = Some(&stack.calls[state.call]).filter(|callee| !callee.callers_left_out)?;
        let caller = stack.calls.get(state.call + 1).filter(|caller| !caller.trust.is_guess())?;
        let (site, function) = (Site::of(process, caller)?, Function::at(process, callee.pc)?);
        let caller = stack.state(state.call + 1);
        site.entered(function, caller, steps).then_some(())?;
        // A function that can jump back into itself may have been entered again with other values.
        chains(process, function, function, &mut { MOST_FUNCTIONS }).filter(Vec::is_empty)?;
        let argument = site.die.children().find(|&argument| describes(argument, parameter))?;
        let name =
            [dw::DW_AT_call_value, dw::DW_AT_GNU_call_site_value].into_iter().find(|&name| argument.has(name))?;
        Some(caller.evaluator(site.image, steps).attribute_value(argument, name))
    };
    value().unwrap_or(Err(Missing::OptimizedOut))
}

fn describes(argument: Die<'_>, parameter: EntryParameter<'_>) -> bool {
    match parameter {
        EntryParameter::Removed(wanted) => [dw::DW_AT_call_parameter, dw::DW_AT_abstract_origin]
            .into_iter()
            .any(|name| argument.reference(name).is_some_and(|die| die.identity() == wanted.identity())),
        EntryParameter::Register(wanted) => {
            let register = argument.expression_at(dw::DW_AT_location, None).and_then(|mut code| {
                match DwOp(code.read_u8().ok()?) {
                    dw::DW_OP_regx => code.read_uleb128().ok(),
                    operation => (dw::DW_OP_reg0..=dw::DW_OP_reg31)
                        .contains(&operation)
                        .then(|| u64::from(operation.0 - dw::DW_OP_reg0.0)),
                }
            });
            register.map(RegisterId) == Some(wanted)
        }
    }
}
