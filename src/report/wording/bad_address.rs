//! How a bad address came about.

use std::ops::Range;

use indicatif::BinaryBytes;

use super::origin::{argument, described, pointer};
use super::{Statement, miss, say};
use crate::address::Space;
use crate::diagnose::Miss;
use crate::diagnose::address::{BadAddress, Derivation, Expression, HostMemory, Mistake, Origin, Source, Wrap};
use crate::diagnose::dataflow::Argument;

pub fn mistake(BadAddress { mistake, address, derivation }: &BadAddress, miss: Option<&Miss>) -> Statement {
    let (base, origin) = derivation.base.clone().unwrap_or((*address, Origin::Computed));
    let pointer = if derivation.base.is_some() { pointer(&origin) } else { "the pointer".to_owned() };
    let offset = address.wrapping_sub(base) as i64;
    let place =
        format!("{} {} {pointer}", BinaryBytes(offset.unsigned_abs()), if offset < 0 { "before" } else { "past" });
    let missed = miss.and_then(|miss| miss::distance(*address, miss));
    let place = missed.clone().unwrap_or(place);
    let lies = match miss.and_then(Miss::bounds) {
        Some(bounds) if may_be_too_short(bounds, *address, derivation) => format!("the address is {place}"),
        _ => format!("{} {place}", culprit(derivation)),
    };
    match mistake {
        Mistake::Null if base == 0 || derivation.base.is_none() => say("null", format!("{pointer} is null")),
        Mistake::Null => say("null", format!("{pointer} is {base:#x}, a null pointer with an offset")),
        Mistake::Misaligned { width } => {
            let needs = format!("a {width}-byte access needs a multiple of {width}");
            let past = |value: u64| value % u64::from(*width);
            say(
                "misaligned",
                match &derivation.base {
                    None => format!("{needs}, and the address is {} past one", bytes(past(*address))),
                    Some(_) if past(base) != 0 => {
                        format!("{needs}, and {pointer} is itself {} past one", bytes(past(base)))
                    }
                    Some(_) => format!("{needs}. {pointer} is aligned, but the offset from it is {offset}"),
                },
            )
        }
        Mistake::Overflow => {
            let result = if derivation.base.is_some() { format!(", so the address is {place}") } else { String::new() };
            say("index_overflow", format!("{}{result}", derivation.wrap.as_ref().map(overflow).unwrap_or_default()))
        }
        Mistake::HostPointer(memory) => say(
            "host_pointer",
            match memory {
                Some(HostMemory::File(name)) => {
                    format!("{pointer} ({base:#x}) points to host memory, in {name}, which the GPU cannot reach")
                }
                Some(HostMemory::Symbol { name, file }) => {
                    format!(
                        "{pointer} ({base:#x}) points to host memory, `{name}` in {file}, which the GPU cannot reach"
                    )
                }
                Some(HostMemory::Anonymous) => {
                    format!("{pointer} ({base:#x}) points to host memory, which the GPU cannot reach")
                }
                None => format!(
                    "{pointer} ({base:#x}) lies where the host's program and heap do, which the GPU cannot reach"
                ),
            },
        ),
        Mistake::BadPointer { may_be_host } => {
            let choices = if *may_be_host {
                "it was freed, is a host pointer, or was never valid"
            } else {
                "it was freed, or was never valid"
            };
            say("bad_pointer", format!("{pointer} ({base:#x}) points to no device memory: {choices}"))
        }
        Mistake::Freed => {
            let pointer = derivation.base.is_some().then_some(pointer.as_str());
            say("freed", miss.map(|miss| miss::freed(*address, pointer, miss)).unwrap_or_default())
        }
        Mistake::NoAccess => say(
            "no_access",
            format!(
                "the address is {place}, which this GPU may not use: it is another GPU's, is read-only, or lacks cuMemSetAccess"
            ),
        ),
        Mistake::BeforeStart if missed.is_some() => say("before_start", lies),
        Mistake::PastEnd if missed.is_some() && origin != Origin::Descriptor => say("past_end", lies),
        Mistake::PastEnd if missed.is_some() => {
            say("past_end", format!("the copy reaches {place}: the descriptor's dimensions or strides are too large"))
        }
        Mistake::BeforeStart => say("before_start", format!("{lies}, before the start of its array")),
        Mistake::PastEnd if origin == Origin::Descriptor => say(
            "past_end",
            format!(
                "the copy reaches {place}, beyond the tensor's memory: the descriptor's dimensions or strides are too large"
            ),
        ),
        Mistake::Unmapped if origin == Origin::Descriptor => say(
            "unmapped",
            format!(
                "the copy reaches {place}, where nothing is mapped: the descriptor overstates the tensor, or it was freed"
            ),
        ),
        Mistake::PastEnd => say("past_end", format!("{lies}, beyond the end of its array")),
        Mistake::Unmapped if derivation.base.is_none() => {
            say("unmapped", "nothing is mapped at the address, and the pointer that it was made from is lost")
        }
        Mistake::Unmapped => {
            say("unmapped", format!("{lies}, where nothing is mapped: the array is shorter, or was freed"))
        }
        Mistake::Outside { space, end, is_before, reserved } => {
            let memory = match space {
                Space::Shared => "the block's shared memory".to_owned(),
                Space::Constant(bank) => format!("constant bank {bank}"),
                _ => "the thread's stack".to_owned(),
            };
            let size = end.map_or(String::new(), |end| match end.checked_sub(*reserved).filter(|_| *reserved > 0) {
                Some(own) => format!(", which has {end} bytes: {reserved} that CUDA reserves, then the kernel's {own}"),
                None => format!(", which has {end} bytes"),
            });
            match is_before {
                true => say("before_start", format!("{} before the start of {memory}", culprit(derivation))),
                false if *space == Space::Local => say("unmapped", format!("{} outside {memory}", culprit(derivation))),
                false => say("past_end", format!("{} at byte {address} of {memory}{size}", culprit(derivation))),
            }
        }
    }
}

