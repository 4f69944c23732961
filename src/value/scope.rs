//! Finds what a name means, as seen from a thread's frames.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use gimli::constants as dw;

use super::static_names::names_with_files;
use super::statics::{StaticVariable, distinct, pick_statics};
use super::{Kind, Type, Value, frame_variables};
use crate::error::{Error, Result};
use crate::expr::Location;
use crate::process::{Image, Thread};
use crate::stack::Stack;
use crate::symbols::dwarf::{Die, FunctionScope, Meaning, last_stem};

/// Where names are looked for.
pub struct Scope<'s, 'p> {
    pub stack: &'s Stack<'p>,
    /// The frame that the user chose.
    pub frame: Option<usize>,
    /// Where the search for the program's own frames starts otherwise.
    pub first_frame: usize,
}

pub(super) type Locals<'p> = HashMap<String, Value<'p>>;

pub(super) fn frame_locals<'p>(stack: &Stack<'p>, frame: usize) -> Locals<'p> {
    frame_variables(stack, frame).into_iter().map(|variable| (variable.name, variable.value)).collect()
}

/// The objects whose members a function names without `this`: its own, and the one that a lambda captured.
pub(super) fn objects_of<'p>(locals: &Locals<'p>) -> Vec<Value<'p>> {
    let object = |this: &Value<'p>| if this.ty.kind() == Kind::Record { Some(this.clone()) } else { this.element(0) };
    let [own, closure] = ["this", "__closure"].map(|name| locals.get(name).and_then(object));
    let captured = |closure: &Value<'p>| object(&closure.member("this").or_else(|| closure.member("__this"))?);
    // Clang's `this` is the closure. GCC's is the captured object, but has no location if that is a copy.
    let mut objects: Vec<_> = own.iter().cloned().chain(own.iter().chain(&closure).filter_map(captured)).collect();
    objects.sort_by_key(|object| matches!(object.location, Location::Missing(_)));
    objects
}

/// The first answer, or the first error.
fn first_found<T, R>(
    items: impl IntoIterator<Item = T>,
    find: impl FnMut(T) -> Result<Option<R>>,
) -> Result<Option<R>> {
    items.into_iter().map(find).find_map(Result::transpose).transpose()
}

impl<'p> Scope<'_, 'p> {
    pub(super) fn lookup(&self, written: &str) -> Result<Option<Value<'p>>> {
        let (frames, thread) = (&self.stack.frames, self.stack.thread);
        let (own, others): (Vec<usize>, Vec<usize>) = match self.frame {
            Some(frame) => (vec![frame], Vec::new()),
            None => (self.first_frame..frames.len()).chain(0..self.first_frame).partition(|&frame| frames[frame].own),
        };
        let name = written.trim_start_matches("::");
        let is_global = name != written;
        let local =
            |frames: &[usize]| first_found(frames.iter().filter(|_| !is_global), |&frame| self.local(frame, name));
        let namesakes = LazyCell::new(|| statics_like(thread, false, name));
        let near = || {
            let mut seen = HashSet::new();
            own.iter().find_map(|&frame| {
                let (image, scope) = frames[frame].image.zip(frames[frame].scope.as_ref())?;
                seen.insert(scope.blocks.last().unwrap_or(&scope.function).identity()).then_some(())?;
                let global = || vec![Meaning { qualified: name.to_owned(), is_local: false }];
                let meanings = if is_global { global() } else { scope.meanings(name) };
                meanings.iter().find_map(|meaning| Viewpoint { thread, image, scope }.find(meaning, || &namesakes))
            })
        };
        let steps: [&dyn Fn() -> Result<Option<Value<'p>>>; 5] =
            [&|| local(&own), &|| Ok(near()), &|| anywhere(thread, &namesakes, name), &|| local(&others), &|| {
                anywhere(thread, &statics_like(thread, true, name), name)
            }];
        first_found(steps, |step| step())
    }

    fn local(&self, frame: usize, name: &str) -> Result<Option<Value<'p>>> {
        let mut locals = frame_locals(self.stack, frame);
        match locals.remove(name) {
            Some(value) => Ok(Some(value)),
            None => first_found(objects_of(&locals), |object| object.part_named(name)),
        }
    }

    /// `'file'::name`, or `'file'::name#2` for the second of several.
    pub(super) fn lookup_in_file(&self, file: &str, written: &str) -> Option<Value<'p>> {
        let thread = self.stack.thread;
        let (name, number) = written.split_once('#').unwrap_or((written, "1"));
        let mut found = statics_like(thread, false, name);
        found.retain(|variable| variable.die.is_called(name) && variable.is_in_file(file));
        let placed = distinct(found.iter().copied(), thread);
        let unplaced = found.iter().min_by_key(|variable| !variable.has_value()).filter(|_| placed.is_empty());
        let index = number.parse::<usize>().ok()?.checked_sub(1)?;
        Some(placed.iter().chain(unplaced).nth(index)?.value(thread))
    }
}

