//! An AMD GPU, behind the shared interface.

mod callers;
mod code_objects;
mod culprit;
mod dataflow;
mod diagnose;
mod faults;
mod groups;
mod kernel;
mod listing;
mod loaded;
mod registers;
mod rewind;
mod unwind;
mod uri;
mod uses;

use crate::address::{Address, CodeAddress, Linked, Pointer, Space};
use crate::diagnose::instruction::{Listed, OperandValue};
use crate::diagnose::{Gpu, GpuFinding};
use crate::dump::Damage;
use crate::dump::amdgpu::{AmdGpu, Dispatch, Lane, Snapshot};
use crate::expr::Location;
use crate::isa::{RegisterId, amdgcn};
use crate::process::{DwarfDialect, GpuThreads, Image, LaneId, LaunchShape, Process, Storage, ThreadId};
use crate::stack::{Call, GpuStacks, KernelParameter, NamedRegister, Stack, Unwinder};
use crate::symbols::dwarf::Die;

/// Reads the waves from the process's memory, and adds the code objects to it.
pub fn attach(snapshot: Snapshot, process: &mut Process) -> AmdGpu {
    let mut gpu = AmdGpu::new(snapshot, &|address, buffer| process.read(address, buffer));
    process.damage.append(&mut gpu.damage);
    process.damage.extend(absent_memory(process, &gpu));
    process.add_images(code_objects::images(process, &gpu));
    let kernels = unwind::kernels(process, &gpu);
    gpu.find_dispatches(&kernels, &|address, buffer| process.read(address, buffer));
    gpu
}

/// Why memory that the GPU's note points to is not in the dumps.
fn absent_memory(process: &Process, gpu: &AmdGpu) -> Option<Damage> {
    let mut pointers = gpu.snapshot.queues.iter().map(|queue| queue.save_area).chain([gpu.snapshot.debug]);
    let is_mapped =
        |address: Address| process.memory.region_at(address).is_some() || process.bytes_from(address).is_some();
    let lacks_waves = gpu.absent_areas > 0;
    if process.host.is_none() {
        Some(Damage::MissingHostCore { lacks_waves, lacks_code_list: !is_mapped(gpu.snapshot.debug) })
    } else if process.dump_paths.len() > 1 && !pointers.any(is_mapped) {
        Some(Damage::UnrelatedMemory)
    } else {
        lacks_waves.then_some(Damage::WavesNotInDump)
    }
}

fn id_of(lane: Lane<'_>) -> LaneId {
    LaneId { warp: lane.wave_number, lane: lane.index }
}

impl AmdGpu {
    fn lane(&self, id: LaneId) -> Lane<'_> {
        Lane { gpu: self, wave: &self.waves[id.warp as usize], wave_number: id.warp, index: id.lane }
    }
}

impl GpuThreads for AmdGpu {
    fn thread_id(&self, id: LaneId) -> ThreadId {
        let lane = self.lane(id);
        let grid = lane.wave.dispatch.filter(|_| self.dispatches.len() > 1).map(|index| index as u64);
        match lane.place() {
            Some((block, thread)) => ThreadId::Gpu { grid, block, thread },
            None => ThreadId::Wave { wave: id.warp, lane: id.lane },
        }
    }

    fn find_lane(&self, wanted: ThreadId) -> Option<LaneId> {
        let mut waves = self.first_lanes();
        match wanted {
            ThreadId::Wave { wave, lane } => waves.nth(wave as usize)?.siblings().nth(lane as usize).map(id_of),
            ThreadId::Gpu { block, .. } => {
                let in_block = waves.filter(|lane| lane.wave.group() == Some(block));
                in_block.flat_map(Lane::siblings).map(id_of).find(|&lane| self.thread_id(lane) == wanted)
            }
            ThreadId::Host(_) | ThreadId::Absent => None,
        }
    }

    fn lanes(&self) -> Vec<LaneId> {
        self.first_lanes().flat_map(Lane::siblings).map(id_of).collect()
    }

    fn launch_shape(&self, lane: LaneId) -> LaunchShape {
        let (dispatch, warp_size) = (self.lane(lane).dispatch(), self.lane(lane).wave.lanes());
        LaunchShape {
            grid_size: dispatch.map(Dispatch::groups),
            cluster_size: dispatch.map(|dispatch| dispatch.cluster_size),
            block_size: dispatch.map(|dispatch| dispatch.group_size),
            warp_size,
        }
    }

