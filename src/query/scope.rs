//! Finds what a name means, as seen from a thread's frames.

use std::collections::HashSet;

use gimli::constants as dw;

use super::lookups::Search;
use super::static_names::names_with_files;
use super::viewpoint::{Namesakes, Seen, Viewpoint};
use super::{Doubt, Lookups};
use crate::expr::Missing;
use crate::process::Thread;
use crate::stack::{Frame, Stack};
use crate::symbols::dwarf::{Die, Language, Meaning};
use crate::symbols::spelling::last_stem;
use crate::value::{Ambiguous, StaticVariable, Value, distinct, frame_variables_like, implicit_objects, pick_statics};

type Result<T> = std::result::Result<T, Ambiguous>;

/// Where names are looked for.
pub struct Scope<'s, 'p> {
    pub stack: &'s Stack<'p>,
    /// The frame that the user chose.
    pub frame: Option<usize>,
    /// Where the search for the program's own frames starts otherwise.
    pub first_frame: usize,
    pub lookups: &'s Lookups<'p>,
}

/// The first answer, or the first error.
fn first_found<T, R>(
    items: impl IntoIterator<Item = T>,
    find: impl FnMut(T) -> Result<Option<R>>,
) -> Result<Option<R>> {
    items.into_iter().map(find).find_map(Result::transpose).transpose()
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
    pub(super) fn search(&self, name: &str) -> Search {
        Search { name: name.to_owned(), from_gpu: self.stack.thread.is_gpu() }
    }

    /// The frames that are asked first, and those that are asked last.
    pub(super) fn searched_frames(&self) -> (Vec<usize>, Vec<usize>) {
        let frames = &self.stack.frames;
        match self.frame {
            Some(frame) => (vec![frame], Vec::new()),
            None => (self.first_frame..frames.len()).chain(0..self.first_frame).partition(|&frame| frames[frame].own),
        }
    }

    fn language(frame: &Frame<'p>) -> Option<Language> {
        Some(frame.scope.as_ref()?.function.declaration().language())
    }

    pub(super) fn is_in_c(&self) -> bool {
        let first = self.searched_frames().0.into_iter().find_map(|frame| Self::language(&self.stack.frames[frame]));
        first == Some(Language::C)
    }

    pub(super) fn is_in_fortran(&self) -> bool {
        self.stack.frames.iter().any(|frame| Self::language(frame) == Some(Language::Fortran))
    }

    /// What a GPU thread has by that name, or else what the debug info gives it.
    pub(super) fn lookup(&self, written: &str) -> Result<Option<Named<'p>>> {
        let (own, others) = self.searched_frames();
        let is_local = || own.iter().chain(&others).any(|&frame| !matches!(self.local(frame, written), Ok(None)));
        let of_launch = || self.launch_variable(written).or_else(|| self.numbered_parameter(written)).map(Named::from);
        if let Some(found) = of_launch().or_else(|| self.parameter_by_source(written)).filter(|_| !is_local()) {
            return Ok(Some(found));
        }
        // Fortran's names have no case, and its debug info has them in small letters.
        let in_fortran = || {
            let small = Some(written.to_lowercase()).filter(|small| small != written && self.is_in_fortran())?;
            self.declared(&small).ok()?.filter(|found| found.value.ty.language() == Language::Fortran)
        };
        self.declared(written).map(|found| found.or_else(in_fortran))
    }

    /// The nearest frame outside `frame` that has a live variable of that name.
    pub fn caller_with(&self, name: &str, frame: usize) -> Option<usize> {
        let is_alive = |found: Named<'p>| found.value.referent().loss().is_none();
        let has_it = |&caller: &usize| self.local(caller, name).is_ok_and(|found| found.is_some_and(is_alive));
        (frame + 1..self.stack.frames.len()).filter(|&caller| self.stack.frames[caller].own).find(has_it)
    }

    fn noting_caller(&self, (frame, found): (usize, Named<'p>), name: &str) -> Named<'p> {
        let is_dead = matches!(found.value.loss(), Some(Missing::OptimizedOut | Missing::NotInDump));
        let caller = is_dead.then(|| self.caller_with(name, frame)).flatten();
        let doubt = caller.map(|caller| Doubt::AliveInCaller { name: name.to_owned(), frame, caller });
        Named { doubt: doubt.or(found.doubt), ..found }
    }

    /// The static variables whose names end as `name` does.
    fn statics_like(&self, of_runtime: bool, name: &str) -> &[StaticVariable<'p>] {
        let stem = last_stem(name);
        self.lookups.statics.get_or_init((self.search(name), of_runtime), || {
            pick_statics(self.stack.thread, of_runtime, || |it: StaticVariable<'p>| it.die.has_stem(stem).then_some(it))
        })
    }

    /// Tries all that each of the program's own frames sees, its other statics and symbols, the other frames' locals, and the runtime's statics.
    fn declared(&self, written: &str) -> Result<Option<Named<'p>>> {
        let (thread, name) = (self.stack.thread, written.trim_start_matches("::"));
        if let Some(found) = self.seen(written)? {
            return Ok(Some(found));
        }
        if let Some(value) = anywhere(thread, self.statics_like(false, name), name)? {
            return Ok(Some(value.into()));
        }
        // The program's symbol hides the runtime's namesakes, unless it is the program's copy of one, as `stdout` is.
        if let Some(address) = self.own_symbol(name) {
            let mut values = self.statics_like(true, name).iter().map(|variable| variable.value(thread));
            return Ok(values.find(|value| value.address() == Some(address.into())).map(Named::from));
        }
        match self.first_local(&self.searched_frames().1, written)? {
            Some(found) => Ok(Some(self.noting_caller(found, name))),
            None => Ok(anywhere(thread, self.statics_like(true, name), name)?.map(Named::from)),
        }
    }

    /// What the program's own frames mean by the name.
    pub(super) fn seen(&self, written: &str) -> Result<Option<Named<'p>>> {
        let (frames, (own, _), name) = (&self.stack.frames, self.searched_frames(), written.trim_start_matches("::"));
        let (namesakes, mut seen) = (|| self.statics_like(false, name), HashSet::new());
        for (position, &frame) in own.iter().enumerate() {
            if let Some(found) = self.first_local(&[frame], written)? {
                return Ok(Some(self.noting_caller(found, name)));
            }
            let is_new = frames[frame].scope.as_ref().is_some_and(|scope| seen.insert(scope.innermost().identity()));
            let Some(mut found) = is_new.then(|| self.seen_from(frame, written, Some(&namesakes))).flatten() else {
                continue;
            };
            // Nothing tells whether the frame's source declares what another unit defines.
            if self.seen_from(frame, written, None).is_none()
                && let Ok(Some((caller, _))) = self.first_local(&own[position + 1..], written)
            {
                found.doubt = Some(Doubt::CallersLocal { name: name.to_owned(), caller });
            }
            return Ok(Some(found));
        }
        Ok(None)
    }

    /// With its frame. `::name` is no local.
    fn first_local(&self, frames: &[usize], written: &str) -> Result<Option<(usize, Named<'p>)>> {
        let in_frame = |&frame: &usize| Ok(self.local(frame, written)?.map(|found| (frame, found)));
        first_found(frames.iter().filter(|_| !written.starts_with("::")), in_frame)
    }

    fn local(&self, index: usize, name: &str) -> Result<Option<Named<'p>>> {
        let (locals, frame) = (frame_variables_like(self.stack, index, name), &self.stack.frames[index]);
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
                    viewpoint.find(&candidate.meaning, Some(&|| self.statics_like(false, name)))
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
        let mut found = self.statics_like(false, name).to_vec();
        found.retain(|variable| variable.die.is_called(name) && variable.is_in_file(file));
        let placed = distinct(found.iter().copied(), thread);
        let unplaced = found.iter().min_by_key(|variable| !variable.has_value()).filter(|_| placed.is_empty());
        let index = number.parse::<usize>().ok()?.checked_sub(1)?;
        Some(placed.iter().chain(unplaced).nth(index)?.value(thread))
    }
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
