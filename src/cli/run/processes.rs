//! The processes of a job, as `/proc` shows them.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, getpid, getuid, kill_process};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Member {
    pub pid: u32,
    pub has_children: bool,
}

/// Every live descendant of this process, parents first.
pub fn descendants() -> Vec<Member> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        if let Some(parent) = live_parent(pid) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut queue = children.remove(&getpid().as_raw_pid().unsigned_abs()).unwrap_or_default();
    let mut members = Vec::new();
    while let Some(&pid) = queue.get(members.len()) {
        let own = children.remove(&pid).unwrap_or_default();
        members.push(Member { pid, has_children: !own.is_empty() });
        queue.extend(own);
    }
    members
}

/// `None` for a process that has ended, even if nobody has waited for it yet.
fn live_parent(pid: u32) -> Option<u32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before these fields may hold anything.
    let fields: Vec<_> = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace().collect();
    let (state, parent, threads) = (*fields.first()?, fields.get(1)?, *fields.get(17)?);
    // A process whose first thread has exited is called a zombie too.
    (!matches!(state, "Z" | "X") || threads.parse::<u32>().ok()? > 1).then(|| parent.parse().ok())?
}

/// A line of `/proc/PROCESS/status`.
fn status_field(process: &str, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

/// Whether a signal is in one of the masks there.
pub fn mask_has(process: &str, name: &str, signal: i32) -> bool {
    let mask = status_field(process, name).and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

impl Member {
    pub fn is_alive(self) -> bool {
        live_parent(self.pid).is_some()
    }

    pub fn is_dumping_core(self) -> bool {
        status_field(&self.pid.to_string(), "CoreDumping").is_some_and(|value| value == "1")
    }

    pub fn folder(self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.pid)).ok()
    }

    /// Whether it only waits for its children, so that its core would tell nothing.
    pub fn is_launcher(self) -> bool {
        const LAUNCHERS: [&str; 20] = [
            "sh",
            "bash",
            "dash",
            "ash",
            "zsh",
            "busybox",
            "make",
            "ninja",
            "ctest",
            "timeout",
            "time",
            "xargs",
            "flock",
            "sudo",
            "uv",
            "srun",
            "mpirun",
            "mpiexec",
            "torchrun",
            "pt_elastic",
        ];
        // A script has its own name, and its interpreter's file.
        let file = fs::read_link(format!("/proc/{}/exe", self.pid)).ok();
        let file = file.and_then(|file| Some(file.file_name()?.to_str()?.to_owned()));
        let names = [status_field(&self.pid.to_string(), "Name"), file];
        self.has_children && names.into_iter().flatten().any(|name| LAUNCHERS.contains(&name.as_str()))
    }

    /// The thread that takes a signal leads the report, and in a stopped process that could be any. So the first is asked.
    #[allow(unsafe_code)]
    pub fn abort(self) {
        let process = self.pid.to_string();
        let has_ended = status_field(&process, "State").is_some_and(|state| state.starts_with('Z'));
        let (pid, sender, user) =
            (libc::c_long::from(self.pid), getpid().as_raw_pid(), getuid().as_raw().cast_signed());
        // `tgkill` would look like the thread's own call of `abort`.
        let mut siginfo = [0; 32];
        siginfo[..6].copy_from_slice(&[libc::SIGABRT, 0, libc::SI_QUEUE, 0, sender, user]);
        let signal = libc::c_long::from(libc::SIGABRT);
        // SAFETY: the kernel reads one `siginfo_t` of 128 bytes, and writes nothing.
        let queue = || unsafe { libc::syscall(libc::SYS_rt_tgsigqueueinfo, pid, pid, signal, siginfo.as_ptr()) };
        if has_ended || mask_has(&process, "SigBlk", libc::SIGABRT) || queue() != 0 {
            self.send(Signal::ABORT);
        }
    }

    pub fn send(self, signal: Signal) {
        send(self.pid, signal);
    }
}

/// A process that has just ended needs no signal, so a failure is none.
pub fn send(pid: u32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = kill_process(pid, signal);
    }
}
