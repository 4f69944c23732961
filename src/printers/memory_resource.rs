//! Type-erased and shared memory resources.

use super::first_of;
use crate::address::Address;
use crate::value::{Builtin, Printer, Type, Value, View};

pub static ANY_RESOURCE: Printer =
    Printer::cuda(&["cuda::mr::any_resource", "cuda::mr::any_synchronous_resource"], any_resource);

pub static SHARED_RESOURCE: Printer = Printer::cuda(&["cuda::mr::shared_resource"], shared_resource);

fn any_resource<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (name, void) = (value.ty.name().whole, Type::from(Builtin::Void));
    let storage = value.member("__buffer_")?;
    let (address, place) = match value.member_path("__vptr_.__ptr_")?.word()? {
        0 => return Some(View::new(format!("{name} storage=0x0"))),
        tagged if tagged & 1 == 1 => (storage.address()?.address, "in-situ"),
        _ => (Address(storage.part(0, void.pointer_to()).word()?), "heap"),
    };
    Some(View::new(format!("{name} storage={address} ({place})")).with("resource", value.pointer(void, address)))
}

fn shared_resource<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let block = first_of(value, &["__block_.__block_", "__control_block"])?;
    let summary = format!("{} use_count={}", value.ty.name().whole, use_count(&block)?);
    if block.word()? == 0 {
        return Some(View::new(summary + ", resource=nullptr"));
    }
    let payload = first_of(&block.element(0)?, &["__payload", "__resource"])?;
    Some(View::new(summary).with("resource", value.pointer(payload.ty, payload.address()?.address)))
}

/// The number of owners of a control block, given a pointer to it.
pub fn use_count(block: &Value<'_>) -> Option<String> {
    if block.word()? == 0 {
        return Some("0".to_owned());
    }
    let count = block.element(0)?.member_path("__ref_count.__a.__a_value")?.integer();
    Some(count.map_or_else(|why| why.to_string(), |count| count.to_string()))
}
