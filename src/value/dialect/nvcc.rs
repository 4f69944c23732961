//! Names in nvcc's device DWARF, which has no namespaces and no entries for inheritance.
//!
//! Its template arguments are as bare, and can be typedefs such as `type`. The mangled names of
//! functions and base classes have what is missing.

use std::collections::HashMap;

use gimli::constants as dw;

use crate::limits;
use crate::symbols::demangle;
use crate::symbols::dwarf::{Die, RebuiltNames, UnitRef};
use crate::symbols::spelling::{canonical, split_outside_brackets, split_template};

/// nvcc's device DWARF has a member of this name for each base, followed by the mangled type.
const BASE: &str = "__b_";
/// A base class without its tail padding is a type of this name, followed by the mangled type.
const SUBOBJECT: &str = "__SO__";
/// The folders of headers, and the namespace of what they declare.
const LIBRARIES: [(&str, &str); 4] =
    [("/cuda/std/", "cuda::std::"), ("/include/cuda/", "cuda::"), ("/cccl/cuda/", "cuda::"), ("/thrust/", "thrust::")];

pub fn is_base_member(name: &str) -> bool {
    name.starts_with(BASE)
}

/// An enumerator that has a scope is mangled.
pub fn enumerator_name(written: &str) -> Option<String> {
    written.starts_with("_Z").then(|| demangle::symbol(written))
}

pub fn type_name(die: Die<'_>) -> Option<String> {
    if !is_named_type(die) {
        return None;
    }
    let name = die.name()?;
    if let Some(mangled) = name.strip_prefix(SUBOBJECT).or_else(|| name.strip_prefix("_Z")) {
        return demangle::type_name(mangled);
    }
    let names = die.unit.unit.rebuilt_names.get_or_init(|| collect(die.unit));
    names.by_offset.get(&die.offset().0).cloned().or_else(|| by_header(die, &canonical(&name), names))
}

fn is_named_type(die: Die<'_>) -> bool {
    die.is_record() || die.tag() == dw::DW_TAG_enumeration_type
}

/// `span` for `cuda::std::span<int, 4>`.
fn stem(name: &str) -> &str {
    split_outside_brackets(split_template(name).0, "::").pop().unwrap_or_default()
}

/// `a<int>` for `a<int> const*`.
fn without_declarator(mut name: &str) -> &str {
    while let Some(shorter) =
        ["*", "&", " const", " volatile", " restrict"].iter().find_map(|end| name.strip_suffix(end))
    {
        name = shorter;
    }
    name
}

/// The class or enumeration behind pointers, qualifiers and typedefs.
fn underlying(declared: Die<'_>) -> Option<Die<'_>> {
    let types = std::iter::successors(declared.type_die(), |die| die.type_die());
    types.take(limits::NESTING).find(|&die| is_named_type(die))
}

fn collect(unit: UnitRef<'_>) -> RebuiltNames {
    let mut names = RebuiltNames::default();
    let mut learn = |declared: Die<'_>, full: &str| {
        let (die, full) = (underlying(declared)?, without_declarator(full));
        // Hidden and packed parameters can put a signature out of step with the entries.
        if stem(&die.name()?) != stem(full) || names.by_offset.contains_key(&die.offset().0) {
            return None;
        }
        note_paths(full, &mut names.paths, 0);
        names.by_offset.insert(die.offset().0, full.to_owned())
    };
    for die in unit.root().into_iter().flat_map(Die::children) {
        if die.is_record() {
            for member in die.fields() {
                let base = member.name().and_then(|name| demangle::type_name(name.strip_prefix(BASE)?));
                base.and_then(|base| learn(member, &base));
            }
        } else if let Some(mangled) = die.linkage_name().filter(|_| die.tag() == dw::DW_TAG_subprogram) {
            let mut parameters = die.children_tagged(dw::DW_TAG_formal_parameter).peekable();
            if let Some(this) = parameters.next_if(|first| first.name().is_some_and(|name| name == "this")) {
                let function = demangle::function(&mangled);
                let scopes = split_outside_brackets(&function, "::");
                learn(this, &scopes[..scopes.len().saturating_sub(1)].join("::"));
            }
            for (parameter, full) in parameters.zip(demangle::parameters(&mangled).unwrap_or_default()) {
                learn(parameter, &full);
            }
        }
    }
    names
}

/// Remembers the scopes of a type and of its arguments. A stem with two meanings has none.
fn note_paths(full: &str, paths: &mut HashMap<String, Option<String>>, depth: usize) {
    let (path, arguments) = split_template(without_declarator(full));
    let known = paths.entry(stem(path).to_owned()).or_insert_with(|| Some(path.to_owned()));
    known.take_if(|known| known != path);
    if depth < limits::PRINT_DEPTH {
        arguments.into_iter().for_each(|argument| note_paths(argument, paths, depth + 1));
    }
}

/// For a library's type that no signature names.
fn by_header(die: Die<'_>, bare: &str, names: &RebuiltNames) -> Option<String> {
    let header = die.declaration_file()?;
    let namespace = LIBRARIES.iter().find(|library| header.contains(library.0))?.1;
    let (stem, arguments) = split_template(bare);
    let path = match names.paths.get(stem).cloned().flatten().filter(|path| path.starts_with(namespace)) {
        Some(path) => path,
        // Reserved names are mostly those of nested classes.
        None if stem.starts_with('_') => return None,
        None => format!("{namespace}{stem}"),
    };
    Some(with_arguments(&path, &arguments, names, 0))
}

fn with_arguments(path: &str, arguments: &[&str], names: &RebuiltNames, depth: usize) -> String {
    let qualified = |argument: &&str| {
        let core = without_declarator(argument);
        let (stem, inner) = split_template(core);
        match names.paths.get(stem).and_then(Option::as_ref).filter(|_| depth < limits::PRINT_DEPTH) {
            Some(path) => with_arguments(path, &inner, names, depth + 1) + &argument[core.len()..],
            None => (*argument).to_owned(),
        }
    };
    if arguments.is_empty() {
        return path.to_owned();
    }
    format!("{path}<{}>", arguments.iter().map(qualified).collect::<Vec<_>>().join(", "))
}
