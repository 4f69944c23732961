//! Follows every thread of the job with `ptrace`, and stops a process that is about to die of a core signal.
//!
//! Nothing is loaded into the job, so this works for static programs and whatever handlers they have. A thread
//! stops only when it starts, forks, runs a program or takes a signal.

mod lending;
mod programs;
pub mod ptrace;
pub mod registers;
mod start;
mod tracee;

use std::collections::{HashMap, HashSet};
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{fs, io, mem};

use super::procfs::{self, Task};
use super::signals::{Inbox, asks_for_core};
use crate::dump::linux::Signal;
use crate::process::command_line;
use lending::Loan;
use programs::{Need, Programs};
use ptrace::{Change, Siginfo};
use registers::Registers;
use start::Start;
use tracee::{Resume, Tracee, Watch};

/// Changes that are taken in one go, so that a busy job cannot keep us from the clock.
const BURST: usize = 512;
/// How long threads get to stop. One that is blocked in a driver or on a file system may never do so.
const STOP_PATIENCE: Duration = Duration::from_secs(2);

pub enum Event {
    Started(Task),
    /// The thread is held until it is released.
    Dying(Dying),
    /// A tracer in the job is passing a fatal signal on. Only it can read the registers, so there is no snapshot.
    DyingOnLoan {
        process: Task,
        command: String,
        signal: i32,
    },
    /// The CUDA driver's event thread is held until it is released.
    DriverStartsThread(Task),
    Ended(Ended),
    /// The process runs a file that we may not read.
    Opaque(Rc<str>),
}

#[derive(Clone, Copy)]
pub struct Dying {
    pub process: Task,
    pub thread: Task,
    pub signal: Signal,
    pub siginfo: Siginfo,
}

pub struct Ended {
    pub process: Task,
    pub command: Option<Rc<str>>,
    pub status: ExitStatus,
    pub was_traced: bool,
}

#[derive(Default)]
pub struct Tracer {
    /// Where tracing is forbidden, it only reports the ends of our own children.
    is_on: bool,
    tracees: HashMap<Task, Tracee>,
    /// Threads whose first stop came before their parent's, with its time.
    unannounced: HashMap<Task, (Instant, Resume)>,
    loans: HashMap<Task, Loan>,
    borrowers: HashSet<Task>,
    programs: Programs,
    events: Vec<Event>,
    /// Whether every change has been taken, so that the next one comes with a signal.
    is_up_to_date: bool,
    /// Whether SIGABRT counts as fatal even where it has a handler.
    pub stops_every_abort: bool,
}

impl Tracer {
    pub fn seize(command: Task) -> io::Result<Self> {
        if !registers::ARE_KNOWN || !procfs::is_usable() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        if ptrace::is_lethal() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        ptrace::seize(command)?;
        ptrace::answer_promptly();
        let tracees = [(command, Tracee { leads: true, ..Tracee::default() })].into();
        Ok(Self { is_on: true, tracees, ..Self::default() })
    }

    pub fn is_on(&self) -> bool {
        self.is_on
    }

    pub fn traces(&self, process: Task) -> bool {
        self.tracees.contains_key(&process)
    }

    pub fn has_tracees(&self) -> bool {
        !self.tracees.is_empty()
    }

    /// Handles the stops that are ready. If there are none, it first waits for up to `patience`.
    pub fn step(&mut self, inbox: &Inbox<'_>, patience: Duration) {
        inbox.wait(if self.events.is_empty() && self.is_up_to_date { patience } else { Duration::ZERO });
        self.take_changes();
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        mem::take(&mut self.events)
    }

    fn take_changes(&mut self) -> usize {
        let count =
            std::iter::from_fn(ptrace::next_change).take(BURST).map(|(thread, change)| self.on(thread, change)).count();
        self.is_up_to_date = count < BURST;
        // A parent that is killed inside `fork` never tells of its child.
        let overdue: Vec<_> = self.unannounced.extract_if(|_, (since, _)| since.elapsed() > STOP_PATIENCE).collect();
        for (thread, (_, resume)) in overdue {
            self.adopt(thread);
            self.go_on(thread, resume);
        }
        count
    }

