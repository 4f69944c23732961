//! A value graph. A node is one 32-bit word, or a predicate as 0 or 1, as it was last computed.

use std::cell::RefCell;
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);

impl Node {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
}

/// Three operands, two carries and a constant. Those that are not needed are zero.
type Terms = [Node; 6];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u32),
    Index(Index),
    /// A word that is fixed for the launch, such as a parameter's.
    Launch {
        bank: u8,
        offset: Node,
    },
    Loaded(Load),
    /// A φ: the register's value depends on the way by which the instruction `at` was reached.
    Merge {
        at: usize,
        register: u32,
    },
    /// The instruction `at` left it in the register, by means that are not followed.
    Opaque {
        at: usize,
        register: u32,
    },
    Add(Terms),
    /// What that sum has above its 32 bits.
    Carry(Terms),
    Not(Node),
    Multiply([Node; 2]),
    MultiplyHigh {
        factors: [Node; 2],
        signed: bool,
    },
    /// The low half, the high half and the count.
    Shift([Node; 3], Shift),
    /// A truth table, in which the first operand is the weightiest bit of the row's number.
    Logic([Node; 3], u8),
    /// The condition, the value if it holds, and the value if not.
    Select([Node; 3]),
    Compare([Node; 2], Relation),
    /// The low half, the high half, and a nibble for each byte to take from them.
    Permute([Node; 3]),
}

/// A thread's place. The axes count from 0 for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    Thread(u8),
    Block(u8),
    Lane,
    Rank,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Load {
    pub at: usize,
    /// The low half and the high half.
    pub address: [Node; 2],
    pub is_global: bool,
    pub width: u32,
    /// Which of the loaded words this is.
    pub word: u8,
}

/// One half of a shifted pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shift {
    pub right: bool,
    pub signed: bool,
    pub upper_half: bool,
    /// A greater count stands for this one.
    pub most: u32,
}

/// The orders for which a comparison holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Relation {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub signed: bool,
}

impl Relation {
    pub const EQUAL: Self = Self { less: false, equal: true, greater: false, signed: false };

    pub fn less(signed: bool) -> Self {
        Self { less: true, equal: false, greater: false, signed }
    }
}

impl Op {
    /// The nodes that it is computed from. A load's address is not among them.
    pub fn operands(&self) -> &[Node] {
        match self {
            Self::Add(terms) | Self::Carry(terms) => terms,
            Self::Not(operand) | Self::Launch { offset: operand, .. } => std::slice::from_ref(operand),
            Self::Multiply(pair) | Self::MultiplyHigh { factors: pair, .. } | Self::Compare(pair, _) => pair,
            Self::Shift(three, _) | Self::Logic(three, _) | Self::Select(three) | Self::Permute(three) => three,
            Self::Constant(_) | Self::Index(_) | Self::Loaded(_) | Self::Merge { .. } | Self::Opaque { .. } => &[],
        }
    }

    /// The instruction at which a value enters the graph that may be another each time.
    pub fn instruction(&self) -> Option<usize> {
        match *self {
            Self::Loaded(Load { at, .. }) | Self::Merge { at, .. } | Self::Opaque { at, .. } => Some(at),
            _ => None,
        }
    }

    /// The result of arithmetic, as far as `value` knows its operands.
    pub fn compute(&self, mut value: impl FnMut(Node) -> Option<u32>) -> Option<u32> {
        let widen = |word: u32, signed: bool| if signed { i128::from(word as i32) } else { i128::from(word) };
        let mut sum = |terms: &Terms| terms.iter().map(|&term| value(term).map(u64::from)).sum::<Option<u64>>();
        Some(match *self {
            Self::Constant(constant) => constant,
            Self::Add(ref terms) => sum(terms)? as u32,
            Self::Carry(ref terms) => (sum(terms)? >> 32) as u32,
            Self::Not(operand) => !value(operand)?,
            Self::Multiply([a, b]) => match (value(a), value(b)) {
                (Some(0), _) | (_, Some(0)) => 0,
                (a, b) => a?.wrapping_mul(b?),
            },
            Self::MultiplyHigh { factors: [a, b], signed } => {
                ((widen(value(a)?, signed) * widen(value(b)?, signed)) >> 32) as u32
            }
            Self::Shift([low, high, count], Shift { right, signed, upper_half, most }) => {
                let (pair, count) =
                    (widen(value(high)?, signed) << 32 | i128::from(value(low)?), value(count)?.min(most));
                ((if right { pair >> count } else { pair << count }) >> (32 * u32::from(upper_half))) as u32
            }
            Self::Logic([a, b, c], table) => {
                let words = [value(c)?, value(b)?, value(a)?];
                let row = |row: u8| {
                    (0..3).fold(!0, |all, bit| all & if row >> bit & 1 == 1 { words[bit] } else { !words[bit] })
                };
                (0..8).filter(|number| table >> number & 1 == 1).fold(0, |any, number| any | row(number))
            }
            Self::Select([condition, yes, no]) => match value(condition) {
                Some(holds) => value(if holds != 0 { yes } else { no })?,
                None => value(yes).filter(|&either| Some(either) == value(no))?,
            },
            Self::Compare([a, b], Relation { less, equal, greater, signed }) => {
                let order = widen(value(a)?, signed).cmp(&widen(value(b)?, signed));
                u32::from(less && order.is_lt() || equal && order.is_eq() || greater && order.is_gt())
            }
            Self::Permute([low, high, nibbles]) => {
                let (bytes, nibbles) =
                    ((u64::from(value(high)?) << 32 | u64::from(value(low)?)).to_le_bytes(), value(nibbles)?);
                // A nibble's top bit asks for the byte's sign.
                let byte =
                    |nibble: u32| (bytes[nibble as usize & 7] as i8 >> if nibble & 8 == 0 { 0 } else { 7 }) as u8;
                u32::from_le_bytes([0, 4, 8, 12].map(|start| byte(nibbles >> start)))
            }
            Self::Index(_) | Self::Launch { .. } | Self::Loaded(_) | Self::Merge { .. } | Self::Opaque { .. } => {
                return None;
            }
        })
    }
}

