//! A thread's CUDA values, or all of them.

use std::collections::HashSet;
use std::sync::Arc;

use super::secrets::{Secrets, value_text};
use super::warnings::Warnings;
use super::{FoundValue, SCHEMA, ValueList, wording};
use crate::address::Pointer;
use crate::postmortem::{Analysis, Chosen, View};
use crate::process::{Image, Thread};
use crate::query::static_variables;
use crate::stack::Stack;
use crate::symbols::dwarf::Die;
use crate::value::{Format, Kind, Reach, Search, Value, Variable, frame_variables};
use crate::{limits, printers};

pub fn format(view: &View) -> Format {
    Format::new(printers::all(), view.max_elements)
}

/// How the values that are found become text.
#[derive(Clone, Copy)]
struct Writer<'a> {
    format: Format,
    secrets: Option<&'a Arc<Secrets>>,
}

fn found(
    Writer { format, secrets }: Writer<'_>,
    thread: Option<Thread<'_>>,
    frame: Option<usize>,
    (path, value): (String, Value<'_>),
) -> FoundValue {
    let thread = thread.map(|thread| thread.id().to_string());
    FoundValue {
        thread,
        frame,
        type_name: value.ty.text(),
        plain_type: value.ty.referent().plain().text(),
        value: value_text(secrets, format, &path, &value).0,
        path,
    }
}

/// The CUDA values of some frames, one by one, each with its address.
fn in_frames<'s, 'p>(
    stack: &'s Stack<'p>,
    frames: impl Iterator<Item = usize> + 's,
    listed_statics: &'s mut HashSet<Pointer>,
    search: &'s mut Search<'p>,
    writer: Writer<'s>,
) -> impl Iterator<Item = (Option<Pointer>, FoundValue)> + 's {
    let variables =
        frames.flat_map(move |frame| frame_variables(stack, frame).into_iter().map(move |variable| (frame, variable)));
    let wanted = variables.filter(move |(frame, variable)| {
        let place = variable.value.address().filter(|_| variable.is_static);
        !variable.is_artificial
            && !awaits_its_call(stack, *frame, variable)
            && place.is_none_or(|place| listed_statics.insert(place))
    });
    wanted.flat_map(move |(frame, variable)| {
        let values = search.in_variable(&variable.name, &variable.value);
        values
            .into_iter()
            .map(move |value| (value.1.referent().address(), found(writer, Some(stack.thread), Some(frame), value)))
    })
}

/// In `cudaError_t status = call()`, the variable holds garbage while the call runs, and that often reads as `cudaSuccess`.
fn awaits_its_call(stack: &Stack<'_>, frame: usize, variable: &Variable<'_>) -> bool {
    let line = stack.frames[frame].source.as_ref().and_then(|source| source.line).filter(|_| frame > 0);
    let local = variable.die.filter(|_| !variable.is_argument && !variable.is_static);
    line.is_some() && local.and_then(Die::declaration_line) == line && matches!(variable.value.ty.kind(), Kind::Enum)
}

/// The CUDA values in the own frames of the threads that are shown, and whether there are more.
pub fn of_shown_threads<'p>(
    chosen: &Chosen<'_, 'p>,
    shown: &[&Stack<'p>],
    secrets: Option<&Arc<Secrets>>,
) -> (Vec<FoundValue>, bool) {
    let (view, format) = (chosen.view, format(chosen.view));
    let writer = Writer { format, secrets };
    let others = shown.iter().filter(|stack| view.frame.is_none() && stack.thread.id() != chosen.stack.thread.id());
    let (mut values, mut left_out) = (Vec::new(), false);
    for &stack in [&chosen.stack].into_iter().chain(others) {
        let frames = (0..stack.frames.len())
            .filter(|&frame| view.frame.map_or(stack.frames[frame].own, |chosen| chosen == frame));
        let (mut search, mut listed_statics) = (Search::new(format, Reach::Distinct), HashSet::new());
        let mut found = in_frames(stack, frames, &mut listed_statics, &mut search, writer);
        values.extend(found.by_ref().take(limits::REPORTED_VALUES).map(|(_, value)| value));
        left_out |= found.next().is_some();
    }
    (values, left_out)
}

