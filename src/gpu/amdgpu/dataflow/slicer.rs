//! Joins a function's value graph with the registers of the waves that stopped at one of its instructions.

use std::collections::HashMap;

use super::entry::{ARGUMENT_POINTER, ARGUMENTS, Entry};
use super::function::Function;
use super::lowering::At;
use crate::address::Address;
use crate::bytes::Fields;
use crate::diagnose::dataflow::{Argument, Index, Node, Observer, Ssa, Values};
use crate::dump::amdgpu::Lane;
use crate::gpu::amdgpu::kernel;
use crate::isa::Registers;
use crate::isa::amdgcn::instruction::{Access, EXEC, Effect, FIRST_VECTOR, Flow, Instruction, Operand, Taken, Writes};
use crate::isa::amdgcn::{self, SCALARS};
use crate::limits;
use crate::process::Process;

pub struct Slicer<'p> {
    process: &'p Process,
    pub ssa: Ssa<Function>,
    start: Address,
    /// The instruction at the PC, which has not run.
    stop: usize,
    /// The address and size of each declared argument.
    arguments: Vec<(Address, u64)>,
    /// The registers that can be believed, each with the node that it holds.
    words: Vec<(Operand, Node)>,
    word_holding: HashMap<Node, Operand>,
    mask_holding: HashMap<Node, Operand>,
}

impl<'p> Slicer<'p> {
    pub fn new(process: &'p Process, lane: Lane<'_>, not_taken: &[usize]) -> Option<Self> {
        // gfx1250 switches between banks of registers, and scales its offsets.
        let (wave, layout) = (lane.wave, Some(lane.wave.layout).filter(|layout| !layout.clusters)?);
        let image = process.image_at(wave.pc)?;
        let symbol = image.module()?.symbols().all_at(image.linked(wave.pc)).find(|symbol| symbol.is_function())?;
        let (start, size) =
            (image.loaded(symbol.address()), Some(symbol.size()).filter(|&size| size <= limits::WAVE_FUNCTION)?);
        let launched = kernel::at(image, image.linked(wave.pc))
            .map(|kernel| kernel.1)
            .filter(|&at| lane.dispatch().is_none_or(|it| it.kernel == at));
        let entry = launched.and_then(|descriptor| Entry::read(process, lane, descriptor));
        let function = Function::decode(
            layout.generation,
            wave.lanes(),
            &process.read_vec(start, size as usize)?,
            entry,
            not_taken,
        )?;
        let stop = function.index_at(wave.pc.minus(start.0).0 as usize)?;
        let unsettled = unsettled(&function, stop);
        let ssa = Ssa::new(function);
        let at = At::new(&ssa, stop);
        let scalars = (0..SCALARS.into()).filter(|&register| !unsettled.includes(register));
        let vectors = (FIRST_VECTOR..2 * FIRST_VECTOR).filter(|&register| !unsettled.includes(register));
        let words: Vec<_> = scalars.clone().chain(vectors).map(|register| (register, at.word(register))).collect();
        Some(Self {
            process,
            start,
            stop,
            arguments: kernel::launch_arguments(lane, image, image.linked(wave.pc)).unwrap_or_default(),
            word_holding: words.iter().map(|&(register, node)| (node, register)).collect(),
            mask_holding: scalars.chain([EXEC]).map(|first| (at.bit(first), first)).collect(),
            words,
            ssa,
        })
    }

    pub fn address_of(&self, index: usize) -> Address {
        self.start.plus(self.ssa.machine.offset_of(index) as u64)
    }

    /// The wanted instructions that every way to the stop goes through, in the order in which they last ran.
    pub fn passed(&self, is_wanted: impl Fn(&Instruction) -> bool) -> Vec<usize> {
        let code = &self.ssa.machine.code;
        let is_passed =
            |&index: &usize| index != self.stop && is_wanted(&code[index]) && self.ssa.dominates(index, self.stop);
        let mut latest: Vec<_> = (1..code.len()).rev().filter(is_passed).take(limits::WAVE_ACCESSES).collect();
        latest.sort_by(|&a, &b| self.ssa.dominates(b, a).cmp(&self.ssa.dominates(a, b)));
        latest
    }

    /// The branches outside loops that skip some code if no lane is active, each with whether a lane was.
    pub fn skips(&self) -> Vec<(usize, Node)> {
        let skips =
            self.passed(|instruction| matches!(instruction.flow, Flow::Branch { taken: Taken::IfNoLaneIsActive, .. }));
        let run_once =
            skips.into_iter().filter(|&index| !self.ssa.machine.leading_to(index, |_| false).contains(&index));
        run_once.map(|index| (index, At::new(&self.ssa, index).is_active())).collect()
    }

