//! A call's registers, the PTX registers that DWARF names, and a kernel's parameters.

use super::code::{Code, Functions};
use super::dataflow::Paths;
use super::exception::ASSERT;
use super::stop::Stops;
use super::thread_of;
use crate::address::{Address, CodeAddress, Linked, Pointer, Space};
use crate::dump::nvidia::Lane;
use crate::expr::{Held, Location, Missing};
use crate::isa::sass::{INSTRUCTION_SIZE, Register, Writes};
use crate::isa::{self, RegisterId, Registers};
use crate::process::Process;
use crate::stack::{Call, KernelParameter, NamedRegister, Trust};
use crate::symbols::cubin::Home;
use crate::symbols::demangle;

/// Call frame rules number a register by its `CUDBGRegClass`, in the top byte, and its index.
pub(super) fn id_of(register: Register) -> RegisterId {
    let (class, number): (u64, _) = match register {
        Register::General(number) => (5, number),
        Register::Predicate(number) => (2, number),
        Register::Uniform(number) => (11, number),
        Register::UniformPredicate(number) => (9, number),
    };
    RegisterId(class << 24 | u64::from(number))
}

pub(super) fn set(registers: &mut Registers, register: Register, value: u32) {
    registers.set(id_of(register), Some(isa::Register::Word32(value)));
}

fn all_of(lane: Lane<'_>) -> impl Iterator<Item = (Register, u32)> {
    let kinds = [Register::General, Register::Predicate, Register::Uniform, Register::UniformPredicate];
    kinds.into_iter().flat_map(move |kind| lane.register_file(kind))
}

pub(super) fn registers_of(lane: Lane<'_>) -> Registers {
    let mut registers = Registers::default();
    all_of(lane).for_each(|(register, value)| set(&mut registers, register, value));
    registers
}

pub fn named_registers(lane: Lane<'_>, call: &Call) -> Vec<(String, u64)> {
    let known = |(register, _): (Register, u32)| Some((register.to_string(), call.registers.word(id_of(register))?));
    all_of(lane).filter_map(known).collect()
}

/// The registers of `R4`, or of `R4.64` as an instruction writes a pair.
fn run_named(name: &str) -> Option<impl Iterator<Item = Register>> {
    let (name, count) = match name.split_once('.') {
        None => (name, 1),
        Some((name, "64")) => (name, 2),
        Some((name, "128")) => (name, 4),
        Some(_) => return None,
    };
    let first = Register::named(&name.to_uppercase()).filter(|&first| count == 1 || first.plus(1) != first)?;
    Some((0..count).map(move |distance| first.plus(distance)))
}

pub fn register_named(lane: Lane<'_>, call: Option<&Call>, name: &str) -> Option<NamedRegister> {
    let word = |register| match (lane.register(register), call) {
        (None, _) => Err(Missing::NotInDump),
        (Some(word), None) => Ok(word),
        (_, Some(call)) => call.registers.word(id_of(register)).map(|word| word as u32).ok_or(Missing::OptimizedOut),
    };
    Some(match name {
        // It goes with the other registers, though the frame is shown at the fault.
        "pc" => NamedRegister::of_pc(call.map_or(lane.pc(), |call| call.register_pc.unwrap_or(call.pc).address())),
        "errorpc" => NamedRegister::of_pc(lane.warp.error_pc()?),
        "RZ" | "URZ" => NamedRegister::of_words([Ok(0)].into_iter()),
        "PT" | "UPT" => NamedRegister::of_words([Ok(1)].into_iter()),
        _ => NamedRegister::of_words(run_named(name)?.map(word)),
    })
}

pub fn may_have_overwritten(process: &Process, lane: Lane<'_>, innermost: &Call, name: &str) -> bool {
    let fault = Some(innermost.pc.address()).filter(|&at| innermost.trust == Trust::ErrorPc && at != lane.pc());
    let by_fault = fault.and_then(|at| Code::at(process, at, lane.warp.device().sm)?.instruction(at));
    let may_have_looped = || Stops::new(process).paths(lane).is_some_and(|(_, paths)| paths.may_repeat());
    let since = match innermost.trust == Trust::ErrorPc && may_have_looped() {
        true => Writes::Unknown,
        false => writes_since_fault(process, lane, innermost).unwrap_or(Writes::NOTHING),
    };
    let writes = by_fault.map_or(since, |instruction| since.union(instruction.changes()));
    let mut held = run_named(name).into_iter().flatten().filter(|&register| lane.register(register).is_some());
    held.any(|register| writes.may_write(register) || innermost.registers.get(id_of(register)).is_none())
}

