//! One file's bytes to memory, threads and notes.

pub mod amdgpu;
mod damage;
pub mod elf;
mod gpu;
pub mod linux;
pub mod memory;
pub mod nvidia;
pub mod record;
pub mod unpack;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::BinaryBytes;

pub use damage::Damage;
pub use gpu::{GpuDump, HostOutline};

use crate::address::Address;
use crate::bytes::{Bytes, Fields};
use crate::error::{Error, Result};
use elf::{EM_AMDGPU, EM_CUDA, ET_CORE, Elf, PT_LOAD, PT_NOTE, Segment};
use linux::LinuxCore;
use memory::{Region, Rest};
use unpack::{Repacked, UnpackOptions, Unpacked};

/// One dump file. A merged AMD core has both a host and a GPU part.
pub struct Dump {
    pub path: PathBuf,
    pub bytes: Bytes,
    pub repacked: Option<Arc<Repacked>>,
    pub regions: Vec<Region>,
    pub host: Option<LinuxCore>,
    pub gpu: Option<GpuDump>,
    pub damage: Vec<Damage>,
}

/// Whether these are the first bytes of an ELF core, of any architecture.
pub fn starts_like_dump(head: &[u8]) -> bool {
    head.starts_with(elf::MAGIC) && half_word(head, 16).is_none_or(|kind| kind == ET_CORE)
}

/// Whether these are the first bytes of a dump that only a GPU's driver writes.
pub fn starts_like_gpu_dump(head: &[u8]) -> bool {
    starts_like_dump(head) && matches!(half_word(head, 18), Some(EM_CUDA | EM_AMDGPU))
}

pub const ZIP_ENTRY: &[u8] = b"PK\x03\x04";

pub fn starts_like_archive(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar") || head.starts_with(ZIP_ENTRY)
}

/// A field of an ELF header, in that file's byte order.
fn half_word(head: &[u8], offset: usize) -> Option<u16> {
    let field = head.u16_at(offset)?;
    Some(if head[5] == 2 { field.swap_bytes() } else { field })
}

/// Whether these are the first bytes of a core that has its notes among them, and one segment for each mapping.
fn is_plain_core(head: &Bytes) -> bool {
    let is_core = |elf: &Elf| elf.file_type() == ET_CORE && linux::cpu_for(elf.machine()).is_some();
    let Some(elf) = Elf::parse(head.clone()).filter(is_core) else { return false };
    let is_plain = |bytes: Bytes| {
        let notes = Vec::from_iter(elf::notes(&bytes));
        linux::own_notes::mappings(&notes).is_none() && amdgpu::Snapshot::find(&notes).is_none()
    };
    let (table, table_size) = elf.segment_table_extent();
    let mut notes = elf.segments().into_iter().filter(|segment| segment.kind == PT_NOTE);
    head.part(table, table_size).is_some() && notes.all(|it| head.part(it.offset, it.file_size).is_some_and(is_plain))
}

impl Dump {
    pub fn open(path: &Path, options: UnpackOptions) -> Result<Self> {
        Self::parse(path, unpack::open_to_repack(path, options, is_plain_core)?)
    }

    pub fn parse(path: &Path, input: Unpacked) -> Result<Self> {
        let bytes = input.bytes.clone();
        Self::read(path, input).map_err(|error| if bytes.has_shrunk(path) { Error::shrank(path) } else { error })
    }

    fn read(path: &Path, input: Unpacked) -> Result<Self> {
        let supported =
            |elf: &Elf| elf.file_type() == ET_CORE && (elf.is_for_gpu() || linux::cpu_for(elf.machine()).is_some());
        let elf = Elf::parse(input.bytes.clone()).filter(supported);
        let elf = elf.ok_or_else(|| Error::in_file(path, why_unreadable(&input.bytes)))?;
        let (regions, host, gpu, damage) = Default::default();
        let mut dump =
            Self { path: path.to_owned(), bytes: input.bytes, repacked: input.repacked, regions, host, gpu, damage };
        let (expected_size, advice) = if elf.machine() == EM_CUDA {
            let gpu = nvidia::NvidiaDump::parse(elf).map_err(|why| Error::in_file(path, why))?;
            let expected_size = gpu.expected_size();
            (dump.regions, dump.gpu) = (gpu.global_memory(), Some(GpuDump::Nvidia(Box::new(gpu))));
            (expected_size, nvidia::WHOLE_DUMP)
        } else {
            (dump.read_segments(&elf)?, WHOLE_DUMP)
        };
        let (path, size) = (path.to_owned(), dump.size());
        if expected_size > size {
            dump.damage.push(Damage::CutShort { path, size, expected_size, advice });
        } else if let Some(cause) = input.broke_off {
            dump.damage.push(Damage::BrokenPacking { path, cause });
        }
        Ok(dump)
    }

    fn size(&self) -> u64 {
        self.repacked.as_ref().map_or(self.bytes.len() as u64, |file| file.size)
    }

