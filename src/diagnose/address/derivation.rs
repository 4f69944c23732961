//! Reads a formula off an address's backward slice.
//!
//! The low half of an address is a plain 32-bit expression, however the compiler has split and scheduled the 64-bit
//! arithmetic. Evaluated with no limit on its width, it gives the address that the program meant. If that is not the
//! address that the thread used, one part of it was cut to 32 bits. A formula is given only if it yields the address exactly.

use super::base::{Base, Origin, other_half};
use super::expression::Expression;
use crate::diagnose::dataflow::{Node, Op, Shift, Values, induction};

/// Parts of one formula. What lies deeper is shown as its value.
const PARTS: usize = 48;
/// A literal with its top bit set is a negative number if it is nearer to zero than this, even among unsigned values.
const SMALL_NEGATIVE: i32 = -(1 << 30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Derivation {
    /// The pointer's value, and where it came from.
    pub base: Option<(u64, Origin)>,
    /// What was added to it.
    pub offset: Expression,
    pub wrap: Option<Wrap>,
}

/// A part of a formula that did not fit in 32 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wrap {
    pub signed: bool,
    pub part: Expression,
    /// The offset that there would have been with enough bits.
    pub meant_offset: i128,
}

impl Derivation {
    /// Of a 64-bit address. It also solves for one operand that has been overwritten, and adds it to `values`.
    pub fn of(values: &mut Values<'_>, nodes: [Node; 2]) -> Option<Self> {
        let address = values.pair(nodes)?;
        let solved = Slice::new(values, nodes).solve(address);
        solved.into_iter().flatten().for_each(|(node, value)| values.assume(node, value));
        let slice = Slice::new(values, nodes);
        let base = Base::of(values, nodes[1]).and_then(|base| Some((base.nodes[0], base.value?)));
        let offset = i128::from(address.wrapping_sub(base.map_or(0, |base| base.1)) as i64);
        let tree = match base {
            Some((pointer, _)) => slice.tree.without(pointer),
            None => Some(slice.tree.clone()),
        };
        let tree = tree.and_then(|tree| tree.pruned(values));
        let explained = tree.as_ref().and_then(|tree| slice.explain(tree, offset));
        let (offset, wrap) = explained.unwrap_or_else(|| (scaled(tree.as_ref(), values, offset), None));
        Some(Self { base: base.map(|(node, value)| (value, Origin::of(values, node))), offset, wrap })
    }

    /// Of an address that has only 32 bits, as those of shared memory do.
    pub fn of_narrow(values: &Values<'_>, node: Node) -> Option<Self> {
        let slice = Slice::new(values, [node, Node::ZERO]);
        let offset = slice.expression(&slice.tree.pruned(values)?, Reading { signed: true, cut: None })?;
        Some(Self { base: None, offset, wrap: None })
    }

    /// The loaded number that the code adds to its pointer. With `only_lost`, one whose value is known does not count.
    pub fn loaded_index(values: &Values<'_>, nodes: [Node; 2], only_lost: bool) -> Option<Origin> {
        let pointer = Base::of(values, nodes[1])?.nodes[0];
        let offset = Slice::new(values, nodes).tree.without(pointer)?;
        let counts =
            |&leaf: &Node| matches!(values.graph.op(leaf), Op::Loaded(_)) && (!only_lost || values.get(leaf).is_none());
        let index = offset.leaves().into_iter().find(counts)?;
        Some(Origin::of(values, index))
    }
}

/// Where the formula is not known, the size of an element mostly still is.
fn scaled(tree: Option<&Tree>, values: &Values<'_>, offset: i128) -> Expression {
    let size = tree.and_then(|tree| match &tree.shape {
        Shape::Product(factors) => factors.iter().find_map(|factor| values.graph.as_constant(factor.node)),
        _ => None,
    });
    match size.map(i128::from).filter(|&size| size > 1 && offset % size == 0) {
        Some(size) => Expression::product(
            Expression::Number(offset / size, Origin::Computed),
            Expression::Number(size, Origin::Literal),
        ),
        None => Expression::Number(offset, Origin::Computed),
    }
}

