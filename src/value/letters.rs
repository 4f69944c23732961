//! GDB's format letters, as in `print/x`.

use super::characters::glyph;
use super::node::{Encoding, Radix, Scalar};
use super::scalars::{NumberLayout, with_symbol};
use super::{FloatFormat, Value};
use crate::address::Address;
use crate::bytes::sign_extend;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Letter {
    Bits(Radix),
    Signed,
    Unsigned,
    Character,
    Address,
    Float,
}

impl Letter {
    pub fn written(letter: char) -> Option<Self> {
        Some(match letter {
            'x' => Self::Bits(Radix::Hexadecimal),
            'z' => Self::Bits(Radix::PaddedHexadecimal),
            'o' => Self::Bits(Radix::Octal),
            't' => Self::Bits(Radix::Binary),
            'd' => Self::Signed,
            'u' => Self::Unsigned,
            'c' => Self::Character,
            'a' => Self::Address,
            'f' => Self::Float,
            _ => return None,
        })
    }

    /// All but `/c` take the bits as they are stored, whatever the type makes of them.
    pub(super) fn scalar(self, value: &Value<'_>, layout: NumberLayout, bits: u128) -> Scalar {
        let NumberLayout { size, is_signed, float, .. } = layout;
        let signed = sign_extend(bits, size as u32 * 8);
        match self {
            Self::Bits(radix) => Scalar::Bits { bits, size, radix },
            Self::Signed => Scalar::Signed(signed),
            Self::Unsigned => Scalar::Unsigned(bits),
            Self::Character => {
                let whole = float.and_then(|format| format.with_bits(bits).truncated(128, true));
                let byte = whole.unwrap_or(bits) as u8;
                let code = if is_signed || float.is_some() { byte.cast_signed().into() } else { byte.into() };
                Scalar::Character {
                    code,
                    glyph: glyph(byte.into(), 1),
                    encoding: Encoding { unit_size: 1, prefix: "" },
                }
            }
            Self::Address => {
                Scalar::Pointer(with_symbol(value, Address(if is_signed { signed as u64 } else { bits as u64 })))
            }
            Self::Float => match (float, size) {
                (None, 4) => Scalar::Float(FloatFormat::Single.with_bits(bits)),
                (None, 8) => Scalar::Float(FloatFormat::Double.with_bits(bits)),
                _ => layout.scalar(bits),
            },
        }
    }
}
