//! Ends a job that has run out of time. No process sees another end before it has been dumped.

use std::io::Write;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::{POLL, ROUNDS, Supervisor};
use crate::capture::bystanders::{Script, stuck_scripts, worth_a_dump};
use crate::capture::gpu_dumps::{Progress, open_trigger};
use crate::capture::procfs::{Task, descendants};
use crate::capture::snapshot::Reason;
use crate::diagnose::{Cause, NoDump};
use crate::dump::linux::Occasion;

/// How long a driver gets to begin its dump.
const DRIVER_PATIENCE: Duration = Duration::from_secs(20);
/// With `skip_abort`, only the closed file tells that the driver has finished.
const AFTER_DUMP: Duration = Duration::from_secs(2);
/// How long a process gets to stop, to start on its core, or to die.
const PATIENCE: Duration = Duration::from_secs(3);

impl Supervisor<'_> {
    pub(super) fn time_out(&mut self, after: Duration) {
        let shown = humantime::format_duration(after);
        (self.say)(format!("the command still runs after {shown}; taking dumps and ending it"));
        let mut wanted = worth_a_dump(&descendants());
        let processes = self.stop_job();
        self.inbox.forget_command();
        self.listen(Duration::ZERO);
        self.capture_dying();
        self.settle_spares();
        wanted.retain(|&process| process.is_alive() && self.deaths.count(process));
        if wanted.is_empty() {
            self.deaths.add_bare(self.command.describe(), Cause::TimedOut(after).into(), NoDump::NothingToDump);
        }
        for Script { shell, waits_for } in stuck_scripts(&mut wanted) {
            self.deaths.add_bare(shell.describe(), Cause::TimedOut(after).into(), NoDump::Script { waits_for });
        }
        self.state.is_ending = true;

        // The kernel's core has every register, but it ends the process before its driver can be asked.
        let for_kernel = |process: &Task| {
            self.kernel_cores.is_some()
                && open_trigger(*process, self.variables).is_none()
                && fatal_signal(*process).is_some()
        };
        let (for_kernel, for_us): (Vec<_>, Vec<_>) = wanted.iter().copied().partition(for_kernel);
        let occasion = Occasion::TimeOut(after);
        self.take_snapshots(&for_us.iter().map(|&process| (process, Reason::Other(occasion))).collect::<Vec<_>>());
        self.dump_gpus(&processes);
        // Children go first, as they may die with their parent.
        for &process in for_kernel.iter().rev() {
            self.ask_for_core(process, after);
        }
        // A process may have forked after it was listed.
        self.wait_while(PATIENCE, |_| {
            descendants().iter().inspect(|member| member.process.send(Signal::KILL)).count() > 0
        });
        self.listen(Duration::ZERO);
    }

    /// Returns the job's processes.
    fn stop_job(&mut self) -> Vec<Task> {
        let mut stopped = Vec::new();
        for _ in 0..ROUNDS {
            let mut running: Vec<_> = descendants().iter().map(|member| member.process).collect();
            running.retain(|process| !stopped.contains(process));
            if running.is_empty() {
                break;
            }
            let untraced: Vec<_> = running.iter().copied().filter(|&process| !self.tracer.traces(process)).collect();
            untraced.iter().for_each(|process| process.send(Signal::STOP));
            self.tracer.freeze(&running, &self.inbox);
            let is_running = |thread: Task| matches!(thread.status().state(), Some('R' | 'S'));
            self.wait_while(PATIENCE, |_| untraced.iter().flat_map(|process| process.threads()).any(is_running));
            stopped.extend(running);
        }
        stopped
    }

    pub(super) fn wait_while(&mut self, patience: Duration, mut condition: impl FnMut(&Self) -> bool) {
        let start = Instant::now();
        while condition(self) && start.elapsed() < patience {
            self.listen(POLL);
        }
    }

    fn has_aborted(&self, process: Task) -> bool {
        !process.is_alive() || self.state.dying.iter().any(|dying| dying.process == process)
    }

    /// A driver aborts its process after the dump. That is held back, or the other ranks would react.
    fn dump_gpus(&mut self, processes: &[Task]) {
        let (earlier, mut asked) = (self.gpu_dumps.files().len(), Vec::new());
        let writers: Vec<_> = processes.iter().copied().filter(|&process| self.gpu_dumps.is_writing(process)).collect();
        for &process in processes.iter().filter(|&&process| !writers.contains(&process) && !self.is_held(process)) {
            let trigger = open_trigger(process, self.variables);
            asked.extend(trigger.and_then(|mut pipe| pipe.write_all(b"dump\n").ok()).map(|()| process));
        }
        self.tracer.stops_every_abort = true;
        for &process in asked.iter().chain(&writers) {
            self.gpu_dumps.learn_from(process);
            process.forbid_core();
            self.thaw(process);
            if !self.tracer.traces(process) {
                process.send(Signal::CONT);
            }
        }
        let mut progress = Progress::start();
        self.wait_while(Duration::MAX, |this| {
            let dumps = &this.gpu_dumps;
            let patience = if dumps.files().len() >= earlier + asked.len() { AFTER_DUMP } else { DRIVER_PATIENCE };
            !this.inbox.must_hurry()
                && !asked.iter().chain(&writers).all(|&process| this.has_aborted(process))
                && (dumps.are_being_written(&mut progress) || progress.silence(dumps) < patience)
        });
        self.tracer.stops_every_abort = false;
    }

    /// One at a time, since the cores may all have one name.
    fn ask_for_core(&mut self, process: Task, after: Duration) {
        // The core takes this one's place, if it is found.
        self.deaths.add_bare(process.describe(), Cause::TimedOut(after).into(), NoDump::NotTraced);
        let Some(signal) = fatal_signal(process).filter(|_| !self.inbox.must_hurry()) else { return };
        let folder = process.folder().unwrap_or_default();
        process.queue(signal, Occasion::TimeOut(after).to_word());
        process.send(Signal::CONT);
        let start = Instant::now();
        self.wait_while(Duration::MAX, |this| {
            let is_busy = start.elapsed() < PATIENCE || process.status().field("CoreDumping") == Some("1");
            process.is_alive() && is_busy && !this.inbox.must_hurry()
        });
        self.kernel_cores.iter_mut().for_each(|cores| cores.take(std::slice::from_ref(&folder), &[process]));
    }
}

/// A signal that ends the process with a core. A handler could exit or block, and the core would not show the hang.
fn fatal_signal(process: Task) -> Option<Signal> {
    let (status, threads) = (process.status(), process.threads());
    [Signal::ABORT, Signal::QUIT, Signal::XCPU, Signal::SYS].into_iter().find(|signal| {
        let number = signal.as_raw();
        !status.catches(number)
            && !status.ignores(number)
            && threads.iter().any(|thread| !thread.status().blocks(number))
    })
}
