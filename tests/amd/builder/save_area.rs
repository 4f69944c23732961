//! Waves, and the context save area that the hardware and the trap handler leave of them.

use super::{BIAS, Core, ENGINES, Memory, SAVE_AREA_SIZE, SCRATCH, SCRATCH_SLOTS, WAVE_SCRATCH, put, words};

const VECTORS: usize = 48;
/// Where the handler parks waves. Its stub is an `s_trap 2` too.
const PARKING_STUB: u64 = BIAS + 0x100_0000;
/// What an uninitialised trap temporary holds. It has the bits of a wave stopped by `s_trap 2`.
const GARBAGE: u32 = 0x4400_1234;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Preempted for the dump.
    Running,
    /// By its own `s_sethalt`.
    Halted,
    /// By a debugger, for no reason of its own.
    Interrupted,
    Trap(u32),
    MemoryViolation,
    AddressError,
    IllegalInstruction,
    /// The second field says whether the kernel asked to stop for it.
    DivisionByZero(bool),
    Watchpoint,
}

#[derive(Clone)]
pub struct Wave {
    pub pc: u64,
    pub stop: Stop,
    /// Left over from an earlier stop.
    pub stale_trap_id: u32,
    pub exec: u64,
    pub packet: u32,
    pub group: [u32; 3],
    pub number: u32,
    pub die: u32,
    /// It was started before a debugger turned the dispatch temporaries on.
    pub started_early: bool,
    pub released_vectors: bool,
    pub scalars: [u32; 106],
    /// On gfx1250 there can be more, as many in each wave.
    pub vectors: Vec<[u32; 64]>,
    pub accumulators: [[u32; 64]; VECTORS],
    /// With the lanes interleaved.
    pub scratch: Vec<u8>,
}

impl Wave {
    /// Lanes 5 and 6 of the second wave of workgroup 2.
    pub fn at(pc: u64, stop: Stop) -> Self {
        Self {
            pc,
            stop,
            stale_trap_id: 0,
            exec: 0b110_0000,
            packet: 3,
            group: [2, 0, 0],
            number: 1,
            die: 0,
            started_early: false,
            released_vectors: false,
            scalars: [0; 106],
            vectors: vec![[0; 64]; VECTORS],
            accumulators: [[0; 64]; VECTORS],
            scratch: Vec::new(),
        }
    }

    pub fn set_private(&mut self, lanes: usize, lane: usize, address: u64, bytes: &[u8]) {
        for (address, &byte) in (address as usize..).zip(bytes) {
            put(&mut self.scratch, address / 4 * lanes * 4 + lane * 4 + address % 4, [byte]);
        }
    }
}

fn engine_and_slot(index: usize) -> (u32, u32) {
    (3 - index as u32 % ENGINES, 1 + index as u32 / ENGINES)
}

impl Core {
    pub fn generation(&self) -> u32 {
        let name = self.object.target;
        name[3..name.len() - 2].parse().unwrap()
    }

    pub fn lanes(&self) -> usize {
        if self.generation() == 9 || self.wave64 { 64 } else { 32 }
    }

    /// What a stack pointer counts for each byte of a lane's stack.
    pub fn stack_scale(&self) -> u32 {
        if self.is(&["gfx942", "gfx950"]) || self.generation() >= 11 { 1 } else { self.lanes() as u32 }
    }

    fn is(&self, targets: &[&str]) -> bool {
        targets.contains(&self.object.target)
    }

    pub fn parks(&self) -> bool {
        self.is(&["gfx900", "gfx908", "gfx90a", "gfx1010", "gfx1200"]) || self.is(&["gfx1100"]) && self.abi >= 9
    }

    /// The state word, the bytes of LDS that it gives, and the accumulators.
    fn state(&self) -> (u32, usize, usize) {
        let vectors = self.waves.first().map_or(VECTORS, |wave| wave.vectors.len()) as u32;
        let (state, lds_size, accumulators) = match self.object.target {
            "gfx900" => (11 | 7 << 6 | 5 << 9, 2560, 0),
            "gfx908" => (11 | 7 << 6 | 5 << 9, 2560, 48),
            "gfx90a" | "gfx942" => (6 | 11 << 24 | 7 << 6 | 5 << 9, 2560, 8),
            "gfx950" => (6 | 11 << 24 | 7 << 6 | 2 << 9, 2560, 8),
            "gfx1250" => ((vectors / 16 - 1) | 1 << 24 | 3 << 10, 3072, 0),
            "gfx1200" if self.wave64 => (11 | 1 << 6 | 1 << 26, 128 << 10, 0),
            _ if self.wave64 => (11 | 5 << 10 | 1 << 26, 2560, 0),
            _ => (5 | 1 << 24 | 5 << 10 | 1 << 26, 2560, 0),
        };
        (1 << 31 | state, lds_size, accumulators)
    }

