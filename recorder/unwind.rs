//! The calling thread's native stack. Each return address's rule is worked out once, so a frame costs a few loads.

use core::mem::take;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use crate::cfi::{self, Rule};
use crate::file::RecordFile;
use crate::format::{Digest, Item, NATIVE_FRAMES as FRAMES, code_digest};
use crate::machine::{CODE_MASK, Registers};
use crate::objects::{Object, UNLOADS, is_own_code};
use crate::store::Store;
use crate::system::{Path, is_readable, read};

const SETS: usize = 1 << 13;
const OBJECTS: usize = 64;
const PAGE: usize = 4096;
/// No frame is larger.
const LARGEST_FRAME: usize = 16 << 20;

/// A rule whose return address lies at offset 0 says that the stack ends there.
#[derive(Clone, Copy)]
struct Known {
    /// With `FROM_FP` added if that register is the frame's base.
    pc: usize,
    frame_offset: i32,
    return_address: i16,
    saved_fp: i16,
}

const FROM_FP: usize = 1 << 63;

pub struct Unwinder {
    rules: [[Known; 2]; SETS],
    /// Those that stacks have led into, of which `met` have been seen.
    objects: [Object; OBJECTS],
    ranges: [Range<usize>; OBJECTS],
    met: usize,
    has_new_code: bool,
    unloads: usize,
    /// The last walk's return addresses, and their key.
    frames: [usize; FRAMES],
    count: usize,
    key: Digest,
    encoded: [[u8; 12]; FRAMES],
}

impl Unwinder {
    /// It ends at the frame in which `last` lies. A wrong rule leads to no read outside `readable`, which grows as need be.
    #[inline(always)]
    pub fn walk(&mut self, Registers { mut pc, mut sp, mut fp }: Registers, readable: &mut Range<usize>, last: usize) {
        if self.unloads != UNLOADS.load(Relaxed) {
            self.forget_code();
        }
        if !readable.contains(&sp) {
            *readable = sp / PAGE * PAGE..(sp / PAGE + 1) * PAGE;
        }
        let (mut key, mut count) = (Digest::default().with_pair(self.unloads as u64, u64::MAX), 0);
        let last = if last > sp { last } else { usize::MAX };
        while count < FRAMES {
            let rule = self.rule(pc);
            let frame = if rule.pc & FROM_FP == 0 { sp } else { fp }.wrapping_add_signed(rule.frame_offset as isize);
            let lowest = frame.wrapping_add_signed(rule.return_address.min(rule.saved_fp).into());
            let is_sound = rule.return_address != 0 && sp <= lowest && lowest < frame && frame <= last;
            if !is_sound || frame > readable.end && !extend(readable, frame) {
                break;
            }
            // SAFETY: both lie between the stack pointer and the frame's address.
            unsafe {
                pc = read::<usize>(frame.wrapping_add_signed(rule.return_address.into())) & CODE_MASK & !FROM_FP;
                if rule.saved_fp != 0 {
                    fp = read(frame.wrapping_add_signed(rule.saved_fp.into()));
                }
            }
            (sp, self.frames[count], key) = (frame, pc, key.with_pair(pc as u64, 0));
            count += 1;
        }
        (self.count, self.key) = (count, key);
    }

    #[inline(always)]
    fn rule(&mut self, pc: usize) -> Known {
        let set = (pc ^ pc >> 13) % SETS;
        match self.rules[set] {
            [known, _] | [_, known] if known.pc & !FROM_FP == pc => known,
            _ => self.learn(set, pc),
        }
    }

    #[cold]
    #[inline(never)]
    fn learn(&mut self, set: usize, pc: usize) -> Known {
        let call = pc.wrapping_sub(1);
        // SAFETY: an object that has a frame on this stack stays loaded.
        let rule = self.object_at(call).and_then(|object| unsafe { cfi::rule(object.unwind_index()?, call) });
        let known = match rule {
            Some(Rule { frame_offset, return_address, saved_fp, is_from_fp }) => {
                Known { pc: pc | if is_from_fp { FROM_FP } else { 0 }, frame_offset, return_address, saved_fp }
            }
            None => Known { pc, frame_offset: 0, return_address: 0, saved_fp: 0 },
        };
        self.rules[set] = [known, self.rules[set][0]];
        known
    }

    #[cold]
    fn forget_code(&mut self) {
        (self.unloads, self.met) = (UNLOADS.load(Relaxed), 0);
        self.rules.as_flattened_mut().iter_mut().for_each(|known| (known.pc, known.return_address) = (0, 0));
    }

    fn object_at(&mut self, address: usize) -> Option<Object> {
        // The loader's own list is long, and what another thread unloads must not be looked into.
        let mut met = self.objects[..self.met.min(OBJECTS)].iter().zip(&self.ranges);
        if let Some((object, _)) = met.find(|(_, range)| range.contains(&address)) {
            return Some(*object);
        }
        let object = Object::find_map(|object| object.holds(address).then_some(*object))?;
        (self.objects[self.met % OBJECTS], self.ranges[self.met % OBJECTS]) = (object, object.range());
        (self.met, self.has_new_code) = (self.met + 1, true);
        Some(object)
    }

    /// Whether a walk has led into another library since this was last asked.
    #[inline(always)]
    pub fn take_new_code(&mut self) -> bool {
        take(&mut self.has_new_code)
    }

    /// That of the last walk.
    #[inline(always)]
    pub fn stack(&mut self, file: &mut RecordFile, store: &mut Store, path: &mut Path) -> Item {
        store.find_or(self.key, |store| self.add_stack(file, store, path))
    }

    #[cold]
    #[inline(never)]
    fn add_stack(&mut self, file: &mut RecordFile, store: &mut Store, path: &mut Path) -> Item {
        let mut count = 0;
        for index in 0..self.count {
            let pc = self.frames[index];
            if pc != 0 && !is_own_code(pc) {
                let module =
                    self.object_at(pc - 1).map_or(Item::NONE, |object| self.module(&object, file, store, path));
                self.encoded[count][..4].copy_from_slice(&module.0.to_le_bytes());
                self.encoded[count][4..].copy_from_slice(&pc.to_le_bytes());
                count += 1;
            }
        }
        store.add(file, &[self.encoded[..count].as_flattened()])
    }

    fn module(&self, object: &Object, file: &mut RecordFile, store: &mut Store, path: &mut Path) -> Item {
        let Range { start, end } = object.range();
        store.find_or(Digest(1).with_pair(start as u64, self.unloads as u64), |store| {
            let is_program = object.name().is_empty();
            path.set(if is_program { b"/proc/self/exe" } else { object.name() }).resolve();
            let id = object.build_id().filter(|id| id.len() <= u8::MAX.into()).unwrap_or_default();
            let digest = if id.is_empty() { code_digest(object.code()) } else { 0 };
            let words = [object.bias as u64, start as u64, end as u64, digest].map(u64::to_le_bytes);
            store.add_once(file, &[words.as_flattened(), &[is_program.into(), id.len() as u8], id, path.bytes()])
        })
    }
}

#[cold]
#[inline(never)]
fn extend(readable: &mut Range<usize>, end: usize) -> bool {
    while readable.end < end && end - readable.end <= LARGEST_FRAME && is_readable(readable.end) {
        readable.end += PAGE;
    }
    end <= readable.end
}
