//! From one call's registers to its caller's, by unwind rules or else by the function's prologue.

use std::cell::Cell;

use crate::address::{Address, Pointer, Space};
use crate::bytes::Fields;
use crate::dump::amdgpu::Lane;
use crate::expr::{EntryParameter, Evaluator, FrameRules, FrameState, Location, Missing};
use crate::isa::amdgcn::{self, Frame, Home, LINK, Lanes, STACK_POINTER, VectorHome, scalar, vector};
use crate::isa::{Register, RegisterId, Registers};
use crate::process::{Image, Thread};
use crate::stack::CallerLoss;

/// A call's registers.
///
/// A callee saves most vector registers only in the lanes that were active when it was called, and
/// that mask is gone. A lane that is inactive now therefore has two possible values.
#[derive(Clone, Default)]
pub struct State {
    pub registers: Registers,
    /// The vector registers that differ if such a lane was inactive all along.
    if_inactive: Registers,
    /// Scalar registers that were saved in such a lane, with each possible value.
    undecided: Vec<(u8, u32)>,
}

impl State {
    pub fn new(registers: Registers) -> Self {
        Self { registers, ..Self::default() }
    }

    /// Of the possible values of a frame or base pointer, takes the one that the function's code leads to.
    pub fn decide(&mut self, expected: impl Fn(u8, u32) -> Option<u32>) {
        let stack_pointer = self.registers.word(scalar(STACK_POINTER));
        for (register, value) in self.undecided.drain(..) {
            if stack_pointer.and_then(|stack_pointer| expected(register, stack_pointer as u32)) == Some(value) {
                self.registers.set(scalar(register), Some(Register::Word32(value)));
            }
        }
    }
}

pub struct Caller {
    pub state: State,
    pub return_address: Address,
}

#[derive(Clone, Copy)]
pub struct Step<'p> {
    pub thread: Thread<'p>,
    pub lane: Lane<'p>,
}

/// What unwind rules see. `entry_exec` is the caller's EXEC.
struct RuleState<'a> {
    registers: &'a Registers,
    entry_exec: Option<u64>,
}

impl<'p> FrameState<'p> for RuleState<'_> {
    fn register(&self, id: RegisterId) -> Location {
        Location::of_register(self.registers.get(id))
    }

    fn entry_value(&self, parameter: EntryParameter<'p>, _steps: &Cell<usize>) -> Result<u128, Missing> {
        let is_exec = matches!(parameter, EntryParameter::Register(id) if [32, 64].map(amdgcn::exec).contains(&id));
        self.entry_exec.filter(|_| is_exec).map(u128::from).ok_or(Missing::OptimizedOut)
    }
}

impl<'p> Step<'p> {
    fn lanes(self) -> u32 {
        self.lane.wave.lanes()
    }

    /// The bytes of a wave's private memory for each unit of a stack pointer.
    fn stack_unit(self) -> u64 {
        if self.lane.wave.layout.flat_scratch { self.lanes().into() } else { 1 }
    }

    /// Whether a call instruction ends at `address`.
    fn is_return_address(self, address: Address) -> bool {
        let call = self.thread.process.read_u32(address.minus(4));
        address.0.is_multiple_of(4) && call.is_some_and(|word| self.lane.wave.layout.generation.is_call(word))
    }

