//! What a C library would give. The process's own may be another, or be a sanitizer's that is not yet ready.

use core::arch::global_asm;
use core::{ptr, slice};

use crate::machine::{self, Syscall};

pub const PATH_BYTES: usize = 4096;
const READ_WRITE: usize = 3;
const WORKING_FOLDER: usize = -100_isize as usize;
const CLOSE_ON_EXEC: usize = 0o2_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Errno(usize);

impl Errno {
    pub const EXISTS: Self = Self(17);
    const INTERRUPTED: Self = Self(4);
    const BAD_ADDRESS: Self = Self(14);
    const UNSUPPORTED: Self = Self(95);
}

/// # Safety
/// The call must touch only memory that it may.
unsafe fn call<const N: usize>(number: Syscall, given: [usize; N]) -> Result<usize, Errno> {
    let arguments = core::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
    loop {
        // SAFETY: as above.
        match unsafe { machine::syscall(number, arguments) } {
            result if result == -(Errno::INTERRUPTED.0 as isize) && !matches!(number, Syscall::Close) => {}
            result @ -4095..0 => return Err(Errno(-result as usize)),
            result => return Ok(result as usize),
        }
    }
}

/// # Safety
/// A `T` must lie there.
#[inline(always)]
pub unsafe fn read<T>(address: usize) -> T {
    // SAFETY: as above.
    unsafe { (address as *const T).read_unaligned() }
}

/// # Safety
/// So many bytes must lie there, for as long as they are used.
#[inline(always)]
pub unsafe fn bytes<'a>(address: usize, length: usize) -> &'a [u8] {
    // SAFETY: as above.
    unsafe { slice::from_raw_parts(address as *const u8, length) }
}

/// # Safety
/// A C string must lie there, for as long as it is used.
pub unsafe fn string<'a>(address: usize) -> &'a [u8] {
    // SAFETY: as above. A volatile read keeps the loop from becoming a call of `strlen`.
    unsafe { bytes(address, (0..).take_while(|index| ((address + index) as *const u8).read_volatile() != 0).count()) }
}

pub fn process_id() -> u32 {
    // SAFETY: it touches no memory.
    unsafe { call(Syscall::Getpid, []) }.unwrap_or(0) as u32
}

pub fn thread_id() -> u32 {
    // SAFETY: it touches no memory.
    unsafe { call(Syscall::Gettid, []) }.unwrap_or(0) as u32
}

pub fn pause() {
    // SAFETY: it reads the array.
    let _ = unsafe { call(Syscall::Nanosleep, [[0_usize, 1000].as_ptr() as usize]) };
}

/// The kernel reads the new signal mask before it finds that the operation is none.
pub fn is_readable(address: usize) -> bool {
    // SAFETY: the call always fails.
    unsafe { call(Syscall::Sigprocmask, [usize::MAX, address, 0, 8]) != Err(Errno::BAD_ADDRESS) }
}

/// Writing past it would kill the process.
pub fn file_size_limit() -> usize {
    const FILE_SIZE: usize = 1;
    let mut limits = [usize::MAX; 2];
    // SAFETY: it writes the array.
    let _ = unsafe { call(Syscall::Prlimit, [0, FILE_SIZE, 0, limits.as_mut_ptr() as usize]) };
    limits[0]
}

/// Zeros, which go into no core.
pub fn map(size: usize) -> Option<usize> {
    const PRIVATE_ZEROS: usize = 0x22;
    // SAFETY: the kernel chooses an address that is free.
    let start = unsafe { call(Syscall::Mmap, [0, size, READ_WRITE, PRIVATE_ZEROS, usize::MAX, 0]) }.ok()?;
    advise(start, size, Advice::DoNotDump);
    Some(start)
}

pub enum Advice {
    HugePages = 14,
    DoNotDump = 16,
}

pub fn advise(start: usize, size: usize, advice: Advice) {
    // SAFETY: neither changes what the memory holds.
    let _ = unsafe { call(Syscall::Madvise, [start, size, advice as usize]) };
}

/// # Safety
/// Nothing may use it again.
pub unsafe fn unmap(start: usize, size: usize) {
    // SAFETY: as above.
    let _ = unsafe { call(Syscall::Munmap, [start, size]) };
}

/// # Safety
/// Nothing may write to what is made read-only.
pub unsafe fn protect(start: usize, size: usize, is_writable: bool) -> Option<()> {
    const READ: usize = 1;
    // SAFETY: as above.
    unsafe { call(Syscall::Mprotect, [start, size, if is_writable { READ_WRITE } else { READ }]) }.ok().map(drop)
}

