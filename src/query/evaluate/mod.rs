//! Walks a syntax tree to the value that it names.

mod access;
mod casts;
mod number;
mod operators;

use std::cell::RefCell;

use super::error::{Error, Problem, Span};
use super::parse::Meanings;
use super::scope::Named;
use super::symbol_names::RuntimeFunctions;
use super::syntax::{Expression, ExpressionKind, Question, Step, Subject};
use super::{Doubt, Scope};
use crate::expr::{Location, Missing};
use crate::symbols::dwarf::Language;
use crate::value::{Builtin, Form, Format, Kind, Part, Placeholder, Printers, Rendering, Type, Value};

pub struct Answer<'p> {
    pub outcome: Outcome<'p>,
    /// With the question's own letters.
    format: Format,
    /// About the names in the expression, in their order.
    pub doubts: Vec<Doubt>,
}

/// What a question comes to. Only a value can be an operand.
pub enum Outcome<'p> {
    Value(Value<'p>),
    /// A child that a printer worked out.
    Text(String),
    /// It cannot be read, and its type is not known.
    Placeholder(Placeholder),
    Type(Type<'p>),
    Layout(Type<'p>),
}

impl Answer<'_> {
    /// Empty where there is no type, or it has no name.
    pub fn type_name(&self) -> String {
        match &self.outcome {
            Outcome::Value(value) if !value.ty.is_nameless() => value.type_text(),
            Outcome::Type(ty) | Outcome::Layout(ty) => ty.text(),
            Outcome::Value(_) | Outcome::Text(_) | Outcome::Placeholder(_) => String::new(),
        }
    }

    pub fn rendering(&self, with_children: bool) -> Rendering {
        let bare = |text: String, form| Rendering { pretty: text.clone(), root: Part::of_text(text, form) };
        match &self.outcome {
            Outcome::Value(value) => self.format.rendering(value, with_children),
            Outcome::Text(text) => bare(text.clone(), Form::Scalar),
            Outcome::Placeholder(Placeholder::Missing(why @ Missing::OptimizedOut)) => {
                bare(why.to_string(), Form::OptimizedOut)
            }
            Outcome::Placeholder(placeholder) => bare(placeholder.to_string(), Form::Missing),
            Outcome::Type(ty) => Rendering { pretty: format!("type = {}", ty.text()), ..bare(ty.text(), Form::Scalar) },
            Outcome::Layout(ty) => ty.layout(),
        }
    }
}

/// Why an evaluation goes no further.
enum Stop {
    Error(Error),
    /// The expression passes through something that is missing, so it is too.
    Missing(Missing),
}

type Result<T> = std::result::Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Missing> for Stop {
    fn from(why: Missing) -> Self {
        Self::Missing(why)
    }
}

pub(super) struct Evaluator<'a, 'p> {
    /// The text that the question was parsed from.
    source: &'a str,
    scope: &'a Scope<'a, 'p>,
    format: Format,
    doubts: RefCell<Vec<Doubt>>,
    /// The last `&` of a value that is not in memory. Such a pointer can be followed, but not printed.
    addressless: RefCell<Option<Span>>,
}

impl Meanings for Evaluator<'_, '_> {
    fn is_variable(&self, name: &str) -> bool {
        !matches!(self.scope.lookup(name), Ok(None))
    }

    fn is_type(&self, name: &str) -> bool {
        match self.scope.is_type_in_sight(name) {
            true => matches!(self.scope.seen(name), Ok(None)) && self.scope.parameter_by_source(name).is_none(),
            false => !self.is_variable(name) && self.scope.type_named(name, false).is_some(),
        }
    }

    fn has_members(&self, operand: &Expression, steps: &[Step]) -> bool {
        let Ok(Outcome::Value(value)) = self.aside().postfix(operand, steps) else { return false };
        let ty = value.ty.referent();
        let class = if ty.kind() == Kind::Pointer { ty.target() } else { ty };
        class.kind() == Kind::Record && class.language() == Language::Fortran
    }
}

impl<'a, 'p> Evaluator<'a, 'p> {
    pub fn new(source: &'a str, scope: &'a Scope<'a, 'p>, format: Format) -> Self {
        Self { source, scope, format, doubts: RefCell::default(), addressless: RefCell::default() }
    }

    /// For a look at an operand whose value is not used.
    fn aside(&self) -> Self {
        Self::new(self.source, self.scope, self.format)
    }

    pub fn answer(&self, question: &Question) -> std::result::Result<Answer<'p>, Error> {
        let mut format = self.format;
        let outcome = match question {
            Question::Value { expression, letter, is_raw } => {
                format = Format {
                    letter: *letter,
                    printers: if *is_raw { Printers::none() } else { format.printers },
                    ..format
                };
                self.expression(expression).and_then(|outcome| self.printable(outcome, &expression.span))
            }
            Question::Type(subject @ Subject::Type(_)) => {
                self.subject(subject).map(Type::behind_typedef).map(Outcome::Type)
            }
            Question::Type(subject) => self.subject(subject).map(Outcome::Type),
            Question::Layout(subject) => self.subject(subject).map(Outcome::Layout),
        };
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(Stop::Missing(why)) => Outcome::Placeholder(why.into()),
            Err(Stop::Error(error)) => return Err(error),
        };
        let mut doubts = self.doubts.take();
        doubts.retain(|doubt| {
            !matches!(outcome, Outcome::Type(_) | Outcome::Layout(_)) || !matches!(doubt, Doubt::AliveInCaller { .. })
        });
        Ok(Answer { outcome, format, doubts })
    }

    fn printable(&self, outcome: Outcome<'p>, span: &Span) -> Result<Outcome<'p>> {
        let Outcome::Value(value) = &outcome else { return Ok(outcome) };
        if value.ty.builtin() == Some(Builtin::UndescribedData) {
            return Err(self.needs_cast(value, span));
        }
        match self.addressless.take().filter(|_| value.absence() == Some(Missing::Synthetic)) {
            Some(span) => Err(Problem::NoAddress.at(&span).into()),
            None => Ok(outcome),
        }
    }

    fn text(&self, span: &Span) -> &'a str {
        &self.source[span.clone()]
    }

    fn expression(&self, expression: &Expression) -> Result<Outcome<'p>> {
        let span = &expression.span;
        let value = match &expression.kind {
            ExpressionKind::Integer(ty, number) => Ok(self.holding((*ty).into(), Ok((*number).into()))),
            ExpressionKind::Float(ty, digits) => self.float_literal(*ty, digits, span),
            ExpressionKind::NullPointer => Ok(self.holding(Type::from(Builtin::Void).pointer_to(), Ok(0))),
            ExpressionKind::Name(name) => self.variable(name, RuntimeFunctions::Hidden, span),
            ExpressionKind::NameInFile { file, name } => self
                .scope
                .lookup_in_file(file, name)
                .ok_or_else(|| Problem::NoVariable { name: name.clone() }.at(span).into()),
            ExpressionKind::Register(name) => self.register(name, span),
            ExpressionKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExpressionKind::Dereference(pointer) => return self.target(&self.operand(pointer)?, &pointer.span),
            ExpressionKind::AddressOf(operand) => self.address_of(operand, span),
            ExpressionKind::Binary(operator, own_span, operands) => self.binary(*operator, own_span, operands),
            ExpressionKind::Conditional(operands) => self.conditional(operands),
            ExpressionKind::Cast(cast, ty, operand) => self.cast(*cast, ty, operand, span),
            ExpressionKind::SizeOf(subject) => self.measure(subject, Type::size, span),
            ExpressionKind::AlignOf(subject) => self.measure(subject, Type::alignment, span),
            ExpressionKind::Postfix { operand, steps } => return self.postfix(operand, steps),
        };
        value.map(Outcome::Value)
    }

    fn operand(&self, expression: &Expression) -> Result<Value<'p>> {
        self.expression(expression).and_then(|outcome| self.as_operand(outcome, &expression.span))
    }

    fn as_operand(&self, outcome: Outcome<'p>, span: &Span) -> Result<Value<'p>> {
        let value = match outcome {
            Outcome::Value(value) => return Ok(value),
            Outcome::Placeholder(Placeholder::Missing(why)) => return Err(why.into()),
            outcome => Answer { outcome, format: self.format, doubts: Vec::new() }.rendering(false).root.value,
        };
        Err(Problem::NoParts { value }.at(span).into())
    }

    /// A value that is not in the program.
    fn holding(&self, ty: Type<'p>, bits: std::result::Result<u128, Missing>) -> Value<'p> {
        let size = ty.size().map_or(16, |size| size.min(16) as usize);
        let location = bits.map_or_else(Location::Missing, |bits| Location::of_bytes(&bits.to_le_bytes()[..size]));
        Value::new(self.scope.stack.thread, ty, location)
    }

    fn note(&self, doubt: Doubt) {
        let mut doubts = self.doubts.borrow_mut();
        if !doubts.contains(&doubt) {
            doubts.push(doubt);
        }
    }

    fn variable(&self, name: &str, runtime: RuntimeFunctions, span: &Span) -> Result<Value<'p>> {
        if let Some(Named { value, doubt }) = self.scope.lookup(name).map_err(|it| Problem::Ambiguous(it).at(span))? {
            doubt.into_iter().for_each(|doubt| self.note(doubt));
            return Ok(value);
        }
        let symbol = self.scope.symbol(name, runtime).map_err(|problem| problem.at(span))?;
        symbol.ok_or_else(|| match (self.scope.is_type_in_sight(name), name.to_owned()) {
            (true, name) => Problem::TypeAsValue { name }.at(span).into(),
            (false, name) => Problem::NoVariable { name }.at(span).into(),
        })
    }

    fn register(&self, name: &str, span: &Span) -> Result<Value<'p>> {
        let Some(value) = self.scope.register(name) else {
            // GCC lets a variable's name start with `$`.
            let variable = self.variable(&format!("${name}"), RuntimeFunctions::Hidden, span);
            return variable.map_err(|_| Problem::NoRegister { name: name.to_owned() }.at(span).into());
        };
        if self.scope.frame.is_none_or(|frame| self.scope.stack.frames[frame].call == 0) {
            self.note(Doubt::Overwritten { register: name.to_owned() });
        }
        Ok(value)
    }

    fn address_of(&self, operand: &Expression, span: &Span) -> Result<Value<'p>> {
        let value = match &operand.kind {
            ExpressionKind::Name(name) => self.variable(name, RuntimeFunctions::Seen, &operand.span)?,
            _ => self.operand(operand)?,
        };
        let value = value.referent();
        if matches!(value.location, Location::Held(..)) {
            self.addressless.replace(Some(span.clone()));
        }
        Ok(value.pointing_at(value.ty.pointer_to(), value.location.clone()))
    }

    fn subject(&self, subject: &Subject) -> Result<Type<'p>> {
        match subject {
            Subject::Type(written) => Ok(self.scope.resolve(written)?),
            Subject::Expression(expression) => Ok(self.operand(expression)?.ty),
        }
    }

    fn measure(&self, subject: &Subject, measure: fn(Type<'p>) -> Option<u64>, span: &Span) -> Result<Value<'p>> {
        let ty = self.aside().subject(subject)?.referent();
        let bytes = measure(ty).ok_or_else(|| Problem::UnknownSize { ty: ty.text() }.at(span))?;
        Ok(self.holding(Builtin::UnsignedLong.into(), Ok(bytes.into())))
    }

    /// `value` is what stands at `span`.
    fn needs_cast(&self, value: &Value<'p>, span: &Span) -> Stop {
        let example = match value.ty.size() {
            Some(8) => format!("((float *){})", self.text(span)),
            Some(5..) => format!("((int *)&{})[0]", self.text(span)),
            _ => format!("((int){})", self.text(span)),
        };
        Problem::NeedsCast { example }.at(span).into()
    }
}
