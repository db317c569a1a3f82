//! A scheme under which every signature verifies.
//!
//! A thief can sign anything, so the code that runs after a signature check faces hostile input
//! too. This scheme lets the fuzzer reach that code.

use std::sync::LazyLock;

use evosign::plugin::{BaseKey, BaseScheme, BaseVerifier};
use evosign::{Registry, Result, SigningKey, TrustedKeys};

const NAME: &str = "fuzz/credulous";

pub(crate) static TRUSTED: LazyLock<TrustedKeys> = LazyLock::new(|| {
    TrustedKeys::parse(key().verifying_key().to_string().as_bytes(), &registry()).unwrap()
});

struct Credulous;

pub(crate) fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register(NAME, Credulous).unwrap();
    registry
}

/// The scheme's only key.
pub(crate) fn key() -> SigningKey {
    SigningKey::generate(&registry().parse(NAME).unwrap()).unwrap()
}

impl BaseScheme for Credulous {
    fn public_key_len(&self) -> usize {
        1
    }

    fn signature_len(&self) -> usize {
        1
    }

    fn periods(&self) -> u64 {
        u64::MAX
    }

    fn generate(&self, _seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        Ok(Box::new(Self))
    }

    fn restore(&self, _secret: &[u8], _period: u64) -> Result<Box<dyn BaseKey>> {
        Ok(Box::new(Self))
    }

    fn verifier(&self, _public_key: &[u8]) -> Box<dyn BaseVerifier> {
        Box::new(Self)
    }
}

impl BaseKey for Credulous {
    fn public_key(&self) -> &[u8] {
        b"k"
    }

    fn expose_secret(&self) -> &[u8] {
        b""
    }

    fn sign(&self, _message: &[u8], _signature: &mut [u8]) -> Result<()> {
        Ok(())
    }

    fn evolve_to(&mut self, _period: u64) -> Result<()> {
        Ok(())
    }
}

impl BaseVerifier for Credulous {
    fn verify(&self, _period: u64, _message: &[u8], _signature: &[u8]) -> Result<()> {
        Ok(())
    }
}
