//! One file's DWARF. A unit is parsed when it is first needed, once.

mod dialect;
mod die;
mod language;
mod line_program;
mod lines;
mod lookup;
mod names;
mod outline;
mod root;
mod scopes;
mod skipping;
mod split;
mod twins;
mod type_units;
mod unit;
mod visible;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use gimli::{DebugInfoOffset, Section as _, SectionId, UnitType};

pub use dialect::Dialect;
pub use die::Die;
pub use language::Language;
pub use lines::{Fingerprint, LineTable, Position, SourceLine};
pub use scopes::FunctionScope;
pub use split::SplitFiles;
pub use unit::{RebuiltNames, Relation, Unit, UnitRef};
pub use visible::Meaning;

use super::{DebugInfoProblem, sections};
use crate::address::Linked;
use crate::bytes::Bytes;
use crate::dump::elf::Elf;
use crate::memo::Memo;
use crate::parallel;
use crate::range_map::RangeMap;

pub type Reader = gimli::EndianReader<gimli::LittleEndian, Bytes>;
pub type Attribute = gimli::AttributeValue<Reader>;
type Header = gimli::UnitHeader<Reader>;

pub fn reader(bytes: Bytes) -> Reader {
    Reader::new(bytes, gimli::LittleEndian)
}

/// The sections that we read, largest first so that they unpack evenly in parallel.
const SECTIONS: [SectionId; 13] = [
    SectionId::DebugInfo,
    SectionId::DebugLocLists,
    SectionId::DebugLine,
    SectionId::DebugStr,
    SectionId::DebugLoc,
    SectionId::DebugAbbrev,
    SectionId::DebugTypes,
    SectionId::DebugRngLists,
    SectionId::DebugRanges,
    SectionId::DebugAranges,
    SectionId::DebugStrOffsets,
    SectionId::DebugAddr,
    SectionId::DebugLineStr,
];

fn load_sections(elf: &Elf, name_of: fn(SectionId) -> Option<&'static str>) -> Result<gimli::Dwarf<Reader>, String> {
    let compressed = elf.section_named(".debug_info").is_some_and(|section| section.compressed());
    let load = |&id: &SectionId| name_of(id).map_or(Ok(Bytes::default()), |name| sections::load(elf, name));
    let loaded = parallel::map(if compressed { parallel::cores() } else { 1 }, &SECTIONS, load);
    gimli::Dwarf::load(|id| match SECTIONS.iter().position(|&wanted| wanted == id) {
        Some(index) => loaded[index].clone().map(reader),
        None => Ok(reader(Bytes::default())),
    })
}

/// Linkers leave discarded code at the lowest or highest addresses.
fn is_discarded(address: u64) -> bool {
    address <= 1 || address >= u64::MAX - 1
}

/// The units that `.debug_aranges` leaves out, by their offsets.
struct UnlistedRanges {
    units: RangeMap<usize>,
    /// Those whose ranges could not be read.
    unread: Vec<usize>,
}

pub struct DwarfFile {
    name: String,
    sections: Arc<gimli::Dwarf<Reader>>,
    /// The file into which dwz moved what several share.
    supplement: Option<Box<DwarfFile>>,
    split: SplitFiles,
    /// The mapping that the sections lie in, unless they were compressed.
    bytes: Bytes,
    visits: AtomicUsize,
    pub dialect: Dialect,
    headers: OnceLock<Vec<Header>>,
    units: Memo<usize, Result<Unit, DebugInfoProblem>>,
    type_units: type_units::TypeUnits,
    listed_ranges: OnceLock<(RangeMap<usize>, HashSet<usize>)>,
    unlisted_ranges: OnceLock<UnlistedRanges>,
    lost_unit: OnceLock<Option<DebugInfoProblem>>,
    definitions: Memo<String, Option<lookup::Position>>,
}

impl DwarfFile {
    pub fn load(name: &str, elf: &Elf, supplement: Option<&Elf>, split: SplitFiles) -> Result<Self, String> {
        let supplement = supplement.map(|elf| Self::load(name, elf, None, SplitFiles::default())).transpose()?;
        let mut sections = load_sections(elf, |id| Some(id.name()))?;
        sections.sup = supplement.as_ref().map(|file| file.sections.clone());
        Ok(Self {
            name: name.to_owned(),
            sections: Arc::new(sections),
            supplement: supplement.map(Box::new),
            split,
            bytes: elf.bytes.clone(),
            visits: AtomicUsize::new(0),
            dialect: Dialect::of_machine(elf.machine()),
            headers: OnceLock::new(),
            units: Memo::default(),
            type_units: type_units::TypeUnits::default(),
            listed_ranges: OnceLock::new(),
            unlisted_ranges: OnceLock::new(),
            lost_unit: OnceLock::new(),
            definitions: Memo::default(),
        })
    }

    fn damaged(&self, offset: usize, cause: gimli::Error) -> DebugInfoProblem {
        DebugInfoProblem::Unit { image: self.name.clone(), offset, cause }
    }

    /// One read can map megabytes around it, and little of a unit is read twice.
    /// So the pages are let go every few units, or a large program would become resident whole.
    fn count_visit(&self) {
        const LARGE_FILE: usize = 64 << 20;
        const UNITS: usize = 8;
        if self.bytes.len() > LARGE_FILE && self.visits.fetch_add(1, Ordering::Relaxed) % UNITS == UNITS - 1 {
            self.bytes.release();
        }
    }

