//! Finds types and static variables by name.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gimli::{DebugTypeSignature, UnitOffset, constants as dw};

use super::type_units::type_of_unit;
use super::{Die, DwarfFile, UnitRef};
use crate::parallel;
use crate::symbols::demangle;
use crate::symbols::spelling::{ANONYMOUS_NAMESPACE, last_stem, split_outside_brackets, stem};

/// An entry's offset in its unit, and the way to that unit.
#[derive(Clone, Copy)]
pub enum Position {
    InUnit(usize, UnitOffset),
    InTypeUnit(DebugTypeSignature, UnitOffset),
}

fn hash(stem: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(stem)
}

impl<'a> UnitRef<'a> {
    /// Otherwise it describes only lines and functions.
    pub fn has_types(self) -> bool {
        let is_typed = |die: Die<'_>| die.has(dw::DW_AT_type) || die.has(dw::DW_AT_byte_size);
        self.root().is_some_and(|root| root.children().any(|die| is_typed(die) || die.children().any(is_typed)))
    }

    pub fn type_named(self, qualified: &str) -> Option<Die<'a>> {
        let types = self.unit.types_by_name.get_or_init(|| {
            let entry = |die: Die<'_>| Some((hash(stem(&die.name_bytes()?)), die.offset().0 as u32));
            let mut types: Vec<_> = self.dies(&self.outline().types).filter_map(entry).collect();
            types.sort_unstable();
            types
        });
        let wanted = hash(last_stem(qualified));
        let candidates =
            types[types.partition_point(|entry| entry.0 < wanted)..].iter().take_while(|entry| entry.0 == wanted);
        candidates
            .filter_map(|entry| self.die(UnitOffset(entry.1 as usize)))
            .find(|die| die.qualified_name() == qualified)
    }

    /// The classes, enumerations and typedefs that are written so outside any function.
    pub fn types_called(self, written: &str) -> impl Iterator<Item = Die<'a>> {
        let (wanted, outline) = (last_stem(written), self.outline());
        let is_local = |die: Die<'_>| die.enclosing_scopes().any(|scope| scope.tag() == dw::DW_TAG_subprogram);
        let types = self.dies(&outline.types).chain(self.dies(&outline.type_names));
        types.filter(move |die| die.has_stem(wanted) && die.is_called(written) && !is_local(*die))
    }

    /// An enumerator, or a class's constant that DWARF 4 lists as a member.
    pub fn constant_named(self, written: &str) -> Option<Die<'a>> {
        let mut parts = split_outside_brackets(written, "::");
        let (name, scope) = (parts.pop()?, parts.join("::"));
        let is_named = |die: &Die<'_>| die.name_bytes().is_some_and(|own| *own == *name.as_bytes());
        let has_scope = |enumeration: Die<'_>| {
            let around = || enumeration.enclosing_scope().is_some_and(|around| around.is_called(&scope));
            !scope.is_empty() && enumeration.is_called(&scope) || !enumeration.flag(dw::DW_AT_enum_class) && around()
        };
        let enumerations = self.dies(&self.outline().types).filter(|die| die.tag() == dw::DW_TAG_enumeration_type);
        // nvcc names one that has a scope by its symbol.
        let is_its_symbol = |die: &Die<'_>| {
            let symbol = (!die.dialect().has_namespaces()).then(|| die.name()).flatten();
            symbol.is_some_and(|symbol| symbol.starts_with("_Z") && demangle::symbol(&symbol) == written)
        };
        let mut enumerators = enumerations.flat_map(Die::children);
        let member = || self.type_named(&scope)?.fields().find(|member| member.has_value() && is_named(member));
        enumerators
            .find(|item| is_named(item) && item.parent().is_some_and(has_scope) || is_its_symbol(item))
            .or_else(member)
    }

    pub fn variables_named(self, written: &str) -> impl Iterator<Item = Die<'a>> {
        let wanted = last_stem(written);
        self.static_variables().filter(move |die| die.has_stem(wanted) && die.is_called(written))
    }
}

