//! What the targets in `fuzz/` call. It exists only under `cargo fuzz`, and is no part of the API.

use std::path::Path;
use std::sync::LazyLock;

use crate::address::Linked;
use crate::dump::Dump;
use crate::dump::elf::Elf;
use crate::dump::unpack::Unpacked;
use crate::render::detail::Detail;
use crate::render::{html, junit, markdown, summary, text};
use crate::symbols::{Module, bundle};
use crate::triage::saved;
use crate::{Files, Inspector, Postmortem, View};

const HOST_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/host");

fn inspector() -> Inspector {
    Inspector::new(Files::default()).unwrap()
}

/// Reads a dump of any kind and reports on it.
pub fn dump(bytes: &[u8]) {
    static SHARED: LazyLock<Inspector> = LazyLock::new(inspector);
    let input = Unpacked { bytes: bytes.to_vec().into(), broke_off: None };
    let Ok(crash) = Dump::parse(&Path::new(HOST_DATA).join("core"), input).and_then(|dump| SHARED.join(vec![dump]))
    else {
        return;
    };
    let view = View { all_threads: true, locals: true, registers: true, explain: true, ..View::default() };
    text::report(&crash.report(&view).unwrap(), Detail::default());
}

/// Reads a cubin's line programs and frames.
pub fn cubin(bytes: &[u8]) {
    let Some(elf) = Elf::parse(bytes.to_vec().into()) else { return };
    let module = Module::embedded(String::new(), elf);
    for code in module.debug.sections().filter(|section| section.executable()).take(16) {
        for address in (0..code.size.min(1024)).step_by(16).map(|offset| Linked(code.address.wrapping_add(offset))) {
            module.frames_at(address);
            module.problems_at(address);
            drop(module.frame_tables().program_at(address));
        }
    }
}

/// Finds the code objects in offload bundles.
pub fn bundles(bytes: &[u8]) {
    bundle::code_objects(bytes.to_vec().into()).for_each(|object| drop(object.build_id()));
}

/// Evaluates an expression in real cores.
pub fn expression(text: &str) {
    static CRASHES: LazyLock<Vec<Postmortem>> = LazyLock::new(|| {
        let open = |name| inspector().open(&[format!("{HOST_DATA}/{name}.core.zst")]).unwrap();
        ["classes", "containers", "views", "garbage"].map(open).into()
    });
    CRASHES.iter().for_each(|crash| drop(crash.print(text, &View::default())));
}

/// Reads a saved report and writes it in every format.
pub fn saved_report(bytes: &[u8]) {
    let Ok(Some(batch)) = saved::parse(Path::new("report.json"), bytes) else { return };
    summary::text(&batch);
    for render in [markdown::batch, junit::batch, html::batch] {
        render(&batch, Default::default());
    }
}
