//! The user's own Python line, and its source.

use super::source::{excerpt_of, warn_if_changed_since, warn_of_refusal};
use super::warnings::Warnings;
use super::{Excerpt, FunctionStart, PythonCall};
use crate::diagnose::PythonPlace;
use crate::python::Script;
use crate::stack::Stack;
use crate::symbols::{Attempt, source};

/// The caller fills in `source`.
pub fn call(PythonPlace { stack, frame: index, link }: &PythonPlace<'_>) -> PythonCall {
    let frame = &stack.frames[*index];
    let called = stack.frames[..*index].iter().rev().take_while(|inner| !inner.own || inner.python.is_none());
    PythonCall {
        function: frame.function.clone().unwrap_or_default(),
        qualified_name: stack.python_code(*index).map(|code| code.qualified_name.clone()).unwrap_or_default(),
        file: frame.source.as_ref().map(|source| source.file.clone()).unwrap_or_default(),
        line: frame.source.as_ref().and_then(|source| source.line),
        function_start: FunctionStart::of(stack, *index),
        thread: stack.thread.id().to_string(),
        frame: *index,
        link: *link,
        binding: called.filter_map(|inner| inner.binding.clone()).next(),
        source: None,
    }
}

/// The places that were tried for the file are added to `attempts`.
pub fn excerpt(place: &PythonPlace<'_>, warnings: &mut Warnings, attempts: &mut Vec<Attempt>) -> Option<Excerpt> {
    let (stack, activation) = (&place.stack, place.stack.frames[place.frame].python?);
    let line = activation.line?;
    excerpt_of(
        &text(stack, &stack.python()?.script(activation.code)?, line, warnings, attempts)?,
        line,
        stack.python()?.code(activation.code).map(|code| code.first_line),
    )
}

/// The script's file, if it still has that line's code.
pub fn text(
    stack: &Stack<'_>,
    script: &Script<'_>,
    line: u32,
    warnings: &mut Warnings,
    attempts: &mut Vec<Attempt>,
) -> Option<String> {
    let process = stack.thread.process;
    // `<string>` and its kin name no file.
    let file = Some(script.file()).filter(|file| !file.starts_with('<'))?;
    let (paths, tried) = (&process.finder.paths, attempts.len());
    let text = source::find_script(file, paths, process.dump_folder(), attempts, |text| script.check(text, line));
    if text.is_none() {
        warn_of_refusal(&attempts[tried..], warnings);
    } else {
        warn_if_changed_since(process.dump_paths.first()?, file, attempts, warnings);
    }
    text
}
