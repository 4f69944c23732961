//! The addresses of the threads among which a guilty one is.

use crate::report::{Gpu, SuspectAddress, position};

/// Runs of threads that the short report lists.
const LISTED_RUNS: usize = 4;
pub const LATER_TURN: &str = ", perhaps of a later turn of the loop";

fn whole(suspect: &SuspectAddress) -> Option<u64> {
    u64::from_str_radix(suspect.address.strip_prefix("0x")?, 16).ok()
}

/// The bytes from one thread's address to its next neighbour's.
fn stride(first: &SuspectAddress, next: &SuspectAddress) -> Option<i64> {
    let is_neighbour =
        first.block == next.block && [first.thread[0].wrapping_add(1), first.thread[1], first.thread[2]] == next.thread;
    let distance =
        if first.address == next.address { 0 } else { whole(next)?.wrapping_sub(whole(first)?).cast_signed() };
    is_neighbour.then_some(distance)
}

/// `addresses: threads 0-16: 0x7f00 and on by 4; thread 17: 0x8f00`
pub fn addresses(gpu: &Gpu, is_short: bool) -> Option<String> {
    let (mut rest, mut runs) = (&gpu.suspect_addresses[..], Vec::new());
    let has_blocks = rest.iter().any(|suspect| suspect.block != rest[0].block);
    while let [first, ..] = rest {
        let step = rest.get(1).and_then(|next| stride(first, next));
        let length =
            1 + rest.windows(2).take_while(|pair| step.is_some() && stride(&pair[0], &pair[1]) == step).count();
        // Any two addresses have a stride.
        let length = if length == 2 && step != Some(0) { 1 } else { length };
        let block = if has_blocks { format!("block {}, ", position(first.block)) } else { String::new() };
        let (from, to) = (position(first.thread), position(rest[length - 1].thread));
        runs.push(match step.filter(|_| length > 1) {
            None => format!("{block}thread {from}: {}", first.address),
            Some(0) => format!("{block}threads {from}-{to}: {}", first.address),
            Some(step) => format!("{block}threads {from}-{to}: {} and on by {step}", first.address),
        });
        rest = &rest[length..];
    }
    let suspects: u64 = gpu.suspects.iter().map(|range| u64::from(range.count)).sum();
    if !runs.is_empty() && suspects > gpu.suspect_addresses.len() as u64 {
        runs.push("the others' are lost".to_owned());
    }
    if is_short && runs.len() > LISTED_RUNS {
        runs.splice(LISTED_RUNS.., ["… (--explain)".to_owned()]);
    }
    let doubt = if gpu.addresses_may_be_later { LATER_TURN } else { "" };
    (!runs.is_empty()).then(|| format!("their addresses{doubt}: {}", runs.join("; ")))
}
