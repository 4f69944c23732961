//! Walks over the nodes of linked containers, whose links may be garbage.

use std::collections::HashSet;

use crate::address::Address;
use crate::expr::{Location, Missing};
use crate::limits;
use crate::printers::first_of;
use crate::value::{Entry, Invalid, Placeholder, Type, Value};

pub type Step = Result<Address, Placeholder>;

pub fn broken() -> Placeholder {
    Invalid::BrokenLinks.into()
}

/// A node at address 0, so that the address of each of its members is that member's offset.
pub struct Node<'p>(Value<'p>);

impl<'p> Node<'p> {
    /// A container's links are to a base class of its nodes. Only the allocator inside `holder`
    /// names the class itself, which is one of `paths`.
    pub fn of(holder: &Value<'p>, paths: [&str; 2]) -> Option<Self> {
        let mut pending = vec![holder.ty];
        for _ in 0..limits::NESTING {
            let ty = pending.pop()?;
            let name = ty.name();
            let is_node = |argument: &String| {
                let argument = argument.replacen("std::__cxx1998::", "std::", 1);
                paths.iter().any(|path| argument.starts_with(path))
            };
            if name.arguments.first().is_some_and(is_node) {
                return Some(Self(holder.at(ty.template_type(0)?, Location::Memory(Address(0).into()))));
            }
            pending.extend(ty.members().iter().map(|member| member.ty));
        }
        None
    }

    /// Reads the link with one of those names from any node.
    pub fn link(&self, names: &[&str]) -> Option<impl Fn(Address) -> Result<Address, Missing> + use<'p>> {
        let link = first_of(&self.0, names)?;
        Some(move |node: Address| link.part(node.0, link.ty).bits().map(|bits| Address(bits as u64)))
    }

    /// Gives the element in any node, split in two if it is a map's.
    pub fn entry(&self, has_key: bool) -> Option<impl Fn(Address) -> Entry<'p> + use<'p>> {
        let element = match self.0.member("_M_storage") {
            Some(bytes) => bytes.part(0, element_type(bytes.ty, self.0.ty)?),
            None => self.0.member("__value_")?,
        };
        // Before libc++ 21 the pair had a wrapper.
        let pair = first_of(&element, &["__cc_", "__cc"]).unwrap_or_else(|| element.clone());
        let (key, value) =
            if has_key { (Some(pair.member("first")?), pair.member("second")?) } else { (None, element) };
        Some(move |node: Address| Entry {
            key: key.as_ref().map(|key| key.part(node.0, key.ty)),
            value: value.part(node.0, value.ty),
        })
    }
}

fn element_type<'p>(storage: Type<'p>, node: Type<'p>) -> Option<Type<'p>> {
    storage.template_type(0).or_else(|| node.template_type(0))
}

/// The nodes from `first` up to `end`.
pub fn chain(
    first: Address,
    end: Address,
    next: impl Fn(Address) -> Result<Address, Missing>,
) -> impl Iterator<Item = Step> {
    let (mut upcoming, mut seen) = (Some(first), HashSet::new());
    std::iter::from_fn(move || {
        let node = upcoming.take().filter(|&node| node != end)?;
        if node.0 == 0 || !seen.insert(node) {
            return Some(Err(broken()));
        }
        Some(next(node).map_err(Placeholder::from).map(|following| {
            upcoming = Some(following);
            node
        }))
    })
}

/// The nodes of a binary tree, in order.
pub fn in_order<Link: Fn(Address) -> Result<Address, Missing>>(
    root: Address,
    left: Link,
    right: Link,
) -> impl Iterator<Item = Step> {
    /// A red-black tree of 2^64 nodes is no deeper.
    const DEEPEST: usize = 128;
    let (mut subtree, mut ancestors, mut seen) = (root, Vec::new(), HashSet::new());
    let mut step = move || {
        while subtree.0 != 0 {
            if !seen.insert(subtree) || ancestors.len() > DEEPEST {
                return Err(broken());
            }
            ancestors.push(subtree);
            subtree = left(subtree)?;
        }
        let Some(node) = ancestors.pop() else { return Ok(None) };
        subtree = right(node)?;
        Ok(Some(node))
    };
    std::iter::from_fn(move || step().transpose())
}

/// Ends `nodes` at their first fault. It is one if they are not as many as their container says.
pub fn counted(mut nodes: impl Iterator<Item = Step>, count: u64) -> impl Iterator<Item = Step> {
    let mut remaining = Some(count);
    std::iter::from_fn(move || match (remaining.take()?, nodes.next()) {
        (0, None) => None,
        (0, Some(_)) | (_, None) => Some(Err(broken())),
        (count, Some(step)) => {
            remaining = step.is_ok().then_some(count - 1);
            Some(step)
        }
    })
}