    fn place_in(&self, lane: LaneId, storage: Storage, offset: u32) -> Option<Pointer> {
        Some(match storage {
            Storage::Global | Storage::Constant => Address(offset.into()).into(),
            Storage::Shared => Pointer::new(Space::Shared, offset.into()),
            Storage::Local => Pointer::new(Space::Local, offset.into()),
            Storage::Parameter => self.lane(lane).dispatch()?.arguments.plus(offset.into()).into(),
        })
    }

    fn read(&self, process: &Process, lane: LaneId, pointer: Pointer, buffer: &mut [u8]) -> bool {
        self.lane(lane).read(pointer, buffer, &|address, buffer| process.read(address, buffer))
    }

    fn stack_pointer(&self, lane: LaneId, value: u64) -> Pointer {
        self.lane(lane).stack_pointer(value)
    }

    fn register_size(&self, id: RegisterId) -> usize {
        amdgcn::register_size(id)
    }
}

impl DwarfDialect for AmdGpu {
    /// The expression itself names any other space.
    fn variable_place(&self, _lane: Option<LaneId>, _variable: Die<'_>, address: Address) -> Pointer {
        address.into()
    }

    fn address_space(&self, number: u64) -> Option<Space> {
        amdgcn::space(number)
    }

    fn generic_address(&self, process: &Process, lane: LaneId, pointer: Pointer) -> Option<Address> {
        self.lane(lane).generic(pointer, &|address, buffer| process.read(address, buffer))
    }

    fn is_vector_register(&self, id: RegisterId) -> bool {
        amdgcn::is_vector(id)
    }

    fn callees_clobber_variables(&self) -> bool {
        true
    }

    /// An optimised kernel has no frame base, since its frame starts private memory.
    fn implied_frame_base(&self, image: &Image, pc: Linked) -> Option<Pointer> {
        kernel::at(image, pc).map(|_| Pointer::new(Space::Local, 0))
    }

    fn launch_arguments(&self, lane: LaneId, image: &Image, pc: Linked) -> Option<Vec<(Address, u64)>> {
        kernel::launch_arguments(self.lane(lane), image, pc)
    }
}

impl GpuStacks for AmdGpu {
    fn unwinder<'p>(&'p self, process: &'p Process) -> Unwinder<'p> {
        Box::new(move |lane, _| unwind::walk(process, self.lane(lane)))
    }

    fn register(&self, _process: &Process, _lane: LaneId, call: &Call, id: RegisterId) -> Location {
        Location::of_register(call.registers.get(id))
    }

    fn named_registers(&self, lane: LaneId, call: &Call) -> Vec<(String, u64)> {
        registers::all(self.lane(lane), call)
    }

    fn register_named(
        &self,
        process: &Process,
        lane: LaneId,
        call: Option<&Call>,
        name: &str,
    ) -> Option<NamedRegister> {
        registers::named(process, self.lane(lane), call, name)
    }

    /// A wave is shown where it stopped.
    fn may_have_overwritten(&self, _process: &Process, _lane: LaneId, _innermost: &Call, _name: &str) -> bool {
        false
    }

    fn kernel_parameters(&self, process: &Process, lane: LaneId, call: &Call) -> Vec<KernelParameter> {
        kernel::parameters(process, self.lane(lane), call).unwrap_or_default()
    }
}

impl Gpu for AmdGpu {
    fn diagnose<'p>(&'p self, process: &'p Process) -> Option<GpuFinding<'p>> {
        Some(diagnose::diagnose(process, self))
    }

    fn code_around(&self, stack: &Stack<'_>, pc: CodeAddress) -> Vec<Listed> {
        stack
            .thread
            .lane()
            .map_or(Vec::new(), |(_, lane)| listing::code_around(stack.thread.process, self.lane(lane), pc))
    }

    fn operands(&self, stack: &Stack<'_>, lane: LaneId, call: &Call, pc: CodeAddress) -> Vec<OperandValue> {
        let CodeAddress::Pc(at) = pc else { return Vec::new() };
        listing::operands(stack, self.lane(lane), call, at)
    }
}
