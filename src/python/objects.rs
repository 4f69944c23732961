//! Objects and their types. An object is read one level at a time.

use std::collections::HashMap;
use std::iter::successors;

use super::layout::TextAt;
use super::{Array, Object, Python, Version};
use crate::address::Address;
use crate::bytes::{Fields, text};
use crate::limits;

/// What an object is, with its children still unread. A `bool` says whether some were left out.
pub enum Shape {
    None,
    Bool(bool),
    /// In decimal.
    Int(String),
    Float(f64),
    Complex(f64, f64),
    /// Code points, which need not be characters.
    Text(Vec<u32>, bool),
    Bytes(Vec<u8>, bool),
    Sequence(Sequence, Vec<Object>, bool),
    Dict(Vec<(Object, Object)>, bool),
    Array(Array),
    /// A module, function or class, by its name.
    Named(&'static str, String),
    Instance(Vec<(String, Object)>),
    /// Only its type is known.
    Opaque,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sequence {
    List,
    Tuple,
    Set,
}

/// A type's fields, counted from the end of its head.
pub(super) mod type_field {
    pub const NAME: u64 = 8;
    pub const BASIC_SIZE: u64 = 16;
    pub const FLAGS: u64 = 152;
    pub const MEMBERS: u64 = 224;
    pub const BASE: u64 = 240;
    pub const DICT_OFFSET: u64 = 272;
}

/// The bits of a type's flags.
pub(super) mod flag {
    pub const INLINE_VALUES: u64 = 1 << 2;
    pub const MANAGED_DICT: u64 = 1 << 4;
    pub const ON_HEAP: u64 = 1 << 9;
    pub const INT: u64 = 1 << 24;
    pub const LIST: u64 = 1 << 25;
    pub const TUPLE: u64 = 1 << 26;
    pub const BYTES: u64 = 1 << 27;
    pub const TEXT: u64 = 1 << 28;
    pub const DICT: u64 = 1 << 29;
    pub const TYPE: u64 = 1 << 31;
}

/// Of 30 bits each. A longer number is shown only as an `int`.
const DIGITS: u64 = 512;

impl Python<'_> {
    pub(super) fn field(&self, object: Object, offset: u64) -> Option<u64> {
        self.word(object.0, self.layout.head + offset)
    }

    pub(super) fn child(&self, object: Object, offset: u64) -> Option<Object> {
        self.pointer(object.0, self.layout.head + offset).map(Object)
    }

    pub(super) fn type_of(&self, object: Object) -> Option<Object> {
        self.pointer(object.0, self.layout.head - 8).map(Object)
    }

    /// Garbage seldom has a type whose own type is that of types.
    pub(super) fn flags(&self, object: Object) -> Option<u64> {
        let ty = self.type_of(object)?;
        let is_type = self.field(self.type_of(ty)?, type_field::FLAGS)? & flag::TYPE != 0;
        self.field(ty, type_field::FLAGS).filter(|_| is_type)
    }

    pub(super) fn is(&self, object: Object, kind: u64) -> bool {
        self.flags(object).is_some_and(|flags| flags & kind != 0)
    }

    pub(super) fn name_of_type(&self, ty: Object) -> Option<String> {
        // They are read even where the file is at hand, so that a snapshot keeps them for where it is not.
        let builtin = self.builtin_types.get_or_init(|| self.find_builtin_types());
        let name =
            self.child(ty, type_field::NAME).and_then(|name| self.process.read_string_up_to(limits::NESTING, name.0));
        name.map(|name| text(&name)).or_else(|| builtin.get(&ty.0).cloned())
    }

    /// A built-in type's name lies in the interpreter's file. Without that, the `builtins` module still tells it.
    fn find_builtin_types(&self) -> HashMap<Address, String> {
        let builtins = self.sys("modules").and_then(|modules| self.entry_named(modules, "builtins"));
        let entries = builtins.and_then(|module| self.named_entries(self.child(module, 0)?)).unwrap_or_default();
        let typed = entries.into_iter().filter_map(|(name, value)| match name.as_str() {
            "None" => Some((self.type_of(value)?.0, "NoneType".to_owned())),
            _ => self.is(value, flag::TYPE).then_some((value.0, name)),
        });
        typed.rev().chain(builtins.and_then(|module| Some((self.type_of(module)?.0, "module".to_owned())))).collect()
    }

    pub fn type_name(&self, object: Object) -> Option<String> {
        self.name_of_type(self.flags(object).and(self.type_of(object))?)
    }

    /// Its type, and then the bases that give it its layout.
    pub(super) fn types_of(&self, object: Object) -> impl Iterator<Item = Object> {
        successors(self.type_of(object), |&ty| self.child(ty, type_field::BASE)).take(limits::NESTING)
    }

    /// A variable of the main interpreter's `sys` module.
    pub fn sys(&self, name: &str) -> Option<Object> {
        self.entry_named(Object(self.pointer(self.interpreters().last()?, self.layout.interpreter.sys)?), name)
    }

    /// At most `most` characters or children are read. It is `None` if the object is damaged or not in the dump.
    pub fn shape(&self, object: Object, most: usize) -> Option<Shape> {
        let flags = self.flags(object)?;
        let has = |kind| flags & kind != 0;
        let sequence = |kind, (items, is_cut)| Shape::Sequence(kind, items, is_cut);
        match () {
            () if has(flag::INT) && self.type_name(object).as_deref() == Some("bool") => {
                self.small_int(object).map(|number| Shape::Bool(number != 0))
            }
            () if has(flag::INT) => Some(self.decimal(object).map_or(Shape::Opaque, Shape::Int)),
            () if has(flag::TEXT) => self.text(object, most).map(|(text, is_cut)| Shape::Text(text, is_cut)),
            () if has(flag::BYTES) => self.bytes(object, most).map(|(bytes, is_cut)| Shape::Bytes(bytes, is_cut)),
            () if has(flag::LIST) => Some(sequence(Sequence::List, self.items(object, flag::LIST, most)?)),
            () if has(flag::TUPLE) => Some(sequence(Sequence::Tuple, self.items(object, flag::TUPLE, most)?)),
            () if has(flag::DICT) => self.entries(object, most).map(|(entries, is_cut)| Shape::Dict(entries, is_cut)),
            () if has(flag::TYPE) => {
                Some(self.name_of_type(object).map_or(Shape::Opaque, |name| Shape::Named("class", name)))
            }
            () => self.shape_by_name(object, most),
        }
    }

    fn shape_by_name(&self, object: Object, most: usize) -> Option<Shape> {
        let float = |offset| self.field(object, offset).map(f64::from_bits);
        let named = |kind, name: Option<Object>| Some(Shape::Named(kind, self.whole_text(name?)?));
        // A class written in Python can have any name.
        let is_static =
            |ty: &Object| self.field(*ty, type_field::FLAGS).is_some_and(|flags| flags & flag::ON_HEAP == 0);
        // `object` has no base, and no state.
        for ty in self.types_of(object).filter(is_static).filter(|&ty| self.child(ty, type_field::BASE).is_some()) {
            // Without its extension's file a type has no name, and its state is not in its attributes. A tensor proves itself.
            let Some(name) = self.name_of_type(ty) else {
                return Some(self.tensor(object).map_or(Shape::Opaque, Shape::Array));
            };
            return match name.as_str() {
                "NoneType" => Some(Shape::None),
                "float" => float(0).map(Shape::Float),
                "complex" => Some(Shape::Complex(float(0)?, float(8)?)),
                "set" | "frozenset" => self.set_items(object, most),
                "function" => named("function", self.child(object, 24)),
                "module" => named("module", self.entry_named(self.child(object, 0)?, "__name__")),
                "numpy.ndarray" => Some(self.ndarray(object).map_or(Shape::Opaque, Shape::Array)),
                "cupy._core.core._ndarray_base" | "cupy._core.core.ndarray" => {
                    Some(self.cupy_array(object).map_or(Shape::Opaque, Shape::Array))
                }
                "torch._C.TensorBase" | "torch._C._TensorBase" => {
                    Some(self.tensor(object).map_or(Shape::Opaque, Shape::Array))
                }
                _ => continue,
            };
        }
        Some(self.attributes(object).map_or(Shape::Opaque, Shape::Instance))
    }

    /// Whether it is negative, and its digits, the lowest first.
    fn digits(&self, object: Object) -> Option<(bool, Vec<u32>)> {
        let size = self.field(object, 0).filter(|_| self.is(object, flag::INT))?;
        let (is_negative, count) = match self.layout.version {
            Version(..12) => (size.cast_signed() < 0, size.cast_signed().unsigned_abs()),
            _ => (size & 3 == 2, size >> 3),
        };
        let bytes = self
            .process
            .read_vec(object.0.plus(self.layout.head + 8), 4 * Some(count).filter(|&it| it <= DIGITS)? as usize)?;
        Some((is_negative, bytes.chunks(4).filter_map(|digit| digit.u32_at(0)).collect()))
    }

    pub fn small_int(&self, object: Object) -> Option<i64> {
        self.decimal(object)?.parse().ok()
    }

    fn decimal(&self, object: Object) -> Option<String> {
        const BILLION: u64 = 1_000_000_000;
        let (is_negative, digits) = self.digits(object)?;
        let mut groups = vec![0];
        for &digit in digits.iter().rev() {
            let mut carry = u64::from(digit);
            for group in &mut groups {
                let sum = (*group << 30) + carry;
                (*group, carry) = (sum % BILLION, sum / BILLION);
            }
            groups.extend(
                successors(Some(carry), |carry| Some(carry / BILLION)).take_while(|&it| it > 0).map(|it| it % BILLION),
            );
        }
        let rest: String = groups.iter().rev().skip(1).map(|group| format!("{group:09}")).collect();
        Some(format!("{}{}{rest}", if is_negative { "-" } else { "" }, groups.last()?))
    }

    /// How many of its elements to read, and whether that leaves some out.
    pub(super) fn count(&self, length: Option<u64>, most: usize) -> Option<(usize, bool)> {
        let length = length.filter(|&length| length <= limits::PLAUSIBLE_ELEMENTS)?;
        Some((length.min(most as u64) as usize, length > most as u64))
    }

    fn text(&self, object: Object, most: usize) -> Option<(Vec<u32>, bool)> {
        let (count, is_cut) = self.count(self.field(object, 0).filter(|_| self.is(object, flag::TEXT)), most)?;
        let (width, at) = self.layout.text(self.field(object, 16)?);
        let start = match at {
            TextAt::Inside(offset) => object.0.plus(self.layout.head + offset),
            TextAt::Behind(offset) => self.child(object, offset)?.0,
        };
        let bytes = self.process.read_vec(start, count * Some(width).filter(|width| [1, 2, 4].contains(width))?)?;
        Some((bytes.chunks(width).map(|unit| crate::bytes::little_endian(unit) as u32).collect(), is_cut))
    }

    pub fn whole_text(&self, object: Object) -> Option<String> {
        let (units, _) = self.text(object, limits::STRING_BYTES).filter(|(_, is_cut)| !is_cut)?;
        Some(units.into_iter().map(|unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
    }

    pub(super) fn bytes(&self, object: Object, most: usize) -> Option<(Vec<u8>, bool)> {
        let (count, is_cut) = self.count(self.field(object, 0).filter(|_| self.is(object, flag::BYTES)), most)?;
        Some((self.process.read_vec(object.0.plus(self.layout.head + 16), count)?, is_cut))
    }

    pub(super) fn tuple_items(&self, tuple: Object, most: usize) -> Option<Vec<Object>> {
        Some(self.items(tuple, flag::TUPLE, most)?.0)
    }

    /// Where the items of a list or a tuple lie, and how many there are.
    fn storage(&self, object: Object) -> Option<(Address, u64)> {
        let start = match self.flags(object)? & (flag::LIST | flag::TUPLE) {
            flag::LIST => Address(self.field(object, 8)?),
            // From 3.14 a tuple keeps its hash.
            flag::TUPLE => object.0.plus(self.layout.head + if self.layout.version < Version(14) { 8 } else { 16 }),
            _ => return None,
        };
        Some((start, self.field(object, 0)?))
    }

    fn items(&self, object: Object, kind: u64, most: usize) -> Option<(Vec<Object>, bool)> {
        let (start, length) = self.storage(object).filter(|_| self.is(object, kind))?;
        let (count, is_cut) = self.count(Some(length), most)?;
        let items = (0..count as u64).map(|index| self.word(start, 8 * index).map(|item| Object(Address(item))));
        Some((items.collect::<Option<_>>()?, is_cut))
    }

    /// An item of a list or a tuple. A negative index counts from the end.
    pub fn item(&self, object: Object, index: i64) -> Option<Object> {
        let (start, length) = self.storage(object)?;
        let index = if index < 0 { length.checked_add_signed(index)? } else { index.cast_unsigned() };
        self.pointer(start, index.checked_mul(8).filter(|_| index < length)?).map(Object)
    }

    fn set_items(&self, set: Object, most: usize) -> Option<Shape> {
        let (count, is_cut) = self.count(self.field(set, 8), most)?;
        let (slots, table) = (self.field(set, 16)?.min(limits::SEARCHED_ENTRIES as u64), self.child(set, 24)?.0);
        // The slot of an item that was removed has the hash -1.
        let used = (0..=slots).map(|slot| table.plus(16 * slot)).filter(|&slot| self.word(slot, 8) != Some(u64::MAX));
        let items: Vec<_> = used.filter_map(|slot| self.pointer(slot, 0)).map(Object).take(count).collect();
        let is_cut = is_cut || items.len() < count;
        Some(Shape::Sequence(Sequence::Set, items, is_cut))
    }
}
