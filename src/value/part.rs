//! A value's children as plain data, for scripts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::node::{Form, Label, Node, Scalar};

/// A member, base, element or entry of a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Part {
    /// A member's or base's name, an element's index, a list of indices, or an entry's key.
    pub key: Json,
    /// Its value on one line.
    pub value: String,
    /// What sort of thing the value is.
    pub form: Form,
    /// The number, truth value, string, enumerator or address that it is. It is null for anything else, and for a
    /// number that JSON cannot hold.
    pub data: Json,
    /// It is there if the part stands for so many equal elements, from its index on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<u64>,
    /// They are there if it has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Part>,
    /// It is there if a limit left out some of its children or characters.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub elided: bool,
}

impl Part {
    pub(crate) fn new(key: Json, form: Form, data: Json) -> Self {
        Self { key, value: String::new(), form, data, repeats: None, children: Vec::new(), elided: false }
    }

    pub(crate) fn of_text(value: String, form: Form) -> Self {
        let data = value.parse().map_or(Json::Null, Json::Number);
        Self { value, ..Self::new(Json::Null, form, data) }
    }
}

impl Label {
    pub(super) fn key(&self) -> Json {
        match self {
            Self::Index(indices) if indices.len() == 1 => indices[0].into(),
            Self::Index(indices) => indices[..].into(),
            Self::Member(name) | Self::Key(name) => name.as_str().into(),
            Self::Getter(name) => (*name).into(),
        }
    }
}

impl Node<'_> {
    pub(super) fn data(&self) -> Json {
        match self {
            Self::Scalar(scalar) => scalar.data(),
            Self::String { address, characters } if characters.is_unreadable() => {
                address.as_ref().map(|symbolic| symbolic.address.to_string()).into()
            }
            Self::String { characters, .. } => {
                let text: String = characters.glyphs.iter().map(|glyph| glyph.or_replacement()).collect();
                text.trim_end_matches('\0').into()
            }
            Self::Reference { target: Some(target), .. } => target.data(),
            Self::Reference { address, .. } => address.map(|address| address.to_string()).into(),
            Self::Summary { content: Some(content), .. } if content.form() == Form::String => content.data(),
            _ => Json::Null,
        }
    }
}

impl Scalar {
    fn data(&self) -> Json {
        match self {
            Self::Bool(truth) => (*truth).into(),
            Self::Signed(number) | Self::Character { code: number, .. } => i64::try_from(*number).ok().into(),
            Self::Unsigned(bits) | Self::Bits { bits, .. } => u64::try_from(*bits).ok().into(),
            Self::Float(number) => number.to_f64().into(),
            Self::Complex(real, imaginary) => [real.to_f64(), imaginary.to_f64()].into(),
            Self::Enumerator(name) => name.as_str().into(),
            Self::Flags { names, unknown: 0 } => names[..].into(),
            Self::Pointer(symbolic) | Self::Function { address: symbolic, .. } => symbolic.address.to_string().into(),
            Self::Opaque { words, .. } => words.iter().map(|word| format!("{word:#x}")).collect(),
            Self::Computed(text) => text.parse().map_or(Json::Null, Json::Number),
            Self::Flags { .. } | Self::MemberPointer(_) => Json::Null,
        }
    }
}
