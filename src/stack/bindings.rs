//! The name under which pybind11 bound a function. A lambda has no other that tells it from its neighbours.

use std::collections::BTreeSet;

use super::{Role, Stack};
use crate::address::Address;
use crate::bytes::text;

/// pybind11's record of a function starts with its name, and has its signature and its entry point at these offsets.
const SIGNATURE: u64 = 16;
const ENTRY: u64 = 48;
const DISPATCHER_FRAME_BYTES: u64 = 4 << 10;
const ENTRY_FUNCTION_BYTES: u64 = 64 << 10;
const NAME_BYTES: usize = 256;

impl Stack<'_> {
    /// Python calls a dispatcher, which keeps the record on its stack while it calls the entry point.
    pub(super) fn name_bindings(&mut self) {
        for index in 1..self.frames.len().saturating_sub(1) {
            let (frame, caller) = (&self.frames[index], &self.frames[index + 1]);
            let is_called_by_python = caller.role == Role::Interpreter || caller.python.is_some();
            if is_called_by_python && frame.python.is_none() && matches!(frame.role, Role::Own | Role::Library) {
                self.frames[index].binding = self.binding_at(index);
            }
        }
    }

    fn binding_at(&self, dispatcher: usize) -> Option<String> {
        let (process, call) = (self.thread.process, self.frames[dispatcher].call);
        // A tail call has no stack of its own, but the outermost one is still in the entry point.
        let inside = self.calls[call.checked_sub(1)?].pc.for_lookup();
        let (start, end) = (self.stack_pointer(dispatcher)?, self.stack_pointer(dispatcher + 1)?);
        let slots = (start.0..end.0.min(start.0.saturating_add(DISPATCHER_FRAME_BYTES))).step_by(8);
        let record = |slot| {
            let record = process.read_address(Address(slot))?;
            let distance = inside.0.checked_sub(process.read_address(record.plus(ENTRY))?.0)?;
            let string = |offset| process.read_string_up_to(NAME_BYTES, process.read_address(record.plus(offset))?);
            let is_record = distance < ENTRY_FUNCTION_BYTES && string(SIGNATURE)?.starts_with(b"(");
            Some((distance, text(&string(0).filter(|name| is_record && !name.is_empty())?)))
        };
        // Earlier calls leave their records behind, and functions of one type can share an entry point.
        let mut nearest = slots.filter_map(record).collect::<BTreeSet<_>>().into_iter();
        let (distance, name) = nearest.next()?;
        nearest.next().is_none_or(|(next, _)| next > distance).then_some(name)
    }
}
