//! The syntax tree of an expression.
//!
//! The parser builds none deeper than `limits::NESTING`, so a tree can be walked and dropped by recursion.

use super::error::{Result, Span};

#[derive(Debug, PartialEq, Eq)]
pub struct Expression {
    pub kind: ExpressionKind,
    /// With the parentheses around it, if it has any.
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ExpressionKind {
    /// A number or a character. Only an index can be one.
    Integer(u64),
    /// `a::b<int>`, in its canonical spelling, or whatever stands in quotes.
    Name(String),
    /// `'file.cpp'::name`
    NameInFile { file: String, name: String },
    /// `*operand`
    Dereference(Box<Expression>),
    /// `&operand`
    AddressOf(Box<Expression>),
    /// `operand.a->b[2]`. The steps are a list, so that a long walk along `->next` adds no depth.
    Postfix { operand: Box<Expression>, steps: Vec<Step> },
}

#[derive(Debug, PartialEq, Eq)]
pub struct Step {
    pub kind: StepKind,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub enum StepKind {
    /// `.name`, `%name` or `->name`
    Member {
        name: String,
        is_arrow: bool,
        /// If `()` follows, as in `.get()`: from there to the end of the text, or of the enclosing subscript.
        call: Option<Span>,
    },
    Subscript(Subscript),
    /// `(2, 3)`, as Fortran writes indices.
    Parenthesized(Subscript),
}

/// What stands between `[` and `]`. Only the container tells whether that is indices or a key.
#[derive(Debug, PartialEq, Eq)]
pub struct Subscript {
    /// A map's entry is found by comparing this with the printed text of its key.
    pub text: Span,
    /// The text as indices with commas between them. A key need not be an expression, so an error here counts only
    /// once an index is needed.
    pub indices: Result<Vec<Expression>>,
    pub repeated_key: Option<RepeatedKey>,
}

/// The text of a subscript such as `[7#2]`, taken as the second entry with the key `7`.
#[derive(Debug, PartialEq, Eq)]
pub struct RepeatedKey {
    pub text: Span,
    /// The key, if it is an expression.
    pub index: Option<Box<Expression>>,
    /// Counted from 1.
    pub ordinal: usize,
}

/// `#` numbers the namesakes of a variable.
pub fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$' | '#')
}
