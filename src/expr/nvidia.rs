use super::{Evaluator, Location};
use crate::symbols::dwarf::Die;

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn in_address_class(&self, _variable: Die<'p>, location: Location) -> Location {
        location
    }
}
