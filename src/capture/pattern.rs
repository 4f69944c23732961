//! File names with `%` fields, as `kernel.core_pattern` and the GPU runtimes' variables give them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern(PathBuf);

impl Pattern {
    /// `None` where dumps go to a program or a socket, and not to a file.
    pub fn new(text: impl AsRef<OsStr>) -> Option<Self> {
        let text = text.as_ref();
        (!matches!(text.as_encoded_bytes(), [] | [b'|' | b'@', ..])).then(|| Self(text.into()))
    }

    pub fn is_relative(&self) -> bool {
        self.0.is_relative()
    }

    /// Whether two processes get different names.
    pub fn names_the_process(&self) -> bool {
        ["%p", "%P", "%i", "%I"].iter().any(|field| self.0.to_string_lossy().contains(field))
    }

    pub fn has_fields_in_folder(&self) -> bool {
        self.0.parent().is_some_and(|folder| folder.to_string_lossy().contains('%'))
    }

    pub fn for_process(&self, pid: u32) -> Self {
        Self(self.0.to_string_lossy().replace("%p", &pid.to_string()).into())
    }

    /// As a driver names a dump that it compresses.
    pub fn gzipped(&self) -> Self {
        Self(self.0.with_added_extension("gz"))
    }

    /// The folder that a process in `working_folder` writes to.
    pub fn folder(&self, working_folder: &Path) -> PathBuf {
        working_folder.join(self.0.parent().unwrap_or(Path::new("")))
    }

    pub fn matches(&self, name: &OsStr) -> bool {
        self.0.file_name().is_some_and(|pattern| matches(pattern.as_encoded_bytes(), name.as_encoded_bytes()))
    }

    /// What exists under this name for a process in `working_folder`.
    pub fn files(&self, working_folder: &Path) -> Vec<PathBuf> {
        self.0.iter().fold(vec![working_folder.to_owned()], |folders, part| {
            let inside = |folder: &PathBuf| -> Vec<_> {
                if !part.as_encoded_bytes().contains(&b'%') {
                    return Some(folder.join(part)).filter(|path| path.exists()).into_iter().collect();
                }
                let entries = fs::read_dir(folder).into_iter().flatten().flatten();
                let fits = |name: &OsStr| matches(part.as_encoded_bytes(), name.as_encoded_bytes());
                entries.filter(|entry| fits(&entry.file_name())).map(|entry| entry.path()).collect()
            };
            folders.iter().flat_map(inside).collect()
        })
    }
}

/// The value of `kernel.NAME`.
pub fn kernel_setting(name: &str) -> String {
    fs::read_to_string(Path::new("/proc/sys/kernel").join(name)).unwrap_or_default().trim_end_matches('\n').to_owned()
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        [] | [b'%'] => name.is_empty(),
        [b'%', field, rest @ ..] if *field != b'%' => {
            let is_number = b"pPiIugstcd".contains(field);
            let longest = name.iter().take_while(|byte| !is_number || byte.is_ascii_digit()).count();
            (usize::from(is_number)..=longest).any(|length| matches(rest, &name[length..]))
        }
        [b'%', byte, rest @ ..] | [byte, rest @ ..] => name.first() == Some(byte) && matches(rest, &name[1..]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_match_what_the_kernel_puts_there() {
        let fits = |pattern: &str, name: &str| Pattern::new(pattern).unwrap().matches(OsStr::new(name));
        assert!(fits("/var/crash/core.%e.%p", "core.python3.12.4711"));
        assert!(fits("100%%-%h", "100%-node7"));
        assert!(!fits("core.%p", "core.py"));
        assert!(!fits("core.%p", "core."));
        assert!(!fits("core", "core.1"));
        assert!(Pattern::new("|/usr/lib/systemd/systemd-coredump %P").is_none());
    }
}
