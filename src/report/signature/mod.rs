//! What two reports of one bug have in common. `docs/methods.md` gives the recipe.
//!
//! Users keep signatures in baselines, so any change to what they are made of needs a new `digest::VERSION`.

pub(super) mod faults;
mod python;
mod resting;

use std::collections::BTreeSet;

use super::digest::hashed;
use super::{Crash, Frame, Kind, Leak, Place, PythonLink, Report, Role, Worker};
use crate::symbols::plain_name;
pub use python::callee;
pub use resting::{Activity, RestingPlace, waits_in};

/// How much of a stack with no frame of the program's own is taken.
const FOREIGN_FRAMES: usize = 12;
/// The same where its frames cannot be told from the runtime's. A throw can be 11 calls from its signal.
const UNTOLD_FRAMES: usize = 16;

pub fn signature(report: &Report) -> String {
    let launch = report.crash.telling_launch().and_then(|launch| launch.kernel_call().own_frame());
    let caller =
        launch.map(|frame| format!("launched by {}", python::frame_label(frame).unwrap_or_else(|| label(frame))));
    hashed(ingredients(report).into_iter().chain(caller))
}

/// It is `None` where the record adds nothing to the signature.
pub fn unrecorded_signature(report: &Report) -> Option<String> {
    report.crash.telling_launch().map(|_| hashed(ingredients(report).into_iter()))
}

/// What stays of a message from run to run: its words of letters alone, so no number, path or quoted word. `None` if it has none.
pub fn wording_of(message: &str) -> Option<String> {
    // PyTorch adds the stack in further lines.
    let words = message.lines().next()?.split_whitespace().map(|word| word.trim_end_matches([':', ',', ';', '.', '!']));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic)));
    (!words.is_empty()).then(|| hashed(words.into_iter().map(str::to_owned)))
}

/// Whether the process did nothing wrong at that moment: the dump was asked for, or a signal came from outside.
pub fn was_interrupted(crash: &Crash) -> bool {
    let sent = matches!(crash.signal_code.as_deref(), Some("SI_USER" | "SI_QUEUE"))
        || matches!(crash.signal.as_deref(), Some("SIGQUIT" | "SIGXCPU"));
    match crash.kind {
        Kind::Snapshot => true,
        Kind::Signal | Kind::Abort => sent && crash.exception.is_none() && !crash.stack_overflow,
        Kind::Trap | Kind::Assert | Kind::GpuException => false,
    }
}

/// Whether its signature is no more than a cause and a function, which two bugs can share.
pub fn may_hide_other_bugs(crash: &Crash) -> bool {
    let is_at_chance_place = was_interrupted(crash) || crash.stack_overflow || !crash.leaks.is_empty();
    let link = crash.python.as_ref().map(|call| call.link);
    let has_place = match link {
        Some(PythonLink::HostAfterLaunch) => crash.gpu.is_some(),
        Some(PythonLink::WorksFor) => true,
        _ => crash.location.is_some(),
    };
    crash.telling_launch().is_some()
        || has_place && crash.kind != Kind::Assert && crash.trap.is_none() && !is_at_chance_place
}

