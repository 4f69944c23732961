//! Loads, stores, atomics and bulk copies.

use super::speller::{Input, Speller, signed_hex};
use crate::isa::sass::memory::{LOAD, Layout, STORE};
use crate::isa::sass::word::Generation::{Sm75, Sm80, Sm90, Sm100};
use crate::isa::sass::word::{DESTINATION, PREDICATE_INPUT, PREDICATE_RESULTS, SOURCE_A, SOURCE_B, SOURCE_C};

/// A uniform register takes part in the address.
const UNIFORM: u32 = 91;
const OPERATIONS: &str = ".ADD|.MIN|.MAX|.INC|.DEC|.AND|.OR|.XOR|.EXCH";

/// It returns the registers that hold the data.
fn width(text: &mut Speller<'_>) -> Option<u8> {
    Some(1 << text.choice(73, 3, ".U8|.S8|.U16|.S16||.64|.128")?.saturating_sub(4))
}

fn eviction(text: &mut Speller<'_>) -> Option<u32> {
    text.choice(84, 3, ".EF||.EL|.LU|.EU|.NA")
}

fn prefetch(text: &mut Speller<'_>, start: u32) -> Option<u32> {
    text.choice(start, 2, "|.LTC64B|.LTC128B|.LTC256B")
}

fn ordering(text: &mut Speller<'_>, is_load: bool) -> Option<u32> {
    if !text.is_from(Sm80) {
        text.choice(79, 2, if is_load { ".CONSTANT||.STRONG|.MMIO" } else { "?||.STRONG" })?;
        return text.choice(77, 2, ".CTA|.SM|.GPU|.SYS");
    }
    let constant = if is_load { ".CONSTANT" } else { "?" };
    text.choice(77, 4, &format!("|?|?|?|{constant}|.STRONG.SM|?|.STRONG.GPU|?|?|.STRONG.SYS"))
}

/// `[R2.64+UR4+0x10]`. With no register, nvdisasm reads the offset as unsigned in some forms and signed in others.
fn brackets(registers: impl IntoIterator<Item = Option<String>>, offset: i64) -> Option<String> {
    let mut terms: Vec<_> = registers.into_iter().flatten().collect();
    if terms.len() > 1 || offset != 0 {
        terms.retain(|term| term != "RZ");
    }
    if offset < 0 && terms.iter().all(|term| term.ends_with('Z')) {
        return None;
    }
    terms.extend((offset != 0).then(|| signed_hex(offset)));
    Some(format!("[{}]", terms.join("+")))
}

fn global_address(text: &mut Speller<'_>, is_wide: bool, offset: i64, layout: Option<Layout>) -> Option<String> {
    let Some(layout) = layout.filter(|_| text.is_from(Sm75) && text.bit(UNIFORM)) else {
        return brackets([Some(text.register(SOURCE_A, false, 1 + u8::from(is_wide)))], offset);
    };
    let (is_pair, has_base) = (is_wide.then(|| text.bit(layout.wide_base))?, text.word.general(SOURCE_A).is_some());
    let suffix = if is_pair {
        has_base.then_some(".64")?
    } else if has_base {
        ".U32"
    } else {
        ""
    };
    let base = text.register(SOURCE_A, false, 1 + u8::from(is_pair)) + suffix;
    if !(text.is_from(Sm80) && text.bit(layout.descriptor)) {
        return brackets([Some(base), Some(text.register(layout.uniform, true, 2))], offset);
    }
    let descriptor = text.register(layout.uniform, true, 0);
    // Before sm_90 the usual descriptor is left out.
    let is_written = text.bit(101) || text.is_from(Sm90);
    Some(
        if is_written { format!("desc[{descriptor}]") } else { String::new() }
            + &brackets([Some(base)], offset).filter(|_| is_pair)?,
    )
}

fn plain_address(text: &mut Speller<'_>, is_wide: bool, layout: Layout) -> Option<()> {
    // The forms for 32 bytes have another layout.
    let is_generic =
        Some(text.word.bits(0, 9)).filter(|&opcode| opcode >= 0x180).map(|it| matches!(it, 0x180 | 0x185))?;
    let offset = if is_generic && !text.word.has_uniform_operand() { text.signed(32, 32) } else { text.signed(40, 24) };
    global_address(text, is_wide, offset, Some(layout)).map(|address| text.push(address))
}

