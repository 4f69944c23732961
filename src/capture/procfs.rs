//! The processes and threads of a job, as `/proc` shows them.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{fmt, fs, process};

use rustix::process::{Pid, Resource, Rlimit, Signal, getuid, kill_process, prlimit};

use crate::bytes::text;
use crate::process::command_line;

/// A thread, by its number in our PID namespace. A process goes by its first thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Task(pub u32);

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Task {
    pub fn own() -> Self {
        Self(process::id())
    }

    pub fn path(self, name: &str) -> PathBuf {
        format!("/proc/{self}/{name}").into()
    }

    /// It is empty if the task has gone, or is not ours to read.
    pub fn read(self, name: &str) -> Vec<u8> {
        // The job waits while we read. These files state no size, so `fs::read` would feel its way in small steps.
        let mut bytes = Vec::with_capacity(8 << 10);
        let read = File::open(self.path(name)).and_then(|file| file.take(u64::MAX).read_to_end(&mut bytes));
        read.map(|_| bytes).unwrap_or_default()
    }

    pub fn status(self) -> Status {
        Status { task: self, lines: text(&self.read("status")) }
    }

    pub fn threads(self) -> Vec<Self> {
        numbered_entries(self.path("task")).collect()
    }

    pub fn folder(self) -> Option<PathBuf> {
        fs::read_link(self.path("cwd")).ok()
    }

    pub fn program(self) -> Option<PathBuf> {
        fs::read_link(self.path("exe")).ok()
    }

    pub fn program_name(self) -> Option<String> {
        Some(self.program()?.file_name()?.to_string_lossy().into_owned())
    }

    pub fn command(self) -> String {
        command_line(&self.read("cmdline"))
    }

    /// As it was when the program started.
    pub fn environment(self) -> Environment {
        Environment(self.read("environ"))
    }

    pub fn has_mapped(self, library: &str) -> bool {
        memchr::memmem::find(&self.read("maps"), library.as_bytes()).is_some()
    }

    /// The CUDA driver's thread that hears of faults has this name, and passes it on to those that it starts.
    pub fn handles_cuda_events(self) -> bool {
        self.read("comm") == b"cuda-EvtHandlr\n"
    }

    /// The files that it has open.
    pub fn open_files(self) -> impl Iterator<Item = PathBuf> {
        let descriptors = fs::read_dir(self.path("fd")).into_iter().flatten().flatten();
        descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok())
    }

    pub fn activity(self) -> Option<Activity> {
        let stat = self.read(&format!("task/{self}/stat"));
        // The name before these fields may hold anything.
        let fields: Vec<_> =
            str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace().collect();
        let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
        Some(Activity {
            has_exited: matches!(*fields.first()?, "Z" | "X"),
            is_running: *fields.first()? == "R",
            parent: Self(number(1)? as u32),
            user_ticks: number(11)?,
            kernel_ticks: number(12)?,
            threads: number(17)?,
        })
    }

    /// Whether any thread of this process has not exited.
    pub fn is_alive(self) -> bool {
        self.activity().is_some_and(|activity| activity.is_alive())
    }

    pub fn pid(self) -> Option<Pid> {
        Pid::from_raw(self.0.cast_signed())
    }

    /// A process that has just ended needs no signal, so a failure is none.
    pub fn send(self, signal: Signal) {
        let _ = self.pid().map(|pid| kill_process(pid, signal));
    }

    /// Sets the soft limit on the size of its core, as far as the hard limit allows. Returns the new limit.
    pub fn limit_cores(self, size: u64) -> u64 {
        let limits = text(&self.read("limits"));
        let hard = limits.lines().find_map(|line| line.strip_prefix("Max core file size")?.split_whitespace().nth(1));
        let maximum = hard.and_then(|hard| hard.parse().ok());
        let size = size.min(maximum.unwrap_or(u64::MAX));
        let _ = self.pid().map(|pid| prlimit(Some(pid), Resource::Core, Rlimit { current: Some(size), maximum }));
        size
    }

    /// The kernel takes a limit of 1 to mean "no core" even where cores go to a program.
    pub fn forbid_core(self) {
        self.limit_cores(1);
    }

    /// Sends a signal with a value to this process's first thread. `tgkill` would look like its own call of `abort`.
    #[allow(unsafe_code)]
    pub fn queue(self, signal: Signal, value: u64) {
        let mut siginfo = [0u32; 32];
        siginfo[..3].copy_from_slice(&[signal.as_raw(), 0, libc::SI_QUEUE].map(i32::cast_unsigned));
        siginfo[4..8].copy_from_slice(&[process::id(), getuid().as_raw(), value as u32, (value >> 32) as u32]);
        let (pid, number, status) = (libc::c_long::from(self.0), libc::c_long::from(signal.as_raw()), self.status());
        // SAFETY: the kernel reads one `siginfo_t` of 128 bytes, and writes nothing.
        unsafe {
            if status.state() == Some('Z') || status.blocks(signal.as_raw()) {
                libc::syscall(libc::SYS_rt_sigqueueinfo, pid, number, siginfo.as_ptr());
            } else {
                libc::syscall(libc::SYS_rt_tgsigqueueinfo, pid, pid, number, siginfo.as_ptr());
            }
        }
    }
}

