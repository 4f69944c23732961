//! The opcodes of each generation. The first row that fits a word decodes it.

use std::sync::OnceLock;

use super::control::{self, Barrier, Flow};
use super::memory::AccessKind::{Atomic, Load, Store};
use super::memory::Space::{Generic, Global, Local, Shared};
use super::registers::RegisterSet;
use super::results::{fixed, gathered, loaded, loaded_with_zero_test, masked_predicates, pair_if, sets, split};
use super::word::Generation::{self, Sm90, Sm100, Sm120};
use super::word::Word;
use super::{Operation, barriers, bulk, integer, memory, moves};

type Results = fn(Word) -> Option<RegisterSet>;

const NOTHING: Results = fixed::<0, 0>;
const ONE: Results = fixed::<1, 0>;
const PAIR: Results = fixed::<2, 0>;
const LOADED: Results = |word| loaded(word, memory::plain_width(word), 0);
const EXCHANGED: Results = |word| loaded(word, memory::atomic_width(word), 1);
const COMPUTED_JUMP: fn(Word) -> Flow = |_| Flow::Branch { offset: None };

#[rustfmt::skip]
static ROWS: &[Row] = &[
    // Moves
    row(0x002, "MOV").sets(|word| sets(word, moves::width(word), 0)).does(moves::plain),
    uniform(0x082, "UMOV").sets(|word| sets(word, moves::width(word), 0)).does(moves::plain),
    row(0x005, "CS2R").sets(|word| pair_if(word, word.bit(80), 0)).does(moves::zeros),
    uniform(0x0cb, "CS2UR").sets(|word| pair_if(word, word.bit(80), 0)),
    row(0x119, "S2R").sets(ONE).does(moves::special),
    uniform(0x1c3, "S2UR").sets(ONE).does(moves::special),
    row(0x0ca, "R2UR").sets(gathered::<1>).does(moves::to_uniform),
    row(0x1c2, "R2UR").sets(gathered::<1>).does(moves::to_uniform),
    row(0x003, "P2R").sets(ONE),
    uniform(0x083, "UP2UR").sets(ONE),
    row(0x004, "R2P").sets(masked_predicates),
    uniform(0x084, "UR2UP").sets(masked_predicates),
    row(0x14e, "LEPC").sets(PAIR),
    uniform(0x1ce, "ULEPC").sets(PAIR),
    // Integers
    row(0x010, "IADD3").sets(fixed::<1, 2>).does(integer::add3),
    uniform(0x090, "UIADD3").sets(fixed::<1, 2>).does(integer::add3),
    row(0x011, "LEA").sets(fixed::<1, 1>).does(integer::shift_add),
    uniform(0x091, "ULEA").sets(fixed::<1, 1>).does(integer::shift_add),
    row(0x012, "LOP3").sets(fixed::<1, 1>).does(integer::logic),
    uniform(0x092, "ULOP3").sets(fixed::<1, 1>).does(integer::logic),
    row(0x016, "PRMT").sets(ONE).does(integer::permute),
    uniform(0x096, "UPRMT").sets(ONE).does(integer::permute),
    row(0x019, "SHF").sets(ONE).does(integer::funnel),
    uniform(0x099, "USHF").sets(ONE).does(integer::funnel),
    row(0x01a, "SGXT").sets(ONE).does(integer::extend),
    uniform(0x09a, "USGXT").sets(ONE).does(integer::extend),
    row(0x025, "IMAD").sets(fixed::<2, 1>).does(integer::multiply_wide),
    uniform(0x0a5, "UIMAD").sets(fixed::<2, 1>).does(integer::multiply_wide),
    row(0x00c, "ISETP").sets(fixed::<0, 2>).does(integer::compare),
    uniform(0x08c, "UISETP").sets(fixed::<0, 2>).does(integer::compare),
    row(0x024, "IMAD").sets(ONE).does(|word| moves::zero_product(word).or_else(|| integer::multiply(word))),
    uniform(0x0a4, "UIMAD").sets(ONE).does(integer::multiply),
    row(0x027, "IMAD").sets(fixed::<1, 1>).does(integer::multiply_high),
    uniform(0x097, "UIADD3").sets(fixed::<2, 2>).does(integer::add3_wide),
    row(0x035, "IADD").since(Sm120).sets(|word| pair_if(word, word.bit(73), 1)).does(integer::add2),
    row(0x036, "VIADD").since(Sm90).sets(ONE).does(integer::vector_add),
    uniform(0x049, "UVIADD").since(Sm120).sets(ONE).does(integer::vector_add),
    row(0x007, "SEL").forms(&[2, 3, 7]).sets(PAIR),
    row(0x007, "SEL").sets(ONE).does(integer::select),
    uniform(0x087, "USEL").forms(&[2, 6]).sets(PAIR),
    uniform(0x087, "USEL").sets(ONE).does(integer::select),
    row(0x017, "IMNMX").since(Sm120).sets(|word| pair_if(word, word.bit(74), 2)),
    row(0x017, "IMNMX").sets(ONE).does(integer::extreme),
    row(0x048, "VIMNMX").since(Sm120).sets(ONE).does(integer::vector_extreme),
    row(0x048, "VIMNMX").sets(fixed::<1, 2>).does(integer::vector_extreme),
    uniform(0x04a, "UVIMNMX").since(Sm120).sets(ONE).does(integer::vector_extreme),
    row(0x046, "VIADDMNMX").sets(ONE).does(integer::add_extreme),
    row(0x013, "IABS").sets(ONE).does(integer::absolute),
    uniform(0x04d, "UIABS").since(Sm120).sets(ONE).does(integer::absolute),
    row(0x00f, "VIMNMX3").sets(ONE),
    row(0x01b, "BMSK").sets(ONE),
    row(0x026, "IDP").sets(ONE),
    row(0x101, "BREV").sets(ONE),
    row(0x109, "POPC").sets(ONE),
    row(0x014, "VABSDIFF").sets(fixed::<1, 1>),
    row(0x015, "VABSDIFF4").sets(fixed::<1, 1>),
    row(0x100, "FLO").sets(fixed::<1, 1>),
    uniform(0x09b, "UBMSK").sets(ONE),
    uniform(0x0be, "UBREV").sets(ONE),
    uniform(0x0bf, "UPOPC").sets(ONE),
    uniform(0x0bd, "UFLO").sets(fixed::<1, 1>),
    row(0x01c, "PLOP3").sets(fixed::<0, 2>).does(integer::predicate_logic),
    row(0x01d, "PLOP3").through(0x01f).sets(fixed::<0, 2>),
    uniform(0x09c, "UPLOP3").sets(fixed::<0, 2>).does(integer::predicate_logic),
    uniform(0x09d, "UPLOP3").through(0x09f).sets(fixed::<0, 2>),
    // Floats and conversions
    row(0x008, "FSEL").sets(ONE),
    row(0x009, "FMNMX").sets(ONE),
    row(0x00a, "FSET").sets(ONE),
    row(0x020, "FMUL").sets(ONE),
    row(0x021, "FADD").sets(ONE),
    row(0x022, "FSWZADD").sets(ONE),
    row(0x023, "FFMA").sets(ONE),
    row(0x076, "FMNMX3").sets(ONE),
    row(0x108, "MUFU").sets(ONE),
    row(0x030, "HADD2").sets(ONE),
    row(0x032, "HMUL2").sets(ONE),
    row(0x033, "HSET2").sets(ONE),
    row(0x040, "HMNMX2").sets(ONE),
    row(0x047, "VHMNMX").sets(ONE),
    row(0x031, "HFMA2").sets(ONE).does(moves::two_halves),
    row(0x035, "HFMA2").before(Sm100).sets(ONE).does(moves::two_halves),
    row(0x035, "HFMA2").sets(ONE),
    row(0x00b, "FSETP").sets(fixed::<0, 2>),
    row(0x02a, "DSETP").sets(fixed::<0, 2>),
    row(0x034, "HSETP2").sets(fixed::<0, 2>),
    row(0x102, "FCHK").sets(fixed::<0, 1>),
    row(0x028, "DMUL").sets(PAIR),
    row(0x029, "DADD").sets(PAIR),
    row(0x02b, "DFMA").sets(PAIR),
    row(0x113, "FRND").sets(PAIR),
    row(0x049, "FFMA2").before(Sm120).sets(PAIR),
    row(0x04a, "FMUL2").before(Sm120).sets(PAIR),
    row(0x04b, "FADD2").before(Sm120).sets(PAIR),
    row(0x038, "I2I").sets(ONE),
    row(0x039, "I2IP").sets(ONE),
    row(0x03e, "F2FP").sets(ONE),
    row(0x043, "F2IP").sets(ONE),
    row(0x045, "I2FP").sets(ONE),
    row(0x104, "F2F").sets(ONE),
    row(0x105, "F2I").sets(ONE),
    row(0x106, "I2F").sets(ONE),
    row(0x107, "FRND").sets(ONE),
    row(0x110, "F2F").sets(|word| pair_if(word, word.bits(75, 2) == 3, 0)),
    row(0x111, "F2I").sets(|word| pair_if(word, word.bits(75, 2) == 3, 0)),
    row(0x112, "I2F").sets(|word| pair_if(word, word.bits(75, 2) == 3, 0)),
    uniform(0x050, "UFMNMX").since(Sm120).sets(ONE),
    uniform(0x051, "UFSEL").since(Sm120).sets(ONE),
    uniform(0x052, "UFSET").since(Sm120).sets(ONE),
    uniform(0x054, "UFADD").since(Sm120).sets(ONE),
    uniform(0x055, "UFFMA").since(Sm120).sets(ONE),
    uniform(0x056, "UFMUL").since(Sm120).sets(ONE),
    uniform(0x05a, "UI2F").since(Sm120).sets(ONE),
    uniform(0x05b, "UF2F").since(Sm120).sets(ONE),
    uniform(0x05c, "UF2I").since(Sm120).sets(ONE),
    uniform(0x05d, "UFRND").since(Sm120).sets(ONE),
    uniform(0x05e, "UI2FP").since(Sm120).sets(ONE),
    uniform(0x053, "UFSETP").since(Sm120).sets(fixed::<0, 2>),
    uniform(0x0ba, "UF2FP").sets(ONE),
    // Matrices. IMMA, BMMA and QMMA are given the size of their largest result.
    row(0x036, "HMMA").sets(PAIR),
    row(0x03c, "HMMA").sets(|word| sets(word, if word.bit(76) { 4 } else { 2 }, 0)),
    row(0x037, "IMMA").sets(fixed::<4, 0>),
    row(0x03d, "BMMA").sets(fixed::<4, 0>),
    row(0x07a, "QMMA").sets(fixed::<4, 0>),
    row(0x03a, "MOVM").sets(|word| pair_if(word, word.bits(78, 2) != 0, 0)),
    row(0x03f, "DMMA").sets(|word| sets(word, if word.bits(76, 2) != 0 { 8 } else { 4 }, 0)),
    // 64 rows of 8 to 256 columns, over 128 threads.
    row(0x1f0, "HGMMA").sets(|word| sets(word, (if word.bit(75) { 4 } else { 2 }) * (word.bits(53, 5) as u8 + 1), 0)),
    row(0x1c5, "WARPGROUP").sets(NOTHING),
    // Between lanes
    row(0x006, "VOTE").sets(fixed::<1, 1>),
    row(0x189, "SHFL").sets(fixed::<1, 1>).does(|_| Some(Operation::Shuffle)),
    row(0x1a1, "MATCH").sets(fixed::<1, 1>),
    row(0x086, "VOTEU").sets(|word| sets(Word { is_uniform: true, ..word }, 1, 1)),
    row(0x02f, "ELECT").sets(gathered::<1>).does(|_| Some(Operation::Elect)),
    row(0x1c4, "REDUX").sets(gathered::<0>),
    row(0x0cc, "CREDUX").sets(gathered::<0>),
    // Loads and stores
    row(0x180, "LD").sets(loaded_with_zero_test).does(|word| memory::load(word, Generic)),
    row(0x181, "LDG").sets(|word| loaded(word, memory::plain_width(word), 1)).does(|word| memory::load(word, Global)),
    row(0x17e, "LDG").since(Sm100).sets(split::<4, 0>).does(memory::load_32_bytes),
    row(0x183, "LDL").sets(LOADED).does(|word| memory::on_chip(word, Load, Local)),
    row(0x184, "LDS").sets(loaded_with_zero_test).does(|word| memory::on_chip(word, Load, Shared)),
    row(0x03b, "LDSM").sets(|word| sets(word, memory::matrix_count(word)?, 0)).does(|word| memory::matrices(word, Load)),
    row(0x1ae, "LDGSTS").sets(NOTHING).does(memory::asynchronous_copy),
    row(0x182, "LDC").sets(LOADED).does(memory::constant),
    uniform(0x0b9, "ULDC").sets(LOADED).does(memory::uniform_constant),
    uniform(0x0bb, "ULDC").sets(LOADED),
    uniform(0x1ac, "LDCU").forms(&[3]).sets(|word| LOADED(word).filter(|_| word.bits(80, 2) == 0)).does(memory::indexed_uniform_constant),
    row(0x185, "ST").sets(NOTHING).does(|word| memory::store(word, Generic)),
    row(0x186, "STG").sets(NOTHING).does(|word| memory::store(word, Global)),
    row(0x17f, "STG").since(Sm100).sets(NOTHING).does(memory::store_32_bytes),
    row(0x187, "STL").sets(NOTHING).does(|word| memory::on_chip(word, Store, Local)),
    row(0x188, "STS").sets(NOTHING).does(|word| memory::on_chip(word, Store, Shared)),
    row(0x044, "STSM").sets(NOTHING).does(|word| memory::matrices(word, Store)),
    // Atomics. Until sm_90 the reduction is not limited to one space.
    row(0x18a, "ATOM").sets(EXCHANGED).does(|word| memory::atomic(word, Generic)),
    row(0x18b, "ATOM").sets(EXCHANGED).does(|word| memory::compare_and_swap(word, Generic)),
    row(0x1a2, "ATOM").sets(|word| loaded(word, memory::float_atomic_width(word), 1)).does(|word| memory::float_atomic(word, Generic)),
    row(0x1a8, "ATOMG").sets(EXCHANGED).does(|word| memory::atomic(word, Global)),
    row(0x1a9, "ATOMG").sets(EXCHANGED).does(|word| memory::compare_and_swap(word, Global)),
    row(0x1a3, "ATOMG").sets(|word| loaded(word, memory::float_atomic_width(word), 1)).does(|word| memory::float_atomic(word, Global)),
    row(0x18d, "ATOMS").forms(&[2]).sets(fixed::<0, 1>).does(|word| memory::on_chip(word, Atomic, Shared)),
    row(0x18c, "ATOMS").through(0x18d).sets(|word| loaded(word, memory::shared_atomic_width(word), 0)).does(|word| memory::on_chip(word, Atomic, Shared)),
    row(0x18e, "RED").before(Sm90).sets(NOTHING).does(|word| memory::reduction(word, Generic, memory::atomic_width(word))),
    row(0x18e, "REDG").sets(NOTHING).does(|word| memory::reduction(word, Global, memory::atomic_width(word))),
    row(0x1a6, "REDG").sets(NOTHING).does(|word| memory::reduction(word, Global, memory::float_atomic_width(word))),
    // Textures and surfaces
    row(0x160, "TEX").through(0x161).sets(split::<2, 1>),
    row(0x163, "TLD4").through(0x164).sets(split::<2, 1>),
    row(0x166, "TLD").through(0x167).sets(split::<2, 1>),
    row(0x197, "SULD").through(0x19a).sets(fixed::<4, 1>),
    row(0x19b, "SUST").through(0x19e).sets(NOTHING),
    row(0x19f, "SURED").through(0x1a0).sets(NOTHING),
    // Caches and fences
    row(0x18f, "CCTL").sets(|word| sets(word, 0, word.bit(76).into())),
    row(0x1aa, "QSPC").sets(fixed::<1, 1>),
    row(0x1ab, "CGAERRBAR").forms(&[2]).sets(NOTHING),
    row(0x1ab, "ERRBAR").sets(NOTHING),
    row(0x192, "MEMBAR").sets(NOTHING),
    row(0x1af, "LDGDEPBAR").sets(NOTHING),
    row(0x1c6, "FENCE").sets(NOTHING),
    row(0x11a, "DEPBAR").sets(NOTHING),
    // Bulk copies
    row(0x1bd, "STAS").sets(NOTHING),
    row(0x1be, "REDAS").sets(NOTHING),
    uniform(0x1b7, "UTMACMDFLUSH").sets(NOTHING),
    uniform(0x1b4, "UTMALDG").sets(NOTHING).does(|word| bulk::tensor(word, false)),
    uniform(0x1b5, "UTMASTG").sets(NOTHING).does(|word| bulk::tensor(word, true)),
    uniform(0x1b6, "UTMAREDG").sets(NOTHING).does(|word| bulk::tensor(word, true)),
    uniform(0x1b8, "UTMAPF").sets(NOTHING),
    uniform(0x1b9, "UTMACCTL").sets(NOTHING),
    uniform(0x1ba, "UBLKCP").sets(NOTHING).does(bulk::bytes),
    uniform(0x1bb, "UBLKRED").sets(NOTHING).does(bulk::bytes),
    uniform(0x1bc, "UBLKPF").sets(NOTHING),
    // Barriers
    row(0x11d, "BAR").sets(NOTHING).does(barriers::named).flows(control::block_barrier),
    row(0x11c, "B2R").sets(fixed::<1, 1>),
    row(0x1a7, "SYNCS").forms(&[2]).sets(fixed::<0, 1>).does(barriers::test),
    row(0x1a7, "SYNCS").forms(&[4]).sets(PAIR).does(barriers::signal),
    uniform(0x1b2, "SYNCS").sets(PAIR),
    row(0x1b1, "SYNCS").forms(&[4]).sets(NOTHING),
    row(0x1b0, "ARRIVES").sets(NOTHING).does(barriers::signal),
    uniform(0x1c7, "UCGABAR_WAIT").forms(&[6]).sets(NOTHING).flows(|_| Flow::Wait(Barrier::Cluster)),
    uniform(0x1c7, "UCGABAR_ARV").sets(NOTHING),
    row(0x148, "WARPSYNC").sets(NOTHING).does(control::warp_sync).flows(|_| Flow::Wait(Barrier::Warp)),
    row(0x141, "BSYNC").sets(NOTHING).flows(|_| Flow::Wait(Barrier::Reconvergence)),
    // Control
    row(0x147, "BRA").sets(NOTHING).flows(control::branch),
    row(0x149, "BRX").sets(NOTHING).flows(COMPUTED_JUMP),
    row(0x14a, "JMP").flows(COMPUTED_JUMP),
    row(0x14c, "JMX").flows(COMPUTED_JUMP),
    row(0x158, "BRXU").flows(COMPUTED_JUMP),
    row(0x159, "JMXU").flows(COMPUTED_JUMP),
    row(0x143, "CALL").does(control::call_through).flows(control::absolute_call),
    row(0x144, "CALL").flows(control::relative_call),
    row(0x150, "RET").sets(NOTHING).flows(|_| Flow::Return),
    row(0x14d, "EXIT").sets(NOTHING).flows(|_| Flow::Exit),
    row(0x15c, "BPT").sets(NOTHING).flows(control::breakpoint),
    row(0x155, "BMOV").sets(ONE),
    row(0x156, "BMOV").sets(NOTHING),
    row(0x142, "BREAK").sets(NOTHING),
    row(0x145, "BSSY").sets(NOTHING),
    row(0x146, "YIELD").sets(NOTHING),
    row(0x15d, "NANOSLEEP").sets(NOTHING),
    row(0x118, "NOP").sets(NOTHING),
    row(0x11b, "ENDCOLLECTIVE").sets(NOTHING),
    row(0x001, "PMTRIG").sets(NOTHING),
    row(0x02d, "PREEXIT").sets(NOTHING),
    row(0x02e, "ACQBULK").sets(NOTHING),
    // The rest of the control group, and of the uniform datapath
    unnamed(0x14b, 0x14b).flows(|_| Flow::Unknown),
    unnamed(0x14f, 0x14f).flows(|_| Flow::Unknown),
    unnamed(0x151, 0x154).flows(|_| Flow::Unknown),
    unnamed(0x15a, 0x15b).flows(|_| Flow::Unknown),
    unnamed(0x049, 0x05f).since(Sm120).on_uniform_datapath(),
    unnamed(0x04c, 0x04c).on_uniform_datapath(),
    unnamed(0x080, 0x0bf).on_uniform_datapath(),
    unnamed(0x1ac, 0x1ac).on_uniform_datapath(),
    unnamed(0x1c8, 0x1cb).on_uniform_datapath(),
    unnamed(0x1e3, 0x1ee).on_uniform_datapath(),
];

