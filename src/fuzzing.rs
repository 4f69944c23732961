//! What the targets in `fuzz/` call. It exists only under `cargo fuzz`, and is no part of the API.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::address::Linked;
use crate::dump::Dump;
use crate::dump::elf::Elf;
use crate::dump::record::Record;
use crate::dump::unpack::{self, Unpacked};
use crate::render::detail::Detail;
use crate::render::{html, junit, markdown, summary, text};
use crate::symbols::{Module, bundle};
use crate::triage::saved;
use crate::{Files, Inspector, Postmortem, View};

const HOST_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/host");
const RECORD_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/record");

fn inspector() -> Inspector {
    Inspector::new(Files::default()).unwrap()
}

/// Reads a dump of any kind and reports on it.
pub fn dump(bytes: &[u8]) {
    static SHARED: LazyLock<Inspector> = LazyLock::new(inspector);
    let input = Unpacked { bytes: bytes.to_vec().into(), broke_off: None };
    let Ok(crash) =
        Dump::parse(&Path::new(HOST_DATA).join("core"), input).and_then(|dump| SHARED.join(vec![dump], None))
    else {
        return;
    };
    describe(&crash);
}

fn describe(crash: &Postmortem) {
    let view = View { all_threads: true, locals: true, registers: true, explain: true, ..View::default() };
    text::report(&crash.report(&view).unwrap(), Detail::default());
}

/// Reports on a real dump, with its record changed. Each 12 bytes choose one of the record's words, and bits to flip.
pub fn record(bytes: &[u8]) {
    struct Case {
        dump: PathBuf,
        record: Vec<u8>,
        /// The words that are in use, and one entry beyond each.
        offsets: Vec<usize>,
    }
    static SHARED: LazyLock<Inspector> = LazyLock::new(inspector);
    static CASES: LazyLock<[Case; 5]> = LazyLock::new(|| {
        ["freed", "graph", "mapped", "twice", "pages"].map(|name| {
            let path = |extension| PathBuf::from(format!("{RECORD_DATA}/{name}.{extension}.zst"));
            let record = unpack::open_input(&path("record"), SHARED.unpack).unwrap().bytes.to_vec();
            let is_in_use = |&offset: &usize| record[offset.saturating_sub(64)..offset + 8].iter().any(|&it| it != 0);
            Case { dump: path("nvcudmp"), offsets: (0..record.len()).step_by(8).filter(is_in_use).collect(), record }
        })
    });
    let Some((&choice, changes)) = bytes.split_first() else { return };
    let case = &CASES[usize::from(choice) % CASES.len()];
    let mut changed = case.record.clone();
    for change in changes.as_chunks::<12>().0 {
        let (place, word) = change.split_first_chunk().unwrap();
        let offset = case.offsets[u32::from_le_bytes(*place) as usize % case.offsets.len()];
        changed[offset..offset + 8].iter_mut().zip(word).for_each(|(byte, flipped)| *byte ^= flipped);
    }
    let record = Record::parse(&case.dump, Unpacked { bytes: changed.into(), broke_off: None });
    describe(&SHARED.assemble(vec![Dump::open(&case.dump, SHARED.unpack).unwrap()], Some(record)).unwrap());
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
        let on_gpu = inspector().open(&[format!("{HOST_DATA}/../nvidia/buffers-G.nvcudmp.zst")]).unwrap();
        ["classes", "containers", "views", "garbage"].map(open).into_iter().chain([on_gpu]).collect()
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
