//! Runs a line program that has NVIDIA's opcodes for inlined calls.

use gimli::{DwLne, IncompleteLineProgram, LineInstruction, LineRow, Reader as _};

use crate::symbols::LineFlaw;
use crate::symbols::dwarf::Reader;

/// Takes the number of the calling row, and the callee's name.
const INLINED_CALL: DwLne = DwLne(0x90);
/// Takes the callee's name alone.
const FUNCTION_NAME: DwLne = DwLne(0x91);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Row {
    pub address: u64,
    /// `None` where it cannot be told.
    pub file: Option<u64>,
    /// Otherwise the row goes on with the file of the one before.
    pub sets_file: bool,
    pub line: u64,
    /// The row of the call, counted from 1 in this sequence. 0 if the code is not inlined.
    pub caller: u64,
    /// Where the inlined function's name is in `.debug_str`.
    pub name: u64,
}

impl Row {
    pub fn is_inlined(&self) -> bool {
        self.caller != 0
    }
}

/// Hands each sequence, with its end address, to `finish`.
pub fn run(
    mut program: IncompleteLineProgram<Reader>,
    names_start: u64,
    mut finish: impl FnMut(&[Row], u64),
) -> Result<(), LineFlaw> {
    let header = program.header().clone();
    let (mut state, mut instructions) = (LineRow::new(&header), header.instructions());
    let (mut rows, mut caller, mut name, mut sets_file) = (Vec::<Row>::new(), 0, 0, false);
    while let Some(instruction) = instructions.next_instruction(&header)? {
        if let LineInstruction::UnknownExtended(opcode @ (INLINED_CALL | FUNCTION_NAME), mut operands) = instruction {
            if opcode == INLINED_CALL {
                caller = operands.read_uleb128()?;
            }
            name = operands.read_uleb128()?.saturating_add(names_start);
            continue;
        }
        sets_file |= matches!(instruction, LineInstruction::SetFile(_));
        if !state.execute(instruction, &mut program)? {
            continue;
        }
        if state.end_sequence() {
            finish(&rows, state.address());
            rows.clear();
            (caller, name) = (0, 0);
        } else {
            let line = state.line().map_or(0, u64::from);
            let row = Row { address: state.address(), file: Some(state.file_index()), sets_file, line, caller, name };
            // ptxas repeats some rows, and does not count the repeats when it numbers them.
            if rows.last().is_none_or(|&last| row != Row { sets_file, ..last }) {
                rows.push(row);
            }
        }
        sets_file = false;
        state.reset(&header);
    }
    if rows.is_empty() { Ok(()) } else { Err(LineFlaw::Unterminated) }
}