/// The nine bits of an opcode, and the three of its form.
const ENCODINGS: usize = 1 << 12;

pub fn look_up(bits: u128, generation: Generation) -> (&'static Row, Word) {
    static UNKNOWN: Row = unnamed(0, 0);
    static TABLES: [OnceLock<Vec<&Row>>; Generation::ALL.len()] = [const { OnceLock::new() }; _];
    let table = TABLES[generation as usize].get_or_init(|| {
        let mut table = vec![&UNKNOWN; ENCODINGS];
        for row in ROWS.iter().rev().filter(|row| row.is_of(generation)) {
            let encodings =
                row.forms.iter().flat_map(|form| (row.first..=row.last).map(move |opcode| form << 9 | opcode));
            encodings.for_each(|encoding| table[encoding] = row);
        }
        table
    });
    let row = table[bits as usize % ENCODINGS];
    (row, Word { bits, generation, is_uniform: row.is_uniform })
}

pub struct Row {
    first: usize,
    last: usize,
    forms: &'static [usize],
    since: Generation,
    before: Option<Generation>,
    is_uniform: bool,
    pub mnemonic: Option<&'static str>,
    pub results: Results,
    pub operation: fn(Word) -> Option<Operation>,
    pub flow: fn(Word) -> Flow,
}

/// Until a row says more, an instruction may write any register, and control goes on to the next.
const fn unnamed(first: usize, last: usize) -> Row {
    Row {
        first,
        last,
        forms: &[0, 1, 2, 3, 4, 5, 6, 7],
        since: Generation::Sm70,
        before: None,
        is_uniform: false,
        mnemonic: None,
        results: |_| None,
        operation: |_| None,
        flow: |_| Flow::FallsThrough,
    }
}

const fn row(opcode: usize, mnemonic: &'static str) -> Row {
    Row { mnemonic: Some(mnemonic), ..unnamed(opcode, opcode) }
}

const fn uniform(opcode: usize, mnemonic: &'static str) -> Row {
    row(opcode, mnemonic).on_uniform_datapath()
}

impl Row {
    fn is_of(&self, generation: Generation) -> bool {
        self.since <= generation && self.before.is_none_or(|end| generation < end)
    }

    const fn through(self, last: usize) -> Self {
        Self { last, ..self }
    }

    const fn forms(self, forms: &'static [usize]) -> Self {
        Self { forms, ..self }
    }

    const fn since(self, since: Generation) -> Self {
        Self { since, ..self }
    }

    const fn before(self, end: Generation) -> Self {
        Self { before: Some(end), ..self }
    }

    const fn on_uniform_datapath(self) -> Self {
        Self { is_uniform: true, ..self }
    }

    const fn sets(self, results: Results) -> Self {
        Self { results, ..self }
    }

    const fn does(self, operation: fn(Word) -> Option<Operation>) -> Self {
        Self { operation, ..self }
    }

    const fn flows(self, flow: fn(Word) -> Flow) -> Self {
        Self { flow, ..self }
    }
}
