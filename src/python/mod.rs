//! CPython's threads, frames and objects, read from the dead process's memory. It needs none of Python's files.

mod arrays;
mod code;
mod dicts;
mod elements;
mod instances;
mod layout;
mod lines;
mod objects;
mod ownership;
mod script;
mod search;
mod tensors;
mod threads;

use std::collections::HashMap;
use std::sync::OnceLock;

pub use arrays::Array;
pub use code::{Activation, Code, Local};
pub use elements::{Elements, Number, Subscript};
pub use layout::Version;
pub use objects::{Sequence, Shape};
pub use ownership::{Owner, Ownership, is_framework, is_generated_or_installed};
pub use script::{Script, only_statement};
pub use search::{Declined, find};
pub use tensors::NamedTensor;
pub use threads::{Run, ThreadState};

use crate::address::Address;
use crate::memo::Memo;
use crate::process::Process;
use layout::{Layout, REFERENCE_TAGS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object(pub Address);

/// The runtime of one process, with all its interpreters.
pub struct Python<'p> {
    process: &'p Process,
    layout: Layout,
    runtime: Address,
    threads: OnceLock<Vec<ThreadState>>,
    codes: Memo<Address, Option<Code>>,
    builtin_types: OnceLock<HashMap<Address, String>>,
}

impl Python<'_> {
    pub fn is_in_dump(&self, object: Object) -> bool {
        self.word(object.0, 0).is_some()
    }

    fn word(&self, base: Address, offset: u64) -> Option<u64> {
        Some(self.process.read_address(base.plus(offset))?.0)
    }

    fn int(&self, base: Address, offset: u64) -> Option<i32> {
        self.process.read_u32(base.plus(offset)).map(u32::cast_signed)
    }

    fn byte(&self, base: Address, offset: u64) -> Option<u8> {
        self.process.read_array(base.plus(offset)).map(|[byte]| byte)
    }

    /// A null pointer gives `None` too.
    fn pointer(&self, base: Address, offset: u64) -> Option<Address> {
        self.word(base, offset).filter(|&word| word != 0).map(Address)
    }

    fn reference(&self, base: Address, offset: u64) -> Option<Address> {
        let word = self.word(base, offset).filter(|word| word & REFERENCE_TAGS != REFERENCE_TAGS)?;
        Some(Address(word & !REFERENCE_TAGS)).filter(|address| address.0 != 0)
    }
}
