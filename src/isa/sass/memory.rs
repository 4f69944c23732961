//! Loads, stores and atomics: what they touch, and how their address is formed.

use super::{DESTINATION, Instruction, PREDICATE_INPUT, PT, Predicate, Register, SOURCE_A, SOURCE_B, SOURCE_C, Writes};

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// Reads.
    Load,
    /// Writes.
    Store,
    /// Reads and writes at once, whether or not it returns the old value.
    Atomic,
}

/// The address space of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Global, shared or local, according to the window that the address falls in.
    Generic,
    /// Device memory.
    Global,
    /// The block's shared memory.
    Shared,
    /// The thread's stack.
    Local,
    /// The constant bank of this number.
    Constant(u8),
}

/// A register that contributes to an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Holds the value, or its low half.
    pub low: Register,
    /// Holds the high half of a 64-bit value. Without it the value is zero-extended.
    pub high: Option<Register>,
}

/// `base * scale + uniform + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The lane's own part. `None` is RZ: every lane has the same address.
    pub base: Option<Operand>,
    /// 1, or 4, 8 or 16 for shared memory.
    pub scale: u8,
    /// A uniform register that is added. A descriptor (`desc[URn]`) is not, and is left out.
    pub uniform: Option<Operand>,
    /// In bytes.
    pub offset: i64,
    /// The sum has 64 bits. Otherwise it wraps at 32.
    pub wide: bool,
}

/// The memory operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    /// As nvdisasm prints it, without modifiers.
    pub mnemonic: &'static str,
    /// Load, store or atomic.
    pub kind: AccessKind,
    /// Where `address` points.
    pub space: Space,
    /// Bytes for each lane, and the alignment that they need.
    pub width: u32,
    /// The address of the first byte.
    pub address: Address,
    /// Lanes below this number supply an address: 8 for each matrix of `LDSM` or `STSM`, else 32.
    pub lanes: u32,
    /// A second condition besides the guard. Where it fails, `address` is not read.
    pub condition: Option<Predicate>,
    /// `LDGSTS` is a global load that also stores `width` bytes at this shared address.
    pub copies_to: Option<Address>,
    /// `LDGSTS.ZFILL`: `address % width` is the number of bytes to pad, and no misalignment.
    pub zero_fill: bool,
    /// The registers that receive the result. They can include those of the address.
    pub overwrites: Writes,
}

impl Operand {
    fn new(low: Option<Register>, wide: bool) -> Option<Self> {
        low.map(|low| Self { low, high: wide.then(|| low.plus(1)) })
    }
}

impl Address {
    /// Every register that the address depends on.
    pub fn registers(&self) -> impl Iterator<Item = Register> + use<> {
        let operands = self.base.into_iter().chain(self.uniform);
        operands.flat_map(|operand| [operand.low].into_iter().chain(operand.high))
    }

    /// The address in one lane, or `None` if `read` lacks a register.
    pub fn evaluate(&self, read: impl Fn(Register) -> Option<u32>) -> Option<u64> {
        let value = |operand: Option<Operand>| {
            operand.map_or(Some(0), |Operand { low, high }| {
                Some(u64::from(high.map_or(Some(0), &read)?) << 32 | u64::from(read(low)?))
            })
        };
        let sum = value(self.base)?
            .wrapping_mul(self.scale.into())
            .wrapping_add(value(self.uniform)?)
            .wrapping_add_signed(self.offset);
        Some(if self.wide { sum } else { sum & 0xffff_ffff })
    }
}

/// The `.E` modifier: the address has 64 bits.
const EXTENDED: u32 = 72;

/// Where a global or generic access with a uniform register keeps the parts of its address.
struct Layout {
    uniform: u32,
    /// Set when the base is a pair, and clear for `.U32`.
    wide_base: u32,
    /// Set when the uniform register is a descriptor.
    descriptor: u32,
}