    /// The frame's address, and the caller unless the rules say that there is none.
    pub fn by_rules(
        self,
        image: &'p Image,
        rules: &FrameRules,
        state: &State,
    ) -> Result<(Pointer, Option<Caller>), CallerLoss> {
        let (steps, exec) = (Cell::new(0), amdgcn::exec(self.lanes()));
        let apply = |entry_exec: Option<u64>| {
            let frame = RuleState { registers: &state.registers, entry_exec };
            let evaluator = Evaluator { thread: self.thread, image, frame: &frame, owner: None, steps: &steps };
            steps.set(0);
            let cfa = rules.cfa(&evaluator).map_err(|_| CallerLoss::UnusableRules)?;
            Ok((cfa, rules.unwind(&evaluator, cfa, state.registers.clone())))
        };
        // The rules for vector registers depend on the one for EXEC.
        let (cfa, unwound) = apply(apply(None)?.1.registers.word(exec))?;
        let return_address = match unwound.return_address {
            None => return Ok((cfa, None)),
            Some(Err(Missing::NotInDump)) => return Err(CallerLoss::StackNotInDump),
            Some(address) => address.map(Address).ok().filter(|&address| self.is_return_address(address)),
        };
        let mut registers = unwound.registers;
        let stack =
            (cfa.space == Space::WaveLocal).then(|| Register::Word32((cfa.address.0 / self.stack_unit()) as u32));
        registers.set(scalar(STACK_POINTER), stack);
        let state = State::new(registers);
        Ok((cfa, Some(Caller { state, return_address: return_address.ok_or(CallerLoss::ReturnAddressUnknown)? })))
    }

    /// The values that a saved scalar register may have had.
    fn candidates(self, state: &State, home: Home) -> Vec<u32> {
        let mut values: Vec<_> = match home {
            Home::Scalar(register) => {
                state.registers.word(scalar(register)).map(|word| word as u32).into_iter().collect()
            }
            Home::Lane(register, lane) => {
                let id = vector(register, self.lanes());
                let word = |whole: &Register| whole.bytes().u32_at(usize::from(lane) * 4);
                let other = state.if_inactive.get(id).filter(|_| self.lane.wave.exec >> lane & 1 == 0);
                state
                    .registers
                    .get(id)
                    .and_then(word)
                    .map_or(Vec::new(), |first| [first].into_iter().chain(other.and_then(word)).collect())
            }
            Home::Lost => Vec::new(),
        };
        values.dedup();
        values
    }

    pub fn by_prologue(self, frame: &Frame, state: &State) -> Result<Caller, CallerLoss> {
        let [lows, highs] = [LINK, LINK + 1].map(|half| self.candidates(state, frame.home(half)));
        let links = highs.iter().flat_map(|&high| lows.iter().map(move |&low| u64::from(high) << 32 | u64::from(low)));
        let return_address = only(links.map(Address).filter(|&link| self.is_return_address(link)))
            .ok_or(CallerLoss::ReturnAddressUnknown)?;
        let stack = frame
            .entry_stack_pointer()
            .and_then(|(register, step)| (state.registers.word(scalar(register))? as u32).checked_sub(step));
        let mut caller = state.clone();
        for (&register, &home) in &frame.scalars {
            let values = self.candidates(state, home);
            caller.registers.set(scalar(register), only(values.iter().copied()).map(Register::Word32));
            caller.undecided.extend(values.into_iter().map(|value| (register, value)));
        }
        caller.registers.set(scalar(STACK_POINTER), stack.map(Register::Word32));
        caller.registers.set(amdgcn::exec(self.lanes()), None);
        for (&register, &(home, saved)) in &frame.vectors {
            let id = vector(register, self.lanes());
            let value = self.saved_vector(home, stack, state).filter(|_| saved != Lanes::Inactive);
            let untouched = state.if_inactive.get(id).or(state.registers.get(id)).filter(|_| saved == Lanes::Active);
            caller.if_inactive.set(id, untouched.cloned());
            caller.registers.set(id, value);
        }
        Ok(Caller { state: caller, return_address })
    }

    fn saved_vector(self, home: VectorHome, stack: Option<u32>, state: &State) -> Option<Register> {
        match home {
            VectorHome::Stack(base, offset) => {
                let start = u64::from(base.given(stack?)) * self.stack_unit();
                let slot = start.checked_add_signed(i64::from(offset) * i64::from(self.lanes()))?;
                let mut bytes = vec![0; self.lanes() as usize * 4];
                self.thread.read(Pointer::new(Space::WaveLocal, slot), &mut bytes).then(|| Register::from_bytes(&bytes))
            }
            VectorHome::Vector(register) => state.registers.get(vector(register, self.lanes())).cloned(),
            VectorHome::Lost => None,
        }
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
