//! The hardware's and the driver's errors, as shared faults.

use crate::diagnose::GpuFault;
use crate::dump::amdgpu::{QueueError, Reason};

impl From<Reason> for GpuFault {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::AddressError => Self::AddressError,
            Reason::MemoryViolation => Self::MemoryViolation,
            Reason::IllegalInstruction => Self::IllegalInstruction,
            Reason::Arithmetic(0) => Self::FloatInvalid,
            Reason::Arithmetic(1) => Self::FloatDenormal,
            Reason::Arithmetic(2) => Self::FloatDivisionByZero,
            Reason::Arithmetic(3) => Self::FloatOverflow,
            Reason::Arithmetic(4) => Self::FloatUnderflow,
            Reason::Arithmetic(5) => Self::FloatInexact,
            Reason::Arithmetic(_) => Self::IntegerDivisionByZero,
            Reason::AssertTrap => Self::AssertTrap,
            Reason::Trap(1) => Self::Breakpoint,
            Reason::Trap(3) => Self::DebugTrap,
            Reason::Trap(_) => Self::Trap,
            Reason::Watchpoint => Self::Watchpoint,
            Reason::SingleStep => Self::SingleStep,
            Reason::WaveBoundary => Self::WaveBoundaryTrap,
        }
    }
}

impl From<QueueError> for GpuFault {
    fn from(error: QueueError) -> Self {
        match error {
            QueueError::AddressError => Self::AddressError,
            QueueError::MemoryViolation => Self::MemoryViolation,
            QueueError::IllegalInstruction => Self::IllegalInstruction,
            QueueError::Arithmetic => Self::Arithmetic,
            QueueError::Abort => Self::Abort,
            QueueError::Trap => Self::Trap,
            QueueError::InvalidPacket => Self::InvalidPacket,
            QueueError::Preemption => Self::PreemptionError,
            QueueError::Hardware => Self::HardwareError,
            QueueError::FatalHalt => Self::FatalHalt,
        }
    }
}
