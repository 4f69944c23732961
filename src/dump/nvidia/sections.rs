//! The tree of a dump's sections. Each hangs on one row of a table, which `sh_link` and `sh_info` name.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::OnceLock;

use crate::bytes::{Bytes, Fields, text};
use crate::dump::elf::{Elf, Section};
use crate::parallel;

const SHT_STRTAB: u32 = 3;
const SHT_LOUSER: u32 = 0x8000_0000;
/// No table of any driver has smaller rows.
const SMALLEST_ROW: u64 = 8;

/// Section types, counted from `SHT_LOUSER`.
#[derive(Clone, Copy)]
pub enum Kind {
    ManagedMemory = 1,
    GlobalMemory = 2,
    LocalMemory = 3,
    SharedMemory = 4,
    Registers = 5,
    RelocatedImage = 7,
    Backtrace = 8,
    Devices = 9,
    Contexts = 10,
    Multiprocessors = 11,
    Grids = 12,
    Blocks = 13,
    Warps = 14,
    Lanes = 15,
    Predicates = 17,
    Parameters = 18,
    UniformRegisters = 19,
    UniformPredicates = 20,
    ConstantBanks = 21,
}

impl Kind {
    fn code(self) -> u32 {
        SHT_LOUSER + self as u32
    }

    fn is_of(self, section: &Section) -> bool {
        section.kind == self.code()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    table: u32,
    index: u32,
}

/// Sections in a row that hang on one table.
struct Siblings {
    table: u32,
    numbers: Range<u32>,
}

/// A section, by the row that it hangs on and its type. Of several, the last one counts.
type Child = ((u32, u32), Reverse<u32>);

/// The sections that hang on one table.
struct Family {
    table: u32,
    /// Positions in `Sections::siblings`.
    siblings: Range<usize>,
    /// In order.
    children: OnceLock<Vec<Child>>,
}

/// A full GPU has close to a million sections, nearly all of single lanes. A table's are sorted when one is asked for.
pub struct Sections {
    pub elf: Elf,
    /// Both in the order of their tables.
    siblings: Vec<Siblings>,
    families: Vec<Family>,
    devices: Option<u32>,
    strings: Bytes,
    pub memory: Vec<Section>,
    pub images: Vec<Section>,
    /// The size that the file should have.
    pub extent: u64,
}

/// What one pass over a part of the section table finds.
#[derive(Default)]
struct Survey {
    siblings: Vec<Siblings>,
    /// The few that hang on no row.
    others: Vec<(u32, Section)>,
    extent: u64,
    claimed_bytes: u64,
}

impl Survey {
    fn of(elf: &Elf, numbers: Range<u32>) -> Self {
        let (mut survey, file_size) = (Self::default(), elf.bytes.len() as u64);
        for (number, section) in numbers.clone().zip(elf.sections_from(numbers.start)) {
            if section.kind <= SHT_LOUSER {
                survey.others.extend((section.kind == SHT_STRTAB).then_some((number, section)));
                continue;
            }
            survey.extent = survey.extent.max(section.offset.saturating_add(section.size));
            // A size that runs past the end of the file is damage to that section alone.
            if !is_memory(&section) && is_whole(&section, file_size) {
                survey.claimed_bytes = survey.claimed_bytes.saturating_add(section.size);
            }
            if is_memory(&section) || Kind::RelocatedImage.is_of(&section) || Kind::Devices.is_of(&section) {
                survey.others.push((number, section));
                continue;
            }
            match survey.siblings.last_mut() {
                Some(last) if last.table == section.link && last.numbers.end == number => last.numbers.end += 1,
                _ => survey.siblings.push(Siblings { table: section.link, numbers: number..number + 1 }),
            }
        }
        survey
    }
}

impl Sections {
    /// `None` if the sections claim more bytes than the file has, which only overlapping ones can.
    pub fn index(elf: Elf) -> Option<Self> {
        const SECTIONS_PER_JOB: u32 = 1 << 16;
        let count = u32::try_from(elf.sections().len()).unwrap_or(u32::MAX);
        let starts = Vec::from_iter((1..count).step_by(SECTIONS_PER_JOB as usize));
        let of_part = |&start: &u32| Survey::of(&elf, start..count.min(start.saturating_add(SECTIONS_PER_JOB)));
        let surveys = parallel::map(parallel::cores(), &starts, of_part);
        surveys.iter().try_fold(elf.bytes.len() as u64, |unclaimed, it| unclaimed.checked_sub(it.claimed_bytes))?;

        let others = |is_wanted: fn(&Section) -> bool| {
            surveys.iter().flat_map(|survey| &survey.others).filter(move |(_, section)| is_wanted(section))
        };
        let strings = others(|it| it.kind == SHT_STRTAB).rfind(|(_, it)| elf.section_name(it) == b".strtab");
        let (table, table_size) = elf.section_table_extent();
        let mut index = Self {
            siblings: Vec::new(),
            families: Vec::new(),
            devices: others(|it| Kind::Devices.is_of(it)).next().map(|found| found.0),
            strings: strings.map(|found| elf.contents(&found.1)).unwrap_or_default(),
            memory: others(is_memory).map(|found| found.1).collect(),
            images: others(|it| Kind::RelocatedImage.is_of(it)).map(|found| found.1).collect(),
            extent: surveys.iter().map(|survey| survey.extent).fold(table.saturating_add(table_size), u64::max),
            elf,
        };
        index.siblings.extend(surveys.into_iter().flat_map(|survey| survey.siblings));
        index.siblings.sort_unstable_by_key(|siblings| siblings.table);
        for same in index.siblings.chunk_by(|a, b| a.table == b.table) {
            let start = index.families.last().map_or(0, |last| last.siblings.end);
            let siblings = start..start + same.len();
            index.families.push(Family { table: same[0].table, siblings, children: OnceLock::new() });
        }
        Some(index)
    }

