//! What the targets in `fuzz/` call. It exists only under `cargo fuzz`, and is no part of the API.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use crate::address::{Address, Linked};
use crate::bytes::Bytes;
use crate::dump::elf::Elf;
use crate::dump::memory::{LiveMemory, MemoryMap, Rest};
use crate::dump::record::Record;
use crate::dump::unpack::{self, Unpacked};
use crate::dump::{Dump, GpuDump};
use crate::python::Array;
use crate::query::python::select;
use crate::render::detail::Detail;
use crate::render::{html, junit, markdown, summary, text};
use crate::symbols::{Module, bundle};
use crate::triage::saved;
use crate::{Files, Inspector, Postmortem, View};

const HOST_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/host");
const RECORD_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/record");
const NVIDIA_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/nvidia");
/// `fuzz/seed.py` makes it.
const PYTHON_CORE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/corpus/python.core");

fn inspector() -> Inspector {
    Inspector::new(Files::default()).unwrap()
}

/// Reads a dump of any kind and reports on it.
pub fn dump(bytes: &[u8]) {
    static SHARED: LazyLock<Inspector> = LazyLock::new(inspector);
    let input = Unpacked::from(Bytes::from(bytes.to_vec()));
    let Ok(crash) =
        Dump::parse(&Path::new(HOST_DATA).join("core"), input).and_then(|dump| SHARED.join(vec![dump], None))
    else {
        return;
    };
    describe(&crash);
}

fn describe(crash: &Postmortem) {
    let view =
        View { all_threads: true, locals: true, registers: true, explain: true, disassemble: true, ..View::default() };
    text::report(&crash.report(&view).unwrap(), Detail::default());
}

/// Each 12 bytes choose one of the places, and bits to flip in the word there.
fn flips<T: Copy>(changes: &[u8], places: &[T]) -> Vec<(T, [u8; 8])> {
    let flip = |change: &[u8; 12]| {
        let (place, word) = change.split_first_chunk().unwrap();
        (places[u32::from_le_bytes(*place) as usize % places.len()], word.try_into().unwrap())
    };
    changes.as_chunks().0.iter().map(flip).collect()
}

fn flip(bytes: &mut [u8], word: [u8; 8]) {
    bytes.iter_mut().zip(word).for_each(|(byte, flipped)| *byte ^= flipped);
}

/// Reports on a real dump, with its record changed.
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
    flips(changes, &case.offsets).into_iter().for_each(|(offset, word)| flip(&mut changed[offset..], word));
    let record = Record::parse(&case.dump, Bytes::from(changed).into());
    describe(&SHARED.assemble(vec![Dump::open(&case.dump, SHARED.unpack).unwrap()], Some(record)).unwrap());
}

/// Works out the cause of a real GPU dump, with instructions changed.
pub fn kernel_code(bytes: &[u8]) {
    static CASES: LazyLock<[(Bytes, Vec<usize>); 6]> = LazyLock::new(|| {
        let names = [
            "overflow-signed-lineinfo-light",
            "index-lineinfo-light",
            "null-lineinfo-light",
            "stall-ballot-lineinfo-light",
            "wait-bytes-lineinfo-shared",
            "returned-G",
        ];
        names.map(|name| {
            let dump = Dump::open(format!("{NVIDIA_DATA}/{name}.nvcudmp.zst").as_ref(), inspector().unpack).unwrap();
            let Some(GpuDump::Nvidia(gpu)) = &dump.gpu else { panic!("{name} is no GPU dump") };
            let entry = gpu.warps().next().unwrap().grid().entry.0;
            let kernel = gpu.images().filter_map(Elf::parse).find_map(|cubin| {
                Some(cubin.contents(&cubin.sections().find(|it| it.executable() && it.address == entry)?))
            });
            let kernel = kernel.unwrap();
            let start = kernel.as_ptr().addr() - dump.bytes.as_ptr().addr();
            (dump.bytes.clone(), (start..start + kernel.len()).step_by(8).collect())
        })
    });
    let Some((&choice, changes)) = bytes.split_first() else { return };
    let (original, offsets) = &CASES[usize::from(choice) % CASES.len()];
    let mut changed = original.to_vec();
    flips(changes, offsets).into_iter().for_each(|(offset, word)| flip(&mut changed[offset..], word));
    dump(&changed);
}

