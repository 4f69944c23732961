//! What an exception's `what()` would return. That is known only where it is the standard library's own, or that of PyTorch, Gloo or Thrust.

use crate::address::Address;
use crate::bytes::{self, Fields};
use crate::process::Process;
use crate::symbols::demangle;

/// The classes that keep their text behind a pointer that follows the virtual table's.
pub const WITH_TEXT: [&str; 13] = [
    "std::runtime_error",
    "std::logic_error",
    "std::out_of_range",
    "std::invalid_argument",
    "std::length_error",
    "std::domain_error",
    "std::range_error",
    "std::overflow_error",
    "std::underflow_error",
    "std::system_error",
    "std::future_error",
    "std::ios_base::failure",
    "std::__ios_failure",
];
/// Those whose text is their name.
const SELF_NAMED: [&str; 5] =
    ["std::exception", "std::bad_alloc", "std::bad_cast", "std::bad_typeid", "std::bad_exception"];
/// How far into an object its bases are looked for.
const OBJECT_SIZE: u64 = 4096;
/// In the virtual table of `std::exception`, after the two destructors.
const WHAT_SLOT: u64 = 16;

pub fn what(process: &Process, object: Address, type_info: Address, class: &str) -> Option<String> {
    // Each base with virtual functions starts with a pointer to a table, which follows the base's offset and the whole's type.
    let bases = (0..OBJECT_SIZE).step_by(8).filter_map(|offset| {
        let (base, table) = (object.plus(offset), process.read_address(object.plus(offset))?);
        let header: [u8; 16] = process.read_array(table.minus(16))?;
        (header.u64_at(0)? == offset.wrapping_neg() && header.u64_at(8)? == type_info.0).then_some((base, table))
    });
    let mut texts = bases.filter_map(|(base, table)| text_of(process, base, table.plus(WHAT_SLOT), class));
    // With two bases that are exceptions, the call would be ambiguous.
    texts.next().filter(|_| texts.next().is_none())
}

fn text_of(process: &Process, base: Address, slot: Address, class: &str) -> Option<String> {
    let function = process.read_address(slot)?;
    let image = process.image_at(function)?;
    let mut symbols: Vec<_> = image
        .module()
        .map_or(Vec::new(), |module| module.symbols().all_at(image.linked(function)).map(|it| it.name()).collect());
    let holder = process.image_at(slot)?;
    if symbols.is_empty() {
        symbols.extend(holder.module().and_then(|module| module.imported_symbol(|place| place == holder.linked(slot))));
    }
    let owner = |symbol: &String| Some(without_abi(&demangle::function(symbol)).strip_suffix("::what")?.to_owned());
    // A table in the runtime is that of one of its own classes, whether or not its file has the function's name.
    let by_class = (symbols.is_empty() && holder.is_cpp_runtime()).then(|| without_abi(class));
    symbols.iter().filter_map(owner).chain(by_class).find_map(|owner| match owner.as_str() {
        // PyTorch's starts with its message, to which `what()` adds a backtrace.
        "c10::Error" => process.read_message(process.read_address(base.plus(8))?),
        // After a vector of its parts.
        "gloo::EnforceNotMet" => std_string(process, base.plus(32)),
        // Thrust's scopes can hold its version.
        class if class.starts_with("thrust::") && class.ends_with("::bad_alloc") => std_string(process, base.plus(8)),
        // After the error's code. The first call of `what()` fills it in, as the terminate handler's does.
        class if class.starts_with("thrust::") && class.ends_with("::system_error") => {
            std_string(process, base.plus(32))
        }
        class if WITH_TEXT.contains(&class) => process.read_message(process.read_address(base.plus(8))?),
        class if SELF_NAMED.contains(&class) => Some(owner),
        "std::filesystem::filesystem_error" => filesystem_text(process, base),
        _ => None,
    })
}

/// libstdc++'s, whose length must fit its text.
fn std_string(process: &Process, string: Address) -> Option<String> {
    let (text, length) =
        (process.read_c_string(process.read_address(string)?)?, process.read_address(string.plus(8))?.0);
    (length > 0 && length == text.len() as u64).then(|| bytes::text(&text))
}

/// A name without the libraries' inline namespaces and ABI tags.
fn without_abi(name: &str) -> String {
    let scopes = name.split("::").filter(|scope| !matches!(*scope, "__cxx11" | "__fs"));
    scopes.filter_map(|scope| scope.split(" [abi:").next()).collect::<Vec<_>>().join("::")
}

/// A shared pointer follows the `system_error`, and leads to two paths and the text.
fn filesystem_text(process: &Process, base: Address) -> Option<String> {
    let shared = process.read_address(base.plus(32))?;
    let behind = |offset: u64| process.read_message(process.read_address(shared.plus(offset))?);
    // By the sizes of a path: libstdc++'s old strings, libc++'s, and libstdc++'s new ones.
    let mut texts = [32, 48 + 16, 80].into_iter().filter_map(behind);
    // Every library starts the text like this, and goes on with the `system_error`'s.
    let start = format!("filesystem error: {}", process.read_message(process.read_address(base.plus(8))?)?);
    texts.find(|text| text.starts_with(&start))
}
