//! Tells a SIGKILL for lack of memory from any other, by the kernel's counts of such kills.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A large process takes a while to end after it is killed.
const LONGEST_EXIT: Duration = Duration::from_secs(60);

pub struct OutOfMemory {
    /// Our control group's count, or else the whole machine's.
    counter: PathBuf,
    is_ours: bool,
    claimed: u64,
    last_rise: (u64, Instant),
}

impl OutOfMemory {
    pub fn watch() -> Self {
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let own = groups.lines().flat_map(counters).find(|counter| kills(counter).is_some());
        let (is_ours, counter) = (own.is_some(), own.unwrap_or("/proc/vmstat".into()));
        let claimed = kills(&counter).unwrap_or(0);
        Self { counter, is_ours, claimed, last_rise: (claimed, Instant::now()) }
    }

    /// Forgets kills that no death in the job has followed.
    pub fn look(&mut self) {
        match (kills(&self.counter).unwrap_or(0), self.last_rise) {
            (count, (last, _)) if count > last => self.last_rise = (count, Instant::now()),
            (_, (last, time)) if time.elapsed() > LONGEST_EXIT => self.claimed = last,
            _ => {}
        }
    }

    /// Whether a process that has just died of SIGKILL is likely to be such a kill. The machine's count is too weak
    /// a sign to make a crash of a death that would not be one anyway.
    pub fn claim_kill(&mut self, counts_anyway: bool) -> bool {
        self.look();
        let is_likely = (self.is_ours || counts_anyway) && self.claimed < self.last_rise.0;
        self.claimed += u64::from(is_likely);
        is_likely
    }
}

/// Where a line of `/proc/self/cgroup` may have its count. A container often has its own group as the root.
fn counters(line: &str) -> Vec<PathBuf> {
    let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => ("/sys/fs/cgroup", "memory.events", group),
        [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.oom_control", group),
        _ => return Vec::new(),
    };
    vec![format!("{root}{group}/{file}").into(), Path::new(root).join(file)]
}

fn kills(counter: &Path) -> Option<u64> {
    fs::read_to_string(counter).ok()?.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}
