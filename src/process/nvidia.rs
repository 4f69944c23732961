//! An NVIDIA dump's images, thread ids and address spaces.

use std::sync::Arc;

use super::{Image, ImageKind, Process, ThreadId};
use crate::address::{Address, Pointer, Space};
use crate::dump::elf::{EM_CUDA, Elf};
use crate::dump::nvidia::{Grid, Lane, NvidiaDump, WINDOW};
use crate::symbols::{Module, cubin};
use crate::warning::Code;

/// The cubins that have code loaded. They are relocated, so their linked addresses are the true ones.
pub fn images(process: &Process) -> Vec<Image> {
    let cubins = process.nvidia.iter().flat_map(NvidiaDump::images).enumerate();
    let image = |(number, bytes)| {
        let name = format!("module-{number}.cubin");
        let Some(elf) = Elf::parse(bytes).filter(|elf| elf.machine() == EM_CUDA) else {
            process.warnings.add(Code::DamagedDump, "a GPU module in the dump is unreadable, so its code has no names");
            return None;
        };
        let mut image = Image::new(name.clone().into(), ImageKind::Gpu, 0, Vec::new());
        image.ranges = cubin::loaded_code(&elf).map(|(range, _)| range).collect();
        image.found.module = Some(Arc::new(Module::embedded(name, elf)));
        (!image.ranges.is_empty()).then_some(image)
    };
    cubins.filter_map(image).collect()
}

fn grid_label(dump: &NvidiaDump, grid: &Grid) -> Option<u64> {
    (dump.grids.len() > 1).then_some(grid.id)
}

pub fn id(_process: &Process, lane: Lane<'_>) -> ThreadId {
    let warp = lane.warp;
    ThreadId::Gpu { grid: grid_label(warp.dump, warp.grid()), block: warp.block().index, thread: lane.thread() }
}

pub fn lane(process: &Process, id: ThreadId) -> Option<Lane<'_>> {
    let (dump, ThreadId::Gpu { grid, block, thread }) = (process.nvidia.as_ref()?, id) else { return None };
    let is_wanted = |launch: &Grid| grid == Some(launch.id) || grid == grid_label(dump, launch);
    let warps = dump.warps().filter(|warp| warp.block().index == block && is_wanted(warp.grid()));
    warps.flat_map(|warp| warp.lanes()).find(|lane| lane.thread() == thread)
}

pub fn read(process: &Process, lane: Lane<'_>, pointer: Pointer, buffer: &mut [u8]) -> bool {
    let (warp, grid) = (lane.warp, lane.warp.grid());
    let Pointer { space, address } =
        if pointer.space == Space::Generic { grid.resolve(pointer.address) } else { pointer };
    let mut copy = |start: u64, saved: &[u8]| {
        let bytes = address.0.checked_sub(start).and_then(|offset| saved.get(offset as usize..)?.get(..buffer.len()));
        bytes.map(|bytes| buffer.copy_from_slice(bytes)).is_some()
    };
    match space {
        Space::Generic => process.read(address, buffer),
        Space::Local => lane.local_memory().is_some_and(|(start, saved)| copy(start, saved)),
        // In a cluster, the top byte says whose memory is meant.
        Space::Shared => {
            let rank = address.0 / WINDOW;
            warp.shared_memory_of_rank(rank).is_some_and(|saved| copy(rank * WINDOW, saved))
        }
        Space::Constant(0) if copy(grid.parameters_at, &grid.parameters) => true,
        Space::Constant(bank) => warp.dump.constant_bank(grid, bank).is_some_and(|(start, size): (Address, u64)| {
            address.0.saturating_add(buffer.len() as u64) <= size && process.read(start.plus(address.0), buffer)
        }),
        Space::WaveLocal => false,
    }
}
