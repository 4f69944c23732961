//! The kernel's tracing interface. Only the thread that seized a task may make requests of it.

#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{io, ptr};

use crate::address::Address;
use crate::capture::procfs::Task;

pub const TRACEME: u64 = 0;
pub const CONT: u64 = 7;
pub const SINGLESTEP: u64 = 9;
pub const ATTACH: u64 = 16;
pub const DETACH: u64 = 17;
pub const SYSCALL: u64 = 24;
const GETEVENTMSG: u64 = 0x4201;
const GETSIGINFO: u64 = 0x4202;
const GETREGSET: u64 = 0x4204;
const SETREGSET: u64 = 0x4205;
pub const SEIZE: u64 = 0x4206;
const INTERRUPT: u64 = 0x4207;
const LISTEN: u64 = 0x4208;

/// x86-64's register state with AMX tiles takes 11 KB.
const LARGEST_REGISTER_SET: usize = 32 << 10;

pub type Siginfo = [u8; 128];

/// What `wait` says of a task.
pub enum Change {
    Ended(ExitStatus),
    /// It is about to take this signal.
    Signal(i32),
    SystemCall,
    Forked,
    Cloned,
    Executed,
    /// A stop signal has taken effect.
    GroupStop,
    /// It is new, or was interrupted, or has left a group stop.
    Paused,
}

/// The next change of any child or traced task, if one is ready.
pub fn next_change() -> Option<(Task, Change)> {
    let mut status = 0;
    // SAFETY: the kernel writes one `int`.
    let task = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) };
    let change = match (libc::WSTOPSIG(status), status >> 16) {
        _ if !libc::WIFSTOPPED(status) => Change::Ended(ExitStatus::from_raw(status)),
        (signal, 0) if signal & 0x80 != 0 => Change::SystemCall,
        (signal, 0) => Change::Signal(signal),
        (_, libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK) => Change::Forked,
        (_, libc::PTRACE_EVENT_CLONE) => Change::Cloned,
        (_, libc::PTRACE_EVENT_EXEC) => Change::Executed,
        (libc::SIGTRAP, _) => Change::Paused,
        _ => Change::GroupStop,
    };
    (task > 0).then_some((Task(task.cast_unsigned()), change))
}

/// # Safety
/// `address` and `data` must be what `request` takes.
unsafe fn request(request: u64, task: Task, address: usize, data: usize) -> io::Result<()> {
    // SAFETY: as the caller promises. The C library's function is used so that an outer `run` sees that we trace.
    let result = unsafe { libc::ptrace(request as _, task.0.cast_signed(), address, data) };
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A task can be killed at any time, and `wait` then tells. So these report no failure.
fn command(number: u64, task: Task, signal: i32) {
    // SAFETY: the requests that are made here touch none of our memory.
    drop(unsafe { request(number, task, 0, signal as usize) });
}

/// Traces a task and all that it starts. It is not stopped, and it lives on if we die.
pub fn seize(task: Task) -> io::Result<()> {
    let forks = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    // SAFETY: the data is a set of flags.
    unsafe { request(SEIZE, task, 0, (forks | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESYSGOOD) as usize) }
}

/// Asks for this thread to run as soon as it wakes, since a stopped tracee waits for it. From Linux 6.12 on, a
/// short time slice does that. A higher priority does it better, but takes a privilege. Neither is inherited.
pub fn answer_promptly() {
    const SHORTEST_SLICE: u64 = 100_000;
    // SAFETY: zeros are a valid `sched_attr`, and the kernel reads and writes at most its size.
    unsafe {
        let mut policy: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut policy, size_of_val(&policy), 0) == 0
            && policy.sched_policy == libc::SCHED_OTHER as u32
        {
            (policy.sched_runtime, policy.sched_flags) = (SHORTEST_SLICE, libc::SCHED_FLAG_RESET_ON_FORK as u64);
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const policy, 0);
            policy.sched_nice = (policy.sched_nice - 10).max(-20);
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const policy, 0);
        }
    }
}

