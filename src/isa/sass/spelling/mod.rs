//! Writes an instruction as nvdisasm does. A form that is not known in every bit gets no text.

mod control;
mod floats;
mod integers;
mod memory;
mod speller;

pub use speller::{Input, Spelling};

use super::{Generation, table};
use speller::Speller;

type Rule = fn(&mut Speller<'_>) -> Option<()>;

fn rule(mnemonic: &str) -> Option<Rule> {
    Some(match mnemonic {
        "MOV" | "UMOV" => integers::copy,
        "S2R" | "S2UR" => integers::read_special,
        "CS2R" => integers::read_special_pair,
        "R2UR" => integers::to_uniform,
        "IADD3" | "UIADD3" => integers::add3,
        "IADD" => integers::add2,
        "VIADD" => integers::vector_add,
        "IMAD" | "UIMAD" => integers::multiply,
        "LEA" | "ULEA" => integers::shift_add,
        "LOP3" | "ULOP3" => integers::logic,
        "SHF" | "USHF" => integers::funnel,
        "PRMT" | "UPRMT" => integers::permute,
        "SEL" | "USEL" => integers::select,
        "SGXT" | "USGXT" => integers::extend,
        "IMNMX" => integers::extreme,
        "VIMNMX" => integers::vector_extreme,
        "VIADDMNMX" => integers::add_extreme,
        "IABS" | "POPC" | "BREV" => integers::one_word,
        "ISETP" | "UISETP" => integers::compare,
        "PLOP3" | "UPLOP3" => integers::predicate_logic,
        "SHFL" => integers::shuffle,
        "VOTE" => integers::vote,
        "FADD" | "DADD" => floats::add,
        "FMUL" | "DMUL" => floats::multiply,
        "FFMA" | "DFMA" => floats::multiply_add,
        "FSEL" | "FMNMX" => floats::select,
        "FSETP" | "DSETP" => floats::compare,
        "MUFU" => floats::function,
        "F2I" => floats::to_integer,
        "I2F" => floats::from_integer,
        "I2FP" => floats::from_word,
        "F2F" => floats::convert,
        "HFMA2" => floats::two_halves,
        "LD" | "LDG" => memory::load,
        "ST" | "STG" => memory::store,
        "LDL" | "LDS" => memory::window_load,
        "STL" | "STS" => memory::window_store,
        "LDSM" | "STSM" => memory::matrices,
        "LDC" | "ULDC" | "LDCU" => memory::constant,
        "ATOM" | "ATOMG" => memory::atomic,
        "RED" | "REDG" => memory::reduction,
        "ATOMS" => memory::shared_atomic,
        "LDGSTS" => memory::asynchronous_copy,
        "UTMALDG" | "UTMASTG" => memory::tensor_copy,
        "UBLKCP" => memory::bulk_copy,
        "SYNCS" => memory::mbarrier_test,
        "BRA" => control::branch,
        "CALL" => control::call,
        "RET" => control::leave,
        "EXIT" | "YIELD" => control::conditional,
        "BSYNC" | "BREAK" => control::convergence,
        "BSSY" => control::convergence_start,
        "WARPSYNC" => control::warp_sync,
        "BAR" => control::block_barrier,
        "BPT" => control::breakpoint,
        "MEMBAR" => control::memory_barrier,
        "LEPC" => control::load_pc,
        "NOP" | "ERRBAR" | "LDGDEPBAR" => |_| Some(()),
        _ => return None,
    })
}

/// `target` writes the place that lies so many bytes from the instruction.
pub fn spell(bits: u128, generation: Generation, target: &dyn Fn(i64) -> String) -> Option<Spelling> {
    let (row, word) = table::look_up(bits, generation);
    let mut speller = Speller::new(word, row.mnemonic?, target);
    rule(row.mnemonic?)?(&mut speller)?;
    speller.finish()
}
