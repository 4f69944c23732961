//! One unit, and the tables that are built from it on demand.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use gimli::UnitOffset;

use super::lines::LineTable;
use super::outline::Outline;
use super::{Die, DwarfFile, Header, Reader};
use crate::memo::Memo;
use crate::range_map::RangeMap;
use crate::warning::Warning;

/// What mangled names tell of the types in nvcc's device DWARF.
#[derive(Default)]
pub struct RebuiltNames {
    pub by_offset: HashMap<usize, String>,
    /// From a bare name to the one with its scopes, unless there are several.
    pub paths: HashMap<String, Option<String>>,
}

pub struct Unit {
    pub sections: Arc<gimli::Dwarf<Reader>>,
    pub raw: gimli::Unit<Reader>,
    /// The sections that its line program is in. For a split unit they are the skeleton's.
    pub(super) line_sections: Arc<gimli::Dwarf<Reader>>,
    /// Why the unit lacks its entries, if it does.
    pub warning: Option<Warning>,
    outline: OnceLock<Outline>,
    lines: OnceLock<Option<LineTable>>,
    functions: OnceLock<RangeMap<u32>>,
    pub(super) types_by_name: OnceLock<Vec<(u64, u32)>>,
    pub rebuilt_names: OnceLock<RebuiltNames>,
    pub(super) names: Memo<usize, String>,
    pub(super) fields: Memo<usize, Vec<u32>>,
}

impl Unit {
    pub(super) fn new(sections: Arc<gimli::Dwarf<Reader>>, header: Header) -> gimli::Result<Self> {
        Ok(Self {
            raw: sections.unit(header)?,
            line_sections: sections.clone(),
            sections,
            warning: None,
            outline: OnceLock::new(),
            lines: OnceLock::new(),
            functions: OnceLock::new(),
            types_by_name: OnceLock::new(),
            rebuilt_names: OnceLock::new(),
            names: Memo::default(),
            fields: Memo::default(),
        })
    }

    pub fn lines(&self) -> Option<&LineTable> {
        let table = |program| LineTable::new(self.line_sections.clone(), program, self.raw.comp_dir.as_deref());
        self.lines.get_or_init(|| self.raw.line_program.clone().map(table)).as_ref()
    }

    pub fn indexed_address(&self, index: u64) -> Option<u64> {
        self.sections.address(&self.raw, gimli::DebugAddrIndex(index as usize)).ok()
    }
}

/// A unit with the file that resolves its references to others.
#[derive(Clone, Copy)]
pub struct UnitRef<'a> {
    pub file: &'a DwarfFile,
    pub unit: &'a Unit,
}

impl<'a> UnitRef<'a> {
    pub(super) fn outline(self) -> &'a Outline {
        self.unit.outline.get_or_init(|| {
            self.file.count_visit();
            Outline::scan(&self.raw)
        })
    }

    pub fn die(self, offset: UnitOffset) -> Option<Die<'a>> {
        let abbreviation = self.unit.raw.entries_raw(Some(offset)).ok()?.read_abbreviation().ok()??;
        Some(Die::new(self, offset, abbreviation))
    }

    pub(super) fn dies(self, offsets: &'a [u32]) -> impl Iterator<Item = Die<'a>> {
        offsets.iter().filter_map(move |&offset| self.die(UnitOffset(offset as usize)))
    }

    pub fn root(self) -> Option<Die<'a>> {
        self.die(self.raw.header.root_offset())
    }

    pub(super) fn functions(self) -> &'a RangeMap<u32> {
        self.unit.functions.get_or_init(|| {
            let mut functions: Vec<_> = self.dies(&self.outline().functions).collect();
            // An assembler lists every alias of a function, and the public one last.
            let language = self.root().and_then(|root| root.unsigned(gimli::DW_AT_language));
            if language == Some(gimli::DW_LANG_Mips_Assembler.0.into()) {
                functions.reverse();
                functions.dedup_by_key(|die| die.ranges());
            }
            functions
                .into_iter()
                .flat_map(|die| die.ranges().into_iter().map(move |range| (range, die.offset().0 as u32)))
                .collect()
        })
    }

    /// Globals, class statics, function statics and thread-locals.
    pub fn static_variables(self) -> impl Iterator<Item = Die<'a>> {
        self.dies(&self.outline().static_variables)
    }

    /// Says so if the unit's entries could not all be read.
    pub fn damage(self) -> Option<Warning> {
        let broke_off = self.outline().error.map(|error| self.file.damaged(self.raw.header.offset().0, error));
        self.warning.clone().or(broke_off)
    }
}

impl Deref for UnitRef<'_> {
    type Target = Unit;

    fn deref(&self) -> &Unit {
        self.unit
    }
}