/// A number from no known array is often a tile's, from a counter. Near the end, it is no likelier to be wrong than the size.
fn may_be_too_short(bounds: &Range<u64>, address: u64, derivation: &Derivation) -> bool {
    matches!(suspect_number(&derivation.offset), Some((_, Origin::Loaded(Source::Elsewhere))))
        && address.checked_sub(bounds.end).is_some_and(|excess| excess < bounds.end - bounds.start)
}

fn bytes(count: u64) -> String {
    crate::plural::counted(count, "byte")
}

/// Begins a sentence that goes on with where the address is. A loaded number is the likeliest thing to be wrong.
fn culprit(derivation: &Derivation) -> String {
    match suspect_number(&derivation.offset) {
        Some((value, Origin::Overwritten)) => {
            format!("the 32-bit value {value}, which may have overflowed, puts the address")
        }
        Some((value, origin)) => format!("the index {value}, {}, puts the address", described(origin)),
        None => "the address is".to_owned(),
    }
}

/// The number that makes up most of the result, if it was loaded or may have wrapped.
fn suspect_number(expression: &Expression) -> Option<(i128, &Origin)> {
    let size = |part: &Expression| part.value().map_or(0, i128::unsigned_abs);
    match expression {
        Expression::Number(value, origin) => {
            let may_have_wrapped = *origin == Origin::Overwritten && (*value as i32) < -(1 << 20);
            (may_have_wrapped || matches!(origin, Origin::Loaded(_))).then_some((*value, origin))
        }
        Expression::Sum(terms) => suspect_number(
            terms.iter().max_by_key(|term| size(term)).filter(|term| size(term) >= size(expression) / 2)?,
        ),
        // Of two factors that both vary, either may be the stride.
        Expression::Product(factors) => match factors.each_ref().map(is_fixed) {
            [true, _] => suspect_number(&factors[1]),
            [_, true] => suspect_number(&factors[0]),
            _ => None,
        },
        Expression::Narrowed { inner, .. } => suspect_number(inner),
    }
}

fn is_fixed(expression: &Expression) -> bool {
    expression.numbers().iter().all(|(_, origin)| matches!(origin, Origin::Literal | Origin::Argument(_)))
}

fn overflow(Wrap { signed, part, .. }: &Wrap) -> String {
    let exact = part.value().unwrap_or_default();
    let (kept, start) = match signed {
        true => (i128::from(exact as i32), "a 32-bit index overflowed"),
        false if exact < 0 => (i128::from(exact as u32), "an unsigned 32-bit index went below zero"),
        false => (i128::from(exact as u32), "an unsigned 32-bit index overflowed"),
    };
    let terms = match part {
        Expression::Sum(terms) => terms.iter().filter(|term| term.value() != Some(0)).cloned().collect(),
        other => vec![other.clone()],
    };
    format!("{start}. {} became {kept}", text(&Expression::Sum(terms)))
}

