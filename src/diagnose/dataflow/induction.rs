//! Induction variables: how a value changes from one turn of a loop to the next.

use std::collections::BTreeSet;

use super::graph::{Load, Node, Op};
use super::values::Values;

/// One loop of a function.
pub trait Loop {
    fn has(&self, instruction: usize) -> bool;

    /// Whether all that it does to a register is to add fixed amounts. The number is that of `Op::Merge`.
    fn only_counts(&self, register: u32) -> bool;
}

/// Whether a node has the same value in each turn.
pub fn is_fixed(values: &Values<'_>, node: Node, turn: &dyn Loop) -> bool {
    !taken_slice(values, node, turn)
        .into_iter()
        .any(|part| values.graph.op(part).instruction().is_some_and(|at| turn.has(at)))
}

/// The branch that a choice takes in every turn.
fn chosen(values: &Values<'_>, node: Node, turn: &dyn Loop) -> Option<Node> {
    let Op::Select([condition, yes, no]) = values.graph.op(node) else { return None };
    let varies = || {
        values
            .slice(condition)
            .into_iter()
            .any(|part| values.graph.op(part).instruction().is_some_and(|at| turn.has(at)))
    };
    values
        .get(condition)
        .filter(|_| values.is_assumed(condition) || !varies())
        .map(|holds| if holds != 0 { yes } else { no })
}

/// A node's slice without the branches that are never taken, with operands before their users.
fn taken_slice(values: &Values<'_>, node: Node, turn: &dyn Loop) -> BTreeSet<Node> {
    let (mut slice, mut pending) = (BTreeSet::from([node]), vec![node]);
    while let Some(next) = pending.pop() {
        let operands =
            chosen(values, next, turn).map_or_else(|| values.graph.op(next).operands().to_vec(), |only| vec![only]);
        pending.extend(operands.into_iter().filter(|&operand| slice.insert(operand)));
    }
    slice
}

/// Whether each turn moves a node by the same amount.
pub fn is_steady(values: &Values<'_>, node: Node, turn: &dyn Loop) -> bool {
    let repeats = |at| turn.has(at);
    let is_fresh = |node| match values.graph.op(node) {
        // Compilers load the same index again in each turn where a store might have changed it.
        Op::Loaded(Load { at, address, .. }) => repeats(at) && !is_fixed(values, address[0], turn),
        Op::Opaque { at, .. } => repeats(at),
        _ => false,
    };
    let mut varying = Vec::new();
    taken_slice(values, node, turn).into_iter().all(|node| {
        let op = values.graph.op(node);
        let count = op.operands().iter().filter(|operand| varying.contains(*operand)).count();
        let is_counter = matches!(op, Op::Merge { at, .. } if repeats(at));
        varying.extend((is_counter || count > 0).then_some(node));
        match op {
            Op::Merge { register, .. } if is_counter && turn.only_counts(register) => true,
            _ if is_counter => {
                let mut turns = values.observer.merged_values(node).into_iter().map(|value| values.slice(value));
                counter(values, node).is_some()
                    && !turns.any(|turn| turn.contains(&node) && turn.into_iter().any(is_fresh))
            }
            Op::Add(_) | Op::Not(_) => true,
            Op::Multiply(_) => count < 2,
            Op::Select(_) if chosen(values, node, turn).is_some() => true,
            _ => count == 0 && !is_fresh(node),
        }
    })
}

/// Where a loop adds the same to a value in each turn: its start, and that step.
fn counter(values: &Values<'_>, merge: Node) -> Option<(Node, i32)> {
    let (mut again, starts): (Vec<_>, Vec<_>) =
        values.observer.merged_values(merge).into_iter().partition(|&value| values.slice(value).contains(&merge));
    again.dedup();
    let (&[start], &[next]) = (&starts[..], &again[..]) else { return None };
    let [step, other] =
        [0, 0x1234_5677].map(|value| Some(values.supposing(next, &[(merge, value)])?.wrapping_sub(value)));
    Some((start, step.filter(|_| step == other)? as i32))
}

/// A counter's start, and what the loop has added to it.
pub fn induction(values: &Values<'_>, merge: Node) -> Option<(Node, i128)> {
    let (start, step) = counter(values, merge)?;
    let added = values.get(merge)?.wrapping_sub(values.get(start)?);
    let advance = if step >= 0 { i128::from(added) } else { -i128::from(added.wrapping_neg()) };
    (advance == 0 || advance.checked_rem(step.into()) == Some(0)).then_some((start, advance))
}
