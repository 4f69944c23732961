//! What `print` and `vars` say beside their values.

use crate::process::ThreadId;
use crate::query::python::PythonError;
use crate::query::{self, Doubt};
use crate::report::{Code, Warning};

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

pub fn failed_query(error: &query::Error, likely_cause: Option<String>) -> String {
    likely_cause.map_or_else(|| error.to_string(), |cause| format!("{error}, but {cause}"))
}

pub fn python_thread(thread: ThreadId) -> Warning {
    Code::OtherThread.warning(format!("this is the value in thread {thread}, which runs your Python"))
}

pub fn python_error(error: &PythonError) -> String {
    match error {
        PythonError::Syntax(rest) => {
            format!("cannot read `{rest}`; in a Python frame, give a name and then any of .name, [2] and ['key']")
        }
        PythonError::NoVariable(name) => format!("no variable `{name}` in these frames; `show --locals` lists theirs"),
        PythonError::Unbound(name) => format!("`{name}` has no value at this line"),
        PythonError::NoSuchPart { of, type_name, step } => {
            let type_name = type_name.as_deref().unwrap_or("value that cannot be read");
            format!("`{of}` is a {type_name}, and has no `{step}` in the dump")
        }
    }
}
