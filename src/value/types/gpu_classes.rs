//! The layouts of CUDA's vector and number classes, for code that has no debug info.

use std::sync::LazyLock;

use super::Builtin::{self, *};
use super::builtin::GpuClass;

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

const VECTOR_STEMS: [(&str, Builtin); 12] = [
    ("char", SignedChar),
    ("uchar", UnsignedChar),
    ("short", Short),
    ("ushort", UnsignedShort),
    ("int", Int),
    ("uint", UnsignedInt),
    ("long", Long),
    ("ulong", UnsignedLong),
    ("longlong", LongLong),
    ("ulonglong", UnsignedLongLong),
    ("float", Float),
    ("double", Double),
];

/// Each with its formats, and the integers that hold one, two and four numbers.
const TINY_FLOATS: [(u8, &[&str], [Builtin; 3]); 3] = [
    (8, &["e4m3", "e5m2", "e8m0"], [UnsignedChar, UnsignedShort, UnsignedInt]),
    (6, &["e2m3", "e3m2"], [UnsignedChar, UnsignedShort, UnsignedInt]),
    (4, &["e2m1"], [UnsignedChar, UnsignedChar, UnsignedShort]),
];

/// Other libraries' classes that hold the same bits.
const EQUIVALENTS: [(&str, &str); 10] = [
    ("c10::Half", "__half"),
    ("c10::BFloat16", "__nv_bfloat16"),
    ("c10::Float8_e4m3fn", "__nv_fp8_e4m3"),
    ("c10::Float8_e5m2", "__nv_fp8_e5m2"),
    ("cutlass::half_t", "__half"),
    ("cutlass::bfloat16_t", "__nv_bfloat16"),
    ("cutlass::float_e4m3_t", "__nv_fp8_e4m3"),
    ("cutlass::float_e5m2_t", "__nv_fp8_e5m2"),
    ("__hip_bfloat16", "__nv_bfloat16"),
    ("hip_bfloat16", "__nv_bfloat16"),
];

static NUMBERS: LazyLock<Vec<GpuClass>> = LazyLock::new(|| {
    let wrapper = |name: String, member| GpuClass::new(name, member, &["__x"]);
    let mut classes = Vec::from(["__half", "__nv_bfloat16"].map(|name| wrapper(name.to_owned(), UnsignedShort)));
    for (bits, formats, holders) in TINY_FLOATS {
        for (packing, holder) in ["", "x2", "x4"].into_iter().zip(holders) {
            classes.extend(formats.iter().map(|format| wrapper(format!("__nv_fp{bits}{packing}_{format}"), holder)));
        }
    }
    classes
});

static VECTORS: LazyLock<Vec<GpuClass>> = LazyLock::new(|| {
    let vector = |name: String, member, length: usize| GpuClass::new(name, member, &COMPONENTS[..length]);
    let mut classes = vec![vector("dim3".to_owned(), UnsignedInt, 3)];
    classes.extend(NUMBERS[..2].iter().map(|half| vector(format!("{}2", half.name), Class(half), 2)));
    for (stem, member) in VECTOR_STEMS {
        classes.extend((1..=4).map(|length| vector(format!("{stem}{length}"), member, length)));
        let aligned = |alignment| GpuClass { alignment, ..vector(format!("{stem}4_{alignment}a"), member, 4) };
        classes.extend([16, 32].map(aligned).into_iter().filter(|_| member.size() == Some(8)));
    }
    classes
});

impl GpuClass {
    fn new(name: String, member: Builtin, member_names: &'static [&'static str]) -> Self {
        let aligned_members = if member_names.len() == 3 { 1 } else { member_names.len() as u64 };
        Self { name, member, member_names, alignment: (member.size().unwrap_or(1) * aligned_members).min(16) }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        let name = EQUIVALENTS.iter().find(|(other, _)| *other == name).map_or(name, |(_, own)| own);
        NUMBERS.iter().chain(&*VECTORS).find(|class| class.name == name)
    }
}
