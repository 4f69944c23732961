//! Reads a value into a tree of nodes, one level at a time and within bounds.

mod arrays;
mod facts;
mod rust;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::characters::read_string_class;
use super::members::Member;
use super::node::{Branch, Field, Item, Items, Node, Record, Scalar, Subtree};
use super::types::TypeIdentity;
use super::{Child, Children, Entry, Format, Invalid, Kind, Label, Letter, Placeholder, Role, Value, View, scalars};
use crate::address::Pointer;
use crate::expr::{Location, Missing};
use crate::limits;
use facts::Facts;
use scalars::NumberLayout;

/// The root of a value's tree. An array, container or string gives at most `max_elements` of its own.
pub fn root<'p>(value: &Value<'p>, format: Format) -> Node<'p> {
    let budget = Cell::new(limits::PRINTED_NODES.max(format.max_elements.saturating_mul(limits::NODES_PER_ELEMENT)));
    let tree = Rc::new(Tree { format, budget, facts: RefCell::default() });
    Cursor { tree, depth: 0, ancestors: Rc::default() }.node(value)
}

/// What all nodes of one tree share.
struct Tree<'p> {
    format: Format,
    /// Nodes that may still be read.
    budget: Cell<usize>,
    facts: RefCell<HashMap<TypeIdentity, Rc<Facts<'p>>>>,
}

/// A place in a tree.
#[derive(Clone)]
struct Cursor<'p> {
    tree: Rc<Tree<'p>>,
    depth: usize,
    ancestors: Rc<Vec<Ancestor>>,
}

/// Something on the way from the root that could turn up again inside itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ancestor {
    /// A static member can be of its own class's type.
    Static(Pointer),
    /// The start, count and type of a container's elements. Garbage can point back at them.
    Elements(Pointer, u64, TypeIdentity),
}

/// The names of the virtual bases that one whole object has shown so far.
type VirtualBases = Rc<RefCell<Vec<String>>>;

impl<'p> Cursor<'p> {
    fn deeper(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }

    fn inside(&self, ancestor: Option<Ancestor>) -> Self {
        Self { ancestors: Rc::new(self.ancestors.iter().copied().chain(ancestor).collect()), ..self.clone() }
    }

    fn is_inside(&self, ancestor: Option<Ancestor>) -> bool {
        ancestor.is_some_and(|ancestor| self.ancestors.contains(&ancestor))
    }

    fn spend(&self, nodes: usize) {
        self.tree.budget.set(self.tree.budget.get().saturating_sub(nodes));
    }

    fn is_spent(&self) -> bool {
        self.tree.budget.get() == 0
    }

