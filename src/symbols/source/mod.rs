//! Finds a source file for quoting, and shows that it is the one that was compiled.

mod content;
mod fingerprint;
mod landmarks;
mod places;
mod syntax;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;
use std::io::Read;
use std::path::Path;

use super::dwarf::{Fingerprint, FunctionScope, LineTable, UnitRef};
use super::{Attempt, Module, Purpose, Refusal, SearchPaths};
use crate::address::Linked;
use crate::bytes::document;
use crate::dump::unpack::open_regular;
use crate::limits;
use landmarks::Landmarks;
use places::{Candidate, PathMatch, RecordedPath};
use syntax::Syntax;

/// A line that the debug info names, and the code that it names it for.
pub struct Place<'a> {
    pub file: &'a str,
    pub line: u32,
    pub module: &'a Module,
    pub address: Linked,
    pub function: Option<&'a str>,
    pub scope: Option<&'a FunctionScope<'a>>,
    pub inlined: bool,
}

impl<'a> Place<'a> {
    pub fn has_checksum(&self) -> bool {
        matches!(self.line_table().and_then(|table| table.fingerprint(self.file)), Some(Fingerprint::Md5(_)))
    }

    pub fn first_line_of_function(&self) -> Option<u32> {
        let function = self.scope?.function;
        function.declaration_file().filter(|file| file == self.file)?;
        function.declaration_line()
    }

    /// Several units describe code that a linker folded, and the frame's function tells which is meant.
    fn unit(&self) -> Option<UnitRef<'a>> {
        self.scope.map(|scope| scope.function.unit).or_else(|| self.module.unit_at(self.address))
    }

    fn line_table(&self) -> Option<&'a LineTable> {
        match self.unit() {
            Some(unit) => unit.unit.lines(),
            None => self.module.line_table_without_unit(self.address),
        }
    }
}

/// The text of the first file that is shown to be the one compiled. Each path that is tried is added to `attempts`.
pub fn find(place: &Place<'_>, paths: &SearchPaths, dump_folder: &Path, attempts: &mut Vec<Attempt>) -> Option<String> {
    let path = Path::new(place.file);
    // Debug info can name any file. Only what looks like source is ever quoted into a report.
    let Some(syntax) = Syntax::of(path) else {
        attempts.push(attempt(path, Some(Refusal::NotSource)));
        return None;
    };
    let table = place.line_table();
    let fingerprint = table.and_then(|table| table.fingerprint(place.file));
    let landmarks = LazyCell::new(|| Landmarks::of(place));
    let check = |bytes: &[u8], path_match: PathMatch| match fingerprint {
        Some(Fingerprint::Md5(sum)) => fingerprint::check_md5(bytes, sum),
        Some(Fingerprint::Size(size)) => {
            fingerprint::check_size(bytes, size)?;
            content::check_same_size(&document(bytes), syntax, &landmarks)
        }
        None if path_match == PathMatch::Other => Err(Refusal::OtherPath),
        None => content::check(&document(bytes), syntax, &landmarks, path_match == PathMatch::Whole),
    };
    let recorded = RecordedPath::new(path, table.map(LineTable::compiled_in).unwrap_or_default());
    first_that_passes(path, recorded.candidates(paths, dump_folder), attempts, check)
}

/// The same for a Python file, which its caller can check.
pub fn find_script(
    file: &str,
    paths: &SearchPaths,
    dump_folder: &Path,
    attempts: &mut Vec<Attempt>,
    check: impl Fn(&str) -> Result<(), Refusal>,
) -> Option<String> {
    let candidates = RecordedPath::new(Path::new(file), "").candidates(paths, dump_folder);
    first_that_passes(Path::new(file), candidates, attempts, |bytes, path_match| match path_match {
        PathMatch::Other => Err(Refusal::OtherPath),
        PathMatch::Whole | PathMatch::Part => check(&document(bytes)),
    })
}

fn attempt(path: &Path, refusal: Option<Refusal>) -> Attempt {
    Attempt { path: path.to_owned(), purpose: Purpose::Source, refusal }
}

fn first_that_passes(
    path: &Path,
    candidates: Vec<Candidate>,
    attempts: &mut Vec<Attempt>,
    check: impl Fn(&[u8], PathMatch) -> Result<(), Refusal>,
) -> Option<String> {
    candidates.into_iter().find_map(|candidate| {
        let outcome = candidate.resolve().and_then(|real| {
            let bytes = read(&real)?;
            let is_renamed = real.file_name() != path.file_name();
            check(&bytes, if is_renamed { PathMatch::Other } else { candidate.path_match })?;
            Ok(document(&bytes).into_owned())
        });
        attempts.push(attempt(&candidate.path, outcome.as_ref().err().cloned()));
        outcome.ok()
    })
}

fn read(path: &Path) -> Result<Vec<u8>, Refusal> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(Refusal::NotAFile);
    }
    if Syntax::of(path).is_none() || metadata.len() > limits::SOURCE_BYTES {
        return Err(Refusal::NotSource);
    }
    let mut bytes = Vec::new();
    open_regular(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}
