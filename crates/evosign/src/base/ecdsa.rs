//! ECDSA on P-256 with SHA-256 and on P-384 with SHA-384, with keys from C2SP det-keygen.
//!
//! Public keys are uncompressed points. Signatures are `r ‖ s` with the smaller of the two
//! possible `s`, so that nobody can turn one valid signature into another.

use std::sync::Arc;

use aws_lc_rs::hmac;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{
    self as aws, EcdsaKeyPair, EcdsaSigningAlgorithm, EcdsaVerificationAlgorithm, KeyPair,
    ParsedPublicKey,
};
use evosign_sys::Secret;
use evosign_sys::big::{Curve, Modulus, Nat};

use super::{AwsLcVerifier, accept_if, rfc6979};
use crate::hmac_drbg::HmacDrbg;
use crate::plugin::{BaseKey, BaseScheme, BaseVerifier};
use crate::scheme::expression::{Argument, invalid};
use crate::{Error, Result};

pub(super) const P256: Ecdsa = Ecdsa {
    label: b"det ECDSA key gen P-256",
    order: b"\xff\xff\xff\xff\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff\
             \xbc\xe6\xfa\xad\xa7\x17\x9e\x84\xf3\xb9\xca\xc2\xfc\x63\x25\x51",
    draws: 2,
    curve: Curve::P256,
    repeatable: false,
    signing: &aws::ECDSA_P256_SHA256_FIXED_SIGNING,
    verifying: &aws::ECDSA_P256_SHA256_FIXED,
};

pub(super) const P384: Ecdsa = Ecdsa {
    label: b"det ECDSA key gen P-384",
    order: b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\
             \xff\xff\xff\xff\xff\xff\xff\xff\xc7\x63\x4d\x81\xf4\x37\x2d\xdf\
             \x58\x1a\x0d\xb2\x48\xb0\xa7\x7a\xec\xec\x19\x6a\xcc\xc5\x29\x73",
    draws: 1,
    curve: Curve::P384,
    repeatable: false,
    signing: &aws::ECDSA_P384_SHA384_FIXED_SIGNING,
    verifying: &aws::ECDSA_P384_SHA384_FIXED,
};

const UNCOMPRESSED: u8 = 4;

#[derive(Clone, Copy)]
pub(super) struct Ecdsa {
    label: &'static [u8],
    order: &'static [u8],
    /// How often det-keygen draws before it gives up.
    draws: usize,
    pub(super) curve: Curve,
    /// Nonces come from RFC 6979, not from the system.
    repeatable: bool,
    signing: &'static EcdsaSigningAlgorithm,
    verifying: &'static EcdsaVerificationAlgorithm,
}

impl Ecdsa {
    pub(super) fn with_options(self, options: &[Argument]) -> Result<Arc<dyn BaseScheme>> {
        match options {
            [] => Ok(Arc::new(self)),
            [only] if matches!(only.call(), Some(("rfc6979", []))) => {
                Ok(Arc::new(Self { repeatable: true, ..self }))
            }
            _ => Err(invalid("the only option of ECDSA is `rfc6979`")),
        }
    }

    pub(super) fn order(&self) -> Modulus {
        Modulus::new(&Nat::from_bytes(self.order)).expect("a prime is odd")
    }

    fn sign_repeatably(&self, scalar: &[u8], message: &[u8]) -> Vec<u8> {
        let hash = match self.curve {
            Curve::P256 => hmac::HMAC_SHA256,
            Curve::P384 => hmac::HMAC_SHA384,
        };
        let commit = |nonce: &Nat| self.curve.generator_multiple_x(nonce);
        rfc6979::sign(&self.order(), hash, scalar, message, commit)
    }

    /// AWS-LC derives the public point, and refuses a scalar of zero or beyond the order.
    fn key_from(&self, scalar: Secret) -> Result<Box<dyn BaseKey>> {
        // An RFC 5915 ECPrivateKey with neither of its optional fields.
        let len = self.order.len() as u8;
        let mut der = Secret::copy_of(&[0x30, len + 5, 0x02, 0x01, 0x01, 0x04, len]);
        der.extend(scalar.expose());
        let pair =
            EcdsaKeyPair::from_private_key_der(self.signing, der.expose()).map_err(Error::base)?;
        Ok(Box::new(Key { curve: *self, scalar, pair }))
    }

