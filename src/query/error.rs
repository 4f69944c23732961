//! Why an expression has no value, and where in it that shows.

use std::ops::Range;

use crate::limits;
use crate::process::ThreadId;
use crate::value::Ambiguous;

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

const GRAMMAR: &str = "it can have names, a::b, .member, ->member, [index], * and &";

/// `ty` is a type's name, and `value` a value's text on one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("the expression ends too soon; {GRAMMAR}")]
    EndsTooSoon,
    #[error("the expression cannot be read at `{rest}`; {GRAMMAR}")]
    Unreadable { rest: String },
    #[error("the expression has more than {} operators; shorten it", limits::NESTING)]
    TooManyOperators,
    #[error(
        "no variable `{name}` in {}thread {thread} or among the globals; `cudacore show --locals` lists the names",
        .frame.map_or(String::new(), |frame| format!("frame {frame} of "))
    )]
    NoVariable { name: String, thread: ThreadId, frame: Option<usize> },
    #[error("`{}` is ambiguous; write one of {}", .0.name, first_few(&.0.choices))]
    Ambiguous(Ambiguous),
    /// An operator follows a placeholder, or text that a printer worked out.
    #[error("`{value}` has no parts; end the expression there")]
    NoParts { value: String },
    #[error("the value is not in memory, so it has no address; print it without &")]
    NoAddress,
    #[error("a `{ty}` that holds {value} points to no value; print it without * or ->")]
    NoTarget { ty: String, value: String },
    #[error("`{ty}` has no member `{name}`; print the whole value to see its members")]
    NoMember { ty: String, name: String },
    #[error("the index `{index}` is {value}; give a number")]
    IndexIsNoNumber { index: String, value: String },
    #[error("`{ty}` has no element [{subscript}]; {why}")]
    NoElement { ty: String, subscript: String, why: NoElement },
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
    #[error("the size of its elements is not known")]
    UnknownSize,
    #[error("print the whole value to see its elements")]
    NotFound,
}

impl Problem {
    pub(super) fn at(self, span: &Span) -> Error {
        Error { problem: Box::new(self), span: span.clone() }
    }
}

impl Error {
    /// The grammar does not allow what is at `span`, or wants more there.
    pub(super) fn syntax(source: &str, span: &Span) -> Self {
        match source[span.clone()].trim() {
            "" => Problem::EndsTooSoon.at(span),
            rest => Problem::Unreadable { rest: rest.to_owned() }.at(span),
        }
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
