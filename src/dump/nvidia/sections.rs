//! The tree of a dump's sections. Each hangs on one row of a table, which `sh_link` and `sh_info` name.

use crate::bytes::{Bytes, Fields, text};
use crate::dump::elf::{Elf, Section};

const SHT_STRTAB: u32 = 3;
const SHT_LOUSER: u32 = 0x8000_0000;
/// No table of any driver has smaller rows.
const SMALLEST_ROW: u64 = 8;
/// A row has at most one section of each kind.
const MOST_CHILDREN: usize = 32;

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
    fn is_of(self, section: &Section) -> bool {
        section.kind == SHT_LOUSER + self as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    table: u32,
    index: u32,
}

/// A full GPU has close to a million sections, so they are linked through flat arrays. 0 ends a list.
pub struct Sections {
    pub elf: Elf,
    /// For each table, where its rows start in `first_child`, and their number.
    rows_of: Vec<(u32, u32)>,
    first_child: Vec<u32>,
    next_sibling: Vec<u32>,
    devices: Option<u32>,
    strings: Bytes,
    pub memory: Vec<Section>,
    pub images: Vec<Section>,
    /// The size that the file should have.
    pub extent: u64,
}

impl Sections {
    /// `None` if the sections claim more bytes than the file has, which only overlapping ones can.
    pub fn index(elf: Elf) -> Option<Self> {
        let (count, file_size) = (elf.sections().len(), elf.bytes.len() as u64);
        let (table, table_size) = elf.section_table_extent();
        let mut index = Self {
            elf: elf.clone(),
            rows_of: vec![(0, 0); count],
            first_child: Vec::new(),
            next_sibling: vec![0; count],
            devices: None,
            strings: Bytes::default(),
            memory: Vec::new(),
            images: Vec::new(),
            extent: table.saturating_add(table_size),
        };
        let mut unclaimed = file_size;
        for (number, section) in (0..=u32::MAX).zip(elf.sections()).skip(1) {
            if section.kind == SHT_STRTAB && elf.section_name(&section) == b".strtab" {
                index.strings = elf.contents(&section);
            }
            if section.kind <= SHT_LOUSER {
                continue;
            }
            index.extent = index.extent.max(section.offset.saturating_add(section.size));
            if Kind::GlobalMemory.is_of(&section) || Kind::ManagedMemory.is_of(&section) {
                index.memory.push(section);
                continue;
            }
            // A size that runs past the end of the file is damage to that section alone.
            unclaimed = unclaimed.checked_sub(if is_whole(&section, file_size) { section.size } else { 0 })?;
            if Kind::RelocatedImage.is_of(&section) {
                index.images.push(section);
            } else if Kind::Devices.is_of(&section) {
                index.devices.get_or_insert(number);
            } else {
                index.adopt(number, &section);
            }
        }
        Some(index)
    }

    fn adopt(&mut self, number: u32, section: &Section) -> Option<()> {
        let link = section.link as usize;
        if self.rows_of.get(link)?.1 == 0 {
            let rows = self.entries(&self.elf.section(section.link)?).len();
            let end = self.first_child.len() + rows;
            if end as u64 > self.elf.bytes.len() as u64 / SMALLEST_ROW {
                return None;
            }
            self.rows_of[link] = (self.first_child.len().try_into().ok()?, rows.try_into().ok()?);
            self.first_child.resize(end, 0);
        }
        let slot = self.slot(Row { table: section.link, index: section.info })?;
        self.next_sibling[number as usize] = std::mem::replace(&mut self.first_child[slot], number);
        Some(())
    }

    fn slot(&self, row: Row) -> Option<usize> {
        let &(first, count) = self.rows_of.get(row.table as usize)?;
        (row.index < count).then_some(first as usize + row.index as usize)
    }

    fn numbered_child(&self, row: Row, kind: Kind) -> Option<(u32, Section)> {
        let first = self.first_child[self.slot(row)?];
        let numbers = std::iter::successors(Some(first), |&number| Some(self.next_sibling[number as usize]));
        let mut numbers = numbers.take_while(|&number| number != 0).take(MOST_CHILDREN);
        numbers.find_map(|number| Some((number, self.elf.section(number).filter(|section| kind.is_of(section))?)))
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

fn is_whole(section: &Section, file_size: u64) -> bool {
    section.offset.checked_add(section.size).is_some_and(|end| end <= file_size)
}
