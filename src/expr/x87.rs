//! An x87 register holds a `float` or a `double` in the format of a `long double`.

use gimli::{Reader as _, constants as dw};

use super::{Evaluator, Location};
use crate::isa::x86_64::X87_REGISTERS;
use crate::symbols::dwarf::{Die, Reader};

impl Evaluator<'_, '_> {
    /// The content of register `number` as the value of `size` bytes that it stands for.
    pub(super) fn narrowed(&self, number: u64, register: Location, size: impl FnOnce() -> Option<u64>) -> Location {
        let has_x87 =
            self.gpu().is_none() && self.thread.process.host.as_ref().is_some_and(|host| host.cpu.x87_long_double);
        if !has_x87 || !X87_REGISTERS.contains(&number) {
            return register;
        }
        match (size(), register.number(10, self.thread).map(double)) {
            (Some(4), Ok(value)) => Location::of_bytes(&(value as f32).to_le_bytes()),
            (Some(8), Ok(value)) => Location::of_bytes(&value.to_le_bytes()),
            _ => register,
        }
    }

    /// The size of what a register holds, if `rest` of the expression follows it: a piece, or the whole variable.
    pub(super) fn size_before(&self, mut rest: Reader) -> Option<u64> {
        match rest.read_u8() {
            Ok(next) => rest.read_uleb128().ok().filter(|_| next == dw::DW_OP_piece.0),
            Err(_) => self.owner.and_then(Die::declared_size),
        }
    }
}

fn double(extended: u128) -> f64 {
    let (mantissa, exponent) = (extended as u64, (extended >> 64) as i32 & 0x7fff);
    let magnitude = match exponent {
        0x7fff if mantissa << 1 == 0 => f64::INFINITY,
        0x7fff => f64::NAN,
        // In two steps, since the whole power can be out of range where the result is not.
        _ => {
            let power = (exponent - 16383 - 63).clamp(-2000, 2000);
            mantissa as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
        }
    };
    if extended >> 79 & 1 == 1 { -magnitude } else { magnitude }
}
