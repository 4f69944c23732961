//! `cuda::buffer`.

use crate::address::Address;
use crate::value::{Elements, Invalid, Printer, Value, View};

pub static BUFFER: Printer = Printer::cuda(&["cuda::buffer"], view);

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (name, storage) = (value.ty.name(), value.member("__buf_")?);
    let word = |path: &str| storage.member_path(path)?.word();
    let (element, stream, size) = (value.ty.template_type(0)?, word("__stream_.__stream")?, word("__count_")?);
    // In CCCL 3.2 it cannot be chosen.
    let alignment = storage.member("__alignment_").map_or_else(|| element.alignment(), |stored| stored.word())?;
    if !alignment.is_power_of_two() {
        return Some(View::new(name.whole).with_placeholder(Invalid::Alignment(alignment)));
    }
    let data = Address(word("__buf_")?.wrapping_add(alignment - 1) & !(alignment - 1));
    let resource = storage.member("__mr_")?;
    let resource_address = resource.address().map_or(String::new(), |pointer| format!(" @ {}", pointer.address));
    let has = |property: &str| name.arguments.iter().skip(1).any(|argument| argument.ends_with(property));
    let side = match (has("::host_accessible"), has("::device_accessible")) {
        (true, true) => "host/device",
        (true, false) => "host",
        (false, true) => "device",
        (false, false) => "unknown",
    };
    let summary = format!(
        "{} mr={}{resource_address}, stream={stream:#x}, size={size}, align={alignment}, data={data} ({side})",
        name.whole,
        resource.ty.name().whole
    );
    Some(View::new(summary).with_elements(Elements::run(&value.pointer(element, data), size)?))
}
