//! Chooses the pages that a small snapshot keeps: first what a report needs, then what later questions may.

use std::collections::{BTreeSet, HashSet};
use std::mem;
use std::ops::Range;

use super::mappings::Content;
use super::memory::{Area, Memory};
use crate::bytes::Fields;
use crate::dump::linux::{Auxiliary, LinuxCore};
use crate::process::{Process, link_map};

/// How much of a stack is kept above its pointer, for the first thread and for each other.
const FIRST_STACK: u64 = 16 << 20;
const OTHER_STACK: u64 = 1 << 20;
/// Below the stack pointer lie the remains of calls that have just returned.
const BELOW_STACK: u64 = 32 << 10;
const AROUND_THREAD_POINTER: u64 = 16 << 10;
const ENVIRONMENT: u64 = 2 << 20;
const POINTER_DEPTH: usize = 3;

pub struct Selection<'a> {
    memory: &'a Memory,
    pages: BTreeSet<u64>,
    /// The bytes that may still be added.
    room: u64,
}

/// Reads what debuggers need to find the libraries, so that it counts as asked for.
pub fn read_loader_lists(process: &Process) {
    const DYNAMIC_SECTION: usize = 1 << 10;
    for entry in process.program().map(|program| link_map::host_entries(process, program)).unwrap_or_default() {
        process.read_c_string(entry.name);
        process.read_array::<DYNAMIC_SECTION>(entry.dynamic);
    }
}

impl<'a> Selection<'a> {
    /// The report must have been made. What it read is kept, even if that is more than `size`.
    pub fn of(memory: &'a Memory, core: &LinuxCore, size: u64) -> BTreeSet<u64> {
        let mut selection = Self { memory, pages: BTreeSet::new(), room: u64::MAX };
        selection.add_essentials();
        selection.room = size.saturating_sub(selection.pages.len() as u64 * memory.page_size);
        let stacks = selection.add_stacks(core);
        let for_pointers = selection.room / 3;
        selection.room -= for_pointers;
        selection.add_whole(data_segments(memory));
        selection.room += for_pointers;
        selection.follow_pointers(stacks);
        selection.add_whole(memory.areas.iter().collect());
        selection.pages
    }

    /// Returns the pages that are new.
    fn add(&mut self, range: Range<u64>) -> Vec<u64> {
        let (page_size, areas, mut added) = (self.memory.page_size, &self.memory.areas, Vec::new());
        let range = range.start - range.start % page_size..range.end;
        let areas = areas[areas.partition_point(|area| area.mapping.range.end <= range.start)..].iter();
        let parts =
            areas.take_while(|area| area.mapping.range.start < range.end).flat_map(|area| area.used_in(range.clone()));
        for page in parts.flat_map(|part| part.step_by(page_size as usize)) {
            if self.room < page_size {
                break;
            } else if self.pages.insert(page) {
                self.room -= page_size;
                added.push(page);
            }
        }
        added
    }

    /// Stays within the mapping that `address` is in.
    fn add_around(&mut self, address: u64, below: u64, above: u64) -> Vec<u64> {
        let Some(Range { start, end }) = self.memory.area_at(address).map(|area| area.mapping.range.clone()) else {
            return Vec::new();
        };
        self.add(address.saturating_sub(below).max(start)..address.saturating_add(above).min(end))
    }

    fn add_essentials(&mut self) {
        for page in self.memory.asked_pages() {
            self.add(page..page + 1);
        }
        for Area { mapping, .. } in &self.memory.areas {
            let is_needed = mapping.is_vdso() || matches!(mapping.content, Content::Patched | Content::Unchanged);
            let needed = if is_needed { Some(mapping.range.clone()) } else { self.memory.header_of(mapping) };
            needed.map(|range| self.add(range));
        }
    }

    /// Returns the stacks' pages, the first thread's first.
    fn add_stacks(&mut self, core: &LinuxCore) -> Vec<u64> {
        let mut stacks = Vec::new();
        // The environment lies below the program's name.
        core.auxiliary(Auxiliary::ExecutableName).map(|name| self.add_around(name, ENVIRONMENT, ENVIRONMENT));
        let share = (self.room / 4 / core.threads.len().max(1) as u64).min(OTHER_STACK);
        for (index, thread) in core.threads.iter().enumerate() {
            let Some(pointer) = thread.registers.word(core.cpu.stack_pointer) else { continue };
            let (below, above) =
                if index == 0 { (BELOW_STACK, FIRST_STACK) } else { (BELOW_STACK.min(share / 4), share) };
            self.add_around(pointer, below, above);
            let around = AROUND_THREAD_POINTER.min(above);
            thread.thread_pointer.map(|pointer| self.add_around(pointer.0, around, around));
            let end = self.memory.area_at(pointer).map_or(0, |area| area.mapping.range.end);
            let start = pointer - pointer % self.memory.page_size;
            stacks.extend(self.pages.range(start..end.min(pointer.saturating_add(above)).max(start)));
        }
        stacks
    }

    /// Takes the smallest first, and none in part.
    fn add_whole(&mut self, mut areas: Vec<&Area>) {
        areas.sort_by_cached_key(|area| area.used_size());
        for area in areas {
            if area.used_size() <= self.room {
                self.add(area.mapping.range.clone());
            }
        }
    }

    /// Keeps the pages that the stacks point to, and those that these point to.
    fn follow_pointers(&mut self, mut pages: Vec<u64>) {
        let page_size = self.memory.page_size;
        let mut seen: HashSet<_> = pages.iter().copied().collect();
        for _ in 0..POINTER_DEPTH {
            for page in mem::take(&mut pages) {
                if self.room < page_size {
                    return;
                }
                for pointer in
                    self.memory.copy(page..page + page_size).chunks_exact(8).filter_map(|word| word.u64_at(0))
                {
                    let target = pointer - pointer % page_size;
                    if self.memory.area_at(pointer).is_some_and(|area| area.mapping.is_saved()) && seen.insert(target) {
                        // An object may reach into the next page.
                        self.add_around(pointer, 0, page_size / 2);
                        pages.push(target);
                    }
                }
            }
        }
    }
}

/// What programs and libraries have written to: their variables and relocations, and the zeroed variables that follow.
fn data_segments(memory: &Memory) -> Vec<&Area> {
    let is_data = |area: &Area| area.mapping.has_file() && area.mapping.content == Content::Dense;
    let follows_data = |[before, area]: &[Area; 2]| {
        let is_next = before.mapping.range.end == area.mapping.range.start;
        before.mapping.has_file() && before.mapping.is_writable() && is_next && area.mapping.name.as_os_str().is_empty()
    };
    let zeroed = memory.areas.array_windows().filter(|pair| follows_data(pair)).map(|[_, area]| area);
    memory.areas.iter().filter(|area| is_data(area)).chain(zeroed).collect()
}
