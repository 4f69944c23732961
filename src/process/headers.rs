//! What a dump holds of an image's ELF headers.

use memchr::memmem;

use super::Process;
use crate::address::Address;
use crate::dump::elf::{self, Elf, PT_NOTE, Segment, bias_for};

pub struct Headers {
    pub segments: Vec<Segment>,
    pub bias: u64,
    pub build_id: Option<Vec<u8>>,
}

impl Headers {
    /// `start` is where the first byte of the file was mapped.
    pub fn at(process: &Process, start: Address) -> Option<Self> {
        let (offset, size) = Elf::parse(process.memory.part(start, elf::HEADER_SIZE as u64)?)?.segment_table_extent();
        places_of(process, start, offset).into_iter().find_map(|place| {
            let segments = Segment::table(&process.memory.part(place, size)?);
            let bias = bias_for(&segments, start.0)?;
            let notes = segments.iter().filter(|segment| segment.kind == PT_NOTE);
            let mut notes =
                notes.filter_map(|note| process.memory.part(Address(note.address).plus(bias), note.file_size));
            let build_id = notes.find_map(|bytes| elf::build_id_in(&bytes));
            Some(Self { segments, bias, build_id })
        })
    }
}

/// Where that offset of the file at `start` was mapped. BOLT and patchelf move the headers to the file's end.
fn places_of(process: &Process, start: Address, offset: u64) -> Vec<Address> {
    let files = process.host.as_ref().map_or(&[][..], |core| &core.files);
    let later = &files[files.partition_point(|mapping| mapping.range.start < start)..];
    let Some(first) = later.first().filter(|first| first.range.start == start) else { return vec![start.plus(offset)] };
    let own = later.iter().take(64).take_while(|mapping| mapping.path == first.path);
    let places = own.filter_map(|mapping| {
        Some(mapping.range.start.plus(offset.checked_sub(mapping.file_offset)?)).filter(|at| mapping.range.contains(at))
    });
    places.collect()
}

/// The ID among the notes of a first page whose program headers are elsewhere, and not in the dump.
pub fn build_id_on_first_page(process: &Process, start: Address) -> Option<Vec<u8>> {
    const TYPE_AND_OWNER: &[u8] = b"\x03\0\0\0GNU\0";
    let page = process.memory.part(start, 4096)?;
    let rest = page.strip_prefix(elf::MAGIC)?;
    // A small file may have another among its constants.
    let own = &rest[..memmem::find(rest, elf::MAGIC).unwrap_or(rest.len())];
    memmem::find_iter(own, TYPE_AND_OWNER).find_map(|at| elf::build_id_in(&own[at.checked_sub(8)?..]))
}