/// `LD` and `LDG`
pub fn load(text: &mut Speller<'_>) -> Option<()> {
    let is_wide = text.flag(72, ".E");
    eviction(text)?;
    if text.is_from(Sm75) { prefetch(text, 68) } else { Some(0) }?;
    width(text)?;
    ordering(text, true)?;
    if text.word.bits(0, 9) == 0x181 {
        text.optional_result(PREDICATE_RESULTS[0]);
    }
    text.destination();
    plain_address(text, is_wide, LOAD)?;
    if text.is_from(Sm75) && text.field(SOURCE_C, 4) != 0 {
        text.push_predicate(text.word.inverted_predicate(SOURCE_C));
    }
    Some(())
}

/// `ST` and `STG`
pub fn store(text: &mut Speller<'_>) -> Option<()> {
    let is_wide = text.flag(72, ".E");
    eviction(text)?;
    let words = width(text)?;
    ordering(text, false)?;
    plain_address(text, is_wide, STORE)?;
    let has_long_offset = text.word.bits(0, 9) == 0x185 && !text.word.has_uniform_operand();
    text.source(if has_long_offset { SOURCE_C } else { SOURCE_B }, words);
    Some(())
}

/// A shared or local address.
fn window_address(text: &mut Speller<'_>, uniform: u32, can_scale: bool) -> Option<()> {
    let scale =
        if can_scale && text.is_from(Sm75) && text.word.general(SOURCE_A).is_some() { text.field(78, 2) } else { 0 };
    let base = text.register(SOURCE_A, false, 1) + ["", ".X4", ".X8", ".X16"][scale as usize];
    let uniform = (text.is_from(Sm75) && text.bit(UNIFORM)).then(|| text.register(uniform, true, 1));
    let offset = text.signed(40, 24);
    brackets([Some(base), uniform], offset).map(|address| text.push(address))
}

/// `LDL` and `LDS`
pub fn window_load(text: &mut Speller<'_>) -> Option<()> {
    let is_shared = text.word.bits(0, 9) == 0x184;
    if is_shared {
        _ = (!text.is_from(Sm80)).then(|| text.flag(76, ".U"))
    } else {
        _ = eviction(text)?
    }
    width(text)?;
    text.destination();
    window_address(text, SOURCE_B, is_shared)
}

/// `STL` and `STS`
pub fn window_store(text: &mut Speller<'_>) -> Option<()> {
    let is_shared = text.word.bits(0, 9) == 0x188;
    if !is_shared {
        eviction(text)?;
    }
    let words = width(text)?;
    window_address(text, SOURCE_C, is_shared)?;
    text.source(SOURCE_B, words);
    Some(())
}

/// `LDSM` and `STSM`
pub fn matrices(text: &mut Speller<'_>) -> Option<()> {
    text.choice(78, 1, ".16.M88|.16.MT88")?;
    let words = 1 << text.choice(72, 2, "|.2|.4")?;
    if text.word.bits(0, 9) == 0x03b {
        text.destination();
        return window_address(text, SOURCE_B, false);
    }
    window_address(text, SOURCE_C, false).map(|()| text.source(SOURCE_B, words))
}

fn bank_address(text: &mut Speller<'_>, index: Option<String>, offset: i64, words: u8) -> Option<()> {
    let bank = text.field(54, 5) as u8;
    let index = index.filter(|index| !index.ends_with('Z') || offset == 0);
    if index.is_none() {
        text.reads(Input::Constant { bank, offset: offset.try_into().ok()?, words });
    }
    let address = if index.is_none() { format!("[{offset:#x}]") } else { brackets([index], offset)? };
    text.push(format!("c[{bank:#x}]{address}"));
    Some(())
}

