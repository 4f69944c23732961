//! Gets dumps out of a job that has run out of time, and then ends it.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::mem;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::harvest::Harvest;
use super::job::Job;
use super::pattern::Pattern;
use super::processes::{Member, descendants};
use crate::cli::say;

/// How long a driver may write nothing before its dump is given up.
const GPU_PATIENCE: Duration = Duration::from_secs(20);
/// How long a process may take to start on its core, or to die.
const HOST_PATIENCE: Duration = Duration::from_secs(3);

/// Returns the processes whose own handler got our SIGABRT.
pub fn dump_and_end(job: &Job, trigger: Option<&Pattern>, harvest: &Harvest) -> Vec<u32> {
    let members = descendants();
    let triggers: Vec<_> =
        members.iter().filter_map(|&member| Some((member, open_trigger(trigger?, member)?))).collect();
    let mut wanted: Vec<_> = members.iter().copied().filter(|member| !member.is_launcher()).collect();
    // Where there is nothing else, a filter is what hangs.
    let working: Vec<_> = wanted.iter().copied().filter(|member| !member.is_idle_filter()).collect();
    if !working.is_empty() {
        wanted = working;
    }
    // Otherwise a launcher would kill the other ranks as soon as the first one dies.
    members.iter().for_each(|member| member.send(Signal::STOP));

    // The driver aborts the process after its dump, which leaves a core. Of two with one name, one would be lost.
    let mut turns = triggers.chunks(if harvest.cores_share_a_name() { 1 } else { usize::MAX });
    let mut go_on = turns.all(|turn| dump_gpus(job, turn, harvest));
    // One at a time, since their cores may all have one name. Children go first, as they may die with their parent.
    let mut catchers = Vec::new();
    for &member in wanted.iter().rev().filter(|member| member.is_alive()) {
        catchers.extend(member.catches(Signal::ABORT).then_some(member.pid));
        go_on = go_on && dump_core(job, member);
    }
    // A process may have forked after it was listed.
    let start = Instant::now();
    while let survivors @ [_, ..] = &descendants()[..]
        && start.elapsed() < HOST_PATIENCE
    {
        survivors.iter().for_each(|member| member.send(Signal::KILL));
        sleep(Duration::from_millis(5));
    }
    job.reap();
    catchers
}

/// Returns false if the user will not wait.
fn dump_core(job: &Job, member: Member) -> bool {
    // A handler of SIGABRT may print what a core lacks, such as Python's stack, so it gets its turn.
    let is_fatal = |&signal: &Signal| member.takes(signal) && !member.catches(signal);
    let spare = [Signal::QUIT, Signal::XCPU, Signal::SYS].into_iter().find(is_fatal);
    let signals: Vec<_> = member.takes(Signal::ABORT).then_some(Signal::ABORT).into_iter().chain(spare).collect();
    for &signal in &signals {
        member.send_to_first_thread(signal);
        member.send(Signal::CONT);
        let go_on = wait_for_end(job, &[member], HOST_PATIENCE, || false);
        if !go_on || !member.is_alive() {
            return go_on;
        }
    }
    let why = match spare {
        None => "it blocks, ignores or catches SIGABRT, SIGQUIT, SIGXCPU and SIGSYS; leave one of them alone",
        Some(_) => "it did not answer the signal, as when it is stuck in a driver or on a file system",
    };
    say(format!("process {} ({}) leaves no core: {why}", member.pid, member.name().unwrap_or_default()));
    true
}

/// Returns false if the user will not wait.
fn dump_gpus(job: &Job, triggers: &[(Member, File)], harvest: &Harvest) -> bool {
    for (member, pipe) in triggers {
        // If the driver has gone, the process is still asked for a core.
        let _ = (&*pipe).write_all(b"dump\n");
        member.send(Signal::CONT);
    }
    let members: Vec<_> = triggers.iter().map(|&(member, _)| member).collect();
    let mut written = harvest.gpu_bytes();
    wait_for_end(job, &members, GPU_PATIENCE, || mem::replace(&mut written, harvest.gpu_bytes()) != written)
}

/// The pipe on which this process's CUDA driver listens. Opening it fails at once if none does.
fn open_trigger(trigger: &Pattern, member: Member) -> Option<File> {
    let paths = trigger.for_process(member.pid).files(&member.folder()?);
    let mut pipes = paths.into_iter().filter(|path| path.metadata().is_ok_and(|file| file.file_type().is_fifo()));
    pipes.find_map(|path| OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(path).ok())
}

/// Waits until `members` have ended or nothing has happened for `patience`. Returns false if the user will not wait.
fn wait_for_end(job: &Job, members: &[Member], patience: Duration, mut progressed: impl FnMut() -> bool) -> bool {
    let mut last_progress = Instant::now();
    while members.iter().any(|member| member.is_alive()) && last_progress.elapsed() < patience {
        if job.was_cancelled() {
            return false;
        }
        if progressed() || members.iter().any(|member| member.is_dumping_core()) {
            last_progress = Instant::now();
        }
        sleep(Duration::from_millis(10));
    }
    true
}

/// Waits for the cores that processes which outlive the command are still writing.
pub fn wait_for_cores(job: &Job) {
    let dumping: Vec<_> = descendants().into_iter().filter(|member| member.is_dumping_core()).collect();
    wait_for_end(job, &dumping, HOST_PATIENCE, || false);
}
