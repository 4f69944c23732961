//! The driver's exception numbers (`CUDBGException_t`), in plain words.

use crate::dump::nvidia::UNKNOWN_EXCEPTION;
use crate::isa::sass::{MemoryAccess, Space};
use crate::stack::nvidia::ASSERT;

/// What an exception says about the way to find the guilty threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Some lane's address is not mapped, or lies outside its address space.
    BadAddress,
    Misaligned,
    StackOverflow,
    /// The instruction is at fault, in every lane that ran it.
    Instruction,
    Other,
}

pub const ILLEGAL_INSTRUCTION: u32 = 4;
pub const OUT_OF_RANGE: u32 = 5;
pub const WRONG_SPACE: u32 = 7;
pub const STACK_OVERFLOW: &str = "stack overflow";

/// Such a fault is of a global address.
pub fn is_unmapped(code: u32) -> bool {
    matches!(code, 1 | 10 | 14 | 30)
}

/// A load or store is an illegal instruction if its address is a shared one that names no block.
pub fn is_of_bad_address(code: u32, access: Option<MemoryAccess>) -> bool {
    let may_name_block = access.is_some_and(|access| matches!(access.space, Space::Shared | Space::Generic));
    describe(code).0 == Class::BadAddress || code == ILLEGAL_INSTRUCTION && may_name_block
}

pub fn describe(code: u32) -> (Class, String) {
    use Class::{BadAddress, Instruction, Misaligned, Other, StackOverflow};
    let (class, words) = match code {
        _ if is_unmapped(code) => (BadAddress, "illegal address"),
        2 | 9 | 33 | 35 => (StackOverflow, STACK_OVERFLOW),
        3 => (StackOverflow, "hardware stack overflow"),
        ILLEGAL_INSTRUCTION => (Instruction, "illegal instruction"),
        OUT_OF_RANGE => (BadAddress, "out-of-range address"),
        6 | 11 => (Misaligned, "misaligned address"),
        WRONG_SPACE => (BadAddress, "address in a memory space that the instruction cannot use"),
        8 => (Other, "invalid PC"),
        ASSERT => (Other, "assertion failed"),
        13 => (Other, "error in a call to the device runtime"),
        17 => (BadAddress, "out-of-range address in the shared memory of another block of the cluster"),
        18 | 34 => (Other, "access to the shared memory of a block that has exited or not yet started"),
        19 => (Other, "stack canary overwritten"),
        20 => (Other, "illegal access to tensor memory"),
        21 => (Other, "tensor memory not freed before exit"),
        22 => (Instruction, "call that needs a newer driver"),
        23 => (Other, "misaligned PC"),
        24 => (Other, "PC overflow"),
        25 => (Instruction, "misaligned register"),
        26 => (Instruction, "illegal instruction encoding"),
        27 => (Other, "illegal instruction parameter"),
        28 => (Instruction, "register out of range"),
        29 => (BadAddress, "invalid address in constant memory"),
        31 => (Other, "invalid arrival at a barrier"),
        32 => (Other, "poisoned data in the cluster's shared memory"),
        UNKNOWN_EXCEPTION => (Other, "unknown GPU exception"),
        _ => return (Other, format!("GPU exception {code}")),
    };
    (class, words.to_owned())
}
