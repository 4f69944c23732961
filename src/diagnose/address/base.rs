//! The pointer that an address was made from, and where other values came from.
//!
//! Only the high half is followed: offsets reach it as carries and products, and a pointer as itself.

use std::collections::BTreeSet;
use std::ops::Range;

use super::map::LIMIT;
use crate::diagnose::dataflow::{Argument, Index, Load, Node, Op, Values};

/// Nodes visited for one address.
const STEPS: usize = 4096;
/// No offset is so large, and no pointer outside a pool so small.
const SURELY_POINTERS: Range<u64> = 1 << 40..LIMIT;

/// Where a number comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Literal,
    Index(Index),
    Argument(Argument),
    Loaded(Source),
    /// The base of a tensor that a TMA descriptor describes.
    Descriptor,
    /// What a loop has added so far.
    Advance,
    /// A 32-bit sum or product whose operands are lost.
    Overwritten,
    Computed,
}

/// The memory that a value was loaded from, as far as it is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// An element of the array that a parameter points to, counted in the size of the load.
    Element(Argument, Option<i64>),
    Global(u64),
    /// A variable or a part of one, as the program writes it.
    Variable(String),
    /// An element of some array that a library's kernel was given.
    Input(Option<i64>),
    Elsewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Base {
    /// The low half and the high half.
    pub nodes: [Node; 2],
    /// `None` where it was loaded, and has been overwritten.
    pub value: Option<u64>,
}

impl Base {
    /// `None` where the code does not show one pointer.
    pub fn of(values: &Values<'_>, high_half: Node) -> Option<Self> {
        let found = Trace { values, open: Vec::new(), steps: 0 }.pointers(high_half)?;
        found.first().filter(|_| found.len() == 1).map(|&nodes| Self { nodes, value: values.pair(nodes) })
    }
}

impl Origin {
    /// What can be said of it for all threads.
    pub fn without_element(self) -> Self {
        match self {
            Self::Loaded(Source::Element(array, _)) => Self::Loaded(Source::Element(array, None)),
            Self::Loaded(_) => Self::Loaded(Source::Elsewhere),
            other => other,
        }
    }

    pub fn of(values: &Values<'_>, node: Node) -> Self {
        match values.graph.op(node) {
            Op::Constant(_) => Self::Literal,
            Op::Index(index) => Self::Index(index),
            Op::Loaded(load) => Self::Loaded(Source::of(values, load)),
            _ => values.argument(node).map_or(Self::Computed, Self::Argument),
        }
    }
}

impl Source {
    fn of(values: &Values<'_>, load: Load) -> Self {
        if !load.is_global {
            return Self::Elsewhere;
        }
        let array = Base::of(values, load.address[1]).and_then(|it| Some((values.argument(it.nodes[0])?, it.value?)));
        // A loop's counter is often overwritten, and the array is then still known.
        let Some(address) = values.pair(load.address) else {
            let array = array.filter(|(_, start)| SURELY_POINTERS.contains(start));
            return array.map_or(Self::Elsewhere, |(array, _)| Self::Element(array, None));
        };
        let element = array.and_then(|(array, start)| {
            let (offset, width) = (address.wrapping_sub(start) as i64, i64::from(load.width));
            (offset % width == 0 && width <= 8).then_some(Self::Element(array, Some(offset / width)))
        });
        element.unwrap_or(Self::Global(address.wrapping_add(4 * u64::from(load.word))))
    }
}

/// The other half of a 64-bit value in memory or among the parameters. `step` is 1 from the low half, and -1 from the high.
pub(super) fn other_half(values: &Values<'_>, node: Node, step: i8) -> Option<Node> {
    let is_expected_half = |word: u32| word % 2 == u32::from(step < 0);
    let op = match values.graph.op(node) {
        Op::Launch { bank, offset } => {
            let offset = values.graph.as_constant(offset).filter(|offset| is_expected_half(offset / 4))?;
            Op::Launch { bank, offset: values.graph.constant(offset.wrapping_add_signed(4 * i32::from(step))) }
        }
        Op::Loaded(load) if load.width >= 8 && is_expected_half(load.word.into()) => {
            Op::Loaded(Load { word: load.word.wrapping_add_signed(step), ..load })
        }
        _ => return None,
    };
    Some(values.graph.node(op))
}

type Pointers = BTreeSet<[Node; 2]>;

