//! Values for reports: one expression, a thread's CUDA values, or all of them.

use std::collections::HashSet;

use super::{FoundValue, PrintedValue, SCHEMA, ValueList, View};
use crate::address::Pointer;
use crate::diagnose::Verdict;
use crate::error::{Error, Result};
use crate::printers;
use crate::process::{Process, Thread, ThreadState};
use crate::stack::Stack;
use crate::value::{
    Child, Format, Reach, Scope, Search, Value, evaluate, frame_variables, parameter_text, static_variables,
};
use crate::warning::Code;

/// The thread and frame that the user chose, or else the blamed thread.
pub struct Chosen<'a, 'p> {
    pub view: &'a View,
    blamed: Option<&'a Stack<'p>>,
    other: Stack<'p>,
    first_frame: usize,
}

impl<'a, 'p> Chosen<'a, 'p> {
    pub fn new(process: &'p Process, verdict: &'a Verdict<'p>, view: &'a View) -> Result<Self> {
        let missing = |id: &str| {
            Error::in_file(
                &process.dump_paths[0],
                format!("has no thread {id}; `cudacore show --all-threads` lists its threads"),
            )
        };
        let thread =
            view.thread.as_deref().map(|id| process.thread(id.parse()?).ok_or_else(|| missing(id))).transpose()?;
        let blamed = verdict.blamed().filter(|blamed| thread.is_none_or(|thread| thread.id() == blamed.thread.id()));
        let empty =
            || Stack { thread: Thread { process, state: ThreadState::Absent }, calls: Vec::new(), frames: Vec::new() };
        let other = thread.filter(|_| blamed.is_none()).map_or_else(empty, Stack::of);
        let chosen = Self { view, blamed, other, first_frame: blamed.map_or(0, |_| verdict.first_frame) };
        let (id, count) = (chosen.stack().thread.id(), chosen.stack().frames.len());
        match view.frame {
            Some(frame) if frame >= count => {
                Err(Error::new(format!("thread {id} has no frame {frame}; it has {count}, counted from 0")))
            }
            _ => Ok(chosen),
        }
    }

    pub fn stack(&self) -> &Stack<'p> {
        self.blamed.unwrap_or(&self.other)
    }
}

pub fn format(view: &View) -> Format {
    Format { printers: printers::all(), max_elements: view.max_elements }
}

pub fn print(verdict: &Verdict<'_>, chosen: &Chosen<'_, '_>, expression: &str) -> Result<PrintedValue> {
    let (view, process) = (chosen.view, chosen.stack().thread.process);
    let scope = Scope { stack: chosen.stack(), frame: view.frame, first_frame: chosen.first_frame };
    print_in(&scope, format(view), expression).or_else(|error| {
        // A GPU's crash also shows the host thread that waited for it, and that one's values.
        let ([id], None, None) = (&verdict.crash.host_threads[..], &view.thread, view.frame) else { return Err(error) };
        let Some(stack) = process.thread(id.parse()?).map(Stack::of) else { return Err(error) };
        let mut printed =
            print_in(&Scope { stack: &stack, frame: None, first_frame: 0 }, format(view), expression).or(Err(error))?;
        printed.warnings.push(
            Code::OtherThread.warning(format!("the GPU thread has no such value, so this is host thread {id}'s")),
        );
        Ok(printed)
    })
}

fn print_in(scope: &Scope<'_, '_>, format: Format, expression: &str) -> Result<PrintedValue> {
    let stack = scope.stack;
    let parameter = || {
        let position: usize = expression.trim().strip_prefix("param")?.parse().ok()?;
        stack.kernel_parameters(stack.calls.len().checked_sub(1)?).into_iter().nth(position)
    };
    let (type_name, value, text, doubts) = match evaluate(expression, scope, format) {
        Ok((Child::Value(value), doubts)) => (value.ty.text(), format.one_line(&value), format.pretty(&value), doubts),
        Ok((Child::Text(text), doubts)) => (String::new(), text.clone(), text, doubts),
        Err(error) => {
            let parameter = parameter().ok_or_else(|| with_likely_cause(error, stack))?;
            let text = parameter_text(&parameter, stack.thread);
            (parameter.type_name.unwrap_or_default(), text.clone(), text, Vec::new())
        }
    };
    let warnings = [super::build::warnings(stack.thread.process), doubts].concat();
    Ok(PrintedValue { schema: SCHEMA, expression: expression.to_owned(), type_name, value, text, warnings })
}