    /// The private memory of a die's wave with this index.
    pub fn scratch(&self, die: u32, index: usize) -> u64 {
        let (engine, slot) = engine_and_slot(index);
        let position = match self.generation() {
            9 | 10 => die * SCRATCH_SLOTS + engine * (SCRATCH_SLOTS / ENGINES) + slot,
            _ => (die * ENGINES + engine) * SCRATCH_SLOTS + slot,
        };
        SCRATCH + u64::from(position) * WAVE_SCRATCH
    }

    pub(super) fn save_area(&self, die: u32, gpu: &mut Memory) -> Vec<u8> {
        let (state, lds_size, accumulators) = self.state();
        let waves: Vec<_> = self.waves.iter().filter(|wave| wave.die == die).collect();
        // Two commands and an event come first. The second state word of gfx10 looks like a wave.
        let mut stack = vec![0xc001_1000, 0, 1 << 30, state];
        stack.extend((self.generation() >= 10).then_some(0x1234));
        let mut blocks = Vec::new();
        for (index, wave) in waves.iter().enumerate() {
            let joins =
                |other: usize| waves.get(other).is_some_and(|it| (it.packet, it.group) == (wave.packet, wave.group));
            let (first, last) = (u32::from(!joins(index.wrapping_sub(1))), u32::from(!joins(index + 1)));
            let (engine, slot) = engine_and_slot(index);
            stack.push(match self.object.target {
                "gfx900" | "gfx908" => slot | engine << 11 | 1 << 15 | first << 17 | last << 16,
                "gfx90a" | "gfx942" | "gfx950" => slot | engine << 9 | 1 << 15 | first << 17 | last << 16,
                "gfx1250" => slot | engine << 24 | 1 << 11 | first << 12 | last << 13,
                _ => slot | engine << 24 | 1 << 11 | first << 12 | last << 29,
            });
            let scratch = self.scratch(die, index);
            gpu.extend((!wave.scratch.is_empty()).then(|| (scratch, wave.scratch.clone())));

            blocks.push(vec![0xee; if self.generation() == 9 { 64 } else { 0 }]);
            let mut lds = self.lds.clone();
            lds.resize(lds_size * first as usize, 0);
            blocks.push(lds);
            blocks.extend(self.scalar_blocks(wave, scratch));
            let file = |registers: &[[u32; 64]]| registers.iter().flat_map(|all| words(&all[..self.lanes()])).collect();
            let has_shared = self.generation() >= 10 && !self.is(&["gfx1250"]);
            blocks.push(if has_shared { vec![0xee; 8 * 128] } else { file(&wave.accumulators[..accumulators]) });
            blocks.push(file(&wave.vectors));
        }
        let data: Vec<u8> = blocks.into_iter().rev().flatten().collect();
        let stack = if waves.is_empty() { Vec::new() } else { words(&stack) };
        let [stack_size, data_size] = [stack.len() as u32, data.len() as u32];
        let mut area = words(&[0x1000 - stack_size, stack_size, 0x1000 + data_size, data_size]);
        // The debugger's own space follows the last die's part.
        area.extend(words(&[(self.dies - die) * SAVE_AREA_SIZE as u32, 0x1000 * self.dies]));
        put(&mut area, 0x1000 - stack.len(), [stack, data].concat());
        area
    }

    /// The trap temporaries, hardware registers and scalar registers, from the top down.
    fn scalar_blocks(&self, wave: &Wave, scratch: u64) -> Vec<Vec<u8>> {
        let stopped = !matches!(wave.stop, Stop::Running | Stop::Halted);
        let (temporaries, mut hardware) = (self.temporaries(wave, stopped), self.hardware(wave, stopped));
        let mut scalars = wave.scalars.to_vec();
        scalars.resize(if self.generation() == 9 { 112 } else { 128 }, 0);
        let flat_scratch = [scratch as u32, (scratch >> 32) as u32];
        if self.is(&["gfx942", "gfx950"]) {
            scalars[102..104].copy_from_slice(&flat_scratch);
        } else if self.generation() >= 11 {
            hardware[9..11].copy_from_slice(&flat_scratch);
        }
        if self.is(&["gfx1250"]) {
            scalars[112..].copy_from_slice(&temporaries);
            return vec![[words(&hardware), vec![0; 448]].concat(), words(&scalars)];
        }
        vec![words(&temporaries), words(&hardware), words(&scalars)]
    }

