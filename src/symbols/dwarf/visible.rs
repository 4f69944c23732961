//! What a name can mean inside a function, by the scopes and the `using` lines around it.

use gimli::constants as dw;

use super::{Die, FunctionScope};
use crate::limits;
use crate::symbols::spelling::{canonical, split_outside_brackets};

pub struct Meaning {
    pub qualified: String,
    /// It would be a function's own, so no other unit need be asked for it.
    pub is_local: bool,
}

impl<'a> Die<'a> {
    /// The entry that first declares this one, short of a type unit.
    pub fn declaration(self) -> Self {
        let is_first = |die: &Self| !die.has(dw::DW_AT_abstract_origin) && !die.has(dw::DW_AT_specification);
        self.lineage().find(is_first).unwrap_or(self)
    }

    /// The scope that the entry is declared in, wherever it is defined.
    pub fn enclosing_scope(self) -> Option<Self> {
        self.declaration().parent()
    }

    pub(super) fn enclosing_scopes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.enclosing_scope(), |scope| scope.enclosing_scope()).take(limits::NESTING)
    }

    /// What names in this scope start with. A unit and an unnamed scope add nothing.
    pub(super) fn scope_name(self) -> &'a str {
        let mut named = [self].into_iter().chain(self.enclosing_scopes()).filter(|scope| !scope.is_root());
        named.find(|scope| scope.name_bytes().is_some()).map_or("", Die::qualified_name)
    }

    fn is_root(self) -> bool {
        self.offset() == self.unit.raw.header.root_offset()
    }

    /// The direct and indirect bases of a class, nearest first.
    fn all_bases(self) -> Vec<Self> {
        let mut classes = vec![self];
        for next in 0..limits::NESTING {
            let Some(&class) = classes.get(next) else { break };
            let links = class.lineage().flat_map(Die::fields).filter(|field| field.tag() == dw::DW_TAG_inheritance);
            let behind_typedefs = |link: Self| {
                let layers = std::iter::successors(link.type_die(), |layer| layer.type_die());
                layers.take(limits::NESTING).find(|layer| layer.is_record())
            };
            classes.extend(links.filter_map(behind_typedefs).take(limits::NESTING));
        }
        classes.split_off(1)
    }
}

impl FunctionScope<'_> {
    /// The qualified names that `name` can stand for here, in the order in which C++ tries them.
    pub fn meanings(&self, name: &str) -> Vec<Meaning> {
        let first = split_outside_brackets(name, "::").first().copied().unwrap_or(name);
        let rest = name.strip_prefix(first).unwrap_or_default();
        let inside = |scope: &str| if scope.is_empty() { name.to_owned() } else { format!("{scope}::{name}") };
        let (mut meanings, mut used_namespaces) = (Vec::new(), Vec::new());
        let mut add = |qualified: String, is_local: bool| {
            meanings.push(Meaning { qualified: canonical(&qualified), is_local });
        };
        let scopes = self.blocks.iter().rev().copied().chain([self.function]).chain(self.function.enclosing_scopes());
        for scope in scopes {
            let is_namespace = scope.tag() == dw::DW_TAG_namespace || scope.is_root();
            let prefix = scope.scope_name();
            for line in scope.lineage().flat_map(Die::children) {
                let Some(used) = line.reference(dw::DW_AT_import) else { continue };
                // A namespace alias has a name of its own.
                let is_named = || line.name().or_else(|| used.name()).is_some_and(|given| given == first);
                match line.tag() {
                    dw::DW_TAG_imported_module => used_namespaces.push(used.scope_name()),
                    dw::DW_TAG_imported_declaration if is_named() => {
                        add(used.qualified_name().to_owned() + rest, false)
                    }
                    _ => {}
                }
            }
            add(inside(prefix), !is_namespace && !scope.is_record());
            if scope.is_record() {
                scope.all_bases().into_iter().for_each(|base| add(inside(base.qualified_name()), false));
            }
            // The names of a used namespace appear in the nearest one that holds both it and the `using`.
            let appears_here = |used: &mut &str| {
                is_namespace
                    && (prefix.is_empty() || used.strip_prefix(prefix).is_some_and(|own| own.starts_with("::")))
            };
            used_namespaces.extract_if(.., appears_here).for_each(|used| add(inside(used), false));
        }
        meanings
    }
}
