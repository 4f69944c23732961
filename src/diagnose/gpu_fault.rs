//! The reasons for which a GPU stops a thread, in one list for all vendors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a GPU stopped a thread. Each is named as its vendor names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all, and a report has the words beside them")]
pub enum GpuFault {
    IllegalAddress,
    OutOfRangeAddress,
    MisalignedAddress,
    WrongAddressSpace,
    InvalidConstantAddress,
    ClusterOutOfRangeAddress,
    ClusterBlockAbsent,
    ClusterPoisonedData,
    TensorMemoryAccess,
    TensorMemoryLeak,
    TmaError,
    NonMigratableSystemAtomic,
    InvalidSystemAtomic,
    AddressError,
    MemoryViolation,
    StackOverflow,
    HardwareStackOverflow,
    StackCanary,
    IllegalInstruction,
    IllegalEncoding,
    IllegalParameter,
    MisalignedRegister,
    RegisterOutOfRange,
    InvalidPc,
    MisalignedPc,
    PcOverflow,
    InvalidBarrierArrival,
    DeviceRuntimeError,
    DriverTooOld,
    FloatInvalid,
    FloatDenormal,
    FloatDivisionByZero,
    FloatOverflow,
    FloatUnderflow,
    FloatInexact,
    IntegerDivisionByZero,
    Arithmetic,
    Assert,
    AssertTrap,
    Trap,
    Abort,
    Breakpoint,
    DebugTrap,
    Watchpoint,
    SingleStep,
    WaveBoundaryTrap,
    InvalidPacket,
    PreemptionError,
    HardwareError,
    FatalHalt,
    /// The dump does not say.
    Unknown,
    /// The driver gave a number that this release does not know.
    Unrecognized,
}
