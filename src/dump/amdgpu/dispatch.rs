//! A kernel launch, from its packet in a queue's ring.

use super::note::Queue;
use crate::address::Address;
use crate::bytes::Fields;
use crate::isa::ReadMemory;

const PACKET_SIZE: u64 = 64;
// A packet's type is its first byte.
const VENDOR_SPECIFIC: u8 = 0;
const INVALID: u8 = 1;
const KERNEL_DISPATCH: u8 = 2;
/// In workgroups.
const LARGEST_CLUSTER: u32 = 16;

pub struct Dispatch {
    /// In work-items.
    pub group_size: [u32; 3],
    /// In workgroups. It is 1 each way in a launch without clusters.
    pub cluster_size: [u32; 3],
    /// In work-items.
    grid_size: [u64; 3],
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
        let group_size = [packet.u16_at(4)?, packet.u16_at(6)?, packet.u16_at(8)?].map(u32::from);
        let items: u64 = group_size.iter().map(|&size| u64::from(size.max(1))).product();
        if group_size[0] == 0 || packet.u32_at(12)? == 0 || items > 2048 {
            return None;
        }
        let group_size = group_size.map(|size| size.max(1));
        let (grid_size, cluster_size) = if is_extended(&packet)? {
            let (count, size) = clusters(&packet)?;
            let (count, size) = (count.map(|count| count.max(1)), size.map(|size| size.max(1)));
            let items =
                |axis: usize| Some(u64::from(count[axis].checked_mul(size[axis])?) * u64::from(group_size[axis]));
            ([items(0)?, items(1)?, items(2)?], size)
        } else {
            (packet.u32_triple_at(12)?.map(|size| size.max(1).into()), [1; 3])
        };
        let (kernel, arguments) = (Address(packet.u64_at(32)?), Address(packet.u64_at(40)?));
        Some(Self { group_size, cluster_size, grid_size, kernel, arguments })
    }

    /// The grid's size in workgroups.
    pub fn groups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid_size[axis].div_ceil(self.group_size[axis].into()) as u32)
    }

    /// The work-item with this number in its workgroup, which is smaller at the edge of the grid.
    pub fn item(&self, group: [u32; 3], number: u32) -> Option<[u32; 3]> {
        let [width, height, depth] = [0, 1, 2].map(|axis| {
            let size = u64::from(self.group_size[axis]);
            self.grid_size[axis].saturating_sub(u64::from(group[axis]) * size).min(size) as u32
        });
        (number < width * height * depth).then(|| [number % width, number / width % height, number / width / height])
    }
}

/// Whether it is AMD's own kind of launch, which gives the grid in clusters. `None` if it is no launch.
fn is_extended(packet: &[u8]) -> Option<bool> {
    // A standard packet has its number of dimensions in place of the format, and then a zero.
    let (is_extended_format, dimensions) = (matches!(packet[2], 3 | 4), packet[3]);
    match packet[0] {
        KERNEL_DISPATCH => Some(false),
        VENDOR_SPECIFIC => is_extended_format.then_some(true),
        // The hardware marks a packet so when it takes it. Read as a standard grid, any clusters make over 2^32 rows.
        INVALID => {
            let (count, size) = clusters(packet)?;
            let has_clusters = !count.contains(&0) && (1..=LARGEST_CLUSTER).contains(&size.iter().product());
            Some(is_extended_format && dimensions != 0 || has_clusters)
        }
        _ => None,
    }
}

/// An extended packet's number of clusters, and their size.
fn clusters(packet: &[u8]) -> Option<([u32; 3], [u32; 3])> {
    let count = [packet.u32_at(12)?, packet.u16_at(16)?.into(), packet.u16_at(18)?.into()];
    Some((count, [20, 21, 22].map(|offset| packet[offset].into())))
}
