//! AMD GPU cores, as the ROCm runtime and ROCgdb write them.
//!
//! One note lists the queues. Everything else is process memory: each queue has a context save
//! area, whose control stack describes the records of the waves that were running.

mod dispatch;
mod lane;
mod layout;
pub mod metadata;
mod note;
mod position;
mod save_area;
mod stop;
mod wave;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

pub use dispatch::Dispatch;
pub use lane::Lane;
pub use note::{Device, Snapshot};
pub use stop::{QueueError, Reason};
pub use wave::Wave;

use super::Damage;
use super::elf::{PT_LOAD, PT_NOTE, Segment};
use crate::address::Address;
use crate::isa::ReadMemory;
use crate::limits;
use crate::memo::Memo;
use layout::Layout;
use position::Position;
use wave::{Handler, Origin};

/// The last trap handler ABI that is known. It is assumed where the dump lacks `r_debug`.
const NEWEST_ABI: u32 = 11;
/// More than any device has.
const MOST_DIES: u32 = 64;

pub struct AmdGpu {
    pub snapshot: Snapshot,
    pub waves: Vec<Wave>,
    pub dispatches: Vec<Dispatch>,
    /// Save areas that the dump lacks, whole or in part.
    pub absent_areas: usize,
    pub damage: Vec<Damage>,
    /// By the address of a kernel's descriptor.
    pub arguments: Memo<Address, Option<Vec<metadata::Argument>>>,
    /// Whether the trap handler leaves the PC past a trap, if some wave shows it.
    pub handler_advances: OnceLock<Option<bool>>,
}

impl AmdGpu {
    pub fn new(snapshot: Snapshot, read: ReadMemory<'_>) -> Self {
        let abi =
            read_words(snapshot.debug, read).filter(|&version| version != [0]).map_or(NEWEST_ABI, |[version]| version);
        let is_newer =
            (abi > NEWEST_ABI).then_some(Damage::NewerDebugInterface { version: abi, newest_known: NEWEST_ABI });
        let mut gpu = Self {
            snapshot,
            waves: Vec::new(),
            dispatches: Vec::new(),
            absent_areas: 0,
            damage: Vec::from_iter(is_newer),
            arguments: Memo::default(),
            handler_advances: OnceLock::new(),
        };
        gpu.correct_die_sizes(read);
        gpu.find_waves(abi, read);
        gpu
    }

    /// For a GPU with several dies, some runtimes wrote how much of the first die's save area was in use, and not
    /// its size. The same ones counted the shader engines of all dies together.
    fn correct_die_sizes(&mut self, read: ReadMemory<'_>) {
        let mut miscounted = HashSet::new();
        let dies: HashMap<_, _> = self.snapshot.devices.iter().map(|device| (device.id, device.dies)).collect();
        for queue in self.snapshot.queues.iter_mut().filter(|queue| queue.runs_kernels) {
            let size =
                dies.get(&queue.device_id).and_then(|&dies| save_area::size_for_die(queue.save_area, dies, read));
            if let Some(size) = size.filter(|&size| size != queue.save_area_size) {
                queue.save_area_size = size;
                miscounted.insert(queue.device_id);
            }
        }
        for device in self.snapshot.devices.iter_mut().filter(|device| miscounted.contains(&device.id)) {
            device.engines = (device.engines / device.dies).max(1);
        }
    }

