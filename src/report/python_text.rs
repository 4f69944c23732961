//! Python's objects as text, as `repr` writes them where it runs no code of the program's.

use std::fmt::Write;

use serde_json::Value as Json;

use super::secrets::Masker;
use super::{Form, Part};
use crate::limits;
use crate::python::{Array, Object, Python, Sequence, Shape};

/// An instance mostly leads on to the whole program, so few levels of them are worth reading.
const INSTANCE_DEPTH: usize = 2;

pub struct Writer<'a, 'p> {
    python: &'a Python<'p>,
    max_elements: usize,
    room: usize,
    /// The containers that are being written, and whether each is an instance.
    open: Vec<(Object, bool)>,
    output: String,
    /// The innermost part that is being written, if they are collected.
    part: Option<Part>,
}

/// With no masker, secrets are shown.
pub fn text(python: &Python<'_>, object: Object, max_elements: usize, masker: Option<&Masker>) -> (String, Form) {
    let mut writer = Writer::new(python, max_elements, None);
    let form = writer.object(object, masker);
    (writer.output, form)
}

/// The text and the data, with no secret masked.
pub fn part(python: &Python<'_>, object: Object, max_elements: usize) -> Part {
    let mut writer = Writer::new(python, max_elements, Some(Part::new(Json::Null, Form::Missing, Json::Null)));
    writer.child(Json::Null, object, None);
    writer.part.and_then(|mut holder| holder.children.pop()).expect("a child was written")
}

fn data(shape: &Shape) -> Json {
    match shape {
        Shape::Bool(truth) => (*truth).into(),
        Shape::Int(digits) => digits.parse::<i64>().ok().into(),
        Shape::Float(number) => (*number).into(),
        Shape::Complex(real, imaginary) => [*real, *imaginary].into(),
        Shape::Text(units, _) => {
            String::from_iter(units.iter().map(|&unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)))
                .into()
        }
        Shape::Array(Array { shape, element, device, data, .. }) => {
            let (dtype, device, address) = (element.to_string(), device.to_string(), data.map(|it| it.to_string()));
            serde_json::json!({ "shape": shape, "dtype": dtype, "device": device, "address": address })
        }
        _ => Json::Null,
    }
}

impl<'a, 'p> Writer<'a, 'p> {
    fn new(python: &'a Python<'p>, max_elements: usize, part: Option<Part>) -> Self {
        let room = limits::PYTHON_NODES.max(2 * max_elements);
        Self { python, max_elements, room, open: Vec::new(), output: String::new(), part }
    }

    fn child(&mut self, key: Json, object: Object, masker: Option<&Masker>) {
        let (start, parent) = (self.output.len(), self.part.take());
        self.part = parent.as_ref().map(|_| Part::new(key, Form::Missing, Json::Null));
        let form = self.object(object, masker);
        if let (Some(own), Some(parent)) = (std::mem::replace(&mut self.part, parent), &mut self.part) {
            parent.children.push(Part { form, value: self.output[start..].to_owned(), ..own });
        }
    }

    /// Writes a dict's key, and gives it as its entry's.
    fn key(&mut self, key: Object, masker: Option<&Masker>) -> Json {
        self.child(Json::Null, key, masker);
        let written = self.part.as_mut().and_then(|dict| dict.children.pop());
        written.map_or(Json::Null, |key| if key.data.is_null() { key.value.into() } else { key.data })
    }

    fn note_elision(&mut self, is_elided: bool) {
        self.part.iter_mut().for_each(|part| part.elided |= is_elided);
    }

