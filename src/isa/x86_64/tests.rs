//! Each byte string is what GNU as made of the text beside it, and each target is what objdump printed.

use super::CPU;
use crate::address::Address;
use crate::isa::{Call, Jump};

const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";

fn starts(code: &[u8]) -> Vec<u64> {
    (CPU.instructions)(code, Address(0)).map(|instruction| instruction.address.0).collect()
}

fn jumps(code: &[u8], start: u64) -> Vec<Jump> {
    (CPU.instructions)(code, Address(start)).filter_map(|instruction| instruction.jump).collect()
}

#[test]
fn instructions_have_the_lengths_that_objdump_gives_them() {
    let instructions: [&[u8]; 13] = [
        b"\x83\x7d\xf8\x00",                         // cmpl $0x0,-0x8(%rbp)
        b"\x66\x81\x7c\x24\x08\x34\x12",             // cmpw $0x1234,0x8(%rsp)
        b"\x48\xb8\x01\x02\x03\x04\x05\x06\x07\x08", // movabs $0x807060504030201,%rax
        b"\xf7\xc7\x00\x01\x00\x00",                 // test $0x100,%edi
        b"\xf7\xdf",                                 // neg %edi
        b"\xf3\x0f\x1e\xfa",                         // endbr64
        b"\x66\x0f\x3a\x0f\xc1\x04",                 // palignr $0x4,%xmm1,%xmm0
        b"\xc5\xf8\x77",                             // vzeroupper
        b"\x62\xf1\x7c\x48\x10\x47\x01",             // vmovups 0x40(%rdi),%zmm0
        b"\x62\xf5\x6c\x48\x58\xd9",                 // vaddph %zmm1,%zmm2,%zmm3
        b"\x62\xf2\x6e\x48\x52\xd9",                 // vdpbf16ps %zmm1,%zmm2,%zmm3
        b"\xc4\xe2\x6d\x50\xd9",                     // {vex} vpdpbusd %ymm1,%ymm2,%ymm3
        b"\xc4\xe2\x7b\x4b\x04\x18",                 // tileloadd (%rax,%rbx,1),%tmm0
    ];
    for code in instructions {
        assert_eq!(starts(&code.repeat(2)), [0, code.len() as u64], "{code:x?}");
    }
}

#[test]
fn jumps_lead_where_objdump_says() {
    // mov $0x10eb,%eax, whose operand looks like a jump; jmp 0xcc; jmp -0x42; je 0xd3; jne 0x2c5; jmp *%rax
    let code = b"\xb8\xeb\x10\0\0\xeb\x0e\xe9\xfb\xfe\xff\xff\x74\x0e\x0f\x85\xfa\x01\0\0\xff\xe0";
    let expected = [
        Jump::MayLeave(Address(0xcc)),
        Jump::MayLeave(Address(0xffff_ffff_ffff_ffbe)),
        Jump::ShortBranch(Address(0xd3)),
        Jump::MayLeave(Address(0x2c5)),
    ];
    assert_eq!(jumps(code, 0xb7), expected);
}

#[test]
fn no_jump_is_missed_after_an_unknown_instruction() {
    // 0x06 is `(bad)` in 64-bit code. If the 0xb8 is its operand, then `jmp 0xcc` follows.
    let code = b"\x06\xb8\xeb\x0e\x90\x90";
    assert_eq!(starts(code), [0, 1, 2, 3, 4, 5]);
    assert_eq!(jumps(code, 0xba), [Jump::MayLeave(Address(0xcc))]);
}

#[test]
fn a_call_is_found_before_its_return_address() {
    let cases: [(u64, &[u8], Option<Call>); 12] = [
        (0x27, b"\xe8\xfb\0\0\0", Some(Call::Direct(Address(0x127)))),
        // Its offset ends with the bytes of `call *%rax`.
        (0xcb, b"\xe8\0\0\xff\xd0", Some(Call::Direct(Address(0xffff_ffff_d0ff_00d0)))),
        (0x2c, b"\xff\x15\0\x02\0\0", Some(Call::ThroughSlot(Address(0x232)))),
        (0x32, b"\xff\xd0", Some(Call::Indirect)),               // call *%rax
        (0x34, b"\x41\xff\xd3", Some(Call::Indirect)),           // call *%r11
        (0x37, b"\xff\x50\x08", Some(Call::Indirect)),           // call *0x8(%rax)
        (0x3a, b"\xff\x54\x24\x08", Some(Call::Indirect)),       // call *0x8(%rsp)
        (0x3e, b"\xff\x90\0\x01\0\0", Some(Call::Indirect)),     // call *0x100(%rax)
        (0x44, b"\xff\x94\xd8\0\x01\0\0", Some(Call::Indirect)), // call *0x100(%rax,%rbx,8)
        (0x4b, b"\xff\xe0", None),                               // jmp *%rax
        (0x4d, b"\xff\x18", None),                               // lcall *(%rax)
        (0x32, b"\xff\xd0\x90", None),                           // call *%rax; nop
    ];
    for (start, code, expected) in cases {
        let after_nops = [&[0x90; 7], code].concat();
        assert_eq!((CPU.call_before)(&after_nops, Address(start + code.len() as u64)), expected, "{code:x?}");
    }
}

