//! What `run --record` kept of one process's calls to the CUDA driver.

#[allow(dead_code, reason = "the recorder uses the rest")]
pub mod format;
mod stacks;

use std::path::Path;

pub use stacks::{PythonFrame, RecordedModule};

use super::unpack::{self, Unpacked};
use crate::bytes::{Bytes, Fields};
use crate::error::{Error, Result};
use format::{Digest, ENTRY_BYTES, Entry, Item, Table};

/// The recorder's file, which is in every process of a recorded job.
pub const RECORDER: &str = "libcudacore-recorder.so";
/// The variable that marks those processes, even where the recorder was kept out.
pub const MARK: &str = "CUDACORE_RECORD";

pub struct Record {
    bytes: Bytes,
}

/// A launch, as a GPU dump has it.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    /// The kernel's mangled name.
    pub symbol: Option<&'a str>,
    pub size: [u32; 3],
    pub block_size: [u32; 3],
    pub parameters: &'a [u8],
}

/// One whose start is lost is known by its name, so that the report can say what is wrong with it.
pub fn is_record(path: &Path) -> bool {
    let head = unpack::peek(path, format::MAGIC.len() as u64).unwrap_or_default();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_extension = name.split('.').skip(1).any(|part| part == "record");
    head == format::MAGIC || has_extension && path.is_file() && !head.starts_with(super::elf::MAGIC)
}

impl Record {
    pub fn parse(path: &Path, Unpacked { bytes, broke_off, .. }: Unpacked) -> Result<Self> {
        let problem = match bytes.u32_at(format::VERSION_AT).filter(|_| bytes.starts_with(&format::MAGIC)) {
            None => "is no record; copy it again".to_owned(),
            Some(format::VERSION) => match broke_off {
                Some(cause) => format!("does not unpack cleanly ({cause}); copy it again"),
                None if bytes.len() < format::SIZE => "is cut short; copy it again".to_owned(),
                None => return Ok(Self { bytes }),
            },
            Some(version) => format!("is a record of format {version}; read it with the cudacore that wrote it"),
        };
        Err(Error::in_file(path, problem))
    }

    pub fn is_copy_of(&self, other: &Self) -> bool {
        *self.bytes == *other.bytes
    }

    fn header(&self, offset: usize) -> u32 {
        self.bytes.u32_at(offset).unwrap_or(0)
    }

    pub fn pid(&self) -> u32 {
        self.header(format::PID_AT)
    }

    pub fn has_flag(&self, flag: u32) -> bool {
        self.header(format::FLAGS_AT) & flag != 0
    }

    /// As ELF numbers it.
    pub fn machine(&self) -> u16 {
        self.header(format::MACHINE_AT) as u16
    }

    /// Python 3's minor version, or 0.
    pub fn python_version(&self) -> u8 {
        self.header(format::PYTHON_AT) as u8
    }

    /// In the order of the file.
    pub fn slots(&self, table: Table) -> impl Iterator<Item = Option<Entry>> {
        let slots = self.bytes[table.start..table.end()].as_chunks::<ENTRY_BYTES>().0.iter();
        slots.map(|slot| Entry::from_words(std::array::from_fn(|word| slot.u64_at(8 * word).unwrap_or(0))))
    }

    /// The oldest first.
    pub fn entries(&self, table: Table) -> Vec<Entry> {
        let mut entries: Vec<_> = self.slots(table).flatten().collect();
        entries.sort_by_key(|entry| entry.sequence);
        entries
    }

    /// It is `None` once the store has gone round over it.
    fn item(&self, item: Item) -> Option<&[u8]> {
        let is_kept = item.is_within(format::STORE_RING, Item(self.header(format::STORE_END_AT)));
        let (length, rest) = self.bytes.get(item.offset()..).filter(|_| is_kept)?.split_first_chunk()?;
        rest.get(..Some(u32::from_le_bytes(*length) as usize).filter(|&length| length <= format::LARGEST_ITEM)?)
    }

    /// The offsets and sizes of a function's parameters, and its mangled name.
    fn function(&self, function: Item) -> Option<(&[u8], &[u8])> {
        let (count, rest) = self.item(function)?.split_first_chunk()?;
        let count = Some(u32::from_le_bytes(*count) as usize).filter(|&count| count <= format::PARAMETERS)?;
        rest.split_at_checked(4 * count).filter(|(_, name)| !name.is_empty())
    }

    pub fn symbol(&self, function: Item) -> Option<&str> {
        str::from_utf8(self.function(function)?.1).ok()
    }

    /// The digest that the recorder would have written for that grid, had it been a launch of this function.
    pub fn digest(&self, function: Item, grid: &Grid<'_>) -> Option<u64> {
        let (layout, name) = self.function(function)?;
        if grid.symbol.is_some_and(|symbol| symbol.as_bytes() != name) {
            return None;
        }
        let digest = layout.chunks(4).try_fold(Digest::of_block(grid.block_size), |digest, place| {
            let (offset, size) = (usize::from(place.u16_at(0)?), usize::from(place.u16_at(2)?));
            Some(digest.with_bytes(grid.parameters.get(offset..offset + size)?))
        });
        Some(digest?.0)
    }
}
