//! Counts each death once, and keeps those that left nothing to read.

use std::collections::{HashMap, HashSet};
use std::env::consts::ARCH;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::bystanders::is_relay;
use super::out_of_memory::OutOfMemory;
use super::procfs::Task;
use super::signals::{asks_for_core, asks_to_stop};
use super::trace::{Dying, Ended};
use crate::diagnose::{Cause, Finding, NoDump};
use crate::dump::linux::Signal;
use crate::report::{HostProcess, Report};
use crate::triage::Group;

pub struct Deaths {
    command: Task,
    command_line: String,
    /// The processes that have been dealt with, though they may not have ended yet.
    counted: HashSet<Task>,
    counted_signals: HashSet<i32>,
    /// For each other signal, the last process that it ended. A job may kill its own helpers.
    uncounted: HashMap<i32, HostProcess>,
    bare: Vec<Report>,
    /// The deaths by a signal that cancels jobs. Whether we got it too is known only at the end.
    stopped: Vec<Report>,
    pub out_of_memory: OutOfMemory,
}

impl Deaths {
    pub fn new(command: Task, command_line: String) -> Self {
        let (counted, counted_signals, uncounted, bare, stopped) = Default::default();
        let out_of_memory = OutOfMemory::watch();
        Self { command, command_line, counted, counted_signals, uncounted, bare, stopped, out_of_memory }
    }

    /// PIDs come round again.
    pub fn on_start(&mut self, process: Task) {
        self.counted.remove(&process);
    }

    /// Returns false if the process was counted before.
    pub fn count(&mut self, process: Task) -> bool {
        self.counted.insert(process)
    }

    /// Returns whether it is a crash that has not been counted.
    pub fn on_dying(&mut self, &Dying { process, thread, signal, .. }: &Dying) -> bool {
        let is_echo =
            signal.sender == Some(process.status().inner_id()) && self.is_echo(&thread.command(), signal.number);
        self.counted_signals.insert(signal.number);
        self.count(process) && !is_echo
    }

    pub fn on_dying_on_loan(&mut self, process: Task, command: &str, signal: i32) {
        if self.count(process) && !self.is_echo(command, signal) {
            self.add_killed(host_process(Some(process.0), command), signal, NoDump::NotTraced);
        }
    }

    /// Whether a launcher only repeats its child's death.
    fn is_echo(&self, command: &str, signal: i32) -> bool {
        is_relay(command) && self.counted_signals.contains(&signal)
    }

    pub fn on_end(&mut self, ended: &Ended) {
        let is_command = ended.process == self.command;
        let was_counted = self.counted.remove(&ended.process);
        let Some(number) = ended.status.signal().filter(|_| !was_counted) else { return };
        let known = ended.command.as_deref().filter(|command| !command.is_empty());
        let command = known.unwrap_or(if is_command { &self.command_line } else { "" });
        if self.is_echo(command, number) {
            return;
        }
        let process = host_process(Some(ended.process.0), command);
        if asks_for_core(number) {
            self.add_killed(process, number, if ended.was_traced { NoDump::NotStopped } else { NoDump::NotTraced });
        } else if number == libc::SIGKILL && self.out_of_memory.claim_kill(is_command) {
            self.counted_signals.insert(number);
            let finding = Finding { signal: Some(Signal::bare(number)), ..Cause::OutOfMemory.into() };
            self.bare.push(Report::of_bare_death(process, finding, NoDump::NoCoreSignal));
        } else if is_command {
            self.add_killed(process, number, NoDump::NoCoreSignal);
        } else {
            self.uncounted.insert(number, process);
        }
    }

    fn add_killed(&mut self, process: HostProcess, number: i32, why: NoDump) {
        self.counted_signals.insert(number);
        let deaths = if asks_to_stop(number) { &mut self.stopped } else { &mut self.bare };
        deaths.push(Report::of_bare_death(process, killed(Signal::bare(number)), why));
    }

    /// For a process of which no snapshot could be taken.
    pub fn add_bare(&mut self, process: HostProcess, finding: Finding, why: NoDump) {
        self.bare.push(Report::of_bare_death(process, finding, why));
    }

    /// A shell exits with 128 plus the signal that ended its last program. `may_be_unseen` says that we cannot
    /// have seen that death, and have no core of it.
    pub fn on_exit_of_command(&mut self, status: ExitStatus, may_be_unseen: bool) {
        let number = status.code().map(|code| code - 128).filter(|number| !self.counted_signals.contains(number));
        let Some(number) = number else { return };
        if let Some(process) = self.uncounted.remove(&number) {
            self.add_killed(process, number, NoDump::NoCoreSignal);
        } else if may_be_unseen && (asks_for_core(number) || number == libc::SIGKILL) {
            let why = if asks_for_core(number) { NoDump::NotTraced } else { NoDump::NoCoreSignal };
            self.add_killed(host_process(None, &self.command_line), number, why);
        }
    }

    /// `dumped` are the PIDs of the kernel's cores. To end when cancelled is no crash.
    pub fn finish(self, dumped: &[u32], was_cancelled: bool) -> Vec<Group> {
        let has_core =
            |report: &Report| report.process.as_ref().and_then(|it| it.pid).is_some_and(|pid| dumped.contains(&pid));
        let stopped = self.stopped.into_iter().filter(|_| !was_cancelled);
        self.bare.into_iter().chain(stopped).filter(|report| !has_core(report)).map(Group::of).collect()
    }
}

pub fn killed(signal: Signal) -> Finding {
    Finding { signal: Some(signal), address: signal.address, ..Cause::Killed(signal).into() }
}

impl Task {
    /// For a process that is still there.
    pub fn describe(self) -> HostProcess {
        host_process(Some(self.status().inner_id()), &self.command())
    }
}

fn host_process(pid: Option<u32>, command: &str) -> HostProcess {
    HostProcess { pid, command: command.to_owned(), architecture: ARCH.replace('_', "-"), ..HostProcess::default() }
}
