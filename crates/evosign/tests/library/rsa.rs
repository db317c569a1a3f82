//! Plain RSA, against a second, textbook implementation of the private operation.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use der::Decode;
use evosign::rsa::{
    Assumption, Encoding, Exponent, Hash, HashBits, KeySpec, Padding, PrivateKey, Proof, PublicKey,
    Trailer,
};
use evosign::store::Passphrase;
use evosign::{Error, hazmat};
use num_bigint::BigUint;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{as_people_save, hard_wrapped};

const PADDINGS: [Padding; 3] = [Padding::Pkcs1, Padding::X931, Padding::Iso9796];

static KEYS: LazyLock<[PrivateKey; 3]> = LazyLock::new(|| {
    [&[512, 512][..], &[257, 300, 470], &[515, 516]]
        .map(|primes| seeded(KeySpec::with_primes(primes)))
});

fn seeded(spec: KeySpec) -> PrivateKey {
    hazmat::rsa_key_from_seed(&spec.allow_weak(true), &[4; 32]).unwrap()
}

fn pem(key: &PrivateKey) -> String {
    String::from_utf8(key.to_pem(None).unwrap().expose().to_vec()).unwrap()
}

fn der(key: &PrivateKey) -> Vec<u8> {
    STANDARD
        .decode(pem(key).lines().filter(|line| !line.starts_with('-')).collect::<String>())
        .unwrap()
}

/// `n`, `e` and `d`.
fn numbers(key: &PrivateKey) -> [BigUint; 3] {
    let der = der(key);
    let info = pkcs8::PrivateKeyInfoRef::from_der(&der).unwrap();
    let key = pkcs1::RsaPrivateKeyRef::from_der(info.private_key.as_bytes()).unwrap();
    [key.modulus, key.public_exponent, key.private_exponent]
        .map(|n| BigUint::from_bytes_be(n.as_bytes()))
}

fn at_width(number: &BigUint, key: &PrivateKey) -> Vec<u8> {
    let bytes = number.to_bytes_be();
    [vec![0; key.public_key().modulus().len() - bytes.len()], bytes].concat()
}

fn representative(key: &PrivateKey, padding: Padding, signature: &[u8]) -> BigUint {
    let [n, e, _] = numbers(key);
    let opened = BigUint::from_bytes_be(signature).modpow(&e, &n);
    if padding == Padding::X931 && opened.bit(0) { n - opened } else { opened }
}

fn encodings() -> impl Strategy<Value = (Padding, Encoding)> {
    let hashes = "sha1 sha224 sha256 sha384 sha512 shake128 shake256 mgf1-sha256 mgf1-sha512";
    let hashes: Vec<Hash> = hashes.split(' ').map(|name| name.parse().unwrap()).collect();
    let choices = (
        prop::sample::select(&PADDINGS[..]),
        prop::sample::select(hashes),
        28..80usize,
        any::<bool>(),
    );
    choices.prop_map(|(padding, hash, len, explicit)| {
        let bits = HashBits::Exactly(hash.bits().unwrap_or(8 * len));
        let encoding = Encoding::new(padding).hash(hash).hash_bits(bits).allow_weak(true);
        match padding == Padding::Iso9796 && (explicit || hash.bits().is_none()) {
            true => (padding, encoding.trailer(Trailer::Explicit)),
            false => (padding, encoding),
        }
    })
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_change_to_a_representative_is_rejected(
        key in 0..3usize,
        (padding, encoding) in encodings(),
        message in prop::collection::vec(prop_oneof![any::<u8>(), Just(0), Just(0xba), Just(0xbb)], 0..140),
        (place, change) in (prop_oneof![0..3usize, 125..129usize, 0..129usize], 1..=255u8),
    ) {
        let (key, [n, _, d]) = (&KEYS[key], numbers(&KEYS[key]));
        let (public, signature) = (key.public_key(), key.sign(&encoding, &message[..]).unwrap());
        let rest = message.get(public.capacity(&encoding).unwrap()..).unwrap_or_default();
        let is_accepted = |signature: &[u8]| [&encoding, &Encoding::new(padding)].map(|encoding| {
            let whole = public.verify(encoding, &message[..], signature).is_ok();
            let recovered = public.recover(encoding, signature, rest).ok().map(|(message, _)| message);
            assert_eq!(recovered, (whole && padding == Padding::Iso9796).then(|| message.clone()));
            whole
        });
        let root = |bytes: &[u8]| at_width(&BigUint::from_bytes_be(bytes).modpow(&d, &n), key);

        let mut bytes = at_width(&representative(key, padding, &signature), key);
        prop_assert_eq!((is_accepted(&signature), is_accepted(&root(&bytes))), ([true; 2], [true; 2]));
        bytes[place % signature.len()] ^= change;
        prop_assert_eq!(is_accepted(&root(&bytes)), [false; 2]);
    }
}

