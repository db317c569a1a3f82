//! Branch-free steps on little-endian limbs. A shorter operand counts as padded with zeros.

use std::hint::black_box;

/// All ones if the lowest bit of `bit` is set. Hidden from the optimiser, which would branch on it.
pub(super) fn mask(bit: u64) -> u64 {
    black_box((bit & 1).wrapping_neg())
}

/// 1 unless `limb` is zero.
pub(super) fn is_nonzero(limb: u64) -> u64 {
    (limb | limb.wrapping_neg()) >> 63
}

pub(super) fn padded(limbs: &[u64]) -> impl Iterator<Item = u64> {
    limbs.iter().copied().chain(std::iter::repeat(0))
}

/// Adds `addend & mask`, and returns the carry.
pub(super) fn add_masked(sum: &mut [u64], addend: &[u64], mask: u64) -> u64 {
    sum.iter_mut().zip(padded(addend)).fold(0, |carry, (limb, other)| {
        let wide = u128::from(*limb) + u128::from(other & mask) + u128::from(carry);
        *limb = wide as u64;
        (wide >> 64) as u64
    })
}

/// Subtracts `subtrahend & mask`, and returns the borrow.
pub(super) fn sub_masked(difference: &mut [u64], subtrahend: &[u64], mask: u64) -> u64 {
    difference.iter_mut().zip(padded(subtrahend)).fold(0, |borrow, (limb, other)| {
        let wide = u128::from(*limb).wrapping_sub(u128::from(other & mask) + u128::from(borrow));
        *limb = wide as u64;
        (wide >> 127) as u64
    })
}

/// 1 if `left` is below `right`.
pub(super) fn is_below(left: &[u64], right: &[u64]) -> u64 {
    let pairs = padded(left).zip(padded(right)).take(left.len().max(right.len()));
    pairs.fold(0, |borrow, (left, right)| {
        (u128::from(left).wrapping_sub(u128::from(right) + u128::from(borrow)) >> 127) as u64
    })
}

/// Adds `factor * limb` to as many limbs of `sum`, and returns the limb that is carried out.
pub(super) fn add_product(sum: &mut [u64], factor: &[u64], limb: u64) -> u64 {
    sum.iter_mut().zip(factor).fold(0, |carry, (sum, factor)| {
        let wide = u128::from(*factor) * u128::from(limb) + u128::from(*sum) + u128::from(carry);
        *sum = wide as u64;
        (wide >> 64) as u64
    })
}

/// Adds two products, each a number times one limb, to `sum`, whose extra highest limb is `top`.
/// Then shifts the result down by one limb and returns the new `top`. The two products have
/// separate carries, so that the processor can work on both at once.
pub(super) fn add_products_and_shift(
    sum: &mut [u64],
    top: u64,
    products: [(&[u64], u64); 2],
) -> u64 {
    let [(first, first_limb), (second, second_limb)] =
        products.map(|(factor, limb)| (&factor[..sum.len()], u128::from(limb)));
    let mut carries = [0; 2];
    let mut step = |limb: u64, at: usize| {
        let once = u128::from(first[at]) * first_limb + u128::from(limb) + carries[0];
        let twice = u128::from(second[at]) * second_limb + u128::from(once as u64) + carries[1];
        carries = [once >> 64, twice >> 64];
        twice as u64
    };
    step(sum[0], 0);
    for at in 1..sum.len() {
        sum[at - 1] = step(sum[at], at);
    }
    let last = u128::from(top) + carries[0] + carries[1];
    sum[sum.len() - 1] = last as u64;
    (last >> 64) as u64
}

pub(super) fn swap_masked(left: &mut [u64], right: &mut [u64], mask: u64) {
    for (left, right) in left.iter_mut().zip(right) {
        let difference = (*left ^ *right) & mask;
        (*left, *right) = (*left ^ difference, *right ^ difference);
    }
}

/// Shifts right by one, with `top` coming in.
pub(super) fn halve(limbs: &mut [u64], top: u64) {
    limbs.iter_mut().rev().fold(top, |above, limb| {
        let lowest = *limb & 1;
        *limb = *limb >> 1 | above << 63;
        lowest
    });
}

/// Shifts left by one, with `bottom` coming in.
pub(super) fn double(limbs: &mut [u64], bottom: u64) {
    limbs.iter_mut().fold(bottom, |below, limb| {
        let highest = *limb >> 63;
        *limb = *limb << 1 | below;
        highest
    });
}
