//! Finding the code object that a wave ran.

use std::path::Path;

use serde_json::Value;

use crate::builder::{BIAS, Core, DEBUG, Dump, longs, put, words};
use crate::facts::{Object, VERBOSE_FRAMES, object, unpacked};
use crate::support::{self, assert_contains, blamed, frames, list, warnings};

/// One of those in the host programs' bundles.
fn bundled() -> Object {
    object("traps", "gfx942", "O2")
}

fn loaded_from(uri: &str) -> Dump {
    Core { uri: Some(uri.to_owned()), ..Core::trapped(bundled(), "verbose_kernel") }.dump()
}

/// The plain host program, and the URI of the code object in it.
fn fat_binary(path: &str) -> (Vec<u8>, String) {
    let (program, code) = (unpacked("amd/host/plain.zst"), bundled().bytes());
    let offset = memchr::memmem::find(&program, &code).unwrap();
    (program, format!("file://{path}#offset={offset}&size={}", code.len()))
}

fn with_exe(dump: &Dump, exe: &Path) -> Value {
    support::json(&[&"show", &dump.merged(), &"--exe", &exe])
}

#[track_caller]
fn assert_found(report: &Value) {
    assert_eq!(frames(blamed(report)), VERBOSE_FRAMES);
    let about_code = |code: &str| warnings(report, code).into_iter().filter(|text| text.contains("GPU code")).count();
    assert_eq!(["missing_file", "build_id_mismatch", "unverified_file"].map(about_code), [0; 3]);
}

#[test]
fn a_file_uri_is_followed_where_it_is_beside_the_dump_and_in_a_sysroot() {
    let (program, uri) = fat_binary("/opt/my%20app/solver");
    let dump = loaded_from(&uri);
    let sysroot = dump.write("root/opt/my app/solver", &program).ancestors().nth(3).unwrap().to_owned();
    assert_found(&support::json(&[&"show", &dump.merged(), &"--sysroot", &sysroot]));
    let beside = dump.write("solver", &program);
    let report = dump.report();
    assert_found(&report);
    let module = list(&report["modules"]).last().unwrap();
    assert_eq!([&module["path"], &module["symbols"]], [&uri, "dwarf"]);
    assert_found(&loaded_from(&fat_binary(beside.to_str().unwrap()).1).report());
    assert_found(&loaded_from(&format!("file://{}", dump.write("whole.co", bundled().bytes()).display())).report());
}

#[test]
fn exe_stands_in_for_a_file_or_memory_that_is_gone() {
    let size = bundled().bytes().len();
    for uri in [fat_binary("/gone/solver").1, format!("memory://4242#offset=0x1000&size={size}"), "junk".to_owned()] {
        let dump = loaded_from(&uri);
        assert_eq!(frames(blamed(&dump.report())), ["verbose_kernel:?"]);
        assert_contains(&warnings(&dump.report(), "missing_file").join("\n"), &uri);
        for exe in [unpacked("amd/host/plain.zst"), unpacked("amd/host/compressed.zst"), bundled().bytes()] {
            assert_found(&with_exe(&dump, &dump.write("renamed", exe)));
        }
    }
}

#[test]
fn every_version_of_a_compressed_bundle_is_read() {
    let code = bundled().bytes();
    let id = b"hipv4-amdgcn-amd-amdhsa--gfx942:xnack-";
    let mut plain =
        [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &longs(&[1, 4096, code.len() as u64, id.len() as u64]), id].concat();
    put(&mut plain, 4096, code);
    let zstd = zstd::encode_all(&plain[..], 1).unwrap();
    let mut zlib = Vec::new();
    std::io::copy(&mut flate2::read::ZlibEncoder::new(&plain[..], flate2::Compression::fast()), &mut zlib).unwrap();
    let size = plain.len() as u32;
    let headers = [
        (words(&[1, size, 0, 0]), &zlib),
        (words(&[2, 24 + zlib.len() as u32, size, 0, 0]), &zlib),
        (words(&[2 | 1 << 16, 24 + zstd.len() as u32, size, 0, 0]), &zstd),
    ];
    let dump = loaded_from("file:///gone/kernels");
    for (header, stream) in headers {
        assert_found(&with_exe(&dump, &dump.write("bundle", [&b"CCOB"[..], &header, stream].concat())));
    }
}

