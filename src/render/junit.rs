//! JUnit XML, which CI systems show as test results: one test for each group.

use anstream::adapter::strip_str;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::detail::Detail;
use super::words::visible;
use super::{summary, text};
use crate::plural::counted;
use crate::symbols::plain_name;
use crate::triage::{Batch, Group, Job, Status, Unreadable};

const LISTED_FILES: usize = 100;

pub fn batch(batch: &Batch, detail: Detail) -> String {
    let mut suite = TestSuite::new("crashes");
    let groups = batch.groups.iter().map(|each| group(each, detail));
    suite.add_test_cases(groups.chain(batch.unreadable.iter().map(unreadable)).chain(batch.cut_short().map(cancelled)));
    // Some readers take a file with no tests for a failure.
    if suite.test_cases.is_empty() {
        suite.add_test_case(case("no dumps", TestCaseStatus::success()));
    }
    let mut report = Report::new("cudacore");
    report.add_test_suite(suite);
    // XML cannot hold these two even as references.
    report.to_string().expect("a string takes any write").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn case(name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(visible(name), status);
    case.set_classname("cudacore");
    case
}

fn group(group: &Group, detail: Detail) -> TestCase {
    let mut status = match group.status {
        Status::New => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Known => TestCaseStatus::skipped(),
    };
    let report = text::report(&group.example_with_telling_thread(), detail);
    let files: String = group.dumps.iter().take(LISTED_FILES).map(|dump| format!("  {}\n", visible(dump))).collect();
    let more = if group.dumps.len() > LISTED_FILES { "  …\n" } else { "" };
    let odd = if group.odd { " (the odd one out)" } else { "" };
    let why = summary::why(group).map_or(String::new(), |why| format!("; {why}"));
    status.set_message(visible(&format!("{} in {}{odd}{why}", summary::verdict(group), summary::place(group))));
    let heading = counted(group.dumps.len() as u64, "file");
    let files = if files.is_empty() { files } else { format!("\n{heading}:\n{files}{more}") };
    let remarks: String = summary::remarks(group).iter().map(|remark| format!("\n{}\n", visible(remark))).collect();
    status.set_description(format!("{}{remarks}{files}", strip_str(&report)));
    // CI systems follow a test from run to run by its name, so that has no address or line in it.
    let function = group.example.crash.location.as_ref().and_then(|place| place.function.as_deref());
    let function = function.map_or("crash".to_owned(), plain_name);
    case(&format!("{function} [{}]", group.signature), status)
}

fn cancelled(job: &Job) -> TestCase {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message(format!("the job was cancelled, and ended with status {}", job.status));
    case("cancelled job", status)
}

fn unreadable(file: &Unreadable) -> TestCase {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message(visible(&file.reason));
    case(&file.path, status)
}
