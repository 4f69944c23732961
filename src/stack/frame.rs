//! One function on a stack.

use std::sync::Arc;

use gimli::constants as dw;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::code::trap_message;
use super::roles::{Role, Routine, Wait};
use crate::address::CodeAddress;
use crate::process::Image;
use crate::python::{Activation, Code};
use crate::symbols::dwarf::{Die, FunctionScope, SourceLine};

/// What runs a frame's code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FrameKind {
    /// A CPU or a GPU.
    #[default]
    Native,
    /// CPython.
    Python,
}

/// What is lost of a function whose code an identical one shares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fold {
    /// Nothing tells it from these others.
    OneOf(Vec<String>),
    /// Only this other function's line is known.
    LineOf(String, SourceLine),
}

#[derive(Clone, Default)]
pub struct Frame<'p> {
    /// Its position in `Stack::calls`. Inlining gives one call several frames.
    pub call: usize,
    pub kind: FrameKind,
    pub image: Option<&'p Image>,
    pub function: Option<String>,
    /// What follows the name if it is the body of one of that function's OpenMP regions.
    pub region: Option<String>,
    pub fold: Option<Fold>,
    pub source: Option<SourceLine>,
    pub inlined: bool,
    pub scope: Option<FunctionScope<'p>>,
    /// It is the program's own code, and not a runtime's or a system header's.
    pub own: bool,
    pub role: Role,
    /// Which of the runtimes' well-known functions it is.
    pub routine: Option<Routine>,
    pub wait: Option<Wait>,
    pub python: Option<Activation>,
    /// That of a Python frame in a record.
    pub recorded_code: Option<Arc<Code>>,
    /// The name under which Python knows the function that this frame dispatches to.
    pub binding: Option<String>,
    /// The PyTorch operator that it starts.
    pub operator: Option<String>,
}

impl Frame<'_> {
    pub fn is_declared_noreturn(&self) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.function.inherited_flag(dw::DW_AT_noreturn))
    }

    pub fn parameters(&self) -> impl Iterator<Item = Die<'_>> {
        let variables = self.scope.iter().flat_map(|scope| scope.function.variables());
        variables.filter(|die| die.tag() == dw::DW_TAG_formal_parameter)
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        self.parameters().any(|die| die.name().as_deref() == Some(name))
    }

    /// The other functions that it may be.
    pub fn alternatives(&self) -> &[String] {
        if let Some(Fold::OneOf(others)) = &self.fold { others } else { &[] }
    }

    /// The category and message, if this is clang's frame for a trap.
    pub fn trap_message(&self) -> Option<(&str, &str)> {
        trap_message(self.function.as_ref()?)
    }

    /// Whether its unit describes only lines and functions, as with `-g1` or `-gline-tables-only`.
    pub fn has_only_lines(&self, pc: CodeAddress) -> bool {
        let has_types = || {
            let (image, _) = self.image.zip(self.source.as_ref())?;
            let units = image.module()?.dwarf()?.units_at(image.linked(pc.for_lookup()));
            // Under LTO, a function's declaration is in another unit than its code.
            let declared = self.scope.as_ref().and_then(|scope| Some(scope.function.lineage().last()?.unit));
            let unit = declared.or(units.into_iter().flatten().next()).filter(|unit| unit.problem.is_none())?;
            let root = unit.root()?;
            if root.unsigned(dw::DW_AT_language)? == u64::from(dw::DW_LANG_Mips_Assembler.0) {
                return None;
            }
            Some(unit.has_types())
        };
        has_types() == Some(false)
    }
}
