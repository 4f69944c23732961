//! TMA descriptors, as `cuTensorMapEncodeTiled` and `cuTensorMapEncodeIm2col` make them.
//!
//! NVIDIA does not publish the layout. `testdata/nvidia/descriptors.tsv` has the driver's results that it was found from.

use crate::bytes::Fields;

/// The bytes that are read. Libraries pass descriptors of only this size.
pub const SIZE: usize = 64;

/// By the descriptor's own numbers, which are not those of `CUtensorMapDataType`.
const ELEMENTS: [(&str, u64); 11] = [
    ("uint8", 1),
    ("uint16", 2),
    ("uint32", 4),
    ("int32", 4),
    ("uint64", 8),
    ("int64", 8),
    ("float16", 2),
    ("float32", 4),
    ("float32", 4),
    ("float64", 8),
    ("bfloat16", 2),
];

/// The lists start with the innermost dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorMap {
    pub base: u64,
    pub element: &'static str,
    pub dimensions: Vec<u64>,
    /// In bytes. The first is an element's size.
    pub strides: Vec<u64>,
    /// The elements that a copy spans. `None` for an interleaved or im2col layout, whose copies are no plain boxes.
    pub box_size: Option<Vec<u64>>,
    /// A copy takes every so many elements.
    pub steps: Vec<u64>,
}

impl TensorMap {
    pub fn parse(bytes: &[u8; SIZE]) -> Option<Self> {
        let word = |index: usize| u64::from(bytes.u32_at(4 * index).unwrap_or(0));
        let (flags, axes) = (word(2), 0..(word(2) as usize >> 4 & 7) + 1);
        let &(element, size) = ELEMENTS.get(flags as usize >> 7 & 0xf).filter(|_| axes.end <= 5)?;
        // Each stride has 4 more bits in word 7.
        let stride = |axis: usize| ((word(7) >> (4 * axis) & 0xf) << 32 | word(3 + axis)) << 4;
        let is_tiled = flags & 1 == 0 && flags >> 11 & 3 == 0;
        Some(Self {
            base: bytes.u64_at(0)?,
            element: if flags >> 16 & 1 == 1 { "tfloat32" } else { element },
            dimensions: axes.clone().map(|axis| word(8 + axis) + 1).collect(),
            strides: [size].into_iter().chain((0..axes.end - 1).map(stride)).collect(),
            box_size: is_tiled.then(|| axes.clone().map(|axis| u64::from(bytes[55 + axis]) + 1).collect()),
            steps: axes.map(|axis| (word(13) >> (3 * axis) & 7) + 1).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values of `CUtensorMapDataType`, in order.
    const TYPES: [(&str, u64); 13] = [
        ("uint8", 1),
        ("uint16", 2),
        ("uint32", 4),
        ("int32", 4),
        ("uint64", 8),
        ("int64", 8),
        ("float16", 2),
        ("float32", 4),
        ("float64", 8),
        ("bfloat16", 2),
        ("float32", 4),
        ("tfloat32", 4),
        ("tfloat32", 4),
    ];

    #[test]
    fn every_field_is_what_the_driver_was_given() {
        let rows: Vec<_> = include_str!("../../../testdata/nvidia/descriptors.tsv").lines().skip(1).collect();
        assert!(rows.len() > 100);
        for row in rows {
            let [mode, base, kind, interleave, dimensions, strides, sizes, steps, hex] =
                row.split('\t').collect::<Vec<_>>()[..]
            else {
                panic!("{row}")
            };
            let list =
                |text: &str| text.split_terminator(',').map(|number| number.parse().unwrap()).collect::<Vec<u64>>();
            let (element, size) = TYPES[kind.parse::<usize>().unwrap()];
            let expected = TensorMap {
                base: base.parse().unwrap(),
                element,
                dimensions: list(dimensions),
                strides: [vec![size], list(strides)].concat(),
                box_size: (mode == "tiled" && interleave == "0").then(|| list(sizes)),
                steps: list(steps),
            };
            let bytes = std::array::from_fn(|index| u8::from_str_radix(&hex[2 * index..][..2], 16).unwrap());
            assert_eq!(TensorMap::parse(&bytes), Some(expected), "{row}");
        }
    }
}
