//! Runs a line program from any of its rows.
//!
//! A unit can have a million rows, of which a stack needs a few. gimli's machine cannot be resumed, so all would be kept.

use gimli::{Error, LineEncoding, LineProgramHeader, Reader as _, constants as dw};

use super::Reader;
use super::skipping::{leb128, signed_leb128};
use crate::bytes::little_endian;

pub struct LineProgram {
    instructions: Reader,
    operand_counts: Reader,
    encoding: LineEncoding,
    address_size: u8,
    /// For each opcode, how far it moves the address and the line if it is a special one.
    advances: Box<[(u16, i16); 256]>,
}

/// The machine's registers, which are all that it needs to go on.
#[derive(Clone, Copy)]
pub struct Row {
    pub address: u64,
    pub file: u32,
    pub line: u32,
    /// 0 if it has none.
    pub column: u16,
    pub ends_prologue: bool,
    pub ends_sequence: bool,
    /// Where the next instruction starts.
    position: usize,
}

impl Row {
    pub const BEFORE_FIRST: Self = Self { ends_sequence: true, ..Self::fresh(0) };

    const fn fresh(position: usize) -> Self {
        Self { address: 0, file: 1, line: 1, column: 0, ends_prologue: false, ends_sequence: false, position }
    }
}

impl LineProgram {
    pub fn new(header: &LineProgramHeader<Reader>) -> Self {
        let encoding = header.line_encoding();
        let advance = |opcode: usize| {
            let special = (opcode as u8).saturating_sub(header.opcode_base());
            let bytes = u16::from(special / encoding.line_range) * u16::from(encoding.minimum_instruction_length);
            (bytes, i16::from(encoding.line_base) + i16::from(special % encoding.line_range))
        };
        Self {
            instructions: header.raw_program_buf(),
            operand_counts: header.standard_opcode_lengths().clone(),
            encoding,
            address_size: header.address_size(),
            advances: Box::new(std::array::from_fn(advance)),
        }
    }

    /// Moves on to the next row. Returns false at the program's end.
    #[inline]
    pub fn step(&self, row: &mut Row) -> gimli::Result<bool> {
        let (program, operand_counts) = (self.instructions.bytes(), self.operand_counts.bytes());
        let cut_off = || Error::UnexpectedEof(self.instructions.offset_id());
        let (mut input, mut has_rows) = (&program[row.position..], !row.ends_sequence);
        *row = if has_rows { Row { ends_prologue: false, ..*row } } else { Row::fresh(0) };
        // A linker gives code that it dropped a lower address than the code before, or one of the highest.
        let mut is_dropped = false;
        while let Some(&opcode) = input.split_off_first() {
            let (mut bytes, mut lines, mut is_row) = (0, 0, false);
            match gimli::DwLns(opcode) {
                _ if usize::from(opcode) > operand_counts.len() => {
                    let advance = self.advances[usize::from(opcode)];
                    (bytes, lines, is_row) = (advance.0.into(), advance.1.into(), true);
                }
                dw::DW_LNS_set_column => {
                    row.column = leb128(&mut input).ok_or_else(cut_off)?.try_into().unwrap_or(u16::MAX);
                }
                dw::DW_LNS_copy => is_row = true,
                dw::DW_LNS_advance_line => lines = signed_leb128(&mut input).ok_or_else(cut_off)?,
                dw::DW_LNS_set_file => row.file = leb128(&mut input).ok_or_else(cut_off)? as u32,
                dw::DW_LNS_advance_pc => {
                    let instructions = leb128(&mut input).ok_or_else(cut_off)?;
                    bytes = instructions.saturating_mul(self.encoding.minimum_instruction_length.into());
                }
                dw::DW_LNS_const_add_pc => bytes = self.advances[255].0.into(),
                dw::DW_LNS_fixed_advance_pc => bytes = little_endian(input.split_off(..2).ok_or_else(cut_off)?) as u64,
                dw::DW_LNS_set_prologue_end => row.ends_prologue = true,
                gimli::DwLns(0) => {
                    let operands = leb128(&mut input).and_then(|size| input.split_off(..size as usize));
                    let (&extended, operands) = operands.and_then(<[u8]>::split_first).ok_or_else(cut_off)?;
                    if extended == dw::DW_LNE_set_address.0 {
                        let address =
                            little_endian(operands.get(..self.address_size.into()).ok_or_else(cut_off)?) as u64;
                        is_dropped = address < row.address || address >= self.highest_address() - 1;
                        row.address = if is_dropped { row.address } else { address };
                    }
                    row.ends_sequence = extended == dw::DW_LNE_end_sequence.0;
                    is_row = row.ends_sequence;
                }
                _ => {
                    for _ in 0..operand_counts[usize::from(opcode) - 1] {
                        leb128(&mut input).ok_or_else(cut_off)?;
                    }
                }
            }
            row.line = row.line.saturating_add_signed(lines as i32);
            if is_dropped && row.ends_sequence && has_rows {
                // The last row that was kept must have some code.
                bytes = self.encoding.minimum_instruction_length.into();
            } else if is_dropped {
                if row.ends_sequence {
                    (*row, is_dropped, has_rows) = (Row::fresh(0), false, false);
                }
                row.ends_prologue &= !is_row;
                continue;
            }
            row.address = row.address.checked_add(bytes).ok_or(Error::AddressOverflow)?;
            if is_row {
                row.position = program.len() - input.len();
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn highest_address(&self) -> u64 {
        u64::MAX >> (64 - 8 * u32::from(self.address_size.clamp(1, 8)))
    }

    /// That row, and those after it in its sequence.
    pub fn rows_from(&self, first: Row) -> impl Iterator<Item = Row> + Clone {
        std::iter::successors(Some(first), |&(mut row)| {
            (self.step(&mut row) == Ok(true) && !row.ends_sequence).then_some(row)
        })
    }
}
