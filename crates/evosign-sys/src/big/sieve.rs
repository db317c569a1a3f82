//! Trial division without a division instruction, whose time would depend on its operands.

use std::sync::LazyLock;

use super::limbs::is_below;
use crate::taint::declassify_bit;

const BOUND: usize = 1 << 16;

static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(groups);

/// Small primes whose product fits one limb, so that one pass over a number serves them all.
struct Group {
    product: Divisor,
    primes: Vec<Divisor>,
}

struct Divisor {
    value: u64,
    /// The inverse of `value` modulo 2^64.
    inverse: u64,
    /// `u64::MAX / value`. A number is a multiple of `value` exactly if its wrapping product with
    /// `inverse` is at most this.
    greatest_quotient: u64,
}

/// Whether an odd number above 2^16 has a small prime factor. The longer the number, the more
/// primes are tried, since each hit saves a costlier primality test. Returns early only when it
/// finds a factor.
pub fn has_small_factor(number: &[u64]) -> bool {
    let bound = 128 * (number.len() as u64).pow(2);
    let mut worthwhile = GROUPS.iter().take_while(|group| group.primes[0].value < bound);
    worthwhile.any(|group| {
        let rest = group.product.scaled_remainder(number);
        let all_miss = group.primes.iter().fold(1, |all_miss, prime| {
            all_miss & is_below(&[prime.greatest_quotient], &[rest.wrapping_mul(prime.inverse)])
        });
        !declassify_bit(all_miss)
    })
}

/// The odd primes below 2^16, in order.
pub fn small_primes() -> impl Iterator<Item = u64> {
    GROUPS.iter().flat_map(|group| &group.primes).map(|prime| prime.value)
}

impl Divisor {
    fn new(value: u64) -> Self {
        // Each of Newton's steps doubles the three bits that `value` has right as its own inverse.
        let step =
            |inverse: u64, _| inverse.wrapping_mul(2u64.wrapping_sub(value.wrapping_mul(inverse)));
        Self { value, inverse: (0..5).fold(value, step), greatest_quotient: u64::MAX / value }
    }

    /// The remainder of `number`, times a factor that is coprime to the divisor. That is enough to
    /// test divisibility, and working up from the lowest limb needs no division instruction.
    fn scaled_remainder(&self, number: &[u64]) -> u64 {
        number.iter().fold(0, |carry, limb| {
            let (low, borrow) = limb.overflowing_sub(carry);
            let cleared = u128::from(low.wrapping_mul(self.inverse)) * u128::from(self.value);
            ((cleared >> 64) as u64).wrapping_add(borrow.into())
        })
    }
}

fn groups() -> Vec<Group> {
    let mut is_composite = vec![false; BOUND];
    let mut groups: Vec<Group> = Vec::new();
    for number in (3..BOUND).step_by(2) {
        if is_composite[number] {
            continue;
        }
        (number * number..BOUND).step_by(number).for_each(|multiple| is_composite[multiple] = true);
        let prime = number as u64;
        match groups.last_mut().filter(|group| prime <= group.product.greatest_quotient) {
            Some(group) => {
                group.product = Divisor::new(group.product.value * prime);
                group.primes.push(Divisor::new(prime));
            }
            None => groups
                .push(Group { product: Divisor::new(prime), primes: vec![Divisor::new(prime)] }),
        }
    }
    groups
}
