//! AWS-LC's Ed25519, called directly so that the key stays in locked memory.
//!
//! Invariant: the public half of a key pair is always derived from its seed. Signing with any
//! other would reveal the key.

use crate::Secret;

/// A seed and its public key.
#[derive(Debug)]
pub struct KeyPair(Secret);

impl KeyPair {
    /// Derives the key pair of an RFC 8032 seed.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let mut pair = Secret::zeroed(64);
        let mut public = [0; 32];
        // SAFETY: the buffers have the 32, 64 and 32 bytes that the function requires.
        unsafe {
            aws_lc_sys::ED25519_keypair_from_seed(
                public.as_mut_ptr(),
                pair.expose_mut().as_mut_ptr(),
                seed.as_ptr(),
            );
        }
        Self(pair)
    }

    /// The 32-byte seed.
    pub fn expose_seed(&self) -> &[u8] {
        &self.0.expose()[..32]
    }

    /// The 32-byte public key.
    pub fn public_key(&self) -> &[u8] {
        &self.0.expose()[32..]
    }

    /// Signs `message`, or returns `None` if AWS-LC reports a failure.
    pub fn sign(&self, message: &[u8]) -> Option<[u8; 64]> {
        let mut signature = [0; 64];
        // SAFETY: the signature and the key have 64 bytes, and the message has the length given.
        let status = unsafe {
            aws_lc_sys::ED25519_sign(
                signature.as_mut_ptr(),
                message.as_ptr(),
                message.len(),
                self.0.expose().as_ptr(),
            )
        };
        (status == 1).then_some(signature)
    }
}

/// Checks the cofactorless equation. Accepts points of small order: the caller rules them out.
pub fn equation_holds(public_key: &[u8; 32], message: &[u8], signature: &[u8; 64]) -> bool {
    // SAFETY: the arrays have the sizes that the function requires, and it only reads them.
    let status = unsafe {
        aws_lc_sys::ED25519_verify(
            message.as_ptr(),
            message.len(),
            signature.as_ptr(),
            public_key.as_ptr(),
        )
    };
    status == 1
}
