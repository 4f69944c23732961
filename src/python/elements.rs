//! Where an array's elements lie, and the parts that subscripts choose.

use super::Array;
use crate::address::Address;

/// With its size in bytes.
#[derive(Clone, Copy)]
pub enum Number {
    Bool,
    Signed(u8),
    Unsigned(u8),
    Float(u8),
    BrainFloat,
}

impl Number {
    pub fn named(dtype: &str) -> Option<Self> {
        Some(match dtype {
            "bool" => Self::Bool,
            "int8" => Self::Signed(1),
            "int16" => Self::Signed(2),
            "int32" => Self::Signed(4),
            "int64" | "longlong" => Self::Signed(8),
            "uint8" => Self::Unsigned(1),
            "uint16" => Self::Unsigned(2),
            "uint32" => Self::Unsigned(4),
            "uint64" | "ulonglong" => Self::Unsigned(8),
            "float16" => Self::Float(2),
            "float32" => Self::Float(4),
            "float64" => Self::Float(8),
            "bfloat16" => Self::BrainFloat,
            _ => return None,
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::BrainFloat => 2,
            Self::Signed(size) | Self::Unsigned(size) | Self::Float(size) => size.into(),
        }
    }
}

/// As Python writes them. A negative one counts from the end.
#[derive(Clone, Copy)]
pub enum Subscript {
    Index(i64),
    Slice(Option<i64>, Option<i64>),
}

/// With no axes it is one number.
#[derive(Clone)]
pub struct Elements {
    pub start: Address,
    pub number: Number,
    axes: Vec<Axis>,
}

#[derive(Clone, Copy)]
struct Axis {
    length: u64,
    /// In bytes.
    stride: i64,
}

impl Array {
    /// It is `None` for one with no storage, or whose elements are no plain numbers.
    pub fn elements(&self) -> Option<Elements> {
        let strides = self.strides.as_ref().filter(|strides| strides.len() == self.shape.len())?;
        let axes = self.shape.iter().zip(strides).map(|(&length, &stride)| Axis { length, stride }).collect();
        let start = self.data.filter(|data| data.0 != 0 || self.shape.contains(&0))?;
        Some(Elements { start, number: Number::named(&self.element)?, axes })
    }
}

impl Elements {
    pub fn shape(&self) -> Vec<u64> {
        self.axes.iter().map(|axis| axis.length).collect()
    }

    pub fn length(&self) -> Option<u64> {
        Some(self.axes.first()?.length)
    }

    pub fn row(&self, index: u64) -> Option<Self> {
        self.select(&[Subscript::Index(index.try_into().ok()?)])
    }

    /// It is `None` if there are too many subscripts, or an index is out of range.
    pub fn select(&self, subscripts: &[Subscript]) -> Option<Self> {
        let (chosen, rest) = self.axes.split_at_checked(subscripts.len())?;
        let (mut start, mut axes) = (self.start, Vec::new());
        for (&Axis { length, stride }, &subscript) in chosen.iter().zip(subscripts) {
            let position = |at: i64| if at < 0 { length.checked_add_signed(at) } else { Some(at.cast_unsigned()) };
            let first = match subscript {
                Subscript::Index(index) => position(index).filter(|&index| index < length)?,
                Subscript::Slice(first, end) => {
                    let clamped = |at: i64| position(at).unwrap_or(0).min(length);
                    let (first, end) = (first.map_or(0, clamped), end.map_or(length, clamped));
                    axes.push(Axis { length: end.saturating_sub(first), stride });
                    first
                }
            };
            start = start.plus(first.wrapping_mul(stride.cast_unsigned()));
        }
        axes.extend(rest);
        Some(Self { start, number: self.number, axes })
    }
}
