//! What kind of key to make.

use std::str::FromStr;

use evosign_sys::big::{Nat, Origin, is_prime};

use super::unusable;
use crate::primes::{MAX_BITS, check_modulus_size, modulus_weakness};
use crate::{Error, Progress, Result, text};

pub(super) const MAX_PRIMES: usize = 16;
const MIN_PRIME_BITS: usize = 64;
/// The elliptic-curve method has found factors of 274 bits.
const STRONG_PRIME_BITS: usize = 512;

/// The sizes of a key's primes, and its public exponent.
#[derive(Clone, Debug)]
pub struct KeySpec {
    pub(super) primes: Vec<usize>,
    pub(super) exponent: Exponent,
    provable: bool,
    allow_weak: bool,
    pub(super) progress: Progress,
}

/// A public exponent. The default is 65537.
///
/// It is parsed from `quarter`, `full`, a decimal number, or a hexadecimal one that starts with
/// `0x` or `0`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exponent {
    /// This big-endian number.
    Value(Vec<u8>),
    /// A random odd number with a quarter of the bits of the modulus.
    Quarter,
    /// A random odd number as long as the modulus.
    Full,
}

impl KeySpec {
    /// Two equal primes that make a modulus of `bits`.
    pub fn new(bits: usize) -> Self {
        Self::with_primes(&[bits.div_ceil(2), bits / 2])
    }

    /// Primes of these sizes in bits. The modulus has exactly their sum.
    pub fn with_primes(bits: &[usize]) -> Self {
        let (exponent, progress) = Default::default();
        Self { primes: bits.to_vec(), exponent, provable: false, allow_weak: false, progress }
    }

    /// The key of the tight proof: primes of a quarter, a quarter and half of `bits`. It is as
    /// hard to forge under as a modulus of half the size is to break.
    pub fn provable(bits: usize) -> Self {
        let half = bits.div_ceil(2);
        Self::with_primes(&[half.div_ceil(2), half / 2, bits - half]).require_tight_proof(true)
    }

    /// The key that the command and the Python package make from their options: `primes` if given,
    /// or else a modulus of `bits`, or else one of the default size.
    #[doc(hidden)]
    pub fn choose(bits: Option<usize>, primes: Option<&[usize]>, provable: bool) -> Self {
        const USUAL_BITS: usize = 3072;
        // The proof gives only the strength of half the modulus.
        const PROVABLE_BITS: usize = 4096;
        match (primes, provable) {
            (Some(primes), _) => Self::with_primes(primes).require_tight_proof(provable),
            (None, true) => Self::provable(bits.unwrap_or(PROVABLE_BITS)),
            (None, false) => Self::new(bits.unwrap_or(USUAL_BITS)),
        }
    }

    /// Sets the public exponent.
    #[must_use]
    pub fn exponent(self, exponent: Exponent) -> Self {
        Self { exponent, ..self }
    }

    /// Whether to refuse primes or an exponent that the tight proof does not cover.
    #[must_use]
    pub fn require_tight_proof(self, provable: bool) -> Self {
        Self { provable, ..self }
    }

    /// Whether a modulus under 2048 bits, or a prime under 512, will do.
    #[must_use]
    pub fn allow_weak(self, allow_weak: bool) -> Self {
        Self { allow_weak, ..self }
    }

    /// Counts the candidates for primes in `progress`.
    #[must_use]
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Refuses what generation would refuse.
    pub fn check(&self) -> Result<()> {
        self.check_sizes()?;
        let bits = self.bits();
        let value = match &self.exponent {
            Exponent::Value(bytes) => Some(Nat::from_bytes(bytes).trimmed()),
            _ => None,
        };
        if value.as_ref().is_some_and(|e| !e.is_odd() || !(2..bits).contains(&e.bits())) {
            return Err(unusable(
                "the exponent must be odd, at least 3, and shorter than the modulus",
            ));
        }
        if self.provable && !has_proven_shape(&self.primes, bits) {
            return Err(unusable(
                "the proofs need primes of a quarter, a quarter and half of the bits, or two equal ones",
            ));
        }
        if self.provable && !value.is_some_and(|e| earns_tight_proof(&e, bits)) {
            return Err(unusable(format!(
                "the tight proof needs a prime exponent above 3 and of at most {} bits, such as 65537",
                bits / 8
            )));
        }
        Error::check_strength(self.weakness(), self.allow_weak)
    }

    pub(crate) fn check_sizes(&self) -> Result<()> {
        Error::check_limit("primes in an RSA key", self.primes.len(), MAX_PRIMES)?;
        if self.primes.len() < 2 || self.primes.iter().any(|prime| *prime < MIN_PRIME_BITS) {
            return Err(unusable(format!(
                "a key needs two or more primes, with sizes of at least {MIN_PRIME_BITS} bits each"
            )));
        }
        check_modulus_size(self.bits())
    }

    pub(crate) fn bits(&self) -> usize {
        self.primes.iter().fold(0, |sum, bits| sum.saturating_add(*bits))
    }

    pub(crate) fn prime_bits(&self) -> &[usize] {
        &self.primes
    }

    pub(crate) fn weakness(&self) -> Option<String> {
        modulus_weakness(self.bits()).or_else(|| prime_weakness(&self.primes))
    }
}

pub(super) fn prime_weakness(primes: &[usize]) -> Option<String> {
    let least = primes.iter().min().filter(|least| **least < STRONG_PRIME_BITS)?;
    Some(format!("a prime of {least} bits is weak, below {STRONG_PRIME_BITS}"))
}

impl Default for Exponent {
    fn default() -> Self {
        Self::Value(vec![1, 0, 1])
    }
}

impl FromStr for Exponent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        Error::check_limit("digits in an exponent", text.len(), MAX_BITS)?;
        let decimal = |number: Nat, digit: char| {
            Some(number.times(&[10]).plus(&[digit.to_digit(10)?.into()]).trimmed())
        };
        let number = match &*text {
            "quarter" => return Ok(Self::Quarter),
            "full" => return Ok(Self::Full),
            "" => None,
            hex if hex.starts_with('0') => {
                text::hex_number(hex).map(|bytes| Nat::from_bytes(&bytes))
            }
            digits => digits.chars().try_fold(Nat::zero(1), decimal),
        };
        let number = number.ok_or_else(|| {
            Error::malformed(
                "exponent",
                "give a number such as 65537 or 0x10001, `quarter` or `full`",
            )
        })?;
        Ok(Self::Value(number.publish(number.bits().div_ceil(8))))
    }
}

/// Whether the sizes of the primes are ones that the proofs cover: two halves of `bits`, or two
/// quarters and a half, give or take the bit that odd sizes leave over.
pub(super) fn has_proven_shape(primes: &[usize], bits: usize) -> bool {
    let mut sizes = primes.to_vec();
    sizes.sort_unstable();
    let is_about = |size: usize, share: usize| (size * share).abs_diff(bits) <= share;
    match sizes[..] {
        [p, q] => is_about(p, 2) && is_about(q, 2),
        [p, q, r] => is_about(p, 4) && is_about(q, 4) && is_about(r, 2),
        _ => false,
    }
}

/// Whether the tight proof covers `exponent`: it must be a prime above 3, with at most an eighth of
/// the key's `bits` (a quarter of those of the modulus that the proof reduces to).
pub(super) fn earns_tight_proof(exponent: &Nat, bits: usize) -> bool {
    (3..=bits / 8).contains(&exponent.bits()) && is_prime(exponent, Origin::Chosen)
}
