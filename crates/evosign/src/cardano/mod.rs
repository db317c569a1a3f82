//! Cardano's key-evolving signatures (KES) in Cardano's own byte layouts and cardano-cli's files.
//!
//! A key of a `cardano` scheme is an ordinary [`SigningKey`] that signs raw bytes. Periods here
//! are relative, from 0; an [`OperationalCertificate`] relates them to the chain's, and a [`Genesis`]
//! says when the certificate ends. Secret keys go in and out through
//! [`hazmat::cardano`](crate::hazmat::cardano).
//!
//! ```
//! use evosign::{SigningKey, cardano};
//!
//! let mut key = SigningKey::generate(&"cardano".parse()?)?;
//! key.evolve_to(5)?;
//! let raw = cardano::sign(&key, b"header body")?;
//! assert_eq!(raw.len(), 448);
//!
//! let vkey = cardano::verification_key(key.verifying_key())?;
//! let public = cardano::verifying_key(&"cardano".parse()?, vkey)?;
//! assert_eq!(cardano::verify(&public, 5, b"header body", &raw)?.period(), 5);
//! # Ok::<(), evosign::Error>(())
//! ```

mod envelope;
mod genesis;
mod network;
mod opcert;
pub(crate) mod secret;
mod status;

pub use envelope::{read_signature, read_verification_key, write_verification_key};
pub use genesis::Genesis;
pub use opcert::OperationalCertificate;
pub use status::{CertificateStatus, Validity};

use crate::compose::Tree;
use crate::{
    Error, Result, Scheme, Signature, SigningKey, Trusted, TrustedKeys, Verified, VerifyingKey,
};

const LEAF_SIGNATURE_LEN: usize = 64;

/// Signs in the key's current period, and returns the signature as Cardano lays it out.
pub fn sign(key: &SigningKey, message: &[u8]) -> Result<Vec<u8>> {
    let len = signature_len(key.verifying_key().scheme())?;
    key.check_process()?;
    let mut signature = Vec::with_capacity(len);
    key.state()?.sign(message, &mut signature)?;
    signature.extend_from_slice(&key.proof()?[..len - LEAF_SIGNATURE_LEN]);
    Ok(signature)
}

/// Checks a signature in Cardano's layout, which does not hold its own period.
pub fn verify<'a>(
    key: &VerifyingKey,
    period: u64,
    message: &'a [u8],
    signature: &[u8],
) -> Result<Verified<&'a [u8]>> {
    if signature.len() != signature_len(key.scheme())? {
        return Err(Error::BadSignature);
    }
    let (leaf, proof) = signature.split_at(LEAF_SIGNATURE_LEN);
    // At depth 0 the layout leaves out the leaf's key, which is the verification key itself.
    let proof = if proof.is_empty() { key.root() } else { proof };
    key.verify(message, &Signature { period, proof: proof.into(), leaf: leaf.into() })
}

impl TrustedKeys {
    /// Checks a signature in Cardano's layout against these keys, with any theft applied.
    pub fn verify_kes<'m>(
        &self,
        period: u64,
        message: &'m [u8],
        signature: &[u8],
    ) -> Result<Trusted<'_, &'m [u8]>> {
        self.accept_from_any(|key| verify(key, period, message, signature))
    }
}

/// The Cardano schemes whose signatures have `len` bytes: a Sum, a CompactSum, both or neither.
///
/// A verification key does not say which it belongs to, and cardano-cli's label can be wrong.
/// Trying each is sound, since a signature can lead to the key at its true depth only.
#[doc(hidden)]
pub fn schemes_with_signature_len(len: usize) -> Vec<Scheme> {
    let sum = format!("cardano({})", len.saturating_sub(64) / 64);
    let compact = format!("cardano-compact({})", len.saturating_sub(96) / 32);
    let candidates = [sum, compact].into_iter().filter_map(|expression| expression.parse().ok());
    candidates.filter(|scheme| signature_len(scheme).is_ok_and(|own| own == len)).collect()
}

/// The 32 bytes that Cardano calls the verification key.
pub fn verification_key(key: &VerifyingKey) -> Result<[u8; 32]> {
    tree(key.scheme()).map(|_| *key.root())
}

/// The public key of `scheme` that has this verification key.
pub fn verifying_key(scheme: &Scheme, verification_key: [u8; 32]) -> Result<VerifyingKey> {
    tree(scheme).map(|_| VerifyingKey::new(scheme.clone(), None, verification_key))
}

fn signature_len(scheme: &Scheme) -> Result<usize> {
    Ok(LEAF_SIGNATURE_LEN + tree(scheme)?.cardano_proof_len())
}

fn tree(scheme: &Scheme) -> Result<&Tree> {
    scheme.cardano_tree().ok_or(Error::Unsupported("this is not a Cardano KES key"))
}
