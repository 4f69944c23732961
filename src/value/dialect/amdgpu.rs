//! Address spaces in Clang's DWARF for AMD GPUs.

use gimli::constants as dw;

use super::NarrowPointer;
use crate::address::Space;
use crate::isa::amdgcn;
use crate::symbols::dwarf::Die;

const DW_AT_LLVM_ADDRESS_SPACE: gimli::DwAt = gimli::DwAt(0x3e10);

pub fn narrow_pointer(pointer: Die<'_>) -> Option<NarrowPointer> {
    let number = pointer.unsigned(DW_AT_LLVM_ADDRESS_SPACE).or_else(|| pointer.unsigned(dw::DW_AT_address_class))?;
    let space = amdgcn::space(number).filter(|&space| space != Space::Generic)?;
    Some(NarrowPointer { space, size: 4 })
}
