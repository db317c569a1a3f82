//! Verifying against the keys that a verifier trusts, with their thefts applied.
//!
//! Invariant: a [`Trusted`] exists only for a sound signature from before its key's theft and
//! retirement.

use super::{Signature, TrustedKey, TrustedKeys, Verified, VerifyingKey};
use crate::{Error, Result};

/// Content that a trusted key signed before any theft or retirement that is recorded for it.
///
/// Only the `verify` methods of [`TrustedKeys`] can make one.
#[derive(Clone, Copy, Debug)]
#[must_use = "the signed content, its key and its period are in here"]
pub struct Trusted<'k, T> {
    signer: &'k TrustedKey,
    verified: Verified<T>,
}

impl<'k, T> Trusted<'k, T> {
    /// What was signed.
    pub fn content(&self) -> &T {
        self.verified.content()
    }

    /// The period of the signature.
    pub fn period(&self) -> u64 {
        self.verified.period()
    }

    /// The key that signed, with the name that the verifier's file gives it.
    pub fn signer(&self) -> &'k TrustedKey {
        self.signer
    }
}

impl TrustedKeys {
    /// Checks that one of these keys signed `message` before its theft, if it has had one.
    pub fn verify<'m>(
        &self,
        message: &'m [u8],
        signature: &Signature,
    ) -> Result<Trusted<'_, &'m [u8]>> {
        self.accept_from_any(|key| key.verify(message, signature))
    }

    /// For a signature that does not name its key: tries `verify` with each.
    pub(crate) fn accept_from_any<T>(
        &self,
        verify: impl Fn(&VerifyingKey) -> Result<Verified<T>>,
    ) -> Result<Trusted<'_, T>> {
        let mut refusal = None;
        for signer in self.keys() {
            match verify(signer.key()) {
                Ok(verified) => return signer.accept(verified),
                Err(Error::BadSignature) => refusal = Some(Error::BadSignature),
                // This key cannot make this sort of signature. Report that only if no other key can
                // either.
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        Err(refusal.unwrap_or(Error::BadSignature))
    }
}

impl TrustedKey {
    /// Turns `verified`, which must come from this key, into a [`Trusted`], unless it was signed in
    /// or after the period of the key's theft.
    pub(crate) fn accept<T>(&self, verified: Verified<T>) -> Result<Trusted<'_, T>> {
        Ok(Trusted { signer: self, verified: self.check_theft(verified)? })
    }
}
