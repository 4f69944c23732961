//! The device, managed and pinned memory pools.

use super::memory_resource::use_count;
use crate::value::{Printer, Value, View};

pub static MEMORY_POOL: Printer = Printer::cuda(
    &[
        "cuda::device_memory_pool",
        "cuda::device_memory_pool_ref",
        "cuda::shared_device_memory_pool",
        "cuda::managed_memory_pool",
        "cuda::managed_memory_pool_ref",
        "cuda::shared_managed_memory_pool",
        "cuda::pinned_memory_pool",
        "cuda::pinned_memory_pool_ref",
        "cuda::shared_pinned_memory_pool",
    ],
    view,
);

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let name = value.ty.name();
    let mut summary = format!("{} handle={:#x}", name.whole, value.member("__pool_")?.word()?);
    if name.stem().starts_with("shared_") {
        summary += &format!(", use_count={}", use_count(&value.member_path("__ref_.__block_")?)?);
    }
    Some(View::new(summary))
}
