//! Thread-local addresses.

use gimli::constants as dw;

use super::{Evaluator, Flaw, Missing};
use crate::address::Address;
use crate::dump::elf::PT_TLS;
use crate::symbols::dwarf::Die;

impl Evaluator<'_, '_> {
    pub(super) fn thread_local(&self, mut offset: u64) -> Result<Address, Missing> {
        let segment = self.image.segment(PT_TLS).ok_or(Flaw::DanglingReference)?;
        // In split DWARF, GCC writes the address of the initial value in place of the offset.
        let is_gcc_split = |owner: Die<'_>| {
            let producer = || owner.unit.root()?.string_bytes(dw::DW_AT_producer);
            owner.unit.raw.dwo_id.is_some() && producer().is_some_and(|name| name.starts_with(b"GNU"))
        };
        if segment.contains(offset) && self.owner.is_some_and(is_gcc_split) {
            offset = offset.wrapping_sub(segment.address);
        }
        if offset >= segment.memory_size {
            return Err(Flaw::DanglingReference.into());
        }
        Ok(self.thread.tls_block(self.image).ok_or(Missing::NotInDump)?.plus(offset))
    }
}
