//! The variables of frames and images, and finding one by name.

use std::cell::Cell;
use std::collections::HashMap;

use gimli::constants as dw;

use super::floats::FloatFormat;
use super::types::VARIABLE_DIMENSIONS;
use super::{Type, Value};
use crate::bytes::sign_extend;
use crate::expr::{Evaluator, Location};
use crate::process::{Image, ImageKind, Thread};
use crate::stack::{KernelParameter, Stack};
use crate::symbols::dwarf::{Die, UnitRef};
use crate::symbols::spelling::{ANONYMOUS_NAMESPACE, split_outside_brackets};

pub struct Variable<'p> {
    /// One that an inner scope hides is `name#2`.
    pub name: String,
    pub is_argument: bool,
    /// The compiler made it, as for a range `for`.
    pub is_artificial: bool,
    /// It is a host function's static, which `static_variables` lists too.
    pub is_static: bool,
    pub value: Value<'p>,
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
        Some(Variable {
            name: die.name()?,
            is_argument,
            is_artificial,
            is_static: !is_argument && !stack.thread.is_gpu() && die.is_static_variable(),
            value: value_of(&state.evaluator(image, &steps), die),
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

fn value_of<'p>(evaluator: &Evaluator<'_, 'p>, variable: Die<'p>) -> Value<'p> {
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

pub(super) fn static_value<'p>(thread: Thread<'p>, image: &'p Image, variable: Die<'p>) -> Value<'p> {
    let steps = Cell::new(0);
    let mut value = value_of(&Evaluator { thread, image, frame: &(), owner: None, steps: &steps }, variable);
    // A library's variable that the program uses is moved into the program when it is loaded.
    if image.kind == ImageKind::Library && variable.inherited_flag(dw::DW_AT_external) {
        let moved = || {
            let (name, program) = (variable.linkage_name().or_else(|| variable.name())?, thread.process.program()?);
            Some(program.loaded(program.module()?.symbols().exported(&name)?.address()))
        };
        value.location = moved().map_or(value.location, |address| Location::Memory(address.into()));
    }
    value
}

/// A static variable of one image, looked for in `near` first.
pub(super) fn static_named<'p>(
    thread: Thread<'p>,
    image: &'p Image,
    near: UnitRef<'p>,
    name: &str,
) -> Option<Value<'p>> {
    let variable =
        near.variable_named(name).filter(|die| die.has_value()).or_else(|| near.file.variable_named(name))?;
    Some(static_value(thread, image, variable))
}

/// A variable that does not live in a frame.
pub struct StaticVariable<'p> {
    image: &'p Image,
    die: Die<'p>,
}

impl<'p> StaticVariable<'p> {
    pub fn name(&self) -> String {
        self.die.qualified_name().replace(&format!("{ANONYMOUS_NAMESPACE}::"), "")
    }

    /// The name with its file, for where several have the same.
    pub fn name_with_file(&self) -> String {
        let file = self.die.unit.root().and_then(Die::name).unwrap_or_default();
        format!("'{file}'::{}", self.name())
    }

    pub fn is_thread_local(&self) -> bool {
        let code = self.die.expression_at(dw::DW_AT_location, None);
        let last = code.and_then(|code| code.last().copied().filter(|_| code[0] != dw::DW_OP_addr.0));
        matches!(last.map(gimli::DwOp), Some(dw::DW_OP_form_tls_address | dw::DW_OP_GNU_push_tls_address))
            || self.image.module().is_some_and(|module| module.unplaced_thread_local(self.die).is_some())
    }

    pub fn is_on_gpu(&self) -> bool {
        self.image.kind == ImageKind::Gpu
    }

    pub fn value(&self, thread: Thread<'p>) -> Value<'p> {
        static_value(thread, self.image, self.die)
    }
}

/// The static variables of the program's own images whose types are `wanted`.
/// `wanted` is made anew for each unit, since units are searched in parallel.
pub fn static_variables<'p, F: FnMut(Type<'p>) -> bool>(
    thread: Thread<'p>,
    wanted: impl Fn() -> F + Sync,
) -> Vec<StaticVariable<'p>> {
    let process = thread.process;
    let of_image = |image: &'p Image| {
        let of_unit = |unit: UnitRef<'p>| {
            let mut wanted = wanted();
            let placed = unit.static_variables().filter(|&die| {
                die.has(dw::DW_AT_location)
                    || image.module().is_some_and(|module| module.unplaced_thread_local(die).is_some())
            });
            let found = placed.filter(|die| wanted(Type::new(process, image, die.type_die())));
            found.map(|die| StaticVariable { image, die }).collect::<Vec<_>>()
        };
        Some(image.module()?.dwarf()?.map_units(of_unit))
    };
    process.images.iter().filter(|image| !image.is_runtime()).filter_map(of_image).flatten().flatten().collect()
}

