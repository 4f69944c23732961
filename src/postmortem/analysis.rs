//! What has been worked out of a crash so far.

use std::sync::OnceLock;

use super::View;
use crate::address::CodeAddress;
use crate::diagnose::instruction::{Listed, OperandValue};
use crate::diagnose::listing::{Operands, Site, host_code, host_operands};
use crate::diagnose::{Blocked, Gpu, Verdict, blocked};
use crate::error::{Error, Result};
use crate::parallel;
use crate::process::{Process, Thread, ThreadSet, ThreadState};
use crate::python::{NamedTensor, Python};
use crate::stack::{GpuStacks, LostOutcome, Stack, Stacks, Standing, Worker};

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

    /// Builds a few stacks side by side. The first needs the program's tables, and the others mostly the runtimes'.
    pub fn prepare_stacks(&self) {
        // Each of the rest is built when it is described, or a large program's pages would be read twice.
        const THREADS: usize = 8;
        let threads = Vec::from_iter(self.process.host_threads().take(THREADS));
        parallel::map(parallel::cores(), &threads, |&thread| _ = self.stacks.of(thread));
    }

    /// The verdict's stacks come first, since diagnosis may have corrected them.
    pub fn stack_of(&self, thread: Thread<'p>) -> &Stack<'p> {
        let verdict = self.verdict();
        let blamed = verdict.blamed.iter().map(|blamed| &blamed.stack);
        let groups = verdict.gpu_groups.iter().filter(|_| thread.is_gpu()).map(|group| &group.stack);
        let id = thread.id();
        blamed
            .chain(groups)
            .find(|stack| stack.thread.id() == id)
            .unwrap_or_else(|| self.stacks.of_standing(thread, self.standing(thread)))
    }

    fn standing(&self, thread: Thread<'p>) -> Standing {
        let side = self.verdict().gpu.as_ref().zip(thread.lane());
        if side.is_some_and(|(side, (_, lane))| side.accused.contains(&lane)) {
            Standing::Accused
        } else {
            Standing::Bystander
        }
    }

    /// In the order of their launches, blocks and threads.
    pub fn threads_in(&self, set: &ThreadSet) -> Vec<Thread<'p>> {
        let (process, gpu) = (self.process, self.gpu.filter(|_| set.is_on_gpu()));
        let of_gpu = |gpu: &'p dyn Gpu| {
            gpu.lanes().into_iter().map(move |lane| Thread { process, state: ThreadState::Gpu(gpu, lane) })
        };
        let threads = process.host_threads().chain(gpu.into_iter().flat_map(of_gpu));
        let mut threads: Vec<_> =
            threads.map(|thread| (thread.id(), thread)).filter(|(id, _)| set.contains(*id)).collect();
        threads.sort_by_key(|(id, _)| id.in_launch_order());
        threads.into_iter().map(|(_, thread)| thread).collect()
    }

    /// What `ask` makes of each thread's stack. A GPU's are not kept, since it has hundreds of thousands.
    pub fn map_stacks<R: Send>(&self, threads: &[Thread<'p>], ask: impl Fn(&Stack<'p>) -> R + Sync) -> Vec<R> {
        const LANES_PER_JOB: usize = 4096;
        let of_chunk = |threads: &&[Thread<'p>]| {
            let mut unwinder = self.gpu.map(|gpu| (gpu, gpu.unwinder(self.process)));
            let of_thread = |&thread: &Thread<'p>| match unwinder.as_mut().zip(thread.lane()) {
                Some(((gpu, unwind), (_, lane))) => {
                    ask(&Stack::of_lane(self.process, *gpu, lane, unwind(lane, self.standing(thread))))
                }
                None => ask(self.stack_of(thread)),
            };
            Vec::from_iter(threads.iter().map(of_thread))
        };
        let chunks = Vec::from_iter(threads.chunks(LANES_PER_JOB));
        parallel::map(parallel::cores(), &chunks, of_chunk).into_iter().flatten().collect()
    }

    /// Where the search for a thread's own frames starts.
    pub fn first_frame(&self, thread: Thread<'p>) -> usize {
        let blamed = self.verdict().blamed.as_ref().filter(|blamed| blamed.first_frame > 0);
        blamed.filter(|blamed| blamed.stack.thread.id() == thread.id()).map_or(0, |blamed| blamed.first_frame)
    }

    pub fn code_around(&self, stack: &Stack<'p>, pc: CodeAddress) -> Vec<Listed> {
        match stack.cpu() {
            Some(cpu) => host_code(self.process, cpu, pc),
            None => self.gpu.map_or(Vec::new(), |gpu| gpu.code_around(stack, pc)),
        }
    }

    pub fn operands(&self, stack: &Stack<'p>, site: Site, detail: Operands) -> Vec<OperandValue> {
        match (stack.cpu(), self.gpu.zip(stack.thread.lane())) {
            (Some(cpu), _) => host_operands(stack, cpu, site, detail),
            (_, Some((gpu, (_, lane)))) => gpu.operands(stack, lane, stack.call_of(&stack.frames[site.frame]), site.pc),
            (None, None) => Vec::new(),
        }
    }

    pub fn blocked(&self, stack: &Stack<'p>) -> Option<Blocked> {
        blocked(&self.stacks, stack)
    }

    pub fn worker(&self) -> Option<Worker> {
        self.stacks.main_thread()?.worker()
    }

    pub fn lost_outcome(&self) -> Option<LostOutcome> {
        self.stacks.main_thread()?.lost_outcome()
    }

    pub fn gpu_tensors(&self) -> Vec<NamedTensor> {
        self.stacks.gpu_tensors()
    }

    pub fn python(&self) -> Option<&Python<'p>> {
        self.stacks.python()
    }

    /// Fails if the view's thread or frame does not exist.
    pub fn choose<'a>(&'a self, view: &'a View) -> Result<Chosen<'a, 'p>> {
        let stack = match (&view.thread, &self.verdict().blamed) {
            (Some(id), _) => self.stack_of(self.thread_named(id)?),
            (None, Some(blamed)) => &blamed.stack,
            (None, None) => self.stack_of(Thread { process: self.process, state: ThreadState::Absent }),
        };
        self.choose_stack(view, stack)
    }

    pub fn choose_stack<'a>(&self, view: &'a View, stack: &'a Stack<'p>) -> Result<Chosen<'a, 'p>> {
        let (id, count) = (stack.thread.id(), stack.frames.len());
        if let Some(frame) = view.frame.filter(|&frame| frame >= count) {
            return Err(Error::new(format!("thread {id} has no frame {frame}; it has {count}, counted from 0")));
        }
        Ok(Chosen { view, stack, first_frame: self.first_frame(stack.thread) })
    }

    fn thread_named(&self, id: &str) -> Result<Thread<'p>> {
        if ThreadSet::is_written(id) {
            return Err(Error::new(format!("`{id}` is a range of threads, which only `print` takes; name one thread")));
        }
        self.process.thread(id.parse()?).ok_or_else(|| {
            let problem = format!("has no thread {id}; `cudacore show --all-threads` lists its threads");
            Error::in_file(&self.process.dump_paths[0], problem)
        })
    }
}