#[derive(Clone)]
struct Tree {
    node: Node,
    shape: Shape,
}

#[derive(Clone)]
enum Shape {
    Leaf,
    /// A number that no node holds.
    Fixed(i128, Origin),
    Sum(Vec<Tree>),
    Product(Vec<Tree>),
}

impl Tree {
    fn fixed(value: i128, origin: Origin) -> Self {
        Self { node: Node::ZERO, shape: Shape::Fixed(value, origin) }
    }

    fn children(&self) -> &[Self] {
        if let Shape::Sum(children) | Shape::Product(children) = &self.shape { children } else { &[] }
    }

    /// Children come before their parents.
    fn parts(&self) -> Vec<&Self> {
        self.children().iter().flat_map(Self::parts).chain([self]).collect()
    }

    fn leaves(&self) -> Vec<Node> {
        self.parts().into_iter().filter(|part| matches!(part.shape, Shape::Leaf)).map(|part| part.node).collect()
    }

    /// What is added to `pointer`. Sums that had it keep no node, since they no longer have that node's value.
    fn without(&self, pointer: Node) -> Option<Self> {
        match &self.shape {
            Shape::Leaf if self.node == pointer => Some(Self::fixed(0, Origin::Literal)),
            Shape::Sum(terms) => {
                let (index, rest) =
                    terms.iter().enumerate().find_map(|(index, term)| Some((index, term.without(pointer)?)))?;
                let mut terms = terms.clone();
                terms[index] = rest;
                terms.retain(|term| !matches!(term.shape, Shape::Fixed(0, _)));
                Some(if terms.len() == 1 {
                    terms.swap_remove(0)
                } else {
                    Self { node: Node::ZERO, shape: Shape::Sum(terms) }
                })
            }
            _ => None,
        }
    }

    /// A part whose operands are lost stands as its own value.
    fn pruned(&self, values: &Values<'_>) -> Option<Self> {
        let all = |children: &[Self]| children.iter().map(|child| child.pruned(values)).collect::<Option<_>>();
        let shape = match &self.shape {
            Shape::Sum(terms) => all(terms).map(Shape::Sum),
            Shape::Product(factors) => all(factors).map(Shape::Product),
            Shape::Fixed(..) => Some(self.shape.clone()),
            Shape::Leaf => None,
        };
        let as_leaf = || values.get(self.node).filter(|_| self.node != Node::ZERO).map(|_| Shape::Leaf);
        Some(Self { node: self.node, shape: shape.or_else(as_leaf)? })
    }
}

/// Registers do not say whether they are signed.
#[derive(Clone, Copy)]
struct Reading {
    signed: bool,
    /// The part that is cut to 32 bits, and whether it is then extended by its sign.
    cut: Option<(Node, bool)>,
}

struct Slice<'a> {
    values: &'a Values<'a>,
    nodes: [Node; 2],
    tree: Tree,
    /// All that the high half is computed from and the low half is not, in order.
    only_high: Vec<Node>,
}

impl<'a> Slice<'a> {
    fn new(values: &'a Values<'a>, nodes: [Node; 2]) -> Self {
        let (low, mut only_high) = (values.slice(nodes[0]), values.slice(nodes[1]));
        only_high.retain(|node| low.binary_search(node).is_err());
        Self { values, nodes, tree: grow(values, nodes[0], &mut { PARTS }), only_high }
    }

    /// The leaf's high half, if it has 64 bits.
    fn high_half(&self, leaf: Node) -> Option<Node> {
        let is_base = |high: Node| Base::of(self.values, self.nodes[1]).is_some_and(|base| base.nodes[1] == high);
        other_half(self.values, leaf, 1).filter(|&high| self.only_high.binary_search(&high).is_ok() || is_base(high))
    }

