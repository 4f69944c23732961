//! Types and locations to typed values, and those to a lazy tree, of which text is one rendering.
//! It knows no library's types.

mod characters;
mod declared;
mod derived;
mod dialect;
mod floats;
mod format;
mod member_names;
mod members;
mod node;
mod object;
mod scalars;
mod search;
mod statics;
mod text;
mod tree;
mod types;
mod variables;
mod view;

pub use floats::{FloatFormat, float_text};
pub use format::Format;
pub use member_names::Ambiguous;
pub use members::Role;
pub use node::{Form, Invalid, Label, Placeholder};
pub use object::Value;
pub use search::{Reach, Search};
pub use statics::{StaticVariable, distinct, pick_statics};
pub use types::{Builtin, Kind, Type, TypeName};
pub use variables::{frame_variables, implicit_objects, kernel_parameters};
pub use view::{Child, Children, Elements, Entry, Inner, Printer, PrinterIndex, Printers, View};

// Shims for `report/`. Nothing else uses what follows.

pub use crate::query::{Scope, static_variables};

pub fn evaluate<'p>(
    expression: &str,
    scope: &Scope<'_, 'p>,
    format: Format,
) -> crate::error::Result<(Child<'p>, Vec<crate::warning::Warning>)> {
    use crate::query::{Answer, Doubt, Outcome};
    let Answer { outcome, doubts } = crate::query::ask(expression, scope, format).map_err(crate::Error::new)?;
    let warning = |doubt| {
        crate::warning::Code::DoubtfulName.warning(match doubt {
            Doubt::CallersLocal { name, frame, inner_frame } => format!(
                "this `{name}` is frame {frame}'s; frame {inner_frame} has another, which `--frame {inner_frame}` prints"
            ),
            Doubt::DeclaredBelow { name, line } => {
                format!("`{name}` is declared on line {line}, below the frame's, so it may not be set yet")
            }
        })
    };
    let child = match outcome {
        Outcome::Value(value) if !value.ty.is_nameless() => Child::Value(value),
        other => Child::Text(other.one_line(format)),
    };
    Ok((child, doubts.into_iter().map(warning).collect()))
}

pub fn parameter_text(parameter: &crate::stack::KernelParameter, thread: crate::process::Thread<'_>) -> String {
    let format = Format { printers: crate::printers::all(), max_elements: 0 };
    format.one_line(&variables::parameter_value(parameter, thread))
}
