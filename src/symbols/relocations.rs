//! The places that the dynamic loader fills in by a symbol's name.

use std::collections::HashMap;

use object::LittleEndian as LE;
use object::elf::{Rela64, Sym64};

use super::symtab::{Symbol, Symbols};
use crate::address::Linked;
use crate::bytes::{Bytes, Fields, text};
use crate::dump::elf::{EM_AARCH64, EM_X86_64, Elf, whole_entries};

/// Where the loader records which definition of a variable it chose.
#[derive(Clone, Copy)]
pub enum Binding {
    /// The address of the definition is stored here.
    Slot(Linked),
    /// The loader moved a library's variable here.
    Copy(Linked),
    /// The number of the module that defines a thread-local is stored here.
    Module(Linked),
    /// A thread-local's distance from the thread pointer is stored here.
    Offset(Linked),
    /// A TLS descriptor: a resolver's address, then either that distance or a pointer to that module number.
    Descriptor(Linked),
}

/// Where an image defines a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Definition {
    At(Linked),
    /// An offset in the image's block of each thread.
    PerThread(u64),
}

impl Definition {
    /// `None` for a symbol that is not a variable.
    fn of(symbol: Symbol<'_>) -> Option<Self> {
        if symbol.is_object() {
            Some(Self::At(symbol.address()))
        } else if symbol.is_thread_local() {
            Some(Self::PerThread(symbol.address().0))
        } else {
            None
        }
    }
}

/// The variables that an image offers to others, and those that it leaves to the loader.
#[derive(Default)]
pub struct Linkage {
    pub bindings: HashMap<String, Binding>,
    pub exports: HashMap<String, Definition>,
    /// Of aliases, one that has a binding.
    pub export_names: HashMap<Definition, String>,
}

impl Linkage {
    pub fn new(elf: &Elf) -> Self {
        let mut linkage = Self { bindings: bindings(elf), ..Self::default() };
        let mut symbols = Symbols::default();
        symbols.add(elf);
        for symbol in symbols.exported() {
            let Some(definition) = Definition::of(symbol) else { continue };
            let name = symbol.name();
            if linkage.bindings.contains_key(&name) || !linkage.export_names.contains_key(&definition) {
                linkage.export_names.insert(definition, name.clone());
            }
            linkage.exports.insert(name, definition);
        }
        linkage
    }
}

pub struct Relocation {
    pub place: Linked,
    pub kind: u32,
    pub symbol: usize,
    pub addend: u64,
}

pub fn relocations(table: &[u8]) -> impl Iterator<Item = Relocation> {
    whole_entries(table).iter().map(|entry: &Rela64<LE>| {
        let (info, addend) = (entry.r_info.get(LE), entry.r_addend.get(LE).cast_unsigned());
        Relocation { place: Linked(entry.r_offset.get(LE)), kind: info as u32, symbol: (info >> 32) as usize, addend }
    })
}

fn by_name(table: &[u8]) -> impl Iterator<Item = Relocation> {
    relocations(table).filter(|relocation| relocation.symbol != 0)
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
        .find_map(|name| by_name(&elf.contents_of(name)?).find(|relocation| wanted(relocation.place)))?;
    symbol_names(elf)(&found)
}

fn bindings(elf: &Elf) -> HashMap<String, Binding> {
    let name_of = symbol_names(elf);
    let binding = |relocation: Relocation| {
        // COPY, GLOB_DAT, DTPMOD, TPOFF and TLSDESC, as each processor numbers them.
        let binding = match (elf.machine(), relocation.kind) {
            (EM_X86_64, 5) | (EM_AARCH64, 1024) => Binding::Copy(relocation.place),
            (EM_X86_64, 6) | (EM_AARCH64, 1025) => Binding::Slot(relocation.place),
            (EM_X86_64, 16) | (EM_AARCH64, 1028) => Binding::Module(relocation.place),
            (EM_X86_64, 18) | (EM_AARCH64, 1030) => Binding::Offset(relocation.place),
            (EM_X86_64, 36) | (EM_AARCH64, 1031) => Binding::Descriptor(relocation.place),
            _ => return None,
        };
        Some((name_of(&relocation)?, binding))
    };
    let tables = [".rela.plt", ".rela.dyn"].map(|name| elf.contents_of(name).unwrap_or_default());
    tables.iter().flat_map(|table| by_name(table)).filter_map(binding).collect()
}
