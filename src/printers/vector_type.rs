//! `dim3`, `float4` and their kin, on one line.

use crate::value::{Printer, Value, View};

pub const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

macro_rules! vector_names {
    ($($scalar:literal)*; $($wide:literal)*; $($other:literal)*) => {
        &[
            $(concat!($scalar, 1), concat!($scalar, 2), concat!($scalar, 3), concat!($scalar, 4),)*
            $(concat!($wide, "4_16a"), concat!($wide, "4_32a"),)*
            $($other,)*
        ]
    };
}

pub static VECTOR_TYPE: Printer = Printer::cuda_number(
    vector_names!(
        "char" "uchar" "short" "ushort" "int" "uint" "long" "ulong" "longlong" "ulonglong" "float" "double";
        "long" "ulong" "longlong" "ulonglong" "double";
        "dim3" "__half2" "__nv_bfloat162" "__hip_bfloat162" "HIP_vector_type"
    ),
    view,
);

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    // In ROCm 5 `x` and the rest are accessors that each span the whole native vector.
    let native = value.member("data").filter(|_| value.ty.name().path == "HIP_vector_type");
    let component = |(index, &name): (usize, &&'static str)| {
        let named = value.member(name)?;
        Some((name, native.as_ref().and_then(|native| native.element(index as u64)).unwrap_or(named)))
    };
    let components: Vec<_> = COMPONENTS.iter().enumerate().map_while(component).collect();
    // A program's own `float4` may have more members, which must not be hidden.
    let size = components.first()?.1.ty.size()?.checked_mul(components.len() as u64);
    if size != value.ty.referent().size() || value.referent().absence().is_some() {
        return None;
    }
    Some(
        components
            .into_iter()
            .fold(View::default().on_one_line(), |view, (name, component)| view.with(name, component)),
    )
}
