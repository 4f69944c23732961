//! Memory that a sanitizer found leaked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Blocks that one stack allocated and that nothing points to any more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Leak {
    /// Their size in all.
    pub bytes: u64,
    /// Their number.
    pub blocks: u64,
    /// The two innermost frames of that stack that are the program's own, or if none is, any two.
    pub allocated: Vec<AllocatingFrame>,
}

/// A function on the stack of an allocation. What is not known is null.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct AllocatingFrame {
    /// The qualified name, without parameters.
    pub function: Option<String>,
    /// The source file, as the debug info names it.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
    /// The file name of the image that holds the call.
    pub module: Option<String>,
    /// An address inside the call in that file, in hex.
    pub offset: Option<String>,
}
