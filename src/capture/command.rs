//! Starts the command in two steps, so that it can be traced from its first instruction.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{getpid, set_child_subreaper};

use super::procfs::Task;
use super::signals::HeldSignals;

/// A process that will become the command. It stays in our process group, so that it keeps the terminal.
pub struct Child {
    pub process: Task,
    gate: Option<PipeWriter>,
    failure: PipeReader,
}

impl Child {
    #[allow(unsafe_code)]
    pub fn fork(command: &mut Command, signals: &HeldSignals) -> io::Result<Self> {
        let ((mut waiting, gate), (failure, mut complaint)) = (io::pipe()?, io::pipe()?);
        // Orphans then stay our descendants. Where a sandbox forbids this, a time-out does not reach them.
        let _ = set_child_subreaper(Some(getpid()));
        // SAFETY: the default action is valid for SIGCHLD. If it were ignored, the kernel would keep no statuses.
        let inherited = unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        // SAFETY: our other threads only wait for this one, so they hold no lock that the child needs.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                drop(gate);
                let _ = waiting.read_to_end(&mut Vec::new());
                // SAFETY: it is the default action or "ignore", since we install no handler.
                unsafe { libc::signal(libc::SIGCHLD, inherited) };
                signals.restore();
                let error = command.exec().raw_os_error().unwrap_or(libc::EINVAL);
                let _ = complaint.write_all(&error.to_ne_bytes());
                // SAFETY: this ends the child without running the parent's destructors.
                unsafe { libc::_exit(127) }
            }
            pid => Ok(Self { process: Task(pid.cast_unsigned()), gate: Some(gate), failure }),
        }
    }

    pub fn start(&mut self) {
        self.gate = None;
    }

    /// Why the command did not start. The process must have ended.
    pub fn failure(mut self) -> Option<io::Error> {
        let mut error = [0; 4];
        self.failure.read_exact(&mut error).ok()?;
        Some(io::Error::from_raw_os_error(i32::from_ne_bytes(error)))
    }
}
