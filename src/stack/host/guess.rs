//! Finds callers where there is no call frame information: frame pointers, then a careful scan.

use super::cfi::Step;
use super::{Position, Walker};
use crate::address::{Address, CodeAddress};
use crate::isa::Registers;
use crate::process::Image;
use crate::stack::evidence::{Callee, Evidence};
use crate::stack::{Call, Trust, function_extent};

/// Stack slots that one scan looks at.
const SCAN_SLOTS: u64 = 16 << 10;
/// Callers that are checked before a return address is believed.
const CHECKED_CALLERS: usize = 4;

/// A saved frame pointer's place, and the return address beside it.
#[derive(Clone, Copy)]
struct Record {
    place: Address,
    return_address: Address,
}

/// What unwinding from a possible return address shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trial {
    /// Each caller calls the function before it.
    Confirmed,
    /// Its function has no unwind information.
    Untried,
    /// It may be right. If so, no other return address lies before this place.
    Doubtful(Address),
    /// It leads to something that is no return address.
    Refuted,
}

impl Walker<'_> {
    pub(super) fn guess_caller(&mut self, call: &Call) -> Option<Call> {
        let is_wild = !self.process().is_code(call.pc.for_lookup());
        let callee = Callee {
            code: if is_wild {
                Some(call.pc.address()..call.pc.address())
            } else {
                function_extent(self.code.process, call.pc)
            },
            opaque_image: self.process().image_at(call.pc.for_lookup()),
        };
        let record = self.position.frame_pointer.and_then(|place| self.record_at(place, &callee));
        if let Some(caller) = self.before_prologue(call, &callee, record) {
            return Some(caller);
        }
        // GPU drivers keep frame pointers. Elsewhere the record may be an outer function's, and
        // following it would skip the caller.
        match record {
            None if is_wild => self.any_caller(),
            None => self.scan(&callee, Evidence::IndirectCall, None),
            Some(record) if callee.opaque_image.is_some_and(Image::is_gpu_runtime) => self.follow(record),
            Some(record) => {
                self.scan(&callee, Evidence::IndirectCall, Some(record.place)).or_else(|| self.follow(record))
            }
        }
    }

    /// The next call on a stack whose chain of callers is broken.
    pub(super) fn any_caller(&mut self) -> Option<Call> {
        self.scan(&Callee::default(), Evidence::CallsAnother, None)
    }

    /// The frame pointer of a function whose callees we could not unwind, by its prologue.
    pub(super) fn computed_frame_pointer(&self, callee: &Callee<'_>) -> Option<Address> {
        let size = (self.cpu().locals_size)(self.process().bytes_from(callee.start()?)?)?;
        self.own_record_at(self.position.floor.plus(size), callee)
    }

    /// Failing that, it is still in the register, or one of the callees saved it.
    pub(super) fn saved_frame_pointer(&self, callee: &Callee<'_>) -> Option<Address> {
        let Position { floor, frame_pointer, floor_of_frame_pointer } = self.position;
        let slots =
            (1..=SCAN_SLOTS).map(|index| floor.minus(index * 8)).take_while(|slot| *slot >= floor_of_frame_pointer);
        let values = slots.map_while(|slot| self.process().read_address(slot)).chain(frame_pointer);
        values.filter_map(|place| self.own_record_at(place, callee)).min()
    }

    fn own_record_at(&self, place: Address, callee: &Callee<'_>) -> Option<Address> {
        let address = self.record_at(place, callee)?.return_address;
        (self.code.evidence(address, callee) > Evidence::CallsAnother).then_some(place)
    }

    fn record_at(&self, place: Address, callee: &Callee<'_>) -> Option<Record> {
        let floor = self.position.floor;
        let is_on_stack = self.process().memory.region_at(floor).is_some_and(|stack| stack.range().contains(&place));
        if place < floor || !place.0.is_multiple_of(8) || !is_on_stack {
            return None;
        }
        let return_address = self.strip(self.process().read_address(place.plus(8))?.0);
        (self.code.evidence(return_address, callee) > Evidence::None).then_some(Record { place, return_address })
    }

    /// The caller of a function that has stored nothing: a leaf, a PLT stub, or the target of a bad pointer.
    fn before_prologue(&mut self, call: &Call, callee: &Callee<'_>, record: Option<Record>) -> Option<Call> {
        let (CodeAddress::Pc(pc), cpu, floor) = (call.pc, self.cpu(), self.position.floor) else { return None };
        let pushed = (cpu.pushed_by_stub)(pc, &|address, buffer| self.process().read(address, buffer));
        let untouched = callee.start() == Some(pc) || pushed.is_some();
        let (word, stack) = match cpu.link_register {
            Some(link) => (call.registers.word(link)?, floor.plus(pushed.unwrap_or(0))),
            None => (self.process().read_address(floor)?.0, floor.plus(8)),
        };
        let address = self.strip(word);
        // After a call of the callee's own, the link register would point into the callee.
        let is_leaf = cpu.link_register.is_some() && callee.code.as_ref().is_some_and(|code| !code.contains(&address));
        let needed = if untouched || is_leaf { Evidence::CallsAnother } else { Evidence::CallsCallee };
        let is_recorded = !untouched && record.is_some_and(|record| record.return_address == address);
        if self.code.evidence(address, callee) < needed || is_recorded {
            return None;
        }
        let mut registers = if untouched { cpu.preserved(&call.registers) } else { Registers::default() };
        if untouched || cpu.link_register.is_none() {
            registers.set_word(cpu.stack_pointer, stack.0);
        } else {
            registers.set_word(cpu.frame_pointer, self.position.frame_pointer?.0);
        }
        self.position.floor = stack;
        Some(Call::new(CodeAddress::Return(address), Trust::Scan, registers))
    }

    fn follow(&mut self, record: Record) -> Option<Call> {
        let mut caller = self.caller_at(record.place.plus(8), Trust::FramePointer)?;
        caller.registers.set_word(self.cpu().frame_pointer, self.process().read_address(record.place)?.0);
        Some(caller)
    }

    /// Goes on from the return address in `slot`.
    fn caller_at(&mut self, slot: Address, trust: Trust) -> Option<Call> {
        let (process, cpu) = (self.process(), self.cpu());
        let mut registers = Registers::default();
        self.position.floor = slot.plus(8);
        match cpu.link_register {
            None => registers.set_word(cpu.stack_pointer, self.position.floor.0),
            // On AArch64 the slot is not at the top of its frame, but it is part of a frame record.
            Some(_) => registers.set_word(cpu.frame_pointer, process.read_address(slot.minus(8))?.0),
        }
        Some(Call::new(CodeAddress::Return(self.strip(process.read_address(slot)?.0)), trust, registers))
    }

    /// Stacks are littered with the return addresses of earlier calls, so each one is put on trial.
    /// `limit` is a frame record, which is a better guess than a weak one from here.
    fn scan(&mut self, callee: &Callee<'_>, needed: Evidence, limit: Option<Address>) -> Option<Call> {
        let (process, floor) = (self.process(), self.position.floor);
        let end = limit.unwrap_or(process.memory.region_at(floor)?.range().end);
        let slots = (0..SCAN_SLOTS).map(|index| floor.plus(index * 8)).take_while(|slot| *slot < end);
        let (mut likely, mut possible): (Option<(Address, Address)>, _) = (None, None);
        for (slot, word) in slots.map_while(|slot| Some((slot, process.read_address(slot)?))) {
            let address = self.strip(word.0);
            if self.signal_frame(address, slot.plus(8)).is_some() {
                return self.caller_at(slot, Trust::Scan);
            }
            let evidence = self.code.evidence(address, callee);
            if evidence < needed || evidence == Evidence::Unreadable {
                continue;
            }
            match (self.try_slot(slot), evidence == Evidence::CallsCallee) {
                // Of two that claim the same part of the stack, one is stale.
                (Trial::Confirmed, _) | (Trial::Untried, true) => {
                    let earlier = likely.filter(|&(_, reach)| reach <= slot);
                    return self.caller_at(earlier.map_or(slot, |earlier| earlier.0), Trust::Scan);
                }
                (Trial::Doubtful(reach), true) => likely = likely.or(Some((slot, reach))),
                (Trial::Untried | Trial::Doubtful(_), false) => possible = possible.or(Some(slot)),
                (Trial::Refuted, _) => {}
            }
        }
        self.caller_at(likely.map(|likely| likely.0).or(possible.filter(|_| limit.is_none()))?, Trust::Scan)
    }

    fn try_slot(&mut self, slot: Address) -> Trial {
        let position = self.position;
        let trial = self.caller_at(slot, Trust::Scan).map_or(Trial::Refuted, |call| self.try_callers(call));
        self.position = position;
        trial
    }

    fn try_callers(&mut self, mut call: Call) -> Trial {
        let mut trial = Trial::Confirmed;
        for depth in 0..CHECKED_CALLERS {
            let callee = Callee { code: function_extent(self.code.process, call.pc), opaque_image: None };
            let mut step = self.step(&mut call, Self::computed_frame_pointer);
            if matches!(step, Step::RegisterUnknown) {
                // The pointer that is found may be an outer function's.
                step = self.step(&mut call, Self::saved_frame_pointer);
                trial = if trial == Trial::Confirmed { Trial::Doubtful(self.position.floor.minus(8)) } else { trial };
            }
            call = match step {
                Step::Caller(caller) => caller,
                Step::NoRules if depth == 0 => return Trial::Untried,
                Step::NoRules | Step::Outermost | Step::NotInDump => break,
                Step::RegisterUnknown => return Trial::Doubtful(Address(u64::MAX)),
                Step::BadFrame | Step::BadReturnAddress(_) => return Trial::Refuted,
            };
            match self.code.evidence(call.pc.address(), &callee) {
                _ if call.trust == Trust::Context => break,
                Evidence::None => return Trial::Refuted,
                Evidence::CallsAnother => return Trial::Doubtful(self.position.floor),
                _ => {}
            }
        }
        trial
    }
}
