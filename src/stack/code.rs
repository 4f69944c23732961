//! From a code address of the process to its image and debug info.

use std::ops::Range;

use super::call::UnwindDamage;
use crate::address::{Address, CodeAddress, Linked};
use crate::expr::FrameRules;
use crate::process::{Image, Process};
use crate::symbols::CodeFrame;
use crate::symbols::dwarf::Die;
use crate::symbols::spelling::TRAP_FUNCTION;

/// The image, and the address in it, that stand for a code address.
pub fn locate(process: &Process, pc: CodeAddress) -> Option<(&Image, Linked)> {
    let image = process.image_at(pc.for_lookup())?;
    Some((image, image.linked(pc.for_lookup())))
}

/// The function that is not inlined.
pub fn function_at(process: &Process, pc: CodeAddress) -> Option<(&Image, Die<'_>)> {
    let (image, address) = locate(process, pc)?;
    let mut units = image.module()?.dwarf()?.units_at(address).into_iter().flatten();
    Some((image, units.find_map(|unit| unit.function_at(address))?))
}

/// The code of a function, by its unwind information or its symbol.
pub fn function_extent(process: &Process, pc: CodeAddress) -> Option<Range<Address>> {
    let (image, address) = locate(process, pc)?;
    let module = image.module()?;
    let unwound = module.frame_tables().program_at(address).ok().flatten().map(|program| (program.start, program.size));
    let (start, size) =
        unwound.or_else(|| module.symbols().at(address).map(|symbol| (symbol.address(), symbol.size())))?;
    Some(image.loaded(start)..image.loaded(start).plus(size))
}

/// The functions at an address, innermost first. There is always one, perhaps with no name.
pub fn code_frames(process: &Process, pc: CodeAddress) -> Vec<CodeFrame<'_>> {
    let frames = locate(process, pc).and_then(|(image, address)| Some(image.module()?.frames_at(address)));
    frames.unwrap_or_else(|| vec![CodeFrame::default()])
}

/// For the body of an OpenMP region, what its symbol has after the function's name: `._omp_fn.0`.
pub fn region_suffix(code: &CodeFrame<'_>, image: Option<&Image>, pc: Address) -> Option<String> {
    let (function, image) = code.function.as_ref().zip(image.filter(|image| !image.is_runtime()))?;
    let name = match &code.scope {
        Some(scope) => scope.function.name()?,
        None if code.inlined => return None,
        None => image.module()?.function_symbol(image.linked(pc))?,
    };
    let mark =
        ["._omp_fn.", ".omp_outlined"].into_iter().find(|mark| name.contains(mark) && !function.contains(mark))?;
    Some(name[name.find(mark)?..].trim_end_matches(".cold").to_owned())
}

/// The call frame rules at an address, if its image has any.
pub fn frame_rules(process: &Process, pc: CodeAddress) -> Result<Option<(&Image, FrameRules)>, UnwindDamage> {
    let Some((image, address)) = locate(process, pc) else { return Ok(None) };
    let program = image.module().map_or(Ok(None), |module| module.frame_tables().program_at(address));
    let Some(program) = program.map_err(UnwindDamage::Entry)? else { return Ok(None) };
    Ok(FrameRules::at(&program, address).map_err(UnwindDamage::Rules)?.map(|rules| (image, rules)))
}

/// The category and message, if this is the name of the function that clang makes up for a trap.
pub fn trap_message(function: &str) -> Option<(&str, &str)> {
    let text = function.strip_prefix(TRAP_FUNCTION)?.strip_prefix('$')?;
    Some(text.split_once('$').unwrap_or(("", text)))
}

/// Keeps clang's frame for a trap only if the trap ran.
pub fn settle_trap_frame(code: &mut Vec<CodeFrame<'_>>, trapped: bool) {
    let is_trap = |code: &CodeFrame<'_>| code.function.as_deref().and_then(trap_message).is_some();
    // The message describes the trap instruction, and says nothing of any other stop.
    code.retain(|code| trapped || !is_trap(code));
    if let [trap, caller, ..] = &mut code[..]
        && is_trap(trap)
    {
        // The line table has 0 at a trap.
        trap.source.clone_from(&caller.source);
    }
}
