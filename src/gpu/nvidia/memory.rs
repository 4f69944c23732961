//! The address spaces that a lane sees.

use gimli::constants as dw;

use crate::address::{Address, Pointer, Space};
use crate::diagnose::address::AddressMap;
use crate::diagnose::dataflow::{Load, Node, Op, Values};
use crate::diagnose::history::History;
use crate::dump::nvidia::{Lane, WINDOW, Warp};
use crate::process::{Process, Storage};
use crate::symbols::dwarf::Die;

/// The bank that holds `__constant__` variables.
const USER_CONSTANTS: u8 = 3;
const CONSTANT_BANKS: u8 = 32;

/// nvcc gives a variable's address as a plain number, and its address space in an attribute.
pub fn variable_place(lane: Option<Lane<'_>>, variable: Die<'_>, address: Address) -> Pointer {
    // Anything larger is a generic address: the driver relocates constants to those.
    if address.0 >= WINDOW {
        return address.into();
    }
    // These are the values of `ptxStorageKind`.
    let storage = match variable.unsigned(dw::DW_AT_address_class) {
        Some(4) => Storage::Constant,
        Some(6) => Storage::Local,
        Some(7) => Storage::Parameter,
        Some(8) => Storage::Shared,
        _ => Storage::Global,
    };
    place_in(lane, storage, address.0)
}

pub fn place_in(lane: Option<Lane<'_>>, storage: Storage, offset: u64) -> Pointer {
    match storage {
        Storage::Global => Address(offset).into(),
        Storage::Constant => Pointer::new(Space::Constant(USER_CONSTANTS), offset),
        Storage::Parameter => Pointer::new(Space::Constant(0), offset),
        Storage::Local => Pointer::new(Space::Local, offset),
        // In a cluster, a top byte names the block.
        Storage::Shared if offset >= WINDOW => Pointer::new(Space::Shared, offset),
        Storage::Shared => {
            Pointer::new(Space::Shared, offset + lane.map_or(0, |lane| lane.warp.block().rank()) * WINDOW)
        }
    }
}

pub fn generic_address(lane: Lane<'_>, pointer: Pointer) -> Option<Address> {
    let grid = lane.warp.grid();
    let start = match pointer.space {
        Space::Generic => return Some(pointer.address),
        Space::Shared => grid.shared_window.start,
        Space::Local => grid.local_window.start,
        Space::Constant(bank) => lane.warp.dump.constant_bank(grid, bank)?.0.0,
        Space::WaveLocal => return None,
    };
    (start != 0).then(|| pointer.address.plus(start))
}

pub fn read(process: &Process, lane: Lane<'_>, pointer: Pointer, buffer: &mut [u8]) -> bool {
    let (warp, grid) = (lane.warp, lane.warp.grid());
    let Pointer { space, address } =
        if pointer.space == Space::Generic { grid.resolve(pointer.address) } else { pointer };
    let mut copy = |start: u64, saved: &[u8]| {
        let bytes = address.0.checked_sub(start).and_then(|offset| saved.get(offset as usize..)?.get(..buffer.len()));
        bytes.map(|bytes| buffer.copy_from_slice(bytes)).is_some()
    };
    // A `__grid_constant__` parameter has a generic address.
    let parameters = || Some(warp.dump.constant_bank(grid, 0)?.0.plus(grid.parameters_at).0);
    match space {
        Space::Generic if parameters().is_some_and(|start| copy(start, &grid.parameters)) => true,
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

/// What the dumps show of the global memory around a warp's launch.
pub fn address_map<'p>(process: &'p Process, warp: Warp<'_>, history: &History) -> AddressMap<'p> {
    let (dump, grid) = (warp.dump, warp.grid());
    let saved = dump.global_memory().iter().map(|region| region.start.0..region.range().end.0).collect();
    let banks = (0..CONSTANT_BANKS).filter_map(|bank| Some(dump.constant_bank(grid, bank)?.0.0));
    let fences = banks.chain([grid.entry.0, grid.shared_window.start, grid.local_window.start]);
    AddressMap::new(process, grid.entry, saved, fences.filter(|&fence| fence != 0).collect()).with_history(history)
}

/// Reads again, from a full dump, what was loaded on the way to `node` and has been overwritten. Says whether there was any.
pub fn recall(process: &Process, values: &mut Values<'_>, node: Node) -> bool {
    recall_with(values, node, |load, _, address| {
        process.read_device_u32(Address(address).plus(4 * u64::from(load.word)))
    })
}

/// `find` is given a load, its node and its address.
pub fn recall_with(values: &mut Values<'_>, node: Node, find: impl Fn(Load, Node, u64) -> Option<u32>) -> bool {
    let mut any = false;
    for part in values.slice(node) {
        if let (Op::Loaded(load @ Load { is_global: true, width: 4.., .. }), None) =
            (values.graph.op(part), values.get(part))
            && let Some(word) = values.pair(load.address).and_then(|address| find(load, part, address))
        {
            values.assume(part, word);
            any = true;
        }
    }
    any
}