    fn subtree(&self, value: Value<'p>) -> Subtree<'p> {
        let cursor = self.clone();
        Subtree::new(move || cursor.node(&value))
    }

    /// A member or child. GDB follows one that is a reference only for a printer.
    fn part(&self, value: Value<'p>) -> Subtree<'p> {
        let cursor = self.clone();
        Subtree::new(move || {
            if cursor.facts(&value).kind == Kind::Reference
                && cursor.tree.format.printers.view(&value).is_none()
                && let Some(target) = value.referent().address()
            {
                return Node::Reference { address: Some(target.address), target: None };
            }
            cursor.node(&value)
        })
    }

    fn node(&self, value: &Value<'p>) -> Node<'p> {
        self.node_in_object(value, None)
    }

    /// `virtual_bases` is given if the value is a base of a larger object.
    fn node_in_object(&self, value: &Value<'p>, virtual_bases: Option<VirtualBases>) -> Node<'p> {
        self.spend(1);
        if let Location::Missing(why) = value.location {
            return Node::Missing(why);
        }
        let facts = self.facts(value);
        if let Some(number) = self.number(value, &facts) {
            return Node::Scalar(number);
        }
        let kind = facts.kind;
        if self.depth >= limits::PRINT_DEPTH
            && matches!(kind, Kind::Record | Kind::Array | Kind::ShapedArray | Kind::Reference)
        {
            return Placeholder::TooDeep.into();
        }
        if let Some(printer) = facts.printer
            && let Some(view) = facts.view(value)
        {
            return self.view(view, printer.is_number);
        }
        if let Some(fields) = facts.fields.clone().filter(|_| value.location.byte(0, value.thread).is_ok()) {
            let (inner, object, count) = (self.deeper(), value.clone(), fields.len());
            let fields = self.limited(0..count, usize::MAX, move |index| inner.field(&object, fields[index].clone()));
            return Node::Record(Record {
                derived_class: None,
                bases: Box::new(std::iter::empty()),
                fields: Some(fields),
            });
        }
        // An empty class has no bytes to miss.
        let is_empty = || {
            value.ty.size() == Some(0)
                || kind == Kind::Record && value.ty.members().is_empty() && value.variant_members().is_none()
        };
        match (kind, value.absence().filter(|_| !is_empty())) {
            (Kind::Reference, None | Some(Missing::Synthetic)) => self.reference(value),
            (_, Some(why)) => Node::Missing(why),
            (Kind::Record, _) => self.record(value, virtual_bases.unwrap_or_default()),
            (Kind::Array, _) => self.array(value),
            (Kind::ShapedArray, _) => self.shaped_array(value).unwrap_or_else(Node::from),
            (Kind::String, _) => self.string(value).unwrap_or_else(Node::from),
            _ => scalars::node(value, self.tree.format.max_elements, self.tree.format.opaque_words)
                .unwrap_or_else(Node::Missing),
        }
    }

    /// `None` for anything but a number that can be read.
    fn number(&self, value: &Value<'p>, facts: &Facts<'p>) -> Option<Scalar> {
        let letter = self.tree.format.letter;
        if let Some((number, bits, size)) = facts.small_number(value) {
            let stored = NumberLayout::unsigned(size);
            let lettered = letter.filter(|&letter| letter != Letter::Float).map(|it| it.scalar(value, stored, bits));
            return Some(lettered.unwrap_or(Scalar::Float(number)));
        }
        let layout = facts.number?;
        let bits = layout.bits(value).ok()?;
        Some(letter.map_or_else(|| layout.scalar(bits), |letter| letter.scalar(value, layout, bits)))
    }

    fn reference(&self, value: &Value<'p>) -> Node<'p> {
        let target = value.referent();
        // Only damaged debug info has a reference to a reference, and the chain may have no end.
        let node = if target.ty.kind() == Kind::Reference { self.deeper().node(&target) } else { self.node(&target) };
        Node::Reference { address: target.address().map(|pointer| pointer.address), target: Some(Box::new(node)) }
    }

    fn record(&self, value: &Value<'p>, virtual_bases: VirtualBases) -> Node<'p> {
        if value.ty.definition().is_none() {
            return Placeholder::IncompleteType.into();
        }
        self.rust_record(value).unwrap_or_else(|| self.plain_record(value, virtual_bases))
    }

    fn plain_record(&self, value: &Value<'p>, virtual_bases: VirtualBases) -> Node<'p> {
        let (bases, fields): (Vec<_>, Vec<_>) = value.ty.members().into_iter().partition(Member::is_base);
        let mut fields: Vec<_> = fields.into_iter().map(Ok).collect();
        match value.variant_members() {
            Some(Ok(members)) => fields.extend(members.into_iter().map(Ok)),
            Some(Err(placeholder)) => fields.push(Err(placeholder)),
            None => {}
        }
        let (inner, object) = (self.deeper(), value.clone());
        let field = move |member: Result<Member<'p>, Placeholder>| match member {
            Ok(member) => inner.field(&object, member),
            Err(why) => Field { name: String::new(), is_static: false, value: Subtree::new(move || why.into()) },
        };
        Node::Record(Record {
            derived_class: (!bases.is_empty()).then(|| value.ty.qualified_name().into_owned()),
            bases: self.deeper().bases(value.clone(), bases, virtual_bases),
            fields: (!fields.is_empty()).then(|| self.limited(fields.into_iter(), usize::MAX, field)),
        })
    }

    fn bases(
        self,
        object: Value<'p>,
        bases: Vec<Member<'p>>,
        virtual_bases: VirtualBases,
    ) -> Items<'p, (String, Subtree<'p>)> {
        let mut bases = bases.into_iter();
        until_elided(move || {
            loop {
                if self.is_spent() {
                    return Some(Item::Elided);
                }
                let base = bases.next()?;
                let name = base.ty.qualified_name().into_owned();
                if base.role == Role::VirtualBase {
                    if virtual_bases.borrow().contains(&name) {
                        continue;
                    }
                    virtual_bases.borrow_mut().push(name.clone());
                }
                let (cursor, value, shown) = (self.clone(), object.of_member(&base), virtual_bases.clone());
                return Some(Item::Shown((name, Subtree::new(move || cursor.node_in_object(&value, Some(shown))))));
            }
        })
    }

    fn field(&self, object: &Value<'p>, member: Member<'p>) -> Field<'p> {
        let (value, is_static) = (object.of_member(&member), member.role == Role::Static);
        let ancestor = value.address().map(Ancestor::Static);
        let value = if !is_static {
            self.part(value)
        } else if value.ty.kind() == Kind::Record && self.is_inside(ancestor) {
            Subtree::new(|| Placeholder::RecursiveStatic.into())
        } else {
            self.inside(ancestor).subtree(value)
        };
        Field { name: member.name, is_static, value }
    }

    /// What `show` makes of the items, until there are `limit` of them or the budget is spent.
    fn limited<T, U: 'p>(
        &self,
        items: impl Iterator<Item = T> + 'p,
        limit: usize,
        show: impl Fn(T) -> U + 'p,
    ) -> Items<'p, U> {
        let (cursor, mut items) = (self.clone(), items.enumerate());
        until_elided(move || {
            let (index, item) = items.next()?;
            Some(if index == limit || cursor.is_spent() { Item::Elided } else { Item::Shown(show(item)) })
        })
    }

    fn view(&self, view: View<'p>, is_number: bool) -> Node<'p> {
        let View { summary, children, one_line, .. } = view;
        match self.content(children, one_line) {
            None if is_number => Node::Scalar(Scalar::Computed(summary)),
            Some(content) if summary.is_empty() => content,
            content => Node::Summary { summary, content: content.map(Box::new) },
        }
    }

    fn content(&self, children: Children<'p>, one_line: bool) -> Option<Node<'p>> {
        let (limit, inner) = (self.tree.format.max_elements, self.deeper());
        let probes = limit.clamp(1, limits::PRINTED_NODES);
        let items = match checked(children, probes) {
            Children::None => return None,
            Children::Placeholder(placeholder) => {
                // Finding out was not free, and garbage can ask for it again and again.
                self.spend(probes.min(limits::ELEMENTS) / 8);
                return Some(placeholder.into());
            }
            Children::Characters(first, length) => return Some(read_string_class(&first, length, limit).into()),
            Children::Named(named) => {
                self.limited(named.into_iter(), usize::MAX, move |(label, child)| inner.child(label, child))
            }
            Children::Elements(elements) => {
                let first = (elements.at)(&vec![0; elements.shape.len()]);
                let identity = first.ty.plain().identity();
                let ancestor = first.address().map(|start| Ancestor::Elements(start, elements.count(), identity));
                if self.is_inside(ancestor) {
                    return Some(Node::Placeholder(Invalid::ContainsItself.into()));
                }
                let inner = inner.inside(ancestor);
                self.limited(0..elements.count(), limit, move |position| {
                    let (label, element) = elements.nth(position);
                    Branch::Labelled(label, inner.part(element))
                })
            }
            Children::Entries(entries) => {
                let mut entries = entries.peekable();
                // GDB counts keys and values alike.
                let has_keys = matches!(entries.peek(), Some(Ok(Entry { key: Some(_), .. })));
                let limit = if has_keys { limit.div_ceil(2) } else { limit };
                self.limited(entries.zip(0..), limit, move |(entry, position)| inner.entry(position, entry))
            }
        };
        Some(Node::List { items, one_line })
    }

    fn child(&self, label: Label, child: Child<'p>) -> Branch<'p> {
        let value = match child {
            Child::Value(value) => self.part(value),
            Child::Text(text) => Subtree::new(|| Node::Scalar(Scalar::Computed(text))),
        };
        Branch::Labelled(label, value)
    }

    fn entry(&self, position: u64, entry: Result<Entry<'p>, Placeholder>) -> Branch<'p> {
        match entry {
            Ok(Entry { key: Some(key), value }) => Branch::Keyed { key: self.subtree(key), value: self.subtree(value) },
            Ok(Entry { key: None, value }) => {
                Branch::Labelled(Label::Index(vec![position as i64]), self.subtree(value))
            }
            Err(placeholder) => Branch::Broken(placeholder),
        }
    }
}

/// The items that `next` gives, up to and with the first `Elided`.
fn until_elided<'p, T: 'p>(mut next: impl FnMut() -> Option<Item<T>> + 'p) -> Items<'p, T> {
    let mut has_ended = false;
    Box::new(std::iter::from_fn(move || {
        let item = if has_ended { None } else { next() };
        has_ended = !matches!(item, Some(Item::Shown(_)));
        item
    }))
}

/// Puts one placeholder for children of which the first `count` are all absent or lead astray.
fn checked(children: Children<'_>, count: usize) -> Children<'_> {
    match children {
        Children::Elements(elements) if elements.count() == 0 => Children::None,
        Children::Elements(elements) => {
            let all_absent =
                elements.iter().take(count).all(|(_, element)| element.absence() == Some(Missing::NotInDump));
            if all_absent { Children::Placeholder(Missing::NotInDump.into()) } else { Children::Elements(elements) }
        }
        Children::Entries(mut entries) => match entries.by_ref().take(count).collect::<Result<Vec<_>, _>>() {
            Ok(first) if first.is_empty() => Children::None,
            Ok(first) => Children::Entries(Box::new(first.into_iter().map(Ok).chain(entries))),
            Err(placeholder) => Children::Placeholder(placeholder),
        },
        other => other,
    }
}
