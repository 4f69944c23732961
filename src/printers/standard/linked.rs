//! The maps, the sets and the lists.

use super::nodes::{Node, Step, chain, counted, in_order};
use super::with_count;
use crate::address::Address;
use crate::limits;
use crate::printers::first_of;
use crate::value::{Children, Invalid, Printer, Value, View};

pub static TREE: Printer = Printer::standard(&["std::map", "std::multimap", "std::set", "std::multiset"], tree);

pub static HASH_TABLE: Printer = Printer::standard(
    &["std::unordered_map", "std::unordered_multimap", "std::unordered_set", "std::unordered_multiset"],
    hash_table,
);

pub static LIST: Printer = Printer::standard(&["std::list"], list);

pub static FORWARD_LIST: Printer = Printer::standard(&["std::forward_list"], forward_list);

fn address_in(value: &Value<'_>, paths: &[&str]) -> Option<Address> {
    first_of(value, paths)?.word().map(Address)
}

fn entries<'p>(node: &Node<'p>, has_key: bool, nodes: impl Iterator<Item = Step> + 'p) -> Option<Children<'p>> {
    let entry = node.entry(has_key)?;
    Some(Children::Entries(Box::new(nodes.map(move |step| step.map(&entry)))))
}

/// A map or set of `count` elements. An empty one may have no debug info for its nodes.
fn associative<'p, Nodes: Iterator<Item = Step> + 'p>(
    value: &Value<'p>,
    count: u64,
    walk: impl FnOnce() -> Option<(Node<'p>, Nodes)>,
) -> Option<View<'p>> {
    let name = value.ty.name().path;
    let view = View::new(with_count(&name, count));
    Some(match count {
        0 => view,
        1..=limits::PLAUSIBLE_ELEMENTS => {
            let (node, nodes) = walk()?;
            view.with_children(entries(&node, name.ends_with("map"), counted(nodes, count))?)
        }
        _ => View::new(name).with_placeholder(Invalid::Count(count.into())),
    })
}

fn tree<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let tree = first_of(value, &["_M_t._M_impl", "__tree_"])?;
    associative(value, first_of(&tree, &["_M_node_count", "__size_", "__pair3_.__value_"])?.word()?, || {
        let root = address_in(&tree, &["_M_header._M_parent", "__end_node_.__left_", "__pair1_.__value_.__left_"])?;
        let node = Node::of(&tree, ["std::_Rb_tree_node<", "std::__tree_node<"])?;
        let nodes = in_order(root, node.link(&["_M_left", "__left_"])?, node.link(&["_M_right", "__right_"])?);
        Some((node, nodes))
    })
}

fn hash_table<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let table = first_of(value, &["_M_h", "__table_"])?;
    associative(value, first_of(&table, &["_M_element_count", "__size_", "__p2_.__value_"])?.word()?, || {
        let first = address_in(&table, &["_M_before_begin._M_nxt", "__first_node_.__next_", "__p1_.__value_.__next_"])?;
        let node = Node::of(&table, ["std::__detail::_Hash_node<", "std::__hash_node<"])?;
        let nodes = chain(first, Address(0), node.link(&["_M_nxt", "__next_"])?);
        Some((node, nodes))
    })
}

fn list<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let head = first_of(value, &["_M_impl._M_node", "__end_"])?;
    linked(value, &head, head.address()?.address, ["std::_List_node<", "std::__list_node<"])
}

fn forward_list<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let head = first_of(value, &["_M_impl._M_head", "__before_begin_.__value_", "__before_begin_"])?;
    linked(value, &head, Address(0), ["std::_Fwd_list_node<", "std::__forward_list_node<"])
}

/// The nodes that follow `head`, up to `end`.
fn linked<'p>(value: &Value<'p>, head: &Value<'p>, end: Address, node_paths: [&str; 2]) -> Option<View<'p>> {
    const NEXT: &[&str] = &["_M_next", "__next_"];
    let (name, first) = (value.ty.name().path, address_in(head, NEXT)?);
    if first == end {
        return Some(View::new(format!("empty {name}")));
    }
    let node = Node::of(&value.referent(), node_paths)?;
    Some(View::new(name).with_children(entries(&node, false, chain(first, end, node.link(NEXT)?))?))
}
