//! The expressions that `print` takes: names, members, elements, `*` and `&`.

use super::scope::Named;
use super::{Child, Children, Entry, Format, Inner, Kind, Scope, Value, View};
use crate::error::{Error, Result};
use crate::expr::Location;
use crate::limits;
use crate::symbols::spelling::{ANONYMOUS_NAMESPACE, canonical};
use crate::warning::{Code, Warning};

/// A value, or a printer's child that is only text, with warnings about the names that it was taken from.
pub fn evaluate<'p>(expression: &str, scope: &Scope<'_, 'p>, format: Format) -> Result<(Child<'p>, Vec<Warning>)> {
    let mut parser = Parser { rest: expression, scope, format, depth: 0, doubts: Vec::new() };
    let result = parser.unary()?;
    match parser.rest.trim() {
        "" => Ok((result, parser.doubts)),
        rest => Err(syntax(rest)),
    }
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$' | '#')
}

fn syntax(rest: &str) -> Error {
    let place = if rest.trim().is_empty() {
        "ends too soon".to_owned()
    } else {
        format!("cannot be read at `{}`", rest.trim())
    };
    Error::new(format!("the expression {place}; it can have names, a::b, .member, ->member, [index], * and &"))
}

fn operand(child: Child<'_>) -> Result<Value<'_>> {
    match child {
        Child::Value(value) => Ok(value),
        Child::Text(text) => Err(Error::new(format!("`{text}` has no parts; end the expression there"))),
    }
}

struct Parser<'a, 'p> {
    rest: &'a str,
    scope: &'a Scope<'a, 'p>,
    format: Format,
    depth: usize,
    doubts: Vec<Warning>,
}

impl<'a, 'p> Parser<'a, 'p> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn unary(&mut self) -> Result<Child<'p>> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err(Error::new(format!("the expression has more than {} operators; shorten it", limits::NESTING)));
        }
        if self.take("*") {
            let pointer = operand(self.unary()?)?;
            return self.dereference(&pointer).map(Child::Value);
        }
        if self.take("&") {
            let value = operand(self.unary()?)?.referent();
            let location = match value.location {
                Location::Memory(pointer) => Location::of_bytes(&pointer.address.0.to_le_bytes()),
                Location::Held(..) => {
                    return Err(Error::new("the value is not in memory, so it has no address; print it without &"));
                }
                ref missing => missing.clone(),
            };
            return Ok(value.at(value.ty.pointer_to(), location).into());
        }
        let mut result = self.primary()?;
        loop {
            result = if self.take(".") {
                let name = self.name()?;
                self.member(&operand(result)?, &name)?
            } else if self.take("->") {
                let name = self.name()?;
                self.member(&self.dereference(&operand(result)?)?, &name)?
            } else if self.take("[") {
                let index = self.up_to_closing('[', ']')?;
                self.subscript(&operand(result)?, index.trim())?
            } else {
                return Ok(result);
            };
        }
    }

    fn primary(&mut self) -> Result<Child<'p>> {
        if !self.rest.trim_start().starts_with(ANONYMOUS_NAMESPACE) && self.take("(") {
            let inner = self.unary()?;
            return if self.take(")") { Ok(inner) } else { Err(syntax(self.rest)) };
        }
        let is_quoted = self.rest.trim_start().starts_with('\'');
        let first = self.any_name()?;
        let (name, found) = if is_quoted && self.take("::") {
            let name = self.any_name()?;
            (name.clone(), self.scope.lookup_in_file(&first, &name).map(Named::from))
        } else {
            (first.clone(), self.scope.lookup(&first)?)
        };
        let doubt = found.as_ref().and_then(|found| found.doubt.clone());
        self.doubts.extend(doubt.map(|doubt| Code::DoubtfulName.warning(doubt)));
        found.map(|found| Child::Value(found.value)).ok_or_else(|| {
            let thread = self.scope.stack.thread.id();
            let place = self.scope.frame.map_or(String::new(), |frame| format!("frame {frame} of "));
            Error::new(format!("no variable `{name}` in {place}thread {thread} or among the globals; `cudacore show --locals` lists the names"))
        })
    }

    /// A name, or anything in quotes.
    fn any_name(&mut self) -> Result<String> {
        if !self.take("'") {
            return self.name();
        }
        let (quoted, rest) = self.rest.split_once('\'').ok_or_else(|| syntax(""))?;
        self.rest = rest;
        Ok(quoted.to_owned())
    }

    /// A qualified name, perhaps with template arguments.
    fn name(&mut self) -> Result<String> {
        let start = self.rest.trim_start();
        self.take("::");
        loop {
            if !self.take(ANONYMOUS_NAMESPACE) {
                self.rest = self.rest.trim_start();
                let after = self.rest.trim_start_matches(is_name_character);
                if after.len() == self.rest.len() || self.rest.starts_with(char::is_numeric) {
                    return Err(syntax(self.rest));
                }
                self.rest = after;
            }
            if self.take("<") {
                self.up_to_closing('<', '>')?;
            }
            if !self.take("::") {
                // The number of a namesake follows a variable template's arguments.
                if self.rest.starts_with('#') {
                    self.rest = self.rest[1..].trim_start_matches(|next: char| next.is_ascii_digit());
                }
                return Ok(canonical(&start[..start.len() - self.rest.len()]));
            }
        }
    }

    /// The text before the bracket that closes one just taken.
    fn up_to_closing(&mut self, open: char, close: char) -> Result<&'a str> {
        let (mut depth, mut quote, mut escaped) = (1usize, None, false);
        for (at, next) in self.rest.char_indices() {
            match quote {
                Some(_) if escaped || next == '\\' => escaped = !escaped,
                Some(mark) => quote = Some(mark).filter(|_| next != mark),
                None if matches!(next, '"' | '\'') => quote = Some(next),
                None => depth = depth + usize::from(next == open) - usize::from(next == close),
            }
            if depth == 0 {
                let inside = &self.rest[..at];
                self.rest = &self.rest[at + 1..];
                return Ok(inside);
            }
        }
        Err(syntax(""))
    }

    fn view(&self, value: &Value<'p>) -> Option<View<'p>> {
        self.format.printers.view(&self.format.printers.printed_part(value))
    }

    fn dereference(&self, pointer: &Value<'p>) -> Result<Value<'p>> {
        let plain = pointer.referent().element(0).filter(|target| target.ty.kind() != Kind::Void);
        let viewed = || match self.view(pointer)?.inner? {
            Inner::Held(value) | Inner::Pointee(value) => Some(value),
            Inner::Array(_) => None,
        };
        plain.or_else(viewed).or_else(|| absent(pointer)).ok_or_else(|| {
            Error::new(format!(
                "a `{}` that holds {} points to no value; print it without * or ->",
                pointer.ty.text(),
                self.format.one_line(pointer)
            ))
        })
    }

    fn member(&mut self, object: &Value<'p>, name: &str) -> Result<Child<'p>> {
        // A smart pointer's printer shows a child `get()`.
        if self.rest.trim_start().starts_with("()")
            && let Some(child) = self.labelled_child(object, &format!("{name}()"))
        {
            self.take("()");
            return Ok(child);
        }
        let object = match object.ty.referent().kind() {
            Kind::Pointer => self.dereference(object)?,
            _ => object.clone(),
        };
        let stored = object.member_as_written(name)?;
        let viewed =
            || self.labelled_child(&object, name).or_else(|| self.labelled_child(&object, &format!("{name}()")));
        let dead = || self.format.printers.for_type(object.ty).and(absent(&object)).map(Child::Value);
        stored.map(Child::Value).or_else(viewed).or_else(dead).ok_or_else(|| {
            Error::new(format!(
                "`{}` has no member `{name}`; print the whole value to see its members",
                object.ty.text()
            ))
        })
    }

    fn labelled_child(&self, value: &Value<'p>, label: &str) -> Option<Child<'p>> {
        let Children::Named(named) = self.view(value)?.children else { return None };
        named.into_iter().find(|child| child.0 == label).map(|child| child.1)
    }

    fn index(&mut self, text: &'a str) -> Result<u64> {
        let text = text.trim();
        if let Some(number) = literal(text) {
            return Ok(number as u64);
        }
        let outer = std::mem::replace(&mut self.rest, text);
        let index = self.unary();
        let rest = std::mem::replace(&mut self.rest, outer);
        let index = operand(index?)?;
        let number = index.word().ok_or_else(|| {
            Error::new(format!("the index `{text}` is {}; give a number", self.format.one_line(&index)))
        });
        if rest.trim().is_empty() { number } else { Err(syntax(rest)) }
    }

    /// The value for a key as it is printed, or else for the number that it comes to. `key#2` is the second of equal keys.
    fn entry(&mut self, container: &Value<'p>, text: &'a str) -> Option<Child<'p>> {
        let numbered = text.rsplit_once('#').and_then(|(key, number)| Some((key, number.parse::<usize>().ok()?)));
        let (key, number) = numbered.unwrap_or((text, 1));
        let find = |parser: &Self, is_wanted: &dyn Fn(usize, &Entry<'p>) -> bool| {
            let Children::Entries(entries) = parser.view(container)?.children else { return None };
            let entries = entries.take(limits::SEARCHED_ENTRIES).enumerate();
            let mut found = entries.filter_map(|(position, entry)| match entry {
                Ok(entry) => is_wanted(position, &entry).then(|| entry.value.into()),
                Err(placeholder) => Some(Child::Text(placeholder.0)),
            });
            found.nth(number.checked_sub(1)?)
        };
        find(self, &|position, entry| self.format.key(position, entry) == key).or_else(|| {
            let wanted = self.index(key).ok()?;
            find(self, &|position, entry| entry.key.as_ref().map_or(Some(position as u64), Value::word) == Some(wanted))
        })
    }

    fn subscript(&mut self, container: &Value<'p>, text: &'a str) -> Result<Child<'p>> {
        let none = |why: &str| Error::new(format!("`{}` has no element [{text}]{why}", container.ty.text()));
        let raw = container.referent();
        if matches!(raw.ty.kind(), Kind::Pointer | Kind::Array) {
            let index = self.index(text)?;
            if let Some(length) =
                raw.ty.length().filter(|&length| length > 0 && index >= length && raw.address().is_none())
            {
                return Err(none(&format!("; it has {length}")));
            }
            return raw.element(index).map(Child::Value).ok_or_else(|| none("; the size of its elements is not known"));
        }
        let found = match self.view(container).map(|view| (view.children, view.inner)) {
            Some((_, Some(Inner::Array(array)))) => {
                let index = self.index(text)?;
                array.element(index).filter(|_| Some(index) < array.ty.length()).map(Child::Value)
            }
            Some((Children::Placeholder(placeholder), _)) => Some(Child::Text(placeholder.0)),
            Some((Children::Characters(first, length), _)) => {
                let index = self.index(text)?;
                first.ty.size().filter(|_| index < length).map(|size| first.part(size * index, first.ty).into())
            }
            Some((Children::Elements(elements), _)) => {
                let parts = text.split(',').filter(|_| !text.is_empty());
                let indices = parts.map(|part| self.index(part)).collect::<Result<Vec<_>>>()?;
                if indices.len() != elements.shape.len()
                    || indices.iter().zip(&elements.shape).any(|(index, length)| index >= length)
                {
                    return Err(none(&format!("; its shape is {:?}", elements.shape)));
                }
                Some((elements.at)(&indices).into())
            }
            Some((Children::Entries(_), _)) => self.entry(container, text),
            Some((_, Some(Inner::Pointee(first)))) => {
                let index = self.index(text)?;
                first.ty.size().map(|size| first.part(size.wrapping_mul(index), first.ty).into())
            }
            _ => self.labelled_child(container, &format!("[{text}]")),
        };
        found
            .or_else(|| absent(container).map(Child::Value))
            .ok_or_else(|| none("; print the whole value to see its elements"))
    }
}

/// An integer or a plain character, as C writes them.
fn literal(text: &str) -> Option<i128> {
    match text.as_bytes() {
        [b'\'', character, b'\''] => Some((*character).into()),
        [b'0', b'x', ..] => i128::from_str_radix(&text[2..], 16).ok(),
        [b'0', ..] => i128::from_str_radix(text, 8).ok(),
        _ => text.parse().ok(),
    }
}

/// Stands for any part of a value that a printer cannot open because it is missing.
fn absent<'p>(value: &Value<'p>) -> Option<Value<'p>> {
    let value = value.referent();
    Some(value.at(value.ty, Location::Missing(value.absence()?)))
}
