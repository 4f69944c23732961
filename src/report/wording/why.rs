//! The cause behind a GPU's fault or hang.

use std::collections::BTreeSet;

use super::origin::{self, described};
use super::{Statement, bad_address, bulk_copy, miss, say, stall};
use crate::diagnose::address::{Derivation, Origin, Source};
use crate::diagnose::dataflow::Argument;
use crate::diagnose::{Certainty, Compared, GpuSide, Missed, Reason};
use crate::report::Why;

/// `parameters` are the kernel's, where its debug info names them.
pub fn why(side: &GpuSide, missed: Option<&Missed<'_>>, parameters: &[Option<String>]) -> Option<Why> {
    let of_copy = side.copy.as_ref().map(bulk_copy::details).unwrap_or_default();
    let (reason, miss) = (side.why.as_ref().map(|why| &why.reason), missed.map(|missed| &missed.miss));
    let origin = match reason {
        Some(Reason::BadAddress(address)) => address.derivation.base.as_ref().map(|base| &base.1),
        Some(Reason::LostAddress { pointer, .. }) => Some(pointer),
        _ => None,
    };
    let of_miss = missed.map(|missed| miss::details(missed, origin.map(origin::pointer).as_deref()));
    let (Statement { code, text }, details) = match reason {
        Some(Reason::BadAddress(address)) => {
            let lines = bad_address::formula(&address.derivation)
                .into_iter()
                .chain(parameter_names(&address.derivation, parameters));
            (bad_address::mistake(address, miss), lines.collect())
        }
        Some(Reason::LostAddress { pointer, index, is_light, .. }) => match miss {
            Some(miss) => (miss::of_pointer(pointer, index.as_ref(), *is_light, miss), Vec::new()),
            None => (say("unmapped", bad_address::lost_index(pointer, index.as_ref()?, *is_light)), Vec::new()),
        },
        Some(Reason::Stall(found)) => (stall::cause(found)?, stall::details(found)),
        Some(Reason::Comparisons(pairs)) => {
            (say("assertion", comparisons(pairs)), Vec::from_iter(where_to_look(pairs)))
        }
        Some(Reason::Message(message)) => (say("assertion", message.clone()), Vec::new()),
        None => {
            (say("unmapped", bulk_copy::without_address(side.copy.as_ref().filter(|_| side.bad_address)?)), Vec::new())
        }
    };
    let certainty = side.why.as_ref().map_or(Certainty::Unknown, |why| why.certainty);
    Some(Why {
        code: code.to_owned(),
        text,
        certainty,
        details: [of_miss.unwrap_or_default(), of_copy, details].concat(),
    })
}

/// `param0 is grid, param2 is width`
fn parameter_names(Derivation { base, offset, .. }: &Derivation, names: &[Option<String>]) -> Option<String> {
    let origins = base.iter().map(|base| &base.1).chain(offset.numbers().into_iter().map(|number| number.1));
    let used = BTreeSet::from_iter(origins.filter_map(|origin| match origin {
        Origin::Argument(Argument::Parameter { number, .. })
        | Origin::Loaded(Source::Element(Argument::Parameter { number, .. }, _)) => Some(*number),
        _ => None,
    }));
    let named =
        used.into_iter().filter_map(|number| Some(format!("param{number} is {}", names.get(number)?.as_ref()?)));
    Some(Vec::from_iter(named).join(", ")).filter(|line| !line.is_empty())
}

/// Where the element's index is lost too, even a full dump cannot give the value. It is still in the array.
fn where_to_look(pairs: &[[Compared; 2]]) -> Option<String> {
    pairs.iter().flatten().filter(|side| side.value.is_none()).find_map(|side| match &side.origin {
        Origin::Loaded(Source::Element(array @ Argument::Parameter { member: None, .. }, None)) => Some(format!(
            "in a dump of `run --full`, `print '*{}@64'` lists the array's start",
            origin::argument(array)
        )),
        _ => None,
    })
}

fn comparisons(pairs: &[[Compared; 2]]) -> String {
    let side = |Compared { value, origin, is_derived, formula }: &Compared| match (value, origin) {
        (Some(value), Origin::Computed) if let Some(names) = formula.as_ref().and_then(bad_address::by_names) => {
            format!("{value} ({names})")
        }
        (Some(value), Origin::Literal | Origin::Computed) => value.to_string(),
        (Some(value), _) => format!("{value} ({})", described(origin)),
        (None, Origin::Computed) => "a computed value".to_owned(),
        (None, _) if *is_derived => format!("a value made from one {}", described(origin)),
        (None, _) => format!("a value {}", described(origin)),
    };
    let all = Vec::from_iter(pairs.iter().map(|[first, second]| format!("{} with {}", side(first), side(second))));
    let is_lost = pairs.iter().flatten().any(|side| side.value.is_none());
    format!(
        "the check compared {}{}",
        all.join(", and "),
        if is_lost { "; the assert's handler has overwritten that value" } else { "" }
    )
}