fn numbered_entries(folder: PathBuf) -> impl Iterator<Item = Task> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Task))
}

/// One thread's line in `stat`.
#[derive(Clone, Copy)]
pub struct Activity {
    pub is_running: bool,
    pub has_exited: bool,
    pub parent: Task,
    pub user_ticks: u64,
    pub kernel_ticks: u64,
    threads: u64,
}

impl Activity {
    fn is_alive(&self) -> bool {
        !self.has_exited || self.threads > 1
    }
}

pub struct Environment(pub Vec<u8>);

impl Environment {
    pub fn get(&self, name: &str) -> Option<OsString> {
        let mut entries = self.0.split(|&byte| byte == 0);
        entries
            .find_map(|entry| Some(OsStr::from_bytes(entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?).into()))
    }

    pub fn mentions(&self, name: &str, parts: &[&str]) -> bool {
        self.get(name).is_some_and(|value| parts.iter().any(|part| value.to_string_lossy().contains(part)))
    }
}

/// One reading of a task's `status`. It has no fields if the task has gone.
pub struct Status {
    task: Task,
    lines: String,
}

impl Status {
    pub fn field(&self, name: &str) -> Option<&str> {
        self.lines.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }

    pub fn numbers(&self, name: &str) -> Vec<u32> {
        self.field(name).unwrap_or_default().split_whitespace().filter_map(|word| word.parse().ok()).collect()
    }

    pub fn name(&self) -> &str {
        self.field("Name").unwrap_or_default()
    }

    pub fn state(&self) -> Option<char> {
        self.field("State")?.chars().next()
    }

    pub fn process(&self) -> Task {
        self.numbers("Tgid").pop().map_or(self.task, Task)
    }

    pub fn parent(&self) -> Option<Task> {
        self.numbers("PPid").pop().map(Task)
    }

    /// The number that the task knows itself by, which differs in a PID namespace.
    pub fn inner_id(&self) -> u32 {
        self.numbers("NSpid").pop().unwrap_or(self.task.0)
    }

    pub fn catches(&self, signal: i32) -> bool {
        self.mask_has("SigCgt", signal)
    }

    pub fn ignores(&self, signal: i32) -> bool {
        self.mask_has("SigIgn", signal)
    }

    pub fn blocks(&self, signal: i32) -> bool {
        self.mask_has("SigBlk", signal)
    }

    fn mask_has(&self, name: &str, signal: i32) -> bool {
        let mask = self.field(name).and_then(|mask| u64::from_str_radix(mask, 16).ok());
        mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
    }
}

#[derive(Clone, Copy)]
pub struct Member {
    pub process: Task,
    pub has_children: bool,
}

/// Every live descendant of this process, parents first.
pub fn descendants() -> Vec<Member> {
    let mut children: HashMap<Task, Vec<Task>> = HashMap::new();
    for process in numbered_entries("/proc".into()) {
        if let Some(activity) = process.activity().filter(Activity::is_alive) {
            children.entry(activity.parent).or_default().push(process);
        }
    }
    let mut queue = children.remove(&Task::own()).unwrap_or_default();
    let mut members = Vec::new();
    while let Some(&process) = queue.get(members.len()) {
        let own = children.remove(&process).unwrap_or_default();
        members.push(Member { process, has_children: !own.is_empty() });
        queue.extend(own);
    }
    members
}

/// Whether `/proc` is mounted, and is that of our PID namespace.
pub fn is_usable() -> bool {
    fs::read_link("/proc/self").is_ok_and(|link| link == Task::own().to_string())
}
