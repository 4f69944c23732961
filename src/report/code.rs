//! Machine code, as plain data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The instructions around one of a frame.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Disassembly {
    /// The thread's `id`.
    pub thread: String,
    /// The frame's number.
    pub frame: usize,
    /// The function that holds the code. Others may be inlined into it.
    pub function: Option<String>,
    /// It is empty if the code is in neither the dump nor a file.
    pub instructions: Vec<Instruction>,
    /// The vendor's disassembler, if `--save-code` has a code object for it.
    pub tool: Option<String>,
    /// The address at which that tool lists the frame's own instruction, in hex.
    pub tool_address: Option<String>,
}

/// One machine instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Instruction {
    /// Its address, in hex.
    pub address: String,
    /// The same as a frame's `offset`.
    pub offset: Option<String>,
    /// Its bytes, in hex.
    pub bytes: String,
    /// As the vendor's disassembler writes it, or else its raw words.
    pub text: String,
    /// Whether `text` is more than raw words.
    pub decoded: bool,
    /// What the thread did with it, if anything.
    pub mark: Option<Mark>,
    /// What the frame's own instruction read.
    pub operands: Vec<Operand>,
    /// The source file, as the debug info names it.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
    /// The text of that line, if the file was at hand.
    pub source: Option<String>,
}

/// What a thread did with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mark {
    /// It raised the fault or the trap.
    Faulted,
    /// The frame is in this call or wait.
    Entered,
    /// It would have run next. A GPU thread runs on past its fault.
    Next,
}

/// A register or constant that an instruction read, or the `address` that it made of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Operand {
    /// Its name in the instruction. A pair of NVIDIA's registers is `R4.64`.
    pub name: String,
    /// Its value then, in hex. It is null if that has been overwritten, or is not in the dump.
    pub value: Option<String>,
    /// Whether it was worked out again from memory, which may have changed since.
    pub inferred: bool,
    /// Whether it may be of a later turn of the instruction's loop than the one that faulted.
    pub may_be_later: bool,
}

/// The address that a suspect gave the faulting instruction, if it ran that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct SuspectAddress {
    /// Its block.
    pub block: [u32; 3],
    /// Its thread.
    pub thread: [u32; 3],
    /// In hex. Each digit of a half that is overwritten is a `?`.
    pub address: String,
}