    fn push(&mut self, text: impl std::fmt::Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.output, "{text}");
    }

    fn object(&mut self, object: Object, masker: Option<&Masker>) -> Form {
        self.room = self.room.saturating_sub(1);
        let Some(shape) = self.python.shape(object, self.max_elements) else {
            let is_there = self.python.is_in_dump(object);
            self.push(if is_there {
                format!("<unreadable object at {}>", object.0)
            } else {
                "<not in dump>".to_owned()
            });
            return Form::Missing;
        };
        self.part.iter_mut().for_each(|part| part.data = data(&shape));
        let name = self.python.type_name(object);
        let name = name.as_deref().unwrap_or("object");
        let form = match shape {
            Shape::Text(..) | Shape::Bytes(..) => Form::String,
            Shape::Sequence(..) | Shape::Dict(..) | Shape::Array(_) | Shape::Instance(_) => Form::Aggregate,
            _ => Form::Scalar,
        };
        // A subclass says so, as in `OrderedDict({'a': 1})`.
        let is_plain = ["object", "bool", "int", "float", "complex", "str", "bytes", "list", "tuple", "set", "dict"]
            .contains(&name);
        let is_wrapped = !is_plain && !matches!(shape, Shape::None | Shape::Named(..) | Shape::Opaque);
        if is_wrapped {
            self.push(format_args!("{}(", name.rsplit('.').next().unwrap_or(name)));
        }
        match shape {
            Shape::None => self.push("None"),
            Shape::Bool(truth) => self.push(if truth { "True" } else { "False" }),
            Shape::Int(digits) => self.push(masker.and_then(Masker::number).unwrap_or(&digits)),
            Shape::Float(number) => self.push(float(number)),
            Shape::Complex(real, imaginary) => self.push(complex(real, imaginary)),
            Shape::Text(units, is_cut) => self.string("", units, is_cut, masker),
            Shape::Bytes(bytes, is_cut) => self.string("b", bytes.into_iter().map(u32::from).collect(), is_cut, masker),
            Shape::Sequence(Sequence::Set, items, false) if items.is_empty() => {
                self.push(if is_plain { "set()" } else { "" })
            }
            Shape::Sequence(kind, items, is_cut) => {
                let brackets = match kind {
                    Sequence::List => ["[", "]"],
                    Sequence::Tuple if items.len() == 1 && !is_cut => ["(", ",)"],
                    Sequence::Tuple => ["(", ")"],
                    Sequence::Set => ["{", "}"],
                };
                self.list((object, false), brackets, items, is_cut, |this, item| {
                    this.child(this.part.as_ref().map(|list| list.children.len()).into(), item, masker)
                });
            }
            Shape::Dict(entries, is_cut) => {
                self.list((object, false), ["{", "}"], entries, is_cut, |this, (key, value)| {
                    let name = masker.and_then(|_| this.python.whole_text(key)).unwrap_or_default();
                    let key = this.key(key, masker.map(Masker::unnamed).as_ref());
                    this.push(": ");
                    this.child(key, value, masker.map(|masker| masker.under(&name)).as_ref());
                })
            }
            Shape::Instance(mut attributes) => {
                let is_cut = attributes.len() > self.max_elements;
                attributes.truncate(self.max_elements);
                self.list((object, true), ["", ""], attributes, is_cut, |this, (name, value)| {
                    this.push(format_args!("{name}="));
                    this.child(name.as_str().into(), value, masker.map(|masker| masker.under(&name)).as_ref());
                });
            }
            Shape::Array(array) => self.array(&array),
            Shape::Named(kind, name) => self.push(format_args!("<{kind} {name}>")),
            Shape::Opaque => self.push(format_args!("<{name} at {}>", object.0)),
        }
        self.push(if is_wrapped { ")" } else { "" });
        form
    }

    fn list<T>(
        &mut self,
        (object, is_instance): (Object, bool),
        [start, end]: [&str; 2],
        items: Vec<T>,
        is_cut: bool,
        write: impl Fn(&mut Self, T),
    ) {
        let instances = self.open.iter().filter(|open| open.1).count() + usize::from(is_instance);
        let is_too_deep = self.open.len() >= limits::PRINT_DEPTH || instances > INSTANCE_DEPTH;
        let is_closed = is_too_deep || self.open.contains(&(object, is_instance));
        self.open.push((object, is_instance));
        self.push(start);
        let (total, mut written) = (items.len(), 0);
        for item in items {
            if is_closed || self.room == 0 {
                break;
            }
            self.push(if written > 0 { ", " } else { "" });
            write(self, item);
            written += 1;
        }
        self.note_elision(is_cut || written < total);
        if is_cut || written < total {
            self.push(if written > 0 { ", ..." } else { "..." });
        }
        self.push(end);
        self.open.pop();
    }

    fn array(&mut self, Array { shape, element, device, data, .. }: &Array) {
        let sizes: Vec<_> = shape.iter().map(u64::to_string).collect();
        let comma = if sizes.len() == 1 { "," } else { "" };
        self.push(format_args!("shape=({}{comma}), dtype={element}, device={device}", sizes.join(", ")));
        data.inspect(|data| self.push(format_args!(", data={data}")));
    }

    fn string(&mut self, prefix: &str, units: Vec<u32>, is_cut: bool, masker: Option<&Masker>) {
        let units = masker.map_or_else(|| units.clone(), |masker| masker.units(&units, is_cut));
        self.note_elision(is_cut);
        let has = |quote: char| units.contains(&quote.into());
        let quote = if has('\'') && !has('"') { '"' } else { '\'' };
        self.push(format_args!("{prefix}{quote}"));
        for &unit in &units {
            let character = char::from_u32(unit).filter(|character| prefix.is_empty() || character.is_ascii());
            match character {
                Some(it) if it == quote || it == '\\' => self.push(format_args!("\\{it}")),
                Some(it @ ('\n' | '\r' | '\t')) => self.push(it.escape_default()),
                Some(it) if it == ' ' || !it.is_control() && !it.is_whitespace() => self.push(it),
                _ if unit <= 0xff => self.push(format_args!("\\x{unit:02x}")),
                _ => self.push(format_args!("\\u{unit:04x}")),
            }
        }
        self.push(format_args!("{quote}{}", if is_cut { "..." } else { "" }));
    }
}

pub fn float(number: f64) -> String {
    // Rust turns to an exponent at the same sizes as Python, and only spells it otherwise.
    let text = format!("{number:?}").to_lowercase();
    let exponent = text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)));
    exponent.map_or(text.clone(), |(digits, exponent)| format!("{digits}e{exponent:+03}"))
}

fn complex(real: f64, imaginary: f64) -> String {
    let part = |number| float(number).trim_end_matches(".0").to_owned();
    let sign = if imaginary.is_sign_negative() && !imaginary.is_nan() { "" } else { "+" };
    if real.to_bits() == 0 { part(imaginary) + "j" } else { format!("({}{sign}{}j)", part(real), part(imaginary)) }
}
