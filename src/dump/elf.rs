//! A tolerant view of a 64-bit little-endian ELF file: a table that is cut off costs only itself.

use std::mem::offset_of;

use object::LittleEndian as LE;
use object::elf::{FileHeader64, ProgramHeader64, SectionHeader64};
use object::pod::{self, Pod};

use crate::bytes::{Bytes, Fields};

pub const MAGIC: &[u8] = b"\x7fELF";
pub const HEADER_SIZE: usize = 64;

pub const ET_REL: u16 = 1;
pub const ET_CORE: u16 = 4;
pub const EM_X86_64: u16 = 62;
pub const EM_AARCH64: u16 = 183;
pub const EM_CUDA: u16 = 190;
pub const EM_AMDGPU: u16 = 224;

pub const PT_LOAD: u32 = 1;
pub const PT_DYNAMIC: u32 = 2;
pub const PT_INTERP: u32 = 3;
pub const PT_NOTE: u32 = 4;
pub const PT_PHDR: u32 = 6;
pub const PT_TLS: u32 = 7;
pub const PT_GNU_EH_FRAME: u32 = 0x6474_e550;

pub const SHT_PROGBITS: u32 = 1;
pub const SHT_SYMTAB: u32 = 2;
pub const SHT_STRTAB: u32 = 3;
pub const SHT_RELA: u32 = 4;
pub const SHT_NOTE: u32 = 7;
pub const SHT_NOBITS: u32 = 8;
const SHT_REL: u32 = 9;
pub const SHT_DYNSYM: u32 = 11;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
}

impl Segment {
    pub fn executable(&self) -> bool {
        self.flags & 1 != 0
    }

    pub fn writable(&self) -> bool {
        self.flags & 2 != 0
    }

    pub fn contains(&self, address: u64) -> bool {
        address.checked_sub(self.address).is_some_and(|offset| offset < self.memory_size)
    }

    /// Its entry in a program header table.
    pub fn table_entry(&self) -> Vec<u8> {
        let kind_and_flags = u64::from(self.kind) | u64::from(self.flags) << 32;
        let fields = [kind_and_flags, self.offset, self.address, 0, self.file_size, self.memory_size, self.align];
        fields.map(u64::to_le_bytes).concat()
    }

    /// The whole entries of a program header table.
    pub fn table(bytes: &[u8]) -> Vec<Self> {
        let segment = |header: &ProgramHeader64<LE>| Self {
            kind: header.p_type.get(LE).0,
            flags: header.p_flags.get(LE).0,
            offset: header.p_offset.get(LE),
            address: header.p_vaddr.get(LE),
            file_size: header.p_filesz.get(LE),
            memory_size: header.p_memsz.get(LE),
            align: header.p_align.get(LE),
        };
        whole_entries(bytes).iter().map(segment).collect()
    }
}

/// What the loader added to every address of a file whose first byte it mapped at `start`.
pub fn bias_for(segments: &[Segment], start: u64) -> Option<u64> {
    let first = segments.iter().find(|segment| segment.kind == PT_LOAD)?;
    Some(start.wrapping_sub(first.address.wrapping_sub(first.offset)))
}

#[derive(Clone, Copy, Debug)]
pub struct Section {
    name: u32,
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub entry_size: u64,
}

impl Section {
    #[inline]
    fn new(header: &SectionHeader64<LE>) -> Self {
        Self {
            name: header.sh_name.get(LE),
            kind: header.sh_type.get(LE).0,
            flags: header.sh_flags.get(LE).0,
            address: header.sh_addr.get(LE),
            offset: header.sh_offset.get(LE),
            size: header.sh_size.get(LE),
            link: header.sh_link.get(LE),
            info: header.sh_info.get(LE),
            entry_size: header.sh_entsize.get(LE),
        }
    }

    /// The whole entries of a section header table.
    pub fn table(bytes: &[u8]) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + '_ {
        whole_entries(bytes).iter().map(Self::new)
    }

    pub fn writable(&self) -> bool {
        self.flags & 1 != 0
    }

    /// Whether it takes up memory in a process.
    pub fn allocated(&self) -> bool {
        self.flags & 2 != 0
    }

    pub fn executable(&self) -> bool {
        self.flags & 4 != 0
    }

    pub fn compressed(&self) -> bool {
        self.flags & 0x800 != 0
    }
}

pub struct Note<'a> {
    pub owner: &'a [u8],
    pub kind: u32,
    pub data: &'a [u8],
}

/// The notes up to the first that is cut off. Some writers put nonsense in `p_align`.
pub fn notes(bytes: &[u8]) -> impl Iterator<Item = Note<'_>> {
    let mut notes = object::read::elf::NoteIterator::<FileHeader64<LE>>::new(LE, 4, bytes).ok();
    std::iter::from_fn(move || {
        let note = notes.as_mut()?.next().ok()??;
        Some(Note { owner: note.name(), kind: note.n_type(LE).0, data: note.desc() })
    })
}

pub fn build_id_in(note_bytes: &[u8]) -> Option<Vec<u8>> {
    let is_build_id = |note: &Note<'_>| note.owner == b"GNU" && note.kind == 3;
    notes(note_bytes).find(is_build_id).map(|note| note.data.to_vec()).filter(|id| !id.is_empty())
}

pub fn whole_entries<T: Pod>(bytes: &[u8]) -> &[T] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(entries, _)| entries)
}

#[derive(Clone, Debug)]
pub struct Elf {
    pub bytes: Bytes,
    header: FileHeader64<LE>,
    section_table: Bytes,
    section_names: Bytes,
}

