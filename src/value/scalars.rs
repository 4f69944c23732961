//! Reads numbers, enumerators and pointers.

use gimli::constants as dw;

use super::characters::{glyph, read_string};
use super::node::{Encoding, MemberPointer, Node, Scalar, Symbolic};
use super::{Float, FloatFormat, Kind, Role, Type, Value};
use crate::address::{Address, Space};
use crate::bytes::sign_extend;
use crate::dump::elf::EM_AARCH64;
use crate::expr::{Flaw, Location, Missing};
use crate::process::ImageKind;
use crate::symbols::demangle;
use crate::symbols::dwarf::Die;
use crate::symbols::spelling::split_outside_brackets;

/// How a scalar is stored.
#[derive(Clone, Copy)]
pub struct NumberLayout {
    /// Without padding.
    pub size: u64,
    pub is_signed: bool,
    pub float: Option<FloatFormat>,
    /// It is little-endian, and all its bits count.
    is_plain: bool,
}

impl NumberLayout {
    pub fn of(value: &Value<'_>) -> Option<Self> {
        let (ty, size) = (value.ty, value.ty.size().filter(|size| (1..=16).contains(size))?);
        let (float, size) = match ty.kind() {
            Kind::Float => float_format(value, size).ok().map(|(format, stored)| (Some(format), stored))?,
            Kind::Integer | Kind::Bool | Kind::Character | Kind::Enum | Kind::Pointer => (None, size),
            Kind::Opaque if size <= 8 => (None, size),
            _ => return None,
        };
        let is_plain = !ty.is_big_endian() && (float.is_some() || ty.width() == Some(size as u32 * 8));
        Some(Self { size, is_signed: ty.is_signed(), float, is_plain })
    }

    pub fn unsigned(size: u64) -> Self {
        Self { size, is_signed: false, float: None, is_plain: true }
    }

    pub fn bits(self, value: &Value<'_>) -> Result<u128, Missing> {
        match self {
            Self { is_plain: true, .. } => value.location.number(self.size as usize, value.thread),
            Self { float: Some(_), .. } => value.number_at(0, self.size as usize),
            _ => Ok(value.integer()? as u128 & u128::MAX >> (128 - 8 * self.size)),
        }
    }

    pub fn scalar(self, bits: u128) -> Scalar {
        match self.float {
            Some(format) => Scalar::Float(format.with_bits(bits)),
            None if self.is_signed => Scalar::Signed(sign_extend(bits, self.size as u32 * 8)),
            None => Scalar::Unsigned(bits),
        }
    }
}

/// The node of a value that has no parts. `limit` bounds the string that a pointer may lead to.
pub fn node<'p>(value: &Value<'p>, limit: usize, opaque_words: u64) -> Result<Node<'p>, Missing> {
    let size = value.ty.size().unwrap_or(0);
    // A parameter without debug info is shown as it was passed, with no guess at what it stands for.
    let is_bare = value.ty.is_from_mangled();
    Ok(Node::Scalar(match value.ty.kind() {
        Kind::Bool => match value.bits()? {
            bits if bits <= 1 || is_bare => Scalar::Bool(bits != 0),
            other => Scalar::Unsigned(other),
        },
        Kind::Character if !is_bare => {
            let encoding = Encoding { unit_size: size, prefix: value.ty.character_prefix().unwrap_or("") };
            Scalar::Character { code: value.integer()?, glyph: glyph(value.bits()? as u32, size), encoding }
        }
        // Rust's `()`.
        Kind::Integer if value.ty.size() == Some(0) => Scalar::Computed(value.ty.text()),
        Kind::Integer | Kind::Character if value.ty.is_signed() => Scalar::Signed(value.integer()?),
        Kind::Integer | Kind::Character => Scalar::Unsigned(value.bits()?),
        Kind::Float => Scalar::Float(float(value, 0, size)?),
        Kind::Complex => Scalar::Complex(float(value, 0, size / 2)?, float(value, size / 2, size / 2)?),
        Kind::Enum => enumerator(value.ty, value.integer()?),
        Kind::Pointer if is_bare => Scalar::Pointer(Address(value.bits()? as u64).into()),
        Kind::Pointer => return pointer(value, limit),
        Kind::MemberPointer => Scalar::MemberPointer(member_pointer(value)?),
        Kind::Function => {
            let address = value.address().ok_or(Missing::OptimizedOut)?.address;
            Scalar::Function { type_name: value.ty.text(), address: with_symbol(value, address) }
        }
        Kind::Opaque => opaque(value, size, opaque_words)?,
        Kind::Void
        | Kind::Reference
        | Kind::Array
        | Kind::ShapedArray
        | Kind::String
        | Kind::Record
        | Kind::Unknown => {
            return Err(value.ty.why_unread());
        }
    }))
}

/// The format of a float of `size` bytes, and how many of them are no padding.
fn float_format(value: &Value<'_>, size: u64) -> Result<(FloatFormat, u64), Missing> {
    let is_named = |part: &str| value.ty.qualified_name().contains(part);
    let on_x87 = value.thread.process.host.as_ref().is_some_and(|host| host.cpu.x87_long_double);
    // DWARF gives formats of one size the same encoding, so only their names tell them apart.
    Ok(match size {
        2 if is_named("bf16") || is_named("kind=3") => (FloatFormat::Brain, 2),
        2 => (FloatFormat::Half, 2),
        4 => (FloatFormat::Single, 4),
        8 => (FloatFormat::Double, 8),
        16 if on_x87 && !is_named("128") && !is_named("kind=16") && !is_named("*16") => (FloatFormat::X87, 10),
        16 => (FloatFormat::Quadruple, 16),
        _ => return Err(Flaw::UnusableType.into()),
    })
}

