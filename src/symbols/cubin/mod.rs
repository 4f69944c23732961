//! What a cubin says beyond standard ELF and DWARF.

mod lines;
mod omitted_files;
mod register_map;
mod rows;
mod strings;

use std::ops::Range;
use std::sync::OnceLock;

pub use register_map::Home;

use super::dwarf::LineTable;
use super::{CodeFrame, LineFlaw};
use crate::address::Linked;
use crate::bytes::Fields;
use crate::dump::elf::{Elf, Section};
use crate::range_map::RangeMap;
use lines::InlineLines;
use register_map::RegisterMap;

const SHT_RELA: u32 = 4;
const SHT_REL: u32 = 9;
const SHT_CUDA_INFO: u32 = 0x7000_0000;

/// The code of one function, with any that were cloned into it.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub start: Linked,
    pub code: &'a [u8],
    section: u32,
}

pub struct Relocation {
    /// Into the section that it changes.
    pub offset: u64,
    /// A position in the symbol table.
    pub symbol: usize,
    pub addend: u64,
}

pub struct CubinInfo {
    elf: Elf,
    texts: RangeMap<u32>,
    lines: OnceLock<InlineLines>,
    register_map: OnceLock<RegisterMap>,
}

/// The code that the driver loaded, with each section's number. The rest lies at address 0.
pub fn loaded_code(elf: &Elf) -> impl Iterator<Item = (Range<u64>, u32)> {
    let loaded = elf.sections().zip(0..=u32::MAX).filter(|(section, _)| section.executable() && section.address != 0);
    loaded.map(|(section, number)| (section.address..section.address.saturating_add(section.size), number))
}

impl CubinInfo {
    pub fn new(elf: &Elf) -> Self {
        Self {
            elf: elf.clone(),
            texts: loaded_code(elf).collect(),
            lines: OnceLock::new(),
            register_map: OnceLock::new(),
        }
    }

    fn contents(&self, section: &Section) -> &[u8] {
        let rest = self.elf.bytes.get(section.offset as usize..).unwrap_or_default();
        &rest[..rest.len().min(section.size as usize)]
    }

    pub fn text_at(&self, address: Linked) -> Option<Text<'_>> {
        let number = *self.texts.get(address.0)?;
        let section = self.elf.section(number)?;
        Some(Text { start: Linked(section.address), code: self.contents(&section), section: number })
    }

    pub fn texts(&self) -> impl Iterator<Item = Text<'_>> {
        self.texts.ranges().filter_map(|range| self.text_at(Linked(range.start)))
    }

    pub fn code_from(&self, address: Linked) -> Option<&[u8]> {
        let text = self.text_at(address)?;
        text.code.get((address.0 - text.start.0) as usize..)
    }

    /// The inline chain that the line program gives, innermost first. The last frame has no name.
    pub fn frames_at(&self, address: Linked) -> Vec<CodeFrame<'_>> {
        self.lines().frames_at(address)
    }

    pub fn line_table_at(&self, address: Linked) -> Option<&LineTable> {
        self.lines().table_at(address)
    }

    /// The offset and flaw of a damaged line program, if `address` has no line and may have had one there.
    pub fn line_flaw_at(&self, address: Linked) -> Option<(usize, LineFlaw)> {
        self.lines().flaw_at(address)
    }

    fn lines(&self) -> &InlineLines {
        self.lines.get_or_init(|| InlineLines::read(&self.elf, &self.texts))
    }

    /// Where each 32-bit part of a PTX register is when the instruction at `offset` is next to run.
    /// Parts that were set at `set_before` or later are left out.
    pub fn homes(&self, function: &str, register: &[u8], offset: u64, set_before: u64) -> Vec<Option<Home>> {
        let map = self.register_map.get_or_init(|| RegisterMap::read(&self.elf));
        map.homes(function, register, offset, set_before)
    }

    fn attached_to(&self, number: u32) -> impl Iterator<Item = Section> {
        self.elf.sections().filter(move |section| section.info == number)
    }

    fn relocations_of(&self, number: u32) -> impl Iterator<Item = Relocation> {
        let tables = self.attached_to(number).filter(|section| matches!(section.kind, SHT_REL | SHT_RELA)).take(2);
        let entries =
            tables.flat_map(|table| self.contents(&table).chunks_exact(if table.kind == SHT_REL { 16 } else { 24 }));
        entries.filter_map(|entry| {
            let addend = entry.u64_at(16).unwrap_or(0);
            Some(Relocation { offset: entry.u64_at(0)?, symbol: entry.u32_at(12)? as usize, addend })
        })
    }

    pub fn code_relocations(&self, text: Text<'_>) -> impl Iterator<Item = Relocation> {
        self.relocations_of(text.section)
    }

    /// What fills in the address at `c[bank][offset]`.
    pub fn constant_relocation(&self, bank: u8, offset: u64) -> Option<Relocation> {
        let name = format!(".nv.constant{bank}");
        let number = self.elf.sections().position(|section| self.elf.section_name(&section) == name.as_bytes())?;
        self.relocations_of(number.try_into().ok()?).find(|relocation| relocation.offset == offset)
    }

    /// The records of a function's `.nv.info` section: each one's attribute, and its value if that has a size.
    fn attributes(&self, text: Text<'_>) -> impl Iterator<Item = (u8, &[u8])> {
        const SIZED: u8 = 4;
        let info = self.attached_to(text.section).find(|section| section.kind == SHT_CUDA_INFO);
        let mut rest = info.map_or(&[][..], |section| self.contents(&section));
        std::iter::from_fn(move || {
            let (&[format, attribute, low, high], tail) = rest.split_first_chunk()?;
            let length = if format == SIZED { u16::from_le_bytes([low, high]).into() } else { 0 };
            let (value, tail) = tail.split_at_checked(length)?;
            rest = tail;
            Some((attribute, value))
        })
    }

    /// The offset of each jump through a table, as a `switch` makes, and those of its targets.
    pub fn jump_tables(&self, text: Text<'_>) -> Vec<(u32, Vec<u32>)> {
        const INDIRECT_BRANCH_TARGETS: u8 = 0x34;
        let mut tables = Vec::new();
        for (_, value) in self.attributes(text).filter(|record| record.0 == INDIRECT_BRANCH_TARGETS) {
            let words: Vec<_> = value.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            let mut rest = &words[..];
            while let Some((&[jump, _, count], tail)) = rest.split_first_chunk()
                && let Some((targets, tail)) = tail.split_at_checked(count as usize)
            {
                tables.push((jump, targets.to_vec()));
                rest = tail;
            }
        }
        tables
    }

    /// The bytes that each of a kernel's parameters takes, counted from the first.
    pub fn parameters(&self, kernel: Text<'_>) -> Vec<Range<u64>> {
        const PARAMETER: u8 = 0x17;
        const LARGE_PARAMETER: u8 = 0x45;
        let mut parameters = Vec::new();
        for (attribute, value) in self.attributes(kernel) {
            let size = match attribute {
                PARAMETER => value.u32_at(8).map(|word| word >> 18),
                LARGE_PARAMETER => value.u16_at(8).map(u32::from),
                _ => None,
            };
            if let (Some(position), Some(offset), Some(size)) = (value.u16_at(4), value.u16_at(6), size) {
                parameters.push((position, u64::from(offset)..u64::from(offset) + u64::from(size)));
            }
        }
        parameters.sort_by_key(|parameter| parameter.0);
        parameters.dedup_by_key(|parameter| parameter.0);
        parameters.into_iter().map(|parameter| parameter.1).collect()
    }
}
