//! An NVIDIA GPU, behind the shared interface.

mod access;
mod address;
mod assert;
mod blame;
mod bulk;
mod cause;
mod code;
mod dataflow;
mod diagnose;
mod exception;
mod groups;
mod guilt;
mod hang;
mod listing;
mod memory;
mod operand;
mod stop;
mod unwind;
mod variables;

use std::sync::Arc;

use crate::address::{Address, CodeAddress, Linked, Pointer, Space};
use crate::diagnose::instruction::{Listed, OperandValue};
use crate::diagnose::{Gpu, GpuFinding};
use crate::dump::Damage;
use crate::dump::elf::{EM_CUDA, Elf};
use crate::dump::nvidia::{Grid, Lane, NvidiaDump, Warp};
use crate::expr::Location;
use crate::isa::RegisterId;
use crate::process::{
    DwarfDialect, GpuThreads, Image, ImageKind, LaneId, LaunchShape, Process, Storage, Thread, ThreadId, ThreadState,
};
use crate::stack::{Call, GpuStacks, KernelParameter, NamedRegister, Stack, Standing, Unwinder};
use crate::symbols::dwarf::Die;
use crate::symbols::{Module, cubin};
use stop::Stops;

/// Adds the cubins that have code loaded. They are relocated, so their linked addresses are the true ones.
pub fn attach(dump: NvidiaDump, process: &mut Process) -> NvidiaDump {
    let mut images = Vec::new();
    for (number, bytes) in dump.images().enumerate() {
        let Some(elf) = Elf::parse(bytes).filter(|elf| elf.machine() == EM_CUDA) else {
            process.damage.push(Damage::UnreadableGpuModule);
            continue;
        };
        let name = format!("module-{number}.cubin");
        let mut image = Image::new(name.clone().into(), ImageKind::Gpu, 0, Vec::new());
        image.ranges = cubin::loaded_code(&elf).map(|(range, _)| range).collect();
        image.found.module = Some(Arc::new(Module::embedded(name, elf)));
        images.extend((!image.ranges.is_empty()).then_some(image));
    }
    process.add_images(images);
    if process.host.as_ref().is_some_and(|host| !dump.belongs_to(host)) {
        process.damage.push(Damage::UnrelatedThreads);
    }
    dump
}

fn id_of(lane: Lane<'_>) -> LaneId {
    LaneId { warp: lane.warp.position() as u32, lane: lane.number() }
}

fn thread_of<'p>(process: &'p Process, lane: Lane<'p>) -> Thread<'p> {
    Thread { process, state: ThreadState::Gpu(lane.warp.dump, id_of(lane)) }
}

impl NvidiaDump {
    fn lane(&self, id: LaneId) -> Lane<'_> {
        let mut lanes = self.warp(id.warp as usize).lanes();
        lanes.find(|lane| lane.number() == id.lane).expect("an ID is made only from a lane of this dump")
    }

    /// A thread's name has its launch only where the dump holds several.
    fn grid_label(&self, grid: &Grid) -> Option<u64> {
        (self.grids.len() > 1).then_some(grid.id)
    }
}

impl GpuThreads for NvidiaDump {
    fn thread_id(&self, lane: LaneId) -> ThreadId {
        let lane = self.lane(lane);
        ThreadId::Gpu { grid: self.grid_label(lane.warp.grid()), block: lane.warp.block().index, thread: lane.thread() }
    }

    fn find_lane(&self, id: ThreadId) -> Option<LaneId> {
        let ThreadId::Gpu { grid, block, thread } = id else { return None };
        let is_wanted = |launch: &Grid| grid == Some(launch.id) || grid == self.grid_label(launch);
        let warps = self.warps().filter(|warp| warp.block().index == block && is_wanted(warp.grid()));
        warps.flat_map(|warp| warp.lanes()).find(|lane| lane.thread() == thread).map(id_of)
    }

    fn lanes(&self) -> Vec<LaneId> {
        self.warps().flat_map(Warp::lanes).map(id_of).collect()
    }

    fn launch_shape(&self, lane: LaneId) -> LaunchShape {
        let (warp, known) = (self.lane(lane).warp, |size: [u32; 3]| (size != [0; 3]).then_some(size));
        LaunchShape {
            grid_size: known(warp.grid().size),
            cluster_size: Some(warp.block().cluster_size),
            block_size: known(warp.grid().block_size),
            warp_size: 32,
        }
    }

