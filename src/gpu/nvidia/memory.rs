//! The address spaces that a lane sees.

use gimli::constants as dw;

use crate::address::{Address, Pointer, Space};
use crate::dump::nvidia::{Lane, WINDOW};
use crate::process::Process;
use crate::symbols::dwarf::Die;

/// The bank that holds `__constant__` variables.
const USER_CONSTANTS: u8 = 3;

/// nvcc gives a variable's address as a plain number, and its address space in an attribute.
pub fn variable_place(lane: Option<Lane<'_>>, variable: Die<'_>, address: Address) -> Pointer {
    // Anything larger is a generic address: the driver relocates constants to those.
    if address.0 >= WINDOW {
        return address.into();
    }
    // These are the values of `ptxStorageKind`.
    match variable.unsigned(dw::DW_AT_address_class) {
        Some(4) => Pointer::new(Space::Constant(USER_CONSTANTS), address.0),
        Some(6) => Pointer::new(Space::Local, address.0),
        Some(7) => Pointer::new(Space::Constant(0), address.0),
        Some(8) => Pointer::new(Space::Shared, address.0 + lane.map_or(0, |lane| lane.warp.block().rank()) * WINDOW),
        _ => address.into(),
    }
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