fn float(value: &Value<'_>, offset: u64, size: u64) -> Result<Float, Missing> {
    let (format, stored) = float_format(value, size)?;
    Ok(format.with_bits(value.number_at(offset, stored as usize)?))
}

fn opaque(value: &Value<'_>, size: u64, most_words: u64) -> Result<Scalar, Missing> {
    let word = |index: u64| {
        let length = (size - index * 8).min(8) as usize;
        value.location.plus(index * 8).number(length, value.thread).map(|bits| bits as u64)
    };
    Ok(Scalar::Opaque { size, words: (0..size.div_ceil(8).min(most_words)).map(word).collect::<Result<_, _>>()? })
}

fn enumerator(ty: Type<'_>, number: i128) -> Scalar {
    let Some(die) = ty.definition().and_then(Type::entry) else { return Scalar::Signed(number) };
    let mask = u128::MAX >> (128 - ty.size().unwrap_or(4).clamp(1, 16) * 8);
    let items: Vec<_> = die.children().filter_map(|item| Some((item, item.number(dw::DW_AT_const_value)?))).collect();
    let own_name = ty.qualified_name();
    let mut scopes = split_outside_brackets(&own_name, "::");
    if !die.flag(dw::DW_AT_enum_class) {
        scopes.pop();
    }
    let prefix: String = scopes.into_iter().map(|scope| format!("{scope}::")).collect();
    let name = |item: Die<'_>| {
        let written = item.name().unwrap_or_default();
        die.dialect().rebuilt_enumerator_name(&written).unwrap_or_else(|| format!("{prefix}{written}"))
    };
    if let Some(&(item, _)) = items.iter().find(|(_, bits)| (bits ^ number) as u128 & mask == 0) {
        return Scalar::Enumerator(name(item));
    }
    // GDB takes an enumeration for flags when each enumerator is one run of bits.
    let is_mask =
        |bits: i128| bits == 0 || bits > 0 && (bits >> bits.trailing_zeros()).trailing_ones() == bits.count_ones();
    if number <= 0 || !items.iter().all(|&(_, bits)| is_mask(bits)) {
        return Scalar::Signed(number);
    }
    let (mut names, mut unknown) = (Vec::new(), number);
    for (item, bits) in items {
        if bits != 0 && unknown & bits == bits {
            names.push(name(item));
            unknown &= !bits;
        }
    }
    Scalar::Flags { names, unknown }
}

pub fn with_symbol(value: &Value<'_>, address: Address) -> Symbolic {
    let symbol = || {
        let image = value.thread.process.image_at(address)?;
        let (module, linked) = (image.module()?, image.linked(address));
        let symbol = module.symbols().at(linked)?;
        let name = match symbol.name().split_once('.') {
            _ if image.kind == ImageKind::Gpu => demangle::symbol(&module.function_symbol(linked)?),
            // Clang names the static `calls` of `main` so, and GCC the cold part of a function.
            Some((owner, part)) if !owner.starts_with("_Z") && part.chars().all(|letter| !letter.is_ascii_digit()) => {
                format!("{owner}[{part}]")
            }
            _ => demangle::symbol(&symbol.name()),
        };
        Some((name, linked.0 - symbol.address().0))
    };
    Symbolic { address, symbol: symbol() }
}

fn pointer<'p>(value: &Value<'p>, limit: usize) -> Result<Node<'p>, Missing> {
    let address = Address(value.bits()? as u64);
    let target = value.at(value.ty.target(), value.target_location());
    let symbolic = match target.location {
        Location::Memory(pointer) if pointer.space == Space::Generic => with_symbol(value, address),
        _ => address.into(),
    };
    let characters = match target.ty.kind() {
        _ if address.0 == 0 => None,
        Kind::Character if target.ty.ends_with_nul() => Some(read_string(&target, None, limit)),
        Kind::String => target.string().ok().map(|(first, length)| read_string(&first, Some(length), limit)),
        _ => None,
    };
    Ok(match characters {
        Some(characters) => Node::String { address: Some(symbolic), characters },
        None => Node::Scalar(Scalar::Pointer(symbolic)),
    })
}

fn member_pointer(value: &Value<'_>) -> Result<MemberPointer, Missing> {
    let word = value.location.number(8, value.thread)? as u64;
    if value.ty.target().kind() == Kind::Function {
        // Arm's ABI marks a virtual method in the second word.
        let is_arm = value.thread.process.host.as_ref().is_some_and(|host| host.machine == EM_AARCH64);
        let marked = if is_arm { value.location.plus(8).number(8, value.thread)? as u64 } else { word };
        return Ok(match word {
            _ if marked % 2 == 1 => MemberPointer::VirtualMethod(word / 8),
            0 => MemberPointer::Null,
            _ => MemberPointer::Method(with_symbol(value, Address(word))),
        });
    }
    let class = value.ty.sibling(value.ty.entry().and_then(|die| die.reference(dw::DW_AT_containing_type)));
    let object = value.at(class, Location::Memory(Address(0).into()));
    let mut fields = class.members().into_iter().filter(|member| member.role == Role::Field);
    Ok(match fields.find(|member| object.of_member(member).address().is_some_and(|at| at.address.0 == word)) {
        Some(member) => MemberPointer::Field(format!("{}::{}", class.qualified_name(), member.name)),
        None if word == u64::MAX => MemberPointer::Null,
        None => MemberPointer::Offset(word),
    })
}