impl Instruction {
    /// The memory that this instruction touches. `None` for other instructions, and for forms
    /// that are not decoded: textures, surfaces, bulk copies, mbarriers and tensor memory.
    pub fn memory_access(self) -> Option<MemoryAccess> {
        use AccessKind::{Atomic, Load, Store};
        use Space::{Generic, Global, Local, Shared};

        if !self.is_supported() {
            return None;
        }
        let bank = Space::Constant(self.bits(54, 5) as u8);
        let (mnemonic, kind, space) = match self.operation() {
            0x180 => ("LD", Load, Generic),
            0x181 => ("LDG", Load, Global),
            0x17e if self.sm >= 100 => ("LDG", Load, Global),
            0x183 => ("LDL", Load, Local),
            0x184 => ("LDS", Load, Shared),
            0x03b => ("LDSM", Load, Shared),
            0x1ae => ("LDGSTS", Load, Global),
            0x182 => ("LDC", Load, bank),
            0x0b9 => ("ULDC", Load, bank),
            0x1ac if self.opcode() == 0x7ac => ("LDCU", Load, bank),
            0x185 => ("ST", Store, Generic),
            0x186 => ("STG", Store, Global),
            0x17f if self.sm >= 100 => ("STG", Store, Global),
            0x187 => ("STL", Store, Local),
            0x188 => ("STS", Store, Shared),
            0x044 => ("STSM", Store, Shared),
            0x18a | 0x18b | 0x1a2 => ("ATOM", Atomic, Generic),
            0x1a3 | 0x1a8 | 0x1a9 => ("ATOMG", Atomic, Global),
            0x18c | 0x18d => ("ATOMS", Atomic, Shared),
            // Until sm_90 the reduction is spelt without a G, and is not limited to one space.
            0x18e if self.sm < 90 => ("RED", Atomic, Generic),
            0x18e | 0x1a6 => ("REDG", Atomic, Global),
            _ => return None,
        };
        let is_copy = mnemonic == "LDGSTS";
        let address = match space {
            Generic | Global => self.global_address(kind)?,
            Shared | Local => self.window_address(kind, space)?,
            Space::Constant(_) => self.constant_address()?,
        };
        Some(MemoryAccess {
            mnemonic,
            kind,
            space,
            width: self.access_width()?,
            address,
            lanes: match mnemonic {
                "LDSM" | "STSM" => 8 * u32::from(self.matrix_count()?),
                _ => 32,
            },
            condition: self.load_condition(),
            copies_to: is_copy.then(|| self.copy_destination()),
            zero_fill: is_copy && self.bit(82),
            overwrites: self.writes(),
        })
    }

    /// Bytes for each lane of a load, store or atomic.
    pub(super) fn access_width(self) -> Option<u32> {
        const PLAIN: &[u32] = &[1, 1, 2, 2, 4, 8, 16];
        // U32, S32, U64, F32, F16x2, S64, F64
        const ATOMIC: &[u32] = &[4, 4, 8, 4, 4, 8, 8];
        // sm_90 gave floats their own opcodes: U32, S32, U64, S64, 128.
        const INTEGER: &[u32] = &[4, 4, 8, 8, 16];
        // F16 and BF16 by 2, 4 and 8, a gap, F32 by 1, 2 and 4 with and without FTZ, F64.
        const FLOAT: &[u32] = &[4, 8, 16, 4, 8, 16, 0, 0, 0, 4, 8, 16, 4, 8, 16, 8];

        let (widths, index): (&[u32], _) = match self.operation() {
            0x03b | 0x044 => return self.matrix_count().map(|_| 16),
            0x17e | 0x17f => return Some(32),
            0x1ae if self.sm >= 100 => (&[4, 8, 16], self.bits(74, 2)),
            0x1a2 | 0x1a3 | 0x1a6 => (FLOAT, self.bits(73, 4)),
            0x18a..=0x18e | 0x1a8 | 0x1a9 if self.sm >= 90 => (INTEGER, self.bits(73, 3)),
            0x18c | 0x18d => (ATOMIC, self.bits(73, 2)),
            0x18a..=0x18e | 0x1a8 | 0x1a9 => (ATOMIC, self.bits(73, 3)),
            _ => (PLAIN, self.bits(73, 3)),
        };
        widths.get(index as usize).copied().filter(|&n| n != 0)
    }

    /// How many 8x8 matrices of 16-bit elements `LDSM` or `STSM` moves. `None` for other shapes.
    pub(super) fn matrix_count(self) -> Option<u8> {
        let is_plain = self.bits(75, 3) == 0 && self.bits(79, 2) == 0;
        let count = [1, 2, 4].get(self.bits(72, 2) as usize);
        count.copied().filter(|_| is_plain)
    }

    fn load_condition(self) -> Option<Predicate> {
        // These loads store the number inverted, so that a field of zeros means PT.
        let inverted = |start| {
            let predicate = self.predicate(start);
            let number = PT - predicate.number;
            Predicate { number, ..predicate }
        };
        let condition = match self.operation() {
            0x180 | 0x181 if self.sm >= 75 => inverted(SOURCE_C),
            0x17e => inverted(PREDICATE_INPUT),
            0x1ae => self.predicate(PREDICATE_INPUT),
            _ => return None,
        };
        condition.unless_always_true()
    }

