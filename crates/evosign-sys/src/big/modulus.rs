//! Arithmetic modulo an odd number, on AWS-LC's Montgomery multiplication.
//!
//! A *residue* is below the modulus and has its width. `R` is 2 to the power of that width in bits.

use aws_lc_sys::{
    BIGNUM, BN_CTX, BN_MONT_CTX, BN_MONT_CTX_free, BN_MONT_CTX_new_consttime, BN_mod_exp_mont,
    BN_mod_exp_mont_consttime, BN_mod_exp_mont_consttime_x2, BN_mod_mul_montgomery,
};

use super::Nat;
use super::bignum::{Scratch, check, view, view_mut};
use super::limbs::{add_masked, add_products_and_shift, mask, sub_masked};

/// AWS-LC's limit.
const MAX_BITS: usize = 1 << 16;

/// An odd number above 1, which may be secret apart from its size.
#[derive(Debug)]
pub struct Modulus {
    value: Nat,
    bits: usize,
    /// `R`, `R²` and `R³`.
    powers_of_r: [Nat; 3],
    /// `-1 / value` modulo 2^64. It reveals the lowest limb of a secret modulus, so it is kept in
    /// locked memory too.
    negated_inverse: Nat,
}

type Exponentiation = unsafe extern "C" fn(
    *mut BIGNUM,
    *const BIGNUM,
    *const BIGNUM,
    *const BIGNUM,
    *mut BN_CTX,
    *const BN_MONT_CTX,
) -> std::ffi::c_int;

impl Modulus {
    /// Returns `None` for an even number, for 1, and above 65,536 bits.
    pub fn new(value: &Nat) -> Option<Self> {
        let bits = value.bits();
        if !(2..=MAX_BITS).contains(&bits) || !value.is_odd() {
            return None;
        }
        let value = Nat::resized(value, bits.div_ceil(64));
        // SAFETY: the view outlives the call. The context is read before it is freed, and its
        // number has `width` limbs.
        let (r_squared, negated_inverse) = unsafe {
            let made = BN_MONT_CTX_new_consttime(&view(&value), Scratch::new().get());
            let context = made.as_ref().expect("out of memory");
            let limbs = std::slice::from_raw_parts(context.RR.d, context.RR.width as usize);
            let copies = (Nat::resized(limbs, value.len()), Nat::copy_of(&context.n0[..1]));
            BN_MONT_CTX_free(made);
            copies
        };
        let powers_of_r = [(); 3].map(|()| Nat::copy_of(&r_squared));
        let mut modulus = Self { value, bits, powers_of_r, negated_inverse };
        let (mut r, mut r_cubed) = (modulus.widened(&[1]), Nat::copy_of(&r_squared));
        modulus.montgomery_mul(&mut r, [&*r_squared]);
        modulus.montgomery_square(&mut r_cubed);
        modulus.powers_of_r = [r, r_squared, r_cubed];
        Some(modulus)
    }

    /// The number itself, in as few limbs as hold it.
    pub fn value(&self) -> &Nat {
        &self.value
    }

    /// Its size in bits.
    pub fn bits(&self) -> usize {
        self.bits
    }

    /// Its size in bytes.
    pub fn bytes(&self) -> usize {
        self.bits.div_ceil(8)
    }

    /// The residue that big-endian `bytes` spell, unless they are the modulus or more.
    pub fn residue(&self, bytes: &[u8]) -> Option<Nat> {
        let number = Nat::from_bytes(bytes);
        number.is_below(&self.value).then(|| self.widened(&number))
    }

    /// The residue of a number of any width.
    pub fn reduce(&self, number: &[u64]) -> Nat {
        self.scaled(number, 0)
    }

    /// The residue of `number * R`, for a number of any width.
    pub fn to_montgomery(&self, number: &[u64]) -> Nat {
        self.scaled(number, 1)
    }

    /// The residue of `number * R²`, for a number of any width.
    pub fn times_r_squared(&self, number: &[u64]) -> Nat {
        self.scaled(number, 2)
    }