    fn place_in(&self, lane: LaneId, storage: Storage, offset: u32) -> Option<Pointer> {
        Some(memory::place_in(Some(self.lane(lane)), storage, offset.into()))
    }

    fn read(&self, process: &Process, lane: LaneId, pointer: Pointer, buffer: &mut [u8]) -> bool {
        memory::read(process, self.lane(lane), pointer, buffer)
    }

    fn stack_pointer(&self, _lane: LaneId, value: u64) -> Pointer {
        Pointer::new(Space::Local, value)
    }

    fn register_size(&self, _id: RegisterId) -> usize {
        size_of::<u32>()
    }
}

/// nvcc's DWARF names the registers of one lane, and uses none of LLVM's extensions.
impl DwarfDialect for NvidiaDump {
    fn variable_place(&self, lane: Option<LaneId>, variable: Die<'_>, address: Address) -> Pointer {
        memory::variable_place(lane.map(|lane| self.lane(lane)), variable, address)
    }

    fn address_space(&self, _number: u64) -> Option<Space> {
        None
    }

    fn generic_address(&self, _process: &Process, lane: LaneId, pointer: Pointer) -> Option<Address> {
        memory::generic_address(self.lane(lane), pointer)
    }

    fn is_vector_register(&self, _id: RegisterId) -> bool {
        false
    }

    fn callees_clobber_variables(&self) -> bool {
        false
    }

    fn implied_frame_base(&self, _image: &Image, _pc: Linked) -> Option<Pointer> {
        None
    }

    fn launch_arguments(&self, _lane: LaneId, _image: &Image, _pc: Linked) -> Option<Vec<(Address, u64)>> {
        None
    }
}

impl GpuStacks for NvidiaDump {
    fn unwinder<'p>(&'p self, process: &'p Process) -> Unwinder<'p> {
        let mut stops = Stops::new(process);
        Box::new(move |lane, standing| {
            let lane = self.lane(lane);
            let stop = if standing == Standing::Accused { stops.of_accused(lane) } else { stops.of(lane) };
            unwind::walk(process, lane, stop)
        })
    }

    fn register(&self, process: &Process, lane: LaneId, call: &Call, id: RegisterId) -> Location {
        variables::virtual_register(process, self.lane(lane), call, id)
    }

    fn named_registers(&self, lane: LaneId, call: &Call) -> Vec<(String, u64)> {
        variables::named_registers(self.lane(lane), call)
    }

    fn register_named(&self, _: &Process, lane: LaneId, call: Option<&Call>, name: &str) -> Option<NamedRegister> {
        variables::register_named(self.lane(lane), call, name)
    }

    fn may_have_overwritten(&self, process: &Process, lane: LaneId, innermost: &Call, name: &str) -> bool {
        variables::may_have_overwritten(process, self.lane(lane), innermost, name)
    }

    fn kernel_parameters(&self, process: &Process, lane: LaneId, call: &Call) -> Vec<KernelParameter> {
        variables::kernel_parameters(process, self.lane(lane), call)
    }
}

impl Gpu for NvidiaDump {
    fn diagnose<'p>(&'p self, process: &'p Process) -> Option<GpuFinding<'p>> {
        diagnose::diagnose(process, self)
    }

    fn code_around(&self, stack: &Stack<'_>, pc: CodeAddress) -> Vec<Listed> {
        // A thread that has exited is known only by its multiprocessor's record.
        let of_fault = || self.faults.iter().find(|fault| fault.pc.is_some()).map(|fault| &self.devices[fault.device]);
        let device = stack.thread.lane().map(|(_, lane)| self.lane(lane).warp.device()).or_else(of_fault);
        device.and_then(|device| listing::code_around(stack.thread.process, device.sm, pc)).unwrap_or_default()
    }

    fn operands(&self, stack: &Stack<'_>, lane: LaneId, call: &Call, _pc: CodeAddress) -> Vec<OperandValue> {
        listing::operands(stack.thread.process, self.lane(lane), call).unwrap_or_default()
    }
}
