//! ML-DSA (FIPS 204): pure, hedged, with an empty context. The seed is the standard's ξ.

use aws_lc_rs::signature::{
    self as aws, KeyPair, ParsedPublicKey, PqdsaKeyPair, PqdsaSigningAlgorithm,
    PqdsaVerificationAlgorithm,
};
use evosign_sys::Secret;

use super::AwsLcVerifier;
use crate::plugin::{BaseKey, BaseScheme, BaseVerifier};
use crate::{Error, Result};

pub(super) const ML_DSA_44: MlDsa =
    MlDsa { signing: &aws::ML_DSA_44_SIGNING, verifying: &aws::ML_DSA_44, stack_usage: 128 << 10 };
pub(super) const ML_DSA_65: MlDsa =
    MlDsa { signing: &aws::ML_DSA_65_SIGNING, verifying: &aws::ML_DSA_65, stack_usage: 128 << 10 };
pub(super) const ML_DSA_87: MlDsa =
    MlDsa { signing: &aws::ML_DSA_87_SIGNING, verifying: &aws::ML_DSA_87, stack_usage: 256 << 10 };

pub(super) struct MlDsa {
    signing: &'static PqdsaSigningAlgorithm,
    verifying: &'static PqdsaVerificationAlgorithm,
    stack_usage: usize,
}

impl BaseScheme for MlDsa {
    fn public_key_len(&self) -> usize {
        self.signing.public_key_len()
    }

    fn signature_len(&self) -> usize {
        self.signing.signature_len()
    }

    fn stack_usage(&self) -> usize {
        self.stack_usage
    }

    fn security_bits(&self) -> u32 {
        128
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        let pair = PqdsaKeyPair::from_seed(self.signing, seed).map_err(Error::base)?;
        Ok(Box::new(Key { seed: Secret::copy_of(seed), pair }))
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        Box::new(AwsLcVerifier(ParsedPublicKey::new(self.verifying, public_key).ok()))
    }
}

struct Key {
    seed: Secret,
    pair: PqdsaKeyPair,
}

impl BaseKey for Key {
    fn public_key(&self) -> &[u8] {
        self.pair.public_key().as_ref()
    }

    fn expose_secret(&self) -> &[u8] {
        self.seed.expose()
    }

    fn sign(&self, message: &[u8], signature: &mut [u8]) -> Result<()> {
        self.pair.sign(message, signature).map(drop).map_err(Error::base)
    }
}
