//! What is recorded of each call. A launch is written before it is made, since it may never return, and the rest once it has succeeded.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::driver::{self, SUCCESS, Status};
use crate::entry_points::Call;
use crate::format::{Event, LOST_ALLOCATIONS, Memory, Site};
use crate::functions::{self, Launch};
use crate::recorder::{self, Recorder};
use crate::system::read;

/// The handles of the two default streams.
const LEGACY: u64 = 1;
const PER_THREAD: u64 = 2;

/// While there is none, a launch need not ask about its stream.
static CAPTURES: AtomicUsize = AtomicUsize::new(0);

/// A call's arguments as words, and some more. No wrapped function takes a float.
pub type Arguments = [usize; 14];

#[derive(Clone, Copy)]
pub struct Request<'a> {
    arguments: &'a Arguments,
    default_stream: u64,
}

impl<'a> Request<'a> {
    pub fn new(arguments: &'a Arguments, is_per_thread: bool) -> Self {
        Self { arguments, default_stream: if is_per_thread { PER_THREAD } else { LEGACY } }
    }

    fn word(self, position: usize) -> u64 {
        self.arguments[position] as u64
    }

    /// # Safety
    /// That argument must point to a word.
    unsafe fn result(self, position: usize) -> u64 {
        // SAFETY: as above.
        unsafe { read(self.arguments[position]) }
    }

    fn stream(self, handle: u64) -> u64 {
        if handle == 0 { self.default_stream } else { handle }
    }

    fn stream_at(self, position: usize) -> u64 {
        self.stream(self.word(position))
    }
}

fn capturing_graph(stream: u64) -> Option<u64> {
    (CAPTURES.load(Relaxed) > 0).then(|| driver::capturing_graph(stream))?
}

/// # Safety
/// The arguments must be those of such a call.
#[inline(always)]
pub unsafe fn record(call: Call, request: Request<'_>, proceed: &dyn Fn() -> Status) -> Status {
    // SAFETY: as above.
    unsafe {
        if before(call, request) {
            return proceed();
        }
        // Once memory is freed, another thread can be given it and record that first.
        let began = recorder::with(|recorder| recorder.file.sequence()).unwrap_or(0);
        let was_capturing = call == Call::EndCapture && capturing_graph(request.stream_at(0)).is_some();
        let status = proceed();
        if was_capturing && driver::capturing_graph(request.stream_at(0)).is_none() {
            let _ = CAPTURES.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        }
        if status == SUCCESS {
            after(call, request, began);
        }
        status
    }
}

/// Returns whether that is all.
#[inline(always)]
unsafe fn before(call: Call, request: Request<'_>) -> bool {
    let arguments = request.arguments;
    // SAFETY: the driver would read the same.
    unsafe {
        match call {
            Call::Launch | Call::LaunchCooperative => {
                let [function, dimensions @ .., _, stream, parameters, extra, _, _, _] = *arguments;
                let (dimensions, is_cooperative) = (dimensions.map(|length| length as u32), call != Call::Launch);
                let extra = if is_cooperative { 0 } else { extra };
                launch(
                    &Launch { function, dimensions, parameters, extra, is_cooperative },
                    request.stream(stream as u64),
                );
            }
            Call::LaunchConfigured if arguments[0] != 0 => {
                const COOPERATIVE: u32 = 2;
                let [config, function, parameters, extra, ..] = *arguments;
                let (first, count) = (read::<usize>(config + 40), read::<u32>(config + 48) as usize);
                let mut attributes =
                    (0..if first == 0 { 0 } else { count }).map(|index| read::<[u32; 3]>(first + 72 * index));
                let is_cooperative = attributes.any(|[id, _, value]| id == COOPERATIVE && value != 0);
                let configured = Launch { function, dimensions: read(config), parameters, extra, is_cooperative };
                launch(&configured, request.stream(read(config + 32)));
            }
            Call::LaunchOnDevices if arguments[0] != 0 => {
                for at in (0..arguments[1] as u32 as usize).map(|index| arguments[0] + 56 * index) {
                    let (function, dimensions, parameters) = (read(at), read(at + 8), read(at + 48));
                    launch(&Launch { function, dimensions, parameters, extra: 0, is_cooperative: true }, read(at + 40));
                }
            }
            Call::Replay => {
                let event = Event::Replay { graph: request.word(0), context: driver::context() };
                recorder::with(|recorder| recorder.add_here(event, request.stream_at(1)));
            }
            Call::Unload | Call::EndContext => {
                functions::forget_all();
                return call == Call::Unload;
            }
            _ => return false,
        }
    }
    true
}

#[inline(always)]
unsafe fn launch(launch: &Launch, stream: u64) {
    let graph = capturing_graph(stream);
    let context = driver::context();
    // SAFETY: the driver would read the same.
    unsafe {
        functions::with_kernel(launch, |recorder, kernel| match graph {
            Some(graph) => recorder.add_here(Event::Node { kernel, graph }, stream),
            None => recorder.add_here(Event::Launch { kernel, context }, stream),
        });
    }
}

