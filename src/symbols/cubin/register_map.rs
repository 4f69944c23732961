//! Where ptxas put each PTX register. The DWARF of a `-G` build speaks of those alone.

use std::collections::HashMap;

use crate::bytes::{Bytes, Fields};
use crate::dump::elf::Elf;
use crate::isa::sass::Register;

/// Where up to 32 bits of a PTX register are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Whole(Register),
    /// 16 bits, at this byte of the register.
    Half(Register, u8),
    /// In local memory, at this offset from a register or from 0.
    Spilled(Option<Register>, u32),
}

impl Home {
    /// The top byte is a `CUDBGRegClass`.
    fn decode(word: u32) -> Option<Self> {
        let rest = word & 0xff_ffff;
        let whole = |kind: fn(u8) -> Register| Some(Self::Whole(kind(rest.try_into().ok()?)));
        let half = |kind: fn(u8) -> Register| Some(Self::Half(kind((rest / 2).try_into().ok()?), 2 * (rest as u8 & 1)));
        match word >> 24 {
            2 => whole(Register::Predicate),
            4 => half(Register::General),
            5 => whole(Register::General),
            6 => Some(Self::Spilled(None, rest)),
            7 => Some(Self::Spilled(Some(Register::General((rest >> 16) as u8)), rest & 0xffff)),
            9 => whole(Register::UniformPredicate),
            10 => half(Register::Uniform),
            11 => whole(Register::Uniform),
            _ => None,
        }
    }
}

struct Entry<'a> {
    /// Which 32 bits of the register.
    part: usize,
    register: &'a [u8],
    home: u32,
    /// The offsets of the instruction that sets it, and of the last that needs it.
    set_at: u64,
    last_use: u64,
}

impl<'a> Entry<'a> {
    fn take(rest: &mut &'a [u8]) -> Option<Self> {
        let register = rest.c_string_at(4)?;
        let [home, set_at, last_use] = rest.u32_triple_at(5 + register.len())?;
        let part = rest.u32_at(0)? as usize & 3;
        *rest = &rest[17 + register.len()..];
        Some(Self { part, register, home, set_at: set_at.into(), last_use: last_use.into() })
    }
}

pub struct RegisterMap {
    bytes: Bytes,
    /// By mangled name: where a function's entries start, and their number.
    functions: HashMap<Vec<u8>, (usize, u32)>,
}

impl RegisterMap {
    pub fn read(elf: &Elf) -> Self {
        let bytes = elf.contents_of(".nv_debug_info_reg_sass").unwrap_or_default();
        let mut rest = &bytes[..];
        let functions = std::iter::from_fn(|| {
            let name = rest.c_string_at(0)?;
            let count = rest.u32_at(name.len() + 1)?;
            rest = &rest[name.len() + 5..];
            let start = bytes.len() - rest.len();
            (0..count).try_for_each(|_| Entry::take(&mut rest).map(drop))?;
            Some((name.to_vec(), (start, count)))
        });
        Self { functions: functions.collect(), bytes }
    }

    pub fn homes(&self, function: &str, register: &[u8], offset: u64, set_before: u64) -> Vec<Option<Home>> {
        let &(start, count) = self.functions.get(function.as_bytes()).unwrap_or(&(0, 0));
        let mut rest = &self.bytes[start..];
        let mut homes = Vec::new();
        for entry in (0..count).map_while(|_| Entry::take(&mut rest)).filter(|entry| entry.register == register) {
            homes.resize(homes.len().max(entry.part + 1), None);
            if entry.set_at < offset.min(set_before) && offset <= entry.last_use {
                homes[entry.part] = homes[entry.part].or(Home::decode(entry.home));
            }
        }
        homes
    }
}
