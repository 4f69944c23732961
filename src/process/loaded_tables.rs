//! Makes a file of the tables in an image's loaded segments: its dynamic symbols, relocations and unwind information.

use gimli::{BaseAddresses, EhFrameHdr, LittleEndian};

use super::Process;
use crate::address::Address;
use crate::bytes::{Bytes, Fields};
use crate::dump::elf::{
    self, Elf, PT_DYNAMIC, PT_GNU_EH_FRAME, PT_LOAD, SHT_DYNSYM, SHT_PROGBITS, SHT_RELA, SHT_STRTAB, Segment,
};
use crate::symbols::relocations;

const DT_PLTRELSZ: u64 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_STRSZ: u64 = 10;
const DT_JMPREL: u64 = 23;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const SYMBOL_SIZE: u64 = 24;

struct Table {
    name: &'static str,
    kind: u32,
    address: u64,
    bytes: Bytes,
}

struct Loaded<'a> {
    process: &'a Process,
    segments: &'a [Segment],
    bias: u64,
}

/// A small library has its symbols on its first page, which most cores keep. They alone are read only where the
/// file `is_deleted`, since any other can still be fetched.
pub fn read(process: &Process, segments: &[Segment], bias: u64, machine: u16, is_deleted: bool) -> Option<Elf> {
    let loaded = Loaded { process, segments, bias };
    let unwinding = loaded.unwind_tables();
    if unwinding.is_none() && !is_deleted {
        return None;
    }
    let tables: Vec<_> = loaded.dynamic_tables().into_iter().flatten().chain(unwinding.into_iter().flatten()).collect();
    (!tables.is_empty()).then(|| Elf::parse(file_of(&tables, segments, machine).into()))?
}

impl Loaded<'_> {
    fn load_at(&self, linked: u64) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == PT_LOAD && segment.contains(linked))
    }

    fn bytes(&self, linked: u64, size: u64) -> Option<Bytes> {
        let load = self.load_at(linked)?;
        let fits = (linked - load.address).checked_add(size)? <= load.file_size;
        fits.then(|| self.process.memory.part(Address(linked).plus(self.bias), size))?
    }

    fn number(&self, linked: u64) -> Option<u64> {
        self.bytes(linked, 4)?.u32_at(0).map(u64::from)
    }

    fn table(&self, name: &'static str, kind: u32, address: u64, size: u64) -> Option<Table> {
        Some(Table { name, kind, address, bytes: self.bytes(address, size)? })
    }

    /// The names come first, and then the symbols.
    fn dynamic_tables(&self) -> Option<Vec<Table>> {
        let dynamic = self.segments.iter().find(|segment| segment.kind == PT_DYNAMIC)?;
        let entries = self.bytes(dynamic.address, dynamic.file_size)?;
        let value = |tag: u64| entries.chunks_exact(16).find(|entry| entry.u64_at(0) == Some(tag))?.u64_at(8);
        // glibc adds the bias to these entries, and musl does not.
        let address = |tag: u64| {
            let stored = value(tag)?;
            [stored.wrapping_sub(self.bias), stored].into_iter().find(|&linked| self.load_at(linked).is_some())
        };
        let count = match address(DT_HASH) {
            Some(hash) => self.number(hash.wrapping_add(4))?,
            None => self.count_by_gnu_hash(address(DT_GNU_HASH)?)?,
        };
        let names = self.table(".dynstr", SHT_STRTAB, address(DT_STRTAB)?, value(DT_STRSZ)?)?;
        let places = [(".rela.dyn", DT_RELA, DT_RELASZ), (".rela.plt", DT_JMPREL, DT_PLTRELSZ)];
        let fixups: Vec<_> = places
            .iter()
            .filter_map(|&(name, at, size)| self.table(name, SHT_RELA, address(at)?, value(size)?))
            .collect();
        // A GNU hash table with no exports does not tell how many imports there are.
        let used = fixups.iter().flat_map(|table| relocations(&table.bytes));
        let count = used.map(|relocation| relocation.symbol as u64 + 1).fold(count, u64::max);
        let symbols = self.table(".dynsym", SHT_DYNSYM, address(DT_SYMTAB)?, count * SYMBOL_SIZE)?;
        Some([names, symbols].into_iter().chain(fixups).collect())
    }

    /// The last symbol ends the chain that starts latest.
    fn count_by_gnu_hash(&self, table: u64) -> Option<u64> {
        let header = self.bytes(table, 16)?;
        let [buckets, first_hashed, filter_words] = header.u32_triple_at(0)?.map(u64::from);
        let starts = table.wrapping_add(16 + filter_words * 8);
        let latest =
            self.bytes(starts, buckets * 4)?.as_chunks().0.iter().map(|start| u32::from_le_bytes(*start)).max()?;
        let Some(first) = u64::from(latest).checked_sub(first_hashed) else { return Some(first_hashed) };
        const LONGEST_CHAIN: usize = 1 << 16;
        let chain = (first..).map_while(|index| self.number(starts.wrapping_add((buckets + index) * 4)));
        Some(u64::from(latest) + chain.take(LONGEST_CHAIN).position(|hash| hash & 1 == 1)? as u64 + 1)
    }

    fn unwind_tables(&self) -> Option<[Table; 2]> {
        let segment = self.segments.iter().find(|segment| segment.kind == PT_GNU_EH_FRAME)?;
        let header = self.table(".eh_frame_hdr", SHT_PROGBITS, segment.address, segment.file_size)?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.address);
        let start = EhFrameHdr::new(&header.bytes, LittleEndian).parse(&bases, 8).ok()?.eh_frame_ptr().direct().ok()?;
        // Its entries end with an empty one, or with the segment.
        let load = self.load_at(start)?;
        let (mut end, limit) = (start, load.address.saturating_add(load.file_size));
        while end.saturating_add(4) <= limit {
            match self.number(end)? {
                0 => break,
                length => end = end.saturating_add(4 + length).min(limit),
            }
        }
        Some([header, self.table(".eh_frame", SHT_PROGBITS, start, end - start)?])
    }
}

