//! Masks a value before it becomes text, in which escapes and repeats would disguise a secret.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::names::{Named, Secrecy, is_switch, secrecy};
use super::patterns::{Span, random_words};
use super::{Kind, MASK, Secrets, merged};
use crate::value::node::{Branch, Characters, Field, Glyph, Item, Items, Label, Node, Record, Scalar, Subtree};
use crate::value::{Form, Format, Value};

/// The value on one line. `path` is its name, or the names that lead to it. With no `secrets` it is not masked.
pub fn value_text(secrets: Option<&Arc<Secrets>>, format: Format, path: &str, value: &Value<'_>) -> (String, Form) {
    let root = format.tree(value);
    let form = root.form();
    let Some(secrets) = secrets else { return (root.one_line(), form) };
    let names = path.split(|character: char| !character.is_alphanumeric() && character != '_');
    let masker = names.fold(Masker::new(secrets), |masker, name| masker.under(name));
    (masker.node(root).one_line(), form)
}

/// Masks the parts of one value.
#[derive(Clone)]
pub struct Masker {
    secrets: Arc<Secrets>,
    /// The greatest secrecy among the names that lead here.
    of_name: Secrecy,
    /// That of the last string, if it was a name. Lists of arguments and of pairs have each value after its name.
    of_last_string: Rc<Cell<Secrecy>>,
}

/// A text's own words are no names, so only a flag, a header or a certain name counts.
fn as_name(text: &str) -> Secrecy {
    const LONGEST: usize = 40;
    let is_name = text.len() <= LONGEST && text.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte));
    let of_text = if is_name && !is_switch(text) { secrecy(text, Named::Variable) } else { Secrecy::None };
    let is_telling = of_text == Secrecy::Certain || text.starts_with("--") || text == "Authorization";
    if is_telling { of_text } else { Secrecy::None }
}

/// Rust's bytes and `std::byte` print as numbers.
fn as_glyph(node: &Node<'_>) -> Option<Glyph> {
    let byte = match node {
        Node::Scalar(Scalar::Character { glyph, .. }) => return Some(*glyph),
        Node::Scalar(Scalar::Unsigned(number)) => u8::try_from(*number).ok(),
        Node::Scalar(Scalar::Signed(number) | Scalar::Flags { unknown: number, .. }) => u8::try_from(*number).ok(),
        _ => None,
    };
    byte.map(|byte| Glyph::Character(byte.into()))
}

fn masked_scalar<'p>() -> Node<'p> {
    Node::Scalar(Scalar::Computed(MASK.to_owned()))
}

impl Masker {
    pub fn new(secrets: &Arc<Secrets>) -> Self {
        Self { secrets: secrets.clone(), of_name: Secrecy::None, of_last_string: Rc::new(Cell::new(Secrecy::None)) }
    }

    /// For a map's key, which the map's name says nothing of.
    pub fn unnamed(&self) -> Self {
        Self::new(&self.secrets)
    }

