//! NVIDIA GPU dumps. The fields' offsets are those of the CUDA toolkit's `cudacoredump.h`.

mod lane;
mod sections;
pub mod tensor_map;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use indicatif::BinaryBytes;

pub use lane::{Lane, Warp};

use super::elf::Elf;
use super::linux::LinuxCore;
use super::memory::Region;
use super::record;
use crate::address::{Address, PciAddress, Pointer, Space};
use crate::bytes::{Bytes, Fields};
use crate::parallel;
use sections::{Kind, Row, Sections};

/// The size of a thread's local address space, and of a block's shared one.
pub const WINDOW: u64 = 1 << 24;
const WARPS_PER_JOB: usize = 1024;
pub const UNKNOWN_EXCEPTION: u32 = u32::MAX;
pub const WHOLE_DUMP: &str = "check free disk space, and that the process was not killed while the driver wrote it; with skip_abort in CUDA_COREDUMP_GENERATION_FLAGS, the program can exit before the dump is fully written";

pub struct Device {
    pub name: Option<String>,
    /// 90 for sm_90.
    pub sm: u32,
    /// CUDA's number for it in the process, which counts only visible devices.
    pub index: Option<u32>,
    pub pci_address: Option<PciAddress>,
    /// The dump lists every visible device, used or not.
    pub has_context: bool,
}

/// One launch of a kernel. If its row is lost, its sizes and addresses are 0.
#[derive(Default)]
pub struct Grid {
    /// The driver's number for it, unless two devices use the same.
    pub id: u64,
    pub device: usize,
    pub entry: Address,
    pub size: [u32; 3],
    pub block_size: [u32; 3],
    /// Where the parameters start in constant bank 0.
    pub parameters_at: u64,
    pub parameters: Bytes,
    cluster_size: [u32; 3],
    /// The generic addresses that stand for shared memory.
    pub shared_window: Range<u64>,
    /// Likewise for local memory.
    pub local_window: Range<u64>,
    row: Option<Row>,
}

pub struct Block {
    /// A position in `NvidiaDump::grids`.
    pub grid: usize,
    pub index: [u32; 3],
    /// In blocks, and at least 1 each way.
    pub cluster_size: [u32; 3],
    /// The block whose shared memory a faulting access of its multiprocessor was meant for.
    pub fault_target: Option<[u32; 3]>,
    /// Its multiprocessor's position in `NvidiaDump::faults`.
    fault: Option<usize>,
    row: Row,
}

/// What a multiprocessor remembers of a fault, even after the warp has exited.
pub struct MultiprocessorFault {
    pub device: usize,
    pub exception: u32,
    pub pc: Option<Address>,
    /// What the driver adds in its own words, from release 580 on.
    pub message: Option<String>,
}

pub struct NvidiaDump {
    sections: Sections,
    pub devices: Vec<Device>,
    pub grids: Vec<Grid>,
    pub faults: Vec<MultiprocessorFault>,
    blocks: Vec<Block>,
    /// In the order of their grids, blocks and threads.
    warps: Vec<lane::WarpState>,
    host_threads: HashSet<u32>,
}

impl NvidiaDump {
    pub fn parse(elf: Elf) -> Result<Self, String> {
        let damaged = "is an NVIDIA dump whose sections overlap; it is damaged, so copy or make it again";
        let sections = Sections::index(elf).ok_or(damaged)?;
        let mut reader = Reader { sections: &sections, tables: Tables::default(), grid_positions: HashMap::new() };
        sections.devices().for_each(|(row, entry)| reader.read_device(row, entry));
        let Tables { devices, mut grids, faults, blocks, warps, host_threads } = reader.tables;
        if devices.is_empty() {
            return Err(why_empty(&sections));
        }
        if grids.iter().map(|grid| grid.id).collect::<HashSet<_>>().len() < grids.len() {
            grids.iter_mut().zip(1..).for_each(|(grid, id)| grid.id = id);
        }
        // The driver gives a cooperative launch the size 1.
        for block in &blocks {
            let size = &mut grids[block.grid].size;
            if *size == [1; 3] && block.index != [0; 3] {
                *size = [0; 3];
            }
        }
        let order = |warp: &lane::WarpState| {
            let block = &blocks[warp.block];
            let thread = sections.table(warp.row, Kind::Lanes).next().map(|(_, entry)| lane::thread_of(entry));
            let z_first = |[x, y, z]: [u32; 3]| [z, y, x];
            (grids[block.grid].id, z_first(block.index), thread.map(z_first))
        };
        // This is the first read of each table of lanes, so it mostly waits for pages.
        let chunks = Vec::from_iter(warps.chunks(WARPS_PER_JOB));
        let keys = parallel::map(parallel::cores(), &chunks, |warps| Vec::from_iter(warps.iter().map(order)));
        let mut keyed = Vec::from_iter(keys.into_iter().flatten().zip(warps));
        keyed.sort_by_key(|warp| warp.0);
        let mut warps = Vec::from_iter(keyed.into_iter().map(|warp| warp.1));
        warps.iter_mut().enumerate().for_each(|(position, warp)| warp.position = position);
        Ok(Self { sections, devices, grids, faults, blocks, warps, host_threads })
    }