    fn on(&mut self, thread: Task, change: Change) {
        let resume = match change {
            Change::Ended(status) => return self.on_end(thread, status),
            Change::Signal(signal) => Resume::Run(self.on_signal(thread, signal)),
            Change::GroupStop => Resume::StayStopped,
            Change::Paused => Resume::Run(0),
            Change::SystemCall if !self.on_system_call(thread) => return,
            Change::SystemCall => Resume::Run(0),
            Change::Forked | Change::Cloned => {
                self.on_birth(thread, matches!(change, Change::Forked));
                if let (Change::Cloned, Some(tracee)) = (change, self.tracees.get_mut(&thread))
                    && !tracee.is_held
                    && thread.handles_cuda_events()
                {
                    tracee.is_held = true;
                    self.events.push(Event::DriverStartsThread(thread));
                }
                Resume::Run(0)
            }
            Change::Executed => {
                self.on_exec(thread);
                Resume::Run(0)
            }
        };
        self.go_on(thread, resume);
    }

    fn go_on(&mut self, thread: Task, resume: Resume) {
        match self.tracees.get_mut(&thread) {
            Some(tracee) if tracee.wanted_by.is_some() && !tracee.is_held => self.hand_over(thread, resume.signal()),
            Some(tracee) => tracee.go_on(thread, resume),
            None => drop(self.unannounced.insert(thread, (Instant::now(), resume))),
        }
    }

    fn on_birth(&mut self, parent: Task, is_fork: bool) {
        let Some((child, parent)) = ptrace::event_task(parent).zip(self.tracees.get(&parent)) else { return };
        let tracee = parent.child(is_fork || ptrace::leads_process(child));
        // A parent that is stopped for its snapshot holds back its threads, and not its children.
        let tracee = Tracee { is_held: tracee.is_held && !tracee.leads, ..tracee };
        self.events.extend(tracee.leads.then_some(Event::Started(child)));
        self.loans.remove(&child);
        self.tracees.insert(child, tracee);
        if let Some((_, resume)) = self.unannounced.remove(&child) {
            self.go_on(child, resume);
        }
    }

    /// Starts keeping track of a thread whose birth we did not see.
    fn adopt(&mut self, thread: Task) {
        let start = Start::of(thread);
        let watch = if self.programs.need_of(thread, &start) == Need::Tracing { Watch::Always } else { Watch::Never };
        let (leads, command) = (ptrace::leads_process(thread), command_line(&start.words).into());
        self.tracees.insert(thread, Tracee { leads, command, watch, ..Tracee::default() });
    }

    fn on_exec(&mut self, process: Task) {
        // A thread that runs a program takes the first thread's number.
        if let Some(former) = ptrace::event_task(process).filter(|&former| former != process) {
            self.tracees.remove(&former);
        }
        let start = Start::at_exec(process);
        let tracee = self.tracees.entry(process).or_default();
        (tracee.leads, tracee.command) = (true, command_line(&start.words).into());
        let restart = || programs::restart_arguments(process, Registers::of(process)?.stack_pointer());
        tracee.watch = match self.programs.need_of(process, &start) {
            Need::Nothing => Watch::Never,
            Need::Tracing => Watch::Always,
            Need::Privileges => restart().map_or(Watch::Never, Watch::UntilRestarted),
            Need::Unknown => {
                self.events.push(Event::Opaque(tracee.command.clone()));
                Watch::Never
            }
        };
    }

