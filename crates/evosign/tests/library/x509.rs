//! Keys and signatures in X.509.

use evosign::file::KeyPair;
use evosign::store::{Access, KeyFile};
use evosign::x509::{self, Document, DocumentKind};
use evosign::{ErrorKind, KeyOptions, Registry, Schedule, Theft, Timestamp, TrustedKey};

use crate::{seeded, seeded_with};

/// The first fields of a certificate with the serial number 0x80.
const CERTIFICATE: &[u8] = b"\x30\x0d\xa0\x03\x02\x01\x02\x02\x02\x00\x80\x30\x00\x30\x00";
const CRL: &[u8] = b"\x30\x09\x02\x01\x01\x30\x00\x30\x00\x17\x00";

#[test]
fn the_two_forms_of_the_identifier_agree() {
    let oid = der::asn1::ObjectIdentifier::new(x509::ALGORITHM).unwrap();
    assert_eq!(der::Encode::to_der(&vec![oid]).unwrap(), x509::ALGORITHM_IDENTIFIER);
}

#[test]
fn each_signature_takes_a_period_and_a_line_of_the_journal() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ca.key");
    let mut pair = KeyPair::create(&path, seeded("isum(2, ed25519)", 1), &Access::new()).unwrap();
    let mut ca = TrustedKey::new(pair.key().verifying_key().clone());
    ca.record_theft(Theft::Period(2)).unwrap();

    for (signed, period) in [CERTIFICATE, CRL, b"anything"].into_iter().zip(0..) {
        let signature = x509::sign(&mut pair, signed).unwrap();
        assert_eq!(KeyFile::inspect(&path, &Registry::new()).unwrap().period, period + 1);
        let verdict = x509::verify(&ca, signed, &signature);
        let expected = if period < 2 { Ok(period) } else { Err(ErrorKind::Stolen) };
        assert_eq!(verdict.map(|it| it.period()).map_err(|it| it.kind()), expected);
    }
    let journal = std::fs::read_to_string(folder.path().join("ca.journal")).unwrap();
    let names: Vec<_> = journal.lines().map(|line| line.split('\t').nth(2).unwrap()).collect();
    assert_eq!(names, ["x509/certificate 80", "x509/crl", "x509/other"]);
}

#[test]
fn no_signature_passes_for_one_of_another_purpose() {
    let mut pair = KeyPair::in_memory(seeded("isum(2, ed25519)", 1));
    let ca = TrustedKey::new(pair.key().verifying_key().clone());
    let of_message = pair.key().sign(CRL).unwrap();
    assert_eq!(x509::verify(&ca, CRL, &of_message).unwrap_err().kind(), ErrorKind::BadSignature);
    let of_crl = x509::sign(&mut pair, CRL).unwrap();
    assert!(ca.key().verify(CRL, &of_crl).is_err());
    assert!(x509::verify(&ca, CERTIFICATE, &of_crl).is_err());
}

#[test]
fn no_signature_is_longer_than_the_largest() {
    for expression in [
        "ed25519",
        "mmm(4, ed25519)",
        "mmm(2, isum(1, ecdsa-p384))",
        "bmtree(3, ed25519)",
        "sum(ml-dsa-44, isum(2, ed25519))",
        "product(bmtree(1, ecdsa-p256), mmm(2, ml-dsa-44))",
    ] {
        let mut key = seeded(expression, 2);
        let largest = x509::largest_signature(key.verifying_key().scheme());
        while !key.is_used_up() {
            assert!(key.sign(CRL).unwrap().to_bytes().len() <= largest, "{expression}");
            key.evolve().unwrap();
        }
    }
}

#[test]
fn only_counter_keys_are_taken() {
    let daily = Schedule::new(Timestamp::UNIX_EPOCH, std::time::Duration::from_secs(86_400));
    let scheduled = seeded_with("isum(2, ed25519)", 1, &KeyOptions::new().schedule(daily.unwrap()));
    for key in [scheduled, seeded("cardano(2)", 1)] {
        let error = x509::public_key_info(key.verifying_key()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(x509::sign(&mut KeyPair::in_memory(key), CRL).is_err());
    }
}

#[test]
fn keys_and_documents_have_one_encoding() {
    let mut pair = KeyPair::in_memory(seeded("isum(1, ed25519)", 1));
    let key = pair.key().verifying_key().clone();
    let info = x509::public_key_info(&key).unwrap();
    assert_eq!(x509::parse_public_key_info(&info, &Registry::new()).unwrap(), Some(key));
    let signature = x509::sign(&mut pair, CRL).unwrap();
    let whole = Document { to_be_signed: CRL.to_vec(), signature }.to_der().unwrap();
    assert_eq!(Document::parse(&whole).unwrap().unwrap().kind(), DocumentKind::Crl);

    for variant in other_encodings(&info) {
        assert!(!matches!(x509::parse_public_key_info(&variant, &Registry::new()), Ok(Some(_))));
    }
    for variant in other_encodings(&whole) {
        assert!(!matches!(Document::parse(&variant), Ok(Some(_))));
    }
}

/// With a byte after it, with a longer length, with NULL as parameters, and with an unused bit.
fn other_encodings(der: &[u8]) -> [Vec<u8>; 4] {
    let identifier = x509::ALGORITHM_IDENTIFIER;
    let sequence = |content: &[u8]| {
        der::Encode::to_der(&der::Any::new(der::Tag::Sequence, content).unwrap()).unwrap()
    };
    let content = <der::AnyRef as der::Decode>::from_der(der).unwrap().value();
    let at = content.windows(identifier.len()).position(|it| it == identifier).unwrap();
    let (before, bits) = (&content[..at], &content[at + identifier.len()..]);
    let with_null = sequence(&[&identifier[2..], b"\x05\x00"].concat());
    let mut unused_bit = bits.to_vec();
    unused_bit[if bits[1] < 0x80 { 2 } else { 2 + usize::from(bits[1] & 0x7f) }] = 1;
    [
        [der, b"\0"].concat(),
        [b"\x30\x84", &(content.len() as u32).to_be_bytes()[..], content].concat(),
        sequence(&[before, &with_null, bits].concat()),
        sequence(&[before, identifier, &unused_bit].concat()),
    ]
}
