//! The names of registers and of their parts.

use super::saved_state::{K0, X87_REGISTERS, XMM0, XMM16};
use crate::isa::{Content, RegisterPart, numbered};

/// In DWARF's order.
const LEGACY: [&str; 8] = ["ax", "dx", "cx", "bx", "si", "di", "bp", "sp"];

pub fn register_named(name: &str) -> Option<RegisterPart> {
    let integer = |id: u64, size: u64| RegisterPart::low(id, size, Content::Signed);
    let legacy = |(stem, id): (&str, u64)| {
        let byte_stem = stem.trim_end_matches('x');
        Some(match (name.strip_suffix(stem), name.strip_prefix(byte_stem)) {
            (Some("r"), _) if matches!(stem, "bp" | "sp") => RegisterPart::low(id, 8, Content::DataAddress),
            (Some("r"), _) => integer(id, 8),
            (Some("e"), _) => integer(id, 4),
            (Some(""), _) => integer(id, 2),
            (_, Some("l")) => integer(id, 1),
            (_, Some("h")) if byte_stem != stem => RegisterPart { offset: 1, ..integer(id, 1) },
            _ => return None,
        })
    };
    let extended = |(suffix, size): (&str, u64)| {
        numbered(name.strip_suffix(suffix)?, "r", 16).filter(|&id| id >= 8).map(|id| integer(id, size))
    };
    let vector = |(prefix, size): (&str, u64)| {
        let number = numbered(name, prefix, 32)?;
        Some(RegisterPart::low(if number < 16 { XMM0 + number } else { XMM16 + number - 16 }, size, Content::Vector))
    };
    match name {
        "sp" => register_named("rsp"),
        "fp" => register_named("rbp"),
        _ => (LEGACY.into_iter().zip(0..).find_map(legacy))
            .or_else(|| [("", 8), ("d", 4), ("w", 2), ("b", 1), ("l", 1)].into_iter().find_map(extended))
            .or_else(|| [("xmm", 16), ("ymm", 32), ("zmm", 64)].into_iter().find_map(vector))
            .or_else(|| Some(RegisterPart::low(K0 + numbered(name, "k", 8)?, 8, Content::Unsigned)))
            .or_else(|| Some(RegisterPart::low(X87_REGISTERS.start + numbered(name, "st", 8)?, 16, Content::Float))),
    }
}
