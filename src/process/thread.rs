//! One thread of the dead process: a CPU thread, or a lane of a GPU.

use super::{GpuThreads, LaneId, Process, ThreadId};
use crate::address::{Address, Pointer, Space};
use crate::dump::linux::HostThread;
use crate::isa::{Cpu, RegisterId};

#[derive(Clone, Copy)]
pub enum ThreadState<'p> {
    Host(&'p HostThread, &'static Cpu),
    Gpu(&'p dyn GpuThreads, LaneId),
    /// Stands in where a GPU dump holds no thread. Globals can still be read.
    Absent,
}

#[derive(Clone, Copy)]
pub struct Thread<'p> {
    pub process: &'p Process,
    pub state: ThreadState<'p>,
}

impl<'p> Thread<'p> {
    pub fn id(self) -> ThreadId {
        match self.state {
            ThreadState::Host(thread, _) => ThreadId::Host(thread.tid),
            ThreadState::Gpu(gpu, lane) => gpu.thread_id(lane),
            ThreadState::Absent => ThreadId::Absent,
        }
    }

    pub fn lane(self) -> Option<(&'p dyn GpuThreads, LaneId)> {
        match self.state {
            ThreadState::Gpu(gpu, lane) => Some((gpu, lane)),
            ThreadState::Host(..) | ThreadState::Absent => None,
        }
    }

    pub fn is_gpu(self) -> bool {
        self.lane().is_some()
    }

    /// Reads memory as this thread saw it, and says whether all of it was there.
    pub fn read(self, pointer: Pointer, buffer: &mut [u8]) -> bool {
        match self.state {
            ThreadState::Gpu(gpu, lane) => gpu.read(self.process, lane, pointer, buffer),
            ThreadState::Host(..) | ThreadState::Absent => {
                pointer.space == Space::Generic && self.process.read(pointer.address, buffer)
            }
        }
    }

    /// The address that the program's own pointers to this place hold.
    pub fn generic_address(self, pointer: Pointer) -> Option<Address> {
        match self.lane() {
            _ if pointer.space == Space::Generic => Some(pointer.address),
            lane => lane.and_then(|(gpu, lane)| gpu.generic_address(self.process, lane, pointer)),
        }
    }

    /// The place that a stack or frame pointer with this value names.
    pub fn stack_pointer(self, value: u64) -> Pointer {
        match self.state {
            ThreadState::Gpu(gpu, lane) => gpu.stack_pointer(lane, value),
            ThreadState::Host(..) | ThreadState::Absent => Address(value).into(),
        }
    }

    /// The bytes of a register that a callee saves.
    pub fn register_size(self, id: RegisterId) -> usize {
        match self.state {
            ThreadState::Gpu(gpu, _) => gpu.register_size(id),
            ThreadState::Host(..) | ThreadState::Absent => size_of::<u64>(),
        }
    }
}

impl Process {
    /// The thread that took the signal comes first.
    pub fn host_threads(&self) -> impl Iterator<Item = Thread<'_>> {
        let states =
            self.host.iter().flat_map(|core| core.threads.iter().map(|thread| ThreadState::Host(thread, core.cpu)));
        states.map(|state| Thread { process: self, state })
    }

    pub fn thread(&self, id: ThreadId) -> Option<Thread<'_>> {
        if !id.is_gpu() {
            return self.host_threads().find(|thread| thread.id() == id);
        }
        let gpu = self.gpu.as_deref()?;
        Some(Thread { process: self, state: ThreadState::Gpu(gpu, gpu.find_lane(id)?) })
    }
}