pub fn list<'p>(analysis: &Analysis<'p>, chosen: &Chosen<'_, 'p>) -> ValueList {
    let (view, first) = (chosen.view, chosen.stack);
    let format = format(view);
    let everywhere = view.thread.is_none() && view.frame.is_none();
    let groups = analysis.verdict().gpu_groups.iter().filter(|_| everywhere).map(|group| &*group.stack);
    let host = analysis.process.host_threads().filter(|_| everywhere).map(|thread| analysis.stack_of(thread));
    let others = groups.chain(host);
    let stacks: Vec<_> =
        [first].into_iter().chain(others.filter(|stack| stack.thread.id() != first.thread.id())).collect();

    let secrets = Secrets::for_view(view, analysis.process, [first]);
    let writer = Writer { format, secrets: secrets.as_ref() };
    let mut search = Search::new(format, Reach::Everything);
    let (mut rows, mut listed_statics) = (Vec::new(), HashSet::new());
    for stack in &stacks {
        let in_runtime = |frame: usize| stack.frames[frame].image.is_some_and(Image::is_runtime);
        let frames =
            (0..stack.frames.len()).filter(|&frame| view.frame.map_or(!in_runtime(frame), |chosen| chosen == frame));
        let is_own = |value: &FoundValue| value.frame.is_some_and(|frame| stack.frames[frame].own);
        rows.extend(
            in_frames(stack, frames, &mut listed_statics, &mut search, writer)
                .map(|(address, value)| (is_own(&value), address, value)),
        );
    }
    // A library's frames mostly pass the program's objects along, so they add only what is not yet listed.
    let object = |address: &Option<Pointer>, value: &FoundValue| {
        Some(((*address)?, value.plain_type.clone(), value.value.clone()))
    };
    let mut listed: HashSet<_> =
        rows.iter().filter(|row| row.0).filter_map(|(_, address, value)| object(address, value)).collect();
    rows.retain(|(own, address, value)| *own || object(address, value).is_none_or(|object| listed.insert(object)));
    let mut values: Vec<_> = rows.into_iter().map(|row| row.2).collect();
    if view.frame.is_none() {
        values.extend(statics(&stacks, everywhere, &listed_statics, &mut search, writer));
    }
    let mut warnings = Warnings::of_crash(analysis);
    stacks.iter().for_each(|stack| warnings.add_stack(stack));
    warnings.add_missing_debug_info(first, chosen.first_frame);
    if search.cut_short {
        warnings.add(wording::search_cut_short());
    }
    let mut warnings = warnings.finish();
    if let Some(secrets) = secrets {
        secrets.mask_values(&mut values);
        secrets.mask_warnings(&mut warnings);
    }
    ValueList { schema: SCHEMA, values, warnings }
}

/// The thread-locals of `stacks`, then the globals if they are wanted, less those that a frame has `listed`.
fn statics<'p>(
    stacks: &[&Stack<'p>],
    with_globals: bool,
    listed: &HashSet<Pointer>,
    search: &mut Search<'p>,
    writer: Writer<'_>,
) -> Vec<FoundValue> {
    let format = writer.format;
    let threads: Vec<_> = stacks.iter().map(|stack| stack.thread).collect();
    let mut variables = static_variables(stacks, || {
        let mut search = Search::new(format, Reach::Everything);
        move |ty| search.can_lead_to_cuda(ty)
    });
    let reader = |on_gpu: bool| threads.iter().copied().find(|thread| thread.is_gpu() == on_gpu).unwrap_or(threads[0]);
    variables.sort_by_key(|(_, variable)| !variable.is_thread_local());

    let mut values = Vec::new();
    for (name, variable) in variables.iter().filter(|(_, variable)| with_globals || variable.is_thread_local()) {
        let owners: Vec<_> = match variable.is_thread_local() {
            true => threads.iter().copied().filter(|thread| !thread.is_gpu()).map(Some).collect(),
            false => vec![None],
        };
        for owner in owners {
            let value = variable.value(owner.unwrap_or_else(|| reader(variable.is_on_gpu())));
            if value.address().is_some_and(|place| listed.contains(&place)) {
                continue;
            }
            values.extend(search.in_variable(name, &value).into_iter().map(|value| found(writer, owner, None, value)));
        }
    }
    values
}
