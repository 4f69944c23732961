//! What a name can mean inside a function, by the scopes and the `using` lines around it.

use gimli::constants as dw;

use super::{Die, FunctionScope, SourceLine};
use crate::limits;
use crate::symbols::spelling::{canonical, split_outside_brackets};

pub enum Meaning<'a> {
    /// A qualified name that any unit may define.
    Shared(String),
    /// That of a function's own static or type, for which no other unit need be asked.
    Local(String),
    /// A template's parameter, or an enumerator that `using enum` brought in.
    Constant(Die<'a>),
    /// A local of this function, in which the other is nested.
    LocalOf(Die<'a>),
}

pub struct Candidate<'a> {
    pub meaning: Meaning<'a>,
    /// The `using` that brought it in.
    pub using: Option<Die<'a>>,
}

impl<'a> From<Meaning<'a>> for Candidate<'a> {
    fn from(meaning: Meaning<'a>) -> Self {
        Self { meaning, using: None }
    }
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

    /// The line that declares it, if that is in the file of `place` and further down.
    pub fn line_after(self, place: Option<&SourceLine>) -> Option<u64> {
        let (place, line) = (place?, self.holder_of(dw::DW_AT_decl_line)?.unsigned(dw::DW_AT_decl_line)?);
        (line > place.line?.into() && self.declaration_file()? == place.file).then_some(line)
    }

    /// The function of a variable that lives in its frame.
    fn function_of_local(self) -> Option<Self> {
        let function = self.enclosing_scopes().find(|scope| scope.tag() == dw::DW_TAG_subprogram);
        function.filter(|_| !self.is_static_variable() && !self.has(dw::DW_AT_declaration))
    }

    /// The name that a declaration or a `using` gives. A namespace alias has one of its own.
    fn given_name(self) -> Option<String> {
        self.name().or_else(|| self.reference(dw::DW_AT_import)?.name())
    }

    pub(super) fn is_root(self) -> bool {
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

impl<'a> FunctionScope<'a> {
    /// The blocks and the function, from the inside out.
    fn own_scopes(&self) -> impl Iterator<Item = Die<'a>> {
        self.blocks.iter().rev().copied().chain([self.function])
    }

    /// Whether an `extern` or a `using` in the function hides the locals and members of that name.
    pub fn redeclares(&self, name: &str) -> bool {
        let mut declared = self.own_scopes().flat_map(|scope| scope.lineage().flat_map(Die::children));
        declared.find(|die| die.given_name().is_some_and(|given| given == name)).is_some_and(|die| {
            die.tag() == dw::DW_TAG_imported_declaration
                || die.tag() == dw::DW_TAG_variable && die.has(dw::DW_AT_declaration)
        })
    }

    /// The types of that name that the function declares, and its own and its classes' template parameters.
    pub fn own_types(&self, name: &str) -> impl Iterator<Item = Die<'a>> {
        let outer =
            self.function.enclosing_scopes().filter(|scope| scope.is_record() || scope.tag() == dw::DW_TAG_subprogram);
        let declared = self.own_scopes().chain(outer).flat_map(|scope| scope.lineage().flat_map(Die::children));
        declared.filter(move |die| {
            let tags = [dw::DW_TAG_typedef, dw::DW_TAG_enumeration_type, dw::DW_TAG_template_type_parameter];
            (die.is_record() || tags.contains(&die.tag())) && die.name().is_some_and(|own| own == name)
        })
    }

    /// What `name` can stand for here, in the order in which C++ tries them. A `using` is listed wherever it
    /// stands in its scope.
    pub fn meanings(&self, name: &str) -> Vec<Candidate<'a>> {
        let first = split_outside_brackets(name, "::").first().copied().unwrap_or(name);
        let rest = name.strip_prefix(first).unwrap_or_default();
        let inside =
            |scope: &str| canonical(&if scope.is_empty() { name.to_owned() } else { format!("{scope}::{name}") });
        let imported = |used: Die<'a>| match used.tag() {
            dw::DW_TAG_enumerator => Meaning::Constant(used),
            _ => Meaning::Shared(canonical(&(used.qualified_name().to_owned() + rest))),
        };
        let (mut meanings, mut used_namespaces) = (Vec::<Candidate<'a>>::new(), Vec::new());
        let outer = self.function.enclosing_scopes().map(|scope| (scope, true));
        for (scope, is_outer) in self.own_scopes().map(|scope| (scope, false)).chain(outer) {
            let is_namespace = scope.tag() == dw::DW_TAG_namespace || scope.is_root() || scope.is_fortran_module();
            let (prefix, is_shared) = (scope.scope_name(), is_namespace || scope.is_record());
            let mut used_modules = Vec::new();
            for entry in scope.lineage().flat_map(Die::children) {
                let is_named = |entry: &Die<'a>| entry.given_name().is_some_and(|given| given == first);
                match (entry.tag(), entry.reference(dw::DW_AT_import)) {
                    (dw::DW_TAG_template_value_parameter, _) if is_named(&entry) => {
                        meanings.push(Meaning::Constant(entry).into())
                    }
                    (dw::DW_TAG_variable | dw::DW_TAG_formal_parameter, _)
                        if is_outer && !is_shared && is_named(&entry) =>
                    {
                        meanings.extend(entry.function_of_local().map(|function| Meaning::LocalOf(function).into()));
                    }
                    // Fortran's `use m, new => old` gives a name and takes another away.
                    (dw::DW_TAG_imported_module, Some(module)) if module.is_fortran_module() => {
                        let old = |rename: Die<'a>| rename.reference(dw::DW_AT_import);
                        meanings.extend(
                            entry.children().filter(is_named).filter_map(old).map(|used| imported(used).into()),
                        );
                        let is_renamed = entry.children().filter_map(old).any(|used| is_named(&used));
                        used_modules.extend((!is_renamed).then(|| module.scope_name()));
                    }
                    (dw::DW_TAG_imported_module, Some(used)) => used_namespaces.push((used.scope_name(), entry)),
                    (dw::DW_TAG_imported_declaration, Some(used)) if is_named(&entry) => {
                        meanings.push(Candidate { meaning: imported(used), using: Some(entry) });
                    }
                    _ => {}
                }
            }
            meanings
                .push(if is_shared { Meaning::Shared(inside(prefix)) } else { Meaning::Local(inside(prefix)) }.into());
            let bases = if scope.is_record() { scope.all_bases() } else { Vec::new() };
            let others = bases.into_iter().map(Die::qualified_name).chain(used_modules);
            meanings.extend(others.map(|other| Meaning::Shared(inside(other)).into()));
            // The names of a used namespace appear in the nearest one that holds both it and the `using`.
            let appears_here = |(used, _): &mut (&str, Die<'a>)| {
                is_namespace
                    && (prefix.is_empty() || used.strip_prefix(prefix).is_some_and(|own| own.starts_with("::")))
            };
            let candidate = |(used, using)| Candidate { meaning: Meaning::Shared(inside(used)), using: Some(using) };
            meanings.extend(used_namespaces.extract_if(.., appears_here).map(candidate));
        }
        meanings
    }
}
