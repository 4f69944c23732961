//! Integer arithmetic and comparisons. The uniform forms are laid out like the others.

use super::Operation;
use super::operands::Source;
use super::registers::{PT, Predicate, Register};
use super::word::{DESTINATION, Generation, PREDICATE_INPUT, PREDICATE_RESULTS, SOURCE_A, SOURCE_B, SOURCE_C, Word};

/// `destination = formula(terms)`, where the terms are called a, b and c.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    /// `None` where only a carry is wanted.
    pub destination: Option<Register>,
    pub formula: Formula,
    /// Those that the formula does not use are zero.
    pub terms: [Term; 3],
    pub carries_in: [Option<Predicate>; 2],
    pub carries_out: [Option<Register>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    /// a + b + c
    Add,
    /// The same on pairs of registers.
    AddWide,
    /// a × b + c
    Multiply,
    /// The same, where c and the result have 64 bits.
    MultiplyWide { signed: bool },
    /// The upper half of that.
    MultiplyHigh { signed: bool },
    /// `LEA`: one half of the pair c:a shifted left, plus b. With `extends`, a's sign stands for c.
    ShiftAdd { by: u32, upper_half: bool, extends: bool },
    /// `SHF`: one half of the pair c:a, shifted by b. The count is clamped to `bits`, or else `wraps` there.
    Funnel { right: bool, signed: bool, bits: u32, wraps: bool, upper_half: bool },
    /// `LOP3`: the truth table of a, b and c, bit by bit. Its carry says whether the result is not zero.
    Logic(u8),
    /// a where the predicate holds, else b.
    Select(Predicate),
    /// The lesser of a + c and b where the predicate holds, else the greater.
    Extreme { least: Predicate, signed: bool },
    /// |b|
    Absolute,
    /// `PRMT`: the bytes of c:a that b's nibbles name.
    Permute,
    /// `SGXT`: the low b bits of a, extended.
    Extend { signed: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub source: Source,
    pub sign: Sign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Plain,
    Negated,
    /// The upper half of a negated pair.
    Inverted,
}

/// `destination = (a relation b) combination other`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub destination: Register,
    pub operands: [Source; 2],
    pub relation: Relation,
    pub signed: bool,
    /// The operands are pairs of registers.
    pub wide: bool,
    /// `.EX`: the operands are upper halves, and this is the result for the lower ones.
    pub lower_halves: Option<Predicate>,
    pub combination: Combination,
    pub other: Predicate,
}

/// `PLOP3`: a truth table of three predicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PredicateLogic {
    pub destination: Register,
    pub inputs: [Predicate; 3],
    pub table: u8,
}

/// The orders for which a comparison holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combination {
    And,
    Or,
    Xor,
}

impl Term {
    pub const ZERO: Self = Self { source: Source::ZERO, sign: Sign::Plain };
}

/// `.X`: it adds carries, and inverts a term where it would else negate it.
const EXTENDED: u32 = 74;
const SIGNED: u32 = 73;
/// `.XOR`, from sm_100 on.
const CARRYLESS: u32 = 76;

/// a, b and c. Each comes with the bit that can negate it, which has other uses in some instructions.
fn operands(word: Word) -> Option<[(Source, bool); 3]> {
    let form = word.form();
    let special = match form {
        _ if word.has_uniform_operand() != (form >= 6 || word.is_uniform) => return None,
        3 | 5..=7 if word.is_uniform => return None,
        1 => (Source::of(word.register(SOURCE_B)), word.bit(63)),
        2 | 4 => (Source::immediate(word), false),
        3 | 5 => (Source::constant(word)?, word.bit(63)),
        6 | 7 => (Source::of(word.uniform(SOURCE_B)), word.bit(63)),
        _ => return None,
    };
    let first = (Source::of(word.register(SOURCE_A)), word.bit(72));
    let other = (Source::of(word.register(SOURCE_C)), word.bit(75));
    Some(if matches!(form, 2 | 3 | 7) { [first, other, special] } else { [first, special, other] })
}

/// How an instruction uses each of a, b and c.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Unused,
    Plain,
    Signed,
}

fn integer(word: Word, formula: Formula, uses: [Use; 3]) -> Option<Integer> {
    let operands = operands(word)?;
    // Two-operand instructions have other meanings for the forms that swap b and c.
    if uses[2] == Use::Unused && matches!(word.form(), 2 | 3 | 7) {
        return None;
    }
    let terms = std::array::from_fn(|index| match (uses[index], operands[index]) {
        (Use::Unused, _) => Term::ZERO,
        (Use::Signed, (source, true)) => Term { source, sign: Sign::Negated },
        (_, (source, _)) => Term { source, sign: Sign::Plain },
    });
    Some(Integer {
        destination: word.register(DESTINATION),
        formula,
        terms,
        carries_in: [None; 2],
        carries_out: [None; 2],
    })
}

