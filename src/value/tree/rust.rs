//! The nodes of Rust's enums and tuples, which are written as its source does.

use std::rc::Rc;

use super::Cursor;
use crate::symbols::dwarf::Language;
use crate::value::node::Node;
use crate::value::{Placeholder, Value};

impl<'p> Cursor<'p> {
    /// `None` for a struct with named fields, and for the records of other languages.
    pub(super) fn rust_record(&self, value: &Value<'p>) -> Option<Node<'p>> {
        if value.ty.language() != Language::Rust {
            return None;
        }
        Some(match value.rust_variant() {
            None => self.tuple(value)?,
            Some(Err(placeholder)) => placeholder.into(),
            Some(Ok(_)) if self.is_spent() => Placeholder::TooDeep.into(),
            Some(Ok(variant)) => self.tuple(&variant).unwrap_or_else(|| Node::Variant {
                name: bare_name(&variant),
                fields: Box::new(self.plain_record(&variant, Rc::default())),
            }),
        })
    }

    /// Its fields are called `__0`, `__1` and so on.
    fn tuple(&self, value: &Value<'p>) -> Option<Node<'p>> {
        let fields = value.ty.members();
        if !fields.iter().enumerate().all(|(position, field)| field.name == format!("__{position}")) {
            return None;
        }
        let (name, inner, object) = (bare_name(value), self.deeper(), value.clone());
        let has_fields = !fields.is_empty();
        let items = self.limited(fields.into_iter(), usize::MAX, move |field| inner.part(object.of_member(&field)));
        Some(Node::Tuple { name, items: has_fields.then_some(items) })
    }
}

/// Without its path and arguments. A plain tuple has none.
fn bare_name(value: &Value<'_>) -> String {
    let name = value.ty.entry().and_then(|entry| entry.name()).unwrap_or_default();
    name.split(['<', '(']).next().unwrap_or_default().to_owned()
}
