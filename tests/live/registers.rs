//! Variables in vector and x87 registers. `tests/input/vectors.rs` has AVX-512, which not every processor can run.

use crate::gdb;
use crate::programs::{build, print};
use crate::support::command;

#[test]
fn avx_and_x87_in_every_kind_of_core() {
    let lab = build("gcc -g -O2 -mavx -mfpmath=387 registers.c -o registers");
    command(&[&"run", &"--dump-dir", &"dumps", &"--", &"./registers"]).current_dir(lab.path("")).output().unwrap();
    let snapshot = lab.path(lab.run("find dumps -type f -name '*core*'").trim());
    let cores = [
        lab.crash("./registers", "kernel.core"),
        lab.crash("./registers handled", "handler.core"),
        gdb::gcore(&lab, "./registers", "gcore"),
        snapshot,
    ];
    for core in cores {
        let full = "{[0] = 1, [1] = 2, [2] = 3, [3] = 4, [4] = 5, [5] = 6, [6] = 7, [7] = 8}";
        assert_eq!(["full", "on_x87"].map(|name| print(&core, name, &[])), [full, "-1.25"], "{core:?}");
    }
}

#[test]
fn sve_in_a_signal_frame() {
    let lab = build(
        "clang-22 --target=aarch64-linux-gnu -g -O2 -static -march=armv8-a+sve scalable.c -o scalable
        ulimit -Sc unlimited; echo 0 > /proc/self/coredump_filter
        qemu-aarch64 -cpu max,sve-default-vector-length=32 -s 256k ./scalable || mv qemu_*.core guest.core",
    );
    assert_eq!(print(&lab.path("guest.core"), "steps", &[]), "{[0] = 10, [1] = 20, [2] = 30, [3] = 40}");
}
