//! The allocation or the tensor that an address missed.

use std::ops::Range;

use indicatif::BinaryBytes;

use super::origin::{described, pointer};
use super::{Statement, say};
use crate::diagnose::address::Origin;
use crate::diagnose::history::{Allocation, Standing};
use crate::diagnose::{Miss, Missed, Places, RecordedCall};
use crate::dump::record::format::Memory;
use crate::plural::counted;
use crate::python::NamedTensor;
use crate::stack::{Frame, FrameKind};
use crate::symbols::plain_name;

/// `256 MiB`, `8000 bytes` or `5.24 GiB`
pub fn amount(bytes: u64) -> String {
    let whole = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|&(bits, _)| bytes >> bits > 0);
    match whole.filter(|&(bits, _)| bytes.trailing_zeros() >= bits) {
        Some((bits, unit)) => format!("{} {unit}", bytes >> bits),
        None if bytes < 1 << 20 => counted(bytes, "byte"),
        None => BinaryBytes(bytes).to_string(),
    }
}

fn size(range: &Range<u64>) -> String {
    amount(range.end - range.start)
}

/// `8×128 int64`
pub fn tensor_type(shape: &[u64], element: &str) -> String {
    let lengths = Vec::from_iter(shape.iter().map(u64::to_string)).join("×");
    format!("{} {element}", if shape.is_empty() { "scalar" } else { &lengths })
}

fn tensor(tensor: &NamedTensor) -> String {
    format!("{} ({})", tensor.name, tensor_type(&tensor.shape, &tensor.element))
}

/// `a freed allocation of 256 MiB`
fn allocation(allocation: &Allocation) -> String {
    let noun = match allocation.memory {
        Memory::Managed => "managed allocation",
        Memory::Host => "pinned allocation",
        Memory::Registered => "registered range",
        Memory::Mapped => "mapped range",
        _ => "allocation",
    };
    let start = match (allocation.standing, allocation.memory) {
        (Standing::Freed, Memory::Mapped) => "an unmapped range".to_owned(),
        (Standing::Freed, Memory::Registered) => "an unregistered range".to_owned(),
        (Standing::Freed, _) => format!("a freed {noun}"),
        _ => format!("{} {noun}", if noun == "allocation" { "an" } else { "a" }),
    };
    format!("{start} of {}", size(&allocation.range))
}

fn target(miss: &Miss) -> String {
    miss.tensor.as_ref().map(tensor).or_else(|| miss.allocation.as_ref().map(allocation)).unwrap_or_default()
}

/// `4 GiB before the start of x (40000×65536 float16)`
pub fn distance(address: u64, miss: &Miss) -> Option<String> {
    let (bounds, target) = (miss.bounds()?, target(miss));
    Some(match address {
        _ if address < bounds.start => format!("{} before the start of {target}", amount(bounds.start - address)),
        _ if address == bounds.start => format!("at the start of {target}"),
        _ if address < bounds.end => format!("{} inside {target}", amount(address - bounds.start)),
        _ if address == bounds.end => format!("just past the end of {target}"),
        _ => format!("{} past the end of {target}", amount(address - bounds.end)),
    })
}

/// `pointer` is the one that the address was made from.
pub fn freed(address: u64, pointer: Option<&str>, miss: &Miss) -> String {
    let is_later = miss.allocation.as_ref().is_some_and(|it| it.standing == Standing::FreedLater);
    let when = if is_later { ", which was freed while the kernel may have been running" } else { "" };
    match (miss.bounds().is_some_and(|bounds| bounds.contains(&address)), pointer) {
        (false, Some(pointer)) => format!("{pointer} points into {}", target(miss)),
        _ => format!("the address is {}{when}", distance(address, miss).unwrap_or_default()),
    }
}

