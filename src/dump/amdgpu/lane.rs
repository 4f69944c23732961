//! One lane of a wave: a work-item, and the memory that it sees.

use super::layout::{Bits, bit};
use super::{AmdGpu, Device, Dispatch, Wave, read_words};
use crate::address::{Address, Pointer, Space};
use crate::isa::ReadMemory;
use crate::isa::amdgcn::Generation;

/// With `Layout::global_scratch`, a pointer's lane starts at this bit.
const LANE_SHIFT: u32 = 52;
const BELOW_LANE: u64 = (1 << LANE_SHIFT) - 1;

#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub gpu: &'a AmdGpu,
    pub wave: &'a Wave,
    /// The wave's position in `AmdGpu::waves`.
    pub wave_number: u32,
    pub index: u32,
}

impl<'a> Lane<'a> {
    pub fn device(self) -> &'a Device {
        &self.gpu.snapshot.devices[self.wave.origin.device]
    }

    pub fn dispatch(self) -> Option<&'a Dispatch> {
        self.gpu.dispatches.get(self.wave.dispatch?)
    }

    /// Its workgroup, and its work-item in that.
    pub fn place(self) -> Option<([u32; 3], [u32; 3])> {
        let (group, number) = (self.wave.group()?, self.wave.position?.wave);
        Some((group, self.dispatch()?.item(group, number * self.wave.lanes() + self.index)?))
    }

    pub fn is_active(self) -> bool {
        self.wave.exec >> self.index & 1 != 0
    }

    /// The lanes of its wave, without those that are known to lie past the end of the workgroup.
    pub fn siblings(self) -> impl Iterator<Item = Self> {
        let lanes = (0..self.wave.lanes()).map(move |index| Self { index, ..self });
        lanes.take_while(|lane| lane.wave.dispatch.is_none() || lane.place().is_some())
    }

    /// The place in this lane's private memory that a stack or frame pointer names.
    pub fn stack_pointer(self, value: u64) -> Pointer {
        let per_wave = if self.wave.layout.flat_scratch { 1 } else { self.wave.lanes() };
        Pointer::new(Space::Local, value / u64::from(per_wave))
    }

    /// The address that an ordinary pointer to this place holds.
    pub fn generic(self, pointer: Pointer, read: ReadMemory<'_>) -> Option<Address> {
        let base = match pointer.space {
            Space::Generic => 0,
            Space::Local if self.has_global_scratch() => {
                self.device().private_aperture.start() | u64::from(self.index) << LANE_SHIFT | self.scratch(read)?.0.0
            }
            Space::Local => *self.device().private_aperture.start(),
            Space::Shared => *self.device().shared_aperture.start(),
            Space::WaveLocal | Space::Constant(_) => return None,
        };
        Some(pointer.address.plus(base))
    }

    pub fn read(self, pointer: Pointer, buffer: &mut [u8], read: ReadMemory<'_>) -> bool {
        let (device, address) = (self.device(), pointer.address.0);
        let offset = address & 0xffff_ffff;
        let within = |(start, size): (Address, u64), offset: u64, buffer: &mut [u8]| {
            offset + buffer.len() as u64 <= size && read(start.plus(offset), buffer)
        };
        let space = match pointer.space {
            Space::Generic if device.shared_aperture.contains(&address) => Space::Shared,
            Space::Generic if device.private_aperture.contains(&address) && self.has_global_scratch() => {
                let owner = Self { index: (address >> LANE_SHIFT) as u32 % self.wave.lanes(), ..self };
                let offset = self.scratch(read).and_then(|(start, _)| (address & BELOW_LANE).checked_sub(start.0));
                let own = offset.filter(|&offset| offset <= u32::MAX.into());
                return own.is_some_and(|offset| owner.read(Pointer::new(Space::Local, offset), buffer, read));
            }
            Space::Generic if device.private_aperture.contains(&address) => Space::Local,
            space => space,
        };
        match space {
            Space::Generic => read(pointer.address, buffer),
            Space::Shared => {
                let record = &self.wave.record;
                record.lds.is_some_and(|lds| within((lds, record.allocation.lds_size.into()), offset, buffer))
            }
            Space::WaveLocal => self.scratch(read).is_some_and(|scratch| within(scratch, offset, buffer)),
            // The lanes' memories are interleaved, four bytes at a time.
            Space::Local => self.scratch(read).is_some_and(|scratch| {
                let (head, rest) = buffer.split_at_mut(buffer.len().min(4 - offset as usize % 4));
                let words = (offset / 4..).zip([head].into_iter().chain(rest.chunks_mut(4)));
                words.into_iter().all(|(word, part)| {
                    let skipped = offset.saturating_sub(word * 4);
                    within(scratch, (word * u64::from(self.wave.lanes()) + u64::from(self.index)) * 4 + skipped, part)
                })
            }),
            Space::Constant(_) => false,
        }
    }

    /// Such pointers need an aperture that is wider than an offset.
    fn has_global_scratch(self) -> bool {
        let aperture = &self.device().private_aperture;
        self.wave.layout.global_scratch && aperture.end().saturating_sub(*aperture.start()) > BELOW_LANE
    }

    /// The start and size of the wave's private memory.
    fn scratch(self, read: ReadMemory<'_>) -> Option<(Address, u64)> {
        if !bit(self.wave.record.word, self.wave.layout.scratch_bit) {
            return None;
        }
        let by_queue = self.scratch_by_queue(read);
        let by_register = self
            .wave
            .flat_scratch(read)
            .map(|start| Address(start.0 & BELOW_LANE))
            .filter(|&start| read(start, &mut [0]));
        by_register.map(|start| (start, by_queue.map_or(u32::MAX.into(), |scratch| scratch.1))).or(by_queue)
    }

    fn scratch_by_queue(self, read: ReadMemory<'_>) -> Option<(Address, u64)> {
        let (wave, layout) = (self.wave, self.wave.layout);
        // Both fields follow the read index in the runtime's `amd_queue_t`.
        let [_, _, _, ring_size, _, _, _, _, low, high] =
            read_words(self.gpu.snapshot.queues[wave.origin.queue].read_index, read)?;
        let size = u64::from(layout.scratch_blocks.of(ring_size)) * u64::from(layout.scratch_block_size);
        let [waves, engines, die] = [Bits(11, 0).of(ring_size), self.device().engines, wave.origin.die].map(u64::from);
        let [engine, slot] = [layout.engine, layout.scratch_slot].map(|bits| u64::from(bits.of(wave.record.word)));
        let index = if layout.generation >= Generation::Gfx11 {
            (die * engines + engine) * waves + slot
        } else {
            waves.is_multiple_of(engines).then(|| die * waves + engine * (waves / engines) + slot)?
        };
        let start = Address(u64::from(high) << 32 | u64::from(low));
        (size != 0 && start.0 != 0).then_some((start.plus(index.checked_mul(size)?), size))
    }
}
