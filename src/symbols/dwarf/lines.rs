//! Addresses to source lines.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gimli::LineProgramHeader;

use super::line_program::{LineProgram, Row};
use super::{Reader, is_discarded};
use crate::address::Linked;
use crate::bytes::text;
use crate::memo::Memo;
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

/// One stretch of code.
struct Sequence {
    code: Range<u64>,
    /// Its first row, and one in every `ROWS_PER_MARK`.
    marks: Vec<Row>,
    has_columns: bool,
}

const ROWS_PER_MARK: usize = 32;

/// A line program that has been run only as far as was needed.
struct Progress {
    /// `None` once it has ended.
    last_row: Option<Row>,
    sequences: Vec<Arc<Sequence>>,
    /// Why it could not be run to its end.
    flaw: Option<LineFlaw>,
}

pub struct LineTable {
    sections: Arc<gimli::Dwarf<Reader>>,
    header: LineProgramHeader<Reader>,
    program: LineProgram,
    compiled_in: String,
    files: Vec<OnceLock<Option<String>>>,
    progress: Mutex<Progress>,
    /// Each of a function's variables asks for it.
    prologue_ends: Memo<Range<u64>, Option<Linked>>,
}

impl LineTable {
    pub fn new(
        sections: Arc<gimli::Dwarf<Reader>>,
        header: LineProgramHeader<Reader>,
        compiled_in: Option<&[u8]>,
    ) -> Self {
        let program = LineProgram::new(&header);
        let files = vec![OnceLock::new(); header.file_names().len() + 1];
        let progress = Mutex::new(Progress { last_row: Some(Row::BEFORE_FIRST), sequences: Vec::new(), flaw: None });
        Self {
            sections,
            header,
            program,
            compiled_in: text(compiled_in.unwrap_or_default()),
            files,
            progress,
            prologue_ends: Memo::default(),
        }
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
        let rows = self.sequence_at(Linked(code.start)).into_iter().flat_map(|it| self.rows_in(&it, code.clone()));
        let position = |row: Row| {
            let column = Some(row.column).filter(|column| (1..u16::MAX).contains(column));
            Position { line: row.line, column: column.map(u32::from) }
        };
        rows.filter(|row| row.line != 0 && self.file(row.file.into()) == Some(path)).map(position).collect()
    }

    /// The first sequence that holds the address.
    fn sequence_at(&self, address: Linked) -> Option<Arc<Sequence>> {
        self.find_sequence(address, |_| true)
    }

    fn find_sequence(&self, address: Linked, is_wanted: impl Fn(&Sequence) -> bool) -> Option<Arc<Sequence>> {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        for index in 0.. {
            if index == progress.sequences.len() {
                let mut row = progress.last_row.take()?;
                let sequence = next_sequence(&self.program, &mut row);
                progress.flaw = sequence.as_ref().err().copied();
                progress.sequences.push(sequence.ok()??.into());
                progress.last_row = Some(row);
            }
            let sequence = &progress.sequences[index];
            if sequence.code.contains(&address.0) && is_wanted(sequence) {
                return Some(sequence.clone());
            }
        }
        None
    }

    /// They start shortly before `address`, or with the sequence.
    fn rows_near<'a>(&'a self, sequence: &Sequence, address: u64) -> impl Iterator<Item = Row> + Clone + use<'a> {
        let before = sequence.marks.partition_point(|mark| mark.address < address);
        self.program.rows_from(sequence.marks[before.saturating_sub(1)])
    }

    fn rows_in<'a>(
        &'a self,
        sequence: &Sequence,
        Range { start, end }: Range<u64>,
    ) -> impl Iterator<Item = Row> + Clone + use<'a> {
        self.rows_near(sequence, start)
            .skip_while(move |row| row.address < start)
            .take_while(move |row| row.address < end)
    }

    fn row_at(&self, sequence: &Sequence, address: Linked) -> Option<Row> {
        self.rows_near(sequence, address.0.saturating_add(1)).take_while(|row| row.address <= address.0).last()
    }

    fn line_in(&self, sequence: &Sequence, address: Linked) -> Option<SourceLine> {
        let row = self.row_at(sequence, address)?;
        Some(SourceLine::new(self.file(row.file.into())?, row.line.into()))
    }

    /// Where a function has stored its arguments. clang marks the row, and with GCC it is the second.
    pub fn prologue_end(&self, function: Range<u64>) -> Option<Linked> {
        *self.prologue_ends.get_or_init(function.clone(), || {
            let mut rows = self.rows_in(&*self.sequence_at(Linked(function.start))?, function);
            rows.clone().find(|row| row.ends_prologue).or_else(|| rows.nth(1)).map(|row| Linked(row.address))
        })
    }

    /// Whether the compiler made one instruction of several places' code. On one line, it drops the column.
    pub fn is_merged(&self, address: Linked) -> bool {
        let Some(sequence) = self.sequence_at(address) else { return false };
        self.row_at(&sequence, address).is_some_and(|row| row.line == 0 || row.column == 0 && sequence.has_columns)
    }

    pub fn line_at(&self, address: Linked) -> Option<SourceLine> {
        self.line_in(&*self.sequence_at(address)?, address)
    }

    /// Functions that a linker folded keep a sequence each. This reads the one that has any of `lines` within `code`.
    pub fn line_among(&self, address: Linked, code: Range<u64>, file: &str, lines: Range<u32>) -> Option<SourceLine> {
        let is_own = |row: Row| lines.contains(&row.line) && self.file(row.file.into()) == Some(file);
        self.line_in(&*self.find_sequence(address, |it| self.rows_in(it, code.clone()).any(is_own))?, address)
    }

    /// Why `line_at` has no answer for an address, if it has none.
    pub fn flaw_at(&self, address: Linked) -> Option<LineFlaw> {
        let Some(sequence) = self.sequence_at(address) else {
            let progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
            return Some(progress.flaw.unwrap_or(LineFlaw::MissingRows));
        };
        let file = self.row_at(&sequence, address)?.file.into();
        self.file(file).is_none().then_some(LineFlaw::UnknownFile(file))
    }

    /// Its place in `.debug_line`.
    pub fn offset(&self) -> usize {
        self.header.offset().0
    }
}

fn next_sequence(program: &LineProgram, row: &mut Row) -> Result<Option<Sequence>, LineFlaw> {
    let (mut marks, mut count, mut has_columns) = (Vec::new(), 0, false);
    while program.step(row)? {
        if !row.ends_sequence {
            if count % ROWS_PER_MARK == 0 {
                marks.push(*row);
            }
            (count, has_columns) = (count + 1, has_columns || row.column != 0);
            continue;
        }
        match marks.first().map(|first| first.address).filter(|&start| !is_discarded(start)) {
            Some(start) => return Ok(Some(Sequence { code: start..row.address, marks, has_columns })),
            None => (marks, count, has_columns) = (Vec::new(), 0, false),
        }
    }
    if marks.is_empty() { Ok(None) } else { Err(LineFlaw::Unterminated) }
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
