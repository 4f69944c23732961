//! What a snapshot keeps of programs and libraries beyond their first page, which is all that the kernel would.

use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::mappings::{Content, Mapping, keeps_private_memory};
use super::memory::{Area, Memory};
use crate::capture::procfs::Task;
use crate::dump::elf::{self, Elf, PT_LOAD, PT_NOTE, Segment, bias_for};
use crate::dump::record::RECORDER;

/// The code and constants of one file that has no build ID, and of all such files.
const UNIDENTIFIED_FILE: u64 = 1 << 20;
const UNIDENTIFIED_FILES: u64 = 4 << 20;
const LARGEST_TABLE: u64 = 64 << 10;

/// A loaded ELF file.
pub struct Image {
    /// Indexes of the areas that map it.
    areas: Vec<usize>,
    /// Where its segments that are not writable lie.
    constants: Vec<Range<u64>>,
    segment_table: Range<u64>,
    build_id: Option<Range<u64>>,
}

pub fn find(memory: &Memory) -> Vec<Image> {
    let mut images: Vec<Image> = Vec::new();
    for (first, area) in memory.areas.iter().enumerate() {
        // With lld, several segments of a small file start in its first page.
        if !images.last().is_some_and(|image| image.areas.contains(&first)) && memory.header_of(&area.mapping).is_some()
        {
            images.extend(Image::at(memory, first));
        }
    }
    images
}

impl Image {
    fn at(memory: &Memory, first: usize) -> Option<Self> {
        const MOST_AREAS: usize = 64;
        let mapping = |index: usize| &memory.areas[index].mapping;
        let own =
            (first..memory.areas.len()).take(MOST_AREAS).filter(|&index| mapping(index).name == mapping(first).name);
        let start = mapping(first).range.start;
        let header = Elf::parse(memory.copy(start..start + elf::HEADER_SIZE as u64).into())?;
        let (offset, size) = header.segment_table_extent();
        let (segment_table, segments, bias) = own.clone().map(mapping).find_map(|mapping| {
            let table = mapping.range.start.checked_add(offset.checked_sub(mapping.file_offset)?)?;
            let table = Some(table..table.checked_add(size.min(LARGEST_TABLE))?)
                .filter(|table| table.end <= mapping.range.end)?;
            let segments = Segment::table(&memory.copy(table.clone()));
            let bias = bias_for(&segments, start)?;
            Some((table, segments, bias))
        })?;
        let place = |segment: &Segment| {
            let start = segment.address.wrapping_add(bias);
            start..start.saturating_add(segment.file_size)
        };
        let of_kind = |kind: u32| segments.iter().filter(move |segment| segment.kind == kind);
        let end = of_kind(PT_LOAD).map(|load| place(load).end).max()?;
        let areas: Vec<_> = own.take_while(|&index| mapping(index).range.start < end).collect();
        let is_readable = |notes: &Range<u64>| {
            notes.end - notes.start <= LARGEST_TABLE
                && areas.iter().any(|&index| mapping(index).range.contains(&notes.start))
        };
        let has_id = |notes: &Range<u64>| elf::build_id_in(&memory.copy(notes.clone())).is_some();
        let build_id = of_kind(PT_NOTE).map(place).filter(is_readable).find(has_id);
        let constants = of_kind(PT_LOAD).filter(|load| !load.writable()).map(place).collect();
        let is_loaded = areas.iter().any(|&index| mapping(index).is_executable());
        is_loaded.then_some(Self { areas, constants, segment_table, build_id })
    }

    fn mappings<'a>(&'a self, memory: &'a Memory) -> impl Iterator<Item = &'a Mapping> {
        self.areas.iter().map(|&index| &memory.areas[index].mapping)
    }
}

/// Marks what identifies each file, and what stands in for one that is deleted.
pub fn keep_more(memory: &mut Memory, images: &[Image]) {
    let (may_keep_code, page_size, mut room) =
        (keeps_private_memory(memory.filter), memory.page_size, UNIDENTIFIED_FILES);
    let is_left_out = |mapping: &Mapping| mapping.content == Content::Unchanged && mapping.flags != 0;
    for image in images {
        let size: u64 = image.mappings(memory).filter(|mapping| is_left_out(mapping)).map(Mapping::size).sum();
        // The recorder's file goes when the job has ended, and stacks pass through it.
        let is_lost = |mapping: &Mapping| mapping.is_deleted() || mapping.is_library(RECORDER);
        let is_deleted = may_keep_code && image.mappings(memory).any(is_lost);
        // Only its bytes tell such a file from a later build.
        let is_compared =
            may_keep_code && image.build_id.is_none() && !is_deleted && size <= UNIDENTIFIED_FILE.min(room);
        room -= if is_compared { size } else { 0 };
        for &index in &image.areas {
            let area = &mut memory.areas[index];
            let range = area.mapping.range.clone();
            let is_constant = image.constants.iter().any(|load| load.start < range.end && range.start < load.end);
            if area.mapping.content == Content::Dense && is_constant && !area.mapping.is_writable() {
                area.mapping.content = Content::Patched;
            } else if is_left_out(&area.mapping) && is_deleted {
                (area.mapping.content, area.used) = (Content::Dense, vec![range]);
            } else if is_left_out(&area.mapping) && is_compared {
                area.used = vec![range];
            } else if is_left_out(&area.mapping) {
                for table in image.build_id.iter().chain([&image.segment_table]) {
                    area.add_used(table.start - table.start % page_size..table.end.next_multiple_of(page_size));
                }
            }
        }
    }
}

/// The deleted files that can still be opened, each after the address of its first byte. They have the debug info.
pub fn deleted_files(process: Task, memory: &Memory, images: &[Image], mut room: u64) -> Vec<Vec<u8>> {
    let may_be_saved = |mapping: &Mapping| mapping.is_deleted() && (mapping.is_saved() || mapping.flags == 0);
    let read = |image: &Image| {
        let Area { mapping, .. } = &memory.areas[*image.areas.first()?];
        let file = reopen(process, mapping)?;
        let size = Some(file.metadata().ok()?.len()).filter(|&size| size <= room)?;
        let mut record = mapping.range.start.to_le_bytes().to_vec();
        file.take(size).read_to_end(&mut record).ok()?;
        room -= size;
        Some(record)
    };
    images.iter().filter(|image| image.mappings(memory).all(may_be_saved)).filter_map(read).collect()
}

/// `map_files` needs a privilege. Without it there is the program, and what the process still has open.
fn reopen(process: Task, mapping: &Mapping) -> Option<File> {
    let Range { start, end } = mapping.range;
    let descriptors = fs::read_dir(process.path("fd")).into_iter().flatten().flatten().map(|entry| entry.path());
    let links =
        [process.path(&format!("map_files/{start:x}-{end:x}")), process.path("exe")].into_iter().chain(descriptors);
    let is_mapped = |link: &PathBuf| {
        fs::read_link(link).is_ok_and(|target| target == mapping.name)
            && fs::metadata(link).is_ok_and(|file| file.is_file() && file.ino() == mapping.inode)
    };
    links.filter(is_mapped).find_map(|link| File::open(link).ok())
}
