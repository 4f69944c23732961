//! Listed instructions and their operands, on any processor.

use std::collections::VecDeque;

use crate::address::Address;
use crate::expr::Missing;
use crate::stack::{NamedRegister, Stack};

/// The instructions that are listed before and after the one of interest.
pub const BEFORE: usize = 12;
pub const AFTER: usize = 6;

pub struct Listed {
    pub address: Address,
    pub bytes: Vec<u8>,
    /// Its text, or else its bytes in the form that the vendor's disassembler gives them.
    pub text: Result<String, String>,
    /// The code or data that it names by its address.
    pub target: Option<Address>,
}

impl Listed {
    pub fn holds(&self, address: Address) -> bool {
        address.0.wrapping_sub(self.address.0) < self.bytes.len() as u64
    }
}

pub struct OperandValue {
    pub name: String,
    /// Its bytes, from the lowest up.
    pub bytes: Result<Vec<u8>, Missing>,
    /// It was worked out again from memory, which may have changed since.
    pub is_inferred: bool,
    /// The lane may have gone round its loop since the fault.
    pub may_be_later: bool,
}

impl OperandValue {
    pub fn new(name: String, bytes: Result<Vec<u8>, Missing>) -> Self {
        Self { name, bytes, is_inferred: false, may_be_later: false }
    }

    pub fn of_address(address: Address) -> Self {
        Self::new("address".to_owned(), Ok(address.0.to_le_bytes().to_vec()))
    }

    pub fn of_register(name: String, register: &NamedRegister, stack: &Stack<'_>) -> Self {
        let mut bytes = vec![0; register.size as usize];
        Self::new(name, register.location.read(&mut bytes, stack.thread).map(|()| bytes))
    }
}

/// The few of `instructions` that stand around `marked`. Empty if none holds it.
pub fn around<T>(instructions: impl IntoIterator<Item = T>, is_marked: impl Fn(&T) -> bool) -> Vec<T> {
    let (mut instructions, mut window) = (instructions.into_iter(), VecDeque::new());
    while let Some(next) = instructions.next() {
        if is_marked(&next) {
            return window.into_iter().chain([next]).chain(instructions.take(AFTER)).collect();
        }
        if window.len() == BEFORE {
            window.pop_front();
        }
        window.push_back(next);
    }
    Vec::new()
}