pub fn lost_index(base: &Origin, index: &Origin, is_light: bool) -> String {
    format!(
        "the address is {} plus an index {}, and either may be wrong. The index is overwritten{}",
        pointer(base),
        described(index),
        if is_light { "; a full dump has it" } else { "" }
    )
}

/// `address = param0 + 2 × (int32)(32769 × 65536 + 0)`, and what its numbers are.
pub fn formula(Derivation { base, offset, .. }: &Derivation) -> Vec<String> {
    let is_bare = matches!(offset, Expression::Number(_, Origin::Computed | Origin::Literal | Origin::Advance));
    let start = match base {
        Some((_, Origin::Argument(name @ Argument::Parameter { member: None, .. }))) => Some(argument(name)),
        Some((_, Origin::Loaded(Source::Variable(name)))) => Some(name.clone()),
        Some((value, _)) => Some(format!("{value:#x}")),
        None => None,
    };
    let whole = match (start, text(offset)) {
        (Some(start), offset) => {
            offset.strip_prefix('-').map_or_else(|| format!("{start} + {offset}"), |rest| format!("{start} - {rest}"))
        }
        (None, offset) => offset,
    };
    let mut named: Vec<String> = Vec::new();
    for (value, origin) in offset
        .numbers()
        .into_iter()
        .filter(|(_, origin)| !matches!(origin, Origin::Literal | Origin::Computed | Origin::Overwritten))
    {
        let name = format!("{value} is {}", described(origin));
        named.extend((!named.contains(&name)).then_some(name));
    }
    let legend = (!named.is_empty()).then(|| format!("where {}", named.join(", ")));
    if is_bare { Vec::new() } else { [format!("address = {whole}")].into_iter().chain(legend).collect() }
}

/// `blockIdx.x × blockDim.x + threadIdx.x`, where each number has such a name.
pub fn by_names(expression: &Expression) -> Option<String> {
    let has_name = |origin: &Origin| matches!(origin, Origin::Literal | Origin::Index(_) | Origin::Argument(_));
    let name =
        |value: i128, origin: &Origin| if *origin == Origin::Literal { value.to_string() } else { described(origin) };
    expression.numbers().iter().all(|(_, origin)| has_name(origin)).then(|| written(expression, &name))
}

fn text(expression: &Expression) -> String {
    written(expression, &|value, _| value.to_string())
}

fn written(expression: &Expression, number: &dyn Fn(i128, &Origin) -> String) -> String {
    let text = |part| written(part, number);
    match expression {
        Expression::Number(value, origin) => number(*value, origin),
        Expression::Sum(terms) => terms
            .iter()
            .map(text)
            .reduce(|sum, term| match term.strip_prefix('-') {
                Some(rest) => format!("{sum} - {rest}"),
                None => format!("{sum} + {term}"),
            })
            .unwrap_or_default(),
        Expression::Product(factors) => {
            let [first, second] = factors.each_ref().map(|factor| match factor {
                Expression::Sum(_) => format!("({})", text(factor)),
                _ => text(factor),
            });
            if factors[0] == Expression::Number(-1, Origin::Literal) && !second.starts_with('-') {
                format!("-{second}")
            } else {
                format!("{first} × {second}")
            }
        }
        Expression::Narrowed { signed, inner } => format!("({}int32)({})", if *signed { "" } else { "u" }, text(inner)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::dataflow::Index;

    #[test]
    fn a_loaded_factor_is_the_index_only_beside_a_fixed_one() {
        let times = |origin| {
            let factors =
                [Expression::Number(3527, origin), Expression::Number(133_664, Origin::Loaded(Source::Elsewhere))];
            suspect_number(&Expression::Product(Box::new(factors))).map(|(value, _)| value)
        };
        assert_eq!(times(Origin::Literal), Some(133_664));
        assert_eq!(times(Origin::Index(Index::Thread(0))), None);
    }

    #[test]
    fn a_number_from_no_array_is_blamed_only_far_from_the_end() {
        let blames = |source, address| {
            let derivation =
                Derivation { base: None, offset: Expression::Number(199, Origin::Loaded(source)), wrap: None };
            !may_be_too_short(&(4096..8192), address, &derivation)
        };
        assert!(!blames(Source::Elsewhere, 9000));
        assert!(blames(Source::Elsewhere, 1 << 20) && blames(Source::Elsewhere, 4000));
        assert!(blames(Source::Global(0x1000), 9000));
    }
}
