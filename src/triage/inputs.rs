//! Finds the files under some paths, and tells by content what each one is.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Unreadable, saved};
use crate::dump::{self, elf, unpack};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A host core, or a file that should have been one.
    Core,
    GpuDump,
    /// JSON that may be a saved report.
    Json,
    Other,
}

/// Standard input, or a pipe such as the shell's `<(…)`. A named one may have no writer, and is never opened.
pub fn is_stream(path: &Path) -> bool {
    path == "-" || path.exists() && fs::canonicalize(path).is_err()
}

/// Every regular file under `paths` that is not `excluded`, once, and the folders that could not be listed.
pub fn walk<'a>(
    paths: &[PathBuf],
    excluded: impl Iterator<Item = &'a PathBuf>,
) -> Result<(Vec<PathBuf>, Vec<Unreadable>)> {
    let mut seen: HashSet<_> = excluded.filter_map(|path| fs::canonicalize(path).ok()).collect();
    let (mut files, mut links, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
    for root in paths.iter().filter(|path| !is_stream(path)) {
        let real_root = fs::canonicalize(root).map_err(|error| Error::io(root, &error))?;
        if !real_root.is_dir() {
            if root.is_symlink() {
                links.push(root.clone());
            } else if real_root.is_file() && seen.insert(real_root) {
                files.push(root.clone());
            }
            continue;
        }
        for entry in WalkDir::new(root) {
            match entry {
                Ok(entry) if entry.file_type().is_symlink() => links.push(entry.into_path()),
                Ok(entry) if entry.file_type().is_file() && seen.insert(real_root.join(entry.relative_path())) => {
                    files.push(entry.into_path());
                }
                Ok(_) => {}
                Err(error) => {
                    let why = error.io_error().map_or(error.to_string(), |why| Error::io(root, why).problem().into());
                    unreadable.push(Unreadable::new(error.path().unwrap_or(root), why));
                }
            }
        }
    }
    // A link such as `latest` must not count its dump a second time.
    files.extend(links.into_iter().filter(|link| match fs::canonicalize(link) {
        Ok(target) => target.is_file() && !seen.contains(&target),
        Err(_) => is_named_like_dump(link),
    }));
    files.sort();
    files.dedup();
    // Nor must a hard link. Some file systems make up inode numbers, so only those of linked files are trusted.
    let mut linked = HashSet::new();
    files.retain(|path| {
        path.metadata().map_or(true, |file| file.nlink() < 2 || linked.insert((file.dev(), file.ino())))
    });
    Ok((files, unreadable))
}

pub fn content_of(path: &Path) -> Content {
    let head = unpack::peek(path, 4096).unwrap_or_default();
    match () {
        () if dump::starts_like_gpu_dump(&head) => Content::GpuDump,
        () if dump::starts_like_dump(&head) => Content::Core,
        () if saved::may_be_report(&head) => Content::Json,
        // A program may be called `core`.
        () if is_named_like_dump(path) && !head.starts_with(elf::MAGIC) => Content::Core,
        () => Content::Other,
    }
}

/// `core.1234` is, and `core.py` and `core.1234.log` are not.
pub fn is_named_like_dump(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = [".zst", ".gz", ".xz", ".lz4"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    let words: Vec<_> = name.split(['.', '-', '_']).collect();
    let last = words[words.len() - 1];
    let numbered = last == "gpu" || !last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit());
    name == "core"
        || [".core", ".coredump", ".gpucore", ".nvcudmp"].iter().any(|suffix| name.ends_with(suffix))
        || numbered
            && (matches!(words[0], "core" | "gpucore") || words.contains(&"coredump") || words.contains(&"nvcudmp"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dumps_names_are_told_from_source_files() {
        let systemd = "core.python3.1000.5f3c.812.1700000000.zst";
        for name in ["core", "core.12", systemd, "a.core.gz", "x.nvcudmp", "gpucore.7", "cuda_coredump_node.7.99"] {
            assert!(is_named_like_dump(Path::new(name)), "{name}");
        }
        for name in ["core.py", "core.12.log", "score.1", "libcore.so.1", "core.", "core.tar.gz", ""] {
            assert!(!is_named_like_dump(Path::new(name)), "{name}");
        }
    }
}
