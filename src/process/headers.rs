//! Makes an image from its ELF headers in the dump, or else from a file that fits the dump.

use std::path::Path;

use super::{Image, ImageKind, Process};
use crate::address::Address;
use crate::dump::elf::{self, Elf, PT_LOAD, PT_NOTE, Segment};
use crate::dump::linux::LinuxCore;
use crate::symbols::{FileProblem, Found, Module, Wanted, layout_of};

/// What the dump holds of an image's ELF headers.
pub struct Headers {
    pub segments: Vec<Segment>,
    pub bias: u64,
    pub build_id: Option<Vec<u8>>,
}

impl Headers {
    /// `start` is where the first byte of the file was mapped.
    pub fn at(process: &Process, start: Address) -> Option<Self> {
        let first_page = process.memory.part(start, elf::HEADER_SIZE as u64)?;
        let (offset, size) = Elf::parse(first_page)?.segment_table_extent();
        let segments = Segment::table(&process.memory.part(start.plus(offset), size)?);
        let bias = bias_for(&segments, start)?;
        let notes = segments.iter().filter(|segment| segment.kind == PT_NOTE);
        let mut notes = notes.filter_map(|note| process.memory.part(Address(note.address).plus(bias), note.file_size));
        let build_id = notes.find_map(|bytes| elf::build_id_in(&bytes));
        Some(Self { segments, bias, build_id })
    }
}

pub fn bias_for(segments: &[Segment], start: Address) -> Option<u64> {
    let first = segments.iter().find(|segment| segment.kind == PT_LOAD)?;
    Some(start.0.wrapping_sub(first.address.wrapping_sub(first.offset)))
}

fn wanted(process: &Process, core: &LinuxCore, path: &Path, kind: ImageKind) -> Wanted {
    Wanted {
        path: path.to_owned(),
        machine: core.machine,
        build_id: None,
        layout: None,
        is_program: kind == ImageKind::Program,
        dump_folder: process.dump_folder().to_owned(),
        misfits: Vec::new(),
    }
}

pub fn image_by_headers(process: &Process, core: &LinuxCore, path: &Path, kind: ImageKind, headers: Headers) -> Image {
    let Headers { segments, bias, build_id } = headers;
    let wanted =
        Wanted { build_id: build_id.clone(), layout: Some(layout_of(&segments)), ..wanted(process, core, path, kind) };
    Image { build_id, found: process.finder.find(&wanted).clone(), ..Image::new(path.to_owned(), kind, bias, segments) }
}

/// An image whose headers the dump lacks, from the first file that `bias_of` can place. The error says why there is none.
pub fn image_by_fit(
    process: &Process,
    core: &LinuxCore,
    path: &Path,
    kind: ImageKind,
    bias_of: impl Fn(&Module) -> Option<u64>,
) -> Result<Image, Box<Found>> {
    let mut wanted = wanted(process, core, path, kind);
    loop {
        let found = process.finder.find(&wanted).clone();
        let (Some(file), Some(module)) = (found.file.clone(), found.module.clone()) else {
            let Some(path) = wanted.misfits.first().cloned() else { return Err(found.into()) };
            let problem = Some(FileProblem::OtherMappings { path });
            return Err(Found { problem, attempts: found.attempts, ..Found::default() }.into());
        };
        match bias_of(&module) {
            Some(bias) => {
                return Ok(Image { found, ..Image::new(path.to_owned(), kind, bias, module.segments.clone()) });
            }
            None => wanted.misfits.push(file),
        }
    }
}