    pub fn global_memory(&self) -> Vec<Region> {
        let contents = |section| self.sections.elf.contents(section);
        self.sections
            .memory
            .iter()
            .map(|section| Region::of_data(Address(section.address), contents(section)))
            .collect()
    }

    pub fn has_global_memory(&self) -> bool {
        !self.sections.memory.is_empty()
    }

    /// The cubins as they were loaded. The driver's own come first.
    pub fn images(&self) -> impl Iterator<Item = Bytes> {
        self.sections
            .images
            .iter()
            .map(|section| self.sections.elf.bytes.part(section.offset, section.size).unwrap_or_default())
    }

    pub fn expected_size(&self) -> u64 {
        self.sections.extent
    }

    pub fn belongs_to(&self, host: &LinuxCore) -> bool {
        host.threads.iter().any(|thread| self.host_threads.contains(&thread.tid))
    }

    pub fn warps(&self) -> impl Iterator<Item = Warp<'_>> {
        (0..self.warps.len()).map(|position| self.warp(position))
    }

    /// `position` is one that `Warp::position` gave.
    pub fn warp(&self, position: usize) -> Warp<'_> {
        Warp::new(self, &self.warps[position])
    }

    /// Where a constant bank of a launch lies in global memory, and its size.
    pub fn constant_bank(&self, grid: &Grid, bank: u8) -> Option<(Address, u64)> {
        let mut banks = self.sections.table(grid.row?, Kind::ConstantBanks);
        let (_, entry) = banks.find(|(_, entry)| entry.u32_at(12) == Some(bank.into()))?;
        Some((Address(entry.u64_at(0)?), entry.u32_at(8)?.into()))
    }
}

impl Grid {
    pub fn as_launched<'a>(&'a self, symbol: Option<&'a str>) -> record::Grid<'a> {
        record::Grid { symbol, size: self.size, block_size: self.block_size, parameters: &self.parameters }
    }

    /// The shared or local address that a generic one stands for, or else itself.
    pub fn resolve(&self, address: Address) -> Pointer {
        let windows = [(Space::Local, &self.local_window), (Space::Shared, &self.shared_window)];
        let inside = windows.into_iter().find(|(_, window)| window.contains(&address.0));
        inside.map_or(address.into(), |(space, window)| Pointer::new(space, address.0 - window.start))
    }

    /// The shared address that a generic one with this low half would stand for.
    pub fn as_shared(&self, low_half: u32) -> u32 {
        low_half.wrapping_sub(self.shared_window.start as u32)
    }
}

impl Block {
    pub fn blocks_in_cluster(&self) -> u64 {
        self.cluster_size.into_iter().map(u64::from).product()
    }

    pub fn cluster_index(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.index[axis] / self.cluster_size[axis])
    }

    /// Its position in its cluster.
    pub fn rank(&self) -> u64 {
        let axes = self.index.into_iter().zip(self.cluster_size).rev();
        axes.fold(0, |rank, (index, size)| rank * u64::from(size) + u64::from(index % size))
    }
}

fn pci_address(device: &[u8]) -> Option<PciAddress> {
    let [bus, device] = [28, 32].map(|offset| u8::try_from(device.u32_at(offset)?).ok());
    Some(PciAddress { bus: bus?, device: device.filter(|&device| device < 32)?, function: None })
}

fn why_empty(sections: &Sections) -> String {
    let size = sections.elf.bytes.len() as u64;
    if sections.extent > size {
        let (has, wants) = (BinaryBytes(size), BinaryBytes(sections.extent));
        format!("is cut short ({has} of at least {wants}), and an NVIDIA dump keeps its index at the end; {WHOLE_DUMP}")
    } else {
        format!("is an NVIDIA dump that lists no device, so it was never finished or is damaged; {WHOLE_DUMP}")
    }
}

#[derive(Default)]
struct Tables {
    devices: Vec<Device>,
    grids: Vec<Grid>,
    faults: Vec<MultiprocessorFault>,
    blocks: Vec<Block>,
    warps: Vec<lane::WarpState>,
    host_threads: HashSet<u32>,
}