    /// Returns the signal to deliver.
    fn on_signal(&mut self, thread: Task, number: i32) -> i32 {
        if number == libc::SIGCHLD {
            self.notice_end_of_loan(thread);
        }
        let Some(tracee) = self.tracees.get_mut(&thread) else { return number };
        if !asks_for_core(number) {
            registers::undo_interruption(thread, &mut tracee.last_interruption);
            return number;
        }
        let Some((siginfo, signal)) = ptrace::siginfo(thread).and_then(|raw| Some((raw, Signal::from_siginfo(&raw)?)))
        else {
            return number;
        };
        if number == libc::SIGTRAP && programs::breaks_for_any_tracer(thread) {
            return 0;
        }
        if is_fatal(thread, signal) || self.stops_every_abort && number == libc::SIGABRT {
            tracee.is_held = true;
            self.events.push(Event::Dying(Dying { process: thread.status().process(), thread, signal, siginfo }));
        } else if tracee.watch == Watch::Never && thread.status().catches(number) {
            tracee.watch = Watch::UntilHandlerReturns;
        }
        number
    }

    fn on_end(&mut self, thread: Task, status: ExitStatus) {
        self.unannounced.remove(&thread);
        let (tracee, was_traced) = match self.tracees.remove(&thread) {
            Some(tracee) => (Some(tracee), true),
            None => (self.loans.remove(&thread).map(|loan| loan.tracee), false),
        };
        // With tracing on, a stranger is an orphan whose end we have already seen as its tracer.
        if tracee.as_ref().map_or(!self.is_on, |tracee| tracee.leads) {
            let command = tracee.as_ref().map(|tracee| tracee.command.clone());
            self.events.push(Event::Ended(Ended { process: thread, command, status, was_traced }));
        }
        if let Some(borrower) = tracee.and_then(|tracee| tracee.wanted_by) {
            self.go_on(borrower, Resume::Run(0));
        }
        self.take_back_from(thread);
    }

    /// Stops every thread of these processes, as far as they can be stopped.
    pub fn freeze(&mut self, processes: &[Task], inbox: &Inbox<'_>) {
        let start = Instant::now();
        while start.elapsed() < STOP_PATIENCE {
            let mut is_still = true;
            for thread in processes.iter().flat_map(|process| process.threads()) {
                match self.tracees.get_mut(&thread) {
                    Some(tracee) if tracee.stop.is_some() => continue,
                    Some(tracee) => tracee.hold(thread),
                    None if is_ours(thread) => {}
                    None => continue,
                }
                is_still &= thread.activity().is_none_or(|activity| activity.has_exited);
            }
            if is_still {
                return;
            }
            if self.take_changes() == 0 {
                self.is_up_to_date = false;
                inbox.wait(Duration::from_millis(10));
            }
        }
    }

    /// Whether it is held at a stop, so that its registers can be read.
    pub fn is_stopped(&self, thread: Task) -> bool {
        self.tracees.get(&thread).is_some_and(|tracee| tracee.stop.is_some())
    }

    pub fn release(&mut self, thread: Task) {
        let Some(tracee) = self.tracees.get_mut(&thread) else { return };
        if let Some(resume) = tracee.release() {
            self.go_on(thread, resume);
        }
    }

    /// Lets the signal take its course. The other threads stay where their snapshot shows them.
    pub fn let_die(&mut self, dying: &Dying) {
        // The first process of a PID namespace cannot die of a fault while it is traced.
        if dying.process.status().inner_id() == 1 {
            self.let_go(dying.thread, dying.signal.number, None);
        }
        self.release(dying.thread);
    }
}

/// Whether a thread that we have not heard of yet will report to us.
fn is_ours(thread: Task) -> bool {
    let tracer = thread.status().numbers("TracerPid").pop().filter(|&tracer| tracer != 0);
    tracer.is_some_and(|tracer| fs::exists(format!("/proc/self/task/{tracer}")).unwrap_or(false))
}

/// Whether the signal will end the process with a core.
pub fn is_fatal(thread: Task, signal: Signal) -> bool {
    let status = thread.status();
    let is_fault = signal.code.is_some_and(|code| code > 0) && ![libc::SIGQUIT, libc::SIGXCPU].contains(&signal.number);
    // The first process of a PID namespace ignores what it does not handle, other than its own faults.
    let is_immune = status.numbers("NStgid").last() == Some(&1) && !is_fault;
    !status.catches(signal.number) && !status.ignores(signal.number) && !is_immune
}
