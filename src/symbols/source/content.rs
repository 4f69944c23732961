//! Holds a file's text against what the debug info says of it.

use super::landmarks::{Declaration, Function, Landmarks};
use super::syntax::{Syntax, Word, words};
use crate::symbols::Refusal;

/// Columns that must fit to show a file in which no function's name can be looked for.
const FITTING_COLUMNS: usize = 3;
/// Lines that the scopes of a function's name may take.
const NAME_LINES: u32 = 4;

/// For a file that has no checksum or size. With only a part of its path, every function in it must be in its place.
pub fn check(text: &str, syntax: Syntax, landmarks: &Landmarks, has_whole_path: bool) -> Result<(), Refusal> {
    let file = Text { lines: text.lines().collect(), syntax };
    let mut is_named = file.check_function(&landmarks.function)?;
    let fitting_columns = file.check_code(landmarks)?;
    landmarks.variables.iter().try_for_each(|variable| file.check_variable(variable))?;

    // Lines that were added above the quoted one have moved the end of the function, and the next function.
    let last_line = landmarks.code.last().map(|last| last.line).filter(|&last| last >= landmarks.line);
    let has_end = last_line.is_some_and(|last| syntax.ends_function(file.line(last)));
    let below = landmarks.functions.partition_point(|function| function.at.line <= landmarks.line);
    let next = landmarks.functions.get(below).filter(|_| !has_end || landmarks.is_inlined);
    let previous = landmarks.functions[..below].last();
    let others: Vec<_> =
        if has_whole_path { previous.into_iter().chain(next).collect() } else { landmarks.functions.iter().collect() };
    for function in others {
        is_named |= file.check_declaration(function)?;
    }

    let is_this_file = is_named || has_whole_path && fitting_columns >= FITTING_COLUMNS;
    let is_unmoved = has_end || next.is_some() || file.shows_line_alone(landmarks);
    if is_this_file && is_unmoved { Ok(()) } else { Err(Refusal::Unconfirmed) }
}

/// A file of the right name and size is taken for the right one, unless its text says otherwise.
pub fn check_same_size(text: &str, syntax: Syntax, landmarks: &Landmarks) -> Result<(), Refusal> {
    let file = Text { lines: text.lines().collect(), syntax };
    match &landmarks.function {
        // Triton and nvcc can give a kernel the lines of what it inlines, wherever in the file they are.
        Function::Above { name, .. }
            if !landmarks.is_inlined && file.lines.iter().any(|line| syntax.has_word(line, name)) => {}
        function => _ = file.check_function(function)?,
    }
    file.check_code(landmarks).map(drop)
}

struct Text<'t> {
    lines: Vec<&'t str>,
    syntax: Syntax,
}

/// What a line has of a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trace {
    Nothing,
    /// A macro or the compiler may have made the function, and any name for it.
    Maker,
    /// Its name, or what a macro made the name of.
    Name,
}

