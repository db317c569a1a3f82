//! Feige-Fiat-Shamir signatures with Wong and Lam's extensions (section 3 of their paper).
//!
//! The public key is `n` and `k` squares `v`, and the secret is their inverse roots `s`. A signer
//! commits to `t` squares `x = r²`, hashes them into `t` rows of `k` bits, and answers each row
//! with `y`, which is `r` times the `s` that the row picks.

mod challenge;
mod key;
mod params;
mod products;
#[cfg(test)]
mod tests;
mod verifier;

use std::sync::Arc;

use crate::plugin::{BaseKey, BaseScheme, BaseVerifier, Levels};
use crate::primes::{STACK, modulus_security_bits, modulus_weakness};
use crate::scheme::expression::Argument;
use crate::{Progress, Result};
use key::Key;
use params::Params;
use verifier::Verifier;

const STRONG_CHALLENGE_BITS: usize = 128;

pub(super) fn with_options(arguments: &[Argument]) -> Result<Arc<dyn BaseScheme>> {
    Ok(Arc::new(Params::parse(arguments)?))
}

impl BaseScheme for Params {
    fn public_key_len(&self) -> usize {
        self.number_len() + self.k * self.square_len()
    }

    fn signature_len(&self) -> usize {
        let commitments = if self.levelled { self.t - 1 } else { 0 };
        self.challenge_len() + (self.t + commitments) * self.number_len()
    }

    fn stack_usage(&self) -> usize {
        2 * STACK
    }

    fn signing_stack_usage(&self) -> usize {
        32 << 10
    }

    fn weakness(&self) -> Option<String> {
        let bits = self.k * self.t;
        let short =
            || format!("eFFS with k times t of {bits} is weak: forging takes 2^{bits} hashes");
        modulus_weakness(self.bits).or_else(|| (bits < STRONG_CHALLENGE_BITS).then(short))
    }

    fn levels(&self) -> Option<Levels> {
        self.levelled.then(|| Levels::new(self.t as u32, self.k as u32))
    }

    fn security_bits(&self) -> u32 {
        modulus_security_bits(self.bits).min((self.k * self.t) as u32)
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        self.generate_unless_cancelled(seed, &Progress::new())
    }

    fn generate_unless_cancelled(
        &self,
        seed: &[u8],
        progress: &Progress,
    ) -> Result<Box<dyn BaseKey>> {
        Ok(Box::new(Key::generate(*self, seed, &progress.for_part())?))
    }

    fn restore(&self, secret: &[u8], _period: u64) -> Result<Box<dyn BaseKey>> {
        Ok(Box::new(Key::restore(*self, secret)?))
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        super::or_rejecting(Verifier::new(*self, public_key))
    }
}
