//! The source lines that a report quotes.

use std::path::Path;

use super::warnings::Warnings;
use super::{Excerpt, wording};
use crate::diagnose::Blamed;
use crate::symbols::{Attempt, source};

const LINES_BEFORE: u32 = 1;

/// The places that were tried for the file are added to `attempts`.
pub fn excerpt(blamed: &Blamed<'_>, warnings: &mut Warnings, attempts: &mut Vec<Attempt>) -> Option<Excerpt> {
    let (frame, process) = (&blamed.stack.frames[blamed.frame()?], blamed.stack.thread.process);
    let place = frame.source.as_ref()?;
    let line = place.line?;
    let file = source::find(&place.file, &process.finder.paths, process.dump_folder(), attempts)?;
    let first_line = line.saturating_sub(LINES_BEFORE).max(1);
    let wanted = (line - first_line + 1) as usize;
    let lines: Vec<_> = file.text.lines().skip(first_line as usize - 1).take(wanted).map(str::to_owned).collect();

    // Times say nothing of a file that was copied, so only one that is still in its place is judged.
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let built =
        frame.image.and_then(|image| modified(&image.path)).filter(|_| file.path.as_os_str() == place.file.as_str());
    if lines.len() < wanted || built.is_some_and(|built| file.modified > Some(built)) {
        warnings.add(wording::stale_source(&file.path));
    }
    (lines.len() == wanted).then_some(Excerpt { first_line, lines })
}
