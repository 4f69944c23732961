//! The dumps that GPU drivers write for this job: where they are, and whether one is still being written.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::environment::{DUMP_NAMES, TRIGGER, Variables};
use super::folder::{Folder, size_of_file};
use super::pattern::{Pattern, kernel_setting};
use super::procfs::{Task, descendants};

/// ROCm's runtime took the first before it had a variable. It takes the second if the program that is to get cores is missing.
const FIXED_NAMES: [&str; 2] = ["gpucore.%p", "gpucore.%p.gpu"];
/// A driver that compresses its dump may write nothing for a long time.
const WRITING_PATIENCE: Duration = Duration::from_secs(120);

pub struct GpuDumps<'a> {
    folder: &'a Folder,
    /// The names that are not ours, each with the working folder that it starts from.
    other_names: BTreeSet<(Pattern, PathBuf)>,
    /// The PIDs that the job has had. It is `None` where they cannot all be seen.
    pids: Option<HashSet<u32>>,
}

impl<'a> GpuDumps<'a> {
    pub fn new(folder: &'a Folder, variables: &Variables, sees_every_process: bool) -> Self {
        let mut dumps = Self { folder, other_names: BTreeSet::new(), pids: sees_every_process.then(HashSet::new) };
        let names = DUMP_NAMES.iter().filter_map(|name| variables.get(name));
        dumps.add_names(names, Path::new(""));
        dumps.add_defaults(variables.get(DUMP_NAMES[1]), Path::new(""));
        dumps
    }

    /// The names that ROCm's runtime may choose by itself, when its variable has this value.
    fn add_defaults(&mut self, variable: Option<&OsStr>, working_folder: &Path) {
        let after_core = variable.is_none_or(OsStr::is_empty).then(|| name_after_core(&kernel_setting("core_pattern")));
        self.add_names(FIXED_NAMES.into_iter().chain(after_core.as_deref()), working_folder);
    }

    /// Returns whether any of them is not ours.
    fn add_names(&mut self, names: impl Iterator<Item = impl AsRef<OsStr>>, working_folder: &Path) -> bool {
        let others = names.filter(|name| !self.folder.is_gpu_dump(Path::new(name)));
        let patterns: Vec<_> = others.filter_map(Pattern::new).flat_map(|name| [name.gzipped(), name]).collect();
        for pattern in &patterns {
            let start = if pattern.is_relative() { working_folder } else { Path::new("") };
            self.other_names.insert((pattern.clone(), start.to_owned()));
        }
        !patterns.is_empty()
    }

    pub fn on_start(&mut self, process: Task) {
        self.pids.iter_mut().for_each(|pids| pids.extend([process.0]));
    }

    /// Learns where this process's driver writes. Returns whether that is under another name than ours.
    pub fn learn_from(&mut self, process: Task) -> bool {
        self.on_start(Task(process.status().inner_id()));
        let (environment, own) = (process.environment(), Task::own().folder().unwrap_or_default());
        let folder = process.folder().unwrap_or_default();
        let folder = folder.strip_prefix(own).unwrap_or(&folder);
        self.add_defaults(environment.get(DUMP_NAMES[1]).as_deref(), folder);
        self.add_names(DUMP_NAMES.iter().filter_map(|name| environment.get(name)), folder)
    }

    fn is_dump(&self, path: &Path) -> bool {
        let is_named = |name| self.other_names.iter().any(|(pattern, _)| pattern.matches(name));
        self.folder.is_gpu_dump(path) || path.file_name().is_some_and(is_named)
    }

    pub fn is_writing(&self, process: Task) -> bool {
        process.open_files().any(|path| self.is_dump(&path))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let under = |(pattern, folder): &(Pattern, PathBuf)| {
            let mut files = pattern.files(&Path::new(".").join(folder));
            files.retain(|path| self.folder.is_new(path) && (!pattern.names_the_process() || self.is_of_job(path)));
            files.into_iter().map(|path| path.strip_prefix(".").map(Path::to_owned).unwrap_or(path))
        };
        self.folder.gpu_dumps().map(|(path, _)| path).chain(self.other_names.iter().flat_map(under)).collect()
    }

    /// A name that the user chose may not tell whose dump it is.
    pub fn may_have_one_of(&self, pid: u32, since: SystemTime) -> bool {
        let is_recent = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).is_ok_and(|it| it >= since);
        self.folder.gpu_dumps().any(|(_, owner)| owner == Some(pid))
            || self.files().iter().any(|path| !self.folder.is_gpu_dump(path) && is_recent(path))
    }

    /// Other jobs may use the same pattern.
    fn is_of_job(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        let mut numbers = path.split(|letter: char| !letter.is_ascii_digit()).filter_map(|word| word.parse().ok());
        self.pids.as_ref().is_none_or(|pids| numbers.any(|number| pids.contains(&number)))
    }

    /// Whether some process of the job has a dump open, and has not been silent for too long.
    pub fn are_being_written(&self, progress: &mut Progress) -> bool {
        let is_open = descendants().iter().any(|member| self.is_writing(member.process));
        is_open && progress.silence(self) < WRITING_PATIENCE
    }
}

/// ROCm's runtime names its dump after the kernel's pattern for cores, without the fields that it does not know.
fn name_after_core(core_pattern: &str) -> String {
    let (mut name, mut letters) = (String::new(), core_pattern.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '%' => {
                name.extend(letters.next().filter(|&field| "%piteh".contains(field)).iter().flat_map(|&it| ['%', it]))
            }
            _ => name.push(letter),
        }
    }
    name + ".gpu"
}

/// When the dumps last grew.
pub struct Progress {
    size: u64,
    since: Instant,
}

impl Progress {
    pub fn start() -> Self {
        Self { size: 0, since: Instant::now() }
    }

    pub fn silence(&mut self, dumps: &GpuDumps<'_>) -> Duration {
        let size = dumps.files().iter().map(|path| size_of_file(path)).sum();
        if size != self.size {
            *self = Self { size, since: Instant::now() };
        }
        self.since.elapsed()
    }
}

/// The pipe on which this process's CUDA driver listens. Opening it fails at once if none does.
pub fn open_trigger(process: Task, variables: &Variables) -> Option<File> {
    let name = process.environment().get(TRIGGER).or_else(|| variables.get(TRIGGER).map(OsStr::to_owned));
    let paths = Pattern::new(name?)?.for_process(process.status().inner_id()).files(&process.folder()?);
    let mut pipes = paths.into_iter().filter(|path| path.metadata().is_ok_and(|file| file.file_type().is_fifo()));
    pipes.find_map(|path| OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(path).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rocms_name_has_only_the_fields_that_its_runtime_fills() {
        assert_eq!(name_after_core("core"), "core.gpu");
        assert_eq!(name_after_core("/var/crash/%e.%p.%h.%t.%i"), "/var/crash/%e.%p.%h.%t.%i.gpu");
        assert_eq!(name_after_core("core.%P.%u-100%%s%"), "core..-100%%s.gpu");
    }
}
