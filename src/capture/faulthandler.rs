//! Lets Python's `faulthandler` print the stacks that a core lacks, without changing the core.
//!
//! The handler ends by raising its signal again, which would make a hang look like an abort. So the first thread is
//! traced, and that signal is dropped. A fatal one waits, blocked, until the handler returns to where the thread was.

use std::thread::sleep;
use std::time::{Duration, Instant};

use libc::{PTRACE_CONT, PTRACE_DETACH, PTRACE_INTERRUPT, PTRACE_SEIZE, PTRACE_SINGLESTEP, SIGABRT, SIGTRAP};
use rustix::process::{Pid, Signal, WaitOptions, waitpid};

use super::processes::Member;

const PATIENCE: Duration = Duration::from_secs(3);
const PTRACE_GETSIGMASK: i64 = 0x420a;
const PTRACE_SETSIGMASK: i64 = 0x420b;

/// `member` is stopped, and may be dumping core of `fatal` afterwards. Where tracing is forbidden, nothing happens.
pub fn print_stacks(member: Member, fatal: Signal) {
    let has_handler = member.is_python() && [Signal::ABORT, Signal::SEGV].iter().all(|&signal| member.catches(signal));
    if !has_handler || ![Signal::ABORT, fatal].iter().all(|&signal| member.first_thread_takes(signal)) {
        return;
    }
    let thread = Traced(member);
    if thread.request(PTRACE_SEIZE, 0).is_none() {
        return;
    }
    let is_back = thread.interrupt().and_then(|()| thread.run_handler(fatal)).is_some();
    // Only a thread that is stopped can be changed or let go.
    if !is_back && thread.set_blocked(fatal, false).is_none() {
        thread.interrupt().and_then(|()| thread.set_blocked(fatal, false));
    }
    thread.request(PTRACE_DETACH, if is_back { fatal.as_raw() } else { 0 });
}

/// A process's first thread. The others stay stopped while it runs.
struct Traced(Member);

impl Traced {
    /// Succeeds with the thread back at its place, and about to take `fatal`.
    fn run_handler(&self, fatal: Signal) -> Option<()> {
        let deadline = Instant::now() + PATIENCE;
        self.0.send_to_first_thread(Signal::ABORT);
        self.run_until(&[SIGABRT], deadline)?;
        // This stops at the handler's first instruction, when the mask that its return restores has been saved.
        self.request(PTRACE_SINGLESTEP, SIGABRT)?;
        self.next_stop(deadline).filter(|&signal| signal == SIGTRAP)?;
        self.0.send_to_first_thread(fatal);
        self.set_blocked(fatal, true)?;
        // Another library's handler may call `abort`, which raises the signal until it works.
        (0..2).find_map(|_| match self.run_until(&[SIGABRT, fatal.as_raw()], deadline) {
            Some(SIGABRT) => None,
            other => Some(other.map(drop)),
        })?
    }

    /// Drops the signal that the thread was about to take, and passes on later ones until one of `wanted` comes.
    fn run_until(&self, wanted: &[i32], deadline: Instant) -> Option<i32> {
        let mut signal = 0;
        while !wanted.contains(&signal) {
            self.request(PTRACE_CONT, signal)?;
            signal = self.next_stop(deadline)?;
        }
        Some(signal)
    }

    fn interrupt(&self) -> Option<()> {
        self.request(PTRACE_INTERRUPT, 0)?;
        self.next_stop(Instant::now() + PATIENCE).map(drop)
    }

    /// The signal that the thread is about to take, or 0 if it stopped for another reason.
    fn next_stop(&self, deadline: Instant) -> Option<i32> {
        let pid = Pid::from_raw(self.0.pid.cast_signed())?;
        while Instant::now() < deadline {
            if let Some((_, status)) = waitpid(Some(pid), WaitOptions::NOHANG).ok()? {
                let is_event = status.as_raw() >> 16 != 0;
                return status.stopping_signal().map(|signal| if is_event { 0 } else { signal });
            }
            sleep(Duration::from_millis(1));
        }
        None
    }

    #[allow(unsafe_code)]
    fn request(&self, request: impl Into<i64>, signal: i32) -> Option<()> {
        let (pid, signal) = (i64::from(self.0.pid), i64::from(signal));
        // SAFETY: the requests that this file makes here read and write none of our memory.
        (unsafe { libc::syscall(libc::SYS_ptrace, request.into(), pid, 0_i64, signal) } == 0).then_some(())
    }

    #[allow(unsafe_code)]
    fn set_blocked(&self, signal: Signal, is_blocked: bool) -> Option<()> {
        let transfer = |request: i64, mask: &mut u64| {
            let (pid, mask) = (i64::from(self.0.pid), std::ptr::from_mut(mask));
            // SAFETY: the kernel reads or writes the 8 bytes of `mask`.
            (unsafe { libc::syscall(libc::SYS_ptrace, request, pid, size_of::<u64>(), mask) } == 0).then_some(())
        };
        let (mut mask, bit) = (0, 1 << (signal.as_raw() - 1));
        transfer(PTRACE_GETSIGMASK, &mut mask)?;
        transfer(PTRACE_SETSIGMASK, &mut if is_blocked { mask | bit } else { mask & !bit })
    }
}
