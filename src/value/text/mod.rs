//! Renders a value's tree as GDB does with `print array-indexes` on.

mod decimals;
mod leaves;
mod quoting;

use std::fmt::{Display, Write};

use serde_json::Value as Json;

use super::Part;
use super::node::{Branch, Field, Item, Items, Label, Node, Record, Subtree};

pub struct Rendering {
    /// Each member on a line of its own, as with `print pretty`.
    pub pretty: String,
    /// It has the text on one line.
    pub root: Part,
}

pub fn one_line(root: Node<'_>) -> String {
    let mut writer = Writer::default();
    writer.node(root, 0);
    writer.line
}

/// Reading the tree costs more than writing it, so all renderings are made at once. The pretty one starts with `prefix`.
pub fn render(root: Node<'_>, prefix: String, with_children: bool) -> Rendering {
    let part = Part::new(Json::Null, root.form(), root.data());
    let mut writer = Writer { pretty: Some(prefix), open: with_children.then(|| part.clone()), ..Writer::default() };
    writer.node(root, 0);
    let root = Part { value: writer.line, ..writer.open.unwrap_or(part) };
    Rendering { pretty: writer.pretty.unwrap_or_default(), root }
}

#[derive(Default)]
struct Writer {
    line: String,
    pretty: Option<String>,
    /// The innermost part that is being written, if children are collected.
    open: Option<Part>,
}

impl Writer {
    fn push(&mut self, text: &str) {
        self.line.push_str(text);
        self.push_pretty(text);
    }

    fn push_pretty(&mut self, text: &str) {
        if let Some(pretty) = &mut self.pretty {
            pretty.push_str(text);
        }
    }

    fn write(&mut self, text: impl Display) {
        let start = self.line.len();
        // Writing to a string cannot fail.
        let _ = write!(self.line, "{text}");
        if let Some(pretty) = &mut self.pretty {
            pretty.push_str(&self.line[start..]);
        }
    }

    fn new_line(&mut self, depth: usize) {
        self.push_pretty("\n");
        (0..depth).for_each(|_| self.push_pretty("  "));
    }

    fn note_elision(&mut self) {
        if let Some(part) = &mut self.open {
            part.elided = true;
        }
    }

    fn child(&mut self, key: impl FnOnce() -> Json, repeats: Option<u64>, node: Node<'_>, depth: usize) {
        let Some(parent) = self.open.take() else { return self.node(node, depth) };
        let start = self.line.len();
        self.open = Some(Part { repeats, ..Part::new(key(), node.form(), node.data()) });
        self.node(node, depth);
        if let (Some(part), Some(parent)) = (self.open.replace(parent), &mut self.open) {
            parent.children.push(Part { value: self.line[start..].to_owned(), ..part });
        }
    }

