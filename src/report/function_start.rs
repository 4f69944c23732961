//! What finds a line again in another build, where there is no source to compare.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::digest::hashed;
use crate::stack::Stack;
use crate::symbols::plain_name;
use crate::value::Type;

/// Where a function starts. A lambda or a nested function has none, since nothing tells it from its siblings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FunctionStart {
    /// Its first line.
    pub line: u32,
    /// A hash that tells it from other functions of its name: of its parameters' types, or of a Python function's layout.
    pub key: String,
}

impl FunctionStart {
    pub(super) fn of(stack: &Stack<'_>, index: usize) -> Option<Self> {
        if let Some(code) = stack.python_code(index) {
            // Baselines store the key, so it must not rest on `Debug`.
            let layout = code.layout().map(|(end, line)| format!("{end} {}", line.map_or(-1, i64::from)));
            let key = hashed([code.qualified_name.clone()].into_iter().chain(layout));
            return (!code.qualified_name.contains('<')).then_some(Self { line: code.first_line, key });
        }
        let frame = &stack.frames[index];
        frame.function.as_ref().filter(|name| !plain_name(name).contains("{lambda}"))?;
        let (process, image) = (stack.thread.process, frame.image?);
        let types = frame.parameters().map(|it| Type::new(process, image, it.type_die()).name().whole);
        Some(Self { line: stack.source_place(index)?.first_line_of_function()?, key: hashed(types) })
    }
}