    fn number(&self, leaf: Node, signed: bool) -> Option<i128> {
        if let Some(high) = self.high_half(leaf) {
            return Some((self.values.pair([leaf, high])? as i64).into());
        }
        let word = self.values.get(leaf)?;
        let is_negative_literal = self.values.graph.as_constant(leaf).is_some() && word as i32 > SMALL_NEGATIVE;
        Some(if signed || is_negative_literal { (word as i32).into() } else { word.into() })
    }

    fn expression(&self, tree: &Tree, reading: Reading) -> Option<Expression> {
        let all = |children: &[Tree]| {
            children.iter().map(|child| self.expression(child, reading)).collect::<Option<Vec<_>>>()
        };
        let whole = match &tree.shape {
            Shape::Leaf => {
                let is_arithmetic = matches!(self.values.graph.op(tree.node), Op::Add(_) | Op::Multiply(_));
                let origin = if is_arithmetic { Origin::Overwritten } else { Origin::of(self.values, tree.node) };
                Expression::Number(self.number(tree.node, reading.signed)?, origin)
            }
            Shape::Fixed(value, origin) => Expression::Number(*value, origin.clone()),
            Shape::Sum(terms) => Expression::sum(all(terms)?),
            Shape::Product(factors) => all(factors)?.into_iter().reduce(Expression::product)?,
        };
        Some(match reading.cut {
            Some((node, signed)) if node == tree.node => Expression::Narrowed { signed, inner: Box::new(whole) },
            _ => whole,
        })
    }

    fn explain(&self, tree: &Tree, offset: i128) -> Option<(Expression, Option<Wrap>)> {
        let fitting = |reading| self.expression(tree, reading).filter(|found| found.value() == Some(offset));
        if let Some(plain) = [true, false].into_iter().find_map(|signed| fitting(Reading { signed, cut: None })) {
            return Some((plain, None));
        }
        let parts = tree.parts().into_iter().filter(|part| !part.children().is_empty() && part.node != Node::ZERO);
        let cuts = parts.flat_map(|part| [(part, true), (part, false)]);
        let mut cuts =
            cuts.filter(|&(part, signed)| fitting(Reading { signed, cut: Some((part.node, signed)) }).is_some());
        let (innermost, signed) = cuts.next()?;
        // What is added to the part that overflowed is mostly added in 32 bits too.
        let widen = |part: &'_ Tree, (outer, _): (&Tree, bool)| {
            matches!(outer.shape, Shape::Sum(_)) && outer.children().iter().any(|child| child.node == part.node)
        };
        let part =
            cuts.filter(|cut| cut.1 == signed).fold(innermost, |part, cut| if widen(part, cut) { cut.0 } else { part });
        // An unsigned operand with its top bit set was meant to be negative, if that makes the result smaller.
        let readings = [signed, true].into_iter().filter_map(|as_signed| {
            let formula = fitting(Reading { signed: as_signed, cut: Some((part.node, signed)) })?;
            let uncut = Reading { signed: as_signed, cut: None };
            let wrap = Wrap {
                signed,
                part: self.expression(part, uncut)?,
                meant_offset: self.expression(tree, uncut)?.value()?,
            };
            Some((formula, Some(wrap)))
        });
        readings.min_by_key(|(_, wrap)| wrap.as_ref().map(|wrap| wrap.meant_offset.unsigned_abs()))
    }

    /// The value of the innermost part that the address determines, where one leaf is lost.
    fn solve(&self, address: u64) -> Option<Vec<(Node, u32)>> {
        let mut lost = self.tree.leaves();
        lost.retain(|&leaf| self.number(leaf, true).is_none());
        let &[lost] = &lost[..] else { return None };
        self.tree.parts().into_iter().filter(|part| part.leaves().contains(&lost)).find_map(|part| {
            let [at_zero, at_one] = [0, 1].map(|value| self.value_with(&self.tree, part.node, value));
            let (rest, step) = (i128::from(address as i64).checked_sub(at_zero?)?, at_one?.checked_sub(at_zero?)?);
            let value = (rest.checked_rem(step)? == 0).then(|| rest / step)?;
            let high = self.high_half(part.node).map(|high| (high, (value >> 32) as u32));
            let words = Vec::from_iter([(part.node, value as u32)].into_iter().chain(high));
            let gives_address = |words: &[(Node, u32)]| {
                self.nodes.map(|half| self.values.supposing(half, words))
                    == [Some(address as u32), Some((address >> 32) as u32)]
            };
            // A 32-bit product loses the top bit of its operand, and then several values give this address.
            let mut rival = words.clone();
            rival[0].1 ^= 1 << 31;
            (gives_address(&words) && !gives_address(&rival)).then_some(words)
        })
    }

    fn value_with(&self, tree: &Tree, node: Node, value: i128) -> Option<i128> {
        let mut children = tree.children().iter().map(|child| self.value_with(child, node, value));
        match tree.shape {
            Shape::Fixed(fixed, _) => Some(fixed),
            _ if tree.node == node => Some(value),
            Shape::Leaf => self.number(tree.node, true),
            Shape::Sum(_) => children.try_fold(0i128, |sum, term| sum.checked_add(term?)),
            Shape::Product(_) => children.try_fold(1i128, |product, factor| product.checked_mul(factor?)),
        }
    }
}