#[test]
fn every_single_bit_of_a_representative_counts() {
    let (key, [n, _, d]) = (&KEYS[0], numbers(&KEYS[0]));
    for padding in PADDINGS {
        let encoding = Encoding::new(padding).allow_weak(true);
        let right = representative(key, padding, &key.sign(&encoding, &b"m"[..]).unwrap());
        for bit in 0..1024u32 {
            let forged = at_width(&(&right ^ (BigUint::from(1u8) << bit)).modpow(&d, &n), key);
            assert!(
                key.public_key().verify(&encoding, &b"m"[..], &forged).is_err(),
                "{padding} {bit}"
            );
        }
    }
}

#[test]
fn a_signature_that_is_not_below_the_modulus_is_refused() {
    let (key, [n, ..]) = (&KEYS[1], numbers(&KEYS[1]));
    for padding in PADDINGS {
        let encoding = Encoding::new(padding).allow_weak(true);
        let signature = key.sign(&encoding, &b"m"[..]).unwrap();
        let lifted = at_width(&(BigUint::from_bytes_be(&signature) + &n), key);
        for wrong in [&lifted, &[&[0], &signature[..]].concat(), &signature[1..]] {
            assert!(key.public_key().verify(&encoding, &b"m"[..], wrong).is_err());
            assert!(key.public_key().parse_signature(wrong).is_err());
        }
    }
}

#[test]
fn a_short_hash_is_never_taken_on_the_word_of_a_signature() {
    for padding in PADDINGS {
        let unsaid = Encoding::new(padding).hash(Hash::Shake128).allow_weak(true);
        let short = unsaid.clone().hash_bits(HashBits::Exactly(216));
        let (key, signature) = (KEYS[0].public_key(), KEYS[0].sign(&short, &b"m"[..]).unwrap());
        assert_eq!(key.verify(&short, &b"m"[..], &signature).unwrap().weaknesses.len(), 2);
        assert!(key.verify(&unsaid, &b"m"[..], &signature).is_err());
    }
}

/// The digests are Python's.
#[test]
fn long_hashes_have_their_documented_encodings() {
    for (hash, expected) in [
        (
            Hash::Shake128,
            "3035300f0609608648016503040211020201100422\
             3c3e0ba718cbb714aa93fa647eb49507aedd0f78a7b764a8f48c274437d548d59fe9",
        ),
        (
            Hash::Shake256,
            "3035300f0609608648016503040212020201100422\
             1423a701b88633c0de9c73dfeb449771a56d52fbb06ff2b13959d65a484ae8705add",
        ),
        (
            Hash::Mgf1Sha256,
            "3040301a06092a864886f70d010108300d060960864801650304020105000422\
             d78278d34be72677b45354023e27ef78f0aa4a26b8e692c15b793a593d5df5fcda53",
        ),
        (
            Hash::Mgf1Sha512,
            "3040301a06092a864886f70d010108300d060960864801650304020305000422\
             ba81a2b76320bb853a18bb8c00a1a491f389cc79eef8c2c8257f47f3ece16751e11f",
        ),
    ] {
        let encoding = Encoding::new(Padding::Pkcs1).hash(hash).hash_bits(HashBits::Exactly(272));
        let signature = KEYS[0].sign(&encoding.allow_weak(true), &[7; 10_000][..]).unwrap();
        let opened = representative(&KEYS[0], Padding::Pkcs1, &signature).to_str_radix(16);
        assert!(opened.ends_with(&format!("ff00{expected}")), "{hash}: {opened}");
    }
}

