//! Joins a function's value graph with one lane's registers.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::function::{Function, Region};
use super::lowering::At;
use crate::address::{Pointer, Space};
use crate::diagnose::dataflow::{Argument, Edge, Index, Node, Observer, Op, Ssa, Values};
use crate::dump::nvidia::Lane;
use crate::gpu::nvidia::memory;
use crate::isa::sass::{Generation, Register, Writes};
use crate::process::Process;

/// An instruction that a lane has come to, and the registers that may have changed since.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Moment {
    pub before: usize,
    pub lost: Writes,
    /// Where it stands now, if the only way there is by that instruction. Values made on the way tell of earlier ones.
    pub later: Option<usize>,
    /// What lanes on other branches may have written. It counts for the uniform registers, which they share.
    pub spoiled: Writes,
}

impl Moment {
    /// The lane stands at this instruction.
    pub fn at(before: usize) -> Self {
        Self { before, lost: Writes::NOTHING, later: None, spoiled: Writes::NOTHING }
    }
}

/// The registers that survive a moment, each with the node that it holds.
struct Holdings {
    all: Vec<(Register, Node)>,
    by_node: HashMap<Node, Register>,
}

/// What is left of a function once a launch's parameters have decided the branches that rest on them alone.
struct LiveCode {
    reached: Region,
    untaken: HashSet<Edge>,
}

pub struct Slicer {
    pub ssa: Ssa<Function>,
    /// Each parameter's bytes, if the function is a kernel.
    parameters: Vec<std::ops::Range<u64>>,
    holdings: RefCell<HashMap<Moment, Rc<Holdings>>>,
    /// By grid.
    live_code: RefCell<HashMap<u64, Option<Rc<LiveCode>>>>,
}

impl Slicer {
    /// The function is not empty.
    pub fn new(function: Function, parameters: Vec<std::ops::Range<u64>>) -> Self {
        Self { ssa: Ssa::new(function), parameters, holdings: RefCell::default(), live_code: RefCell::default() }
    }

    pub fn function(&self) -> &Function {
        &self.ssa.machine
    }

    pub fn at(&self, index: usize) -> At<'_> {
        At::new(&self.ssa, index)
    }

    pub fn values<'a>(&'a self, process: &'a Process, lane: Lane<'a>, moment: Moment) -> Values<'a> {
        Values::new(
            &self.ssa.graph,
            LaneState { slicer: self, process, lane, holdings: Some(self.holdings(lane, moment)) },
        )
    }

    /// It is `None` where a jump may lead anywhere.
    fn live_code(&self, process: &Process, lane: Lane<'_>) -> Option<Rc<LiveCode>> {
        let mut known = self.live_code.borrow_mut();
        let found = known.entry(lane.warp.grid().id).or_insert_with(|| {
            let function = Some(self.function()).filter(|it| !it.forks().any(|fork| it.jumps_anywhere(fork)))?;
            let launch = Values::new(&self.ssa.graph, LaneState { slicer: self, process, lane, holdings: None });
            let edges = function.forks().flat_map(|from| [false, true].map(|jumps| Edge { from, jumps }));
            let untaken =
                HashSet::from_iter(edges.filter(|it| launch.invariant(self.at(it.from).leaves(it.jumps)) == Some(0)));
            Some(Rc::new(LiveCode { reached: function.reach(0, |edge| !untaken.contains(&edge), None), untaken }))
        });
        found.clone()
    }

    /// Whether a register lacks what the code would have left in it. The lane has not come to that moment then.
    pub fn is_refuted(&self, lane: Lane<'_>, moment: Moment, values: &Values<'_>) -> bool {
        let differs = |&(register, node): &(Register, Node)| {
            matches!(register, Register::General(_))
                && values.computed(node).zip(lane.register(register)).is_some_and(|(value, held)| value != held)
        };
        self.holdings(lane, moment).all.iter().any(differs)
    }

    fn holdings(&self, lane: Lane<'_>, moment: Moment) -> Rc<Holdings> {
        let mut known = self.holdings.borrow_mut();
        let found = known.entry(moment).or_insert_with(|| {
            let is_own = |register| matches!(register, Register::General(_) | Register::Predicate(_));
            let registers = Vec::from_iter(
                registers(lane).filter(|&register| is_own(register) || !moment.spoiled.may_write(register)),
            );
            let surviving = registers.iter().filter(|&&register| !moment.lost.may_write(register));
            let later =
                moment.later.into_iter().flat_map(|stop| registers.iter().map(move |register| (register, stop)));
            let places = surviving.map(|register| (register, moment.before)).chain(later);
            let all: Vec<_> = places.map(|(&register, index)| (register, self.ssa.before(index, register))).collect();
            // A carry's node can stand for two predicates.
            let readable = all.iter().rev().filter(|(_, node)| !matches!(self.ssa.graph.op(*node), Op::Carry(_)));
            Rc::new(Holdings { by_node: readable.map(|&(register, node)| (node, register)).collect(), all })
        });
        found.clone()
    }
}

