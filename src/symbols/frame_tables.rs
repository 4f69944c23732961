//! Finds the call frame information for an address.

use std::sync::OnceLock;

use gimli::{
    BaseAddresses, CieOrFde, EhFrame, EhFrameHdr, EhFrameOffset, ParsedEhFrameHdr, Reader as _, UnwindSection,
};

use super::dwarf::{Reader, reader};
use super::sections;
use crate::address::Linked;
use crate::bytes::Bytes;
use crate::dump::elf::{EM_AARCH64, Elf, PT_GNU_EH_FRAME, PT_LOAD, Segment};
use crate::isa::RegisterId;
use crate::range_map::RangeMap;

/// The two programs that describe one function's frame.
pub struct FrameProgram {
    pub start: Linked,
    pub size: u64,
    pub code_alignment: u64,
    pub data_alignment: i64,
    pub return_register: RegisterId,
    pub initial: Reader,
    pub instructions: Reader,
}

struct ExceptionTable {
    bytes: Reader,
    section: EhFrame<Reader>,
    bases: BaseAddresses,
    header: Option<ParsedEhFrameHdr<Reader>>,
    /// For static programs, which have no sorted table in a header.
    index: OnceLock<RangeMap<usize>>,
}

pub struct FrameTables {
    exceptions: Option<ExceptionTable>,
    debug: Elf,
    debug_frame: OnceLock<(Reader, RangeMap<usize>)>,
}

impl FrameTables {
    pub fn new(loaded: Option<&Elf>, debug: &Elf, segments: &[Segment]) -> Self {
        let exceptions = loaded.and_then(|elf| ExceptionTable::new(elf, segments));
        Self { exceptions, debug: debug.clone(), debug_frame: OnceLock::new() }
    }

    /// Fails if the entry for the address is damaged, and no other table has one.
    pub fn program_at(&self, address: Linked) -> gimli::Result<Option<FrameProgram>> {
        let for_exceptions = self.exceptions.as_ref().map_or(Ok(None), |table| table.program_at(address));
        if matches!(for_exceptions, Ok(Some(_))) {
            return for_exceptions;
        }
        let (section, index) = self.debug_frame.get_or_init(|| {
            let section = reader(sections::load(&self.debug, ".debug_frame").unwrap_or_default());
            let index = index_debug_frame(&section);
            (section, index)
        });
        index.get(address.0).map_or(for_exceptions, |&offset| debug_frame_program(section, offset).map(Some))
    }
}

impl ExceptionTable {
    fn new(elf: &Elf, segments: &[Segment]) -> Option<Self> {
        let header_segment = segments.iter().find(|segment| segment.kind == PT_GNU_EH_FRAME);
        let bases = BaseAddresses::default().set_eh_frame_hdr(header_segment.map_or(0, |segment| segment.address));
        let header = header_segment.and_then(|segment| {
            EhFrameHdr::from(reader(elf.bytes.part_up_to(segment.offset, segment.file_size))).parse(&bases, 8).ok()
        });
        let (address, bytes): (u64, Bytes) = match elf.section_named(".eh_frame") {
            Some(section) => (section.address, elf.contents(&section)),
            None => {
                let address = header.as_ref()?.eh_frame_ptr().direct().ok()?;
                let load = segments.iter().find(|load| load.kind == PT_LOAD && load.contains(address))?;
                (
                    address,
                    elf.bytes.part_up_to(load.offset, load.file_size).part_up_to(address - load.address, u64::MAX),
                )
            }
        };
        // LuaJIT counts addresses from the start of its code.
        let text = elf.sections().find(|section| elf.section_name(section) == b".text");
        let bases = bases.set_text(text.map_or(0, |text| text.address));
        let bytes = reader(bytes);
        let mut section = EhFrame::from(bytes.clone());
        section.set_address_size(8);
        if elf.machine() == EM_AARCH64 {
            section.set_vendor(gimli::Vendor::AArch64);
        }
        Some(Self { bytes, section, bases: bases.set_eh_frame(address), header, index: OnceLock::new() })
    }