#[test]
fn keys_of_every_shape_have_their_size_and_sign() {
    let exponents = ["3", "65537", "0x1ffffffffffffffff", "1155", "quarter", "full"];
    let odd_sizes = (1024..1033).map(|bits| vec![bits / 2, bits - bits / 2]);
    let shapes = odd_sizes.chain([vec![64, 960], vec![256, 256, 512], vec![205; 5], vec![65; 16]]);
    for (primes, exponent) in shapes.zip(exponents.into_iter().cycle()) {
        let key = seeded(KeySpec::with_primes(&primes).exponent(exponent.parse().unwrap()));
        let (key, bits) =
            (PrivateKey::parse(pem(&key).as_bytes(), None).unwrap(), primes.iter().sum());
        assert_eq!((key.public_key().bits(), key.prime_bits()), (bits, Some(primes)));
        match (exponent, numbers(&key)[1].bits() as usize) {
            ("quarter", found) => assert_eq!(found, bits / 4),
            ("full", found) => assert_eq!(found, bits),
            (value, _) => {
                assert_eq!(Exponent::Value(key.public_key().exponent()), value.parse().unwrap())
            }
        }
        for encoding in PADDINGS.map(|padding| Encoding::new(padding).allow_weak(true)) {
            let signature = key.sign(&encoding, &[9; 5000][..]).unwrap();
            key.public_key().verify(&encoding, &[9; 5000][..], &signature).unwrap();
            assert!(key.public_key().verify(&encoding, &[9; 4999][..], &signature).is_err());
        }
    }
}

#[test]
fn a_seed_gives_one_key_at_any_number_of_threads() {
    for spec in [KeySpec::new(1024), KeySpec::provable(1024).exponent("5".parse().unwrap())] {
        let keys = [1, 2, 7].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pem(&pool.install(|| seeded(spec.clone())))
        });
        assert!(keys[0] == keys[1] && keys[1] == keys[2]);
    }
}

#[test]
fn weak_parameters_have_to_be_allowed() {
    let is_weak = |error: Option<Error>| matches!(error, Some(Error::Weak { .. }));
    assert!(is_weak(PrivateKey::generate(&KeySpec::new(2047)).err()));
    assert!(is_weak(PrivateKey::generate(&KeySpec::with_primes(&[511, 1537])).err()));
    assert!(is_weak(KEYS[0].sign(&Encoding::new(Padding::Pkcs1), &b""[..]).err()));
    let (key, encoding) = (seeded(KeySpec::new(2048)), Encoding::new(Padding::Pkcs1));
    assert!(is_weak(key.sign(&encoding.hash(Hash::Sha1), &b""[..]).err()));
    let scheme = "sum(ed25519, rsa-1024)".parse().unwrap();
    assert!(is_weak(evosign::SigningKey::generate(&scheme).err()));
}

