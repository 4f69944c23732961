//! Switches dumps on for the command alone, and finds out where they will go.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use rustix::fs::{Access, access};
use rustix::process::{Resource, getrlimit, setrlimit};

use super::pattern::Pattern;

const LIGHT: &str =
    "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory";

/// The variables that the command gets. One that the user has set keeps its value.
pub struct Variables(pub Vec<(&'static str, OsString)>);

impl Variables {
    /// Dumps' paths start with `stem`. With `pipes`, a folder, dumps can be asked for.
    pub fn new(stem: &Path, full: bool, pipes: Option<&Path>) -> Self {
        let mut wanted: Vec<(_, OsString)> = vec![
            ("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1".into()),
            ("CUDA_COREDUMP_FILE", stem.with_added_extension("%p.%h.nvcudmp").into()),
            ("HSA_COREDUMP_PATTERN", stem.with_added_extension("%p.gpucore").into()),
            // Without it, an AMD dump does not say which workgroup a wave belongs to.
            ("HSA_ENABLE_DEBUG", "1".into()),
        ];
        if !full && env::var_os("CUDA_ENABLE_LIGHTWEIGHT_COREDUMP").is_none() {
            wanted.push(("CUDA_COREDUMP_GENERATION_FLAGS", LIGHT.into()));
        }
        if let Some(folder) = pipes {
            wanted.push(("CUDA_ENABLE_USER_TRIGGERED_COREDUMP", "1".into()));
            wanted.push(("CUDA_COREDUMP_PIPE", folder.join("trigger.%p").into()));
        }
        Self(wanted.into_iter().map(|(name, value)| (name, env::var_os(name).unwrap_or(value))).collect())
    }

    pub fn pattern(&self, variable: &str) -> Option<Pattern> {
        Pattern::new(&self.0.iter().find(|(name, _)| *name == variable)?.1)
    }

    /// Older ROCm runtimes know no variable, and use a name of their own.
    pub fn gpu_dumps(&self) -> Vec<Pattern> {
        let chosen = ["CUDA_COREDUMP_FILE", "HSA_COREDUMP_PATTERN"].map(|variable| self.pattern(variable));
        chosen.into_iter().chain([Pattern::new("gpucore.%p")]).flatten().collect()
    }
}

/// What the kernel does with cores.
pub struct Kernel {
    core_pattern: String,
    hard_limit: Option<u64>,
}

impl Kernel {
    /// Raises this process's core limit, which the command inherits, as far as it may go.
    pub fn allow_cores() -> Self {
        let mut limit = getrlimit(Resource::Core);
        limit.current = limit.maximum;
        setrlimit(Resource::Core, limit).expect("a soft limit may rise to the hard one");
        let setting = |name: &str| fs::read_to_string(Path::new("/proc/sys/kernel").join(name)).unwrap_or_default();
        let mut core_pattern = setting("core_pattern").trim_end_matches('\n').to_owned();
        if setting("core_uses_pid").trim() == "1"
            && !core_pattern.contains("%p")
            && !core_pattern.starts_with(['|', '@'])
        {
            core_pattern.push_str(".%p");
        }
        Self { core_pattern, hard_limit: limit.maximum }
    }

    pub fn cores(&self) -> Option<Pattern> {
        Pattern::new(&self.core_pattern)
    }

    /// Why no core can be found here, if a setting is the reason, and what to do.
    pub fn obstacle(&self) -> Option<String> {
        let pattern = &self.core_pattern;
        let handler = pattern.split(' ').next().unwrap_or_default().trim_start_matches(['|', '@']);
        let plain_files = "have root run `sysctl kernel.core_pattern=core.%p` (for a container, on its host)";
        Some(match self.cores() {
            Some(_) if self.hard_limit == Some(0) => {
                "the hard limit on core size is 0; raise it with `ulimit -Hc unlimited` as root, or Docker's `--ulimit core=-1`"
                    .to_owned()
            }
            Some(cores) => {
                // A folder whose name has fields is known only at the crash.
                let folder = Some(cores.folder(&env::current_dir().ok()?)).filter(|_| !cores.has_fields_in_folder())?;
                let why = access(&folder, Access::WRITE_OK).err()?.kind();
                let cure = if cores.is_relative() { "run in a folder that you can write to" } else { plain_files };
                format!("kernel.core_pattern sends cores to {}, which cannot take them ({why}); {cure}", folder.display())
            }
            None if handler.contains("systemd") => format!(
                "kernel.core_pattern sends cores to systemd; get one with `coredumpctl dump PID --output core`, or {plain_files}"
            ),
            None if handler.contains("apport") => format!(
                "kernel.core_pattern sends cores to Apport; run `cudacore batch /var/lib/apport/coredump`, or {plain_files}"
            ),
            None if handler.is_empty() => format!("kernel.core_pattern is empty, so no core is written; {plain_files}"),
            None => format!("kernel.core_pattern sends cores to {handler}; get them from there, or {plain_files}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_that_cores_go_to_has_its_cure() {
        let obstacle = |pattern: &str, hard_limit| Kernel { core_pattern: pattern.to_owned(), hard_limit }.obstacle();
        for (pattern, hard_limit, cure) in [
            ("|/usr/lib/systemd/systemd-coredump %P %u", None, "coredumpctl dump"),
            ("@/run/systemd/coredump", None, "coredumpctl dump"),
            ("|/usr/share/apport/apport -p%p", None, "/var/lib/apport/coredump"),
            ("|/wsl-capture-crash %t", None, "to /wsl-capture-crash; "),
            ("", None, "is empty"),
            ("core", Some(0), "ulimit -Hc"),
            ("/no/such/folder/core.%p", None, "to /no/such/folder, which cannot take them"),
        ] {
            assert!(obstacle(pattern, hard_limit).unwrap().contains(cure), "{pattern}");
        }
        assert_eq!(obstacle("/var/crash/%u/core.%p", None), None);
        assert_eq!(obstacle(env::temp_dir().join("core.%p").to_str().unwrap(), None), None);
    }
}
