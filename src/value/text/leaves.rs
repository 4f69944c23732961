//! The text of scalars, labels and placeholders.

use std::fmt::{Display, Formatter, Result};

use super::quoting::quoted_character;
use crate::value::node::{Invalid, Label, MemberPointer, Placeholder, Radix, Scalar, Symbolic};

impl Display for Scalar {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self {
            Self::Bool(truth) => write!(out, "{truth}"),
            Self::Signed(number) => write!(out, "{number}"),
            Self::Unsigned(number) => write!(out, "{number}"),
            Self::Bits { bits, radix: Radix::Binary, .. } => write!(out, "{bits:b}"),
            Self::Bits { bits: 0, radix: Radix::Octal, .. } => out.write_str("0"),
            Self::Bits { bits, radix: Radix::Octal, .. } => write!(out, "0{bits:o}"),
            Self::Bits { bits, radix: Radix::Hexadecimal, .. } => write!(out, "{bits:#x}"),
            Self::Bits { bits, size, .. } => write!(out, "0x{bits:00$x}", 2 * *size as usize),
            Self::Character { code, glyph, encoding } => write!(out, "{code} {}", quoted_character(*glyph, *encoding)),
            Self::Float(number) => write!(out, "{number}"),
            Self::Complex(real, imaginary) => write!(out, "{real} + {imaginary}i"),
            Self::Enumerator(text) | Self::Computed(text) => out.write_str(text),
            Self::Flags { names, unknown } => {
                let unknown = (*unknown != 0).then(|| format!("unknown: {unknown:#x}"));
                write!(out, "({})", names.iter().cloned().chain(unknown).collect::<Vec<_>>().join(" | "))
            }
            Self::Pointer(address) => write!(out, "{address}"),
            Self::Function { type_name, address } => write!(out, "{{{type_name}}} {address}"),
            Self::MemberPointer(pointer) => write!(out, "{pointer}"),
            Self::Opaque { size: ..=8, words } => write!(out, "{:#x}", words.first().unwrap_or(&0)),
            Self::Opaque { size, words } => {
                let more = if *size > words.len() as u64 * 8 { "..." } else { "" };
                let words: Vec<_> = words.iter().map(|word| format!("{word:#x}")).collect();
                write!(out, "<{size} bytes: {}{more}>", words.join(" "))
            }
        }
    }
}

impl Display for MemberPointer {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self {
            Self::Null => out.write_str("NULL"),
            Self::Method(address) => write!(out, "{address}"),
            Self::VirtualMethod(slot) => write!(out, "&virtual table offset {slot}"),
            Self::Field(name) => write!(out, "&{name}"),
            Self::Offset(offset) => write!(out, "{offset}"),
        }
    }
}

/// `0x4010 <table+8>`
impl Display for Symbolic {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match &self.symbol {
            None => write!(out, "{}", self.address),
            Some((name, 0)) => write!(out, "{} <{name}>", self.address),
            Some((name, offset)) => write!(out, "{} <{name}+{offset}>", self.address),
        }
    }
}

impl Display for Label {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self {
            Self::Member(name) => out.write_str(name),
            Self::Getter(name) => write!(out, "{name}()"),
            Self::Key(key) => write!(out, "[{key}]"),
            Self::Index(indices) => {
                out.write_str("[")?;
                for (position, index) in indices.iter().enumerate() {
                    write!(out, "{}{index}", if position > 0 { "," } else { "" })?;
                }
                out.write_str("]")
            }
        }
    }
}

impl Display for Placeholder {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self {
            Self::Missing(why) => write!(out, "{why}"),
            Self::Invalid(what) => write!(out, "<invalid: {what}>"),
            Self::TooDeep => out.write_str("{...}"),
            Self::IncompleteType => out.write_str("<incomplete type>"),
            Self::RecursiveStatic => out.write_str("<same as static member of an already seen type>"),
        }
    }
}

impl Display for Invalid {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self {
            Self::Count(count) => write!(out, "{count} elements"),
            Self::Flag(flag) => write!(out, "flag {flag}"),
            Self::Index(index) => write!(out, "index {index}"),
            Self::Rank(rank) => write!(out, "rank {rank}"),
            Self::Alignment(alignment) => write!(out, "alignment {alignment}"),
            Self::BrokenLinks => out.write_str("broken links"),
            Self::ContainsItself => out.write_str("contains itself"),
        }
    }
}
