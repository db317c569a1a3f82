//! Keys, names, levels and certificates at the edge of what is accepted.

use ed25519_dalek::Signer;
use evosign::cardano::OperationalCertificate;
use evosign::log::Checkpoint;
use evosign::rsa::{Encoding, HashBits, KeySpec, Padding, PublicKey};
use evosign::{Error, Registry, Signature, TrustedKey, TrustedKeys, hazmat};
use num_bigint::BigUint;
use sha2::{Digest, Sha256};

use crate::seeded;

#[test]
fn what_may_be_a_theft_or_a_key_never_passes_for_a_name() {
    let mut key = TrustedKey::new(seeded("ed25519", 1).verifying_key().clone());
    for name in ["lost-at=0", "wasstolen at 0", "laptop stoeln at 0", "evosign-pub:cut"] {
        let line = format!("{key} {name}");
        assert!(TrustedKeys::parse(line.as_bytes(), &Registry::new()).is_err(), "{name}");
    }
    let with_nul: Vec<_> =
        format!("{key}\n# s\0t\0").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(TrustedKeys::parse(&with_nul, &Registry::new()).is_err());
    for name in ["a # b", "two\nlines", ""] {
        assert!(key.set_name(name).is_err(), "{name}");
    }
}

#[test]
fn a_partial_check_covers_the_first_level_and_the_length() {
    let key = seeded("effs(16, 4, 512)", 1);
    let (public, signature) = (key.verifying_key(), key.sign(b"m").unwrap());
    assert_eq!(public.verify_to_level(b"m", &signature, 0).unwrap().level(), 1);
    assert!(public.verify_to_level(b"other", &signature, 0).is_err());

    let (bytes, leaf_len) = (signature.to_bytes(), 8 + 7 * 64);
    let front = &bytes[..bytes.len() - leaf_len - 4];
    let emptied = Signature::from_bytes(&[front, &[0; 4]].concat()).unwrap();
    assert!(public.verify_to_level(b"m", &emptied, 1).is_err());
}

#[test]
fn a_leading_zero_makes_no_second_signature() {
    let key = seeded("rabin-512", 1);
    let bytes = key.sign(b"m").unwrap().to_bytes();
    let (front, root) = bytes.split_at(bytes.len() - 4 - 64);
    let longer = Signature::from_bytes(&[front, &[0, 0, 0, 65, 0], &root[4..]].concat()).unwrap();
    assert!(key.verifying_key().verify(b"m", &longer).is_err());
}

#[test]
fn levels_that_a_scheme_does_not_have_mean_all_of_it() {
    for (expression, first, last) in [
        ("effs(16, 4, 512)", 3, 2),
        ("effs(16, 4, 512)", 2, 5),
        ("effs(16, 4, 512, no-levels)", 2, 2),
    ] {
        let scheme = hazmat::base_scheme(expression).unwrap();
        let (key, mut signature) =
            (scheme.generate(&[1; 32]).unwrap(), vec![0; scheme.signature_len()]);
        key.sign(b"m", &mut signature).unwrap();
        let verifier = scheme.verifier(key.public_key());
        let passes = |message| verifier.verify_levels(0, message, &signature, first..=last).is_ok();
        assert!(passes(b"m") && !passes(b"x"), "{expression}: {first} to {last}");
    }
}

#[test]
fn an_operational_certificate_has_one_shape() {
    let cold = ed25519_dalek::SigningKey::from_bytes(&[1; 32]);
    let (kes_key, cold_key) = (hex::encode([0; 32]), hex::encode(cold.verifying_key()));
    let signature = hex::encode(cold.sign(&[0; 48]).to_bytes());
    for (arrays, rest, passes) in
        [("8284", "", true), ("8384", "", false), ("8285", "", false), ("8284", "00", false)]
    {
        let cbor = format!("{arrays}5820{kes_key}00005840{signature}5820{cold_key}{rest}");
        let file = format!(r#"{{"type": "NodeOperationalCertificate", "cborHex": "{cbor}"}}"#);
        assert_eq!(OperationalCertificate::parse(file.as_bytes()).is_ok(), passes, "{cbor}");
    }
}

#[test]
fn a_checkpoint_of_a_later_format_is_not_guessed_at() {
    let text = include_str!("../fixtures/v1/log/checkpoint.txt").replace("point 1", "point 2");
    assert!(matches!(Checkpoint::parse_all(text.as_bytes()), Err(Error::NewerFormat { .. })));
}

#[test]
fn an_rsa_key_needs_a_sound_size_and_exponent_and_equals_only_itself() {
    let (modulus, key) = ([0xff; 64], PublicKey::new);
    for (modulus, exponent) in [
        (&modulus[..], &[1][..]),
        (&modulus, &[4]),
        (&modulus, &modulus),
        (&modulus[1..], &[3]),
        (&[0xff; 2049], &[3]),
    ] {
        assert!(key(modulus, exponent).is_err(), "{} bytes, {exponent:?}", modulus.len());
    }
    for other in [key(&modulus, &[5]), key(&[0xfd; 64], &[3])] {
        assert_ne!(key(&modulus, &[3]).unwrap(), other.unwrap());
    }
}

#[test]
fn an_rsa_signature_must_be_what_the_verifier_asks_for() {
    let spec = KeySpec::new(1024).allow_weak(true);
    let key = hazmat::rsa_key_from_seed(&spec, &[1; 32]).unwrap();
    let (public, pkcs1) = (key.public_key(), Encoding::new(Padding::Pkcs1).allow_weak(true));
    let signature = key.sign(&pkcs1, &b"m"[..]).unwrap();
    for (bits, passes) in [(256, true), (512, false)] {
        let asked = pkcs1.clone().hash_bits(HashBits::Exactly(bits));
        assert_eq!(public.verify(&asked, &b"m"[..], &signature).is_ok(), passes);
    }
    assert!(public.recover(&pkcs1, &signature, b"m").is_err());
}

#[test]
fn the_byte_above_a_short_representative_must_be_zero() {
    // The product of these Mersenne primes starts with `3F`, which leaves no room for X9.31's `6B`.
    let [p, q] = [607u32, 127].map(|bits| (BigUint::from(1u8) << bits) - 1u8);
    let (n, e) = (&p * &q, BigUint::from(65537u32));
    let d = e.modinv(&((&p - 1u8) * (&q - 1u8))).unwrap();
    let public = PublicKey::new(&n.to_bytes_be(), &e.to_bytes_be()).unwrap();
    for (top, passes) in [(0, true), (1, false)] {
        let padded = [&[top, 0x6b][..], &[0xbb; 55], &[0xba], &Sha256::digest(b"m"), &[0x34, 0xcc]];
        let mut root = BigUint::from_bytes_be(&padded.concat()).modpow(&d, &n).to_bytes_le();
        root.resize(92, 0);
        root.reverse();
        assert_eq!(public.verify(&Encoding::new(Padding::X931), &b"m"[..], &root).is_ok(), passes);
    }
}
