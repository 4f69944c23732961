//! A value as a tree. A node holds what any rendering needs, and nothing of DWARF or printers.
//!
//! Children are read from the dump only when they are asked for. One tree has one allowance of nodes, so a rendering
//! should go depth first, in order: what comes last is then what is elided.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::floats::Float;
use crate::address::Address;
use crate::expr::Missing;

pub enum Node<'p> {
    Missing(Missing),
    Placeholder(Placeholder),
    Scalar(Scalar),
    /// A character array, a string class, or a pointer to characters together with its `address`.
    String {
        address: Option<Symbolic>,
        characters: Characters,
    },
    /// There is no `address` if the compiler removed the reference, and no `target` if it is not followed.
    Reference {
        address: Option<Address>,
        target: Option<Box<Node<'p>>>,
    },
    Record(Record<'p>),
    /// `Some(4)`, `None` or `(1, 2)`, which has no name.
    Tuple {
        name: String,
        items: Option<Items<'p, Subtree<'p>>>,
    },
    /// The variant that an enum holds, if its fields have names.
    Variant {
        name: String,
        fields: Box<Node<'p>>,
    },
    /// The elements of an array, or the children that a printer gives.
    List {
        items: Items<'p, Branch<'p>>,
        one_line: bool,
    },
    /// What a printer says of a value, and what the value holds.
    Summary {
        summary: String,
        content: Option<Box<Node<'p>>>,
    },
}

/// A node that is not yet read.
pub struct Subtree<'p>(Box<dyn FnOnce() -> Node<'p> + 'p>);

impl<'p> Subtree<'p> {
    pub fn new(read: impl FnOnce() -> Node<'p> + 'p) -> Self {
        Self(Box::new(read))
    }

    pub fn node(self) -> Node<'p> {
        (self.0)()
    }
}

pub type Items<'p, T> = Box<dyn Iterator<Item = Item<T>> + 'p>;

pub enum Item<T> {
    Shown(T),
    /// A limit was reached. This is the last item.
    Elided,
}

impl<T> Item<T> {
    pub fn shown(self) -> Option<T> {
        if let Self::Shown(item) = self { Some(item) } else { None }
    }
}

pub struct Record<'p> {
    /// The class's name, if it has bases.
    pub derived_class: Option<String>,
    /// Each with its class's name. A virtual base appears once in a whole object.
    pub bases: Items<'p, (String, Subtree<'p>)>,
    /// `None` if the class declares none.
    pub fields: Option<Items<'p, Field<'p>>>,
}

pub struct Field<'p> {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub is_static: bool,
    pub value: Subtree<'p>,
}

pub enum Branch<'p> {
    Labelled(Label, Subtree<'p>),
    /// `count` equal elements of an array, from index `start` on.
    Run {
        start: Label,
        count: u64,
        value: Subtree<'p>,
    },
    /// An entry of a map.
    Keyed {
        key: Subtree<'p>,
        value: Subtree<'p>,
    },
    /// The links of a container lead no further.
    Broken(Placeholder),
}

/// What a child is called. It is also how an expression selects the child.
#[derive(Clone, PartialEq, Eq)]
pub enum Label {
    /// `real`
    Member(String),
    /// `get()`
    Getter(&'static str),
    /// `[2]` or `[1,0]`
    Index(Vec<i64>),
    /// `["ann"]` or `[contained value]`
    Key(String),
}

/// Stands for a value, or for children, that cannot be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder {
    Missing(Missing),
    Invalid(Invalid),
    /// It lies more than `limits::PRINT_DEPTH` levels deep.
    TooDeep,
    /// No unit defines its class.
    IncompleteType,
    /// It is a static member, and lies inside itself.
    RecursiveStatic,
}

/// What a value holds that no constructed one can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invalid {
    Count(i128),
    /// A `bool` that is neither 0 nor 1.
    Flag(u64),
    /// Of a variant's alternative.
    Index(u64),
    /// An array's number of dimensions.
    Rank(i64),
    Alignment(u64),
    BrokenLinks,
    ContainsItself,
}

