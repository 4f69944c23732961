//! Writes AMD GPU cores as the ROCm runtime and the kernel do. It shares no code or table with the reader.

pub mod elf;
mod save_area;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

pub use save_area::{Stop, Wave};

use crate::facts::{Object, number};
use crate::support;

// In GPU memory.
pub const BIAS: u64 = 0x7f10_0000_0000;
pub const SCRATCH: u64 = 0x7f20_0000_0000;
pub const HEAP: u64 = 0x7f30_0000_0000;
// In host memory.
pub const SAVE_AREA: u64 = 0x7f40_0000_0000;
pub const RING: u64 = 0x7f50_0000_0000;
pub const QUEUE: u64 = 0x7f50_0001_0000;
pub const ARGUMENTS: u64 = 0x7f50_0002_0000;
pub const DEBUG: u64 = 0x7f60_0000_0000;
pub const OBJECT_COPY: u64 = 0x7f70_0000_0000;

pub const LDS_APERTURE: u64 = 1 << 48;
pub const SAVE_AREA_SIZE: u64 = 0x80_0000;
/// The capabilities of the driver and of the firmware, without which AMD's reader passes a device over.
const CAN_BE_DEBUGGED: u32 = 0x2000_8000;
const ENGINES: u32 = 4;
const WAVE_SCRATCH: u64 = 0x1_0000;
const SCRATCH_SLOTS: u32 = 256;

/// Mappings by address.
pub type Memory = BTreeMap<u64, Vec<u8>>;

pub fn put(bytes: &mut Vec<u8>, offset: usize, value: impl AsRef<[u8]>) {
    let value = value.as_ref();
    bytes.resize(bytes.len().max(offset + value.len()), 0);
    bytes[offset..offset + value.len()].copy_from_slice(value);
}

