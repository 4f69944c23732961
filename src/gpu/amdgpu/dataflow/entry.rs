//! What the hardware puts in a wave's registers when it starts a kernel.

use crate::address::Address;
use crate::diagnose::dataflow::{Graph, Index, Node, Op};
use crate::dump::amdgpu::Lane;
use crate::isa::amdgcn::Generation;
use crate::isa::amdgcn::instruction::{FIRST_TTMP, FIRST_VECTOR, Operand};
use crate::process::Process;

/// The banks of `Op::Launch`: the kernel's arguments, and their own address.
pub const ARGUMENTS: u8 = 0;
pub const ARGUMENT_POINTER: u8 = 1;
/// From gfx90a on, all but gfx10 have the work-item's three numbers in v0.
const PACKING_GFX9: [u32; 5] = [90010, 90400, 90401, 90402, 90500];

pub struct Entry {
    argument_pointer: Option<Operand>,
    group: [Option<Operand>; 3],
    item_axes: u8,
    packs_items: bool,
    /// Without the launch's packet, a lane may lie past the end of its workgroup.
    pub are_all_active: bool,
}

pub fn argument_pointer(graph: &Graph) -> [Node; 2] {
    [0, 4].map(|offset| graph.node(Op::Launch { bank: ARGUMENT_POINTER, offset: graph.constant(offset) }))
}

impl Entry {
    pub fn read(process: &Process, lane: Lane<'_>, descriptor: Address) -> Option<Self> {
        let (resources, properties) = (process.read_u32(descriptor.plus(52))?, process.read_u32(descriptor.plus(56))?);
        let (has, generation) = (|bit: u32| (properties >> bit & 1) as u16, lane.wave.layout.generation);
        // The workgroup's numbers follow the registers that the kernel has asked for.
        let mut free = (resources >> 1 & 0x1f) as u16..;
        let group = [7, 8, 9].map(|bit| if resources >> bit & 1 == 1 { free.next() } else { None });
        Some(Self {
            argument_pointer: (has(3) == 1).then(|| 4 * has(0) + 2 * has(1) + 2 * has(2)),
            group: if generation == Generation::Gfx12 { [Some(FIRST_TTMP + 9), None, None] } else { group },
            item_axes: (1 + (resources >> 11 & 3) as u8).min(3),
            packs_items: generation >= Generation::Gfx11 || PACKING_GFX9.contains(&lane.device().target),
            are_all_active: lane.dispatch().is_some(),
        })
    }

    pub fn value(&self, graph: &Graph, register: Operand) -> Option<Node> {
        let item = |axis| graph.node(Op::Index(Index::Thread(axis)));
        if let Some(axis) = (0..3).find(|&axis| self.group[usize::from(axis)] == Some(register)) {
            Some(graph.node(Op::Index(Index::Block(axis))))
        } else if register < FIRST_VECTOR {
            argument_pointer(graph).get(usize::from(register.checked_sub(self.argument_pointer?)?)).copied()
        } else if self.packs_items {
            let fields = (0..self.item_axes)
                .map(|axis| graph.node(Op::Multiply([item(axis), graph.constant(1 << (10 * axis))])));
            (register == FIRST_VECTOR).then(|| graph.add(&Vec::from_iter(fields))[0])
        } else {
            (0..self.item_axes).find(|&axis| FIRST_VECTOR + u16::from(axis) == register).map(item)
        }
    }
}
