//! Where control goes after an instruction.

use super::{INSTRUCTION_SIZE, Instruction, PREDICATE_INPUT, Register, SOURCE_A, SOURCE_B};

/// What an instruction does to control, in the lanes where its conditions hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Goes on to the next instruction.
    FallsThrough,
    /// Jumps.
    Branch {
        /// Bytes from this instruction to the target. `None` for an indirect or absolute jump.
        offset: Option<i64>,
    },
    /// Calls a function, which returns to the next instruction.
    Call(Callee),
    /// Returns from a function.
    Return,
    /// Ends the thread.
    Exit,
    /// Waits for other threads, then goes on to the next instruction.
    Wait(Barrier),
    /// `BPT.TRAP`.
    Trap,
    /// A control instruction, or an architecture, that was not checked.
    Unknown,
}

/// How a call names its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// Bytes from this instruction.
    Relative(i64),
    /// An address that the loader fills in: the instruction's relocation names it.
    Absolute,
    /// An address in registers or in a constant bank.
    Indirect,
}

/// Whom a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Barrier {
    /// `BAR.SYNC` or `BAR.RED`: `__syncthreads` and its kin.
    Block,
    /// `UCGABAR_WAIT`: the blocks of a cluster.
    Cluster,
    /// `WARPSYNC`: `__syncwarp`, or the start of a warp-wide operation.
    Warp,
    /// `BSYNC`: the compiler's meeting point for lanes that took different branches.
    Reconvergence,
}

impl Instruction {
    /// What this instruction does to control. See also [`Self::is_conditional`].
    pub fn flow(self) -> Flow {
        if !self.is_supported() {
            return Flow::Unknown;
        }
        let has_immediate_target = self.bits(9, 3) == 4 && !self.has_uniform_operand();
        match self.operation() {
            // BAR.ARV signals without waiting.
            0x11d if self.bits(77, 2) == 1 => Flow::FallsThrough,
            0x11d => Flow::Wait(Barrier::Block),
            0x1c7 if self.opcode() == 0xdc7 => Flow::Wait(Barrier::Cluster),
            0x141 => Flow::Wait(Barrier::Reconvergence),
            0x148 => Flow::Wait(Barrier::Warp),
            0x143 if has_immediate_target => Flow::Call(Callee::Absolute),
            0x144 if has_immediate_target => Flow::Call(Callee::Relative(self.target_offset())),
            0x143 | 0x144 => Flow::Call(Callee::Indirect),
            0x147 => Flow::Branch { offset: Some(self.target_offset()) },
            // BRX, JMP, JMX, BRXU, JMXU
            0x149 | 0x14a | 0x14c | 0x158 | 0x159 => Flow::Branch { offset: None },
            0x14d => Flow::Exit,
            0x150 => Flow::Return,
            0x15c if self.bits(84, 3) == 3 => Flow::Trap,
            // The rest of the control group, less BREAK, BSSY, YIELD, LEPC and BMOV, which only
            // prepare for later jumps.
            0x14b | 0x14f | 0x151..=0x154 | 0x15a..=0x15c => Flow::Unknown,
            _ => Flow::FallsThrough,
        }
    }

    /// Whether a lane can pass over this instruction. Besides its guard, a jump can depend on a
    /// second predicate, or on whether the warp has diverged.
    pub fn is_conditional(self) -> bool {
        self.guard().is_some() || self.has_second_condition()
    }

    pub(super) fn has_second_condition(self) -> bool {
        let second = self.predicate(PREDICATE_INPUT).unless_always_true();
        match self.flow() {
            Flow::Branch { offset: Some(_) } => second.is_some() || self.bits(32, 2) != 0,
            Flow::Branch { .. } | Flow::Call(_) | Flow::Return | Flow::Exit => second.is_some(),
            _ => false,
        }
    }

    /// The lanes that a `WARPSYNC` waits for.
    pub fn warp_sync_mask(self, read: impl Fn(Register) -> Option<u32>) -> Option<u32> {
        let in_register = |start| self.general(start).map_or(Some(0), read);
        match self.opcode() {
            _ if !self.is_supported() => None,
            0x348 if self.sm >= 90 => in_register(SOURCE_A),
            0x348 => in_register(SOURCE_B),
            0x948 if self.sm >= 90 => Some(u32::MAX),
            0x948 => Some(self.bits(32, 32)),
            _ => None,
        }
    }

    /// The index that a direct jump or call at `index` leads to.
    pub fn target(self, index: usize) -> Option<usize> {
        let (Flow::Branch { offset: Some(offset) } | Flow::Call(Callee::Relative(offset))) = self.flow() else {
            return None;
        };
        index.checked_add_signed(isize::try_from(offset / INSTRUCTION_SIZE as i64).ok()?)
    }

    /// The field counts 4-byte units from the next instruction. sm_90 gave it a new low byte.
    fn target_offset(self) -> i64 {
        let mut units = self.signed(34, 48);
        if self.sm >= 90 {
            units = (units << 8) | i64::from(self.bits(16, 8));
        }
        units * 4 + INSTRUCTION_SIZE as i64
    }
}
