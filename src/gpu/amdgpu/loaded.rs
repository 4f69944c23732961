//! A code object as it lies in GPU memory: headers, metadata and code, but no sections or DWARF.

use crate::address::Address;
use crate::bytes::Fields;
use crate::dump::elf::{self, EM_AMDGPU, Elf, PT_DYNAMIC, PT_LOAD, PT_NOTE, SHT_DYNSYM, Segment};
use crate::isa::amdgcn::Generation;
use crate::process::Process;

/// The loader starts each code object at a multiple of this.
const ALIGNMENT: u64 = 256;
/// How much memory is searched for headers, all code objects together.
const SEARCH_BYTES: u64 = 256 << 20;
/// Of one code object that is copied out of the dump.
const MOST_BYTES: u64 = 1 << 30;

pub struct Loaded<'p> {
    process: &'p Process,
    pub start: Address,
    pub segments: Vec<Segment>,
}

impl<'p> Loaded<'p> {
    pub fn at(process: &'p Process, start: Address) -> Option<Self> {
        let head = process.bytes_from(start).filter(|head| head.starts_with(elf::MAGIC))?;
        let header = Elf::parse(head.get(..elf::HEADER_SIZE)?.to_vec().into())?;
        let (offset, size) = header.segment_table_extent();
        if header.machine() != EM_AMDGPU || size > 4096 {
            return None;
        }
        let segments = Segment::table(&process.read_vec(start.plus(offset), size as usize)?);
        Some(Self { process, start, segments })
    }

    /// The code objects that hold these addresses, which are in ascending order.
    pub fn holding(process: &'p Process, addresses: impl Iterator<Item = Address>) -> Vec<Self> {
        let (mut found, mut steps, mut searched_to) = (Vec::new(), 0..SEARCH_BYTES / ALIGNMENT, 0);
        let block_of = |address: Address| address.0.div_ceil(ALIGNMENT);
        let saved =
            process.all_memory().map(|region| block_of(region.start)..block_of(region.start.plus(region.saved_size())));
        let mut saved: Vec<_> = saved.filter(|blocks| !blocks.is_empty()).collect();
        saved.sort_by_key(|blocks| blocks.start);
        for address in addresses {
            let (first, last) = (searched_to, address.0 / ALIGNMENT);
            let below = saved[..saved.partition_point(|blocks| blocks.start <= last)].iter().rev();
            let below = below.take_while(|blocks| blocks.end > first);
            let blocks = below.flat_map(|blocks| (blocks.start.max(first)..blocks.end.min(last + 1)).rev());
            let mut starts = blocks.zip(&mut steps).map(|(block, _)| Address(block * ALIGNMENT));
            let holds = |loaded: &Self| loaded.segments.iter().any(|load| load.contains(address.0 - loaded.start.0));
            found.extend(starts.find_map(|start| Self::at(process, start)).filter(holds));
            searched_to = last + 1;
        }
        found
    }

    /// The code objects of a dump that has GPU memory only. Small mappings are searched first.
    pub fn all(process: &'p Process) -> Vec<Self> {
        let mut regions: Vec<_> = process.all_memory().collect();
        regions.sort_by_key(|region| region.saved_size());
        let starts = regions.into_iter().flat_map(|region| {
            (0..region.saved_size()).step_by(ALIGNMENT as usize).map(|offset| region.start.plus(offset))
        });
        let found = starts.take((SEARCH_BYTES / ALIGNMENT) as usize).filter_map(|start| Self::at(process, start));
        // A copy of the file has the same header, but not the same layout.
        found.filter(|loaded| loaded.symbol_tables().is_some()).collect()
    }

    /// Whether the file is what was loaded, if the dump holds any of it. Code objects seldom have a
    /// build ID, so the metadata note is compared, and the code too if `with_code`.
    pub fn agrees_with(process: &Process, start: Address, file: &Elf, with_code: bool) -> Option<bool> {
        let compare = |segment: &Segment| {
            let stored = file.bytes.part_up_to(segment.offset, segment.file_size);
            let loaded = process.bytes_from(start.plus(segment.address))?;
            // A debugger's breakpoints are no difference.
            let is_trap = |word: &[u8]| {
                let generations = [Generation::Gfx9, Generation::Gfx11];
                word.u32_at(0).is_some_and(|word| generations.iter().any(|known| known.trap_id(word).is_some()))
            };
            let mut words = loaded.chunks_exact(4).zip(stored.chunks_exact(4));
            Some(loaded.starts_with(&stored) || words.all(|(loaded, stored)| loaded == stored || is_trap(loaded)))
        };
        let is_code = |segment: &Segment| segment.kind == PT_LOAD && segment.executable();
        let segments = file.segments();
        let mut agrees = None;
        for segment in segments.iter().filter(|segment| segment.kind == PT_NOTE || with_code && is_code(segment)) {
            agrees = compare(segment).or(agrees);
            if agrees == Some(false) {
                break;
            }
        }
        agrees
    }

    /// The addresses and sizes of the exported symbols and of their names.
    fn symbol_tables(&self) -> Option<[(u64, u64); 2]> {
        let [hash, names, symbols, names_size] = [4, 5, 6, 10];
        let dynamic = self.segments.iter().find(|segment| segment.kind == PT_DYNAMIC)?;
        let tags = self.process.read_vec(self.start.plus(dynamic.address), dynamic.file_size.min(4096) as usize)?;
        let tag = |wanted: u64| tags.chunks_exact(16).find(|tag| tag.u64_at(0) == Some(wanted))?.u64_at(8);
        let count = self.process.read_u32(self.start.plus(tag(hash)?).plus(4))?;
        Some([(tag(symbols)?, u64::from(count) * 24), (tag(names)?, tag(names_size)?)])
    }

    /// A file with the first segment, and section headers for its symbols. That is enough to name
    /// kernels and list their arguments.
    pub fn to_file(&self) -> Option<Elf> {
        const SHT_STRTAB: u32 = 3;
        let [symbols, names] = self.symbol_tables()?;
        let first = self.segments.iter().find(|segment| segment.kind == PT_LOAD)?;
        let mut file = copy(self.process, self.start, first.file_size.max(elf::HEADER_SIZE as u64))?;
        let table = file.len() as u64;
        for (kind, (offset, size), link) in [(0, (0, 0), 0_u32), (SHT_DYNSYM, symbols, 2), (SHT_STRTAB, names, 0)] {
            let mut header = [0; 64];
            header[4..8].copy_from_slice(&kind.to_le_bytes());
            header[24..40].copy_from_slice([offset, size].map(u64::to_le_bytes).as_flattened());
            header[40..44].copy_from_slice(&link.to_le_bytes());
            file.extend(header);
        }
        // The offset and length of the section table, and the section of names, which is absent.
        file[40..48].copy_from_slice(&table.to_le_bytes());
        file[60..64].copy_from_slice(&[3, 0, 0, 0]);
        Elf::parse(file.into())
    }
}

/// Copies memory, allocating only as much as the dump has.
pub fn copy(process: &Process, start: Address, size: u64) -> Option<Vec<u8>> {
    let (size, mut bytes) = (usize::try_from(size).ok().filter(|_| size <= MOST_BYTES)?, Vec::new());
    while bytes.len() < size {
        let run = process.bytes_from(start.plus(bytes.len() as u64)).filter(|run| !run.is_empty())?;
        bytes.extend(&run[..run.len().min(size - bytes.len())]);
    }
    Some(bytes)
}
