//! Compares the pointers to its own code that a file's data should have with those in a dump.

use std::collections::HashSet;

use super::held::{Held, Neighbourhood};
use crate::address::Linked;
use crate::symbols::CodePointers;

/// A rebuild hardly leaves so many functions where they were.
const CONVINCING_TARGETS: usize = 32;

#[derive(Default)]
pub struct Pointers {
    /// The targets of those that agree, as long as they are few.
    agreeing: HashSet<u64>,
    /// Places in read-only memory that lead to other code of the same image. Hooks lead out of it.
    differing: HashSet<u64>,
}

impl Pointers {
    pub fn compare(expected: &CodePointers, held: &Held) -> Self {
        let (mut pointers, mut near) = (Self::default(), Neighbourhood::default());
        for &(place, target) in &expected.all {
            let Some((word, writable)) = held.word_in(&mut near, place.0) else { continue };
            let actual = Linked(word.wrapping_sub(held.bias));
            if actual == target && !pointers.are_convincing() {
                pointers.agreeing.insert(target.0);
            } else if actual != target && !writable && expected.is_code(actual) {
                pointers.differing.insert(place.0);
            }
        }
        pointers
    }

    pub fn are_convincing(&self) -> bool {
        self.agreeing.len() == CONVINCING_TARGETS
    }

    pub fn differing(&self) -> usize {
        self.differing.len()
    }
}
