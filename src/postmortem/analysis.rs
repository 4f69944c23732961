//! What has been worked out of a crash so far.

use std::sync::OnceLock;

use super::View;
use crate::diagnose::{Blocked, Gpu, Verdict, blocked};
use crate::error::{Error, Result};
use crate::process::{Process, Thread, ThreadState};
use crate::python::{NamedTensor, Python};
use crate::stack::{GpuStacks, Stack, Stacks};

pub struct Analysis<'p> {
    pub process: &'p Process,
    gpu: Option<&'p dyn Gpu>,
    stacks: Stacks<'p>,
    verdict: OnceLock<Verdict<'p>>,
}

/// The thread that a view names, or else the blamed one.
pub struct Chosen<'a, 'p> {
    pub view: &'a View,
    pub stack: &'a Stack<'p>,
    /// Where the search for the program's own frames starts.
    pub first_frame: usize,
}

impl<'p> Analysis<'p> {
    pub(super) fn new(process: &'p Process, gpu: Option<&'p dyn Gpu>) -> Self {
        let stacks = Stacks::new(process, gpu.map(|gpu| gpu as &dyn GpuStacks));
        Self { process, gpu, stacks, verdict: OnceLock::new() }
    }

    pub fn verdict(&self) -> &Verdict<'p> {
        self.verdict.get_or_init(|| Verdict::new(&self.stacks, self.gpu))
    }

    /// The verdict's stacks come first, since diagnosis may have corrected them.
    pub fn stack_of(&self, thread: Thread<'p>) -> &Stack<'p> {
        let verdict = self.verdict();
        let blamed = verdict.blamed.iter().map(|blamed| &blamed.stack);
        let groups = verdict.gpu_groups.iter().filter(|_| thread.is_gpu()).map(|group| &group.stack);
        let id = thread.id();
        blamed.chain(groups).find(|stack| stack.thread.id() == id).unwrap_or_else(|| self.stacks.of(thread))
    }

    pub fn blocked(&self, stack: &Stack<'p>) -> Option<Blocked> {
        blocked(&self.stacks, stack)
    }

    pub fn gpu_tensors(&self) -> Vec<NamedTensor> {
        self.stacks.gpu_tensors()
    }

    pub fn python(&self) -> Option<&Python<'p>> {
        self.stacks.python()
    }

    /// Fails if the view's thread or frame does not exist.
    pub fn choose<'a>(&'a self, view: &'a View) -> Result<Chosen<'a, 'p>> {
        let blamed = self.verdict().blamed.as_ref();
        let stack = match (&view.thread, blamed) {
            (Some(id), _) => self.stack_of(self.thread_named(id)?),
            (None, Some(blamed)) => &blamed.stack,
            (None, None) => self.stack_of(Thread { process: self.process, state: ThreadState::Absent }),
        };
        let (id, count) = (stack.thread.id(), stack.frames.len());
        if let Some(frame) = view.frame.filter(|&frame| frame >= count) {
            return Err(Error::new(format!("thread {id} has no frame {frame}; it has {count}, counted from 0")));
        }
        let first_frame = blamed.filter(|blamed| blamed.stack.thread.id() == id).map_or(0, |blamed| blamed.first_frame);
        Ok(Chosen { view, stack, first_frame })
    }

    fn thread_named(&self, id: &str) -> Result<Thread<'p>> {
        self.process.thread(id.parse()?).ok_or_else(|| {
            let problem = format!("has no thread {id}; `cudacore show --all-threads` lists its threads");
            Error::in_file(&self.process.dump_paths[0], problem)
        })
    }
}
