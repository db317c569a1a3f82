//! The scheme against its equation in `num-bigint`, and the forgeries that the paper allows.

use num_bigint::BigUint;

use super::challenge::challenge;
use super::products::Products;
use super::*;
use crate::{Error, hazmat};

const SMALL: Params = Params {
    k: 20,
    t: 3,
    bits: 512,
    small_keys: true,
    levelled: true,
    crt: true,
    signer_window: 8,
    verifier_window: 1,
};

fn signed(params: &Params, key: &dyn BaseKey, message: &[u8]) -> Vec<u8> {
    let mut signature = vec![0; params.signature_len()];
    key.sign(message, &mut signature).unwrap();
    signature
}

fn holds_by_the_paper(
    params: &Params,
    public_key: &[u8],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let (n, squares) = public_key.split_at(params.number_len());
    let (n, (bits, numbers)) =
        (BigUint::from_bytes_be(n), signature.split_at(params.challenge_len()));
    let mut commitments = Vec::new();
    for (row, y) in numbers.chunks(params.number_len()).take(params.t).enumerate() {
        let picked = squares
            .chunks(params.square_len())
            .zip(row * params.k..)
            .filter(|(_, at)| bits[at / 8] << (at % 8) >= 0x80);
        let x = picked
            .fold(BigUint::from_bytes_be(y).pow(2), |x, (v, _)| x * BigUint::from_bytes_be(v))
            % &n;
        commitments.extend(hex::decode(format!("{x:00$x}", 2 * params.number_len())).unwrap());
    }
    challenge(params, message, &[&commitments, &[]]) == bits
}

#[test]
fn every_switch_signs_by_the_same_equation() {
    let shapes = [(20, 3, true), (20, 3, false), (256, 1, false), (13, 1, false)];
    for ((k, t, levelled), small_keys) in
        shapes.into_iter().flat_map(|shape| [(shape, true), (shape, false)])
    {
        let plain = Params { k, t, levelled, small_keys, ..SMALL };
        let public_key = plain.generate(&[5; 32]).unwrap().public_key().to_vec();
        // Enough signatures to build each table, and then to use it.
        for (crt, window, count) in
            [(false, 1, 2), (true, 4, 20), (false, 8, 90), (true, 12, 830), (true, 16, 9370)]
        {
            if window > 8 && (k, t) != (13, 1) && (k, window, levelled) != (20, 12, true) {
                continue;
            }
            let params = Params { crt, signer_window: window, verifier_window: window, ..plain };
            let key =
                params.restore(params.generate(&[5; 32]).unwrap().expose_secret(), 0).unwrap();
            let verifier = params.verifier(&public_key);
            for message in (0..count).map(u32::to_be_bytes) {
                let signature = signed(&params, &*key, &message);
                verifier.verify(0, &message, &signature).unwrap();
                assert!(holds_by_the_paper(&params, &public_key, &message, &signature));
            }
        }
    }
}

#[test]
fn sizes_are_those_of_tables_16_and_20() {
    for (expression, secret, public, signature) in [
        ("effs(64, 1, 512, large-keys)", 4160, 4160, 72),
        ("effs(32, 2, 512, large-keys, no-levels)", 2112, 2112, 136),
        ("effs(16, 4, 512, large-keys, no-levels)", 1088, 1088, 264),
        ("effs(128, 1, 512, large-keys)", 8256, 8256, 80),
        ("effs(64, 2, 512, large-keys, no-levels)", 4160, 4160, 144),
        ("effs(32, 4, 512, large-keys, no-levels)", 2112, 2112, 272),
        ("effs(64, 2, 512)", 4160, 192, 208),
        ("effs(64, 1, 768)", 6240, 224, 104),
        ("effs(128, 1, 1024)", 16512, 384, 144),
    ] {
        let scheme = hazmat::base_scheme(expression).unwrap();
        let key = scheme.generate(&[5; 32]).unwrap();
        let sizes = (key.expose_secret().len(), key.public_key().len(), scheme.signature_len());
        assert_eq!(sizes, (secret, public, signature), "{expression}");
    }
}

#[test]
fn zero_the_modulus_and_a_negated_answer_are_rejected() {
    let params = Params { t: 1, levelled: false, ..SMALL };
    let key = params.generate(&[5; 32]).unwrap();
    let (verifier, n) = (params.verifier(key.public_key()), &key.public_key()[..64]);
    let honest = signed(&params, &*key, b"m");
    let negated = (BigUint::from_bytes_be(n) - BigUint::from_bytes_be(&honest[3..])).to_bytes_be();
    let of_zero = challenge(&params, b"m", &[&[0; 64], &[]]);
    for forged in [[&of_zero, &[0; 64][..]], [&of_zero, n], [&honest[..3], &negated]]
        .map(|parts| parts.concat())
    {
        assert!(holds_by_the_paper(&params, key.public_key(), b"m", &forged));
        assert!(verifier.verify(0, b"m", &forged).is_err());
    }
    assert_ne!(signed(&params, &*key, b"m"), honest);
}

#[test]
fn each_level_checks_its_own_row() {
    let key = SMALL.generate(&[5; 32]).unwrap();
    let verifier = SMALL.verifier(key.public_key());
    for wrong in 1..=3 {
        let mut signature = signed(&SMALL, &*key, b"m");
        signature[SMALL.challenge_len() + 64 * wrong as usize - 1] ^= 1;
        for level in 1..=3 {
            assert_eq!(
                verifier.verify_levels(0, b"m", &signature, level..=level).is_ok(),
                level != wrong
            );
        }
        assert!(verifier.verify(0, b"m", &signature).is_err());
    }
}

#[test]
fn a_fault_in_one_half_releases_no_signature() {
    let mut key = Key::generate(SMALL, &[5; 32], &crate::Progress::new()).unwrap();
    let wrong: Vec<_> = (0..20).map(|n| evosign_sys::big::Nat::copy_of(&[n + 2])).collect();
    let prime = crate::base::modulus_of_size(&key.expose_secret()[..32], 256).unwrap();
    key.roots[0] = Products::new(&prime, &wrong[0], &wrong, 1);
    let mut signature = vec![0; SMALL.signature_len()];
    assert!(matches!(key.sign(b"m", &mut signature), Err(Error::Fault)));
    assert!(signature.iter().all(|byte| *byte == 0));
}
