//! The private key, of any number of primes.

mod root;

use std::fmt;
use std::io::Read;

use evosign_sys::big::Nat;
use evosign_sys::scrubbed;

use super::layout::Layout;
use super::spec::{MAX_PRIMES, prime_weakness};
use super::{Encoding, Padding, PublicKey, invalid_key};
use crate::primes::{Crt, MAX_BITS, STACK};
use crate::{Error, Result};
use root::Roots;

pub(super) const SHORT_EXPONENT: &str = "the private exponent is short enough to be found";

/// A private key, in locked memory.
pub struct PrivateKey {
    public: PublicKey,
    /// `d`, only to be written out again.
    pub(crate) exponent: Nat,
    roots: Roots,
}

impl PrivateKey {
    /// Takes big-endian primes and the public exponent.
    pub fn from_primes(primes: &[&[u8]], public_exponent: &[u8]) -> Result<Self> {
        scrubbed(STACK, || {
            let primes: Vec<_> =
                primes.iter().map(|prime| Nat::from_bytes(prime).trimmed()).collect();
            let (public, crt) = multiply(&primes, &Nat::from_bytes(public_exponent))?;
            let totient = |totient: Nat, prime: &Nat| totient.times(&prime.minus(&[1]));
            let totient = primes.iter().fold(Nat::copy_of(&[1]), totient).trimmed();
            Self::with_order(public, crt, &totient)
        })
    }

    /// Takes a key whose primes are not known, as big-endian numbers. It signs about four times
    /// more slowly, and cannot be saved.
    pub fn from_exponents(modulus: &[u8], public: &[u8], private: &[u8]) -> Result<Self> {
        scrubbed(STACK, || {
            let public = PublicKey::new(modulus, public)?;
            let (modulus, exponent) = (&public.modulus, Nat::from_bytes(private).trimmed());
            let crt = Crt::new([modulus.value()]).expect("the modulus is odd");
            let opens = |sample: Nat| {
                let root = modulus.pow(&sample, &exponent);
                modulus.pow_public(&root, &public.exponent).equals(&sample)
            };
            if !exponent.is_below(modulus.value()) || !opens(modulus.widened(&[2])) {
                return Err(mismatched_exponents());
            }
            let roots = Roots::new(public.clone(), crt, vec![modulus.widened(&exponent)]);
            Ok(Self { public, exponent, roots })
        })
    }

    /// The public key.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// The sizes of the primes in bits, smallest first, if they are known.
    pub fn prime_bits(&self) -> Option<Vec<usize>> {
        let mut sizes: Vec<_> = self.crt().factors().iter().map(|prime| prime.bits()).collect();
        sizes.sort_unstable();
        (sizes.len() > 1).then_some(sizes)
    }

    /// Why the key should not be relied on, if so.
    pub fn weakness(&self) -> Option<String> {
        let short = || self.has_short_exponent().then(|| SHORT_EXPONENT.to_owned());
        self.public.weakness().or_else(|| prime_weakness(&self.prime_bits()?)).or_else(short)
    }

    /// Signs the whole of `message`. The same message and encoding give the same signature.
    pub fn sign(&self, encoding: &Encoding, message: impl Read) -> Result<Vec<u8>> {
        let layout = Layout::for_signing(&self.public, encoding)?;
        Error::check_strength(self.weakness().or_else(|| layout.weakness()), encoding.allow_weak)?;
        let mut hasher = layout.hash.hasher();
        let head = super::message::read(message, |bytes| hasher.update(bytes))?;
        let signature = self.root(&layout.encode(&head, &hasher.finish(layout.hash_len)))?;
        Ok(match layout.padding {
            Padding::X931 => self.public.smaller_root(&signature),
            _ => signature,
        })
    }

    /// The primes in the order of a key file.
    pub(crate) fn primes(&self) -> impl Iterator<Item = &Nat> {
        let factors = self.crt().factors();
        in_other_order(factors.len()).map(|at| factors[at].value())
    }

    /// `d` modulo each prime less one, in the order of a key file.
    pub(crate) fn prime_exponents(&self) -> impl Iterator<Item = Nat> {
        in_other_order(self.crt().factors().len()).map(|at| self.roots.exponent(at))
    }

    /// Whether `d` has less than a third of the bits of the modulus. Boneh and Durfee's attack
    /// finds a `d` of up to 0.292 times those bits.
    pub(super) fn has_short_exponent(&self) -> bool {
        3 * self.exponent.bits() < self.public.bits()
    }

    pub(crate) fn crt(&self) -> &Crt {
        self.roots.crt()
    }

    /// Completes a key by computing `d` modulo `order`, which must be a multiple of `p - 1` for
    /// every prime `p`.
    pub(super) fn with_order(public: PublicKey, crt: Crt, order: &Nat) -> Result<Self> {
        let exponent = public.exponent.odd_inverse_mod(order);
        Self::with_exponent(public, crt, exponent.ok_or_else(mismatched_exponents)?)
    }

    pub(crate) fn with_exponent(public: PublicKey, crt: Crt, exponent: Nat) -> Result<Self> {
        let exponents = crt.factors().iter().map(|prime| {
            let order = prime.value().minus(&[1]);
            let own = exponent.div_rem(&order).1;
            own.times(&public.exponent).div_rem(&order).1.equals(&[1]).then_some(own)
        });
        let exponents = exponents.collect::<Option<_>>().ok_or_else(mismatched_exponents)?;
        Ok(Self { roots: Roots::new(public.clone(), crt, exponents), public, exponent })
    }

    fn root(&self, representative: &[u8]) -> Result<Vec<u8>> {
        scrubbed(STACK, || self.roots.root(representative))
    }
}

/// The public key of `primes`, which are in the order of a key file.
pub(crate) fn multiply(primes: &[Nat], exponent: &Nat) -> Result<(PublicKey, Crt)> {
    Error::check_limit("primes in an RSA key", primes.len(), MAX_PRIMES)?;
    let least_bits = primes.iter().map(|prime| prime.bits().saturating_sub(1)).sum();
    Error::check_limit("bits in a modulus", least_bits, MAX_BITS)?;
    let crt =
        (primes.len() > 1).then(|| Crt::new(in_other_order(primes.len()).map(|at| &primes[at])));
    let crt =
        crt.flatten().ok_or_else(|| invalid_key("it needs two or more different odd primes"))?;
    let modulus = Nat::from_bytes(&crt.product().publish(8 * crt.product().len()));
    Ok((PublicKey::from_numbers(&modulus, exponent)?, crt))
}

/// The indices `0..count` with the first two swapped. This converts between a key file's order of
/// primes and the CRT's: PKCS#1 lists `p` before `q`, but starts recombining at `q`.
fn in_other_order(count: usize) -> impl Iterator<Item = usize> {
    (0..count.min(2)).rev().chain(2..count)
}

fn mismatched_exponents() -> Error {
    invalid_key("its exponents do not undo each other")
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("rsa::PrivateKey").field("public", &self.public).finish_non_exhaustive()
    }
}
