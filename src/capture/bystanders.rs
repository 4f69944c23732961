//! The programs that stand around a job's real work, and whose stacks tell nothing of it.

use std::collections::BTreeMap;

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
const SYSTEM_FOLDERS: [&str; 3] = ["/bin", "/usr/bin", "/usr/lib"];

/// The processes to dump on a time-out. The job must still be running, so that the idle ones can be told.
pub fn worth_a_dump(members: &[Member]) -> Vec<Task> {
    let is_launcher =
        |member: &&Member| member.has_children && is_named(member.process, &[&SHELLS, &LAUNCHERS, &RELAYS]);
    let others = members.iter().filter(|member| !is_launcher(member)).map(|member| member.process);
    let (idle, working): (Vec<_>, Vec<_>) = others.partition(|&process| is_idle_filter(process));
    // Where nothing else works, a filter may be what hangs.
    let only_sleeps = working.iter().all(|&process| is_system_tool(process, &[&["sleep"]]));
    if only_sleeps { [working, idle].concat() } else { working }
}

/// A shell script that hangs in the shell itself, or in tools such as `sleep`.
pub struct Script {
    pub shell: Task,
    /// Those tools' command lines.
    pub waits_for: Vec<String>,
}

/// Takes the shells and their tools out of `hung`.
pub fn stuck_scripts(hung: &mut Vec<Task>) -> Vec<Script> {
    let mut scripts = BTreeMap::<Task, Vec<String>>::new();
    hung.retain(|&process| {
        let parent = process.status().parent().filter(|&parent| is_shell(parent));
        if let Some(shell) = parent.filter(|_| is_system_tool(process, &[&FILTERS, &["sleep"]])) {
            scripts.entry(shell).or_default().push(process.command());
        } else if is_shell(process) {
            scripts.entry(process).or_default();
        } else {
            return true;
        }
        false
    });
    scripts.into_iter().map(|(shell, waits_for)| Script { shell, waits_for }).collect()
}

fn is_shell(process: Task) -> bool {
    process.program_name().is_some_and(|name| SHELLS.contains(&name.as_str()))
}

/// The user's own program may be called `sort` too.
fn is_system_tool(process: Task, lists: &[&[&str]]) -> bool {
    let is_installed = process.program().is_some_and(|path| SYSTEM_FOLDERS.iter().any(|it| path.starts_with(it)));
    is_installed && is_named(process, lists)
}

pub fn is_relay(command: &str) -> bool {
    command.split(' ').next().and_then(|path| path.rsplit('/').next()).is_some_and(|name| RELAYS.contains(&name))
}

/// Whether it is a stage of a pipeline that only waits for the others.
fn is_idle_filter(process: Task) -> bool {
    process.status().state() == Some('S')
        && (is_shell(process) || is_system_tool(process, &[&FILTERS]) || is_resource_tracker(process))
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