    fn headers(&self) -> &[Header] {
        self.headers
            .get_or_init(|| self.sections.units().map_while(Result::ok).inspect(|_| self.count_visit()).collect())
    }

    fn unit(&self, offset: usize) -> Result<UnitRef<'_>, DebugInfoProblem> {
        let unit = self.units.get_or_init(offset, || {
            let header = self.sections.unit_header(DebugInfoOffset(offset));
            let unit = header.and_then(|header| Unit::new(self.sections.clone(), header));
            Ok(self.split.complete(unit.map_err(|error| self.damaged(offset, error))?, &self.name))
        });
        unit.as_ref().map(|unit| UnitRef { file: self, unit }).map_err(DebugInfoProblem::clone)
    }

    fn die_at(&self, offset: DebugInfoOffset) -> Option<Die<'_>> {
        let headers = self.headers();
        let header = headers[..headers.partition_point(|header| header.offset().0 <= offset.0)].last()?;
        self.unit(header.offset().0).ok()?.die(offset.to_unit_offset(header)?)
    }

    /// The units that claim `address`, in link order: of duplicates, the linker kept the first.
    pub fn units_at(&self, address: Linked) -> Vec<Result<UnitRef<'_>, DebugInfoProblem>> {
        let (listed, covered) = self.listed_ranges.get_or_init(|| self.read_aranges());
        let at = |map: &RangeMap<usize>| map.all_at(address.0).map(|found| *found.1).collect::<Vec<_>>();
        let mut offsets = at(listed);
        if offsets.is_empty() {
            offsets = at(&self.unlisted_ranges.get_or_init(|| self.read_unit_ranges(covered)).units);
        }
        offsets.sort_unstable();
        offsets.into_iter().take(8).map(|offset| self.unit(offset)).collect()
    }

    /// Why the entries that describe `address` cannot all be read.
    pub fn problems_at(&self, address: Linked) -> Vec<DebugInfoProblem> {
        let units = self.units_at(address);
        if units.is_empty() {
            return self.lost_unit.get_or_init(|| self.find_lost_unit()).iter().cloned().collect();
        }
        units.into_iter().filter_map(|unit| unit.map_or_else(Some, UnitRef::damage)).collect()
    }

    /// A unit whose header or root entry is damaged claims no address, so it may be that of any which has none.
    fn find_lost_unit(&self) -> Option<DebugInfoProblem> {
        let end = self.headers().last().map_or(0, |last| last.offset().0 + last.length_including_self());
        let unread = self.unlisted_ranges.get().into_iter().flat_map(|unlisted| unlisted.unread.iter().copied());
        let after_last = (end < self.sections.debug_info.reader().len()).then_some(end);
        unread.chain(after_last).find_map(|offset| self.unit(offset).err())
    }

    fn read_aranges(&self) -> (RangeMap<usize>, HashSet<usize>) {
        let (mut ranges, mut covered) = (Vec::new(), HashSet::new());
        let mut headers = self.sections.debug_aranges.headers();
        while let Ok(Some(header)) = headers.next() {
            let unit = header.debug_info_offset().0;
            let mut entries = header.entries();
            let listed = ranges.len();
            ranges.extend(code_of(unit, std::iter::from_fn(|| Some(entries.next().ok()??.range()))));
            covered.extend((ranges.len() > listed).then_some(unit));
        }
        (ranges.into_iter().collect(), covered)
    }

    /// clang writes no `.debug_aranges`, so its units must be asked one by one.
    fn read_unit_ranges(&self, covered: &HashSet<usize>) -> UnlistedRanges {
        let headers: Vec<_> = self.headers().iter().filter(|header| !covered.contains(&header.offset().0)).collect();
        let ranges_of = |header: &&Header| -> Option<Vec<(Range<u64>, usize)>> {
            let offset = header.offset().0;
            if !self.dialect.has_unit_ranges() {
                return Some(
                    self.unit(offset).ok()?.functions().ranges().map(|range| (range.clone(), offset)).collect(),
                );
            }
            if !matches!(header.type_(), UnitType::Compilation | UnitType::Skeleton(_)) {
                return Some(Vec::new());
            }
            self.count_visit();
            let unit = root::root_only(&self.sections, header)?;
            let mut ranges = self.sections.unit_ranges(&unit).ok()?;
            Some(code_of(offset, std::iter::from_fn(|| ranges.next().ok()?)))
        };
        let jobs = parallel::cores().min(headers.len() / 64 + 1);
        let ranges = parallel::map(jobs, &headers, ranges_of);
        let unread = headers.iter().zip(&ranges).filter(|(_, ranges)| ranges.is_none());
        let unread = unread.map(|(header, _)| header.offset().0).collect();
        UnlistedRanges { units: ranges.into_iter().flatten().flatten().collect(), unread }
    }
}

/// A unit's ranges, joined where only alignment parts them. It may have one for each of its functions.
fn code_of(unit: usize, ranges: impl Iterator<Item = gimli::Range>) -> Vec<(Range<u64>, usize)> {
    const ALIGNMENT: u64 = 16;
    let mut joined: Vec<(Range<u64>, usize)> = Vec::new();
    for range in ranges.filter(|range| !is_discarded(range.begin)) {
        match joined.last_mut() {
            Some((last, _)) if range.begin.wrapping_sub(last.end) < ALIGNMENT => last.end = range.end,
            _ => joined.push((range.begin..range.end, unit)),
        }
    }
    joined
}
