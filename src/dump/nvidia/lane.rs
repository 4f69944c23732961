//! Warps and their lanes.

use super::sections::{Kind, Row};
use super::{Block, Device, Grid, MultiprocessorFault, NvidiaDump};
use crate::address::Address;
use crate::bytes::Fields;
use crate::isa::sass::Register;

const LANES: u32 = 32;
/// The size of a lane's row in the oldest dumps.
const SHORTEST_ENTRY: usize = 48;

pub(super) struct WarpState {
    pub position: usize,
    pub block: usize,
    pub row: Row,
    pub error_pc: Option<Address>,
    valid: u32,
    active: u32,
    broken: bool,
    shared_size: Option<u32>,
    in_system_call: Option<u32>,
}

impl WarpState {
    pub fn read(block: usize, row: Row, entry: &[u8]) -> Option<Self> {
        Some(Self {
            position: 0,
            block,
            row,
            error_pc: (entry.u32_at(24)? != 0).then_some(Address(entry.u64_at(0)?)),
            valid: entry.u32_at(12)?,
            active: entry.u32_at(16)?,
            broken: entry.u32_at(20)? != 0,
            shared_size: entry.u32_at(40),
            in_system_call: entry.u32_at(48),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Warp<'a> {
    pub dump: &'a NvidiaDump,
    state: &'a WarpState,
}

impl<'a> Warp<'a> {
    pub(super) fn new(dump: &'a NvidiaDump, state: &'a WarpState) -> Self {
        Self { dump, state }
    }

    /// Its place among the dump's warps.
    pub fn position(self) -> usize {
        self.state.position
    }

    pub fn block(self) -> &'a Block {
        &self.dump.blocks[self.state.block]
    }

    pub fn grid(self) -> &'a Grid {
        &self.dump.grids[self.block().grid]
    }

    pub fn device(self) -> &'a Device {
        &self.dump.devices[self.grid().device]
    }

    /// The instruction that faulted. The lanes have run on since.
    pub fn error_pc(self) -> Option<Address> {
        self.state.error_pc
    }

    /// Its multiprocessor's record of its fault. That holds one fault, which may be another warp's.
    pub fn recorded_fault(self) -> Option<&'a MultiprocessorFault> {
        let fault = &self.dump.faults[self.block().fault?];
        let exception = self.lanes().find_map(Lane::exception);
        let is_same_place = fault.pc.is_none() || fault.pc == self.error_pc();
        (is_same_place && exception.is_none_or(|exception| exception == fault.exception)).then_some(fault)
    }

    /// Whether its active lanes stopped at a trap or a breakpoint.
    pub fn is_broken(self) -> bool {
        self.state.broken
    }

    /// The lanes that have not exited.
    pub fn lanes(self) -> impl Iterator<Item = Lane<'a>> {
        let rows = self.dump.sections.table(self.state.row, Kind::Lanes).take(LANES as usize);
        rows.filter(|(_, entry)| entry.len() >= SHORTEST_ENTRY).map(move |(row, entry)| Lane { warp: self, row, entry })
    }

    /// The warps of its block that have not exited, itself among them.
    pub fn siblings(self) -> impl Iterator<Item = Warp<'a>> {
        let (warps, block) = (&self.dump.warps, self.state.block);
        let first = warps[..self.position()].iter().rposition(|warp| warp.block != block).map_or(0, |other| other + 1);
        warps[first..].iter().take_while(move |warp| warp.block == block).map(move |state| Self::new(self.dump, state))
    }

    /// Its position in its block.
    pub fn number(self) -> Option<u64> {
        let ([x, y, z], [width, height, _]) = (self.lanes().next()?.thread(), self.grid().block_size);
        let row = u64::from(z) * u64::from(height) + u64::from(y);
        Some(row.checked_mul(width.into())?.checked_add(x.into())? / u64::from(LANES))
    }

    /// How many of the threads that it started with are gone.
    pub fn exited(self) -> u64 {
        let threads = self.grid().block_size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let started = threads.saturating_sub(self.number().unwrap_or(0) * u64::from(LANES)).min(LANES.into());
        started.saturating_sub(self.state.valid.count_ones().into())
    }

    fn shared_memory(self) -> Option<&'a [u8]> {
        self.dump.sections.child_contents(self.block().row, Kind::SharedMemory)
    }

    /// The shared memory of a block of its cluster. Outside a cluster, its own block has rank 0.
    pub fn shared_memory_of_rank(self, rank: u64) -> Option<&'a [u8]> {
        if rank == self.block().rank() {
            return self.shared_memory();
        }
        let own = self.block();
        let is_peer = |block: &Block| block.grid == own.grid && block.cluster_index() == own.cluster_index();
        let peer = self.dump.blocks.iter().find(|block| is_peer(block) && block.rank() == rank)?;
        self.dump.sections.child_contents(peer.row, Kind::SharedMemory)
    }

    /// The bytes of shared memory that its block has, with those that the driver reserves.
    pub fn shared_size(self) -> Option<u64> {
        let saved = || self.shared_memory().filter(|bytes| !bytes.is_empty()).map(|bytes| bytes.len() as u64);
        self.state.shared_size.map(u64::from).or_else(saved)
    }
}

