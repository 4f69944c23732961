//! nvcc gives a variable's address as a plain number, and its address space in an attribute.

use gimli::constants as dw;

use super::{Evaluator, Location};
use crate::address::{Pointer, Space};
use crate::dump::nvidia::WINDOW;
use crate::process::ThreadState;
use crate::symbols::dwarf::Die;

/// The bank that holds `__constant__` variables.
const USER_CONSTANTS: u8 = 3;

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn in_address_class(&self, variable: Die<'p>, location: Location) -> Location {
        // Anything larger is a generic address: the driver relocates constants to those.
        let Location::Memory(Pointer { space: Space::Generic, address }) = location else { return location };
        if !variable.unit.file.from_nvcc || address.0 >= WINDOW {
            return location;
        }
        // These are the values of `ptxStorageKind`.
        let space = match (variable.unsigned(dw::DW_AT_address_class), self.thread.state) {
            (Some(4), _) => Space::Constant(USER_CONSTANTS),
            (Some(6), _) => Space::Local,
            (Some(7), _) => Space::Constant(0),
            (Some(8), ThreadState::Nvidia(lane)) => {
                return Location::Memory(Pointer::new(Space::Shared, address.0 + lane.warp.block().rank() * WINDOW));
            }
            (Some(8), _) => Space::Shared,
            _ => Space::Generic,
        };
        Location::Memory(Pointer { space, address })
    }
}
