//! Mapped files that another process may shorten. Reading past the new end raises SIGBUS, which would end us.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{io, mem, ptr};

use memmap2::Mmap;

/// Once it is torn it reads as zeros, so whatever was made from it must be thrown away.
pub struct Mapping(Mmap);

struct Entry {
    size: usize,
    file: (u64, u64),
    is_torn: bool,
}

/// By address. No mapped byte is read while this is locked, so the handler of a fault can lock it too.
static MAPPINGS: Mutex<BTreeMap<usize, Entry>> = Mutex::new(BTreeMap::new());
static TEARS: AtomicU64 = AtomicU64::new(0);
static PREVIOUS_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

fn mappings() -> MutexGuard<'static, BTreeMap<usize, Entry>> {
    MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// How many mappings have been torn since the process started.
pub fn tears() -> u64 {
    TEARS.load(Ordering::Relaxed)
}

/// Whether a mapping of this file is torn.
pub fn is_torn(path: &Path) -> bool {
    let has_torn_mapping = |file| mappings().values().any(|entry| entry.is_torn && entry.file == file);
    tears() > 0 && path.metadata().is_ok_and(|file| has_torn_mapping(identity(&file)))
}

#[allow(unsafe_code)]
impl Mapping {
    pub fn new(file: &File) -> io::Result<Self> {
        PREVIOUS_HANDLER.get_or_init(install_handler);
        let identity = identity(&file.metadata()?);
        // SAFETY: the mapping is read-only, and its bytes are untrusted input whatever they turn into.
        let map = unsafe { Mmap::map(file)? };
        mappings().insert(map.as_ptr().addr(), Entry { size: map.len(), file: identity, is_torn: false });
        Ok(Self(map))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Lets its pages leave this process's memory until they are next read.
    pub fn release(&self) {
        // SAFETY: the mapping is of a file and is never written, so its pages read back the same.
        drop(unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) });
    }

    /// `path` is where the file was opened. The rest of its new last page reads as zeros with no fault.
    pub fn has_shrunk(&self, path: &Path) -> bool {
        let now = path.metadata().ok();
        mappings().get(&self.0.as_ptr().addr()).is_some_and(|entry| {
            entry.is_torn || now.is_some_and(|now| identity(&now) == entry.file && now.len() < entry.size as u64)
        })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        mappings().remove(&self.0.as_ptr().addr());
    }
}

#[allow(unsafe_code)]
fn install_handler() -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that SA_SIGINFO asks for.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = (mem::zeroed(), mem::zeroed());
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &action, &mut previous);
        previous
    }
}

#[allow(unsafe_code)]
extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid record, which has an address if it is that of a fault.
    let address = unsafe { ((*info).si_code == libc::BUS_ADRERR).then(|| (*info).si_addr().addr()) };
    if address.is_some_and(replace_with_zeros) {
        return;
    }
    // SAFETY: the handler is the one that was there. It gets a fault when the instruction runs again.
    unsafe {
        libc::sigaction(signal, PREVIOUS_HANDLER.get().unwrap_or(&mem::zeroed()), ptr::null_mut());
        if (*info).si_code <= 0 {
            libc::raise(signal);
        }
    }
}

/// Returns false if the address is in none of our mappings.
#[allow(unsafe_code)]
fn replace_with_zeros(address: usize) -> bool {
    let mut mappings = mappings();
    let last_before = mappings.range_mut(..=address).next_back();
    let Some((&start, entry)) = last_before.filter(|(start, entry)| address - **start < entry.size) else {
        return false;
    };
    entry.is_torn = true;
    TEARS.fetch_add(1, Ordering::Relaxed);
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the pages are the end of a live mapping of ours, and stay readable until it is unmapped.
    unsafe {
        let page = address - address % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::mmap(page as *mut _, start + entry.size - page, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED
    }
}
