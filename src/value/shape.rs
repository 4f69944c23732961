//! Arrays and strings whose bounds, strides and data are found for each object, as Fortran's are.

use std::cell::Cell;

use gimli::{DwAt, constants as dw};

use super::{Builtin, Invalid, Kind, Placeholder, Value};
use crate::address::Address;
use crate::expr::{Evaluator, Flaw, Location, Missing, Subject, Unsupported};
use crate::limits;
use crate::symbols::dwarf::{Die, Language};

/// Fortran allows no more dimensions.
const HIGHEST_RANK: i64 = 15;

#[derive(Clone, Copy)]
pub struct Dimension {
    pub lower: i64,
    pub length: Result<u64, Missing>,
    /// Bytes from one element to the next.
    stride: Result<i64, Missing>,
}

pub struct Shape<'p> {
    /// The element at the lower bounds.
    pub(super) first: Value<'p>,
    /// In the order of the source.
    pub dimensions: Vec<Dimension>,
    is_column_major: bool,
}

impl Dimension {
    /// Where its length is not known, any index from the lower bound on is taken.
    fn holds(&self, index: i64) -> bool {
        index >= self.lower && !self.length.is_ok_and(|length| index.abs_diff(self.lower) >= length)
    }
}

impl<'p> Shape<'p> {
    /// `None` unless there is an index for each dimension, within its bounds.
    pub fn element(&self, indices: &[i64]) -> Option<Value<'p>> {
        let mut pairs = self.dimensions.iter().zip(indices);
        if indices.len() != self.dimensions.len() || !pairs.clone().all(|(dimension, &index)| dimension.holds(index)) {
            return None;
        }
        let offset = pairs.try_fold(0i64, |offset, (dimension, index)| match index.wrapping_sub(dimension.lower) {
            0 => Ok(offset),
            steps => Ok(offset.wrapping_add(steps.wrapping_mul(dimension.stride?))),
        });
        let location = offset.map_or_else(Location::Missing, |offset| self.first.location.plus(offset as u64));
        Some(self.first.at(self.first.ty, location))
    }

    pub(super) fn count(&self) -> Result<u64, Missing> {
        self.dimensions.iter().try_fold(1u64, |count, dimension| Ok(count.saturating_mul(dimension.length?)))
    }

    /// Whether each element, of `size` bytes, directly follows the one before.
    pub(super) fn is_contiguous(&self, size: u64) -> bool {
        let span = |inner: u64, axis: usize| {
            let Dimension { length, stride, .. } = self.dimensions[axis];
            inner.checked_mul(length.ok()?).filter(|_| length == Ok(1) || stride == Ok(inner as i64))
        };
        self.fastest_first().try_fold(size, span).is_some()
    }

    /// The indices of the element that is so far into the array, in the order of storage.
    pub(super) fn indices(&self, mut position: u64) -> Vec<i64> {
        let mut indices = vec![0; self.dimensions.len()];
        for axis in self.fastest_first() {
            let Dimension { lower, length, .. } = self.dimensions[axis];
            let length = length.unwrap_or(1).max(1);
            (indices[axis], position) = (lower.wrapping_add((position % length) as i64), position / length);
        }
        indices
    }

    fn fastest_first(&self) -> impl Iterator<Item = usize> + use<> {
        let (rank, is_column_major) = (self.dimensions.len(), self.is_column_major);
        (0..rank).map(move |axis| if is_column_major { axis } else { rank - 1 - axis })
    }
}

impl<'p> Value<'p> {
    /// `None` if the entry does not have the attribute.
    fn property(&self, owner: Die<'p>, name: DwAt, dimension: Option<u64>) -> Option<Result<i64, Missing>> {
        let mut known = self.known_properties.iter().flat_map(|known| known.iter());
        if let Some(known) = known.find(|known| (known.owner, known.name) == (owner.identity(), name)) {
            return Some(known.number);
        }
        let (steps, image) = (Cell::new(0), self.ty.plain().image().filter(|_| owner.has(name))?);
        let evaluator = Evaluator { thread: self.thread, image, frame: &(), owner: None, steps: &steps };
        Some(evaluator.property(owner, name, Subject { object: Some(&self.location), dimension }))
    }

    /// Where the elements are, behind any descriptor.
    fn data(&self, ty: Die<'p>) -> Result<Location, Missing> {
        for (name, absence) in
            [(dw::DW_AT_allocated, Missing::NotAllocated), (dw::DW_AT_associated, Missing::NotAssociated)]
        {
            if self.property(ty, name, None).transpose()? == Some(0) {
                return Err(absence);
            }
        }
        match self.property(ty, dw::DW_AT_data_location, None) {
            None => Ok(self.location.clone()),
            Some(Err(Missing::Synthetic)) => Err(Missing::OptimizedOut),
            Some(address) => Ok(Location::Memory(Address(address? as u64).into())),
        }
    }

