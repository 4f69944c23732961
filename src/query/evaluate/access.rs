//! Members, elements and the targets of pointers, by C++'s rules and by those of the printers.

use super::{Evaluator, Outcome, Result, Stop};
use crate::expr::{Location, Missing};
use crate::limits;
use crate::query::error::{Error, NoElement, Problem, Span, Wanted};
use crate::query::syntax::{Expression, ExpressionKind, Step, StepKind, Subscript};
use crate::value::{Builtin, Child, Children, Dereferenced, Entry, Inner, Kind, Label, Placeholder, Value, View};

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn postfix(&self, operand: &Expression, steps: &[Step]) -> Result<Outcome<'p>> {
        let outcome = self.expression(operand);
        let is_call = matches!(steps.first(), Some(Step { kind: StepKind::Parenthesized(_), .. }));
        let mut outcome = match (outcome, &operand.kind) {
            (Err(Stop::Error(_)), ExpressionKind::Name(_)) if is_call && !self.scope.is_in_fortran() => {
                return Err(Problem::Call.at(&(operand.span.start..steps[0].span.end)).into());
            }
            (outcome, _) => outcome?,
        };
        let mut reached = operand.span.clone();
        for Step { kind, span } in steps {
            let object = self.as_operand(outcome, span)?;
            if object.ty.kind() == Kind::Opaque {
                return Err(self.needs_cast(&object, &reached));
            }
            outcome = match kind {
                StepKind::Subscript(subscript) => self.subscript(&object, subscript),
                StepKind::Parenthesized(subscript) if object.indexed_array().is_some() || self.has_shape(&object) => {
                    self.subscript(&object, subscript)
                }
                StepKind::Parenthesized(_) => Err(Problem::Call.at(span).into()),
                StepKind::Member { name, is_arrow, call } => self.member(object, name, *is_arrow, call.as_ref(), span),
            }?;
            reached.end = span.end;
        }
        Ok(outcome)
    }

    pub(super) fn view(&self, value: &Value<'p>) -> Option<View<'p>> {
        self.format.printers.view(&self.format.printers.printed_part(value))
    }

    /// Before C++23, an mdspan's indices stand in parentheses.
    fn has_shape(&self, value: &Value<'p>) -> bool {
        self.view(value).is_some_and(|view| matches!(view.children, Children::Elements(_)))
    }

    /// `*pointer`. `span` is the operand's.
    pub(super) fn target(&self, pointer: &Value<'p>, span: &Span) -> Result<Outcome<'p>> {
        match self.view(pointer).and_then(|view| view.inner) {
            Some(Inner::Sequence(at)) => self.dereferenced(at(0), span),
            _ => self.dereference(pointer, span).map(Outcome::Value),
        }
    }

    /// Whether the expression is `*it` or `it[n]`, of an iterator whose elements need not lie in a row.
    pub(super) fn is_element_of_sequence(&self, expression: &Expression) -> bool {
        let container = match &expression.kind {
            ExpressionKind::Dereference(operand) => self.aside().expression(operand),
            ExpressionKind::Postfix { operand, steps } => match steps.split_last() {
                Some((Step { kind: StepKind::Subscript(_), .. }, before)) => self.aside().postfix(operand, before),
                _ => return false,
            },
            _ => return false,
        };
        let Ok(Outcome::Value(container)) = container else { return false };
        matches!(self.view(&container).and_then(|view| view.inner), Some(Inner::Sequence(_)))
    }

    fn dereferenced(&self, element: Dereferenced<'p>, span: &Span) -> Result<Outcome<'p>> {
        match element {
            Dereferenced::Value(value) => Ok(Outcome::Value(value)),
            tuple => Ok(Outcome::Text(self.element_text(tuple, span)?)),
        }
    }

    fn element_text(&self, element: Dereferenced<'p>, span: &Span) -> Result<String> {
        match element {
            Dereferenced::Value(value) => Ok(self.format.one_line(&value)),
            Dereferenced::Computed => Err(Problem::ComputedElement.at(span).into()),
            Dereferenced::Tuple(parts) => {
                let text = |(index, part)| Ok(format!("[{index}] = {}", self.element_text(part, span)?));
                Ok(format!("{{{}}}", parts.into_iter().enumerate().map(text).collect::<Result<Vec<_>>>()?.join(", ")))
            }
        }
    }

    /// `span` is the pointer's.
    pub(super) fn dereference(&self, pointer: &Value<'p>, span: &Span) -> Result<Value<'p>> {
        let raw = pointer.referent();
        let plain = raw.element(0).filter(|target| target.ty.kind() != Kind::Void);
        let viewed = || match self.view(pointer)?.inner? {
            Inner::Held(value) | Inner::Pointee(value) => Some(value),
            Inner::Sequence(_) | Inner::Array(_) | Inner::Number(_) => None,
        };
        match (plain.or_else(viewed), raw.ty.kind()) {
            (Some(target), _) => match (target.location.held_size(), target.ty.size()) {
                (Some(size), Some(wanted)) if (size as u64) < wanted && self.addressless.borrow().is_some() => {
                    Err(Problem::TooSmall { size: size as u64, ty: target.ty.text() }.at(span).into())
                }
                _ => Ok(target),
            },
            (None, Kind::Function) => Ok(raw),
            (None, Kind::Opaque) => Err(self.needs_cast(&raw, span)),
            (None, _) => Err(absent(pointer).unwrap_or_else(|| {
                Problem::NoTarget { ty: pointer.ty.text(), value: self.format.one_line(pointer) }.at(span).into()
            })),
        }
    }

    fn member(
        &self,
        object: Value<'p>,
        name: &str,
        is_arrow: bool,
        call: Option<&Span>,
        span: &Span,
    ) -> Result<Outcome<'p>> {
        let object = if is_arrow { self.as_operand(self.target(&object, span)?, span)? } else { object };
        let Some(call) = call else { return self.named_member(object, name, span) };
        if let Some(child) = self.getter(&object, name) {
            return Ok(child);
        }
        let length = self.view(&object).filter(|_| name == "size").and_then(|view| match view.children {
            Children::Elements(elements) => Some(elements.count()),
            Children::Characters(_, length) => Some(length),
            _ => None,
        });
        let length = length.ok_or_else(|| absent(&object).unwrap_or_else(|| Problem::Call.at(call).into()))?;
        Ok(Outcome::Value(self.holding(Builtin::UnsignedLong.into(), Ok(length.into()))))
    }

    fn named_member(&self, object: Value<'p>, name: &str, span: &Span) -> Result<Outcome<'p>> {
        // As in GDB, `.` follows a pointer too.
        let object =
            if object.ty.referent().kind() == Kind::Pointer { self.dereference(&object, span)? } else { object };
        let stored = object.member_as_written(name).map_err(|ambiguous| Problem::Ambiguous(ambiguous).at(span))?;
        let viewed = || self.child(&object, |label| *label == name.into()).or_else(|| self.getter(&object, name));
        let dead = || self.format.printers.for_type(object.ty).and_then(|_| absent(&object));
        let problem = || Problem::NoMember { ty: object.ty.text(), name: name.to_owned() }.at(span).into();
        stored.map(Outcome::Value).or_else(viewed).ok_or_else(|| dead().unwrap_or_else(problem))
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

    /// A negative one wraps, and so does the address that it gives.
    fn index(&self, index: &Expression) -> Result<u64> {
        self.integer(index).map(|index| index as u64)
    }

    fn indices(&self, subscript: &Subscript) -> Result<Vec<u64>> {
        subscript.indices.as_deref().map_err(Error::clone)?.iter().map(|index| self.index(index)).collect()
    }

    /// The subscript of a container that has one dimension.
    fn only_index(&self, subscript: &Subscript) -> Result<u64> {
        match subscript.indices.as_deref().map_err(Error::clone)? {
            [index] => self.index(index),
            _ => Err(Problem::Expected(Wanted::OneIndex).at(&subscript.text).into()),
        }
    }

    fn subscript(&self, container: &Value<'p>, subscript: &Subscript) -> Result<Outcome<'p>> {
        let text = self.text(&subscript.text);
        let refusal = |why| {
            Stop::from(
                Problem::NoElement { ty: container.ty.text(), subscript: text.to_owned(), why }.at(&subscript.text),
            )
        };
        let raw = container.referent();
        if let Some(array) = raw.indexed_array() {
            let indices: Vec<_> = self.indices(subscript)?.into_iter().map(u64::cast_signed).collect();
            return shaped_element(&array, &indices).map_err(refusal);
        }
        if matches!(raw.ty.kind(), Kind::Pointer | Kind::Array) {
            return match self.only_index(subscript) {
                Err(Stop::Missing(why)) => Ok(Outcome::Value(raw.at(raw.ty.target(), Location::Missing(why)))),
                index => raw_element(&raw, index?).map(Outcome::Value).map_err(refusal),
            };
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
            Some((Children::Entries(_), _)) => self.entry(container, subscript)?,
            Some((_, Some(Inner::Pointee(first)))) => nth_from(&first, self.only_index(subscript)?),
            Some((_, Some(Inner::Sequence(at)))) => {
                Some(self.dereferenced(at(self.only_index(subscript)?.cast_signed()), &subscript.text)?)
            }
            _ => self.child(container, |label| label.to_string() == format!("[{text}]")).or_else(|| {
                let index = Label::Index(vec![self.only_index(subscript).ok()?.cast_signed()]);
                self.child(container, |label| *label == index)
            }),
        };
        found.ok_or_else(|| absent(container).unwrap_or_else(|| refusal(NoElement::NotFound)))
    }

    /// The value for a key as it is printed, or else for the value that the key comes to.
    fn entry(&self, container: &Value<'p>, subscript: &Subscript) -> Result<Option<Outcome<'p>>> {
        let repeated = subscript.repeated_key.as_ref();
        let (key, ordinal) = repeated.map_or((&subscript.text, 1), |key| (&key.text, key.ordinal));
        let is_printed_so = |position, entry: &Entry<'p>| self.format.key(position, entry) == self.text(key);
        if let Some(found) = self.find_entry(container, ordinal, is_printed_so) {
            return Ok(Some(found));
        }
        let index = match (repeated, subscript.indices.as_deref()) {
            (Some(key), _) => key.index.as_deref(),
            (None, Ok([index])) => Some(index),
            (None, _) => None,
        };
        let key = match index.map(|index| self.operand(index)) {
            Some(Ok(key)) => key.referent(),
            Some(Err(Stop::Missing(why))) => return Err(why.into()),
            Some(Err(Stop::Error(_))) | None => return Ok(None),
        };
        key.absence().map_or(Ok(()), Err::<(), Missing>)?;
        let (number, text) = (key.word(), self.format.key(0, &Entry { key: Some(key.clone()), value: key }));
        Ok(self.find_entry(container, ordinal, |position, entry| match number {
            Some(_) => entry.key.as_ref().map_or(Some(position as u64), Value::word) == number,
            None => entry.key.is_some() && self.format.key(position, entry) == text,
        }))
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

/// An element of a C array or pointer. As in C, an array in memory can be read past its end.
fn raw_element<'p>(array: &Value<'p>, index: u64) -> std::result::Result<Value<'p>, NoElement> {
    match array.ty.length() {
        Some(length @ 1..) if index >= length && array.address().is_none() => Err(NoElement::PastEnd { length }),
        _ if array.ty.target().builtin() == Some(Builtin::Void) => Err(NoElement::UnknownSize),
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

/// A printer cannot open a value that is missing, so any part of it is missing too.
fn absent(value: &Value<'_>) -> Option<Stop> {
    value.referent().absence().map(Stop::Missing)
}