    /// How many accesses the wave can have made since its launch. `None` after a loop, or where one is being replayed.
    pub fn most_accesses(&self) -> Option<usize> {
        let function = &self.ssa.machine;
        let earlier = function.leading_to(self.stop, |_| false);
        let has_loop = earlier
            .iter()
            .chain([&self.stop])
            .any(|&index| function.edges[index].iter().any(|edge| edge.from >= index));
        let count = earlier.iter().filter(|&&index| is_access(&function.code[index])).count();
        (function.entry.is_some() && !has_loop && !is_access(&function.code[self.stop])).then_some(count)
    }
}

fn is_access(instruction: &Instruction) -> bool {
    matches!(instruction.effect, Effect::Access(_) | Effect::OtherAccess)
}

/// The registers that may or may not have been loaded yet. A vector load that is still out does no harm, since nothing
/// has been made from its result. With XNACK, the PC is wound back to the start of a run of accesses.
fn unsettled(function: &Function, stop: usize) -> Writes {
    let since_wait = function.leading_to(stop, |instruction| matches!(instruction.effect, Effect::AwaitScalarLoads));
    let is_scalar_load =
        |instruction: &&Instruction| matches!(instruction.effect, Effect::Access(Access { is_scalar: true, .. }));
    let pending = since_wait.into_iter().map(|index| &function.code[index]).filter(is_scalar_load);
    let replayed = function.code[stop..].iter().take_while(|instruction| is_access(instruction));
    pending.chain(replayed).fold(Writes::NOTHING, |all, instruction| all.union(instruction.writes))
}

/// One wave's registers.
pub struct WaveState<'a> {
    pub slicer: &'a Slicer<'a>,
    registers: Registers,
}

impl<'a> WaveState<'a> {
    pub fn new(slicer: &'a Slicer<'a>, lane: Lane<'_>) -> Self {
        Self { slicer, registers: lane.wave.registers(&|address, buffer| slicer.process.read(address, buffer)) }
    }

    pub fn values(&'a self, lane: Lane<'a>) -> Values<'a> {
        Values::new(&self.slicer.ssa.graph, LaneState { wave: self, lane })
    }

    /// Whether a register lacks what the code would have left in it. Nothing that rests on the slices holds then.
    pub fn refutes(&self, lane: Lane<'_>, values: &Values<'_>) -> bool {
        let differs = |&(register, node): &(Operand, Node)| {
            self.word(lane, register).is_some_and(|held| values.computed(node).is_some_and(|value| value != held))
        };
        self.slicer.words.iter().any(differs)
    }

    fn word(&self, lane: Lane<'_>, register: Operand) -> Option<u32> {
        match register.checked_sub(FIRST_VECTOR) {
            Some(number) => {
                self.registers.get(amdgcn::vector(number, lane.wave.lanes()))?.bytes().u32_at(4 * lane.index as usize)
            }
            None => self.registers.word(amdgcn::scalar(register as u8)).map(|word| word as u32),
        }
    }
}

struct LaneState<'a> {
    wave: &'a WaveState<'a>,
    lane: Lane<'a>,
}

impl Observer for LaneState<'_> {
    fn surviving(&self, node: Node) -> Option<u32> {
        let (Self { wave, lane }, slicer) = (self, self.wave.slicer);
        match slicer.mask_holding.get(&node) {
            Some(&EXEC) => Some(lane.is_active().into()),
            Some(first) => Some(wave.word(*lane, first + (lane.index / 32) as u16)? >> (lane.index % 32) & 1),
            None => wave.word(*lane, *slicer.word_holding.get(&node)?),
        }
    }

    fn index(&self, index: Index) -> Option<u32> {
        match index {
            Index::Thread(axis) => Some(self.lane.place()?.1[usize::from(axis)]),
            Index::Block(axis) => Some(self.lane.place()?.0[usize::from(axis)]),
            Index::Lane => Some(self.lane.index),
            Index::Rank => None,
        }
    }

    fn launch_word(&self, bank: u8, offset: u32) -> Option<u32> {
        let arguments = self.lane.dispatch()?.arguments;
        match bank {
            ARGUMENT_POINTER => arguments.0.to_le_bytes().u32_at(offset as usize),
            _ => self.wave.slicer.process.read_u32(arguments.plus(offset.into())),
        }
    }

    fn argument(&self, bank: u8, offset: u32) -> Option<Argument> {
        let address = self.lane.dispatch().filter(|_| bank == ARGUMENTS)?.arguments.plus(offset.into());
        self.wave.slicer.arguments.iter().enumerate().find_map(|(number, &(start, size))| {
            let within = address.0.checked_sub(start.0).filter(|&within| within < size)?;
            Some(Argument::Parameter { number, member: (size > 8).then_some(within as u32) })
        })
    }

    fn merged_values(&self, merge: Node) -> Vec<Node> {
        self.wave.slicer.ssa.merged_values(merge)
    }
}
