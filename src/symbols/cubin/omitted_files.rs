//! Restores the changes of file that ptxas leaves out of a line program.
//!
//! ptxas 13 writes no change of file for the row of an inlined call if the row before it is not inlined. It goes on as
//! if it had, so that row and those up to the next change have the wrong file, and all have the same right one.
//! The row before is in another file at the start of a function from a header, after an `#include` in a function, and
//! where nvcc has dropped the inline chain of an instruction.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::rows::Row;
use crate::address::Linked;
use crate::bytes::Fields;
use crate::symbols::Symbol;
use crate::symbols::dwarf::LineTable;
use crate::symbols::symtab::Symbols;

/// What one line program tells of its files where it can be trusted.
pub struct FileClues<'a> {
    table: &'a LineTable,
    symbols: &'a Symbols,
    names: &'a [u8],
    /// By the function's name, since each of its calls can have a copy of the name.
    inlined_functions: HashMap<&'a [u8], u64>,
}

/// The trusted rows of a function that are not inlined.
#[derive(Default)]
struct Body {
    files: BTreeSet<u64>,
    /// Each file and line.
    lines: HashSet<(u64, u64)>,
}

impl<'a> FileClues<'a> {
    pub fn new(table: &'a LineTable, symbols: &'a Symbols, names: &'a [u8]) -> Self {
        Self { table, symbols, names, inlined_functions: HashMap::new() }
    }

    pub fn learn(&mut self, rows: &[Row]) {
        let mut names = HashSet::new();
        trusted(rows)
            .filter(|(_, row)| row.is_inlined() && names.insert(row.name))
            .for_each(|(_, row)| self.note_inlined(row));
    }

    fn note_inlined(&mut self, row: &Row) {
        if let Some((name, file)) = self.name_of(row).zip(row.file) {
            self.inlined_functions.entry(name).or_insert(file);
        }
    }

    fn name_of(&self, row: &Row) -> Option<&'a [u8]> {
        self.names.c_string_at(row.name as usize).filter(|name| row.is_inlined() && !name.is_empty())
    }

    /// A kernel's symbol also covers the functions that were cloned into it.
    fn function_at(&self, row: &Row) -> Option<Symbol<'a>> {
        self.symbols.all_at(Linked(row.address)).filter(Symbol::is_function).max_by_key(|symbol| symbol.address().0)
    }

    pub fn restore_files(&mut self, rows: &mut [Row]) {
        let bodies = self.bodies(rows);
        for run in doubtful_runs(rows) {
            let function = self.function_at(&rows[run.start]);
            let body = bodies.get(&function.map(|function| function.address().0));
            // A change of file is written only where ptxas sees one.
            let next_file = rows.get(run.end).filter(|next| next.sets_file).and_then(|next| next.file);
            let run = &mut rows[run];
            let by_name = run.iter().find_map(|row| self.inlined_functions.get(self.name_of(row)?).copied());
            let file = by_name.or_else(|| {
                let mut files = match body {
                    Some(body) => body.files.clone(),
                    None => self.files_that_may_define(function),
                };
                files.retain(|&file| Some(file) != next_file);
                if let Some(body) = body.filter(|_| files.len() > 1) {
                    files.retain(|&file| {
                        run.iter().any(|row| !row.is_inlined() && body.lines.contains(&(file, row.line)))
                    });
                }
                files.pop_first().filter(|_| files.is_empty())
            });
            for row in run {
                row.file = file;
                self.note_inlined(row);
            }
        }
    }

    /// By the address of the function.
    fn bodies(&self, rows: &[Row]) -> HashMap<Option<u64>, Body> {
        let inlined_files: HashSet<_> =
            trusted(rows).filter(|(_, row)| row.is_inlined()).map(|(_, row)| row.file).collect();
        let mut bodies: HashMap<_, Body> = HashMap::new();
        for (index, row) in trusted(rows).filter(|(_, row)| !row.is_inlined()) {
            let function = self.function_at(row);
            // A kernel's first row is its own, and the rest may have lost their chains. Another function's first has.
            let is_own = match function.is_none_or(|function| function.is_cuda_kernel()) {
                true => index == 0 || !inlined_files.contains(&row.file),
                false => index != 0,
            };
            if let Some(file) = row.file.filter(|_| is_own) {
                let body = bodies.entry(function.map(|function| function.address().0)).or_default();
                body.files.insert(file);
                body.lines.insert((file, row.line));
            }
        }
        bodies
    }

    /// For a function with no trusted row. The toolkit's headers define only what is in its namespaces.
    fn files_that_may_define(&self, function: Option<Symbol<'_>>) -> BTreeSet<u64> {
        const TOOLKIT_NAMESPACES: [&str; 4] = ["3cub", "6thrust", "4cuda", "18cooperative_groups"];
        const TOOLKIT_FOLDERS: [&str; 3] = ["-linux/include/", "/cuda/include/", "/include/c++/"];
        let name = function.map(|function| function.name()).unwrap_or_default();
        let may_be_toolkits = TOOLKIT_NAMESPACES.iter().any(|namespace| name.contains(namespace));
        let files = (1..).map_while(|index| Some((index, self.table.file(index)?)));
        let files =
            files.filter(|(_, path)| may_be_toolkits || !TOOLKIT_FOLDERS.iter().any(|part| path.contains(part)));
        files.map(|(index, _)| index).collect()
    }
}

fn may_omit_file(rows: &[Row], index: usize) -> bool {
    let row = &rows[index];
    let is_call =
        rows.get(index + 1).is_some_and(|next| next.address == row.address && next.caller == index as u64 + 1);
    is_call && !row.sets_file && !row.is_inlined() && index > 0 && !rows[index - 1].is_inlined()
}

/// The stretches of rows whose one file may not be the stated one.
fn doubtful_runs(rows: &[Row]) -> Vec<Range<usize>> {
    let end = |start: usize| (start + 1..rows.len()).find(|&next| rows[next].sets_file || may_omit_file(rows, next));
    let starts = (0..rows.len()).filter(|&index| may_omit_file(rows, index));
    starts.map(|start| start..end(start).unwrap_or(rows.len())).collect()
}

/// The rows outside those stretches, with their positions.
fn trusted(rows: &[Row]) -> impl Iterator<Item = (usize, &Row)> {
    let mut is_doubtful = false;
    rows.iter().enumerate().filter(move |&(index, row)| {
        is_doubtful = may_omit_file(rows, index) || is_doubtful && !row.sets_file;
        !is_doubtful
    })
}
