//! Unpacks a file from its start to its end, into memory or a temporary file.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use indicatif::BinaryBytes;

use super::packing::decoder;
use crate::bytes::Bytes;
use crate::error::{Error, Result};
use crate::parallel;

/// Every chunk but the last has this size.
pub const CHUNK: usize = 1 << 20;
pub const PAGE: usize = 4096;

static SHORTAGES: AtomicU64 = AtomicU64::new(0);

/// How often the temporary folder has had no room since the process started.
pub fn shortages() -> u64 {
    SHORTAGES.load(Ordering::Relaxed)
}

pub struct Stream<'a> {
    content: Box<dyn Read + 'a>,
    path: &'a Path,
    max_size: u64,
    /// How much has been read.
    pub size: u64,
    /// Why it ended early, if it did.
    pub broke_off: Option<io::Error>,
}

impl<'a> Stream<'a> {
    pub fn new(input: impl Read + 'a, path: &'a Path, max_size: u64) -> Result<Self> {
        let content = decoder(input).map_err(|error| Error::io(path, &error))?;
        Ok(Self { content, path, max_size, size: 0, broke_off: None })
    }

    /// Makes `buffer` the next `size` bytes, or all that are left.
    pub fn read(&mut self, buffer: &mut Vec<u8>, size: usize) -> Result<()> {
        let mut filled = 0;
        while filled < size && self.broke_off.is_none() {
            // A buffer that is used again is not cleared again.
            buffer.resize(buffer.len().max(size.min(filled + CHUNK / 8)), 0);
            match self.content.read(&mut buffer[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.broke_off = Some(error),
            }
        }
        buffer.truncate(filled);
        self.size += filled as u64;
        if self.size > self.max_size {
            let limit = BinaryBytes(self.max_size);
            return Err(Error::in_file(self.path, format!("unpacks to more than {limit}; raise --max-unpacked")));
        }
        Ok(())
    }

    /// Hands the rest to `store`, which works while the next chunk is unpacked.
    pub fn pour(&mut self, mut store: impl FnMut(&[u8]) -> io::Result<()> + Send) -> Result<()> {
        let path = self.path;
        let fill = |chunk: &mut Vec<u8>| self.read(chunk, CHUNK).map(|()| !chunk.is_empty());
        parallel::relay(fill, |chunk| store(chunk).map_err(|error| no_room(path, &error)))
    }

    /// All of the content, of which `head` has been read.
    pub fn write_out(&mut self, head: &[u8]) -> Result<Bytes> {
        let path = self.path;
        let (file, mut offset) = (temporary_file(path)?, 0);
        let mut append = |chunk: &[u8]| write_sparse(&file, offset, chunk).map(|()| offset += chunk.len() as u64);
        append(head).map_err(|error| no_room(path, &error))?;
        self.pour(append)?;
        file.set_len(self.size).and_then(|()| Bytes::map(&file)).map_err(|error| no_room(path, &error))
    }
}

/// It has no name, so it is gone however this process ends.
pub fn temporary_file(for_input: &Path) -> Result<File> {
    tempfile::tempfile().map_err(|error| no_room(for_input, &error))
}

pub fn no_room(input: &Path, error: &io::Error) -> Error {
    if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
        SHORTAGES.fetch_add(1, Ordering::Relaxed);
    }
    Error::in_file(input, format!("cannot unpack: {error}; point TMPDIR at a larger disk"))
}

pub fn is_zero(bytes: &[u8]) -> bool {
    bytes.chunks(PAGE).all(|page| page == &[0; PAGE][..page.len()])
}

/// Leaves holes for pages of zeros, which most of a core is.
fn write_sparse(file: &File, mut offset: u64, mut data: &[u8]) -> io::Result<()> {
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
