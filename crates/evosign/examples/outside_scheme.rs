//! Adds a scheme that evosign does not know, and uses it inside every construction.
//!
//! `acme/chain(n)` is the simplest evolving scheme there is: `n` keys from a hash chain, signed
//! with `ed25519-dalek`, and a public key that lists all of them. For a one-period scheme, leave
//! out `periods`, `restore` and `evolve_to`, and add it with `Registry::register`.
//!
//! Run it with `cargo run --example outside_scheme`.

use std::sync::Arc;

use ed25519_dalek::Signer;
use evosign::hazmat::Secret;
use evosign::plugin::{BaseKey, BaseScheme, BaseVerifier};
use evosign::{Error, Registry, Result, SigningKey};
use sha2::{Digest, Sha256};

struct Chain {
    periods: u64,
}

/// The current link of the chain, followed by the public key.
struct ChainKey {
    stored: Secret,
    period: u64,
}

struct ChainVerifier(Vec<u8>);

fn derive(purpose: &str, link: &[u8]) -> [u8; 32] {
    Sha256::new_with_prefix(purpose).chain_update(link).finalize().into()
}

fn key_of(link: &[u8]) -> ed25519_dalek::SigningKey {
    derive("acme key", link).into()
}

impl BaseScheme for Chain {
    fn public_key_len(&self) -> usize {
        32 * self.periods as usize
    }

    fn signature_len(&self) -> usize {
        64
    }

    fn periods(&self) -> u64 {
        self.periods
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        let mut stored = Secret::copy_of(seed);
        // Copies on the stack are fine: evosign zeroes it after each call.
        let mut link: [u8; 32] = seed.try_into().map_err(Error::base)?;
        for _ in 0..self.periods {
            stored.extend(key_of(&link).verifying_key().as_bytes());
            link = derive("acme next", &link);
        }
        Ok(Box::new(ChainKey { stored, period: 0 }))
    }

    fn restore(&self, secret: &[u8], period: u64) -> Result<Box<dyn BaseKey>> {
        if secret.len() != 32 + self.public_key_len() {
            return Err(Error::base("a chain key has the wrong length"));
        }
        Ok(Box::new(ChainKey { stored: Secret::copy_of(secret), period }))
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        Box::new(ChainVerifier(public_key.to_vec()))
    }
}

impl BaseKey for ChainKey {
    fn public_key(&self) -> &[u8] {
        &self.stored.expose()[32..]
    }

    fn expose_secret(&self) -> &[u8] {
        self.stored.expose()
    }

    fn sign(&self, message: &[u8], signature: &mut [u8]) -> Result<()> {
        signature.copy_from_slice(&key_of(&self.stored.expose()[..32]).sign(message).to_bytes());
        Ok(())
    }

    fn evolve_to(&mut self, period: u64) -> Result<()> {
        let link = &mut self.stored.expose_mut()[..32];
        for _ in self.period..period {
            link.copy_from_slice(&derive("acme next", link));
        }
        self.period = period;
        Ok(())
    }
}

impl BaseVerifier for ChainVerifier {
    fn verify(&self, period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        let key = &self.0.as_chunks().0[period as usize];
        let signature = signature.try_into().map_err(Error::base)?;
        ed25519_dalek::VerifyingKey::from_bytes(key)
            .and_then(|key| key.verify_strict(message, &signature))
            .map_err(Error::base)
    }
}

/// The built-in schemes and `acme/chain(n)`.
pub(crate) fn registry() -> Result<Registry> {
    let mut registry = Registry::new();
    registry.register_family("acme/chain", |numbers| match *numbers {
        // The number may come from an untrusted public key, so it needs a limit.
        [periods @ 1..=64] => Ok(Arc::new(Chain { periods })),
        _ => Err(Error::base("acme/chain takes a number of periods from 1 to 64")),
    })?;
    Ok(registry)
}

#[cfg_attr(test, test)]
fn main() -> Result<()> {
    let registry = registry()?;
    for expression in [
        "acme/chain(8)",
        "sum(acme/chain(3), ed25519)",
        "isum(4, acme/chain(3))",
        "product(acme/chain(4), acme/chain(4))",
        "bmtree(4, acme/chain(2))",
        "mmm(6, acme/chain(1))",
    ] {
        let scheme = registry.parse(expression)?;
        let mut key = SigningKey::generate(&scheme)?;
        key.evolve_to(scheme.periods() / 2)?;
        let period = key.verifying_key().verify(b"hello", &key.sign(b"hello")?)?.period();
        println!("{scheme}: verified in period {period} of {}", scheme.periods());
    }
    Ok(())
}
