//! The meaning of SASS instructions, as nodes of a value graph.

use std::ops::Range;

use super::function::Function;
use crate::diagnose::dataflow::{Edge, Graph, Index, Load, Machine, Node, Op, Relation, Shift, Ssa};
use crate::isa::sass::{
    self, Address, Combination, Comparison, Formula, Integer, Operation, Predicate, Register, SecondCondition, Sign,
    Source, Space, SpecialRegister, Term, Writes,
};

impl Machine for Function {
    type Register = Register;
    type Writes = Writes;

    fn len(&self) -> usize {
        self.code.len()
    }

    fn edges_into(&self, index: usize) -> Vec<Edge> {
        Function::edges_into(self, index).collect()
    }

    fn writes(&self, instructions: Range<usize>) -> Writes {
        self.code[instructions].iter().fold(Writes::NOTHING, |all, instruction| all.union(instruction.changes()))
    }

    fn includes(writes: &Writes, register: Register) -> bool {
        writes.may_write(register)
    }

    fn result(ssa: &Ssa<Self>, index: usize, register: Register) -> Option<Node> {
        let (at, instruction) = (At::new(ssa, index), &ssa.machine.code[index]);
        let Some(guard) = instruction.guard else { return at.result(register) };
        let opaque = || ssa.graph.node(Op::Opaque { at: index, register: register.into() });
        // Another lane can set a uniform register while this one's guard fails.
        let is_shared = !guard.uniform && matches!(register, Register::Uniform(_) | Register::UniformPredicate(_));
        let otherwise = if is_shared { opaque() } else { ssa.before(index, register) };
        Some(ssa.graph.select(at.predicate(guard), at.result(register)?, otherwise))
    }
}

/// The operands of one instruction.
#[derive(Clone, Copy)]
pub struct At<'a> {
    ssa: &'a Ssa<Function>,
    graph: &'a Graph,
    index: usize,
}

impl<'a> At<'a> {
    pub fn new(ssa: &'a Ssa<Function>, index: usize) -> Self {
        Self { ssa, graph: &ssa.graph, index }
    }

    pub fn register(self, register: Register) -> Node {
        self.ssa.before(self.index, register)
    }

    pub fn predicate(self, predicate: Predicate) -> Node {
        let plain = predicate.register().map_or(Node::ONE, |register| self.register(register));
        if predicate.negated { self.graph.negation(plain) } else { plain }
    }

    /// Whether a lane that comes to the instruction runs it.
    pub fn enabled(self) -> Node {
        let instruction = &self.ssa.machine.code[self.index];
        let conditions =
            instruction.guard.into_iter().chain(instruction.memory_access().and_then(|access| access.condition));
        conditions.fold(Node::ONE, |all, condition| self.graph.select(all, self.predicate(condition), Node::ZERO))
    }

    /// What must hold for a lane to leave the instruction by this edge.
    pub fn leaves(self, jumps: bool) -> Node {
        let (function, instruction) = (&self.ssa.machine, &self.ssa.machine.code[self.index]);
        let guard = instruction.guard.map_or(Node::ONE, |guard| self.predicate(guard));
        let diverts = match instruction.second_condition {
            _ if !function.diverts(self.index) => return Node::ONE,
            None => guard,
            Some(SecondCondition::Predicate(second)) => self.graph.select(guard, self.predicate(second), Node::ZERO),
            Some(SecondCondition::OfWarp) => return if jumps { guard } else { Node::ONE },
        };
        if jumps { diverts } else { self.graph.negation(diverts) }
    }

    pub fn source(self, source: Source, word: u8) -> Node {
        match source {
            Source::Immediate(value) => {
                self.graph.constant(value.checked_shr(32 * u32::from(word)).unwrap_or(0) as u32)
            }
            Source::Register(register) => self.register(register.plus(word)),
            Source::Constant { bank, address } => {
                let offset = self.graph.add(&[self.address(&address)[0], self.graph.constant(4 * u32::from(word))])[0];
                self.graph.node(Op::Launch { bank, offset })
            }
        }
    }

