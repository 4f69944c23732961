//! How recipe v1 spells each GPU fault. Reports may be reworded, but these must never change.

use crate::report::{Gpu, GpuFault};

const NUMBERED: &str = "GPU exception ";

const TOKENS: &[(GpuFault, &str)] = &[
    (GpuFault::IllegalAddress, "illegal address"),
    (GpuFault::OutOfRangeAddress, "out-of-range address"),
    (GpuFault::MisalignedAddress, "misaligned address"),
    (GpuFault::WrongAddressSpace, "address in a memory space that the instruction cannot use"),
    (GpuFault::InvalidConstantAddress, "invalid address in constant memory"),
    (GpuFault::ClusterOutOfRangeAddress, "out-of-range address in the shared memory of another block of the cluster"),
    (GpuFault::ClusterBlockAbsent, "access to the shared memory of a block that has exited or not yet started"),
    (GpuFault::ClusterPoisonedData, "poisoned data in the cluster's shared memory"),
    (GpuFault::TensorMemoryAccess, "illegal access to tensor memory"),
    (GpuFault::TensorMemoryLeak, "tensor memory not freed before exit"),
    (GpuFault::AddressError, "address error"),
    (GpuFault::MemoryViolation, "memory violation"),
    (GpuFault::StackOverflow, "stack overflow"),
    (GpuFault::HardwareStackOverflow, "hardware stack overflow"),
    (GpuFault::StackCanary, "stack canary overwritten"),
    (GpuFault::IllegalInstruction, "illegal instruction"),
    (GpuFault::IllegalEncoding, "illegal instruction encoding"),
    (GpuFault::IllegalParameter, "illegal instruction parameter"),
    (GpuFault::MisalignedRegister, "misaligned register"),
    (GpuFault::RegisterOutOfRange, "register out of range"),
    (GpuFault::InvalidPc, "invalid PC"),
    (GpuFault::MisalignedPc, "misaligned PC"),
    (GpuFault::PcOverflow, "PC overflow"),
    (GpuFault::InvalidBarrierArrival, "invalid arrival at a barrier"),
    (GpuFault::DeviceRuntimeError, "error in a call to the device runtime"),
    (GpuFault::DriverTooOld, "call that needs a newer driver"),
    (GpuFault::FloatInvalid, "invalid floating-point operation"),
    (GpuFault::FloatDenormal, "denormal floating-point input"),
    (GpuFault::FloatDivisionByZero, "floating-point division by zero"),
    (GpuFault::FloatOverflow, "floating-point overflow"),
    (GpuFault::FloatUnderflow, "floating-point underflow"),
    (GpuFault::FloatInexact, "inexact floating-point result"),
    (GpuFault::IntegerDivisionByZero, "integer division by zero"),
    (GpuFault::Arithmetic, "arithmetic exception"),
    (GpuFault::Assert, "assertion failed"),
    (GpuFault::AssertTrap, "assert trap"),
    (GpuFault::Trap, "trap"),
    (GpuFault::Abort, "abort"),
    (GpuFault::Breakpoint, "breakpoint"),
    (GpuFault::DebugTrap, "debug trap"),
    (GpuFault::Watchpoint, "watchpoint"),
    (GpuFault::SingleStep, "single step"),
    (GpuFault::WaveBoundaryTrap, "trap at the start or end of a wave"),
    (GpuFault::InvalidPacket, "invalid dispatch packet"),
    (GpuFault::PreemptionError, "preemption error"),
    (GpuFault::HardwareError, "uncorrectable hardware error"),
    (GpuFault::FatalHalt, "fatal halt"),
    // Release 0.1 knew these by their numbers.
    (GpuFault::NonMigratableSystemAtomic, "GPU exception 15"),
    (GpuFault::InvalidSystemAtomic, "GPU exception 16"),
    (GpuFault::TmaError, "GPU exception 36"),
    (GpuFault::Unknown, "unknown GPU exception"),
];

pub fn token(gpu: &Gpu) -> Option<String> {
    // Which exception a wild address raises changes from run to run, with where it happens to point.
    let fault = if gpu.bad_address { GpuFault::IllegalAddress } else { gpu.fault? };
    match TOKENS.iter().find(|&&(known, _)| known == fault) {
        Some((_, token)) => Some((*token).to_owned()),
        None => Some(format!("{NUMBERED}{}", gpu.fault_number?)),
    }
}

/// The fault, and the number of one that is unrecognized. Release 0.1 stored only the token.
pub fn from_token(token: &str) -> Option<(GpuFault, Option<u32>)> {
    match TOKENS.iter().find(|&&(_, known)| known == token) {
        Some(&(fault, _)) => Some((fault, None)),
        None => Some((GpuFault::Unrecognized, Some(token.strip_prefix(NUMBERED)?.parse().ok()?))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fault_has_a_token_of_its_own() {
        let schema = schemars::schema_for!(GpuFault).to_value();
        let variants = schema["oneOf"].as_array().unwrap().iter();
        let codes = variants.flat_map(|each| each["enum"].as_array().cloned().unwrap_or(vec![each["const"].clone()]));
        let faults: Vec<GpuFault> = codes.map(|code| serde_json::from_value(code).unwrap()).collect();
        assert_eq!(faults.len(), TOKENS.len() + 1);
        for fault in faults {
            let fault_number = (fault == GpuFault::Unrecognized).then_some(77);
            let token = token(&Gpu { fault: Some(fault), fault_number, ..Gpu::default() }).unwrap();
            assert_eq!(from_token(&token), Some((fault, fault_number)));
        }
    }
}
