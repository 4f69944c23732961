//! Puts the program's own names in place of addresses and offsets in a cause.

use super::address::{Expression, Origin, Source};
use super::dataflow::Argument;
use super::{Compared, Reason, Why};
use crate::limits;
use crate::python::NamedTensor;
use crate::stack::Stack;
use crate::value::{Kind, Role, Value, frame_variables};

pub struct Names<'a, 'p> {
    pub failed: &'a Stack<'p>,
    pub passed_tensors: &'a [(Origin, NamedTensor)],
    pub is_library_kernel: bool,
}

impl Names<'_, '_> {
    pub fn apply(&self, why: &mut Why) {
        match &mut why.reason {
            Reason::BadAddress(bad) => {
                bad.derivation.base.iter_mut().for_each(|(_, origin)| self.name_variable(origin));
                self.name_variables(&mut bad.derivation.offset);
            }
            Reason::LostAddress { pointer, index, .. } => {
                index.iter_mut().chain([pointer]).for_each(|origin| self.name_variable(origin));
            }
            Reason::Comparisons(pairs) => pairs.iter_mut().flatten().for_each(|side| self.name_operand(side)),
            Reason::Stall(_) | Reason::Message(_) => {}
        }
    }

    fn name_variables(&self, expression: &mut Expression) {
        match expression {
            Expression::Number(_, origin) => self.name_variable(origin),
            Expression::Sum(terms) => terms.iter_mut().for_each(|term| self.name_variables(term)),
            Expression::Product(factors) => factors.iter_mut().for_each(|factor| self.name_variables(factor)),
            Expression::Narrowed { inner, .. } => self.name_variables(inner),
        }
    }

    /// An unoptimised build keeps its structs and arrays on the stack.
    fn name_variable(&self, origin: &mut Origin) {
        let Origin::Loaded(Source::Global(address)) = *origin else { return };
        let mut variables = (0..self.failed.frames.len()).flat_map(|frame| frame_variables(self.failed, frame));
        let name = variables.find_map(|it| Some(it.name + &path_to(address, &it.value, limits::PRINT_DEPTH)?));
        name.into_iter().for_each(|name| *origin = Origin::Loaded(Source::Variable(name)));
    }

    /// An offset in a library's own struct tells its user nothing.
    fn name_operand(&self, side: &mut Compared) {
        let is_hidden =
            |it: &Argument| self.is_library_kernel && matches!(it, Argument::Parameter { member: Some(_), .. });
        match &side.origin {
            Origin::Loaded(Source::Element(array, index)) if is_hidden(array) => {
                if self.passed_tensors.iter().all(|(at, _)| *at != Origin::Argument(array.clone())) {
                    side.origin = Origin::Loaded(Source::Input(*index));
                }
            }
            Origin::Argument(argument) if is_hidden(argument) && side.value.is_some() => {
                (side.origin, side.formula) = (Origin::Computed, None);
            }
            _ => self.name_variable(&mut side.origin),
        }
    }
}

/// What follows a value's name to name the one scalar at `address`, such as `.rows[2]`.
fn path_to(address: u64, value: &Value<'_>, depth: usize) -> Option<String> {
    let start = value.thread.generic_address(value.address()?)?;
    let offset = address.checked_sub(start.0).filter(|&offset| Some(offset) < value.ty.size())?;
    let depth = depth.checked_sub(1)?;
    match value.ty.kind() {
        Kind::Record => {
            let members = value.ty.members().into_iter().filter(|member| member.role != Role::Static);
            let mut paths = members.filter_map(|member| {
                let rest = path_to(address, &value.of_member(&member), depth)?;
                Some(if member.name.is_empty() { rest } else { format!(".{}{rest}", member.name) })
            });
            // Several members of a union or a bit field have the one address.
            paths.next().filter(|_| paths.next().is_none())
        }
        Kind::Array => {
            let index = offset.checked_div(value.ty.target().size()?)?;
            Some(format!("[{index}]{}", path_to(address, &value.element(index)?, depth)?))
        }
        _ => (offset == 0).then(String::new),
    }
}