    fn node(&mut self, node: Node<'_>, depth: usize) {
        match node {
            Node::Missing(why) => self.write(why),
            Node::Placeholder(placeholder) => self.write(placeholder),
            Node::Scalar(scalar) => self.write(scalar),
            Node::String { address, characters } => {
                address.into_iter().for_each(|address| self.write(format_args!("{address} ")));
                self.write(&characters);
                if characters.is_elided || characters.missing.is_some() {
                    self.note_elision();
                }
            }
            Node::Reference { address, target } => {
                if let Some(address) = address {
                    self.write(format_args!("@{address}{}", if target.is_some() { ": " } else { "" }));
                }
                if let Some(target) = target {
                    self.node(*target, depth);
                }
            }
            Node::Record(record) => self.record(record, depth),
            Node::List { items, one_line } => {
                self.push("{");
                self.list(items, !one_line, depth, Self::branch);
                self.push("}");
            }
            Node::Tuple { name, items: None } => self.push(&name),
            Node::Tuple { name, items: Some(items) } => {
                self.write(format_args!("{name}("));
                self.list(items, false, depth, |writer, item: Subtree<'_>, depth| {
                    let position = writer.open.as_ref().map(|tuple| tuple.children.len());
                    writer.child(|| position.into(), None, item.node(), depth - 1)
                });
                self.push(")");
            }
            Node::Variant { name, fields } => {
                self.write(format_args!("{name} "));
                self.node(*fields, depth);
            }
            Node::Summary { summary, content } => {
                self.push(&summary);
                if let Some(content) = content {
                    self.push(" = ");
                    self.node(*content, depth);
                }
            }
        }
    }

    fn record(&mut self, record: Record<'_>, depth: usize) {
        self.push("{");
        let mut is_elided = false;
        for base in record.bases {
            match base {
                Item::Shown((name, base)) => {
                    self.new_line(depth + 1);
                    self.write(format_args!("<{name}> = "));
                    self.child(|| name.into(), None, base.node(), depth + 1);
                    self.push(", ");
                }
                Item::Elided => {
                    is_elided = true;
                    self.note_elision();
                }
            }
        }
        let Some(fields) = record.fields else {
            return self.push(if is_elided { "...}" } else { "<No data fields>}" });
        };
        if let Some(class) = record.derived_class {
            self.new_line(depth + 1);
            self.push_pretty(&format!("members of {class}:"));
        }
        self.list(fields, true, depth, Self::field);
        self.push("}");
    }

    fn field(&mut self, field: Field<'_>, depth: usize) {
        if field.is_static {
            self.push("static ");
        }
        if !field.name.is_empty() {
            self.push(&field.name);
            self.push(" = ");
        }
        self.child(|| field.name.into(), None, field.value.node(), depth);
    }

    fn labelled(&mut self, label: &Label, repeats: Option<u64>, value: Subtree<'_>, depth: usize) {
        self.write(label);
        self.push(" = ");
        self.child(|| label.key(), repeats, value.node(), depth);
        repeats.into_iter().for_each(|count| self.write(format_args!(" <repeats {count} times>")));
    }

    fn branch(&mut self, branch: Branch<'_>, depth: usize) {
        match branch {
            Branch::Labelled(label, value) => self.labelled(&label, None, value, depth),
            Branch::Run { start, count, value } => self.labelled(&start, (count > 1).then_some(count), value, depth),
            Branch::Keyed { key, value } => {
                self.push("[");
                let (key, map, start) = (key.node(), self.open.take(), self.line.len());
                let data = map.as_ref().map(|_| key.data()).filter(|data| !data.is_null());
                self.node(key, depth);
                let key = data.unwrap_or_else(|| self.line[start..].into());
                self.open = map;
                self.push("] = ");
                self.child(|| key, None, value.node(), depth);
            }
            Branch::Broken(placeholder) => self.child(|| Json::Null, None, placeholder.into(), depth),
        }
    }

    /// With `line_each`, the pretty text has every item on a line of its own.
    fn list<T>(&mut self, items: Items<'_, T>, line_each: bool, depth: usize, write: fn(&mut Self, T, usize)) {
        for (index, item) in items.enumerate() {
            if index > 0 && matches!(item, Item::Shown(_)) {
                self.line.push_str(", ");
                self.push_pretty(if line_each { "," } else { ", " });
            }
            if line_each {
                self.new_line(depth + 1);
            }
            match item {
                Item::Shown(item) => write(self, item, depth + 1),
                Item::Elided => {
                    self.push("...");
                    self.note_elision();
                }
            }
        }
        if line_each {
            self.new_line(depth);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::Address;
    use crate::expr::Missing;
    use crate::value::node::{Characters, Encoding, Form, Glyph, Scalar};

    fn characters(text: &str, missing: Option<Missing>) -> Characters {
        let glyphs = text.chars().map(Glyph::Character).collect();
        Characters { glyphs, encoding: Encoding { unit_size: 1, prefix: "" }, missing, is_elided: false }
    }

    fn pointer_to(characters: Characters) -> Node<'static> {
        Node::String { address: Some(Address(16).into()), characters }
    }

    fn holding(content: Node<'static>) -> Node<'static> {
        let items = [Item::Shown(Branch::Labelled(Label::Getter("get"), Subtree::new(|| content))), Item::Elided];
        let list = Node::List { items: Box::new(items.into_iter()), one_line: false };
        Node::Summary { summary: "box".to_owned(), content: Some(Box::new(list)) }
    }

    #[test]
    fn the_form_does_not_depend_on_what_the_text_looks_like() {
        let lost = Some(Missing::NotInDump);
        let reference = |target| Node::Reference { address: Some(Address(8)), target: Some(Box::new(target)) };
        for (node, text, form) in [
            (Node::Missing(Missing::OptimizedOut), "<optimized out>", Form::OptimizedOut),
            (characters("", lost).into(), "<not in dump>", Form::Missing),
            (pointer_to(characters("", lost)), "0x10 <not in dump>", Form::Scalar),
            (pointer_to(characters("{a", lost)), "0x10 \"{a\"<not in dump>", Form::String),
            (reference(characters(&"a".repeat(11), None).into()), "@0x8: 'a' <repeats 11 times>", Form::String),
            (holding(Node::Missing(Missing::OptimizedOut)), "box = {get() = <optimized out>...}", Form::Aggregate),
        ] {
            assert_eq!((node.form(), one_line(node).as_str()), (form, text));
        }
    }

    #[test]
    fn the_pretty_layout_indents_each_level() {
        let nested = holding(holding(Node::Scalar(Scalar::Signed(-1))));
        assert_eq!(
            render(nested, String::new(), false).pretty,
            "box = {\n  get() = box = {\n    get() = -1\n    ...\n  }\n  ...\n}"
        );
    }
}
