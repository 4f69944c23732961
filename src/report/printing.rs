//! Answers `print` for one thread, in whichever language its frames are.

use super::warnings::Warnings;
use super::{Code, PrintedValue, python_values, values, wording};
use crate::diagnose::only_lines;
use crate::error::{Error, Result};
use crate::postmortem::{Analysis, Chosen, View};
use crate::query::python::PythonError;
use crate::query::{self, Answer, Doubt, Lookups, Outcome, Problem, Scope};
use crate::stack::Stack;
use crate::value::Format;

pub fn format(view: &View) -> Format {
    Format { opaque_words: u64::MAX, ..values::format(view) }
}

/// The language of the innermost own frame is asked first, and its error is the one that is given.
pub fn print<'p>(
    analysis: &Analysis<'p>,
    chosen: &Chosen<'_, 'p>,
    expression: &str,
    lookups: &Lookups<'p>,
) -> Result<PrintedValue> {
    let native = || print_native(analysis, chosen, expression, lookups);
    let python = || python_values::print(analysis, chosen, expression);
    let mut printed = match python_values::come_first(chosen).then(python) {
        None => native().or_else(|error| match python() {
            None | Some(Err(PythonError::NoVariable(_) | PythonError::Syntax(_))) => Err(error),
            Some(found) => found.map_err(|error| Error::new(wording::python_error(&error))),
        }),
        Some(None) => native(),
        Some(Some(Ok(value))) => Ok(value),
        // It starts with no name, as a cast or a register does.
        Some(Some(Err(PythonError::Syntax(rest)))) if rest == expression.trim() => native(),
        Some(Some(Err(error @ (PythonError::NoVariable(_) | PythonError::Syntax(_))))) => {
            native().map_err(|_| Error::new(wording::python_error(&error)))
        }
        Some(Some(Err(error))) => Err(Error::new(wording::python_error(&error))),
    }?;
    // A record would tell nothing of a value.
    printed.warnings.retain(|warning| warning.code != Code::RecordSuggested.name());
    Ok(printed)
}

fn print_native<'p>(
    analysis: &Analysis<'p>,
    chosen: &Chosen<'_, 'p>,
    expression: &str,
    lookups: &Lookups<'p>,
) -> Result<PrintedValue> {
    let (view, format) = (chosen.view, format(chosen.view));
    let printed = |stack: &Stack<'p>, answer: Answer<'p>| {
        let mut warnings = Warnings::of_crash(analysis);
        warnings.add_stack(stack);
        // A static variable rests on its file, even if no frame does.
        if let Outcome::Value(value) = &answer.outcome {
            let image = value.address().and_then(|place| analysis.process.image_at(place.address));
            image.into_iter().for_each(|image| warnings.add_image(image));
        }
        let holds =
            |doubt: &&Doubt| !matches!(doubt, Doubt::Overwritten { register } if !stack.may_have_overwritten(register));
        let warnings = warnings.finish().into_iter().chain(answer.doubts.iter().filter(holds).map(wording::doubt));
        PrintedValue::new(expression, answer.type_name(), answer.rendering(!view.without_children), warnings.collect())
    };
    let scope = Scope { stack: chosen.stack, frame: view.frame, first_frame: chosen.first_frame, lookups };
    let error = match query::ask(expression, &scope, format) {
        Ok(answer) => return Ok(printed(chosen.stack, answer)),
        Err(error) => error,
    };
    // A GPU's crash also shows the host thread that waited for it, and that one's values.
    if let ([stack], None, None) = (&analysis.verdict().gpu_callers[..], &view.thread, view.frame)
        && let Ok(answer) = query::ask(expression, &Scope { stack, frame: None, first_frame: 0, lookups }, format)
    {
        let mut value = printed(stack, answer);
        value.warnings.push(wording::other_thread(stack.thread.id()));
        return Ok(value);
    }
    let problem = match &*error.problem {
        Problem::NoVariable { name } => wording::no_variable(name, &scope, why_no_names(&scope)),
        problem @ Problem::NoType { .. } => wording::with_cause(problem, why_no_names(&scope)),
        problem => problem.to_string(),
    };
    Err(Error::new(wording::at_place(expression, &error.span, &problem)))
}

/// Without the program's debug info no name is found, and that is what the user needs to hear.
fn why_no_names(&Scope { stack, first_frame, .. }: &Scope<'_, '_>) -> Option<String> {
    if let Some(gap) = only_lines(stack, first_frame) {
        return Some(wording::gap(&gap).message);
    }
    let kernel = stack.frames.len().checked_sub(1).filter(|_| stack.thread.is_gpu());
    let frame = &stack.frames[stack.own_frame(first_frame).or(kernel)?];
    let image = frame.image.filter(|_| frame.scope.is_none())?;
    let damage = image.module().and_then(|module| {
        module.problems_at(image.linked(stack.call_of(frame).pc.for_lookup())).first().map(wording::debug_info_problem)
    });
    Some(match image.found.problem.as_ref().map(wording::file_problem).or(damage) {
        Some(warning) => warning.message,
        None => wording::no_variables(&image.name(), stack.thread.is_gpu()),
    })
}