struct Trace<'a> {
    values: &'a Values<'a>,
    /// The merges being traced. A pointer that a loop advances leads back to one.
    open: Vec<Node>,
    steps: usize,
}

impl Trace<'_> {
    fn pointers(&mut self, high: Node) -> Option<Pointers> {
        self.steps += 1;
        if self.open.contains(&high) {
            return Some(Pointers::new());
        } else if self.steps > STEPS || self.open.len() > 16 {
            return None;
        }
        match self.values.graph.op(high) {
            Op::Add(terms) => self.among_terms(&terms),
            // Under a merge, the condition's value may be another turn's.
            Op::Select([condition, yes, no]) => match self.values.get(condition).filter(|_| self.open.is_empty()) {
                Some(holds) => self.pointers(if holds != 0 { yes } else { no }),
                None => self.any_of(vec![yes, no]),
            },
            Op::Merge { .. } => {
                self.open.push(high);
                let found = self.any_of(self.values.observer.merged_values(high));
                self.open.pop();
                found
            }
            _ => Some(Pointers::from([[other_half(self.values, high, -1)?, high]])),
        }
    }

    fn any_of(&mut self, choices: Vec<Node>) -> Option<Pointers> {
        let all: Option<Vec<_>> = choices.iter().map(|&choice| self.pointers(choice)).collect();
        Some(all.filter(|all| !all.is_empty())?.into_iter().flatten().collect())
    }

    /// A 64-bit offset in bytes is added like a pointer, and only the values tell them apart.
    fn among_terms(&mut self, terms: &[Node]) -> Option<Pointers> {
        let traced: Vec<_> = terms.iter().map(|&term| (term, self.pointers(term))).collect();
        let has_rival = traced.iter().any(|(term, found)| found.is_none() && self.may_hide_pointer(*term));
        let mut found: Vec<_> = traced.into_iter().filter_map(|(_, found)| found).collect();
        if found.len() > 1 || has_rival {
            let is_pointer =
                |&nodes: &[Node; 2]| self.values.pair(nodes).is_some_and(|value| SURELY_POINTERS.contains(&value));
            found.retain(|pointers| pointers.iter().all(is_pointer));
        }
        found.pop().filter(|_| found.is_empty())
    }

    /// Whether a high half that cannot be traced, such as a shuffle's result, may be a pointer's.
    fn may_hide_pointer(&self, high: Node) -> bool {
        let is_untraced = |node| {
            matches!(
                self.values.graph.op(node),
                Op::Opaque { .. } | Op::Merge { .. } | Op::Select(_) | Op::Loaded(_) | Op::Add(_)
            )
        };
        let may_be_one = match self.values.graph.op(high) {
            Op::Add(terms) => terms.into_iter().any(is_untraced),
            _ => is_untraced(high),
        };
        may_be_one && !matches!(self.values.get(high), Some(0 | u32::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::dataflow::{Graph, Observer};

    /// A thread with one parameter, and no registers left.
    struct Overwritten(u64);

    impl Observer for Overwritten {
        fn surviving(&self, _: Node) -> Option<u32> {
            None
        }

        fn index(&self, _: Index) -> Option<u32> {
            None
        }

        fn launch_word(&self, _: u8, offset: u32) -> Option<u32> {
            Some((self.0 >> (8 * offset)) as u32)
        }

        fn argument(&self, _: u8, _: u32) -> Option<Argument> {
            Some(PARAMETER)
        }

        fn merged_values(&self, _: Node) -> Vec<Node> {
            Vec::new()
        }
    }

    const PARAMETER: Argument = Argument::Parameter { number: 0, member: None };

    #[test]
    fn a_load_at_a_lost_index_is_still_from_its_array() {
        let graph = Graph::new();
        let pointer = [0, 4].map(|offset| graph.node(Op::Launch { bank: 0, offset: graph.constant(offset) }));
        let offset = graph.multiply_wide([graph.node(Op::Merge { at: 0, register: 2 }), graph.constant(8)], true);
        let address = graph.add_pairs(&[pointer, offset], Node::ZERO);
        let load = Load { at: 1, address, is_global: true, width: 8, word: 0 };
        let source = |parameter| Source::of(&Values::new(&graph, Overwritten(parameter)), load);
        assert_eq!(source(0x7f00_0000_0000), Source::Element(PARAMETER, None));
        assert_eq!(source(4096), Source::Elsewhere);
    }
}
