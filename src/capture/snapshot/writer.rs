//! Writes an ELF core.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::mappings::Content;
use super::memory::{Area, Memory};
use crate::diagnose::NoDump;
use crate::dump::elf::{EM_AARCH64, EM_X86_64, ET_CORE, HEADER_SIZE, PT_LOAD, PT_NOTE, Segment};
use crate::dump::linux::own_notes::PF_ZEROS;

pub const MACHINE: u16 = if cfg!(target_arch = "x86_64") { EM_X86_64 } else { EM_AARCH64 };
const SEGMENT_SIZE: usize = 56;
const SECTION_SIZE: usize = 64;
/// In the file header, it says that the first section header has the count.
const PN_XNUM: usize = 0xffff;
/// A page that cannot be read splits its segment in two.
const SPARE_SEGMENTS: usize = 64;
const BUFFER_SIZE: usize = 1 << 20;

/// The segments for these pages, or for all. What is left out has none, since GDB would read it as zeros.
pub fn segments(memory: &Memory, pages: Option<&BTreeSet<u64>>) -> Vec<Segment> {
    let mut segments = Vec::new();
    for Area { mapping, used } in &memory.areas {
        let mut add = |range: Range<u64>, file_size: u64, flags: u32| {
            let (address, memory_size, align) = (range.start, range.end - range.start, memory.page_size);
            let load = Segment { kind: PT_LOAD, flags, offset: 0, address, file_size, memory_size, align };
            segments.extend((memory_size > 0).then_some(load));
        };
        if !mapping.is_saved() {
            // As in the kernel's cores, from which other tools learn where the code is.
            if mapping.content == Content::Unchanged || mapping.flags == 0 {
                let (mut start, mut file_size) = (mapping.range.start, 0);
                for part in used {
                    add(start..part.start, file_size, mapping.flags);
                    (start, file_size) = (part.start, part.end - part.start);
                }
                add(start..mapping.range.end, file_size, mapping.flags);
            }
            continue;
        }
        let mut done = mapping.range.start;
        for part in used {
            add(done..part.start, 0, mapping.flags | PF_ZEROS);
            let kept = pages.map_or(vec![part.clone()], |pages| runs(pages, part.clone(), memory.page_size));
            kept.into_iter().for_each(|run| add(run.clone(), run.end - run.start, mapping.flags));
            done = part.end;
        }
        add(done..mapping.range.end, 0, mapping.flags | PF_ZEROS);
    }
    segments
}

fn runs(pages: &BTreeSet<u64>, within: Range<u64>, page_size: u64) -> Vec<Range<u64>> {
    let pages: Vec<_> = pages.range(within).collect();
    pages
        .chunk_by(|&page, &next| page + page_size == *next)
        .map(|run| *run[0]..run[run.len() - 1] + page_size)
        .collect()
}

pub fn write(file: &File, notes: &[u8], planned: &[Segment], memory: &Memory) -> Result<(), Failure> {
    let capacity = 1 + planned.len() + SPARE_SEGMENTS;
    let offset = (HEADER_SIZE + capacity * SEGMENT_SIZE + SECTION_SIZE) as u64;
    let file_size = notes.len() as u64;
    let table = vec![Segment { kind: PT_NOTE, flags: 0, offset, address: 0, file_size, memory_size: 0, align: 4 }];
    file.write_all_at(notes, offset)?;
    let end = (offset + file_size).next_multiple_of(memory.page_size);
    let mut writer = Writer { file, memory, table, end, spare: SPARE_SEGMENTS, buffer: vec![0; BUFFER_SIZE] };
    planned.iter().try_for_each(|&segment| writer.copy(segment))?;
    // They come last, so that a file which was cut off is not taken for a whole core.
    Ok(file.write_all_at(&headers(&writer.table), 0)?)
}

pub enum Failure {
    ProcessGone,
    File(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::File(error)
    }
}

impl Failure {
    pub fn is_lack_of_space(&self) -> bool {
        matches!(self, Self::File(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    }
}

impl From<Failure> for NoDump {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::ProcessGone => Self::NotStopped,
            Failure::File(error) => Self::Unwritable(error.kind().to_string()),
        }
    }
}

struct Writer<'a> {
    file: &'a File,
    memory: &'a Memory,
    table: Vec<Segment>,
    end: u64,
    spare: usize,
    buffer: Vec<u8>,
}

impl Writer<'_> {
    fn copy(&mut self, planned: Segment) -> Result<(), Failure> {
        let (mut address, end) = (planned.address, planned.address + planned.file_size);
        let mut segment = Segment { offset: self.end, file_size: 0, ..planned };
        while address < end {
            let buffer = &mut self.buffer[..(end - address).min(BUFFER_SIZE as u64) as usize];
            match self.memory.read(address, buffer) {
                Ok(0) => return Err(Failure::ProcessGone),
                Ok(count) => {
                    self.file.write_all_at(&buffer[..count], self.end)?;
                    [&mut address, &mut self.end, &mut segment.file_size]
                        .into_iter()
                        .for_each(|at| *at += count as u64);
                }
                Err(_) if segment.file_size > 0 && self.spare == 0 => break,
                Err(_) => {
                    if segment.file_size > 0 {
                        self.table.push(Segment { memory_size: segment.file_size, ..segment });
                        self.spare -= 1;
                    }
                    address += self.memory.page_size;
                    segment = Segment { address, offset: self.end, file_size: 0, ..planned };
                }
            }
        }
        if segment.file_size == planned.file_size {
            self.table.push(segment);
        } else if segment.file_size > 0 {
            self.table.push(Segment { memory_size: segment.file_size, ..segment });
        }
        Ok(())
    }
}

fn headers(table: &[Segment]) -> Vec<u8> {
    let overflows = table.len() >= PN_XNUM;
    let sections = if overflows { HEADER_SIZE + table.len() * SEGMENT_SIZE } else { 0 };
    let mut bytes = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    bytes.extend([ET_CORE, MACHINE, 1, 0].map(u16::to_le_bytes).concat());
    bytes.extend([0, HEADER_SIZE as u64, sections as u64].map(u64::to_le_bytes).concat());
    let sizes = [0, 0, HEADER_SIZE, SEGMENT_SIZE, table.len().min(PN_XNUM), SECTION_SIZE, overflows.into(), 0];
    bytes.extend(sizes.map(|size| (size as u16).to_le_bytes()).concat());
    bytes.extend(table.iter().flat_map(Segment::table_entry));
    if overflows {
        let mut section = [0u32; SECTION_SIZE / 4];
        (section[8], section[11]) = (1, table.len() as u32);
        bytes.extend(section.map(u32::to_le_bytes).concat());
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dump::elf::Elf;

    #[test]
    fn any_number_of_segments_reads_back() {
        for count in [3, PN_XNUM, 70_000] {
            let load = |address| Segment {
                kind: PT_LOAD,
                flags: 6,
                offset: 8,
                address,
                file_size: 1,
                memory_size: 2,
                align: 4,
            };
            let table: Vec<_> = (0..count as u64).map(load).collect();
            assert!(Elf::parse(headers(&table).into()).unwrap().segments() == table, "{count}");
        }
    }
}
