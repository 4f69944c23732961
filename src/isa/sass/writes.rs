//! The registers that an instruction may change.

use super::{DESTINATION, Instruction, Predicate, Register, RegisterSet, SOURCE_C};

/// The registers that an instruction may change: never too few, and seldom too many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// No register outside this set changes.
    Only(RegisterSet),
    /// Any register may change: the instruction is a call, or is not decoded.
    Unknown,
}

impl Writes {
    pub(super) fn nothing() -> Self {
        Self::Only(RegisterSet::default())
    }

    /// Whether `register` may hold another value afterwards.
    pub fn may_write(&self, register: Register) -> bool {
        match self {
            Self::Only(set) => set.contains(register),
            Self::Unknown => true,
        }
    }

    /// What either may change.
    pub fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::Only(first), Self::Only(second)) => Self::Only(first.union(second)),
            _ => Self::Unknown,
        }
    }
}

// The fields that name the predicates which an instruction sets.
const NONE: &[u32] = &[];
const ONE: &[u32] = &[81];
const TWO: &[u32] = &[81, 84];

/// How many consecutive registers an instruction sets, and its predicate fields.
type Results = (u8, &'static [u32]);

impl Instruction {
    /// The registers that this instruction may change, supposing that its guard holds.
    pub fn writes(self) -> Writes {
        let set = self.written_registers().filter(|_| self.is_supported());
        set.map_or(Writes::Unknown, Writes::Only)
    }

    fn written_registers(self) -> Option<RegisterSet> {
        let general =
            |(count, predicates): Results| self.predicates_at(predicates, false).with(self.general(DESTINATION), count);
        let uniform = |count, predicates: RegisterSet| Some(predicates.with(self.uniform(DESTINATION), count));
        let second = self.general(SOURCE_C);
        match self.operation() {
            // R2P and UR2UP set the predicates in a mask, which can come from a register.
            0x004 => Some(self.masked_predicates(Register::Predicate)),
            0x084 => Some(self.masked_predicates(Register::UniformPredicate)),
            // TEX, TLD4, TLD and 256-bit LDG split their result between two destinations.
            0x160..=0x168 => Some(general((2, ONE)).with(second, 2)),
            0x17e if self.sm >= 100 => Some(general((4, NONE)).with(second, 4)),
            // ELECT and R2UR set a uniform register, but a predicate of the lane.
            0x02f | 0x0ca | 0x1c2 => uniform(1, self.predicates_at(ONE, false)),
            // REDUX, CREDUX
            0x1c4 | 0x0cc => uniform(1, RegisterSet::default()),
            // VOTEU
            0x086 => uniform(1, self.predicates_at(ONE, true)),
            _ if self.runs_on_uniform_datapath() => {
                let (count, predicates) = self.uniform_results()?;
                uniform(count, self.predicates_at(predicates, true))
            }
            _ => self
                .arithmetic_results()
                .or_else(|| self.matrix_results())
                .or_else(|| self.memory_results())
                .or_else(|| self.control_results())
                .map(general),
        }
    }

    fn predicates_at(self, fields: &[u32], uniform: bool) -> RegisterSet {
        fields.iter().fold(RegisterSet::default(), |set, &start| {
            let predicate = Predicate { uniform, ..self.predicate(start) };
            set.with(predicate.register(), 1)
        })
    }

    fn masked_predicates(self, register: fn(u8) -> Register) -> RegisterSet {
        let has_immediate = self.bits(9, 3) == 4;
        (0..7)
            .filter(|&number| !has_immediate || self.bit(32 + u32::from(number)))
            .fold(RegisterSet::default(), |set, number| set.with(Some(register(number)), 1))
    }

    /// The registers that `MOV` or `UMOV` sets. sm_120 has 64-bit forms.
    pub(super) fn move_width(self) -> u8 {
        pair_if(match self.bits(9, 3) {
            2 => true,
            1 | 6 => self.sm >= 120 && self.bit(80),
            _ => false,
        })
    }

    fn arithmetic_results(self) -> Option<Results> {
        let has_64_bit_integers = self.sm >= 120;
        Some(match self.operation() {
            0x002 => (self.move_width(), NONE),
            // CS2R
            0x005 => (pair_if(self.bit(80)), NONE),
            // SEL
            0x007 => (pair_if(matches!(self.bits(9, 3), 2 | 3 | 7)), NONE),
            // P2R, FSEL, FMNMX, FSET, IABS, PRMT, SHF, SGXT, BMSK
            0x003 | 0x008..=0x00a | 0x013 | 0x016 | 0x019..=0x01b => (1, NONE),
            // FMUL, FADD, FSWZADD, FFMA, IMAD, IDP
            0x020..=0x024 | 0x026 => (1, NONE),
            // HADD2, HFMA2, HMUL2, HSET2, I2I, I2IP, F2FP, HMNMX2, F2IP, I2FP
            0x030..=0x033 | 0x038 | 0x039 | 0x03e | 0x040 | 0x043 | 0x045 => (1, NONE),
            // VIMNMX3, VIADDMNMX, VHMNMX, FMNMX3
            0x00f | 0x046 | 0x047 | 0x076 => (1, NONE),
            // BREV, F2F, F2I, I2F, FRND, MUFU, POPC, S2R
            0x101 | 0x104..=0x109 | 0x119 => (1, NONE),
            // VOTE, LEA, LOP3, VABSDIFF, VABSDIFF4, IMAD.HI, FLO, SHFL, MATCH
            0x006 | 0x011 | 0x012 | 0x014 | 0x015 | 0x027 | 0x100 | 0x189 | 0x1a1 => (1, ONE),
            // IADD3
            0x010 => (1, TWO),
            // FSETP, ISETP, PLOP3, DSETP, HSETP2
            0x00b | 0x00c | 0x01c..=0x01f | 0x02a | 0x034 => (0, TWO),
            // FCHK
            0x102 => (0, ONE),
            // IMNMX
            0x017 if has_64_bit_integers => (pair_if(self.bit(74)), TWO),
            0x017 => (1, NONE),
            // VIMNMX
            0x048 if has_64_bit_integers => (1, NONE),
            0x048 => (1, TWO),
            // IADD, which took the opcode of HFMA2.MMA.
            0x035 if has_64_bit_integers => (pair_if(self.bit(73)), ONE),
            0x035 => (1, NONE),
            // VIADD
            0x036 if self.sm >= 90 => (1, NONE),
            // IMAD.WIDE
            0x025 => (2, ONE),
            // DMUL, DADD, DFMA, FFMA2, FMUL2, FADD2, FRND.F64
            0x028 | 0x029 | 0x02b | 0x049..=0x04b | 0x113 => (2, NONE),
            // F2F, F2I and I2F with 64 bits on either side.
            0x110..=0x112 => (pair_if(self.bits(75, 2) == 3), NONE),
            _ => return None,
        })
    }

    fn matrix_results(self) -> Option<Results> {
        let count = match self.operation() {
            // Each step of Volta's HMMA.884.
            0x036 => 2,
            // IMMA and BMMA set 2 for the 8x8 shapes. QMMA sets 2 for F16.
            0x037 | 0x03d | 0x07a => 4,
            // MOVM
            0x03a => pair_if(self.bits(78, 2) != 0),
            // HMMA
            0x03c => 2 * pair_if(self.bit(76)),
            // DMMA
            0x03f => 4 * pair_if(self.bits(76, 2) != 0),
            // HGMMA: 64 rows of 8 to 256 columns, over 128 threads.
            0x1f0 => 2 * pair_if(self.bit(75)) * (self.bits(53, 5) as u8 + 1),
            _ => return None,
        };
        Some((count, NONE))
    }

    fn loaded_registers(self) -> Option<u8> {
        Some(self.access_width()?.div_ceil(4) as u8)
    }

    fn memory_results(self) -> Option<Results> {
        Some(match self.operation() {
            // LD.ZD, LDS.ZD
            0x180 | 0x184 if self.sm < 80 && self.bit(87) => (self.loaded_registers()?, ONE),
            // LD, LDC, LDL, LDS
            0x180 | 0x182..=0x184 => (self.loaded_registers()?, NONE),
            // LDG, ATOM, ATOMG
            0x181 | 0x18a | 0x18b | 0x1a2 | 0x1a3 | 0x1a8 | 0x1a9 => (self.loaded_registers()?, ONE),
            // ATOMS.CAST, in the form that reports in a predicate.
            0x18d if self.opcode() == 0x58d => (0, ONE),
            // ATOMS
            0x18c | 0x18d => (self.loaded_registers()?, NONE),
            // LDSM
            0x03b => (self.matrix_count()?, NONE),
            // SULD
            0x197..=0x19a => (4, ONE),
            // QSPC
            0x1aa => (1, ONE),
            // SYNCS.PHASECHK and SYNCS.ARRIVE
            0x1a7 if self.opcode() == 0x5a7 => (0, ONE),
            0x1a7 if self.opcode() == 0x9a7 => (2, NONE),
            // CCTL.QFAULT
            0x18f if self.bit(76) => (0, ONE),
            // STSM, STG, ST, STL, STS, RED, SUST, SURED
            0x044 | 0x17f | 0x185..=0x188 | 0x18e | 0x1a6 | 0x19b..=0x1a0 => (0, NONE),
            // CCTL, MEMBAR, ERRBAR, LDGSTS, LDGDEPBAR, ARRIVES, STAS, REDAS, FENCE
            0x18f | 0x192 | 0x1ab | 0x1ae..=0x1b0 | 0x1bd | 0x1be | 0x1c6 => (0, NONE),
            _ => return None,
        })
    }

    fn control_results(self) -> Option<Results> {
        Some(match self.operation() {
            // B2R
            0x11c => (1, ONE),
            // LEPC
            0x14e => (2, NONE),
            // BMOV from a barrier register.
            0x155 => (1, NONE),
            // PMTRIG, PREEXIT, ACQBULK, NOP, DEPBAR, ENDCOLLECTIVE, BAR, WARPGROUP
            0x001 | 0x02d | 0x02e | 0x118 | 0x11a | 0x11b | 0x11d | 0x1c5 => (0, NONE),
            // BSYNC, BREAK, BSSY, YIELD, BRA, WARPSYNC, BRX, EXIT, RET, BMOV, BPT, NANOSLEEP
            0x141 | 0x142 | 0x145..=0x149 | 0x14d | 0x150 | 0x156 | 0x15c | 0x15d => (0, NONE),
            _ => return None,
        })
    }

    fn uniform_results(self) -> Option<Results> {
        Some(match self.operation() {
            0x082 => (self.move_width(), NONE),
            // USEL
            0x087 => (pair_if(matches!(self.bits(9, 3), 2 | 6)), NONE),
            // CS2UR
            0x0cb => (pair_if(self.bit(80)), NONE),
            // UP2UR, UPRMT, USHF, USGXT, UBMSK, UIMAD, UF2FP, UBREV, UPOPC, S2UR
            0x083 | 0x096 | 0x099..=0x09b | 0x0a4 | 0x0ba | 0x0be | 0x0bf | 0x1c3 => (1, NONE),
            // UVIADD, UVIMNMX, UIABS, and the float arithmetic and conversions of sm_120.
            0x049 | 0x04a | 0x04d | 0x050..=0x052 | 0x054..=0x056 | 0x05a..=0x05e => (1, NONE),
            // ULEA, ULOP3, UFLO
            0x091 | 0x092 | 0x0bd => (1, ONE),
            // UIADD3, UIADD3.64
            0x090 => (1, TWO),
            0x097 => (2, TWO),
            // UIMAD.WIDE
            0x0a5 => (2, ONE),
            // UFSETP, UISETP, UPLOP3
            0x053 | 0x08c | 0x09c..=0x09f => (0, TWO),
            // Other forms of LDCU unpack their data, or have a second destination.
            0x1ac if self.opcode() != 0x7ac || self.bits(80, 2) != 0 => return None,
            // ULDC, LDCU
            0x0b9 | 0x0bb | 0x1ac => (self.loaded_registers()?, NONE),
            // SYNCS.EXCH, ULEPC
            0x1b2 | 0x1ce => (2, NONE),
            // The tensor and bulk copies, UCGABAR
            0x1b4..=0x1bc | 0x1c7 => (0, NONE),
            _ => return None,
        })
    }
}

fn pair_if(wide: bool) -> u8 {
    1 + u8::from(wide)
}
