//! The static variables and constants that one function sees.

use gimli::constants as dw;

use crate::expr::Location;
use crate::process::Image;
use crate::stack::Stack;
use crate::symbols::dwarf::{Die, FunctionScope, Meaning};
use crate::value::{StaticVariable, Type, Value};

/// Gives the variables of all units that could have the name.
pub(super) type Namesakes<'f, 'n, 'p> = &'f dyn Fn() -> &'n [StaticVariable<'p>];

pub(super) struct Viewpoint<'a, 'p> {
    pub stack: &'a Stack<'p>,
    pub image: &'p Image,
    pub scope: &'a FunctionScope<'p>,
}

/// A static variable or a constant, and the entry that describes it.
pub(super) struct Seen<'p> {
    pub value: Value<'p>,
    pub die: Die<'p>,
}

impl Seen<'_> {
    /// A name for it that no local or member hides.
    pub fn written(&self) -> String {
        let is_enumerator = self.die.tag() == dw::DW_TAG_enumerator;
        match self.die.parent().map(Die::qualified_name).filter(|enumeration| is_enumerator && !enumeration.is_empty())
        {
            Some(enumeration) => format!("::{enumeration}::{}", self.die.qualified_name()),
            None => format!("::{}", self.die.qualified_name()),
        }
    }
}

impl<'p> Viewpoint<'_, 'p> {
    /// Asks the function's own unit first. Other units are read only if `namesakes` are given.
    pub fn find(&self, meaning: &Meaning<'p>, namesakes: Option<Namesakes<'_, '_, 'p>>) -> Option<Seen<'p>> {
        let name = match meaning {
            Meaning::Constant(die) => return self.constant(*die),
            Meaning::LocalOf(_) => return None,
            Meaning::Shared(name) | Meaning::Local(name) => name.as_str(),
        };
        let (function, image) = (self.scope.function, self.image);
        // A file's `static` hides another file's global, even if nothing is left of it.
        let rank =
            |variable: &StaticVariable<'p>| (variable.is_external(), !variable.has_value(), self.distance(variable));
        let own = function.unit.variables_named(name).map(|die| StaticVariable { image, die });
        let own = own.filter(|variable| self.sees(variable)).min_by_key(rank);
        let elsewhere = |namesakes: Namesakes<'_, '_, 'p>| {
            let seen = namesakes().iter().filter(|variable| variable.die.is_called(name) && self.sees(variable));
            seen.filter(|variable| variable.is_on_gpu() == self.stack.thread.is_gpu()).copied().min_by_key(rank)
        };
        let value = |variable: StaticVariable<'p>| Seen { value: variable.value(self.stack.thread), die: variable.die };
        let constant = || self.constant(function.declaration().unit.constant_named(name)?);
        let shared_constant = || self.constant(function.unit.file.shared_constant_named(name)?);
        let near = own.filter(StaticVariable::has_value).map(value).or_else(constant);
        match meaning {
            Meaning::Local(_) => near.or(own.map(value)),
            _ => near.or_else(|| elsewhere(namesakes?).map(value).or_else(shared_constant)),
        }
    }

    /// Orders the images that define a name: the function's own, those that it can import from, those on the stack.
    fn distance(&self, variable: &StaticVariable<'p>) -> usize {
        let is_its = |image: &Image| std::ptr::eq(image, variable.image);
        let is_imported = || {
            let (symbol, own, other) = (variable.symbol()?, self.image.module()?, variable.image.module()?);
            Some(own.linkage().bindings.contains_key(&symbol) && other.linkage().exports.contains_key(&symbol))
        };
        let on_stack = || self.stack.frames.iter().position(|frame| frame.image.is_some_and(is_its));
        match is_its(self.image) {
            true => 0,
            false if is_imported() == Some(true) => 1,
            false => on_stack().map_or(usize::MAX, |frame| frame + 2),
        }
    }

    /// Another file's `static` is not seen. With LTO, a unit holds what several files declare.
    fn sees(&self, variable: &StaticVariable<'p>) -> bool {
        let (function, home) = (self.scope.function, variable.die.declaration().unit.unit);
        variable.is_external() || [function, function.declaration()].iter().any(|die| std::ptr::eq(die.unit.unit, home))
    }

    fn constant(&self, die: Die<'p>) -> Option<Seen<'p>> {
        let (thread, image) = (self.stack.thread, self.image);
        if die.tag() != dw::DW_TAG_enumerator {
            return Some(Seen { value: StaticVariable { image, die }.value(thread), die });
        }
        let location = Location::of_bytes(&die.number(dw::DW_AT_const_value)?.to_le_bytes());
        Some(Seen { value: Value::new(thread, Type::new(thread.process, image, die.parent()), location), die })
    }
}
