//! RSA key files, signatures, and the paddings inside them.

use std::sync::LazyLock;

use evosign::rsa::{
    Encoding, Exponent, Hash, HashBits, KeySpec, Padding, PrivateKey, PublicKey, Trailer,
};
use evosign::store::Passphrase;
use evosign::{Error, hazmat};
use num_bigint::BigUint;

use crate::input::{bare_and_armored, unarmored, utf16};

const PADDINGS: [Padding; 3] = [Padding::Pkcs1, Padding::X931, Padding::Iso9796];
const MESSAGE: &[u8] = b"pay 10";
const LEN: usize = 76;

/// A key, its modulus and its private exponent. The modulus is the prime 2^607 - 1, so the target
/// can turn any input into a signature that has it as its padded block.
static OPEN: LazyLock<(PrivateKey, BigUint, BigUint)> = LazyLock::new(|| {
    let modulus = (BigUint::from(1u8) << 607u32) - 1u8;
    let private = BigUint::from(65537u32).modinv(&(&modulus - 1u8)).unwrap();
    let key =
        PrivateKey::from_exponents(&modulus.to_bytes_be(), &[1, 0, 1], &private.to_bytes_be());
    (key.unwrap(), modulus, private)
});

pub(super) fn check(input: &[u8]) -> bool {
    let spelled = OPEN.0.public_key().parse_signature(input).is_ok_and(|own| signature(&own));
    let hex = str::from_utf8(input).map(|text| PublicKey::from_hex(text, &Exponent::default()));
    let is_inside = input.len() == LEN && signature(&power(input, &OPEN.2));
    spelled | is_inside | hex.is_ok_and(|key| key.is_ok()) | private_key(input) | public_key(input)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for spec in [KeySpec::new(512), KeySpec::with_primes(&[256, 256, 256])] {
        let key = hazmat::rsa_key_from_seed(&spec.allow_weak(true), &[1; 32]).unwrap();
        let (private, public) = (key.to_pem(None).unwrap(), key.public_key().to_pem());
        let (pkcs8, spki) = (unarmored(private.expose()), unarmored(public.as_bytes()));
        let signed = sequence(&[&[2, 1, 1], &[0x30, 0].repeat(4), &spki]);
        let [_, certificate] =
            bare_and_armored("CERTIFICATE", &sequence(&[&signed, &[0x30, 0, 3, 1, 0]]));
        // BER, with an indefinite length, a long one, and no zero before the modulus.
        let modulus = key.public_key().modulus();
        let head = [0x30, 0x80, 2, 0x82, 0, modulus.len().try_into().unwrap()];
        seeds.push([&head[..], &modulus, &[2, 3, 1, 0, 1, 0, 0]].concat());
        // The PKCS#1 key starts at byte 26 of PKCS#8, after the version, algorithm and two headers.
        seeds.extend([pkcs8[26..].to_vec(), pkcs8, spki, unarmored(&certificate), certificate]);
        seeds.extend([private.expose().to_vec(), utf16(public.as_bytes())]);
        seeds.push(format!("Modulus={}", hex::encode(key.public_key().modulus())).into());
        if seeds.len() < 11 {
            let encrypted = key.to_pem(Some(&Passphrase::new(b"secret").unwrap())).unwrap();
            seeds.push(unarmored(encrypted.expose()));
        }
    }
    for padding in PADDINGS {
        for hash in [Hash::Sha256, Hash::Shake128, Hash::Sha1] {
            let encoding = Encoding::new(padding).hash(hash).allow_weak(true);
            let explicit = padding == Padding::Iso9796 && hash != Hash::Sha1;
            let encoding = if explicit { encoding.trailer(Trailer::Explicit) } else { encoding };
            let signature = OPEN.0.sign(&encoding, MESSAGE).unwrap();
            seeds.push(power(&signature, &65537u32.into()));
            seeds.push(format!("SHA2-256(file)= {}\n", hex::encode(signature)).into());
        }
    }
    seeds
}

/// Asserts that a signature that verifies equals the one that signing makes, or its negation.
fn signature(signature: &[u8]) -> bool {
    let (key, modulus, _) = &*OPEN;
    let verifies = |padding| {
        let encoding = Encoding::new(padding);
        if let Ok((message, _)) = key.public_key().recover(&encoding, signature, b"") {
            assert_eq!(message, MESSAGE);
        }
        let explained = key.public_key().explain_rejection(&encoding, signature);
        assert!(explained.is_rejection());
        let Ok(how) = key.public_key().verify(&encoding, MESSAGE, signature) else { return false };
        assert!(matches!(explained, Error::BadSignature), "a valid signature: {explained}");
        let encoding = encoding.hash(how.hash).hash_bits(HashBits::Exactly(how.hash_bits));
        let mut encoding = encoding.allow_weak(true);
        if let Some(trailer) = how.trailer {
            encoding = encoding.trailer(trailer);
        }
        let [own, given] = [&key.sign(&encoding, MESSAGE).unwrap()[..], signature];
        let [own, given] = [own, given].map(BigUint::from_bytes_be);
        assert!(own == given || (padding != Padding::Pkcs1 && own + given == *modulus));
        true
    };
    PADDINGS.map(verifies).contains(&true)
}

/// No passphrase is given, since a file may ask for seconds of key derivation.
fn private_key(file: &[u8]) -> bool {
    let key = match PrivateKey::parse(file, None) {
        Err(error) => return matches!(error, Error::PassphraseNeeded),
        Ok(key) => key,
    };
    if let Ok(pem) = key.to_pem(None) {
        assert_eq!(PrivateKey::parse(pem.expose(), None).unwrap().public_key(), key.public_key());
    }
    let encoding = Encoding::new(Padding::Pkcs1).allow_weak(true);
    if let Ok(signature) = key.sign(&encoding, MESSAGE) {
        key.public_key().verify(&encoding, MESSAGE, &signature).unwrap();
    }
    true
}

fn public_key(file: &[u8]) -> bool {
    let Ok(key) = PublicKey::parse(file) else { return false };
    assert_eq!(PublicKey::parse(key.to_pem().as_bytes()).unwrap(), key);
    _ = key.audit(None, None);
    let zero = vec![0; key.modulus().len()];
    for padding in PADDINGS {
        assert!(key.verify(&Encoding::new(padding), MESSAGE, &zero).is_err());
    }
    true
}

fn power(base: &[u8], exponent: &BigUint) -> Vec<u8> {
    let power = BigUint::from_bytes_be(base).modpow(exponent, &OPEN.1).to_bytes_be();
    [vec![0; LEN - power.len()], power].concat()
}

/// Encodes a DER SEQUENCE whose body is shorter than 256 bytes.
fn sequence(fields: &[&[u8]]) -> Vec<u8> {
    let body = fields.concat();
    let head: &[u8] = if body.len() < 0x80 { &[0x30] } else { &[0x30, 0x81] };
    [head, &[body.len().try_into().unwrap()], &body].concat()
}
