//! `cuda::access_property`, which holds an L2 cache descriptor.

use crate::value::{Printer, Value, View};

pub static ACCESS_PROPERTY: Printer = Printer::cuda(&["cuda::access_property"], view);

/// The property that each eviction policy comes from.
const KINDS: [&str; 4] = ["global", "streaming", "persisting", "normal"];
const INTERLEAVED: u64 = 2;
const RANGE: u64 = 3;

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let descriptor = value.member("__descriptor")?.word()?;
    let field = |first: u32, width: u32| descriptor >> first & ((1 << width) - 1);
    let (primary, rest) = (KINDS[field(57, 2) as usize], KINDS[field(56, 1) as usize]);
    let sixteenths = field(52, 4) + 1;
    let text = match field(59, 5) {
        INTERLEAVED if field(0, 52) == 0 && sixteenths == 16 => primary.to_owned(),
        INTERLEAVED if field(0, 52) == 0 => format!("{primary}, fraction={}, rest={rest}", sixteenths as f32 / 16.0),
        RANGE if field(0, 37) == 0 => format!("{primary}, range, rest={rest}"),
        // CCCL 3 stores 0 when host code makes a property at run time.
        _ => format!("descriptor={descriptor:#x}"),
    };
    Some(View::new(format!("cuda::access_property {text}")))
}
