//! The hash of one leaf, and of one pair.
//!
//! These pad their messages themselves. `Sha256` copies the ends of a message into a buffer just
//! before it hashes them, and the processor stalls on a block that was only just stored in pieces.

use sha2::block_api::compress256;
use sha2::{Digest, Sha256};

use super::{LEAF, PAIR};
use crate::hash::Hash;

/// FIPS 180-4, 5.3.3.
const INITIAL: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

/// The hash of a leaf made of `salt` and `data`.
#[inline]
pub(crate) fn leaf(salt: &[u8], data: &[u8]) -> Hash {
    let prefix = LEAF.len() + salt.len();
    let Some((start, rest)) = 64usize.checked_sub(prefix).and_then(|at| data.split_at_checked(at))
    else {
        return Sha256::new_with_prefix(LEAF)
            .chain_update(salt)
            .chain_update(data)
            .finalize()
            .into();
    };
    let mut first = [LEAF[0]; 64];
    first[LEAF.len()..prefix].copy_from_slice(salt);
    first[prefix..].copy_from_slice(start);
    let (middle, end) = rest.as_chunks();
    let mut last = [[0; 64]; 2];
    last[0][..end.len()].copy_from_slice(end);
    let last = pad(&mut last, end.len(), prefix + data.len());

    let mut state = INITIAL;
    compress256(&mut state, &[first]);
    compress256(&mut state, middle);
    compress256(&mut state, last);
    to_bytes(state)
}

#[inline]
pub(super) fn pair(left: &Hash, right: &Hash) -> Hash {
    let mut blocks = [[0; 64]; 2];
    let message = blocks.as_flattened_mut();
    message[0] = PAIR[0];
    message[1..33].copy_from_slice(left);
    message[33..65].copy_from_slice(right);
    let mut state = INITIAL;
    compress256(&mut state, pad(&mut blocks, 65, 65));
    to_bytes(state)
}

/// Pads a message of `len` bytes, whose last `filled` bytes are in `blocks`, followed by zeros.
/// Returns the blocks that this takes.
#[inline]
fn pad(blocks: &mut [[u8; 64]; 2], filled: usize, len: usize) -> &[[u8; 64]] {
    let count = (filled + 9).div_ceil(64);
    blocks.as_flattened_mut()[filled] = 0x80;
    blocks[count - 1][56..].copy_from_slice(&(8 * len as u64).to_be_bytes());
    &blocks[..count]
}

#[inline]
fn to_bytes(state: [u32; 8]) -> Hash {
    state.map(u32::to_be_bytes).as_flattened().try_into().expect("eight words have 32 bytes")
}

#[test]
fn every_length_agrees_with_sha2() {
    let bytes: Vec<u8> = (0..400u32).map(|n| (n * n / 3) as u8).collect();
    for salt in (0..70).map(|len| &bytes[300..300 + len]) {
        for data in (0..300).map(|len| &bytes[..len]) {
            assert_eq!(leaf(salt, data), *Sha256::digest([LEAF, salt, data].concat()));
        }
    }
    let [left, right, ..] = bytes.as_chunks().0 else { unreachable!() };
    assert_eq!(pair(left, right), *Sha256::digest([PAIR, left, right].concat()));
}
