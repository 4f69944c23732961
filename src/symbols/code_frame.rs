//! What the debug info says of one address.

use super::dwarf::{FunctionScope, SourceLine};

/// One function at an address: a real one, or a call inlined into it.
#[derive(Clone, Default)]
pub struct CodeFrame<'a> {
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    pub inlined: bool,
    pub scope: Option<FunctionScope<'a>>,
}
