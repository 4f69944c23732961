//! Keeps a GPU fault from vanishing when the CUDA driver begins its dump and then gives up.
//!
//! Driver 580 often does so if the fault comes while a module loads. The program then gets an error, and may exit
//! with any status. So a spare snapshot is taken as the dump begins, and used if no dump follows.

use std::fs::File;
use std::time::SystemTime;

use super::Supervisor;
use crate::capture::procfs::Task;
use crate::capture::snapshot::{Reason, Snapshot, Threads, Wish};
use crate::capture::trace::Dying;
use crate::diagnose::{Cause, NoDump};
use crate::dump::linux::Occasion;
use crate::report::HostProcess;

/// The event thread loads this library at a fault, and has it start the threads that write the dump.
const DUMP_WRITER: &str = "libcudadebugger.so";
const REASON: Reason = Reason::Other(Occasion::GpuDumpLost);

pub struct Spare {
    /// It has no name, so that it cannot outlive us.
    file: Result<File, NoDump>,
    process: HostProcess,
    pub(super) pid: u32,
    /// The threads that take no part in the dump.
    bystanders: Vec<Task>,
}

impl Supervisor<'_> {
    /// The driver's event thread is held, having just started another.
    pub(super) fn on_driver_thread(&mut self, thread: Task) {
        let process = thread.status().process();
        if !self.state.spares.contains_key(&process) && !self.is_held(process) && thread.has_mapped(DUMP_WRITER) {
            self.tracer.freeze(&[process], &self.inbox);
            if self.modules_on_stack(thread).iter().flatten().any(|module| module.starts_with(DUMP_WRITER)) {
                self.gpu_dumps.learn_from(process);
                let spare = self.take_spare(process);
                self.state.spares.insert(process, spare);
            }
        }
        self.thaw(process);
    }

    fn take_spare(&self, process: Task) -> Spare {
        let write = || {
            let (inspector, view) = (&self.store.inspector.afresh(), self.store.view);
            let wish = Wish { everything: false, room: u64::MAX, inspector, view };
            self.store.write_aside(&Snapshot::plan(&Threads::read(process, REASON, &self.tracer)?, wish)?)
        };
        let bystanders = process.threads().into_iter().filter(|thread| !thread.handles_cuda_events()).collect();
        Spare { file: write(), process: process.describe(), pid: process.status().inner_id(), bystanders }
    }

    /// A driver that has written its dump aborts from a thread of its own. Any other death follows from the fault.
    pub(super) fn use_spare_for(&mut self, dying: &Dying) -> bool {
        let spare = self.state.spares.remove(&dying.process);
        spare.filter(|spare| spare.bystanders.contains(&dying.thread)).is_some_and(|spare| self.keep_if_lost(spare))
    }

    /// For a process that has ended, or that we follow no further.
    pub(super) fn settle_spare(&mut self, process: Task) {
        if self.state.spares.remove(&process).is_some_and(|spare| self.keep_if_lost(spare)) {
            self.deaths.count(process);
        }
    }

    pub(super) fn settle_spares(&mut self) {
        self.state.spares.keys().copied().collect::<Vec<_>>().into_iter().for_each(|it| self.settle_spare(it));
    }

    fn keep_if_lost(&mut self, Spare { file, process, pid, .. }: Spare) -> bool {
        let began = file.as_ref().ok().and_then(|file| file.metadata().ok()?.modified().ok());
        if self.gpu_dumps.may_have_one_of(pid, began.unwrap_or(SystemTime::UNIX_EPOCH)) {
            return false;
        }
        self.state.lost_dumps.insert(pid);
        if let Err(why) = file.and_then(|file| self.store.add_from(&file, pid)) {
            self.deaths.add_bare(process, Cause::GpuDumpLost.into(), why);
        }
        true
    }
}
