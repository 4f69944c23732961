//! NumPy's and CuPy's arrays, and PyTorch's tensors. Their layouts are no promise, so each is believed only if it adds up.

use super::{Object, Python};
use crate::address::Address;

const MOST_DIMENSIONS: u64 = 64;

pub struct Array {
    pub shape: Vec<u64>,
    pub element: String,
    pub device: String,
    /// A tensor may have no storage.
    pub data: Option<Address>,
    /// The bytes from a tensor's first element to past its last.
    pub extent: Option<u64>,
    /// In bytes. An array whose elements are not simply its stored numbers has none.
    pub strides: Option<Vec<i64>>,
}

/// `c10::ScalarType`, with each one's size. Later ones are only ever added.
const TENSOR_TYPES: [(&str, u64); 30] = [
    ("uint8", 1),
    ("int8", 1),
    ("int16", 2),
    ("int32", 4),
    ("int64", 8),
    ("float16", 2),
    ("float32", 4),
    ("float64", 8),
    ("complex32", 4),
    ("complex64", 8),
    ("complex128", 16),
    ("bool", 1),
    ("qint8", 1),
    ("quint8", 1),
    ("qint32", 4),
    ("bfloat16", 2),
    ("quint4x2", 1),
    ("quint2x4", 1),
    ("bits1x8", 1),
    ("bits2x4", 1),
    ("bits4x2", 1),
    ("bits8", 1),
    ("bits16", 2),
    ("float8_e5m2", 1),
    ("float8_e4m3fn", 1),
    ("float8_e5m2fnuz", 1),
    ("float8_e4m3fnuz", 1),
    ("uint16", 2),
    ("uint32", 4),
    ("uint64", 8),
];

/// A tensor keeps so many sizes, and as many strides, in its own record.
const INLINE_DIMENSIONS: u64 = 5;
/// How many dispatch keys a dense tensor has, in inference mode and outside it. A lazy negation adds one, whose bit
/// differs between releases.
const PLAIN_DISPATCH_KEYS: [u32; 2] = [3, 5];

