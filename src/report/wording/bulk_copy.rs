//! What a TMA or bulk copy was.

use crate::diagnose::{BulkCopy, Tensor};

fn joined<T: ToString>(numbers: &[T], separator: &str) -> String {
    Vec::from_iter(numbers.iter().map(T::to_string)).join(separator)
}

pub fn details(copy: &BulkCopy) -> Vec<String> {
    let tensor = copy.tensor.as_ref().map(|Tensor { base, element, dimensions, strides, box_size }| {
        let size = box_size.as_ref().map(|size| format!(", box {}", joined(size, "×"))).unwrap_or_default();
        format!(
            "descriptor: base {base:#x}, {element}, dimensions {} (innermost first), strides {} bytes{size}",
            joined(dimensions, "×"),
            joined(strides, ", ")
        )
    });
    let start = copy.coordinates.as_ref().map(|coordinates| format!("coordinates ({})", joined(coordinates, ", ")));
    let range = copy.range.as_ref().map(|range| format!("{:#x} to {:#x}", range.start(), range.end()));
    let parts = Vec::from_iter(start.into_iter().chain(range));
    let which = if copy.may_be_later { "the copy at which its loop stands" } else { "copy" };
    tensor.into_iter().chain((!parts.is_empty()).then(|| format!("{which}: {}", parts.join(", ")))).collect()
}

pub fn without_address(copy: &BulkCopy) -> String {
    match copy.missing_descriptor {
        _ if copy.faulted_in_shared => "the fault is of the copy's shared memory, or of its mbarrier".to_owned(),
        Some(address) => {
            format!("the copy's descriptor is at {address:#x}, in global memory, which only a full dump has")
        }
        None if copy.range.is_some() && copy.may_be_later => {
            "the warp has gone on to later copies, so the one that faulted is not known".to_owned()
        }
        None if copy.range.is_some() => {
            "the dump does not show that this copy's global address was the bad one".to_owned()
        }
        None => "what is left of the copy's operands does not give its addresses".to_owned(),
    }
}
