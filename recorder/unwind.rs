//! The calling thread's native stack. Each return address's rule is worked out once, so a frame costs a few loads.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use crate::call_tree::{CallTree, NodeId, ROOT};
use crate::cfi::Base;
use crate::code::Code;
use crate::file::RecordFile;
use crate::format::{Digest, Item, NATIVE_FRAMES as FRAMES};
use crate::machine::{CODE_MASK, Registers};
use crate::objects::{UNLOADS, is_own_code};
use crate::store::Store;
use crate::system::{is_readable, read};

const PAGE: usize = 4096;
/// No frame is larger.
const LARGEST_FRAME: usize = 16 << 20;

pub struct Unwinder {
    tree: CallTree,
    pub code: Code,
    /// What is known holds for this count of unloadings.
    unloads: usize,
    encoded: [[u8; 12]; FRAMES],
}

impl Unwinder {
    /// It ends at the frame in which `last` lies. A wrong rule leads to no read outside `readable`, which grows as need be.
    #[inline(always)]
    pub fn walk(&mut self, registers: Registers, readable: &mut Range<usize>, last: usize) -> NodeId {
        let Registers { mut pc, mut sp, mut fp } = registers;
        if self.unloads != UNLOADS.load(Relaxed) {
            self.unloads = UNLOADS.load(Relaxed);
            self.code.forget();
            self.tree.clear();
        } else if !self.tree.has_room_for(FRAMES) {
            self.tree.clear();
        }
        if !readable.contains(&sp) {
            *readable = sp / PAGE * PAGE..(sp / PAGE + 1) * PAGE;
        }
        let (last, mut node) = (if last > sp { last } else { usize::MAX }, ROOT);
        for _ in 0..FRAMES {
            node = self.tree.caller(node, pc, || self.code.rule(pc));
            let rule = self.tree.node(node).rule;
            let base = if rule.base == Base::StackPointer { sp } else { fp };
            let mut frame = base.wrapping_add_signed(rule.frame_offset as isize);
            if rule.base == Base::Realigned {
                if frame < sp || fp < frame || !extend(readable, fp.saturating_add(size_of::<usize>())) {
                    break;
                }
                // SAFETY: both lie between the stack pointer and the end of what is readable.
                (frame, fp) = unsafe { (read(frame), read(fp)) };
            }
            let lowest = frame.wrapping_add_signed(rule.return_address.min(rule.saved_fp).into());
            let is_sound = rule.return_address != 0 && sp <= lowest && lowest < frame && frame <= last;
            if !is_sound || frame > readable.end && !extend(readable, frame) {
                break;
            }
            // SAFETY: both lie between the stack pointer and the frame's address.
            unsafe {
                (sp, pc) = (frame, read::<usize>(frame.wrapping_add_signed(rule.return_address.into())) & CODE_MASK);
                if rule.saved_fp != 0 {
                    fp = read(frame.wrapping_add_signed(rule.saved_fp.into()));
                }
            }
            if pc == 0 {
                break;
            }
        }
        node
    }

    /// The stack at which a walk has ended.
    #[inline(always)]
    pub fn stack(&mut self, node: NodeId, file: &mut RecordFile, store: &mut Store) -> Item {
        if !store.is_fresh(self.tree.node(node).item) {
            self.tree.node(node).item = self.add_stack(node, file, store);
        }
        self.tree.node(node).item
    }

    #[cold]
    #[inline(never)]
    fn add_stack(&mut self, node: NodeId, file: &mut RecordFile, store: &mut Store) -> Item {
        let frames = || self.tree.path(node).filter(|&pc| !is_own_code(pc));
        let key = frames().fold(Digest(self.unloads as u64), |key, pc| key.with_pair(pc as u64, 0));
        store.find_or(key, |store| {
            for (pc, encoded) in frames().zip(self.encoded.iter_mut().rev()) {
                encoded[..4].copy_from_slice(&self.code.module(pc - 1, self.unloads, file, store).0.to_le_bytes());
                encoded[4..].copy_from_slice(&pc.to_le_bytes());
            }
            store.add(file, &[self.encoded[FRAMES - frames().count()..].as_flattened()])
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
