//! Division, greatest common divisors and inverses, a bit at a time. They serve the making and
//! loading of keys, where a millisecond does not matter.

use super::Nat;
use super::limbs::{add_masked, double, halve, is_below, mask, sub_masked, swap_masked};

impl Nat {
    /// The quotient, at this number's width, and the remainder, at that of the nonzero `divisor`.
    pub fn div_rem(&self, divisor: &[u64]) -> (Self, Self) {
        let (mut quotient, mut rest) = (Self::zero(self.len()), Self::zero(divisor.len() + 1));
        for position in (0..64 * self.len()).rev() {
            let (limb, shift) = (position / 64, position % 64);
            double(&mut rest, self[limb] >> shift & 1);
            let too_much = sub_masked(&mut rest, divisor, !0);
            add_masked(&mut rest, divisor, mask(too_much));
            quotient[limb] |= (too_much ^ 1) << shift;
        }
        (quotient, Self::resized(&rest, divisor.len()))
    }

    /// The greatest common divisor with an odd number.
    pub fn gcd(&self, odd: &[u64]) -> Self {
        self.extended_gcd(odd).0
    }

    /// The inverse modulo an odd number above 1, if there is one.
    pub fn inverse_mod_odd(&self, odd: &[u64]) -> Option<Self> {
        let (gcd, inverse) = self.extended_gcd(odd);
        gcd.equals(&[1]).then_some(inverse)
    }

    /// The inverse of this odd number, which is above 1, modulo any other, if there is one.
    pub fn odd_inverse_mod(&self, modulus: &Self) -> Option<Self> {
        // With `k = -1/modulus` modulo this number, `1 + k * modulus` is a multiple of it.
        let k = self.minus(&modulus.inverse_mod_odd(self)?);
        Some(Self::resized(&modulus.times(&k).plus(&[1]).div_rem(self).0, modulus.len()))
    }

    /// The binary algorithm, run for its worst case. Modulo `odd`, `a = u * self` and
    /// `b = v * self` throughout, and `b` stays odd.
    fn extended_gcd(&self, odd: &[u64]) -> (Self, Self) {
        let width = odd.len();
        let mut a =
            if self.len() > width { self.div_rem(odd).1 } else { Self::resized(self, width) };
        let (mut b, mut u, mut v) =
            (Self::copy_of(odd), Self::resized(&[1], width), Self::zero(width));
        for _ in 0..2 * 64 * width {
            let a_is_odd = mask(a[0]);
            let swap = a_is_odd & mask(is_below(&a, &b));
            swap_masked(&mut a, &mut b, swap);
            swap_masked(&mut u, &mut v, swap);
            sub_masked(&mut a, &b, a_is_odd);
            halve(&mut a, 0);
            let negative = sub_masked(&mut u, &v, a_is_odd);
            add_masked(&mut u, odd, mask(negative));
            let u_is_odd = mask(u[0]);
            let carry = add_masked(&mut u, odd, u_is_odd);
            halve(&mut u, carry);
        }
        (b, v)
    }
}
