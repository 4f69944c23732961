//! The process's one recorder, and its lock.

use core::cell::Cell;
use core::hint::spin_loop;
use core::mem::transmute;
use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use crate::allocations::Allocations;
use crate::file::RecordFile;
use crate::format::{self, Event, Site};
use crate::machine::{self, weak};
use crate::python::Python;
use crate::store::Store;
use crate::system::{self, Advice};
use crate::unwind::Unwinder;

const UNOPENED: usize = 0;
const UNAVAILABLE: usize = 1;
/// After so many tries, the thread that has the lock is probably not running.
const SPINS: usize = 1 << 10;

const HUGE_PAGE: usize = 2 << 20;
const MAPPED: usize = format::SIZE + HUGE_PAGE;

static RECORDER: AtomicUsize = AtomicUsize::new(UNOPENED);
static IS_LOCKED: AtomicBool = AtomicBool::new(false);

/// It lies in a mapping of its own, and all zeros is its state at the start.
pub struct Recorder {
    pub file: RecordFile,
    pub store: Store,
    pub allocations: Allocations,
    unwinder: Unwinder,
    python: Python,
}

struct Thread {
    id: Cell<u32>,
    /// A signal's handler that calls the driver must not wait for the call that it has interrupted.
    is_recording: AtomicBool,
    /// The part of its stack that is known to be mapped.
    stack: Cell<Range<usize>>,
}

fn this_thread() -> &'static Thread {
    const { assert!(size_of::<Thread>() <= machine::THREAD_BYTES) };
    // SAFETY: it starts as zeros, and only this thread has it.
    unsafe { &*(machine::this_thread() as *const Thread) }
}

/// It is `None` where nothing can be recorded.
#[inline(always)]
pub fn with<T>(work: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let thread = this_thread();
    if RECORDER.load(Relaxed) == UNAVAILABLE || thread.is_recording.load(Relaxed) {
        return None;
    }
    thread.is_recording.store(true, Relaxed);
    core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
    if RECORDER.load(Relaxed) == UNOPENED {
        watch_forks();
    }
    if IS_LOCKED.swap(true, Acquire) {
        wait_for_lock();
    }
    if RECORDER.load(Relaxed) == UNOPENED {
        RECORDER.store(open().unwrap_or(UNAVAILABLE), Relaxed);
    }
    let address = Some(RECORDER.load(Relaxed)).filter(|&address| address != UNAVAILABLE);
    // SAFETY: we have the lock.
    let result = address.map(|address| work(unsafe { &mut *(address as *mut Recorder) }));
    IS_LOCKED.store(false, Release);
    thread.is_recording.store(false, Release);
    result
}

#[cold]
fn wait_for_lock() {
    let mut tries = 0;
    while IS_LOCKED.load(Relaxed) || IS_LOCKED.swap(true, Acquire) {
        tries += 1;
        if tries < SPINS { spin_loop() } else { system::pause() }
    }
}

/// Only glibc has this function, and the driver works with no other C library.
#[cold]
fn watch_forks() {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    match weak!("__register_atfork") {
        None => RECORDER.store(UNAVAILABLE, Relaxed),
        Some(_) if IS_WATCHING.load(Acquire) => {}
        Some(register) => {
            // SAFETY: that is its type. It does no harm that two threads may both come here.
            unsafe {
                transmute::<usize, extern "C" fn(usize, usize, extern "C" fn(), usize)>(register)(0, 0, in_child, 0)
            };
            IS_WATCHING.store(true, Release);
        }
    }
}

/// A child gets a record of its own, if it ever calls the driver.
extern "C" fn in_child() {
    let (address, thread) = (RECORDER.swap(UNOPENED, Relaxed), this_thread());
    if address > UNAVAILABLE && !thread.is_recording.load(Relaxed) {
        // SAFETY: the child has no other thread, and this one is not using it.
        unsafe { system::unmap(address - format::SIZE, MAPPED) };
    }
    IS_LOCKED.store(false, Release);
    thread.id.set(0);
}

/// The record is followed by the recorder, in one huge page. A launch touches it all over, and each miss of the TLB shows.
#[cold]
fn open() -> Option<usize> {
    const { assert!(size_of::<Recorder>() <= HUGE_PAGE) };
    let (first, reserved) = (system::map(MAPPED + HUGE_PAGE)?, MAPPED + HUGE_PAGE);
    let address = (first + format::SIZE).next_multiple_of(HUGE_PAGE);
    let (start, end) = (address - format::SIZE, address + HUGE_PAGE);
    system::advise(address, HUGE_PAGE, Advice::HugePages);
    // SAFETY: the memory is ours, and zeros are a valid recorder.
    unsafe {
        system::unmap(first, start - first);
        system::unmap(end, first + reserved - end);
        let recorder = &mut *(address as *mut Recorder);
        let Some(file) = RecordFile::create(&mut recorder.unwinder.code.path, start) else {
            system::unmap(start, MAPPED);
            return None;
        };
        recorder.file = file;
    }
    Some(address)
}

impl Recorder {
    fn thread_id() -> u32 {
        let id = &this_thread().id;
        if id.get() == 0 {
            id.set(system::thread_id());
        }
        id.get()
    }

    /// The calling thread and its stacks.
    #[inline(always)]
    pub fn site(&mut self) -> Site {
        let (thread, registers) = (this_thread(), machine::registers());
        let mut readable = thread.stack.take();
        loop {
            let (python, interpreter) = self.python.stack(&mut self.file, &mut self.store);
            let node = self.unwinder.walk(registers, &mut readable, interpreter);
            if !(self.unwinder.code.take_new_object() && self.python.look_for_interpreter(&mut self.file)) {
                thread.stack.set(readable);
                let native = self.unwinder.stack(node, &mut self.file, &mut self.store);
                return Site { thread: Self::thread_id(), native, python };
            }
        }
    }

    #[inline(always)]
    pub fn add_here(&mut self, event: Event, stream: u64) {
        let site = self.site();
        self.file.add(event, stream, site);
    }

    /// For an event whose stack no report shows.
    pub fn add(&mut self, event: Event, stream: u64) {
        self.file.add(event, stream, Site { thread: Self::thread_id(), ..Site::default() });
    }
}
