//! An AMD GPU's part of the process: its code objects, and its lanes' names and memory.

mod code_objects;
mod loaded;
mod uri;

pub use code_objects::images;

use super::{Image, Process, ThreadId};
use crate::address::{Address, Linked, Pointer};
use crate::dump::amdgpu::{Lane, metadata};
use crate::isa::{RegisterId, amdgcn};

pub fn id(_process: &Process, lane: Lane<'_>) -> ThreadId {
    let grid = lane.wave.dispatch.filter(|_| lane.gpu.dispatches.len() > 1).map(|index| index as u64);
    match lane.place() {
        Some((block, thread)) => ThreadId::Gpu { grid, block, thread },
        None => ThreadId::Wave { wave: lane.wave_number, lane: lane.index },
    }
}

pub fn lane(process: &Process, wanted: ThreadId) -> Option<Lane<'_>> {
    let mut waves = process.amd.as_ref()?.first_lanes();
    match wanted {
        ThreadId::Wave { wave, lane } => waves.nth(wave as usize)?.siblings().nth(lane as usize),
        ThreadId::Gpu { block, .. } => {
            let in_block = waves.filter(|lane| lane.wave.position.is_some_and(|position| position.group == block));
            in_block.flat_map(Lane::siblings).find(|&lane| id(process, lane) == wanted)
        }
        ThreadId::Host(_) | ThreadId::Absent => None,
    }
}

pub fn read(process: &Process, lane: Lane<'_>, pointer: Pointer, buffer: &mut [u8]) -> bool {
    lane.read(pointer, buffer, &|address, buffer| process.read(address, buffer))
}

pub fn stack_pointer(lane: Lane<'_>, value: u64) -> Pointer {
    lane.stack_pointer(value)
}

pub fn register_size(_lane: Lane<'_>, id: RegisterId) -> usize {
    amdgcn::register_size(id)
}

/// The mangled name and descriptor of the kernel whose code holds `address`. Other functions have none.
pub fn kernel_at(image: &Image, address: Linked) -> Option<(String, Address)> {
    let module = image.module()?;
    let name = module.function_symbol(address)?;
    let descriptor = module.symbols().named(&format!("{name}.kd"))?.address();
    Some((name, image.loaded(descriptor)))
}

/// The address and size of each argument that the kernel at `address` was launched with.
pub fn launch_arguments(lane: Lane<'_>, image: &Image, address: Linked) -> Option<Vec<(Address, u64)>> {
    let (name, descriptor) = kernel_at(image, address)?;
    // A packet for another kernel has taken the place of this one's.
    let dispatch = lane.dispatch().filter(|dispatch| dispatch.kernel == descriptor)?;
    let parse = || metadata::arguments(&image.module()?.debug, &format!("{name}.kd"));
    let arguments = lane.gpu.arguments.get_or_init(descriptor, parse).as_ref()?;
    Some(arguments.iter().map(|argument| (dispatch.arguments.plus(argument.offset), argument.size)).collect())
}
