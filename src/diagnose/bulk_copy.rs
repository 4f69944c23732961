//! A bulk copy between global and shared memory, and the global addresses that it covers.

use std::ops::RangeInclusive;

use super::address::PAGE;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BulkCopy {
    pub writes_global: bool,
    pub bytes: Option<u64>,
    /// The first and the last byte.
    pub range: Option<RangeInclusive<u64>>,
    /// For a copy of a tensor's box: where it starts, from the innermost dimension on.
    pub coordinates: Option<Vec<i32>>,
    pub tensor: Option<Tensor>,
    /// Where its own is lost: what may be descriptors among the kernel's parameters.
    pub passed: Vec<Tensor>,
    /// Where a descriptor lies that the dump does not hold.
    pub missing_descriptor: Option<u64>,
    /// The warp has gone on in a loop, so this is its last or its next copy, and an earlier one may have faulted.
    pub may_be_later: bool,
    /// The exception is not of its global memory.
    pub faulted_in_shared: bool,
}

/// What a descriptor says. The lists start with the innermost dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    pub base: u64,
    pub element: &'static str,
    pub dimensions: Vec<u64>,
    /// In bytes.
    pub strides: Vec<u64>,
    pub box_size: Option<Vec<u64>>,
}

/// The global memory that one copy touches.
pub struct Footprint {
    pub range: RangeInclusive<u64>,
    pub bytes: u64,
    /// The start of its last run of consecutive bytes.
    pub last_run: u64,
}

impl Tensor {
    pub fn last_byte(&self) -> u64 {
        let spans =
            self.dimensions.iter().zip(&self.strides).map(|(length, stride)| (length - 1).saturating_mul(*stride));
        spans.fold(self.base, u64::saturating_add).saturating_add(self.strides[0] - 1)
    }

    /// What lies outside the tensor's stated dimensions is not touched. `None` if that is all of the box.
    pub fn footprint(&self, coordinates: &[i32], steps: &[u64]) -> Option<Footprint> {
        let (mut first, mut last, mut last_run, mut bytes) = (self.base, self.base, self.base, self.strides[0]);
        for (axis, (&start, &size)) in coordinates.iter().zip(self.box_size.as_ref()?).enumerate() {
            // The innermost dimension has no step.
            let step = if axis == 0 { 1 } else { steps[axis] as usize };
            let indices = (i64::from(start)..i64::from(start) + size as i64).step_by(step);
            let inside: Vec<_> = indices
                .filter_map(|index| u64::try_from(index).ok())
                .filter(|&index| index < self.dimensions[axis])
                .collect();
            let [low, high] = [inside.first()?, inside.last()?].map(|index| index.wrapping_mul(self.strides[axis]));
            (first, last, bytes) = (first.wrapping_add(low), last.wrapping_add(high), bytes * inside.len() as u64);
            last_run = last_run.wrapping_add(if axis == 0 { low } else { high });
        }
        Some(Footprint { range: first..=last.wrapping_add(self.strides[0] - 1), bytes, last_run })
    }
}

impl Footprint {
    /// An address that is out of bounds if any is: the first, unless the copy goes on into another page.
    pub fn surest_address(&self, is_before_base: bool) -> u64 {
        let (first, last) = (*self.range.start(), *self.range.end());
        if is_before_base || first / PAGE == last / PAGE { first } else { self.last_run.max(last / PAGE * PAGE) }
    }
}
