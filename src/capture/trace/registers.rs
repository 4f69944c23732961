//! A stopped thread's general registers, as they bear on system calls.

use std::time::{Duration, Instant};

use super::ptrace;
use crate::address::Address;
use crate::bytes::Fields;
use crate::capture::procfs::Task;
use crate::dump::linux::NT_PRSTATUS;

const IS_X86: bool = cfg!(target_arch = "x86_64");
/// Whether the layouts here are this machine's.
pub const ARE_KNOWN: bool = IS_X86 || cfg!(target_arch = "aarch64");

/// Positions in `user_regs_struct`.
const COUNT: usize = if IS_X86 { 27 } else { 34 };
const NUMBER: usize = if IS_X86 { 15 } else { 8 };
const ARGUMENTS: [usize; 4] = if IS_X86 { [14, 13, 12, 7] } else { [0, 1, 2, 3] };
const STACK_POINTER: usize = if IS_X86 { 19 } else { 31 };
const RAX: usize = 10;
const X7: usize = 7;
const NT_ARM_SYSTEM_CALL: u32 = 0x404;

pub struct Registers {
    thread: Task,
    bytes: Vec<u8>,
}

impl Registers {
    pub const SIZE: usize = COUNT * 8;

    /// It is `None` for a 32-bit program too.
    pub fn of(thread: Task) -> Option<Self> {
        ptrace::register_set(thread, NT_PRSTATUS)
            .filter(|bytes| bytes.len() == Self::SIZE)
            .map(|bytes| Self { thread, bytes })
    }

    fn get(&self, position: usize) -> u64 {
        self.bytes.u64_at(position * 8).unwrap_or_default()
    }

    fn set(&mut self, position: usize, value: u64) {
        self.bytes[position * 8..][..8].copy_from_slice(&value.to_ne_bytes());
        ptrace::set_register_set(self.thread, NT_PRSTATUS, &self.bytes);
    }

    pub fn stack_pointer(&self) -> Address {
        Address(self.get(STACK_POINTER))
    }

    /// At a system-call stop, whether the call is still to be made.
    pub fn is_entry(&self) -> bool {
        if IS_X86 { self.get(RAX).cast_signed() == -i64::from(libc::ENOSYS) } else { self.get(X7) == 0 }
    }

    pub fn system_call(&self) -> libc::c_long {
        self.get(NUMBER) as _
    }

    pub fn argument(&self, index: usize) -> u64 {
        self.get(ARGUMENTS[index])
    }

    pub fn set_argument(&mut self, index: usize, value: u64) {
        self.set(ARGUMENTS[index], value);
    }

    pub fn replace_call(&mut self, number: libc::c_long, arguments: [u64; 3]) {
        arguments.into_iter().enumerate().for_each(|(index, value)| self.set_argument(index, value));
        if IS_X86 {
            self.set(NUMBER, number as u64);
        } else {
            ptrace::set_register_set(self.thread, NT_ARM_SYSTEM_CALL, &(number as u32).to_ne_bytes());
        }
    }
}

/// A traced thread is woken even by a signal that it ignores, and a few waits then fail with EINTR. This has the
/// kernel make the call again unless a handler runs. `last` is when that was last done for this thread.
///
/// On AArch64 the kernel has decided that before a tracer is asked.
pub fn undo_interruption(thread: Task, last: &mut Option<Instant>) {
    const ERESTARTNOHAND: i64 = 514;
    /// x86-64's `epoll_wait` and `epoll_pwait`, whose fourth argument is a time in milliseconds.
    const EPOLL_WAITS: [libc::c_long; 2] = [232, 281];
    let Some(mut registers) = IS_X86.then(|| Registers::of(thread)).flatten() else { return };
    let call = registers.system_call();
    let has_had_effect = [libc::SYS_close, libc::SYS_connect].contains(&call);
    if call < 0 || has_had_effect || registers.get(RAX).cast_signed() != -i64::from(libc::EINTR) {
        return;
    }
    registers.set(RAX, (-ERESTARTNOHAND).cast_unsigned());
    // Otherwise a stream of signals would put the wait's end off for ever.
    if let Some(last) = last.replace(Instant::now()).filter(|_| EPOLL_WAITS.contains(&call))
        && let Ok(milliseconds) = u64::try_from(registers.argument(3) as i32)
        && let Some(left) = Duration::from_millis(milliseconds).checked_sub(last.elapsed())
    {
        registers.set_argument(3, left.as_micros().div_ceil(1000) as u64);
    }
}
