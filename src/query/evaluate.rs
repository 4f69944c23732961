//! Walks a syntax tree to the value that it names.

use super::error::{Error, NoElement, Problem, Result, Span};
use super::scope::{Doubt, Named, Scope};
use super::syntax::{Expression, ExpressionKind, Step, StepKind, Subscript};
use crate::expr::Location;
use crate::limits;
use crate::value::{Builtin, Child, Children, Entry, Format, Inner, Kind, Label, Placeholder, Value, View};

pub struct Answer<'p> {
    pub outcome: Outcome<'p>,
    /// About the names in the expression, in their order.
    pub doubts: Vec<Doubt>,
}

/// What an expression comes to. Only a value can be an operand.
pub enum Outcome<'p> {
    Value(Value<'p>),
    /// A child that a printer worked out.
    Text(String),
    /// An element of a container that cannot be read.
    Placeholder(Placeholder),
}

impl Outcome<'_> {
    /// Empty where there is no type, or it has no name.
    pub fn type_name(&self) -> String {
        match self {
            Self::Value(value) if !value.ty.is_nameless() => value.ty.text(),
            Self::Value(_) | Self::Text(_) | Self::Placeholder(_) => String::new(),
        }
    }

    pub fn one_line(&self, format: Format) -> String {
        match self {
            Self::Value(value) => format.one_line(value),
            Self::Text(text) => text.clone(),
            Self::Placeholder(placeholder) => placeholder.to_string(),
        }
    }

    pub fn pretty(&self, format: Format) -> String {
        if let Self::Value(value) = self { format.pretty(value) } else { self.one_line(format) }
    }
}

/// `source` is the text that the expression was parsed from.
pub fn evaluate<'p>(
    expression: &Expression,
    source: &str,
    scope: &Scope<'_, 'p>,
    format: Format,
) -> Result<Answer<'p>> {
    let mut evaluator = Evaluator { source, scope, format, doubts: Vec::new() };
    Ok(Answer { outcome: evaluator.expression(expression)?, doubts: evaluator.doubts })
}

struct Evaluator<'a, 'p> {
    source: &'a str,
    scope: &'a Scope<'a, 'p>,
    format: Format,
    doubts: Vec<Doubt>,
}

