//! From a seed to a key: C2SP det-keygen where it applies, and its like for other shapes.
//!
//! Invariant: this mapping never changes. Stored keys regenerate their subtrees through it.

use evosign_sys::big::Nat;
use evosign_sys::scrubbed;

use super::private::multiply;
use super::{Exponent, KeySpec, PrivateKey};
use crate::Result;
use crate::codec::Writer;
use crate::hash::Tag;
use crate::hmac_drbg::HmacDrbg;
use crate::primes::{Primes, STACK};
use crate::scheme::seed::Seed;

impl PrivateKey {
    /// Makes a random key, on all cores.
    pub fn generate(spec: &KeySpec) -> Result<Self> {
        Self::from_seed(spec, Seed::random()?.expose())
    }

    pub(crate) fn from_seed(spec: &KeySpec, seed: &[u8]) -> Result<Self> {
        spec.check()?;
        scrubbed(STACK, || {
            let exponent = exponent(spec, seed)?;
            let primes = match spec.primes[..] {
                [p, q] if p == q && p.is_multiple_of(8) && is_usual(spec, &exponent) => {
                    standard_primes(spec, seed, &exponent)?
                }
                _ => other_primes(spec, seed, &exponent)?,
            };
            let (public, crt) = multiply(&primes, &exponent)?;
            Self::with_order(public, crt, &carmichael(&primes))
        })
    }
}

fn is_usual(spec: &KeySpec, exponent: &Nat) -> bool {
    matches!(spec.exponent, Exponent::Value(_)) && exponent.equals(&[65537])
}

fn exponent(spec: &KeySpec, seed: &[u8]) -> Result<Nat> {
    let bits = match &spec.exponent {
        Exponent::Value(bytes) => return Ok(Nat::from_bytes(bytes).trimmed()),
        Exponent::Quarter => spec.bits() / 4,
        Exponent::Full => spec.bits(),
    };
    // The exponent's top five bits are 10000, which puts it below every modulus of that size that
    // we make.
    let mut exponent = generator(spec, seed, 0, &[])?.draw_number(bits);
    exponent.keep_bits(bits - 5);
    exponent.set_bit(bits - 1, true);
    exponent.set_bit(0, true);
    Ok(Nat::from_bytes(&exponent.publish(bits.div_ceil(8))))
}

fn standard_primes(spec: &KeySpec, seed: &[u8], exponent: &Nat) -> Result<Vec<Nat>> {
    let label = [&b"det RSA key gen"[..], &(spec.bits() as u16).to_be_bytes()].concat();
    let mut primes =
        Primes::new(HmacDrbg::for_key(seed, &label)?, spec.primes[0], 2, &spec.progress);
    loop {
        let [p, q] = primes.take()?;
        let gcd_is_small = p.half().gcd(&q.half()).is_below(&[1 << 31]);
        if gcd_is_small && suits(&p, exponent) && suits(&q, exponent) {
            return Ok(vec![p, q]);
        }
    }
}

fn other_primes(spec: &KeySpec, seed: &[u8], exponent: &Nat) -> Result<Vec<Nat>> {
    let exponent_bytes = exponent.publish(exponent.bits().div_ceil(8));
    let mut chosen: Vec<Nat> = Vec::new();
    for (bits, place) in spec.primes.iter().zip(1..) {
        let generator = generator(spec, seed, place, &exponent_bytes)?;
        let mut primes = Primes::new(generator, *bits, spec.primes.len(), &spec.progress);
        chosen.push(loop {
            let [prime] = primes.take()?;
            if suits(&prime, exponent) && !chosen.iter().any(|other| prime.equals(other)) {
                break prime;
            }
        });
    }
    Ok(chosen)
}

/// The generator for one part of a key: `place` is 0 for the exponent, 1 for the first prime, and
/// so on. The key's shape is in the label, so that keys of different shapes from one seed share
/// nothing.
fn generator(spec: &KeySpec, seed: &[u8], place: u8, exponent: &[u8]) -> Result<HmacDrbg> {
    let mut label = Tag::RSA_KEY.prefix(&[&[place, spec.primes.len() as u8]]);
    spec.primes.iter().for_each(|bits| label.put_u32(*bits as u32));
    label.put(exponent);
    HmacDrbg::for_key(seed, &label)
}

/// Whether the odd `exponent` has an inverse modulo `prime - 1`, which is twice an odd number.
fn suits(prime: &Nat, exponent: &Nat) -> bool {
    prime.half().gcd(exponent).equals(&[1])
}

/// The least common multiple of each prime less one.
fn carmichael(primes: &[Nat]) -> Nat {
    let lcm = |lcm: Nat, odd: Nat| lcm.times(&odd.div_rem(&lcm.gcd(&odd)).0);
    primes.iter().map(Nat::half).fold(Nat::copy_of(&[2]), lcm)
}
