//! The floating-point types of 16, 8, 6 and 4 bits, which are classes around an integer.

use super::first_of;
use super::vector_type::COMPONENTS;
use crate::value::{FloatFormat, Printer, Value, View, float_text};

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
        let format = if name.contains("bfloat") { FloatFormat::BRAIN } else { FloatFormat::HALF };
        return (width == 16).then(|| View::new(format.text(bits)));
    };
    let Some((_, lanes)) = packing.split_once('x') else { return Some(View::new(tiny(format, bits as u8)?)) };
    let lanes: usize = lanes.parse().ok()?;
    let mut components = COMPONENTS.iter().take(lanes).enumerate();
    components.try_fold(View::default().on_one_line(), |view, (lane, component)| {
        Some(view.with(*component, tiny(format, (bits >> (lane * width as usize / lanes)) as u8)?))
    })
}

/// A number in one of the formats of the Open Compute Project. Bits above its width are ignored.
fn tiny(format: &str, bits: u8) -> Option<String> {
    let (exponent_bits, mantissa_bits) = match (format, bits) {
        ("e8m0", 0xff) | ("e4m3", 0x7f | 0xff) | ("e5m2", 0x7d..=0x7f | 0xfd..) => return Some("nan".to_owned()),
        ("e5m2", 0x7c) => return Some("inf".to_owned()),
        ("e5m2", 0xfc) => return Some("-inf".to_owned()),
        ("e8m0", _) => return Some(float_text(2f64.powi(i32::from(bits) - 127) as f32)),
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
    Some(float_text(if field(mantissa_bits + exponent_bits, 1) == 1 { -magnitude } else { magnitude }))
}
