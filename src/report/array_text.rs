//! The elements of a tensor or an array, as `tolist()` would give them.

use serde_json::Value as Json;

use super::python_text::float;
use super::{Form, Part};
use crate::bytes::sign_extend;
use crate::expr::Missing;
use crate::process::Process;
use crate::python::{Elements, Number};
use crate::value::FloatFormat;

/// At most `max_elements` numbers are read in all.
pub fn part(process: &Process, elements: &Elements, max_elements: usize) -> Part {
    nested(process, elements, &mut max_elements.max(1))
}

pub fn lacks_elements(part: &Part) -> bool {
    part.form == Form::Missing || part.children.iter().any(lacks_elements)
}

fn nested(process: &Process, elements: &Elements, room: &mut usize) -> Part {
    let Some(length) = elements.length().filter(|&length| length > 0) else {
        *room -= 1;
        return match elements.length() {
            Some(_) => Part::of_text("[]".to_owned(), Form::Aggregate),
            None => number(process, elements),
        };
    };
    let mut children = Vec::new();
    while let Some(row) = elements.row(children.len() as u64).filter(|_| *room > 0) {
        children.push(Part { key: children.len().into(), ..nested(process, &row, room) });
    }
    let elided = (children.len() as u64) < length;
    let items = Vec::from_iter(children.iter().map(|child| child.value.as_str()).chain(elided.then_some("...")));
    let whole = Part::of_text(format!("[{}]", items.join(", ")), Form::Aggregate);
    Part { children, elided, ..whole }
}

fn number(process: &Process, element: &Elements) -> Part {
    let (mut bytes, size) = ([0; 8], element.number.size());
    if !process.read(element.start, &mut bytes[..size]) {
        return Part::of_text(Missing::NotInDump.to_string(), Form::Missing);
    }
    let bits = u64::from_le_bytes(bytes);
    let real = |format: FloatFormat| {
        let number = format.with_bits(bits.into()).to_f64();
        (float(number), Json::from(number))
    };
    let (value, data) = match element.number {
        Number::Bool => (if bits == 0 { "False" } else { "True" }.to_owned(), (bits != 0).into()),
        Number::Unsigned(_) => (bits.to_string(), bits.into()),
        Number::Signed(_) => {
            let number = sign_extend(bits.into(), 8 * size as u32) as i64;
            (number.to_string(), number.into())
        }
        Number::BrainFloat => real(FloatFormat::Brain),
        Number::Float(2) => real(FloatFormat::Half),
        Number::Float(4) => real(FloatFormat::Single),
        Number::Float(_) => real(FloatFormat::Double),
    };
    Part { value, ..Part::new(Json::Null, Form::Scalar, data) }
}
