//! The expression language of `print`: parser, syntax tree, evaluator.

mod error;
mod evaluate;
mod parse;
pub mod python;
mod scope;
mod static_names;
mod syntax;
mod viewpoint;

pub use error::Error;
pub use evaluate::{Answer, Outcome};
pub use scope::{Doubt, Scope};
pub use static_names::static_variables;

use crate::value::Format;

/// Parses an expression and evaluates it. `format` supplies the printers, and the text of map keys.
pub fn ask<'p>(source: &str, scope: &Scope<'_, 'p>, format: Format) -> Result<Answer<'p>, Error> {
    evaluate::evaluate(&parse::parse(source)?, source, scope, format)
}