/// Without the program's debug info no name is found, and that is what the user needs to hear.
fn with_likely_cause(error: Error, stack: &Stack<'_>) -> Error {
    let cause = || {
        let frame = &stack.frames[stack.own_frame(0)?];
        let image = frame.image.filter(|_| frame.scope.is_none())?;
        let flag = if stack.thread.is_gpu() { "-G" } else { "-g" };
        let plain = || format!("{} has no debug info for variables; build it with {flag}", image.name());
        Some(image.found.warning.as_ref().map_or_else(plain, |warning| warning.message.clone()))
    };
    let cause = super::build::why_only_lines(stack).or_else(cause);
    cause.map_or_else(|| Error::new(&error), |cause| Error::new(format!("{error}, but {cause}")))
}

fn found(
    format: Format,
    thread: Option<Thread<'_>>,
    frame: Option<usize>,
    (path, value): (String, Value<'_>),
) -> FoundValue {
    let thread = thread.map(|thread| thread.id().to_string());
    FoundValue {
        thread,
        frame,
        path,
        type_name: value.ty.text(),
        plain_type: value.ty.referent().plain().text(),
        value: format.one_line(&value),
    }
}

/// The CUDA values of some frames, one by one, each with its address.
pub fn in_frames<'s, 'p>(
    stack: &'s Stack<'p>,
    frames: impl Iterator<Item = usize> + 's,
    listed_statics: &'s mut HashSet<Pointer>,
    search: &'s mut Search<'p>,
    format: Format,
) -> impl Iterator<Item = (Option<Pointer>, FoundValue)> + 's {
    let variables =
        frames.flat_map(move |frame| frame_variables(stack, frame).into_iter().map(move |variable| (frame, variable)));
    let wanted = variables.filter(move |(_, variable)| {
        let place = variable.value.address().filter(|_| variable.is_static);
        !variable.is_artificial && place.is_none_or(|place| listed_statics.insert(place))
    });
    wanted.flat_map(move |(frame, variable)| {
        let values = search.in_variable(&variable.name, &variable.value);
        values
            .into_iter()
            .map(move |value| (value.1.referent().address(), found(format, Some(stack.thread), Some(frame), value)))
    })
}

pub fn list<'p>(verdict: &Verdict<'p>, chosen: &Chosen<'_, 'p>) -> ValueList {
    let (view, first) = (chosen.view, chosen.stack());
    let (process, format) = (first.thread.process, format(view));
    let everywhere = view.thread.is_none() && view.frame.is_none();
    let host: Vec<_> = process.host_threads().filter(|_| everywhere).map(Stack::of).collect();
    let others = verdict.gpu_groups.iter().filter(|_| everywhere).map(|group| &group.stack).chain(&host);
    let stacks: Vec<_> =
        [first].into_iter().chain(others.filter(|stack| stack.thread.id() != first.thread.id())).collect();

    let mut search = Search::new(format, Reach::Everything);
    let (mut rows, mut listed_statics) = (Vec::new(), HashSet::new());
    for stack in &stacks {
        let in_runtime = |frame: usize| stack.frames[frame].image.is_some_and(crate::process::Image::is_runtime);
        let frames =
            (0..stack.frames.len()).filter(|&frame| view.frame.map_or(!in_runtime(frame), |chosen| chosen == frame));
        let is_own = |value: &FoundValue| value.frame.is_some_and(|frame| stack.frames[frame].own);
        rows.extend(
            in_frames(stack, frames, &mut listed_statics, &mut search, format)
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
        values.extend(statics(&stacks, everywhere, &listed_statics, &mut search, format));
    }
    if search.cut_short {
        let message = "some variables were searched only in part; raise --max-elements, or `print` what lies deeper";
        process.warnings.add(Code::LimitReached, message);
    }
    super::build::warn_without_debug_info(first);
    ValueList { schema: SCHEMA, values, warnings: super::build::warnings(process) }
}

/// The thread-locals of `stacks`, then the globals if they are wanted, less those that a frame has `listed`.
fn statics<'p>(
    stacks: &[&Stack<'p>],
    with_globals: bool,
    listed: &HashSet<Pointer>,
    search: &mut Search<'p>,
    format: Format,
) -> Vec<FoundValue> {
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
            values.extend(search.in_variable(name, &value).into_iter().map(|value| found(format, owner, None, value)));
        }
    }
    values
}
