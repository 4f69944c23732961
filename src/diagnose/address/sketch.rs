//! What can be said of an address whose loaded operands have been overwritten.

use super::map::PAGE;
use crate::diagnose::dataflow::{Node, Op, Values};

/// Lanes with equal sketches have addresses in one page, whatever they loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sketch {
    /// Where each lost operand was loaded from.
    sources: Vec<u64>,
    /// The address if they were zero, counted in the largest aligned pieces that no other values can split.
    piece: u64,
}

impl Sketch {
    pub fn of(values: &Values<'_>, nodes: [Node; 2]) -> Option<Self> {
        let mut lost = Vec::from_iter(nodes.into_iter().flat_map(|half| values.slice(half)));
        lost.retain(|&node| matches!(values.graph.op(node), Op::Loaded(_)) && values.get(node).is_none());
        lost.sort_unstable();
        lost.dedup();
        let source = |&node: &Node| if let Op::Loaded(load) = values.graph.op(node) { values.pair(load.address) } else { None };
        let sources = lost.iter().map(source).collect::<Option<Vec<_>>>().filter(|sources| !sources.is_empty())?;
        let address = |set: Option<(Node, u32)>| {
            let changes = Vec::from_iter(lost.iter().map(|&node| set.filter(|set| set.0 == node).unwrap_or((node, 0))));
            Some(u64::from(values.supposing(nodes[1], &changes)?) << 32 | u64::from(values.supposing(nodes[0], &changes)?))
        };
        let at_zero = address(None)?;
        let piece = match values.get(nodes[0]) {
            // The low half says where in a page it lies, and the sketch that no lane is gigabytes from another.
            Some(low) => at_zero.wrapping_sub(u64::from(low) % PAGE),
            None => {
                let trials = lost.iter().flat_map(|&node| [1, 2, 0x1234_5677].map(|value| address(Some((node, value)))));
                let moved_bits = trials.map(|moved| Some(moved?.wrapping_sub(at_zero))).try_fold(PAGE, |all, step| Some(all | step?))?;
                at_zero >> moved_bits.trailing_zeros()
            }
        };
        Some(Self { sources, piece })
    }
}
