//! The hash of a message and its commitments, as rows of bits.

use super::Params;
use crate::hash::Tag;

/// `k` bits of a challenge, the highest of each byte first.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    challenge: &'a [u8],
    start: usize,
    k: usize,
}

/// Hashes the commitments and `message` into `t` rows of `k` bits, padded with zeros to whole
/// bytes. The two slices of `commitments`, joined, must hold all `t` commitments.
pub(super) fn challenge(params: &Params, message: &[u8], commitments: &[&[u8]; 2]) -> Vec<u8> {
    let mut bits = vec![0; params.challenge_len()];
    Tag::EFFS_CHALLENGE.expand(&[commitments[0], commitments[1], message], &mut bits);
    let spare = 8 * bits.len() - params.k * params.t;
    *bits.last_mut().expect("k and t are not zero") &= 0xff << spare;
    bits
}

impl<'a> Row<'a> {
    pub(super) fn new(params: &Params, challenge: &'a [u8], row: usize) -> Self {
        Self { challenge, start: row * params.k, k: params.k }
    }

    /// The places of the set bits.
    pub(super) fn picks(self) -> impl Iterator<Item = usize> {
        self.windows(16).enumerate().flat_map(|(group, mut bits)| {
            std::iter::from_fn(move || {
                let lowest = (bits != 0).then(|| bits.trailing_zeros())?;
                bits &= bits - 1;
                Some(16 * group + lowest as usize)
            })
        })
    }

    /// Each run of up to 16 bits as a number, whose lowest bit is the run's first.
    pub(super) fn windows(self, width: usize) -> impl Iterator<Item = usize> {
        (0..self.k).step_by(width).map(move |offset| {
            let at = self.start + offset;
            let byte = |later: usize| self.challenge.get(at / 8 + later).copied().unwrap_or(0);
            let run = u32::from_be_bytes([byte(0), byte(1), byte(2), 0]).reverse_bits() >> (at % 8);
            run as usize & ((1 << width.min(self.k - offset)) - 1)
        })
    }
}
