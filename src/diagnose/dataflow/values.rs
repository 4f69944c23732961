//! The values that a graph's nodes had in one thread: read from its registers, computed from their operands, or solved
//! from their users.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};

use super::graph::{Graph, Index, Node, Op};

/// Nodes that are looked at one for another.
const DEPTH: usize = 200;

/// What the dump holds of one thread.
pub trait Observer {
    /// The node's value, if a register still has it.
    fn surviving(&self, node: Node) -> Option<u32>;

    fn index(&self, index: Index) -> Option<u32>;

    fn launch_word(&self, bank: u8, offset: u32) -> Option<u32>;

    fn argument(&self, bank: u8, offset: u32) -> Option<Argument>;

    /// The values that a merge can take.
    fn merged_values(&self, merge: Node) -> Vec<Node>;
}

/// What a word of the launch is to the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Parameter {
        number: usize,
        /// Where it has several members: this one's offset.
        member: Option<u32>,
    },
    BlockSize(u8),
    GridSize(u8),
}

/// The ways to find a value. Each uses only itself and those before it, so no search goes in a circle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Search {
    Launch,
    Operands,
    Users,
    Both,
}

pub struct Values<'a> {
    pub graph: &'a Graph,
    pub observer: Box<dyn Observer + 'a>,
    assumed: HashMap<Node, u32>,
    found: RefCell<HashMap<(Node, Search), Option<u32>>>,
    depth: Cell<usize>,
}

impl<'a> Values<'a> {
    pub fn new(graph: &'a Graph, observer: impl Observer + 'a) -> Self {
        let (assumed, found, depth) = Default::default();
        Self { graph, observer: Box::new(observer), assumed, found, depth }
    }

    /// Adds a value that is known by other means.
    pub fn assume(&mut self, node: Node, value: u32) {
        self.assumed.insert(node, value);
        self.found.get_mut().clear();
    }

    pub fn is_assumed(&self, node: Node) -> bool {
        self.assumed.contains_key(&node)
    }

    /// Supposes that a predicate holds, and so all that it implies.
    pub fn assume_true(&mut self, predicate: Node) {
        match self.graph.op(predicate) {
            Op::Select([inner, Node::ZERO, Node::ONE]) => self.assume(inner, 0),
            Op::Select([first, second, Node::ZERO]) => {
                self.assume(first, 1);
                self.assume(second, 1);
            }
            _ => {}
        }
        self.assume(predicate, 1);
    }

    /// Takes what has been solved as given, so that more can be solved from it.
    pub fn settle(&mut self, wanted: &[Node]) {
        const ROUNDS: usize = 3;
        let nodes = Vec::from_iter(wanted.iter().flat_map(|&node| self.slice(node)));
        for _ in 0..ROUNDS {
            let solved = nodes.iter().filter(|&&node| self.search(node, Search::Operands).is_none());
            let solved: Vec<_> = solved.filter_map(|&node| Some((node, self.get(node)?))).collect();
            if solved.is_empty() {
                break;
            }
            solved.into_iter().for_each(|(node, value)| self.assume(node, value));
        }
    }

    pub fn get(&self, node: Node) -> Option<u32> {
        self.search(node, Search::Both)
    }

    pub fn pair(&self, [low, high]: [Node; 2]) -> Option<u64> {
        Some(u64::from(self.get(high)?) << 32 | u64::from(self.get(low)?))
    }

    pub fn argument(&self, node: Node) -> Option<Argument> {
        let Op::Launch { bank, offset } = self.graph.op(node) else { return None };
        self.observer.argument(bank, self.get(offset)?)
    }

    /// Its value whenever the thread computes it, where that follows from the thread's place and the launch alone.
    pub fn invariant(&self, node: Node) -> Option<u32> {
        self.search(node, Search::Launch)
    }

    /// What its operands give, whatever a register holds.
    pub fn computed(&self, node: Node) -> Option<u32> {
        self.compute(node, |operand| self.search(operand, Search::Operands))
    }