/// `LDC`, `ULDC` and `LDCU`
pub fn constant(text: &mut Speller<'_>) -> Option<()> {
    let words = width(text)?;
    text.destination();
    let (index, offset) = match (text.word.bits(0, 12), text.word.has_uniform_operand()) {
        (0xb82, false) => (Some(text.register(SOURCE_A, false, 1)), text.signed(38, 16)),
        (0xab9, false) => (None, text.signed(38, 16)),
        (0x7ac, true) => (text.bit(UNIFORM).then(|| text.register(SOURCE_A, true, 1)), text.signed(37, 17)),
        _ => return None,
    };
    bank_address(text, index, offset, words)
}

/// The operation and the type. It returns the registers that hold the data.
fn atomic_head(text: &mut Speller<'_>, operation_bits: u32) -> Option<u8> {
    if matches!(text.word.bits(0, 9), 0x1a2 | 0x1a3 | 0x1a6) {
        text.choice(88, 2, ".ADD|.MIN|.MAX")?;
        eviction(text)?;
        let formats = ".F16x2.RN|.F16x4.RN|.F16x8.RN|.BF16x2.RN|.BF16x4.RN|.BF16x8.RN|?|?|?|\
            .F32.FTZ.RN|.F32x2.FTZ.RN|.F32x4.FTZ.RN|.F32.RN|.F32x2.RN|.F32x4.RN|.F64.RN";
        return text.choice(73, 4, formats).map(|format| if format == 15 { 2 } else { 1 << (format % 3) });
    }
    text.choice(87, operation_bits, OPERATIONS)?;
    eviction(text)?;
    atomic_type(text)
}

fn atomic_type(text: &mut Speller<'_>) -> Option<u8> {
    match text.is_from(Sm90) {
        true => text.choice(73, 3, "|.S32|.64|.S64|.128").map(|ty| [1, 1, 2, 2, 4][ty as usize]),
        false => text
            .choice(73, 3, "|.S32|.64|.F32.FTZ.RN|.F16x2.RN|.S64|.F64.RN")
            .map(|ty| [1, 1, 2, 1, 1, 2, 2][ty as usize]),
    }
}

fn atomic_data(text: &mut Speller<'_>, words: u8, compares: bool) {
    text.source(SOURCE_B, words);
    if compares {
        text.source(SOURCE_C, words);
    } else {
        text.no_operand(SOURCE_C);
    }
}

/// `ATOM` and `ATOMG`
pub fn atomic(text: &mut Speller<'_>) -> Option<()> {
    let (is_wide, opcode) = (text.flag(72, ".E"), text.word.bits(0, 9));
    let compares = matches!(opcode, 0x18b | 0x1a9);
    // On sm_70, nvdisasm refuses a comparison with `RZ`.
    (!compares || text.is_from(Sm75) || text.word.bits(32, 8) != 0xff).then_some(())?;
    let words = match compares {
        true => {
            text.choice(
                87,
                if opcode == 0x18b { 2 } else { 1 },
                if opcode == 0x18b { ".CAS|?|?|.CAST.SPIN" } else { ".CAS" },
            )?;
            eviction(text)
                .filter(|_| text.word.bits(73, 3) <= 2 || text.is_from(Sm90) && text.word.bits(73, 3) == 4)
                .and_then(|_| atomic_type(text))?
        }
        false => atomic_head(text, 4)?,
    };
    ordering(text, false)?;
    text.predicate_result(PREDICATE_RESULTS[0]);
    text.destination();
    let is_displaced = text.is_from(Sm100) && text.word.has_uniform_operand() && !compares;
    let (wide_base, descriptor) =
        if is_displaced { (63, if opcode & 0x1fe == 0x1a2 { 90 } else { 76 }) } else { (70, 71) };
    let (offset, layout) =
        (text.signed(40, if is_displaced { 23 } else { 24 }), Layout { wide_base, descriptor, ..STORE });
    global_address(text, is_wide, offset, Some(layout).filter(|_| !compares)).map(|address| text.push(address))?;
    atomic_data(text, words, compares);
    Some(())
}