/// Reads every table down to the warps. Lanes are read when they are asked for.
struct Reader<'a> {
    sections: &'a Sections,
    tables: Tables,
    /// By device and the driver's number.
    grid_positions: HashMap<(usize, u64), usize>,
}

impl Reader<'_> {
    fn read_device(&mut self, row: Row, entry: &[u8]) {
        let (sections, device) = (self.sections, self.tables.devices.len());
        let version = |offset| entry.u32_at(offset).unwrap_or(0).min(1000);
        let sm = version(56) * 10 + version(60);
        let contexts: HashMap<_, _> =
            sections.table(row, Kind::Contexts).map(|(_, context)| (context.u64_at(0), context)).collect();
        self.tables.devices.push(Device {
            name: sections.string(entry, 0),
            sm,
            index: entry.u32_at(24),
            pci_address: pci_address(entry),
            has_context: !contexts.is_empty(),
        });
        self.tables.host_threads.extend(contexts.values().filter_map(|context| context.u32_at(36)));
        for (row, entry) in sections.table(row, Kind::Grids) {
            let context = contexts.get(&entry.u64_at(8)).copied().unwrap_or_default();
            let parameters = sections.child(row, Kind::Parameters);
            let [shared, local] = [8, 16].map(|offset| context.u64_at(offset).unwrap_or(0));
            // Where there are clusters, the window fills 4 GiB and a block's rank is its top byte.
            let shared_size = if sm >= 90 && shared.trailing_zeros() >= 32 { 1 << 32 } else { WINDOW };
            let window = |start: u64, size| if start == 0 { 0..0 } else { start..start.saturating_add(size) };
            self.tables.host_threads.extend(entry.u32_at(100));
            *self.grid(device, entry).1 = Grid {
                id: entry.u64_at(0).unwrap_or(0),
                device,
                entry: Address(entry.u64_at(24).unwrap_or(0)),
                size: entry.u32_triple_at(72).unwrap_or_default(),
                block_size: entry.u32_triple_at(84).unwrap_or_default(),
                parameters_at: entry.u64_at(48).unwrap_or(0),
                parameters: parameters
                    .and_then(|found| sections.elf.bytes.part(found.offset, found.size))
                    .unwrap_or_default(),
                cluster_size: entry.u32_triple_at(104).unwrap_or_default(),
                shared_window: window(shared, shared_size),
                local_window: window(local, WINDOW),
                row: Some(row),
            };
        }
        for (row, entry) in sections.table(row, Kind::Multiprocessors) {
            self.read_multiprocessor(device, row, entry);
        }
    }

    /// The grid whose number a row starts with.
    fn grid(&mut self, device: usize, entry: &[u8]) -> (usize, &mut Grid) {
        let (id, grids) = (entry.u64_at(0).unwrap_or(0), &mut self.tables.grids);
        let position = *self.grid_positions.entry((device, id)).or_insert_with(|| {
            grids.push(Grid { id, device, ..Grid::default() });
            grids.len() - 1
        });
        (position, &mut grids[position])
    }

    fn read_multiprocessor(&mut self, device: usize, row: Row, entry: &[u8]) {
        let sections = self.sections;
        let is_set = |offset| entry.u32_at(offset).is_some_and(|flag| flag != 0);
        let fault = entry.u32_at(8).filter(|&exception| exception != 0).map(|exception| {
            let pc = entry.u64_at(16).filter(|_| is_set(12)).map(Address);
            self.tables.faults.push(MultiprocessorFault { device, exception, pc, message: sections.string(entry, 40) });
            self.tables.faults.len() - 1
        });
        let fault_target = entry.u32_triple_at(28).filter(|_| is_set(24));
        for (row, entry) in sections.table(row, Kind::Blocks) {
            let Some(index) = entry.u32_triple_at(8) else { continue };
            let (grid, launch) = self.grid(device, entry);
            let cluster_size = entry.u32_triple_at(40).unwrap_or(launch.cluster_size).map(|size| size.clamp(1, 256));
            let block = self.tables.blocks.len();
            self.tables.blocks.push(Block { grid, index, cluster_size, fault_target, fault, row });
            let warps = sections.table(row, Kind::Warps);
            for warp in warps.filter_map(|(row, entry)| lane::WarpState::read(block, row, entry)) {
                // Before driver 555, the warp's row is the only trace of a fault whose lanes have exited.
                self.tables.faults.extend(warp.error_pc.map(|pc| MultiprocessorFault {
                    device,
                    exception: UNKNOWN_EXCEPTION,
                    pc: Some(pc),
                    message: None,
                }));
                self.tables.warps.push(warp);
            }
        }
    }
}