    /// Multiplies a residue by each of `factors`, and divides it by `R` each time.
    pub fn montgomery_mul<'a>(
        &self,
        product: &mut [u64],
        factors: impl IntoIterator<Item = &'a [u64]>,
    ) {
        self.check_width(product);
        let (context, scratch, mut product) = (self.context(), Scratch::new(), view_mut(product));
        let product = &raw mut product;
        for factor in factors {
            self.check_width(factor);
            // SAFETY: all views are live, at the modulus's width. The result may be an operand.
            check(unsafe {
                BN_mod_mul_montgomery(product, product, &view(factor), &context, scratch.get())
            });
        }
    }

    /// Squares a residue, and divides it by `R`.
    pub fn montgomery_square(&self, residue: &mut [u64]) {
        self.check_width(residue);
        let (context, scratch, mut residue) = (self.context(), Scratch::new(), view_mut(residue));
        let residue = &raw mut residue;
        // SAFETY: as for a product.
        check(unsafe { BN_mod_mul_montgomery(residue, residue, residue, &context, scratch.get()) });
    }

    /// `residue * factor / 2^(64 * factor.len())`, in a time in proportion to the factor's width.
    pub fn short_montgomery_mul(&self, residue: &[u64], factor: &[u64]) -> Nat {
        self.check_width(residue);
        let mut sum = self.widened(&[]);
        let top = factor.iter().fold(0, |top, limb| {
            let lowest = sum[0].wrapping_add(residue[0].wrapping_mul(*limb));
            let clearing = lowest.wrapping_mul(self.negated_inverse[0]);
            add_products_and_shift(&mut sum, top, [(residue, *limb), (&self.value, clearing)])
        });
        self.reduced_once(sum, top)
    }

    /// The product of two residues.
    pub fn mul(&self, left: &[u64], right: &[u64]) -> Nat {
        let mut product = Nat::copy_of(left);
        self.montgomery_mul(&mut product, [right, &self.powers_of_r[1]]);
        product
    }

    /// The square of a residue.
    pub fn square(&self, residue: &[u64]) -> Nat {
        let mut square = Nat::copy_of(residue);
        self.montgomery_square(&mut square);
        self.montgomery_mul(&mut square, [&*self.powers_of_r[1]]);
        square
    }

    /// The sum of two residues.
    pub fn add(&self, left: &[u64], right: &[u64]) -> Nat {
        let mut sum = self.widened(left);
        let carry = add_masked(&mut sum, right, !0);
        self.reduced_once(sum, carry)
    }

    /// The difference of two residues.
    pub fn sub(&self, left: &[u64], right: &[u64]) -> Nat {
        let mut difference = self.widened(left);
        let borrow = sub_masked(&mut difference, right, !0);
        add_masked(&mut difference, &self.value, mask(borrow));
        difference
    }

    /// A power of a residue.
    pub fn pow(&self, base: &[u64], exponent: &[u64]) -> Nat {
        self.pow_by(BN_mod_exp_mont_consttime, base, exponent)
    }

    /// Like [`pow`](Self::pow), but the time depends on the exponent, which must be public.
    pub fn pow_public(&self, base: &[u64], exponent: &[u64]) -> Nat {
        // This branch also makes the constant-time test report a secret exponent.
        let len = exponent.iter().rposition(|limb| *limb != 0).map_or(0, |top| top + 1);
        self.pow_by(BN_mod_exp_mont, base, &exponent[..len])
    }

    fn pow_by(&self, algorithm: Exponentiation, base: &[u64], exponent: &[u64]) -> Nat {
        self.check_width(base);
        let (context, mut power) = (self.context(), self.widened(&[]));
        // SAFETY: all views are live, and the result has the modulus's width.
        check(unsafe {
            algorithm(
                &mut view_mut(&mut power),
                &view(base),
                &view(exponent),
                &context.N,
                Scratch::new().get(),
                &context,
            )
        });
        power
    }

    /// [`pow`](Self::pow) for two sets of modulus, base and exponent, at once where the processor
    /// has AVX-512.
    pub fn pow_pair(jobs: [(&Self, &[u64], &[u64]); 2]) -> [Nat; 2] {
        let [(first, first_base, first_exponent), (second, second_base, second_exponent)] = jobs;
        first.check_width(first_base);
        second.check_width(second_base);
        let contexts = [first.context(), second.context()];
        let (mut first_power, mut second_power) = (first.widened(&[]), second.widened(&[]));
        // SAFETY: as for `pow`, twice.
        check(unsafe {
            BN_mod_exp_mont_consttime_x2(
                &mut view_mut(&mut first_power),
                &view(first_base),
                &view(first_exponent),
                &contexts[0].N,
                &contexts[0],
                &mut view_mut(&mut second_power),
                &view(second_base),
                &view(second_exponent),
                &contexts[1].N,
                &contexts[1],
                Scratch::new().get(),
            )
        });
        [first_power, second_power]
    }

    /// The inverse of a nonzero residue, if the modulus is prime.
    pub fn prime_inverse(&self, residue: &[u64]) -> Nat {
        self.pow(residue, &self.value.minus(&[2]))
    }

    /// `number` at the modulus's width, into which it must fit.
    pub fn widened(&self, number: &[u64]) -> Nat {
        Nat::resized(number, self.value.len())
    }

    /// The residue of `number * R^power`, by Horner's rule over digits of the modulus's width.
    fn scaled(&self, number: &[u64], power: usize) -> Nat {
        // A digit may exceed the modulus: a Montgomery product still comes out reduced as long as
        // one of its factors is.
        let scaled_digit = |digit: &[u64], power: usize| {
            let mut digit = self.widened(digit);
            self.montgomery_mul(&mut digit, [&*self.powers_of_r[power]]);
            digit
        };
        let (low, high) = number.split_at(number.len().min(self.value.len()));
        match high.len() {
            0 => scaled_digit(low, power),
            len if len <= low.len() && power < 2 => {
                self.add(&scaled_digit(high, power + 1), &scaled_digit(low, power))
            }
            _ => number.chunks(low.len()).rev().fold(self.widened(&[]), |above, digit| {
                self.add(&scaled_digit(&above, 1), &scaled_digit(digit, power))
            }),
        }
    }

    /// The residue of a number below twice the modulus, whose top bit is `carry`.
    fn reduced_once(&self, mut number: Nat, carry: u64) -> Nat {
        let borrow = sub_masked(&mut number, &self.value, !0);
        add_masked(&mut number, &self.value, mask(borrow & !carry));
        number
    }

    fn context(&self) -> BN_MONT_CTX {
        let n0 = [self.negated_inverse[0], 0];
        BN_MONT_CTX { RR: view(&self.powers_of_r[1]), N: view(&self.value), n0 }
    }

    #[track_caller]
    fn check_width(&self, residue: &[u64]) {
        assert_eq!(residue.len(), self.value.len(), "a residue has the width of its modulus");
    }
}