fn ingredients(report: &Report) -> Vec<String> {
    let crash = &report.crash;
    if report.is_bare_death() {
        let known = [crash.cause.clone(), crash.signal.clone(), script(report).or_else(|| report.program())];
        return ["no dump".to_owned()].into_iter().chain(known.map(Option::unwrap_or_default)).collect();
    }
    if was_interrupted(crash) {
        // A hang is the same whichever signal ended it.
        let places = RestingPlace::all(report).map(|(_, place)| place);
        let places: BTreeSet<_> = places.map(|place| place.key).collect();
        // An idle worker has the same own frames as the rank that waits for its batch.
        let stopped = if report.worker() == Some(Worker::Idle) { "idle worker" } else { "stopped " };
        return [stopped.to_owned()].into_iter().chain(places).collect();
    }
    if !crash.leaks.is_empty() {
        let places: BTreeSet<_> = crash.leaks.iter().map(allocation).collect();
        return ["leaked".to_owned()].into_iter().chain(places).collect();
    }
    let frames = report.blamed().map_or(&[][..], |thread| &thread.frames);
    let crash =
        &Crash { location: crash.location.as_ref().map(|place| in_blamed_thread(place, frames)), ..crash.clone() };
    let (cause, has_text) = cause(crash);
    let mut parts = vec![cause];
    // A helper such as `load` faults for as many reasons as it has kernels that call it.
    let kernel = crash.gpu.as_ref().and_then(|gpu| gpu.kernel.as_deref()).filter(|_| !has_text);
    parts.extend(kernel.map(|kernel| format!("kernel {}", plain_name(kernel))));

    if let Some(place) = python::place(crash, frames) {
        return [parts, place].concat();
    }
    let cycle = if crash.stack_overflow { cycle(frames) } else { BTreeSet::new() };
    match &crash.location {
        _ if !cycle.is_empty() => parts.extend(cycle),
        Some(place) => {
            let outward = frames.get(place.frame..).unwrap_or_default();
            let gave_up = !has_text && matches!(crash.kind, Kind::Abort | Kind::Trap);
            if gave_up {
                parts.extend(helpers_inside(&frames[..frames.len() - outward.len()]));
            }
            parts.extend(match (&place.function, stated_place(crash)) {
                (Some(_), _) if gave_up && outward.first().is_some_and(is_check_helper) => helpers_and_caller(outward),
                (Some(function), _) => {
                    [plain_name(function)].into_iter().chain(python::bound_lambda(outward)).collect()
                }
                (None, Some(place)) => vec![place],
                (None, None) if crash.gpu.is_none() && is_one_file(frames) => {
                    outward.iter().take(UNTOLD_FRAMES).map(label).collect()
                }
                (None, None) => outward.first().map(label).into_iter().collect(),
            });
        }
        None if kernel.is_some() => {}
        None => {
            let telling = frames.iter().filter(|frame| !frame.inlined && !frame.trust.is_guess());
            parts.extend(telling.take(FOREIGN_FRAMES).map(label));
        }
    }
    parts
}

/// The file that a hung shell ran. With `-c` it has none.
fn script(report: &Report) -> Option<String> {
    let words = report.process.as_ref().filter(|_| report.is_of_hung_script())?.command.split(' ').skip(1);
    let mut words = words.take_while(|word| !(word.starts_with('-') && word.ends_with('c')));
    Some(words.find(|word| !word.starts_with('-'))?.rsplit('/').next()?.to_owned())
}

/// A GPU dump has one signature with and without its host core.
fn in_blamed_thread(place: &Place, frames: &[Frame]) -> Place {
    match frames.get(place.frame).filter(|_| place.host_call().is_some()) {
        Some(kernel) => Place { function: kernel.function.clone(), line: kernel.line, ..place.clone() },
        None => place.clone(),
    }
}

/// What went wrong, and whether that holds text that the programmer wrote for this one check.
fn cause(crash: &Crash) -> (String, bool) {
    // A message can hold values of the run.
    let expression =
        crash.assert.as_ref().filter(|assert| !assert.is_message).and_then(|assert| assert.expression.as_deref());
    match (crash.kind, &crash.trap, &crash.exception) {
        (_, Some(trap), _) => (format!("trap {}\0{}", trap.category, trap.message), true),
        (Kind::Assert, ..) => match expression {
            Some(expression) => (format!("assert {}", expression.split_whitespace().collect::<String>()), true),
            // Only its line tells it from the function's other asserts.
            None => (format!("assert at {:?}", assert_line(crash)), false),
        },
        // `what()` usually holds values of the run.
        (_, _, Some(exception)) => (format!("exception {}", plain_name(&exception.type_name)), false),
        _ if crash.stack_overflow => ("stack overflow".to_owned(), false),
        // A trap's signal differs by processor.
        (Kind::Trap, ..) => ("trap".to_owned(), false),
        (Kind::Abort, ..) => ("abort".to_owned(), false),
        (Kind::GpuException, ..) => {
            (format!("gpu {}", crash.gpu.as_ref().and_then(faults::token).unwrap_or_default()), false)
        }
        (Kind::Signal | Kind::Snapshot, ..) => {
            (format!("signal {}", crash.signal.as_deref().unwrap_or_default()), false)
        }
    }
}

