//! What differs by processor: system calls, registers, thread-local storage and tail calls.

use core::arch::{asm, global_asm};

/// Those that unwinding needs.
#[derive(Clone, Copy)]
pub struct Registers {
    pub pc: usize,
    pub sp: usize,
    pub fp: usize,
}

pub const THREAD_BYTES: usize = 32;

// Stable Rust has no thread-local variables without its standard library.
global_asm!(
    ".pushsection .tbss,\"awT\",%nobits",
    ".balign 8",
    ".globl this_thread",
    ".hidden this_thread",
    "this_thread: .zero {size}",
    ".popsection",
    size = const THREAD_BYTES,
);

#[cfg(target_arch = "x86_64")]
mod processor {
    use super::{Registers, asm};

    pub const ELF_MACHINE: u32 = 62;
    /// DWARF's numbers.
    pub const SP: u64 = 7;
    pub const FP: u64 = 6;
    pub const CODE_MASK: usize = usize::MAX;
    /// Types of relocation.
    pub const COPY: u32 = 5;
    pub const JUMP_SLOT: u32 = 7;

    #[derive(Clone, Copy)]
    pub enum Syscall {
        Close = 3,
        Mmap = 9,
        Mprotect = 10,
        Munmap = 11,
        Sigprocmask = 14,
        Ioctl = 16,
        Pwrite = 18,
        Madvise = 28,
        Nanosleep = 35,
        Getpid = 39,
        Flock = 73,
        Gettid = 186,
        Openat = 257,
        Unlinkat = 263,
        Readlinkat = 267,
        Fallocate = 285,
        Prlimit = 302,
    }

    pub unsafe fn syscall(call: Syscall, [a, b, c, d, e, f]: [usize; 6]) -> isize {
        let result;
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            asm!("syscall", inlateout("rax") call as isize => result, in("rdi") a, in("rsi") b, in("rdx") c,
                in("r10") d, in("r8") e, in("r9") f, lateout("rcx") _, lateout("r11") _, options(nostack));
        }
        result
    }

    #[inline(always)]
    pub fn registers() -> Registers {
        let (pc, sp, fp);
        // SAFETY: it only reads registers.
        unsafe { asm!("lea {}, [rip]", "mov {}, rsp", "mov {}, rbp", out(reg) pc, out(reg) sp, out(reg) fp) };
        Registers { pc, sp, fp }
    }

    pub fn this_thread() -> usize {
        let address;
        // SAFETY: the loader has given each thread its copy.
        unsafe { asm!("mov {0}, fs:0", "add {0}, [rip + this_thread@gottpoff]", out(reg) address, options(nostack)) };
        address
    }

    #[inline(always)]
    pub fn prefetch_for_writing(address: usize) {
        // SAFETY: it cannot fault.
        unsafe { asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags)) };
    }

    pub fn trap() -> ! {
        // SAFETY: it ends the process.
        unsafe { asm!("ud2", options(noreturn)) }
    }

    macro_rules! load_address {
        ($name:literal) => {
            concat!("mov {0}, [rip + ", $name, "@gotpcrel]")
        };
    }

    macro_rules! jump {
        () => {
            "jmp {}"
        };
    }

    macro_rules! jump_to_chosen {
        () => {
            ".cfi_startproc; push rdi; push rsi; push rax; .cfi_adjust_cfa_offset 24; call {}
            pop rcx; pop rsi; pop rdi; .cfi_adjust_cfa_offset -24; jmp rax; .cfi_endproc"
        };
    }

    pub(crate) use {jump, jump_to_chosen, load_address};
}

#[cfg(target_arch = "aarch64")]
mod processor {
    use super::{Registers, asm};

    pub const ELF_MACHINE: u32 = 183;
    /// DWARF's numbers.
    pub const SP: u64 = 31;
    pub const FP: u64 = 29;
    /// It removes a pointer-authentication code.
    pub const CODE_MASK: usize = (1 << 48) - 1;
    /// Types of relocation.
    pub const COPY: u32 = 1024;
    pub const JUMP_SLOT: u32 = 1026;

    #[derive(Clone, Copy)]
    pub enum Syscall {
        Ioctl = 29,
        Flock = 32,
        Unlinkat = 35,
        Fallocate = 47,
        Openat = 56,
        Close = 57,
        Pwrite = 68,
        Readlinkat = 78,
        Nanosleep = 101,
        Sigprocmask = 135,
        Getpid = 172,
        Gettid = 178,
        Munmap = 215,
        Mmap = 222,
        Mprotect = 226,
        Madvise = 233,
        Prlimit = 261,
    }

    pub unsafe fn syscall(call: Syscall, [a, b, c, d, e, f]: [usize; 6]) -> isize {
        let result;
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            asm!("svc 0", in("x8") call as usize, inlateout("x0") a => result, in("x1") b, in("x2") c,
                in("x3") d, in("x4") e, in("x5") f, options(nostack));
        }
        result
    }

    #[inline(always)]
    pub fn registers() -> Registers {
        let (pc, sp, fp);
        // SAFETY: it only reads registers. Naming the link register makes the function save that first.
        unsafe {
            asm!("adr {}, 2f", "2: mov {}, sp", "mov {}, x29", out(reg) pc, out(reg) sp, out(reg) fp, out("lr") _);
        }
        Registers { pc, sp, fp }
    }

    pub fn this_thread() -> usize {
        let (pointer, offset): (usize, usize);
        // SAFETY: the loader has given each thread its copy.
        unsafe {
            asm!("mrs {0}, tpidr_el0", "adrp {1}, :gottprel:this_thread", "ldr {1}, [{1}, :gottprel_lo12:this_thread]",
                out(reg) pointer, out(reg) offset, options(nostack));
        }
        pointer + offset
    }

    #[inline(always)]
    pub fn prefetch_for_writing(address: usize) {
        // SAFETY: it cannot fault.
        unsafe { asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, preserves_flags)) };
    }

    pub fn trap() -> ! {
        // SAFETY: it ends the process.
        unsafe { asm!("brk 1", options(noreturn)) }
    }

    macro_rules! load_address {
        ($name:literal) => {
            concat!("adrp {0}, :got:", $name, "; ldr {0}, [{0}, :got_lo12:", $name, "]")
        };
    }

    macro_rules! jump {
        () => {
            "b {}"
        };
    }

    macro_rules! jump_to_chosen {
        () => {
            ".cfi_startproc; stp x0, x1, [sp, -32]!; str x30, [sp, 16]; .cfi_def_cfa_offset 32; .cfi_offset x30, -16
            bl {}; mov x16, x0; ldr x30, [sp, 16]; ldp x0, x1, [sp], 32; .cfi_def_cfa_offset 0; .cfi_restore x30
            br x16; .cfi_endproc"
        };
    }

    pub(crate) use {jump, jump_to_chosen, load_address};
}

pub use processor::{
    CODE_MASK, COPY, ELF_MACHINE, FP, JUMP_SLOT, SP, Syscall, prefetch_for_writing, registers, syscall, this_thread,
    trap,
};
pub(crate) use processor::{jump, jump_to_chosen, load_address};

/// The address of a symbol of the process, which need not have it.
macro_rules! weak {
    ($name:literal) => {{
        let address: usize;
        // SAFETY: it reads a word that the loader has filled in.
        unsafe {
            core::arch::asm!(concat!(".weak ", $name), $crate::machine::load_address!($name), out(reg) address);
        }
        Some(address).filter(|&address| address != 0)
    }};
}

pub(crate) use weak;
