//! Where tracing is forbidden, the kernel's cores stand in for snapshots.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use rustix::fs::{Access, access};
use walkdir::WalkDir;

use super::environment::MARK;
use super::folder::{Folder, create_private};
use super::pattern::{Pattern, kernel_setting};
use super::procfs::Task;
use crate::address::Address;
use crate::bytes::Bytes;
use crate::dump::linux::Auxiliary;
use crate::dump::unpack;
use crate::dump::{Dump, memory::MemoryMap};

/// The environment lies within this distance below the program's name on the first stack.
const ENVIRONMENT_SIZE: u64 = 2 << 20;
const PLAIN_FILES: &str = "have root run `sysctl kernel.core_pattern=core.%p` (for a container, on its host)";

pub struct KernelCores<'a> {
    folder: &'a Folder,
    pattern: Pattern,
    /// Each core that has been moved to the dump folder, with its PID.
    pub taken: Vec<(PathBuf, u32)>,
}

impl<'a> KernelCores<'a> {
    /// Lets the command dump core, or says why it cannot and what to do.
    pub fn allow(command: Task, folder: &'a Folder) -> Result<Self, String> {
        let pattern = usable(&core_pattern(), command.limit_cores(u64::MAX))?;
        let cores = Self { folder, pattern, taken: Vec::new() };
        if let Some(file) = cores.share_a_name().then(|| cores.files(&[]).pop_first()).flatten() {
            command.forbid_core();
            return Err(format!("a core could overwrite {}; move that away, or {PLAIN_FILES}", file.display()));
        }
        Ok(cores)
    }

    pub fn share_a_name(&self) -> bool {
        !self.pattern.names_the_process()
    }

    /// The files of that name in `folders`, or with none, anywhere below our working folder.
    fn files(&self, folders: &[PathBuf]) -> BTreeSet<PathBuf> {
        let depth = if self.pattern.is_relative() && folders.is_empty() { usize::MAX } else { 0 };
        let tree = WalkDir::new(".").max_depth(depth).same_file_system(true).into_iter().flatten();
        let tree = tree.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path);
        let files = tree.chain(folders.iter().cloned()).flat_map(|folder| self.pattern.files(&folder));
        files.filter(|path| !path.is_dir()).collect()
    }

    /// Moves this job's cores to the dump folder. `pids` are processes that may lack our mark.
    pub fn take(&mut self, folders: &[PathBuf], pids: &[Task]) {
        for path in self.files(folders).into_iter().filter(|path| self.folder.is_new(path)) {
            let Some(pid) = self.owner(&path, pids).filter(|_| self.folder.has_tag(&path).is_none()) else { continue };
            let target = self.folder.core_name(pid);
            let is_moved = fs::rename(&path, &target).or_else(|_| move_by_copy(&path, &target)).is_ok();
            if self.taken.iter().all(|(earlier, _)| *earlier != path) {
                self.taken.push((if is_moved { target } else { path }, pid));
            }
        }
    }

    /// The core's PID, if its process was one of the job's. Other jobs' cores can land in the same folder.
    fn owner(&self, path: &Path, pids: &[Task]) -> Option<u32> {
        let bytes = Bytes::map(&unpack::open_regular(path).ok()?).ok()?;
        let dump = Dump::parse(path, bytes.into()).ok()?;
        let (host, memory) = (dump.host?, MemoryMap::new(dump.regions));
        let mark = format!("{MARK}={}\0", self.folder.tag().display());
        let marked = host.auxiliary(Auxiliary::ExecutableName).and_then(|name| {
            let stack = memory.region_at(Address(name))?.start.0.max(name.saturating_sub(ENVIRONMENT_SIZE));
            memchr::memmem::find(memory.saved_from(Address(stack))?, mark.as_bytes())
        });
        let was_seen = [host.pid, host.parent_pid].into_iter().flatten().any(|pid| pids.contains(&Task(pid)));
        host.pid.filter(|_| marked.is_some() || was_seen)
    }
}

fn core_pattern() -> String {
    let pattern = kernel_setting("core_pattern");
    let adds_pid =
        kernel_setting("core_uses_pid") == "1" && !pattern.contains("%p") && !pattern.starts_with(['|', '@']);
    if adds_pid { pattern + ".%p" } else { pattern }
}

fn usable(pattern: &str, limit: u64) -> Result<Pattern, String> {
    let handler = pattern.split(' ').next().unwrap_or_default().trim_start_matches(['|', '@']);
    let sent = |to: &str, cure: &str| format!("kernel.core_pattern sends cores to {to}; {cure}, or {PLAIN_FILES}");
    let cores = Pattern::new(pattern).ok_or_else(|| match handler {
        "" => format!("kernel.core_pattern is empty, so no core is written; {PLAIN_FILES}"),
        _ if handler.contains("systemd") => sent("systemd", "get one with `coredumpctl dump PID --output core`"),
        _ if handler.contains("apport") => sent("Apport", "run `cudacore batch /var/lib/apport/coredump`"),
        _ => sent(handler, "get them from there"),
    })?;
    if limit == 0 {
        let cure = "raise it with `ulimit -Hc unlimited` as root, or Docker's `--ulimit core=-1`";
        return Err(format!("the hard limit on core size is 0; {cure}"));
    }
    // A folder whose name has fields is known only at the crash.
    let folder = cores.folder(&env::current_dir().unwrap_or_default());
    match access(&folder, Access::WRITE_OK) {
        Err(error) if !cores.has_fields_in_folder() => {
            Err(sent(&format!("{}, which cannot take them ({})", folder.display(), error.kind()), "change that"))
        }
        _ => Ok(cores),
    }
}

fn move_by_copy(source: &Path, target: &Path) -> io::Result<()> {
    let (mut core, mut copy) = (File::open(source)?, create_private(target)?);
    let moved = io::copy(&mut core, &mut copy).and_then(|_| fs::remove_file(source));
    moved.inspect_err(|_| drop(fs::remove_file(target)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_that_cores_go_to_has_its_cure() {
        for (pattern, limit, cure) in [
            ("|/usr/lib/systemd/systemd-coredump %P %u", u64::MAX, "coredumpctl dump"),
            ("@/run/systemd/coredump", u64::MAX, "coredumpctl dump"),
            ("|/usr/share/apport/apport -p%p", u64::MAX, "/var/lib/apport/coredump"),
            ("|/wsl-capture-crash %t", u64::MAX, "to /wsl-capture-crash; "),
            ("", u64::MAX, "is empty"),
            ("core", 0, "ulimit -Hc"),
            ("/no/such/folder/core.%p", u64::MAX, "to /no/such/folder, which cannot take them"),
        ] {
            assert!(usable(pattern, limit).unwrap_err().contains(cure), "{pattern}");
        }
        assert!(usable("/var/crash/%u/core.%p", u64::MAX).is_ok());
        assert!(usable(env::temp_dir().join("core.%p").to_str().unwrap(), u64::MAX).is_ok());
    }
}
