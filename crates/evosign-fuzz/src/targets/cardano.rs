//! cardano-cli's envelopes, the CBOR inside them, and signatures in Cardano's layout.

use std::sync::LazyLock;

use evosign::cardano::{self, OperationalCertificate};
use evosign::hazmat::cardano::{read_signing_key, write_signing_key};
use evosign::{KeyOptions, hazmat};
use serde_json::Value;

use crate::fixtures::read;

const TYPES: [&str; 3] = [
    "KesSigningKey_ed25519_kes_2^6",
    "KesVerificationKey_ed25519_kes_2^6",
    "NodeOperationalCertificate",
];

/// The verification key, the message and its signature in period 5.
static SIGNED: LazyLock<([u8; 32], Vec<u8>, Vec<u8>)> = LazyLock::new(|| {
    let key = cardano::read_verification_key(&read("cardano.vkey")).unwrap();
    (key, read("message.txt"), read("cardano.sig"))
});

pub(super) fn check(input: &[u8]) -> bool {
    let as_cbor = TYPES.map(|kind| file(&envelope(kind, input)));
    as_cbor.contains(&true) | file(input) | signature(input)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let small = hazmat::key_from_seed(&"cardano(2)".parse().unwrap(), &[1; 32], &KeyOptions::new());
    let small = write_signing_key(&small.unwrap()).unwrap().expose().to_vec();
    let files = [small, read("cardano.skey"), read("cardano.vkey"), certificate_file()];
    let cbor = files.each_ref().map(|file| {
        let envelope: Value = serde_json::from_slice(file).unwrap();
        hex::decode(envelope["cborHex"].as_str().unwrap()).unwrap()
    });
    let signatures = [SIGNED.2.clone(), hex::encode(&SIGNED.2).into()];
    files.into_iter().chain(cbor).chain(signatures).collect()
}

pub(super) fn certificate_file() -> Vec<u8> {
    envelope(TYPES[2], &certificate())
}

fn file(file: &[u8]) -> bool {
    let key = read_signing_key(file, &KeyOptions::new());
    if let Ok(key) = &key {
        let again = read_signing_key(write_signing_key(key).unwrap().expose(), &KeyOptions::new());
        let (again, signature) = (again.unwrap(), cardano::sign(key, b"").unwrap());
        assert_eq!((again.verifying_key(), again.period()), (key.verifying_key(), key.period()));
        assert!(cardano::verify(key.verifying_key(), key.period(), b"", &signature).is_ok());
    }
    let certificate = OperationalCertificate::parse(file);
    if let Ok(certificate) = &certificate {
        let OperationalCertificate { kes_key, counter, start_period, .. } = *certificate;
        assert_eq!((kes_key, counter, start_period), (SIGNED.0, 3, 500));
    }
    key.is_ok() | certificate.is_ok() | cardano::read_verification_key(file).is_ok()
}

fn signature(file: &[u8]) -> bool {
    let ((key, message, signed), signature) = (&*SIGNED, cardano::read_signature(file));
    let is_valid = cardano::schemes_with_signature_len(signature.len()).iter().any(|scheme| {
        let key = cardano::verifying_key(scheme, *key).unwrap();
        cardano::verify(&key, 5, message, &signature).is_ok()
    });
    assert_eq!(is_valid, signature == *signed);
    is_valid
}

fn envelope(kind: &str, cbor: &[u8]) -> Vec<u8> {
    format!(r#"{{"type": "{kind}", "cborHex": "{}"}}"#, hex::encode(cbor)).into()
}

/// An operational certificate with counter 3 and start period 500.
fn certificate() -> Vec<u8> {
    let cold = hazmat::base_scheme("ed25519").unwrap().generate(&[1; 32]).unwrap();
    let (key, mut signature) = (&SIGNED.0[..], [0; 64]);
    cold.sign(&[key, &3u64.to_be_bytes(), &500u64.to_be_bytes()].concat(), &mut signature).unwrap();
    let numbers = b"\x03\x19\x01\xf4\x58\x40";
    [b"\x82\x84\x58\x20", key, numbers, &signature, b"\x58\x20", cold.public_key()].concat()
}
