//! Takes our own signals one at a time, and passes on those that are meant for the command.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;
use std::time::Duration;

use libc::{SIGABRT, SIGALRM, SIGBUS, SIGCHLD, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGQUIT, SIGSEGV, SIGSYS, SIGTERM};
use libc::{SIGTRAP, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use rustix::process::Signal;

use super::procfs::Task;

const PASSED_ON: [i32; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2];

/// Whether a process that does not handle the signal ends with a core.
pub fn asks_for_core(signal: i32) -> bool {
    matches!(signal, SIGQUIT | SIGILL | SIGTRAP | SIGABRT | SIGBUS | SIGFPE | SIGSEGV | SIGXCPU | SIGXFSZ | SIGSYS)
}

/// While it lives, this thread and those that it starts leave the job's signals pending.
pub struct HeldSignals {
    held: libc::sigset_t,
    earlier: libc::sigset_t,
}

#[allow(unsafe_code)]
impl HeldSignals {
    /// Every thread needs one, since a signal goes to any thread that takes it.
    pub fn hold() -> Self {
        let (mut held, mut earlier) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: each call gets valid pointers, and both sets are filled before they are read.
        unsafe {
            libc::sigemptyset(held.as_mut_ptr());
            // With SIGXFSZ held, a dump that outgrows `ulimit -f` is an error, and does not end us.
            for signal in PASSED_ON.into_iter().chain([SIGCHLD, SIGXFSZ]) {
                libc::sigaddset(held.as_mut_ptr(), signal);
            }
            libc::sigemptyset(earlier.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_BLOCK, held.as_ptr(), earlier.as_mut_ptr());
            Self { held: held.assume_init(), earlier: earlier.assume_init() }
        }
    }

    /// For a thread that this one starts. Dropping it there lets that thread take signals again.
    pub fn inherited(&self) -> Self {
        Self { held: self.held, earlier: self.earlier }
    }

    pub(super) fn restore(&self) {
        // SAFETY: the set is valid, and nothing is written.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.earlier, ptr::null_mut()) };
    }

    /// The next signal's number, and whether a process sent it.
    fn next(&self, patience: Duration) -> Option<(i32, bool)> {
        let limit = libc::timespec { tv_sec: patience.as_secs() as _, tv_nsec: patience.subsec_nanos().into() };
        let mut siginfo = MaybeUninit::<libc::siginfo_t>::zeroed();
        // SAFETY: the pointers are valid, and zeros are a valid `siginfo_t`.
        unsafe {
            let number = libc::sigtimedwait(&self.held, siginfo.as_mut_ptr(), &limit);
            (number > 0).then(|| (number, siginfo.assume_init().si_code <= 0))
        }
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        self.restore();
    }
}

pub struct Inbox<'a> {
    signals: &'a HeldSignals,
    command: Cell<Option<Task>>,
    was_cancelled: Cell<bool>,
    was_told_to_stop: Cell<bool>,
}

impl<'a> Inbox<'a> {
    pub fn new(signals: &'a HeldSignals, command: Task) -> Self {
        Self { signals, command: Some(command).into(), was_cancelled: false.into(), was_told_to_stop: false.into() }
    }

    /// Returns when a child may have news, or after `patience`.
    pub fn wait(&self, patience: Duration) {
        self.take(patience);
    }

    fn take(&self, patience: Duration) -> bool {
        let Some((number, sent_by_process)) = self.signals.next(patience) else { return false };
        let asks_to_stop = matches!(number, SIGINT | SIGTERM | SIGHUP) && !Task::own().status().ignores(number);
        self.was_told_to_stop.update(|was| was || asks_to_stop);
        match (self.command.get(), Signal::from_named_raw(number)) {
            // The terminal sends its keys' signals to the whole group, but a hang-up only to the session's leader.
            (Some(command), Some(signal)) if PASSED_ON.contains(&number) && (sent_by_process || number == SIGHUP) => {
                command.send(signal);
            }
            (None, _) if asks_to_stop => self.was_cancelled.set(true),
            _ => {}
        }
        true
    }

    /// From now on, a request to stop is meant for us.
    pub fn forget_command(&self) {
        self.command.set(None);
    }

    /// At any time, also while the command ran. It first takes what is pending.
    pub fn was_told_to_stop(&self) -> bool {
        while self.take(Duration::ZERO) {}
        self.was_told_to_stop.get()
    }

    pub fn was_cancelled(&self) -> bool {
        self.was_cancelled.get()
    }
}

impl Drop for Inbox<'_> {
    /// What is still pending would end us before the report is written.
    fn drop(&mut self) {
        while self.take(Duration::ZERO) {}
    }
}
