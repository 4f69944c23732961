//! Compares a file with all that a dump holds of it.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::held::Held;
use super::pointers::Pointers;
use crate::bytes::{Bytes, Fields};
use crate::dump::elf::{self, EM_AARCH64, Elf, PT_DYNAMIC, PT_LOAD, SHT_NOBITS, SHT_NOTE, SHT_PROGBITS, Segment};
use crate::symbols::{Module, for_each_relocation};

/// As many bytes as a few hooks take.
const PATCHED_BYTES: usize = 64;
/// Linkers merge their input into a few dozen.
const SECTIONS: usize = 256;

/// How far a file and a dump disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    None,
    /// The process may well have made it.
    Slight,
    /// Another build is the likelier cause.
    Grave,
    /// Only another build explains it.
    Certain,
}

/// The most that a file and a dump have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// The dump lacks even its headers.
    Mappings,
    Headers,
    /// Many functions are where the dump's pointers lead.
    Functions,
    /// Its build ID, or all of its code.
    Identity,
}

pub struct Comparison {
    pub difference: Difference,
    pub likeness: Likeness,
}

/// A part of a file that the loader does not write to, text relocations aside.
struct Constant {
    address: u64,
    bytes: Bytes,
    is_code: bool,
    /// Code or the program's constants, as opposed to the linker's tables.
    may_be_patched: bool,
}

impl Constant {
    fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.bytes.len() as u64)
    }
}

/// `file` is the module's loaded one.
pub fn compare(module: &Module, file: &Elf, held: &Held) -> Comparison {
    const ENTRY_POINT: u64 = 24;
    if has_same_id(file, held) {
        return Comparison { difference: Difference::None, likeness: Likeness::Identity };
    }
    let segments = file.segments();
    let loads = || segments.iter().filter(|segment| segment.kind == PT_LOAD);
    let is_held = |load: &Segment| held.has_all(load.address..load.address.saturating_add(load.file_size));
    // Unless its filter says otherwise, a core has a file's later pages because the process wrote to them.
    let is_later = |load: &&Segment| load.offset > 0 || load.file_size > 4096;
    let has_unwritten_pages =
        loads().filter(is_later).filter(|load| !load.writable()).count() > 1 && loads().all(is_held);
    let pointers = Pointers::compare(module.code_pointers(), held);
    let entry =
        loads().find(|load| load.offset == 0).and_then(|load| held.word(load.address.checked_add(ENTRY_POINT)?));
    let difference = match pointers.differing() {
        _ if entry.is_some_and(|(entry, _)| entry != file.entry_point()) => Difference::Certain,
        0 => Difference::None,
        1 => Difference::Slight,
        _ => Difference::Grave,
    };
    let difference =
        difference.max(compare_constants(file, held, has_unwritten_pages)).max(compare_dynamic_section(file, held));
    let likeness = if difference == Difference::None && loads().filter(|load| load.executable()).all(is_held) {
        Likeness::Identity
    } else if pointers.are_convincing() {
        Likeness::Functions
    } else if entry.is_some() {
        Likeness::Headers
    } else {
        Likeness::Mappings
    };
    Comparison { difference, likeness }
}

/// Whether the dump has the file's build ID where the file has it. Go's linker has a note of its own for that.
fn has_same_id(file: &Elf, held: &Held) -> bool {
    let is_id = |note: elf::Note<'_>| matches!((note.owner, note.kind), (b"GNU", 3) | (b"Go", 4));
    file.sections().filter(|section| section.kind == SHT_NOTE && section.allocated()).take(SECTIONS).any(|section| {
        let notes = file.contents(&section);
        let mut parts = held.parts(section.address..section.address.saturating_add(section.size));
        parts.next().is_some_and(|part| *part.bytes == *notes) && elf::notes(&notes).any(is_id)
    })
}

