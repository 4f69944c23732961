//! Waits for the command, and takes a snapshot of each process that is about to die of a core signal.

mod driver_hang;
mod lost_dump;
mod time_out;

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use super::deaths::{Deaths, killed};
use super::environment::Variables;
use super::folder::Folder;
use super::gpu_dumps::{GpuDumps, Progress};
use super::kernel_cores::KernelCores;
use super::procfs::{Task, descendants};
use super::recorder;
use super::signals::Inbox;
use super::snapshot::{Reason, Snapshot, Threads, Wish};
use super::store::{GpuDump, Store};
use super::trace::{Dying, Event, Tracer, is_fatal};
use crate::diagnose::{Cause, Finding, NoDump};
use crate::dump::linux::Occasion;
use crate::parallel;
use crate::postmortem::View;
use driver_hang::Stalls;
use lost_dump::Spare;

const POLL: Duration = Duration::from_millis(20);
/// Between looks at the whole job. A look gets at most a hundredth of the time.
const LOOK: Duration = Duration::from_secs(2);
/// How long processes that outlive the command get to crash too.
const GRACE: Duration = Duration::from_secs(1);
/// A job that crashes without end must not keep its first crash from ending.
const ROUNDS: usize = 8;

pub struct Supervisor<'a> {
    pub command: Task,
    pub tracer: Tracer,
    pub inbox: Inbox<'a>,
    pub variables: &'a Variables,
    pub store: Store<'a>,
    pub deaths: Deaths,
    pub gpu_dumps: GpuDumps<'a>,
    pub kernel_cores: Option<KernelCores<'a>>,
    pub keeps_everything: bool,
    /// Where the job's records go, if it has any.
    pub records: Option<&'a Folder>,
    pub say: &'a dyn Fn(String),
    pub state: State,
}

#[derive(Default)]
pub struct State {
    status: Option<ExitStatus>,
    /// The threads that are stopped at a fatal signal, and have no snapshot yet.
    dying: Vec<Dying>,
    /// Those that have one. A launcher that saw one die would kill the other ranks, so they wait for their GPU dumps.
    held: Vec<Dying>,
    progress: Option<Progress>,
    stalls: Stalls,
    /// Drivers' event threads that are held, having started another.
    driver_threads: Vec<Task>,
    spares: HashMap<Task, Spare>,
    /// The PIDs whose GPU fault left no GPU dump.
    pub lost_dumps: BTreeSet<u32>,
    /// From now on, every death is our doing.
    is_ending: bool,
    has_met_opaque: bool,
}

