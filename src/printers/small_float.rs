//! The floating-point types of 16, 8, 6 and 4 bits, which are classes around an integer.

use super::first_of;
use super::vector_type::COMPONENTS;
use crate::value::{Float, FloatFormat, Inner, Printer, Value, View};

#[rustfmt::skip]
pub static SMALL_FLOAT: Printer = Printer::cuda_number(
    &[
        "__half", "__half_raw", "__nv_bfloat16", "__nv_bfloat16_raw", "__hip_bfloat16", "hip_bfloat16",
        "__nv_fp8_e4m3", "__nv_fp8x2_e4m3", "__nv_fp8x4_e4m3",
        "__nv_fp8_e5m2", "__nv_fp8x2_e5m2", "__nv_fp8x4_e5m2",
        "__nv_fp8_e8m0", "__nv_fp8x2_e8m0", "__nv_fp8x4_e8m0",
        "__nv_fp6_e2m3", "__nv_fp6x2_e2m3", "__nv_fp6x4_e2m3",
        "__nv_fp6_e3m2", "__nv_fp6x2_e3m2", "__nv_fp6x4_e3m2",
        "__nv_fp4_e2m1", "__nv_fp4x2_e2m1", "__nv_fp4x4_e2m1",
    ],
    view,
);

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let name = value.ty.name().whole;
    let stored = first_of(value, &["__x", "x", "data"])?;
    let (bits, width) = (stored.bits().ok()?, stored.ty.size()? * 8);
    let Some((packing, format)) = name.strip_prefix("__nv_fp").and_then(|rest| rest.split_once('_')) else {
        let format = if name.contains("bfloat") { FloatFormat::Brain } else { FloatFormat::Half };
        let number = format.with_bits(bits);
        return (width == 16).then(|| View::new(number.to_string()).leading_to(Some(Inner::Number(number))));
    };
    let Some((_, lanes)) = packing.split_once('x') else {
        let number = tiny(format, bits as u8)?;
        return Some(View::new(text(number)).leading_to((!number.is_nan()).then_some(Inner::Number(number.into()))));
    };
    let lanes: usize = lanes.parse().ok()?;
    let mut components = COMPONENTS.iter().take(lanes).enumerate();
    components.try_fold(View::default().on_one_line(), |view, (lane, component)| {
        Some(view.with(*component, text(tiny(format, (bits >> (lane * width as usize / lanes)) as u8)?)))
    })
}

/// These formats have no payload in a NaN.
fn text(number: f32) -> String {
    if number.is_nan() { "nan".to_owned() } else { Float::from(number).to_string() }
}

/// A number in one of the formats of the Open Compute Project. Bits above its width are ignored.
fn tiny(format: &str, bits: u8) -> Option<f32> {
    let (exponent_bits, mantissa_bits) = match (format, bits) {
        ("e8m0", 0xff) | ("e4m3", 0x7f | 0xff) | ("e5m2", 0x7d..=0x7f | 0xfd..) => return Some(f32::NAN),
        ("e5m2", 0x7c) => return Some(f32::INFINITY),
        ("e5m2", 0xfc) => return Some(f32::NEG_INFINITY),
        ("e8m0", _) => return Some(2f64.powi(i32::from(bits) - 127) as f32),
        ("e5m2", _) => (5, 2),
        ("e4m3", _) => (4, 3),
        ("e3m2", _) => (3, 2),
        ("e2m3", _) => (2, 3),
        ("e2m1", _) => (2, 1),
        _ => return None,
    };
    let field = |first: i32, width: i32| i32::from(bits) >> first & ((1 << width) - 1);
    let (mantissa, exponent) = (field(0, mantissa_bits), field(mantissa_bits, exponent_bits));
    let significand = mantissa + (i32::from(exponent > 0) << mantissa_bits);
    let bias = (1 << (exponent_bits - 1)) - 1;
    let magnitude = significand as f32 * 2f32.powi(exponent.max(1) - bias - mantissa_bits);
    Some(if field(mantissa_bits + exponent_bits, 1) == 1 { -magnitude } else { magnitude })
}
