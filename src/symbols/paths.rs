//! Paths of the machine that crashed, on the machine that reads the dump.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::dump::elf::{self, Elf};
use crate::dump::unpack::{self, UnpackOptions};
use crate::limits;

/// The folder that stands for the crashed machine's `/`, if one was given.
#[derive(Clone, Debug, Default)]
pub struct Sysroot(pub Option<PathBuf>);

impl Sysroot {
    /// The path inside the sysroot, and then the path itself.
    pub fn candidates(&self, path: &Path) -> Vec<PathBuf> {
        self.resolve(path).into_iter().chain([path.to_owned()]).collect()
    }

    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        resolve_inside(self.0.as_ref()?, path)
    }
}

/// Follows symbolic links as if `root` were `/`.
fn resolve_inside(root: &Path, path: &Path) -> Option<PathBuf> {
    const MOST_LINKS: usize = 40;
    let reversed =
        |path: &Path| -> Vec<OsString> { path.components().rev().map(|part| part.as_os_str().to_owned()).collect() };
    let (mut pending, mut inside, mut links) = (reversed(path), PathBuf::new(), 0);
    while let Some(part) = pending.pop() {
        match Path::new(&part).components().next()? {
            Component::RootDir => inside.clear(),
            Component::ParentDir => drop(inside.pop()),
            Component::Normal(name) => match fs::read_link(root.join(&inside).join(name)) {
                Ok(_) if links == MOST_LINKS => return None,
                Ok(target) => {
                    links += 1;
                    pending.extend(reversed(&target));
                }
                Err(_) => inside.push(name),
            },
            _ => {}
        }
    }
    Some(root.join(inside))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The path, and the names that a compressed copy would have.
pub fn and_compressed(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    ["", ".zst", ".gz", ".xz", ".lz4"].map(|suffix| with_suffix(path, suffix)).into_iter()
}

/// Opens a regular file that is ELF, compressed or not.
pub fn open_elf(path: &Path) -> Option<Elf> {
    unpack::peek(path, 4).ok().filter(|head| head == elf::MAGIC)?;
    let options = UnpackOptions { max_size: limits::UNPACKED_SIZE, progress: false };
    Elf::parse(unpack::load(unpack::open_regular(path).ok()?, path, options).ok()?.bytes)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
