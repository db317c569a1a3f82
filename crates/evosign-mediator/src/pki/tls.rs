//! Teaches rustls to check the certificates of our CA, with its theft applied.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use evosign::{Fingerprint, Signature, TrustedKey, VerifyingKey, x509};
use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm};

use super::Anchor;
use crate::ends::Ends;
use crate::{Error, Result};

type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

/// rustls wants the content of the identifier's SEQUENCE, without its tag and length.
const IDENTIFIER: AlgorithmIdentifier =
    AlgorithmIdentifier::from_slice(x509::ALGORITHM_IDENTIFIER.split_at(2).1);

/// Accepts what one CA's key has signed in time, and nothing else.
#[derive(Debug)]
struct SignedByCa {
    key: TrustedKey,
    ends: Ends,
}

impl Anchor {
    /// The cryptography for TLS under this CA. The peers' own keys are Ed25519 under either kind.
    pub(crate) fn tls_provider(&self) -> Arc<CryptoProvider> {
        let mut provider = rustls::crypto::aws_lc_rs::default_provider();
        if let Some(key) = self.certificate.evolving_key() {
            provider.signature_verification_algorithms.all = algorithms_for(key, self.ends);
        }
        Arc::new(provider)
    }

    pub(crate) fn tls_roots(&self) -> Result<RootCertStore> {
        let mut roots = RootCertStore::empty();
        roots.add(self.certificate.der[..].into()).map_err(Error::unusable)?;
        Ok(roots)
    }
}

/// rustls needs its algorithms to live for ever, so each is made once and then shared.
fn algorithms_for(key: &VerifyingKey, ends: Ends) -> Algorithms {
    static MADE: LazyLock<Mutex<HashMap<(Fingerprint, Ends), Algorithms>>> =
        LazyLock::new(Mutex::default);
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    made.entry((key.fingerprint(), ends)).or_insert_with(|| {
        let algorithm: &'static dyn SignatureVerificationAlgorithm =
            Box::leak(Box::new(SignedByCa { key: TrustedKey::new(key.clone()), ends }));
        vec![algorithm].leak()
    })
}

impl SignatureVerificationAlgorithm for SignedByCa {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        if public_key != self.key.key().to_bytes() {
            return Err(InvalidSignature);
        }
        let signature = Signature::from_bytes(signature).map_err(|_| InvalidSignature)?;
        let verified =
            x509::verify(&self.key, message, &signature).map_err(|_| InvalidSignature)?;
        self.ends.check("the CA signed", verified.period()).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        IDENTIFIER
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        IDENTIFIER
    }
}