/// Its loadable segments have no bytes, so that nothing absent is ever read from it.
fn file_of(tables: &[Table], segments: &[Segment], machine: u16) -> Vec<u8> {
    const ET_DYN: u16 = 3;
    let names: String = tables.iter().flat_map(|table| [table.name, "\0"]).collect();
    let names = Table { name: "", kind: SHT_STRTAB, address: 0, bytes: names.into_bytes().into() };
    let (mut file, mut sections) = (vec![0; elf::HEADER_SIZE], vec![0; 64]);
    let mut segments: Vec<_> = segments.iter().map(|&segment| Segment { offset: 0, file_size: 0, ..segment }).collect();
    let mut name = 0;
    for table in tables.iter().chain([&names]) {
        let (offset, size) = (file.len() as u64, table.bytes.len() as u64);
        let link = u64::from(table.kind == SHT_DYNSYM);
        let fields = [name | u64::from(table.kind) << 32, 0, table.address, offset, size, link, 0, 0];
        sections.extend(fields.map(u64::to_le_bytes).as_flattened());
        for header in segments.iter_mut().filter(|it| it.kind == PT_GNU_EH_FRAME && table.name == ".eh_frame_hdr") {
            (header.offset, header.file_size) = (offset, size);
        }
        name += table.name.len() as u64 + 1;
        file.extend(&*table.bytes);
    }
    let (segment_table, section_count) = (file.len() as u64, tables.len() as u16 + 2);
    file.extend(segments.iter().flat_map(Segment::table_entry));
    let section_table = file.len() as u64;
    file.extend(sections);
    let counts = [0, 0, 64, 56, segments.len() as u16, 64, section_count, section_count - 1];
    let header = [
        &b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0"[..],
        [ET_DYN, machine, 1, 0].map(u16::to_le_bytes).as_flattened(),
        [0, segment_table, section_table].map(u64::to_le_bytes).as_flattened(),
        counts.map(u16::to_le_bytes).as_flattened(),
    ]
    .concat();
    file[..elf::HEADER_SIZE].copy_from_slice(&header);
    file
}
