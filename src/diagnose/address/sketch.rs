//! What can be said of an address whose loaded operands have been overwritten.

use super::map::PAGE;
use crate::diagnose::dataflow::{Node, Op, Values};

/// Values that a lost operand is tried with. They show which bits of the address it can move.
const TRIALS: [u32; 3] = [1, 2, 0x1234_5677];

#[derive(Clone, Debug)]
pub struct Sketch {
    /// Where each lost operand was loaded from.
    sources: Vec<u64>,
    /// The address if they were zero.
    at_zero: u64,
    /// How far each trial moves it.
    moves: Vec<u64>,
    /// So many of the low bits are the address's own, whatever they were.
    fixed_bits: u32,
    pub(super) low_half: Option<u32>,
}

impl Sketch {
    pub fn of(values: &Values<'_>, nodes: [Node; 2]) -> Option<Self> {
        let lost = lost_loads(values, &nodes);
        let source =
            |&node: &Node| if let Op::Loaded(load) = values.graph.op(node) { values.pair(load.address) } else { None };
        let sources = lost.iter().map(source).collect::<Option<Vec<_>>>().filter(|sources| !sources.is_empty())?;
        let address = |trial: Vec<(Node, u32)>| {
            Some(u64::from(values.supposing(nodes[1], &trial)?) << 32 | u64::from(values.supposing(nodes[0], &trial)?))
        };
        let mut addresses = trials(&lost).map(address);
        let at_zero = addresses.next()??;
        let moves = addresses.map(|address| Some(address?.wrapping_sub(at_zero))).collect::<Option<_>>()?;
        Some(Self {
            sources,
            at_zero,
            moves,
            fixed_bits: low_bits(values, nodes[0])?.1,
            low_half: values.get(nodes[0]),
        })
    }

    /// Whether both loaded the same operands, and use them alike. A stride, say, moves each lane by another amount.
    pub fn has_operands_of(&self, other: &Self) -> bool {
        self.sources == other.sources && self.moves == other.moves
    }

    /// For one with the same operands. `None` if it is far, since the address may then have wrapped between them.
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        Some(self.at_zero.wrapping_sub(other.at_zero) as i64).filter(|distance| distance.unsigned_abs() < PAGE)
    }

    /// For one with the same operands.
    pub fn shares_page_with(&self, other: &Self) -> bool {
        let bits = self.fixed_bits.min(other.fixed_bits).min(PAGE.ilog2());
        match self.low_half.zip(other.low_half) {
            Some((own, other_half)) => self.distance_from(other).is_some() && u64::from(own ^ other_half) < PAGE,
            None => self.at_zero >> bits == other.at_zero >> bits,
        }
    }
}

fn lost_loads(values: &Values<'_>, nodes: &[Node]) -> Vec<Node> {
    let mut lost = Vec::from_iter(nodes.iter().flat_map(|&node| values.slice(node)));
    lost.retain(|&node| matches!(values.graph.op(node), Op::Loaded(_)) && values.get(node).is_none());
    lost.sort_unstable();
    lost.dedup();
    lost
}

/// Values for the lost operands: first zeros, then others for each alone, and for all at once.
fn trials(lost: &[Node]) -> impl Iterator<Item = Vec<(Node, u32)>> {
    let with = |only: Option<Node>, value| {
        Vec::from_iter(lost.iter().map(|&node| (node, if only.is_none_or(|only| only == node) { value } else { 0 })))
    };
    let choices = lost.iter().copied().map(Some).chain([None]);
    [with(None, 0)].into_iter().chain(choices.flat_map(move |only| TRIALS.map(|value| with(only, value))))
}

/// A word's value if its lost operands were zero, and how many of its low bits do not depend on them.
pub fn low_bits(values: &Values<'_>, node: Node) -> Option<(u32, u32)> {
    let lost = lost_loads(values, &[node]);
    // A shift or a mask could hide an operand from the trials.
    let is_linear = |part: Node| {
        let op = values.graph.op(part);
        let is_touched = || values.slice(part).iter().any(|operand| lost.contains(operand));
        match op {
            Op::Add(_) | Op::Multiply(_) | Op::Not(_) | Op::Loaded(_) | Op::Logic(_, 0xf8 | 0xfc | 0xfe) => true,
            Op::Select([condition, ..]) => values.get(condition).is_some() || !is_touched(),
            _ => !is_touched(),
        }
    };
    let mut results = trials(&lost).map(|trial| values.supposing(node, &trial));
    let at_zero = results.next()??;
    let moved = results.try_fold(0, |all, value| Some(all | value?.wrapping_sub(at_zero)))?;
    Some((at_zero, if values.slice(node).into_iter().all(is_linear) { moved.trailing_zeros() } else { 0 }))
}