#[inline(never)]
unsafe fn after(call: Call, request: Request<'_>, began: u64) {
    let word = |position| request.word(position);
    let add = |event, stream| recorder::with(|recorder| recorder.add(event, stream)).unwrap_or(());
    // SAFETY: the driver has read or written the same.
    unsafe {
        match call {
            Call::Allocate(memory) => allocate(memory, request.result(0), word(1), 0),
            Call::AllocatePitched => allocate(Memory::Pitched, request.result(0), request.result(1) * word(3), 0),
            Call::AllocateInStream { stream } => {
                let stream = request.stream_at(stream);
                let memory = if capturing_graph(stream).is_some() { Memory::OfGraph } else { Memory::StreamOrdered };
                allocate(memory, request.result(0), word(1), stream);
            }
            Call::Adopt(memory) => allocate(memory, word(0), word(1), 0),
            Call::Import => match driver::size_of_allocation(request.result(0)) {
                Some(size) => allocate(Memory::Imported, request.result(0), size, 0),
                None => drop(recorder::with(|recorder| recorder.file.raise(LOST_ALLOCATIONS))),
            },
            Call::Free => free(word(0), 1, 0, began),
            Call::FreeInStream if capturing_graph(request.stream_at(1)).is_none() => {
                free(word(0), 1, request.stream_at(1), began);
            }
            Call::Unmap => free(word(0), word(1), 0, began),
            // The driver counts how often it was opened.
            Call::CloseImport if driver::is_gone(word(0)) => free(word(0), 1, 0, began),
            Call::EndContext => free_what_is_gone(began),
            Call::WaitForStream => add(Event::StreamWait { context: driver::context() }, request.stream_at(0)),
            Call::WaitForContext { context } => {
                let context = context.map(word).filter(|&context| context != 0).unwrap_or_else(driver::context);
                add(Event::ContextWait { context }, 0);
            }
            Call::BeginCapture { is_new_graph } => {
                CAPTURES.fetch_add(1, Relaxed);
                if let Some(graph) = driver::capturing_graph(request.stream_at(0)).filter(|_| is_new_graph) {
                    add(Event::NewGraph { graph }, 0);
                }
            }
            Call::CreateGraph => add(Event::NewGraph { graph: request.result(0) }, 0),
            Call::CloneGraph => {
                add(Event::NewGraph { graph: request.result(0) }, 0);
                add(Event::CopyGraph { to: request.result(0), from: word(1) }, 0);
            }
            Call::CopyGraph { to, from } => add(Event::CopyGraph { to: word(to), from: word(from) }, 0),
            Call::KernelNode { graph, parameters } => kernel_node(graph.map_or(0, word), request.arguments[parameters]),
            Call::AnyNode { graph, parameters } => {
                const KERNEL: u32 = 0;
                const CHILD_GRAPH: u32 = 4;
                let (graph, node) = (graph.map_or(0, word), request.arguments[parameters]);
                match read(node) {
                    KERNEL => kernel_node(graph, node + 16),
                    CHILD_GRAPH => add(Event::CopyGraph { to: graph, from: read(node + 16) }, 0),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

/// # Safety
/// A `CUDA_KERNEL_NODE_PARAMS` that the driver has accepted must lie there.
unsafe fn kernel_node(graph: u64, at: usize) {
    // SAFETY: as above. Only the longer form can lack a function, and it then has a library's kernel.
    unsafe {
        let function = Some(read(at)).filter(|&function| function != 0).unwrap_or_else(|| read(at + 56));
        let (dimensions, parameters, extra) = (read(at + 8), read(at + 40), read(at + 48));
        let launch = Launch { function, dimensions, parameters, extra, is_cooperative: false };
        functions::with_kernel(&launch, |recorder, kernel| recorder.add_here(Event::Node { kernel, graph }, 0));
    }
}

fn allocate(memory: Memory, start: u64, size: u64, stream: u64) {
    if size > 0 {
        recorder::with(|recorder| {
            let site = recorder.site();
            let entry = recorder.file.entry(Event::Allocate { memory, start, size }, stream, site);
            recorder.allocations.add(&mut recorder.file, start, entry);
        });
    }
}

/// Ends the allocations that follow one another from `start`, for at least so many bytes.
fn free(start: u64, size: u64, stream: u64, began: u64) {
    let end_all = |recorder: &mut Recorder, site: Site| {
        let mut next = Some(start);
        while let Some(at) = next.filter(|&at| at - start < size) {
            next = recorder.allocations.end(&mut recorder.file, at, began, stream, site);
        }
    };
    if start != 0 {
        recorder::with(|recorder| {
            let site = recorder.site();
            end_all(recorder, site);
        });
    }
}

/// Nothing tells which allocations were the context's, but the driver has forgotten them.
fn free_what_is_gone(began: u64) {
    let mut slot = 0;
    while let Some((found, start)) =
        recorder::with(|recorder| recorder.allocations.next(&recorder.file, slot)).flatten()
    {
        if driver::is_gone(start) {
            free(start, 1, 0, began);
        }
        slot = found + 1;
    }
}