    /// The low half and the high half.
    pub fn address(self, address: &Address) -> [Node; 2] {
        let [mut base, uniform] = [address.base, address.uniform].map(|operand| {
            [operand.map(|operand| operand.low), operand.and_then(|operand| operand.high)]
                .map(|half| half.map_or(Node::ZERO, |register| self.register(register)))
        });
        base[0] = self.graph.node(Op::Multiply([base[0], self.graph.constant(address.scale.into())]));
        let offset = [0, 1].map(|word| self.source(Source::Immediate(address.offset as u64), word));
        let [low, high] = self.graph.add_pairs(&[base, uniform, offset], Node::ZERO);
        [low, if address.wide { high } else { Node::ZERO }]
    }

    fn result(self, register: Register) -> Option<Node> {
        let instruction = &self.ssa.machine.code[self.index];
        let word_from = |first: Register, count: u8| (0..count).find(|&word| first.plus(word) == register);
        if self.ssa.machine.relocated.contains(&self.index) {
            return None;
        } else if let Some(copy) = instruction.as_move() {
            return Some(self.source(copy.source, word_from(copy.destination, copy.count)?));
        }
        match instruction.operation {
            Operation::ReadSpecial(_, special) => Some(self.graph.node(Op::Index(match special {
                SpecialRegister::Lane => Index::Lane,
                SpecialRegister::Thread(axis) => Index::Thread(axis),
                SpecialRegister::Block(axis) => Index::Block(axis),
                SpecialRegister::Rank => Index::Rank,
            }))),
            Operation::Integer(integer) => {
                let (words, carry) = self.integer(&integer);
                match integer.carries_out.iter().position(|&carry| carry == Some(register)) {
                    // Two carries are added together later, so the first can stand for both.
                    Some(position) => [carry, Some(Node::ZERO)][position],
                    None => words.get(usize::from(word_from(integer.destination?, 2)?)).copied(),
                }
            }
            Operation::Compare(comparison) => Some(self.comparison(&comparison)),
            Operation::PredicateLogic(logic) => {
                let [a, b, c] = logic.inputs.map(|input| self.predicate(input));
                let row = |number: u8| self.graph.constant((logic.table >> number & 1).into());
                let last = |rows: u8| self.graph.select(c, row(rows + 1), row(rows));
                let last_two = |rows: u8| self.graph.select(b, last(rows + 2), last(rows));
                Some(self.graph.select(a, last_two(4), last_two(0)))
            }
            Operation::Access(access) => {
                let word = word_from(access.result?, access.width.div_ceil(4) as u8)?;
                let (address, is_global) =
                    (self.address(&access.address), matches!(access.space, Space::Global | Space::Generic));
                Some(self.graph.node(Op::Loaded(Load {
                    at: self.index,
                    address,
                    is_global,
                    width: access.width,
                    word,
                })))
            }
            _ => None,
        }
    }

    /// Without the 1 that a negation adds.
    fn term(self, term: Term, word: u8) -> Node {
        let plain = self.source(term.source, word);
        if term.sign == Sign::Plain { plain } else { self.graph.node(Op::Not(plain)) }
    }

