//! The driver's exception numbers (`CUDBGException_t`).

use crate::diagnose::GpuFault;
use crate::dump::nvidia::UNKNOWN_EXCEPTION;
use crate::isa::sass::{MemoryAccess, Space};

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
pub const ASSERT: u32 = 12;

/// Such a fault is of a global address.
pub fn is_unmapped(code: u32) -> bool {
    matches!(code, 1 | 10 | 14 | 30)
}

/// A load or store is an illegal instruction if its address is a shared one that names no block.
pub fn is_of_bad_address(code: u32, access: Option<MemoryAccess>) -> bool {
    let may_name_block = access.is_some_and(|access| matches!(access.space, Space::Shared | Space::Generic));
    describe(code).0 == Class::BadAddress || code == ILLEGAL_INSTRUCTION && may_name_block
}

pub fn describe(code: u32) -> (Class, GpuFault) {
    use Class::{BadAddress, Instruction, Misaligned, Other, StackOverflow};
    match code {
        _ if is_unmapped(code) => (BadAddress, GpuFault::IllegalAddress),
        2 | 9 | 33 | 35 => (StackOverflow, GpuFault::StackOverflow),
        3 => (StackOverflow, GpuFault::HardwareStackOverflow),
        ILLEGAL_INSTRUCTION => (Instruction, GpuFault::IllegalInstruction),
        OUT_OF_RANGE => (BadAddress, GpuFault::OutOfRangeAddress),
        6 | 11 => (Misaligned, GpuFault::MisalignedAddress),
        WRONG_SPACE => (BadAddress, GpuFault::WrongAddressSpace),
        8 => (Other, GpuFault::InvalidPc),
        ASSERT => (Other, GpuFault::Assert),
        13 => (Other, GpuFault::DeviceRuntimeError),
        15 => (Other, GpuFault::NonMigratableSystemAtomic),
        16 => (Other, GpuFault::InvalidSystemAtomic),
        17 => (BadAddress, GpuFault::ClusterOutOfRangeAddress),
        18 | 34 => (Other, GpuFault::ClusterBlockAbsent),
        19 => (Other, GpuFault::StackCanary),
        20 => (Other, GpuFault::TensorMemoryAccess),
        21 => (Other, GpuFault::TensorMemoryLeak),
        22 => (Instruction, GpuFault::DriverTooOld),
        23 => (Other, GpuFault::MisalignedPc),
        24 => (Other, GpuFault::PcOverflow),
        25 => (Instruction, GpuFault::MisalignedRegister),
        26 => (Instruction, GpuFault::IllegalEncoding),
        27 => (Other, GpuFault::IllegalParameter),
        28 => (Instruction, GpuFault::RegisterOutOfRange),
        29 => (BadAddress, GpuFault::InvalidConstantAddress),
        31 => (Other, GpuFault::InvalidBarrierArrival),
        32 => (Other, GpuFault::ClusterPoisonedData),
        36 => (Other, GpuFault::TmaError),
        UNKNOWN_EXCEPTION => (Other, GpuFault::Unknown),
        _ => (Other, GpuFault::Unrecognized),
    }
}
