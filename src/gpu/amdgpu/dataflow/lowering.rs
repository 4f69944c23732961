//! The meaning of AMD instructions for one lane, as nodes of a value graph.

use std::ops::Range;

use super::entry::{ARGUMENTS, argument_pointer};
use super::function::Function;
use crate::diagnose::dataflow::{Edge, Graph, Load, Machine, Node, Op, Relation, Shift, Ssa};
use crate::isa::amdgcn::instruction::{AND, AND_NOT, EXEC, FIRST_VECTOR, OR, SCC, XOR};
use crate::isa::amdgcn::instruction::{Access, AccessKind, Computation, Effect, Formula, Operand, Source, Writes};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Register {
    Word(Operand),
    /// The lane's own bit of a mask, which takes a pair of registers in a wave of 64.
    Bit {
        first: Operand,
        is_pair: bool,
    },
}

impl From<Register> for u32 {
    fn from(register: Register) -> Self {
        match register {
            Register::Word(operand) => operand.into(),
            Register::Bit { first, .. } => 1 << 16 | Self::from(first),
        }
    }
}

impl Machine for Function {
    type Register = Register;
    type Writes = Writes;

    fn len(&self) -> usize {
        self.code.len()
    }

    fn edges_into(&self, index: usize) -> Vec<Edge> {
        self.edges[index].clone()
    }

    fn writes(&self, instructions: Range<usize>) -> Writes {
        self.code[instructions].iter().fold(Writes::NOTHING, |all, instruction| all.union(instruction.writes))
    }

    fn includes(writes: &Writes, register: Register) -> bool {
        match register {
            Register::Word(operand) => writes.includes(operand),
            Register::Bit { first, is_pair } => writes.includes(first) || is_pair && writes.includes(first + 1),
        }
    }

