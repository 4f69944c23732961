//! ELF symbol tables.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use object::LittleEndian as LE;
use object::elf::Sym64;

use super::demangle;
use super::spelling::last_stem;
use super::symbol_grid::SymbolGrid;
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
    fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol<'_>> {
        let names = &self.names[..];
        whole_entries(&self.entries).iter().map(move |entry| Symbol { entry, names })
    }

    /// The defined ones, with their indices. One pass over the names is far quicker than a visit to each symbol's.
    fn named(&self, name: &str) -> impl Iterator<Item = (u32, Symbol<'_>)> {
        // `@@` marks the default version.
        let ends_there = |&at: &usize| matches!(self.names[at + name.len()..], [0, ..] | [b'@', b'@', ..]);
        let places = Vec::from_iter(memchr::memmem::find_iter(&self.names[..], name).filter(ends_there));
        let symbols = (0..u32::MAX).zip(self.symbols()).take(if places.is_empty() { 0 } else { usize::MAX });
        symbols.filter(move |(_, symbol)| {
            places.binary_search(&(symbol.entry.st_name.get(LE) as usize)).is_ok() && symbol.is_defined()
        })
    }

    fn grid(&self) -> SymbolGrid {
        let count = u32::try_from(self.symbols().len()).unwrap_or(u32::MAX);
        let mut grid = SymbolGrid::new(count);
        for (index, symbol) in (0..count).zip(self.symbols()) {
            if symbol.is_defined() {
                grid.insert(index, symbol.address().0, symbol.size());
            }
        }
        grid
    }
}

/// The index of a table, and that of a symbol in it.
type Position = (u8, u32);

/// The least of a function's aliases names it: a global one, and then the one with the plainer name.
type Rank = (bool, bool, Position);

fn ranked((position, symbol): (Position, Symbol<'_>)) -> (Range<u64>, Rank) {
    let start = symbol.entry.st_name.get(LE) as usize;
    // Released signatures rest on which alias wins, and in a large table its name has no say.
    let small = symbol.names.len() < 1 << 20;
    let reserved = small && symbol.names.get(start) == Some(&b'_');
    let obsolete = small && matches!(symbol.name_bytes(), b"gsignal" | b"cfree");
    (symbol.range(), (symbol.is_local() || obsolete, reserved, position))
}

/// Which of the symbols with one name is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Preference {
    First,
    Global,
    Exported,
}

#[derive(Default)]
pub struct Symbols {
    tables: Vec<Table>,
    has_full_table: bool,
    /// One for each table.
    grids: OnceLock<Vec<SymbolGrid>>,
    /// The symbols that cover each address that was asked for.
    covering: Memo<u64, Vec<Position>>,
    by_name: Memo<(String, Preference), Option<Position>>,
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

    fn get(&self, (table, index): Position) -> Option<Symbol<'_>> {
        let table = self.tables.get(usize::from(table))?;
        Some(Symbol { entry: whole_entries(&table.entries).get(index as usize)?, names: &table.names })
    }

    /// In the order of the tables.
    fn covering(&self, address: Linked) -> impl Iterator<Item = (Position, Symbol<'_>)> {
        let positions = self.covering.get_or_init(address.0, || {
            let grids = self.grids.get_or_init(|| self.tables.iter().map(Table::grid).collect());
            let near = (0..).zip(grids).flat_map(|(table, grid)| grid.near(address.0).map(move |index| (table, index)));
            let covers = |&at: &Position| self.get(at).is_some_and(|symbol| symbol.range().contains(&address.0));
            let mut found = Vec::from_iter(near.filter(covers));
            found.sort_unstable();
            found
        });
        positions.iter().filter_map(|&position| Some((position, self.get(position)?)))
    }

    /// The symbols that cover `address`, innermost first. A mere neighbour is no answer.
    pub fn all_at(&self, address: Linked) -> impl Iterator<Item = Symbol<'_>> {
        let map: RangeMap<Rank> = self.covering(address).map(ranked).collect();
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

    /// The one that other images can bind to. A debug file alone cannot tell, so any global one serves there.
    pub fn exported_as(&self, name: &str) -> Option<Symbol<'_>> {
        let has_exports = self.tables.iter().any(|table| table.is_dynamic);
        self.find(name, if has_exports { Preference::Exported } else { Preference::Global })
    }

    /// The functions that start at `address`, if several do.
    pub fn functions_sharing(&self, address: Linked) -> impl Iterator<Item = Symbol<'_>> {
        // A full table repeats the exported symbols.
        let counts = |position: Position| self.tables[usize::from(position.0)].is_dynamic != self.has_full_table;
        let starts_here = |symbol: &Symbol<'_>| symbol.is_function() && symbol.address() == address;
        let here = self.covering(address).filter(|(position, symbol)| counts(*position) && starts_here(symbol));
        let here = Vec::from_iter(here.map(|(_, symbol)| symbol));
        Some(here).filter(|here| here.len() > 1).into_iter().flatten()
    }

    pub fn named(&self, name: &str) -> Option<Symbol<'_>> {
        self.find(name, Preference::First)
    }

    /// Of several with that name, the one that is not static. The linker makes a hidden one local too.
    pub fn global_named(&self, name: &str) -> Option<Symbol<'_>> {
        self.find(name, Preference::Global)
    }

    /// The functions, variables and thread-locals that the source or the linker calls so, each once.
    pub fn called(&self, written: &str) -> Vec<Symbol<'_>> {
        let stem = last_stem(written);
        // Nearly every C++ name has an `i` somewhere, and demangling them all takes seconds. A whole word has its length first.
        let is_word = stem.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !stem.starts_with(b"operator")
            && !stem.starts_with(b"_Z");
        let mangled = if is_word { [stem.len().to_string().as_bytes(), stem].concat() } else { stem.to_vec() };
        let [plain, mangled] = [stem, &mangled].map(memchr::memmem::Finder::new);
        let is_called = |symbol: &Symbol<'_>| {
            let is_defined = symbol.is_defined() || symbol.is_thread_local() && symbol.section() != 0;
            is_defined
                && if symbol.name_bytes().starts_with(b"_Z") { &mangled } else { &plain }
                    .find(symbol.name_bytes())
                    .is_some()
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

    fn find(&self, name: &str, preference: Preference) -> Option<Symbol<'_>> {
        let position = self.by_name.get_or_init((name.to_owned(), preference), || {
            let tables =
                (0..).zip(&self.tables).filter(|(_, table)| table.is_dynamic || preference != Preference::Exported);
            let mut found = tables
                .flat_map(|(number, table)| table.named(name).map(move |(index, symbol)| ((number, index), symbol)));
            let found = match preference {
                Preference::Global => found.min_by_key(|(_, symbol)| symbol.is_local()),
                Preference::First | Preference::Exported => found.next(),
            };
            found.map(|found| found.0)
        });
        self.get((*position)?)
    }
}
