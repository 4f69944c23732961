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
    /// An integer of 8 bits that is no character, as a part of a register is.
    Byte {
        is_signed: bool,
    },
    WideChar,
    Char16,
    Char32,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Int128,
    UnsignedInt128,
    Float,
    Double,
    LongDouble,
    Class(&'static GpuClass),
    /// So many bytes, whose layout is not known.
    Opaque(u64),
    /// What a symbol names, where no debug info describes it.
    UndescribedData,
    UndescribedCode,
}

/// One of CUDA's own classes. Its members are all of one type.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct GpuClass {
    pub name: String,
    pub member: Builtin,
    pub member_names: &'static [&'static str],
    pub alignment: u64,
}

const NAMES: [(&str, Builtin); 25] = [
    ("void", Builtin::Void),
    ("bool", Builtin::Bool),
    ("char", Builtin::Char),
    ("signed char", Builtin::SignedChar),
    ("unsigned char", Builtin::UnsignedChar),
    ("int8_t", Builtin::Byte { is_signed: true }),
    ("uint8_t", Builtin::Byte { is_signed: false }),
    ("wchar_t", Builtin::WideChar),
    ("char16_t", Builtin::Char16),
    ("char32_t", Builtin::Char32),
    ("short", Builtin::Short),
    ("unsigned short", Builtin::UnsignedShort),
    ("int", Builtin::Int),
    ("unsigned int", Builtin::UnsignedInt),
    ("long", Builtin::Long),
    ("unsigned long", Builtin::UnsignedLong),
    ("long long", Builtin::LongLong),
    ("unsigned long long", Builtin::UnsignedLongLong),
    ("__int128", Builtin::Int128),
    ("unsigned __int128", Builtin::UnsignedInt128),
    ("float", Builtin::Float),
    ("double", Builtin::Double),
    ("long double", Builtin::LongDouble),
    ("<data variable, no debug info>", Builtin::UndescribedData),
    ("<text variable, no debug info>", Builtin::UndescribedCode),
];

impl Builtin {
    /// The type that a demangler spells so.
    pub fn named(name: &str) -> Option<Self> {
        let scalar = NAMES.iter().find(|(known, _)| *known == name).map(|&(_, builtin)| builtin);
        scalar.filter(|scalar| !matches!(scalar, Self::Byte { .. })).or_else(|| GpuClass::named(name).map(Self::Class))
    }

    pub fn name(self) -> String {
        match (self, NAMES.iter().find(|(_, builtin)| *builtin == self)) {
            (_, Some((name, _))) => (*name).to_owned(),
            (Self::Class(class), _) => class.name.clone(),
            _ => format!("<{} bytes>", self.size().unwrap_or(0)),
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Void => Kind::Void,
            Self::Bool => Kind::Bool,
            Self::Char | Self::SignedChar | Self::UnsignedChar => Kind::Character,
            Self::WideChar | Self::Char16 | Self::Char32 => Kind::Character,
            Self::Short | Self::Int | Self::Long | Self::LongLong | Self::Int128 => Kind::Integer,
            Self::UnsignedShort | Self::UnsignedInt | Self::UnsignedLong => Kind::Integer,
            Self::UnsignedLongLong | Self::UnsignedInt128 | Self::Byte { .. } => Kind::Integer,
            Self::Float | Self::Double | Self::LongDouble => Kind::Float,
            Self::Class(_) => Kind::Record,
            Self::Opaque(_) | Self::UndescribedData => Kind::Opaque,
            Self::UndescribedCode => Kind::Function,
        }
    }

    pub fn size(self) -> Option<u64> {
        match self {
            Self::Void | Self::UndescribedData | Self::UndescribedCode => None,
            Self::Bool | Self::Char | Self::SignedChar | Self::UnsignedChar | Self::Byte { .. } => Some(1),
            Self::Short | Self::UnsignedShort | Self::Char16 => Some(2),
            Self::Int | Self::UnsignedInt | Self::Float | Self::WideChar | Self::Char32 => Some(4),
            Self::Long | Self::UnsignedLong | Self::LongLong | Self::UnsignedLongLong | Self::Double => Some(8),
            Self::Int128 | Self::UnsignedInt128 | Self::LongDouble => Some(16),
            Self::Class(class) => Some(class.member.size()? * class.member_names.len() as u64),
            Self::Opaque(size) => Some(size),
        }
    }

    pub fn is_signed(self) -> bool {
        let is_signed_character =
            matches!(self, Self::Char | Self::SignedChar | Self::WideChar | Self::Byte { is_signed: true });
        is_signed_character || matches!(self, Self::Short | Self::Int | Self::Long | Self::LongLong | Self::Int128)
    }

    /// What a character's literals start with.
    pub(super) fn character_prefix(self) -> Option<&'static str> {
        match self {
            Self::WideChar => Some("L"),
            Self::Char16 => Some("u"),
            Self::Char32 => Some("U"),
            _ => (self.kind() == Kind::Character).then_some(""),
        }
    }
}
