//! Every line of real programs, against their sources as they were compiled and with lines moved.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::landmarks::Landmarks;
use super::syntax::Syntax;
use super::{Place, content};
use crate::address::Linked;
use crate::symbols::Module;
use crate::symbols::paths::open_elf;

#[derive(Default)]
struct Tally {
    lines: usize,
    refused: Vec<String>,
    /// Lines that were taken for the compiled ones after an edit that put another in their place.
    misquoted: Vec<String>,
}

/// Checks one address of each line for which `read` has a file. Checksums are left aside.
fn tally(program: &Path, read: impl Fn(&str) -> Option<String>) -> Tally {
    let module = Module::embedded(String::new(), open_elf(program).unwrap());
    let (mut tally, mut seen) = (Tally::default(), HashSet::new());
    let functions = module.symbols().all().filter(|symbol| symbol.is_function());
    for address in functions.flat_map(|it| it.address().0..it.address().0 + it.size()).step_by(5).map(Linked) {
        for frame in module.frames_at(address) {
            let Some(source) = frame.source.filter(|source| seen.insert(source.clone())) else { continue };
            let (Some(line), Some(syntax)) = (source.line, Syntax::of(Path::new(&source.file))) else { continue };
            let Some(text) = read(&source.file) else { continue };
            let (function, scope, inlined) = (frame.function.as_deref(), frame.scope.as_ref(), frame.inlined);
            let place = Place { file: &source.file, line, module: &module, address, function, scope, inlined };
            let landmarks = Landmarks::of(&place);
            let name = format!("{}:{line} in {}", source.file, function.unwrap_or("?"));
            tally.lines += 1;
            // With only a part of the path, the check is at its strictest.
            if let Err(why) = content::check(&text, syntax, &landmarks, false) {
                tally.refused.push(format!("{name}: {why:?}"));
            }
            let (lines, at) = (Vec::from_iter(text.lines()), line as usize - 1);
            let added_at_top = [&["// A comment"], &lines[..]].concat();
            let above = at.saturating_sub(1);
            let doubled_above = [&lines[..at], &lines[above..]].concat();
            let removed_above = [&lines[..above], &lines[at..]].concat();
            for edited in [added_at_top, doubled_above, removed_above] {
                if edited.get(at) != lines.get(at)
                    && content::check(&edited.join("\n"), syntax, &landmarks, true).is_ok()
                {
                    tally.misquoted.push(name.clone());
                }
            }
        }
    }
    tally
}

#[test]
fn the_compiled_text_is_never_refused_and_a_moved_line_seldom_passes() {
    let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/host");
    let read = |file: &str| fs::read_to_string(testdata.join("src").join(file.strip_prefix("/src/")?)).ok();
    for program in ["plain.zst", "classes.zst", "deaths.zst", "solver.zst"] {
        let Tally { lines, refused, misquoted } = tally(&testdata.join(program), read);
        assert_eq!(refused, [""; 0]);
        assert!(lines > 5 && misquoted.len() * 20 <= lines, "{program}: of {lines} lines, {misquoted:#?}");
    }
}
