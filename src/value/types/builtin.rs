//! The types that need no debug info. Their sizes are the same on every target that we read.

use super::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    Void,
    Bool,
    /// Signed, as in the device code of an x86-64 program.
    Char,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Float,
    Double,
    /// So many bytes, whose layout is not known.
    Opaque(u64),
}

const NAMES: [(&str, Builtin); 15] = [
    ("void", Builtin::Void),
    ("bool", Builtin::Bool),
    ("char", Builtin::Char),
    ("signed char", Builtin::SignedChar),
    ("unsigned char", Builtin::UnsignedChar),
    ("short", Builtin::Short),
    ("unsigned short", Builtin::UnsignedShort),
    ("int", Builtin::Int),
    ("unsigned int", Builtin::UnsignedInt),
    ("long", Builtin::Long),
    ("unsigned long", Builtin::UnsignedLong),
    ("long long", Builtin::LongLong),
    ("unsigned long long", Builtin::UnsignedLongLong),
    ("float", Builtin::Float),
    ("double", Builtin::Double),
];

impl Builtin {
    /// The type that a demangler spells so.
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(known, _)| *known == name).map(|&(_, builtin)| builtin)
    }

    pub fn name(self) -> String {
        match NAMES.iter().find(|(_, builtin)| *builtin == self) {
            Some((name, _)) => (*name).to_owned(),
            None => format!("<{} bytes>", self.size().unwrap_or(0)),
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Void => Kind::Void,
            Self::Bool => Kind::Bool,
            Self::Char | Self::SignedChar | Self::UnsignedChar => Kind::Character,
            Self::Short | Self::Int | Self::Long | Self::LongLong => Kind::Integer,
            Self::UnsignedShort | Self::UnsignedInt | Self::UnsignedLong | Self::UnsignedLongLong => Kind::Integer,
            Self::Float | Self::Double => Kind::Float,
            Self::Opaque(_) => Kind::Opaque,
        }
    }

    pub fn size(self) -> Option<u64> {
        match self {
            Self::Void => None,
            Self::Bool | Self::Char | Self::SignedChar | Self::UnsignedChar => Some(1),
            Self::Short | Self::UnsignedShort => Some(2),
            Self::Int | Self::UnsignedInt | Self::Float => Some(4),
            Self::Long | Self::UnsignedLong | Self::LongLong | Self::UnsignedLongLong | Self::Double => Some(8),
            Self::Opaque(size) => Some(size),
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::SignedChar | Self::Short | Self::Int | Self::Long | Self::LongLong)
    }
}
