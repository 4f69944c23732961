//! `print` in a Python frame: a name, and then any of `.attribute`, `[index]` and `['key']`. An array also takes `[1, 2:5]`.

use crate::python::{Activation, Elements, Local, Object, Python, Shape, Subscript};

pub enum Found {
    Object(Object),
    /// A part of this tensor or array, with the name of its elements' type.
    Elements(Elements, String),
}

pub enum PythonError {
    /// From this part on, the expression is not of that form.
    Syntax(String),
    NoVariable(String),
    /// The function has such a variable, which has no value at this line.
    Unbound(String),
    /// A tensor's attributes are computed by its library.
    AttributeOfArray(String),
    /// It has no storage, or its elements are not simply its stored numbers.
    UnreadableElements(String),
    OutOfRange {
        of: String,
        shape: Vec<u64>,
    },
    /// What the expression has reached, its type, and the step that fails.
    NoSuchPart {
        of: String,
        type_name: Option<String>,
        step: String,
    },
}

fn name_at(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|character: char| !character.is_alphanumeric() && character != '_').unwrap_or(text.len());
    Some(text.split_at(end)).filter(|(name, _)| !name.is_empty())
}

/// The name is looked for in each frame in turn, and the first frame's globals come right after its locals.
pub fn evaluate(python: &Python<'_>, frames: &[Activation], expression: &str) -> Result<Found, PythonError> {
    let expression = expression.trim();
    let syntax = |rest: &str| PythonError::Syntax(rest.to_owned());
    let (name, mut rest) = name_at(expression).ok_or_else(|| syntax(expression))?;
    let mut object = variable(python, frames, name)?;
    while !rest.is_empty() {
        let of = expression[..expression.len() - rest.len()].to_owned();
        let array = if let Some(Shape::Array(array)) = python.shape(object, 0) { Some(array) } else { None };
        if let Some(array) = array.as_ref().filter(|_| rest.starts_with('[')) {
            let elements = array.elements().ok_or(PythonError::UnreadableElements(of))?;
            return Ok(Found::Elements(select(elements, expression, rest)?, array.element.clone()));
        }
        let (part, after) = step(python, object, rest).ok_or_else(|| syntax(rest))?;
        object = part.ok_or_else(|| match array {
            Some(_) => PythonError::AttributeOfArray(of),
            None => {
                let step = rest[..rest.len() - after.len()].to_owned();
                PythonError::NoSuchPart { of, type_name: python.type_name(object), step }
            }
        })?;
        rest = after;
    }
    Ok(Found::Object(object))
}

/// `rest` is the end of `expression`, and holds only subscripts.
pub fn select(mut elements: Elements, expression: &str, mut rest: &str) -> Result<Elements, PythonError> {
    while !rest.is_empty() {
        let (subscripts, after) = subscripts(rest).ok_or_else(|| PythonError::Syntax(rest.to_owned()))?;
        let of = expression[..expression.len() - rest.len()].to_owned();
        elements =
            elements.select(&subscripts).ok_or_else(|| PythonError::OutOfRange { of, shape: elements.shape() })?;
        rest = after;
    }
    Ok(elements)
}

/// Those in the brackets that `text` starts with, and the rest of the text.
fn subscripts(text: &str) -> Option<(Vec<Subscript>, &str)> {
    let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
    let bound = |text: &str| if text.trim().is_empty() { Some(None) } else { text.trim().parse().ok().map(Some) };
    let subscript = |text: &str| match text.split_once(':') {
        Some((first, end)) => Some(Subscript::Slice(bound(first)?, bound(end)?)),
        None => bound(text)?.map(Subscript::Index),
    };
    Some((
        if inside.trim() == "..." { Vec::new() } else { inside.split(',').map(subscript).collect::<Option<_>>()? },
        rest,
    ))
}

fn variable(python: &Python<'_>, frames: &[Activation], name: &str) -> Result<Object, PythonError> {
    for &frame in frames {
        let named = |variables: Vec<Local>| variables.into_iter().find(|it| it.name == name);
        match named(python.locals(frame)) {
            Some(local) => return Ok(local.value),
            None if python.has_slot(frame, name) => return Err(PythonError::Unbound(name.to_owned())),
            None => {}
        }
        if let Some(global) = named(python.globals(frame)) {
            return Ok(global.value);
        }
    }
    Err(PythonError::NoVariable(name.to_owned()))
}

/// The part that `text` starts with, if the object has it, and the rest of the text.
fn step<'t>(python: &Python<'_>, object: Object, text: &'t str) -> Option<(Option<Object>, &'t str)> {
    if let Some(rest) = text.strip_prefix('.') {
        let (name, rest) = name_at(rest)?;
        return Some((python.attribute(object, name), rest));
    }
    let inside = text.strip_prefix('[')?.trim_start();
    if let Some(quote) = inside.chars().next().filter(|first| ['\'', '"'].contains(first)) {
        let (key, rest) = inside[1..].split_once(quote).filter(|(key, _)| !key.contains('\\'))?;
        return Some((python.entry_named(object, key), rest.trim_start().strip_prefix(']')?));
    }
    let (index, rest) = inside.split_once(']')?;
    let index = index.trim().parse().ok()?;
    let by_key = || python.entry(object, |key| python.small_int(key) == Some(index));
    Some((python.item(object, index).or_else(by_key), rest))
}
