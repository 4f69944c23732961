//! The source lines that a report quotes.

use super::warnings::Warnings;
use super::{Excerpt, wording};
use crate::diagnose::Blamed;
use crate::symbols::source::{self, Place};
use crate::symbols::{Attempt, Refusal};

const LINES_BEFORE: u32 = 1;

/// The places that were tried for the file are added to `attempts`.
pub fn excerpt(blamed: &Blamed<'_>, warnings: &mut Warnings, attempts: &mut Vec<Attempt>) -> Option<Excerpt> {
    let (frame, process) = (&blamed.stack.frames[blamed.frame()?], blamed.stack.thread.process);
    let (source, image) = (frame.source.as_ref()?, frame.image?);
    let place = Place {
        file: &source.file,
        line: source.line?,
        module: image.module()?,
        address: image.linked(blamed.stack.call_of(frame).pc.for_lookup()),
        function: frame.function.as_deref(),
        scope: frame.scope.as_ref(),
        inlined: frame.inlined,
    };
    let Some(text) = source::find(&place, &process.finder.paths, process.dump_folder(), attempts) else {
        // The likeliest file is tried first.
        let mut refused = attempts.iter().filter_map(|attempt| Some((&attempt.path, attempt.refusal.as_ref()?)));
        if let Some((path, why)) =
            refused.find(|(path, why)| !matches!(why, Refusal::Absent | Refusal::Unreachable(_)) && path.exists())
        {
            warnings.add(wording::refused_source(path, why));
        }
        return None;
    };
    let first_line = place.line.saturating_sub(LINES_BEFORE).max(1);
    let wanted = (place.line - first_line + 1) as usize;
    let lines: Vec<_> = text.lines().skip(first_line as usize - 1).take(wanted).map(str::to_owned).collect();
    (lines.len() == wanted).then_some(Excerpt { first_line, lines })
}
