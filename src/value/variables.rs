//! The arguments and locals of frames.

use std::cell::Cell;
use std::collections::HashMap;

use gimli::constants as dw;

use super::floats::FloatFormat;
use super::statics::StaticVariable;
use super::types::VARIABLE_DIMENSIONS;
use super::{Type, Value};
use crate::bytes::sign_extend;
use crate::expr::Evaluator;
use crate::process::Thread;
use crate::stack::{KernelParameter, Stack};
use crate::symbols::dwarf::Die;

pub struct Variable<'p> {
    /// One that an inner scope hides is `name#2`.
    pub name: String,
    pub is_argument: bool,
    /// The compiler made it, as for a range `for`.
    pub is_artificial: bool,
    /// It is a host function's static, which `static_variables` lists too.
    pub is_static: bool,
    pub value: Value<'p>,
    pub(super) die: Die<'p>,
}

/// A frame's arguments, then its locals from the outermost scope inward.
pub fn frame_variables<'p>(stack: &Stack<'p>, frame: usize) -> Vec<Variable<'p>> {
    let frame = &stack.frames[frame];
    let (Some(scope), Some(image), Some(_)) = (&frame.scope, frame.image, stack.call_of(frame).register_pc) else {
        return Vec::new();
    };
    let state = stack.state(frame.call);
    let variable = |die: Die<'p>| {
        let steps = Cell::new(0);
        let is_argument = die.tag() == dw::DW_TAG_formal_parameter;
        // GCC marks a lambda's captures too, but those have the user's names.
        let is_reserved = || die.name_bytes().is_some_and(|name| name.starts_with(b"_"));
        let is_artificial = !is_argument && die.inherited_flag(dw::DW_AT_artificial) && is_reserved();
        let is_static = !is_argument && !stack.thread.is_gpu() && die.is_static_variable();
        let value = match is_static && die.inherited_flag(dw::DW_AT_external) {
            true => StaticVariable { image, die }.value(stack.thread),
            false => value_of(&state.evaluator(image, &steps), die),
        };
        Some(Variable {
            name: die.name().or_else(|| pack_name(die))?,
            is_argument,
            is_artificial,
            is_static,
            value,
            die,
        })
    };
    let mut variables: Vec<_> = scope.variables().into_iter().filter_map(variable).collect();
    variables.sort_by_key(|variable| !variable.is_argument);
    let mut uses: HashMap<String, usize> = HashMap::new();
    // The innermost local has the plain name. So has the first of a pack's arguments, which share one.
    let first_local = variables.partition_point(|variable| variable.is_argument);
    let (arguments, locals) = variables.split_at_mut(first_local);
    for variable in locals.iter_mut().rev().chain(arguments) {
        let count = uses.entry(variable.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            variable.name = format!("{}#{count}", variable.name);
        }
    }
    variables
}

/// GCC leaves the arguments in a pack without names, and most often the pack too.
fn pack_name(argument: Die<'_>) -> Option<String> {
    let is_pack = |parent: &Die<'_>| parent.tag() == dw::DW_TAG_GNU_formal_parameter_pack;
    let pack = argument.lineage().filter_map(Die::parent).find(is_pack)?;
    Some(pack.name().unwrap_or_else(|| "__pack".to_owned()))
}

pub(super) fn value_of<'p>(evaluator: &Evaluator<'_, 'p>, variable: Die<'p>) -> Value<'p> {
    let thread = evaluator.thread;
    let ty = Type::new(thread.process, evaluator.image, variable.type_die());
    let location = evaluator.variable(variable);
    let mut lengths = [None; VARIABLE_DIMENSIONS];
    for (length, dimension) in
        lengths.iter_mut().zip(ty.dimensions()).filter(|(_, dimension)| dimension.subrange_count().is_none())
    {
        let bound = |name: gimli::DwAt| match dimension.reference(name) {
            Some(holder) => {
                let ty = ty.sibling(holder.type_die());
                Value { thread, ty, location: evaluator.variable(holder) }.word()
            }
            None => evaluator.attribute_value(dimension, name).ok().map(|bits| bits as u64),
        };
        let count = bound(dw::DW_AT_count).or_else(|| Some(bound(dw::DW_AT_upper_bound)?.wrapping_add(1)));
        *length = count.and_then(|count| count.try_into().ok());
    }
    Value { thread, ty: ty.with_lengths(lengths), location }
}

/// A kernel's parameter, by as much as its type's name tells. Otherwise it is raw bytes.
pub fn parameter_text(parameter: &KernelParameter, thread: Thread<'_>) -> String {
    const MOST_WORDS: u64 = 16;
    let name = parameter.type_name.as_deref().unwrap_or_default();
    let number = |offset: u64, size: u64| parameter.location.plus(offset).number(size as usize, thread);
    let text = || match (name, parameter.size) {
        ("float", 4) => number(0, 4).map(|bits| FloatFormat::SINGLE.text(bits)),
        ("double", 8) => number(0, 8).map(|bits| FloatFormat::DOUBLE.text(bits)),
        ("bool", 1) => number(0, 1).map(|bits| (bits != 0).to_string()),
        ("signed char" | "char" | "short" | "int" | "long" | "long long", size @ ..=8) => {
            number(0, size).map(|bits| sign_extend(bits, size as u32 * 8).to_string())
        }
        (_, size @ ..=8) if name.starts_with("unsigned") && !name.contains('*') => {
            number(0, size).map(|bits| bits.to_string())
        }
        (_, size @ ..=8) => number(0, size).map(|bits| format!("{bits:#x}")),
        (_, size) => {
            let words = (0..size.div_ceil(8).min(MOST_WORDS))
                .map(|word| number(word * 8, (size - word * 8).min(8)).map(|bits| format!("{bits:#x}")));
            let more = if size > MOST_WORDS * 8 { "..." } else { "" };
            Ok(format!("<{size} bytes: {}{more}>", words.collect::<Result<Vec<_>, _>>()?.join(" ")))
        }
    };
    text().unwrap_or_else(|why| why.to_string())
}
