//! Instructions as text, by yaxpeax-arm. It does not read SVE.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use crate::address::Address;
use crate::isa::{ReadRegister, Spelled};

pub fn spell(code: &[u8], address: Address, _: ReadRegister<'_>) -> Option<Spelled> {
    let instruction = InstDecoder::default().decode(&mut U8Reader::new(code)).ok()?;
    let origin = if instruction.opcode == Opcode::ADRP { Address(address.0 & !0xfff) } else { address };
    let target = instruction.operands.iter().find_map(|operand| match operand {
        Operand::PCOffset(offset) => Some(origin.plus(offset.cast_unsigned())),
        _ => None,
    });
    // It writes a target as `$+0x10`, which is always last.
    let text = instruction.to_string();
    let text = text.split_once('$').zip(target).map_or(text.clone(), |((start, _), target)| format!("{start}{target}"));
    let registers_in = |text: &str| {
        let words = text.split(|character: char| !character.is_ascii_alphanumeric());
        Vec::from_iter(words.filter(|word| (super::CPU.register_named)(word).is_some()).map(str::to_owned))
    };
    let after = |separator: char| text.split_once(separator).map_or("", |(_, rest)| rest);
    // What a load is about to replace is no operand of it.
    let results = if text.starts_with("ldp") { 2 } else { text.starts_with("ldr").into() };
    let registers = registers_in(after(' ')).into_iter().skip(results).collect();
    let address_registers = registers_in(after('['));
    Some(Spelled { size: 4, text, registers, address_registers, addresses: Vec::new(), target })
}