#[test]
fn an_unreadable_list_is_made_up_for_by_the_header_in_memory() {
    let mut dump = loaded_from("");
    dump.host.remove(&DEBUG);
    assert_found(&with_exe(&dump, &dump.write("app", unpacked("amd/host/plain.zst"))));
}

#[test]
fn another_build_is_not_used() {
    let dump = loaded_from("file:///opt/app.co");
    let mut edited = bundled().bytes();
    // One instruction differs, and the metadata is the same.
    let trap = memchr::memmem::find(&edited, &[0x02, 0x00, 0x92, 0xbf]).unwrap();
    edited[trap - 4] ^= 1;
    for other in [edited, object("traps", "gfx942", "O0").bytes()] {
        dump.write("app.co", other);
        let report = dump.report();
        assert_eq!(frames(blamed(&report)), ["verbose_kernel:?"]);
        assert_contains(&warnings(&report, "build_id_mismatch")[0], "app.co does not hold the GPU code that ran");
    }
}

#[test]
fn a_file_that_cannot_be_checked_is_used_with_a_warning() {
    let (program, uri) = fat_binary("/opt/solver");
    let mut dump = loaded_from(&uri);
    dump.gpu.remove(&BIAS);
    let renamed = with_exe(&dump, &dump.write("renamed", unpacked("amd/host/compressed.zst")));
    dump.write("solver", program);
    for report in [renamed, dump.report()] {
        assert_eq!(frames(blamed(&report)), VERBOSE_FRAMES);
        assert_contains(&warnings(&report, "unverified_file")[0], "unchecked");
    }
}

#[test]
fn a_code_object_without_debug_info_is_reported_unless_exe_has_it() {
    let dump = loaded_from("file:///opt/app.co");
    let mut stripped = bundled().bytes();
    let name = memchr::memmem::find(&stripped, b".debug_info").unwrap();
    stripped[name + 1] = b'x';
    dump.write("app.co", stripped);
    assert_contains(&warnings(&dump.report(), "no_debug_info")[0], "build it with -g");
    assert_found(&with_exe(&dump, &dump.write("full.co", bundled().bytes())));
}

#[test]
fn the_program_is_searched_without_being_named() {
    let mut dump = loaded_from("memory://4242#offset=0x1000&size=100");
    let program = unpacked("amd/host/compressed.zst");
    dump.map_program("/opt/solver", &program);
    dump.write("solver", program);
    assert_found(&dump.report());
    // A code object is no rival of the host's program.
    let report = with_exe(&dump, &dump.write("kernels.co", bundled().bytes()));
    assert_eq!(warnings(&report, "build_id_mismatch"), [""; 0]);
}

#[test]
fn the_host_programs_build_id_vouches_for_its_gpu_code() {
    let (mut program, uri) = fat_binary("/opt/solver");
    let mut dump = loaded_from(&uri);
    dump.gpu.remove(&BIAS);
    dump.map_program("/opt/solver", &program);
    dump.write("solver", &program);
    assert_found(&dump.report());
    let id = memchr::memmem::find(&program, b"\x03\0\0\0GNU\0").unwrap() + 8;
    program[id] ^= 1;
    dump.write("solver", &program);
    assert_eq!(frames(blamed(&dump.report())), ["?:?"]);
}

#[test]
fn a_list_that_runs_in_a_circle_ends() {
    let mut dump = Core::trapped(bundled(), "verbose_kernel").dump();
    put(dump.host.get_mut(&DEBUG).unwrap(), 64 + 24, longs(&[DEBUG + 64]));
    assert_found(&dump.report());
}
