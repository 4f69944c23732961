//! Numbers as C++ computes with them: promotions, conversions and operators.

use std::cmp::Ordering;

use crate::bytes::sign_extend;
use crate::expr::Missing;
use crate::query::error::Problem;
use crate::query::syntax::Arithmetic;
use crate::value::{Builtin, FloatFormat, FloatOperation, Inner, Kind, NumberLayout, Printers, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Bool,
    Integer { width: u32, is_signed: bool },
    Float(FloatFormat),
}

const INT: Class = Class::Integer { width: 32, is_signed: true };

/// A number that is missing still has its type, and so has what is computed from it.
#[derive(Clone, Copy)]
pub struct Number<'p> {
    pub ty: Type<'p>,
    pub class: Class,
    /// An integer's are extended by its sign.
    pub bits: Result<u128, Missing>,
    /// All its values fit an `int`, though its type is as wide and has no sign.
    fits_int: bool,
}

impl<'p> Number<'p> {
    pub fn new(ty: Type<'p>, class: Class, bits: Result<u128, Missing>) -> Self {
        let fitted = |bits: u128| match class {
            Class::Integer { width, is_signed: true } => sign_extend(bits, width).cast_unsigned(),
            Class::Integer { width, .. } => bits & u128::MAX >> (128 - width),
            Class::Bool | Class::Float(_) => bits,
        };
        Self { ty, class, bits: bits.map(fitted), fits_int: false }
    }

    pub fn integer(width: u32, is_signed: bool, bits: Result<u128, Missing>) -> Self {
        let [unsigned, signed] = match width {
            ..=32 => [Builtin::UnsignedInt, Builtin::Int],
            33..=64 => [Builtin::UnsignedLong, Builtin::Long],
            _ => [Builtin::UnsignedInt128, Builtin::Int128],
        };
        let class = Class::Integer { width: width.next_power_of_two().max(32), is_signed };
        Self::new(if is_signed { signed } else { unsigned }.into(), class, bits)
    }

