//! ELF symbol tables.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use object::LittleEndian as LE;
use object::elf::Sym64;

use super::demangle;
use super::spelling::last_stem;
use crate::address::Linked;
use crate::bytes::{Bytes, Fields, text};
use crate::dump::elf::{Elf, SHT_DYNSYM, SHT_SYMTAB, whole_entries};
use crate::memo::Memo;
use crate::range_map::RangeMap;

const STT_OBJECT: u8 = 1;
const STT_FUNC: u8 = 2;
const STT_TLS: u8 = 6;
const STT_GNU_IFUNC: u8 = 10;

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    entry: &'a Sym64<LE>,
    names: &'a [u8],
}

impl<'a> Symbol<'a> {
    fn name_bytes(&self) -> &'a [u8] {
        self.names.c_string_at(self.entry.st_name.get(LE) as usize).unwrap_or_default()
    }

    pub fn name(&self) -> String {
        text(self.name_bytes())
    }

    pub fn address(&self) -> Linked {
        Linked(self.entry.st_value.get(LE))
    }

    pub fn size(&self) -> u64 {
        self.entry.st_size.get(LE)
    }

    pub fn section(&self) -> u32 {
        self.entry.st_shndx.get(LE).0.into()
    }

    pub fn is_function(&self) -> bool {
        matches!(self.entry.st_info.0 & 0xf, STT_FUNC | STT_GNU_IFUNC)
    }

    pub fn is_cuda_kernel(&self) -> bool {
        const STO_CUDA_ENTRY: u8 = 0x10;
        self.entry.st_other.0 & STO_CUDA_ENTRY != 0
    }

    pub fn is_object(&self) -> bool {
        self.entry.st_info.0 & 0xf == STT_OBJECT
    }

    pub fn is_thread_local(&self) -> bool {
        self.entry.st_info.0 & 0xf == STT_TLS
    }

    fn is_defined(&self) -> bool {
        self.section() != 0 && self.address().0 != 0 && (self.is_function() || self.is_object())
    }

    fn is_local(&self) -> bool {
        self.entry.st_info.0 >> 4 == 0
    }

    pub fn is_weak(&self) -> bool {
        self.entry.st_info.0 >> 4 == 2
    }

    pub fn range(&self) -> Range<u64> {
        self.address().0..self.address().0.saturating_add(self.size().max(1))
    }
}

struct Table {
    entries: Bytes,
    names: Bytes,
    is_dynamic: bool,
}

impl Table {
    fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        let names = &self.names[..];
        whole_entries(&self.entries).iter().map(move |entry| Symbol { entry, names })
    }
}

/// The index of a table, and that of a symbol in it.
type Position = (u8, u32);

/// The least of a function's aliases names it: a global one, and then the one with the plainer name.
type Rank = (bool, bool, Position);

