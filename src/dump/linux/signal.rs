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

    /// The name of `si_code`, and what it means.
    pub fn code_meaning(&self) -> Option<(&'static str, &'static str)> {
        Some(match (self.number, self.code?) {
            (SIGSEGV, 1) => ("SEGV_MAPERR", "unmapped memory"),
            (SIGSEGV, 2) => ("SEGV_ACCERR", "protected memory"),
            (SIGSEGV | SIGBUS, SI_KERNEL) => ("SI_KERNEL", "protection fault: a wild or misaligned pointer"),
            (SIGBUS, 1) => ("BUS_ADRALN", "misaligned access"),
            (SIGBUS, 2) => ("BUS_ADRERR", "mapped memory with nothing behind it"),
            (SIGBUS, 4) => ("BUS_MCEERR_AR", "hardware memory error"),
            (SIGFPE, 1) => ("FPE_INTDIV", "integer division by zero or overflow"),
            (SIGFPE, 2) => ("FPE_INTOVF", "integer overflow"),
            (SIGFPE, 3) => ("FPE_FLTDIV", "floating-point division by zero"),
            (SIGFPE, 4) => ("FPE_FLTOVF", "floating-point overflow"),
            (SIGFPE, 5) => ("FPE_FLTUND", "floating-point underflow"),
            (SIGFPE, 6) => ("FPE_FLTRES", "inexact floating-point result"),
            (SIGFPE, 7) => ("FPE_FLTINV", "invalid floating-point operation"),
            (SIGILL, 1) => ("ILL_ILLOPC", "illegal instruction"),
            (SIGILL, 2) => ("ILL_ILLOPN", "illegal instruction"),
            (_, 0) => ("SI_USER", "sent with kill"),
            (_, -1) => ("SI_QUEUE", "sent with sigqueue"),
            (_, -6) => ("SI_TKILL", "sent to this thread"),
            _ => return None,
        })
    }
}

impl From<Fault> for Signal {
    fn from(fault: Fault) -> Self {
        Self { number: fault.signal, code: fault.code, address: fault.address, sender: None }
    }
}
