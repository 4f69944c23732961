//! What a thread waits for, as plain data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a blocked thread waits for, and who has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct WaitsFor {
    /// What it is.
    pub kind: Resource,
    /// A mutex's address, in hex.
    pub address: Option<String>,
    /// The static variable that a mutex is, or is in.
    pub name: Option<String>,
    /// The `id` of the thread that holds it, or that is to end.
    pub holder: String,
    /// The same in words.
    pub text: String,
}

/// Something that only another thread can give up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resource {
    /// A mutex of glibc's, as `std::mutex` is.
    Mutex,
    /// Python's global interpreter lock.
    Gil,
    /// The end of a thread.
    Join,
}
