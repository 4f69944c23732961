//! Addresses to source lines.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use gimli::IncompleteLineProgram;

use super::{Reader, is_discarded};
use crate::address::Linked;
use crate::bytes::text;
use crate::range_map::RangeMap;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    pub file: String,
    /// Absent where the compiler merged code from several lines.
    pub line: Option<u32>,
}

impl SourceLine {
    pub fn new(file: &str, line: u64) -> Self {
        Self { file: file.to_owned(), line: u32::try_from(line).ok().filter(|&line| line != 0) }
    }
}

struct Row {
    address: u64,
    file: u32,
    line: u32,
    ends_prologue: bool,
}

struct Rows {
    rows: Vec<Row>,
    /// Each sequence's first row and the one past its last.
    sequences: RangeMap<(usize, usize)>,
}

#[derive(Default)]
pub struct LineTable {
    files: Vec<Option<String>>,
    program: Option<IncompleteLineProgram<Reader>>,
    rows: OnceLock<Rows>,
}

impl LineTable {
    pub fn read(
        sections: &gimli::Dwarf<Reader>,
        program: IncompleteLineProgram<Reader>,
        compiled_in: Option<&[u8]>,
    ) -> Self {
        let header = program.header();
        let string = |value| sections.attr_line_string(value).ok().map(|bytes| text(&bytes));
        let compiled_in = text(compiled_in.unwrap_or_default());
        let path = |index: u64| {
            let file = header.file(index)?;
            let folder = file.directory(header).and_then(string).unwrap_or_default();
            // Folder 0 is the compilation folder itself.
            let base = if file.directory_index() == 0 { "" } else { &compiled_in };
            Some(tidy(&Path::new(base).join(folder).join(string(file.path_name())?)))
        };
        let files = (0..=header.file_names().len() as u64).map(path).collect();
        Self { files, program: Some(program), rows: OnceLock::new() }
    }

    pub fn file(&self, index: u64) -> Option<&str> {
        self.files.get(index as usize)?.as_deref()
    }

    fn sequence_at(&self, address: Linked) -> Option<&[Row]> {
        let program = self.program.as_ref()?;
        let table = self.rows.get_or_init(|| run(program.clone()));
        let &(first, end) = table.sequences.get(address.0)?;
        Some(&table.rows[first..end])
    }

    /// Where a function has stored its arguments. clang marks the row, and with GCC it is the second.
    pub fn prologue_end(&self, function: Range<u64>) -> Option<Linked> {
        let rows = self.sequence_at(Linked(function.start))?;
        let rows = rows[rows.partition_point(|row| row.address < function.start)..].iter();
        let mut rows = rows.take_while(|row| row.address < function.end);
        rows.clone().find(|row| row.ends_prologue).or_else(|| rows.nth(1)).map(|row| Linked(row.address))
    }

    pub fn line_at(&self, address: Linked) -> Option<SourceLine> {
        let rows = self.sequence_at(address)?;
        let row = rows[..rows.partition_point(|row| row.address <= address.0)].last()?;
        Some(SourceLine::new(self.file(row.file.into())?, row.line.into()))
    }
}

fn run(program: IncompleteLineProgram<Reader>) -> Rows {
    let mut rows: Vec<Row> = Vec::new();
    let mut sequences: Vec<(Range<u64>, (usize, usize))> = Vec::new();
    let mut first = 0;
    let mut machine = program.rows();
    while let Ok(Some((_, row))) = machine.next_row() {
        if !row.end_sequence() {
            let line = row.line().map_or(0, |line| line.get() as u32);
            rows.push(Row {
                address: row.address(),
                file: row.file_index() as u32,
                line,
                ends_prologue: row.prologue_end(),
            });
            continue;
        }
        match rows.get(first).map(|start| start.address).filter(|&start| !is_discarded(start)) {
            Some(start) => sequences.push((start..row.address(), (first, rows.len()))),
            None => rows.truncate(first),
        }
        first = rows.len();
    }
    Rows { rows, sequences: sequences.into_iter().collect() }
}

/// Drops `.` and resolves `..`, as in clang's `/usr/bin/../include`.
fn tidy(path: &Path) -> String {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy.to_string_lossy().into_owned()
}
