//! The processes of a job, as `/proc` shows them.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, getpid, getuid, kill_process};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "zsh", "busybox"];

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
        const LAUNCHERS: [&str; 14] = [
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
        self.has_children && (self.is_named(&SHELLS) || self.is_named(&LAUNCHERS))
    }

    /// Whether it is a stage of a pipeline that only waits for the others.
    pub fn is_idle_filter(self) -> bool {
        const FILTERS: [&str; 18] = [
            "cat", "tee", "head", "tail", "grep", "sed", "awk", "gawk", "mawk", "cut", "tr", "sort", "uniq", "wc",
            "ts", "gzip", "xz", "zstd",
        ];
        self.has_state('S') && (self.is_named(&SHELLS) || self.is_named(&FILTERS) || self.is_resource_tracker())
    }

    /// Python's `multiprocessing` starts one beside the ranks, to clean up after them.
    fn is_resource_tracker(self) -> bool {
        let command = fs::read(format!("/proc/{}/cmdline", self.pid)).unwrap_or_default();
        command.split(|&byte| byte == 0).any(|word| word.starts_with(b"from multiprocessing.resource_tracker import"))
    }

    pub fn is_python(self) -> bool {
        self.file_name().is_some_and(|name| name.starts_with("python"))
    }

    /// The PID that its core will hold, which differs in a PID namespace.
    pub fn inner_pid(self) -> u32 {
        let pids = status_field(&self.pid.to_string(), "NSpid");
        pids.and_then(|pids| pids.split_whitespace().last()?.parse().ok()).unwrap_or(self.pid)
    }

    fn file_name(self) -> Option<String> {
        Some(fs::read_link(format!("/proc/{}/exe", self.pid)).ok()?.file_name()?.to_str()?.to_owned())
    }

    pub fn name(self) -> Option<String> {
        status_field(&self.pid.to_string(), "Name")
    }

    fn is_named(self, names: &[&str]) -> bool {
        // A script has its own name, and its interpreter's file.
        [self.name(), self.file_name()].into_iter().flatten().any(|name| names.contains(&name.as_str()))
    }

    fn has_state(self, letter: char) -> bool {
        status_field(&self.pid.to_string(), "State").is_some_and(|state| state.starts_with(letter))
    }

    /// Whether the signal is not ignored, and some thread has not blocked it.
    pub fn takes(self, signal: Signal) -> bool {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
        let mut threads = threads.map(|thread| format!("{}/task/{}", self.pid, thread.file_name().display()));
        !mask_has(&self.pid.to_string(), "SigIgn", signal.as_raw())
            && threads.any(|thread| !mask_has(&thread, "SigBlk", signal.as_raw()))
    }

    pub fn first_thread_takes(self, signal: Signal) -> bool {
        !self.has_state('Z') && !mask_has(&self.pid.to_string(), "SigBlk", signal.as_raw())
    }

    pub fn catches(self, signal: Signal) -> bool {
        mask_has(&self.pid.to_string(), "SigCgt", signal.as_raw())
    }

    /// The thread that takes a signal leads the report, and in a stopped process that could be any. So the first is asked.
    #[allow(unsafe_code)]
    pub fn send_to_first_thread(self, signal: Signal) {
        let (pid, sender, user) =
            (libc::c_long::from(self.pid), getpid().as_raw_pid(), getuid().as_raw().cast_signed());
        // `tgkill` would look like the thread's own call of `abort`.
        let mut siginfo = [0; 32];
        siginfo[..6].copy_from_slice(&[signal.as_raw(), 0, libc::SI_QUEUE, 0, sender, user]);
        let number = libc::c_long::from(signal.as_raw());
        // SAFETY: the kernel reads one `siginfo_t` of 128 bytes, and writes nothing.
        let queue = || unsafe { libc::syscall(libc::SYS_rt_tgsigqueueinfo, pid, pid, number, siginfo.as_ptr()) };
        if !self.first_thread_takes(signal) || queue() != 0 {
            self.send(signal);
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
