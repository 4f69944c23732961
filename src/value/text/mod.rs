//! Renders a value's tree as GDB does with `print array-indexes` on.

mod leaves;
mod quoting;

use std::fmt::{Display, Write};

use super::node::{Branch, Field, Item, Items, Node, Record};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    OneLine,
    /// Each member on a line of its own, as with `print pretty`.
    Pretty,
}

pub fn render(root: Node<'_>, layout: Layout) -> String {
    let mut writer = Writer { pretty: layout == Layout::Pretty, output: String::new() };
    writer.node(root, 0);
    writer.output
}

struct Writer {
    pretty: bool,
    output: String,
}

impl Writer {
    fn push(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.output, "{text}");
    }

    fn new_line(&mut self, depth: usize) {
        if self.pretty {
            self.output.push('\n');
            self.output.extend(std::iter::repeat_n("  ", depth));
        }
    }

    fn node(&mut self, node: Node<'_>, depth: usize) {
        match node {
            Node::Missing(why) => self.push(why),
            Node::Placeholder(placeholder) => self.push(placeholder),
            Node::Scalar(scalar) => self.push(scalar),
            Node::String { address: Some(address), characters } => self.push(format_args!("{address} {characters}")),
            Node::String { address: None, characters } => self.push(characters),
            Node::Reference { address, target } => {
                if let Some(address) = address {
                    self.push(format_args!("@{address}{}", if target.is_some() { ": " } else { "" }));
                }
                if let Some(target) = target {
                    self.node(*target, depth);
                }
            }
            Node::Record(record) => self.record(record, depth),
            Node::List { items, one_line } => {
                self.push("{");
                self.list(items, self.pretty && !one_line, depth, Self::branch);
                self.push("}");
            }
            Node::Tuple { name, items: None } => self.push(name),
            Node::Tuple { name, items: Some(items) } => {
                self.push(format_args!("{name}("));
                self.list(items, false, depth, |writer, item, depth| writer.node(item.node(), depth - 1));
                self.push(")");
            }
            Node::Variant { name, fields } => {
                self.push(format_args!("{name} "));
                self.node(*fields, depth);
            }
            Node::Summary { summary, content } => {
                self.push(summary);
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
                    self.push(format_args!("<{name}> = "));
                    self.node(base.node(), depth + 1);
                    self.push(", ");
                }
                Item::Elided => is_elided = true,
            }
        }
        let Some(fields) = record.fields else {
            return self.push(if is_elided { "...}" } else { "<No data fields>}" });
        };
        if let Some(class) = record.derived_class.filter(|_| self.pretty) {
            self.new_line(depth + 1);
            self.push(format_args!("members of {class}:"));
        }
        self.list(fields, self.pretty, depth, Self::field);
        self.push("}");
    }

    fn field(&mut self, field: Field<'_>, depth: usize) {
        if field.is_static {
            self.push("static ");
        }
        if !field.name.is_empty() {
            self.push(format_args!("{} = ", field.name));
        }
        self.node(field.value.node(), depth);
    }

    fn branch(&mut self, branch: Branch<'_>, depth: usize) {
        match branch {
            Branch::Labelled(label, value) => {
                self.push(format_args!("{label} = "));
                self.node(value.node(), depth);
            }
            Branch::Run { start, count, value } => {
                self.push(format_args!("{start} = "));
                self.node(value.node(), depth);
                if count > 1 {
                    self.push(format_args!(" <repeats {count} times>"));
                }
            }
            Branch::Keyed { key, value } => {
                self.push("[");
                self.node(key.node(), depth);
                self.push("] = ");
                self.node(value.node(), depth);
            }
            Branch::Broken(placeholder) => self.push(placeholder),
        }
    }

    fn list<T>(&mut self, items: Items<'_, T>, line_each: bool, depth: usize, write: fn(&mut Self, T, usize)) {
        for (index, item) in items.enumerate() {
            if index > 0 && matches!(item, Item::Shown(_)) {
                self.push(if line_each { "," } else { ", " });
            }
            if line_each {
                self.new_line(depth + 1);
            }
            match item {
                Item::Shown(item) => write(self, item, depth + 1),
                Item::Elided => self.push("..."),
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
    use crate::value::node::{Characters, Encoding, Form, Glyph, Label, Scalar, Subtree};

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
            assert_eq!((node.form(), render(node, Layout::OneLine).as_str()), (form, text));
        }
    }

    #[test]
    fn the_pretty_layout_indents_each_level() {
        let nested = holding(holding(Node::Scalar(Scalar::Signed(-1))));
        assert_eq!(
            render(nested, Layout::Pretty),
            "box = {\n  get() = box = {\n    get() = -1\n    ...\n  }\n  ...\n}"
        );
    }
}
