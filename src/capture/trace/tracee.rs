//! What we keep about one traced thread.

use std::rc::Rc;
use std::time::Instant;

use super::ptrace;
use crate::capture::procfs::Task;

#[derive(Clone, Default)]
pub struct Tracee {
    /// Whether it is the first thread of its process, whose end is the process's.
    pub leads: bool,
    /// Once the process has ended, `/proc` no longer has it.
    pub command: Rc<str>,
    pub watch: Watch,
    /// It is to stay at its next stop.
    pub is_held: bool,
    /// If it is being held at a stop, how it goes on from there.
    pub stop: Option<Resume>,
    /// The thread that waits for us to let go of this one.
    pub wanted_by: Option<Task>,
    /// The thread that the `ptrace` call in progress is about.
    pub call_target: Option<Task>,
    pub last_interruption: Option<Instant>,
}

/// Whether we look at a thread's system calls, which slows them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Watch {
    #[default]
    Never,
    Always,
    /// A crash handler such as Breakpad's traces its own process.
    UntilHandlerReturns,
    /// Its first call becomes an `execve` with these arguments, which it makes untraced.
    UntilRestarted([u64; 3]),
}

#[derive(Clone, Copy)]
pub enum Resume {
    /// With the signal to deliver, or 0.
    Run(i32),
    StayStopped,
}

impl Resume {
    pub fn signal(self) -> i32 {
        if let Self::Run(signal) = self { signal } else { 0 }
    }
}

impl Tracee {
    pub fn child(&self, leads: bool) -> Self {
        let (command, watch) = (self.command.clone(), self.watch);
        Self { leads, command, watch, is_held: self.is_held, ..Self::default() }
    }

    /// For a thread that is at a stop.
    pub fn go_on(&mut self, thread: Task, resume: Resume) {
        match resume {
            _ if self.is_held => self.stop = Some(resume),
            Resume::Run(signal) => ptrace::resume(thread, signal, self.watch != Watch::Never),
            Resume::StayStopped => ptrace::listen(thread),
        }
    }

    pub fn hold(&mut self, thread: Task) {
        if !self.is_held {
            self.is_held = true;
            ptrace::interrupt(thread);
        }
    }

    /// Returns how it goes on, if it is at a stop.
    pub fn release(&mut self) -> Option<Resume> {
        self.is_held = false;
        self.stop.take()
    }
}
