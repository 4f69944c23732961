//! A wave's place in its dispatch, from its trap temporaries.

use super::layout::{Bits, Layout, Temporaries, bit};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    pub packet: u32,
    /// Of its cluster if it is in one, and otherwise of its workgroup.
    index: [u32; 3],
    /// Four bits an axis: its workgroup's place in the cluster, and then the cluster's last place.
    /// Outside a cluster, these are whatever an earlier wave left.
    cluster_bits: u32,
    /// Its number in its workgroup.
    pub wave: u32,
}

impl Position {
    pub fn new(layout: &Layout, ttmp: &[u32; 16]) -> Self {
        let classic = |packet| (packet, [ttmp[8], ttmp[9], ttmp[10]], Bits(5, 0).of(ttmp[11]));
        let (packet, index, wave) = match layout.temporaries {
            Temporaries::Classic => classic(Bits(24, 0).of(ttmp[6])),
            Temporaries::Gfx94 => classic(Bits(30, 6).of(ttmp[11])),
            Temporaries::Gfx12 => {
                let rest = if bit(ttmp[8], 30) { ttmp[7] } else { 0 };
                (Bits(24, 0).of(ttmp[8]), [ttmp[9], rest & 0xffff, rest >> 16], Bits(29, 25).of(ttmp[8]))
            }
        };
        Self { packet, index, cluster_bits: if layout.clusters { Bits(23, 0).of(ttmp[6]) } else { 0 }, wave }
    }

    fn cluster_field(self, number: usize) -> u32 {
        self.cluster_bits >> (4 * number) & 0xf
    }

    /// The same place, counted in workgroups, in a launch whose clusters have this size.
    pub fn in_clusters_of(self, size: [u32; 3]) -> Option<Self> {
        let group = |axis: usize| {
            let place = if size == [1; 3] { 0 } else { self.cluster_field(axis) };
            self.index[axis].checked_mul(size[axis])?.checked_add(place).filter(|_| place < size[axis])
        };
        Some(Self { index: [group(0)?, group(1)?, group(2)?], cluster_bits: 0, ..self })
    }

    /// Where it may be in a cluster, this is not known until its packet has told.
    pub fn group(self) -> Option<[u32; 3]> {
        let is_possible = (0..3).all(|axis| self.cluster_field(axis) <= self.cluster_field(axis + 3));
        (self.cluster_bits == 0 || !is_possible).then_some(self.index)
    }
}
