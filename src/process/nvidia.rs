use super::{Image, Process, ThreadId};
use crate::address::Pointer;
use crate::dump::nvidia::Lane;

pub fn images(_process: &Process) -> Vec<Image> {
    Vec::new()
}
pub fn id(_process: &Process, _lane: Lane<'_>) -> ThreadId {
    ThreadId::Absent
}
pub fn lane(_process: &Process, _id: ThreadId) -> Option<Lane<'_>> {
    None
}
pub fn read(_process: &Process, _lane: Lane<'_>, _pointer: Pointer, _buffer: &mut [u8]) -> bool {
    false
}
