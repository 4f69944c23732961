//! Instructions in the AT&T syntax of GDB and objdump, by iced-x86.

use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, InstructionInfoFactory, OpAccess, OpKind, Register,
};

use crate::address::Address;
use crate::isa::{ReadRegister, Spelled};

fn name(register: Register) -> String {
    format!("{register:?}").to_lowercase()
}

fn formatter(instruction: &Instruction) -> GasFormatter {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_first_operand_char_index(7);
    options.set_uppercase_hex(false);
    options.set_small_hex_numbers_in_decimal(false);
    options.set_branch_leading_zeros(false);
    options.set_rip_relative_addresses(true);
    options.set_always_show_scale(instruction.memory_index() != Register::None);
    options.set_show_branch_size(false);
    formatter
}

pub fn spell(code: &[u8], address: Address, read: ReadRegister<'_>) -> Option<Spelled> {
    let instruction =
        Some(Decoder::with_ip(64, code, address.0, DecoderOptions::NONE).decode()).filter(|it| !it.is_invalid())?;
    let (mut text, mut factory) = (String::new(), InstructionInfoFactory::new());
    formatter(&instruction).format(&instruction, &mut text);
    let info = factory.info(&instruction);
    let is_read =
        |access| matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::ReadWrite | OpAccess::ReadCondWrite);
    let used =
        info.used_registers().iter().filter(|used| is_read(used.access()) && !used.register().is_segment_register());
    let value = |register: Register, _, _| match register {
        Register::FS => read("fs_base"),
        Register::GS => None,
        _ if register.is_segment_register() => Some(0),
        _ => read(&name(register)),
    };
    let relative = instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address());
    let branch = (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch_target());
    Some(Spelled {
        size: instruction.len(),
        text,
        registers: used.map(|used| name(used.register())).collect(),
        address_registers: info.used_memory().iter().flat_map(|it| [it.base(), it.index()]).map(name).collect(),
        addresses: info
            .used_memory()
            .iter()
            .filter_map(|memory| memory.virtual_address(0, value))
            .map(Address)
            .collect(),
        target: branch.or(relative).map(Address),
    })
}
