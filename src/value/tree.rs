//! Reads a value into a tree of nodes, one level at a time and within bounds.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::characters::{read_string, read_string_class};
use super::members::Member;
use super::node::{Branch, Field, Item, Items, Node, REPEAT_THRESHOLD, Record, Scalar, Subtree};
use super::types::TypeIdentity;
use super::{Child, Children, Entry, Invalid, Kind, Label, Placeholder, Printers, Role, Value, View, scalars};
use crate::address::Pointer;
use crate::expr::{Location, Missing};
use crate::limits;

/// Bytes of an array that are compared in search of the end of a run.
const LONGEST_RUN: u64 = 64 << 20;
/// Comparing so many bytes costs as much as one node.
const BYTES_PER_NODE: u64 = 1 << 14;

/// The root of a value's tree. An array, container or string gives at most `max_elements` of its own.
pub fn root<'p>(value: &Value<'p>, printers: Printers, max_elements: usize) -> Node<'p> {
    let budget = Cell::new(limits::PRINTED_NODES.max(max_elements.saturating_mul(2)));
    Cursor { tree: Rc::new(Tree { printers, max_elements, budget }), depth: 0, ancestors: Rc::default() }.node(value)
}

/// What all nodes of one tree share.
struct Tree {
    printers: Printers,
    max_elements: usize,
    /// Nodes that may still be read.
    budget: Cell<usize>,
}

/// A place in a tree.
#[derive(Clone)]
struct Cursor {
    tree: Rc<Tree>,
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

impl Cursor {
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