/// What does not fit is left off.
pub struct Path<const N: usize = PATH_BYTES> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> Path<N> {
    pub fn new() -> Self {
        Self { bytes: [0; N], length: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn set(&mut self, start: &[u8]) -> &mut Self {
        self.length = 0;
        self.push(start)
    }

    pub fn push(&mut self, more: &[u8]) -> &mut Self {
        let end = (self.length + more.len()).min(N - 1);
        self.bytes[self.length..end].copy_from_slice(&more[..end - self.length]);
        (self.bytes[end], self.length) = (0, end);
        self
    }

    pub fn push_number(&mut self, number: usize) -> &mut Self {
        if number >= 10 {
            self.push_number(number / 10);
        }
        self.push(&[b'0' + (number % 10) as u8])
    }

    pub fn address(&self) -> usize {
        self.bytes.as_ptr() as usize
    }

    pub fn find(&self) -> Option<File> {
        const PATH_ONLY: usize = 0o10_000_000;
        // SAFETY: the path ends in a zero.
        unsafe { call(Syscall::Openat, [WORKING_FOLDER, self.address(), PATH_ONLY | CLOSE_ON_EXEC]) }.ok().map(File)
    }

    /// Makes it absolute and free of links, as a core's paths are.
    pub fn resolve(&mut self) {
        let Some(file) = self.find() else { return };
        let mut link = Path::<32>::new();
        link.push(b"/proc/self/fd/").push_number(file.0);
        let arguments = [WORKING_FOLDER, link.address(), self.bytes.as_mut_ptr() as usize, N - 1];
        // SAFETY: it writes within the buffer.
        if let Ok(length) = unsafe { call(Syscall::Readlinkat, arguments) } {
            (self.bytes[length], self.length) = (0, length);
        }
    }

    pub fn remove(&self) {
        // SAFETY: the path ends in a zero.
        let _ = unsafe { call(Syscall::Unlinkat, [WORKING_FOLDER, self.address(), 0]) };
    }
}

pub struct File(usize);

impl File {
    /// It is as private as a core.
    pub fn create(path: &Path) -> Result<Self, Errno> {
        const NEW_FOR_WRITING: usize = 0o302;
        // SAFETY: the path ends in a zero.
        unsafe { call(Syscall::Openat, [WORKING_FOLDER, path.address(), NEW_FOR_WRITING | CLOSE_ON_EXEC, 0o600]) }
            .map(Self)
    }

    /// The lock lasts as long as a mapping of the file does.
    pub fn lock(&self) {
        const EXCLUSIVE_AT_ONCE: usize = 6;
        // SAFETY: it touches no memory.
        let _ = unsafe { call(Syscall::Flock, [self.0, EXCLUSIVE_AT_ONCE]) };
    }

    /// # Safety
    /// The memory that is there must be of no other use.
    pub unsafe fn map_at(&self, start: usize, size: usize) -> Option<()> {
        const SHARED_AND_FIXED: usize = 0x11;
        // SAFETY: as above.
        unsafe { call(Syscall::Mmap, [start, size, READ_WRITE, SHARED_AND_FIXED, self.0, 0]) }.ok()?;
        advise(start, size, Advice::DoNotDump);
        Some(())
    }

    /// Takes its space now, since writing to a mapping of a full disk would kill the process.
    pub fn reserve(&self, size: usize) -> Option<()> {
        const SET_FLAGS: usize = 0x4008_6602;
        const NO_COPY_ON_WRITE: usize = 0x80_0000;
        const GET_FLAGS: usize = 0x8008_6601;
        let mut flags = 0_usize;
        // SAFETY: these touch only `flags`. Without that flag, Btrfs would need new space for each change.
        let reserved = unsafe {
            if call(Syscall::Ioctl, [self.0, GET_FLAGS, &raw mut flags as usize]).is_ok() {
                flags |= NO_COPY_ON_WRITE;
                let _ = call(Syscall::Ioctl, [self.0, SET_FLAGS, &raw const flags as usize]);
            }
            call(Syscall::Fallocate, [self.0, 0, 0, size])
        };
        if reserved != Err(Errno::UNSUPPORTED) {
            return reserved.ok().map(drop);
        }
        let zeros = map(size)?;
        // SAFETY: it reads the mapping, which is then of no more use.
        unsafe {
            let written = call(Syscall::Pwrite, [self.0, zeros, size, 0]);
            unmap(zeros, size);
            (written == Ok(size)).then_some(())
        }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        let _ = unsafe { call(Syscall::Close, [self.0]) };
    }
}

/// Gives the compiler a function that it calls by itself, and hides it from the process.
macro_rules! provide {
    ($name:literal, $function:path) => {
        global_asm!(
            ".pushsection .text",
            ".balign 4",
            concat!(".globl ", $name, "; .hidden ", $name, "; ", $name, ":"),
            machine::jump!(),
            ".popsection",
            sym $function,
        );
    };
}

provide!("memcpy", copy);
provide!("memset", fill);
provide!("memcmp", compare);
provide!("bcmp", compare);
provide!("rust_eh_personality", machine::trap);
provide!("getauxval", no_features);
provide!("__getauxval", no_features);

/// On AArch64, atomic operations ask whether they may use newer instructions.
extern "C" fn no_features() -> usize {
    0
}

// The accesses are volatile, or these loops would become calls of themselves.

unsafe extern "C" fn copy(to: *mut u8, from: *const u8, length: usize) -> *mut u8 {
    // SAFETY: as for `memcpy`.
    (0..length).for_each(|index| unsafe { ptr::write_volatile(to.add(index), *from.add(index)) });
    to
}

unsafe extern "C" fn fill(to: *mut u8, byte: i32, length: usize) -> *mut u8 {
    // SAFETY: as for `memset`.
    (0..length).for_each(|index| unsafe { ptr::write_volatile(to.add(index), byte as u8) });
    to
}

unsafe extern "C" fn compare(first: *const u8, second: *const u8, length: usize) -> i32 {
    // SAFETY: as for `memcmp`.
    let difference = |index| unsafe { i32::from(first.add(index).read_volatile()) - i32::from(*second.add(index)) };
    (0..length).map(difference).find(|&difference| difference != 0).unwrap_or(0)
}