    fn find_waves(&mut self, abi: u32, read: ReadMemory<'_>) {
        let snapshot = &self.snapshot;
        let devices: HashMap<_, _> = snapshot.devices.iter().enumerate().map(|(at, device)| (device.id, at)).collect();
        let (mut seen, mut bytes_walked) = (HashSet::new(), 0);
        for (queue_index, queue) in snapshot.queues.iter().enumerate().filter(|entry| entry.1.runs_kernels) {
            let Some(&device_index) = devices.get(&queue.device_id) else {
                self.damage.push(Damage::QueueWithoutDevice { queue: queue.id });
                continue;
            };
            let device = &snapshot.devices[device_index];
            let Some(layout) = Layout::of(device.target) else {
                self.damage.push(Damage::UnknownGpu { target: device.target_name() });
                continue;
            };
            let handler = Handler { abi, dispatch_ttmps: snapshot.ttmp_setup || device.always_sets_ttmps };
            for die in 0..device.dies.min(MOST_DIES) {
                let base = queue.save_area.plus(u64::from(die) * u64::from(queue.save_area_size));
                if !seen.insert(base) {
                    continue;
                }
                if bytes_walked > limits::CONTROL_STACK_BYTES {
                    return self.damage.push(Damage::TooManyWaves);
                }
                let Some(area) = save_area::read(layout, base, read) else {
                    self.absent_areas += 1;
                    continue;
                };
                bytes_walked += area.stack_size;
                if let Some(cause) = area.damage {
                    let die = (device.dies > 1).then_some(die);
                    self.damage.push(Damage::CorruptControlStack { queue: queue.id, die, cause });
                }
                let origin = Origin { device: device_index, queue: queue_index, die, doubtful: area.damage.is_some() };
                let waves = area.records.iter().map(|&record| Wave::read(layout, origin, record, handler, read));
                let waves: Vec<_> = waves.flatten().collect();
                self.absent_areas += usize::from(waves.len() < area.records.len() && !origin.doubtful);
                let is_plausible = |wave: &Wave| wave.pc.0 != 0 && wave.pc.0.is_multiple_of(4);
                self.waves.extend(waves.into_iter().filter(|wave| !origin.doubtful || is_plausible(wave)));
            }
        }
    }

    /// `kernels` has the descriptor of each wave's kernel, where its stack shows that. The ring may have come
    /// round since the launch, and then holds the packet of another.
    pub fn find_dispatches(&mut self, kernels: &[Option<Address>], read: ReadMemory<'_>) {
        let mut running: HashMap<_, HashSet<_>> = HashMap::new();
        for (wave, kernel) in self.waves.iter().zip(kernels) {
            running.entry((wave.origin.queue, wave.position.map(|at| at.packet))).or_default().extend(*kernel);
        }
        let (mut packets, mut taken) = (HashMap::new(), HashSet::new());
        for wave in &mut self.waves {
            let (Some(position), queue) = (wave.position, wave.origin.queue) else { continue };
            let index = *packets.entry((queue, position.packet)).or_insert_with(|| {
                let seen = &running[&(queue, Some(position.packet))];
                let packet = Dispatch::read(&self.snapshot.queues[queue], position.packet, read);
                self.dispatches.push(packet.filter(|packet| seen.is_empty() || seen.contains(&packet.kernel))?);
                Some(self.dispatches.len() - 1)
            });
            let Some(packet) = index.map(|index| &self.dispatches[index]) else { continue };
            let fits =
                |at: &Position| at.group().and_then(|group| packet.item(group, at.wave * wave.lanes())).is_some();
            // Two waves in one place would have the same thread ids.
            wave.position =
                position.in_clusters_of(packet.cluster_size).filter(|at| fits(at) && taken.insert((queue, *at)));
            wave.dispatch = wave.position.and(index);
        }
    }

    /// Lane 0 of each wave.
    pub fn first_lanes(&self) -> impl Iterator<Item = Lane<'_>> {
        (0..).zip(&self.waves).map(|(wave_number, wave)| Lane { gpu: self, wave, wave_number, index: 0 })
    }
}

fn read_words<const N: usize>(address: Address, read: ReadMemory<'_>) -> Option<[u32; N]> {
    let mut words = [[0; 4]; N];
    read(address, words.as_flattened_mut()).then(|| words.map(u32::from_le_bytes))
}

/// When it writes to a pipe, one version of the runtime leaves out the padding after the note.
/// The file is then shorter by just that much, and all memory lies that much before its stated offset.
pub fn correct_offsets(segments: &mut [Segment], file_size: u64) {
    let end = |segment: &Segment| segment.offset.saturating_add(segment.file_size);
    let of_kind = |kind: u32| segments.iter().filter(move |segment| segment.kind == kind);
    let first_load = of_kind(PT_LOAD).map(|load| load.offset).min();
    let padding = first_load.zip(of_kind(PT_NOTE).map(end).max()).and_then(|(load, note)| load.checked_sub(note));
    let missing = of_kind(PT_LOAD).map(end).max().and_then(|end| end.checked_sub(file_size));
    if let Some(padding) = padding.filter(|&padding| padding < 16 && missing == Some(padding)) {
        segments.iter_mut().filter(|segment| segment.kind == PT_LOAD).for_each(|load| load.offset -= padding);
    }
}