#[test]
fn traps_and_divisions_are_known_by_their_first_bytes() {
    // ud2; the first four bytes of ud1 0x15(%eax),%eax; syscall
    let (ud2, ud1, syscall): (&[u8], &[u8], &[u8]) = (b"\x0f\x0b", b"\x67\x0f\xb9\x40", b"\x0f\x05");
    assert_eq!([ud2, ud1, syscall].map(CPU.is_trap), [true, true, false]);
    assert_eq!([ud2, ud1, syscall].map(CPU.is_sanitizer_trap), [false, true, false]);
    assert_eq!([ud2, ud1, syscall].map(CPU.ends_with_system_call), [false, false, true]);

    // Up to five bytes of: idivl -0x100(%rbp); div %rcx; idivw %fs:0x8(%r8); imul %rcx
    let arithmetic: [&[u8]; 4] = [b"\xf7\xbd\0\xff\xff", b"\x48\xf7\xf1", b"\x64\x66\x41\xf7\x78", b"\x48\xf7\xe9"];
    assert_eq!(arithmetic.map(super::decode::is_division), [true, true, true, false]);
}

#[test]
fn a_prologue_gives_the_size_of_the_locals() {
    // push %rbp; mov %rsp,%rbp
    let frame: &[u8] = b"\x55\x48\x89\xe5";
    let cases: [(&[u8], u64); 5] = [
        (b"\x48\x83\xec\x28", 0x28),                  // sub $0x28,%rsp
        (b"\x41\x57\x53\x48\x83\xec\x28", 16 + 0x28), // push %r15; push %rbx; sub $0x28,%rsp
        (b"\x48\x81\xec\0\x10\0\0", 0x1000),          // sub $0x1000,%rsp
        (b"\x48\x83\xc4\x80", 128),                   // add $-128,%rsp
        (b"\x53\x48\x83\xe8\x28", 8),                 // push %rbx; sub $0x28,%rax
    ];
    for (rest, size) in cases {
        assert_eq!((CPU.locals_size)(&[frame, rest].concat()), Some(size), "{rest:x?}");
        assert_eq!((CPU.locals_size)(&[ENDBR64, frame, rest].concat()), Some(size), "{rest:x?}");
        assert_eq!((CPU.locals_size)(rest), None, "{rest:x?}");
    }
}

#[test]
fn a_stub_gives_its_slot() {
    // jmp *0x200(%rip), plain and with `bnd`; call *0x200(%rip)
    let (plain, bounded, call) = (b"\xff\x25\0\x02\0\0", b"\xf2\xff\x25\0\x02\0\0", b"\xff\x15\0\x02\0\0");
    assert_eq!((CPU.stub_slot)(plain, Address(0x92)), Some(Address(0x298)));
    assert_eq!((CPU.stub_slot)(&[ENDBR64, bounded].concat(), Address(0x87)), Some(Address(0x292)));
    assert_eq!((CPU.stub_slot)(call, Address(0x2c)), None);
}

#[test]
fn arguments_are_known_only_if_nothing_but_constants_is_loaded() {
    let lea_rax: &[u8] = b"\x48\x8d\x05\0\x01\0\0"; // lea 0x100(%rip),%rax
    let rax_to_rdi: &[u8] = b"\x48\x89\xc7"; // mov %rax,%rdi
    let rbx_to_rdi: &[u8] = b"\x48\x89\xdf"; // mov %rbx,%rdi
    let store: &[u8] = b"\x48\x89\x07"; // mov %rax,(%rdi)
    let set_rsi: &[u8] = b"\x48\xbe\x88\x77\x66\x55\x44\x33\x22\x11"; // movabs $0x1122334455667788,%rsi
    let set_edx: &[u8] = b"\xba\xfe\xff\xff\xff"; // mov $0xfffffffe,%edx
    let call: &[u8] = b"\xe8\xfb\0\0\0";
    let arguments = |code: &[&[u8]]| (CPU.constant_arguments)(&code.concat(), Address(0x98));

    let (second, third) = (Some(0x1122_3344_5566_7788), Some(0xffff_fffe));
    assert_eq!(arguments(&[lea_rax, rax_to_rdi, set_rsi, set_edx, call]), Some([Some(0x19f), second, third, None]));
    assert_eq!(arguments(&[lea_rax, rax_to_rdi, rbx_to_rdi, set_edx, call]), Some([None, None, third, None]));
    assert_eq!(arguments(&[set_edx, store, call]), None);
    assert_eq!(arguments(&[set_edx, call, call]), None);
    assert_eq!(arguments(&[set_edx]), None);
}
