//! Addresses to source lines.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gimli::{ColumnType, IncompleteLineProgram, LineProgramHeader, LineRows};

use super::{Reader, is_discarded};
use crate::address::Linked;
use crate::bytes::text;
use crate::symbols::LineFlaw;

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

    /// Folders are not compared, since `__FILE__` and the line table spell them differently.
    pub fn is_at(&self, file: &str, line: u32) -> bool {
        self.line == Some(line) && self.file.rsplit('/').next() == file.rsplit('/').next()
    }
}

/// A place in a file that is known from elsewhere. Both count from 1, and a column counts bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: Option<u32>,
}

/// What a line table knows of a file's contents.
#[derive(Clone, Copy)]
pub enum Fingerprint {
    /// From clang, in DWARF 5.
    Md5([u8; 16]),
    /// From ptxas.
    Size(u64),
}

struct Row {
    address: u64,
    file: u32,
    line: u32,
    /// 0 if it has none.
    column: u16,
    ends_prologue: bool,
}

/// The rows of one stretch of code.
type Sequence = (Range<u64>, Arc<[Row]>);

/// A line program that has been run only as far as was needed.
struct Progress {
    rest: Option<LineRows<Reader, IncompleteLineProgram<Reader>>>,
    sequences: Vec<Sequence>,
    /// Why it could not be run to its end.
    flaw: Option<LineFlaw>,
}

pub struct LineTable {
    sections: Arc<gimli::Dwarf<Reader>>,
    header: LineProgramHeader<Reader>,
    compiled_in: String,
    files: Vec<OnceLock<Option<String>>>,
    progress: Mutex<Progress>,
}

impl LineTable {
    pub fn new(
        sections: Arc<gimli::Dwarf<Reader>>,
        program: IncompleteLineProgram<Reader>,
        compiled_in: Option<&[u8]>,
    ) -> Self {
        let header = program.header().clone();
        let files = vec![OnceLock::new(); header.file_names().len() + 1];
        let progress = Mutex::new(Progress { rest: Some(program.rows()), sequences: Vec::new(), flaw: None });
        Self { sections, header, compiled_in: text(compiled_in.unwrap_or_default()), files, progress }
    }

    pub fn file(&self, index: u64) -> Option<&str> {
        let string = |value| self.sections.attr_line_string(value).ok().map(|bytes| text(&bytes));
        let path = || {
            let file = self.header.file(index)?;
            let folder = file.directory(&self.header).and_then(string).unwrap_or_default();
            // Folder 0 is the compilation folder itself.
            let base = if file.directory_index() == 0 { "" } else { &self.compiled_in };
            Some(tidy(&Path::new(base).join(folder).join(string(file.path_name())?)))
        };
        self.files.get(index as usize)?.get_or_init(path).as_deref()
    }

    /// The folder that the compiler ran in. Empty if it is not known.
    pub fn compiled_in(&self) -> &str {
        &self.compiled_in
    }

    pub fn fingerprint(&self, path: &str) -> Option<Fingerprint> {
        let indices = (0..self.files.len() as u64).filter(|&index| self.file(index) == Some(path));
        // A table has the fields for all of its files or for none, and 0 where it does not know them.
        indices.filter_map(|index| self.header.file(index)).find_map(|file| match (*file.md5(), file.size()) {
            (sum, _) if sum != [0; 16] => Some(Fingerprint::Md5(sum)),
            (_, 0) => None,
            (_, size) => Some(Fingerprint::Size(size)),
        })
    }

    /// The places in one file that some code came from.
    pub fn positions(&self, code: Range<u64>, path: &str) -> Vec<Position> {
        let rows = self.sequence_at(Linked(code.start)).unwrap_or_default();
        let rows = rows[rows.partition_point(|row| row.address < code.start)..].iter();
        let rows = rows.take_while(|row| row.address < code.end);
        let position = |row: &Row| {
            let column = Some(row.column).filter(|column| (1..u16::MAX).contains(column));
            Position { line: row.line, column: column.map(u32::from) }
        };
        rows.filter(|row| row.line != 0 && self.file(row.file.into()) == Some(path)).map(position).collect()
    }