pub enum Scalar {
    Bool(bool),
    Signed(i128),
    Unsigned(u128),
    /// The `size` bytes of a scalar, which a format letter asked for.
    Bits {
        bits: u128,
        size: u64,
        radix: Radix,
    },
    Character {
        code: i128,
        glyph: Glyph,
        encoding: Encoding,
    },
    Float(Float),
    Complex(Float, Float),
    /// An enumerator's qualified name.
    Enumerator(String),
    /// The enumerators whose bits are set, and the bits that none has.
    Flags {
        names: Vec<String>,
        unknown: i128,
    },
    Pointer(Symbolic),
    Function {
        type_name: String,
        address: Symbolic,
    },
    MemberPointer(MemberPointer),
    /// The words of `size` bytes whose layout is not known.
    Opaque {
        size: u64,
        words: Vec<u64>,
    },
    /// What a printer worked out, and no type of the program describes.
    Computed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Radix {
    Binary,
    Octal,
    Hexadecimal,
    /// With a digit for every four bits.
    PaddedHexadecimal,
}

pub enum MemberPointer {
    Null,
    Method(Symbolic),
    /// With its slot in the virtual table.
    VirtualMethod(u64),
    /// With its qualified name.
    Field(String),
    /// No field of the class starts there.
    Offset(u64),
}

/// An address, with the symbol that it lies in and its offset there.
pub struct Symbolic {
    pub address: Address,
    pub symbol: Option<(String, u64)>,
}

/// The start of a string, or all of it.
pub struct Characters {
    pub glyphs: Vec<Glyph>,
    pub encoding: Encoding,
    /// Why the character after these cannot be read.
    pub missing: Option<Missing>,
    /// A limit left some out.
    pub is_elided: bool,
}

#[derive(Clone, Copy)]
pub struct Encoding {
    /// Bytes in a code unit.
    pub unit_size: u64,
    /// What a literal starts with, such as `L`.
    pub prefix: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Glyph {
    Character(char),
    /// A code unit that is no part of any character.
    Unit(u32),
}

/// A run of equal elements or characters that is longer than this is shown once, with its length.
pub const REPEAT_THRESHOLD: u64 = 10;

/// The sort of thing that a value turned out to be. A reference has the form of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form {
    /// The compiler kept nothing of it.
    OptimizedOut,
    /// Nothing of it can be shown, for any other reason.
    Missing,
    /// Characters: in an array, behind a pointer, or in a string class.
    String,
    /// A number, an enumerator or a pointer.
    Scalar,
    /// A class, an array, or anything else that a printer describes.
    Aggregate,
}

impl Node<'_> {
    pub fn form(&self) -> Form {
        match self {
            Self::Missing(Missing::OptimizedOut) => Form::OptimizedOut,
            Self::Missing(_) | Self::Placeholder(_) => Form::Missing,
            Self::String { address, characters } if characters.is_unreadable() => {
                if address.is_some() {
                    Form::Scalar
                } else {
                    Form::Missing
                }
            }
            Self::String { .. } => Form::String,
            Self::Reference { target: Some(target), .. } => target.form(),
            Self::Scalar(_) | Self::Reference { target: None, .. } => Form::Scalar,
            Self::Record(_) | Self::Tuple { .. } | Self::Variant { .. } | Self::List { .. } | Self::Summary { .. } => {
                Form::Aggregate
            }
        }
    }
}

impl Glyph {
    pub fn or_replacement(self) -> char {
        if let Self::Character(character) = self { character } else { char::REPLACEMENT_CHARACTER }
    }
}

impl Characters {
    /// Up to the first NUL.
    pub fn text(&self) -> String {
        self.glyphs.iter().map(|glyph| glyph.or_replacement()).take_while(|&character| character != '\0').collect()
    }

    /// Whether even the first character is missing.
    pub fn is_unreadable(&self) -> bool {
        self.glyphs.is_empty() && self.missing.is_some()
    }
}

impl From<Characters> for Node<'_> {
    fn from(characters: Characters) -> Self {
        match characters.missing {
            Some(why) if characters.is_unreadable() && !characters.is_elided => Self::Missing(why),
            _ => Self::String { address: None, characters },
        }
    }
}

impl From<Placeholder> for Node<'_> {
    fn from(placeholder: Placeholder) -> Self {
        if let Placeholder::Missing(why) = placeholder { Self::Missing(why) } else { Self::Placeholder(placeholder) }
    }
}

impl From<Missing> for Placeholder {
    fn from(why: Missing) -> Self {
        Self::Missing(why)
    }
}

impl From<Invalid> for Placeholder {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid)
    }
}

impl From<Address> for Symbolic {
    fn from(address: Address) -> Self {
        Self { address, symbol: None }
    }
}

impl From<&str> for Label {
    fn from(name: &str) -> Self {
        Self::Member(name.to_owned())
    }
}