/// A core's memory with some pages replaced. It notes the addresses that are read.
#[derive(Debug)]
struct Tampered {
    original: MemoryMap,
    pages: BTreeMap<u64, Vec<u8>>,
    read: Mutex<BTreeSet<Address>>,
}

const PAGE: u64 = 4096;

impl LiveMemory for Tampered {
    fn page_from(&self, address: Address) -> Option<&[u8]> {
        self.read.lock().unwrap().insert(address);
        let (page, offset) = (address.0 - address.0 % PAGE, (address.0 % PAGE) as usize);
        let bytes = self.pages.get(&page).map(Vec::as_slice).or_else(|| self.original.saved_from(Address(page)))?;
        bytes.get(offset..PAGE as usize)
    }

    fn glance(&self, range: Range<Address>) -> Vec<u8> {
        self.original.runs(range).first().map_or(Vec::new(), |run| run.bytes.to_vec())
    }

    fn used_size(&self, mapping: Address) -> usize {
        self.original.region_at(mapping).unwrap().searchable_size()
    }

    fn used_parts(&self, mapping: Address) -> Vec<(Address, Bytes)> {
        self.original.region_at(mapping).unwrap().searchable()
    }
}

/// Reports on a Python job's core, with changes to the words that the report reads: frames, code, dictionaries and values.
pub fn python_heap(changes: &[u8]) {
    fn report(changes: Vec<(Address, [u8; 8])>) -> Vec<Address> {
        static SHARED: LazyLock<Inspector> = LazyLock::new(inspector);
        let mut dump = Dump::open(PYTHON_CORE.as_ref(), SHARED.unpack).unwrap();
        let (original, mut pages) = (MemoryMap::new(dump.regions.clone()), BTreeMap::new());
        for (address, word) in changes {
            let page = address.0 - address.0 % PAGE;
            let Some(bytes) = original.part(Address(page), PAGE) else { continue };
            flip(&mut pages.entry(page).or_insert_with(|| bytes.to_vec())[(address.0 % PAGE) as usize..], word);
        }
        let memory = Arc::new(Tampered { original, pages, read: Mutex::default() });
        for region in dump.regions.iter_mut().filter(|region| region.writable) {
            (region.saved, region.rest) = (Bytes::default(), Rest::Live(memory.clone()));
        }
        describe(&SHARED.join(vec![dump], None).unwrap());
        memory.read.lock().unwrap().iter().copied().collect()
    }
    static PLACES: LazyLock<Vec<Address>> = LazyLock::new(|| report(Vec::new()));
    report(flips(changes, &PLACES));
}

/// Reads the line programs and frames of a cubin or a host's program.
pub fn line_programs(bytes: &[u8]) {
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

/// Evaluates an expression in real cores, and as a tensor's subscripts.
pub fn expression(text: &str) {
    static CRASHES: LazyLock<Vec<Postmortem>> = LazyLock::new(|| {
        let open = |name| inspector().open(&[format!("{HOST_DATA}/{name}.core.zst")]).unwrap();
        let on_gpu = inspector().open(&[format!("{NVIDIA_DATA}/buffers-G.nvcudmp.zst")]).unwrap();
        ["classes", "containers", "views", "garbage"].map(open).into_iter().chain([on_gpu]).collect()
    });
    CRASHES.iter().for_each(|crash| drop(crash.print(text, &View::default())));

    let (shape, strides) = (vec![3, 0, u64::MAX >> 1, 1], Some(vec![-8, 0, i64::MAX, i64::MIN]));
    let data = Some(Address(PAGE));
    let array = Array { shape, element: "int64".to_owned(), device: String::new(), data, extent: None, strides };
    drop(select(array.elements().unwrap(), text, text));
}

/// Reads a saved report and writes it in every format.
pub fn saved_report(bytes: &[u8]) {
    let Ok(Some(batch)) = saved::parse(Path::new("report.json"), bytes) else { return };
    summary::text(&batch);
    for render in [markdown::batch, junit::batch, html::batch] {
        render(&batch, Default::default());
    }
}