impl Text<'_> {
    fn line(&self, number: u32) -> &str {
        self.lines.get((number as usize).wrapping_sub(1)).copied().unwrap_or_default()
    }

    fn has_token_at(&self, line: u32, column: u32) -> Option<bool> {
        // clang points past the end of an OpenMP directive, which may take several lines.
        let in_directive = self.line(line).trim_start().starts_with('#') || self.line(line - 1).ends_with('\\');
        self.syntax.has_token_at(self.line(line), column).filter(|&is_there| is_there || !in_directive)
    }

    /// Says whether its name was found.
    fn check_function(&self, function: &Function) -> Result<bool, Refusal> {
        match function {
            Function::Declared(declaration) => self.check_declaration(declaration),
            Function::Above { name, full_name, line } => {
                let above = self.lines.iter().take(*line as usize).map(|text| self.trace(text, name, full_name));
                // Nearly any file has a macro somewhere, so only one on the line itself can stand for the name.
                let named = above.rev().find(|&trace| trace == Trace::Name);
                judged(named.unwrap_or_else(|| self.trace(self.line(*line), name, full_name)), name, *line)
            }
            Function::Nameless => Ok(false),
        }
    }

    fn check_declaration(&self, Declaration { name, full_name, at }: &Declaration) -> Result<bool, Refusal> {
        // GCC gives the line on which a qualified name starts, and it may go on for some more.
        let starts_with_scope = words(self.line(at.line)).any(|word| full_name.contains(&format!("{}::", word.text)));
        let mut lines = (at.line..=at.line.saturating_add(NAME_LINES)).filter(|_| starts_with_scope);
        let last = lines.find(|&line| self.line(line).contains(['(', ';', '{'])).unwrap_or(at.line);
        let trace = self.trace(self.line(at.line), name, full_name).max(self.trace(self.line(last), name, full_name));
        judged(trace, name, at.line)
    }

    fn trace(&self, line: &str, name: &str, full_name: &str) -> Trace {
        let has_code = self.syntax.has_code(line);
        // A lambda is an `operator()` too.
        if has_code && (self.syntax.has_word(line, name) || name == "operator" && line.contains('[')) {
            return Trace::Name;
        }
        // `using Base::Base` declares constructors.
        if self.syntax.may_be_generated(name) || line.trim_start().starts_with("using ") && line.contains("::") {
            return Trace::Maker;
        }
        if !has_code || self.syntax == Syntax::Fortran {
            return Trace::Nothing;
        }
        let words: Vec<_> = words(line).collect();
        // As with `#define open lib_open`.
        let is_renamed = |word: &Word<'_>| {
            let rest = name.strip_suffix(word.text).or(name.strip_prefix(word.text));
            word.is_called && rest.is_some_and(|rest| rest.ends_with('_') || rest.starts_with('_'))
        };
        let starts_line = |word: &Word<'_>| line[..word.start].trim().is_empty();
        let is_macro = |word: &Word<'_>| {
            word.is_called && (word.is_in_capitals() || starts_line(word)) || word.is_in_capitals() && words.len() == 1
        };
        let is_part_of_name = |word: &Word<'_>| word.text.len() > 1 && full_name.contains(word.text);
        match words.iter().position(is_macro) {
            Some(call) if words[call + 1..].iter().any(is_part_of_name) => Trace::Name,
            Some(_) => Trace::Maker,
            None if words.iter().any(is_renamed) || line.trim_start().starts_with("#[") => Trace::Maker,
            None => Trace::Nothing,
        }
    }

    /// Says how many columns were found to fit.
    fn check_code(&self, landmarks: &Landmarks) -> Result<usize, Refusal> {
        let mut lines = std::iter::once(landmarks.line).chain(landmarks.code.iter().map(|position| position.line));
        if let Some(line) = lines.find(|&line| !self.syntax.has_code(self.line(line))) {
            return Err(Refusal::OtherText { line });
        }
        let mut fitting = 0;
        for position in &landmarks.code {
            match position.column.and_then(|column| self.has_token_at(position.line, column)) {
                Some(true) => fitting += 1,
                Some(false) => return Err(Refusal::OtherText { line: position.line }),
                None => {}
            }
        }
        Ok(fitting)
    }

    /// Whether the quoted line may be trusted though the function's end is not known to be in its place.
    fn shows_line_alone(&self, landmarks: &Landmarks) -> bool {
        // gfortran's columns fit too many lines, and only the optimiser leaves a procedure's `end` without code.
        if self.syntax == Syntax::Fortran && !landmarks.is_optimised {
            return false;
        }
        let from_line = landmarks.code.iter().filter(|position| position.line >= landmarks.line);
        let columns: Vec<_> = from_line.filter_map(|position| Some((position.line, position.column?))).collect();
        if columns.is_empty() {
            return landmarks.is_inlined || landmarks.code.is_empty();
        }
        let fits = |&(line, column): &(u32, u32)| self.has_token_at(line, column) == Some(true);
        columns.chunk_by(|one, other| one.0 == other.0).any(|of_line| of_line.iter().all(fits))
    }

    /// Only C's variables are placed at their names, or else at the macro that declares them.
    fn check_variable(&self, Declaration { name, at, .. }: &Declaration) -> Result<(), Refusal> {
        let line = self.line(at.line);
        let is_at_column = |word: &Word<'_>| at.column.is_none_or(|column| word.start + 1 == column as usize);
        let may_be_macro = words(line).any(|word| word.is_in_capitals() || word.is_called && is_at_column(&word));
        if self.syntax != Syntax::C || name.starts_with("__") || may_be_macro || self.syntax.has_word(line, name) {
            return Ok(());
        }
        Err(Refusal::NameNotThere { name: name.clone(), line: at.line })
    }
}

fn judged(trace: Trace, name: &str, line: u32) -> Result<bool, Refusal> {
    match trace {
        Trace::Nothing => Err(Refusal::NameNotThere { name: name.to_owned(), line }),
        Trace::Maker => Ok(false),
        Trace::Name => Ok(true),
    }
}