impl Integer {
    fn carrying_in(mut self, word: Word, count: usize) -> Self {
        if word.bit(EXTENDED) {
            let fields = [PREDICATE_INPUT, 77].into_iter().take(count);
            self.carries_in
                .iter_mut()
                .zip(fields)
                .for_each(|(carry, field)| *carry = word.condition(field).unless_always_false());
            self.terms.iter_mut().filter(|term| term.sign == Sign::Negated).for_each(|term| term.sign = Sign::Inverted);
        }
        self
    }

    fn carrying_out(mut self, word: Word, count: usize) -> Self {
        let fields = PREDICATE_RESULTS.into_iter().take(count);
        self.carries_out.iter_mut().zip(fields).for_each(|(carry, field)| *carry = word.condition(field).register());
        self
    }

    /// An immediate of a 64-bit sum is written in 32 bits, with its sign.
    fn widened(mut self) -> Self {
        for term in &mut self.terms {
            if let Source::Immediate(value) = &mut term.source {
                *value = *value as i32 as u64;
            }
        }
        Self { formula: Formula::AddWide, ..self }
    }
}

fn done(integer: Integer) -> Option<Operation> {
    Some(Operation::Integer(integer))
}

pub(super) fn add3(word: Word) -> Option<Operation> {
    let sum = integer(word, Formula::Add, [Use::Signed; 3]).filter(|_| !word.bit(CARRYLESS))?;
    // nvdisasm prints a second carry that stands alone as if it were the first, so its meaning is not known.
    done(
        Some(sum.carrying_in(word, 2).carrying_out(word, 2))
            .filter(|sum| !matches!(sum.carries_out, [None, Some(_)]))?,
    )
}

pub(super) fn add3_wide(word: Word) -> Option<Operation> {
    done(integer(word, Formula::Add, [Use::Signed; 3])?.carrying_in(word, 2).carrying_out(word, 2).widened())
}

/// sm_120's `IADD`.
pub(super) fn add2(word: Word) -> Option<Operation> {
    let sum = integer(word, Formula::Add, [Use::Signed, Use::Signed, Use::Unused])?;
    let sum = sum.carrying_in(word, 1).carrying_out(word, 1);
    done(if word.bit(73) { sum.widened() } else { sum })
}

/// `VIADD`, unless it works on bytes or halves, or saturates.
pub(super) fn vector_add(word: Word) -> Option<Operation> {
    done(integer(word, Formula::Add, [Use::Signed, Use::Signed, Use::Unused]).filter(|_| word.bits(72, 9) == 0)?)
}

const PRODUCT: [Use; 3] = [Use::Plain, Use::Plain, Use::Signed];

pub(super) fn multiply(word: Word) -> Option<Operation> {
    done(integer(word, Formula::Multiply, PRODUCT).filter(|_| !word.bit(CARRYLESS))?.carrying_in(word, 1))
}

fn long_product(word: Word, formula: Formula) -> Option<Operation> {
    // How an immediate addend is extended has not been seen.
    let product = integer(word, formula, PRODUCT).filter(|_| !word.bit(CARRYLESS) && word.form() != 2)?;
    done(product.carrying_in(word, 1).carrying_out(word, 1))
}

pub(super) fn multiply_wide(word: Word) -> Option<Operation> {
    long_product(word, Formula::MultiplyWide { signed: word.bit(SIGNED) })
}

pub(super) fn multiply_high(word: Word) -> Option<Operation> {
    long_product(word, Formula::MultiplyHigh { signed: word.bit(SIGNED) })
}

pub(super) fn shift_add(word: Word) -> Option<Operation> {
    let (upper_half, extends) = (word.bit(80), word.bit(80) && word.bit(73));
    let high = if upper_half && !extends { Use::Plain } else { Use::Unused };
    let formula = Formula::ShiftAdd { by: word.bits(75, 5), upper_half, extends };
    // Where b and c are swapped, the count takes the place of b's sign.
    let addend = if matches!(word.form(), 2 | 3 | 7) { Use::Plain } else { Use::Signed };
    done(integer(word, formula, [Use::Signed, addend, high])?.carrying_in(word, 1).carrying_out(word, 1))
}

