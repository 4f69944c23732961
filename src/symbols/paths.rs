//! Paths of the machine that crashed, on the machine that reads the dump.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::Refusal;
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

const COMPRESSED_SUFFIXES: [&str; 4] = [".zst", ".gz", ".xz", ".lz4"];

/// The path, and the names that a compressed copy would have.
pub fn and_compressed(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    [path.to_owned()].into_iter().chain(COMPRESSED_SUFFIXES.map(|suffix| with_suffix(path, suffix)))
}

pub fn has_compressed_name(path: &Path) -> bool {
    COMPRESSED_SUFFIXES.iter().any(|suffix| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()))
}

/// Opens a regular file that is ELF, compressed or not.
pub fn open_elf(path: &Path) -> Result<Elf, Refusal> {
    if !look_up(path)?.is_file() {
        return Err(Refusal::NotAFile);
    }
    if unpack::peek(path, 4)? != elf::MAGIC {
        return Err(Refusal::NotElf);
    }
    let options = UnpackOptions { max_size: limits::UNPACKED_SIZE, progress: false };
    let unpacked = unpack::load(unpack::open_regular(path)?, path, options);
    let unpacked = unpacked.map_err(|error| Refusal::Unreadable(error.problem().to_owned()))?;
    Elf::parse(unpacked.bytes).ok_or(Refusal::NotElf)
}

pub fn look_up(path: &Path) -> Result<fs::Metadata, Refusal> {
    fs::metadata(path).map_err(|error| match error.into() {
        Refusal::Unreadable(cause) => Refusal::Unreachable(cause),
        other => other,
    })
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Absent,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
