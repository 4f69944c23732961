//! Addresses to functions, inlined calls and blocks.

use gimli::{UnitOffset, constants as dw};

use super::{Die, UnitRef};
use crate::address::Linked;
use crate::limits;

/// A function or an inlined call, with its blocks that hold some address, outermost first.
#[derive(Clone)]
pub struct FunctionScope<'a> {
    pub function: Die<'a>,
    pub blocks: Vec<Die<'a>>,
}

impl<'a> FunctionScope<'a> {
    pub fn innermost(&self) -> Die<'a> {
        self.blocks.last().copied().unwrap_or(self.function)
    }

    /// The parameters and variables, from the outermost scope inward.
    pub fn variables(&self) -> Vec<Die<'a>> {
        let mut variables = self.function.variables();
        for block in &self.blocks {
            let inner = block.variables();
            // GCC wraps an inlined function's locals in a block that the function itself lacks.
            variables.retain(|&outer| !inner.iter().any(|die| die.lineage().any(|origin| origin == outer)));
            variables.extend(inner);
        }
        variables
    }
}

impl<'a> UnitRef<'a> {
    pub fn function_at(self, address: Linked) -> Option<Die<'a>> {
        self.die(UnitOffset(*self.functions().get(address.0)? as usize))
    }

    /// The function at `address` and the calls inlined there, outermost first.
    pub fn scopes_at(self, address: Linked) -> Vec<FunctionScope<'a>> {
        let offsets = self.unit.scopes.get_or_init(address.0, || {
            let nested = self.function_at(address).into_iter().flat_map(|function| nested_at(function, address));
            nested.map(|die| die.offset().0 as u32).collect()
        });
        by_function(self.dies(offsets))
    }

    /// The record of the call that returns to `address`, or that is there if it is no return address.
    pub fn call_site(self, address: Linked, is_return: bool) -> Option<Die<'a>> {
        let offset = self.unit.call_sites.get_or_init((address.0, is_return), || {
            let scopes = self.scopes_at(Linked(address.0.wrapping_sub(is_return.into())));
            let scopes =
                scopes.into_iter().rev().flat_map(|scope| scope.blocks.into_iter().rev().chain([scope.function]));
            let mut sites = scopes.flat_map(Die::children).filter(|&die| is_call_site(die));
            sites.find(|site| site.call_address() == Some((address, is_return))).map(|site| site.offset().0 as u32)
        });
        self.die(UnitOffset((*offset)? as usize))
    }
}

impl<'a> Die<'a> {
    /// This function and the calls inlined into it at `address`, outermost first.
    pub fn scopes_at(self, address: Linked) -> Vec<FunctionScope<'a>> {
        by_function(nested_at(self, address))
    }

    /// Of a call site, and whether it is the return address.
    pub fn call_address(self) -> Option<(Linked, bool)> {
        let returns_to = self.address(dw::DW_AT_call_return_pc).or_else(|| self.address(dw::DW_AT_low_pc));
        returns_to.map(|address| (address, true)).or_else(|| Some((self.address(dw::DW_AT_call_pc)?, false)))
    }
}

/// The function, and then each scope in it that holds `address`.
fn nested_at(function: Die<'_>, address: Linked) -> impl Iterator<Item = Die<'_>> {
    std::iter::successors(Some(function), move |&outer| inner_scope(outer, address, 0)).take(limits::NESTING + 1)
}

fn by_function<'a>(nested: impl Iterator<Item = Die<'a>>) -> Vec<FunctionScope<'a>> {
    let mut scopes: Vec<FunctionScope<'a>> = Vec::new();
    for inner in nested {
        match scopes.last_mut() {
            Some(scope) if inner.tag() != dw::DW_TAG_inlined_subroutine => scope.blocks.push(inner),
            _ => scopes.push(FunctionScope { function: inner, blocks: Vec::new() }),
        }
    }
    scopes
}

fn is_call_site(die: Die<'_>) -> bool {
    matches!(die.tag(), dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site)
}

fn is_scope(die: Die<'_>) -> bool {
    matches!(
        die.tag(),
        dw::DW_TAG_inlined_subroutine | dw::DW_TAG_lexical_block | dw::DW_TAG_try_block | dw::DW_TAG_catch_block
    )
}

fn inner_scope(outer: Die<'_>, address: Linked, depth: usize) -> Option<Die<'_>> {
    outer.children().filter(|&child| is_scope(child)).find_map(|child| {
        if child.has(dw::DW_AT_low_pc) || child.has(dw::DW_AT_ranges) {
            return child.ranges().iter().any(|range| range.contains(&address.0)).then_some(child);
        }
        // GCC leaves blocks without code of their own around scopes that have some.
        if depth < limits::NESTING { inner_scope(child, address, depth + 1) } else { None }
    })
}

impl<'a> Die<'a> {
    /// The calls that this function makes, inlined code included.
    pub fn call_sites(self) -> Vec<Self> {
        let (mut sites, mut scopes) = (Vec::new(), vec![self]);
        while let Some(scope) = scopes.pop() {
            for child in scope.children() {
                sites.extend(Some(child).filter(|&child| is_call_site(child)));
                scopes.extend(Some(child).filter(|&child| is_scope(child)));
            }
        }
        sites
    }

    /// The parameters and variables of this scope, with those that only its abstract origin lists.
    pub fn variables(self) -> Vec<Self> {
        let declared_in = |scope: Self| -> Vec<Self> {
            let spread = |child: Self| match child.tag() {
                dw::DW_TAG_GNU_formal_parameter_pack | dw::DW_TAG_common_block => child.children().collect(),
                dw::DW_TAG_constant if child.has_value() => vec![child],
                dw::DW_TAG_formal_parameter | dw::DW_TAG_variable if !child.has(dw::DW_AT_declaration) => vec![child],
                _ => Vec::new(),
            };
            scope.children().flat_map(spread).collect()
        };
        let mut concrete = declared_in(self);
        let Some(origin) = self.reference(dw::DW_AT_abstract_origin) else { return concrete };
        // The origin has them in the order of the source.
        let mut ordered = declared_in(origin);
        for variable in &mut ordered {
            let is_instance = |die: &Self| die.lineage().skip(1).any(|origin| origin == *variable);
            if let Some(index) = concrete.iter().position(is_instance) {
                *variable = concrete.remove(index);
            }
        }
        ordered.extend(concrete);
        ordered
    }
}
