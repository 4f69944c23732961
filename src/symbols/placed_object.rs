//! An object file that a JIT compiler has placed in memory, and that tells where by its section headers.

use object::LittleEndian as LE;
use object::elf::{SectionHeader64, Sym64};
use object::pod::{self, Pod};

use super::Module;
use super::relocations::relocations;
use crate::dump::elf::{
    EM_AARCH64, EM_X86_64, ET_REL, Elf, PT_LOAD, SHT_RELA, SHT_SYMTAB, Section, Segment, whole_entries,
};

/// Where its parts lie. Their bytes are only in memory, since those in the file were never relocated.
pub fn placed_segments(sections: impl Iterator<Item = Section>) -> Vec<Segment> {
    let segment = |section: Section| Segment {
        kind: PT_LOAD,
        flags: u32::from(section.executable()) | u32::from(section.writable()) << 1,
        offset: 0,
        address: section.address,
        file_size: 0,
        memory_size: section.size,
        align: 1,
    };
    sections.filter(|section| section.allocated() && section.address != 0).map(segment).collect()
}

pub fn placed_module(name: String, file: Elf) -> Option<Module> {
    let segments = placed_segments(file.sections());
    let mut module = Module::embedded(name, if file.file_type() == ET_REL { link(&file)? } else { file });
    module.segments = segments;
    Some(module)
}

/// Does a linker's work on the symbols, the debug info and the unwind information.
fn link(object: &Elf) -> Option<Elf> {
    let mut bytes = object.bytes.to_vec();
    let sections = with_addresses(object);
    let (table, size) = object.section_table_extent();
    for (header, section) in entries_at::<SectionHeader64<LE>>(&mut bytes, table, size).iter_mut().zip(&sections) {
        header.sh_addr.set(LE, section.address);
    }
    let symbol_table = sections.iter().find(|section| section.kind == SHT_SYMTAB);
    let symbols = symbol_table.map(|table| object.contents(table)).unwrap_or_default();
    let place = |symbol: &Sym64<LE>| {
        let start = sections.get(usize::from(symbol.st_shndx.get(LE).0)).map_or(0, |section| section.address);
        start.wrapping_add(symbol.st_value.get(LE))
    };
    let addresses: Vec<_> = whole_entries(&symbols).iter().map(place).collect();
    if let Some(table) = symbol_table {
        for (symbol, &address) in
            entries_at::<Sym64<LE>>(&mut bytes, table.offset, table.size).iter_mut().zip(&addresses)
        {
            symbol.st_value.set(LE, address);
        }
    }
    // Sections of damaged input may overlap, and ask for the same work again and again.
    let mut steps = 0..bytes.len();
    for table in sections.iter().filter(|section| section.kind == SHT_RELA) {
        let Some(target) = sections.get(table.info as usize).filter(|target| !target.executable()) else { continue };
        let contents = entries_at::<u8>(&mut bytes, target.offset, target.size);
        for (relocation, _) in relocations(&object.contents(table)).zip(&mut steps) {
            let Some(symbol) = addresses.get(relocation.symbol) else { continue };
            let value = symbol.wrapping_add(relocation.addend);
            let distance = value.wrapping_sub(target.address.wrapping_add(relocation.place.0));
            // Addresses and distances of 64 and 32 bits, as each processor numbers them.
            let (value, size) = match (object.machine(), relocation.kind) {
                (EM_X86_64, 1) | (EM_AARCH64, 257) => (value, 8),
                (EM_X86_64, 10 | 11) | (EM_AARCH64, 258) => (value, 4),
                (EM_X86_64, 24) | (EM_AARCH64, 260) => (distance, 8),
                (EM_X86_64, 2) | (EM_AARCH64, 261) => (distance, 4),
                _ => continue,
            };
            if let Some(field) = contents.get_mut(relocation.place.0 as usize..).and_then(|rest| rest.get_mut(..size)) {
                field.copy_from_slice(&value.to_le_bytes()[..size]);
            }
        }
    }
    Elf::parse(bytes.into())
}

/// Debug sections are referred to by offset, wherever they were loaded. `.eh_frame` must lie near the code.
fn with_addresses(object: &Elf) -> Vec<Section> {
    let code = object.sections().find(|section| section.executable() && section.address != 0);
    let place = |mut section: Section| {
        if object.section_name(&section) == b".eh_frame" && section.address == 0 {
            section.address = code.map_or(0, |code| code.address);
        } else if !section.allocated() {
            section.address = 0;
        }
        section
    };
    object.sections().map(place).collect()
}

/// Empty unless the file holds them all.
fn entries_at<T: Pod>(file: &mut [u8], offset: u64, size: u64) -> &mut [T] {
    let rest = file.get_mut(offset as usize..).unwrap_or_default();
    pod::slice_from_bytes_mut(rest, size as usize / size_of::<T>()).map(|(entries, _)| entries).unwrap_or_default()
}
