//! The stacks of one process, each built on first use.

use std::ptr;
use std::sync::Arc;

use super::{GpuStacks, Setting, Stack, Standing, Walk};
use crate::memo::Memo;
use crate::process::{LaneId, Process, Thread, ThreadId, ThreadState};
use crate::python::{NamedTensor, Python};

#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// By the address of its record, since a damaged core can give two threads one ID.
    Host(usize),
    Lane(LaneId),
    Absent,
}

pub struct Stacks<'p> {
    pub process: &'p Process,
    gpu: Option<&'p dyn GpuStacks>,
    setting: Arc<Setting<'p>>,
    built: Memo<Key, Arc<Stack<'p>>>,
}

impl<'p> Stacks<'p> {
    pub fn new(process: &'p Process, gpu: Option<&'p dyn GpuStacks>) -> Self {
        Self { process, gpu, setting: Arc::new(Setting::of(process)), built: Memo::default() }
    }

    pub fn of(&self, thread: Thread<'p>) -> &Arc<Stack<'p>> {
        self.of_standing(thread, Standing::Bystander)
    }

    /// A thread must always be given the same standing.
    pub fn of_standing(&self, thread: Thread<'p>, standing: Standing) -> &Arc<Stack<'p>> {
        let key = match thread.state {
            ThreadState::Host(host, _) => Key::Host(ptr::from_ref(host).addr()),
            ThreadState::Gpu(_, lane) => Key::Lane(lane),
            ThreadState::Absent => Key::Absent,
        };
        self.built.get_or_init(key, || Arc::new(self.build(thread, standing)))
    }

    /// The thread that took the signal comes first.
    pub fn of_host(&self) -> impl Iterator<Item = &Arc<Stack<'p>>> {
        self.process.host_threads().map(|thread| self.of(thread))
    }

    pub fn python(&self) -> Option<&Python<'p>> {
        self.setting.python.as_ref()
    }

    pub(super) fn setting(&self) -> Arc<Setting<'p>> {
        self.setting.clone()
    }

    /// Those that the program's own Python frames can reach.
    pub fn gpu_tensors(&self) -> Vec<NamedTensor> {
        let Some(python) = self.python() else { return Vec::new() };
        let own = self.of_host().flat_map(|stack| &stack.frames).filter(|frame| frame.own);
        python.gpu_tensors(own.filter_map(|frame| frame.python))
    }

    pub fn main_thread(&self) -> Option<&Arc<Stack<'p>>> {
        Some(self.of(self.process.thread(ThreadId::Host(self.process.host.as_ref()?.pid?))?))
    }

    fn build(&self, thread: Thread<'p>, standing: Standing) -> Stack<'p> {
        let process = self.process;
        match (thread.state, self.gpu) {
            (ThreadState::Host(host, cpu), _) => {
                let core = process.host.as_ref().filter(|core| ptr::eq(&core.threads[0], host));
                Stack::of_host(process, Some(self.setting.clone()), host, cpu, core.and_then(|core| core.signal))
            }
            (ThreadState::Gpu(_, lane), Some(gpu)) => {
                Stack::of_lane(process, gpu, lane, gpu.unwinder(process)(lane, standing))
            }
            (ThreadState::Gpu(..), None) | (ThreadState::Absent, _) => Stack::without_thread(process, Walk::default()),
        }
    }
}
