//! The `signature` crate's traits. They have no room for a period, so its `Verifier` cannot
//! tell a thief's signature from the owner's: prefer [`VerifyingKey::verify`].

use signature::{KeypairRef, SignatureEncoding, Signer, Verifier};

use super::{Signature, SigningKey, VerifyingKey};
use crate::Error;

impl Signer<Signature> for SigningKey {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Signature> {
        Ok(self.sign(message)?)
    }
}

impl AsRef<VerifyingKey> for SigningKey {
    fn as_ref(&self) -> &VerifyingKey {
        self.verifying_key()
    }
}

impl KeypairRef for SigningKey {
    type VerifyingKey = VerifyingKey;
}

/// Accepts every period, a thief's too.
impl Verifier<Signature> for VerifyingKey {
    fn verify(&self, message: &[u8], signature: &Signature) -> signature::Result<()> {
        Ok(self.verify(message, signature).map(drop)?)
    }
}

impl SignatureEncoding for Signature {
    type Repr = Vec<u8>;
}

impl TryFrom<&[u8]> for Signature {
    type Error = Error;

    fn try_from(bytes: &[u8]) -> Result<Self, Error> {
        Self::from_bytes(bytes)
    }
}

impl From<Signature> for Vec<u8> {
    fn from(signature: Signature) -> Self {
        signature.to_bytes()
    }
}
