//! Opens a file as users have it: plain or compressed, on disk or on standard input.

mod packing;
mod repacked;
mod stream;

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};

pub use repacked::Repacked;
pub use stream::shortages;

use crate::bytes::{Bytes, document};
use crate::error::{Error, Result};
use packing::{Packing, decoder};
use repacked::Input;
use stream::{PAGE, Stream};

/// Output up to this size stays in memory.
const IN_MEMORY: usize = 32 << 20;

#[derive(Clone, Copy, Debug)]
pub struct UnpackOptions {
    pub max_size: u64,
    /// Draw a progress bar when standard error is a terminal.
    pub progress: bool,
}

pub struct Unpacked {
    /// All of the content, or only its start if it is `repacked`.
    pub bytes: Bytes,
    pub repacked: Option<Arc<Repacked>>,
    /// Why the compressed stream ended early, if it did.
    pub broke_off: Option<String>,
}

impl From<Bytes> for Unpacked {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, repacked: None, broke_off: None }
    }
}

/// Tells from the start of a large file whether its reader can do with a `Repacked` rest.
pub type MayRepack = fn(&Bytes) -> bool;

/// Up to `size` bytes from the start of a regular file's content.
pub fn peek(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    match decoder(open_regular(path)?)?.take(size).read_to_end(&mut head) {
        Err(error) if head.is_empty() => Err(error),
        _ => Ok(head),
    }
}

/// A dump names devices and pipes too, and opening those can block or have effects.
pub fn open_regular(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    File::open(path)
}

/// Opens a file that the user named. `-` is standard input.
pub fn open_input(path: &Path, options: UnpackOptions) -> Result<Unpacked> {
    open_to_repack(path, options, |_| false)
}

pub fn open_to_repack(path: &Path, options: UnpackOptions, may_repack: MayRepack) -> Result<Unpacked> {
    let file = match path == Path::new("-") {
        true => io::stdin().as_fd().try_clone_to_owned().map(File::from),
        false => File::open(path),
    };
    let file = file.map_err(|error| Error::io(path, &error))?;
    if file.is_terminal() {
        return Err(Error::in_file(path, "is a terminal; pipe a dump in, or name its file"));
    }
    let metadata = file.metadata().map_err(|error| Error::io(path, &error))?;
    if metadata.is_dir() {
        let problem = "is a folder; name one dump in it, or use `cudacore batch` on the folder";
        return Err(Error::in_file(path, problem));
    }
    if !metadata.is_file() {
        return unpack(&file, None, path, options, |_| false);
    }
    map_or_unpack(file, path, options, may_repack)
}

/// Maps a regular file, or unpacks it if it is compressed.
pub fn load(file: File, path: &Path, options: UnpackOptions) -> Result<Unpacked> {
    map_or_unpack(file, path, options, |_| false)
}

fn map_or_unpack(mut file: File, path: &Path, options: UnpackOptions, may_repack: MayRepack) -> Result<Unpacked> {
    let bytes = Bytes::map(&file).map_err(|error| Error::io(path, &error))?;
    if Packing::of(&bytes).is_none() {
        return Ok(bytes.into());
    }
    file.rewind().map_err(|error| Error::io(path, &error))?;
    unpack(&file, Some(bytes.len() as u64), path, options, may_repack)
}

fn unpack(
    file: &File,
    size: Option<u64>,
    path: &Path,
    options: UnpackOptions,
    may_repack: MayRepack,
) -> Result<Unpacked> {
    let bar = progress_bar(size, options.progress);
    let (mut stream, mut head) = (Stream::new(bar.wrap_read(file), path, options.max_size)?, Vec::new());
    stream.read(&mut head, IN_MEMORY)?;
    let (mut bytes, mut repacked) = (Bytes::from(head), None);
    if bytes.len() == IN_MEMORY && may_repack(&bytes) {
        let input = Input::new(file, path).map_err(|error| Error::io(path, &error))?;
        repacked = Some(Repacked::new(bytes.clone(), &mut stream, input)?.into());
    } else if bytes.len() == IN_MEMORY && is_worth_disk_space(&bytes[..PAGE]) {
        bytes = stream.write_out(&bytes)?;
    }
    bar.finish_and_clear();
    match stream.broke_off {
        Some(error) if bytes.is_empty() => {
            Err(Error::in_file(path, format!("cannot unpack: {error}; copy the file again")))
        }
        error => Ok(Unpacked { bytes, repacked, broke_off: error.map(|error| error.to_string()) }),
    }
}

/// Only an ELF file or a saved report is. Of anything else the caller needs just enough to say what it is.
fn is_worth_disk_space(head: &[u8]) -> bool {
    head.starts_with(super::elf::MAGIC) || document(head).trim_start().starts_with('{')
}

fn progress_bar(input_size: Option<u64>, wanted: bool) -> ProgressBar {
    let (bar, template) = match input_size {
        Some(size) if wanted && size > 1 << 20 => {
            (ProgressBar::new(size), "unpacking {wide_bar} {binary_bytes}/{binary_total_bytes}")
        }
        None if wanted => (ProgressBar::no_length(), "reading {binary_bytes}"),
        _ => return ProgressBar::hidden(),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(indicatif::ProgressFinish::AndClear)
}
