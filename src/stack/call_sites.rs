//! What the compiler recorded of calls: where each leads, and the values of its arguments.

use gimli::{DwOp, Reader as _, constants as dw};

use super::{Call, function_at, locate};
use crate::address::{CodeAddress, Linked};
use crate::expr::EntryParameter;
use crate::isa::RegisterId;
use crate::process::{Image, Process};
use crate::symbols::dwarf::{Die, Relation};

/// Functions that are examined for one chain of tail calls.
const MOST_FUNCTIONS: usize = 32;

#[derive(Clone, Copy)]
pub struct Function<'p> {
    image: &'p Image,
    pub die: Die<'p>,
}

impl<'p> Function<'p> {
    pub fn at(process: &'p Process, pc: CodeAddress) -> Option<Self> {
        function_at(process, pc).map(|(image, die)| Self { image, die })
    }

    pub fn tail_calls(self) -> Vec<Site<'p>> {
        let is_tail = |site: &Die<'_>| site.flag(dw::DW_AT_call_tail_call) || site.flag(dw::DW_AT_GNU_tail_call);
        let sites = self.die.relatives(Relation::TailCalls, || self.die.call_sites().into_iter().filter(is_tail));
        sites.map(|die| Site { image: self.image, die }).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Site<'p> {
    pub image: &'p Image,
    pub die: Die<'p>,
}

pub fn symbol_name(function: Die<'_>) -> Option<String> {
    function.linkage_name().or_else(|| function.name())
}

impl<'p> Site<'p> {
    pub fn of(process: &'p Process, call: &Call) -> Option<Self> {
        let (image, address) = locate(process, call.pc)?;
        let mut units = image.module()?.dwarf()?.units_at(address).into_iter().flatten();
        let unit = units.find(|unit| unit.function_at(address).is_some())?;
        let die = unit.call_site(image.linked(call.pc.address()), matches!(call.pc, CodeAddress::Return(_)))?;
        Some(Self { image, die })
    }

    pub fn pc(self) -> Option<CodeAddress> {
        let (address, is_return) = self.die.call_address()?;
        let address = self.image.loaded(address);
        Some(if is_return { CodeAddress::Return(address) } else { CodeAddress::Pc(address) })
    }

    pub fn origin(self) -> Option<Die<'p>> {
        self.die.reference(dw::DW_AT_call_origin).or_else(|| self.die.reference(dw::DW_AT_abstract_origin))
    }

    pub fn calls(self, function: Function<'p>) -> bool {
        self.origin().is_some_and(|origin| match origin.ranges().is_empty() {
            // Clones of one function share its name, but differ in their parameters.
            false => origin == function.die,
            true => symbol_name(origin).is_some_and(|name| Some(name) == symbol_name(function.die)),
        })
    }

    pub fn target(self, process: &'p Process) -> Option<Function<'p>> {
        let origin = self.origin()?;
        let address = match origin.ranges().first() {
            Some(code) => self.image.loaded(Linked(code.start)),
            None => {
                let name = symbol_name(origin)?;
                let exported =
                    |image: &Image| Some(image.loaded(image.module()?.symbols().exported_as(&name)?.address()));
                let own = process.symbol_address(&name, |image| std::ptr::eq(image, self.image));
                own.or_else(|| process.images.iter().find_map(exported))?
            }
        };
        Function::at(process, CodeAddress::Pc(address))
    }
}

/// Every chain of tail calls from `from` to `to`, or `None` if they cannot all be known.
pub fn tail_call_chains<'p>(process: &'p Process, from: Function<'p>, to: Function<'p>) -> Option<Vec<Vec<Site<'p>>>> {
    chains(process, from, to, &mut { MOST_FUNCTIONS })
}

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

/// Whether an argument of a call site is that parameter's.
pub fn describes(argument: Die<'_>, parameter: EntryParameter<'_>) -> bool {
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
