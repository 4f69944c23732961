//! Parallel work whose result does not depend on the number of threads.
//!
//! A work-stealing pool will not do: lazy tables are filled in parallel, and a worker that waits
//! inside one could steal a job that needs the same table.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError, mpsc};
use std::{mem, panic, thread};

pub const STACK_SIZE: usize = 32 << 20;

pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Maps `items` in order, on up to `jobs` threads.
pub fn map<'a, T: Sync, R: Send>(jobs: usize, items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let results = Mutex::new(Vec::with_capacity(items.len()));
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let result = work(item);
            results.lock().unwrap_or_else(PoisonError::into_inner).push((index, result));
        }
    };
    thread::scope(|scope| {
        for _ in 1..jobs.min(items.len()) {
            // If no thread can be had, this one does all the work.
            drop(thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, worker));
        }
        worker();
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

/// Fills buffers until `fill` returns false, while another thread uses them in their order. The first error ends both.
pub fn relay<T: Default + Send, E: Send>(
    mut fill: impl FnMut(&mut T) -> Result<bool, E>,
    consume: impl FnMut(&T) -> Result<(), E> + Send,
) -> Result<(), E> {
    const BUFFERS: usize = 16;
    let consume = Mutex::new(consume);
    let consume = |buffer: &T| consume.lock().unwrap_or_else(PoisonError::into_inner)(buffer);
    thread::scope(|scope| {
        let ((send_full, full), (send_used, used)) = (mpsc::sync_channel(BUFFERS), mpsc::channel());
        let work =
            move || full.into_iter().try_for_each(|buffer| consume(&buffer).map(|()| drop(send_used.send(buffer))));
        let consumer = thread::Builder::new().spawn_scoped(scope, work);
        let mut buffer = T::default();
        while fill(&mut buffer)? {
            if consumer.is_err() {
                consume(&buffer)?;
            } else if send_full.send(mem::replace(&mut buffer, used.try_recv().unwrap_or_default())).is_err() {
                break;
            }
        }
        drop(send_full);
        consumer.map_or(Ok(()), |consumer| consumer.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
    })
}

/// The result for the earliest item that has one. Items after it are mostly not looked at.
pub fn find_first<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> Option<R> + Sync) -> Option<R> {
    items.chunks(16 * cores()).find_map(|chunk| {
        let jobs = if chunk.len() < 4 { 1 } else { cores() };
        map(jobs, chunk, &work).into_iter().flatten().next()
    })
}
