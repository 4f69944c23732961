//! The places that the dynamic loader fills in by a symbol's name.

use std::collections::HashMap;

use object::LittleEndian as LE;
use object::elf::{Rela64, Sym64};

use crate::address::Linked;
use crate::bytes::{Bytes, Fields, text};
use crate::dump::elf::{EM_AARCH64, EM_X86_64, Elf, whole_entries};

#[derive(Clone, Copy)]
pub enum Binding {
    /// The address of the definition that the loader chose is stored here.
    Slot(Linked),
    /// The loader moved a library's variable here.
    Copy(Linked),
}

struct Relocation {
    place: Linked,
    kind: u32,
    symbol: usize,
}

fn relocations(table: &[u8]) -> impl Iterator<Item = Relocation> {
    let relocation = |entry: &Rela64<LE>| {
        let info = entry.r_info.get(LE);
        Relocation { place: Linked(entry.r_offset.get(LE)), kind: info as u32, symbol: (info >> 32) as usize }
    };
    whole_entries(table).iter().map(relocation).filter(|relocation| relocation.symbol != 0)
}

fn symbol_names(elf: &Elf) -> impl Fn(&Relocation) -> Option<String> {
    let [symbols, names]: [Bytes; 2] = [".dynsym", ".dynstr"].map(|name| elf.contents_of(name).unwrap_or_default());
    move |relocation| {
        let symbol: &Sym64<LE> = whole_entries(&symbols).get(relocation.symbol)?;
        Some(text(names.c_string_at(symbol.st_name.get(LE) as usize)?))
    }
}

pub fn imported_symbol(elf: &Elf, wanted: impl Fn(Linked) -> bool) -> Option<String> {
    let found = [".rela.plt", ".rela.dyn"]
        .into_iter()
        .find_map(|name| relocations(&elf.contents_of(name)?).find(|relocation| wanted(relocation.place)))?;
    symbol_names(elf)(&found)
}

pub fn bindings(elf: &Elf) -> HashMap<String, Binding> {
    let name_of = symbol_names(elf);
    let binding = |relocation: Relocation| {
        // COPY and GLOB_DAT, as each processor numbers them.
        let binding = match (elf.machine(), relocation.kind) {
            (EM_X86_64, 5) | (EM_AARCH64, 1024) => Binding::Copy(relocation.place),
            (EM_X86_64, 6) | (EM_AARCH64, 1025) => Binding::Slot(relocation.place),
            _ => return None,
        };
        Some((name_of(&relocation)?, binding))
    };
    relocations(&elf.contents_of(".rela.dyn").unwrap_or_default()).filter_map(binding).collect()
}
