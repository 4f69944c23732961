//! The value that a variable's DWARF entry declares.

use gimli::constants as dw;

use super::types::MOST_ARRAYS;
use super::{Type, Value};
use crate::expr::Evaluator;
use crate::symbols::dwarf::Die;

pub fn value_of<'p>(evaluator: &Evaluator<'_, 'p>, variable: Die<'p>) -> Value<'p> {
    let ty = Type::new(evaluator.thread.process, evaluator.image, variable.type_die());
    let location = evaluator.variable(variable);
    Value { thread: evaluator.thread, ty: with_run_time_lengths(evaluator, ty).unwrap_or(ty), location }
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
    let thread = evaluator.thread;
    // A bound is a hidden variable, or an expression.
    let bound = |name: gimli::DwAt| match dimension.reference(name) {
        Some(holder) => {
            let ty = Type::new(thread.process, evaluator.image, holder.type_die());
            Value { thread, ty, location: evaluator.variable(holder) }.word()
        }
        None => evaluator.attribute_value(dimension, name).ok().map(|bits| bits as u64),
    };
    bound(dw::DW_AT_count).or_else(|| Some(bound(dw::DW_AT_upper_bound)?.wrapping_add(1)))
}