pub fn registers(lane: Lane<'_>) -> impl Iterator<Item = Register> {
    let files = [Register::General, Register::Predicate, Register::Uniform, Register::UniformPredicate];
    files.into_iter().flat_map(move |kind| lane.register_file(kind)).map(|(register, _)| register)
}

struct LaneState<'a> {
    slicer: &'a Slicer,
    process: &'a Process,
    lane: Lane<'a>,
    /// With none, it stands for every lane of its grid.
    holdings: Option<Rc<Holdings>>,
}

impl LaneState<'_> {
    /// Bank 0 also has its own generic address, and that of the parameters, for kernels that point to them.
    fn own_address(&self, offset: u32) -> Option<u32> {
        let (warp, grid) = (self.lane.warp, self.lane.warp.grid());
        let start = match (Generation::of(warp.device().sm)?, offset & !4) {
            (Generation::Sm90, 0xc0) => 0,
            (Generation::Sm90, 0x198) | (Generation::Sm100 | Generation::Sm120, 0x348) => grid.parameters_at,
            _ => return None,
        };
        Some((warp.dump.constant_bank(grid, 0)?.0.plus(start).0 >> (8 * (offset & 4))) as u32)
    }

    /// Bank 0 has the launch's sizes at a fixed place, which a light dump leaves out.
    fn size_at(&self, offset: u32) -> Option<Argument> {
        let is_moved = Generation::of(self.lane.warp.device().sm)? >= Generation::Sm100;
        let (block, grid) = if is_moved { (0x360, 0x370) } else { (0, 0xc) };
        let axis = |start: u32| (0..3).find(|&axis| start + 4 * u32::from(axis) == offset);
        axis(block).map(Argument::BlockSize).or(axis(grid).map(Argument::GridSize))
    }
}

impl Observer for LaneState<'_> {
    fn surviving(&self, node: Node) -> Option<u32> {
        let register = *self.holdings.as_ref()?.by_node.get(&node)?;
        let is_predicate = matches!(register, Register::Predicate(_) | Register::UniformPredicate(_));
        self.lane.register(register).map(|value| if is_predicate { u32::from(value != 0) } else { value })
    }

    fn index(&self, index: Index) -> Option<u32> {
        let block = self.holdings.as_ref().map(|_| self.lane.warp.block())?;
        Some(match index {
            Index::Thread(axis) => self.lane.thread()[usize::from(axis)],
            Index::Block(axis) => block.index[usize::from(axis)],
            Index::Lane => self.lane.number(),
            Index::Rank => block.rank() as u32,
        })
    }

    fn launch_word(&self, bank: u8, offset: u32) -> Option<u32> {
        let (grid, mut word) = (self.lane.warp.grid(), [0; 4]);
        match self.size_at(offset).filter(|_| bank == 0) {
            Some(Argument::BlockSize(axis)) => Some(grid.block_size[usize::from(axis)]).filter(|&size| size != 0),
            Some(Argument::GridSize(axis)) => Some(grid.size[usize::from(axis)]).filter(|&size| size != 0),
            _ if bank == 0 && self.own_address(offset).is_some() => self.own_address(offset),
            _ => memory::read(self.process, self.lane, Pointer::new(Space::Constant(bank), offset.into()), &mut word)
                .then(|| u32::from_le_bytes(word)),
        }
    }

    fn argument(&self, bank: u8, offset: u32) -> Option<Argument> {
        let parameter = || {
            let offset = u64::from(offset).checked_sub(self.lane.warp.grid().parameters_at)?;
            let (number, bytes) =
                self.slicer.parameters.iter().enumerate().find(|(_, bytes)| bytes.contains(&offset))?;
            Some(Argument::Parameter {
                number,
                member: (bytes.end - bytes.start > 8).then(|| (offset - bytes.start) as u32),
            })
        };
        self.size_at(offset).or_else(parameter).filter(|_| bank == 0)
    }

    fn merged_values(&self, merge: Node) -> Vec<Node> {
        let (ssa, live) = (&self.slicer.ssa, self.slicer.live_code(self.process, self.lane));
        let taken =
            live.map(|it| ssa.merged_along(merge, |edge| it.reached.contains(edge.from) && !it.untaken.contains(edge)));
        // A subroutine may be entered from another section.
        taken.filter(|taken| !taken.is_empty()).unwrap_or_else(|| ssa.merged_values(merge))
    }
}