impl Elf {
    pub fn parse(bytes: Bytes) -> Option<Self> {
        let header: FileHeader64<LE> = *pod::from_bytes(&bytes).ok()?.0;
        if !bytes.starts_with(b"\x7fELF\x02\x01") {
            return None;
        }
        let empty = bytes.part_up_to(0, 0);
        let mut elf = Self { bytes, header, section_table: empty.clone(), section_names: empty };
        let (offset, size) = elf.section_table_extent();
        elf.section_table = elf.bytes.part_up_to(offset, size);
        let names = match header.e_shstrndx.get(LE).0 {
            0xffff => elf.section(0).map_or(0, |first| first.link),
            index => index.into(),
        };
        elf.section_names = elf.section(names).map(|names| elf.contents(&names)).unwrap_or_default();
        Some(elf)
    }

    pub fn file_type(&self) -> u16 {
        self.header.e_type.get(LE).0
    }

    pub fn is_for_gpu(&self) -> bool {
        matches!(self.machine(), EM_CUDA | EM_AMDGPU)
    }

    pub fn machine(&self) -> u16 {
        self.header.e_machine.get(LE).0
    }

    pub fn entry_point(&self) -> u64 {
        self.header.e_entry.get(LE)
    }

    /// Counts that outgrow the file header are kept in section 0.
    fn overflow_field(&self, at: u64, size: u64) -> Option<u64> {
        let table = Some(self.header.e_shoff.get(LE)).filter(|&offset| offset != 0)?;
        let field = self.bytes.part(table.checked_add(at)?, size)?;
        field.u64_at(0).or(field.u32_at(0).map(u64::from))
    }

    /// The offset and size that the section table should have.
    pub fn section_table_extent(&self) -> (u64, u64) {
        let count = match self.header.e_shnum.get(LE) {
            0 => self.overflow_field(32, 8).unwrap_or(0),
            count => count.into(),
        };
        (self.header.e_shoff.get(LE), count.saturating_mul(64))
    }

    /// A copy of the file in which every table of relocations is empty.
    pub fn without_relocations(&self) -> Vec<u8> {
        let (mut bytes, table) = (self.bytes.to_vec(), self.section_table_extent().0 as usize);
        for (index, _) in self.sections().enumerate().filter(|(_, it)| [SHT_REL, SHT_RELA].contains(&it.kind)) {
            let size = table + index * size_of::<SectionHeader64<LE>>() + offset_of!(SectionHeader64<LE>, sh_size);
            bytes[size..size + 8].fill(0);
        }
        bytes
    }

    /// The offset and size that the program header table should have.
    pub fn segment_table_extent(&self) -> (u64, u64) {
        let offset = self.header.e_phoff.get(LE);
        let size = match self.header.e_phnum.get(LE) {
            0xffff => self.overflow_field(44, 4).map(|count| count * 56).unwrap_or_else(|| {
                // The true count is at the end of the file. If that is lost, the table ends
                // where the notes of its first entry begin.
                let notes = self.bytes.part_up_to(offset, 56).u64_at(8);
                notes.unwrap_or(0).saturating_sub(offset)
            }),
            count => u64::from(count) * 56,
        };
        (offset, size)
    }

    pub fn segments(&self) -> Vec<Segment> {
        let (offset, size) = self.segment_table_extent();
        Segment::table(&self.bytes.part_up_to(offset, size))
    }

    pub fn sections(&self) -> impl DoubleEndedIterator<Item = Section> + ExactSizeIterator + '_ {
        Section::table(&self.section_table)
    }

    pub fn sections_from(&self, index: u32) -> impl Iterator<Item = Section> + '_ {
        Section::table(self.section_table.get(index as usize * size_of::<SectionHeader64<LE>>()..).unwrap_or_default())
    }

    pub fn section(&self, index: u32) -> Option<Section> {
        whole_entries(&self.section_table).get(index as usize).map(Section::new)
    }

    pub fn section_name(&self, section: &Section) -> &[u8] {
        self.section_names.c_string_at(section.name as usize).unwrap_or_default()
    }

    /// The sections of that name that have contents in this file.
    pub fn sections_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Section> + 'a {
        self.sections().filter(move |section| {
            let named = self.section_names.get(section.name as usize..).unwrap_or_default();
            let rest = named.strip_prefix(name.as_bytes());
            section.kind != SHT_NOBITS && rest.is_some_and(|rest| rest.first() == Some(&0))
        })
    }

    pub fn section_named(&self, name: &str) -> Option<Section> {
        self.sections_named(name).next()
    }

    pub fn contents_of(&self, name: &str) -> Option<Bytes> {
        self.section_named(name).map(|section| self.contents(&section))
    }

    /// As much of the section as the file holds.
    pub fn contents(&self, section: &Section) -> Bytes {
        let size = if section.kind == SHT_NOBITS { 0 } else { section.size };
        self.bytes.part_up_to(section.offset, size)
    }

    pub fn build_id(&self) -> Option<Vec<u8>> {
        let mut sections = self.sections().filter(|section| section.kind == SHT_NOTE);
        sections.find_map(|section| build_id_in(&self.contents(&section))).or_else(|| {
            let mut notes = self.segments().into_iter().filter(|segment| segment.kind == PT_NOTE);
            notes.find_map(|note| build_id_in(&self.bytes.part_up_to(note.offset, note.file_size)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_does_not_wrap_around_the_address_space() {
        let segment =
            Segment { kind: PT_LOAD, flags: 0, offset: 0, address: 16, file_size: 0, memory_size: u64::MAX, align: 0 };
        assert_eq!([8, 16, u64::MAX].map(|address| segment.contains(address)), [false, true, true]);
    }
}
