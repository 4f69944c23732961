//! Shared, immutable bytes: a mapped file, a buffer, or a part of either.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use crate::mapping::Mapping;

enum Backing {
    Mapped(Mapping),
    Owned(Vec<u8>),
}

#[derive(Clone)]
pub struct Bytes {
    backing: Arc<Backing>,
    start: usize,
    end: usize,
}

impl Bytes {
    pub fn map(file: &File) -> io::Result<Self> {
        let map = Mapping::new(file)?;
        Ok(Self { start: 0, end: map.bytes().len(), backing: Arc::new(Backing::Mapped(map)) })
    }

    /// Lets a mapped file's pages leave this process's memory until they are next read.
    pub fn release(&self) {
        if let Backing::Mapped(map) = &*self.backing {
            map.release();
        }
    }

    /// Whether the file that was opened at `path` has since lost bytes, which then read as zeros.
    pub fn has_shrunk(&self, path: &Path) -> bool {
        matches!(&*self.backing, Backing::Mapped(map) if map.has_shrunk(path))
    }

    /// The part at `offset`, if all of it is there.
    pub fn part(&self, offset: u64, size: u64) -> Option<Self> {
        let part = self.part_up_to(offset, size);
        (part.len() as u64 == size).then_some(part)
    }

    /// As much of the part at `offset` as is there.
    pub fn part_up_to(&self, offset: u64, size: u64) -> Self {
        let length = (self.end - self.start) as u64;
        let start = self.start + offset.min(length) as usize;
        let end = self.start + offset.saturating_add(size).min(length) as usize;
        Self { backing: self.backing.clone(), start, end }
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(buffer: Vec<u8>) -> Self {
        Self { start: 0, end: buffer.len(), backing: Arc::new(Backing::Owned(buffer)) }
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &*self.backing {
            Backing::Mapped(map) => &map.bytes()[self.start..self.end],
            Backing::Owned(buffer) => &buffer[self.start..self.end],
        }
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{} bytes]", self.len())
    }
}

// SAFETY: the mapping or buffer lives behind an `Arc` and is never changed, so moving a `Bytes`
// does not move what it points to. gimli needs this to read from a mapped file that it co-owns.
#[allow(unsafe_code)]
unsafe impl gimli::StableDeref for Bytes {}
// SAFETY: a clone shares the same `Arc` and range.
#[allow(unsafe_code)]
unsafe impl gimli::CloneStableDeref for Bytes {}

/// Little-endian fields at byte offsets. A field that does not fit is `None`.
pub trait Fields {
    fn array_at<const N: usize>(&self, offset: usize) -> Option<[u8; N]>;

    /// The bytes from `offset` up to a NUL or the end.
    fn c_string_at(&self, offset: usize) -> Option<&[u8]>;

    fn u16_at(&self, offset: usize) -> Option<u16> {
        self.array_at(offset).map(u16::from_le_bytes)
    }

    #[inline]
    fn u32_at(&self, offset: usize) -> Option<u32> {
        self.array_at(offset).map(u32::from_le_bytes)
    }

    #[inline]
    fn u64_at(&self, offset: usize) -> Option<u64> {
        self.array_at(offset).map(u64::from_le_bytes)
    }

    #[inline]
    fn u32_triple_at(&self, offset: usize) -> Option<[u32; 3]> {
        Some([self.u32_at(offset)?, self.u32_at(offset + 4)?, self.u32_at(offset + 8)?])
    }
}

impl Fields for [u8] {
    fn array_at<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.get(offset..)?.first_chunk().copied()
    }

    fn c_string_at(&self, offset: usize) -> Option<&[u8]> {
        let tail = self.get(offset..)?;
        Some(&tail[..memchr::memchr(0, tail).unwrap_or(tail.len())])
    }
}

/// The first 16 bytes or fewer, as a little-endian number.
pub fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().take(16).rev().fold(0, |number, &byte| number << 8 | u128::from(byte))
}

/// Reads the low `bits` of `number` as two's complement.
pub fn sign_extend(number: u128, bits: u32) -> i128 {
    let unused = 128 - bits.clamp(1, 128);
    (number << unused) as i128 >> unused
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The text of a file that another tool may have saved, in the encoding that its byte-order mark names.
pub fn document(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
