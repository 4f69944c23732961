//! The arguments and locals of frames.

use std::cell::Cell;
use std::collections::HashMap;

use gimli::constants as dw;

use super::declared::value_of;
use super::statics::StaticVariable;
use super::{Builtin, Type, Value};
use crate::expr::Location;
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
    /// `None` for a kernel's parameter that no DWARF describes.
    pub die: Option<Die<'p>>,
}

/// A frame's arguments, then its locals from the outermost scope inward.
pub fn frame_variables<'p>(stack: &Stack<'p>, frame: usize) -> Vec<Variable<'p>> {
    variables_where(stack, frame, |_| true)
}

/// Those of a frame's variables that `written` can mean, and its [`implicit_objects`].
pub fn frame_variables_like<'p>(stack: &Stack<'p>, frame: usize, written: &str) -> Vec<Variable<'p>> {
    let plain = written.split('#').next().unwrap_or(written);
    variables_where(stack, frame, |name| [plain, "this", "__closure"].contains(&name))
}

fn variables_where<'p>(stack: &Stack<'p>, frame: usize, is_wanted: impl Fn(&str) -> bool) -> Vec<Variable<'p>> {
    let frame = &stack.frames[frame];
    let (Some(scope), Some(image), Some(_)) = (&frame.scope, frame.image, stack.call_of(frame).register_pc) else {
        return Vec::new();
    };
    let state = stack.state(frame.call);
    let variable = |die: Die<'p>| {
        let name = die.name().or_else(|| pack_name(die)).filter(|name| is_wanted(name))?;
        let steps = Cell::new(0);
        let is_argument = die.tag() == dw::DW_TAG_formal_parameter;
        // GCC marks a lambda's captures too, but those have the user's names.
        let is_reserved = || die.name_bytes().is_some_and(|name| matches!(name.first(), Some(b'_' | b'.')));
        let is_artificial = !is_argument && die.inherited_flag(dw::DW_AT_artificial) && is_reserved();
        let is_static = !is_argument && !stack.thread.is_gpu() && die.is_static_variable();
        let value = match is_static && die.inherited_flag(dw::DW_AT_external) {
            true => StaticVariable { image, die }.value(stack.thread),
            false => value_of(&state.evaluator(image, &steps), die),
        };
        Some(Variable { name, is_argument, is_artificial, is_static, value, die: Some(die) })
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

/// The objects whose members a function names without `this`: its own, and the one that a lambda captured.
pub fn implicit_objects<'p>(locals: &[Variable<'p>]) -> Vec<Value<'p>> {
    let target = |name: &str| locals.iter().find(|local| local.name == name)?.value.element(0);
    let (own, closure) = (target("this"), target("__closure"));
    // Clang's `this` is the closure. GCC's is the captured object, but has no location if that is a copy.
    let captured = own.iter().chain(&closure).filter_map(Value::captured_object);
    let mut objects: Vec<_> = own.iter().cloned().chain(captured).collect();
    objects.sort_by_key(|object| matches!(object.location, Location::Missing(_)));
    objects
}

/// GCC leaves the arguments in a pack without names, and most often the pack too.
fn pack_name(argument: Die<'_>) -> Option<String> {
    let is_pack = |parent: &Die<'_>| parent.tag() == dw::DW_TAG_GNU_formal_parameter_pack;
    let pack = argument.lineage().filter_map(Die::parent).find(is_pack)?;
    Some(pack.name().unwrap_or_else(|| "__pack".to_owned()))
}

/// The parameters of a GPU kernel's frame, as far as they are known without DWARF: `param0`, `param1` and so on.
/// Empty for any other frame.
pub fn kernel_parameters<'p>(stack: &Stack<'p>, frame: usize) -> Vec<Variable<'p>> {
    let frame = &stack.frames[frame];
    if frame.inlined {
        return Vec::new();
    }
    let variable = |(position, parameter): (usize, &KernelParameter)| Variable {
        name: format!("param{position}"),
        is_argument: true,
        is_artificial: false,
        is_static: false,
        value: parameter_value(parameter, stack.thread),
        die: None,
    };
    stack.kernel_parameters(frame.call).iter().enumerate().map(variable).collect()
}

fn parameter_value<'p>(parameter: &KernelParameter, thread: Thread<'p>) -> Value<'p> {
    let ty = match &parameter.type_name {
        Some(name) => Type::from_mangled(name, parameter.size),
        None => Builtin::Opaque(parameter.size).into(),
    };
    Value::new(thread, ty, parameter.location.clone())
}
