//! Lets debuggers, profilers and LeakSanitizer in the job trace its threads.
//!
//! We watch their system calls. When one is about to attach to a thread we let go of that thread, and when it
//! detaches we seize the thread again.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::registers::Registers;
use super::tracee::{Resume, Tracee, Watch};
use super::{Ended, Event, Tracer, is_fatal, ptrace};
use crate::bytes::Fields;
use crate::capture::procfs::{Task, descendants};
use crate::capture::signals::asks_for_core;
use crate::dump::linux::Signal;

/// A thread that we do not trace for now.
pub struct Loan {
    /// It is `None` if we have let go for good.
    borrower: Option<Task>,
    pub tracee: Tracee,
}

impl Tracer {
    /// Returns whether the thread is to go on now.
    pub(super) fn on_system_call(&mut self, thread: Task) -> bool {
        let Some((mut registers, tracee)) = Registers::of(thread).zip(self.tracees.get_mut(&thread)) else {
            return true;
        };
        if !registers.is_entry() {
            tracee.call_target.take().into_iter().for_each(|target| self.take_back(target));
            return true;
        }
        match (tracee.watch, registers.system_call(), registers.argument(0)) {
            (Watch::UntilRestarted(arguments), ..) => {
                registers.replace_call(libc::SYS_execve, arguments);
                self.let_go(thread, 0, None);
                return false;
            }
            (Watch::UntilHandlerReturns, libc::SYS_rt_sigreturn, _) => tracee.watch = Watch::Never,
            // LeakSanitizer hides the helper that attaches, and we must see its calls.
            (_, libc::SYS_clone, flags) if flags & libc::CLONE_UNTRACED as u64 != 0 => {
                registers.set_argument(0, flags & !(libc::CLONE_UNTRACED as u64));
            }
            (_, libc::SYS_ptrace, ptrace::TRACEME) => {
                self.let_go(thread, 0, None);
                return false;
            }
            (_, libc::SYS_ptrace, request) => {
                let number = registers.argument(1) as u32;
                if let ptrace::CONT | ptrace::SINGLESTEP | ptrace::SYSCALL | ptrace::DETACH = request {
                    self.on_delivery(thread, number, registers.argument(3) as i32);
                }
                if let ptrace::ATTACH | ptrace::SEIZE | ptrace::DETACH = request {
                    return self.on_request(thread, number, request != ptrace::DETACH);
                }
            }
            _ => {}
        }
        true
    }

    /// The borrower resumes a thread with a signal. If that thread was born on loan, we hear nothing else of its end.
    fn on_delivery(&mut self, borrower: Task, number: u32, signal: i32) {
        if asks_for_core(signal)
            && let Some(thread) = known_to(borrower, number)
            && is_fatal(thread, Signal::bare(signal))
            && threads_of_job().any(|member| member == thread)
        {
            let (process, command) = (thread.status().process(), thread.command());
            self.events.push(Event::DyingOnLoan { process, command, signal });
        }
    }

    /// Returns whether the borrower is to go on now.
    fn on_request(&mut self, borrower: Task, number: u32, attaches: bool) -> bool {
        let Some(target) = known_to(borrower, number).filter(|&target| target != borrower) else { return true };
        self.tracees.entry(borrower).and_modify(|tracee| tracee.call_target = Some(target));
        let can_stop = || target.activity().is_some_and(|activity| !activity.has_exited);
        match self.tracees.get_mut(&target) {
            Some(tracee) if attaches && tracee.wanted_by.is_none() && can_stop() => {
                tracee.wanted_by = Some(borrower);
                self.borrowers.insert(borrower);
                ptrace::interrupt(target);
                false
            }
            _ => true,
        }
    }

    /// For a stopped thread that another one waits for.
    pub(super) fn hand_over(&mut self, thread: Task, signal: i32) {
        let borrower = self.tracees.get_mut(&thread).and_then(|tracee| tracee.wanted_by.take());
        self.let_go(thread, signal, borrower);
        borrower.into_iter().for_each(|borrower| self.go_on(borrower, Resume::Run(0)));
    }

    pub(super) fn let_go(&mut self, thread: Task, signal: i32, borrower: Option<Task>) {
        ptrace::detach(thread, signal);
        if let Some(tracee) = self.tracees.remove(&thread) {
            self.loans.insert(thread, Loan { borrower, tracee: Tracee { is_held: false, stop: None, ..tracee } });
        }
    }

    /// Nothing happens while the borrower is attached.
    fn take_back(&mut self, thread: Task) {
        if self.loans.contains_key(&thread)
            && ptrace::seize(thread).is_ok()
            && let Some(Loan { tracee, .. }) = self.loans.remove(&thread)
        {
            // Only a thread that is stopped can be told to stop at system calls.
            if tracee.watch != Watch::Never {
                ptrace::interrupt(thread);
            }
            self.tracees.insert(thread, tracee);
        }
    }

    /// For when a thread has ended, perhaps without detaching.
    pub(super) fn take_back_from(&mut self, borrower: Task) {
        let lent = self.loans.iter().filter(|(_, loan)| loan.borrower == Some(borrower));
        lent.map(|(&thread, _)| thread).collect::<Vec<_>>().into_iter().for_each(|thread| self.take_back(thread));
        if self.borrowers.remove(&borrower) {
            self.seize_strays();
        }
    }

    /// Finds what lent threads have started.
    fn seize_strays(&mut self) {
        for thread in threads_of_job() {
            let is_known = self.tracees.contains_key(&thread) || self.loans.contains_key(&thread);
            if !is_known && ptrace::seize(thread).is_ok() {
                self.adopt(thread);
                ptrace::interrupt(thread);
            }
        }
    }

    /// `parent` is taking SIGCHLD, which is all that we hear of the end of a process on loan.
    pub(super) fn notice_end_of_loan(&mut self, parent: Task) {
        let Some(siginfo) = (!self.loans.is_empty()).then(|| ptrace::siginfo(parent)).flatten() else { return };
        let [code, child, signal] = [8, 16, 24].map(|offset| siginfo.u32_at(offset).unwrap_or_default());
        if matches!(code.cast_signed(), libc::CLD_KILLED | libc::CLD_DUMPED)
            && let Some(Loan { tracee, .. }) = self.loans.remove(&Task(child))
            && tracee.leads
        {
            let (command, status) = (Some(tracee.command), ExitStatus::from_raw(signal.cast_signed()));
            self.events.push(Event::Ended(Ended { process: Task(child), command, status, was_traced: false }));
        }
    }
}

fn threads_of_job() -> impl Iterator<Item = Task> {
    descendants().into_iter().flat_map(|member| member.process.threads())
}

/// The thread that has this number in the borrower's PID namespace.
fn known_to(borrower: Task, number: u32) -> Option<Task> {
    let namespace = |task: Task| fs::read_link(task.path("ns/pid")).ok();
    match borrower.status().numbers("NSpid").len() {
        0 | 1 => Some(Task(number)),
        _ => threads_of_job().find(|&it| it.status().inner_id() == number && namespace(it) == namespace(borrower)),
    }
}
