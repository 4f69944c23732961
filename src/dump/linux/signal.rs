//! The signal that a thread stopped with.

use crate::address::Address;
use crate::bytes::Fields;
use crate::isa::{Fault, SIGBUS, SIGFPE, SIGILL, SIGSEGV};

const SI_KERNEL: i32 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal {
    pub number: i32,
    /// `si_code`, where the dump has it.
    pub code: Option<i32>,
    /// The memory that could not be accessed.
    pub address: Option<Address>,
    /// The process that sent it, if it was no fault.
    pub sender: Option<u32>,
}

impl Signal {
    pub fn bare(number: i32) -> Self {
        Self { number, code: None, address: None, sender: None }
    }

    pub fn from_siginfo(siginfo: &[u8]) -> Option<Self> {
        let (number, code) = (siginfo.u32_at(0)? as i32, siginfo.u32_at(8)? as i32);
        // A general protection fault comes with a zero that is not the address.
        let has_address = matches!(number, SIGSEGV | SIGBUS) && code > 0 && code != SI_KERNEL;
        // kill, sigqueue and tgkill.
        let sender = siginfo.u32_at(16).filter(|_| matches!(code, 0 | -1 | -6));
        let address = siginfo.u64_at(16).filter(|_| has_address).map(Address);
        Some(Self { number, code: Some(code), address, sender })
    }

    pub fn name(&self) -> String {
        const NAMES: [&str; 31] = [
            "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM",
            "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF",
            "WINCH", "IO", "PWR", "SYS",
        ];
        match NAMES.get((self.number as usize).wrapping_sub(1)) {
            Some(name) => format!("SIG{name}"),
            None => format!("SIG{}", self.number),
        }
    }

    /// What `si_code` says of its origin.
    pub fn origin(&self) -> Option<SignalOrigin> {
        Some(match (self.number, self.code?) {
            (SIGSEGV, 1) => SignalOrigin::Unmapped,
            (SIGSEGV, 2) => SignalOrigin::Protected,
            (SIGSEGV | SIGBUS, SI_KERNEL) => SignalOrigin::GeneralProtection,
            (SIGBUS, 1) => SignalOrigin::Misaligned,
            (SIGBUS, 2) => SignalOrigin::Unbacked,
            (SIGBUS, 4) => SignalOrigin::MemoryError,
            (SIGFPE, 1) => SignalOrigin::IntegerDivision,
            (SIGFPE, 2) => SignalOrigin::IntegerOverflow,
            (SIGFPE, 3) => SignalOrigin::FloatDivision,
            (SIGFPE, 4) => SignalOrigin::FloatOverflow,
            (SIGFPE, 5) => SignalOrigin::FloatUnderflow,
            (SIGFPE, 6) => SignalOrigin::FloatInexact,
            (SIGFPE, 7) => SignalOrigin::FloatInvalid,
            (SIGILL, 1) => SignalOrigin::IllegalOpcode,
            (SIGILL, 2) => SignalOrigin::IllegalOperand,
            (_, 0) => SignalOrigin::Kill,
            (_, -1) => SignalOrigin::Queue,
            (_, -6) => SignalOrigin::ThreadKill,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalOrigin {
    Unmapped,
    Protected,
    GeneralProtection,
    Misaligned,
    Unbacked,
    MemoryError,
    IntegerDivision,
    IntegerOverflow,
    FloatDivision,
    FloatOverflow,
    FloatUnderflow,
    FloatInexact,
    FloatInvalid,
    IllegalOpcode,
    IllegalOperand,
    Kill,
    Queue,
    ThreadKill,
}

impl SignalOrigin {
    /// The kernel's name for the `si_code`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unmapped => "SEGV_MAPERR",
            Self::Protected => "SEGV_ACCERR",
            Self::GeneralProtection => "SI_KERNEL",
            Self::Misaligned => "BUS_ADRALN",
            Self::Unbacked => "BUS_ADRERR",
            Self::MemoryError => "BUS_MCEERR_AR",
            Self::IntegerDivision => "FPE_INTDIV",
            Self::IntegerOverflow => "FPE_INTOVF",
            Self::FloatDivision => "FPE_FLTDIV",
            Self::FloatOverflow => "FPE_FLTOVF",
            Self::FloatUnderflow => "FPE_FLTUND",
            Self::FloatInexact => "FPE_FLTRES",
            Self::FloatInvalid => "FPE_FLTINV",
            Self::IllegalOpcode => "ILL_ILLOPC",
            Self::IllegalOperand => "ILL_ILLOPN",
            Self::Kill => "SI_USER",
            Self::Queue => "SI_QUEUE",
            Self::ThreadKill => "SI_TKILL",
        }
    }
}

impl From<Fault> for Signal {
    fn from(fault: Fault) -> Self {
        Self { number: fault.signal, code: fault.code, address: fault.address, sender: None }
    }
}
