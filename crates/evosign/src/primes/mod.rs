//! Secret primes: finding them from a seed, and computing modulo their product.

mod crt;
mod search;

pub(crate) use crt::Crt;
pub(crate) use search::Primes;

use evosign_sys::big::{Modulus, Nat};

use crate::random::random_secret;
use crate::{Error, Result};

/// How deep the arithmetic reaches into the stack.
pub(crate) const STACK: usize = 64 << 10;

const MIN_BITS: usize = 512;
pub(crate) const MAX_BITS: usize = 16384;
const STRONG_BITS: usize = 2048;

/// Refuses a modulus that is of no use, or that would take a verifier too long.
pub(crate) fn check_modulus_size(bits: usize) -> Result<()> {
    if bits < MIN_BITS {
        let reason = format!("it has {bits} bits, and the least is {MIN_BITS}");
        return Err(Error::malformed("modulus", reason));
    }
    Error::check_limit("bits in a modulus", bits, MAX_BITS)
}

pub(crate) fn modulus_weakness(bits: usize) -> Option<String> {
    (bits < STRONG_BITS).then(|| format!("a modulus of {bits} bits is weak, below {STRONG_BITS}"))
}

/// The strength of a modulus of `bits` bits, by the steps of NIST SP 800-57, up to 128.
pub(crate) fn modulus_security_bits(bits: usize) -> u32 {
    match bits {
        3072.. => 128,
        2048.. => 112,
        1024.. => 80,
        _ => 0,
    }
}

/// A random residue of `modulus`, for blinding.
pub(crate) fn random_residue(modulus: &Modulus) -> Result<Nat> {
    Ok(modulus.reduce(&Nat::from_bytes(random_secret(modulus.bytes() + 16)?.expose())))
}
