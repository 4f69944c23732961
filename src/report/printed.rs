//! The answers of `print`, as plain data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Form, Part, SCHEMA, ThreadRange, Warning};
use crate::value::Rendering;

/// The value of one expression.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct PrintedValue {
    /// The version of the format.
    pub schema: u32,
    /// The expression, as it was given.
    pub expression: String,
    /// The value's type.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The value on one line.
    pub value: String,
    /// The value on several lines, as GDB prints it.
    pub text: String,
    /// What sort of thing the value is. It is null with an `error`.
    pub form: Option<Form>,
    /// The number, truth value, string, enumerator or address that it is, as in a child.
    pub data: Json,
    /// Its members, bases, elements or entries, each with its own.
    pub children: Vec<Part>,
    /// Whether a limit left out some of its children or characters.
    pub elided: bool,
    /// With a range of threads, one for each distinct value. The fields above are then those of the first thread that has one.
    pub rows: Vec<ValueRow>,
    /// The rows that `--max-elements` left out.
    pub rows_left_out: usize,
    /// Among several expressions, why this one has no value.
    pub error: Option<String>,
    /// Everything that is missing, mismatched or guessed.
    pub warnings: Vec<Warning>,
}

impl PrintedValue {
    pub(super) fn new(expression: &str, type_name: String, rendering: Rendering, warnings: Vec<Warning>) -> Self {
        let Rendering { pretty: text, root: Part { value, form, data, children, elided, .. } } = rendering;
        let (expression, form) = (expression.to_owned(), Some(form));
        Self {
            schema: SCHEMA,
            expression,
            type_name,
            value,
            text,
            form,
            data,
            children,
            elided,
            warnings,
            ..Self::default()
        }
    }

    pub(crate) fn failed(expression: &str, error: String) -> Self {
        Self { schema: SCHEMA, expression: expression.to_owned(), error: Some(error), ..Self::default() }
    }
}

/// The threads in which an expression has one value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct ValueRow {
    /// The value on one line. It is null with an `error`.
    pub value: Option<String>,
    /// The number, truth value, string, enumerator or address that it is, as in a child.
    pub data: Json,
    /// Why the expression has no value in these threads.
    pub error: Option<String>,
    /// The number of threads.
    pub count: u64,
    /// The `id` of the first.
    pub thread: String,
    /// The GPU threads whose places in their launch are known.
    pub ranges: Vec<ThreadRange>,
    /// Their launch, where the dump holds several.
    pub grid: Option<u64>,
    /// The `id` of every other thread.
    pub threads: Vec<String>,
    /// Whether they are lanes that their AMD wave had masked off, so that their variables may be stale.
    pub inactive: bool,
}

/// The values of several expressions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PrintedList {
    /// The version of the format.
    pub schema: u32,
    /// In the order of the expressions.
    pub values: Vec<PrintedValue>,
}
