//! The libraries that stacks have led into, and the rules of their return addresses.

use core::ops::Range;

use crate::cfi::{self, Rule};
use crate::file::RecordFile;
use crate::format::{Digest, Item, code_digest};
use crate::objects::Object;
use crate::store::Store;
use crate::system::Path;

const RULES: usize = 1 << 13;
const OBJECTS: usize = 64;

pub struct Code {
    rules: [(usize, Rule); RULES],
    /// The loader's own list is long. So many have been `met`.
    objects: [(Range<usize>, Object); OBJECTS],
    met: usize,
    has_new_object: bool,
    /// Threads' stacks can be small.
    pub path: Path,
}

impl Code {
    #[cold]
    pub fn forget(&mut self) {
        self.met = 0;
        self.rules.iter_mut().for_each(|(pc, _)| *pc = 0);
    }

    /// Whether a stack has led into another library since this was last asked.
    #[inline(always)]
    pub fn take_new_object(&mut self) -> bool {
        self.has_new_object && core::mem::take(&mut self.has_new_object)
    }

    pub fn rule(&mut self, return_address: usize) -> Rule {
        let (slot, call) = ((return_address ^ return_address >> 13) % RULES, return_address - 1);
        if self.rules[slot].0 != return_address {
            // SAFETY: an object that has a frame on this stack stays loaded.
            let rule = self.object_at(call).and_then(|object| unsafe { cfi::rule(object.unwind_index()?, call) });
            self.rules[slot] = (return_address, rule.unwrap_or_default());
        }
        self.rules[slot].1
    }

    fn object_at(&mut self, address: usize) -> Option<Object> {
        if let Some((_, object)) = self.objects[..self.met.min(OBJECTS)].iter().find(|it| it.0.contains(&address)) {
            return Some(*object);
        }
        let object = Object::find_map(|object| object.holds(address).then_some(*object))?;
        self.objects[self.met % OBJECTS] = (object.range(), object);
        (self.met, self.has_new_object) = (self.met + 1, true);
        Some(object)
    }

    /// The file that has this address, after so many unloadings.
    pub fn module(&mut self, address: usize, unloads: usize, file: &mut RecordFile, store: &mut Store) -> Item {
        let Some(object) = self.object_at(address) else { return Item::NONE };
        let Range { start, end } = object.range();
        store.find_or(Digest(1).with_pair(start as u64, unloads as u64), |store| {
            let is_program = object.name().is_empty();
            self.path.set(if is_program { b"/proc/self/exe" } else { object.name() }).resolve();
            let id = object.build_id().filter(|id| id.len() <= u8::MAX.into()).unwrap_or_default();
            let digest = if id.is_empty() { code_digest(object.code()) } else { 0 };
            let words = [object.bias as u64, start as u64, end as u64, digest].map(u64::to_le_bytes);
            store.add_once(file, &[words.as_flattened(), &[is_program.into(), id.len() as u8], id, self.path.bytes()])
        })
    }
}
