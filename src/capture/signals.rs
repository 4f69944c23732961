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
/// Sent to us, it makes the job time out at once.
const TIME_IS_UP: i32 = SIGXCPU;

/// Whether it is one with which people and schedulers cancel a job.
pub fn asks_to_stop(signal: i32) -> bool {
    matches!(signal, SIGINT | SIGTERM | SIGHUP)
}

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
            for signal in PASSED_ON.into_iter().chain([SIGCHLD, SIGXFSZ, TIME_IS_UP]) {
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
    must_hurry: Cell<bool>,
    time_is_up: Cell<bool>,
}

impl<'a> Inbox<'a> {
    pub fn new(signals: &'a HeldSignals, command: Task) -> Self {
        let (was_cancelled, must_hurry, time_is_up) = Default::default();
        Self { signals, command: Some(command).into(), was_cancelled, must_hurry, time_is_up }
    }

    /// Returns when a child may have news, or after `patience`.
    pub fn wait(&self, patience: Duration) {
        self.take(patience);
    }

    fn take(&self, patience: Duration) -> bool {
        let Some((number, sent_by_process)) = self.signals.next(patience) else { return false };
        let cancels = asks_to_stop(number) && !Task::own().status().ignores(number);
        self.was_cancelled.update(|was| was || cancels);
        self.time_is_up.update(|was| was || number == TIME_IS_UP);
        match (self.command.get(), Signal::from_named_raw(number)) {
            // The terminal sends its keys' signals to the whole group, but a hang-up only to the session's leader.
            (Some(command), Some(signal)) if PASSED_ON.contains(&number) && (sent_by_process || number == SIGHUP) => {
                command.send(signal);
            }
            (None, _) if cancels => self.must_hurry.set(true),
            _ => {}
        }
        true
    }

    /// From now on, a request to stop is meant for us.
    pub fn forget_command(&self) {
        self.command.set(None);
    }

    fn take_pending(&self) {
        while self.take(Duration::ZERO) {}
    }

    /// Whether we were told to stop at any time.
    pub fn was_cancelled(&self) -> bool {
        self.take_pending();
        self.was_cancelled.get()
    }

    /// Whether we were told to stop when there was no command left to pass that on to.
    pub fn must_hurry(&self) -> bool {
        self.must_hurry.get()
    }

    pub fn time_is_up(&self) -> bool {
        self.time_is_up.get()
    }
}

impl Drop for Inbox<'_> {
    /// What is still pending would end us before the report is written.
    fn drop(&mut self) {
        self.take_pending();
    }
}