/// `RED` and `REDG`
pub fn reduction(text: &mut Speller<'_>) -> Option<()> {
    let is_wide = text.flag(72, ".E");
    let words = atomic_head(text, 3)?;
    ordering(text, false)?;
    let (offset, layout) =
        (text.signed(40, 24), Layout { descriptor: if text.is_from(Sm100) { 81 } else { 71 }, ..STORE });
    global_address(text, is_wide, offset, Some(layout)).map(|address| text.push(address))?;
    text.source(SOURCE_B, words);
    Some(())
}

/// `ATOMS`
pub fn shared_atomic(text: &mut Speller<'_>) -> Option<()> {
    let compares = text.word.bits(0, 9) == 0x18d;
    if compares {
        text.choice(87, 2, ".CAS|?|?|.CAST.SPIN")?
    } else {
        text.choice(87, 4, OPERATIONS)?
    };
    let words =
        text.choice(73, if text.is_from(Sm90) { 3 } else { 2 }, "|.S32|.64|?|.128").map(|ty| ty.max(1) as u8)?;
    if compares && text.word.form() == 2 {
        text.predicate_result(PREDICATE_RESULTS[0])
    } else {
        text.destination()
    }
    (!compares || !text.word.has_uniform_operand()).then(|| window_address(text, SOURCE_C, true))??;
    atomic_data(text, words, compares);
    Some(())
}

/// `LDGSTS`, in the form whose uniform register belongs to the global address.
pub fn asynchronous_copy(text: &mut Speller<'_>) -> Option<()> {
    (text.word.form() == 7).then(|| text.choice(81, 1, ".E.BYPASS|.E"))??;
    eviction(text)?;
    let is_displaced = text.is_from(Sm100);
    prefetch(text, if is_displaced { 72 } else { 71 })?;
    if is_displaced {
        text.choice(74, 2, "|.64|.128")?
    } else {
        text.choice(73, 3, "?|?|?|?||.64|.128")?
    };
    text.flag(82, ".ZFILL");
    ordering(text, true).filter(|&order| matches!(order, 0 | 4))?;
    let (base, offset) = (text.register(DESTINATION, false, 1), text.signed(44, 20));
    brackets([Some(base)], offset).map(|address| text.push(address))?;
    let (offset, layout) = (text.signed(32, 12), Layout { wide_base: if is_displaced { 83 } else { 70 }, ..STORE });
    global_address(text, true, offset, Some(layout)).map(|address| text.push(address))?;
    text.optional_predicate(PREDICATE_INPUT);
    Some(())
}

fn bulk_operands(text: &mut Speller<'_>, words: [u8; 2]) -> Option<()> {
    for (start, words) in [SOURCE_B, SOURCE_A].into_iter().zip(words) {
        let register = text.register(start, true, words);
        text.push(format!("[{register}]"));
    }
    text.expect(UNIFORM, 1, 1)
}

/// `UTMALDG` and `UTMASTG`. The first run of registers has the shared address, a load's mbarrier and the coordinates.
pub fn tensor_copy(text: &mut Speller<'_>) -> Option<()> {
    let (rank, is_load) = (text.choice(79, 3, ".1D|.2D|.3D|.4D|.5D")? as u8 + 1, text.word.bits(0, 9) == 0x1b4);
    (text.word.form() == if is_load { 2 } else { 1 }).then(|| bulk_operands(text, [rank + 1 + u8::from(is_load), 2]))?
}

/// `UBLKCP`
pub fn bulk_copy(text: &mut Speller<'_>) -> Option<()> {
    text.choice(73, 2, "?|.S.G|.G.S")?;
    bulk_operands(text, [2, 2]).map(|()| text.source(SOURCE_C, 1))
}

/// `SYNCS`, where it asks whether a phase has ended.
pub fn mbarrier_test(text: &mut Speller<'_>) -> Option<()> {
    (text.word.bits(0, 12) == 0x5a7).then(|| text.modifier(".PHASECHK.TRANS64"))?;
    text.expect(70, 2, if text.is_from(Sm100) { 0 } else { 1 })?;
    text.flag(72, ".TRYWAIT");
    text.expect(84, 1, text.is_from(Sm100).into())?;
    text.predicate_result(PREDICATE_RESULTS[0]);
    window_address(text, SOURCE_C, false).map(|()| text.source(SOURCE_B, 1))
}