    fn program_at(&self, address: Linked) -> gimli::Result<Option<FrameProgram>> {
        let (section, bases) = (&self.section, &self.bases);
        let fde = match self.header.as_ref().and_then(ParsedEhFrameHdr::table) {
            Some(table) => match table.fde_for_address(section, bases, address.0, EhFrame::cie_from_offset) {
                Err(gimli::Error::NoUnwindInfoForAddress) => return Ok(None),
                found => found?,
            },
            None => {
                let Some(&offset) = self.index.get_or_init(|| self.scan()).get(address.0) else { return Ok(None) };
                section.fde_from_offset(bases, EhFrameOffset(offset), EhFrame::cie_from_offset)?
            }
        };
        let cie = fde.cie();
        let (common, augmented) = common_entry(body(&self.bytes, cie.offset())?.2)?;
        // gimli decodes the pointers but does not hand out the instructions as bytes.
        let mut instructions = body(&self.bytes, fde.offset())?.2;
        for _ in ["start", "length"] {
            match cie.fde_address_encoding().map_or(0, |encoding| encoding.0 & 7) {
                1 => instructions.skip_leb128()?,
                2 => instructions.skip(2)?,
                3 => instructions.skip(4)?,
                _ => instructions.skip(8)?,
            }
        }
        if augmented {
            skip_block(&mut instructions)?;
        }
        Ok(Some(FrameProgram { start: Linked(fde.initial_address()), size: fde.len(), instructions, ..common }))
    }

    fn scan(&self) -> RangeMap<usize> {
        let mut entries = self.section.entries(&self.bases);
        let fdes = std::iter::from_fn(|| entries.next().ok()?).filter_map(|entry| match entry {
            CieOrFde::Fde(partial) => partial.parse(EhFrame::cie_from_offset).ok(),
            CieOrFde::Cie(_) => None,
        });
        fdes.map(|fde| (fde.initial_address()..fde.end_address(), fde.offset())).collect()
    }
}

fn skip_block(input: &mut Reader) -> gimli::Result<()> {
    let length = input.read_uleb128()?;
    input.skip(length as usize)
}

/// An entry's size in the section, its CIE's offset unless it is one, and the rest of it.
fn body(section: &Reader, offset: usize) -> gimli::Result<(usize, Option<usize>, Reader)> {
    let mut input = section.clone();
    input.skip(offset)?;
    let (length, format) = input.read_initial_length()?;
    let mut body = input.split(length)?;
    let common = Some(body.read_offset(format)?).filter(|&id| id != u32::MAX as usize && id != usize::MAX);
    Ok((length + usize::from(format.initial_length_size()), common, body))
}

/// Reads a CIE, which gimli cannot do where register numbers are as large as nvcc's.
/// Also says whether its FDEs carry augmentation data.
fn common_entry(mut input: Reader) -> gimli::Result<(FrameProgram, bool)> {
    let version = input.read_u8()?;
    let augmented = input.read_null_terminated_slice()?.starts_with(b"z");
    if version >= 4 {
        input.skip(2)?;
    }
    let (code_alignment, data_alignment) = (input.read_uleb128()?, input.read_sleb128()?);
    let return_register = RegisterId(if version == 1 { input.read_u8()?.into() } else { input.read_uleb128()? });
    if augmented {
        skip_block(&mut input)?;
    }
    let instructions = input.range(0..0);
    let program = FrameProgram {
        start: Linked(0),
        size: 0,
        code_alignment,
        data_alignment,
        return_register,
        initial: input,
        instructions,
    };
    Ok((program, augmented))
}

fn index_debug_frame(section: &Reader) -> RangeMap<usize> {
    let mut ranges = Vec::new();
    let mut offset = 0;
    while let Ok((size, common, mut body)) = body(section, offset) {
        if let (Some(_), Ok(start @ 1..), Ok(length)) = (common, body.read_u64(), body.read_u64()) {
            ranges.push((start..start.saturating_add(length), offset));
        }
        offset += size;
    }
    ranges.into_iter().collect()
}

fn debug_frame_program(section: &Reader, offset: usize) -> gimli::Result<FrameProgram> {
    let (_, common, mut instructions) = body(section, offset)?;
    let (common, _) = common_entry(body(section, common.unwrap_or(0))?.2)?;
    let (start, size) = (Linked(instructions.read_u64()?), instructions.read_u64()?);
    Ok(FrameProgram { start, size, instructions, ..common })
}