    /// What stands in place of an integer, if that is secret.
    pub fn number(&self) -> Option<&'static str> {
        (self.of_name == Secrecy::Certain).then_some(MASK)
    }

    /// Masks a string that is given as code points.
    pub fn units(&self, units: &[u32], is_cut: bool) -> Vec<u32> {
        let glyphs: Vec<_> =
            units.iter().map(|&unit| char::from_u32(unit).map_or(Glyph::Unit(unit), Glyph::Character)).collect();
        let unit = |glyph| match glyph {
            Glyph::Character(character) => character.into(),
            Glyph::Unit(unit) => unit,
        };
        self.glyphs(&glyphs, is_cut).into_iter().map(unit).collect()
    }

    fn each<'p, T: 'p>(&self, items: Items<'p, T>, change: fn(&Self, T) -> T) -> Items<'p, T> {
        let masker = self.clone();
        Box::new(items.map(move |item| item.shown().map_or(Item::Elided, |item| Item::Shown(change(&masker, item)))))
    }

    pub fn under(&self, name: &str) -> Self {
        Self { of_name: self.of_name.max(secrecy(name, Named::Variable)), ..self.clone() }
    }

    fn subtree<'p>(&self, subtree: Subtree<'p>) -> Subtree<'p> {
        let masker = self.clone();
        Subtree::new(move || masker.node(subtree.node()))
    }

    fn node<'p>(&self, node: Node<'p>) -> Node<'p> {
        let inner = |node: Option<Box<Node<'p>>>| node.map(|node| Box::new(self.node(*node)));
        match node {
            Node::String { address, characters } => Node::String { address, characters: self.characters(characters) },
            Node::Scalar(
                Scalar::Character { .. } | Scalar::Signed(_) | Scalar::Unsigned(_) | Scalar::Opaque { .. },
            ) if self.of_name == Secrecy::Certain => masked_scalar(),
            Node::Reference { address, target } => Node::Reference { address, target: inner(target) },
            Node::Summary { summary, content } => Node::Summary { summary, content: inner(content) },
            Node::Record(Record { derived_class, bases, fields }) => {
                let field = |this: &Self, field: Field<'p>| Field {
                    value: this.under(&field.name).subtree(field.value),
                    ..field
                };
                let bases = self.each(bases, |this, (name, base)| (name, this.subtree(base)));
                Node::Record(Record { derived_class, bases, fields: fields.map(|fields| self.each(fields, field)) })
            }
            Node::Tuple { name, items } => {
                Node::Tuple { name, items: items.map(|items| self.each(items, Self::subtree)) }
            }
            Node::Variant { name, fields } => Node::Variant { name, fields: Box::new(self.node(*fields)) },
            Node::List { items, one_line } => Node::List { items: self.list(items), one_line },
            Node::Missing(_) | Node::Placeholder(_) | Node::Scalar(_) => node,
        }
    }

    /// Which of the glyphs are secret.
    fn hidden(&self, glyphs: &[Glyph], is_cut: bool) -> Vec<bool> {
        let text: String = glyphs.iter().map(|glyph| glyph.or_replacement()).collect();
        let of_before = self.of_last_string.replace(as_name(&text));
        if self.of_name.hides(&text) || of_before.hides(&text) && self.of_last_string.get() == Secrecy::None {
            return vec![true; glyphs.len()];
        }
        let mut spans = self.secrets.spans(&text, Kind::Prose, is_cut);
        spans.extend(random_words(&text).take_while(|_| self.secrets.lacks_environment));
        let spans: Vec<Span> = merged(spans);
        let is_hidden = |(at, character): (usize, char)| {
            let next = spans.get(spans.partition_point(|span| span.end <= at));
            next.is_some_and(|span| span.start < at + character.len_utf8())
        };
        text.char_indices().map(is_hidden).collect()
    }

    fn characters(&self, characters: Characters) -> Characters {
        // A buffer that holds only NULs tells that the secret was never set.
        if characters.glyphs.iter().all(|&glyph| glyph == Glyph::Character('\0')) {
            return characters;
        }
        let is_cut = characters.is_elided || characters.missing.is_some();
        Characters { glyphs: self.glyphs(&characters.glyphs, is_cut), ..characters }
    }

    fn glyphs(&self, glyphs: &[Glyph], is_cut: bool) -> Vec<Glyph> {
        let marked: Vec<_> = self.hidden(glyphs, is_cut).into_iter().zip(glyphs).collect();
        let mut masked = Vec::new();
        for run in marked.chunk_by(|a, b| a.0 == b.0) {
            match run[0].0 {
                true => masked.extend(MASK.chars().map(Glyph::Character)),
                false => masked.extend(run.iter().map(|&(_, &glyph)| glyph)),
            }
        }
        masked
    }

    /// A container of characters is text too, although it prints one by one.
    fn list<'p>(&self, mut items: Items<'p, Branch<'p>>) -> Items<'p, Branch<'p>> {
        let (mut read, mut glyphs, mut is_text) = (Vec::new(), Vec::new(), true);
        // It stops at the first other element, since a tree must be read depth first.
        while read.len() == glyphs.len()
            && let Some(mut item) = items.next()
        {
            if let Item::Shown(Branch::Labelled(_, value) | Branch::Run { value, .. }) = &mut item {
                let node = std::mem::replace(value, Subtree::new(masked_scalar)).node();
                is_text &= matches!(node, Node::Scalar(Scalar::Character { .. })) || as_glyph(&node).is_none();
                glyphs.extend(as_glyph(&node));
                *value = Subtree::new(|| node);
            }
            read.push(item);
        }
        // A likely name does not hide numbers.
        let masker = if is_text && !glyphs.is_empty() { self.clone() } else { self.unnamed() };
        let hidden = masker.hidden(&glyphs, read.len() > glyphs.len());
        for (item, _) in read.iter_mut().zip(hidden).filter(|&(_, is_hidden)| is_hidden) {
            if let Item::Shown(Branch::Labelled(_, value) | Branch::Run { value, .. }) = item {
                *value = Subtree::new(masked_scalar);
            }
        }
        self.each(Box::new(read.into_iter().chain(items)), Self::branch)
    }

    fn branch<'p>(&self, branch: Branch<'p>) -> Branch<'p> {
        match branch {
            Branch::Labelled(label, value) => {
                let name = if let Label::Member(name) | Label::Key(name) = &label { name } else { "" };
                let value = self.under(name).subtree(value);
                Branch::Labelled(label, value)
            }
            Branch::Run { start, count, value } => Branch::Run { start, count, value: self.subtree(value) },
            // A map of settings or headers names its values by its keys.
            Branch::Keyed { key, value } => {
                let key = key.node();
                let name = if let Node::String { characters, .. } = &key { characters.text() } else { String::new() };
                let key = self.unnamed().node(key);
                Branch::Keyed { key: Subtree::new(|| key), value: self.under(&name).subtree(value) }
            }
            Branch::Broken(_) => branch,
        }
    }
}
