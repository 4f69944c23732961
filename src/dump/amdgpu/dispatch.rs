//! A kernel launch, from its packet in a queue's ring.

use super::note::Queue;
use crate::address::Address;
use crate::bytes::Fields;
use crate::isa::ReadMemory;

const PACKET_SIZE: u64 = 64;

pub struct Dispatch {
    /// In work-items.
    pub group_size: [u32; 3],
    grid_size: [u32; 3],
    /// The kernel's descriptor.
    pub kernel: Address,
    pub arguments: Address,
}

impl Dispatch {
    pub fn read(queue: &Queue, index: u32, read: ReadMemory<'_>) -> Option<Self> {
        let offset = u64::from(index) * PACKET_SIZE;
        let mut packet = [0; PACKET_SIZE as usize];
        if offset >= queue.ring_size.into() || !read(queue.ring.plus(offset), &mut packet) {
            return None;
        }
        // The hardware marks a packet invalid when it takes it, so its type tells nothing.
        let group_size = [packet.u16_at(4)?, packet.u16_at(6)?, packet.u16_at(8)?].map(u32::from);
        let grid_size = packet.u32_triple_at(12)?;
        let items: u64 = group_size.iter().map(|&size| u64::from(size.max(1))).product();
        (group_size[0] != 0 && grid_size[0] != 0 && items <= 2048).then_some(Self {
            group_size: group_size.map(|size| size.max(1)),
            grid_size: grid_size.map(|size| size.max(1)),
            kernel: Address(packet.u64_at(32)?),
            arguments: Address(packet.u64_at(40)?),
        })
    }

    /// The grid's size in workgroups.
    pub fn groups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid_size[axis].div_ceil(self.group_size[axis]))
    }

    /// The work-item with this number in its workgroup, which is smaller at the edge of the grid.
    pub fn item(&self, group: [u32; 3], number: u32) -> Option<[u32; 3]> {
        let [width, height, depth] = [0, 1, 2].map(|axis| {
            let before = group[axis].saturating_mul(self.group_size[axis]);
            self.grid_size[axis].saturating_sub(before).min(self.group_size[axis])
        });
        (number < width * height * depth).then(|| [number % width, number / width % height, number / width / height])
    }
}
