//! Finds the `s_trap 2` that stopped a wave.
//!
//! Older ROCm trap handlers leave the PC 4 bytes past the trap, where it belongs to another line and
//! the trap's message is lost. Newer handlers and debuggers leave it on the trap. Nothing in a dump
//! says which it was, so the instructions on both sides of the PC decide.

use crate::address::{Address, CodeAddress};
use crate::dump::amdgpu::{AmdGpu, Reason, Wave};
use crate::isa::amdgcn::ASSERT_TRAP;
use crate::process::Process;
use crate::stack::{Concern, code_frames, trap_message};

const TRAP_SIZE: u64 = 4;

/// What a trap's address rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Basis {
    /// Just one of the two instructions is the trap.
    Instructions,
    /// Another wave shows what the trap handler does.
    OtherWave,
    /// The wave is in the loop that stands in for the trap on some gfx11 chips.
    HaltLoop,
    /// Both instructions are traps.
    Ambiguous,
    /// The code is not in the dump or a file.
    Unreadable,
    /// Neither instruction is a trap.
    Contradicted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TrapSite {
    pub pc: Address,
    pub rewound: bool,
    pub basis: Basis,
}

/// Whether the instruction before the PC, and the one at it, is `s_trap 2`.
fn neighbours(process: &Process, wave: &Wave) -> [Option<bool>; 2] {
    let is_trap = |word: u32| wave.layout.generation.trap_id(word) == Some(ASSERT_TRAP);
    [wave.pc.minus(TRAP_SIZE), wave.pc].map(|address| process.read_u32(address).map(is_trap))
}

fn stopped_by_trap(wave: &Wave) -> bool {
    wave.reasons.first() == Some(&Reason::AssertTrap)
}

/// A process has one trap handler, so any wave that is not in doubt speaks for all.
fn handler_advances(process: &Process, gpu: &AmdGpu) -> Option<bool> {
    *gpu.handler_advances.get_or_init(|| {
        let trapped = gpu.waves.iter().filter(|wave| stopped_by_trap(wave));
        trapped.map(|wave| neighbours(process, wave)).find_map(|[before, at]| before.filter(|&is| at == Some(!is)))
    })
}

fn in_halt_loop(process: &Process, wave: &Wave) -> bool {
    let words = |start: Address| Some([process.read_u32(start)?, process.read_u32(start.plus(4))?]);
    let mut starts = [wave.pc.minus(4), wave.pc].into_iter();
    starts.any(|start| words(start).is_some_and(|words| wave.layout.generation.is_halt_loop(words)))
}

/// The category and message of the verbose trap at `pc`.
fn message_at(process: &Process, pc: Address) -> Option<(String, String)> {
    let function = code_frames(process, CodeAddress::Pc(pc)).into_iter().next()?.function?;
    trap_message(&function).map(|(category, message)| (category.to_owned(), message.to_owned()))
}

impl TrapSite {
    /// `None` for a wave that stopped for any other reason, or not at all.
    pub fn of(process: &Process, gpu: &AmdGpu, wave: &Wave) -> Option<Self> {
        let site = |rewound: bool, basis: Basis| {
            Some(Self { pc: wave.pc.minus(if rewound { TRAP_SIZE } else { 0 }), rewound, basis })
        };
        if (wave.reasons.is_empty() || stopped_by_trap(wave)) && in_halt_loop(process, wave) {
            return site(false, Basis::HaltLoop);
        }
        if !stopped_by_trap(wave) {
            return None;
        }
        match (neighbours(process, wave), handler_advances(process, gpu)) {
            ([Some(true), Some(false) | None], _) => site(true, Basis::Instructions),
            ([Some(false) | None, Some(true)], _) => site(false, Basis::Instructions),
            ([Some(false), Some(false)], _) => site(false, Basis::Contradicted),
            (_, Some(advances)) => site(advances, Basis::OtherWave),
            ([Some(true), Some(true)], None) => site(true, Basis::Ambiguous),
            _ => {
                let [before, at] = [wave.pc.minus(TRAP_SIZE), wave.pc].map(|pc| message_at(process, pc).is_some());
                site(before && !at, Basis::Unreadable)
            }
        }
    }

    pub fn doubt(self, process: &Process) -> Option<Concern> {
        match self.basis {
            Basis::Instructions | Basis::OtherWave | Basis::HaltLoop => None,
            Basis::Ambiguous => {
                Some(Concern::AdjacentTraps([self.pc, self.pc.plus(TRAP_SIZE)].map(|pc| message_at(process, pc))))
            }
            Basis::Unreadable => Some(Concern::TrapCodeMissing(self.pc)),
            Basis::Contradicted => Some(Concern::NoTrapInstruction(self.pc)),
        }
    }
}
