//! The process's program and libraries, and their symbols.

use core::iter::successors;
use core::mem::transmute;
use core::ops::Range;
use core::slice;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::dynamic::{Definition, Dynamic};
use crate::machine::weak;
use crate::system::{self, bytes, read, string};

const LOAD: u32 = 1;
const DYNAMIC: u32 = 2;
const NOTE: u32 = 4;
const UNWIND_INDEX: u32 = 0x6474_e550;
const READ_ONLY_ONCE_BOUND: u32 = 0x6474_e552;

/// `RTLD_DEFAULT` and `RTLD_NEXT`
pub const DEFAULT: usize = 0;
pub const NEXT: usize = usize::MAX;

/// How often a library may have been unloaded. What is known of code holds until it changes.
pub static UNLOADS: AtomicUsize = AtomicUsize::new(0);

#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    _offset: usize,
    address: usize,
    _physical_address: usize,
    file_size: usize,
    memory_size: usize,
    alignment: usize,
}

/// The start of `dl_phdr_info`. It is valid while the object is loaded.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Object {
    pub bias: usize,
    name: usize,
    segments: usize,
    count: u16,
    /// Of all objects, with those that are gone.
    pub loaded_so_far: usize,
}

impl Object {
    /// Goes through them in the order of their loading, while none can be unloaded.
    pub fn find_map<T>(mut visit: impl FnMut(&Self) -> Option<T>) -> Option<T> {
        type Visit<'a> = &'a mut dyn FnMut(&Object) -> bool;
        type Each = extern "C" fn(&Object, usize, &mut Visit<'_>) -> i32;
        extern "C" fn each(object: &Object, _: usize, visit: &mut Visit<'_>) -> i32 {
            visit(object).into()
        }
        let mut found = None;
        let mut visit: Visit<'_> = &mut |object| {
            found = visit(object);
            found.is_some()
        };
        let iterate = weak!("dl_iterate_phdr")?;
        // SAFETY: that is the function's type.
        unsafe { transmute::<usize, extern "C" fn(Each, &mut Visit<'_>)>(iterate)(each, &mut visit) };
        found
    }

    pub fn for_each(mut visit: impl FnMut(&Self)) {
        Self::find_map(|object| {
            visit(object);
            None::<()>
        });
    }

    /// The program's is empty.
    pub fn name(&self) -> &[u8] {
        // SAFETY: the loader keeps the name.
        if self.name == 0 { &[] } else { unsafe { string(self.name) } }
    }

    fn of_kind(&self, kind: u32) -> impl Iterator<Item = &Segment> {
        // SAFETY: the loader keeps the table.
        let all = unsafe { slice::from_raw_parts(self.segments as *const Segment, self.count.into()) };
        all.iter().filter(move |segment| segment.kind == kind)
    }

    fn start_of(&self, segment: &Segment) -> usize {
        self.bias.wrapping_add(segment.address)
    }

    pub fn range(&self) -> Range<usize> {
        let start = self.of_kind(LOAD).map(|load| self.start_of(load)).min();
        start.unwrap_or(0)..self.of_kind(LOAD).map(|load| self.start_of(load) + load.memory_size).max().unwrap_or(0)
    }

    fn segment_at(&self, address: usize) -> Option<&Segment> {
        self.of_kind(LOAD).find(|load| address.wrapping_sub(self.start_of(load)) < load.memory_size)
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segment_at(address).is_some()
    }

    pub fn is_recorder(&self) -> bool {
        self.holds(UNLOADS.as_ptr() as usize)
    }

    pub fn unwind_index(&self) -> Option<usize> {
        self.of_kind(UNWIND_INDEX).next().map(|segment| self.start_of(segment))
    }

    /// Its first segment of code that can be read.
    pub fn code(&self) -> &[u8] {
        const READ_AND_EXECUTE: u32 = 5;
        let segment = self.of_kind(LOAD).find(|load| load.flags & READ_AND_EXECUTE == READ_AND_EXECUTE);
        // SAFETY: it is mapped.
        segment.map_or(&[], |code| unsafe { bytes(self.start_of(code), code.file_size) })
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        const BUILD_ID: usize = 3;
        self.of_kind(NOTE).filter(|notes| self.holds(self.start_of(notes))).find_map(|notes| {
            // SAFETY: it is mapped.
            let mut rest = unsafe { bytes(self.start_of(notes), notes.file_size) };
            let padded = |length: usize| length.next_multiple_of(if notes.alignment == 8 { 8 } else { 4 });
            loop {
                let field = |index: usize| Some(u32::from_le_bytes(*rest.get(4 * index..)?.first_chunk()?) as usize);
                let (start, size) = (padded(12 + field(0)?), field(1)?);
                if field(2)? == BUILD_ID && rest.get(12..16)? == b"GNU\0" {
                    return rest.get(start..start + size);
                }
                rest = rest.get(padded(start + size)..)?;
            }
        })
    }

    pub fn dynamic(&self) -> Option<Dynamic> {
        // SAFETY: the object is loaded.
        self.of_kind(DYNAMIC).next().map(|segment| unsafe { Dynamic::new(self.bias, self.start_of(segment)) })
    }

    pub fn definition(&self, name: &[u8]) -> Option<Definition> {
        self.dynamic()?.definition(name)
    }

    pub fn symbol(&self, name: &[u8]) -> Option<usize> {
        Some(self.definition(name)?.address)
    }

    /// Changes a word that the loader has filled in, and may have made read-only since.
    ///
    /// # Safety
    /// The loader must be done with the object, and the value must be right for that word.
    pub unsafe fn write(&self, slot: usize, value: usize) -> Option<()> {
        const WRITABLE: u32 = 2;
        self.segment_at(slot).filter(|load| load.flags & WRITABLE != 0 && slot.is_multiple_of(8))?;
        let get_page_size = weak!("getpagesize")?;
        // SAFETY: that is its type.
        let page_size = unsafe { transmute::<usize, extern "C" fn() -> u32>(get_page_size) }() as usize;
        let page = |address: usize| address & !(page_size - 1);
        let is_protected = self
            .of_kind(READ_ONLY_ONCE_BOUND)
            .any(|part| (page(self.start_of(part))..page(self.start_of(part) + part.memory_size)).contains(&slot));
        // SAFETY: as above.
        unsafe {
            if is_protected {
                system::protect(page(slot), page_size, true)?;
            }
            (slot as *mut usize).write_volatile(value);
            if is_protected { system::protect(page(slot), page_size, false) } else { Some(()) }
        }
    }
}

/// The function that ours hides. It may be in a library that was opened for one caller alone.
pub fn next_definition(name: &[u8]) -> Option<usize> {
    let mut is_later = false;
    Object::find_map(|object| {
        let found = if is_later { object.definition(name) } else { None };
        is_later |= object.is_recorder();
        found.filter(|it| !it.is_variable).map(|it| it.address)
    })
}

/// The same for a function of the C library. It calls nothing, since a sanitizer asks before it can be called itself.
pub fn next_of_loader(name: &[u8]) -> Option<usize> {
    let (of_glibc, of_musl) = (weak!("_r_debug"), weak!("_dl_debug_addr"));
    // SAFETY: these are the loader's records for debuggers, and the C library precedes all that can be unloaded.
    unsafe {
        let first = read::<usize>(of_glibc.or_else(|| Some(read(of_musl?)))? + 8);
        let maps = successors(Some(first), |&map| Some(read(map + 24)).filter(|&next| next != 0));
        let defined = maps.filter_map(|map| Some(Dynamic::new(read(map), read(map + 16)).definition(name)?.address));
        defined.skip_while(|&address| !is_own_code(address)).nth(1)
    }
}

/// Whether the recorder's code lies there. Its data follows its code.
pub fn is_own_code(address: usize) -> bool {
    unsafe extern "C" {
        static __ehdr_start: u8;
    }
    (&raw const __ehdr_start as usize..UNLOADS.as_ptr() as usize).contains(&address)
}

/// A function that is looked for when it is first needed, and again after an unloading.
pub struct Import {
    name: &'static str,
    address: AtomicUsize,
    /// One more than `UNLOADS` was then.
    found_at: AtomicUsize,
}

impl Import {
    pub const fn new(name: &'static str) -> Self {
        Self { name, address: AtomicUsize::new(0), found_at: AtomicUsize::new(0) }
    }

    pub fn name(&self) -> &'static [u8] {
        self.name.as_bytes()
    }

    #[inline]
    pub fn address(&self) -> Option<usize> {
        let now = UNLOADS.load(Relaxed) + 1;
        if self.found_at.load(Acquire) != now {
            self.address.store(next_definition(self.name())?, Relaxed);
            self.found_at.store(now, Release);
        }
        Some(self.address.load(Relaxed))
    }
}
