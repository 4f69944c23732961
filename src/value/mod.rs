//! Types and locations to typed values, and those to a lazy tree, of which text is one rendering.
//! It knows no library's types.

mod characters;
mod declared;
mod derived;
mod dialect;
mod floats;
mod format;
mod layout;
mod letters;
mod member_names;
mod members;
pub mod node;
mod object;
mod part;
mod renderings;
mod scalars;
mod search;
mod shape;
mod statics;
mod text;
mod tree;
mod types;
mod variables;
mod variants;
mod view;

pub use floats::{Float, FloatFormat, FloatOperation};
pub use format::Format;
pub use letters::Letter;
pub use member_names::Ambiguous;
pub use members::Role;
pub use node::{Form, Invalid, Label, Placeholder};
pub use object::Value;
pub use part::Part;
pub use scalars::NumberLayout;
pub use search::{Reach, Search};
pub use statics::{StaticVariable, distinct, pick_statics};
pub use text::Rendering;
pub use types::{Builtin, Kind, MOST_ARRAYS, Type, TypeName};
pub use variables::{Variable, frame_variables, frame_variables_like, implicit_objects, kernel_parameters};
pub use view::{
    Child, Children, Dereferenced, Elements, Entry, Inner, Printer, PrinterIndex, Printers, RUST_SLICE, RUST_STR, View,
};
