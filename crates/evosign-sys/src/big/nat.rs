//! A natural number of a fixed, public width.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::limbs;
use crate::pool::Block;
use crate::taint::{declassify, declassify_bit};

/// Little-endian limbs that are kept as a [`Secret`](crate::Secret) keeps its bytes.
pub struct Nat {
    block: Block,
    width: usize,
}

impl Nat {
    /// Zero, in `width` limbs.
    pub fn zero(width: usize) -> Self {
        Self { block: Block::new(8 * width), width }
    }

    /// A copy of `limbs`.
    pub fn copy_of(limbs: &[u64]) -> Self {
        Self::resized(limbs, limbs.len())
    }

    /// `limbs`, cut or padded to `width`.
    pub fn resized(limbs: &[u64], width: usize) -> Self {
        let (mut number, shared) = (Self::zero(width), width.min(limbs.len()));
        number[..shared].copy_from_slice(&limbs[..shared]);
        number
    }

    /// Reads big-endian bytes, into as many limbs as they fill.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut number = Self::zero(bytes.len().div_ceil(8).max(1));
        let (top, whole) = bytes.as_rchunks();
        for (limb, bytes) in number.iter_mut().zip(whole.iter().rev()) {
            *limb = u64::from_be_bytes(*bytes);
        }
        if !top.is_empty() {
            number[whole.len()] = top.iter().fold(0, |limb, byte| limb << 8 | u64::from(*byte));
        }
        number
    }

    /// Fills `bytes` with the low end of the number, big-endian.
    pub fn write(&self, bytes: &mut [u8]) {
        let mut limbs = limbs::padded(self);
        let (top, whole) = bytes.as_rchunks_mut();
        for (bytes, limb) in whole.iter_mut().rev().zip(&mut limbs) {
            *bytes = limb.to_be_bytes();
        }
        top.copy_from_slice(&limbs.next().unwrap_or(0).to_be_bytes()[8 - top.len()..]);
    }

    /// Makes the number public, as `len` big-endian bytes.
    pub fn publish(&self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.write(&mut bytes);
        crate::taint::mark_public(&mut bytes);
        bytes
    }

    /// The position of the highest set bit, counted from 1.
    pub fn bits(&self) -> usize {
        let has_bits = |limb: &u64| declassify_bit(limbs::is_nonzero(*limb));
        let Some(top) = self.iter().rposition(has_bits) else { return 0 };
        let in_top = (0..64).map(|shift| limbs::is_nonzero(self[top] >> shift)).sum();
        64 * top + declassify(in_top) as usize
    }

    /// The same number in as few limbs as hold it.
    pub fn trimmed(&self) -> Self {
        Self::resized(self, self.bits().div_ceil(64).max(1))
    }

    /// Whether the lowest bit is set.
    pub fn is_odd(&self) -> bool {
        declassify_bit(self[0])
    }

    /// Whether the two have the same value, whatever their widths.
    pub fn equals(&self, other: &[u64]) -> bool {
        let pairs = limbs::padded(self).zip(limbs::padded(other)).take(self.width.max(other.len()));
        !declassify_bit(limbs::is_nonzero(pairs.fold(0, |all, (own, other)| all | (own ^ other))))
    }

    /// Whether this is the smaller of the two.
    pub fn is_below(&self, other: &[u64]) -> bool {
        declassify_bit(limbs::is_below(self, other))
    }

    /// The sum, which must fit this number's width.
    pub fn plus(&self, other: &[u64]) -> Self {
        let mut sum = Self::copy_of(self);
        limbs::add_masked(&mut sum, other, !0);
        sum
    }

    /// The difference, which must not be negative.
    pub fn minus(&self, other: &[u64]) -> Self {
        let mut difference = Self::copy_of(self);
        limbs::sub_masked(&mut difference, other, !0);
        difference
    }

    /// The product, as wide as both together.
    pub fn times(&self, other: &[u64]) -> Self {
        let mut product = Self::zero(self.width + other.len());
        for (at, limb) in other.iter().enumerate() {
            product[at + self.width] = limbs::add_product(&mut product[at..], self, *limb);
        }
        product
    }

    /// Half, rounded down.
    pub fn half(&self) -> Self {
        let mut half = Self::copy_of(self);
        limbs::halve(&mut half, 0);
        half
    }

    /// Sets or clears the bit of value `2^position`.
    pub fn set_bit(&mut self, position: usize, value: bool) {
        let limb = &mut self[position / 64];
        *limb = *limb & !(1 << (position % 64)) | u64::from(value) << (position % 64);
    }

    /// Clears every bit from `2^bits` up.
    pub fn keep_bits(&mut self, bits: usize) {
        (bits..64 * self.width).for_each(|position| self.set_bit(position, false));
    }
}

impl Deref for Nat {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        // SAFETY: a block is aligned to at least 32 bytes, and has `8 * width` initialised ones.
        unsafe { std::slice::from_raw_parts(self.block.bytes().as_ptr().cast(), self.width) }
    }
}

impl DerefMut for Nat {
    fn deref_mut(&mut self) -> &mut [u64] {
        let start = self.block.bytes_mut().as_mut_ptr().cast();
        // SAFETY: as above, and the block is borrowed uniquely.
        unsafe { std::slice::from_raw_parts_mut(start, self.width) }
    }
}

impl fmt::Debug for Nat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Nat(..)")
    }
}
