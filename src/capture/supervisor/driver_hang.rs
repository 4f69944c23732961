//! Ends the hang of a CUDA driver that meets a GPU fault with dumps on, after a profiler has run.
//!
//! Its event thread then stays in the profiler for ever, and writes no dump. It spins there, or waits for the lock of
//! a thread that spins. Otherwise it sleeps in `poll`.

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::Supervisor;
use crate::capture::procfs::{Activity, Task, descendants};
use crate::capture::snapshot::Reason;
use crate::dump::linux::Occasion;

const PROFILER: &str = "libcupti.so";
const DRIVER: [&str; 4] = ["libcuda.so", PROFILER, "libc.so", "libpthread.so"];
const LONGEST_STALL: Duration = Duration::from_secs(10);
/// How long the process's own handlers of SIGABRT get.
const PATIENCE: Duration = Duration::from_secs(3);

/// The event threads, each with the first and the latest look at what may be a hang.
#[derive(Default)]
pub struct Stalls(HashMap<Task, [Look; 2]>);

#[derive(Clone, Copy)]
struct Look {
    time: Instant,
    activity: Activity,
    /// If it waits for a lock, how often it has gone to sleep.
    sleeps: Option<u32>,
}

impl Look {
    fn at(thread: Task) -> Option<Self> {
        let waits = thread.read("syscall").starts_with(format!("{} ", libc::SYS_futex).as_bytes());
        let sleeps = thread.status().numbers("voluntary_ctxt_switches").pop().filter(|_| waits);
        Some(Self { time: Instant::now(), activity: thread.activity()?, sleeps })
    }

    fn continues(&self, [first, last]: &[Self; 2]) -> bool {
        let (now, before) = (self.activity, first.activity);
        let user = now.user_ticks.saturating_sub(before.user_ticks);
        let kernel = now.kernel_ticks.saturating_sub(before.kernel_ticks);
        let spins = now.is_running && now.user_ticks > last.activity.user_ticks && kernel * 20 < user;
        spins || self.sleeps.is_some() && self.sleeps == first.sleeps
    }
}

impl Stalls {
    /// Returns the threads that have got nowhere for too long.
    pub fn look(&mut self) -> Vec<Task> {
        let (mut earlier, mut suspects) = (mem::take(&mut self.0), Vec::new());
        let threads = descendants().into_iter().flat_map(|member| member.process.threads().into_iter().skip(1));
        for thread in threads.filter(|thread| thread.handles_cuda_events()) {
            let Some(now) = Look::at(thread) else { continue };
            let [first, _] = earlier.remove(&thread).filter(|looks| now.continues(looks)).unwrap_or([now; 2]);
            if first.time.elapsed() >= LONGEST_STALL {
                suspects.push(thread);
            } else {
                self.0.insert(thread, [first, now]);
            }
        }
        suspects
    }
}

impl Supervisor<'_> {
    pub(super) fn end_if_driver_hangs(&mut self, thread: Task) {
        let process = thread.status().process();
        let is_dumping = self.state.spares.contains_key(&process) || self.gpu_dumps.is_writing(process);
        if !thread.has_mapped(PROFILER) || is_dumping || self.is_held(process) {
            return;
        }
        self.tracer.freeze(&[process], &self.inbox);
        let reason = Reason::Other(Occasion::DriverHang);
        if !self.is_in_profiler(thread) || !self.deaths.count(process) {
            return self.thaw(process);
        }
        (self.say)(format!("the CUDA driver of process {process} hangs after a GPU fault; ending the process"));
        self.state.lost_dumps.insert(process.status().inner_id());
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
    fn is_in_profiler(&self, thread: Task) -> bool {
        // With no stack to go by, only a spin is a sure enough sign.
        if !self.tracer.is_stopped(thread) {
            return thread.activity().is_some_and(|activity| activity.is_running);
        }
        let modules = self.modules_on_stack(thread);
        let is_in = |module: &Option<String>, name| module.as_ref().is_some_and(|module| module.starts_with(name));
        modules.iter().any(|module| is_in(module, PROFILER))
            && modules.iter().all(|module| DRIVER.iter().any(|name| is_in(module, name)))
    }
}
