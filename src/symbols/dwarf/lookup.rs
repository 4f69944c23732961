//! Finds types and static variables by name.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gimli::{UnitOffset, constants as dw};

use super::{Die, DwarfFile, UnitRef};
use crate::parallel;
use crate::symbols::spelling::{ANONYMOUS_NAMESPACE, split_outside_brackets};

/// A unit's offset, and an entry's in it.
pub type Position = (usize, UnitOffset);

/// The part of a name that every compiler spells alike.
fn stem(name: &[u8]) -> &[u8] {
    &name[..memchr::memchr(b'<', name).unwrap_or(name.len())]
}

fn last_stem(qualified: &str) -> &[u8] {
    stem(split_outside_brackets(qualified, "::").last().unwrap_or(&"").as_bytes())
}

fn hash(stem: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(stem)
}

/// A name as it is written in source, where anonymous and inline namespaces are left out.
fn as_written(qualified: &str) -> String {
    qualified.replace(&format!("{ANONYMOUS_NAMESPACE}::"), "").replace("::__cxx11::", "::")
}

impl<'a> UnitRef<'a> {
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

    /// The enumerator, by its name with or without that of an unscoped enumeration.
    pub fn enumerator_named(self, qualified: &str) -> Option<Die<'a>> {
        let (scope, name) = qualified.rsplit_once("::").unwrap_or(("", qualified));
        let has_scope = |enumeration: Die<'_>| {
            let around = || {
                enumeration
                    .parent()
                    .map_or("", |parent| if parent.parent().is_some() { parent.qualified_name() } else { "" })
            };
            as_written(enumeration.qualified_name()) == scope && !scope.is_empty()
                || !enumeration.flag(dw::DW_AT_enum_class) && as_written(around()) == scope
        };
        let enumerations = self.dies(&self.outline().types).filter(|die| die.tag() == dw::DW_TAG_enumeration_type);
        let mut named = enumerations
            .flat_map(Die::children)
            .filter(|item| item.name_bytes().is_some_and(|own| *own == *name.as_bytes()));
        named.find(|item| item.parent().is_some_and(has_scope))
    }

    pub fn variable_named(self, qualified: &str) -> Option<Die<'a>> {
        let (wanted_stem, wanted) = (last_stem(qualified), as_written(qualified));
        let matches = |die: &Die<'_>| {
            die.name_bytes().is_some_and(|name| stem(&name) == wanted_stem || self.file.from_nvcc)
                && as_written(die.qualified_name()) == wanted
        };
        self.static_variables().filter(matches).min_by_key(|die| !die.has_value())
    }
}

impl Die<'_> {
    pub fn is_static_variable(self) -> bool {
        self.unit.outline().static_variables.binary_search(&(self.offset().0 as u32)).is_ok()
    }

    /// Whether a variable has a place or a constant value.
    pub fn has_value(self) -> bool {
        self.has(dw::DW_AT_location) || self.has(dw::DW_AT_const_value)
    }
}

impl DwarfFile {
    fn first_in_any_unit(&self, find: impl Fn(UnitRef<'_>) -> Option<UnitOffset> + Sync) -> Option<Position> {
        parallel::find_first(self.headers(), |header| {
            let offset = header.offset().0;
            Some((offset, find(self.unit(offset).ok()?)?))
        })
    }

    fn die_in_unit(&self, (unit, offset): Position) -> Option<Die<'_>> {
        self.unit(unit).ok()?.die(offset)
    }

    /// The definition of a class or enumeration, in whichever unit has one.
    pub fn type_named(&self, qualified: &str) -> Option<Die<'_>> {
        let position = self.definitions.get_or_init(qualified.to_owned(), || {
            self.first_in_any_unit(|unit| Some(unit.type_named(qualified)?.offset()))
        });
        let own = position.and_then(|position| self.die_in_unit(position));
        own.or_else(|| self.supplement.as_ref()?.type_named(qualified))
    }

    /// A static variable, preferring a definition that has a value.
    pub fn variable_named(&self, qualified: &str) -> Option<Die<'_>> {
        let find = |needs_value: bool| {
            self.first_in_any_unit(|unit| {
                Some(unit.variable_named(qualified).filter(|die| die.has_value() || !needs_value)?.offset())
            })
        };
        self.die_in_unit(find(true).or_else(|| find(false))?)
    }

    /// Runs `work` on every unit, in parallel, and keeps their order.
    pub fn map_units<'a, R: Send>(&'a self, work: impl Fn(UnitRef<'a>) -> R + Sync) -> Vec<R> {
        let results =
            parallel::map(parallel::cores(), self.headers(), |header| self.unit(header.offset().0).ok().map(&work));
        results.into_iter().flatten().collect()
    }
}
