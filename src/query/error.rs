//! Why an expression has no value, and where in it that shows.

use std::ops::Range;

use crate::limits;
use crate::value::{Ambiguous, MOST_ARRAYS};

/// Bytes of an expression's source text.
pub type Span = Range<usize>;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct Error {
    /// Boxed, because each level of the parser and the evaluator keeps several results on the stack.
    pub problem: Box<Problem>,
    pub span: Span,
}

/// `ty` is a type's name, and `value` a value's text on one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("expected {0}")]
    Expected(Wanted),
    #[error("nothing closes this")]
    Unclosed,
    #[error("this is no number that C++ can hold")]
    BadNumber,
    #[error("a string can only be a map's key, as in ages[\"ann\"]; a name with odd characters goes in single quotes")]
    StringLiteral,
    #[error("the formats are /x, /z, /o, /t, /d, /u, /c, /a, /f and /s, and /r for no printers")]
    UnknownFormat,
    #[error("a dump cannot be changed; == compares")]
    Assignment,
    #[error("no function is run; write out what it computes")]
    Call,
    #[error("only the program's code can work out this iterator's elements; print the iterator, or `*it.base`")]
    ComputedElement,
    #[error("an iterator's elements need not lie in a row; print it[0], it[1] and so on, or *&*it@n for the memory")]
    NotInRow,
    #[error("the expression has more than {} operators; shorten it", limits::NESTING)]
    TooManyOperators,
    #[error("no variable `{name}`")]
    NoVariable { name: String },
    #[error("the thread has no register `${name}`; `cudacore show --registers` lists those that it has")]
    NoRegister { name: String },
    #[error(
        "no type `{name}` is built in or in the debug info; give its namespaces too, which nvcc drops from some device types"
    )]
    NoType { name: String },
    #[error("`{name}` is a type; `ptype/o {name}` shows its layout")]
    TypeAsValue { name: String },
    #[error("a function's type cannot be written; use void *")]
    FunctionType,
    #[error("a type can have {MOST_ARRAYS} levels of array here")]
    TooManyArrays,
    #[error("`{}` is ambiguous; write one of {}", .0.name, first_few(&.0.choices))]
    Ambiguous(Ambiguous),
    #[error("several symbols are called `{name}`; write the address of one: {}", first_few(.addresses))]
    SeveralSymbols { name: String, addresses: Vec<String> },
    #[error("no debug info gives this a type; cast it to the one that it was declared with, as in {example}")]
    NeedsCast { example: String },
    /// An operator follows a placeholder, or text that a printer worked out.
    #[error("`{value}` has no parts; end the expression there")]
    NoParts { value: String },
    #[error("the value is not in memory, so it has no address")]
    NoAddress,
    #[error("a `{ty}` that holds {value} points to no value; print it without * or ->, or cast it")]
    NoTarget { ty: String, value: String },
    #[error("`{ty}` has no member `{name}`; print the whole value to see its members")]
    NoMember { ty: String, name: String },
    #[error("`{ty}` has no element [{subscript}]; {why}")]
    NoElement { ty: String, subscript: String, why: NoElement },
    #[error("this has the type `{ty}`, and {wanted} is needed")]
    WrongOperand { ty: String, wanted: Wanted },
    #[error("the size of `{ty}` is not known; cast the pointer to a known type, such as char *")]
    UnknownSize { ty: String },
    #[error("this divides by zero")]
    DivisionByZero,
    #[error("C++ gives no value to a shift by {count} of a number of {bits} bits; cast that to a wider type")]
    ShiftTooFar { count: i128, bits: u32 },
    #[error("{value} does not fit `{ty}`, so C++ gives it no value")]
    OutOfRange { value: String, ty: String },
    #[error("the count is {count}; give one from 1 to {}", u32::MAX)]
    BadCount { count: i128 },
    #[error("`{left}` and `{right}` have no distance; cast both to char *")]
    NoDistance { left: String, right: String },
    #[error("`{from}` cannot be cast to `{to}`; to read its memory as one, cast its address")]
    BadCast { from: String, to: String },
    #[error("it has {size} bytes, and `{ty}` needs more")]
    TooSmall { size: u64, ty: String },
    #[error("an address space goes with what the outermost pointer points to, as in (@shared float *)")]
    MisplacedStorage,
    #[error("only a GPU thread has that address space; choose one with --thread")]
    NoStorage,
    #[error("{address} does not lie in that address space; leave the space out")]
    OutsideStorage { address: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Wanted {
    #[error("`{0}`")]
    Token(&'static str),
    #[error("a name, a number or `(`")]
    Operand,
    #[error("an operator or the end; each expression is an argument of its own")]
    Operator,
    #[error("a name")]
    Name,
    #[error("an array's length as a plain number")]
    Length,
    #[error("one of @shared, @local, @global, @generic, @constant and @parameter")]
    Storage,
    #[error("one index")]
    OneIndex,
    #[error("a number")]
    Number,
    #[error("an integer")]
    Integer,
    #[error("a number or a pointer")]
    Scalar,
    #[error("a pointer to a class with virtual functions")]
    Polymorphic,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoElement {
    #[error("it has {length}")]
    PastEnd { length: u64 },
    #[error("its shape is {shape:?}")]
    OutsideShape { shape: Vec<u64> },
    /// Each dimension's first index, and its last where that is known.
    #[error("its bounds are ({})", bounds_text(.0))]
    OutsideBounds(Vec<(i64, Option<i64>)>),
    #[error("the size of its elements is not known, so cast it, as in ((float *)pointer)[2]")]
    UnknownSize,
    #[error("print the whole value to see its elements")]
    NotFound,
}

impl Problem {
    pub(super) fn at(self, span: &Span) -> Error {
        Error { problem: Box::new(self), span: span.clone() }
    }
}

fn bounds_text(bounds: &[(i64, Option<i64>)]) -> String {
    let text = |(lower, upper): &(i64, Option<i64>)| {
        format!("{lower}:{}", upper.map_or("*".to_owned(), |upper| upper.to_string()))
    };
    bounds.iter().map(text).collect::<Vec<_>>().join(",")
}

fn first_few(choices: &[String]) -> String {
    const SHOWN: usize = 4;
    let more = if choices.len() > SHOWN { ", ..." } else { "" };
    choices[..choices.len().min(SHOWN)].join(", ") + more
}
