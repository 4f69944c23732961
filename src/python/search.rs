//! Finds the runtime among the data of the interpreter's image, by its content.

use memchr::memmem;

use super::Python;
use super::layout::{self, COOKIE, DEBUG_OFFSETS_BYTES, Layout, Version};
use super::ownership::{is_interpreter_file, version_in_name};
use crate::address::Address;
use crate::bytes::{Bytes, Fields};
use crate::process::{Image, ImageKind, Process};

/// Its cookie and its list of interpreters lie within so many bytes of its start.
const RUNTIME_HEAD_BYTES: u64 = 128;

/// Why a process that runs Python has no Python frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declined {
    Version(Version),
    Prerelease(Version),
    /// The list of interpreters is not in the dump, or is damaged.
    RuntimeLost,
}

/// It is `None` for a process with no Python in it, or whose Python has not started or has ended.
pub fn find(process: &Process) -> Option<Result<Python<'_>, Declined>> {
    let named = process.images.iter().find_map(|image| version_in_name(&image.name()));
    let embeds = |image: &Image| match image.module() {
        Some(_) => runtime_symbol(image).is_some(),
        None => named.is_some(),
    };
    let has_runtime = |image: &&Image| is_interpreter_file(image) || image.kind == ImageKind::Program && embeds(image);
    let images: Vec<_> = process.images.iter().filter(has_runtime).collect();
    if images.is_empty() {
        return None;
    }
    // The symbol only saves a search through megabytes. The content decides.
    let at_symbol = |image: &&Image| {
        let start = runtime_symbol(image)?;
        let runs = process.memory.runs(start..start.plus(RUNTIME_HEAD_BYTES));
        search(process, &Vec::from_iter(runs.into_iter().map(|run| (run.start, run.bytes))), named)?.ok()
    };
    images
        .iter()
        .find_map(at_symbol)
        .map(Ok)
        .or_else(|| search(process, &Vec::from_iter(images.iter().flat_map(|image| data_of(process, image))), named))
}

fn runtime_symbol(image: &Image) -> Option<Address> {
    const NAME: &str = "_PyRuntime";
    let symbols = image.module()?.symbols();
    // It must export the runtime if it loads extensions.
    let symbol = if image.is_static_program() { symbols.named(NAME) } else { symbols.exported_as(NAME) };
    Some(image.loaded(symbol?.address()))
}

fn search<'p>(
    process: &'p Process,
    data: &[(Address, Bytes)],
    named: Option<Version>,
) -> Option<Result<Python<'p>, Declined>> {
    match named {
        Some(version) if version < Version::OLDEST => Some(Err(Declined::Version(version))),
        _ if data.iter().all(|(_, bytes)| bytes.is_empty()) => Some(Err(Declined::RuntimeLost)),
        Some(version) if version < Version::WITH_DEBUG_OFFSETS => by_shape(process, data, Some(version)).map(Ok),
        _ => by_cookie(process, data).or_else(|| by_shape(process, data, None).map(Ok)),
    }
}

fn data_of(process: &Process, image: &Image) -> Vec<(Address, Bytes)> {
    let regions = process.memory.regions().iter().filter(|region| region.writable);
    let own = regions.filter(|region| image.ranges.iter().any(|range| range.contains(&region.start.0)));
    own.flat_map(|region| region.searchable()).collect()
}

impl<'p> Python<'p> {
    fn at(process: &'p Process, layout: Layout, runtime: Address) -> Self {
        let (threads, codes, builtin_types) = Default::default();
        Self { process, layout, runtime, threads, codes, builtin_types }
    }

    /// Whether an interpreter and its first thread point to each other.
    fn is_running(&self) -> bool {
        self.interpreters().any(|interpreter| {
            let thread = self.pointer(interpreter, self.layout.interpreter.first_thread);
            thread.and_then(|thread| self.pointer(thread, layout::Thread::INTERPRETER)) == Some(interpreter)
        })
    }

    fn says_version(&self) -> Option<Version> {
        let number = self.small_int(self.sys("hexversion")?)?;
        Some(Version((number >> 16) as u8))
    }
}

fn by_cookie<'p>(process: &'p Process, data: &[(Address, Bytes)]) -> Option<Result<Python<'p>, Declined>> {
    let starts =
        data.iter().flat_map(|(start, bytes)| memmem::find_iter(bytes, COOKIE).map(|at| start.plus(at as u64)));
    let read = |runtime| {
        let table = process.read_vec(runtime, DEBUG_OFFSETS_BYTES)?;
        let (version, is_released) = Layout::version_in(&table)?;
        let python = match Layout::from_debug_offsets(version, &table) {
            Some(layout) if is_released => Python::at(process, layout, runtime),
            Some(_) => return Some(Err(Declined::Prerelease(version))),
            None => return Some(Err(Declined::Version(version))),
        };
        // ctypes can map the library a second time, and that copy has no interpreter.
        python.interpreters().next()?;
        Some(if python.is_running() { Ok(python) } else { Err(Declined::RuntimeLost) })
    };
    starts.filter_map(read).min_by_key(Result::is_err)
}

/// The runtime has the newest interpreter, the main one, and how many there have been, in a row.
fn by_shape<'p>(process: &'p Process, data: &[(Address, Bytes)], named: Option<Version>) -> Option<Python<'p>> {
    const MOST_INTERPRETERS: u64 = 1 << 16;
    const LOWEST_POINTER: u64 = 1 << 16;
    let is_pointer = |word: Option<u64>| word.is_some_and(|word| word >= LOWEST_POINTER && word % 8 == 0);
    let mut lists = data.iter().flat_map(|(start, bytes)| {
        let fits = move |&at: &usize| {
            let (newest, main) = (bytes.u64_at(at), bytes.u64_at(at + 8));
            let made = bytes.u64_at(at + 16).unwrap_or(0);
            (1..MOST_INTERPRETERS).contains(&made)
                && (made > 1 || newest == main)
                && is_pointer(newest)
                && is_pointer(main)
        };
        (0..bytes.len()).step_by(8).filter(fits).map(|at| start.plus(at as u64))
    });
    lists.find_map(|list| {
        let versions = (Version::OLDEST.0..Version::WITH_DEBUG_OFFSETS.0).map(Version);
        let layouts =
            versions.filter(|&version| named.is_none_or(|named| named == version)).filter_map(Layout::built_in);
        let mut guesses = layouts.map(|layout| Python::at(process, layout, Address(list.0 - layout.first_interpreter)));
        guesses.find(|python| {
            let has_main = python.interpreters().last() == python.pointer(list, 8);
            has_main && python.is_running() && named.or_else(|| python.says_version()) == Some(python.layout.version)
        })
    })
}