pub fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn longs(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// A process at the moment of its dump.
#[derive(Clone)]
pub struct Core {
    pub object: Object,
    pub kernel: &'static str,
    pub waves: Vec<Wave>,
    /// Without one, the code object is in host memory.
    pub uri: Option<String>,
    pub abi: u32,
    pub ttmp_setup: bool,
    pub always_sets_ttmps: bool,
    pub target_version: u32,
    pub dies: u32,
    /// On a GPU that can also run wave32.
    pub wave64: bool,
    pub queue_exceptions: u64,
    pub device_exceptions: u64,
    pub group_size: [u16; 3],
    pub grid_size: [u32; 3],
    /// With one, the launch has AMD's extended packet.
    pub cluster_size: Option<[u8; 3]>,
    pub arguments: Vec<u8>,
    pub lds: Vec<u8>,
    pub heap: Vec<u8>,
}

impl Core {
    pub fn new(object: Object, kernel: &'static str, waves: Vec<Wave>) -> Self {
        let (major, rest) = object.target[3..].split_at(object.target.len() - 5);
        let digit = |index: usize| u32::from_str_radix(&rest[index..=index], 16).unwrap();
        Self {
            object,
            kernel,
            waves,
            uri: None,
            abi: 10,
            ttmp_setup: true,
            always_sets_ttmps: false,
            target_version: major.parse::<u32>().unwrap() * 10_000 + digit(0) * 100 + digit(1),
            dies: if matches!(object.target, "gfx942" | "gfx950") { 4 } else { 1 },
            wave64: false,
            queue_exceptions: 0,
            device_exceptions: 0,
            group_size: [256, 1, 1],
            grid_size: [256 * 100, 1, 1],
            cluster_size: (object.target == "gfx1250").then_some([1; 3]),
            arguments: longs(&[HEAP, HEAP + 64]),
            lds: Vec::new(),
            heap: vec![0; 256],
        }
    }

    /// One wave that ran the first trap of a kernel, under the older trap handler.
    pub fn trapped(object: Object, kernel: &'static str) -> Self {
        Self::new(object, kernel, vec![Wave::at(object.trap(kernel).pc + 4, Stop::Trap(2))])
    }

    pub fn private_aperture(&self) -> [u64; 2] {
        if self.object.target == "gfx1250" { [1 << 57, (2 << 57) - 1] } else { [2 << 48, (2 << 48) + 0xffff_ffff] }
    }

    fn note(&self) -> Vec<u8> {
        let mut device = longs(&[self.device_exceptions, LDS_APERTURE, LDS_APERTURE + 0xffff_ffff]);
        let [base, limit] = self.private_aperture();
        device.extend(longs(&[base, limit, 0x1000, (1 << 47) - 1]));
        device.extend(words(&[0xbeef, 0x300, 0x1002, 0x74a1, 0, 0x1002, 0, 150, self.target_version, 128, 8]));
        device.extend(words(&[ENGINES * 2, 2, self.dies, CAN_BE_DEBUGGED, u32::from(self.always_sets_ttmps) << 10]));
        let queue = |id: u32, kind: u32, exceptions: u64, area: u64| {
            let addresses = longs(&[exceptions, RING, QUEUE + 56, QUEUE + 128, area]);
            [addresses, words(&[id, 0xbeef, 4096, kind, SAVE_AREA_SIZE as u32, 0])].concat()
        };
        let header = [longs(&[1]), words(&[1, 18]), longs(&[16]), words(&[1, 120, 2, 64])].concat();
        let runtime = [longs(&[DEBUG]), words(&[1, self.ttmp_setup.into()])].concat();
        // A copy queue has no save area.
        let queues = [queue(0, 1, 0, 0), queue(7, 2, self.queue_exceptions, SAVE_AREA)].concat();
        elf::note("AMDGPU", 33, &[header, runtime, device, queues].concat())
    }

    fn packet(&self) -> Vec<u8> {
        let descriptor = self.object.function(self.kernel).get("descriptor").map_or(0, number);
        let [x, y, z] = self.group_size;
        // The hardware has marked it invalid. It has three dimensions.
        let mut packet: Vec<_> = [1, 3, x, y, z, 0].into_iter().flat_map(u16::to_le_bytes).collect();
        packet.extend(words(&self.grid_size));
        if let Some(size) = self.cluster_size {
            let items = |axis: usize| u32::from(self.group_size[axis]) * u32::from(size[axis]);
            let [x, y, z] = [0, 1, 2].map(|axis| self.grid_size[axis].div_ceil(items(axis)));
            put(&mut packet, 2, [3, 3]);
            put(&mut packet, 12, [&words(&[x, y | z << 16])[..], &size, &[0x7f]].concat());
        }
        packet.extend(longs(&[0, BIAS + descriptor, ARGUMENTS, 0, 0]));
        packet
    }

    pub fn dump(&self) -> Dump {
        let object = self.object.bytes();
        let uri = self.uri.clone().unwrap_or(format!("memory://4242#offset={OBJECT_COPY:#x}&size={}", object.len()));
        let mut debug = longs(&[self.abi.into(), DEBUG + 64, 0, 0, 0]);
        put(&mut debug, 64, longs(&[BIAS, DEBUG + 128, 0, 0, 0]));
        put(&mut debug, 128, uri + "\0");
        let mut queue = vec![0; 256];
        // The write index. No packet has completed, so the read index is 0.
        put(&mut queue, 56, longs(&[63]));
        let block = if self.generation() >= 11 { 256 } else { 1024 };
        put(&mut queue, 140, words(&[((WAVE_SCRATCH / block) as u32) << 12 | SCRATCH_SLOTS]));
        put(&mut queue, 160, longs(&[SCRATCH, self.scratch(1, 0) - self.scratch(0, 0)]));
        let ring = self.packet().repeat(64);
        let mut host =
            Memory::from([(DEBUG, debug), (QUEUE, queue), (RING, ring), (ARGUMENTS, self.arguments.clone())]);
        let mut gpu = Memory::from([(BIAS, elf::load(&object)), (HEAP, self.heap.clone())]);
        for die in 0..self.dies {
            host.insert(SAVE_AREA + u64::from(die) * SAVE_AREA_SIZE, self.save_area(die, &mut gpu));
        }
        host.extend(self.uri.is_none().then_some((OBJECT_COPY, object)));
        Dump { note: self.note(), host_notes: elf::host_notes(), host, gpu, folder: TempDir::new().unwrap() }
    }

    pub fn report(&self) -> Value {
        self.dump().report()
    }
}

/// The contents of a core, which a test may still damage, and a folder for its files.
pub struct Dump {
    pub note: Vec<u8>,
    host_notes: Vec<u8>,
    pub host: Memory,
    pub gpu: Memory,
    folder: TempDir,
}

impl Dump {
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Maps the first page of a host program, which has its build ID.
    pub fn map_program(&mut self, path: &str, program: &[u8]) {
        const PROGRAM: u64 = 0x5500_0000_0000;
        self.host.insert(PROGRAM, program[..4096].to_vec());
        let files = [&longs(&[1, 4096, PROGRAM, PROGRAM + 4096, 0]), path.as_bytes(), b"\0"].concat();
        self.host_notes.extend(elf::note("CORE", 0x4649_4c45, &files));
    }

    /// Lists the GPU's memory as the kernel does, as mappings of the device's file.
    pub fn list_device_mappings(&mut self) {
        self.gpu.values_mut().for_each(|bytes| bytes.resize(bytes.len().next_multiple_of(4096), 0));
        let ranges = self.gpu.iter().flat_map(|(&start, bytes)| [start, start + bytes.len() as u64, start >> 20]);
        let table: Vec<_> = [self.gpu.len() as u64, 4096].into_iter().chain(ranges).collect();
        let files = [longs(&table), b"/dev/dri/renderD128\0".repeat(self.gpu.len())].concat();
        self.host_notes.extend(elf::note("CORE", 0x4649_4c45, &files));
    }

    /// Puts the host thread, which has aborted, into the runtime's library.
    pub fn abort_in_runtime(&mut self) {
        let ranges = longs(&[2, 4096, 0x20_0000, 0x20_1000, 0, 0x40_0000, 0x40_2000, 0]);
        let files = [&ranges[..], b"/app\0/opt/rocm/lib/libhsa-runtime64.so.1\0"].concat();
        self.host_notes.extend(elf::note("CORE", 0x4649_4c45, &files));
    }

    pub fn merged(&self) -> PathBuf {
        self.write("merged.core", elf::merged(&[&self.host_notes[..], &self.note].concat(), &self.host, &self.gpu))
    }

    pub fn host_core(&self) -> PathBuf {
        self.write("core.4242", elf::host(&self.host_notes, &self.host, &self.gpu))
    }

    pub fn gpu_core(&self) -> PathBuf {
        self.write("gpucore.4242", elf::gpu(&self.note, &self.gpu, true))
    }

    pub fn report(&self) -> Value {
        support::json(&[&"show", &self.merged()])
    }

    /// The bytes of a save area.
    pub fn area(&mut self, die: u64) -> &mut Vec<u8> {
        self.host.get_mut(&(SAVE_AREA + die * SAVE_AREA_SIZE)).unwrap()
    }
}
