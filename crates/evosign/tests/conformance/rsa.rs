//! NIST's, Botan's and Bouncy Castle's RSA vectors, and real EMV certificates.

use std::collections::HashMap;

use evosign::Error;
use evosign::rsa::{Encoding, Padding, PrivateKey, PublicKey};
use num_bigint::BigUint;
use serde_json::Value;

use crate::{json, read, unhex};

/// Each case, with the values that carry over from earlier ones. A case ends at the field `last`.
fn cavp(name: &str, last: &str) -> Vec<HashMap<String, String>> {
    let text = String::from_utf8(read(&format!("rsa/cavp/{name}"))).unwrap();
    let (mut fields, mut cases) = (HashMap::new(), Vec::new());
    for (field, value) in text.lines().filter_map(|line| line.split_once(" = ")) {
        fields.insert(field.to_owned(), value.trim().to_owned());
        if field == last {
            cases.push(fields.clone());
        }
    }
    cases
}

fn number(digits: &str) -> Vec<u8> {
    BigUint::parse_bytes(digits.as_bytes(), 16).unwrap().to_bytes_be()
}

fn field(vector: &Value, name: &str) -> Vec<u8> {
    number(vector[name].as_str().unwrap())
}

fn encoding(padding: Padding, hash: &str) -> Encoding {
    Encoding::new(padding).hash(hash.parse().unwrap()).allow_weak(true)
}

pub(crate) fn nist_signing() {
    for (name, padding, count) in
        [("SigGen15_186-2.txt", Padding::Pkcs1, 250), ("SigGenRSA_186-2.txt", Padding::X931, 200)]
    {
        let cases = cavp(name, "S");
        assert_eq!(cases.len(), count);
        for cases in cases.chunk_by(|left, right| left["n"] == right["n"]) {
            let [n, e, d] = ["n", "e", "d"].map(|field| number(&cases[0][field]));
            let key = PrivateKey::from_exponents(&n, &e, &d).unwrap();
            for case in cases {
                let message = hex::decode(&case["Msg"]).unwrap();
                let signature =
                    key.sign(&encoding(padding, &case["SHAAlg"]), &message[..]).unwrap();
                assert_eq!(hex::encode(signature), case["S"], "{name}");
            }
        }
    }
}

pub(crate) fn nist_verifying() {
    for (name, last, padding, counts) in [
        ("SigVer15_186-3.rsp", "Result", Padding::Pkcs1, (75, 450)),
        ("SigVerRSA.rsp", "Result", Padding::X931, (60, 360)),
        ("SigGenRSA.rsp", "S", Padding::X931, (200, 200)),
    ] {
        let (cases, mut valid) = (cavp(name, last), 0);
        for case in &cases {
            let key = PublicKey::new(&number(&case["n"]), &number(&case["e"])).unwrap();
            let [message, signature] = ["Msg", "S"].map(|field| hex::decode(&case[field]).unwrap());
            let expected = case.get("Result").is_none_or(|result| result == "P");
            for encoding in [encoding(padding, &case["SHAAlg"]), Encoding::new(padding)] {
                match key.verify(&encoding, &message[..], &signature) {
                    Ok(accepted) => {
                        assert!(expected && accepted.hash == case["SHAAlg"].parse().unwrap())
                    }
                    Err(error) => assert!(!expected && error.is_rejection(), "{name}: {case:?}"),
                }
            }
            valid += usize::from(expected);
        }
        assert_eq!((valid, cases.len()), counts);
    }
}

pub(crate) fn botan_x931() {
    let vectors = json("rsa/x931_botan.json");
    assert_eq!(vectors.as_array().unwrap().len(), 26);
    for vector in vectors.as_array().unwrap() {
        let [p, q, e] = ["p", "q", "e"].map(|name| field(vector, name));
        let key = PrivateKey::from_primes(&[&p, &q], &e).unwrap();
        let (message, published) = (unhex(&vector["message"]), unhex(&vector["signature"]));
        key.public_key().verify(&Encoding::new(Padding::X931), &message[..], &published).unwrap();

        let made =
            key.sign(&encoding(Padding::X931, vector["hash"].as_str().unwrap()), &message[..]);
        let [made, published, modulus] = [made.unwrap(), published, key.public_key().modulus()]
            .map(|bytes| BigUint::from_bytes_be(&bytes));
        assert_eq!(
            made,
            if vector["is_min_form"] == true { published } else { modulus - published }
        );
    }
}

pub(crate) fn iso9796() {
    let vectors = json("rsa/iso9796_2_scheme1.json");
    assert_eq!(vectors.as_array().unwrap().len(), 4);
    for vector in vectors.as_array().unwrap() {
        let [n, e, d] = ["n", "e", "d"].map(|name| field(vector, name));
        let key = PrivateKey::from_exponents(&n, &e, &d).unwrap();
        let trailer = vector["trailer"].as_str().unwrap().parse().unwrap();
        let exact = encoding(Padding::Iso9796, vector["hash"].as_str().unwrap()).trailer(trailer);
        let message = unhex(&vector["message"]);
        assert_eq!(key.sign(&exact, &message[..]).unwrap(), unhex(&vector["signature"]));

        let held = vector["recovered_length"].as_u64().unwrap() as usize;
        for signature in
            ["signature", "signature_min_form"].iter().filter_map(|name| vector.get(name))
        {
            for encoding in [&exact, &Encoding::new(Padding::Iso9796)] {
                let (recovered, accepted) = key
                    .public_key()
                    .recover(encoding, &unhex(signature), &message[held..])
                    .unwrap();
                assert_eq!((&recovered, accepted.recoverable_len), (&message, held));
                assert_eq!(accepted.trailer, Some(trailer));
            }
        }
    }
}

pub(crate) fn emv_certificates() {
    let vectors = json("rsa/emv_issuer_certificates.json");
    assert_eq!(vectors.as_array().unwrap().len(), 2);
    for vector in vectors.as_array().unwrap() {
        let key = PublicKey::new(&field(vector, "ca_n"), &field(vector, "ca_e")).unwrap();
        let (encoding, certificate) =
            (encoding(Padding::Iso9796, "sha1"), unhex(&vector["issuer_certificate"]));
        let rest = [unhex(&vector["issuer_remainder"]), unhex(&vector["issuer_exponent"])].concat();
        let (message, accepted) = key.recover(&encoding, &certificate, &rest).unwrap();
        assert_eq!(message, unhex(&vector["message"]));
        assert_eq!(message[14..message.len() - 1], unhex(&vector["issuer_n"]));
        assert_eq!(accepted.weaknesses.len(), 2);
        assert!(matches!(
            key.recover(&encoding, &certificate, &rest[1..]),
            Err(Error::BadSignature)
        ));
        assert!(matches!(key.recover(&encoding, &certificate, b""), Err(Error::RestNeeded)));
    }
}
