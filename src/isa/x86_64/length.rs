//! Where an instruction ends, so that its operands are not taken for the next one.

const LONGEST: usize = 15;

pub fn instruction_length(code: &[u8]) -> Option<usize> {
    let is_prefix =
        |byte: &&u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let (prefixes, rest) = code.split_at(code.iter().take(LONGEST).take_while(is_prefix).count());
    let (opcode, (has_modrm, immediate)) = match *rest {
        [0x0f, 0x38, ..] => (3, (true, 0)),
        [0x0f, 0x3a, ..] => (3, (true, 1)),
        [0x0f, opcode, ..] => (2, extended(1, opcode)),
        // The two forms of VEX, and EVEX.
        [0xc5, _, opcode, ..] => (3, extended(1, opcode)),
        [0xc4, map, _, opcode, ..] => (4, extended(map & 0x1f, opcode)),
        [0x62, map, _, _, opcode, ..] => (5, extended(map & 7, opcode)),
        _ => (1, basic(rest, prefixes)?),
    };
    let operands = if has_modrm { 1 + operand_length(*rest.get(opcode)?, rest.get(opcode + 1).copied()) } else { 0 };
    Some(prefixes.len() + opcode + operands + immediate).filter(|&length| length <= LONGEST.min(code.len()))
}

/// Whether a one-byte opcode has a ModRM byte, and the size of its immediate.
fn basic(code: &[u8], prefixes: &[u8]) -> Option<(bool, usize)> {
    let is_wide = matches!(prefixes.last(), Some(0x48..=0x4f));
    let word = if prefixes.contains(&0x66) && !is_wide { 2 } else { 4 };
    let is_test = code.get(1).is_some_and(|modrm| modrm >> 3 & 7 < 2);
    Some(match *code.first()? {
        opcode @ 0x00..=0x3f => match opcode & 7 {
            0..=3 => (true, 0),
            4 => (false, 1),
            5 => (false, word),
            _ => return None,
        },
        0xf6 if is_test => (true, 1),
        0xf7 if is_test => (true, word),
        0x63 | 0x84..=0x8f | 0xd0..=0xd3 | 0xd8..=0xdf | 0xf6 | 0xf7 | 0xfe | 0xff => (true, 0),
        0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6 => (true, 1),
        0x69 | 0x81 | 0xc7 => (true, word),
        0x6a | 0x70..=0x7f | 0xa8 | 0xb0..=0xb7 | 0xcd | 0xe0..=0xe7 | 0xeb => (false, 1),
        0xb8..=0xbf if is_wide => (false, 8),
        0x68 | 0xa9 | 0xb8..=0xbf => (false, word),
        0xa0..=0xa3 => (false, if prefixes.contains(&0x67) { 4 } else { 8 }),
        0xc2 | 0xca => (false, 2),
        0xc8 => (false, 3),
        0xe8 | 0xe9 => (false, 4),
        0x60..=0x62 | 0x82 | 0x9a | 0xc4 | 0xc5 | 0xce | 0xd4..=0xd6 | 0xea => return None,
        _ => (false, 0),
    })
}

/// The same for the other opcode maps, of which the first is that of `0f`.
fn extended(map: u8, opcode: u8) -> (bool, usize) {
    match (map, opcode) {
        (1, 0x05..=0x0b | 0x0e | 0x30..=0x37 | 0x77 | 0xa0..=0xa2 | 0xa8..=0xaa | 0xc8..=0xcf) => (false, 0),
        (1, 0x80..=0x8f) => (false, 4),
        (1, 0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4..=0xc6) | (3, _) => (true, 1),
        _ => (true, 0),
    }
}

/// The bytes that follow a ModRM byte.
pub fn operand_length(modrm: u8, next: Option<u8>) -> usize {
    let (mode, base) = (modrm >> 6, modrm & 7);
    let has_sib = mode != 3 && base == 4;
    let displacement = match mode {
        0 if base == 5 || has_sib && next.is_some_and(|sib| sib & 7 == 5) => 4,
        1 => 1,
        2 => 4,
        _ => 0,
    };
    usize::from(has_sib) + displacement
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_objdumps() {
        let instructions: [&[u8]; 9] = [
            b"\x83\x7d\xf8\x00",                         // cmpl $0x0,-0x8(%rbp)
            b"\x66\x81\x7c\x24\x08\x34\x12",             // cmpw $0x1234,0x8(%rsp)
            b"\x48\xb8\x01\x02\x03\x04\x05\x06\x07\x08", // movabs $0x807060504030201,%rax
            b"\xf7\xc7\x00\x01\x00\x00",                 // test $0x100,%edi
            b"\xf7\xdf",                                 // neg %edi
            b"\xf3\x0f\x1e\xfa",                         // endbr64
            b"\x66\x0f\x3a\x0f\xc1\x04",                 // palignr $0x4,%xmm1,%xmm0
            b"\xc5\xf8\x77",                             // vzeroupper
            b"\x62\xf1\x7c\x48\x10\x47\x01",             // vmovups 0x40(%rdi),%zmm0
        ];
        for code in instructions {
            assert_eq!(instruction_length(&[code, &[0; 16]].concat()), Some(code.len()), "{code:x?}");
            assert_eq!(instruction_length(&code[..code.len() - 1]), None, "{code:x?}");
        }
    }
}
