//! How much of a value is shown, and in which way.

use super::{Letter, Printers};
use crate::limits;

#[derive(Clone, Copy)]
pub struct Format {
    pub printers: Printers,
    pub max_elements: usize,
    pub letter: Option<Letter>,
    /// The most that are read of a value whose layout is not known.
    pub opaque_words: u64,
}

impl Format {
    pub fn new(printers: Printers, max_elements: usize) -> Self {
        Self { printers, max_elements, letter: None, opaque_words: limits::OPAQUE_WORDS }
    }
}
