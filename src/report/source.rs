//! The source lines that a report quotes.

use std::path::Path;

use super::warnings::Warnings;
use super::{Excerpt, wording};
use crate::stack::Stack;
use crate::symbols::source;
use crate::symbols::{Attempt, Refusal};

const LINES_BEFORE: u32 = 1;

/// The places that were tried for the file are added to `attempts`.
pub fn excerpt(
    stack: &Stack<'_>,
    frame: usize,
    warnings: &mut Warnings,
    attempts: &mut Vec<Attempt>,
) -> Option<Excerpt> {
    let (place, process) = (stack.source_place(frame)?, stack.thread.process);
    let Some(text) = source::find(&place, &process.finder.paths, process.dump_folder(), attempts) else {
        warn_of_refusal(attempts, warnings);
        return None;
    };
    if !place.has_checksum() {
        warn_if_changed_since(&stack.frames[frame].image?.path, place.file, attempts, warnings);
    }
    excerpt_of(&text, place.line, place.first_line_of_function())
}

/// An edit inside one line can pass every check of content. Times say nothing of a copy, so only a file that is still at
/// its recorded path is judged.
pub fn warn_if_changed_since(made: &Path, recorded: &str, attempts: &[Attempt], warnings: &mut Warnings) {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let quoted = attempts.last().map(|attempt| &attempt.path).filter(|&path| path == Path::new(recorded));
    if let Some(quoted) = quoted.filter(|quoted| modified(made).is_some_and(|made| modified(quoted) > Some(made))) {
        warnings.add(wording::changed_source(quoted, made));
    }
}

pub fn warn_of_refusal(attempts: &[Attempt], warnings: &mut Warnings) {
    // The likeliest file is tried first.
    let mut refused = attempts.iter().filter_map(|attempt| Some((&attempt.path, attempt.refusal.as_ref()?)));
    let found = refused.find(|(path, why)| !matches!(why, Refusal::Absent | Refusal::Unreachable(_)) && path.exists());
    found.into_iter().for_each(|(path, why)| warnings.add(wording::refused_source(path, why)));
}

pub fn excerpt_of(text: &str, line: u32, function_start: Option<u32>) -> Option<Excerpt> {
    let first_line = line.saturating_sub(LINES_BEFORE).max(1);
    let wanted = (line + 1).checked_sub(first_line)? as usize;
    let lines: Vec<_> = text.lines().skip(first_line as usize - 1).take(wanted).map(str::to_owned).collect();
    let last = lines.last().filter(|_| lines.len() == wanted)?.trim();
    let earlier =
        (1..line).zip(text.lines()).filter(|&(number, _)| function_start.is_some_and(|start| start <= number));
    let repeats = earlier.filter(|(_, earlier)| earlier.trim() == last).count() as u32;
    Some(Excerpt { first_line, lines, repeats })
}
