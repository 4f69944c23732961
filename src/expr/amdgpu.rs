use super::evaluate::{Entry, Machine};
use super::{Evaluator, Location, Missing};
use crate::isa::RegisterId;
use crate::symbols::dwarf::Reader;
use gimli::DwOp;

impl Evaluator<'_, '_> {
    pub(super) fn vendor_step(
        &self,
        _operation: DwOp,
        _input: &mut Reader,
        _machine: &mut Machine,
    ) -> Result<Option<Entry>, Missing> {
        Err(Missing::BadDebugInfo)
    }

    pub(super) fn register(&self, number: u64) -> Location {
        self.frame.register(RegisterId(number))
    }
}
