//! The cause behind a GPU's fault or hang.

use super::{Statement, bad_address, say};
use crate::diagnose::{self, Reason};
use crate::report::Why;

pub fn why(why: &diagnose::Why) -> Why {
    let (Statement { code, text }, details) = match &why.reason {
        Reason::BadAddress(address) => (bad_address::mistake(address), bad_address::formula(&address.derivation)),
        Reason::LostIndex { pointer, index } => (say("unmapped", bad_address::lost_index(pointer, index)), Vec::new()),
    };
    Why { code: code.to_owned(), text, certainty: why.certainty, details }
}
