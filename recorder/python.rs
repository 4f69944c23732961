//! The calling thread's Python frames. Only that thread changes them, so they are read without the interpreter's lock.

use core::mem::{MaybeUninit, transmute};
use core::sync::atomic::Ordering::Relaxed;

use crate::file::RecordFile;
use crate::format::{Digest, Item, PYTHON_AT, PYTHON_FRAMES as FRAMES};
use crate::layout::{DEBUG_OFFSETS_BYTES, Layout, OWNED_BY_C, REFERENCE_TAGS, TextAt, Version};
use crate::objects::{Object, UNLOADS};
use crate::store::Store;
use crate::system::{bytes, read, string};

const LONGEST_TEXT: usize = 4096;
/// What a `str` has for its hash until that is first needed.
const NOT_HASHED: usize = usize::MAX;

#[derive(Clone, Copy)]
struct Interpreter {
    layout: Layout,
    this_thread: extern "C" fn() -> usize,
    is_finalizing: extern "C" fn() -> i32,
}

pub struct Python {
    interpreter: MaybeUninit<Interpreter>,
    /// One more than `UNLOADS` was when it was found, or 0.
    found_at: usize,
    /// Each code object, and the offset in its bytecode.
    frames: [(usize, i32); FRAMES],
    encoded: [[[u8; 4]; 2]; FRAMES],
}

impl Interpreter {
    fn of(object: &Object) -> Option<Self> {
        let this_thread = object.symbol(b"PyGILState_GetThisThreadState")?;
        let is_finalizing = object.symbol(b"Py_IsFinalizing").or_else(|| object.symbol(b"_Py_IsFinalizing"))?;
        // SAFETY: those are the functions' types, and from 3.13 on the runtime starts with its table.
        unsafe {
            let text = string(transmute::<usize, extern "C" fn() -> usize>(object.symbol(b"Py_GetVersion")?)());
            let [b'3', b'.', tens @ b'1'..=b'9', ones @ b'0'..=b'9', ..] = *text else { return None };
            let version = Version(10 * (tens - b'0') + ones - b'0');
            let layout = match version >= Version::WITH_DEBUG_OFFSETS {
                true => {
                    let table = bytes(object.symbol(b"_PyRuntime")?, DEBUG_OFFSETS_BYTES);
                    Layout::version_in(table).filter(|&found| found == (version, true))?;
                    Layout::from_debug_offsets(version, table)?
                }
                // A build that traces references has longer objects.
                false => Layout::built_in(version).filter(|_| object.symbol(b"_Py_ForgetReference").is_none())?,
            };
            Some(Self {
                layout,
                this_thread: transmute::<usize, extern "C" fn() -> usize>(this_thread),
                is_finalizing: transmute::<usize, extern "C" fn() -> i32>(is_finalizing),
            })
        }
    }
}

/// # Safety
/// A word must lie there.
#[inline(always)]
unsafe fn word(base: usize, offset: u64) -> usize {
    // SAFETY: as above.
    unsafe { read(base + offset as usize) }
}

impl Python {
    fn is_found(&self) -> bool {
        self.found_at == UNLOADS.load(Relaxed) + 1
    }

    /// Returns whether there is one that was not known.
    #[cold]
    pub fn look_for_interpreter(&mut self, file: &mut RecordFile) -> bool {
        let now = UNLOADS.load(Relaxed) + 1;
        let Some(interpreter) = (!self.is_found()).then(|| Object::find_map(Interpreter::of)).flatten() else {
            return false;
        };
        file.write(PYTHON_AT, u32::from(interpreter.layout.version.0));
        (self.interpreter, self.found_at) = (MaybeUninit::new(interpreter), now);
        true
    }

