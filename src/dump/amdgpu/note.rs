//! The one note of an AMD GPU core: the runtime's state, devices and queues.

use std::ops::RangeInclusive;

use super::metadata;
use crate::address::{Address, PciAddress};
use crate::bytes::Fields;
use crate::dump::elf::{Elf, Note};
use crate::dump::linux::LinuxCore;

const NT_AMDGPU_CORE_STATE: u32 = 33;
const HEADER_SIZE: usize = 40;
const AQL_QUEUE: u32 = 2;

pub struct Snapshot {
    /// The runtime's own `r_debug`, which lists the code objects.
    pub debug: Address,
    /// Whether the driver was asked to record each wave's place in its dispatch.
    pub ttmp_setup: bool,
    pub devices: Vec<Device>,
    pub queues: Vec<Queue>,
}

pub struct Device {
    pub id: u32,
    /// On a partitioned GPU, the function is the partition.
    pub pci_address: PciAddress,
    pub exceptions: u64,
    /// The generic addresses that stand for LDS.
    pub shared_aperture: RangeInclusive<u64>,
    /// The generic addresses that stand for private memory.
    pub private_aperture: RangeInclusive<u64>,
    /// 10000 × major + 100 × minor + stepping.
    pub target: u32,
    /// Shader engines in each compute die.
    pub engines: u32,
    pub dies: u32,
    pub always_sets_ttmps: bool,
}

pub struct Queue {
    pub id: u32,
    pub device_id: u32,
    pub exceptions: u64,
    pub runs_kernels: bool,
    pub ring: Address,
    pub ring_size: u32,
    pub read_index: Address,
    pub save_area: Address,
    /// Of the part for one compute die.
    pub save_area_size: u32,
}

impl Snapshot {
    pub fn find(notes: &[Note<'_>]) -> Option<Result<Self, String>> {
        let note = notes.iter().find(|note| note.owner == b"AMDGPU" && note.kind == NT_AMDGPU_CORE_STATE)?;
        Some(match note.data.u64_at(0) {
            Some(version @ 2..) => {
                Err(format!("the AMD GPU note has version {version}, and only version 1 is read; open it with ROCgdb"))
            }
            _ => Self::parse(note.data).ok_or_else(|| "the AMD GPU note is damaged; copy the dump again".to_owned()),
        })
    }

    fn parse(note: &[u8]) -> Option<Self> {
        let runtime_size = usize::try_from(note.u64_at(16)?).ok()?;
        let (runtime, mut rest) = note.get(HEADER_SIZE..)?.split_at_checked(runtime_size)?;
        // Entries may grow at their ends, so the note gives their sizes.
        let mut table = |at: usize| {
            let (count, size) = (note.u32_at(at)? as usize, note.u32_at(at + 4)? as usize);
            Some(rest.split_off(..count.checked_mul(size)?)?.chunks_exact(size.max(1)))
        };
        Some(Self {
            debug: Address(runtime.u64_at(0)?),
            ttmp_setup: runtime.u32_at(12)? != 0,
            devices: table(24)?.map(Device::parse).collect::<Option<_>>()?,
            queues: table(32)?.map(Queue::parse).collect::<Option<_>>()?,
        })
    }

    /// Whether `r_debug` lies in a file that the host had mapped, as it does in the same process.
    pub fn belongs_to(&self, host: &LinuxCore) -> bool {
        host.files.iter().any(|mapping| mapping.range.contains(&self.debug))
    }
}

impl Device {
    fn parse(entry: &[u8]) -> Option<Self> {
        // The upper 16 bits of an aperture are the same on every device so far.
        let aperture = |at: usize, usual: u64| match (entry.u64_at(at)?, entry.u64_at(at + 8)?) {
            (0, _) => Some(usual << 48..=usual << 48 | 0xffff_ffff),
            (base, limit) => Some(base..=limit),
        };
        let [slot, bus] = entry.u16_at(60)?.to_le_bytes();
        Some(Self {
            pci_address: PciAddress { bus, device: slot >> 3, function: Some(slot & 7) },
            exceptions: entry.u64_at(0)?,
            shared_aperture: aperture(8, 1)?,
            private_aperture: aperture(24, 2)?,
            id: entry.u32_at(56)?,
            target: entry.u32_at(88)?,
            engines: entry.u32_at(100)?.checked_div(entry.u32_at(104)?).unwrap_or(1).max(1),
            dies: entry.u32_at(108)?.max(1),
            always_sets_ttmps: entry.u32_at(116)? & 1 << 10 != 0,
        })
    }

    /// As the compiler names it, such as `gfx90a`.
    pub fn target_name(&self) -> String {
        format!("gfx{}{:x}{:x}", self.target / 10_000, self.target / 100 % 100, self.target % 100)
    }

    /// Whether the code object was compiled for this processor or, as generic code, for its generation.
    pub fn runs(&self, code_object: &Elf) -> bool {
        metadata::processor(code_object).is_some_and(|processor| {
            processor == self.target_name() || processor.starts_with(&format!("gfx{}-", self.target / 10_000))
        })
    }
}

impl Queue {
    fn parse(entry: &[u8]) -> Option<Self> {
        Some(Self {
            exceptions: entry.u64_at(0)?,
            ring: Address(entry.u64_at(8)?),
            read_index: Address(entry.u64_at(24)?),
            save_area: Address(entry.u64_at(32)?),
            // The two upper bits are flags.
            id: entry.u32_at(40)? & u32::MAX >> 2,
            device_id: entry.u32_at(44)?,
            ring_size: entry.u32_at(48)?,
            runs_kernels: entry.u32_at(52)? == AQL_QUEUE,
            save_area_size: entry.u32_at(56)?,
        })
    }
}
