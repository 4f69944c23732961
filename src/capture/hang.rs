//! Gets dumps out of a job that has run out of time, and then ends it.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::mem;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::faulthandler;
use super::harvest::Harvest;
use super::job::Job;
use super::pattern::Pattern;
use super::processes::{Member, descendants};

/// How long a driver may write nothing before its dump is given up.
const GPU_PATIENCE: Duration = Duration::from_secs(20);
/// How long a process may take to start on its core, or to die.
const HOST_PATIENCE: Duration = Duration::from_secs(3);

/// A process that should leave a core.
pub struct Asked {
    member: Member,
    name: String,
    /// As its core has it.
    pub pid: u32,
    pub answer: Answer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// It was gone, or the user would not wait.
    NotReached,
    /// It ended while its driver had the turn.
    DumpedGpu,
    Died,
    /// No signal was fatal to it, but its handler of SIGABRT ended it.
    Handled,
    Refused,
    Stuck,
}

impl Asked {
    fn new(member: Member) -> Option<Self> {
        Some(Self { member, name: member.name()?, pid: member.inner_pid(), answer: Answer::NotReached })
    }

    /// What to say if no core of it is found.
    pub fn why_no_core(&self) -> String {
        let why = match self.answer {
            Answer::NotReached => "it ended, or was killed, before its turn",
            Answer::DumpedGpu => {
                "it ended when asked for its GPU dump; see if it has skip_abort, or switches cores off"
            }
            Answer::Died => {
                "it took the signal, but none was found; see if it switches cores off (PR_SET_DUMPABLE, a core limit \
                 of its own, a change of user), and if it can write where kernel.core_pattern says"
            }
            Answer::Handled => "its handler of SIGABRT ended it; leave one of SIGQUIT, SIGXCPU and SIGSYS alone",
            Answer::Refused => {
                "it blocks, ignores or catches SIGABRT, SIGQUIT, SIGXCPU and SIGSYS; leave one of them alone"
            }
            Answer::Stuck => "it did not answer the signal, as when it is stuck in a driver or on a file system",
        };
        format!("process {} ({}) leaves no core: {why}", self.member.pid, self.name)
    }
}

pub fn dump_and_end(job: &Job, trigger: Option<&Pattern>, harvest: &Harvest) -> Vec<Asked> {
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
    let mut asked: Vec<_> = wanted.into_iter().filter(|member| member.is_alive()).filter_map(Asked::new).collect();

    // The driver aborts the process after its dump, which leaves a core. Of two with one name, one would be lost.
    let mut turns = triggers.chunks(if harvest.cores_share_a_name() { 1 } else { usize::MAX });
    let mut go_on = turns.all(|turn| dump_gpus(job, turn, harvest));
    // One at a time, since their cores may all have one name. Children go first, as they may die with their parent.
    for asked in asked.iter_mut().rev() {
        if !asked.member.is_alive() && triggers.iter().any(|&(member, _)| member == asked.member) {
            asked.answer = Answer::DumpedGpu;
        } else if go_on && asked.member.is_alive() {
            harvest.hold_cores();
            let answer = dump_core(job, asked.member);
            (go_on, asked.answer) = (answer.is_some(), answer.unwrap_or(Answer::NotReached));
        }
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
    asked
}

/// Returns `None` if the user will not wait.
fn dump_core(job: &Job, member: Member) -> Option<Answer> {
    // A handler could exit, block or raise the signal again, and the core would not show the hang.
    let is_fatal = |&signal: &Signal| member.takes(signal) && !member.catches(signal);
    let fatal = [Signal::ABORT, Signal::QUIT, Signal::XCPU, Signal::SYS].into_iter().find(is_fatal);
    let (signal, if_ended, if_alive) = match fatal {
        Some(signal) => (signal, Answer::Died, Answer::Stuck),
        None if member.takes(Signal::ABORT) => (Signal::ABORT, Answer::Handled, Answer::Refused),
        None => return Some(Answer::Refused),
    };
    fatal.into_iter().for_each(|fatal| faulthandler::print_stacks(member, fatal));
    member.send_to_first_thread(signal);
    member.send(Signal::CONT);
    wait_for_end(job, &[member], HOST_PATIENCE, || false).then(|| if member.is_alive() { if_alive } else { if_ended })
}

/// Returns false if the user will not wait.
fn dump_gpus(job: &Job, triggers: &[(Member, File)], harvest: &Harvest) -> bool {
    harvest.hold_cores();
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