#[test]
fn keys_and_signatures_read_the_same_however_they_were_saved() {
    let (key, public) = (&KEYS[1], KEYS[1].public_key());
    let forms = |pem: String| {
        let commented = format!("Bag Attributes\n  name: x\n{pem}\nmore");
        [
            hard_wrapped(&pem, 17),
            pem.replace('\n', " "),
            pem.replace('\n', "\\n").replace('/', "\\/"),
            commented,
            pem,
        ]
    };
    for file in forms(pem(key)).iter().flat_map(|text| as_people_save(text)).chain([der(key)]) {
        assert_eq!(pem(&PrivateKey::parse(&file, None).unwrap()), pem(key));
    }
    for file in forms(public.to_pem()).iter().flat_map(|text| as_people_save(text)) {
        assert_eq!(&PublicKey::parse(&file).unwrap(), public);
    }
    let signature = key.sign(&Encoding::new(Padding::X931).allow_weak(true), &b""[..]).unwrap();
    let with_colons: Vec<_> = signature.iter().map(|byte| format!("{byte:02X}")).collect();
    for text in [
        hex::encode(&signature),
        with_colons.join(":"),
        STANDARD.encode(&signature),
        URL_SAFE_NO_PAD.encode(&signature),
    ] {
        for file in as_people_save(&hard_wrapped(&text, 64)) {
            assert_eq!(public.parse_signature(&file).unwrap(), signature);
        }
    }
}

#[test]
fn no_damaged_byte_gives_another_key() {
    let whole = der(&KEYS[1]);
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        assert!(PrivateKey::parse(&whole[..at], None).is_err());
        assert!(
            PrivateKey::parse(&damaged, None).ok().is_none_or(|key| der(&key) == whole),
            "{at}"
        );
    }
}

#[test]
fn an_encrypted_key_needs_its_passphrase() {
    let [right, wrong] = [b"right", b"wrong"].map(|text| Passphrase::new(text).unwrap());
    let file = KEYS[0].to_pem(Some(&right)).unwrap();
    assert!(matches!(PrivateKey::parse(file.expose(), None), Err(Error::PassphraseNeeded)));
    assert!(matches!(PrivateKey::parse(file.expose(), Some(&wrong)), Err(Error::WrongPassphrase)));
    assert_eq!(pem(&PrivateKey::parse(file.expose(), Some(&right)).unwrap()), pem(&KEYS[0]));
}

#[test]
fn the_audit_follows_the_theorems() {
    use Assumption::{PhiHiding, Rsa, TwoVersusThreePrimes};
    // The primes next to 2^128, which is the bound at 1024 bits.
    let [below, above] =
        ["0xffffffffffffffffffffffffffffff61", "0x100000000000000000000000000000033"];
    for (primes, exponent, hash_bits, proof, assumptions) in [
        (&[256, 256, 512][..], "65537", 512, Proof::Tight, &[PhiHiding][..]),
        (&[512, 256, 256], below, 512, Proof::Tight, &[PhiHiding]),
        (&[512, 512], "5", 800, Proof::Tight, &[PhiHiding, TwoVersusThreePrimes]),
        (&[256, 256, 512], above, 512, Proof::Loose, &[Rsa]),
        (&[256, 256, 512], "3", 512, Proof::Loose, &[Rsa]),
        (&[256, 256, 512], "65535", 512, Proof::Loose, &[Rsa]),
        (&[512, 512], "quarter", 512, Proof::Loose, &[Rsa, TwoVersusThreePrimes]),
        (&[256, 256, 512], "65537", 504, Proof::None, &[]),
        (&[341, 341, 342], "65537", 512, Proof::None, &[]),
        (&[400, 624], "65537", 512, Proof::None, &[]),
    ] {
        let key = seeded(KeySpec::with_primes(primes).exponent(exponent.parse().unwrap()));
        let audit = key.audit(Some(Hash::Shake256), Some(HashBits::Exactly(hash_bits))).unwrap();
        assert_eq!(
            (audit.proof, &audit.assumptions[..]),
            (proof, assumptions),
            "{primes:?} {exponent}"
        );
        assert_eq!(audit.assurance_bits, (proof != Proof::None).then_some(512));
        assert_eq!(audit.changes.len(), if proof == Proof::Tight { 1 } else { 2 });
        assert!(audit.conditions.is_empty());
    }
    assert_eq!(KEYS[0].public_key().audit(None, None).unwrap().conditions.len(), 2);
}