    fn result(ssa: &Ssa<Self>, index: usize, register: Register) -> Option<Node> {
        let at = At::new(ssa, index);
        match register {
            Register::Word(operand) if index == 0 => ssa.machine.entry.as_ref()?.value(&ssa.graph, operand),
            Register::Bit { first, .. } if index == 0 => {
                (ssa.machine.entry.as_ref()?.are_all_active && first == EXEC).then_some(Node::ONE)
            }
            Register::Word(operand @ ..FIRST_VECTOR) => at.result_word(operand),
            // An inactive lane keeps its old value. To follow that would chain all uses of a register together.
            Register::Word(operand) => {
                let kept = ssa.graph.node(Op::Opaque { at: index, register: register.into() });
                Some(ssa.graph.select(at.is_active(), at.result_word(operand)?, kept))
            }
            Register::Bit { first, is_pair } => at.result_bit(first, is_pair),
        }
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

    pub fn word(self, register: Operand) -> Node {
        self.ssa.before(self.index, Register::Word(register))
    }

    pub fn bit(self, first: Operand) -> Node {
        self.ssa.before(self.index, Register::Bit { first, is_pair: self.ssa.machine.lanes == 64 })
    }

    pub fn is_active(self) -> Node {
        self.bit(EXEC)
    }

    /// The low half and the high half.
    pub fn address(self, access: &Access) -> [Node; 2] {
        let index = [access.index.map_or(Node::ZERO, |index| self.word(index)), Node::ZERO];
        let offset = [access.offset, access.offset >> 31].map(|half| self.graph.constant(half as u32));
        self.graph.add_pairs(&[[self.word(access.base), self.word(access.base + 1)], index, offset], Node::ZERO)
    }

    fn source(self, source: Source, half: u16) -> Option<Node> {
        Some(match source {
            Source::Register(register) => self.word(register + half),
            Source::Integer(value) => self.graph.constant((value >> (31 * half)) as u32),
            Source::Literal(value) if half == 0 => self.graph.constant(value),
            // How a literal with its top bit set is extended depends on the opcode.
            Source::Literal(..0x8000_0000) => Node::ZERO,
            Source::Literal(_) | Source::Other => return None,
        })
    }

    fn pair(self, source: Source) -> Option<[Node; 2]> {
        Some([self.source(source, 0)?, self.source(source, 1)?])
    }

    fn mask(self, source: Source) -> Option<Node> {
        match source {
            Source::Register(SCC) => Some(self.word(SCC)),
            Source::Register(first @ ..SCC) => Some(self.bit(first)),
            Source::Integer(0) => Some(Node::ZERO),
            Source::Integer(-1) => Some(Node::ONE),
            _ => None,
        }
    }

    fn result_word(self, register: Operand) -> Option<Node> {
        match &self.ssa.machine.code[self.index].effect {
            Effect::Compute(all) if register == SCC => {
                Some(self.with_carry(all.iter().find(|each| each.carry == Some(SCC))?)?[1])
            }
            Effect::Compute(all) => {
                let found =
                    all.iter().rfind(|each| (each.result..=each.result + u16::from(each.wide)).contains(&register))?;
                if found.wide {
                    Some(self.wide(found)?[usize::from(register - found.result)])
                } else {
                    self.narrow(found)
                }
            }
            Effect::Access(access @ Access { kind: AccessKind::Load, width, .. }) => {
                let word = register.checked_sub(access.result?)? as u8;
                let is_argument = access.is_scalar && access.index.is_none() && *width >= 4;
                if is_argument && self.pair(Source::Register(access.base))? == argument_pointer(self.graph) {
                    let offset = self.graph.constant((access.offset as u32).wrapping_add(4 * u32::from(word)));
                    return Some(self.graph.node(Op::Launch { bank: ARGUMENTS, offset }));
                }
                let load = Load { at: self.index, address: self.address(access), is_global: true, width: *width, word };
                Some(self.graph.node(Op::Loaded(load)))
            }
            _ => None,
        }
    }

    fn result_bit(self, first: Operand, is_pair: bool) -> Option<Node> {
        let (graph, Effect::Compute(all)) = (self.graph, &self.ssa.machine.code[self.index].effect) else {
            return None;
        };
        // A vector instruction clears the bits of inactive lanes.
        let if_active = |bit| graph.select(self.is_active(), bit, Node::ZERO);
        if let Some(sum) = all.iter().find(|each| each.carry == Some(first)) {
            return Some(if_active(self.with_carry(sum)?[1]));
        }
        let &Computation { formula, sources: [a, b, _], .. } =
            all.iter().rfind(|each| each.result == first && each.wide == is_pair)?;
        Some(match formula {
            Formula::Compare { orders, signed } => {
                let [less, equal, greater] = [1, 2, 4].map(|order| orders & order != 0);
                let operands = [self.source(a, 0)?, self.source(b, 0)?];
                if_active(graph.node(Op::Compare(operands, Relation { less, equal, greater, signed })))
            }
            Formula::Move => self.mask(a)?,
            Formula::Logic(AND) => graph.select(self.mask(b)?, self.mask(a)?, Node::ZERO),
            Formula::Logic(OR) => graph.select(self.mask(b)?, Node::ONE, self.mask(a)?),
            Formula::Logic(XOR) => graph.select(self.mask(a)?, graph.negation(self.mask(b)?), self.mask(b)?),
            Formula::Logic(AND_NOT) => graph.select(self.mask(b)?, Node::ZERO, self.mask(a)?),
            _ => return None,
        })
    }

    /// The result, and the carry or borrow.
    fn with_carry(self, &Computation { formula, sources: [a, b, c], .. }: &Computation) -> Option<[Node; 2]> {
        let (graph, a, b, carry) = (self.graph, self.source(a, 0)?, self.source(b, 0)?, self.mask(c)?);
        if formula == Formula::AddCarry {
            return Some(graph.add(&[a, b, carry]));
        }
        let [difference, carry] = graph.add(&[a, graph.node(Op::Not(b)), graph.negation(carry)]);
        Some([difference, graph.negation(carry)])
    }

    fn low_bits(self, word: Node, count: u32) -> Node {
        self.graph.node(Op::Logic([word, self.graph.constant((1 << count) - 1), Node::ZERO], AND))
    }

    fn left(self, word: Node, count: Node) -> Node {
        self.graph.shift(
            [word, Node::ZERO, self.low_bits(count, 5)],
            Shift { right: false, signed: false, upper_half: false, most: 32 },
        )
    }

    fn right(self, word: Node, count: Node, signed: bool) -> Node {
        self.graph.shift(
            [Node::ZERO, word, self.low_bits(count, 5)],
            Shift { right: true, signed, upper_half: true, most: 32 },
        )
    }

    fn narrow(self, computation: &Computation) -> Option<Node> {
        let (graph, [a, b, third]) = (self.graph, computation.sources);
        let (a, b, c) = (self.source(a, 0)?, self.source(b, 0)?, || self.source(third, 0));
        let sum = |terms: &[Node]| graph.add(terms)[0];
        Some(match computation.formula {
            Formula::Move => a,
            Formula::Add => sum(&[a, b, c()?]),
            Formula::Subtract => sum(&[a, graph.node(Op::Not(b)), Node::ONE]),
            Formula::AddCarry | Formula::SubtractBorrow => self.with_carry(computation)?[0],
            Formula::Multiply => graph.node(Op::Multiply([a, b])),
            Formula::MultiplyHigh { signed } => graph.multiply_wide([a, b], signed)[1],
            Formula::MultiplyAdd { signed } => {
                let spare = graph.constant(8);
                let factor = |word| {
                    if signed { self.right(self.left(word, spare), spare, true) } else { self.low_bits(word, 24) }
                };
                sum(&[graph.node(Op::Multiply([a, b].map(factor))), c()?])
            }
            Formula::ShiftLeft => self.left(a, b),
            Formula::ShiftRight { signed } => self.right(a, b, signed),
            Formula::ShiftAdd => sum(&[self.left(a, b), c()?]),
            Formula::AddShift => self.left(sum(&[a, b]), c()?),
            Formula::ShiftOr => graph.node(Op::Logic([self.left(a, b), c()?, Node::ZERO], OR)),
            Formula::Extract => self.low_bits(self.right(a, b, false), graph.as_constant(c()?)? % 32),
            Formula::Logic(table) => graph.node(Op::Logic([a, b, c()?], table)),
            Formula::Select => graph.select(self.mask(third)?, b, a),
            Formula::Compare { .. } => return None,
        })
    }

    fn wide(self, &Computation { formula, sources: [a, b, c], .. }: &Computation) -> Option<[Node; 2]> {
        let graph = self.graph;
        let shifted = |right, signed| {
            let ([low, high], count) = (self.pair(a)?, self.low_bits(self.source(b, 0)?, 6));
            let half = |upper_half| graph.shift([low, high, count], Shift { right, signed, upper_half, most: 63 });
            // A shift by nothing is how gfx942 adds, and must not hide a pointer.
            Some(if count == Node::ZERO { [low, high] } else { [false, true].map(half) })
        };
        Some(match formula {
            Formula::Move => self.pair(a)?,
            Formula::Add => graph.add_pairs(&[self.pair(a)?, self.pair(b)?], Node::ZERO),
            Formula::Subtract => {
                graph.add_pairs(&[self.pair(a)?, self.pair(b)?.map(|half| graph.node(Op::Not(half)))], Node::ONE)
            }
            Formula::Multiply => {
                let (a, b) = (self.pair(a)?, self.pair(b)?);
                let [low, high] = graph.multiply_wide([a[0], b[0]], false);
                [
                    low,
                    graph.add(&[high, graph.node(Op::Multiply([a[0], b[1]])), graph.node(Op::Multiply([a[1], b[0]]))])
                        [0],
                ]
            }
            Formula::MultiplyAdd { signed } => graph.add_pairs(
                &[graph.multiply_wide([self.source(a, 0)?, self.source(b, 0)?], signed), self.pair(c)?],
                Node::ZERO,
            ),
            Formula::ShiftLeft => shifted(false, false)?,
            Formula::ShiftRight { signed } => shifted(true, signed)?,
            Formula::ShiftAdd if matches!(b, Source::Integer(0..=4)) => {
                graph.add_pairs(&[shifted(false, false)?, self.pair(c)?], Node::ZERO)
            }
            Formula::Logic(table) => {
                let (a, b) = (self.pair(a)?, self.pair(b)?);
                [0, 1].map(|half| graph.node(Op::Logic([a[half], b[half], Node::ZERO], table)))
            }
            _ => return None,
        })
    }
}