/// The address is lost, but its pointer is known.
pub fn of_pointer(origin: &Origin, index: Option<&Origin>, is_light: bool, miss: &Miss) -> Statement {
    let (pointer, target) = (pointer(origin), target(miss));
    match index {
        _ if miss.allocation.as_ref().is_some_and(|it| it.standing == Standing::Freed) => {
            say("freed", format!("{pointer} points into {target}"))
        }
        _ if *origin == Origin::Descriptor => {
            say("past_end", format!("the descriptor's dimensions or strides reach past the end of {target}"))
        }
        Some(index) => say(
            "bad_index",
            format!(
                "an index {} leads outside {target}. Its value is overwritten{}",
                described(index),
                if is_light { "; a full dump has the array" } else { "" }
            ),
        ),
        None => say("bad_index", format!("what was added to {pointer} leads outside {target}")),
    }
}

/// A function, and where in it.
struct Place {
    function: String,
    whereabouts: String,
    has_source: bool,
}

impl Place {
    fn of_frame(frame: &Frame<'_>) -> Self {
        let whereabouts = match (&frame.source, frame.image) {
            (Some(source), _) => {
                let line = source.line.map_or(String::new(), |line| format!(":{line}"));
                format!(" at {}{line}", source.file.rsplit('/').next().unwrap_or_default())
            }
            (None, Some(image)) => format!(" of {}", image.name()),
            (None, None) => String::new(),
        };
        Self {
            function: match &frame.function {
                Some(name) if frame.kind == FrameKind::Python => name.clone(),
                name => name.as_deref().map_or("??".to_owned(), plain_name),
            },
            whereabouts,
            has_source: frame.source.is_some(),
        }
    }

    /// A native program mostly allocates in a helper, so its caller is given too.
    fn of_call(call: &RecordedCall<'_>) -> Option<Self> {
        let (stack, index) = call.own_frame()?;
        let mut place = Self::of_frame(&stack.frames[index]);
        if let Some(caller) = stack.own_frame(index + 1).filter(|_| stack.frames[index].kind == FrameKind::Native) {
            let Self { function, whereabouts, .. } = Self::of_frame(&stack.frames[caller]);
            place.whereabouts += &format!(" (from {function}{whereabouts})");
        }
        Some(place)
    }
}

/// `allocated in graph at jobs.py:40, freed at jobs.py:46`
fn life(Places { allocated, freed }: &Places<'_>) -> String {
    let told = |place: Option<&Place>, earlier: Option<&Place>| match place {
        Some(place) if place.has_source && earlier.is_some_and(|it| it.function == place.function) => {
            place.whereabouts.clone()
        }
        Some(place) => format!(" in {}{}", place.function, place.whereabouts),
        None => " at no known line of the program".to_owned(),
    };
    let made = Place::of_call(allocated);
    let ended = freed.as_ref().map(|freed| format!(", freed{}", told(Place::of_call(freed).as_ref(), made.as_ref())));
    format!("allocated{}{}", told(made.as_ref(), None), ended.unwrap_or_default())
}

/// The lines under the cause. `pointer` is the one that the address was made from.
pub fn details(Missed { miss, places, predecessor }: &Missed<'_>, pointer: Option<&str>) -> Vec<String> {
    let is_pooled = places.as_ref().is_some_and(Places::is_of_framework);
    let is_live = miss.allocation.as_ref().is_some_and(|it| it.standing == Standing::Live);
    let whole = miss.allocation.as_ref().zip(places.as_ref().map(life));
    let first = match (&miss.tensor, whole) {
        (Some(tensor), whole) => {
            let within = whole.map(|(whole, life)| format!(", in {} that was {life}", allocation(whole)));
            format!(
                "{} is what lies at {} now{}",
                tensor.name,
                pointer.unwrap_or("the pointer"),
                within.unwrap_or_default()
            )
        }
        (None, Some((_, life))) if is_pooled && is_live => {
            format!("{life}; the framework may cut several tensors from it")
        }
        (None, whole) => whole.map(|(_, life)| life).unwrap_or_default(),
    };
    let overstated =
        miss.overstated.as_ref().map(|it| format!("{} starts there too, and claims {}", tensor(it), size(&it.range)));
    let stale = miss.predecessor.as_ref().zip(predecessor.as_ref());
    let stale =
        stale.map(|(earlier, places)| format!("or the pointer is left from {}, {}", allocation(earlier), life(places)));
    [first].into_iter().chain(overstated).chain(stale).collect()
}