impl Die<'_> {
    /// A quick test of the last part of a name.
    pub fn has_stem(self, wanted: &[u8]) -> bool {
        self.with_stem(|own| own == wanted)
    }

    pub fn with_stem(self, test: impl FnOnce(&[u8]) -> bool) -> bool {
        if self.dialect().has_namespaces() {
            self.name_bytes().is_some_and(|name| test(stem(&name)))
        } else {
            test(last_stem(self.qualified_name()))
        }
    }

    /// Whether `written` is the qualified name, with or without its anonymous and inline namespaces.
    pub fn is_called(self, written: &str) -> bool {
        let is_inline = |scope: &Self| scope.flag(dw::DW_AT_export_symbols);
        let is_optional = |part: &str| {
            let mut inline = [self].into_iter().chain(self.enclosing_scopes()).filter(is_inline);
            part == ANONYMOUS_NAMESPACE || inline.any(|scope| scope.name().is_some_and(|name| name == part))
        };
        let mut written = split_outside_brackets(written, "::");
        let mut own = split_outside_brackets(self.scope_name(), "::").into_iter().rev();
        own.all(|part| written.pop_if(|last| *last == part).is_some() || is_optional(part)) && written.is_empty()
    }

    pub fn is_static_variable(self) -> bool {
        self.unit.outline().static_variables.binary_search(&(self.offset().0 as u32)).is_ok()
    }

    /// Whether a variable has a place or a constant value.
    pub fn has_value(self) -> bool {
        self.has(dw::DW_AT_location) || self.has(dw::DW_AT_const_value)
    }
}

impl DwarfFile {
    /// The definition of a class or enumeration, in whichever unit has one.
    pub fn type_named(&self, qualified: &str) -> Option<Die<'_>> {
        let in_type_unit = || {
            let die = self.first_in_type_units(|unit| unit.type_named(qualified))?;
            Some(Position::InTypeUnit(type_of_unit(&die.unit.raw.header)?.0, die.offset()))
        };
        let position = self.definitions.get_or_init(qualified.to_owned(), || {
            let in_unit = parallel::find_first(self.headers(), |header| {
                let offset = type_of_unit(header).is_none().then_some(header.offset().0)?;
                Some(Position::InUnit(offset, self.unit(offset).ok()?.type_named(qualified)?.offset()))
            });
            in_unit.or_else(in_type_unit)
        });
        match *position {
            Some(Position::InUnit(unit, offset)) => self.unit(unit).ok()?.die(offset),
            Some(Position::InTypeUnit(signature, offset)) => self.type_unit(signature, || None)?.die(offset),
            None => self.supplement.as_ref()?.type_named(qualified),
        }
    }

    /// The first `wanted` one of [`UnitRef::types_called`] in any unit.
    pub fn type_called(&self, written: &str, wanted: impl Fn(&Die<'_>) -> bool + Sync) -> Option<Die<'_>> {
        let in_unit = parallel::find_first(self.headers(), |header| {
            self.unit(header.offset().0).ok()?.types_called(written).find(&wanted)
        });
        in_unit.or_else(|| self.type_named(written).filter(&wanted))
    }

    /// A constant of a type that was moved out of the units that use it.
    pub fn shared_constant_named(&self, written: &str) -> Option<Die<'_>> {
        self.first_in_type_units(|unit| unit.constant_named(written))
    }

    /// A static variable that has a value.
    pub fn variable_named(&self, written: &str) -> Option<Die<'_>> {
        parallel::find_first(self.headers(), |header| {
            self.unit(header.offset().0).ok()?.variables_named(written).find(|die| die.has_value())
        })
    }

    /// Runs `work` on every unit, in parallel, and keeps their order.
    pub fn map_units<'a, R: Send>(&'a self, work: impl Fn(UnitRef<'a>) -> R + Sync) -> Vec<R> {
        let results =
            parallel::map(parallel::cores(), self.headers(), |header| self.unit(header.offset().0).ok().map(&work));
        results.into_iter().flatten().collect()
    }
}
