//! The built-in base schemes, and the adapter that makes any base scheme a construction.

mod adapter;
mod dsa;
mod ecdsa;
mod ed25519;
mod effs;
mod elgamal;
mod group;
mod ml_dsa;
mod rabin;
mod rfc6979;
mod rsa;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use aws_lc_rs::signature::ParsedPublicKey;
use evosign_sys::big::{Modulus, Nat};

pub(crate) use adapter::{Base, BaseState};

use crate::plugin::{BaseScheme, BaseVerifier};
use crate::scheme::expression::{Argument, takes_no_arguments};
use crate::{Error, Result};

/// The built-in bases, as the error for an unknown scheme lists them.
pub(crate) const NAMES: [&str; 13] = [
    "ed25519",
    "ecdsa-p256",
    "ecdsa-p384",
    "ml-dsa-44",
    "ml-dsa-65",
    "ml-dsa-87",
    "rsa-2048",
    "rsa-3072",
    "rsa-4096",
    "dsa-2048",
    "effs(k, t)",
    "rabin-2048",
    "elgamal-2048",
];

/// `None` if no built-in base has this name.
pub(crate) fn built_in(name: &str, arguments: &[Argument]) -> Option<Result<Arc<dyn BaseScheme>>> {
    let plain: Arc<dyn BaseScheme> = match name {
        "ed25519" => Arc::new(ed25519::Ed25519),
        "ecdsa-p256" => return Some(ecdsa::P256.with_options(arguments)),
        "ecdsa-p384" => return Some(ecdsa::P384.with_options(arguments)),
        "ml-dsa-44" => Arc::new(ml_dsa::ML_DSA_44),
        "ml-dsa-65" => Arc::new(ml_dsa::ML_DSA_65),
        "ml-dsa-87" => Arc::new(ml_dsa::ML_DSA_87),
        "dsa-2048" => Arc::new(group::InGroup(dsa::Dsa)),
        "elgamal-2048" => Arc::new(group::InGroup(elgamal::ElGamal)),
        "effs" => return Some(effs::with_options(arguments)),
        _ => {
            return match with_size(name)? {
                ("rsa", bits) => Some(rsa::with_options(bits, arguments)),
                ("rabin", bits) if arguments.is_empty() => Some(rabin::of_size(bits)),
                ("rabin", _) => Some(Err(takes_no_arguments(name))),
                _ => None,
            };
        }
    };
    Some(if arguments.is_empty() { Ok(plain) } else { Err(takes_no_arguments(name)) })
}

/// Splits a name such as `rsa-2048`.
fn with_size(name: &str) -> Option<(&str, usize)> {
    let (family, size) = name.rsplit_once('-').filter(|(_, size)| !size.starts_with('0'))?;
    Some((family, size.parse().ok()?))
}

pub(crate) fn ed25519_verifier(public_key: &[u8; 32]) -> Box<dyn BaseVerifier> {
    ed25519::Ed25519.verifier(public_key)
}

pub(crate) fn ml_dsa_44_verifier(public_key: &[u8]) -> Box<dyn BaseVerifier> {
    ml_dsa::ML_DSA_44.verifier(public_key)
}

/// A public key as AWS-LC parsed it, or `None` if it refused to.
struct AwsLcVerifier(Option<ParsedPublicKey>);

impl BaseVerifier for AwsLcVerifier {
    fn verify(&self, _period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        accept_if(self.0.as_ref().is_some_and(|key| key.verify_sig(message, signature).is_ok()))
    }
}

/// The verifier of a public key, or one that rejects everything if the key is not valid.
fn or_rejecting(verifier: Option<impl BaseVerifier + 'static>) -> Box<dyn BaseVerifier> {
    match verifier {
        Some(verifier) => Box::new(verifier),
        None => Box::new(AwsLcVerifier(None)),
    }
}

fn modulus_of_size(bytes: &[u8], bits: usize) -> Option<Modulus> {
    Modulus::new(&Nat::from_bytes(bytes)).filter(|modulus| modulus.bits() == bits)
}

fn accept_if(valid: bool) -> Result<()> {
    if valid { Ok(()) } else { Err(Error::BadSignature) }
}
