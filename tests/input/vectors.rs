//! Variables in AVX-512 registers: in real cores, and in the same bytes as other processors and writers arrange them.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::support::{stdout, testdata};

const LOST: &str = "<not in dump>";
const HALF: &str = "{[0] = 0.5, [1] = 1.5, [2] = 2.5, [3] = 3.5}";

fn lanes(values: impl Iterator<Item = impl ToString>) -> String {
    let lanes: Vec<_> = values.enumerate().map(|(index, value)| format!("[{index}] = {}", value.to_string())).collect();
    format!("{{{}}}", lanes.join(", "))
}

fn all_values() -> [String; 5] {
    [lanes(1..=16), HALF.into(), lanes(101..=116), "1.5".into(), "502".into()]
}

fn values(core: &Path) -> [String; 5] {
    let program = testdata("avx512/vectors.zst");
    ["wide", "half", "high", "scalar", "mask"].map(|name| stdout(&[&"print", &core, &name, &"--exe", &program]))
}

/// The values in the plain core, without its layout note and after `change` to its `xsave` area.
fn values_after(writer: &[u8; 4], change: impl FnOnce(&mut Vec<u8>)) -> [String; 5] {
    const SIZE: usize = 11008;
    let mut core = zstd::decode_all(fs::File::open(testdata("avx512/plain.core.zst")).unwrap()).unwrap();
    let kind_at = |kind: u32| memchr::memmem::find(&core, &[&kind.to_le_bytes(), &b"LINUX"[..]].concat()).unwrap();
    let (kind, layout) = (kind_at(0x202), kind_at(0x205));
    core[layout + 1] = 0x7f;
    let start = kind + 12;
    let mut area = core[start..][..SIZE].to_vec();
    change(&mut area);
    let size = area.len() as u32;
    core[kind - 4..kind].copy_from_slice(&size.to_le_bytes());
    // Another note fills the room that is left.
    if let Some(room) = (SIZE as u32 - size).checked_sub(16) {
        area.extend([4u32.to_le_bytes(), room.to_le_bytes(), [0xff; 4], *writer].concat());
    }
    core[start..][..area.len()].copy_from_slice(&area);
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("core"), core).unwrap();
    values(&folder.path().join("core"))
}

/// AMD leaves no room for MPX, and has no AMX.
fn as_on_amd(area: &mut Vec<u8>) {
    area.drain(832..1088);
    area.truncate(2440);
    area[466] = 0;
}

#[test]
fn from_the_notes_and_from_a_signal_frame() {
    for core in ["avx512/plain.core.zst", "avx512/handler.core.zst"] {
        assert_eq!(values(&testdata(core)), all_values(), "{core}");
    }
}

#[test]
fn without_a_layout_note_the_size_tells_the_processor() {
    assert_eq!(values_after(b"XYZ\0", |_| ()), all_values());
    // Only Linux itself is sure to list the components that are enabled.
    assert_eq!(values_after(b"XYZ\0", |area| area[464..472].fill(0)), all_values());
    for writer in [b"XYZ\0", b"GDB\0"] {
        assert_eq!(values_after(writer, |area| area.truncate(2696)), all_values());
        assert_eq!(values_after(writer, as_on_amd), all_values());
    }
}

#[test]
fn a_layout_that_is_in_doubt_is_not_read() {
    let wide = lanes((1..=16).map(|lane| if lane <= 8 { lane.to_string() } else { LOST.into() }));
    let expected = [&wide, HALF, LOST, LOST, LOST];
    assert_eq!(values_after(b"XYZ\0", |area| area.truncate(3000)), expected);
    let as_old_gdb_on_amd = |area: &mut Vec<u8>| {
        as_on_amd(area);
        area.resize(2696, 0);
    };
    assert_eq!(values_after(b"GDB\0", as_old_gdb_on_amd), expected);
}

#[test]
fn a_component_that_is_not_in_use_holds_zeros() {
    let [wide, half, _, scalar, mask] = values_after(b"XYZ\0", |area| area[512] = 0b11);
    assert_eq!(wide, "{[0] = 1, [1] = 2, [2] = 3, [3] = 4, [4] = 0 <repeats 12 times>}");
    assert_eq!([half, scalar, mask], ["{[0] = 0.5, [1] = 1.5, [2] = 0, [3] = 0}", "0", "0"]);
}