/// DWARF numbers a PTX register by the bytes of its name, such as `%rd7`.
pub fn virtual_register(process: &Process, lane: Lane<'_>, call: &Call, id: RegisterId) -> Location {
    let digits = id.0.to_be_bytes();
    let name = &digits[id.0.leading_zeros() as usize / 8..];
    if !name.starts_with(b"%") {
        return Location::of_register(call.registers.get(id));
    }
    // In a light dump, a register that the compiler kept may have been saved to absent memory.
    let may_be_saved = lane.local_memory().is_none() && lane.exception() != Some(ASSERT);
    let why_missing = if may_be_saved { Missing::NotInDump } else { Missing::OptimizedOut };
    let later_writes = writes_since_fault(process, lane, call);
    let byte = |home: Option<Home>, index: u64| {
        let held = |register| match later_writes {
            Some(writes) if writes.may_write(register) => Err(Missing::OptimizedOut),
            _ => call.registers.word(id_of(register)).ok_or(why_missing),
        };
        match home.ok_or(Missing::OptimizedOut)? {
            Home::Whole(register) => Ok((held(register)? >> (8 * index)) as u8),
            Home::Half(register, start) => Ok((held(register)? >> (8 * (index + u64::from(start)))) as u8),
            Home::Spilled(base, offset) => {
                let address = base.map_or(Ok(0), held)? + u64::from(offset);
                Location::Memory(Pointer::new(Space::Local, address)).byte(index, thread_of(process, lane))
            }
        }
    };
    let homes = homes(process, lane, call, name).unwrap_or_default();
    if homes.iter().all(Option::is_none) {
        return Location::Missing(Missing::OptimizedOut);
    }
    Held::new(homes.into_iter().flat_map(|home| (0..4).map(move |index| byte(home, index)))).into()
}

/// A call is shown at the fault, but has run on. What it has put in a register since is no value of that line.
fn writes_since_fault(process: &Process, lane: Lane<'_>, call: &Call) -> Option<Writes> {
    let instruction = |pc: CodeAddress| Address(pc.for_lookup().0 / INSTRUCTION_SIZE * INSTRUCTION_SIZE);
    let (shown, reached) = (instruction(call.pc), instruction(call.register_pc?));
    if !matches!(call.trust, Trust::ErrorPc | Trust::Deduced)
        || [shown, shown.plus(INSTRUCTION_SIZE)].contains(&reached)
    {
        return None;
    }
    let code = Code::at(process, shown, lane.warp.device().sm)?;
    let fault = code.index_of(shown)?;
    let paths = Functions::default().slicer(code).and_then(|slicer| Paths::new(slicer, fault));
    Some(paths.map_or(Writes::Unknown, |paths| paths.history(code.index_of(reached), true, &|_| None).since))
}

fn homes(process: &Process, lane: Lane<'_>, call: &Call, name: &[u8]) -> Option<Vec<Option<Home>>> {
    let pc = call.register_pc?;
    let code = Code::at(process, pc.for_lookup(), lane.warp.device().sm)?;
    let function = code.module.function_symbol(Linked(pc.for_lookup().0))?;
    let offset = |address: u64| address.wrapping_sub(code.text.start.0);
    // What a faulting load leaves in its destination is no value of the program's.
    let ran_on = call.trust == Trust::ErrorPc && call.pc.address() < pc.address();
    let set_before = if ran_on { offset(call.pc.address().0) } else { u64::MAX };
    Some(code.cubin.homes(&function, name, offset(pc.address().0), set_before))
}

pub fn kernel_parameters(process: &Process, lane: Lane<'_>, call: &Call) -> Vec<KernelParameter> {
    let (grid, pc) = (lane.warp.grid(), call.pc.for_lookup());
    let code = Code::at(process, pc, lane.warp.device().sm);
    let kernel = code.and_then(|code| code.function(pc)).filter(|function| function.address().0 == grid.entry.0);
    let (Some(code), Some(kernel)) = (code, kernel) else { return Vec::new() };
    let places = code.cubin.parameters(code.text);
    let types = demangle::parameters(&kernel.name()).filter(|types| types.len() == places.len());
    let mut types = types.into_iter().flatten();
    let parameter = |place: std::ops::Range<u64>| KernelParameter {
        type_name: types.next(),
        size: place.end - place.start,
        location: Location::Memory(Pointer::new(Space::Constant(0), grid.parameters_at).plus(place.start)),
    };
    places.into_iter().map(parameter).collect()
}
