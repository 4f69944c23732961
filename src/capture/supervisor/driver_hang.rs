//! Ends the hang of a CUDA driver that meets a GPU fault with dumps on, after a profiler has run.
//!
//! Its event thread then spins for ever, and writes no dump. That thread otherwise sleeps in the kernel.

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::Supervisor;
use crate::capture::procfs::{Activity, Task, descendants};
use crate::capture::snapshot::{Reason, Snapshot, Threads, Wish};
use crate::dump::linux::Occasion;
use crate::postmortem::View;

const EVENT_THREAD: &[u8] = b"cuda-EvtHandlr\n";
const PROFILER: &str = "libcupti.so";
const LONGEST_SPIN: Duration = Duration::from_secs(10);
/// How long the process's own handlers of SIGABRT get.
const PATIENCE: Duration = Duration::from_secs(3);

/// For each event thread, since when it has run without entering the kernel, and its times then and at the last look.
#[derive(Default)]
pub struct Spinners(HashMap<Task, (Instant, Activity, Activity)>);

impl Spinners {
    /// Returns the threads that have spun for too long.
    pub fn look(&mut self) -> Vec<Task> {
        let (mut earlier, mut suspects) = (mem::take(&mut self.0), Vec::new());
        let threads = descendants().into_iter().flat_map(|member| member.process.threads().into_iter().skip(1));
        for thread in threads.filter(|thread| thread.read("comm") == EVENT_THREAD) {
            let Some(now) = thread.activity() else { continue };
            let spins = |(_, first, last): &(Instant, Activity, Activity)| {
                let (user, kernel) = (
                    now.user_ticks.saturating_sub(first.user_ticks),
                    now.kernel_ticks.saturating_sub(first.kernel_ticks),
                );
                now.is_running && now.user_ticks > last.user_ticks && kernel * 20 < user
            };
            let (since, first, _) = earlier.remove(&thread).filter(spins).unwrap_or((Instant::now(), now, now));
            if since.elapsed() >= LONGEST_SPIN {
                suspects.push(thread);
            } else {
                self.0.insert(thread, (since, first, now));
            }
        }
        suspects
    }
}

impl Supervisor<'_> {
    pub(super) fn end_if_driver_hangs(&mut self, thread: Task) {
        let process = thread.status().process();
        let has_profiler = memchr::memmem::find(&thread.read("maps"), PROFILER.as_bytes()).is_some();
        if !has_profiler || self.gpu_dumps.is_writing(process) || self.is_held(process) {
            return;
        }
        self.tracer.freeze(&[process], &self.inbox);
        let reason = Reason::Other(Occasion::DriverHang);
        if self.tracer.is_stopped(thread) && self.runs_other_code(thread, reason) || !self.deaths.count(process) {
            return self.thaw(process);
        }
        (self.say)(format!("the CUDA driver of process {process} hangs after a GPU fault; ending the process"));
        self.take_snapshots(&[(process, reason)]);
        process.forbid_core();
        process.queue(Signal::ABORT, 0);
        self.thaw(process);
        let start = Instant::now();
        while process.is_alive() && start.elapsed() < PATIENCE {
            self.work(super::POLL);
        }
        if process.is_alive() {
            process.send(Signal::KILL);
        }
    }

    /// The driver also runs the program's own callbacks on that thread, and they may take their time.
    fn runs_other_code(&self, thread: Task, reason: Reason) -> bool {
        let (inspector, status) = (self.store.inspector.afresh(), thread.status());
        let view = View { thread: Some(status.inner_id().to_string()), ..View::default() };
        let is_driver = |module: &str| {
            ["libcuda.so", PROFILER, "libc.so", "libpthread.so"].iter().any(|name| module.starts_with(name))
        };
        let is_in_driver = || {
            let threads = Threads::read(status.process(), reason, &self.tracer).ok()?;
            let wish = Wish { everything: true, room: u64::MAX, inspector: &inspector, view: &view };
            let report = Snapshot::plan(&threads, wish).ok()?.open(&inspector)?.report(&view).ok()?;
            let shown = report.threads.iter().find(|shown| Some(&shown.id) == view.thread.as_ref())?;
            let modules: Vec<_> = shown.frames.iter().map(|frame| frame.module.as_deref()).collect::<Option<_>>()?;
            Some(modules.iter().copied().all(is_driver) && modules.iter().any(|module| module.starts_with(PROFILER)))
        };
        is_in_driver() != Some(true)
    }
}
