//! Floating-point numbers as GDB prints them: `%g` with enough digits to tell each from the next.

use std::fmt::{Display, Formatter, Result};

use crate::value::{Float, FloatFormat};

impl Display for Float {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let (exponent_bits, mantissa_bits, precision) = match self.format {
            FloatFormat::Brain => (8, 7, 4),
            FloatFormat::Half => (5, 10, 5),
            FloatFormat::Single => (8, 23, 9),
            FloatFormat::Double => (11, 52, 17),
            FloatFormat::X87 => (15, 64, 21),
            FloatFormat::Quadruple => (15, 112, 36),
        };
        let (bits, mask) = (self.bits, |width: u32| (1u128 << width) - 1);
        let (stored, exponent) = (bits & mask(mantissa_bits), bits >> mantissa_bits & mask(exponent_bits));
        if bits >> (mantissa_bits + exponent_bits) & 1 == 1 {
            out.write_str("-")?;
        }
        let stores_integer_bit = self.format == FloatFormat::X87;
        let fraction_bits = mantissa_bits - u32::from(stores_integer_bit);
        if exponent == mask(exponent_bits) {
            return if stored & mask(fraction_bits) == 0 {
                out.write_str("inf")
            } else {
                write!(out, "nan({stored:#x})")
            };
        }
        let mantissa = if exponent == 0 || stores_integer_bit { stored } else { stored | 1 << fraction_bits };
        if mantissa == 0 {
            return out.write_str("0");
        }
        let power = exponent.max(1) as i32 - mask(exponent_bits - 1) as i32 - fraction_bits as i32;
        let zeros = mantissa.trailing_zeros();
        let (digits, point) = exact_digits(mantissa >> zeros, power + zeros as i32);
        general(out, digits, point, precision)
    }
}

/// The decimal digits of `mantissa × 2^power` in ASCII, and the power of ten of the first.
fn exact_digits(mantissa: u128, power: i32) -> (Vec<u8>, i32) {
    const BASE: u64 = 1_000_000_000;
    let mut limbs = Vec::with_capacity(16);
    let mut rest = mantissa;
    while rest > 0 {
        limbs.push((rest % u128::from(BASE)) as u64);
        rest /= u128::from(BASE);
    }
    // Halving is multiplying by five and moving the point.
    let (factor, mut times) = (if power < 0 { 5u64 } else { 2 }, power.unsigned_abs());
    while times > 0 {
        let (step, mut carry) = (times.min(12), 0);
        let multiplier = factor.pow(step);
        for limb in &mut limbs {
            let product = *limb * multiplier + carry;
            (*limb, carry) = (product % BASE, product / BASE);
        }
        limbs.extend(Some(carry).filter(|&carry| carry > 0));
        times -= step;
    }
    let mut digits = vec![0; 9 * limbs.len()];
    for (group, mut limb) in digits.rchunks_exact_mut(9).zip(limbs) {
        for digit in group.iter_mut().rev() {
            (*digit, limb) = (b'0' + (limb % 10) as u8, limb / 10);
        }
    }
    digits.drain(..digits.iter().take_while(|&&digit| digit == b'0').count());
    let point = digits.len() as i32 - 1 + power.min(0);
    (digits, point)
}

/// C's `%.*g`.
fn general(out: &mut Formatter<'_>, mut digits: Vec<u8>, mut point: i32, precision: usize) -> Result {
    let round_up = match digits.get(precision..).unwrap_or_default() {
        [b'5', rest @ ..] => rest.iter().any(|&digit| digit != b'0') || digits[precision - 1] % 2 == 1,
        dropped => dropped.first().is_some_and(|&first| first > b'5'),
    };
    digits.truncate(precision);
    while digits.pop_if(|digit| *digit == if round_up { b'9' } else { b'0' }).is_some() {}
    match digits.last_mut() {
        Some(last) => *last += u8::from(round_up),
        None => (digits, point) = (vec![b'1'], point + 1),
    }
    let text = str::from_utf8(&digits).unwrap_or_default();
    let mut with_point = |whole: usize| match text.split_at_checked(whole) {
        Some((whole, fraction)) if !fraction.is_empty() => write!(out, "{whole}.{fraction}"),
        _ => write!(out, "{text:0<whole$}"),
    };
    match point {
        -4..0 => write!(out, "{}{text}", &"0.000"[..=point.unsigned_abs() as usize]),
        _ if (0..precision as i32).contains(&point) => with_point(point as usize + 1),
        _ => with_point(1).and_then(|()| write!(out, "e{point:+03}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_printf_writes_them() {
        for (number, expected) in [
            (0.1f64, "0.10000000000000001"),
            (-0.0, "-0"),
            (100.0, "100"),
            (1e17, "1e+17"),
            (0.0001, "0.0001"),
            (0.00001, "1.0000000000000001e-05"),
            (5e-324, "4.9406564584124654e-324"),
            (f64::NEG_INFINITY, "-inf"),
        ] {
            assert_eq!(FloatFormat::Double.with_bits(number.to_bits().into()).to_string(), expected);
        }
        assert_eq!(Float::from(0.1).to_string(), "0.100000001");
        assert_eq!(Float::from(f32::NAN).to_string(), "nan(0x400000)");
        assert_eq!(FloatFormat::X87.with_bits(0x4000_c90f_daa2_2168_c235).to_string(), "3.14159265358979323851");
    }
}
