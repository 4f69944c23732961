//! Holds `src/` to its shape: no import circles, layers in one order, and GPU vendors kept out of shared code.

#[path = "architecture/examples.rs"]
mod examples;
#[path = "architecture/imports.rs"]
mod imports;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use imports::{Import, Sources, imports};

/// A layer may import only those before it. The other single files at the top of `src/` come before them all.
const LAYERS: [&str; 18] = [
    "isa",
    "dump",
    "symbols",
    "process",
    "python",
    "expr",
    "stack",
    "value",
    "printers",
    "query",
    "diagnose",
    "gpu",
    "postmortem",
    "report",
    "triage",
    "capture",
    "render",
    "cli",
];

/// The first of a pair must not import the second, although that comes earlier.
const KEPT_APART: [(&str, &str); 3] = [("diagnose", "printers"), ("diagnose", "query"), ("render", "capture")];

/// These stand above all layers.
const ENTRY_POINTS: [&str; 3] = ["lib.rs", "main.rs", "fuzzing.rs"];

/// A file belongs to a vendor if it, or a folder that it is in, has one of these names.
const VENDOR_NAMES: [&str; 6] = ["nvidia", "nvcc", "cubin", "sass", "amdgpu", "amdgcn"];

/// The shared files that choose between the vendors, by their paths under `src/`.
const MAY_IMPORT_VENDORS: &[&str] =
    &["dump/gpu.rs", "dump/mod.rs", "gpu/mod.rs", "symbols/module.rs", "value/dialect.rs"];

/// One message for each group of files that import one another, directly or not.
fn circles(sources: &Sources) -> Vec<String> {
    let imports = imports(sources);
    let mut graph = Graph::new();
    // A `mod.rs` may define what its children share, and hand on their names.
    for import in imports.iter().filter(|import| !import.is_reexport && !import.is_of_ancestor) {
        graph.entry(&import.from).or_default().insert(&import.to);
    }
    let reach: Graph<'_> = graph.keys().map(|&file| (file, reachable(&graph, file))).collect();
    let reaches = |from: &str, to: &str| reach.get(from).is_some_and(|files| files.contains(to));
    let circles: BTreeSet<BTreeSet<&str>> = reach
        .iter()
        .map(|(file, files)| files.iter().copied().filter(|other| reaches(other, file)).collect())
        .collect();

    let describe = |circle: &BTreeSet<&str>| {
        let mut message = "these files import each other in a circle:".to_owned();
        for file in circle {
            let imported: Vec<_> = graph[file].intersection(circle).copied().collect();
            message += &format!("\n  {file} imports {}", imported.join(", "));
        }
        message
    };
    circles.iter().filter(|circle| !circle.is_empty()).map(describe).collect()
}

type Graph<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

fn reachable<'a>(graph: &Graph<'a>, start: &'a str) -> BTreeSet<&'a str> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(file) = pending.pop() {
        pending.extend(graph.get(file).into_iter().flatten().filter(|next| reached.insert(**next)));
    }
    reached
}

/// The names of a file's folders, and its own without `.rs`.
fn components(file: &str) -> impl Iterator<Item = &str> {
    file.trim_end_matches(".rs").split('/')
}

fn top_name(file: &str) -> &str {
    components(file).next().unwrap()
}

/// A file's place in the order of layers. `None` in a folder that is not a layer.
fn rank(file: &str) -> Option<usize> {
    if ENTRY_POINTS.contains(&file) {
        return Some(usize::MAX);
    }
    match LAYERS.iter().position(|&layer| layer == top_name(file)) {
        Some(index) => Some(index + 1),
        None if file.contains('/') => None,
        None => Some(0),
    }
}

fn layer_faults(sources: &Sources) -> Vec<String> {
    let mut faults = BTreeSet::new();
    for file in sources.keys().filter(|file| rank(file).is_none()) {
        faults.insert(format!("{}/ is not a layer: give it a place in LAYERS", top_name(file)));
    }
    for Import { from, to, .. } in imports(sources) {
        let (Some(from_rank), Some(to_rank)) = (rank(&from), rank(&to)) else { continue };
        if to_rank > from_rank {
            faults.insert(format!("{from} imports {to}, which is in a later layer"));
        } else if KEPT_APART.contains(&(top_name(&from), top_name(&to))) {
            faults.insert(format!("{from} imports {to}, but those two layers are kept apart"));
        }
    }
    faults.into_iter().collect()
}

fn vendor_faults(sources: &Sources, allowed: &[&str]) -> Vec<String> {
    let is_vendors = |file: &str| components(file).any(|name| VENDOR_NAMES.contains(&name));
    let mut imports = imports(sources);
    imports.retain(|import| !is_vendors(&import.from) && is_vendors(&import.to));

    let mut faults = BTreeSet::new();
    for Import { from, to, .. } in imports.iter().filter(|import| !allowed.contains(&import.from.as_str())) {
        faults.insert(format!("{from} is shared code, but imports a vendor's {to}"));
    }
    for file in allowed.iter().filter(|file| !imports.iter().any(|import| import.from == **file)) {
        faults.insert(format!("{file} imports no vendor's file: take it out of MAY_IMPORT_VENDORS"));
    }
    faults.into_iter().collect()
}

fn real_sources() -> Sources {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Sources::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(&root).unwrap().to_string_lossy().into_owned();
            sources.insert(name, fs::read_to_string(&path).unwrap());
        }
    }
    sources
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "under src/:\n{}", faults.join("\n"));
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_none(&circles(&real_sources()));
}

#[test]
fn no_layer_imports_a_later_one() {
    assert_none(&layer_faults(&real_sources()));
}

#[test]
fn shared_code_imports_no_vendor() {
    assert_none(&vendor_faults(&real_sources(), MAY_IMPORT_VENDORS));
}
