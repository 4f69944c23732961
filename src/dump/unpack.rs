//! Opens a file as users have it: plain or compressed, on disk or on standard input.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use indicatif::{BinaryBytes, ProgressBar, ProgressStyle};

use crate::bytes::{Bytes, document};
use crate::error::{Error, Result};

/// Output up to this size stays in memory.
const IN_MEMORY: u64 = 32 << 20;
const CHUNK: usize = 1 << 20;
const PAGE: usize = 4096;

static SHORTAGES: AtomicU64 = AtomicU64::new(0);

/// How often the temporary folder has had no room since the process started.
pub fn shortages() -> u64 {
    SHORTAGES.load(Ordering::Relaxed)
}

#[derive(Clone, Copy, Debug)]
pub struct UnpackOptions {
    pub max_size: u64,
    /// Draw a progress bar when standard error is a terminal.
    pub progress: bool,
}

pub struct Unpacked {
    pub bytes: Bytes,
    /// Why the compressed stream ended early, if it did.
    pub broke_off: Option<String>,
}

#[derive(Clone, Copy)]
enum Packing {
    Zstd,
    Gzip,
    Xz,
    Lz4,
}

impl Packing {
    fn of(head: &[u8]) -> Option<Self> {
        match head {
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => Some(Self::Lz4),
            _ => None,
        }
    }
}

/// lz4_flex reports the end of input after each frame.
struct Lz4Frames<R: BufRead>(lz4_flex::frame::FrameDecoder<R>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
        }
    }
}

/// The input's content, whatever it is packed with.
fn decoder<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut head = Vec::new();
    input.by_ref().take(6).read_to_end(&mut head)?;
    let packing = Packing::of(&head);
    let input = BufReader::with_capacity(64 << 10, io::Cursor::new(head).chain(input));
    Ok(match packing {
        None => Box::new(input),
        Some(Packing::Zstd) => {
            let mut decoder = zstd::Decoder::with_buffer(input)?;
            decoder.window_log_max(31)?;
            Box::new(decoder)
        }
        Some(Packing::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        Some(Packing::Xz) => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(input)),
        Some(Packing::Lz4) => Box::new(Lz4Frames(lz4_flex::frame::FrameDecoder::new(input))),
    })
}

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
        return unpack(file, None, path, options);
    }
    load(file, path, options)
}

/// Maps a regular file, or unpacks it if it is compressed.
pub fn load(mut file: File, path: &Path, options: UnpackOptions) -> Result<Unpacked> {
    let bytes = Bytes::map(&file).map_err(|error| Error::io(path, &error))?;
    if Packing::of(&bytes).is_none() {
        return Ok(Unpacked { bytes, broke_off: None });
    }
    file.rewind().map_err(|error| Error::io(path, &error))?;
    unpack(file, Some(bytes.len() as u64), path, options)
}

pub fn unpack(input: impl Read, input_size: Option<u64>, path: &Path, options: UnpackOptions) -> Result<Unpacked> {
    let bar = progress_bar(input_size, options.progress);
    let mut content = decoder(bar.wrap_read(input)).map_err(|error| Error::io(path, &error))?;
    let mut buffer = Vec::new();
    let mut outcome = content.by_ref().take(IN_MEMORY).read_to_end(&mut buffer);
    let too_large = || {
        let limit = BinaryBytes(options.max_size);
        Error::in_file(path, format!("unpacks to more than {limit}; raise --max-unpacked"))
    };
    if buffer.len() as u64 > options.max_size {
        return Err(too_large());
    }
    let mut size = 0;
    let bytes = if (buffer.len() as u64) < IN_MEMORY || !is_worth_disk_space(&buffer[..PAGE]) {
        Bytes::from(buffer)
    } else {
        let no_room = |error: io::Error| {
            if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
                SHORTAGES.fetch_add(1, Ordering::Relaxed);
            }
            Error::in_file(path, format!("cannot unpack: {error}; point TMPDIR at a larger disk"))
        };
        // The file has no name, so it is gone however this process ends.
        let file = tempfile::tempfile().map_err(no_room)?;
        while !buffer.is_empty() {
            if size + buffer.len() as u64 > options.max_size {
                return Err(too_large());
            }
            write_sparse(&file, size, &buffer).map_err(no_room)?;
            size += buffer.len() as u64;
            buffer.clear();
            if outcome.is_ok() {
                outcome = content.by_ref().take(CHUNK as u64).read_to_end(&mut buffer);
            }
        }
        file.set_len(size).and_then(|()| Bytes::map(&file)).map_err(no_room)?
    };
    bar.finish_and_clear();
    match outcome {
        Err(error) if bytes.is_empty() => {
            Err(Error::in_file(path, format!("cannot unpack: {error}; copy the file again")))
        }
        outcome => Ok(Unpacked { bytes, broke_off: outcome.err().map(|error| error.to_string()) }),
    }
}

/// Only an ELF file or a saved report is. Of anything else the caller needs just enough to say what it is.
fn is_worth_disk_space(head: &[u8]) -> bool {
    head.starts_with(super::elf::MAGIC) || document(head).trim_start().starts_with('{')
}

/// Leaves holes for pages of zeros, which most of a core is.
fn write_sparse(file: &File, mut offset: u64, mut data: &[u8]) -> io::Result<()> {
    let is_zero = |page: &[u8]| page == &[0; PAGE][..page.len()];
    while let Some(first) = data.chunks(PAGE).next() {
        let zero = is_zero(first);
        let run = data.chunks(PAGE).take_while(|page| is_zero(page) == zero).map(<[u8]>::len).sum();
        if !zero {
            file.write_all_at(&data[..run], offset)?;
        }
        data = &data[run..];
        offset += run as u64;
    }
    Ok(())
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
