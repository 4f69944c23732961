//! What differs by processor.

pub mod aarch64;
pub mod amdgcn;
mod registers;
pub mod sass;
pub mod x86_64;

pub use registers::{Content, Register, RegisterId, RegisterPart, Registers, numbered};

use crate::address::Address;

/// Reads process memory, and says whether all of it was there.
pub type ReadMemory<'a> = &'a dyn Fn(Address, &mut [u8]) -> bool;

/// Gives the low word of a register by its name.
pub type ReadRegister<'a> = &'a dyn Fn(&str) -> Option<u64>;

/// A host instruction as text.
pub struct Spelled {
    pub size: usize,
    pub text: String,
    /// The names of those that it reads.
    pub registers: Vec<String>,
    /// Those of them that make up an address.
    pub address_registers: Vec<String>,
    /// Those of the memory that it uses, as far as its registers are known.
    pub addresses: Vec<Address>,
    /// The code or data that it names by its address.
    pub target: Option<Address>,
}

/// Those of a call's first four arguments that are known.
pub type Constants = [Option<u64>; 4];

/// The state that the kernel saved before it ran a signal handler.
pub struct SignalFrame {
    pub pc: Address,
    pub registers: Registers,
    /// The signal, if the saved state shows that the instruction at `pc` faulted.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub signal: i32,
    pub code: Option<i32>,
    pub address: Option<Address>,
}

pub const SIGILL: i32 = 4;
pub const SIGTRAP: i32 = 5;
pub const SIGABRT: i32 = 6;
pub const SIGBUS: i32 = 7;
pub const SIGFPE: i32 = 8;
pub const SIGSEGV: i32 = 11;

/// Where a thread's TLS blocks lie relative to its thread pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TlsLayout {
    Below,
    /// After a control block of 16 bytes.
    Above,
}

/// A host processor. Registers go by their DWARF numbers.
pub struct Cpu {
    pub name: &'static str,
    pub stack_pointer: RegisterId,
    pub frame_pointer: RegisterId,
    /// Holds the return address on entry to a function. Without one it is on top of the stack.
    pub link_register: Option<RegisterId>,
    pub register_names: &'static [&'static str],
    /// Any name that GDB gives a register or a part of it, except for the PC.
    pub register_named: fn(&str) -> Option<RegisterPart>,
    pub thread_pointer_name: &'static str,
    pub callee_saved: fn(RegisterId) -> bool,
    pub tls: TlsLayout,
    /// `long double` is x87 extended, not IEEE quadruple.
    pub x87_long_double: bool,
    /// The bits of a code address that are not a pointer-authentication code.
    pub code_mask: u64,
    pub trap_signal: i32,
    /// Whether the code starts with an instruction that compilers emit to trap.
    pub is_trap: fn(&[u8]) -> bool,
    /// The one-byte trap that raises SIGTRAP with the PC already past it.
    pub passed_trap: Option<u8>,
    /// Whether the code starts with the kind of trap that only UndefinedBehaviorSanitizer emits.
    pub is_sanitizer_trap: fn(&[u8]) -> bool,
    /// The registers that hold a system call's first three arguments.
    pub system_call_arguments: [RegisterId; 3],
    pub fourth_system_call_argument: RegisterId,
    /// Whether the code ends with a system call.
    pub ends_with_system_call: fn(&[u8]) -> bool,
    /// The instructions of the code at the given address. After bytes that cannot be decoded, the boundaries
    /// are unknown, so every later byte is taken as a possible start.
    pub instructions: fn(&[u8], Address) -> Instructions<'_>,
    /// The instruction that starts the code at the given address.
    pub spell: fn(&[u8], Address, ReadRegister<'_>) -> Option<Spelled>,
    pub instruction_alignment: usize,
    /// Whether the function with this code, at the given address, can leave only by a return or a call.
    pub only_returns: fn(&[u8], Address) -> bool,
    /// The call that ends the code, which stops at the given address.
    pub call_before: fn(&[u8], Address) -> Option<Call>,
    /// The arguments, if the code at the given address only loads constants and then ends with a call.
    pub constant_arguments: fn(&[u8], Address) -> Option<Constants>,
    /// How far below its frame pointer the function with this code sets its stack pointer.
    pub locals_size: fn(&[u8]) -> Option<u64>,
    /// If the code at the given address is a PLT stub, the pointer that it jumps through.
    pub stub_slot: fn(&[u8], Address) -> Option<Address>,
    /// If the PC is in a PLT stub, how many bytes the stub has pushed. Most linkers give stubs no unwind information.
    pub pushed_by_stub: fn(Address, ReadMemory<'_>) -> Option<u64>,
    /// The code of the stub that signal handlers return to.
    pub signal_return: &'static [u8],
    /// Reads the signal frame at a stack pointer, if the bytes there look like one.
    pub signal_frame: fn(Address, ReadMemory<'_>) -> Option<SignalFrame>,
    /// Where a signal frame holds the saved stack pointer. The saved PC follows it.
    pub signal_frame_stack_pointer: u64,
}

impl Cpu {
    /// What a call leaves unchanged. Of a vector register, that is only the low word.
    pub fn preserved(&self, registers: &Registers) -> Registers {
        let mut kept = Registers::default();
        for (id, value) in registers.iter().filter(|(id, _)| (self.callee_saved)(*id)) {
            kept.set_word(id, value.word());
        }
        kept
    }
}

pub type Instructions<'a> = Box<dyn Iterator<Item = Instruction> + 'a>;

/// What a search through a host function needs to know of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub address: Address,
    pub jump: Option<Jump>,
    pub flow: Flow,
}

/// Whether the next instruction runs after this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Straight,
    Branch,
    Call,
    /// A jump, a return, a trap, or the padding after one.
    End,
}

/// A jump whose target is written in the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    /// One that may leave its function, as a tail call or to reach a cold part.
    MayLeave(Address),
    /// A conditional branch that reaches only nearby code.
    ShortBranch(Address),
}

impl Jump {
    pub fn target(self) -> Address {
        let (Self::MayLeave(target) | Self::ShortBranch(target)) = self;
        target
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Direct(Address),
    /// Through the pointer at this address.
    ThroughSlot(Address),
    Indirect,
}