impl<'a, 'p> Evaluator<'a, 'p> {
    fn text(&self, span: &Span) -> &'a str {
        &self.source[span.clone()]
    }

    fn expression(&mut self, expression: &Expression) -> Result<Outcome<'p>> {
        let span = &expression.span;
        let value = match &expression.kind {
            ExpressionKind::Integer(number) => Ok(self.integer(*number)),
            ExpressionKind::Name(name) => self.variable(None, name, span),
            ExpressionKind::NameInFile { file, name } => self.variable(Some(file), name, span),
            ExpressionKind::Dereference(pointer) => {
                self.operand(pointer).and_then(|pointer| self.dereference(&pointer, span))
            }
            ExpressionKind::AddressOf(operand) => self.operand(operand).and_then(|value| address_of(&value, span)),
            ExpressionKind::Postfix { operand, steps } => return self.postfix(operand, steps),
        };
        value.map(Outcome::Value)
    }

    fn operand(&mut self, expression: &Expression) -> Result<Value<'p>> {
        self.expression(expression).and_then(|outcome| self.as_operand(outcome, &expression.span))
    }

    fn as_operand(&self, outcome: Outcome<'p>, span: &Span) -> Result<Value<'p>> {
        match outcome {
            Outcome::Value(value) => Ok(value),
            other => Err(Problem::NoParts { value: other.one_line(self.format) }.at(span)),
        }
    }

    fn integer(&self, number: u64) -> Value<'p> {
        let location = Location::of_bytes(&number.to_le_bytes());
        Value::new(self.scope.stack.thread, Builtin::Long.into(), location)
    }

    fn variable(&mut self, file: Option<&str>, name: &str, span: &Span) -> Result<Value<'p>> {
        let found = match file {
            Some(file) => self.scope.lookup_in_file(file, name).map(Named::from),
            None => self.scope.lookup(name).map_err(|ambiguous| Problem::Ambiguous(ambiguous).at(span))?,
        };
        let Some(Named { value, doubt }) = found else {
            let (thread, frame) = (self.scope.stack.thread.id(), self.scope.frame);
            return Err(Problem::NoVariable { name: name.to_owned(), thread, frame }.at(span));
        };
        self.doubts.extend(doubt);
        Ok(value)
    }

    fn postfix(&mut self, operand: &Expression, steps: &[Step]) -> Result<Outcome<'p>> {
        let mut outcome = self.expression(operand)?;
        for Step { kind, span } in steps {
            let object = self.as_operand(outcome, span)?;
            outcome = match kind {
                StepKind::Subscript(subscript) => self.subscript(&object, subscript),
                StepKind::Parenthesized(subscript) if object.indexed_array().is_some() => {
                    self.subscript(&object, subscript)
                }
                // No code of the program is run.
                StepKind::Parenthesized(_) => Err(Error::syntax(self.source, &(span.start..self.source.len()))),
                StepKind::Member { name, is_arrow, call } => self.member(object, name, *is_arrow, call.as_ref(), span),
            }?;
        }
        Ok(outcome)
    }

    fn view(&self, value: &Value<'p>) -> Option<View<'p>> {
        self.format.printers.view(&self.format.printers.printed_part(value))
    }

    fn dereference(&self, pointer: &Value<'p>, span: &Span) -> Result<Value<'p>> {
        let plain = pointer.referent().element(0).filter(|target| target.ty.kind() != Kind::Void);
        let viewed = || match self.view(pointer)?.inner? {
            Inner::Held(value) | Inner::Pointee(value) => Some(value),
            Inner::Array(_) => None,
        };
        let problem = || Problem::NoTarget { ty: pointer.ty.text(), value: self.format.one_line(pointer) };
        plain.or_else(viewed).or_else(|| absent(pointer)).ok_or_else(|| problem().at(span))
    }

    fn member(
        &self,
        object: Value<'p>,
        name: &str,
        is_arrow: bool,
        call: Option<&Span>,
        span: &Span,
    ) -> Result<Outcome<'p>> {
        let object = if is_arrow { self.dereference(&object, span)? } else { object };
        let Some(call) = call else { return self.named_member(object, name, span) };
        if let Some(child) = self.getter(&object, name) {
            return Ok(child);
        }
        // No code of the program is run, so nothing else can be called. A wrong name is the first thing to report.
        self.named_member(object, name, span)?;
        Err(Error::syntax(self.source, call))
    }

    fn named_member(&self, object: Value<'p>, name: &str, span: &Span) -> Result<Outcome<'p>> {
        // As in GDB, `.` follows a pointer too.
        let object =
            if object.ty.referent().kind() == Kind::Pointer { self.dereference(&object, span)? } else { object };
        let stored = object.member_as_written(name).map_err(|ambiguous| Problem::Ambiguous(ambiguous).at(span))?;
        let viewed = || self.child(&object, |label| *label == name.into()).or_else(|| self.getter(&object, name));
        let dead = || self.format.printers.for_type(object.ty).and(absent(&object)).map(Outcome::Value);
        let problem = || Problem::NoMember { ty: object.ty.text(), name: name.to_owned() };
        stored.map(Outcome::Value).or_else(viewed).or_else(dead).ok_or_else(|| problem().at(span))
    }

    /// The child that a printer shows as `name()`, such as a smart pointer's `get()`.
    fn getter(&self, object: &Value<'p>, name: &str) -> Option<Outcome<'p>> {
        self.child(object, |label| matches!(label, Label::Getter(getter) if *getter == name))
    }

    fn child(&self, object: &Value<'p>, is_wanted: impl Fn(&Label) -> bool) -> Option<Outcome<'p>> {
        let Children::Named(named) = self.view(object)?.children else { return None };
        Some(match named.into_iter().find(|(label, _)| is_wanted(label))?.1 {
            Child::Value(value) => Outcome::Value(value),
            Child::Text(text) => Outcome::Text(text),
        })
    }

    fn index(&mut self, index: &Expression) -> Result<u64> {
        let value = self.operand(index)?;
        value.word().ok_or_else(|| {
            let (written, value) = (self.text(&index.span).to_owned(), self.format.one_line(&value));
            Problem::IndexIsNoNumber { index: written, value }.at(&index.span)
        })
    }

    fn indices(&mut self, subscript: &Subscript) -> Result<Vec<u64>> {
        subscript.indices.as_deref().map_err(Error::clone)?.iter().map(|index| self.index(index)).collect()
    }

    /// The subscript of a container that has one dimension.
    fn only_index(&mut self, subscript: &Subscript) -> Result<u64> {
        match subscript.indices.as_deref().map_err(Error::clone)? {
            [index] => self.index(index),
            [] | [Expression { kind: ExpressionKind::Integer(_), .. }, ..] => {
                Err(Error::syntax(self.source, &subscript.text))
            }
            [first, ..] => {
                self.operand(first)?;
                Err(Error::syntax(self.source, &(first.span.end..subscript.text.end)))
            }
        }
    }

    fn subscript(&mut self, container: &Value<'p>, subscript: &Subscript) -> Result<Outcome<'p>> {
        let text = self.text(&subscript.text);
        let refusal =
            |why| Problem::NoElement { ty: container.ty.text(), subscript: text.to_owned(), why }.at(&subscript.text);
        let raw = container.referent();
        if let Some(array) = raw.indexed_array() {
            let indices: Vec<_> = self.indices(subscript)?.into_iter().map(u64::cast_signed).collect();
            return shaped_element(&array, &indices).map_err(refusal);
        }
        if matches!(raw.ty.kind(), Kind::Pointer | Kind::Array) {
            let index = self.only_index(subscript)?;
            return raw_element(&raw, index).map(Outcome::Value).map_err(refusal);
        }
        let found = match self.view(container).map(|view| (view.children, view.inner)) {
            Some((_, Some(Inner::Array(array)))) => {
                let index = self.only_index(subscript)?;
                array.element(index).filter(|_| Some(index) < array.ty.length()).map(Outcome::Value)
            }
            Some((Children::Placeholder(placeholder), _)) => Some(Outcome::Placeholder(placeholder)),
            Some((Children::Characters(first, length), _)) => {
                let index = self.only_index(subscript)?;
                nth_from(&first, index).filter(|_| index < length)
            }
            Some((Children::Elements(elements), _)) => {
                let indices = self.indices(subscript)?;
                let shape = elements.shape;
                if indices.len() != shape.len() || indices.iter().zip(&shape).any(|(index, length)| index >= length) {
                    return Err(refusal(NoElement::OutsideShape { shape }));
                }
                Some(Outcome::Value((elements.at)(&indices)))
            }
            Some((Children::Entries(_), _)) => self.entry(container, subscript),
            Some((_, Some(Inner::Pointee(first)))) => nth_from(&first, self.only_index(subscript)?),
            _ => self.child(container, |label| label.to_string() == format!("[{text}]")),
        };
        found.or_else(|| absent(container).map(Outcome::Value)).ok_or_else(|| refusal(NoElement::NotFound))
    }

    /// The value for a key as it is printed, or else for the number that the key comes to.
    fn entry(&mut self, container: &Value<'p>, subscript: &Subscript) -> Option<Outcome<'p>> {
        let repeated = subscript.repeated_key.as_ref();
        let (key, ordinal) = repeated.map_or((&subscript.text, 1), |key| (&key.text, key.ordinal));
        let is_printed_so = |position, entry: &Entry<'p>| self.format.key(position, entry) == self.text(key);
        if let Some(found) = self.find_entry(container, ordinal, is_printed_so) {
            return Some(found);
        }
        let number = match repeated {
            Some(key) => self.index(key.index.as_ref()?).ok()?,
            None => self.only_index(subscript).ok()?,
        };
        self.find_entry(container, ordinal, |position, entry| {
            entry.key.as_ref().map_or(Some(position as u64), Value::word) == Some(number)
        })
    }

    /// `ordinal` counts the wanted entries from 1. Where the links break, the placeholder stands for one.
    fn find_entry(
        &self,
        container: &Value<'p>,
        ordinal: usize,
        is_wanted: impl Fn(usize, &Entry<'p>) -> bool,
    ) -> Option<Outcome<'p>> {
        let Children::Entries(entries) = self.view(container)?.children else { return None };
        let mut found =
            entries.take(limits::SEARCHED_ENTRIES).enumerate().filter_map(|(position, entry)| match entry {
                Ok(entry) => is_wanted(position, &entry).then_some(Outcome::Value(entry.value)),
                Err(placeholder) => Some(Outcome::Placeholder(placeholder)),
            });
        found.nth(ordinal.checked_sub(1)?)
    }
}

fn address_of<'p>(value: &Value<'p>, span: &Span) -> Result<Value<'p>> {
    let value = value.referent();
    match value.location {
        Location::Memory(pointer) => Ok(value.pointer(value.ty, pointer.address)),
        Location::Held(..) => Err(Problem::NoAddress.at(span)),
        Location::Missing(why) => Ok(value.at(value.ty.pointer_to(), Location::Missing(why))),
    }
}

/// An element of a C array or pointer. As in C, an array in memory can be read past its end.
fn raw_element<'p>(array: &Value<'p>, index: u64) -> std::result::Result<Value<'p>, NoElement> {
    match array.ty.length() {
        Some(length @ 1..) if index >= length && array.address().is_none() => Err(NoElement::PastEnd { length }),
        _ => array.element(index).ok_or(NoElement::UnknownSize),
    }
}

/// An element by the array's own bounds.
fn shaped_element<'p>(array: &Value<'p>, indices: &[i64]) -> std::result::Result<Outcome<'p>, NoElement> {
    let shape = match array.shape() {
        Ok(shape) => shape,
        Err(Placeholder::Missing(why)) => {
            return Ok(Outcome::Value(array.at(array.ty.target(), Location::Missing(why))));
        }
        Err(placeholder) => return Ok(Outcome::Placeholder(placeholder)),
    };
    let bounds = shape.dimensions.iter().map(|dimension| {
        (
            dimension.lower,
            dimension.length.ok().map(|length| dimension.lower.wrapping_add_unsigned(length).wrapping_sub(1)),
        )
    });
    shape.element(indices).map(Outcome::Value).ok_or_else(|| NoElement::OutsideBounds(bounds.collect()))
}

/// The value that lies `index` places after `first`.
fn nth_from<'p>(first: &Value<'p>, index: u64) -> Option<Outcome<'p>> {
    Some(Outcome::Value(first.part(first.ty.size()?.wrapping_mul(index), first.ty)))
}

/// Stands for any part of a value that a printer cannot open because it is missing.
fn absent<'p>(value: &Value<'p>) -> Option<Value<'p>> {
    let value = value.referent();
    Some(value.at(value.ty, Location::Missing(value.absence()?)))
}