pub(super) fn funnel(word: Word) -> Option<Operation> {
    let (signed, bits) = (!word.bit(73), if word.bit(74) { 32 } else { 64 });
    let formula = Formula::Funnel { right: word.bit(76), signed, bits, wraps: word.bit(75), upper_half: word.bit(80) };
    done(integer(word, formula, [Use::Plain; 3])?)
}

pub(super) fn logic(word: Word) -> Option<Operation> {
    let decoded = integer(word, Formula::Logic(word.bits(72, 8) as u8), [Use::Plain; 3])?;
    let tests_only_result = !word.bit(80) && word.condition(PREDICATE_INPUT).unless_always_false().is_none();
    done(decoded.carrying_out(word, tests_only_result.into()))
}

const PAIR: [Use; 3] = [Use::Plain, Use::Plain, Use::Unused];

pub(super) fn select(word: Word) -> Option<Operation> {
    done(integer(word, Formula::Select(word.condition(PREDICATE_INPUT)), PAIR)?)
}

/// `IMNMX`
pub(super) fn extreme(word: Word) -> Option<Operation> {
    done(integer(word, Formula::Extreme { least: word.condition(PREDICATE_INPUT), signed: word.bit(SIGNED) }, PAIR)?)
}

/// `VIMNMX`, unless it works on bytes or halves, or clamps at zero.
pub(super) fn vector_extreme(word: Word) -> Option<Operation> {
    let formula = Formula::Extreme { least: word.condition(PREDICATE_INPUT), signed: word.bit(72) };
    done(integer(word, formula, PAIR).filter(|_| word.bits(73, 4) == 0)?)
}

/// `VIADDMNMX`, with the same exceptions. It adds its first two operands.
pub(super) fn add_extreme(word: Word) -> Option<Operation> {
    let formula = Formula::Extreme { least: word.condition(PREDICATE_INPUT), signed: word.bit(72) };
    let is_plain = word.bits(73, 2) == 0 && !word.bit(76);
    let mut decoded = integer(word, formula, [Use::Plain, Use::Signed, Use::Plain]).filter(|_| is_plain)?;
    decoded.terms.swap(1, 2);
    done(decoded)
}

pub(super) fn absolute(word: Word) -> Option<Operation> {
    done(integer(word, Formula::Absolute, [Use::Unused, Use::Plain, Use::Unused])?)
}

pub(super) fn permute(word: Word) -> Option<Operation> {
    done(integer(word, Formula::Permute, [Use::Plain; 3]).filter(|_| word.bits(72, 3) == 0)?)
}

pub(super) fn extend(word: Word) -> Option<Operation> {
    done(integer(word, Formula::Extend { signed: word.bit(SIGNED) }, PAIR).filter(|_| !word.bit(75))?)
}

pub(super) fn compare(word: Word) -> Option<Operation> {
    let [(first, _), (second, _), _] = operands(word).filter(|_| !matches!(word.form(), 2 | 3 | 7))?;
    let wide = word.is_from(Generation::Sm120) && word.bit(80);
    // A second destination gets the opposite result, and compilers do not use it.
    if word.bits(PREDICATE_RESULTS[1], 3) != u32::from(PT) {
        return None;
    }
    let second = match second {
        Source::Immediate(value) if wide => Source::Immediate(value as i32 as u64),
        other => other,
    };
    Some(Operation::Compare(Comparison {
        destination: word.condition(PREDICATE_RESULTS[0]).register()?,
        operands: [first, second],
        relation: Relation { less: word.bit(76), equal: word.bit(77), greater: word.bit(78) },
        signed: word.bit(SIGNED),
        wide,
        lower_halves: word.bit(72).then(|| word.condition(68)),
        combination: *[Combination::And, Combination::Or, Combination::Xor].get(word.bits(74, 2) as usize)?,
        other: word.condition(PREDICATE_INPUT),
    }))
}

/// It can set a second predicate by a second table, which is not decoded.
pub(super) fn predicate_logic(word: Word) -> Option<Operation> {
    let last =
        Predicate { uniform: word.is_uniform || word.is_from(Generation::Sm75) && word.bit(67), ..word.predicate(68) };
    let logic = PredicateLogic {
        destination: word.condition(PREDICATE_RESULTS[0]).register()?,
        inputs: [word.condition(PREDICATE_INPUT), word.condition(77), last],
        table: (word.bits(72, 5) << 3 | word.bits(64, 3)) as u8,
    };
    (word.bits(PREDICATE_RESULTS[1], 3) == u32::from(PT)).then_some(Operation::PredicateLogic(logic))
}
