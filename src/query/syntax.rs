//! The syntax tree of a question.
//!
//! The parser builds none deeper than `limits::NESTING`, so a tree can be walked and dropped by recursion.

use super::error::{Result, Span};
use crate::process::Storage;
use crate::value::{Builtin, Letter};

#[derive(Debug, PartialEq, Eq)]
pub enum Question {
    /// `/x expression`
    Value { expression: Expression, letter: Option<Letter>, is_raw: bool },
    /// `whatis subject`
    Type(Subject),
    /// `ptype/o subject`
    Layout(Subject),
}

/// What `sizeof` and its kin ask about.
#[derive(Debug, PartialEq, Eq)]
pub enum Subject {
    Type(TypeName),
    Expression(Box<Expression>),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Expression {
    pub kind: ExpressionKind,
    /// With the parentheses around it, if it has any.
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ExpressionKind {
    /// An integer, a character or a truth value.
    Integer(Builtin, u64),
    /// With its digits, which the target's `long double` gives their value.
    Float(Builtin, String),
    NullPointer,
    /// `a::b<int>`, in its canonical spelling, or whatever stands in quotes.
    Name(String),
    /// `'file.cpp'::name`
    NameInFile {
        file: String,
        name: String,
    },
    /// `$rip`, without the `$`
    Register(String),
    Unary(Unary, Box<Expression>),
    /// `*operand`
    Dereference(Box<Expression>),
    /// `&operand`
    AddressOf(Box<Expression>),
    /// With the operator's own span.
    Binary(Binary, Span, Box<[Expression; 2]>),
    /// `a ? b : c`
    Conditional(Box<[Expression; 3]>),
    Cast(Cast, TypeName, Box<Expression>),
    SizeOf(Subject),
    AlignOf(Subject),
    /// `operand.a->b[2]`. The steps are a list, so that a long walk along `->next` adds no depth.
    Postfix {
        operand: Box<Expression>,
        steps: Vec<Step>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Arithmetic(Arithmetic),
    /// It holds for these orders of its operands. A NaN has no order, for which only `!=` holds.
    Comparison {
        less: bool,
        equal: bool,
        greater: bool,
    },
    And,
    Or,
    /// `first@count`
    Repeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    /// `(T) x`, `T(x)`, `static_cast` and `const_cast`
    Plain,
    Reinterpret,
    Dynamic,
    /// `{T} address`
    At,
}

/// `const @shared float (*)[4]`
#[derive(Debug, PartialEq, Eq)]
pub struct TypeName {
    /// In its canonical spelling.
    pub base: String,
    /// `struct`, `class`, `union` or `enum` stands before it.
    pub is_tagged: bool,
    pub is_const: bool,
    /// From the base outward.
    pub derivations: Vec<Derivation>,
    /// The memory that is named, and how many of the derivations come before that.
    pub storage: Option<(Storage, usize)>,
    pub is_reference: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derivation {
    Pointer,
    Array(Option<u32>),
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
        /// The `()` that follows, as in `.get()`.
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
