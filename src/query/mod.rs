//! The expression language of `print`: parser, syntax tree, evaluator.

mod declared_parameters;
mod doubt;
mod error;
mod evaluate;
mod kernel_names;
mod lookups;
mod parse;
pub mod python;
mod registers;
mod scope;
mod static_names;
mod symbol_names;
mod syntax;
mod type_names;
mod viewpoint;

pub use doubt::Doubt;
pub use error::{Error, Problem};
pub use evaluate::{Answer, Outcome};
pub use lookups::Lookups;
pub use parse::is_format;
pub use scope::Scope;
pub use static_names::static_variables;

use crate::value::Format;
use evaluate::Evaluator;

/// Parses a question and answers it. `format` supplies the printers, and the text of map keys.
pub fn ask<'p>(source: &str, scope: &Scope<'_, 'p>, format: Format) -> Result<Answer<'p>, Error> {
    let evaluator = Evaluator::new(source, scope, format);
    evaluator.answer(&parse::parse(source, &evaluator)?)
}
