//! The functions whose code a compiler or linker has replaced by that of an identical one.

use std::cell::LazyCell;
use std::ops::Range;

use gimli::constants as dw;

use super::Stack;
use super::call_sites::symbol_name;
use crate::address::{Address, Linked};
use crate::process::Image;
use crate::symbols::dwarf::{Die, Relation};
use crate::symbols::{Linker, Symbol, demangle, plain_name};

/// Functions without code that are compared with one function.
const COMPARED_FUNCTIONS: usize = 16;
/// The most bytes of a function that only jumps to its twin.
const FORWARDER_CODE: u64 = 16;

/// A function, by what is known of it.
#[derive(Clone)]
pub enum Named<'p> {
    Entry(Die<'p>),
    Symbol(String),
}

impl Named<'_> {
    pub fn name(&self) -> String {
        match self {
            Self::Entry(die) => die.function_name().unwrap_or_default(),
            Self::Symbol(symbol) => demangle::function(symbol),
        }
    }

    /// With its parameters, which tell overloads apart. A static function's entry has no symbol to read them from.
    fn whole_name(&self) -> Option<String> {
        match self {
            Self::Entry(die) => die.linkage_name().map(|symbol| demangle::symbol(&symbol)),
            Self::Symbol(symbol) => Some(demangle::symbol(symbol)),
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        if let Some((own, other)) = self.whole_name().zip(other.whole_name()) {
            return own == other;
        }
        match (self, other) {
            (Self::Entry(a), Self::Entry(b)) if a.identity().0 == b.identity().0 => {
                a.lineage().last() == b.lineage().last()
            }
            _ => plain_name(&self.name()) == plain_name(&other.name()),
        }
    }
}

#[derive(Default)]
pub struct Twins<'p> {
    /// Those that start at the same address.
    pub aliases: Vec<Named<'p>>,
    /// Those that only jump there. GCC lets the calls in their own unit skip the jump, and records the wrong callee.
    pub forwarders: Vec<Named<'p>>,
}

impl<'p> Stack<'p> {
    /// Of the function at `start`, whose entry is `kept` if it has one. It is among the aliases, if there are any.
    pub(super) fn twins(&self, image: &'p Image, start: Linked, kept: Option<Die<'p>>) -> Option<Twins<'p>> {
        let module = image.module()?;
        let symbols = || {
            let sharing = module.symbols().functions_sharing(start).filter(|symbol| !is_plain_alias(symbol));
            sharing.map(|symbol| Named::Symbol(symbol.name())).collect::<Vec<_>>()
        };
        let Some(kept) = kept else { return Some(Twins { aliases: distinct(symbols()), forwarders: Vec::new() }) };
        let (codeless, linker_folds) = (codeless_like(kept), module.linker() != Linker::Other);
        let is_assembler = kept.unit.root()?.unsigned(dw::DW_AT_language) == Some(dw::DW_LANG_Mips_Assembler.0.into());
        if is_assembler || codeless.is_empty() && !linker_folds {
            return None;
        }
        let (mut entries, mut symbols) = (vec![kept], symbols());
        if module.linker() == Linker::Gold {
            let units = module.dwarf()?.units_at(start).into_iter().flatten();
            entries.extend(kept.unit.functions_sharing(start).chain(units.filter_map(|unit| unit.function_at(start))));
        }
        entries.extend(codeless.iter().filter(|&&die| symbols.iter().any(|symbol| symbol.is(&Named::Entry(die)))));
        // Without a linker that folds, any other name was given by the programmer.
        symbols.retain(|_| linker_folds);
        let forwards = |die: &Die<'p>| {
            let symbol = symbol_name(*die).and_then(|name| module.symbols().named(&name));
            symbol.is_some_and(|symbol| self.only_jumps_to(image, symbol.range(), image.loaded(start)))
        };
        let forwarders = codeless.into_iter().filter(|die| die.inherited_flag(dw::DW_AT_external)).filter(forwards);
        let aliases = distinct(entries.into_iter().map(Named::Entry).chain(symbols).collect());
        Some(Twins { aliases, forwarders: forwarders.map(Named::Entry).collect() })
    }

    fn only_jumps_to(&self, image: &Image, code: Range<u64>, target: Address) -> bool {
        let loaded = image.loaded(Linked(code.start))..image.loaded(Linked(code.end));
        let instructions = (code.end - code.start <= FORWARDER_CODE).then(|| self.instructions(loaded)).flatten();
        instructions.is_some_and(|all| all.last().and_then(|last| last.jump).is_some_and(|it| it.target() == target))
    }
}