fn assert_line(crash: &Crash) -> Option<u32> {
    crash.assert.as_ref().and_then(|assert| assert.line).or_else(|| crash.location.as_ref()?.line)
}

fn stated_place(crash: &Crash) -> Option<String> {
    let (file, line) = crash.stated_place()?;
    Some(format!("{}:{}", file.rsplit('/').next()?, line?))
}

fn allocation(leak: &Leak) -> String {
    let labels = leak.allocated.iter().map(|frame| code_label(&frame.function, &frame.module, &frame.offset));
    labels.collect::<Vec<_>>().join("\0")
}

fn label(frame: &Frame) -> String {
    code_label(&frame.function, &frame.module, &frame.offset)
}

/// A frame's function, or failing that its place in its file, which ASLR does not move.
fn code_label(function: &Option<String>, module: &Option<String>, offset: &Option<String>) -> String {
    match (function, offset) {
        (Some(function), _) => plain_name(function),
        (None, Some(offset)) => format!("{}+{offset}", module_name(module)),
        (None, None) => "?".to_owned(),
    }
}

/// A GPU code object that was loaded from memory is named after its PID and address.
fn module_name(module: &Option<String>) -> &str {
    module.as_deref().filter(|name| !name.contains(['#', ':'])).unwrap_or_default()
}

/// Whether the runtime is linked in. Without names, the innermost frame may then be `raise` or `memcpy`.
fn is_one_file(frames: &[Frame]) -> bool {
    let modules = frames.iter().filter_map(|frame| frame.module.as_deref());
    modules.filter(|name| !name.starts_with("linux-vdso")).collect::<BTreeSet<_>>().len() == 1
}

fn is_check_helper(frame: &Frame) -> bool {
    frame.role == Role::CheckHelper
}

/// The helpers through which the place gave up, innermost first.
fn helpers_inside(inner: &[Frame]) -> Vec<String> {
    let passed = inner.iter().rposition(|frame| !is_check_helper(frame) && frame.role != Role::Library);
    inner[passed.map_or(0, |other| other + 1)..].iter().filter(|frame| is_check_helper(frame)).map(label).collect()
}

/// Every bug of a program may end in the same `die`, so the function that called it counts too.
fn helpers_and_caller(outward: &[Frame]) -> Vec<String> {
    let own: Vec<_> = outward.iter().filter(|frame| frame.own).collect();
    let helpers = own.iter().take_while(|frame| is_check_helper(frame));
    own.iter().take(helpers.count() + 1).map(|frame| label(frame)).collect()
}

/// The functions of a runaway recursion. Which of them runs out of stack is chance.
fn cycle(frames: &[Frame]) -> BTreeSet<String> {
    let Some(most) = frames.iter().filter_map(|frame| frame.repeats).max() else {
        // A GPU's stack is too short to be folded.
        let mut seen = BTreeSet::new();
        return frames.iter().filter(|frame| frame.own).map(label).filter(|name| !seen.insert(name.clone())).collect();
    };
    let repeats = |frame: &Frame| frame.repeats == Some(most);
    let (first, last) = (frames.iter().position(repeats), frames.iter().rposition(repeats));
    let turn = &frames[first.unwrap_or(0)..=last.unwrap_or(0)];
    let any_own = turn.iter().any(|frame| frame.own);
    turn.iter().filter(|frame| frame.own || !any_own).map(label).collect()
}