fn ranked((position, symbol): (Position, Symbol<'_>)) -> (Range<u64>, Rank) {
    let start = symbol.entry.st_name.get(LE) as usize;
    // Looking at every name of a large program would cost more than the sort.
    let small = symbol.names.len() < 1 << 20;
    let reserved = small && symbol.names.get(start) == Some(&b'_');
    let obsolete = small && matches!(symbol.name_bytes(), b"gsignal" | b"cfree");
    (symbol.range(), (symbol.is_local() || obsolete, reserved, position))
}

#[derive(Default)]
pub struct Symbols {
    tables: Vec<Table>,
    has_full_table: bool,
    by_address: OnceLock<RangeMap<Rank>>,
    lookups: AtomicUsize,
    /// Until the table is sorted, the symbols that cover each address that was asked for.
    looked_up: Memo<u64, RangeMap<Rank>>,
    /// By the name, and by whether a global symbol is preferred.
    by_name: Memo<(String, bool), Option<Position>>,
    /// The functions that start where another does, by address.
    shared_starts: OnceLock<Vec<(u64, Position)>>,
    /// Offsets by demangled name and by whether the symbol is local. A name that several have has none.
    thread_locals: OnceLock<HashMap<(String, bool), Option<u64>>>,
}

impl Symbols {
    pub fn add(&mut self, elf: &Elf) {
        for section in elf.sections().filter(|section| matches!(section.kind, SHT_SYMTAB | SHT_DYNSYM)).take(2) {
            let Some(names) = elf.section(section.link) else { continue };
            self.has_full_table |= section.kind == SHT_SYMTAB;
            self.tables.push(Table {
                entries: elf.contents(&section),
                names: elf.contents(&names),
                is_dynamic: section.kind == SHT_DYNSYM,
            });
        }
    }

    /// Whether there are more than the exported symbols.
    pub fn has_full_table(&self) -> bool {
        self.has_full_table
    }

    pub fn all(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.tables.iter().flat_map(Table::symbols)
    }

    fn defined(&self) -> impl Iterator<Item = (Position, Symbol<'_>)> {
        let numbered = (0..).zip(&self.tables).flat_map(|(table, entries)| {
            (0..).zip(entries.symbols()).map(move |(index, symbol)| ((table, index), symbol))
        });
        numbered.filter(|(_, symbol)| symbol.is_defined())
    }

    fn get(&self, (table, index): Position) -> Option<Symbol<'_>> {
        let table = self.tables.get(usize::from(table))?;
        Some(Symbol { entry: whole_entries(&table.entries).get(index as usize)?, names: &table.names })
    }

    /// The symbols that cover `address`, innermost first. A mere neighbour is no answer.
    pub fn all_at(&self, address: Linked) -> impl Iterator<Item = Symbol<'_>> {
        // Most reports ask for a few addresses, and sorting the table costs as much as some thirty passes over it.
        const UNSORTED_LOOKUPS: usize = 16;
        let covering =
            || self.defined().filter(|(_, symbol)| symbol.range().contains(&address.0)).map(ranked).collect();
        let map = match self.by_address.get().or_else(|| self.looked_up.get(&address.0)) {
            Some(map) => map,
            None if self.lookups.fetch_add(1, Relaxed) < UNSORTED_LOOKUPS => {
                self.looked_up.get_or_init(address.0, covering)
            }
            None => self.by_address.get_or_init(|| self.defined().map(ranked).collect()),
        };
        Vec::from_iter(map.all_at(address.0).filter_map(|(_, rank)| self.get(rank.2))).into_iter()
    }

    /// Where a thread-local variable lies in its image's block.
    pub fn thread_local(&self, qualified_name: &str, is_local: bool) -> Option<u64> {
        let offsets = self.thread_locals.get_or_init(|| {
            let mut offsets = HashMap::new();
            for symbol in self.all().filter(|symbol| symbol.is_thread_local() && symbol.section() != 0) {
                let offset = Some(symbol.address().0);
                let known = offsets.entry((demangle::symbol(&symbol.name()), symbol.is_local())).or_insert(offset);
                *known = offset.filter(|_| *known == offset);
            }
            offsets
        });
        // The linker makes hidden symbols local.
        let with = |is_local: bool| offsets.get(&(qualified_name.to_owned(), is_local)).copied();
        with(is_local).or_else(|| with(true))?
    }

    pub fn at(&self, address: Linked) -> Option<Symbol<'_>> {
        self.all_at(address).next()
    }

    /// The symbols that other images can bind to.
    pub(super) fn exported(&self) -> impl Iterator<Item = Symbol<'_>> {
        let dynamic = self.tables.iter().filter(|table| table.is_dynamic).flat_map(Table::symbols);
        dynamic.filter(|symbol| symbol.section() != 0)
    }

    pub fn exports(&self, name: &str) -> bool {
        let is_it = |symbol: Symbol<'_>| {
            symbol.names.c_string_at(symbol.entry.st_name.get(LE) as usize) == Some(name.as_bytes())
        };
        self.exported().any(is_it)
    }

    /// The functions that start at `address`, if several do.
    pub fn functions_sharing(&self, address: Linked) -> impl Iterator<Item = Symbol<'_>> {
        let shared = self.shared_starts.get_or_init(|| {
            // A full table repeats the exported symbols.
            let counts = |position: Position| self.tables[usize::from(position.0)].is_dynamic != self.has_full_table;
            let functions = self.defined().filter(|&(position, symbol)| symbol.is_function() && counts(position));
            let mut starts: Vec<_> = functions.map(|(position, symbol)| (symbol.address().0, position)).collect();
            starts.sort_unstable_by_key(|start| start.0);
            let mut shared =
                starts.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1).collect::<Vec<_>>().concat();
            shared.sort_unstable();
            shared
        });
        let from = &shared[shared.partition_point(|start| start.0 < address.0)..];
        from.iter().take_while(move |start| start.0 == address.0).filter_map(|start| self.get(start.1))
    }

    pub fn named(&self, name: &str) -> Option<Symbol<'_>> {
        self.find(name, false)
    }

    /// Of several with that name, the one that is not static. The linker makes a hidden one local too.
    pub fn global_named(&self, name: &str) -> Option<Symbol<'_>> {
        self.find(name, true)
    }

    /// The functions, variables and thread-locals that the source or the linker calls so, each once.
    pub fn called(&self, written: &str) -> Vec<Symbol<'_>> {
        let stem = memchr::memmem::Finder::new(last_stem(written));
        let is_called = |symbol: &Symbol<'_>| {
            let is_defined = symbol.is_defined() || symbol.is_thread_local() && symbol.section() != 0;
            is_defined
                && stem.find(symbol.name_bytes()).is_some()
                && (symbol.name() == written || demangle::function(&symbol.name()) == written)
        };
        let mut found: Vec<_> = self.all().filter(is_called).collect();
        // Other files' statics, and older versions, give way.
        let is_current = |symbol: &Symbol<'_>| !symbol.is_local() && symbol.name().matches('@').count() != 1;
        if found.iter().any(is_current) {
            found.retain(is_current);
        }
        found.sort_by_key(Symbol::address);
        found.dedup_by_key(|symbol| symbol.address());
        found
    }

    fn find(&self, name: &str, prefers_global: bool) -> Option<Symbol<'_>> {
        let position = self.by_name.get_or_init((name.to_owned(), prefers_global), || {
            // One pass over the names is far quicker than a visit to each symbol's.
            let places = |table: &Table| -> Vec<_> {
                // `@@` marks the default version.
                let ends_there = |&at: &usize| matches!(table.names[at + name.len()..], [0, ..] | [b'@', b'@', ..]);
                memchr::memmem::find_iter(&table.names[..], name).filter(ends_there).collect()
            };
            let places: Vec<_> = self.tables.iter().map(places).collect();
            let matches = |((table, _), symbol): &(Position, Symbol<'_>)| {
                places[usize::from(*table)].binary_search(&(symbol.entry.st_name.get(LE) as usize)).is_ok()
            };
            let mut found =
                self.defined().take_while(|_| places.iter().any(|places| !places.is_empty())).filter(matches);
            let found = if prefers_global { found.min_by_key(|(_, symbol)| symbol.is_local()) } else { found.next() };
            found.map(|found| found.0)
        });
        self.get((*position)?)
    }
}
