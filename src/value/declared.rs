//! The value that a variable's DWARF entry declares.

use std::cell::Cell;
use std::rc::Rc;

use gimli::{DwAt, constants as dw};

use super::object::KnownProperty;
use super::types::MOST_ARRAYS;
use super::{Type, Value};
use crate::expr::{Defect, Evaluator, Flaw, Location, Missing, Subject, Unsupported};
use crate::limits;
use crate::symbols::dwarf::{Die, Language};

const PROPERTIES: [DwAt; 9] = [
    dw::DW_AT_lower_bound,
    dw::DW_AT_upper_bound,
    dw::DW_AT_count,
    dw::DW_AT_byte_stride,
    dw::DW_AT_string_length,
    dw::DW_AT_data_location,
    dw::DW_AT_allocated,
    dw::DW_AT_associated,
    dw::DW_AT_rank,
];

pub fn value_of<'p>(evaluator: &Evaluator<'_, 'p>, variable: Die<'p>) -> Value<'p> {
    let ty = Type::new(evaluator.thread.process, evaluator.image, variable.type_die());
    let is_argument =
        || variable.tag() == dw::DW_TAG_formal_parameter && variable.declaration().language() == Language::Fortran;
    let location = match evaluator.variable(variable) {
        _ if variable.holder_of(dw::DW_AT_endianity).is_some() => {
            Location::Missing(Unsupported::Attribute(dw::DW_AT_endianity).into())
        }
        Location::Memory(place) if place.address.0 == 0 && is_argument() => Location::Missing(Missing::NotPresent),
        location => location,
    };
    let ty = with_run_time_lengths(evaluator, ty).unwrap_or(ty);
    Value { known_properties: known_properties(evaluator, variable), ..Value::new(evaluator.thread, ty, location) }
}

/// The bounds and lengths in a variable's type that do not come from the object, and so may need the frame.
fn known_properties<'p>(evaluator: &Evaluator<'_, 'p>, variable: Die<'p>) -> Option<Rc<[KnownProperty]>> {
    let layers = std::iter::successors(variable.type_die(), |layer| layer.type_die()).take(limits::NESTING);
    let described = layers.filter(|layer| matches!(layer.tag(), dw::DW_TAG_array_type | dw::DW_TAG_string_type));
    let owners = described.flat_map(|layer| [layer].into_iter().chain(layer.children_tagged(dw::DW_TAG_subrange_type)));
    let properties = owners.take(limits::NESTING).flat_map(|owner| PROPERTIES.map(|name| (owner, name)));
    let known = |(owner, name): (Die<'p>, DwAt)| {
        let steps = Cell::new(0);
        match (Evaluator { steps: &steps, ..*evaluator }).property(owner, name, Subject::default()) {
            Err(Missing::BadDebugInfo(Defect { flaw: Flaw::NoObject, .. })) => None,
            number => Some(KnownProperty { owner: owner.identity(), name, number }),
        }
    };
    let known: Vec<_> =
        properties.filter(|&(owner, name)| owner.has(name) && owner.number(name).is_none()).filter_map(known).collect();
    (!known.is_empty()).then(|| known.into())
}

/// The type of a variable-length array, with the lengths that it has in this frame. `None` if none is known.
fn with_run_time_lengths<'p>(evaluator: &Evaluator<'_, 'p>, array: Type<'p>) -> Option<Type<'p>> {
    let (mut lengths, mut last_variable) = (Vec::new(), None);
    for (position, dimension) in array.dimensions().take(MOST_ARRAYS).enumerate() {
        let fixed = dimension.subrange_count();
        let length = fixed.or_else(|| run_time_length(evaluator, dimension)).and_then(|length| length.try_into().ok());
        if fixed.is_none() && length.is_some() {
            last_variable = Some(position);
        }
        lengths.push(length);
    }
    let lengths = &lengths[..=last_variable?];
    let element = lengths.iter().fold(array, |outer, _| outer.target());
    lengths.iter().rev().try_fold(element, |inner, &length| inner.array_of(length))
}

fn run_time_length<'p>(evaluator: &Evaluator<'_, 'p>, dimension: Die<'p>) -> Option<u64> {
    let bound = |name: DwAt| evaluator.property(dimension, name, Subject::default()).ok().map(|bound| bound as u64);
    bound(dw::DW_AT_count).or_else(|| Some(bound(dw::DW_AT_upper_bound)?.wrapping_add(1)))
}
