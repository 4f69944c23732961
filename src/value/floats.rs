//! Floating-point numbers as GDB prints them: `%g` with enough digits to tell each from the next.

#[derive(Clone, Copy)]
pub struct FloatFormat {
    exponent_bits: u32,
    /// With the integer bit, where that is stored.
    mantissa_bits: u32,
    explicit_integer_bit: bool,
    digits: usize,
}

impl FloatFormat {
    const fn ieee(exponent_bits: u32, mantissa_bits: u32, digits: usize) -> Self {
        Self { exponent_bits, mantissa_bits, explicit_integer_bit: false, digits }
    }

    pub const HALF: Self = Self::ieee(5, 10, 5);
    pub const BRAIN: Self = Self::ieee(8, 7, 4);
    pub const SINGLE: Self = Self::ieee(8, 23, 9);
    pub const DOUBLE: Self = Self::ieee(11, 52, 17);
    pub const X87: Self = Self { explicit_integer_bit: true, ..Self::ieee(15, 64, 21) };
    pub const QUADRUPLE: Self = Self::ieee(15, 112, 36);

    pub fn text(self, bits: u128) -> String {
        let mask = |width: u32| (1u128 << width) - 1;
        let (stored, exponent) =
            (bits & mask(self.mantissa_bits), bits >> self.mantissa_bits & mask(self.exponent_bits));
        let sign = if bits >> (self.mantissa_bits + self.exponent_bits) & 1 == 1 { "-" } else { "" };
        let fraction_bits = self.mantissa_bits - u32::from(self.explicit_integer_bit);
        if exponent == mask(self.exponent_bits) {
            return if stored & mask(fraction_bits) == 0 {
                format!("{sign}inf")
            } else {
                format!("{sign}nan({stored:#x})")
            };
        }
        let mantissa = if exponent == 0 || self.explicit_integer_bit { stored } else { stored | 1 << fraction_bits };
        if mantissa == 0 {
            return format!("{sign}0");
        }
        let power = exponent.max(1) as i32 - mask(self.exponent_bits - 1) as i32 - fraction_bits as i32;
        let (digits, point) = exact_digits(mantissa, power);
        format!("{sign}{}", general(digits, point, self.digits))
    }
}

/// A `float`.
pub fn float_text(number: f32) -> String {
    FloatFormat::SINGLE.text(number.to_bits().into())
}

/// The decimal digits of `mantissa × 2^power`, and the power of ten of the first.
fn exact_digits(mut mantissa: u128, power: i32) -> (Vec<u8>, i32) {
    const BASE: u64 = 1_000_000_000;
    let mut limbs = Vec::new();
    while mantissa > 0 {
        limbs.push((mantissa % u128::from(BASE)) as u64);
        mantissa /= u128::from(BASE);
    }
    // Halving is multiplying by five and moving the point.
    let (factor, mut times) = (if power < 0 { 5u64 } else { 2 }, power.unsigned_abs());
    while times > 0 {
        let (step, mut carry) = (times.min(12), 0);
        for limb in &mut limbs {
            let product = *limb * factor.pow(step) + carry;
            (*limb, carry) = (product % BASE, product / BASE);
        }
        limbs.extend(Some(carry).filter(|&carry| carry > 0));
        times -= step;
    }
    let text: String = limbs.iter().rev().map(|limb| format!("{limb:09}")).collect();
    let digits: Vec<u8> = text.trim_start_matches('0').bytes().map(|digit| digit - b'0').collect();
    let point = digits.len() as i32 - 1 + power.min(0);
    (digits, point)
}

/// C's `%.*g`.
fn general(mut digits: Vec<u8>, mut point: i32, precision: usize) -> String {
    let dropped = digits.split_off(precision.min(digits.len()));
    let round_up = match dropped.split_first() {
        Some((5, rest)) => rest.iter().any(|&digit| digit != 0) || digits[precision - 1] % 2 == 1,
        other => other.is_some_and(|(&first, _)| first > 5),
    };
    while digits.pop_if(|digit| *digit == if round_up { 9 } else { 0 }).is_some() {}
    match digits.last_mut() {
        Some(last) => *last += u8::from(round_up),
        None => (digits, point) = (vec![1], point + 1),
    }
    let text: String = digits.iter().map(|digit| char::from(b'0' + digit)).collect();
    let with_point = |whole: usize| match text.split_at_checked(whole) {
        Some((whole, fraction)) if !fraction.is_empty() => format!("{whole}.{fraction}"),
        _ => format!("{text:0<whole$}"),
    };
    match point {
        -4..0 => format!("0.{}{text}", "0".repeat(point.unsigned_abs() as usize - 1)),
        _ if (0..precision as i32).contains(&point) => with_point(point as usize + 1),
        _ => format!("{}e{point:+03}", with_point(1)),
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
            assert_eq!(FloatFormat::DOUBLE.text(number.to_bits().into()), expected);
        }
        assert_eq!(float_text(0.1), "0.100000001");
        assert_eq!(float_text(f32::NAN), "nan(0x400000)");
        assert_eq!(FloatFormat::X87.text(0x4000_c90f_daa2_2168_c235), "3.14159265358979323851");
    }
}
