//! The variables of Python frames, and `print` in them.

use std::sync::Arc;

use super::secrets::{Masker, Secrets};
use super::warnings::Warnings;
use super::{PrintedValue, Variable, array_text, python_text, wording};
use crate::postmortem::{Analysis, Chosen, View};
use crate::python::{Local, Shape};
use crate::query::python::{Found, PythonError, evaluate};
use crate::stack::Stack;
use crate::value::Rendering;

/// A package's frames have many, so only `--frame` asks for those.
pub fn variables(stack: &Stack<'_>, index: usize, view: &View, secrets: Option<&Arc<Secrets>>) -> Vec<Variable> {
    let frame = &stack.frames[index];
    let is_wanted = view.locals && frame.own || view.frame == Some(index);
    let Some((python, activation)) = stack.python().zip(frame.python).filter(|_| is_wanted) else { return Vec::new() };
    let is_module = frame.function.as_deref() == Some("<module>");
    let is_data = |local: &Local| {
        !is_module || !local.name.starts_with("__") && !matches!(python.shape(local.value, 0), Some(Shape::Named(..)))
    };
    let variable = |Local { name, value, is_argument }| {
        let masker = secrets.map(|secrets| Masker::new(secrets).under(&name));
        let (text, form) = python_text::text(python, value, view.max_elements, masker.as_ref());
        let type_name = python.type_name(value).unwrap_or_default();
        Variable { name, type_name, value: text, form, argument: is_argument }
    };
    python.locals(activation).into_iter().filter(is_data).map(variable).collect()
}

/// Whether a name is looked for in Python's frames before the native ones.
pub fn come_first(chosen: &Chosen<'_, '_>) -> bool {
    let frame = chosen.view.frame.or_else(|| chosen.stack.own_frame(chosen.first_frame));
    frame.is_none_or(|frame| chosen.stack.frames[frame].python.is_some())
}

/// It is `None` where there is no Python frame to look in.
pub fn print<'p>(
    analysis: &Analysis<'p>,
    chosen: &Chosen<'_, 'p>,
    expression: &str,
) -> Option<Result<PrintedValue, PythonError>> {
    let view = chosen.view;
    let linked = analysis.verdict().python.as_ref().filter(|_| view.thread.is_none() && view.frame.is_none());
    let stack = linked.map_or(chosen.stack, |place| &place.stack);
    let has_own = stack.own_python_frame(0).is_some();
    let is_searched = |index: usize| view.frame.map_or(stack.frames[index].own || !has_own, |chosen| chosen == index);
    let frames: Vec<_> =
        (0..stack.frames.len()).filter(|&it| is_searched(it)).filter_map(|it| stack.frames[it].python).collect();
    let python = stack.python().filter(|_| !frames.is_empty())?;
    Some(evaluate(python, &frames, expression).map(|found| {
        let mut warnings = Warnings::of_dumps(analysis);
        if stack.thread.id() != chosen.stack.thread.id() {
            warnings.add(wording::python_thread(stack.thread.id()));
        }
        let (mut root, type_name) = match found {
            Found::Object(object) => {
                (python_text::part(python, object, view.max_elements), python.type_name(object).unwrap_or_default())
            }
            Found::Elements(elements, dtype) => {
                let root = array_text::part(analysis.process, &elements, view.max_elements);
                if array_text::lacks_elements(&root) {
                    warnings.add(wording::absent_elements());
                }
                (root, dtype)
            }
        };
        if view.without_children {
            root.children.clear();
        }
        PrintedValue::new(expression, type_name, Rendering { pretty: root.value.clone(), root }, warnings.finish())
    }))
}