/// C libraries give a function weak second names, such as `MPI_Send` for `PMPI_Send`.
fn is_plain_alias(symbol: &Symbol<'_>) -> bool {
    symbol.is_weak() && !symbol.name().starts_with("_Z")
}

/// Empty unless there are several. Constructors, and functions that Fortran can call, have two names for one.
fn distinct(all: Vec<Named<'_>>) -> Vec<Named<'_>> {
    let (entries, symbols): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| matches!(it, Named::Entry(_)));
    let mut kept: Vec<Named<'_>> = Vec::new();
    for entry in entries {
        if !kept.iter().any(|known| known.is(&entry)) {
            kept.push(entry);
        }
    }
    let (entries, mut seen) = (kept.len(), std::collections::HashSet::new());
    for symbol in symbols {
        let is_new = seen.insert(symbol.whole_name().unwrap_or_default().trim_matches('_').to_lowercase());
        if is_new && !kept[..entries].iter().any(|known| known.is(&symbol)) {
            kept.push(symbol);
        }
    }
    if kept.len() > 1 { kept } else { Vec::new() }
}

/// The functions without code that have the same source file, and as many parameters.
fn codeless_like(function: Die<'_>) -> Vec<Die<'_>> {
    let parameters = |die: Die<'_>| die.variables().iter().filter(|it| it.tag() == dw::DW_TAG_formal_parameter).count();
    let own = LazyCell::new(|| (Vec::from_iter(function.lineage()), parameters(function)));
    let is_like = |die: &Die<'_>| !own.0.contains(die) && parameters(*die) == own.1;
    let find = || function.codeless_neighbours().filter(is_like).take(COMPARED_FUNCTIONS);
    function.relatives(Relation::CodelessLookalikes, find).collect()
}

/// Static functions that GCC seems to have folded into this one. If it then cloned or inlined the one that it kept,
/// all that is left of the others is an entry with no code. One whose calls were all dead looks the same.
pub fn vanished(function: Die<'_>) -> Vec<Named<'_>> {
    let origin = function.reference(dw::DW_AT_abstract_origin).unwrap_or(function);
    origin.relatives(Relation::VanishedTwins, || find_vanished(origin)).map(Named::Entry).collect()
}

fn find_vanished(origin: Die<'_>) -> Vec<Die<'_>> {
    let types = |die: Die<'_>| {
        let typed = [die].into_iter().chain(die.variables());
        typed.map(|die| die.type_die().map(Die::identity)).collect::<Vec<_>>()
    };
    let is_twin = |die: &Die<'_>| {
        !die.inherited_flag(dw::DW_AT_external)
            && types(*die) == types(origin)
            && (has_same_length(*die, origin) || !origin.variables().is_empty() && has_same_variables(*die, origin))
    };
    let twins: Vec<_> = codeless_like(origin).into_iter().filter(is_twin).collect();
    if twins.is_empty() || uses(origin) < 2 { Vec::new() } else { twins }
}

/// How often its unit calls or inlines a function.
fn uses(origin: Die<'_>) -> usize {
    let (mut count, mut scopes) = (0, Vec::from_iter(origin.unit.compiled_functions()));
    while let Some(scope) = scopes.pop() {
        for child in scope.children().filter(|child| child.tag() != dw::DW_TAG_subprogram) {
            let callee = child.reference(dw::DW_AT_call_origin).unwrap_or(child);
            count += usize::from(callee.lineage().any(|die| die == origin));
            scopes.push(child);
        }
    }
    count
}

pub fn has_same_variables(a: Die<'_>, b: Die<'_>) -> bool {
    let described = |function: Die<'_>| {
        let variable = |die: Die<'_>| (die.name(), Die::type_text(die.type_die(), "", &|_| None));
        function.variables().into_iter().map(variable).collect::<Vec<_>>()
    };
    described(a) == described(b)
}

pub fn has_same_length(a: Die<'_>, b: Die<'_>) -> bool {
    source_lines(a).zip(source_lines(b)).is_some_and(|(a, b)| a.end < u32::MAX && a.len() == b.len())
}

/// From a function's first line to that of whatever its file declares next.
pub fn source_lines(function: Die<'_>) -> Option<Range<u32>> {
    let (first, file) = (function.declaration_line()?, function.declaration_file());
    let scopes = function.parent().into_iter().chain(function.unit.root());
    let later = scopes
        .flat_map(Die::children)
        .filter_map(|die| Some((die.declaration_line().filter(|&line| line > first)?, die)));
    let next = later.filter(|(_, die)| die.declaration_file() == file).map(|(line, _)| line).min();
    Some(first..next.unwrap_or(u32::MAX))
}
