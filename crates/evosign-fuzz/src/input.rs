//! Helpers that split and wrap the fuzzer's input, so that mutations reach the parsers behind
//! base64, lengths and checksums.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

/// Separates the parts of an input. Unlike a length prefix, it lets a mutation resize one part
/// without breaking the others.
const MARK: &[u8] = b"\n~~\n";

pub(crate) fn join(parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(MARK)
}

pub(crate) fn split(input: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(input, MARK).chain([input.len()]);
    ends.map(|end| &input[std::mem::replace(&mut start, end + MARK.len())..end]).collect()
}

/// The first `N` parts. Missing ones are empty.
pub(crate) fn parts<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let parts = split(input);
    std::array::from_fn(|at| parts.get(at).copied().unwrap_or_default())
}

/// Returns the input as it is, and as the body of a PEM file with this `label`.
pub(crate) fn bare_and_armored(label: &str, input: &[u8]) -> [Vec<u8>; 2] {
    let body = STANDARD.encode(input);
    [input.to_vec(), format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n").into()]
}

pub(crate) fn unarmored(file: &[u8]) -> Vec<u8> {
    let lines = str::from_utf8(file).unwrap().lines().filter(|line| !line.starts_with("-----"));
    STANDARD.decode(lines.collect::<String>()).unwrap()
}

pub(crate) fn utf16(file: &[u8]) -> Vec<u8> {
    let text = format!("\u{feff}{}", str::from_utf8(file).unwrap().replace('\n', "\r\n"));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Prefixes `bytes` with their length, as 32 big-endian bits.
pub(crate) fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// Takes what [`sized`] wrote off the front.
pub(crate) fn take_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?);
    bytes.split_off(..len as usize)
}

pub(crate) fn tagged_hash(tag: &str, parts: &[&[u8]]) -> [u8; 32] {
    let hasher = Sha256::new_with_prefix(format!("evosign/1/{tag}\0"));
    parts.iter().fold(hasher, Sha256::chain_update).finalize().into()
}

pub(crate) fn contains(whole: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(whole, part).is_some()
}
