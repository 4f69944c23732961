//! A thread's registers by their names.

use super::{NamedRegister, Processor, Stack};
use crate::expr::{FrameState, Location};
use crate::isa::Content;
use crate::process::ThreadState;

impl Stack<'_> {
    /// The general registers that are known in a call.
    pub fn named_registers(&self, call: usize) -> Vec<(String, u64)> {
        let call = &self.calls[call];
        match self.processor {
            Processor::Host(cpu) => {
                let known = call.registers.iter();
                let named = known.filter_map(|(id, value)| Some((cpu.register_names.get(id.0 as usize)?, value)));
                named.map(|(name, value)| ((*name).to_owned(), value.word())).collect()
            }
            Processor::Gpu(gpu, lane) => gpu.named_registers(lane, call),
            Processor::Gone => Vec::new(),
        }
    }

    /// One of a call's, or else as the thread had it when it was stopped.
    pub fn register_named(&self, call: Option<usize>, name: &str) -> Option<NamedRegister> {
        match self.processor {
            Processor::Host(cpu) => {
                let call = call.unwrap_or(0);
                let pc = self.calls.get(call)?.pc.address();
                if name == "pc" || cpu.register_names.last() == Some(&name) {
                    return Some(NamedRegister::of_pc(pc));
                }
                if let (ThreadState::Host(thread, _), true) = (self.thread.state, name == cpu.thread_pointer_name) {
                    let location = Location::of_bytes(&thread.thread_pointer?.0.to_le_bytes());
                    return Some(NamedRegister { content: Content::Signed, size: 8, location });
                }
                let part = (cpu.register_named)(name)?;
                let location = self.state(call).register(part.id).plus(part.offset);
                Some(NamedRegister { content: part.content, size: part.size, location })
            }
            Processor::Gpu(gpu, lane) => {
                gpu.register_named(self.thread.process, lane, call.map(|call| &self.calls[call]), name)
            }
            Processor::Gone => None,
        }
    }

    /// Whether a GPU thread may have overwritten that register since the instruction of its first frame.
    pub fn may_have_overwritten(&self, name: &str) -> bool {
        let (Processor::Gpu(gpu, lane), Some(call)) = (self.processor, self.calls.first()) else { return false };
        gpu.may_have_overwritten(self.thread.process, lane, call, name)
    }
}
