//! The built-in base schemes, and the adapter that makes any base scheme a construction.

mod adapter;
mod ecdsa;
mod ed25519;
mod hmac_drbg;
mod ml_dsa;

use std::sync::Arc;

use aws_lc_rs::signature::ParsedPublicKey;

pub(crate) use adapter::{Base, BaseState};

use crate::plugin::{BaseScheme, BaseVerifier};
use crate::{Error, Result};

type Constructor = fn() -> Arc<dyn BaseScheme>;

const BUILT_IN: [(&str, Constructor); 6] = [
    ("ed25519", || Arc::new(ed25519::Ed25519)),
    ("ecdsa-p256", || Arc::new(ecdsa::P256)),
    ("ecdsa-p384", || Arc::new(ecdsa::P384)),
    ("ml-dsa-44", || Arc::new(ml_dsa::ML_DSA_44)),
    ("ml-dsa-65", || Arc::new(ml_dsa::ML_DSA_65)),
    ("ml-dsa-87", || Arc::new(ml_dsa::ML_DSA_87)),
];

pub(crate) fn built_in(name: &str) -> Option<Arc<dyn BaseScheme>> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, construct)| construct())
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|(name, _)| *name)
}

pub(crate) fn ed25519_verifier(public_key: &[u8; 32]) -> Box<dyn BaseVerifier> {
    ed25519::Ed25519.verifier(public_key)
}

/// A public key as AWS-LC parsed it, or `None` if it refused to.
struct AwsLcVerifier(Option<ParsedPublicKey>);

impl BaseVerifier for AwsLcVerifier {
    fn verify(&self, _period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        accept_if(self.0.as_ref().is_some_and(|key| key.verify_sig(message, signature).is_ok()))
    }
}

fn accept_if(valid: bool) -> Result<()> {
    if valid { Ok(()) } else { Err(Error::BadSignature) }
}
