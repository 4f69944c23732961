//! A GPU, its faults, and what its threads were doing.

use super::{Statement, say};
use crate::address::Space;
use crate::diagnose::{Access, AccessKind, Activity, Device, GpuFault, PartialAddress};

pub fn device(Device { name, architecture, .. }: &Device) -> String {
    name.as_ref().map_or(architecture.clone(), |name| format!("{name} ({architecture})"))
}

pub fn activity(activity: Activity) -> Statement {
    match activity {
        Activity::Running => say("running", "running"),
        Activity::WaitingAtBarrier => say("waiting_at_barrier", "waiting at a barrier"),
        Activity::WaitingAtClusterBarrier => say("waiting_at_cluster_barrier", "waiting at a cluster barrier"),
        Activity::WaitingAtMbarrier => say("waiting_at_mbarrier", "waiting at an mbarrier"),
        Activity::Polling => say("polling", "polling memory"),
        Activity::WaitingForWarp => say("waiting_for_warp", "waiting for the rest of the warp"),
        Activity::InFaultedWarp => say("in_faulted_warp", "in a warp that faulted"),
        Activity::MayNotHaveRun => say("may_not_have_run", "may not have run this line"),
        Activity::StoppedByAssert => say("stopped_by_assert", "stopped by an assert"),
        Activity::StoppedByTrap => say("stopped_by_trap", "stopped by a trap"),
        Activity::StoppedBy(cause) => say("stopped_by_fault", format!("stopped by {}", a_fault(cause))),
        Activity::Stopped => say("stopped", "stopped"),
        Activity::HaltedAfterTrap => say("halted_after_trap", "halted after a trap"),
        Activity::Halted => say("halted", "halted"),
    }
}

/// `4-byte load from 0x0`
pub(super) fn access(Access { kind, width, space, address }: Access) -> String {
    let (verb, preposition) = match kind {
        AccessKind::Load => ("load", "from"),
        AccessKind::Store => ("store", "to"),
        AccessKind::Atomic => ("atomic", "on"),
        AccessKind::Copy => ("copy", "to"),
        AccessKind::BulkLoad => ("bulk load", "from"),
        AccessKind::BulkStore => ("bulk store", "to"),
    };
    let memory = match space {
        Space::Generic => None,
        Space::Shared => Some("shared memory"),
        Space::Local | Space::WaveLocal => Some("local memory"),
        Space::Constant(_) => Some("constant memory"),
    };
    let address = match address {
        PartialAddress::Whole(address) => Some(format!("{address:#x}")),
        PartialAddress::HighHalf(start) => Some(format!("{:#x}????????", start.wrapping_add(1 << 31) >> 32)),
        PartialAddress::LowHalf(low) => Some(format!("0x????{low:08x}")),
        PartialAddress::Nothing => None,
    };
    let size = if width > 0 { format!("{width}-byte ") } else { String::new() };
    match (memory, address) {
        (Some(memory), Some(address)) => format!("{size}{verb} {preposition} {memory} at {address}"),
        (Some(memory), None) => format!("{size}{verb} {preposition} {memory}"),
        (None, Some(address)) => format!("{size}{verb} {preposition} {address}"),
        (None, None) => format!("{size}{verb}"),
    }
}

/// The driver's number is given for a fault that has no name.
pub fn numbered_fault(cause: GpuFault, number: u32) -> String {
    if cause == GpuFault::Unrecognized { format!("{} {number}", fault(cause)) } else { fault(cause).to_owned() }
}

pub(super) fn a_fault(cause: GpuFault) -> String {
    let words = fault(cause);
    format!("{} {words}", if words.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" })
}

pub(super) fn fault(fault: GpuFault) -> &'static str {
    match fault {
        GpuFault::IllegalAddress => "illegal address",
        GpuFault::OutOfRangeAddress => "out-of-range address",
        GpuFault::MisalignedAddress => "misaligned address",
        GpuFault::WrongAddressSpace => "address in a memory space that the instruction cannot use",
        GpuFault::InvalidConstantAddress => "invalid address in constant memory",
        GpuFault::ClusterOutOfRangeAddress => {
            "out-of-range address in the shared memory of another block of the cluster"
        }
        GpuFault::ClusterBlockAbsent => "access to the shared memory of a block that has exited or not yet started",
        GpuFault::ClusterPoisonedData => "poisoned data in the cluster's shared memory",
        GpuFault::TensorMemoryAccess => "illegal access to tensor memory",
        GpuFault::TensorMemoryLeak => "tensor memory not freed before exit",
        GpuFault::TmaError => "error in a bulk copy (TMA)",
        GpuFault::NonMigratableSystemAtomic => "system-scope atomic on memory that cannot migrate",
        GpuFault::InvalidSystemAtomic => "system-scope atomic on memory that does not allow it",
        GpuFault::AddressError => "address error",
        GpuFault::MemoryViolation => "memory violation",
        GpuFault::StackOverflow => "stack overflow",
        GpuFault::HardwareStackOverflow => "hardware stack overflow",
        GpuFault::StackCanary => "stack canary overwritten",
        GpuFault::IllegalInstruction => "illegal instruction",
        GpuFault::IllegalEncoding => "illegal instruction encoding",
        GpuFault::IllegalParameter => "illegal instruction parameter",
        GpuFault::MisalignedRegister => "misaligned register",
        GpuFault::RegisterOutOfRange => "register out of range",
        GpuFault::InvalidPc => "invalid PC",
        GpuFault::MisalignedPc => "misaligned PC",
        GpuFault::PcOverflow => "PC overflow",
        GpuFault::InvalidBarrierArrival => "invalid arrival at a barrier",
        GpuFault::DeviceRuntimeError => "error in a call to the device runtime",
        GpuFault::DriverTooOld => "call that needs a newer driver",
        GpuFault::FloatInvalid => "invalid floating-point operation",
        GpuFault::FloatDenormal => "denormal floating-point input",
        GpuFault::FloatDivisionByZero => "floating-point division by zero",
        GpuFault::FloatOverflow => "floating-point overflow",
        GpuFault::FloatUnderflow => "floating-point underflow",
        GpuFault::FloatInexact => "inexact floating-point result",
        GpuFault::IntegerDivisionByZero => "integer division by zero",
        GpuFault::Arithmetic => "arithmetic exception",
        GpuFault::Assert => "assertion failed",
        GpuFault::AssertTrap => "assert trap",
        GpuFault::Trap => "trap",
        GpuFault::Abort => "abort",
        GpuFault::Breakpoint => "breakpoint",
        GpuFault::DebugTrap => "debug trap",
        GpuFault::Watchpoint => "watchpoint",
        GpuFault::SingleStep => "single step",
        GpuFault::WaveBoundaryTrap => "trap at the start or end of a wave",
        GpuFault::InvalidPacket => "invalid dispatch packet",
        GpuFault::PreemptionError => "preemption error",
        GpuFault::HardwareError => "uncorrectable hardware error",
        GpuFault::FatalHalt => "fatal halt",
        GpuFault::Unknown => "unknown GPU exception",
        GpuFault::Unrecognized => "GPU exception",
    }
}
