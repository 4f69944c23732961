//! Starts the command, passes signals on to it, and waits for it.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use libc::{SIGABRT, SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use rustix::process::{Signal, WaitOptions, getpid, set_child_subreaper, wait};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::processes::{self, Member};

const PASSED_ON: [i32; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2];
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Job {
    pub pid: u32,
    /// Each signal's number, and whether a process sent it.
    signals: Receiver<(i32, bool)>,
}

impl Job {
    /// The command stays in this process group, so that it keeps the terminal.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        // A handler here would undo what `nohup` did for the command.
        let wanted = PASSED_ON.into_iter().filter(|&signal| !processes::mask_has("self", "SigIgn", signal));
        let mut incoming = SignalsInfo::<WithRawSiginfo>::new(wanted.chain([SIGCHLD]))?;
        let (sender, signals) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            for signal in incoming.forever() {
                // Once the job is over, Ctrl-C is meant for us.
                if sender.send((signal.si_signo, signal.si_code <= 0)).is_err() {
                    let _ = signal_hook::low_level::emulate_default_handler(signal.si_signo);
                }
            }
        })?;
        // Orphans then stay our descendants. Where a sandbox forbids this, they are only out of sight.
        let _ = set_child_subreaper(Some(getpid()));
        Ok(Self { pid: command.spawn()?.id(), signals })
    }

    /// The command's status, or `None` if it still runs after `timeout`. `observe` sees its processes now and then.
    pub fn wait(&self, timeout: Option<Duration>, mut observe: impl FnMut(&[Member])) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            observe(&processes::descendants());
            if let Some(status) = self.reap() {
                return Some(status);
            }
            let left = timeout.map_or(Some(Duration::MAX), |timeout| timeout.checked_sub(start.elapsed()))?;
            // A job changes most while it is young.
            let pause = (start.elapsed() / 4).clamp(Duration::from_millis(1), LONGEST_PAUSE);
            // The terminal sends its keys' signals to the whole group, but a hang-up only to the session's leader.
            if let Ok((number, sent_by_process)) = self.signals.recv_timeout(pause.min(left))
                && (sent_by_process || number == SIGHUP)
                && let Some(signal) = Signal::from_named_raw(number).filter(|_| number != SIGCHLD)
            {
                processes::send(self.pid, signal);
            }
        }
    }

    /// Collects every child that has ended, and returns the command's status if it is among them.
    pub fn reap(&self) -> Option<ExitStatus> {
        let ended = std::iter::from_fn(|| wait(WaitOptions::NOHANG).ok().flatten());
        let own = ended.filter(|(pid, _)| pid.as_raw_pid().unsigned_abs() == self.pid).last();
        own.map(|(_, status)| ExitStatus::from_raw(status.as_raw()))
    }

    /// Whether someone has asked us to stop since the last call.
    pub fn was_cancelled(&self) -> bool {
        self.signals.try_iter().any(|(number, _)| matches!(number, SIGINT | SIGTERM | SIGHUP))
    }
}
