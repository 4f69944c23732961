//! The hash that signatures and other keys in a report are written as.

use sha2::{Digest, Sha256};

use crate::bytes::hex;

/// That of the recipe for signatures.
const VERSION: &str = "v1";

pub fn hashed(parts: impl Iterator<Item = String>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    format!("{VERSION}-{}", hex(&hash.finalize()[..6]))
}
