//! The full names of types in nvcc's device DWARF, which has no namespaces.

use crate::symbols::dwarf::Die;

pub fn rebuilt(_die: Die<'_>) -> Option<String> {
    None
}