    /// What `node` would be if some nodes had other values.
    pub fn supposing(&self, node: Node, changes: &[(Node, u32)]) -> Option<u32> {
        let mut changed: HashMap<_, _> = changes.iter().map(|&(node, value)| (node, Some(value))).collect();
        for user in self.slice(node) {
            if !changed.contains_key(&user)
                && self.graph.op(user).operands().iter().any(|operand| changed.contains_key(operand))
            {
                let value =
                    self.compute(user, |operand| changed.get(&operand).copied().unwrap_or_else(|| self.get(operand)));
                changed.insert(user, value);
            }
        }
        changed.get(&node).copied().unwrap_or_else(|| self.get(node))
    }

    /// `node` and all that it is computed from, with operands before their users.
    pub fn slice(&self, node: Node) -> Vec<Node> {
        let (mut slice, mut pending) = (BTreeSet::from([node]), vec![node]);
        while let Some(next) = pending.pop() {
            pending.extend(self.graph.op(next).operands().iter().filter(|&&operand| slice.insert(operand)));
        }
        slice.into_iter().collect()
    }

    fn search(&self, node: Node, search: Search) -> Option<u32> {
        if let Some(constant) = self.graph.as_constant(node) {
            return Some(constant);
        } else if let Some(&known) = self.found.borrow().get(&(node, search)) {
            return known;
        } else if self.depth.get() >= DEPTH {
            return None;
        }
        self.depth.set(self.depth.get() + 1);
        let given = || self.assumed.get(&node).copied().or_else(|| self.observer.surviving(node));
        let computed = || self.compute(node, |operand| self.search(operand, search));
        let value = match search {
            Search::Launch => computed(),
            Search::Operands => given().or_else(computed),
            Search::Users => {
                given().or_else(|| self.graph.users(node).into_iter().find_map(|user| self.solve(user, node)))
            }
            Search::Both => {
                self.search(node, Search::Operands).or_else(|| self.search(node, Search::Users)).or_else(computed)
            }
        };
        self.depth.set(self.depth.get() - 1);
        self.found.borrow_mut().insert((node, search), value);
        value
    }

    fn compute(&self, node: Node, mut operand: impl FnMut(Node) -> Option<u32>) -> Option<u32> {
        match self.graph.op(node) {
            Op::Index(index) => self.observer.index(index),
            Op::Launch { bank, offset } => self.observer.launch_word(bank, operand(offset)?),
            op => op.compute(operand),
        }
    }

    /// The operand that gives `user` its value, where only one can.
    fn solve(&self, user: Node, unknown: Node) -> Option<u32> {
        let (result, other) = (|| self.search(user, Search::Users), |node| self.search(node, Search::Operands));
        match self.graph.op(user) {
            Op::Not(_) => Some(!result()?),
            Op::Add(terms) if terms.iter().filter(|&&term| term == unknown).count() == 1 => {
                let mut others = terms.into_iter().filter(|&term| term != unknown);
                others.try_fold(result()?, |rest, term| Some(rest.wrapping_sub(other(term)?)))
            }
            Op::Multiply(factors) if factors[0] != factors[1] => {
                let (factor, low) = (other(factors[usize::from(factors[0] == unknown)])?, result()?);
                self.graph.users(unknown).into_iter().find_map(|sibling| {
                    let Op::MultiplyHigh { factors: same, signed } = self.graph.op(sibling) else { return None };
                    let product = u64::from(self.search(sibling, Search::Users).filter(|_| same == factors)?) << 32
                        | u64::from(low);
                    let quotient = if signed {
                        (product as i64).checked_div((factor as i32).into())? as u64
                    } else {
                        product.checked_div(factor.into())?
                    };
                    Some(quotient as u32).filter(|quotient| quotient.wrapping_mul(factor) == low)
                })
            }
            Op::Select([condition, yes, no]) if unknown == if other(condition)? != 0 { yes } else { no } => result(),
            _ => None,
        }
    }
}