/// It only grows. Equal operations are one node, and a node's operands are older than it.
pub struct Graph(RefCell<Tables>);

#[derive(Default)]
struct Tables {
    ops: Vec<Op>,
    users: Vec<Vec<Node>>,
    nodes: HashMap<Op, Node>,
}

impl Graph {
    pub fn new() -> Self {
        let graph = Self(RefCell::default());
        graph.constant(0);
        graph.constant(1);
        graph
    }

    pub fn len(&self) -> usize {
        self.0.borrow().ops.len()
    }

    pub fn op(&self, node: Node) -> Op {
        self.0.borrow().ops[node.0 as usize]
    }

    pub fn users(&self, node: Node) -> Vec<Node> {
        self.0.borrow().users[node.0 as usize].clone()
    }

    pub fn as_constant(&self, node: Node) -> Option<u32> {
        if let Op::Constant(value) = self.op(node) { Some(value) } else { None }
    }

    /// Folds what constants decide.
    pub fn node(&self, op: Op) -> Node {
        let op = match op {
            Op::Multiply([Node::ONE, other] | [other, Node::ONE]) => return other,
            Op::Select([Node::ONE, chosen, _] | [Node::ZERO, _, chosen]) => return chosen,
            Op::Select([_, yes, no]) if yes == no => return yes,
            _ => op.compute(|operand| self.as_constant(operand)).map_or(op, Op::Constant),
        };
        let tables = &mut *self.0.borrow_mut();
        *tables.nodes.entry(op).or_insert_with(|| {
            let node = Node(tables.ops.len() as u32);
            tables.ops.push(op);
            tables.users.push(Vec::new());
            op.operands()
                .iter()
                .filter(|&&operand| operand > Node::ONE)
                .for_each(|operand| tables.users[operand.0 as usize].push(node));
            node
        })
    }

    pub fn constant(&self, value: u32) -> Node {
        self.node(Op::Constant(value))
    }

    /// The sum of up to six terms, and its carry.
    pub fn add(&self, terms: &[Node]) -> [Node; 2] {
        let mut all = [Node::ZERO; _];
        let mut used = terms.iter().copied().filter(|&term| term != Node::ZERO);
        all.iter_mut().zip(&mut used).for_each(|(slot, term)| *slot = term);
        if all[1] == Node::ZERO { [all[0], Node::ZERO] } else { [self.node(Op::Add(all)), self.node(Op::Carry(all))] }
    }

    /// The sum of up to four pairs, and of a small number.
    pub fn add_pairs(&self, pairs: &[[Node; 2]], small: Node) -> [Node; 2] {
        let halves = |half: usize, extra| Vec::from_iter(pairs.iter().map(|pair| pair[half]).chain([extra]));
        let [low, carry] = self.add(&halves(0, small));
        [low, self.add(&halves(1, carry))[0]]
    }

    pub fn multiply_wide(&self, factors: [Node; 2], signed: bool) -> [Node; 2] {
        [self.node(Op::Multiply(factors)), self.node(Op::MultiplyHigh { factors, signed })]
    }

    /// A left shift of a single word by a constant is a product, and is kept as one.
    pub fn shift(&self, [low, high, count]: [Node; 3], shift: Shift) -> Node {
        let single = if shift.upper_half { Some(high).filter(|_| low == Node::ZERO) } else { Some(low) };
        match (single, self.as_constant(count)) {
            (Some(word), Some(count @ ..32)) if !shift.right => {
                self.node(Op::Multiply([word, self.constant(1 << count)]))
            }
            _ => self.node(Op::Shift([low, high, count], shift)),
        }
    }

    /// The high half that extends a signed word.
    pub fn sign(&self, word: Node) -> Node {
        self.shift(
            [Node::ZERO, word, self.constant(31)],
            Shift { right: true, signed: true, upper_half: true, most: 32 },
        )
    }

    pub fn select(&self, condition: Node, yes: Node, no: Node) -> Node {
        self.node(Op::Select([condition, yes, no]))
    }

    pub fn negation(&self, predicate: Node) -> Node {
        self.select(predicate, Node::ZERO, Node::ONE)
    }
}
