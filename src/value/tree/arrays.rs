//! The nodes of arrays and strings.

use std::rc::Rc;

use super::{Cursor, until_elided};
use crate::symbols::dwarf::Language;
use crate::value::characters::read_string;
use crate::value::node::{Branch, Item, Items, Node, REPEAT_THRESHOLD};
use crate::value::{Kind, Label, Placeholder, Value};

/// Bytes of an array that are compared in search of the end of a run.
const LONGEST_RUN: u64 = 64 << 20;
/// Comparing so many bytes costs as much as one node.
const BYTES_PER_NODE: u64 = 1 << 14;
/// Elements of a shaped array that are compared one by one. Such an array is often a job's largest.
const SHAPED_RUN: u64 = 1 << 14;

/// How a run of equal elements is found.
#[derive(Clone, Copy)]
struct Comparison {
    size: u64,
    is_contiguous: bool,
    /// Of those that cannot be compared in blocks.
    most_elements: u64,
}

impl<'p> Cursor<'p> {
    pub(super) fn array(&self, value: &Value<'p>) -> Node<'p> {
        let first = value.part(0, value.ty.target());
        let is_in_c = value.ty.language() != Language::Rust;
        let known = value.ty.length().zip(first.ty.size()).filter(|&(length, size)| !is_in_c || length > 0 && size > 0);
        let Some((length, size)) = known else {
            // GDB prints an array of no known length as a pointer to its start.
            return match value.address() {
                Some(start) => self.deeper().node(&value.pointer(first.ty, start.address)),
                None => Node::List { items: Box::new(std::iter::empty()), one_line: true },
            };
        };
        if first.ty.kind() == Kind::Character && is_in_c && length > 0 && self.tree.format.letter.is_none() {
            let is_terminated = first.part((length - 1).wrapping_mul(size), first.ty).bits() == Ok(0);
            return read_string(&first, Some(length - u64::from(is_terminated)), self.tree.format.max_elements).into();
        }
        let at = move |index: u64| first.part(index.wrapping_mul(size), first.ty);
        let comparison = Comparison { size, is_contiguous: true, most_elements: u64::MAX };
        let items = self.deeper().runs(length, Some(comparison), at, |index| vec![index as i64]);
        Node::List { items, one_line: true }
    }

    /// All elements in the order of storage, each with its indices.
    pub(super) fn shaped_array(&self, value: &Value<'p>) -> Result<Node<'p>, Placeholder> {
        let shape = Rc::new(value.shape()?);
        if shape.dimensions.is_empty() {
            return Ok(self.deeper().node(&shape.first));
        }
        let comparison =
            |size| Comparison { size, is_contiguous: shape.is_contiguous(size), most_elements: SHAPED_RUN };
        let (count, comparison, labels) =
            (shape.count()?, shape.first.stored_size().ok().map(comparison), shape.clone());
        let at = move |position: u64| shape.element(&shape.indices(position)).unwrap_or_else(|| shape.first.clone());
        Ok(Node::List {
            items: self.deeper().runs(count, comparison, at, move |position| labels.indices(position)),
            one_line: true,
        })
    }

    pub(super) fn string(&self, value: &Value<'p>) -> Result<Node<'p>, Placeholder> {
        let (first, length) = value.string()?;
        Ok(read_string(&first, Some(length), self.tree.format.max_elements).into())
    }

    /// The `length` elements that `at` gives. With a `comparison`, long runs of equal ones are taken together.
    fn runs(
        self,
        length: u64,
        comparison: Option<Comparison>,
        at: impl Fn(u64) -> Value<'p> + 'p,
        indices: impl Fn(u64) -> Vec<i64> + 'p,
    ) -> Items<'p, Branch<'p>> {
        let (mut start, mut shown) = (0, 0);
        until_elided(move || {
            if start >= length {
                return None;
            }
            if shown >= self.tree.format.max_elements as u64 || self.is_spent() {
                return Some(Item::Elided);
            }
            let element = at(start);
            let may_repeat = |how: &Comparison| {
                let head = |value: &Value<'p>| value.location.number(how.size.min(8) as usize, value.thread);
                length - start > REPEAT_THRESHOLD && head(&element) == head(&at(start + REPEAT_THRESHOLD))
            };
            let run_from_here = |how| run_length(|index| at(start + index), how, length - start);
            let run = comparison.filter(may_repeat).map_or(1, run_from_here);
            self.spend((run * comparison.map_or(0, |how| how.size.min(LONGEST_RUN)) / BYTES_PER_NODE) as usize);
            let count = if run > REPEAT_THRESHOLD { run } else { 1 };
            let branch = Branch::Run { start: Label::Index(indices(start)), count, value: self.subtree(element) };
            start += count;
            // GDB counts a run as that many elements.
            shown += count.min(REPEAT_THRESHOLD);
            Some(Item::Shown(branch))
        })
    }
}

/// How many of `count` elements have the same bytes as the first, or are wholly missing for the same reason.
fn run_length<'p>(at: impl Fn(u64) -> Value<'p>, how: Comparison, count: u64) -> u64 {
    let size = how.size;
    let contents = |index: u64| {
        let (element, mut bytes) = (at(index), vec![0; size.min(LONGEST_RUN) as usize]);
        element.location.read(&mut bytes, element.thread).map(|()| bytes).map_err(|_| element.absence())
    };
    let own = contents(0);
    if own == Err(None) {
        return 1;
    }
    let count = count.min(1 + LONGEST_RUN / size.max(8));
    let mut equal = 1;
    // Blocks grow, so a short run costs little. The one that differs is then gone through element by element.
    while let Ok(own) = &own
        && how.is_contiguous
        && (1..BYTES_PER_NODE).contains(&size)
    {
        let elements = equal.min(count - equal).min(BYTES_PER_NODE / size);
        let (first, mut block) = (at(equal.min(count - 1)), vec![0; (elements * size) as usize]);
        if elements == 0
            || first.location.read(&mut block, first.thread).is_err()
            || block != own.repeat(elements as usize)
        {
            break;
        }
        equal += elements;
    }
    let followers = (equal..count).take(how.most_elements as usize);
    equal + followers.take_while(|&index| contents(index) == own).count() as u64
}