    /// The words of the result, and the carry.
    fn integer(self, integer: &Integer) -> (Vec<Node>, Option<Node>) {
        let graph = self.graph;
        let [a, b, c] = integer.terms.map(|term| self.term(term, 0));
        let pair = |index: usize| [0, 1].map(|word| self.term(integer.terms[index], word));
        let [first_carry, second_carry] =
            integer.carries_in.map(|carry| carry.map_or(Node::ZERO, |carry| self.predicate(carry)));
        let is_negated = |index: usize| integer.terms[index].sign == Sign::Negated;
        // LEA negates a before it shifts it.
        let shifted = usize::from(matches!(integer.formula, Formula::ShiftAdd { .. }));
        let ones = graph.constant((shifted..3).filter(|&index| is_negated(index)).count() as u32);
        let sum = |terms: &[Node]| {
            let [low, carry] = graph.add(&[terms, &[first_carry, second_carry, ones]].concat());
            (vec![low], Some(carry))
        };
        let wide_sum = |pairs: &[[Node; 2]]| graph.add_pairs(pairs, graph.add(&[first_carry, second_carry, ones])[0]);
        let single = |node| (vec![node], None);
        let shift = |right, signed, upper_half, most| Shift { right, signed, upper_half, most };
        match integer.formula {
            Formula::Add => sum(&[a, b, c]),
            Formula::AddWide => (wide_sum(&[pair(0), pair(1), pair(2)]).into(), None),
            Formula::Multiply => sum(&[graph.node(Op::Multiply([a, b])), c]),
            Formula::MultiplyWide { signed } => {
                (wide_sum(&[graph.multiply_wide([a, b], signed), pair(2)]).into(), None)
            }
            Formula::MultiplyHigh { signed } => single(wide_sum(&[graph.multiply_wide([a, b], signed), pair(2)])[1]),
            // How the halves of a negated pair are shifted has not been checked on a GPU.
            Formula::ShiftAdd { .. } if integer.terms[0].sign == Sign::Inverted => (Vec::new(), None),
            Formula::ShiftAdd { upper_half: true, .. } if is_negated(0) => (Vec::new(), None),
            Formula::ShiftAdd { by, upper_half, extends } => {
                let low = graph.add(&[a, graph.constant(is_negated(0).into())])[0];
                let high = if extends { graph.sign(low) } else { c };
                let (words, carry) =
                    sum(&[graph.shift([low, high, graph.constant(by)], shift(false, false, upper_half, 32)), b]);
                (words, carry.filter(|_| !is_negated(0)))
            }
            Formula::Funnel { right, signed, bits, wraps, upper_half } => {
                let count =
                    if wraps { graph.node(Op::Logic([b, graph.constant(bits - 1), Node::ZERO], 0xc0)) } else { b };
                single(graph.shift([a, c, count], shift(right, signed, upper_half, bits)))
            }
            Formula::Logic(table) => {
                let result = graph.node(Op::Logic([a, b, c], table));
                (vec![result], Some(graph.negation(graph.node(Op::Compare([result, Node::ZERO], Relation::EQUAL)))))
            }
            Formula::Select(condition) => single(graph.select(self.predicate(condition), a, b)),
            Formula::Extreme { least, signed } => {
                let first = sum(&[a, c]).0[0];
                let is_less = graph.node(Op::Compare([first, b], Relation::less(signed)));
                single(graph.select(
                    self.predicate(least),
                    graph.select(is_less, first, b),
                    graph.select(is_less, b, first),
                ))
            }
            Formula::Absolute => {
                let negated = graph.add(&[graph.node(Op::Not(b)), Node::ONE])[0];
                single(graph.select(graph.node(Op::Compare([b, Node::ZERO], Relation::less(true))), negated, b))
            }
            Formula::Permute => single(graph.node(Op::Permute([a, c, b]))),
            Formula::Extend { signed } => match graph.as_constant(b) {
                Some(bits @ 1..32) => {
                    let (spare, back) = (graph.constant(32 - bits), shift(true, signed, true, 32));
                    single(graph.shift(
                        [Node::ZERO, graph.shift([a, Node::ZERO, spare], shift(false, false, false, 32)), spare],
                        back,
                    ))
                }
                _ => (Vec::new(), None),
            },
        }
    }

    fn comparison(self, comparison: &Comparison) -> Node {
        let (graph, sass::Relation { less, equal, greater }) = (self.graph, comparison.relation);
        let words = |word| comparison.operands.map(|operand| self.source(operand, word));
        let compare = |word, signed| graph.node(Op::Compare(words(word), Relation { less, equal, greater, signed }));
        let above = |word, lower| {
            graph.select(graph.node(Op::Compare(words(word), Relation::EQUAL)), lower, compare(word, comparison.signed))
        };
        let result = match comparison.lower_halves {
            _ if comparison.wide => above(1, compare(0, false)),
            Some(lower) => above(0, self.predicate(lower)),
            None => compare(0, comparison.signed),
        };
        match (comparison.combination, self.predicate(comparison.other)) {
            (Combination::And, Node::ONE) => result,
            (Combination::And, other) => graph.select(result, other, Node::ZERO),
            (Combination::Or, other) => graph.select(result, Node::ONE, other),
            (Combination::Xor, other) => graph.select(result, graph.negation(other), other),
        }
    }
}