impl Supervisor<'_> {
    /// The command's status, or `None` if it ran out of time.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Option<ExitStatus> {
        let start = Instant::now();
        let mut next_look = start + LOOK;
        while self.state.status.is_none() {
            let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(start.elapsed()));
            let asked_for = self.inbox.time_is_up().then(|| Duration::from_secs(start.elapsed().as_secs().max(1)));
            if let Some(after) = timeout.filter(|_| left.is_zero()).or(asked_for) {
                self.time_out(after);
                return None;
            }
            self.work(left.min(next_look.saturating_duration_since(Instant::now())));
            if let now = Instant::now()
                && now >= next_look
            {
                self.deaths.out_of_memory.look();
                // No event tells of an untraced process's end, or of a record that an `exec` has left.
                self.records
                    .into_iter()
                    .flat_map(Folder::records)
                    .for_each(|(path, pid)| self.discard_record(&path, pid));
                let suspects = self.state.stalls.look();
                next_look = now + LOOK.max(now.elapsed() * 100);
                suspects.into_iter().for_each(|thread| self.end_if_driver_hangs(thread));
            }
        }
        self.wait_for_survivors();
        self.state.status
    }

    fn wait_for_survivors(&mut self) {
        let (start, mut progress) = (Instant::now(), Progress::start());
        let is_dumping_core = |process: Task| process.status().field("CoreDumping") == Some("1");
        while !self.inbox.must_hurry() && (self.tracer.has_tracees() || !descendants().is_empty()) {
            let is_busy = start.elapsed() < GRACE
                || self.gpu_dumps.are_being_written(&mut progress)
                || descendants().iter().any(|member| is_dumping_core(member.process));
            if !is_busy {
                break;
            }
            self.work(POLL);
        }
        self.work(Duration::ZERO);
        self.let_die();
        self.settle_spares();
    }

    fn work(&mut self, patience: Duration) {
        let State { held, dying, driver_threads, .. } = &self.state;
        let is_idle = held.is_empty() && dying.is_empty() && driver_threads.is_empty();
        self.listen(if is_idle { patience } else { patience.min(POLL) });
        while let Some(thread) = self.state.driver_threads.pop() {
            self.on_driver_thread(thread);
        }
        // Ranks that die at once are all caught before their launcher hears of the first.
        for _ in 0..ROUNDS {
            if self.state.dying.is_empty() {
                break;
            }
            self.capture_dying();
            self.listen(Duration::ZERO);
        }
        let mut progress = self.state.progress.take();
        if progress.as_mut().is_some_and(|progress| self.gpu_dumps.are_being_written(progress)) {
            self.state.progress = progress;
            return;
        }
        self.let_die();
        progress.inspect(|_| self.store.add_gpu_dumps());
    }

    fn let_die(&mut self) {
        for dying in mem::take(&mut self.state.held) {
            dying.process.forbid_core();
            self.tracer.let_die(&dying);
        }
    }

    fn listen(&mut self, patience: Duration) {
        self.tracer.step(&self.inbox, patience);
        for event in self.tracer.take_events() {
            match event {
                Event::Started(process) => {
                    self.deaths.on_start(process);
                    self.gpu_dumps.on_start(process);
                }
                Event::Dying(dying) => self.state.dying.push(dying),
                Event::DyingOnLoan { .. } if self.state.is_ending => {}
                Event::DyingOnLoan { process, command, signal } => {
                    self.deaths.on_dying_on_loan(process, &command, signal)
                }
                Event::DriverStartsThread(thread) if self.state.is_ending => self.tracer.release(thread),
                Event::DriverStartsThread(thread) => self.state.driver_threads.push(thread),
                Event::Ended(ended) => {
                    self.settle_spare(ended.process);
                    let Task(pid) = ended.process;
                    self.records.inspect(|folder| self.discard_record(&folder.record_name(pid), pid));
                    if !self.state.is_ending {
                        self.deaths.on_end(&ended);
                    }
                    if ended.process == self.command && self.state.status.is_none() {
                        self.state.status = Some(ended.status);
                        self.inbox.forget_command();
                    }
                }
                Event::Opaque(_) if mem::replace(&mut self.state.has_met_opaque, true) => {}
                Event::Opaque(command) => (self.say)(format!(
                    "cannot read the program of `{command}`; if it needs privileges, such as set-user-ID, pass --no-trace"
                )),
            }
        }
    }

    /// A long job may start many processes, and each record takes its whole size.
    fn discard_record(&self, path: &Path, pid: u32) {
        let has_faulted = self.state.lost_dumps.contains(&pid) || self.state.spares.values().any(|it| it.pid == pid);
        recorder::discard(path, |made| has_faulted || self.gpu_dumps.may_have_one_of(pid, made));
    }

    fn capture_dying(&mut self) {
        let dying = mem::take(&mut self.state.dying);
        self.tracer.freeze(&dying.iter().map(|dying| dying.process).collect::<Vec<_>>(), &self.inbox);
        // Another thread may have installed a handler before it stopped.
        let (dying, spared): (Vec<_>, Vec<_>) = dying.into_iter().partition(|it| is_fatal(it.thread, it.signal));
        let mut wanted = Vec::new();
        for dying in dying {
            if !self.is_held(dying.process) {
                self.state.held.push(dying);
                if self.deaths.on_dying(&dying) && !self.use_spare_for(&dying) {
                    wanted.push((dying.process, Reason::Signal(dying)));
                }
            }
        }
        self.take_snapshots(&wanted);
        for process in
            spared.iter().map(|dying| dying.process).filter(|&process| !self.is_held(process)).collect::<Vec<_>>()
        {
            self.thaw(process);
        }
        // A thread can abort while the driver's own thread is still writing.
        for (process, _) in wanted {
            if self.state.progress.is_some() && self.gpu_dumps.is_writing(process) {
                self.thaw(process);
            }
        }
    }

    fn is_held(&self, process: Task) -> bool {
        self.state.held.iter().any(|held| held.process == process)
    }

    /// Lets a process's threads run again, other than those that are about to end it.
    fn thaw(&mut self, process: Task) {
        self.listen(Duration::ZERO);
        for thread in process.threads() {
            let is_dying = self.state.held.iter().chain(&self.state.dying).any(|dying| dying.thread == thread);
            if !is_dying && (self.state.is_ending || !self.state.driver_threads.contains(&thread)) {
                self.tracer.release(thread);
            }
        }
    }

    /// The file of each frame, where it has one. The thread's process must be stopped.
    fn modules_on_stack(&self, thread: Task) -> Vec<Option<String>> {
        let (inspector, status) = (self.store.inspector.afresh(), thread.status());
        let view = View { thread: Some(status.inner_id().to_string()), ..View::default() };
        let frames = || {
            let occasion = Reason::Other(Occasion::TimeOut(Duration::ZERO));
            let threads = Threads::read(status.process(), occasion, &self.tracer).ok()?;
            let wish = Wish { everything: true, room: u64::MAX, inspector: &inspector, view: &view };
            let report = Snapshot::plan(&threads, wish).ok()?.open(&inspector)?.report(&view).ok()?;
            Some(report.threads.into_iter().find(|shown| Some(&shown.id) == view.thread.as_ref())?.frames)
        };
        frames().into_iter().flatten().map(|frame| frame.module).collect()
    }

    /// The processes must be stopped.
    fn take_snapshots(&mut self, wanted: &[(Task, Reason)]) {
        let inspector = self.store.inspector.afresh();
        for chunk in wanted.chunks(parallel::cores()) {
            let threads: Vec<_> =
                chunk.iter().map(|&(process, reason)| Threads::read(process, reason, &self.tracer)).collect();
            let room = self.store.room() / chunk.len() as u64;
            let wish = Wish { everything: self.keeps_everything, room, inspector: &inspector, view: self.store.view };
            let plans = parallel::map(chunk.len(), &threads, |threads| {
                Snapshot::plan(threads.as_ref().map_err(NoDump::clone)?, wish)
            });
            for (&(process, reason), plan) in chunk.iter().zip(plans) {
                if let Err(why) = plan.and_then(|snapshot| self.keep(process, &snapshot)) {
                    self.deaths.add_bare(process.describe(), finding(reason), why);
                }
            }
        }
    }

    fn keep(&mut self, process: Task, snapshot: &Snapshot) -> Result<(), NoDump> {
        let gpu_dump = match (snapshot.uses_gpu(), self.gpu_dumps.learn_from(process)) {
            (false, _) => GpuDump::No,
            (true, false) => GpuDump::Awaited,
            (true, true) => GpuDump::Elsewhere,
        };
        if gpu_dump != GpuDump::No {
            self.state.progress = Some(Progress::start());
        }
        self.store.add(snapshot, process.status().inner_id(), gpu_dump)
    }
}

/// What is known of a death without reading the process.
fn finding(reason: Reason) -> Finding {
    match reason {
        Reason::Signal(dying) => killed(dying.signal),
        Reason::Other(Occasion::TimeOut(after)) => Cause::TimedOut(after).into(),
        Reason::Other(Occasion::DriverHang) => Cause::DriverHang.into(),
        Reason::Other(Occasion::GpuDumpLost) => Cause::GpuDumpLost.into(),
    }
}
