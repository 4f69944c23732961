//! How sure a verdict is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How sure a blame is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Certainty {
    /// The dump shows it.
    Proven,
    /// It is the likely reading of the dump.
    Inferred,
    /// The dump cannot tell.
    #[default]
    Unknown,
}

impl Certainty {
    pub(crate) fn at_most_inferred(self) -> Self {
        if self == Self::Proven { Self::Inferred } else { self }
    }
}
