//! A large core, packed again in blocks that can each be read alone. A report needs a few hundred of them.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use super::stream::{Stream, is_zero, no_room, temporary_file};
use crate::bytes::Bytes;
use crate::error::{Error, Result};
use crate::memo::Memo;

const BLOCK: usize = 64 << 10;
/// Reading more than this at once, as a search does, unpacks the whole file.
const LONGEST_COPY: u64 = 64 << 20;

static ZEROS: [u8; BLOCK] = [0; _];

#[derive(Clone, Copy)]
enum Block {
    Zeros,
    Packed {
        offset: u64,
        size: u32,
    },
    /// The inside of a tensor or the like, which would not pack and is seldom read. It stays in the input.
    Bulk,
}

pub struct Repacked {
    head: Bytes,
    /// Those after the head.
    blocks: Vec<Block>,
    packed: Bytes,
    unpacked: Memo<usize, Option<Vec<u8>>>,
    pub size: u64,
    input: Input,
    whole: OnceLock<Result<Bytes>>,
}

/// The compressed file, kept open in case it must be read again.
pub struct Input {
    file: File,
    path: PathBuf,
    version: (u64, SystemTime),
}

impl Input {
    pub fn new(file: &File, path: &Path) -> io::Result<Self> {
        Ok(Self { file: file.try_clone()?, path: path.to_owned(), version: version_of(file)? })
    }

    fn unpack(&self, size: u64) -> Result<Bytes> {
        (&self.file).rewind().map_err(|error| Error::io(&self.path, &error))?;
        let whole = Stream::new(&self.file, &self.path, size).and_then(|mut stream| stream.write_out(&[]));
        let is_same = version_of(&self.file).is_ok_and(|version| version == self.version);
        if !is_same || whole.as_ref().is_ok_and(|whole| whole.len() as u64 != size) {
            return Err(Error::in_file(&self.path, "changed while it was read; try again when it is complete"));
        }
        whole
    }
}

fn version_of(file: &File) -> io::Result<(u64, SystemTime)> {
    file.metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?)))
}

/// Whether no word is a pointer, a count or a zero, so that no object is in it.
fn is_bulk(block: &[u8]) -> bool {
    block
        .chunks(1024)
        .all(|part| part.as_chunks().0.iter().fold(true, |all, &it| all & (u64::from_le_bytes(it) >> 48 != 0)))
}

impl Repacked {
    /// `head` has been read from the stream, and is kept as it is.
    pub fn new(head: Bytes, stream: &mut Stream<'_>, input: Input) -> Result<Self> {
        let no_room = |error: io::Error| no_room(&input.path, &error);
        let file = temporary_file(&input.path)?;
        let mut output = BufWriter::with_capacity(4 * BLOCK, &file);
        let mut buffer = vec![0; lz4_flex::block::get_maximum_output_size(BLOCK)];
        let (mut blocks, mut offset, mut follows_bulk) = (Vec::new(), 0, false);
        stream.pour(|chunk| {
            for block in chunk.chunks(BLOCK) {
                let is_bulk = is_bulk(block);
                // An array's first elements are printed, so its first block is kept.
                blocks.push(if std::mem::replace(&mut follows_bulk, is_bulk) && is_bulk {
                    Block::Bulk
                } else if is_zero(block) {
                    Block::Zeros
                } else {
                    let size = lz4_flex::compress_into(block, &mut buffer).map_err(io::Error::other)?;
                    output.write_all(&buffer[..size])?;
                    offset += size as u64;
                    Block::Packed { offset: offset - size as u64, size: size as u32 }
                });
            }
            Ok(())
        })?;
        let packed = output.flush().and_then(|()| Bytes::map(&file)).map_err(no_room)?;
        Ok(Self { head, blocks, packed, unpacked: Memo::default(), size: stream.size, input, whole: OnceLock::new() })
    }

    fn whole(&self) -> Option<&Bytes> {
        self.whole.get_or_init(|| self.input.unpack(self.size)).as_ref().ok()
    }

    /// Why bytes that the file has could not be read. An answer that lacks them would be wrong.
    pub fn failure(&self) -> Option<&Error> {
        self.whole.get()?.as_ref().err()
    }

    /// Some of the bytes from the range's start on.
    pub fn start_of(&self, range: Range<u64>) -> Option<&[u8]> {
        let size = range.end.min(self.size).checked_sub(range.start).filter(|&size| size > 0)?;
        let start = range.start as usize;
        let rest = match start.checked_sub(self.head.len()) {
            None => &self.head[start..],
            Some(later) => match self.blocks[later / BLOCK] {
                Block::Zeros => &ZEROS[later % BLOCK..],
                Block::Packed { offset, size } => {
                    let unpack = || lz4_flex::decompress(&self.packed.part(offset, size.into())?, BLOCK).ok();
                    match self.unpacked.get_or_init(later / BLOCK, unpack) {
                        Some(block) => block.get(later % BLOCK..)?,
                        None => &self.whole()?[start..],
                    }
                }
                Block::Bulk => &self.whole()?[start..],
            },
        };
        Some(&rest[..rest.len().min(size as usize)])
    }

    /// As much of the range as the file has.
    pub fn part(&self, range: Range<u64>) -> Bytes {
        let size = range.end.min(self.size).saturating_sub(range.start);
        if size > LONGEST_COPY || self.whole.get().is_some() {
            return self.whole().map(|whole| whole.part_up_to(range.start, size)).unwrap_or_default();
        }
        let mut copy = Vec::with_capacity(size as usize);
        while let Some(bytes) = self.start_of(range.start + copy.len() as u64..range.end) {
            copy.extend(bytes);
        }
        copy.into()
    }
}

impl fmt::Debug for Repacked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{} repacked bytes]", self.size)
    }
}
