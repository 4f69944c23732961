//! The numbers on an expression's stack.

use gimli::{DwOp, constants as dw};

use super::{Flaw, Missing};
use crate::address::{Pointer, Space};
use crate::bytes::sign_extend;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// The untyped, address-sized integer.
    Generic,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub bits: u128,
    pub size: usize,
    pub encoding: Encoding,
    /// The space that it counts in when it is used as an address.
    pub space: Space,
}

impl Number {
    pub fn typed(bits: u128, (encoding, size): (Encoding, usize)) -> Self {
        let size = size.clamp(1, 16);
        Self { bits: bits & u128::MAX >> (128 - size * 8), size, encoding, space: Space::Generic }
    }

    pub fn generic(bits: u64) -> Self {
        Self::typed(bits.into(), (Encoding::Generic, 8))
    }

    pub fn of_pointer(pointer: Pointer) -> Self {
        Self { space: pointer.space, ..Self::generic(pointer.address.0) }
    }

    pub fn pointer(self) -> Pointer {
        Pointer::new(self.space, self.bits as u64)
    }

    pub fn bytes(self) -> Vec<u8> {
        self.bits.to_le_bytes()[..self.size].to_vec()
    }

    fn with_bits(self, bits: u128) -> Self {
        Self { space: self.space, ..Self::typed(bits, (self.encoding, self.size)) }
    }

    fn integer(self) -> i128 {
        match self.encoding {
            Encoding::Unsigned => self.bits as i128,
            _ => sign_extend(self.bits, self.size as u32 * 8),
        }
    }

    fn float(self) -> Result<f64, Missing> {
        match self.size {
            4 => Ok(f32::from_bits(self.bits as u32).into()),
            8 => Ok(f64::from_bits(self.bits as u64)),
            _ => Err(Missing::OptimizedOut),
        }
    }

    fn with_float(self, value: f64) -> Result<Self, Missing> {
        self.float()?;
        Ok(self.with_bits(if self.size == 4 { (value as f32).to_bits().into() } else { value.to_bits().into() }))
    }

    pub fn convert(self, target: (Encoding, usize)) -> Result<Self, Missing> {
        let zero = Self::typed(0, target);
        match (self.encoding, target.0) {
            (Encoding::Float, Encoding::Float) => zero.with_float(self.float()?),
            (Encoding::Float, _) => Ok(zero.with_bits(self.float()? as i128 as u128)),
            (Encoding::Generic, Encoding::Float) => zero.with_float(self.bits as f64),
            (_, Encoding::Float) => zero.with_float(self.integer() as f64),
            (Encoding::Generic, _) => Ok(zero.with_bits(self.bits)),
            _ => Ok(zero.with_bits(self.integer() as u128)),
        }
    }

    pub fn unary(self, operation: DwOp) -> Result<Self, Missing> {
        match (operation, self.encoding) {
            (dw::DW_OP_neg, Encoding::Float) => self.with_float(-self.float()?),
            (dw::DW_OP_abs, Encoding::Float) => self.with_float(self.float()?.abs()),
            (dw::DW_OP_neg, _) => Ok(self.with_bits(self.bits.wrapping_neg())),
            (dw::DW_OP_abs, _) => Ok(self.with_bits(self.integer().unsigned_abs())),
            _ => Ok(self.with_bits(!self.bits)),
        }
    }

    pub fn binary(self, operation: DwOp, right: Self) -> Result<Self, Missing> {
        let is_float = self.encoding == Encoding::Float;
        if (dw::DW_OP_eq..=dw::DW_OP_ne).contains(&operation) {
            let order = if is_float {
                self.float()?.partial_cmp(&right.float()?)
            } else {
                Some(self.integer().cmp(&right.integer()))
            };
            let holds = order.map_or(operation == dw::DW_OP_ne, |order| match operation {
                dw::DW_OP_eq => order.is_eq(),
                dw::DW_OP_ge => order.is_ge(),
                dw::DW_OP_gt => order.is_gt(),
                dw::DW_OP_le => order.is_le(),
                dw::DW_OP_lt => order.is_lt(),
                _ => order.is_ne(),
            });
            return Ok(Self::generic(holds.into()));
        }
        if is_float {
            let (left, right) = (self.float()?, right.float()?);
            return self.with_float(match operation {
                dw::DW_OP_plus => left + right,
                dw::DW_OP_minus => left - right,
                dw::DW_OP_mul => left * right,
                dw::DW_OP_div => left / right,
                _ => return Err(Flaw::WrongOperand.into()),
            });
        }
        let (a, b) = (self.bits, right.bits);
        let shift = b.min(127) as u32;
        let bits = match operation {
            dw::DW_OP_plus => a.wrapping_add(b),
            dw::DW_OP_minus => a.wrapping_sub(b),
            dw::DW_OP_mul => a.wrapping_mul(b),
            dw::DW_OP_div => self.integer().checked_div(right.integer()).ok_or(Missing::OptimizedOut)? as u128,
            dw::DW_OP_mod if self.encoding == Encoding::Signed => {
                self.integer().checked_rem(right.integer()).ok_or(Missing::OptimizedOut)? as u128
            }
            dw::DW_OP_mod => a.checked_rem(b).ok_or(Missing::OptimizedOut)?,
            dw::DW_OP_and => a & b,
            dw::DW_OP_or => a | b,
            dw::DW_OP_xor => a ^ b,
            dw::DW_OP_shl => a << shift,
            dw::DW_OP_shr => a >> shift,
            _ => (sign_extend(a, self.size as u32 * 8) >> shift) as u128,
        };
        let space = if self.space == Space::Generic { right.space } else { self.space };
        Ok(Self { space, ..self.with_bits(bits) })
    }
}
