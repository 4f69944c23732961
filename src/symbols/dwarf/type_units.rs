//! Type units, which hold one type each, in the file itself or in its split files.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use gimli::{DebugTypeSignature, UnitOffset, UnitType};

use super::{Die, DwarfFile, Header, Reader, Unit, UnitRef};
use crate::memo::Memo;
use crate::parallel;

type Sections = Arc<gimli::Dwarf<Reader>>;

#[derive(Default)]
pub struct TypeUnits {
    own: OnceLock<HashMap<DebugTypeSignature, Header>>,
    all: OnceLock<Vec<(DebugTypeSignature, Sections, Header)>>,
    parsed: Memo<DebugTypeSignature, Option<Unit>>,
}

pub fn type_of_unit(header: &Header) -> Option<(DebugTypeSignature, UnitOffset)> {
    match header.type_() {
        UnitType::Type { type_signature, type_offset } | UnitType::SplitType { type_signature, type_offset } => {
            Some((type_signature, type_offset))
        }
        _ => None,
    }
}

fn headers_in(sections: &gimli::Dwarf<Reader>) -> impl Iterator<Item = (DebugTypeSignature, Header)> + use<> {
    let headers = sections.units().map_while(Result::ok).chain(sections.type_units().map_while(Result::ok));
    headers.filter_map(|header| Some((type_of_unit(&header)?.0, header)))
}

impl DwarfFile {
    /// The type that a type unit defines. `from` is the unit that refers to it.
    pub(super) fn type_with_signature(&self, signature: DebugTypeSignature, from: &Unit) -> Option<Die<'_>> {
        let unit = self.type_unit(signature, || {
            let own = self.type_units.own.get_or_init(|| headers_in(&self.sections).collect());
            if let Some(header) = own.get(&signature) {
                return Some((self.sections.clone(), header.clone()));
            }
            let packaged = self.split.type_unit_sections(signature, &self.sections);
            let sections = packaged.unwrap_or_else(|| from.sections.clone());
            let found = headers_in(&sections).find(|found| found.0 == signature)?;
            Some((sections, found.1))
        })?;
        unit.die(type_of_unit(&unit.raw.header)?.1)
    }

    pub(super) fn type_unit(
        &self,
        signature: DebugTypeSignature,
        locate: impl FnOnce() -> Option<(Sections, Header)>,
    ) -> Option<UnitRef<'_>> {
        let parse = || locate().and_then(|(sections, header)| Unit::new(sections, header).ok());
        Some(UnitRef { file: self, unit: self.type_units.parsed.get_or_init(signature, parse).as_ref()? })
    }

    pub(super) fn first_in_type_units<'a>(
        &'a self,
        find: impl Fn(UnitRef<'a>) -> Option<Die<'a>> + Sync,
    ) -> Option<Die<'a>> {
        let all = self.type_units.all.get_or_init(|| {
            let skeletons = self.map_units(|unit| unit.raw.dwo_id.map(|_| unit.sections.clone()));
            let holders = [self.sections.clone()].into_iter().chain(skeletons.into_iter().flatten());
            let mut seen = HashSet::new();
            holders
                .chain(self.split.packaged_type_units(&self.sections))
                .flat_map(|sections| headers_in(&sections).map(move |(key, header)| (key, sections.clone(), header)))
                .filter(|unit| seen.insert(unit.0))
                .collect()
        });
        parallel::find_first(all, |(signature, sections, header)| {
            find(self.type_unit(*signature, || Some((sections.clone(), header.clone())))?)
        })
    }
}
