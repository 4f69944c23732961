//! Whole files that lie in a dump: those that `run` kept, and those that the process had in memory.

use std::sync::OnceLock;

use memchr::memmem;

use super::Process;
use crate::address::Address;
use crate::bytes::Fields;
use crate::dump::elf::{self, ET_REL, Elf, SHT_NOBITS, Section};
use crate::dump::linux::LinuxCore;
use crate::limits;

/// The first page of each loaded image counts as one too.
const FILES: usize = 4096;

pub struct FileCopies<'p> {
    process: &'p Process,
    core: &'p LinuxCore,
    /// Every place where an ELF header lies. One search serves all images.
    headers: OnceLock<Vec<Address>>,
}

impl<'p> FileCopies<'p> {
    pub fn new(process: &'p Process, core: &'p LinuxCore) -> Self {
        Self { process, core, headers: OnceLock::new() }
    }

    /// The file of the image that was mapped at `start`, if the snapshot has it.
    pub fn kept(&self, start: Address) -> Option<Elf> {
        Elf::parse(self.core.kept_files.iter().find(|file| file.start == start)?.bytes.clone())
    }

    /// A file that begins as the image at `start` does, such as the buffer from which a memfd was filled.
    pub fn in_memory(&self, start: Address) -> Option<Elf> {
        let memory = &self.process.memory;
        let header = Elf::parse(memory.part(start, elf::HEADER_SIZE as u64)?)?;
        let (table, table_size) = header.section_table_extent();
        let size = table.checked_add(table_size).filter(|_| table_size > 0)?;
        let first_page = memory.part(start, size.min(4096))?;
        let copy = |&place: &Address| {
            if place == start || *memory.glance(place, first_page.len() as u64)? != *first_page {
                return None;
            }
            let table = memory.glance(place.plus(table), table_size)?;
            // patchelf puts sections after their table.
            let stored = Section::table(&table).filter(|section| section.kind != SHT_NOBITS);
            let size = stored.map(|section| section.offset.saturating_add(section.size)).fold(size, u64::max);
            // The names of the sections come last, so they show that the buffer was not reused.
            Elf::parse(memory.part(place, size)?).filter(|file| file.section_named(".text").is_some())
        };
        self.headers.get_or_init(|| self.find_headers()).iter().find_map(copy)
    }

    /// Small mappings are searched first.
    fn find_headers(&self) -> Vec<Address> {
        let mut regions: Vec<_> = self.process.memory.regions().iter().collect();
        regions.sort_by_cached_key(|region| region.searchable_size());
        let mut left = limits::SEARCHED_FOR_FILES;
        let affordable = regions.into_iter().map_while(|region| {
            left = left.checked_sub(region.searchable_size())?;
            Some(region.searchable())
        });
        let headers = affordable.flatten().flat_map(|(start, bytes)| {
            let offsets = memmem::find_iter(&bytes, b"\x7fELF\x02\x01\x01");
            let loadable = offsets.filter(|offset| bytes.u16_at(offset + 16) != Some(ET_REL));
            loadable.take(FILES).map(|offset| start.plus(offset as u64)).collect::<Vec<_>>()
        });
        headers.take(FILES).collect()
    }
}
