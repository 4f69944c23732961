//! Finds the files under some paths, and tells by content what each one is.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::{Unreadable, saved};
use crate::bytes::{Fields, text};
use crate::dump::{self, elf, unpack};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A host core, or a file that should have been one or holds one.
    Core,
    GpuDump,
    /// JSON that may be a saved report.
    Json,
    /// It is read with its GPU dump.
    Record,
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
        let real_root = match fs::canonicalize(root) {
            Err(_) if root.is_symlink() => {
                unreadable.push(broken_link(root));
                continue;
            }
            found => found.map_err(|error| Error::io(root, &error))?,
        };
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
    for link in links {
        match fs::canonicalize(&link) {
            Ok(target) if target.is_file() && !seen.contains(&target) => files.push(link),
            Err(_) if is_named_like_dump(&link) || is_named_like_report(&link) => unreadable.push(broken_link(&link)),
            _ => {}
        }
    }
    files.sort();
    files.dedup();
    // Nor must a hard link. Some file systems make up inode numbers, so only those of linked files are trusted.
    let mut linked = HashSet::new();
    files.retain(|path| {
        path.metadata().map_or(true, |file| file.nlink() < 2 || linked.insert((file.dev(), file.ino())))
    });
    Ok((files, unreadable))
}

fn broken_link(link: &Path) -> Unreadable {
    Unreadable::new(link, "is a link to a file that is not there; copy that file too, or remove the link")
}

/// A pipe has none, and stands for itself.
pub fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// A device, a socket or a named pipe, none of which is opened.
pub fn is_special(path: &Path) -> bool {
    !is_stream(path) && path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// Whether a batch of `paths` would take this file for a saved report.
pub fn is_saved_report_in(file: &Path, paths: &[PathBuf]) -> bool {
    let real = real_path(file);
    real.is_file() && content_of(file) == Content::Json && paths.iter().any(|path| real.starts_with(real_path(path)))
}

pub fn content_of(path: &Path) -> Content {
    const HEAD: usize = 4096;
    let head = match unpack::peek(path, HEAD as u64) {
        // Cores are private to their owner, so this may well be one. Opening it will say what is wrong.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Content::Core,
        head => head.unwrap_or_default(),
    };
    match () {
        () if dump::starts_like_gpu_dump(&head) => Content::GpuDump,
        () if dump::starts_like_dump(&head) => Content::Core,
        () if head.starts_with(&dump::record::format::MAGIC) => Content::Record,
        () if saved::may_be_report(&head) => Content::Json,
        () if is_named_like_report(path) && saved::may_be_wreck(&head, head.len() < HEAD) => Content::Json,
        // A program may be called `core`.
        () if is_named_like_dump(path) && !head.starts_with(elf::MAGIC) => Content::Core,
        () if is_archive_of_dumps(path, &head) => Content::Core,
        () => Content::Other,
    }
}

/// Passing over one would say that nothing has crashed. Opening it says to extract it.
fn is_archive_of_dumps(path: &Path, head: &[u8]) -> bool {
    const SEARCHED: u64 = 16 << 20;
    const TAR_BLOCK: usize = 512;
    let is_dump =
        |name: Option<&[u8]>| name.is_some_and(|name| !name.ends_with(b"/") && is_named_like_dump(text(name).as_ref()));
    let content =
        if dump::starts_like_archive(head) { unpack::peek(path, SEARCHED).unwrap_or_default() } else { Vec::new() };
    let zip_name = |at: usize| content.get(at + 30..)?.get(..content.u16_at(at + 26)?.into());
    content.chunks_exact(TAR_BLOCK).any(dump::starts_like_dump)
        || memchr::memmem::find_iter(&content, dump::ZIP_ENTRY).any(|at| is_dump(zip_name(at)))
}

/// The name that a file had before it was compressed.
fn unpacked_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".zst", ".gz", ".xz", ".lz4"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name).to_owned()
}

fn is_named_like_report(path: &Path) -> bool {
    unpacked_name(path).to_ascii_lowercase().ends_with(".json")
}

/// `core.1234` is, and `core.py` and `core.1234.log` are not.
pub fn is_named_like_dump(path: &Path) -> bool {
    let name = unpacked_name(path);
    let words: Vec<_> = name.split(['.', '-', '_']).collect();
    let last = words[words.len() - 1];
    let numbered = last == "gpu" || !last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit());
    name == "core"
        || [".core", ".coredump", ".gpucore", ".nvcudmp"]
            .iter()
            .any(|suffix| name.trim_end_matches(".gpu").ends_with(suffix))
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
        // ROCm's runtime adds `.gpu` to the core's name.
        for name in ["core.gpu", "core.12.gpu", "app.12.core.gpu", "app.core.gpu.zst", "gpucore.12.gpu"] {
            assert!(is_named_like_dump(Path::new(name)), "{name}");
        }
        for name in ["Dockerfile.gpu", "core.py", "core.12.log", "score.1", "libcore.so.1", "core.", "core.tar.gz", ""]
        {
            assert!(!is_named_like_dump(Path::new(name)), "{name}");
        }
    }
}
