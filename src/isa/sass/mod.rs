//! NVIDIA machine code (SASS), from sm_70 on: 16 bytes to one [`Instruction`].
//!
//! NVIDIA does not publish the encodings. Every field here was found and checked with `nvdisasm`
//! (see `testdata/sass`), and a form that was not checked is reported as unknown.

mod barriers;
mod bulk;
mod control;
mod integer;
mod memory;
mod moves;
mod operands;
mod registers;
mod results;
mod spelling;
mod table;
#[cfg(test)]
pub mod tests;
mod word;

pub use barriers::{Mbarrier, MbarrierAction, NamedBarrier};
pub use bulk::{BulkCopy, Extent};
pub use control::{Barrier, Callee, Flow, SecondCondition};
pub use integer::{Combination, Comparison, Formula, Integer, PredicateLogic, Relation, Sign, Term};
pub use memory::{AccessKind, MemoryAccess, Space};
pub use moves::{Move, SpecialRegister};
pub use operands::{Address, Source};
pub use registers::{Predicate, Register, Writes};
pub use spelling::{Input, Spelling, spell};
pub use word::Generation;

use word::Word;

/// The size of every instruction, in bytes.
pub const INSTRUCTION_SIZE: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// As nvdisasm prints it, without modifiers. `None` for an opcode that is in no table.
    pub mnemonic: Option<&'static str>,
    /// The predicate that must hold in a lane for it to run this instruction.
    pub guard: Option<Predicate>,
    pub operation: Operation,
    /// The registers that it may change, supposing that its guard holds.
    pub writes: Writes,
    pub flow: Flow,
    pub second_condition: Option<SecondCondition>,
    pub scoreboards: Scoreboards,
}

/// What an instruction computes or touches, with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Move(Move),
    ReadSpecial(Register, SpecialRegister),
    Integer(Integer),
    Compare(Comparison),
    PredicateLogic(PredicateLogic),
    /// `SHFL`: its result is another lane's register.
    Shuffle,
    Access(MemoryAccess),
    BulkCopy(BulkCopy),
    NamedBarrier(NamedBarrier),
    Mbarrier(Mbarrier),
    /// A call of the address in this pair of registers.
    CallThrough(Register),
    /// Chooses one of the active lanes.
    Elect,
    /// `WARPSYNC`, with the mask of the lanes that it waits for.
    WarpSync(Source),
    /// Its operands are not decoded.
    Other,
}

/// A result that takes long arrives through one of six scoreboards, for which its first user waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scoreboards {
    pub result: Option<u8>,
    awaited: u8,
}

impl Scoreboards {
    fn of(word: Word) -> Self {
        Self { result: Some(word.bits(110, 3) as u8).filter(|&number| number < 6), awaited: word.bits(116, 6) as u8 }
    }

    pub fn waits_for(self, scoreboard: u8) -> bool {
        self.awaited >> scoreboard & 1 != 0
    }
}

impl Instruction {
    /// `bits` is the 16 bytes read as little-endian.
    pub fn decode(bits: u128, generation: Generation) -> Self {
        let (row, word) = table::look_up(bits, generation);
        let flow = (row.flow)(word);
        Self {
            mnemonic: row.mnemonic,
            guard: word.guard(),
            operation: (row.operation)(word).unwrap_or(Operation::Other),
            writes: (row.results)(word).map_or(Writes::Unknown, Writes::Only),
            flow,
            second_condition: control::second_condition(word, flow),
            scoreboards: Scoreboards::of(word),
        }
    }

    /// The instructions in `code`, less a partial one at its end.
    pub fn decode_all(code: &[u8], generation: Generation) -> impl Iterator<Item = Self> {
        let (words, _) = code.as_chunks();
        words.iter().map(move |&bytes| Self::decode(u128::from_le_bytes(bytes), generation))
    }

    /// Whether a lane can pass over this instruction.
    pub fn is_conditional(&self) -> bool {
        self.guard.is_some() || self.second_condition.is_some()
    }

    /// The index that a direct jump or call at `index` leads to.
    pub fn target(&self, index: usize) -> Option<usize> {
        let (Flow::Branch { offset: Some(offset) } | Flow::Call(Callee::Relative(offset))) = self.flow else {
            return None;
        };
        index.checked_add_signed(isize::try_from(offset / INSTRUCTION_SIZE as i64).ok()?)
    }

    pub fn memory_access(&self) -> Option<MemoryAccess> {
        if let Operation::Access(access) = self.operation { Some(access) } else { None }
    }

    /// The words that it copies unchanged. A load from a constant bank is such a copy.
    pub fn as_move(&self) -> Option<Move> {
        match self.operation {
            Operation::Move(copy) => Some(copy),
            Operation::Access(MemoryAccess {
                space: Space::Constant(bank),
                width: width @ 4..,
                address,
                result,
                ..
            }) => Some(Move {
                destination: result?,
                source: Source::Constant { bank, address },
                count: (width / 4) as u8,
            }),
            _ => None,
        }
    }

    /// Like `writes`, but a move from a register to itself changes nothing. Unoptimised code is full of those.
    pub fn changes(&self) -> Writes {
        let is_idle =
            matches!(self.operation, Operation::Move(copy) if copy.source == Source::Register(copy.destination));
        if is_idle { Writes::NOTHING } else { self.writes }
    }
}