    /// The first sequence that holds the address.
    fn sequence_at(&self, address: Linked) -> Option<Arc<[Row]>> {
        self.find_sequence(address, |_| true)
    }

    fn find_sequence(&self, address: Linked, is_wanted: impl Fn(&[Row]) -> bool) -> Option<Arc<[Row]>> {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        for index in 0.. {
            if index == progress.sequences.len() {
                let mut rest = progress.rest.take()?;
                let sequence = next_sequence(&mut rest);
                progress.flaw = sequence.as_ref().err().copied();
                progress.sequences.push(sequence.ok()??);
                progress.rest = Some(rest);
            }
            let (range, rows) = &progress.sequences[index];
            if range.contains(&address.0) && is_wanted(rows) {
                return Some(rows.clone());
            }
        }
        None
    }

    /// Where a function has stored its arguments. clang marks the row, and with GCC it is the second.
    pub fn prologue_end(&self, function: Range<u64>) -> Option<Linked> {
        let rows = self.sequence_at(Linked(function.start))?;
        let rows = rows[rows.partition_point(|row| row.address < function.start)..].iter();
        let mut rows = rows.take_while(|row| row.address < function.end);
        rows.clone().find(|row| row.ends_prologue).or_else(|| rows.nth(1)).map(|row| Linked(row.address))
    }

    /// Whether the compiler made one instruction of several places' code. On one line, it drops the column.
    pub fn is_merged(&self, address: Linked) -> bool {
        let Some(rows) = self.sequence_at(address) else { return false };
        row_at(&rows, address)
            .is_some_and(|row| row.line == 0 || row.column == 0 && rows.iter().any(|row| row.column != 0))
    }

    pub fn line_at(&self, address: Linked) -> Option<SourceLine> {
        let rows = self.sequence_at(address)?;
        let row = row_at(&rows, address)?;
        Some(SourceLine::new(self.file(row.file.into())?, row.line.into()))
    }

    /// Functions that a linker folded keep a sequence each. This reads the one that has any of `lines` within `code`.
    pub fn line_among(&self, address: Linked, code: Range<u64>, file: &str, lines: Range<u32>) -> Option<SourceLine> {
        let is_own = |row: &Row| {
            code.contains(&row.address) && lines.contains(&row.line) && self.file(row.file.into()) == Some(file)
        };
        let rows = self.find_sequence(address, |rows| rows.iter().any(is_own))?;
        let row = row_at(&rows, address)?;
        Some(SourceLine::new(self.file(row.file.into())?, row.line.into()))
    }

    /// Why `line_at` has no answer for an address, if it has none.
    pub fn flaw_at(&self, address: Linked) -> Option<LineFlaw> {
        let Some(rows) = self.sequence_at(address) else {
            let progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
            return Some(progress.flaw.unwrap_or(LineFlaw::MissingRows));
        };
        let file = row_at(&rows, address)?.file.into();
        self.file(file).is_none().then_some(LineFlaw::UnknownFile(file))
    }

    /// Its place in `.debug_line`.
    pub fn offset(&self) -> usize {
        self.header.offset().0
    }
}

fn row_at(rows: &[Row], address: Linked) -> Option<&Row> {
    rows[..rows.partition_point(|row| row.address <= address.0)].last()
}

fn next_sequence(machine: &mut LineRows<Reader, IncompleteLineProgram<Reader>>) -> Result<Option<Sequence>, LineFlaw> {
    let mut rows: Vec<Row> = Vec::new();
    while let Some((_, row)) = machine.next_row()? {
        if !row.end_sequence() {
            let line = row.line().map_or(0, |line| line.get() as u32);
            rows.push(Row {
                address: row.address(),
                file: row.file_index() as u32,
                line,
                column: match row.column() {
                    ColumnType::LeftEdge => 0,
                    ColumnType::Column(column) => u16::try_from(column.get()).unwrap_or(u16::MAX),
                },
                ends_prologue: row.prologue_end(),
            });
            continue;
        }
        match rows.first().map(|start| start.address).filter(|&start| !is_discarded(start)) {
            Some(start) => return Ok(Some((start..row.address(), rows.into()))),
            None => rows.clear(),
        }
    }
    if rows.is_empty() { Ok(None) } else { Err(LineFlaw::Unterminated) }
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