/// Whether a seccomp filter would end us for tracing. A child finds that out.
pub fn is_lethal() -> bool {
    if Task::own().status().field("Seccomp") != Some("2") {
        return false;
    }
    let mut status = 0;
    // SAFETY: the child makes only system calls, and the kernel writes one `int` for the parent.
    unsafe {
        match libc::fork() {
            0 => {
                libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
                drop(seize(Task(0)));
                read_memory(Task(0), Address(0), 0);
                libc::_exit(0)
            }
            child => child > 0 && libc::waitpid(child, &mut status, 0) == child && libc::WIFSIGNALED(status),
        }
    }
}

/// Returns the bytes up to the first page that cannot be read.
pub fn read_memory(task: Task, address: Address, size: usize) -> Vec<u8> {
    let mut bytes = Vec::<u8>::with_capacity(size);
    let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: size };
    let theirs = libc::iovec { iov_base: address.0 as *mut _, iov_len: size };
    // SAFETY: the kernel writes at most `size` bytes, and returns how many.
    unsafe {
        let count = libc::process_vm_readv(task.0.cast_signed(), &ours, 1, &theirs, 1, 0);
        bytes.set_len(count.try_into().unwrap_or(0));
    }
    bytes
}

pub fn interrupt(task: Task) {
    command(INTERRUPT, task, 0);
}

pub fn resume(task: Task, signal: i32, stop_at_system_calls: bool) {
    command(if stop_at_system_calls { SYSCALL } else { CONT }, task, signal);
}

/// Leaves it in its group stop until SIGCONT comes.
pub fn listen(task: Task) {
    command(LISTEN, task, 0);
}

pub fn detach(task: Task, signal: i32) {
    command(DETACH, task, signal);
}

/// The new task after a fork or clone, or the thread's former number after an exec.
pub fn event_task(task: Task) -> Option<Task> {
    let mut message: libc::c_ulong = 0;
    // SAFETY: the kernel writes one `unsigned long`.
    unsafe { request(GETEVENTMSG, task, 0, ptr::from_mut(&mut message).expose_provenance()) }.ok()?;
    Some(Task(message as u32))
}

pub fn siginfo(task: Task) -> Option<Siginfo> {
    let mut siginfo = [0; _];
    // SAFETY: the kernel writes one `siginfo_t` of 128 bytes.
    unsafe { request(GETSIGINFO, task, 0, siginfo.as_mut_ptr().expose_provenance()) }.ok()?;
    Some(siginfo)
}

/// The registers that a core has in a note of this kind.
pub fn register_set(task: Task, kind: u32) -> Option<Vec<u8>> {
    let mut bytes = Vec::<u8>::with_capacity(LARGEST_REGISTER_SET);
    let mut buffer = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: LARGEST_REGISTER_SET };
    // SAFETY: the kernel fills at most the buffer, and sets its length to what it filled.
    unsafe {
        request(GETREGSET, task, kind as usize, ptr::from_mut(&mut buffer).expose_provenance()).ok()?;
        bytes.set_len(buffer.iov_len);
    }
    Some(bytes)
}

pub fn set_register_set(task: Task, kind: u32, bytes: &[u8]) {
    let mut buffer = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    // SAFETY: the kernel only reads the bytes, and writes the length.
    drop(unsafe { request(SETREGSET, task, kind as usize, ptr::from_mut(&mut buffer).expose_provenance()) });
}

/// Whether it is the first thread of its process.
pub fn leads_process(task: Task) -> bool {
    let id = libc::c_long::from(task.0);
    // SAFETY: signal 0 only tests that a process of that number has a thread of that number.
    let result = unsafe { libc::syscall(libc::SYS_tgkill, id, id, 0 as libc::c_long) };
    result == 0 || io::Error::last_os_error().kind() == io::ErrorKind::PermissionDenied
}
