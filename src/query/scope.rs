//! Finds what a name means, as seen from a thread's frames.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::static_names::names_with_files;
use super::viewpoint::{Namesakes, Viewpoint};
use crate::process::Thread;
use crate::stack::Stack;
use crate::symbols::dwarf::{Meaning, last_stem};
use crate::value::{
    Ambiguous, StaticVariable, Value, distinct, frame_variables, implicit_objects, kernel_parameters, pick_statics,
};

type Result<T> = std::result::Result<T, Ambiguous>;

/// Where names are looked for.
pub struct Scope<'s, 'p> {
    pub stack: &'s Stack<'p>,
    /// The frame that the user chose.
    pub frame: Option<usize>,
    /// Where the search for the program's own frames starts otherwise.
    pub first_frame: usize,
}

/// The first answer, or the first error.
fn first_found<T, R>(
    items: impl IntoIterator<Item = T>,
    find: impl FnMut(T) -> Result<Option<R>>,
) -> Result<Option<R>> {
    items.into_iter().map(find).find_map(Result::transpose).transpose()
}

/// Why a name's value may not be the one that the user means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It is a local of `frame`, while `inner_frame` sees a static variable or constant of that name.
    CallersLocal { name: String, frame: usize, inner_frame: usize },
    /// It is declared on a `line` below the frame's, so it may not be set yet.
    DeclaredBelow { name: String, line: u64 },
}

pub(super) struct Named<'p> {
    pub value: Value<'p>,
    pub doubt: Option<Doubt>,
}

impl<'p> From<Value<'p>> for Named<'p> {
    fn from(value: Value<'p>) -> Self {
        Self { value, doubt: None }
    }
}

impl<'p> Scope<'_, 'p> {
    /// What the debug info gives that name, or else the kernel's parameter that is called so by its position.
    pub(super) fn lookup(&self, written: &str) -> Result<Option<Named<'p>>> {
        match self.declared(written) {
            Ok(Some(found)) => Ok(Some(found)),
            failure => self.kernel_parameter(written).map_or(failure, |value| Ok(Some(value.into()))),
        }
    }

    /// The kernel is the outermost frame, and its parameters are seen from all frames.
    fn kernel_parameter(&self, name: &str) -> Option<Value<'p>> {
        let parameters = kernel_parameters(self.stack, self.stack.frames.len().checked_sub(1)?);
        Some(parameters.into_iter().find(|parameter| parameter.name == name)?.value)
    }

    /// Tries the locals of the program's own frames, its statics, the other frames' locals, and the runtime's statics.
    fn declared(&self, written: &str) -> Result<Option<Named<'p>>> {
        let (frames, thread) = (&self.stack.frames, self.stack.thread);
        let (own, others): (Vec<usize>, Vec<usize>) = match self.frame {
            Some(frame) => (vec![frame], Vec::new()),
            None => (self.first_frame..frames.len()).chain(0..self.first_frame).partition(|&frame| frames[frame].own),
        };
        let name = written.trim_start_matches("::");
        let is_global = name != written;
        let local = |frames: &[usize]| {
            let in_frame = |&frame: &usize| Ok(self.local(frame, name)?.map(|found| (frame, found)));
            first_found(frames.iter().filter(|_| !is_global), in_frame)
        };
        if let Some((frame, mut found)) = local(&own)? {
            if frame != own[0] && self.seen_from(own[0], written, None).is_some() {
                found.doubt = Some(Doubt::CallersLocal { name: name.to_owned(), frame, inner_frame: own[0] });
            }
            return Ok(Some(found));
        }
        let (namesakes, mut seen) = (LazyCell::new(|| statics_like(thread, false, name)), HashSet::new());
        let mut scopes = own.iter().filter(|&&frame| {
            frames[frame].scope.as_ref().is_some_and(|scope| seen.insert(scope.innermost().identity()))
        });
        let near = scopes.find_map(|&frame| self.seen_from(frame, written, Some(&|| &namesakes)));
        if let Some(value) = near.map_or_else(|| anywhere(thread, &namesakes, name), |value| Ok(Some(value)))? {
            return Ok(Some(value.into()));
        }
        match local(&others)? {
            Some((_, found)) => Ok(Some(found)),
            None => Ok(anywhere(thread, &statics_like(thread, true, name), name)?.map(Named::from)),
        }
    }

    fn local(&self, frame: usize, name: &str) -> Result<Option<Named<'p>>> {
        let (locals, frame) = (frame_variables(self.stack, frame), &self.stack.frames[frame]);
        let place = frame.source.as_ref();
        let found = match locals.iter().find(|local| local.name == name) {
            Some(local) => {
                let line =
                    local.die.filter(|_| !local.is_argument && !local.is_static).and_then(|die| die.line_after(place));
                let doubt = |line| Doubt::DeclaredBelow { name: name.to_owned(), line };
                Some(Named { value: local.value.clone(), doubt: line.map(doubt) })
            }
            None => first_found(implicit_objects(&locals), |object| object.part_named(name))?.map(Named::from),
        };
        Ok(found.filter(|_| !frame.scope.as_ref().is_some_and(|scope| scope.redeclares(name))))
    }

    /// The static variable or constant that a frame's function means by the name.
    fn seen_from(&self, frame: usize, written: &str, namesakes: Option<Namesakes<'_, '_, 'p>>) -> Option<Value<'p>> {
        let frame = &self.stack.frames[frame];
        let viewpoint = Viewpoint { stack: self.stack, image: frame.image?, scope: frame.scope.as_ref()? };
        let meanings = match written.strip_prefix("::") {
            Some(global) => vec![Meaning::Shared(global.to_owned())],
            None => viewpoint.scope.meanings(written),
        };
        meanings.iter().find_map(|meaning| viewpoint.find(meaning, namesakes))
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
    Err(Ambiguous { name: name.to_owned(), choices: names_with_files(&placed) })
}