    fn global_address(self, kind: AccessKind) -> Option<Address> {
        let has_uniform = self.has_uniform_operand();
        let (wide, offset) = match self.operation() {
            0x1ae => (true, self.signed(32, 12)),
            // The bits above the offset select a part of the 32 bytes.
            0x17e if self.bits(57, 7) == 0x7f && self.bit(72) => (true, self.signed(40, 17) * 32),
            0x17f if self.bits(59, 5) == 0x1f && self.bits(88, 3) == 7 => (true, self.signed(40, 19) * 32),
            0x17e | 0x17f => return None,
            0x180 | 0x185 if !has_uniform => (self.bit(EXTENDED), self.signed(32, 32)),
            0x18a | 0x1a2 | 0x1a3 | 0x1a8 if self.sm >= 100 && has_uniform => (self.bit(EXTENDED), self.signed(40, 23)),
            _ => (self.bit(EXTENDED), self.signed(40, 24)),
        };
        let (wide_base, uniform) = if !has_uniform || self.opcode() == 0xdae {
            (wide, None)
        } else {
            let layout = self.layout(kind).filter(|_| wide)?;
            let is_added = self.sm < 80 || !self.bit(layout.descriptor);
            let uniform = self.uniform(layout.uniform).filter(|_| is_added);
            (self.bit(layout.wide_base), uniform)
        };
        Address {
            base: Operand::new(self.general(SOURCE_A), wide_base),
            scale: 1,
            uniform: Operand::new(uniform, true),
            offset,
            wide,
        }
        .unless_ambiguous()
    }

    fn layout(self, kind: AccessKind) -> Option<Layout> {
        // sm_100 widened uniform register numbers into bits 70 and 71, displacing the flags there.
        let displaced = self.sm >= 100;
        let (uniform, wide_base, descriptor) = match self.operation() {
            0x1ae => (SOURCE_C, if displaced { 83 } else { 70 }, 76),
            0x18e | 0x1a6 => (SOURCE_C, 90, if displaced { 81 } else { 71 }),
            0x18a | 0x1a8 if displaced => (SOURCE_C, 63, 76),
            0x1a2 | 0x1a3 if displaced => (SOURCE_C, 63, 90),
            0x18a | 0x1a8 | 0x1a2 | 0x1a3 => (SOURCE_C, 70, 71),
            0x17e => (SOURCE_B, 75, 76),
            0x17f => (SOURCE_C, 75, 76),
            _ if kind == AccessKind::Load => (SOURCE_B, 90, 76),
            _ if kind == AccessKind::Store => (SOURCE_C, 90, 76),
            _ => return None,
        };
        Some(Layout { uniform, wide_base, descriptor })
    }

    /// A shared or local address.
    fn window_address(self, kind: AccessKind, space: Space) -> Option<Address> {
        let is_matrix = matches!(self.operation(), 0x03b | 0x044);
        let is_scaled = space == Space::Shared && !is_matrix && self.sm >= 75;
        let is_descriptor = space == Space::Local && self.sm >= 80 && self.bit(76);
        let uniform = match kind {
            _ if !self.has_uniform_operand() || is_descriptor => None,
            AccessKind::Load => self.uniform(SOURCE_B),
            _ => self.uniform(SOURCE_C),
        };
        let offset = self.signed(40, 24);
        let mut address = Address::narrow(self.general(SOURCE_A), uniform, offset);
        // On sm_75 alone, nvdisasm reads this offset as unsigned.
        if is_matrix && self.sm < 80 && address.base.is_none() && offset < 0 {
            return None;
        }
        if is_scaled && address.base.is_some() {
            address.scale = [1, 4, 8, 16][self.bits(78, 2) as usize];
        }
        address.unless_ambiguous()
    }

    fn copy_destination(self) -> Address {
        let uniform = self.uniform(SOURCE_C).filter(|_| self.opcode() == 0xdae);
        Address::narrow(self.general(DESTINATION), uniform, self.signed(44, 20))
    }

    fn constant_address(self) -> Option<Address> {
        let (base, uniform, offset) = match (self.opcode(), self.has_uniform_operand()) {
            // In the other modes of LDC, the register also chooses the bank.
            (0xb82, false) if self.bits(78, 2) == 0 => (self.general(SOURCE_A), None, self.signed(38, 16)),
            (0xab9, false) => (None, None, self.signed(38, 16)),
            (0x7ac, true) if self.bits(80, 2) == 0 => (None, self.uniform(SOURCE_A), self.signed(37, 17)),
            _ => return None,
        };
        Address::narrow(base, uniform, offset).unless_ambiguous()
    }
}

impl Address {
    pub(super) fn narrow(base: Option<Register>, uniform: Option<Register>, offset: i64) -> Self {
        Self { base: Operand::new(base, false), scale: 1, uniform: Operand::new(uniform, false), offset, wide: false }
    }

    /// With no register, nvdisasm reads the offset as unsigned in some forms and signed in others.
    fn unless_ambiguous(self) -> Option<Self> {
        (self.offset >= 0 || self.registers().next().is_some()).then_some(self)
    }
}
