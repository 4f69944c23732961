//! Quoted source, as plain data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Consecutive lines of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Excerpt {
    /// The number of the first line.
    pub first_line: u32,
    /// The lines.
    pub lines: Vec<String>,
    /// How many earlier lines of the function have the same text as the last of these.
    #[serde(default)]
    pub repeats: u32,
}
