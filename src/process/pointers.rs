//! Compares the pointers to its own code that a file's data should have with those in a dump.

use std::collections::HashSet;
use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::Sym64;

use super::held::{Held, Neighbourhood};
use crate::dump::elf::{EM_AARCH64, EM_X86_64, Elf, SHT_RELA, Section, whole_entries};
use crate::symbols::{Relocation, relocations};

/// A rebuild hardly leaves so many functions where they were.
const CONVINCING_TARGETS: usize = 32;

#[derive(Default)]
pub struct Pointers {
    /// The targets of those that agree, as long as they are few.
    agreeing: HashSet<u64>,
    /// Places in read-only memory that lead to other code of the same image. Hooks lead out of it.
    differing: HashSet<u64>,
}

impl Pointers {
    pub fn compare(file: &Elf, held: &Held) -> Self {
        const CODE_SECTIONS: usize = 16;
        // An executable segment may start at 0 with the headers, and would make a pointer of every empty word.
        let code = file.sections().filter(|section| section.executable() && section.address != 0).take(CODE_SECTIONS);
        let code: Vec<Range<u64>> = code.map(|code| code.address..code.address.saturating_add(code.size)).collect();
        let (start, end) = code.iter().fold((u64::MAX, 0), |(start, end), it| (start.min(it.start), end.max(it.end)));
        let mut pointers = Self::default();
        // Tables are in order of address, so the part of the dump that had one place mostly has the next.
        let mut near = Neighbourhood::default();
        let mut check = |pointers: &mut Self, place: u64, target: u64| {
            if !(start..end).contains(&target) {
                return;
            }
            let Some((word, writable)) = held.word_in(&mut near, place) else { return };
            let actual = word.wrapping_sub(held.bias);
            let may_count = if actual == target { !pointers.are_convincing() } else { !writable };
            if may_count {
                pointers.note(&code, place, target, actual);
            }
        };
        // With packed relocations, or none, the file has the pointer itself.
        let is_table =
            |section: &Section| matches!(file.section_name(section), b".data.rel.ro" | b".init_array" | b".fini_array");
        for section in file.sections().filter(is_table).take(3) {
            for (index, word) in (0..).zip(file.contents(&section).as_chunks().0) {
                check(&mut pointers, section.address.wrapping_add(index * 8), u64::from_le_bytes(*word));
            }
        }
        let symbols = file.contents_of(".dynsym").unwrap_or_default();
        let (symbols, machine) = (whole_entries(&symbols), file.machine());
        for_each_relocation(file, |relocation| {
            // Where there is a relocation, the file's word means nothing.
            if !pointers.differing.is_empty() {
                pointers.differing.remove(&relocation.place.0);
            }
            if let Some(target) = target(machine, &relocation, symbols) {
                check(&mut pointers, relocation.place.0, target);
            }
        });
        pointers
    }

    #[cold]
    fn note(&mut self, code: &[Range<u64>], place: u64, target: u64, actual: u64) {
        if [target, actual].iter().all(|linked| code.iter().any(|code| code.contains(linked))) {
            _ = if actual == target { self.agreeing.insert(target) } else { self.differing.insert(place) };
        }
    }

    pub fn are_convincing(&self) -> bool {
        self.agreeing.len() == CONVINCING_TARGETS
    }

    pub fn differing(&self) -> usize {
        self.differing.len()
    }
}

/// Those that the dynamic loader applies.
pub fn for_each_relocation(file: &Elf, mut visit: impl FnMut(Relocation)) {
    const TABLES: usize = 4;
    for table in file.sections().filter(|section| section.kind == SHT_RELA && section.allocated()).take(TABLES) {
        for relocation in relocations(&file.contents(&table)) {
            visit(relocation);
        }
    }
}

/// What the loader stores, less the bias, unless another image's definition comes first.
#[inline]
fn target(machine: u16, relocation: &Relocation, symbols: &[Sym64<LE>]) -> Option<u64> {
    const STT_FUNC: u8 = 2;
    let is_own_function = |symbol: &&Sym64<LE>| symbol.st_info.0 & 0xf == STT_FUNC && symbol.st_shndx.get(LE).0 != 0;
    // RELATIVE, and then 64 and GLOB_DAT, as each processor numbers them.
    match (machine, relocation.kind) {
        (EM_X86_64, 8) | (EM_AARCH64, 1027) => Some(relocation.addend),
        (EM_X86_64, 1 | 6) | (EM_AARCH64, 257 | 1025) => {
            let function = symbols.get(relocation.symbol).filter(is_own_function)?;
            Some(function.st_value.get(LE).wrapping_add(relocation.addend))
        }
        _ => None,
    }
}
