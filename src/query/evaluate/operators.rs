//! The operators on numbers and pointers.

use std::cmp::Ordering;

use super::number::{Class, Number, float_operation};
use super::{Evaluator, Result, Stop};
use crate::expr::{Location, Missing};
use crate::query::error::{Problem, Span, Wanted};
use crate::query::syntax::{Arithmetic, Binary, Expression, Unary};
use crate::value::{Builtin, Inner, Kind, Type, Value};

/// An operand as C++ passes it to an operator. An array or a function has become a pointer.
pub(super) enum Scalar<'p> {
    Number(Number<'p>),
    Pointer(Value<'p>),
}

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn value_of(&self, number: Number<'p>) -> Value<'p> {
        self.holding(number.ty, number.bits)
    }

    pub(super) fn float_literal(&self, ty: Builtin, digits: &str, span: &Span) -> Result<Value<'p>> {
        let number = match Number::of(&self.holding(ty.into(), Ok(0)), self.format.printers).map(|zero| zero.class) {
            Some(Class::Float(format)) => format.parse(digits),
            _ => None,
        };
        Ok(self.holding(ty.into(), Ok(number.ok_or_else(|| Problem::BadNumber.at(span))?.bits)))
    }

    /// `None` for a value that is neither. A class that wraps a pointer counts as that.
    pub(super) fn as_scalar(&self, value: &Value<'p>) -> Option<Scalar<'p>> {
        let value = value.referent();
        let pointer_to =
            |target: Value<'p>| Scalar::Pointer(target.pointing_at(target.ty.pointer_to(), target.location.clone()));
        match value.ty.kind() {
            Kind::Pointer => Some(Scalar::Pointer(value)),
            Kind::Array => value.element(0).map(pointer_to),
            Kind::Function => Some(pointer_to(value)),
            _ => Number::of(&value, self.format.printers).map(Scalar::Number).or_else(|| {
                match self.view(&value)?.inner? {
                    Inner::Pointee(target) => Some(pointer_to(target)),
                    _ => None,
                }
            }),
        }
    }

    pub(super) fn wrong_operand(&self, value: &Value<'p>, wanted: Wanted, span: &Span) -> Stop {
        let value = value.referent();
        match value.absence() {
            _ if value.ty.kind() == Kind::Opaque => self.needs_cast(&value, span),
            // Its printer might have made a number of it.
            Some(why) if self.format.printers.for_type(value.ty).is_some() => why.into(),
            _ => Problem::WrongOperand { ty: value.ty.text(), wanted }.at(span).into(),
        }
    }

    fn scalar(&self, expression: &Expression) -> Result<Scalar<'p>> {
        let value = self.operand(expression)?;
        self.as_scalar(&value).ok_or_else(|| self.wrong_operand(&value, Wanted::Scalar, &expression.span))
    }

    fn as_number(&self, scalar: Scalar<'p>, wanted: Wanted, span: &Span) -> Result<Number<'p>> {
        match scalar {
            Scalar::Number(number) if wanted != Wanted::Integer || !number.is_float() => Ok(number),
            Scalar::Number(Number { ty, .. }) | Scalar::Pointer(Value { ty, .. }) => {
                Err(Problem::WrongOperand { ty: ty.text(), wanted }.at(span).into())
            }
        }
    }

    fn number(&self, expression: &Expression, wanted: Wanted) -> Result<Number<'p>> {
        let value = self.operand(expression)?;
        let scalar = self.as_scalar(&value).ok_or_else(|| self.wrong_operand(&value, wanted, &expression.span))?;
        self.as_number(scalar, wanted, &expression.span)
    }

    pub(super) fn integer(&self, expression: &Expression) -> Result<i128> {
        Ok(self.number(expression, Wanted::Integer)?.whole()?)
    }

    /// A pointer as the number that the program would compare. In shared memory that is not its offset.
    fn comparable(&self, scalar: Scalar<'p>) -> Number<'p> {
        let pointer = match scalar {
            Scalar::Number(number) => return number,
            Scalar::Pointer(pointer) => pointer,
        };
        let generic = match pointer.target_location() {
            Location::Memory(target) => pointer.thread.generic_address(target),
            Location::Held(..) | Location::Missing(_) => None,
        };
        Number::integer(64, false, generic.map_or_else(|| pointer.bits(), |address| Ok(address.0.into())))
    }

    fn truth(&self, expression: &Expression) -> Result<std::result::Result<bool, Missing>> {
        Ok(self.comparable(self.scalar(expression)?).is_true())
    }

    fn truth_value(&self, truth: std::result::Result<bool, Missing>) -> Value<'p> {
        self.holding(if self.scope.is_in_c() { Builtin::Int } else { Builtin::Bool }.into(), truth.map(u128::from))
    }

    pub(super) fn unary(&self, operator: Unary, operand: &Expression) -> Result<Value<'p>> {
        Ok(self.value_of(match operator {
            Unary::Not => return Ok(self.truth_value(self.truth(operand)?.map(|truth| !truth))),
            Unary::Plus => self.number(operand, Wanted::Number)?.promoted(),
            Unary::Minus => self.number(operand, Wanted::Number)?.promoted().negated(),
            Unary::Complement => {
                let number = self.number(operand, Wanted::Integer)?.promoted();
                Number::new(number.ty, number.class, number.bits.map(|bits| !bits))
            }
        }))
    }

    /// `span` is the operator's.
    pub(super) fn binary(&self, operator: Binary, span: &Span, [left, right]: &[Expression; 2]) -> Result<Value<'p>> {
        match operator {
            Binary::Arithmetic(operator) => self.arithmetic(operator, span, left, right),
            Binary::Repeat => self.repeat(left, right, span),
            Binary::And | Binary::Or => Ok(self.truth_value(match self.truth(left)? {
                Ok(truth) if truth == (operator == Binary::And) => self.truth(right)?,
                decided => decided,
            })),
            Binary::Comparison { less, equal, greater } => {
                let operands = match [self.scalar(left)?, self.scalar(right)?] {
                    [Scalar::Pointer(left), Scalar::Pointer(right)] => {
                        [self.beside(left.clone(), &right, span)?, self.beside(right, &left, span)?]
                            .map(Scalar::Pointer)
                    }
                    operands => operands,
                };
                let [left, right] = operands.map(|operand| self.comparable(operand));
                let [left, right] = left.balanced(right).map_err(|problem| problem.at(span))?;
                Ok(self.truth_value(left.compare(right).map(|order| match order {
                    Some(Ordering::Less) => less,
                    Some(Ordering::Equal) => equal,
                    Some(Ordering::Greater) => greater,
                    None => less && greater,
                })))
            }
        }
    }

    fn arithmetic(
        &self,
        operator: Arithmetic,
        span: &Span,
        left: &Expression,
        right: &Expression,
    ) -> Result<Value<'p>> {
        let moved = |pointer: &Value<'p>, distance: Scalar<'p>, distance_span: &Span| {
            let (count, stride) =
                (self.as_number(distance, Wanted::Integer, distance_span)?.whole(), stride(pointer, span)?);
            let count = count.map(|count| if operator == Arithmetic::Add { count } else { count.wrapping_neg() });
            let bytes = count.map(|count| (count as u64).wrapping_mul(stride));
            let target = bytes.map_or_else(Location::Missing, |bytes| pointer.target_location().plus(bytes));
            Ok(pointer.pointing_at(pointer.ty, target))
        };
        match (operator, self.scalar(left)?, self.scalar(right)?) {
            (Arithmetic::Subtract, Scalar::Pointer(end), Scalar::Pointer(start)) => self.distance(start, end, span),
            (Arithmetic::Add | Arithmetic::Subtract, Scalar::Pointer(pointer), distance) => {
                moved(&pointer, distance, &right.span)
            }
            (Arithmetic::Add, distance, Scalar::Pointer(pointer)) => moved(&pointer, distance, &left.span),
            (_, first, second) => {
                let wanted = if float_operation(operator).is_some() { Wanted::Number } else { Wanted::Integer };
                let (first, second) =
                    (self.as_number(first, wanted, &left.span)?, self.as_number(second, wanted, &right.span)?);
                Ok(self.value_of(first.apply(operator, second).map_err(|problem| problem.at(span))?))
            }
        }
    }

    fn distance(&self, start: Value<'p>, end: Value<'p>, span: &Span) -> Result<Value<'p>> {
        let size = stride(&end, span)?;
        if size != stride(&start, span)? {
            return Err(Problem::NoDistance { left: end.ty.text(), right: start.ty.text() }.at(span).into());
        }
        let [start, end] = [start, end].map(|pointer| self.comparable(Scalar::Pointer(pointer)).bits);
        let elements = end.and_then(|end| Ok(i128::from(end.wrapping_sub(start?) as i64) / i128::from(size.max(1))));
        Ok(self.value_of(Number::integer(64, true, elements.map(i128::cast_unsigned))))
    }

    fn repeat(&self, first: &Expression, count: &Expression, span: &Span) -> Result<Value<'p>> {
        let (value, length) = (self.operand(first)?.referent(), self.integer(count)?);
        let length = u32::try_from(length)
            .ok()
            .filter(|&it| it > 0)
            .ok_or_else(|| Problem::BadCount { count: length }.at(&count.span))?;
        let problem = match value.ty.array_of(Some(length)) {
            _ if self.is_element_of_sequence(first) => Problem::NotInRow.at(span),
            _ if matches!(value.location, Location::Held(..)) => Problem::NoAddress.at(&first.span),
            _ if value.ty.builtin() == Some(Builtin::UndescribedData) => {
                return Err(self.needs_cast(&value, &first.span));
            }
            _ if value.ty.size().is_none() => Problem::UnknownSize { ty: value.ty.text() }.at(&first.span),
            Some(array) => return Ok(value.part(0, array)),
            None => Problem::TooManyArrays.at(span),
        };
        Err(problem.into())
    }

    pub(super) fn conditional(&self, [condition, then, otherwise]: &[Expression; 3]) -> Result<Value<'p>> {
        let (chosen, other) = if self.truth(condition)?? { (then, otherwise) } else { (otherwise, then) };
        let (value, printers) = (self.operand(chosen)?, self.format.printers);
        let other = self.aside().operand(other).ok().map(|other| other.referent());
        if let Some(other) =
            other.as_ref().filter(|other| [other.ty, value.ty.referent()].map(Type::kind) == [Kind::Pointer; 2])
        {
            return self.beside(value.referent(), other, &chosen.span);
        }
        let other = other.and_then(|other| Number::of(&other, printers));
        let numbers =
            Number::of(&value.referent(), printers).zip(other).filter(|(own, other)| own.class != other.class);
        // Promotion to `int` changes no number, so a character or an enumerator stays one, as in GDB.
        let common = numbers.and_then(|(own, other)| own.balanced(other).ok()).filter(|[own, _]| !own.is_int());
        Ok(common.map_or(value, |[own, _]| self.value_of(own)))
    }
}

/// The bytes by which a pointer moves. As in GNU C, one to `void` or a function moves by one.
fn stride(pointer: &Value<'_>, span: &Span) -> Result<u64> {
    let target: Type<'_> = pointer.ty.target();
    let size = match (target.kind(), pointer.ty.unknown_class()) {
        (_, Some((class, 1))) => return Err(Problem::UnknownSize { ty: class.to_owned() }.at(span).into()),
        (Kind::Void | Kind::Function, _) => Some(1),
        _ => target.size(),
    };
    size.ok_or_else(|| Problem::UnknownSize { ty: target.text() }.at(span).into())
}
