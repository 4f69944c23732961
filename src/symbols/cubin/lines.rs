//! The line program of a `-lineinfo` build, which holds the inline chains too.

use std::sync::Arc;

use gimli::{DebugLineOffset, DwLne, IncompleteLineProgram, LineInstruction, LineRow, Reader as _};

use crate::address::Linked;
use crate::bytes::{Bytes, Fields, text};
use crate::dump::elf::Elf;
use crate::limits;
use crate::range_map::RangeMap;
use crate::symbols::dwarf::{LineTable, Reader, SourceLine, reader};
use crate::symbols::{CodeFrame, LineFlaw, demangle};

/// Takes the number of the calling row, and the callee's name.
const INLINED_CALL: DwLne = DwLne(0x90);
/// Takes the callee's name alone.
const FUNCTION_NAME: DwLne = DwLne(0x91);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Row {
    address: u64,
    file: u64,
    line: u64,
    /// The row of the call, counted from 1 in this sequence. 0 if the code is not inlined.
    caller: u64,
    /// Where the inlined function's name is in `.debug_str`.
    name: u64,
}

struct Sequence {
    /// A position in `InlineLines::files`.
    program: usize,
    rows: Vec<Row>,
}

pub struct InlineLines {
    files: Vec<LineTable>,
    sequences: Vec<Sequence>,
    by_address: RangeMap<usize>,
    names: Bytes,
    /// The first damaged program, by its offset.
    damage: Option<(usize, LineFlaw)>,
}

impl InlineLines {
    /// Keeps the rows of the `loaded` code only.
    pub fn read(elf: &Elf, loaded: &RangeMap<u32>) -> Self {
        let bytes = elf.contents_of(".debug_line").unwrap_or_default();
        let section = gimli::DebugLine::from(reader(bytes.clone()));
        let Ok(no_strings) = gimli::Dwarf::load(|_| Ok::<_, std::convert::Infallible>(reader(Bytes::default())));
        let no_strings = Arc::new(no_strings);
        let (mut files, mut sequences, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
        let (mut offset, mut damage) = (0, None);
        while offset < bytes.len() {
            let start = offset;
            let program = match section.program(DebugLineOffset(start), 8, None, None) {
                Ok(program) => program,
                Err(error) => {
                    damage.get_or_insert((start, error.into()));
                    break;
                }
            };
            let header = program.header();
            offset += header.unit_length() + usize::from(header.format().initial_length_size());
            // With inlining, the header ends with the place where its names start in `.debug_str`.
            let header_end = offset - header.raw_program_buf().len();
            let names_start = bytes.u32_at(header_end.saturating_sub(4)).unwrap_or(0);
            // The sequences before any damage are kept.
            let outcome = run(program.clone(), names_start.into(), |rows, end| {
                if let Some(first) = rows.first().filter(|first| loaded.get(first.address).is_some()) {
                    ranges.push((first.address..end, sequences.len()));
                    sequences.push(Sequence { program: files.len(), rows: rows.to_vec() });
                }
            });
            damage = damage.or(outcome.err().map(|flaw| (start, flaw)));
            files.push(LineTable::new(no_strings.clone(), program, None));
        }
        let names = elf.contents_of(".debug_str").unwrap_or_default();
        Self { files, sequences, by_address: ranges.into_iter().collect(), names, damage }
    }

    pub fn flaw_at(&self, address: Linked) -> Option<(usize, LineFlaw)> {
        self.damage.filter(|_| self.by_address.get(address.0).is_none())
    }

    pub fn frames_at<'a>(&self, address: Linked) -> Vec<CodeFrame<'a>> {
        let Some(&position) = self.by_address.get(address.0) else { return Vec::new() };
        let Sequence { program, rows } = &self.sequences[position];
        let innermost = rows.partition_point(|row| row.address <= address.0).checked_sub(1);
        // A call's row comes before the rows of what it inlines.
        let caller = |&index: &usize| (rows[index].caller as usize).checked_sub(1).filter(|&caller| caller < index);
        let frame = |row: &Row| {
            let name = self.names.c_string_at(row.name as usize).filter(|name| row.caller != 0 && !name.is_empty());
            CodeFrame {
                function: name.map(|name| demangle::function(&text(name))),
                source: self.files[*program].file(row.file).map(|file| SourceLine::new(file, row.line)),
                inlined: row.caller != 0,
                scope: None,
            }
        };
        let chain = std::iter::successors(innermost, caller).take(limits::NESTING);
        let mut frames: Vec<_> = chain.map(|index| frame(&rows[index])).collect();
        if frames.last().is_some_and(|frame| frame.inlined) {
            frames.push(CodeFrame::default());
        }
        frames
    }
}

/// Hands each sequence, with its end address, to `finish`.
fn run(
    mut program: IncompleteLineProgram<Reader>,
    names_start: u64,
    mut finish: impl FnMut(&[Row], u64),
) -> Result<(), LineFlaw> {
    let header = program.header().clone();
    let (mut state, mut instructions) = (LineRow::new(&header), header.instructions());
    let (mut rows, mut caller, mut name) = (Vec::new(), 0, 0);
    while let Some(instruction) = instructions.next_instruction(&header)? {
        if let LineInstruction::UnknownExtended(opcode @ (INLINED_CALL | FUNCTION_NAME), mut operands) = instruction {
            if opcode == INLINED_CALL {
                caller = operands.read_uleb128()?;
            }
            name = operands.read_uleb128()?.saturating_add(names_start);
            continue;
        }
        if !state.execute(instruction, &mut program)? {
            continue;
        }
        if state.end_sequence() {
            finish(&rows, state.address());
            rows.clear();
            (caller, name) = (0, 0);
        } else {
            let line = state.line().map_or(0, u64::from);
            let row = Row { address: state.address(), file: state.file_index(), line, caller, name };
            // ptxas repeats some rows, and does not count the repeats when it numbers them.
            if rows.last() != Some(&row) {
                rows.push(row);
            }
        }
        state.reset(&header);
    }
    if rows.is_empty() { Ok(()) } else { Err(LineFlaw::Unterminated) }
}
