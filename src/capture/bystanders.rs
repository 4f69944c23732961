//! The programs that stand around a job's real work, and whose stacks tell nothing of it.

use super::procfs::{Member, Task};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "zsh", "busybox"];
const LAUNCHERS: [&str; 12] =
    ["make", "ninja", "ctest", "time", "xargs", "flock", "uv", "srun", "mpirun", "mpiexec", "torchrun", "pt_elastic"];
/// Launchers that end by sending themselves the signal that their child died of.
const RELAYS: [&str; 8] = ["timeout", "sudo", "strace", "ltrace", "unshare", "nsenter", "npm", "py-spy"];
const FILTERS: [&str; 18] = [
    "cat", "tee", "head", "tail", "grep", "sed", "awk", "gawk", "mawk", "cut", "tr", "sort", "uniq", "wc", "ts",
    "gzip", "xz", "zstd",
];

/// The processes to dump on a time-out. The job must still be running, so that the idle ones can be told.
pub fn worth_a_dump(members: &[Member]) -> Vec<Task> {
    let is_launcher =
        |member: &&Member| member.has_children && is_named(member.process, &[&SHELLS, &LAUNCHERS, &RELAYS]);
    let others = members.iter().filter(|member| !is_launcher(member)).map(|member| member.process);
    let (idle, working): (Vec<_>, Vec<_>) = others.partition(|&process| is_idle_filter(process));
    // Where there is nothing else, a filter is what hangs.
    if working.is_empty() { idle } else { working }
}

/// Whether a hang of that program is really one of the script that runs it.
pub fn is_script_tool(program: &str) -> bool {
    [&SHELLS[..], &FILTERS, &["sleep"]].concat().contains(&program)
}

pub fn is_relay(command: &str) -> bool {
    command.split(' ').next().and_then(|path| path.rsplit('/').next()).is_some_and(|name| RELAYS.contains(&name))
}

/// Whether it is a stage of a pipeline that only waits for the others.
fn is_idle_filter(process: Task) -> bool {
    process.status().state() == Some('S') && (is_named(process, &[&SHELLS, &FILTERS]) || is_resource_tracker(process))
}

/// Python's `multiprocessing` starts one beside the ranks, to clean up after them.
fn is_resource_tracker(process: Task) -> bool {
    let command = process.read("cmdline");
    command.split(|&byte| byte == 0).any(|word| word.starts_with(b"from multiprocessing.resource_tracker import"))
}

fn is_named(process: Task, lists: &[&[&str]]) -> bool {
    // A script has its own name, and its interpreter's file.
    let names = [process.status().name().to_owned(), process.program_name().unwrap_or_default()];
    names.iter().any(|name| lists.iter().any(|list| list.contains(&name.as_str())))
}
