//! The arguments and environment that a program starts with.

use super::ptrace;
use super::registers::Registers;
use crate::address::Address;
use crate::bytes::Fields;
use crate::capture::procfs::{Environment, Task};

/// Few programs start with more than this.
const USUAL_SIZE: usize = 32 << 10;

pub struct Start {
    /// A NUL follows each.
    pub words: Vec<u8>,
    pub environment: Environment,
}

impl Start {
    pub fn of(process: Task) -> Self {
        Self { words: process.read("cmdline"), environment: process.environment() }
    }

    /// For a process that has not run yet. Opening its files in `/proc` would double what tracing costs a build.
    pub fn at_exec(process: Task) -> Self {
        Self::on_stack(process).unwrap_or_else(|| Self::of(process))
    }

    /// The stack starts with the number of arguments and their addresses, and ends with all the strings.
    fn on_stack(process: Task) -> Option<Self> {
        let start = ptrace::read_memory(process, Registers::of(process)?.stack_pointer(), 16);
        let (count, first) = (start.u64_at(0)?, Address(start.u64_at(8)?));
        let mut words = Some(ptrace::read_memory(process, first, USUAL_SIZE)).filter(|it| it.len() < USUAL_SIZE)?;
        let last_end = memchr::memchr_iter(0, &words).nth(count.checked_sub(1)? as usize)?;
        let environment = Environment(words.split_off(last_end + 1));
        Some(Self { words, environment })
    }
}
