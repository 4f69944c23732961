//! The text of numbers, enumerators and pointers.

use gimli::constants as dw;

use super::characters::{quoted_character, quoted_string};
use super::floats::FloatFormat;
use super::{Kind, Type, Value};
use crate::address::{Address, Space};
use crate::expr::{Location, Missing};
use crate::process::ImageKind;
use crate::symbols::demangle;
use crate::symbols::spelling::split_outside_brackets;

pub fn text(value: &Value<'_>, limit: usize) -> Result<String, Missing> {
    let size = value.ty.size().unwrap_or(0);
    Ok(match value.ty.kind() {
        Kind::Bool => match value.bits()? {
            0 => "false".to_owned(),
            1 => "true".to_owned(),
            other => other.to_string(),
        },
        Kind::Integer if value.ty.is_signed() => value.integer()?.to_string(),
        Kind::Integer => value.bits()?.to_string(),
        Kind::Character => {
            let prefix = value.ty.character_prefix().unwrap_or("");
            format!("{} {}", value.integer()?, quoted_character(value.bits()? as u32, size, prefix))
        }
        Kind::Float => float(value, 0, size)?,
        Kind::Complex => format!("{} + {}i", float(value, 0, size / 2)?, float(value, size / 2, size / 2)?),
        Kind::Enum => enumerator(value.ty, value.integer()?),
        Kind::Pointer => pointer(value, limit)?,
        Kind::MemberPointer => member_pointer(value)?,
        Kind::Function => {
            let address = value.address().ok_or(Missing::OptimizedOut)?.address;
            format!("{{{}}} {}", value.ty.text(), with_symbol(value, address))
        }
        _ => return Err(Missing::BadDebugInfo),
    })
}

fn float(value: &Value<'_>, offset: u64, size: u64) -> Result<String, Missing> {
    let name = value.ty.qualified_name();
    let on_x87 = value.thread.process.host.as_ref().is_some_and(|host| host.cpu.x87_long_double);
    let (format, stored) = match size {
        2 if name.contains("bf16") => (FloatFormat::BRAIN, 2),
        2 => (FloatFormat::HALF, 2),
        4 => (FloatFormat::SINGLE, 4),
        8 => (FloatFormat::DOUBLE, 8),
        16 if on_x87 && !name.contains("128") => (FloatFormat::X87, 10),
        16 => (FloatFormat::QUADRUPLE, 16),
        _ => return Err(Missing::BadDebugInfo),
    };
    Ok(format.text(value.location.plus(offset).number(stored, value.thread)?))
}

fn enumerator(ty: Type<'_>, number: i128) -> String {
    let Some(die) = ty.definition().and_then(Type::entry) else { return number.to_string() };
    let mask = u128::MAX >> (128 - ty.size().unwrap_or(4).clamp(1, 16) * 8);
    let items: Vec<_> = die.children().filter_map(|item| Some((item, item.number(dw::DW_AT_const_value)?))).collect();
    let own_name = ty.qualified_name();
    let mut scopes = split_outside_brackets(&own_name, "::");
    if !die.flag(dw::DW_AT_enum_class) {
        scopes.pop();
    }
    let prefix: String = scopes.into_iter().map(|scope| format!("{scope}::")).collect();
    let name = |item: &(crate::symbols::dwarf::Die<'_>, i128)| match item.0.name().unwrap_or_default() {
        // nvcc mangles an enumerator that has a scope.
        name if die.unit.file.from_nvcc && name.starts_with("_Z") => crate::symbols::demangle::symbol(&name),
        name => format!("{prefix}{name}"),
    };
    if let Some(item) = items.iter().find(|item| (item.1 ^ number) as u128 & mask == 0) {
        return name(item);
    }
    // GDB takes an enumeration for flags when each enumerator is one run of bits.
    let is_mask =
        |bits: i128| bits == 0 || bits > 0 && (bits >> bits.trailing_zeros()).trailing_ones() == bits.count_ones();
    if number <= 0 || !items.iter().all(|item| is_mask(item.1)) {
        return number.to_string();
    }
    let (mut names, mut rest) = (Vec::new(), number);
    for item in &items {
        if item.1 != 0 && rest & item.1 == item.1 {
            names.push(name(item));
            rest &= !item.1;
        }
    }
    names.extend((rest != 0).then(|| format!("unknown: {rest:#x}")));
    format!("({})", names.join(" | "))
}

/// `0x4010 <table+8>`
fn with_symbol(value: &Value<'_>, address: Address) -> String {
    let symbol = || {
        let image = value.thread.process.image_at(address).filter(|image| image.kind != ImageKind::Gpu)?;
        let symbol = image.module()?.symbols().at(image.linked(address))?;
        let name = match symbol.name().split_once('.') {
            // Clang names the static `calls` of `main` so, and GCC the cold part of a function.
            Some((owner, part)) if !owner.starts_with("_Z") && part.chars().all(|letter| !letter.is_ascii_digit()) => {
                format!("{owner}[{part}]")
            }
            _ => demangle::symbol(&symbol.name()),
        };
        Some(match image.linked(address).0 - symbol.address().0 {
            0 => format!("{address} <{name}>"),
            offset => format!("{address} <{name}+{offset}>"),
        })
    };
    symbol().unwrap_or_else(|| address.to_string())
}

fn pointer(value: &Value<'_>, limit: usize) -> Result<String, Missing> {
    let address = Address(value.bits()? as u64);
    let target = value.at(value.ty.target(), value.target_location());
    let text = match target.location {
        Location::Memory(pointer) if pointer.space == Space::Generic => with_symbol(value, address),
        _ => address.to_string(),
    };
    if address.0 != 0 && target.ty.kind() == Kind::Character {
        return Ok(format!("{text} {}", quoted_string(&target, None, limit)));
    }
    Ok(text)
}

fn member_pointer(value: &Value<'_>) -> Result<String, Missing> {
    let word = value.location.number(8, value.thread)? as u64;
    if value.ty.target().kind() == Kind::Function {
        return Ok(match word {
            0 => "NULL".to_owned(),
            _ if word % 2 == 1 => format!("&virtual table offset {}", word / 8),
            _ => with_symbol(value, Address(word)),
        });
    }
    let class = value.ty.sibling(value.ty.entry().and_then(|die| die.reference(dw::DW_AT_containing_type)));
    let object = value.at(class, Location::Memory(Address(0).into()));
    let mut fields = class.members().into_iter().filter(|member| member.role == super::Role::Field);
    Ok(match fields.find(|member| object.of_member(member).address().is_some_and(|at| at.address.0 == word)) {
        Some(member) => format!("&{}::{}", class.qualified_name(), member.name),
        None if word == u64::MAX => "NULL".to_owned(),
        None => word.to_string(),
    })
}