/// The static variables whose names end as `name` does.
fn statics_like<'p>(thread: Thread<'p>, of_runtime: bool, name: &str) -> Vec<StaticVariable<'p>> {
    let stem = last_stem(name);
    pick_statics(thread, of_runtime, || |variable: StaticVariable<'p>| variable.die.has_stem(stem).then_some(variable))
}

/// A variable that no frame sees. It must be clear which one is meant.
fn anywhere<'p>(thread: Thread<'p>, namesakes: &[StaticVariable<'p>], name: &str) -> Result<Option<Value<'p>>> {
    let rank = |variable: &StaticVariable<'p>| {
        (!variable.has_value(), variable.is_on_gpu() != thread.is_gpu(), !variable.is_external())
    };
    let named = namesakes.iter().copied().filter(|variable| variable.die.is_called(name));
    let Some(best) = named.clone().min_by_key(rank) else { return Ok(None) };
    let placed = distinct(named, thread);
    let is_rival = |variable: &StaticVariable<'p>| rank(variable) == rank(&best);
    if best.is_external() || placed.iter().filter(|variable| is_rival(variable)).count() < 2 {
        return Ok(Some(placed.iter().find(|variable| is_rival(variable)).unwrap_or(&best).value(thread)));
    }
    Err(ambiguous(name, &names_with_files(&placed)))
}

pub(super) fn ambiguous(name: &str, choices: &[String]) -> Error {
    const SHOWN: usize = 4;
    let more = if choices.len() > SHOWN { ", ..." } else { "" };
    Error::new(format!("`{name}` is ambiguous; write one of {}{more}", choices[..choices.len().min(SHOWN)].join(", ")))
}

/// The place in the program from which a frame sees static variables and constants.
struct Viewpoint<'a, 'p> {
    thread: Thread<'p>,
    image: &'p Image,
    scope: &'a FunctionScope<'p>,
}

impl<'p> Viewpoint<'_, 'p> {
    /// Asks the function's own unit before `namesakes`, for which all units are read.
    fn find<'n>(&self, meaning: &Meaning, namesakes: impl FnOnce() -> &'n [StaticVariable<'p>]) -> Option<Value<'p>>
    where
        'p: 'n,
    {
        let (name, function, image) = (meaning.qualified.as_str(), self.scope.function, self.image);
        // A file's `static` hides another file's global, even if nothing is left of it.
        let rank = |variable: &StaticVariable<'p>| {
            (variable.is_external(), !variable.has_value(), !std::ptr::eq(variable.image, image))
        };
        let own = function.unit.variables_named(name).map(|die| StaticVariable { image, die });
        let own = own.filter(|variable| self.sees(variable)).min_by_key(rank);
        let elsewhere = || {
            let seen = namesakes().iter().filter(|variable| variable.die.is_called(name) && self.sees(variable));
            seen.filter(|variable| variable.is_on_gpu() == self.thread.is_gpu()).copied().min_by_key(rank)
        };
        let value = |variable: StaticVariable<'p>| variable.value(self.thread);
        let constant = || self.constant(function.declaration().unit.constant_named(name)?);
        let shared_constant = || self.constant(function.unit.file.shared_constant_named(name)?);
        let near = own.filter(StaticVariable::has_value).map(value).or_else(constant);
        match meaning.is_local {
            true => near.or(own.map(value)),
            false => near.or_else(|| elsewhere().map(value)).or_else(shared_constant),
        }
    }

    /// Another file's `static` is not seen. With LTO, a unit holds what several files declare.
    fn sees(&self, variable: &StaticVariable<'p>) -> bool {
        let (function, home) = (self.scope.function, variable.die.declaration().unit.unit);
        variable.is_external() || [function, function.declaration()].iter().any(|die| std::ptr::eq(die.unit.unit, home))
    }

    fn constant(&self, die: Die<'p>) -> Option<Value<'p>> {
        let (thread, image) = (self.thread, self.image);
        if die.tag() != dw::DW_TAG_enumerator {
            return Some(StaticVariable { image, die }.value(thread));
        }
        let location = Location::of_bytes(&die.number(dw::DW_AT_const_value)?.to_le_bytes());
        Some(Value { thread, ty: Type::new(thread.process, image, die.parent()), location })
    }
}
