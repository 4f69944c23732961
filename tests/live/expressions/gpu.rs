//! Expressions on real GPU dumps, against cuda-gdb.

use super::{asked, assert_same, each_of, print_command, printed};
use crate::dump_file::DumpFile;
use crate::lab::{Lab, tool};

/// cuda-gdb's frames count inlined calls as ours do.
fn compare(name: &str, [block, thread, frame]: [u32; 3], list: &str) {
    let (lab, expressions) = (Lab::new(), each_of(list));
    let dump = lab.write("dump", DumpFile::read(name).bytes());
    let debugger = format!(
        "{} -nx -batch -ex 'target cudacore dump' -ex 'cuda block {block} thread {thread}' -ex 'frame {frame}'",
        tool("cuda/bin/cuda-gdb").display()
    );
    let commands = Vec::from_iter(expressions.iter().map(|expression| print_command(expression)));
    let expected = asked(&lab, &debugger, &commands);
    let (thread, frame) = (format!("gpu:{block}/{thread}"), frame.to_string());
    assert_same(&expressions, &expected, &printed(&dump, &["--thread", &thread, "--frame", &frame], &expressions));
}

#[test]
fn variables_in_each_address_space() {
    compare(
        "types-G",
        [1, 3, 2],
        "slot; slot * 2 + threadIdx.x; blockIdx.x * blockDim.x + threadIdx.x == slot; gridDim.x; threadIdx; blockDim
        squares[threadIdx.x]; squares[1]@3; tile[threadIdx.x] * 2; tile[1] + tile[2]; *tile@2; leader << 3; sizeof(tile)
        coefficients[threadIdx.x] / 4; version % 4; launches - 1
        color.w + extent.y; (int)color.y; (double)color.x / 3; -slot; ~slot; /x slot; /t leader; /x squares[3]; /c slot + 90
        slot > 3 ? tile[0] : tile[1]; sizeof(Config); (char)(slot + 58); &tile[3] - &tile[0]",
    );
}

#[test]
fn pointers_in_a_callee() {
    compare(
        "types-G",
        [1, 3, 0],
        "index; index >> 30; /x index; *base; base[2]; *base@4; *(base + 3); (long)base; /x (long)(base + index); *history@3
        history[1] + history[2]; tile[1]; *tile@4; *(@generic int *)base; /x *(@global unsigned *)(base + 1); ((@generic short *)base)[1]; (char)index",
    );
}

#[test]
fn another_thread_and_a_large_parameter() {
    compare(
        "buffers-G",
        [1, 1, 0],
        "slot; rows[slot]; rows[slot + 1]; *rows@8; plan.sizes[slot * 40]; plan.sizes[297]@3; plan.rate * slot; sizeof(plan)
        tile[slot % 6]; *(@global unsigned short *)(halves + slot); out[3]; threadIdx.x; blockIdx",
    );
}

#[test]
fn registers_and_address_spaces_without_debug_info() {
    compare(
        "illegal-lineinfo",
        [2, 5, 0],
        "$R9; $R2; $R3; /x $R5; $R9 - blockIdx.x * blockDim.x + threadIdx.x; (long)$R3 << 32; $UR10; $P0; (long)$pc; (long)$errorpc
        *(@shared float *)0x400; *(@shared float *)0x414; *(@shared int *)0x400@3; ((@shared float *)0x400)[threadIdx.x]
        *(@global long *)0x7f1125e00400@3; ((@global long *)0x7f1125e00400)[$R9]; *(@generic float *)0x7f1125e00c04
        threadIdx; blockIdx; blockDim; gridDim; sizeof(long long)",
    );
}
