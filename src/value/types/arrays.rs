//! Tells C's arrays from those that have bounds, strides or a descriptor of their own.

use gimli::constants as dw;

use super::encoding::DESCRIPTOR;
use crate::symbols::dwarf::Die;

/// Whether the elements lie in a row where the array does, and not as a descriptor or a stride says.
fn is_contiguous(array: Die<'_>) -> bool {
    let has_stride = |die: Die<'_>| die.has(dw::DW_AT_byte_stride) || die.has(dw::DW_AT_bit_stride);
    !DESCRIPTOR.iter().any(|&name| array.has(name))
        && !has_stride(array)
        && array.children().all(|dimension| dimension.tag() == dw::DW_TAG_subrange_type && !has_stride(dimension))
}

/// Whether it is contiguous, counts from 0, and has its last index run fastest.
pub(super) fn is_as_in_c(array: Die<'_>) -> bool {
    let starts_at_zero = |dimension: Die<'_>| match dimension.has(dw::DW_AT_lower_bound) {
        true => dimension.number(dw::DW_AT_lower_bound) == Some(0),
        false => array.default_lower_bound() == 0,
    };
    is_contiguous(array) && !array.is_column_major() && array.children().all(starts_at_zero)
}

/// The number of elements of a contiguous array whose bounds are constants.
pub(super) fn constant_count(array: Die<'_>) -> Option<u64> {
    let length = |dimension: Die<'_>| {
        let lower = match dimension.has(dw::DW_AT_lower_bound) {
            true => dimension.number(dw::DW_AT_lower_bound)? as i64,
            false => array.default_lower_bound(),
        };
        let by_bounds = || (dimension.number(dw::DW_AT_upper_bound)? as i64).checked_sub(lower)?.checked_add(1);
        dimension.unsigned(dw::DW_AT_count).or_else(|| Some(by_bounds()?.max(0) as u64))
    };
    is_contiguous(array).then_some(())?;
    array.children().try_fold(1u64, |count, dimension| count.checked_mul(length(dimension)?))
}