    /// Returns the size that the file should have.
    fn read_segments(&mut self, elf: &Elf) -> Result<u64> {
        let mut segments = elf.segments();
        let of_kind = |kind: u32| move |segment: &&Segment| segment.kind == kind;
        let gpu_only = elf.machine() == EM_AMDGPU;
        if gpu_only {
            amdgpu::correct_offsets(&mut segments, elf.bytes.len() as u64);
        }
        let contents = |segment: &Segment| elf.bytes.part_up_to(segment.offset, segment.file_size);
        let note_bytes: Vec<_> = segments.iter().filter(of_kind(PT_NOTE)).map(contents).collect();
        let notes: Vec<_> = note_bytes.iter().flat_map(|bytes| elf::notes(bytes)).collect();
        self.host = LinuxCore::parse(elf.machine(), &notes).filter(|core| !core.threads.is_empty());
        match amdgpu::Snapshot::find(&notes) {
            Some(Ok(snapshot)) => self.gpu = Some(GpuDump::Amd(snapshot)),
            Some(Err(why)) if gpu_only => return Err(Error::in_file(&self.path, why)),
            Some(Err(cause)) => self.damage.push(Damage::UnreadableGpuNote { cause }),
            None => {}
        }
        let repacked = |segment: &Segment| {
            let end = segment.offset.saturating_add(segment.file_size.min(segment.memory_size)).min(self.size());
            let file = self.repacked.as_ref().filter(|_| end > segment.offset.max(elf.bytes.len() as u64))?;
            Some(Rest::Repacked(file.clone(), segment.offset..end))
        };
        let region = |segment: &Segment| Region {
            start: Address(segment.address),
            size: segment.memory_size,
            saved: contents(segment).part_up_to(0, if repacked(segment).is_some() { 0 } else { segment.memory_size }),
            rest: repacked(segment).unwrap_or(Rest::Absent),
            // The ROCm runtime writes section flags here.
            writable: gpu_only || segment.writable(),
            executable: !gpu_only && segment.executable(),
        };
        let loads = segments.iter().filter(of_kind(PT_LOAD));
        self.regions = match linux::own_notes::mappings(&notes) {
            Some(mappings) => linux::own_notes::fill(mappings, loads.map(|load| (load, region(load).saved))),
            None => loads.map(region).collect(),
        };

        let (table, table_size) = elf.segment_table_extent();
        let saved = segments.iter().filter(|segment| segment.file_size > 0);
        let ends = saved.map(|segment| segment.offset.saturating_add(segment.file_size));
        let expected_size = ends.fold(table.saturating_add(table_size), u64::max);
        if self.host.is_none() && self.gpu.is_none() {
            let problem = if expected_size > self.size() {
                let (has, wants) = (BinaryBytes(self.size()), BinaryBytes(expected_size));
                format!("is cut short ({has} of {wants}) and its thread list is lost; {WHOLE_DUMP}")
            } else {
                "is a core that lists no threads; it is damaged, so copy or make it again".to_owned()
            };
            return Err(Error::in_file(&self.path, problem));
        }
        if segments.iter().filter(of_kind(PT_NOTE)).any(|notes| (contents(notes).len() as u64) < notes.file_size) {
            self.damage.push(Damage::NotesCutShort { path: self.path.clone() });
        }
        Ok(expected_size)
    }
}

const WHOLE_DUMP: &str = "check `ulimit -c`, free disk space, and that the copy finished";

fn why_unreadable(bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return format!("is empty; {WHOLE_DUMP}");
    }
    if starts_like_archive(bytes) {
        return "is an archive; extract it and name the dump inside".to_owned();
    }
    if bytes.starts_with(b"ProblemType:") {
        return "is an Apport report; run `apport-unpack` on it and name the CoreDump file".to_owned();
    }
    if bytes.starts_with(b"BZh") {
        return "is packed with bzip2; run `bzcat FILE | cudacore show -`".to_owned();
    }
    if bytes.starts_with(b"MDMP") {
        return "is a minidump, not an ELF core; open it with LLDB".to_owned();
    }
    if !bytes.starts_with(elf::MAGIC) {
        return "is not an ELF core or GPU dump; name the file that the crash left".to_owned();
    }
    if bytes.len() < elf::HEADER_SIZE {
        return format!("is cut short inside its header; {WHOLE_DUMP}");
    }
    if !starts_like_dump(bytes) {
        return "is a program or library, not a dump; name the core, and pass the program with --exe".to_owned();
    }
    let machine = half_word(bytes, 18).unwrap_or(0);
    let name = match machine {
        3 => "32-bit x86".to_owned(),
        8 => "MIPS".to_owned(),
        20 | 21 => "PowerPC".to_owned(),
        22 => "s390".to_owned(),
        40 => "32-bit Arm".to_owned(),
        243 => "RISC-V".to_owned(),
        258 => "LoongArch".to_owned(),
        _ if bytes[4] != 2 || bytes[5] != 1 => "a 32-bit or big-endian machine".to_owned(),
        _ => format!("ELF machine {machine}"),
    };
    format!("is a core of {name}; only x86-64 and AArch64 hosts are read, so open it with GDB")
}
