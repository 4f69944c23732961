//! Floating-point numbers in any of their formats, and arithmetic that rounds as each does.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

/// From the least precise to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FloatFormat {
    Brain,
    Half,
    Single,
    Double,
    X87,
    Quadruple,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    pub format: FloatFormat,
    pub bits: u128,
}

#[derive(Clone, Copy)]
pub enum FloatOperation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// Evaluates `$body` with `$Type` as the arithmetic of `$format`.
macro_rules! in_format {
    ($format:expr, $Type:ident => $body:expr) => {
        in_format!($format, $Type, $body; Brain BFloat, Half Half, Single Single, Double Double, X87 X87DoubleExtended, Quadruple Quad)
    };
    ($format:expr, $Type:ident, $body:expr; $($variant:ident $arithmetic:ty),*) => {
        match $format {
            $(FloatFormat::$variant => {
                type $Type = $arithmetic;
                $body
            })*
        }
    };
}

impl FloatFormat {
    pub fn with_bits(self, bits: u128) -> Float {
        Float { format: self, bits }
    }

    /// The number nearest to a decimal or hexadecimal literal without its suffix.
    pub fn parse(self, literal: &str) -> Option<Float> {
        in_format!(self, F => literal.parse::<F>().ok().map(|number| self.with_bits(number.to_bits())))
    }

    pub fn nearest(self, magnitude: u128, is_negative: bool) -> Float {
        let number = self.with_bits(in_format!(self, F => F::from_u128(magnitude).value.to_bits()));
        if is_negative { number.negated() } else { number }
    }
}

impl From<f32> for Float {
    fn from(number: f32) -> Self {
        FloatFormat::Single.with_bits(number.to_bits().into())
    }
}

impl Float {
    /// It holds every number of the other formats.
    fn widest(self) -> Quad {
        in_format!(self.format, F => F::from_bits(self.bits).convert(&mut false).value)
    }

    pub fn converted(self, format: FloatFormat) -> Self {
        format.with_bits(in_format!(format, F => FloatConvert::<F>::convert(self.widest(), &mut false).value.to_bits()))
    }

    pub fn to_f64(self) -> f64 {
        match self.format {
            FloatFormat::Single => f32::from_bits(self.bits as u32).into(),
            FloatFormat::Double => f64::from_bits(self.bits as u64),
            _ => self.converted(FloatFormat::Double).to_f64(),
        }
    }

    /// The bits of its whole part, if an integer of that width holds it.
    pub fn truncated(self, width: u32, is_signed: bool) -> Option<u128> {
        let (number, width) = (self.widest(), width as usize);
        let whole = match is_signed {
            true => number.to_i128_r(width, Round::TowardZero, &mut false).map(i128::cast_unsigned),
            false => number.to_u128_r(width, Round::TowardZero, &mut false),
        };
        (!whole.status.contains(Status::INVALID_OP)).then_some(whole.value)
    }

    pub fn negated(self) -> Self {
        self.format.with_bits(in_format!(self.format, F => (-F::from_bits(self.bits)).to_bits()))
    }

    pub fn is_zero(self) -> bool {
        self.widest().is_zero()
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        self.widest().partial_cmp(&other.widest())
    }

    /// Both must have one format.
    pub fn apply(self, operation: FloatOperation, other: Self) -> Self {
        self.format.with_bits(in_format!(self.format, F => {
            let (left, right) = (F::from_bits(self.bits), F::from_bits(other.bits));
            let result = match operation {
                FloatOperation::Add => left + right,
                FloatOperation::Subtract => left - right,
                FloatOperation::Multiply => left * right,
                FloatOperation::Divide => left / right,
            };
            result.value.to_bits()
        }))
    }
}
