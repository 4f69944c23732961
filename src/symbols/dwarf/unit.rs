//! One unit, and the tables that are built from it on demand.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use gimli::{EndianSlice, EntriesRaw, LittleEndian, UnitOffset};

use super::lines::LineTable;
use super::outline::Outline;
use super::{DwarfFile, Header, Reader};
use crate::address::Linked;
use crate::memo::Memo;
use crate::range_map::RangeMap;
use crate::symbols::{DebugInfoProblem, LineFlaw};

pub(super) type Entries<'a> = EntriesRaw<'a, EndianSlice<'a, LittleEndian>>;

/// What mangled names tell of the types in nvcc's device DWARF.
#[derive(Default)]
pub struct RebuiltNames {
    pub by_offset: HashMap<usize, String>,
    /// From a bare name to the one with its scopes, unless there are several.
    pub paths: HashMap<String, Option<String>>,
}

/// How some entries of a unit belong to another, where that takes long to find out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Relation {
    Fields,
    TailCalls,
    CodelessLookalikes,
    VanishedTwins,
}

pub struct Unit {
    pub sections: Arc<gimli::Dwarf<Reader>>,
    pub raw: gimli::Unit<Reader>,
    entries: Reader,
    /// The sections that its line program is in. For a split unit they are the skeleton's.
    pub(super) line_sections: Arc<gimli::Dwarf<Reader>>,
    /// Why the unit lacks its entries, if it does.
    pub problem: Option<DebugInfoProblem>,
    outline: OnceLock<Outline>,
    lines: OnceLock<Option<LineTable>>,
    functions: OnceLock<RangeMap<u32>>,
    /// The functions that start where another does, by address.
    pub(super) shared_starts: OnceLock<Vec<(u64, u32)>>,
    /// Each with the number of its source file.
    pub(super) codeless_by_file: OnceLock<Vec<(u64, u32)>>,
    /// By address, the offsets of the function, and of the blocks and inlined calls in it, outermost first.
    pub(super) scopes: Memo<u64, Vec<u32>>,
    /// By return address, or else by that of the call.
    pub(super) call_sites: Memo<(u64, bool), Option<u32>>,
    pub(super) types_by_name: OnceLock<Vec<(u64, u32)>>,
    pub rebuilt_names: OnceLock<RebuiltNames>,
    pub(super) names: Memo<usize, String>,
    pub(super) relatives: Memo<(usize, Relation), Vec<u32>>,
}

impl Unit {
    pub(super) fn new(sections: Arc<gimli::Dwarf<Reader>>, header: Header) -> gimli::Result<Self> {
        let raw = sections.unit(header)?;
        Ok(Self {
            entries: raw.header.range_from(raw.header.root_offset()..)?,
            raw,
            line_sections: sections.clone(),
            sections,
            problem: None,
            outline: OnceLock::new(),
            lines: OnceLock::new(),
            functions: OnceLock::new(),
            shared_starts: OnceLock::new(),
            codeless_by_file: OnceLock::new(),
            scopes: Memo::default(),
            call_sites: Memo::default(),
            types_by_name: OnceLock::new(),
            rebuilt_names: OnceLock::new(),
            names: Memo::default(),
            relatives: Memo::default(),
        })
    }

    /// It borrows the bytes. Each copy of a `Reader` would change a count that all threads share.
    #[inline]
    pub(super) fn entries_from(&self, offset: UnitOffset) -> Option<Entries<'_>> {
        let header = &self.raw.header;
        let rest = self.entries.bytes().get(offset.0.checked_sub(header.root_offset().0)?..)?;
        Some(EntriesRaw::new(EndianSlice::new(rest, LittleEndian), header.encoding(), &self.raw.abbreviations, offset))
    }

    pub fn lines(&self) -> Option<&LineTable> {
        let table = |header| LineTable::new(self.line_sections.clone(), header, self.raw.comp_dir.as_deref());
        self.lines.get_or_init(|| self.raw.line_program.as_ref().map(|it| table(it.header().clone()))).as_ref()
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

    /// Says so if the unit's entries could not all be read.
    pub fn damage(self) -> Option<DebugInfoProblem> {
        let broke_off = self.outline().error.map(|error| self.file.damaged(self.raw.header.offset().0, error));
        self.problem.clone().or(broke_off)
    }

    /// The offset and flaw of its line program, if that is why `address` has no line.
    pub fn line_flaw_at(self, address: Linked) -> Option<(usize, LineFlaw)> {
        let lines = self.unit.lines()?;
        let flaw = lines.flaw_at(address)?;
        // Padding between functions rightly has no rows.
        let is_padding = flaw == LineFlaw::MissingRows && self.function_at(address).is_none();
        (!is_padding).then_some((lines.offset(), flaw))
    }
}

impl Deref for UnitRef<'_> {
    type Target = Unit;

    fn deref(&self) -> &Unit {
        self.unit
    }
}
