//! A fault whose GPU dump the driver gives up.

use super::{LINKED, built, compile, files, marked, place, record, run_under};
use crate::lab::Lab;
use crate::support::{assert_contains, list, stdout, testdata};

const FILE: &str = "lost.c";

fn with_job() -> Lab {
    let lab = built();
    let writer =
        "#include <pthread.h>\nvoid start_dump_thread(void* work) { pthread_t it; pthread_create(&it, 0, work, 0); }";
    lab.write("writer.c", writer);
    compile(&lab, "writer.c -g0 -shared -fPIC -o libcudadebugger.so.1");
    compile(&lab, &format!("{FILE} {LINKED} ./libcudadebugger.so.1 -o lost"));
    lab
}

#[test]
fn the_only_launch_since_the_last_wait_is_inferred_and_leaves_the_signature_alone() {
    let lab = with_job();
    let unrecorded = run_under(&lab, "", "", "./lost one");
    let run = record(&lab, "./lost one");
    run.assert_launch(FILE, "one");
    let crash = run.crash();
    assert_eq!((&crash["cause"], &crash["launch"]["certainty"]), (&"gpu_dump_lost".into(), &"inferred".into()));
    assert_eq!(crash["signature"], unrecorded.crash()["signature"]);
    let core = lab.path("dumps").join(&files(&lab, ".core")[0]);
    assert_contains(&stdout(&[&"show", &core]), "LAUNCH(0, X);  // in one");
}

#[test]
fn several_launches_are_listed_from_the_latest_unless_an_assert_names_its_kernel() {
    let lab = with_job();
    let run = record(&lab, "./lost several");
    let launch = &run.crash()["launch"];
    let places = Vec::from_iter([launch].into_iter().chain(list(&launch["others"])).map(place));
    assert_eq!(places, ["several: add", "several: loss"].map(|mark| marked(FILE, mark)));
    assert_eq!(launch["certainty"], "unknown");

    let asserted = format!("./lost several {}", testdata("nvidia/assert-record.bin").display());
    record(&lab, &asserted).assert_launch(FILE, "several: loss");
}
