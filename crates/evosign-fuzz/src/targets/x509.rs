//! Our keys and signatures in X.509.

use std::sync::LazyLock;

use evosign::file::KeyPair;
use evosign::x509::{self, Document};
use evosign::{KeyOptions, Registry, TrustedKey, hazmat};

const CRL: &[u8] = b"\x30\x09\x02\x01\x01\x30\x00\x30\x00\x17\x00";

/// A key, and the only document that it has signed.
static SIGNED: LazyLock<(TrustedKey, Vec<u8>)> = LazyLock::new(|| {
    let scheme = "mmm(3, ed25519)".parse().unwrap();
    let key = hazmat::key_from_seed(&scheme, &[9; 32], &KeyOptions::new()).unwrap();
    let public = TrustedKey::new(key.verifying_key().clone());
    let signature = x509::sign(&mut KeyPair::in_memory(key), CRL).unwrap();
    (public, Document { to_be_signed: CRL.to_vec(), signature }.to_der().unwrap())
});

pub(super) fn check(input: &[u8]) -> bool {
    let key = x509::parse_public_key_info(input, &Registry::new()).ok().flatten();
    if let Some(key) = &key {
        assert_eq!(x509::public_key_info(key).unwrap(), input);
    }
    let document = Document::parse(input).ok().flatten();
    if let Some(document) = &document {
        assert!(!document.kind().to_string().is_empty());
        let verdict = x509::verify(&SIGNED.0, &document.to_be_signed, &document.signature);
        assert_eq!(verdict.is_ok(), input == SIGNED.1);
    }
    key.is_some() || document.is_some()
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    vec![x509::public_key_info(SIGNED.0.key()).unwrap(), SIGNED.1.clone()]
}
