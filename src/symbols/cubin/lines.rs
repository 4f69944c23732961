//! The line program of a `-lineinfo` build, which holds the inline chains too.

use std::sync::Arc;

use gimli::{DebugLineOffset, Reader as _};

use super::omitted_files::FileClues;
use super::rows::{Row, run};
use crate::address::Linked;
use crate::bytes::{Bytes, Fields, text};
use crate::dump::elf::Elf;
use crate::limits;
use crate::range_map::RangeMap;
use crate::symbols::dwarf::{LineTable, SourceLine, reader};
use crate::symbols::symtab::Symbols;
use crate::symbols::{CodeFrame, LineFlaw, demangle};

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
        let names = elf.contents_of(".debug_str").unwrap_or_default();
        let mut symbols = Symbols::default();
        symbols.add(elf);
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
            let table = LineTable::new(no_strings.clone(), program.header().clone(), None);
            let (mut clues, first_sequence) = (FileClues::new(&table, &symbols, &names), sequences.len());
            // The sequences before any damage are kept.
            let outcome = run(program, names_start.into(), |rows, end| {
                clues.learn(rows);
                if let Some(first) = rows.first().filter(|first| loaded.get(first.address).is_some()) {
                    ranges.push((first.address..end, sequences.len()));
                    sequences.push(Sequence { program: files.len(), rows: rows.to_vec() });
                }
            });
            damage = damage.or(outcome.err().map(|flaw| (start, flaw)));
            sequences[first_sequence..].iter_mut().for_each(|sequence| clues.restore_files(&mut sequence.rows));
            files.push(table);
        }
        Self { files, sequences, by_address: ranges.into_iter().collect(), names, damage }
    }

    pub fn flaw_at(&self, address: Linked) -> Option<(usize, LineFlaw)> {
        self.damage.filter(|_| self.by_address.get(address.0).is_none())
    }

    pub fn table_at(&self, address: Linked) -> Option<&LineTable> {
        Some(&self.files[self.sequences[*self.by_address.get(address.0)?].program])
    }

    pub fn frames_at<'a>(&self, address: Linked) -> Vec<CodeFrame<'a>> {
        let Some(&position) = self.by_address.get(address.0) else { return Vec::new() };
        let Sequence { program, rows } = &self.sequences[position];
        let innermost = rows.partition_point(|row| row.address <= address.0).checked_sub(1);
        // A call's row comes before the rows of what it inlines.
        let caller = |&index: &usize| (rows[index].caller as usize).checked_sub(1).filter(|&caller| caller < index);
        let frame = |row: &Row| {
            let name = self.names.c_string_at(row.name as usize).filter(|name| row.is_inlined() && !name.is_empty());
            let file = row.file.and_then(|file| self.files[*program].file(file));
            CodeFrame {
                function: name.map(|name| demangle::function(&text(name))),
                source: file.map(|file| SourceLine::new(file, row.line)),
                inlined: row.is_inlined(),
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
