//! Compares a file with the checksum or size that a line table gives it.

use md5::{Digest, Md5};

use crate::symbols::Refusal;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub fn check_md5(bytes: &[u8], sum: [u8; 16]) -> Result<(), Refusal> {
    if in_any_checkout(bytes, |bytes| Md5::digest(bytes)[..] == sum) { Ok(()) } else { Err(Refusal::OtherMd5) }
}

pub fn check_size(bytes: &[u8], compiled: u64) -> Result<(), Refusal> {
    if in_any_checkout(bytes, |bytes| bytes.len() as u64 == compiled) {
        return Ok(());
    }
    Err(Refusal::OtherSize { found: bytes.len() as u64, compiled })
}

/// Checkouts of one file can differ in their line endings and byte-order mark.
fn in_any_checkout(bytes: &[u8], is_it: impl Fn(&[u8]) -> bool) -> bool {
    let body = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let with_ending = |ending: &[u8]| {
        let mut converted = Vec::with_capacity(body.len());
        for line in body.split_inclusive(|&byte| byte == b'\n') {
            match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
                Some(text) => converted.extend(text.iter().chain(ending)),
                None => converted.extend(line),
            }
        }
        converted
    };
    let with_or_without_mark = |body: &[u8]| is_it(body) || is_it(&[BYTE_ORDER_MARK, body].concat());
    with_or_without_mark(body)
        || with_or_without_mark(&with_ending(b"\n"))
        || with_or_without_mark(&with_ending(b"\r\n"))
}
