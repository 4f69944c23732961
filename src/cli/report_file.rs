//! A file that `--output` names. It is replaced whole or not at all, and only if it holds a report of ours.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, XattrFlags, access, fsetxattr, getxattr};
use rustix::process::{Resource, getrlimit};
use sha2::{Digest, Sha256};

use crate::bytes::document;
use crate::dump::unpack::{self, UnpackOptions};
use crate::error::{Error, Result};
use crate::limits;
use crate::render::recognition::is_report;
use crate::triage::saved;

/// The attribute with the digest and the length of what we wrote. It vouches for text that has no shape of its own.
const DIGEST: &str = "user.cudacore.sha256";
const HEAD_BYTES: u64 = 1 << 20;
/// As in the kernel.
const MOST_LINKS: usize = 40;

pub struct ReportFile<'a> {
    named: &'a Path,
    /// Where its links lead. They stay as they are.
    target: PathBuf,
    content: Content,
}

#[derive(PartialEq)]
enum Content {
    Absent,
    /// A device, a pipe, an open descriptor or an empty file. It is written where it is, since nothing can be lost.
    Sink,
    Report,
}

impl<'a> ReportFile<'a> {
    /// Fails if the file must not or cannot be written.
    pub fn at(named: &'a Path) -> Result<Self> {
        let refuse = |what| Err(Error::in_file(named, format!("is {what}; give --output another name")));
        let target = behind_links(named);
        let content = match fs::metadata(named) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Content::Absent,
            Err(error) => return Err(Error::io(named, &error)),
            Ok(file) if file.is_dir() => return refuse("a folder"),
            Ok(file) if !file.is_file() || file.len() == 0 || is_descriptor(&target) => Content::Sink,
            Ok(_) if holds_report(named) => Content::Report,
            Ok(_) => return refuse("not a report of cudacore, and is never overwritten"),
        };
        let folder = (content != Content::Sink).then(|| folder_of(&target).join("."));
        for changed in folder.as_deref().into_iter().chain((content != Content::Absent).then_some(named)) {
            access(changed, Access::WRITE_OK).map_err(|error| Error::io(named, &error.into()))?;
        }
        Ok(Self { named, target, content })
    }

    /// Opens it if it is a terminal, a pipe or another device.
    pub fn device(&self) -> Option<io::Result<File>> {
        (self.content == Content::Sink && !self.named.is_file()).then(|| self.open_sink())
    }

    fn open_sink(&self) -> io::Result<File> {
        File::options().append(true).open(self.named)
    }

    pub fn write(&self, text: &str) -> Result<()> {
        let written = if self.content == Content::Sink { self.append(text) } else { self.replace(text) };
        let kept = if self.content == Content::Report { ", so it still holds the old report" } else { "" };
        written.map_err(|error| {
            Error::in_file(self.named, format!("cannot be written ({error}){kept}; make room, or name another file"))
        })
    }

    fn append(&self, text: &str) -> io::Result<()> {
        let mut file = self.open_sink()?;
        let size = file.metadata()?.len();
        write_signed(&mut file, text).inspect_err(|_| drop(file.set_len(size)))
    }

    fn replace(&self, text: &str) -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        let builder = builder.prefix(".cudacore.").permissions(Permissions::from_mode(0o666));
        let mut file = builder.tempfile_in(folder_of(&self.target))?;
        if self.content == Content::Report {
            file.as_file().set_permissions(self.target.metadata()?.permissions())?;
        }
        write_signed(file.as_file_mut(), text)?;
        if self.content == Content::Report {
            // A network file system reports a full disk only now.
            file.as_file().sync_all()?;
        }
        file.persist(&self.target).map(drop).map_err(|failure| failure.error)
    }

    /// For when no new report can be made, and the old one would pass for it.
    /// Returns whether there was one.
    pub fn remove_stale(&self) -> bool {
        self.content == Content::Report && fs::remove_file(&self.target).is_ok()
    }
}

fn write_signed(file: &mut File, text: &str) -> io::Result<()> {
    // A write past `ulimit -f` would end us with SIGXFSZ, and leave half a file.
    let size = file.metadata()?.len() + text.len() as u64;
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| size > limit) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    file.write_all(text.as_bytes())?;
    // Not every file system has attributes.
    let _ = fsetxattr(
        &*file,
        DIGEST,
        &[&Sha256::digest(text)[..], &text.len().to_le_bytes()].concat(),
        XattrFlags::empty(),
    );
    Ok(())
}

/// If the file starts with what we wrote, how much somebody has added since.
fn added_bytes(path: &Path) -> Option<usize> {
    let mut mark = [0; 32 + size_of::<usize>()];
    getxattr(path, DIGEST, &mut mark[..]).ok()?;
    let (digest, length) = mark.split_at(32);
    let all = fs::read(path).ok()?;
    let (written, added) = all.split_at_checked(usize::from_le_bytes(length.try_into().ok()?))?;
    (*Sha256::digest(written) == *digest).then_some(added.len())
}

fn holds_report(path: &Path) -> bool {
    let options = UnpackOptions { max_size: limits::UNPACKED_SIZE, progress: false };
    let is_saved = |head| saved::may_be_report(head) && saved::read(path, options).is_ok_and(|batch| batch.is_some());
    let head = unpack::peek(path, HEAD_BYTES).unwrap_or_default();
    added_bytes(path).map_or_else(|| is_report(&document(&head)) || is_saved(&head), |count| count == 0)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `/dev/stdout` and `/dev/fd/3` lead to one.
fn is_descriptor(path: &Path) -> bool {
    fs::canonicalize(folder_of(path)).is_ok_and(|folder| folder.starts_with("/proc"))
}

/// The last link may lead to a file that is still to be made.
fn behind_links(path: &Path) -> PathBuf {
    let next =
        |path: &PathBuf| fs::read_link(path).ok().filter(|_| !is_descriptor(path)).map(|to| folder_of(path).join(to));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS).last().unwrap_or_default()
}
