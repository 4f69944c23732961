//! `std::string`, and the string views of `std` and `cuda::std`.

use crate::limits;
use crate::printers::first_of;
use crate::value::{Builtin, Children, Invalid, Printer, Type, Value, View};

pub static STRING: Printer = Printer::standard(&["std::basic_string"], string);

pub static STRING_VIEW: Printer = Printer::standard(&["std::basic_string_view"], string_view);
pub static CUDA_STRING_VIEW: Printer = Printer::cuda(&["cuda::std::basic_string_view"], string_view);

fn string_view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    characters(
        &first_of(value, &["_M_str", "__data_", "__data"])?,
        first_of(value, &["_M_len", "__size_", "__size"])?.word()?,
    )
}

fn characters<'p>(start: &Value<'p>, length: u64) -> Option<View<'p>> {
    Some(match length {
        ..=limits::PLAUSIBLE_ELEMENTS => View::default().with_children(Children::Characters(start.element(0)?, length)),
        _ => View::default().with_placeholder(Invalid::Count(length.into())),
    })
}

/// Clang leaves the definition of libstdc++'s `std::string` to a library that rarely has debug
/// info. Its layout is fixed by the ABI: a pointer, a length and 16 bytes.
fn is_undefined_string(ty: Type<'_>) -> bool {
    ty.is_declaration() && ty.name().whole.starts_with("std::__cxx11::basic_string<char,")
}

pub fn size_of(ty: Type<'_>) -> Option<u64> {
    if is_undefined_string(ty) { Some(32) } else { ty.size() }
}

fn string<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (value, word) = (value.referent(), Type::from(Builtin::Void).pointer_to());
    if is_undefined_string(value.ty) {
        return characters(&value.part(0, word), value.part(8, word).word()?);
    }
    if let Some(holder) = value.member("_M_dataplus") {
        // Clang may only declare this class too, of which the pointer is the only data.
        let start = holder.member("_M_p").or_else(|| Some(holder.part(0, value.ty.template_type(0)?.pointer_to())))?;
        // The ABI before C++11 keeps a header of three words in front of the characters.
        let in_header = || Some(start.element(0)?.part(24u64.wrapping_neg(), word));
        return characters(&start, value.member("_M_string_length").or_else(in_header)?.word()?);
    }
    let forms = first_of(&value, &["__rep_", "__r_.__value_"])?;
    let (long, short) = (forms.member("__l")?, forms.member("__s")?);
    // Before libc++ 15 the flag was the lowest bit of the short size.
    let stored = short.member("__size_")?.word()?;
    let (is_long, length) =
        short.member("__is_long_").map_or(Some((stored & 1, stored >> 1)), |flag| Some((flag.word()?, stored)))?;
    if is_long == 1 {
        return characters(&long.member("__data_")?, long.member("__size_")?.word()?);
    }
    let inside = short.member("__data_")?;
    if length >= inside.ty.length()? {
        return Some(View::default().with_placeholder(Invalid::Count(length.into())));
    }
    characters(&inside, length)
}
