//! Finds what a name means, as seen from a thread's frames.

use std::cell::LazyCell;
use std::collections::HashSet;

use gimli::constants as dw;

use super::static_names::names_with_files;
use super::viewpoint::{Namesakes, Seen, Viewpoint};
use crate::process::Thread;
use crate::stack::{Frame, Stack};
use crate::symbols::dwarf::{Die, Language, Meaning, last_stem};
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
    /// It is a static variable that the frame's own unit does not define, while `caller` has a local of that name.
    CallersLocal { name: String, caller: usize },
    /// The debug info does not tell whether the frame sees it or `other`.
    Namesake { name: String, other: String },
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
        // Fortran's names have no case, and its debug info has them in small letters.
        let in_fortran = || {
            let is_fortran = |frame: &Frame<'p>| {
                frame.scope.as_ref().is_some_and(|scope| scope.function.declaration().language() == Language::Fortran)
            };
            let small = Some(written.to_lowercase())
                .filter(|small| small != written && self.stack.frames.iter().any(is_fortran))?;
            self.declared(&small).ok()?.filter(|found| found.value.ty.language() == Language::Fortran)
        };
        match self.declared(written).map(|found| found.or_else(in_fortran)) {
            Ok(Some(found)) => Ok(Some(found)),
            failure => self.kernel_parameter(written).map_or(failure, |value| Ok(Some(value.into()))),
        }
    }

    /// The kernel is the outermost frame, and its parameters are seen from all frames.
    fn kernel_parameter(&self, name: &str) -> Option<Value<'p>> {
        let parameters = kernel_parameters(self.stack, self.stack.frames.len().checked_sub(1)?);
        Some(parameters.into_iter().find(|parameter| parameter.name == name)?.value)
    }

    /// Tries all that each of the program's own frames sees, its other statics, the other frames' locals, and the runtime's statics.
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
        let (namesakes, mut seen) = (LazyCell::new(|| statics_like(thread, false, name)), HashSet::new());
        for (position, &frame) in own.iter().enumerate() {
            if let Some((_, found)) = local(&[frame])? {
                return Ok(Some(found));
            }
            let is_new = frames[frame].scope.as_ref().is_some_and(|scope| seen.insert(scope.innermost().identity()));
            let Some(mut found) = is_new.then(|| self.seen_from(frame, written, Some(&|| &namesakes))).flatten() else {
                continue;
            };
            // Nothing tells whether the frame's source declares what another unit defines.
            if self.seen_from(frame, written, None).is_none()
                && let Ok(Some((caller, _))) = local(&own[position + 1..])
            {
                found.doubt = Some(Doubt::CallersLocal { name: name.to_owned(), caller });
            }
            return Ok(Some(found));
        }
        if let Some(value) = anywhere(thread, &namesakes, name)? {
            return Ok(Some(value.into()));
        }
        match local(&others)? {
            Some((_, found)) => Ok(Some(found)),
            None => Ok(anywhere(thread, &statics_like(thread, true, name), name)?.map(Named::from)),
        }
    }

    fn local(&self, index: usize, name: &str) -> Result<Option<Named<'p>>> {
        let (locals, frame) = (frame_variables(self.stack, index), &self.stack.frames[index]);
        let place = frame.source.as_ref();
        let found = match locals.iter().find(|local| local.name == name) {
            Some(local) => {
                let line =
                    local.die.filter(|_| !local.is_argument && !local.is_static).and_then(|die| die.line_after(place));
                let doubt = |line| Doubt::DeclaredBelow { name: name.to_owned(), line };
                Some(Named { value: local.value.clone(), doubt: line.map(doubt) })
            }
            None => first_found(implicit_objects(&locals), |object| {
                let named =
                    |value: Value<'p>| Named { doubt: self.rival_of_member(index, &object, name, &value), value };
                Ok(object.part_named(name)?.map(named))
            })?,
        };
        Ok(found.filter(|_| !frame.scope.as_ref().is_some_and(|scope| scope.redeclares(name))))
    }

    fn viewpoint(&self, frame: usize) -> Option<Viewpoint<'_, 'p>> {
        let frame = &self.stack.frames[frame];
        Some(Viewpoint { stack: self.stack, image: frame.image?, scope: frame.scope.as_ref()? })
    }

    /// A base's member is not seen behind the class's own enumerator, nor if the base depends on a template's parameter.
    fn rival_of_member(&self, frame: usize, object: &Value<'p>, name: &str, member: &Value<'p>) -> Option<Doubt> {
        if object.ty.members().iter().any(|own| own.name == name) {
            return None;
        }
        let (viewpoint, class) = (self.viewpoint(frame)?, object.ty.name().whole);
        let rival =
            viewpoint.scope.meanings(name).iter().find_map(|candidate| viewpoint.find(&candidate.meaning, None))?;
        let is_in_class = rival.die.parent()?.parent().is_some_and(|scope| scope.qualified_name() == class);
        let is_rival = (class.contains('<') || is_in_class) && rival.value.address() != member.address();
        is_rival.then(|| Doubt::Namesake { name: name.to_owned(), other: rival.written() })
    }

    /// What a frame's function means by the name, if that is none of its own locals and members.
    fn seen_from(&self, frame: usize, written: &str, namesakes: Option<Namesakes<'_, '_, 'p>>) -> Option<Named<'p>> {
        let (viewpoint, place) = (self.viewpoint(frame)?, self.stack.frames[frame].source.as_ref());
        let candidates = match written.strip_prefix("::") {
            Some(global) => vec![Meaning::Shared(global.to_owned()).into()],
            None => viewpoint.scope.meanings(written),
        };
        let mut doubtful: Option<Seen<'p>> = None;
        for candidate in candidates {
            if let Meaning::LocalOf(function) = candidate.meaning {
                return self.local_of(function, frame, written);
            }
            // GCC gives a `using` its function's last line.
            let later_using = candidate.using.filter(|using| using.line_after(place).is_some());
            if later_using.is_some_and(|using| !using.is_from_gcc()) {
                continue;
            }
            let found = match &candidate.meaning {
                // Fortran's `use` can give a variable another name.
                Meaning::Shared(name) if namesakes.is_some() && last_stem(name) != last_stem(written) => {
                    let namesakes = statics_like(self.stack.thread, false, name);
                    viewpoint.find(&candidate.meaning, Some(&|| &namesakes))
                }
                meaning => viewpoint.find(meaning, namesakes),
            };
            let Some(found) = found else { continue };
            let declaration = found.die.declaration();
            let is_below = declaration.parent().is_some_and(|scope| !scope.is_record())
                && declaration.language() == Language::Cpp
                && declaration.line_after(place).is_some();
            match doubtful {
                Some(first) if first.die != found.die => {
                    let doubt = Doubt::Namesake { name: written.to_owned(), other: found.written() };
                    return Some(Named { value: first.value, doubt: Some(doubt) });
                }
                // Only what other files can see may have been declared above as well.
                _ if is_below && !found.die.inherited_flag(dw::DW_AT_external) && !written.contains("::") => {}
                _ if is_below || later_using.is_some() => doubtful = Some(found),
                _ => return Some(found.value.into()),
            }
        }
        doubtful.map(|found| found.value.into())
    }

    /// A local of the nearest call of `function` from `frame` outward.
    fn local_of(&self, function: Die<'p>, frame: usize, name: &str) -> Option<Named<'p>> {
        let is_its = |&outer: &usize| {
            self.stack.frames[outer]
                .scope
                .as_ref()
                .is_some_and(|scope| scope.function.declaration() == function.declaration())
        };
        self.local((frame..self.stack.frames.len()).find(is_its)?, name).ok()?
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
    if named.clone().next().is_none() {
        return in_some_module(thread, namesakes, name);
    }
    let Some(best) = named.clone().min_by_key(rank) else { return Ok(None) };
    let placed = distinct(named, thread);
    let is_rival = |variable: &StaticVariable<'p>| rank(variable) == rank(&best);
    if best.is_external() || placed.iter().filter(|variable| is_rival(variable)).count() < 2 {
        return Ok(Some(placed.iter().find(|variable| is_rival(variable)).unwrap_or(&best).value(thread)));
    }
    Err(Ambiguous { name: name.to_owned(), choices: names_with_files(&placed) })
}

/// A Fortran module's variable by its bare name. Debug info loses what one module takes from another.
fn in_some_module<'p>(thread: Thread<'p>, namesakes: &[StaticVariable<'p>], name: &str) -> Result<Option<Value<'p>>> {
    let is_meant = |variable: &StaticVariable<'p>| {
        variable.die.name().is_some_and(|own| own == name)
            && variable.die.enclosing_scope().is_some_and(Die::is_fortran_module)
    };
    let mut found: Vec<_> = namesakes.iter().filter(|variable| variable.has_value() && is_meant(variable)).collect();
    found.sort_by_key(|variable| variable.name());
    found.dedup_by_key(|variable| variable.name());
    match found[..] {
        [] => Ok(None),
        [variable] => Ok(Some(variable.value(thread))),
        _ => Err(Ambiguous { name: name.to_owned(), choices: found.iter().map(|variable| variable.name()).collect() }),
    }
}