/// Where names are looked for.
pub struct Scope<'s, 'p> {
    pub stack: &'s Stack<'p>,
    /// The frame that the user chose.
    pub frame: Option<usize>,
    /// Where the search for the program's own frames starts otherwise.
    pub first_frame: usize,
}

impl<'p> Scope<'_, 'p> {
    pub(super) fn lookup(&self, name: &str) -> Option<Value<'p>> {
        if let Some(global) = name.strip_prefix("::") {
            return self.global(global, |_| true);
        }
        let frames = &self.stack.frames;
        let (own, others): (Vec<usize>, Vec<usize>) = match self.frame {
            Some(frame) => (vec![frame], Vec::new()),
            None => (self.first_frame..frames.len()).chain(0..self.first_frame).partition(|&frame| frames[frame].own),
        };
        let local = |frames: &[usize]| frames.iter().find_map(|&frame| self.local(frame, name));
        let near = || own.iter().find_map(|&frame| self.static_near(frame, name));
        let global = |runtime: bool| self.global(name, |image| image.is_runtime() == runtime);
        let enumerator = || own.iter().find_map(|&frame| self.enumerator_near(frame, name));
        let programs = local(&own).or_else(near).or_else(enumerator).or_else(|| global(false));
        programs.or_else(|| local(&others)).or_else(|| global(true))
    }

    fn local(&self, frame: usize, name: &str) -> Option<Value<'p>> {
        let variables = frame_variables(self.stack, frame);
        let named =
            |name: &str| variables.iter().find(|variable| variable.name == name).map(|variable| variable.value.clone());
        named(name).or_else(|| named("this")?.element(0)?.member(name))
    }

    /// What `find` finds in the frame's own unit, seen from inside the function's namespaces.
    fn near(
        &self,
        frame: usize,
        name: &str,
        find: fn(UnitRef<'p>, &str) -> Option<Die<'p>>,
    ) -> Option<(&'p Image, Die<'p>)> {
        let frame = &self.stack.frames[frame];
        let function = frame.scope.as_ref()?.function;
        let scopes = split_outside_brackets(function.qualified_name(), "::");
        let qualified = |depth: usize| scopes[..depth].iter().chain([&name]).copied().collect::<Vec<_>>().join("::");
        frame.image.zip((0..scopes.len().max(1)).rev().find_map(|depth| find(function.unit, &qualified(depth))))
    }

    fn static_near(&self, frame: usize, name: &str) -> Option<Value<'p>> {
        let (image, variable) = self.near(frame, name, UnitRef::variable_named)?;
        variable.has_value().then(|| static_value(self.stack.thread, image, variable))
    }

    fn enumerator_near(&self, frame: usize, name: &str) -> Option<Value<'p>> {
        let ((image, enumerator), thread) = (self.near(frame, name, UnitRef::enumerator_named)?, self.stack.thread);
        let location = Location::of_bytes(&enumerator.number(dw::DW_AT_const_value)?.to_le_bytes());
        Some(Value { thread, ty: Type::new(thread.process, image, enumerator.parent()), location })
    }

    fn images(&self) -> Vec<&'p Image> {
        let thread = self.stack.thread;
        let mut images: Vec<_> = thread.process.images.iter().collect();
        // A `__device__` variable has a namesake on the host that does not hold its value.
        images
            .sort_by_key(|image| ((image.kind == ImageKind::Gpu) != thread.is_gpu(), image.kind != ImageKind::Program));
        images
    }

    fn global(&self, name: &str, among: impl Fn(&Image) -> bool) -> Option<Value<'p>> {
        let mut images = self.images().into_iter().filter(|image| among(image));
        images.find_map(|image| {
            Some(static_value(self.stack.thread, image, image.module()?.dwarf()?.variable_named(name)?))
        })
    }

    /// `'file'::name`
    pub(super) fn lookup_in_file(&self, file: &str, name: &str) -> Option<Value<'p>> {
        let in_unit = |unit: UnitRef<'p>| {
            std::path::Path::new(&unit.root()?.name()?).ends_with(file).then(|| unit.variable_named(name))?
        };
        self.images().into_iter().filter(|image| !image.is_runtime()).find_map(|image| {
            let variable = image.module()?.dwarf()?.map_units(in_unit).into_iter().flatten().next()?;
            Some(static_value(self.stack.thread, image, variable))
        })
    }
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