    /// For a `Kind::String`, its first character and its length.
    pub(super) fn string(&self) -> Result<(Self, u64), Placeholder> {
        let ty = self.ty.entry().ok_or(Missing::from(Flaw::UnusableType))?;
        let first = self.at(Builtin::Char.into(), self.data(ty)?);
        if ty.has(dw::DW_AT_data_location) && first.address().is_some_and(|data| data.address.0 == 0) {
            return Err(Missing::NotAllocated.into());
        }
        let stated = || self.ty.size().map(|size| size as i64).ok_or(Flaw::UnusableType.into());
        let length = self.property(ty, dw::DW_AT_string_length, None).unwrap_or_else(stated)?;
        let plausible = u64::try_from(length).ok().filter(|&length| length <= limits::PLAUSIBLE_ELEMENTS);
        Ok((first, plausible.ok_or(Invalid::Count(length.into()))?))
    }

    /// The bytes that the value takes as an array's element.
    pub(super) fn stored_size(&self) -> Result<u64, Missing> {
        let is_bare_string =
            self.ty.kind() == Kind::String && self.ty.entry().is_some_and(|ty| !ty.has(dw::DW_AT_data_location));
        match is_bare_string.then(|| self.string()) {
            Some(Ok((_, length))) => Ok(length),
            Some(Err(Placeholder::Missing(why))) => Err(why),
            _ => self.ty.size().ok_or(Flaw::UnusableType.into()),
        }
    }

    /// The shaped array that indices after this value select from. gfortran can put one behind a pointer, or in the
    /// record for a `class(t)`.
    pub fn indexed_array(&self) -> Option<Self> {
        let array = match self.ty.kind() {
            Kind::Pointer if self.ty.language() == Language::Fortran => self.element(0)?,
            Kind::Record if self.ty.language() == Language::Fortran => self.member("_data")?,
            _ => self.clone(),
        };
        (array.ty.kind() == Kind::ShapedArray).then_some(array)
    }

    /// For a `Kind::ShapedArray`.
    pub fn shape(&self) -> Result<Shape<'p>, Placeholder> {
        let array = self.ty.entry().ok_or(Missing::from(Flaw::UnusableType))?;
        let first = self.at(self.ty.target(), self.data(array)?);
        let entries: Vec<_> = match self.property(array, dw::DW_AT_rank, None).transpose()? {
            Some(rank @ 0..=HIGHEST_RANK) => array
                .children()
                .take(1)
                .flat_map(|entry| (0..rank as u64).map(move |axis| (entry, Some(axis))))
                .collect(),
            Some(rank) => return Err(Invalid::Rank(rank).into()),
            None => array.children().take(limits::NESTING).map(|entry| (entry, None)).collect(),
        };
        // Before DWARF 5, gfortran describes an array of any rank as one of the highest.
        if entries.len() as i64 == HIGHEST_RANK
            && array.has(dw::DW_AT_data_location)
            && array.unit.raw.header.version() < 5
        {
            return Err(Missing::UnknownExtent.into());
        }
        let unknown = Dimension { lower: 0, length: Ok(0), stride: Ok(0) };
        let mut shape =
            Shape { dimensions: vec![unknown; entries.len()], is_column_major: array.is_column_major(), first };
        let element_size = || shape.first.stored_size().map(|size| size as i64);
        let mut stride = self.property(array, dw::DW_AT_byte_stride, None).unwrap_or_else(element_size);
        for axis in shape.fastest_first() {
            let dimension = self.dimension(array, entries[axis], stride)?;
            stride = dimension.stride.and_then(|stride| Ok(stride.wrapping_mul(dimension.length? as i64)));
            shape.dimensions[axis] = dimension;
        }
        match shape.count() {
            Ok(count) if count > limits::PLAUSIBLE_ELEMENTS => Err(Invalid::Count(count.into()).into()),
            _ => Ok(shape),
        }
    }

    /// `contiguous` is its stride unless it states one.
    fn dimension(
        &self,
        array: Die<'p>,
        (entry, axis): (Die<'p>, Option<u64>),
        contiguous: Result<i64, Missing>,
    ) -> Result<Dimension, Missing> {
        // Pascal and Ada can take the indices from an enumeration, or from a range that is declared elsewhere.
        let is_borrowed = !entry.has(dw::DW_AT_lower_bound)
            && entry.type_die().is_some_and(|index| index.tag() == dw::DW_TAG_subrange_type);
        if is_borrowed || !matches!(entry.tag(), dw::DW_TAG_subrange_type | dw::DW_TAG_generic_subrange) {
            return Err(Unsupported::Tag(entry.tag()).into());
        }
        if entry.has(dw::DW_AT_bit_stride) {
            return Err(Unsupported::Attribute(dw::DW_AT_bit_stride).into());
        }
        let property = |name: DwAt| self.property(entry, name, axis);
        let lower = property(dw::DW_AT_lower_bound).unwrap_or(Ok(array.default_lower_bound()))?;
        let by_bounds =
            || Some(property(dw::DW_AT_upper_bound)?.map(|upper| upper.saturating_sub(lower).saturating_add(1)));
        let length = property(dw::DW_AT_count).or_else(by_bounds).unwrap_or(Err(Missing::UnknownExtent));
        let stride = property(dw::DW_AT_byte_stride).unwrap_or(contiguous);
        Ok(Dimension { lower, length: length.map(|length| length.max(0) as u64), stride })
    }
}