fn grow(values: &Values<'_>, node: Node, budget: &mut usize) -> Tree {
    let Some(left) = budget.checked_sub(1) else { return Tree { node, shape: Shape::Leaf } };
    *budget = left;
    let mut grow = |node| grow(values, node, budget);
    let literal = |value| Tree::fixed(value, Origin::Literal);
    let shape = match values.graph.op(node) {
        Op::Add(terms) => Shape::Sum(terms.into_iter().filter(|&term| term != Node::ZERO).map(grow).collect()),
        Op::Multiply(factors) => Shape::Product(factors.map(grow).into()),
        Op::Not(operand) => {
            let negated = Tree { node: Node::ZERO, shape: Shape::Product(vec![literal(-1), grow(operand)]) };
            Shape::Sum(vec![negated, literal(-1)])
        }
        Op::Select([condition, yes, no]) => match values.get(condition) {
            Some(holds) => return grow(if holds != 0 { yes } else { no }),
            None => Shape::Leaf,
        },
        Op::Shift([low, _, count], Shift { right: false, upper_half: false, .. }) => match values.get(count) {
            Some(count @ ..32) => Shape::Product(vec![grow(low), literal(1 << count)]),
            _ => Shape::Leaf,
        },
        Op::Logic(operands, table) => match disjoint_union(values, operands, table) {
            Some(terms) => Shape::Sum(terms.into_iter().map(grow).collect()),
            None => Shape::Leaf,
        },
        Op::Merge { .. } => match induction(values, node) {
            Some((start, advance)) => Shape::Sum(vec![grow(start), Tree::fixed(advance, Origin::Advance)]),
            None => Shape::Leaf,
        },
        _ => Shape::Leaf,
    };
    Tree { node, shape }
}

/// Compilers write a sum as `|` where the terms have no bit in common.
fn disjoint_union(values: &Values<'_>, [a, b, c]: [Node; 3], table: u8) -> Option<Vec<Node>> {
    let graph = values.graph;
    let both = |first, second| graph.node(Op::Logic([first, second, Node::ZERO], 0xc0));
    let terms = match table {
        0xfc => vec![a, b],
        0xfe => vec![a, b, c],
        0xf8 => vec![a, both(b, c)],
        0xea => vec![both(a, b), c],
        _ => return None,
    };
    terms.iter().try_fold(0, |all, &term| values.get(term).filter(|word| all & word == 0).map(|word| all | word))?;
    Some(terms)
}
