//! Gives back the names that the recorder's functions have taken from others than the driver.
//!
//! A preloaded function hides every other symbol of its name: a library's variable for the driver's function, a plugin's
//! own stub, and the lack of a weak symbol. So the references to such a name are bound as they would have been without it.

use core::mem::transmute;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::dynamic::Reference;
use crate::machine::{COPY, JUMP_SLOT};
use crate::objects::{DEFAULT, NEXT, Object, is_own_code, next_definition};
use crate::system::{Path, read, string};

/// `RTLD_LAZY | RTLD_NOLOAD`
const IF_LOADED: usize = 5;

/// How many objects had ever been loaded at the last look.
static SEEN: AtomicUsize = AtomicUsize::new(0);

/// What the recorder knows of the names that it exports.
pub struct Exports {
    pub has: fn(&[u8]) -> bool,
    /// A function that records and calls the one at this address. It leaves a variable as it is.
    pub wrap: fn(&[u8], usize) -> usize,
}

/// Looks at the objects that have been loaded since the last call.
pub fn new_objects(exports: &Exports) {
    let loaded = Object::find_map(|object| Some(object.loaded_so_far)).unwrap_or(0);
    let seen = SEEN.fetch_max(loaded, Relaxed);
    if loaded > seen {
        last_objects(loaded - seen, seen == 0, exports);
    }
}

#[inline(never)]
fn last_objects(count: usize, is_first_look: bool, exports: &Exports) {
    let (mut all, mut path) = (0_usize, Path::<1024>::new());
    Object::for_each(|_| all += 1);
    let mut next = all.saturating_sub(count);
    loop {
        let mut position = 0;
        let found = Object::find_map(|object| {
            position += 1;
            let is_affected = position > next && misbound(object, exports).next().is_some();
            is_affected.then(|| path.set(object.name())).map(|_| *object)
        });
        let Some(object) = found else { return };
        next = position;
        // Opening it waits until the loader is done with it, and keeps it loaded. Without `dlopen`, nothing comes or goes.
        let handle = call_loader(b"dlopen", path.address(), IF_LOADED);
        if handle == Some(0) {
            continue;
        }
        // SAFETY: a handle is the loader's record of the object, which starts with its bias.
        if handle.is_none_or(|handle| unsafe { read::<usize>(handle) } == object.bias) {
            misbound(&object, exports).for_each(|it| bind(&object, handle, &it, is_first_look, exports).unwrap_or(()));
        }
        handle.and_then(|handle| call_loader(b"dlclose", handle, 0));
        // This clears what our questions have left in `dlerror`.
        call_loader(b"dlerror", 0, 0);
    }
}

fn call_loader(function: &[u8], first: usize, second: usize) -> Option<usize> {
    // SAFETY: each takes at most two words.
    Some(unsafe { transmute::<usize, extern "C" fn(usize, usize) -> usize>(next_definition(function)?) }(first, second))
}

/// Where just one function has the name, the recorder's calls that one, and all is well.
fn misbound<'a>(object: &Object, exports: &'a Exports) -> impl Iterator<Item = Reference> + 'a {
    let references =
        object.dynamic().filter(|_| !object.is_recorder()).into_iter().flat_map(|it| it.references(*b"cu"));
    references.filter(|reference| {
        // SAFETY: the object is loaded.
        let name = unsafe { string(reference.name) };
        if !(exports.has)(name) {
            return false;
        }
        let (mut count, mut has_variable) = (0, false);
        Object::for_each(|other| {
            if let Some(definition) = other.definition(name).filter(|_| !other.is_recorder()) {
                (count, has_variable) = (count + 1, has_variable || definition.is_variable);
            }
        });
        count > 1 || has_variable || count == 0 && reference.is_weak
    })
}

fn bind(object: &Object, handle: Option<usize>, it: &Reference, is_first_look: bool, exports: &Exports) -> Option<()> {
    // SAFETY: the object is loaded.
    let (name, bound) = unsafe { (string(it.name), read::<usize>(it.slot)) };
    let look_in = |scope| call_loader(b"dlsym", scope, it.name).filter(|&found| found != 0 && !is_own_code(found));
    let anywhere = || {
        let is_source = |other: &Object| !other.is_recorder() && (it.kind != COPY || other.bias != object.bias);
        Object::find_map(|other| other.symbol(name).filter(|_| is_source(other)))
    };
    let value = if it.kind == COPY {
        // SAFETY: it is the library's variable, of which the program has a copy.
        unsafe { read(anywhere().filter(|_| is_first_look)?) }
    } else {
        let is_lazy = it.kind == JUMP_SLOT && object.holds(bound) && object.symbol(name) != Some(bound);
        // The program's own definitions come before the recorder's.
        if !(is_own_code(bound) || is_lazy && look_in(DEFAULT).is_none()) {
            return None;
        }
        match look_in(NEXT).or_else(|| look_in(handle?)).or_else(anywhere) {
            Some(target) => (exports.wrap)(name, target),
            None if is_lazy => return None,
            None => 0,
        }
    };
    // SAFETY: the loader would have written the same, but for the wrapper.
    unsafe { object.write(it.slot, value) }
}
