//! How a report's files, frames and blame were arrived at.

use std::ptr;

use super::{AppliedRule, Explanation, FileSearch, FrameOrigin, TriedFile, wording};
use crate::postmortem::Analysis;
use crate::process::{Image, ImageKind};
use crate::stack::Stack;
use crate::symbols::Attempt;

/// `listed` are the stacks that the report shows, and `source` the places tried for the file that it quotes.
pub fn explanation(analysis: &Analysis<'_>, listed: &[&Stack<'_>], source: &[Attempt]) -> Explanation {
    let verdict = analysis.verdict();
    let holds_frame = |image: &Image| {
        let mut frames = listed.iter().flat_map(|stack| &stack.frames);
        frames.any(|frame| frame.image.is_some_and(|other| ptr::eq(other, image)))
    };
    let images = analysis.process.images.iter().filter(|image| image.kind == ImageKind::Program || holds_frame(image));
    let mut files: Vec<_> =
        images.map(|image| search(image.path.display().to_string(), &image.found.attempts)).collect();
    let placed = verdict.placed();
    let quoted = placed.as_ref().and_then(|placed| placed.stack.frames[placed.frame()?].source.as_ref());
    files.extend(quoted.filter(|_| !source.is_empty()).map(|quoted| search(quoted.file.clone(), source)));

    let thread_rule = verdict.blamed.as_ref().map(|blamed| wording::thread_rule(blamed.rule));
    let lane_rule = verdict.gpu.as_ref().and_then(|side| side.evidence.as_ref()).map(wording::evidence);
    let rules = thread_rule
        .into_iter()
        .chain(lane_rule)
        .map(|rule| AppliedRule { code: rule.code.to_owned(), text: rule.text });
    Explanation { files, frames: listed.iter().flat_map(|stack| origins(stack)).collect(), rules: rules.collect() }
}

fn search(wanted: String, attempts: &[Attempt]) -> FileSearch {
    let tried = |attempt: &Attempt| {
        let (outcome, text) = wording::attempt(attempt).into_pair();
        TriedFile { path: attempt.path.display().to_string(), outcome, text }
    };
    FileSearch { wanted, tried: attempts.iter().map(tried).collect() }
}

fn origins(stack: &Stack<'_>) -> Vec<FrameOrigin> {
    let thread = stack.thread.id().to_string();
    let origin = |(index, frame)| FrameOrigin {
        thread: thread.clone(),
        frame: index,
        text: wording::frame_origin(frame, stack.call_of(frame)),
    };
    stack.frames.iter().enumerate().map(origin).collect()
}
