//! Whether a death has cut off a failure that the process would have reported.

use memchr::memmem;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Stack;
use super::roles::{self, TestRunner};
use crate::python::{Activation, Object, Python, Shape};

/// The lists by which `unittest.TestResult.wasSuccessful` decides.
const FAILURES: [&str; 3] = ["failures", "errors", "unexpectedSuccesses"];
const RUNNERS_TEXTS: [(&str, TestRunner); 2] =
    [("gtest_internal_", TestRunner::GoogleTest), ("Internal Catch2 error", TestRunner::Catch2)];

/// A failure that the exit status would have told, had the process lived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LostOutcome {
    /// Earlier tests had failed.
    FailedTests,
    /// It may have run other tests before, and their results cannot be read.
    UnknownTests,
    /// It was exiting, with a status that cannot be read.
    UnknownStatus,
}

impl Stack<'_> {
    /// For a process's main thread.
    pub fn lost_outcome(&self) -> Option<LostOutcome> {
        let functions = || self.frames.iter().filter(|it| it.python.is_none()).filter_map(|it| it.function.as_deref());
        match self.python_tests_passed() {
            Some(Some(false)) => Some(LostOutcome::FailedTests),
            Some(None) => Some(LostOutcome::UnknownTests),
            _ if functions().any(roles::is_exit) => Some(LostOutcome::UnknownStatus),
            _ => {
                let runner = functions().find_map(roles::test_runner).or_else(|| self.stripped_runner());
                runner.filter(|&runner| !self.runs_one_test(runner)).map(|_| LostOutcome::UnknownTests)
            }
        }
    }

    /// It is `None` outside pytest and unittest, and `Some(None)` where their records cannot be read.
    fn python_tests_passed(&self) -> Option<Option<bool>> {
        let python = self.python()?;
        let outermost_in = |file: &str, variable: &str| {
            let is_in_file = |it: &Activation| python.code(it.code).is_some_and(|code| code.file.ends_with(file));
            let mut frames = self.frames.iter().rev().filter_map(|frame| frame.python).filter(is_in_file).peekable();
            frames.peek()?;
            Some(frames.flat_map(|frame| python.locals(frame)).find(|local| local.name == variable).map(|it| it.value))
        };
        let of_pytest = |session| Some(python.small_int(python.attribute(session, "testsfailed")?)? == 0);
        match outermost_in("/_pytest/main.py", "session") {
            Some(session) => Some(session.and_then(of_pytest)),
            None => match outermost_in("/unittest/suite.py", "result") {
                Some(result) => Some(result.and_then(|it| are_empty(python, it, &FAILURES))),
                None => {
                    Some(outermost_in("/unittest/loader.py", "self")?.and_then(|it| are_empty(python, it, &["errors"])))
                }
            },
        }
    }

    /// Without symbols, only a text in the program shows its runner.
    fn stripped_runner(&self) -> Option<TestRunner> {
        let program = self.thread.process.program().filter(|_| self.python().is_none())?;
        let module = program.module().filter(|module| !module.symbols().has_full_table())?;
        // Code and GPU images make up most of a large program, and cannot hold these texts.
        let file = module.loaded.as_ref()?;
        let constants = file.contents_of(".rodata").unwrap_or_else(|| file.bytes.clone());
        let has = |text: &str| memmem::find(&constants, text.as_bytes()).is_some();
        RUNNERS_TEXTS.into_iter().find_map(|(text, runner)| has(text).then_some(runner))
    }

    fn runs_one_test(&self, runner: TestRunner) -> bool {
        let process = self.thread.process;
        let arguments = process.startup().and_then(|startup| startup.arguments.get(1..)).unwrap_or_default();
        let is_one_name = |filter: &str| !filter.is_empty() && !filter.contains(['*', '?', ':', ',', '[', '~']);
        match runner {
            TestRunner::GoogleTest => {
                let flag = arguments.iter().rev().find_map(|argument| argument.strip_prefix("--gtest_filter="));
                let variable = || process.environment().iter().find_map(|entry| entry.strip_prefix("GTEST_FILTER="));
                let has_more_flags = arguments.iter().any(|argument| argument.starts_with("--gtest_flagfile"));
                !has_more_flags
                    && flag.or_else(variable).is_some_and(|filter| is_one_name(filter) && !filter.contains('-'))
            }
            // CTest passes the name first. Any later word that is no flag may be a further name.
            TestRunner::Catch2 => arguments.split_first().is_some_and(|(first, rest)| {
                !first.starts_with('-') && is_one_name(first) && rest.iter().all(|word| word.starts_with('-'))
            }),
        }
    }
}

/// Whether these attributes of an object are all empty lists.
fn are_empty(python: &Python<'_>, object: Object, lists: &[&str]) -> Option<bool> {
    let is_empty = |list: &str| match python.shape(python.attribute(object, list)?, 1)? {
        Shape::Sequence(_, items, _) => Some(items.is_empty()),
        _ => None,
    };
    lists.iter().try_fold(true, |all, list| Some(all && is_empty(list)?))
}
