//! Stands between a program and the driver, however it finds a function: by linking, `dlsym` or `cuGetProcAddress`.

use core::arch::naked_asm;
use core::mem::transmute;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::calls::{self, Arguments, Request};
use crate::driver::{SUCCESS, Status};
use crate::entry_points::Call::{self, *};
use crate::entry_points::entry_points;
use crate::format::Memory;
use crate::machine::{self, jump, jump_to_chosen};
use crate::objects::{DEFAULT, Import, NEXT, Object, UNLOADS, is_own_code, next_definition, next_of_loader};
use crate::rebind::{self, Exports};
use crate::system::{read, string};

const NOT_FOUND: Status = 500;
/// A flag of `cuGetProcAddress`, and the version that brought such streams.
const PER_THREAD: usize = 2;
const PER_THREAD_SINCE: usize = 7000;

type Narrow = extern "C" fn(usize, usize, usize, usize, usize, usize) -> Status;
#[rustfmt::skip]
type Wide = extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize) -> Status;

struct EntryPoint {
    import: Import,
    since: usize,
    call: Call,
    is_wide: bool,
    is_per_thread: bool,
}

/// Defines a function that hands its arguments to `$target`.
macro_rules! wrapper {
    (narrow $name:ident $([$($generics:tt)*])? => $target:expr) => {
        extern "C" fn $name$(<$($generics)*>)?(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> Status {
            $target(&[a, b, c, d, e, f, 0, 0, 0, 0, 0, 0, 0, 0])
        }
    };
    (wide $name:ident $([$($generics:tt)*])? => $target:expr) => {
        extern "C" fn $name$(<$($generics)*>)?(
            a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize,
            h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, n: usize,
        ) -> Status {
            $target(&[a, b, c, d, e, f, g, h, i, j, k, l, m, n])
        }
    };
}

macro_rules! export {
    (@one $width:ident $name:ident, $since:literal, $call:expr, $is_per_thread:literal) => {{
        static ROW: EntryPoint = EntryPoint {
            import: Import::new(stringify!($name)),
            since: $since,
            call: $call,
            is_wide: matches!(stringify!($width).as_bytes(), b"wide"),
            is_per_thread: $is_per_thread,
        };
        wrapper!($width forward => |arguments| ROW.call_next(arguments));
        /// The loader complains if a program has a variable of this name, and this is larger.
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        extern "C" fn $name() {
            naked_asm!(jump!(), sym forward)
        }
        &ROW
    }};
    ($($width:ident $name:ident $($per_thread:ident)?, $since:literal, $call:expr;)*) => {
        static ENTRY_POINTS: &[&EntryPoint] = &[
            $(export!(@one $width $name, $since, $call, false), $(export!(@one $width $per_thread, $since, $call, true),)?)*
        ];
    };
}

entry_points!(export);

impl EntryPoint {
    fn named(name: &[u8]) -> Option<usize> {
        name.starts_with(b"cu").then(|| ENTRY_POINTS.iter().position(|row| row.import.name() == name))?
    }

    /// `cuMemAlloc` for `cuMemAlloc_v2`.
    fn family(&self) -> &[u8] {
        self.import.name().split(|&byte| byte == b'_').next().unwrap_or_default()
    }

    fn call_next(&self, arguments: &Arguments) -> Status {
        self.import.address().map_or(NOT_FOUND, |real| self.call(real, arguments))
    }

    #[inline(never)]
    fn call(&self, real: usize, arguments: &Arguments) -> Status {
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = *arguments;
        // SAFETY: the function is this entry point, and ignores the arguments that it does not have.
        let proceed = || unsafe {
            match self.is_wide {
                true => transmute::<usize, Wide>(real)(a, b, c, d, e, f, g, h, i, j, k, l, m, n),
                false => transmute::<usize, Narrow>(real)(a, b, c, d, e, f),
            }
        };
        if self.call != GetProcAddress {
            // SAFETY: the arguments are this entry point's.
            return unsafe { calls::record(self.call, Request::new(arguments, self.is_per_thread), &proceed) };
        }
        let status = proceed();
        if status == SUCCESS {
            // SAFETY: the driver has read the name and written the address.
            unsafe { wrap_answer(transmute::<usize, Narrow>(real), a, b, d) };
        }
        status
    }
}

/// A later version of a function may take other arguments. So the answer is wrapped only if it is also that for a known one.
///
/// # Safety
/// These must be the arguments of a call that has succeeded.
unsafe fn wrap_answer(get_proc_address: Narrow, name: usize, answer: usize, flags: usize) {
    // SAFETY: as above.
    let (family, real) = unsafe { (string(name), read::<usize>(answer)) };
    let is_it = |&index: &usize| {
        let (row, mut known) = (ENTRY_POINTS[index], 0);
        row.family() == family
            && (!row.is_per_thread || flags & PER_THREAD != 0)
            && get_proc_address(name, &raw mut known as usize, row.since.max(PER_THREAD_SINCE), flags, 0, 0) == SUCCESS
            && known == real
    };
    // A per-thread form follows its plain one.
    if let Some(index) = (0..ENTRY_POINTS.len()).rfind(is_it) {
        // SAFETY: as above.
        unsafe { (answer as *mut usize).write_unaligned(wrapped(index, real)) };
    }
}

/// Each holds a function's address, with its row above `ROW_SHIFT`.
static NARROW_SLOTS: [AtomicUsize; NARROW.len()] = [const { AtomicUsize::new(0) }; NARROW.len()];
static WIDE_SLOTS: [AtomicUsize; WIDE.len()] = [const { AtomicUsize::new(0) }; WIDE.len()];
const ROW_SHIFT: u32 = 56;

fn call_slot(slot: &AtomicUsize, arguments: &Arguments) -> Status {
    let held = slot.load(Acquire);
    ENTRY_POINTS[held >> ROW_SHIFT].call(held & ((1 << ROW_SHIFT) - 1), arguments)
}

wrapper!(narrow narrow_slot[const SLOT: usize] => |arguments| call_slot(&NARROW_SLOTS[SLOT], arguments));
wrapper!(wide wide_slot[const SLOT: usize] => |arguments| call_slot(&WIDE_SLOTS[SLOT], arguments));

macro_rules! slots {
    ($function:ident: $($row:literal)*) => {
        [$(
            $function::<{ 8 * $row }>, $function::<{ 8 * $row + 1 }>, $function::<{ 8 * $row + 2 }>,
            $function::<{ 8 * $row + 3 }>, $function::<{ 8 * $row + 4 }>, $function::<{ 8 * $row + 5 }>,
            $function::<{ 8 * $row + 6 }>, $function::<{ 8 * $row + 7 }>,
        )*]
    };
}

#[allow(clippy::erasing_op, clippy::identity_op)]
const NARROW: [Narrow; 192] = slots!(narrow_slot: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
#[allow(clippy::erasing_op, clippy::identity_op)]
const WIDE: [Wide; 24] = slots!(wide_slot: 0 1 2);

/// A function that records and calls `real`. Several libraries may define an entry point, so each answer has its own.
fn wrapped(row: usize, real: usize) -> usize {
    let wanted = real | row << ROW_SHIFT;
    let take = |slots: &[AtomicUsize]| {
        let is_ours =
            |slot: &AtomicUsize| slot.compare_exchange(0, wanted, Release, Relaxed).err().unwrap_or(wanted) == wanted;
        slots.iter().position(is_ours)
    };
    let slot = match ENTRY_POINTS[row].is_wide {
        _ if real == 0 || is_own_code(real) => None,
        true => take(&WIDE_SLOTS).map(|slot| WIDE[slot] as usize),
        false => take(&NARROW_SLOTS).map(|slot| NARROW[slot] as usize),
    };
    slot.unwrap_or(real)
}

fn of_loader(cache: &AtomicUsize, name: &[u8]) -> usize {
    if cache.load(Relaxed) == 0 {
        cache.store(next_of_loader(name).unwrap_or_else(|| machine::trap()), Relaxed);
    }
    cache.load(Relaxed)
}

fn real_dlsym() -> usize {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    of_loader(&ADDRESS, b"dlsym")
}

/// The real one goes by its return address, so it is reached by a jump.
#[unsafe(no_mangle)]
#[unsafe(naked)]
extern "C" fn dlsym(handle: usize, name: usize) -> usize {
    naked_asm!(jump_to_chosen!(), sym choose_dlsym)
}

extern "C" fn choose_dlsym(handle: usize, name: usize) -> usize {
    // SAFETY: it is the argument of `dlsym`.
    let is_wrapped = handle != NEXT && name != 0 && EntryPoint::named(unsafe { string(name) }).is_some();
    // A library that has been opened is next asked for a symbol. Sanitizers and allocators ask without a handle as they start.
    if is_wrapped || handle != NEXT && handle != DEFAULT {
        rebind_new_objects();
    }
    if is_wrapped { wrapping_dlsym as *const () as usize } else { real_dlsym() }
}

extern "C" fn wrapping_dlsym(handle: usize, name: usize) -> usize {
    // SAFETY: these are the arguments and the type of `dlsym`.
    let (dlsym, text) =
        unsafe { (transmute::<usize, extern "C" fn(usize, usize) -> usize>(real_dlsym()), string(name)) };
    let found = dlsym(handle, name);
    if !is_own_code(found) {
        return wrapped_by_name(text, found);
    }
    // A program that asks whether the driver is loaded must not take us for it. This also sets `dlerror`.
    match core::hint::black_box(dlsym(NEXT, name)) {
        // The caller's own dependencies count too, and we cannot ask in its place. Asking again clears `dlerror`.
        0 if handle == DEFAULT && next_definition(text).is_some() => dlsym(handle, name),
        global => wrapped_by_name(text, global),
    }
}

/// A variable may have the name too.
fn wrapped_by_name(name: &[u8], address: usize) -> usize {
    let variable =
        Object::find_map(|object| object.definition(name).filter(|it| it.is_variable && it.address == address));
    EntryPoint::named(name).filter(|_| variable.is_none()).map_or(address, |row| wrapped(row, address))
}

extern "C" fn rebind_new_objects() {
    rebind::new_objects(&Exports { has: |name| EntryPoint::named(name).is_some(), wrap: wrapped_by_name });
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = rebind_new_objects;

#[unsafe(no_mangle)]
extern "C" fn dlclose(handle: usize) -> i32 {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    // SAFETY: that is its type.
    let result = unsafe { transmute::<usize, extern "C" fn(usize) -> i32>(of_loader(&ADDRESS, b"dlclose"))(handle) };
    UNLOADS.fetch_add(1, Relaxed);
    result
}