    fn hardware(&self, wave: &Wave, stopped: bool) -> [u32; 16] {
        let pc = if stopped && self.parks() { PARKING_STUB } else { wave.pc };
        let mut registers = [0; 16];
        // A wave32 has no upper half of EXEC.
        let exec_high = if self.lanes() == 64 { (wave.exec >> 32) as u32 } else { 0xdead_beef };
        registers[1..5].copy_from_slice(&[pc as u32, (pc >> 32) as u32, wave.exec as u32, exec_high]);
        let halted = u32::from(wave.stop != Stop::Running);
        let status = u32::from(stopped && self.abi >= 10) << 18 | u32::from(wave.released_vectors) << 24;
        if self.generation() == 12 {
            (registers[5], registers[13]) = (halted << 14, status);
            [registers[6], registers[11], registers[12]] = match wave.stop {
                Stop::MemoryViolation => [1 << 12 | 1 << 4, 0, 0],
                Stop::AddressError => [1 << 4, 0, 0],
                Stop::IllegalInstruction => [1 << 6, 0, 0],
                Stop::DivisionByZero(enabled) => [0, 1 << 6, u32::from(enabled) << 6],
                Stop::Watchpoint => [1 << 2, 0, 1 << 7],
                _ => [0; 3],
            };
        } else {
            registers[5] = halted << 13 | status;
            [registers[6], registers[if self.generation() == 9 { 9 } else { 8 }]] = match wave.stop {
                Stop::MemoryViolation => [1 << 28 | 1 << 8, 0],
                Stop::AddressError => [1 << 8, 0],
                Stop::IllegalInstruction => [1 << 11, 0],
                Stop::DivisionByZero(enabled) => [1 << 6, u32::from(enabled) << 18],
                Stop::Watchpoint => [1 << 13, 1 << 19],
                _ => [0; 2],
            };
        }
        registers
    }

    fn temporaries(&self, wave: &Wave, stopped: bool) -> [u32; 16] {
        let mut ttmp = [GARBAGE; 16];
        let set = |word: &mut u32, low: u32, width: u32, value: u32| {
            *word = *word & !(u32::MAX >> (32 - width) << low) | value << low;
        };
        let size = self.cluster_size.unwrap_or([1; 3]).map(u32::from);
        let [x, y, z] = [0, 1, 2].map(|axis| wave.group[axis] / size[axis]);
        let is_gfx94 = self.is(&["gfx942", "gfx950"]);
        if (self.ttmp_setup || self.always_sets_ttmps) && !wave.started_early {
            if self.generation() == 12 {
                ttmp[7..10].copy_from_slice(&[y | z << 16, wave.packet | wave.number << 25 | 1 << 30, x]);
                for (axis, low) in [(0, 0), (1, 4), (2, 8)].into_iter().filter(|_| size != [1; 3]) {
                    set(&mut ttmp[6], low, 4, wave.group[axis] % size[axis]);
                    set(&mut ttmp[6], low + 12, 4, size[axis] - 1);
                    set(&mut ttmp[6], 24, 4, size.iter().product::<u32>() - 1);
                }
            } else if is_gfx94 {
                ttmp[8..12].copy_from_slice(&[x, y, z, wave.number | wave.packet << 6]);
            } else {
                ttmp[6] = wave.packet;
                ttmp[8..12].copy_from_slice(&[x, y, z, wave.number]);
            }
        }
        if !stopped {
            return ttmp;
        }
        set(&mut ttmp[6], 29, 3, 1 << 1 | u32::from(wave.started_early) << 2);
        let trap_id = if let Stop::Trap(id) = wave.stop { id } else { wave.stale_trap_id };
        if self.is(&["gfx1250"]) {
            set(&mut ttmp[11], 28, 4, trap_id)
        } else {
            set(&mut ttmp[6], 25, 4, trap_id)
        }
        ttmp[11] |= u32::from(is_gfx94) << 31;
        ttmp[8] |= u32::from(self.generation() == 12) << 31;
        if self.parks() {
            ttmp[if self.generation() == 12 { 10 } else { 7 }] = wave.pc as u32;
            set(&mut ttmp[11], 7, 16, (wave.pc >> 32) as u32);
        }
        ttmp
    }
}
