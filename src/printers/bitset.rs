//! Bitsets, by the bits that are set, as libstdc++'s GDB printer shows them.

use super::first_of;
use crate::expr::Location;
use crate::limits;
use crate::value::{Builtin, Children, Entry, Inner, Printer, Type, Value, View};

pub static CUDA: Printer = Printer::cuda(&["cuda::std::bitset"], |value| bits(value, value.ty.name().whole));
pub static STANDARD: Printer = Printer::standard(&["std::bitset"], |value| bits(value, "std::bitset".to_owned()));

fn bits<'p>(value: &Value<'p>, name: String) -> Option<View<'p>> {
    let length: u32 = value.ty.name().arguments.first()?.parse().ok().filter(|&length| length <= limits::BITSET)?;
    if length == 0 {
        return Some(View::new(name));
    }
    // The words differ in width, but are little-endian and in order.
    let words = first_of(value, &["__first_", "_M_w"])?;
    let byte = |index: u32| words.part(index.into(), Builtin::UnsignedChar.into()).bits();
    let bytes = match (0..length.div_ceil(8)).map(byte).collect::<Result<Vec<_>, _>>() {
        Ok(bytes) => bytes,
        Err(why) => return Some(View::new(name).with_placeholder(why)),
    };
    let bits = Vec::from_iter((0..length as usize).map(|index| (bytes[index / 8] >> (index % 8)) as u8 & 1));
    let array = words.at(Type::from(Builtin::Bool).array_of(Some(length))?, Location::of_bytes(&bits));
    let number = move |number: u32| words.at(Builtin::Int.into(), Location::of_bytes(&number.to_le_bytes()));
    let set = (0..length).filter(move |&index| bits[index as usize] == 1);
    let entries = set.map(move |index| Ok(Entry { key: Some(number(index)), value: number(1) }));
    Some(View::new(name).with_children(Children::Entries(Box::new(entries))).leading_to(Some(Inner::Array(array))))
}
