//! The complex numbers of libcu++ and Thrust.

use super::first_of;
use crate::value::{Printer, Value, View};

pub static COMPLEX: Printer = Printer::cuda_number(&["cuda::complex", "cuda::std::complex", "thrust::complex"], view);

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    // The 16-bit types keep both parts in one `__half2` or `__nv_bfloat162`.
    let real = first_of(value, &["__re_", "__repr_.x", "data.x"])?;
    let imaginary = first_of(value, &["__im_", "__repr_.y", "data.y"])?;
    Some(View::new(value.ty.name().whole).with("real", real).with("imag", imaginary))
}
