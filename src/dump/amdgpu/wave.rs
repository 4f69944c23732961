//! One wave: its PC, stop reasons, place in its dispatch, and registers.

use super::layout::{Bits, Layout, Temporaries, bit};
use super::position::Position;
use super::save_area::Record;
use super::{Reason, read_words};
use crate::address::Address;
use crate::isa::amdgcn::{self, Generation};
use crate::isa::{ReadMemory, Register, Registers};

/// What decides whether the trap temporaries mean anything.
#[derive(Clone, Copy)]
pub struct Handler {
    /// The `r_version` of the runtime.
    pub abi: u32,
    /// The hardware initialised the temporaries of each wave as it started it.
    pub dispatch_ttmps: bool,
}

/// Where a wave was found.
#[derive(Clone, Copy)]
pub struct Origin {
    pub device: usize,
    pub queue: usize,
    pub die: u32,
    /// Its control stack is damaged, so it may be no wave at all.
    pub doubtful: bool,
}

pub struct Wave {
    pub layout: &'static Layout,
    pub origin: Origin,
    pub record: Record,
    /// The true PC, also for a parked wave. It is not rewound.
    pub pc: Address,
    pub exec: u64,
    /// The trap handler or a debugger stopped it. Other waves were only preempted.
    pub stopped: bool,
    pub halted: bool,
    /// The one to report comes first.
    pub reasons: Vec<Reason>,
    pub position: Option<Position>,
    /// Its index in `AmdGpu::dispatches`, if its position fits the packet.
    pub dispatch: Option<usize>,
    status: u32,
    saved_flat_scratch: [u32; 2],
}

fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl Wave {
    pub fn read(
        layout: &'static Layout,
        origin: Origin,
        record: Record,
        handler: Handler,
        read: ReadMemory<'_>,
    ) -> Option<Self> {
        let (hardware, ttmp): ([u32; 16], [u32; 16]) =
            (read_words(record.hardware, read)?, read_words(record.ttmps, read)?);
        let is_gfx12 = layout.generation == Generation::Gfx12;
        let status = hardware[if is_gfx12 { 13 } else { 5 }];
        let halted_by_handler = handler.abi >= 10 && bit(status, 18);
        let cancelled = handler.abi >= 10 && bit(ttmp[6], 31);
        let (stop_is_valid, cancelled) = match layout.temporaries {
            Temporaries::Classic => (handler.dispatch_ttmps || halted_by_handler, cancelled),
            Temporaries::Gfx94 => (bit(ttmp[11], 31) || halted_by_handler, cancelled && bit(ttmp[11], 31)),
            Temporaries::Gfx12 => (bit(ttmp[8], 31), false),
        };
        let stopped = stop_is_valid && bit(ttmp[6], 30);
        let pc = match layout.parking.filter(|parking| stopped && handler.abi >= parking.since_abi) {
            Some(parking) => [ttmp[parking.low_ttmp], Bits(22, 7).of(ttmp[11])],
            None => [hardware[1], hardware[2]],
        };
        let trap_id = layout.trap_id.1.of(ttmp[layout.trap_id.0]) as u8;
        Some(Self {
            layout,
            origin,
            record,
            pc: Address(join(pc)),
            exec: join([hardware[3], if record.allocation.lanes == 64 { hardware[4] } else { 0 }]),
            stopped,
            halted: bit(hardware[5], if is_gfx12 { 14 } else { 13 }),
            reasons: if stopped { Reason::all(layout, &hardware, trap_id) } else { Vec::new() },
            position: (handler.dispatch_ttmps && !cancelled).then(|| Position::new(layout, &ttmp)),
            dispatch: None,
            status,
            saved_flat_scratch: [hardware[9], hardware[10]],
        })
    }

    /// Its workgroup, if that is known.
    pub fn group(&self) -> Option<[u32; 3]> {
        self.position?.group()
    }

    pub fn lanes(&self) -> u32 {
        self.record.allocation.lanes
    }

    /// The slot after those of VCC. On gfx9 the last six up to there are other registers' aliases.
    fn scalar_end(&self) -> u32 {
        self.record.allocation.scalar_slots.min(108)
    }

    fn scalar_pair(&self, from_end: u32, read: ReadMemory<'_>) -> Option<u64> {
        let slot = self.scalar_end().checked_sub(from_end)?;
        read_words(self.record.scalars.plus(u64::from(slot) * 4), read).map(join)
    }

    /// The start of its private memory, where the hardware keeps that in a register.
    pub fn flat_scratch(&self, read: ReadMemory<'_>) -> Option<Address> {
        let value = match self.layout.generation {
            _ if !self.layout.flat_scratch => return None,
            Generation::Gfx9 => self.scalar_pair(6, read)?,
            _ => join(self.saved_flat_scratch),
        };
        Some(Address(value))
    }

    /// By DWARF number. A vector register holds all its lanes.
    pub fn registers(&self, read: ReadMemory<'_>) -> Registers {
        let (record, lanes) = (&self.record, self.lanes());
        let block = |address: Address, size: u32| {
            let mut bytes = vec![0; size as usize];
            if read(address, &mut bytes) { bytes } else { Vec::new() }
        };
        let mask = |bits: u64| if lanes == 32 { Register::Word32(bits as u32) } else { Register::Word64(bits) };
        let mut registers = Registers::default();
        registers.set(amdgcn::exec(lanes), Some(mask(self.exec)));
        registers.set(amdgcn::vcc(lanes), self.scalar_pair(2, read).map(mask));
        registers.set(amdgcn::STATUS, Some(Register::Word32(self.status)));
        let aliases = if self.layout.generation == Generation::Gfx9 { 6 } else { 2 };
        let scalars = block(record.scalars, self.scalar_end().saturating_sub(aliases) * 4);
        for (number, value) in (0..amdgcn::SCALARS).zip(scalars.chunks_exact(4)) {
            registers.set(amdgcn::scalar(number), Some(Register::from_bytes(value)));
        }
        // A wave that is about to end can give its vector registers away.
        if self.layout.generation < Generation::Gfx11 || !bit(self.status, 24) {
            let files = [
                (0, record.vectors, record.allocation.vectors),
                (amdgcn::FIRST_ACCUMULATOR, record.accumulators, record.allocation.accumulators),
            ];
            for (first, address, count) in files {
                let bytes = block(address, count.min(self.layout.most_vectors()) * lanes * 4);
                for (number, value) in (first..).zip(bytes.chunks_exact(lanes as usize * 4)) {
                    registers.set(amdgcn::vector(number, lanes), Some(Register::from_bytes(value)));
                }
            }
        }
        registers
    }
}