impl Python<'_> {
    fn sizes(&self, start: Address, count: u64) -> Option<Vec<u64>> {
        let size = |index| self.word(start, 8 * index).filter(|size| size.cast_signed() >= 0);
        (0..Some(count).filter(|&count| count <= MOST_DIMENSIONS)?).map(size).collect()
    }

    fn strides(&self, start: Address, count: usize, unit: u64) -> Option<Vec<i64>> {
        (0..count as u64).map(|index| Some(self.word(start, 8 * index)?.wrapping_mul(unit).cast_signed())).collect()
    }

    fn element_of(&self, dtype: Object) -> Option<String> {
        let scalar = self.name_of_type(self.child(dtype, 0)?)?;
        Some(scalar.rsplit('.').next()?.trim_end_matches('_').to_owned())
    }

    /// Its count of elements precedes two `std::vector`s, of sizes and of strides. Its type and its memory follow some flags.
    pub(super) fn cupy_array(&self, array: Object) -> Option<Array> {
        let vector = |at: u64| {
            let (start, end) = (self.field(array, at)?, self.field(array, at + 8)?);
            self.sizes(Address(start), end.checked_sub(start)? / 8)
        };
        let (at, shape) = [8, 16, 24].into_iter().find_map(|at| {
            let shape = vector(at + 8)?;
            (shape.iter().try_fold(1_u64, |product, &size| product.checked_mul(size)) == self.field(array, at))
                .then_some((at, shape))
        })?;
        let is_memory = |&at: &u64| {
            self.child(array, at).and_then(|it| self.type_name(it)).is_some_and(|name| name.ends_with(".MemoryPointer"))
        };
        let memory_at = (at + 64..at + 104).step_by(8).find(is_memory)?;
        let (memory, element) = (self.child(array, memory_at)?, self.element_of(self.child(array, memory_at - 8)?)?);
        let bits = element.trim_start_matches(char::is_alphabetic).parse().ok().or((element == "bool").then_some(8));
        let extent =
            span(&shape, vector(at + 32)).zip(bits).and_then(|(span, bits): (u64, u64)| span.checked_add(bits / 8));
        // The pointer and the device follow the table of methods.
        let device =
            format!("cuda:{}", self.int(memory.0, self.layout.head + 16).filter(|index| (0..256).contains(index))?);
        let strides = self.field(array, at + 32).and_then(|start| self.strides(Address(start), shape.len(), 1));
        Some(Array { shape, element, device, data: self.field(memory, 8).map(Address), extent, strides })
    }

    pub(super) fn ndarray(&self, array: Object) -> Option<Array> {
        let dimensions = u64::try_from(self.int(array.0, self.layout.head + 8)?).ok()?;
        let shape = self.sizes(Address(self.field(array, 16)?), dimensions)?;
        let dtype = self.child(array, 40)?;
        let is_swapped = self.byte(dtype.0, self.layout.head + 10)? == b'>';
        let mut classes = self.types_of(array).filter_map(|ty| self.name_of_type(ty));
        let has_own_indexing = classes.any(|name| name == "MaskedArray" || name == "matrix");
        let strides = self.field(array, 24).filter(|_| !is_swapped && !has_own_indexing);
        let strides = strides.and_then(|start| self.strides(Address(start), shape.len(), 1));
        let (element, data) = (self.element_of(dtype)?, self.field(array, 0).map(Address));
        Some(Array { shape, element, device: "cpu".to_owned(), data, extent: None, strides })
    }

    /// The object points to a `TensorImpl`, and that points back just before its sizes.
    pub(super) fn tensor(&self, tensor: Object) -> Option<Array> {
        [0, 8].into_iter().filter_map(|offset| self.child(tensor, offset)).find_map(|Object(record)| {
            // The lowest bit says which of the two owns the other.
            let back =
                (24..96).step_by(8).find(|&at| self.word(record, at).is_some_and(|word| word & !1 == tensor.0.0))?;
            self.tensor_record(record, record.plus(back + 8))
        })
    }

    fn tensor_record(&self, record: Address, sizes: Address) -> Option<Array> {
        let dimensions = self.word(sizes, 0)?;
        let start = if dimensions <= INLINE_DIMENSIONS { sizes.plus(8) } else { self.pointer(sizes, 8)? };
        let shape = self.sizes(start, dimensions)?;
        let rest = sizes.plus(8 + 16 * INLINE_DIMENSIONS);
        let (storage_offset, count) = (self.word(rest, 0)?, self.word(rest, 8)?);
        let [kind, 0, device, index, 1] = self.process.read_array(rest.plus(16))? else { return None };
        if shape.iter().try_fold(1_u64, |product, &size| product.checked_mul(size))? != count {
            return None;
        }
        let &(element, element_size) = TENSOR_TYPES.get(usize::from(kind))?;
        // The storage has the pointer, what frees it, and the device once more.
        let storage =
            self.pointer(record, 16).filter(|&it| self.process.read_array(it.plus(40)) == Some([device, index]));
        let base = storage.and_then(|storage| self.word(storage, 16));
        let data = base.map(|base| Address(base).plus(storage_offset.wrapping_mul(element_size)));
        let name = match device {
            0 => "cpu",
            1 => "cuda",
            6 => "hip",
            12 => "xpu",
            14 => "meta",
            _ => return None,
        };
        let device = if index.cast_signed() < 0 { name.to_owned() } else { format!("{name}:{index}") };
        let strides = start.plus(8 * dimensions.max(INLINE_DIMENSIONS));
        let last = span(&shape, self.sizes(strides, dimensions));
        let extent = last.and_then(|last| last.checked_add(1)?.checked_mul(element_size));
        let is_plain = self.word(rest, 24).is_some_and(|keys| PLAIN_DISPATCH_KEYS.contains(&keys.count_ones()));
        let is_stored = is_plain && (base != Some(0) || count == 0);
        let strides = self.strides(strides, shape.len(), element_size).filter(|_| is_stored);
        Some(Array { shape, element: element.to_owned(), device, data, extent, strides })
    }
}

/// From the first element to the last, in the unit of the strides.
fn span(shape: &[u64], strides: Option<Vec<u64>>) -> Option<u64> {
    let mut axes = shape.iter().zip(strides.filter(|strides| strides.len() == shape.len())?);
    axes.try_fold(0_u64, |last, (size, stride)| last.checked_add(size.checked_sub(1)?.checked_mul(stride)?))
}
