//! AMD GPUs: DWARF numbers, trap encodings, and the instructions that build a stack frame or an address.

mod decode;
pub mod instruction;
mod prologue;
#[cfg(test)]
mod tests;

pub use decode::Lanes;
pub use prologue::{Frame, Home, VectorHome};

use super::{RegisterId, numbered};
use crate::address::Space;

/// Processors that share their instruction encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// The `s_trap` operand of `__builtin_trap`, `__builtin_verbose_trap` and a failed assertion.
pub const ASSERT_TRAP: u8 = 2;

/// The scalar registers of the calling convention. The return address also takes the one after `LINK`.
pub const LINK: u8 = 30;
pub const STACK_POINTER: u8 = 32;
pub const FRAME_POINTER: u8 = 33;
pub const SCALARS: u8 = 106;
/// Vector registers are numbered here from v0, with the accumulators from this number on.
pub const FIRST_ACCUMULATOR: u16 = 1024;

pub const PC: RegisterId = RegisterId(16);
pub const STATUS: RegisterId = RegisterId(128);

impl Generation {
    /// The operand, if the word is an `s_trap`.
    pub fn trap_id(self, word: u32) -> Option<u8> {
        let opcode = if self < Self::Gfx11 { 0xbf92_0000 } else { 0xbf90_0000 };
        u8::try_from(word ^ opcode).ok()
    }

    /// Whether these are the `s_sethalt 5` and the branch back to it that end a trap on some gfx11 chips.
    pub fn is_halt_loop(self, words: [u32; 2]) -> bool {
        self == Self::Gfx11 && words == [0xbf82_0005, 0xbfa0_fffe]
    }

    /// Whether the word is a call that leaves its return address in s30:s31.
    pub fn is_call(self, word: u32) -> bool {
        decode::operation(self, &word.to_le_bytes()) == Some(decode::Operation::Call)
    }
}

/// The memory that a DWARF address space names.
pub fn space(number: u64) -> Option<Space> {
    match number {
        0 | 1 => Some(Space::Generic),
        3 => Some(Space::Shared),
        5 => Some(Space::Local),
        6 => Some(Space::WaveLocal),
        _ => None,
    }
}

pub fn scalar(number: u8) -> RegisterId {
    RegisterId(u64::from(number) + if number < 64 { 32 } else { 1024 })
}

pub fn vector(number: u16, lanes: u32) -> RegisterId {
    let first = if lanes == 32 { 1536 } else { 2560 };
    RegisterId(match number {
        0..512 => first + u64::from(number),
        // These came last, with gfx1250, which has only wave32.
        512..FIRST_ACCUMULATOR => 3584 + u64::from(number - 512),
        FIRST_ACCUMULATOR.. => first + 512 + u64::from(number - FIRST_ACCUMULATOR),
    })
}

pub fn exec(lanes: u32) -> RegisterId {
    RegisterId(if lanes == 32 { 1 } else { 17 })
}

pub fn vcc(lanes: u32) -> RegisterId {
    RegisterId(if lanes == 32 { 512 } else { 768 })
}

pub fn is_vector(id: RegisterId) -> bool {
    (1536..4096).contains(&id.0)
}

pub fn register_size(id: RegisterId) -> usize {
    match id.0 {
        16 | 17 | 768 => 8,
        1536..2560 | 3584..4096 => 32 * 4,
        2560..3584 => 64 * 4,
        _ => 4,
    }
}

/// The registers of `v2`, `s[4:5]` or `exec`, from the lowest word up.
pub fn registers_named(name: &str, lanes: u32) -> Option<Vec<RegisterId>> {
    let one = |name: &str| match name {
        "exec" => Some(exec(lanes)),
        "vcc" => Some(vcc(lanes)),
        "exec_lo" | "vcc_lo" if lanes == 32 => Some(if name == "exec_lo" { exec(lanes) } else { vcc(lanes) }),
        "status" => Some(STATUS),
        _ => (numbered(name, "s", SCALARS.into()).map(|number| scalar(number as u8)))
            .or_else(|| numbered(name, "v", FIRST_ACCUMULATOR.into()).map(|number| vector(number as u16, lanes)))
            .or_else(|| numbered(name, "a", 256).map(|number| vector(FIRST_ACCUMULATOR + number as u16, lanes))),
    };
    let Some((prefix, run)) = name.strip_suffix(']').and_then(|name| name.split_once('[')) else {
        return Some(vec![one(name)?]);
    };
    let (first, last) = run.split_once(':')?;
    let numbers = Some(first.parse::<u16>().ok()?..=last.parse().ok()?).filter(|run| (1..=32).contains(&run.len()))?;
    numbers.map(|number| one(&format!("{prefix}{number}"))).collect()
}

pub fn register_name(id: RegisterId) -> Option<String> {
    Some(match id.0 {
        1 | 17 => "exec".to_owned(),
        16 => "pc".to_owned(),
        32..96 => format!("s{}", id.0 - 32),
        128 => "status".to_owned(),
        512 | 768 => "vcc".to_owned(),
        1088..1130 => format!("s{}", id.0 - 1024),
        1536..2048 | 2560..2816 => format!("v{}", id.0 % 512),
        3584..4096 => format!("v{}", id.0 - 3584 + 512),
        2048..2304 | 3072..3328 => format!("a{}", id.0 % 256),
        _ => return None,
    })
}