    /// With an address in the native frame that runs the innermost of them.
    #[inline(always)]
    pub fn stack(&mut self, file: &mut RecordFile, store: &mut Store) -> (Item, usize) {
        if !self.is_found() {
            return (Item::NONE, 0);
        }
        // SAFETY: it is found. While it finalizes, it frees other threads' frames under them.
        unsafe {
            let interpreter = self.interpreter.assume_init_ref();
            let thread = if (interpreter.is_finalizing)() == 0 { (interpreter.this_thread)() } else { 0 };
            let (count, key, anchor) = walk(&interpreter.layout, thread, &mut self.frames);
            if count == 0 {
                return (Item::NONE, 0);
            }
            (store.find_or(key, |store| self.add_stack(count, file, store)), anchor)
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn add_stack(&mut self, count: usize, file: &mut RecordFile, store: &mut Store) -> Item {
        // SAFETY: the frames keep their code alive.
        unsafe {
            let layout = &self.interpreter.assume_init_ref().layout;
            for (&(code, offset), encoded) in self.frames[..count].iter().zip(&mut self.encoded) {
                let item = store.find_or(identity(layout, code), |store| add_code(layout, code, file, store));
                *encoded = [item.0.to_le_bytes(), offset.to_le_bytes()];
            }
        }
        store.add(file, &[self.encoded[..count].as_flattened().as_flattened()])
    }
}

/// Returns how many frames it has found, their key, and the anchor.
#[inline(always)]
unsafe fn walk(layout: &Layout, thread: usize, frames: &mut [(usize, i32); FRAMES]) -> (usize, Digest, usize) {
    let (version, fields) = (layout.version, layout.frame);
    let (mut count, mut key) = (0, Digest(2));
    if thread == 0 {
        return (count, key, 0);
    }
    // SAFETY: the thread is this one, and the layout is its interpreter's.
    unsafe {
        let c_frame = layout.thread.c_frame.map_or(0, |offset| word(thread, offset));
        let mut frame = match layout.thread.frame {
            Some(offset) => word(thread, offset),
            None => word(c_frame, layout.frame_in_c_frame()),
        };
        let mut anchor = if version < Version(12) { c_frame } else { 0 };
        while frame != 0 && count < FRAMES {
            let code = word(frame, fields.code) & !(REFERENCE_TAGS as usize);
            if version >= Version(12) && read::<u8>(frame + fields.marker as usize) >= OWNED_BY_C {
                anchor = if anchor == 0 { frame } else { anchor };
            } else if code != 0 {
                let offset = offset_in_code(layout, frame, code);
                (frames[count], key) = ((code, offset), key.with_pair(identity(layout, code).0, offset as u64));
                count += 1;
            }
            frame = word(frame, fields.previous);
        }
        (count, key, anchor)
    }
}

#[inline(always)]
unsafe fn offset_in_code(layout: &Layout, frame: usize, code: usize) -> i32 {
    // SAFETY: the frame runs that code.
    unsafe {
        if layout.version == Version(10) {
            return 2 * read::<i32>(frame + layout.frame.instruction as usize);
        }
        let start = match layout.frame.copy.map_or(0, |offset| read::<i32>(frame + offset as usize)) {
            ..=0 => code + layout.code.bytecode as usize,
            copy => word(word(code, layout.code.copies), 8 + 8 * copy as u64),
        };
        word(frame, layout.frame.instruction).wrapping_sub(start) as i32
    }
}

/// Generated code is freed, and the next takes its address. So this also has its names, and the ends of its table of lines.
#[inline(always)]
unsafe fn identity(layout: &Layout, code: usize) -> Digest {
    // SAFETY: the code is alive, and at least a word of each object precedes the end of its content.
    unsafe {
        let hash_of = |offset| match word(word(code, offset), layout.head + 8) {
            NOT_HASHED => Digest::default().with_bytes(text(layout, word(code, offset)).1).0,
            hash => hash as u64,
        };
        let (table, first_line) = (line_table(layout, code), read::<u32>(code + layout.code.first_line as usize));
        let digest = Digest(code as u64).with_pair(hash_of(layout.code.file), hash_of(layout.code.qualified_name));
        let ends = [table.as_ptr() as usize + table.len().min(8), table.as_ptr_range().end as usize];
        let [head, tail] = ends.map(|end| read::<u64>(end - 8));
        digest.with_pair(head ^ u64::from(first_line), tail ^ table.len() as u64)
    }
}

#[inline(always)]
unsafe fn line_table<'a>(layout: &Layout, code: usize) -> &'a [u8] {
    // SAFETY: it is a `bytes` object.
    unsafe {
        let fields = word(code, layout.code.line_table) + layout.head as usize;
        bytes(fields + 16, read(fields))
    }
}

/// The bytes of a character, and the characters.
#[inline(always)]
unsafe fn text<'a>(layout: &Layout, object: usize) -> (u8, &'a [u8]) {
    // SAFETY: it is a `str` object.
    unsafe {
        let (width, at) = layout.text(word(object, layout.head + 16) as u64);
        let start = match at {
            TextAt::Inside(offset) => object + (layout.head + offset) as usize,
            TextAt::Behind(offset) => word(object, layout.head + offset),
        };
        (width as u8, bytes(start, word(object, layout.head).min(LONGEST_TEXT) * width))
    }
}

unsafe fn add_code(layout: &Layout, code: usize, file: &mut RecordFile, store: &mut Store) -> Item {
    // SAFETY: the code is alive.
    unsafe {
        let [path, name, qualified_name] =
            [layout.code.file, layout.code.name, layout.code.qualified_name].map(|offset| {
                let (width, content) = text(layout, word(code, offset));
                store.add_once(file, &[&[width], content]).0
            });
        let lines = store.add_once(file, &[line_table(layout, code)]).0;
        let fields = [read(code + layout.code.first_line as usize), path, name, qualified_name, lines];
        store.add_once(file, &[fields.map(u32::to_le_bytes).as_flattened()])
    }
}
