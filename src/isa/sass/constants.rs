//! Follows moves to find the constants in registers, such as the arguments of `__assertfail`.

use std::collections::BTreeMap;

use super::{
    Address, DESTINATION, Flow, INSTRUCTION_SIZE, Instruction, RZ, Register, SOURCE_A, SOURCE_B, SOURCE_C, Space,
    Writes,
};

/// The 32 bits that a register is known to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    /// A value written in the code.
    Immediate {
        /// As encoded. If the instruction has a relocation, that gives the true value: even a
        /// dump's relocated image has 0 here for each half of a string's address.
        value: u32,
        /// The index of the instruction that the value is written in.
        origin: usize,
    },
    /// The word at `c[bank][offset]`.
    Constant {
        /// The bank's number.
        bank: u8,
        /// In bytes.
        offset: u32,
    },
}

/// What the registers are known to hold at one point of a function.
#[derive(Clone, Debug, Default)]
pub struct KnownValues(BTreeMap<Register, Known>);

/// Where a move takes its value from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Immediate(u64),
    Register(Register),
    Constant { bank: u8, address: Address },
}

/// An instruction that copies `count` words unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Move {
    pub destination: Register,
    pub source: Source,
    pub count: u8,
}

impl KnownValues {
    /// The values just before `code[index]` runs. `index` may be `code.len()`.
    ///
    /// Only the straight line that leads there is followed. Pass the whole function if possible:
    /// a jump into that line from outside `code`, or from a jump table, cannot be seen.
    pub fn before(code: &[Instruction], index: usize) -> Self {
        let mut known = Self::default();
        let start = straight_line_start(code, index);
        for (origin, &instruction) in code.iter().enumerate().take(index).skip(start) {
            known.step(instruction, origin);
        }
        known
    }

    /// What `register` holds, if that is known.
    pub fn get(&self, register: Register) -> Option<Known> {
        self.0.get(&register).copied()
    }

    fn step(&mut self, instruction: Instruction, origin: usize) {
        let mut moved = Vec::new();
        if let (Some(copy), None) = (instruction.as_move(), instruction.guard()) {
            moved.extend((0..copy.count).filter_map(|word| {
                let value = self.read(copy.source, word, origin)?;
                Some((copy.destination.plus(word), value))
            }));
        }
        let writes = instruction.writes();
        self.0.retain(|&register, _| !writes.may_write(register));
        self.0.extend(moved);
    }

    fn read(&self, source: Source, word: u8, origin: usize) -> Option<Known> {
        match source {
            Source::Immediate(value) => {
                let value = value.checked_shr(32 * u32::from(word))? as u32;
                Some(Known::Immediate { value, origin })
            }
            Source::Register(register) => self.get(register.plus(word)),
            Source::Constant { bank, address } => {
                let start = address.evaluate(|register| match self.get(register)? {
                    Known::Immediate { value, .. } => Some(value),
                    Known::Constant { .. } => None,
                })?;
                let offset = u32::try_from(start + 4 * u64::from(word)).ok()?;
                Some(Known::Constant { bank, offset })
            }
        }
    }
}

/// The last place, up to `end`, that control can reach other than from the instruction before.
pub(super) fn straight_line_start(code: &[Instruction], end: usize) -> usize {
    let mut start = 0;
    for (index, instruction) in code.iter().enumerate() {
        let leaves = match instruction.flow() {
            // Unoptimised code is full of jumps to the next instruction.
            Flow::Branch { offset } if offset == Some(INSTRUCTION_SIZE as i64) => continue,
            Flow::Branch { .. } | Flow::Return | Flow::Exit => !instruction.is_conditional(),
            _ => false,
        };
        let entries = instruction.target(index).into_iter().chain(leaves.then_some(index + 1));
        start = entries.filter(|&entry| entry <= end).fold(start, usize::max);
    }
    start
}

impl Instruction {
    pub(super) fn as_move(self) -> Option<Move> {
        let register = |name: Option<Register>| name.map_or(Source::Immediate(0), Source::Register);
        let immediate = Source::Immediate(self.bits(32, 32).into());
        let (source, count) = match self.opcode() {
            _ if !self.is_supported() => return None,
            // MOV.64, UMOV.64
            0x402 | 0x482 => (Source::Immediate(self.signed(24, 64) as u64), 2),
            // MOV can be limited to some lanes of each quad.
            _ if self.operation() == 0x002 && self.bits(72, 4) != 0xf => return None,
            // MOV, UMOV
            0x202 => (register(self.general(SOURCE_B)), self.move_width()),
            0xc02 | 0xc82 => (register(self.uniform(SOURCE_B)), self.move_width()),
            0x802 | 0x882 => (immediate, 1),
            0xa02 => (self.constant_operand()?, 1),
            // IMAD with a product of zero, unless the addend is negated.
            0x224 if self.only_adds() && !self.bit(75) => (register(self.general(SOURCE_C)), 1),
            0x424 if self.only_adds() => (immediate, 1),
            0x624 if self.only_adds() && !self.bit(63) => (self.constant_operand()?, 1),
            0xe24 if self.only_adds() && !self.bit(63) => (register(self.uniform(SOURCE_B)), 1),
            // HFMA2, HFMA2.MMA
            0x431 if self.passes_halves_through() => (immediate, 1),
            0x435 if self.sm < 100 && self.passes_halves_through() => (immediate, 1),
            // CS2R from SRZ
            0x805 if self.bits(72, 8) == 0xff => (Source::Immediate(0), 1 + u8::from(self.bit(80))),
            // LDC, ULDC, LDCU
            0xb82 | 0xab9 | 0x7ac => self.constant_load()?,
            _ => return None,
        };
        let destination =
            if self.runs_on_uniform_datapath() { self.uniform(DESTINATION)? } else { self.general(DESTINATION)? };
        Some(Move { destination, source, count })
    }

    /// Like `writes`, but a move from a register to itself changes nothing. Unoptimised code is full of those.
    pub(super) fn changes(self) -> Writes {
        let is_idle = self.as_move().is_some_and(|copy| copy.source == Source::Register(copy.destination));
        if is_idle { Writes::nothing() } else { self.writes() }
    }

    /// The other two bits add a carry, and turn the operation into a carry-less `IMUL`.
    fn only_adds(self) -> bool {
        self.general(SOURCE_A).is_none() && !self.bit(74) && !self.bit(76)
    }

    /// `-RZ * RZ + x` with no modifier is `x` bit for bit, unless a half of it is a NaN.
    fn passes_halves_through(self) -> bool {
        let is_nan = |start| self.bits(start, 15) > 0x7c00;
        self.bits(SOURCE_A, 8) == u32::from(RZ)
            && self.bits(SOURCE_C, 8) == u32::from(RZ)
            && self.bits(72, 15) == 1
            && !is_nan(32)
            && !is_nan(48)
    }

    pub(super) fn constant_operand(self) -> Option<Source> {
        let offset = self.signed(40, 14) * 4;
        // With a uniform register, the bank is chosen at run time.
        (offset >= 0 && !self.has_uniform_operand())
            .then(|| Source::Constant { bank: self.bits(54, 5) as u8, address: Address::narrow(None, None, offset) })
    }

    fn constant_load(self) -> Option<(Source, u8)> {
        let access = self.memory_access().filter(|access| access.width >= 4)?;
        let Space::Constant(bank) = access.space else {
            return None;
        };
        let address = access.address;
        Some((Source::Constant { bank, address }, (access.width / 4) as u8))
    }
}