    fn children_of(&self, family: &Family) -> Vec<Child> {
        let numbers = self.siblings[family.siblings.clone()].iter().flat_map(|siblings| siblings.numbers.clone());
        let child = |number| self.elf.section(number).map(|section| ((section.info, section.kind), Reverse(number)));
        let mut children = Vec::from_iter(numbers.filter_map(child));
        children.sort_unstable();
        children
    }

    fn numbered_child(&self, row: Row, kind: Kind) -> Option<(u32, Section)> {
        let family = &self.families[self.families.binary_search_by_key(&row.table, |family| family.table).ok()?];
        let (children, wanted) = (family.children.get_or_init(|| self.children_of(family)), (row.index, kind.code()));
        let &(found, Reverse(number)) = children.get(children.partition_point(|child| child.0 < wanted))?;
        Some((number, self.elf.section(number).filter(|_| found == wanted)?))
    }

    pub fn child(&self, row: Row, kind: Kind) -> Option<Section> {
        self.numbered_child(row, kind).map(|child| child.1)
    }

    /// Empty unless all of the section is in the file.
    pub fn contents(&self, section: &Section) -> &[u8] {
        let bytes = &self.elf.bytes[..];
        if is_whole(section, bytes.len() as u64) {
            &bytes[section.offset as usize..][..section.size as usize]
        } else {
            &[]
        }
    }

    pub fn child_contents(&self, row: Row, kind: Kind) -> Option<&[u8]> {
        self.child(row, kind).map(|section| self.contents(&section))
    }

    /// Rows grow with the driver, so a reader takes only the fields that fit.
    fn entries(&self, table: &Section) -> std::slice::ChunksExact<'_, u8> {
        let bytes = if table.entry_size < SMALLEST_ROW { &[] } else { self.contents(table) };
        bytes.chunks_exact(table.entry_size.max(SMALLEST_ROW) as usize)
    }

    fn rows(&self, table: Option<(u32, Section)>) -> impl Iterator<Item = (Row, &[u8])> {
        let (table, entries) = table.map_or((0, [].chunks_exact(1)), |(number, table)| (number, self.entries(&table)));
        (0..=u32::MAX).zip(entries).map(move |(index, entry)| (Row { table, index }, entry))
    }

    pub fn devices(&self) -> impl Iterator<Item = (Row, &[u8])> {
        self.rows(self.devices.and_then(|number| Some((number, self.elf.section(number)?))))
    }

    /// The rows of the table of that kind which hangs on `parent`.
    pub fn table(&self, parent: Row, kind: Kind) -> impl Iterator<Item = (Row, &[u8])> {
        self.rows(self.numbered_child(parent, kind))
    }

    /// The string that the field at `offset` refers to.
    pub fn string(&self, entry: &[u8], offset: usize) -> Option<String> {
        const LONGEST: usize = 4096;
        let rest = self.strings.get(usize::try_from(entry.u64_at(offset)?).ok()?..)?;
        Some(text(rest[..rest.len().min(LONGEST)].c_string_at(0)?)).filter(|string| !string.is_empty())
    }
}

fn is_memory(section: &Section) -> bool {
    Kind::GlobalMemory.is_of(section) || Kind::ManagedMemory.is_of(section)
}

fn is_whole(section: &Section, file_size: u64) -> bool {
    section.offset.checked_add(section.size).is_some_and(|end| end <= file_size)
}
