//! Identical functions can share one copy of their code. Only the caller can tell which of them it called.

use super::call_sites::Site;
use super::code::settle_trap_frame;
use super::twins::{Named, Twins, has_same_length, has_same_variables, source_lines, vanished};
use super::{Fold, Stack, locate};
use crate::address::Linked;
use crate::symbols::dwarf::{Die, FunctionScope, SourceLine};
use crate::symbols::{CodeFrame, demangle};

/// Other names that are kept for a frame. A tiny function can have thousands.
const ALTERNATIVES: usize = 8;

/// Which function a call is of.
#[derive(Clone, Copy)]
enum Identity<'p> {
    /// The one that its address leads to.
    Plain,
    /// `actual` is the entry of the function that shares the code of `kept`.
    Twin {
        kept: Die<'p>,
        actual: Die<'p>,
    },
    Unknown,
}

impl<'p> Stack<'p> {
    pub(super) fn tell_folded_apart(&mut self) {
        let mut caller = Identity::Unknown;
        for call in (0..self.calls.len()).rev().filter(|_| self.cpu().is_some()).collect::<Vec<_>>() {
            caller = self.identify(call, caller).unwrap_or(Identity::Plain);
        }
    }

    fn identify(&mut self, call: usize, caller: Identity<'p>) -> Option<Identity<'p>> {
        let (image, address) = locate(self.thread.process, self.calls[call].pc).filter(|it| !it.0.is_runtime())?;
        let outermost = self.frames_of(call).last()?;
        let kept = self.frames[outermost].scope.as_ref().map(|scope| scope.function);
        let start = match kept {
            Some(kept) => Linked(kept.ranges().first()?.start),
            None => image.module()?.symbols().at(address)?.address(),
        };
        let Twins { aliases, forwarders } = self.twins(image, start, kept).unwrap_or_default();
        let unit_of = |frame: usize| Some(self.frames.get(frame)?.scope.as_ref()?.function.identity().0);
        let is_called_in_unit = kept.is_some() && unit_of(outermost) == unit_of(outermost + 1);
        let mut untold = kept.filter(|_| is_called_in_unit).map_or(Vec::new(), vanished);
        untold.retain(|twin| !aliases.iter().any(|alias| alias.is(twin)));
        if aliases.is_empty() && forwarders.is_empty() && untold.is_empty() {
            self.doubt_inlined(call);
            return None;
        }

        let own = kept.map(Named::Entry).or_else(|| aliases.first().cloned())?;
        let by_code = || {
            let (code, end) = self.call_site(outermost + 1).filter(|_| !matches!(caller, Identity::Unknown))?;
            // A call of the shared address says nothing.
            code.called_symbol(end, |target| aliases.is_empty() || target != image.loaded(start)).map(Named::Symbol)
        };
        let is_sure = self.calls.get(call + 1).is_some_and(|caller| !caller.trust.is_guess());
        let named = (is_sure && !self.calls[call].callers_left_out)
            .then(|| self.recorded_callee(call + 1, caller).map(Named::Entry).or_else(by_code))
            .flatten();
        let known = || [&own].into_iter().chain(&aliases).chain(&forwarders);
        let actual = match named {
            // gold drops the symbol of a static function, and its unit may not be found by address.
            Some(Named::Entry(die)) if die.ranges().first().is_some_and(|code| code.start == start.0) => named,
            _ => named.and_then(|named| known().find(|twin| twin.is(&named)).cloned()),
        };
        match &actual {
            Some(actual) if !actual.is(&own) => untold.clear(),
            Some(_) => untold.extend(forwarders.into_iter().filter(|_| is_called_in_unit)),
            None => untold.extend(aliases.into_iter().chain(forwarders).filter(|twin| !twin.is(&own))),
        }
        let identity = self.rename(call, address, kept, actual.unwrap_or(own));
        self.doubt_inlined(call);
        if untold.is_empty() {
            return Some(identity);
        }
        self.doubt(self.frames_of(call).last()?, &untold);
        Some(Identity::Unknown)
    }

    /// The function that a call names in its debug info.
    fn recorded_callee(&self, call: usize, identity: Identity<'p>) -> Option<Die<'p>> {
        let site = Site::of(self.thread.process, &self.calls[call])?;
        match identity {
            Identity::Plain => site.origin(),
            // The twin's call sites may have lost their addresses, but not their order.
            Identity::Twin { kept, actual } => {
                let (shared, own) = (kept.call_sites(), actual.call_sites());
                let index = shared.iter().position(|&die| die == site.die).filter(|_| shared.len() == own.len())?;
                Site { die: own[index], ..site }.origin()
            }
            Identity::Unknown => None,
        }
    }

    fn doubt_inlined(&mut self, call: usize) {
        for index in self.frames_of(call) {
            let frame = &self.frames[index];
            if let Some(scope) = frame.scope.as_ref().filter(|_| frame.inlined && frame.own) {
                self.doubt(index, &vanished(scope.function));
            }
        }
    }

    fn doubt(&mut self, frame: usize, others: &[Named<'p>]) {
        let names: Vec<_> = others.iter().take(ALTERNATIVES).map(Named::name).collect();
        self.frames[frame].fold = (!names.is_empty()).then_some(Fold::OneOf(names));
    }

    /// Gives a call the frames of the function that it is of.
    fn rename(&mut self, call: usize, address: Linked, kept: Option<Die<'p>>, actual: Named<'p>) -> Identity<'p> {
        let definition = match &actual {
            Named::Entry(die) => Some(*die),
            Named::Symbol(symbol) => kept.and_then(|kept| definition(kept, symbol)),
        };
        let (mut code, fold) = match kept.zip(definition) {
            Some((_, actual)) if actual.ranges().iter().any(|code| code.contains(&address.0)) => {
                (frames_in(actual, actual, address), None)
            }
            Some((kept, actual)) => frames_of_twin(kept, actual, address),
            None => {
                let source = self.frames[self.frames_of(call).start].source.clone().filter(|_| kept.is_none());
                (vec![CodeFrame { function: Some(actual.name()), source, ..CodeFrame::default() }], None)
            }
        };
        let old = self.frames_of(call);
        settle_trap_frame(&mut code, self.calls[call].trapped);
        let mut frames = self.give_roles(call, code);
        if let Some(outermost) = frames.last_mut() {
            outermost.fold = fold;
        }
        self.frames.splice(old, frames);
        match (kept, definition) {
            (Some(kept), Some(actual)) if kept == actual => Identity::Plain,
            (Some(kept), Some(actual)) => Identity::Twin { kept, actual },
            (Some(_), None) => Identity::Unknown,
            (None, _) => Identity::Plain,
        }
    }
}

/// The entry of a function that the linker folded into `kept`. Its unit no longer claims the address.
fn definition<'p>(kept: Die<'p>, symbol: &str) -> Option<Die<'p>> {
    let is_it = |die: &Die<'p>| {
        let is_named = match die.linkage_name() {
            Some(own) => own == symbol,
            None => die
                .name()
                .is_some_and(|name| symbol.contains(&name) && Named::Entry(*die).is(&Named::Symbol(symbol.to_owned()))),
        };
        is_named && kept.ranges().first().is_some_and(|code| own_line(*die, kept, Linked(code.start)).is_some())
    };
    let elsewhere =
        || kept.unit.file.map_units(|unit| unit.compiled_functions().find(is_it)).into_iter().flatten().next();
    kept.unit.compiled_functions().find(is_it).or_else(elsewhere)
}

