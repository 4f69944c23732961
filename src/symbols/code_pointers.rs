//! The pointers to its own code that a file's data has once it is loaded.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::Sym64;

use super::relocations::{Relocation, relocations};
use crate::address::Linked;
use crate::dump::elf::{EM_AARCH64, EM_X86_64, Elf, SHT_RELA, Section, whole_entries};

#[derive(Default)]
pub struct CodePointers {
    code: Vec<Range<u64>>,
    /// Each place, and where it leads. They are mostly in order.
    pub all: Vec<(Linked, Linked)>,
}

impl CodePointers {
    pub fn of(file: &Elf) -> Self {
        const CODE_SECTIONS: usize = 16;
        // An executable segment may start at 0 with the headers, and would make a pointer of every empty word.
        let code = file.sections().filter(|section| section.executable() && section.address != 0).take(CODE_SECTIONS);
        let code = code.map(|code| code.address..code.address.saturating_add(code.size)).collect();
        let mut pointers = Self { code, all: Vec::new() };
        let is_table =
            |section: &Section| matches!(file.section_name(section), b".data.rel.ro" | b".init_array" | b".fini_array");
        let tables = file.sections().filter(is_table).take(3);
        let mut tables = Vec::from_iter(tables.map(|it| (it, vec![false; file.contents(&it).len() / 8])));

        let symbols = file.contents_of(".dynsym").unwrap_or_default();
        let (symbols, machine) = (whole_entries(&symbols), file.machine());
        for_each_relocation(file, |relocation| {
            for (table, is_relocated) in &mut tables {
                let word = relocation.place.0.wrapping_sub(table.address) / 8;
                is_relocated.get_mut(word as usize).into_iter().for_each(|it| *it = true);
            }
            target(machine, &relocation, symbols).inspect(|&target| pointers.add(relocation.place, Linked(target)));
        });
        // With packed relocations, or none, the file has the pointer itself.
        for (table, is_relocated) in tables {
            for ((index, &word), _) in
                (0..).zip(file.contents(&table).as_chunks().0).zip(is_relocated).filter(|it| !it.1)
            {
                pointers.add(Linked(table.address.wrapping_add(index * 8)), Linked(u64::from_le_bytes(word)));
            }
        }
        pointers
    }

    #[inline]
    fn add(&mut self, place: Linked, target: Linked) {
        if self.is_code(target) {
            self.all.push((place, target));
        }
    }

    #[inline]
    pub fn is_code(&self, address: Linked) -> bool {
        self.code.iter().any(|code| code.contains(&address.0))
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
