//! The program and its libraries from the loader's list, where a core lists no mapped files.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::file_choice::{Chooser, Recorded};
use super::headers::Headers;
use super::link_map::{Entry, host_entries};
use super::{Image, ImageKind};
use crate::address::{Address, Linked};
use crate::bytes::Fields;
use crate::dump::elf::{PT_DYNAMIC, PT_INTERP, PT_PHDR, Segment};
use crate::dump::linux::Auxiliary;
use crate::dump::memory::Region;
use crate::symbols::Module;

pub fn find(chooser: &Chooser<'_>) -> Vec<Image> {
    let process = chooser.process;
    let Some(program) = program(chooser) else { return Vec::new() };
    let interpreter = program.segment(PT_INTERP).map(|segment| Linked(segment.address));
    let name_of = |entry: &Entry| match interpreter {
        // The loader's name lies in the program's file, which is not yet part of the process.
        Some(name) if program.loaded(name) == entry.name => {
            Some(program.module()?.constant_bytes(name)?.c_string_at(0)?.to_vec())
        }
        _ => process.read_c_string(entry.name),
    };
    let library = |entry: &Entry| {
        let name = name_of(entry).filter(|name| name.contains(&b'/'))?;
        let path = PathBuf::from(OsString::from_vec(name));
        let is_dynamic = |segment: &Segment| {
            segment.kind == PT_DYNAMIC && Address(segment.address).plus(entry.bias) == entry.dynamic
        };
        let recorded =
            Recorded { path: &path, kind: ImageKind::Library, start: Address(entry.bias), is_deleted: false };
        let headers = Headers::at(process, recorded.start);
        if let Some(headers) = headers.filter(|headers| headers.segments.iter().any(is_dynamic)) {
            return Some(chooser.by_headers(&recorded, headers));
        }
        let bias_of = |module: &Module| module.segments.iter().any(is_dynamic).then_some(entry.bias);
        Some(chooser.by_fit(&recorded, None, bias_of).unwrap_or_else(|found| {
            let code = entry.bias..entry.dynamic.0;
            Image { ranges: vec![code], found: *found, ..recorded.image(entry.bias, &[]) }
        }))
    };
    let libraries: Vec<_> = host_entries(process, &program).iter().skip(1).filter_map(library).collect();
    [program].into_iter().chain(libraries).collect()
}

fn program(chooser: &Chooser<'_>) -> Option<Image> {
    let (process, core) = (chooser.process, chooser.core);
    let started = core.auxiliary(Auxiliary::ExecutableName).and_then(|name| process.read_c_string(Address(name)));
    let started = started.map(|name| PathBuf::from(OsString::from_vec(name)));
    // What was started may be a script, and then the command line begins with its interpreter.
    let first_word = PathBuf::from(core.command.split(' ').next().unwrap_or_default());
    let is_script = |started: &PathBuf| core.command.split(' ').skip(1).take(2).any(|word| Path::new(word) == started);
    let path = started.filter(|started| !is_script(started)).unwrap_or(first_word);
    let table = Address(core.auxiliary(Auxiliary::ProgramHeaders)?);
    let start = Address(table.0 & !0xfff);
    let recorded = Recorded { path: &path, kind: ImageKind::Program, start, is_deleted: false };
    if let Some(headers) = Headers::at(process, start) {
        return Some(chooser.by_headers(&recorded, headers));
    }
    let bias_of = |module: &Module| {
        let bias = core.auxiliary(Auxiliary::Entry)?.wrapping_sub(module.debug.entry_point());
        let in_place = |segment: &Segment| segment.kind != PT_PHDR || Address(segment.address).plus(bias) == table;
        let count = core.auxiliary(Auxiliary::ProgramHeaderCount);
        (bias % 4096 == 0 && count == Some(module.segments.len() as u64) && module.segments.iter().all(in_place))
            .then_some(bias)
    };
    Some(chooser.by_fit(&recorded, None, bias_of).unwrap_or_else(|found| {
        let region = process.memory.region_at(table).map(Region::range);
        let ranges = region.into_iter().map(|range| range.start.0..range.end.0).collect();
        Image { ranges, found: *found, ..recorded.image(start.0, &[]) }
    }))
}
