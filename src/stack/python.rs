//! Puts a thread's Python frames among its native ones, each on the call of the interpreter that runs it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Concern, Frame, FrameKind, Role, Stack};
use crate::address::Address;
use crate::dump::linux::HostThread;
use crate::limits;
use crate::process::Process;
use crate::python::{self, Code, Declined, Owner, Ownership, Python, Run, ThreadState};
use crate::symbols::dwarf::SourceLine;

/// What a worker of PyTorch's `DataLoader` is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Worker {
    /// It waits to be asked for a batch.
    Idle,
    /// It makes a batch, or is starting.
    Busy,
}

/// What the stacks of one process share: its Python, if it has one, and whose its files are.
pub struct Setting<'p> {
    pub python: Option<Python<'p>>,
    pub declined: Option<Declined>,
    pub ownership: Ownership,
}

impl<'p> Setting<'p> {
    pub fn of(process: &'p Process) -> Self {
        let found = python::find(process);
        let declined = found.as_ref().and_then(|found| found.as_ref().err().copied());
        let python = found.and_then(Result::ok);
        Self { ownership: Ownership::of(process, python.as_ref()), python, declined }
    }
}

impl<'p> Stack<'p> {
    pub fn python(&self) -> Option<&Python<'p>> {
        self.setting.as_ref()?.python.as_ref()
    }

    pub fn python_code(&self, frame: usize) -> Option<&Code> {
        let frame = &self.frames[frame];
        frame.recorded_code.as_deref().or_else(|| self.python()?.code(frame.python?.code))
    }

    /// The innermost Python frame, from `start` outward, that is the user's own.
    pub fn own_python_frame(&self, start: usize) -> Option<usize> {
        (start..self.frames.len()).find(|&index| self.frames[index].own && self.frames[index].python.is_some())
    }

    /// For a process's main thread. A forked worker still has its parent's frames, beyond its loop.
    pub fn worker(&self) -> Option<Worker> {
        let is = |frame: &Frame<'_>, function: &str, file: &str| {
            frame.function.as_deref() == Some(function)
                && frame.source.as_ref().is_some_and(|it| it.file.ends_with(file))
        };
        let mut inward = self.frames.iter().rev().filter(|frame| frame.kind == FrameKind::Python);
        inward.find(|frame| is(frame, "_worker_loop", "torch/utils/data/_utils/worker.py"))?;
        let waits = inward.next().is_some_and(|called| is(called, "get", "multiprocessing/queues.py"));
        Some(if waits { Worker::Idle } else { Worker::Busy })
    }

    /// Whether that is one of this thread's states.
    pub fn has_python_state(&self, host: &HostThread, state: &ThreadState) -> bool {
        let is_on_this_stack = |run: &Run| run.anchor.is_some_and(|anchor| self.call_that_holds(anchor, 0).is_some());
        state
            .is_of(host)
            .unwrap_or_else(|| self.python().is_some_and(|it| it.runs(state).0.iter().any(is_on_this_stack)))
    }

    pub(super) fn merge_python_frames(&mut self, host: &HostThread) {
        let Some(setting) = self.setting.clone() else { return };
        self.concerns.extend(setting.declined.map(Concern::PythonDeclined));
        let Some(python) = &setting.python else { return };
        let states = python.threads().iter().filter(|state| self.has_python_state(host, state));
        let (runs, are_whole): (Vec<_>, Vec<_>) = states.map(|state| python.runs(state)).unzip();
        let (interpreters, mut runs) = (runs.len(), Vec::from_iter(runs.into_iter().flatten()));
        if interpreters > 1 {
            runs.sort_by_key(|run| run.anchor);
        }
        self.concerns.extend(are_whole.contains(&false).then_some(Concern::PythonFramesLost));

        let (mut call, mut placed) = (0, Vec::new());
        for run in runs {
            call = self.call_of_run(&run, call);
            placed.extend(run.frames.into_iter().map(|activation| (call, activation)));
        }
        if let Some(excess) = placed.len().checked_sub(limits::REPORTED_FRAMES).filter(|&excess| excess > 0) {
            placed.drain(limits::REPORTED_FRAMES / 2..limits::REPORTED_FRAMES / 2 + excess);
            self.concerns.push(Concern::CallsLeftOut(excess));
        }
        let frames = placed.into_iter().filter_map(|(call, activation)| {
            let frame = python_frame(&setting, call, python.code(activation.code)?, activation.line);
            Some(Frame { python: Some(activation), ..frame })
        });
        // The sort is stable, so a call's Python frames stay inside its native ones.
        self.frames.splice(0..0, frames);
        self.frames.sort_by_key(|frame| frame.call);
    }

    /// Runs are nested, so none is inside the one before it. Where the native stack broke off, the last call has to do.
    fn call_of_run(&self, run: &Run, first: usize) -> usize {
        let last = self.calls.len().saturating_sub(1);
        let Some(anchor) = run.anchor else {
            let is_interpreter = |frame: &&Frame<'_>| frame.call >= first && frame.role == Role::Interpreter;
            return self.frames.iter().find(is_interpreter).map_or(last, |frame| frame.call);
        };
        self.call_that_holds(anchor, first).unwrap_or(last)
    }

    /// The call in whose part of the stack an address lies. A signal handler's stack may be anywhere.
    fn call_that_holds(&self, address: Address, first: usize) -> Option<usize> {
        let (register, memory) = (self.cpu()?.stack_pointer, &self.thread.process.memory);
        let region = memory.region_at(address)?.range();
        let pointer = |call: usize| self.calls[call].registers.word(register).map(Address);
        (first..self.calls.len()).rfind(|&call| pointer(call).is_some_and(|it| region.contains(&it) && it <= address))
    }
}

pub(super) fn python_frame<'p>(setting: &Setting<'p>, call: usize, code: &Code, line: Option<u32>) -> Frame<'p> {
    let own = setting.ownership.of_source(&code.file) == Owner::User;
    Frame {
        call,
        kind: FrameKind::Python,
        function: Some(code.name.clone()),
        source: Some(SourceLine { file: code.file.clone(), line }),
        own,
        role: if own { Role::Own } else { Role::Library },
        ..Frame::default()
    }
}
