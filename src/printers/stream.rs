//! `cuda::stream_ref` and `cuda::stream`.

use crate::value::{Printer, Value, View};

pub static STREAM: Printer = Printer::cuda(&["cuda::stream_ref", "cuda::stream"], view);

/// The name of a handle that stands for an implicit stream, in CUDA and in HIP.
pub fn implicit_stream(handle: u64) -> Option<&'static str> {
    match handle {
        1 => Some("legacy"),
        2 => Some("per-thread"),
        _ => None,
    }
}

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let handle = match value.member("__stream")?.word()? {
        0 => "default".to_owned(),
        u64::MAX => "invalid".to_owned(),
        handle => implicit_stream(handle).map_or_else(|| format!("{handle:#x}"), str::to_owned),
    };
    // Only a running driver knows the ID.
    Some(View::new(format!("{} handle={handle}, unique_id=unavailable", value.ty.name().whole)))
}