    /// `None` unless the value is of an arithmetic type, or of a class such as `__half`.
    pub fn of(value: &Value<'p>, printers: Printers) -> Option<Self> {
        let (ty, kind) = (value.ty.plain(), value.ty.kind());
        if kind == Kind::Record {
            let Some(Inner::Number(number)) = printers.view(value)?.inner else { return None };
            let ty = if number.format == FloatFormat::Single { Builtin::Float.into() } else { ty };
            return Some(Self::new(ty, Class::Float(number.format), Ok(number.bits)));
        }
        let layout = NumberLayout::of(value).filter(|_| !matches!(kind, Kind::Pointer | Kind::Opaque))?;
        let class = match layout.float {
            Some(format) => Class::Float(format),
            None if kind == Kind::Bool => Class::Bool,
            None => Class::Integer { width: layout.size as u32 * 8, is_signed: layout.is_signed },
        };
        let fits_int = value.bit_width.is_some_and(|width| width < 32) || ty.is_enum_within_int();
        Some(Self { fits_int, ..Self::new(ty, class, layout.bits(value)) })
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float(_))
    }

    pub fn is_true(self) -> Result<bool, Missing> {
        Ok(if let Class::Float(format) = self.class {
            !format.with_bits(self.bits?).is_zero()
        } else {
            self.bits? != 0
        })
    }

    /// An integer's value. One of 128 bits without a sign may wrap.
    pub fn whole(self) -> Result<i128, Missing> {
        self.bits.map(u128::cast_signed)
    }

    pub fn promoted(self) -> Self {
        match self.class {
            Class::Float(_) => self,
            Class::Integer { width: width @ 32.., is_signed } if !self.fits_int => {
                Self::integer(width, is_signed, self.bits)
            }
            Class::Bool | Class::Integer { .. } => Self::integer(32, true, self.bits),
        }
    }

    /// This number in the type of `like`.
    pub fn converted(self, like: Self) -> Result<Self, Problem> {
        let Ok(bits) = self.bits else { return Ok(Self { bits: self.bits, ..like }) };
        let bits = match (self.class, like.class) {
            (_, Class::Bool) => (self.is_true() == Ok(true)).into(),
            (Class::Float(from), Class::Float(to)) if from != to => from.with_bits(bits).converted(to).bits,
            (Class::Float(from), Class::Integer { width, is_signed }) => {
                let number = from.with_bits(bits);
                let too_large = || Problem::OutOfRange { value: number.to_string(), ty: like.ty.text() };
                number.truncated(width, is_signed).ok_or_else(too_large)?
            }
            (Class::Integer { is_signed: true, .. }, Class::Float(to)) => {
                to.nearest(bits.cast_signed().unsigned_abs(), bits.cast_signed() < 0).bits
            }
            (Class::Bool | Class::Integer { .. }, Class::Float(to)) => to.nearest(bits, false).bits,
            _ => bits,
        };
        Ok(Self::new(like.ty, like.class, Ok(bits)))
    }

    /// Both in one type, by the usual arithmetic conversions.
    pub fn balanced(self, other: Self) -> Result<[Self; 2], Problem> {
        let (left, right) = (self.promoted(), other.promoted());
        let common = match (left.class, right.class) {
            // Neither holds the other's numbers.
            (Class::Float(a), Class::Float(b)) if a != b && a.max(b) == FloatFormat::Half => {
                Self::new(Builtin::Float.into(), Class::Float(FloatFormat::Single), Ok(0))
            }
            _ if left.rank() >= right.rank() => left,
            _ => right,
        };
        Ok([left.converted(common)?, right.converted(common)?])
    }

    fn rank(self) -> (Option<FloatFormat>, u32, bool) {
        match self.class {
            Class::Bool => (None, 0, false),
            Class::Integer { width, is_signed } => (None, width, !is_signed),
            Class::Float(format) => (Some(format), 0, false),
        }
    }

    pub fn is_int(self) -> bool {
        self.class == INT
    }

    pub fn negated(self) -> Self {
        let negated = |bits: u128| match self.class {
            Class::Float(format) => format.with_bits(bits).negated().bits,
            _ => bits.wrapping_neg(),
        };
        Self::new(self.ty, self.class, self.bits.map(negated))
    }

    /// Both must have one type. A NaN has no order.
    pub fn compare(self, other: Self) -> Result<Option<Ordering>, Missing> {
        let (left, right) = (self.bits?, other.bits?);
        Ok(match self.class {
            Class::Float(format) => format.with_bits(left).compare(format.with_bits(right)),
            Class::Integer { is_signed: true, .. } => Some(left.cast_signed().cmp(&right.cast_signed())),
            Class::Bool | Class::Integer { .. } => Some(left.cmp(&right)),
        })
    }

    /// An integer wraps, as it does in the processor. Floats must be given only the operators that they have.
    pub fn apply(self, operator: Arithmetic, other: Self) -> Result<Self, Problem> {
        let is_shift = matches!(operator, Arithmetic::ShiftLeft | Arithmetic::ShiftRight);
        let is_bitwise = matches!(operator, Arithmetic::And | Arithmetic::Or | Arithmetic::Xor);
        let [left, right] = if is_shift { [self.promoted(), other] } else { self.balanced(other)? };
        // GDB keeps two truth values one.
        let like = if is_bitwise && [self.class, other.class] == [Class::Bool; 2] { self } else { left };
        let (a, b) = match (left.bits, right.bits) {
            (Ok(a), Ok(b)) => (a, b),
            (Err(why), _) | (_, Err(why)) => return Ok(Self { bits: Err(why), ..like }),
        };
        let bits = match (left.class, float_operation(operator)) {
            (Class::Float(format), Some(operation)) => format.with_bits(a).apply(operation, format.with_bits(b)).bits,
            (Class::Integer { width, is_signed }, _) => apply_to_integers(operator, a, b, width, is_signed)?,
            _ => unreachable!("an operand is promoted, and the evaluator refuses this operator to floats"),
        };
        Ok(Self::new(like.ty, like.class, Ok(bits)))
    }
}

pub fn float_operation(operator: Arithmetic) -> Option<FloatOperation> {
    match operator {
        Arithmetic::Add => Some(FloatOperation::Add),
        Arithmetic::Subtract => Some(FloatOperation::Subtract),
        Arithmetic::Multiply => Some(FloatOperation::Multiply),
        Arithmetic::Divide => Some(FloatOperation::Divide),
        _ => None,
    }
}

fn apply_to_integers(operator: Arithmetic, a: u128, b: u128, width: u32, is_signed: bool) -> Result<u128, Problem> {
    let (signed_a, signed_b) = (a.cast_signed(), b.cast_signed());
    Ok(match operator {
        Arithmetic::Add => a.wrapping_add(b),
        Arithmetic::Subtract => a.wrapping_sub(b),
        Arithmetic::Multiply => a.wrapping_mul(b),
        Arithmetic::And => a & b,
        Arithmetic::Or => a | b,
        Arithmetic::Xor => a ^ b,
        Arithmetic::Divide | Arithmetic::Remainder if b == 0 => return Err(Problem::DivisionByZero),
        Arithmetic::Divide if is_signed => signed_a.wrapping_div(signed_b).cast_unsigned(),
        Arithmetic::Divide => a / b,
        Arithmetic::Remainder if is_signed => signed_a.wrapping_rem(signed_b).cast_unsigned(),
        Arithmetic::Remainder => a % b,
        _ if b >= width.into() => return Err(Problem::ShiftTooFar { count: signed_b, bits: width }),
        Arithmetic::ShiftLeft => a << b,
        Arithmetic::ShiftRight if is_signed => (signed_a >> b).cast_unsigned(),
        Arithmetic::ShiftRight => a >> b,
    })
}
