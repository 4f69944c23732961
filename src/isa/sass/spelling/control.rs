//! Jumps, calls and barriers.

use super::speller::Speller;
use crate::isa::sass::INSTRUCTION_SIZE;
use crate::isa::sass::word::Generation::{Sm80, Sm90, Sm100};
use crate::isa::sass::word::{PREDICATE_INPUT, SOURCE_A, SOURCE_B};

/// The field counts 4-byte units. sm_90 gave it a new low byte.
fn distance(text: &mut Speller<'_>) -> i64 {
    let units = text.signed(34, 48);
    4 * if text.is_from(Sm90) { units << 8 | i64::from(text.field(16, 8)) } else { units }
}

fn relative(text: &mut Speller<'_>) -> String {
    let distance = distance(text);
    text.place(distance + INSTRUCTION_SIZE as i64)
}

pub fn branch(text: &mut Speller<'_>) -> Option<()> {
    let mode = text.choice(32, 2, "|.U|.DIV|.CONV")?;
    if mode == 1 && text.is_from(Sm100) {
        text.flag(84, ".ANY");
    }
    text.optional_predicate(PREDICATE_INPUT);
    match (text.word.has_uniform_operand() && text.bit(91), mode) {
        (false, _) => {}
        (true, 1) => {
            let (number, negation) = (text.field(24, 3), if text.bit(27) { "!" } else { "" });
            (number < 7 && text.word.form() == 2).then(|| text.push(format!("{negation}UP{number}")))?;
        }
        (true, _) => {
            let mask =
                (mode > 1 && text.word.form() == 4 && text.is_from(Sm80)).then(|| text.register(SOURCE_A, true, 1))?;
            text.push(mask);
        }
    }
    let target = relative(text);
    text.push(target);
    Some(())
}

/// The target of a call or a return: an address, a register, or both with a space between.
fn destination(text: &mut Speller<'_>, is_absolute: bool, has_register: bool) -> Option<()> {
    text.optional_predicate(PREDICATE_INPUT);
    let register = has_register.then(|| text.register(SOURCE_A, false, 2));
    let address = if is_absolute { format!("{:#x}", u64::try_from(distance(text)).ok()?) } else { relative(text) };
    let is_bare = register.is_some() && address == "0x0" && text.word.bits(0, 9) == 0x143;
    text.push(register.into_iter().chain((!is_bare).then_some(address)).collect::<Vec<_>>().join(" "));
    Some(())
}

pub fn call(text: &mut Speller<'_>) -> Option<()> {
    let is_absolute = text.word.bits(0, 9) == 0x143;
    text.modifier(if is_absolute { ".ABS" } else { ".REL" });
    text.flag(86, ".NOINC");
    matches!(text.word.form(), 1 | 4).then(|| destination(text, is_absolute, text.word.form() == 1))?
}

pub fn leave(text: &mut Speller<'_>) -> Option<()> {
    let is_absolute = text.choice(85, 1, ".REL|.ABS")? == 1;
    text.flag(86, ".NODEC");
    destination(text, is_absolute, true)
}

/// `EXIT` and `YIELD`
pub fn conditional(text: &mut Speller<'_>) -> Option<()> {
    text.optional_predicate(PREDICATE_INPUT);
    Some(())
}

/// `BSYNC` and `BREAK`
pub fn convergence(text: &mut Speller<'_>) -> Option<()> {
    if text.is_from(Sm100) {
        text.choice(72, 2, "|.RELIABLE|.RECONVERGENT")?;
    }
    text.optional_predicate(PREDICATE_INPUT);
    let barrier = text.field(16, 4);
    text.push(format!("B{barrier}"));
    Some(())
}

/// `BSSY`
pub fn convergence_start(text: &mut Speller<'_>) -> Option<()> {
    convergence(text)?;
    let distance = 4 * text.signed(34, 30);
    text.push(text.place(distance + INSTRUCTION_SIZE as i64));
    Some(())
}

pub fn warp_sync(text: &mut Speller<'_>) -> Option<()> {
    let is_collective = text.is_from(Sm90) && text.flag(86, ".COLLECTIVE");
    text.optional_predicate(PREDICATE_INPUT);
    match (text.word.form(), text.is_from(Sm90)) {
        (1, is_late) => text.source(if is_late { SOURCE_A } else { SOURCE_B }, 1),
        (4, true) => text.modifier(".ALL"),
        (4, false) => text.hex(32, 32),
        _ => return None,
    }
    is_collective.then(|| relative(text)).into_iter().for_each(|target| text.push(target));
    Some(())
}

pub fn block_barrier(text: &mut Speller<'_>) -> Option<()> {
    let reduces = text.choice(77, 2, ".SYNC|.ARV|.RED")? == 2;
    if reduces {
        text.choice(74, 2, ".POPC|.AND|.OR")?;
    }
    text.flag(80, ".DEFER_BLOCKING");
    let form = text.word.form();
    if matches!(form, 1 | 2) {
        text.source(SOURCE_B, 1)
    } else {
        text.hex(54, 4)
    }
    match form {
        1 | 4 => text.source(SOURCE_B, 1),
        _ if text.field(42, 12) != 0 => text.hex(42, 12),
        _ => {}
    }
    if reduces {
        text.predicate(PREDICATE_INPUT);
    }
    Some(())
}

pub fn breakpoint(text: &mut Speller<'_>) -> Option<()> {
    text.choice(84, 3, "?|?|?|.TRAP")?;
    (text.field(34, 3) != 0).then(|| text.hex(34, 3))
}

pub fn memory_barrier(text: &mut Speller<'_>) -> Option<()> {
    text.choice(79, 1, ".SC|.ALL")?;
    text.choice(76, 2, ".CTA|.SM|.GPU|.SYS").map(drop)
}

/// `LEPC`
pub fn load_pc(text: &mut Speller<'_>) -> Option<()> {
    text.destination();
    let distance = text.is_from(Sm90).then(|| text.signed(24, 58)).filter(|&distance| distance != 0);
    distance.into_iter().for_each(|distance| text.push(text.place(distance + INSTRUCTION_SIZE as i64)));
    Some(())
}