/// By sections where there are any, since `strip` rewrites the headers and the gaps.
fn constants(file: &Elf) -> Vec<Constant> {
    if file.sections().len() == 0 {
        let loads = file.segments().into_iter().filter(|segment| segment.kind == PT_LOAD && !segment.writable());
        let (table, size) = file.segment_table_extent();
        let constant = |load: Segment| {
            let headers = if load.offset == 0 { table.saturating_add(size) } else { 0 };
            let bytes = file.bytes.part_up_to(load.offset, load.file_size).part_up_to(headers, u64::MAX);
            Constant {
                address: load.address.wrapping_add(headers),
                bytes,
                is_code: load.executable(),
                may_be_patched: true,
            }
        };
        return loads.take(SECTIONS).map(constant).collect();
    }
    let sections = file.sections().filter(|section| section.allocated() && !section.writable());
    let sections = sections.filter(|section| section.kind != SHT_NOBITS && file.section_name(section) != b".dynamic");
    let constant = |section: elf::Section| Constant {
        address: section.address,
        bytes: file.contents(&section),
        is_code: section.executable(),
        may_be_patched: section.kind == SHT_PROGBITS && !file.section_name(&section).starts_with(b".eh_frame"),
    };
    sections.take(SECTIONS).map(constant).collect()
}

fn compare_constants(file: &Elf, held: &Held, has_unwritten_pages: bool) -> Difference {
    let relocated = LazyCell::new(|| {
        let mut places = BTreeSet::new();
        for_each_relocation(file, |relocation| _ = places.insert(relocation.place.0));
        places
    });
    let is_relocated = |address: u64| relocated.range(address.saturating_sub(7)..=address).next().is_some();
    let (mut worst, mut patched) = (Difference::None, 0);
    for constant in constants(file) {
        for part in held.parts(constant.range()) {
            let own = &constant.bytes[part.offset..][..part.bytes.len()];
            if own == part.bytes {
                continue;
            }
            let is_explained = |at: usize| {
                let address = constant.address + (part.offset + at) as u64;
                // Packed relocations add the bias to what the file has.
                let is_biased = |start: usize| {
                    own.u64_at(start).is_some_and(|own| Some(own.wrapping_add(held.bias)) == part.bytes.u64_at(start))
                };
                constant.is_code && is_in_breakpoint(file.machine(), part.bytes, at, address)
                    || (at.saturating_sub(7)..=at).any(is_biased)
                    || is_relocated(address)
            };
            let differing = (0..own.len()).filter(|&at| own[at] != part.bytes[at] && !is_explained(at));
            let count = differing.take(PATCHED_BYTES + 1).count();
            patched += if part.writable { 0 } else { count };
            worst = worst.max(match count {
                0 => Difference::None,
                _ if part.writable => Difference::Slight,
                _ if !constant.may_be_patched => Difference::Certain,
                _ if has_unwritten_pages || patched > PATCHED_BYTES => Difference::Grave,
                _ => Difference::Slight,
            });
        }
    }
    worst
}

/// Debuggers and uprobes leave `int3` or `brk` in the code.
fn is_in_breakpoint(machine: u16, code: &[u8], at: usize, address: u64) -> bool {
    if machine != EM_AARCH64 {
        return code[at] == 0xcc;
    }
    let instruction = at.checked_sub(address as usize % 4).and_then(|start| code.u32_at(start));
    instruction.is_some_and(|word| word & 0xffe0_001f == 0xd420_0000)
}

/// The loader may add the bias to an entry, and fills in `DT_DEBUG`.
fn compare_dynamic_section(file: &Elf, held: &Held) -> Difference {
    const DT_DEBUG: u64 = 21;
    let Some(dynamic) = file.segments().into_iter().find(|segment| segment.kind == PT_DYNAMIC) else {
        return Difference::None;
    };
    let entries = file.bytes.part_up_to(dynamic.offset, dynamic.file_size);
    let compare = |(index, entry): (u64, &[u8])| {
        let (tag, value) = (entry.u64_at(0).filter(|&tag| tag != 0)?, entry.u64_at(8)?);
        let place = dynamic.address.wrapping_add(index * 16);
        let ((held_tag, writable), (held_value, _)) = (held.word(place)?, held.word(place.wrapping_add(8))?);
        let agrees =
            held_tag == tag && (tag == DT_DEBUG || [value, value.wrapping_add(held.bias)].contains(&held_value));
        Some(match (agrees, writable) {
            (true, _) => Difference::None,
            // A stray write may have hit it.
            (false, true) => Difference::Slight,
            (false, false) => Difference::Certain,
        })
    };
    (0..).zip(entries.chunks_exact(16)).map_while(compare).max().unwrap_or(Difference::None)
}
