//! What `run` adds to an ELF core. `docs/snapshots.md` gives the format.

use std::time::Duration;

use crate::address::Address;
use crate::bytes::{Bytes, Fields};
use crate::dump::elf::{Note, Segment};
use crate::dump::memory::{Piece, Region, Rest};

pub const OWNER: &[u8] = b"CUDACORE";
// GDB reads the small numbers as the kernel's, whoever owns the note.
pub const NT_MAPPINGS: u32 = 0x4343_0001;
pub const NT_OCCASION: u32 = 0x4343_0002;
pub const NT_UNSTOPPED_THREADS: u32 = 0x4343_0003;
pub const NT_KEPT_FILE: u32 = 0x4343_0004;
/// The flag of a segment whose pages were never touched. It is among the bits that ELF leaves to the system.
pub const PF_ZEROS: u32 = 0x0010_0000;

/// Why a process that had not crashed was dumped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    TimeOut(Duration),
    /// A GPU's driver had stopped for a fault, and never wrote its dump.
    DriverHang,
    /// It began its dump just then, and none came of it.
    GpuDumpLost,
}

impl Occasion {
    const TIME_OUT: u64 = 0xcc01;
    const DRIVER_HANG: u64 = 0xcc02;
    const GPU_DUMP_LOST: u64 = 0xcc03;
    const FIGURE_BITS: u32 = 48;

    pub fn is_gpu_fault(self) -> bool {
        matches!(self, Self::DriverHang | Self::GpuDumpLost)
    }

    /// One word, so that it also fits the value of a queued signal.
    pub fn to_word(self) -> u64 {
        let (kind, figure) = match self {
            Self::TimeOut(after) => (Self::TIME_OUT, after.as_millis().min((1 << Self::FIGURE_BITS) - 1) as u64),
            Self::DriverHang => (Self::DRIVER_HANG, 0),
            Self::GpuDumpLost => (Self::GPU_DUMP_LOST, 0),
        };
        kind << Self::FIGURE_BITS | figure
    }

    fn from_word(word: u64) -> Option<Self> {
        match word >> Self::FIGURE_BITS {
            Self::TIME_OUT => Some(Self::TimeOut(Duration::from_millis(word % (1 << Self::FIGURE_BITS)))),
            Self::DRIVER_HANG => Some(Self::DriverHang),
            Self::GPU_DUMP_LOST => Some(Self::GpuDumpLost),
            _ => None,
        }
    }

    /// Where the kernel writes the core, the signal that asks for it brings the occasion.
    pub(super) fn of_siginfo(siginfo: &[u8]) -> Option<Self> {
        Self::from_word(siginfo.u64_at(24).filter(|_| siginfo.u32_at(8) == Some(libc::SI_QUEUE.cast_unsigned()))?)
    }
}

/// A thread that was blocked in the kernel and could not be stopped, so that its other registers are not known.
#[derive(Clone, Copy)]
pub struct UnstoppedThread {
    pub tid: u32,
    pub stack_pointer: Address,
    pub pc: Address,
}

/// A program or library that had been deleted, and the address of its first byte.
pub struct KeptFile {
    pub start: Address,
    pub bytes: Bytes,
}

pub(super) fn kept_files(notes: &[Note<'_>]) -> Vec<KeptFile> {
    let file = |note: &Note<'_>| {
        Some(KeptFile { start: Address(note.data.u64_at(0)?), bytes: note.data[8..].to_vec().into() })
    };
    notes.iter().filter(|note| note.owner == OWNER && note.kind == NT_KEPT_FILE).filter_map(file).collect()
}

fn data<'a>(notes: &[Note<'a>], kind: u32) -> Option<&'a [u8]> {
    notes.iter().find(|note| note.owner == OWNER && note.kind == kind).map(|note| note.data)
}

fn triples(data: &[u8]) -> impl Iterator<Item = [u64; 3]> {
    data.chunks_exact(24).map(|row| [0, 8, 16].map(|offset| row.u64_at(offset).unwrap_or_default()))
}

pub(super) fn occasion(notes: &[Note<'_>]) -> Option<Occasion> {
    Occasion::from_word(data(notes, NT_OCCASION)?.u64_at(0)?)
}

pub(super) fn unstopped_threads(notes: &[Note<'_>]) -> impl Iterator<Item = UnstoppedThread> {
    triples(data(notes, NT_UNSTOPPED_THREADS).unwrap_or_default()).map(|[tid, stack_pointer, pc]| UnstoppedThread {
        tid: tid as u32,
        stack_pointer: Address(stack_pointer),
        pc: Address(pc),
    })
}

/// Every mapping of the process, with no bytes yet. A snapshot's segments are only the parts that it kept.
pub fn mappings(notes: &[Note<'_>]) -> Option<Vec<Region>> {
    let region = |[start, size, flags]: [u64; 3]| Region {
        size,
        writable: flags & 2 != 0,
        executable: flags & 1 != 0,
        ..Region::of_data(Address(start), Bytes::default())
    };
    Some(triples(data(notes, NT_MAPPINGS)?).map(region).collect())
}

/// Gives each mapping the segments that lie in it.
pub fn fill<'a>(mut mappings: Vec<Region>, loads: impl Iterator<Item = (&'a Segment, Bytes)>) -> Vec<Region> {
    let mut loads: Vec<_> = loads.collect();
    loads.sort_by_key(|(load, _)| load.address);
    mappings.sort_by_key(|mapping| mapping.start);
    for (load, bytes) in loads {
        let start = Address(load.address);
        let begun = mappings.partition_point(|mapping| mapping.start <= start);
        let Some(mapping) = mappings[..begun].last_mut() else { continue };
        let piece = Piece { start, size: load.memory_size, bytes: (load.flags & PF_ZEROS == 0).then_some(bytes) };
        match (&piece.bytes, &mut mapping.rest) {
            (Some(bytes), _) if start == mapping.start => mapping.saved = bytes.clone(),
            (_, Rest::Pieces(pieces)) => pieces.push(piece),
            (_, rest) => *rest = Rest::Pieces(vec![piece]),
        }
    }
    mappings
}