    /// Writes `order - value` to `out`, and returns whether `value` exceeds the order. Takes the
    /// same time for every value.
    fn negate(&self, value: &[u8], out: &mut [u8]) -> bool {
        let mut borrow = 0;
        for ((out, order), value) in out.iter_mut().zip(self.order).zip(value).rev() {
            let difference = i16::from(*order) - i16::from(*value) + borrow;
            (*out, borrow) = (difference as u8, difference >> 8);
        }
        borrow != 0
    }

    /// The smaller of `s` and `order - s`.
    fn low_s(&self, s: &[u8]) -> Vec<u8> {
        let mut negated = vec![0; s.len()];
        self.negate(s, &mut negated);
        negated.min(s.to_vec())
    }
}

impl BaseScheme for Ecdsa {
    fn public_key_len(&self) -> usize {
        1 + 2 * self.order.len()
    }

    fn signature_len(&self) -> usize {
        2 * self.order.len()
    }

    fn stack_usage(&self) -> usize {
        32 << 10
    }

    fn security_bits(&self) -> u32 {
        128
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        let mut generator = HmacDrbg::for_key(seed, self.label)?;
        let mut scalar = Secret::zeroed(self.order.len());
        for _ in 0..self.draws {
            generator.draw(scalar.expose_mut());
            let mut room = [0; 48];
            let above_order = self.negate(scalar.expose(), &mut room);
            if !above_order && room != [0; 48] {
                break;
            }
        }
        self.key_from(scalar)
    }

    fn restore(&self, secret: &[u8], _period: u64) -> Result<Box<dyn BaseKey>> {
        if secret.len() != self.order.len() {
            return Err(Error::base("an ECDSA scalar has the wrong length"));
        }
        self.key_from(Secret::copy_of(secret))
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        let parsed = ParsedPublicKey::new(self.verifying, public_key).ok();
        let key = AwsLcVerifier(parsed.filter(|_| public_key.first() == Some(&UNCOMPRESSED)));
        Box::new(Verifier { curve: *self, key })
    }
}

struct Key {
    curve: Ecdsa,
    scalar: Secret,
    pair: EcdsaKeyPair,
}

impl BaseKey for Key {
    fn public_key(&self) -> &[u8] {
        self.pair.public_key().as_ref()
    }

    fn expose_secret(&self) -> &[u8] {
        self.scalar.expose()
    }

    fn sign(&self, message: &[u8], signature: &mut [u8]) -> Result<()> {
        if self.curve.repeatable {
            signature.copy_from_slice(&self.curve.sign_repeatably(self.scalar.expose(), message));
        } else {
            let made = self.pair.sign(&SystemRandom::new(), message).map_err(Error::base)?;
            signature.copy_from_slice(made.as_ref());
        }
        let s = &mut signature[self.curve.order.len()..];
        s.copy_from_slice(&self.curve.low_s(s));
        Ok(())
    }
}

struct Verifier {
    curve: Ecdsa,
    key: AwsLcVerifier,
}

impl BaseVerifier for Verifier {
    fn verify(&self, period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        let s = &signature[signature.len() / 2..];
        accept_if((self.curve.low_s(s) == s) & self.key.verify(period, message, signature).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_twin_of_a_signature_is_rejected() {
        for curve in [P256, P384] {
            let key = curve.generate(&[7; 32]).unwrap();
            let plain = ParsedPublicKey::new(curve.verifying, key.public_key()).unwrap();
            let verifier = curve.verifier(key.public_key());
            for message in (0..32u8).map(|n| [n]) {
                let mut signature = vec![0; curve.signature_len()];
                key.sign(&message, &mut signature).unwrap();
                verifier.verify(0, &message, &signature).unwrap();

                let s = &mut signature[curve.order.len()..];
                let low = s.to_vec();
                curve.negate(&low, s);
                plain.verify_sig(&message, &signature).unwrap();
                assert!(verifier.verify(0, &message, &signature).is_err());
            }
        }
    }
}
