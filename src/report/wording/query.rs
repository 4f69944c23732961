//! What `print` and `vars` say beside their values.

use std::ops::Range;

use crate::process::ThreadId;
use crate::query::python::PythonError;
use crate::query::{Doubt, Problem, Scope};
use crate::report::{Code, Warning};
use crate::shortening::clipped;

pub fn doubt(doubt: &Doubt) -> Warning {
    Code::DoubtfulName.warning(match doubt {
        Doubt::CallersLocal { name, caller } => format!(
            "this `{name}` is a global of another file; frame {caller} has a local of that name, which `--frame {caller}` prints"
        ),
        Doubt::Namesake { name, other } => {
            format!("the source may mean `{other}` by `{name}` here, which the debug info does not tell; print that to see it")
        }
        Doubt::DeclaredBelow { name, line } => {
            format!("`{name}` is declared on line {line}, below the frame's, so it may not be set yet")
        }
        Doubt::AliveInCaller { name, frame, caller } => {
            return Code::AliveInCaller.warning(format!(
                "`{name}` has no value in frame {frame}; frame {caller} has a live variable of that name, which `--frame {caller}` prints"
            ));
        }
        Doubt::NamedBySource { name, position, kernel } => format!(
            "`{name}` is taken for param{position} as {kernel} was launched with it, by the kernel's source; the line may mean a later value, or a callee's own `{name}`"
        ),
        Doubt::Overwritten { register } => {
            return Code::OverwrittenRegister.warning(format!(
                "the thread ran on after its fault, and may have overwritten {register}; `show --disassemble` has the operands as they were"
            ));
        }
    })
}

pub fn other_thread(thread: ThreadId) -> Warning {
    Code::OtherThread.warning(format!("the GPU thread has no such value, so this is host thread {thread}'s"))
}

pub fn search_cut_short() -> Warning {
    Code::LimitReached
        .warning("some variables were searched only in part; raise --max-elements, or `print` what lies deeper")
}

pub fn no_variables(image: &str, on_gpu: bool) -> String {
    format!("{image} has no debug info for variables; build it with {}", if on_gpu { "-G" } else { "-g" })
}

pub fn with_cause(problem: &Problem, likely_cause: Option<String>) -> String {
    likely_cause.map_or_else(|| problem.to_string(), |cause| format!("{problem}, but {cause}"))
}

pub fn no_variable(name: &str, scope: &Scope<'_, '_>, likely_cause: Option<String>) -> String {
    let frame = scope.frame.map_or(String::new(), |frame| format!("frame {frame} of "));
    let start = format!("no variable `{name}` in {frame}thread {} or among the globals", scope.stack.thread.id());
    if let Some(caller) = scope.frame.and_then(|frame| scope.caller_with(name, frame)) {
        return format!("{start}; frame {caller} has one, which `--frame {caller}` prints");
    }
    match likely_cause {
        Some(cause) if scope.stack.thread.is_gpu() => {
            format!("{start}: {cause}, or use threadIdx and its kin, registers{}", parameter_list(scope))
        }
        Some(cause) => format!("{start}: {cause}"),
        None => format!("{start}; `cudacore show --locals` lists the names"),
    }
}

/// ` and the parameters table (float const*), param1 (int)`
fn parameter_list(scope: &Scope<'_, '_>) -> String {
    const LISTED: usize = 8;
    let (parameters, names) = (scope.parameters(), scope.parameter_names());
    let entry = |position: usize| {
        let name =
            names.get(position).filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| format!("param{position}"));
        format!("{name} ({})", clipped(&parameters[position].ty.text(), 40))
    };
    let list = Vec::from_iter((0..parameters.len().min(LISTED)).map(entry)).join(", ");
    match parameters.len() {
        0 => String::new(),
        count => format!(" and the parameters {list}{}", if count > LISTED { ", …" } else { "" }),
    }
}

/// Puts before a problem where in the expression it shows, unless that is all of it.
pub fn at_place(expression: &str, span: &Range<usize>, problem: &str) -> String {
    let (part, column) = (&expression[span.clone()], expression[..span.start].chars().count() + 1);
    match part {
        _ if part == expression.trim() => problem.to_owned(),
        "" if expression[span.start..].trim().is_empty() => format!("at the end: {problem}"),
        "" => format!("at column {column}: {problem}"),
        _ => format!("at `{}` (column {column}): {problem}", clipped(part, 60)),
    }
}

pub fn python_thread(thread: ThreadId) -> Warning {
    Code::OtherThread.warning(format!("this is the value in thread {thread}, which runs your Python"))
}

pub fn python_error(error: &PythonError) -> String {
    match error {
        PythonError::Syntax(rest) => {
            format!(
                "cannot read `{rest}`; in a Python frame, give a name and then any of .name, [2] and ['key'], or for a tensor [...] or [1, 2:5], with no step"
            )
        }
        PythonError::NoVariable(name) => format!("no variable `{name}` in these frames; `show --locals` lists theirs"),
        PythonError::Unbound(name) => format!("`{name}` has no value at this line"),
        PythonError::AttributeOfArray(of) => {
            format!(
                "a tensor's attributes cannot be read; `{of}` gives its shape and type, and `{of}[...]` its elements"
            )
        }
        PythonError::UnreadableElements(of) => {
            format!(
                "`{of}` has no storage, is a masked, matrix or negated view, or has no plain little-endian integers or floats; `{of}` alone gives its type"
            )
        }
        PythonError::OutOfRange { of, shape } => format!("the subscripts do not fit `{of}`, whose shape is {shape:?}"),
        PythonError::NoSuchPart { of, type_name, step } => {
            let type_name = type_name.as_deref().unwrap_or("value that cannot be read");
            format!("`{of}` is a {type_name}, and has no `{step}` in the dump")
        }
    }
}

pub fn absent_elements() -> Warning {
    Code::LightDump.warning("the dumps lack these elements; to keep all memory, use `run --full`")
}
