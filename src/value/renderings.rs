//! The ways to ask for a value: as a tree, or as text.

use super::node::{MemberPointer, Node, Scalar};
use super::text::{self, Rendering};
use super::{Entry, Format, Kind, Value, tree};
use crate::expr::Missing;
use crate::limits;

impl Node<'_> {
    pub fn one_line(self) -> String {
        text::one_line(self)
    }
}

impl Format {
    /// The root of the value's tree, from which every rendering is made.
    pub fn tree<'p>(self, value: &Value<'p>) -> Node<'p> {
        tree::root(value, self)
    }

    pub fn one_line(self, value: &Value<'_>) -> String {
        self.tree(value).one_line()
    }

    /// Every rendering from one reading. Its `pretty` is what GDB's `print` writes after `$1 = `.
    pub fn rendering(self, value: &Value<'_>, with_children: bool) -> Rendering {
        let root = self.tree(value);
        let prefix = if self.names_type(value, &root) { format!("({}) ", value.type_text()) } else { String::new() };
        text::render(root, prefix, with_children)
    }

    /// An address says little alone, so GDB puts its type in front.
    fn names_type(self, value: &Value<'_>, root: &Node<'_>) -> bool {
        let is_there = || !matches!(value.loss(), Some(Missing::OptimizedOut | Missing::NotInDump));
        match value.ty.kind() {
            Kind::Pointer if self.letter.is_some() || value.ty.is_from_mangled() => false,
            Kind::Pointer => (!value.ty.is_plain_string() || value.type_text().starts_with('@')) && is_there(),
            Kind::Reference => is_there() && self.printers.view(value).is_none(),
            _ => matches!(root, Node::Scalar(Scalar::MemberPointer(MemberPointer::Method(_)))),
        }
    }

    /// What selects an entry in an expression.
    pub fn key(self, position: usize, entry: &Entry<'_>) -> String {
        match &entry.key {
            Some(key) if key.ty.kind() == Kind::Character => key.integer().unwrap_or_default().to_string(),
            // Whatever `--max-elements` says, since `print` finds an entry by this text.
            Some(key) => Self { max_elements: limits::STRING_BYTES, ..self }.one_line(key),
            None => position.to_string(),
        }
    }
}