    fn subtree<'p>(&self, value: Value<'p>) -> Subtree<'p> {
        let cursor = self.clone();
        Subtree::new(move || cursor.node(&value))
    }

    /// A member or child. GDB follows one that is a reference only for a printer.
    fn part<'p>(&self, value: Value<'p>) -> Subtree<'p> {
        let cursor = self.clone();
        Subtree::new(move || {
            if value.ty.kind() == Kind::Reference
                && cursor.tree.printers.view(&value).is_none()
                && let Some(target) = value.referent().address()
            {
                return Node::Reference { address: Some(target.address), target: None };
            }
            cursor.node(&value)
        })
    }

    fn node<'p>(&self, value: &Value<'p>) -> Node<'p> {
        self.node_in_object(value, None)
    }

    /// `virtual_bases` is given if the value is a base of a larger object.
    fn node_in_object<'p>(&self, value: &Value<'p>, virtual_bases: Option<VirtualBases>) -> Node<'p> {
        self.spend(1);
        if let Location::Missing(why) = value.location {
            return Node::Missing(why);
        }
        let kind = value.ty.kind();
        if self.depth >= limits::PRINT_DEPTH && matches!(kind, Kind::Record | Kind::Array | Kind::Reference) {
            return Placeholder::TooDeep.into();
        }
        if let Some(printer) = self.tree.printers.for_type(value.ty)
            && let Some(view) = (printer.view)(value)
        {
            return self.view(view, printer.is_number);
        }
        // An empty class has no bytes to miss.
        let is_empty = || value.ty.size() == Some(0) || kind == Kind::Record && value.ty.members().is_empty();
        match (kind, value.absence().filter(|_| !is_empty())) {
            (Kind::Reference, None | Some(Missing::Synthetic)) => self.reference(value),
            (_, Some(why)) => Node::Missing(why),
            (Kind::Record, _) => self.record(value, virtual_bases.unwrap_or_default()),
            (Kind::Array, _) => self.array(value),
            _ => scalars::node(value, self.tree.max_elements).unwrap_or_else(Node::Missing),
        }
    }

    fn reference<'p>(&self, value: &Value<'p>) -> Node<'p> {
        let target = value.referent();
        // Only damaged debug info has a reference to a reference, and the chain may have no end.
        let node = if target.ty.kind() == Kind::Reference { self.deeper().node(&target) } else { self.node(&target) };
        Node::Reference { address: target.address().map(|pointer| pointer.address), target: Some(Box::new(node)) }
    }

    fn record<'p>(&self, value: &Value<'p>, virtual_bases: VirtualBases) -> Node<'p> {
        if value.ty.definition().is_none() {
            return Placeholder::IncompleteType.into();
        }
        let (bases, fields): (Vec<_>, Vec<_>) = value.ty.members().into_iter().partition(Member::is_base);
        let (inner, object) = (self.deeper(), value.clone());
        let field = move |member: Member<'p>| inner.field(&object, member);
        Node::Record(Record {
            derived_class: (!bases.is_empty()).then(|| value.ty.qualified_name().into_owned()),
            bases: self.deeper().bases(value.clone(), bases, virtual_bases),
            fields: (!fields.is_empty()).then(|| self.limited(fields.into_iter(), usize::MAX, field)),
        })
    }

    fn bases<'p>(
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

    fn field<'p>(&self, object: &Value<'p>, member: Member<'p>) -> Field<'p> {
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
    fn limited<'p, T, U: 'p>(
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

    fn array<'p>(&self, value: &Value<'p>) -> Node<'p> {
        let first = value.part(0, value.ty.target());
        let (Some(length @ 1..), Some(size @ 1..)) = (value.ty.length(), first.ty.size()) else {
            // GDB prints an array of no known length as a pointer to its start.
            return match value.address() {
                Some(start) => self.deeper().node(&value.pointer(first.ty, start.address)),
                None => Node::List { items: Box::new(std::iter::empty()), one_line: true },
            };
        };
        if first.ty.kind() == Kind::Character {
            let is_terminated = first.part((length - 1).wrapping_mul(size), first.ty).bits() == Ok(0);
            return read_string(&first, Some(length - u64::from(is_terminated)), self.tree.max_elements).into();
        }
        Node::List { items: self.deeper().runs(first, size, length), one_line: true }
    }

    /// The `length` elements from `first` on, each of `size` bytes, with long runs of equal ones taken together.
    fn runs<'p>(self, first: Value<'p>, size: u64, length: u64) -> Items<'p, Branch<'p>> {
        let (mut start, mut shown) = (0, 0);
        until_elided(move || {
            if start >= length {
                return None;
            }
            if shown >= self.tree.max_elements as u64 || self.is_spent() {
                return Some(Item::Elided);
            }
            let element = first.part(start.wrapping_mul(size), first.ty);
            let run = run_length(&element, size, length - start);
            self.spend((run * size.min(LONGEST_RUN) / BYTES_PER_NODE) as usize);
            let count = if run > REPEAT_THRESHOLD { run } else { 1 };
            let branch = Branch::Run { start, count, value: self.subtree(element) };
            start += count;
            // GDB counts a run as that many elements.
            shown += count.min(REPEAT_THRESHOLD);
            Some(Item::Shown(branch))
        })
    }

    fn view<'p>(&self, view: View<'p>, is_number: bool) -> Node<'p> {
        let View { summary, children, one_line, .. } = view;
        match self.content(children, one_line) {
            None if is_number => Node::Scalar(Scalar::Computed(summary)),
            Some(content) if summary.is_empty() => content,
            content => Node::Summary { summary, content: content.map(Box::new) },
        }
    }

    fn content<'p>(&self, children: Children<'p>, one_line: bool) -> Option<Node<'p>> {
        let (limit, inner) = (self.tree.max_elements, self.deeper());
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

    fn child<'p>(&self, label: Label, child: Child<'p>) -> Branch<'p> {
        let value = match child {
            Child::Value(value) => self.part(value),
            Child::Text(text) => Subtree::new(|| Node::Scalar(Scalar::Computed(text))),
        };
        Branch::Labelled(label, value)
    }

    fn entry<'p>(&self, position: u64, entry: Result<Entry<'p>, Placeholder>) -> Branch<'p> {
        match entry {
            Ok(Entry { key: Some(key), value }) => Branch::Keyed { key: self.subtree(key), value: self.subtree(value) },
            Ok(Entry { key: None, value }) => Branch::Labelled(Label::Index(vec![position]), self.subtree(value)),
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

/// How many of the `count` elements from `first` on have the same bytes, or are wholly missing for the same reason.
fn run_length(first: &Value<'_>, size: u64, count: u64) -> u64 {
    let contents = |index: u64| {
        let (element, mut bytes) =
            (first.part(index.wrapping_mul(size), first.ty), vec![0; size.min(LONGEST_RUN) as usize]);
        element.location.read(&mut bytes, first.thread).map(|()| bytes).map_err(|_| element.absence())
    };
    let own = contents(0);
    if own == Err(None) {
        return 1;
    }
    let followers = (1..count).take((LONGEST_RUN / size.max(8)) as usize);
    1 + followers.take_while(|&index| contents(index) == own).count() as u64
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