pub(super) fn thread_of(entry: &[u8]) -> [u32; 3] {
    entry.u32_triple_at(20).unwrap_or_default()
}

#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub warp: Warp<'a>,
    row: Row,
    entry: &'a [u8],
}

impl<'a> Lane<'a> {
    fn field(self, offset: usize) -> u32 {
        self.entry.u32_at(offset).unwrap_or(0)
    }

    fn is_in(self, mask: u32) -> bool {
        mask.checked_shr(self.number()).is_some_and(|bits| bits & 1 != 0)
    }

    /// The next instruction that it would have run.
    pub fn pc(self) -> Address {
        Address(self.entry.u64_at(0).unwrap_or(0))
    }

    pub fn number(self) -> u32 {
        self.field(16)
    }

    pub fn thread(self) -> [u32; 3] {
        thread_of(self.entry)
    }

    /// A `CUDBGException_t`. A fault of one lane is marked on all lanes of its warp.
    pub fn exception(self) -> Option<u32> {
        Some(self.field(32)).filter(|&code| code != 0)
    }

    /// Whether it is among the lanes that the warp was running, and not on another branch.
    pub fn is_active(self) -> bool {
        self.is_in(self.warp.state.active)
    }

    /// Whether it is inside the driver, as in `printf` or a failed assert.
    pub fn is_in_system_call(self) -> bool {
        self.field(40) > 0 || self.warp.state.in_system_call.is_some_and(|mask| self.is_in(mask))
    }

    /// The return addresses that the driver recorded, innermost first.
    pub fn callers(self) -> Vec<Address> {
        if self.field(36) == 0 {
            return Vec::new();
        }
        let entries = self.warp.dump.sections.table(self.row, Kind::Backtrace);
        let mut callers: Vec<_> =
            entries.filter_map(|(_, entry)| Some((entry.u32_at(16)?, entry.u64_at(8)?))).collect();
        callers.sort_by_key(|caller| caller.0);
        callers.into_iter().map(|caller| Address(caller.1)).collect()
    }

    /// The lowest local address that was saved, and the bytes from there.
    pub fn local_memory(self) -> Option<(u64, &'a [u8])> {
        let sections = &self.warp.dump.sections;
        sections.child(self.row, Kind::LocalMemory).map(|section| (section.address, sections.contents(&section)))
    }

    /// All registers of one kind, in order.
    pub fn register_file(self, kind: fn(u8) -> Register) -> impl Iterator<Item = (Register, u32)> {
        let (words, _) = self.file_of(kind(0)).0.as_chunks();
        (0..u8::MAX).zip(words).map(move |(number, &word)| (kind(number), u32::from_le_bytes(word)))
    }

    pub fn register(self, register: Register) -> Option<u32> {
        let (file, number) = self.file_of(register);
        file.u32_at(4 * usize::from(number))
    }

    fn file_of(self, register: Register) -> (&'a [u8], u8) {
        let (row, kind, number) = match register {
            Register::General(number) => (self.row, Kind::Registers, number),
            Register::Predicate(number) => (self.row, Kind::Predicates, number),
            Register::Uniform(number) => (self.warp.state.row, Kind::UniformRegisters, number),
            Register::UniformPredicate(number) => (self.warp.state.row, Kind::UniformPredicates, number),
        };
        (self.warp.dump.sections.child_contents(row, kind).unwrap_or_default(), number)
    }
}
