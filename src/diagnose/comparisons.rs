//! The comparisons that make up a condition, with the values that one thread gave them.

use super::address::{Derivation, Expression, Origin, Source};
use super::dataflow::{Node, Op, Relation, Values};
use super::why::Compared;

const LISTED: usize = 2;

/// One comparison: its node, and the low and any high half of each side.
struct Comparison {
    node: Node,
    sides: [(Node, Option<Node>); 2],
    signed: bool,
}

/// Where all values are known, only the comparisons that decided the condition are given.
pub fn comparisons(values: &Values<'_>, condition: Node) -> Vec<[Compared; 2]> {
    let mut found = Vec::new();
    collect(values, condition, &mut found, &mut 256);
    let decides = |comparison: &Comparison| {
        let flipped = values
            .get(comparison.node)
            .and_then(|result| values.supposing(condition, &[(comparison.node, result ^ 1)]));
        flipped.is_none_or(|flipped| flipped == 0)
    };
    if found.iter().any(decides) {
        found.retain(decides);
    }
    let mut pairs: Vec<_> =
        found.iter().map(|found| found.sides.map(|side| compared(values, side, found.signed))).collect();
    let says_something = |side: &Compared| side.value.is_some() || side.origin != Origin::Computed;
    // What the compiler makes of `x % 2 == 0` is a bare 1 beside a constant 1.
    let is_bare = |side: &Compared| {
        side.origin == Origin::Literal
            || side.origin == Origin::Computed
                && side.formula.as_ref().is_none_or(|formula| matches!(formula, Expression::Number(..)))
    };
    pairs.retain(|pair| !pair.iter().all(is_bare));
    let is_vague = |side: &Compared| side.value.is_none() && side.origin == Origin::Loaded(Source::Elsewhere);
    // A bound that the launch gave is worth knowing alone.
    let has_bound = |pair: &[Compared; 2]| pair.iter().any(|side| matches!(side.origin, Origin::Argument(_)));
    pairs.retain(|pair| (pair.iter().all(says_something) || has_bound(pair)) && !pair.iter().any(is_vague));
    // That a value was tested for its sign is little news beside its bound.
    let tests_sign = |pair: &[Compared; 2]| {
        pair[0].value.is_none() && pair[1].origin == Origin::Literal && matches!(pair[1].value, Some(-1 | 0))
    };
    if !pairs.iter().all(tests_sign) {
        pairs.retain(|pair| !tests_sign(pair));
    }
    // A mask on the thread's place often stands beside the check of its data.
    let has_data = |pair: &[Compared; 2]| pair.iter().any(|side| matches!(side.origin, Origin::Loaded(_)));
    if pairs.iter().any(has_data) {
        pairs.retain(has_data);
    }
    pairs.dedup();
    pairs.truncate(LISTED);
    pairs
}

fn collect(values: &Values<'_>, node: Node, found: &mut Vec<Comparison>, budget: &mut usize) {
    let Some(left) = budget.checked_sub(1) else { return };
    *budget = left;
    let op = |node| values.graph.op(node);
    let is_logic = |node| {
        matches!(op(node), Op::Logic(..) | Op::Select(_))
            && values.slice(node).into_iter().any(|part| matches!(op(part), Op::Compare(..)))
    };
    match op(node) {
        // A comparison of 64 bits goes by the low halves where the high ones are equal.
        Op::Select([equal, lower, upper])
            if let (
                Op::Compare(highs, Relation::EQUAL),
                Op::Compare(mut lows, of_lows),
                Op::Compare(same, relation),
            ) = (op(equal), op(lower), op(upper))
                && same == highs =>
        {
            // One half can be compared the other way round.
            if of_lows.less != relation.less {
                lows.reverse();
            }
            found.push(Comparison {
                node,
                sides: [0, 1].map(|side| (lows[side], Some(highs[side]))),
                signed: relation.signed,
            });
        }
        Op::Compare([flags, Node::ZERO], _) if is_logic(flags) => collect(values, flags, found, budget),
        // It is how the compiler writes `x >= 0`.
        Op::Compare([side, bound], Relation { signed: true, less, equal, greater })
            if values.graph.as_constant(bound) == Some(u32::MAX) && less == equal && less != greater =>
        {
            found.push(Comparison { node, sides: [(side, None), (Node::ZERO, None)], signed: true })
        }
        Op::Compare(sides, relation) => found.push(Comparison {
            node,
            sides: sides.map(|side| (side, None)),
            signed: relation.signed || relation.less == relation.greater,
        }),
        Op::Select(parts) | Op::Logic(parts, _) => {
            parts.into_iter().for_each(|part| collect(values, part, found, budget))
        }
        _ => {}
    }
}

/// Compilers test `0 <= x && x < n` as one unsigned comparison, so a word near the top is shown as negative in any case.
fn compared(values: &Values<'_>, (low, high): (Node, Option<Node>), signed: bool) -> Compared {
    let narrow = |word: u32| if signed || word >> 30 == 3 { i64::from(word as i32) } else { word.into() };
    let value = match high {
        Some(high) => values.pair([low, high]).map(|pair| pair as i64),
        None => values.get(low).map(narrow),
    };
    let mut loads = values.slice(low).into_iter().filter(|&part| matches!(values.graph.op(part), Op::Loaded(_)));
    let source = loads.next().filter(|_| value.is_none());
    let formula = Derivation::of_narrow(values, low)
        .map(|found| found.offset)
        .filter(|formula| formula.value() == value.map(i128::from));
    let is_derived = source.is_some_and(|source| source != low);
    Compared { value, origin: Origin::of(values, source.unwrap_or(low)), is_derived, formula }
}
