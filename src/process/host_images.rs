//! The program and its libraries, from the core's list of mapped files.

use std::path::Path;
use std::sync::Arc;

use super::file_choice::{Chooser, Recorded};
use super::headers::{Headers, build_id_on_first_page};
use super::{Image, ImageKind, Process, listed_images};
use crate::address::Address;
use crate::dump::elf::{Elf, PT_INTERP, PT_LOAD, Segment, bias_for};
use crate::dump::linux::{Auxiliary, FileMapping, LinuxCore};
use crate::parallel;
use crate::symbols::paths::file_name;
use crate::symbols::{Found, Module};

/// With fewer, starting a worker costs more than it saves.
const FILES_PER_JOB: usize = 24;

pub fn find(process: &Process) -> Vec<Image> {
    let Some(core) = &process.host else { return Vec::new() };
    let chooser = Chooser::new(process, core);
    let mut images = if core.files.is_empty() { listed_images::find(&chooser) } else { mapped_images(&chooser) };
    images.iter_mut().for_each(Image::note_doubt);
    images.extend(vdso(process, core));
    images
}

fn mapped_images(chooser: &Chooser<'_>) -> Vec<Image> {
    let core = chooser.core;
    let program = program_path(chooser.process, core);
    let firsts = Vec::from_iter(core.files.iter().enumerate().filter(|(_, mapping)| mapping.file_offset == 0));
    let of_file = |firsts: &&[(usize, &FileMapping)]| {
        let mut images: Vec<Image> = Vec::new();
        for &(index, first) in *firsts {
            // With lld, several segments of a small file start in its first page.
            if images.last().is_some_and(|image| image.ranges.iter().any(|range| range.end > first.range.start.0)) {
                continue;
            }
            let same_file =
                core.files[index..].iter().take(64).take_while(|mapping| mapping.path == first.path).count();
            let kind = if Some(first.path.as_path()) == program { ImageKind::Program } else { ImageKind::Library };
            images.extend(mapped_image(chooser, &core.files[index..index + same_file], kind));
        }
        images
    };
    let files = Vec::from_iter(firsts.chunk_by(|a, b| a.1.path == b.1.path));
    let jobs = parallel::cores().min(files.len() / FILES_PER_JOB + 1);
    parallel::map(jobs, &files, of_file).into_iter().flatten().collect()
}

fn mapped_image(chooser: &Chooser<'_>, mappings: &[FileMapping], kind: ImageKind) -> Option<Image> {
    let (process, core, path, start) = (chooser.process, chooser.core, &mappings[0].path, mappings[0].range.start);
    let recorded = Recorded { path, kind, start, is_deleted: mappings[0].is_deleted };
    if let Some(headers) = Headers::at(process, start) {
        if !is_loaded(process, &headers.segments, headers.bias, mappings) {
            return None;
        }
        return Some(chooser.by_headers(&recorded, headers));
    }
    let regions = || mappings.iter().map(|mapping| process.memory.region_at(mapping.range.start));
    let has_code = regions().any(|region| region.is_some_and(|region| region.executable));
    let named_like_code = kind == ImageKind::Program || file_name(path).contains(".so");
    if !(has_code || named_like_code && regions().any(|region| region.is_none())) {
        return None;
    }
    let build_id = build_id_on_first_page(process, start);
    let bias_of = |Module { segments, .. }: &Module| {
        let fits = |&bias: &u64| {
            is_loaded(process, segments, bias, mappings)
                && (build_id.is_some() || fills(core, segments, bias, mappings))
        };
        bias_for(segments, start.0).filter(fits)
    };
    Some(chooser.by_fit(&recorded, build_id.clone(), bias_of).unwrap_or_else(|found| {
        let ranges = mappings.iter().map(|mapping| mapping.range.start.0..mapping.range.end.0).collect();
        Image { ranges, found: *found, build_id: build_id.clone(), ..recorded.image(start.0, &[]) }
    }))
}

/// Tells a loaded image from an ELF file that was only mapped as data.
fn is_loaded(process: &Process, segments: &[Segment], bias: u64, mappings: &[FileMapping]) -> bool {
    let mut loads = segments.iter().filter(|segment| segment.kind == PT_LOAD && segment.file_size > 0);
    loads.all(|load| {
        let address = Address(load.address).plus(bias);
        let mapping = mappings.iter().find(|mapping| mapping.range.contains(&address));
        let in_place = mapping
            .is_none_or(|mapping| mapping.file_offset.wrapping_add(address.0 - mapping.range.start.0) == load.offset);
        in_place && (!load.executable() || process.memory.region_at(address).is_none_or(|region| region.executable))
    })
}

/// Whether a file's code and data end on the pages where their mappings do. Few other builds' would.
fn fills(core: &LinuxCore, segments: &[Segment], bias: u64, mappings: &[FileMapping]) -> bool {
    let page = core.auxiliary(Auxiliary::PageSize).unwrap_or(4096);
    let loads = || segments.iter().filter(|load| load.kind == PT_LOAD && load.file_size > 0);
    let last = |load: &Segment| Address(load.address).plus(bias).plus(load.file_size - 1);
    // The kernel joins the mappings of neighbours with the same permissions, such as those that patchelf adds.
    let is_filled = |mapping: &FileMapping| {
        loads().map(last).any(|last| mapping.range.contains(&last) && mapping.range.end.0 - last.0 <= page)
    };
    let mut checked = loads().filter(|load| load.executable() || load.writable());
    checked.all(|load| mappings.iter().find(|mapping| mapping.range.contains(&last(load))).is_some_and(is_filled))
}

fn program_path<'a>(process: &Process, core: &'a LinuxCore) -> Option<&'a Path> {
    let entry = core.auxiliary(Auxiliary::Entry).map(Address);
    let started = core.files.iter().find(|mapping| entry.is_none_or(|entry| mapping.range.contains(&entry)))?;
    if !file_name(&started.path).starts_with("ld-") {
        return Some(&started.path);
    }
    // The kernel ran the dynamic loader, and that loaded the program.
    let is_program = |mapping: &&FileMapping| {
        let wants_loader = |headers: Headers| headers.segments.iter().any(|segment| segment.kind == PT_INTERP);
        mapping.file_offset == 0
            && !file_name(&mapping.path).contains(".so")
            && Headers::at(process, mapping.range.start).is_some_and(wants_loader)
    };
    Some(&core.files.iter().find(is_program).unwrap_or(started).path)
}

fn vdso(process: &Process, core: &LinuxCore) -> Option<Image> {
    const NAME: &str = "linux-vdso.so.1";
    let start = Address(core.auxiliary(Auxiliary::Vdso)?);
    let headers = Headers::at(process, start)?;
    let bytes = process.memory.runs(start..process.memory.region_at(start)?.range().end).into_iter().next()?.bytes;
    let module = Arc::new(Module::embedded(NAME.to_owned(), Elf::parse(bytes)?));
    let found = Found { module: Some(module), ..Found::default() };
    Some(Image {
        build_id: headers.build_id,
        found,
        ..Image::new(NAME.into(), ImageKind::Library, headers.bias, headers.segments)
    })
}
