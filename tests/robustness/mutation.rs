//! Real dumps and programs, cut short or with bytes changed. `PROPTEST_CASES` asks for a longer search.

use std::fs;
use std::ops::Range;
use std::path::Path;

use cudacore::{Files, Inspector, View};
use object::{Object, ObjectSection};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tempfile::TempDir;

use crate::support::testdata;

#[derive(Clone, Debug)]
enum Damage {
    Cut(Index),
    /// For each change: which part, where in it, and the bytes.
    Changes(Vec<(Index, Index, Vec<u8>)>),
}

fn damage() -> impl Strategy<Value = Damage> {
    let bytes = prop_oneof![
        3 => any::<u8>().prop_map(|byte| vec![byte]),
        1 => (1..9usize, prop_oneof![Just(0), Just(0x7f), Just(0x80), Just(0xff)]).prop_map(|(count, byte)| vec![byte; count]),
    ];
    let changes = prop::collection::vec((any::<Index>(), any::<Index>(), bytes), 1..24);
    prop_oneof![1 => any::<Index>().prop_map(Damage::Cut), 7 => changes.prop_map(Damage::Changes)]
}

fn damaged(whole: &[u8], parts: &[Range<usize>], damage: &Damage) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    match damage {
        Damage::Cut(at) => bytes.truncate(at.index(whole.len())),
        Damage::Changes(changes) => {
            for (part, at, new) in changes {
                let part = part.get(parts);
                let start = part.start + at.index(part.len());
                bytes[start..].iter_mut().zip(new).for_each(|(old, new)| *old = *new);
            }
        }
    }
    bytes
}

fn unpacked(name: &str) -> Vec<u8> {
    zstd::decode_all(fs::File::open(testdata(name)).unwrap()).unwrap()
}

/// Asks everything of a dump. It says whether the dump could be opened at all.
fn inspect(inspector: &Inspector, dump: &Path) -> bool {
    let crash = match inspector.open(&[dump]) {
        Ok(crash) => crash,
        Err(error) => {
            assert!(error.to_string().starts_with(dump.to_str().unwrap()), "{error}");
            return false;
        }
    };
    let mut view = View::default();
    (view.all_threads, view.locals, view.registers) = (true, true, true);
    assert!(!crash.report(&view).unwrap().crash.summary.is_empty());
    crash.values(&view).unwrap();
    true
}

/// Most damage must leave enough to report on, or the test would only exercise the refusal.
fn search(whole: &[u8], parts: &[Range<usize>], reports_on: impl Fn(&[u8]) -> bool + Sync) {
    let cases = std::env::var("PROPTEST_CASES").map_or(48, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    };
    let run = || {
        let reported = std::cell::Cell::new(0);
        let outcome = TestRunner::new(config).run(&damage(), |damage| {
            reported.set(reported.get() + u32::from(reports_on(&damaged(whole, parts, &damage))));
            Ok(())
        });
        outcome.unwrap();
        assert!(reported.get() > cases / 3, "only {} of {cases} gave a report", reported.get());
    };
    // The command's own stack, which unoptimised code needs.
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, run).unwrap().join().unwrap()
    });
}

fn damage_dump(name: &str) {
    let (whole, folder) = (unpacked(name), TempDir::new().unwrap());
    let mut files = Files::default();
    files.debug_dirs.push(testdata("host"));
    let (inspector, path) = (Inspector::new(files).unwrap(), folder.path().join("dump"));
    // Tables are at a dump's ends, and a core's stack is last.
    let edge = (whole.len() / 4).min(16 << 10);
    search(&whole, &[0..whole.len(), 64..edge, whole.len() - edge..whole.len()], |bytes| {
        fs::write(&path, bytes).unwrap();
        inspect(&inspector, &path)
    });
}

fn damage_program(name: &str, core_name: &str) {
    let (whole, folder) = (unpacked(&format!("host/{name}.zst")), TempDir::new().unwrap());
    let program = object::File::parse(&*whole).unwrap();
    let read = program.sections().filter(|section| {
        section.name().is_ok_and(|name| [".debug_", ".eh_frame", ".symtab"].iter().any(|start| name.starts_with(start)))
    });
    let parts: Vec<_> = read
        .filter_map(|section| section.file_range())
        .map(|(start, size)| start as usize..(start + size) as usize)
        .collect();
    let core = folder.path().join("core");
    fs::write(&core, unpacked(&format!("host/{core_name}.core.zst"))).unwrap();
    search(&whole, &parts, |bytes| {
        fs::write(folder.path().join(name), bytes).unwrap();
        inspect(&Inspector::new(Files::default()).unwrap(), &core)
    });
}

#[test]
fn kernel_cores() {
    damage_dump("host/solver.core.zst");
    damage_dump("host/containers.core.zst");
}

#[test]
fn debugger_cores() {
    damage_dump("host/snapshot.core.zst");
}

#[test]
fn amd_cores() {
    damage_dump("amd/trap.core.zst");
}

#[test]
fn nvidia_light_dumps() {
    damage_dump("nvidia/assert-row-lineinfo-light.nvcudmp.zst");
    damage_dump("nvidia/atom-lineinfo-light.nvcudmp.zst");
}

#[test]
fn nvidia_dumps_with_debug_info() {
    damage_dump("nvidia/types-G-light.nvcudmp.zst");
}

#[test]
fn debug_info_of_c_and_classes() {
    damage_program("deaths", "assert");
    damage_program("classes", "classes");
}

#[test]
fn debug_info_of_templates() {
    damage_program("solver", "solver");
    damage_program("containers", "containers");
}
