//! One opened crash, asked several questions through the Rust API.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::thread;

use cudacore::report::Warning;
use cudacore::{Files, Inspector, Postmortem, View};

use crate::support::{stdout, testdata};

fn open(dumps: &[&str]) -> Postmortem {
    Inspector::new(Files::default()).unwrap().open(&Vec::from_iter(dumps.iter().map(|dump| testdata(dump)))).unwrap()
}

fn codes(warnings: &[Warning]) -> Vec<&str> {
    warnings.iter().map(|warning| warning.code.as_str()).collect()
}

fn view(change: impl FnOnce(&mut View)) -> View {
    let mut view = View::default();
    change(&mut view);
    view
}

#[test]
fn one_querys_warnings_are_not_in_the_next() {
    let crash = open(&["host/search.core.zst"]);
    let before = crash.report(&View::default()).unwrap();
    let narrow = crash.values(&view(|view| view.max_elements = 1)).unwrap();
    assert!(codes(&narrow.warnings).contains(&"limit_reached"));
    assert_eq!(crash.report(&View::default()).unwrap(), before);
}

/// The core holds a GPU wave, and no stack memory for its one host thread.
#[test]
fn a_hidden_threads_warnings_stay_with_it() {
    let crash = open(&["amd/trap.core.zst"]);
    assert_eq!(codes(&crash.report(&view(|view| view.all_threads = true)).unwrap().warnings), ["broken_stack"]);

    let report = crash.report(&View::default()).unwrap();
    assert_eq!(report.warnings, []);
    let host = report.threads.iter().find(|thread| !thread.shown && thread.id.parse::<u32>().is_ok()).unwrap();
    assert_eq!(codes(&host.warnings), ["broken_stack"]);
    assert_eq!(crash.print("value", &View::default()).unwrap().warnings, []);
    let chosen = crash.report(&view(|view| view.thread = Some(host.id.clone()))).unwrap();
    assert_eq!(codes(&chosen.warnings), ["broken_stack"]);

    let dump = testdata("amd/trap.core.zst");
    assert!(!stdout(&[&"show", &dump]).contains("warning"));
    assert!(stdout(&[&"show", &dump, &"--all-threads"]).contains("warning: stack memory is not in the dump"));
}

#[test]
fn threads_can_share_a_crash_and_get_the_same_report() {
    fn shareable<T: Send + Sync + UnwindSafe + RefUnwindSafe>(value: T) -> T {
        value
    }
    let dumps = ["nvidia/pair/pair.core.zst", "nvidia/pair/pair.nvcudmp.zst"];
    let (crash, alone) = (shareable(open(&dumps)), open(&dumps).report(&View::default()).unwrap());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(crash.report(&View::default()).unwrap(), alone));
        }
    });
}
