//! Verifying through `TrustedKeys`, which applies thefts, and the kinds of its errors.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::file::{FileSignature, HashAlgorithm, Hasher, Statement};
use evosign::log::LineProof;
use evosign::sas::SasSignature;
use evosign::{ErrorKind, Registry, SigningKey, TrustedKeys, cardano};

use crate::seeded;

fn trusting(lines: &[(&SigningKey, &str)]) -> TrustedKeys {
    let lines = lines.iter().map(|(key, rest)| format!("{} {rest}\n", key.verifying_key()));
    TrustedKeys::parse(lines.collect::<String>().as_bytes(), &Registry::new()).unwrap()
}

#[test]
fn a_theft_applies_to_messages_and_files() {
    let (mut key, other) = (seeded("isum(2, ed25519)", 1), seeded("isum(2, ed25519)", 2));
    let keys = trusting(&[(&other, "other"), (&key, "shop stolen-at=1")]);
    let digest = Hasher::new(HashAlgorithm::Blake3).digest();
    let sign = |key: &SigningKey| {
        let statement = Statement::new(digest, "empty", "").unwrap();
        (key.sign(b"pay").unwrap(), FileSignature::sign(key, statement).unwrap())
    };

    let (message, file) = sign(&key);
    assert_eq!(keys.verify(b"pay", &message).unwrap().signer().name(), Some("shop"));
    assert_eq!(keys.verify_file(&file, &digest).unwrap().content().name(), b"empty");
    assert_eq!(keys.verify(b"pay more", &message).unwrap_err().kind(), ErrorKind::BadSignature);
    let unknown = trusting(&[(&other, "")]).verify_file(&file, &digest).map(drop);
    assert_eq!(unknown.unwrap_err().kind(), ErrorKind::OtherKey);

    key.evolve().unwrap();
    let (message, file) = sign(&key);
    assert_eq!(keys.verify(b"pay", &message).unwrap_err().kind(), ErrorKind::Stolen);
    assert_eq!(keys.verify_file(&file, &digest).unwrap_err().kind(), ErrorKind::Stolen);
}

#[test]
fn a_theft_applies_to_cardano_signatures() {
    let (mut key, native) = (seeded("cardano(2)", 1), seeded("ed25519", 2));
    let keys = trusting(&[(&native, ""), (&key, "stolen-at=1")]);
    let early = cardano::sign(&key, b"header").unwrap();
    key.evolve().unwrap();
    let late = cardano::sign(&key, b"header").unwrap();
    assert_eq!(keys.verify_kes(0, b"header", &early).unwrap().period(), 0);
    assert_eq!(keys.verify_kes(1, b"header", &late).unwrap_err().kind(), ErrorKind::Stolen);
    assert_eq!(keys.verify_kes(0, b"header", &late).unwrap_err().kind(), ErrorKind::BadSignature);
    let unsuited = trusting(&[(&native, "")]).verify_kes(0, b"header", &early).map(drop);
    assert_eq!(unsuited.unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_newer_signature_is_not_checked_and_a_damaged_one_is_rejected() {
    type Parse = fn(&[u8]) -> evosign::Result<()>;
    let parsers: [(&str, Parse); 3] = [
        ("SIGNATURE", |file| FileSignature::parse(file).map(drop)),
        ("LOG PROOF", |file| LineProof::parse(file).map(drop)),
        ("SAS SIGNATURE", |file| SasSignature::parse(file).map(drop)),
    ];
    for (label, parse) in parsers {
        let kind = |bytes: &[u8]| {
            let body = STANDARD.encode(bytes);
            let text =
                format!("-----BEGIN EVOSIGN {label}-----\n{body}\n-----END EVOSIGN {label}-----");
            parse(text.as_bytes()).unwrap_err().kind()
        };
        assert_eq!(kind(&[99, 0, 0]), ErrorKind::Unsupported, "{label}");
        assert_eq!(kind(&[1, 0, 0]), ErrorKind::MalformedSignature, "{label}");
        assert_eq!(parse(b"junk").unwrap_err().kind(), ErrorKind::MalformedSignature, "{label}");
    }
}

#[test]
fn a_theft_in_a_file_cannot_move_with_the_clock() {
    let schedule =
        evosign::Schedule::new(evosign::Timestamp::now(), std::time::Duration::from_secs(60));
    let options = evosign::KeyOptions::new().schedule(schedule.unwrap());
    let key = crate::seeded_with("isum(2, ed25519)", 1, &options);
    let file = format!("{} stolen-at=now", key.verifying_key());
    let error = TrustedKeys::parse(file.as_bytes(), &Registry::new()).unwrap_err();
    for words in ["would move on each time the file is read", "write a period, or a time"] {
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn junk_in_place_of_any_signature_is_a_malformed_signature() {
    let errors = [
        evosign::Signature::from_bytes(&[1]).map(drop),
        evosign::file::FileSignature::parse(b"junk").map(drop),
        evosign::log::LineProof::parse(b"junk").map(drop),
        evosign::sas::SasSignature::parse(b"junk").map(drop),
    ];
    for error in errors {
        assert_eq!(error.unwrap_err().kind(), ErrorKind::MalformedSignature);
    }
}