/// The line in the rows that were written for `function`, whose code is that of `kept`.
fn own_line(function: Die<'_>, kept: Die<'_>, address: Linked) -> Option<SourceLine> {
    let code = kept.ranges().into_iter().find(|code| code.contains(&address.0))?;
    function.unit.lines()?.line_among(address, code, &function.declaration_file()?, source_lines(function)?)
}

fn frames_in<'p>(function: Die<'p>, kept: Die<'p>, address: Linked) -> Vec<CodeFrame<'p>> {
    let mut source = own_line(function, kept, address).or_else(|| function.unit.lines()?.line_at(address));
    let frame = |(depth, scope): (usize, FunctionScope<'p>)| CodeFrame {
        function: scope.function.function_name().map(demangle::outlined),
        source: std::mem::replace(&mut source, scope.function.call_line()),
        inlined: depth > 0,
        scope: Some(scope),
    };
    function.scopes_at(address).into_iter().enumerate().rev().map(frame).collect()
}

/// For a function whose entry has no addresses. What is known only of `kept` is taken where it holds for both.
fn frames_of_twin<'p>(kept: Die<'p>, actual: Die<'p>, address: Linked) -> (Vec<CodeFrame<'p>>, Option<Fold>) {
    let mut frames = frames_in(kept, kept, address);
    let own = own_line(actual, kept, address);
    let inlines_the_same = own.is_none() || own == frames[0].source;
    let is_own = |source: &SourceLine| {
        Some(&source.file) == actual.declaration_file().as_ref()
            && source.line.zip(source_lines(actual)).is_some_and(|(line, lines)| lines.contains(&line))
    };
    let shared = frames.pop().unwrap_or_default();
    let carried = || {
        let offset = shared.source.as_ref()?.line?.checked_sub(source_lines(kept)?.start)?;
        let line = source_lines(actual)?.start.checked_add(offset).filter(|_| has_same_length(kept, actual))?;
        Some(SourceLine { file: actual.declaration_file()?, line: Some(line) }).filter(is_own)
    };
    let source = own.filter(|own| frames.is_empty() || !inlines_the_same && is_own(own)).or_else(carried);
    let fold = shared.function.zip(shared.source).filter(|_| source.is_none());
    frames.retain(|_| inlines_the_same);
    frames.push(CodeFrame {
        function: actual.function_name(),
        source: source.or_else(|| Some(SourceLine { file: actual.declaration_file()?, line: None })),
        inlined: false,
        scope: shared.scope.filter(|_| has_same_variables(kept, actual)),
    });
    (frames, fold.map(|(function, source)| Fold::LineOf(function, source)))
}