#[test]
fn one_block_of_mgf1_never_passes_for_the_plain_hash_of_a_longer_message() {
    for (long, plain) in [(Hash::Mgf1Sha256, Hash::Sha256), (Hash::Mgf1Sha512, Hash::Sha512)] {
        let (key, iso) = (&KEYS[0], Encoding::new(Padding::Iso9796).allow_weak(true));
        let one_block = iso.clone().hash(long).hash_bits(HashBits::Exactly(plain.bits().unwrap()));
        assert!(key.sign(&one_block, &[0; 200][..]).is_err());
        let signature = key.sign(&iso.clone().hash(plain), &[0; 204][..]).unwrap();
        for encoding in [one_block.clone(), iso.hash(long)] {
            assert!(
                key.public_key()
                    .verify(&encoding, &[0; 200][..], &signature)
                    .unwrap_err()
                    .is_rejection()
            );
        }
        let explicit = key.sign(&one_block.clone().trailer(Trailer::Explicit), &b""[..]).unwrap();
        key.public_key().verify(&one_block, &b""[..], &explicit).unwrap();
    }
}

#[test]
fn a_search_that_is_cut_short_is_no_rejection() {
    let (key, message) = (&KEYS[0], vec![7; 6 << 20]);
    let unsaid = Encoding::new(Padding::Iso9796).hash(Hash::Mgf1Sha256).allow_weak(true);
    let exact = unsaid.clone().hash_bits(HashBits::Exactly(1000));
    let signature = key.sign(&exact, &message[..]).unwrap();
    let recovered = |encoding| key.public_key().recover(encoding, &signature, &message[1..]);
    assert!(
        recovered(&exact).is_ok() && matches!(recovered(&unsaid), Err(Error::HashLengthNeeded))
    );
}

#[test]
fn impossible_parameters_of_scrypt_are_named() {
    for (cost, block, lanes) in [(0, 8, 1), (3, 8, 1), (2, 0, 1), (2, 8, 0)] {
        let kdf = format!(
            "302006092b06010401da47040b30130408{:016}0201{cost:02}0201{block:02}0201{lanes:02}",
            0
        );
        let cipher = format!("301d060960864801650304012a0410{:032}", 0);
        let file =
            hex::decode(format!("3062304e06092a864886f70d01050d3041{kdf}{cipher}0410{:032}", 0))
                .unwrap();
        let error = PrivateKey::parse(&file, Some(&Passphrase::new(b"x").unwrap())).unwrap_err();
        assert!(error.to_string().contains("scrypt are impossible"), "{error}");
    }
}

#[test]
fn no_proof_covers_a_broken_key() {
    let der = der(&KEYS[0]);
    let info = pkcs8::PrivateKeyInfoRef::from_der(&der).unwrap();
    let file = pkcs1::RsaPrivateKeyRef::from_der(info.private_key.as_bytes()).unwrap();
    let [p, q] = [file.prime1, file.prime2].map(|prime| BigUint::from_bytes_be(prime.as_bytes()));
    let with = |p: &BigUint, e: &BigUint| {
        PrivateKey::from_primes(&[&p.to_bytes_be(), &q.to_bytes_be()], &e.to_bytes_be()).unwrap()
    };
    let usual = BigUint::from(65537u32);
    let composite = with(&(&p / 30u8 * 30u8 + 15u8), &usual);
    let short = with(&p, &usual.modinv(&((&p - 1u8) * (&q - 1u8))).unwrap());
    for audit in [
        composite.audit(None, None),
        composite.public_key().audit(None, None),
        short.audit(None, None),
    ] {
        assert!(
            audit.is_ok_and(
                |audit| audit.proof == Proof::None && audit.changes[0].contains("new key")
            )
        );
    }
}
