//! Keys and signatures that satisfy a scheme's equation, and must still be refused.

use num_bigint::BigUint;

use crate::base::dsa::Dsa;
use crate::base::elgamal::ElGamal;
use crate::base::group::{Equation, InGroup};
use crate::hazmat::base_scheme;
use crate::plugin::BaseScheme;

/// A public key, and its signature over `m`.
fn signed(scheme: &dyn BaseScheme, seed: u8) -> (Vec<u8>, Vec<u8>) {
    let (key, mut signature) =
        (scheme.generate(&[seed; 32]).unwrap(), vec![0; scheme.signature_len()]);
    key.sign(b"m", &mut signature).unwrap();
    assert!(passes(scheme, key.public_key(), &signature));
    (key.public_key().to_vec(), signature)
}

fn passes(scheme: &dyn BaseScheme, key: &[u8], signature: &[u8]) -> bool {
    scheme.verifier(key).verify(0, b"m", signature).is_ok()
}

fn at_width(number: BigUint, len: usize) -> Option<Vec<u8>> {
    let bytes = number.to_bytes_be();
    Some([vec![0; len.checked_sub(bytes.len())?], bytes].concat())
}

fn negated(number: &[u8], modulus: &[u8]) -> Vec<u8> {
    at_width(BigUint::from_bytes_be(modulus) - BigUint::from_bytes_be(number), number.len())
        .unwrap()
}

fn refuses_weak_keys_and_unreduced_answers<E: Equation>(equation: E) {
    let (scheme, group) = (InGroup(equation), E::group());
    let [p, q] = [&group.p, &group.q].map(|prime| prime.value().publish(prime.bytes()));
    let by_anyone = E::sign(&vec![0; q.len()], b"m").unwrap();
    assert!(!passes(&scheme, &at_width(1u8.into(), p.len()).unwrap(), &by_anyone));

    // The negated key lies outside the group, and its equation holds for every even exponent.
    let (key, signature) = (1..)
        .map(|seed| signed(&scheme, seed))
        .map(|(key, signature)| (negated(&key, &p), signature))
        .find(|(key, signature)| E::verify(&group.p.residue(key).unwrap(), b"m", signature).is_ok())
        .unwrap();
    assert!(!passes(&scheme, &key, &signature));

    let unreduced = |seed| {
        let (key, signature) = signed(&scheme, seed);
        let (r, s) = signature.split_at(q.len());
        let s = at_width(BigUint::from_bytes_be(s) + BigUint::from_bytes_be(&q), q.len())?;
        Some((key, [r, &s].concat()))
    };
    let (key, signature) = (1..).find_map(unreduced).unwrap();
    assert!(!passes(&scheme, &key, &signature));
}

#[test]
fn a_key_must_generate_its_group_and_an_answer_must_be_reduced() {
    refuses_weak_keys_and_unreduced_answers(Dsa);
    refuses_weak_keys_and_unreduced_answers(ElGamal);
}

#[test]
fn one_and_zero_are_no_dsa_signature_of_everything() {
    let (scheme, mut forged) = (InGroup(Dsa), [0; 64]);
    forged[31] = 1;
    assert!(!passes(&scheme, &signed(&scheme, 1).0, &forged));
}

#[test]
fn a_negated_root_is_no_second_signature() {
    for expression in ["rabin-512", "rsa-768(x931)", "rsa-768(iso9796)"] {
        let scheme = base_scheme(expression).unwrap();
        let (modulus, root) = signed(&*scheme, 1);
        assert!(!passes(&*scheme, &modulus, &negated(&root, &modulus)), "{expression}");
    }
}

#[test]
fn a_modulus_cannot_be_shorter_than_its_scheme_says() {
    for expressions in [["rsa-768", "rsa-1024"], ["rabin-512", "rabin-1024"]] {
        let [short, long] = expressions.map(|expression| base_scheme(expression).unwrap());
        let (modulus, root) = signed(&*short, 1);
        assert!(!passes(&*long, &modulus, &root), "{expressions:?}");
    }
}

#[test]
fn an_ecdsa_key_has_one_encoding() {
    let scheme = base_scheme("ecdsa-p256").unwrap();
    let (key, signature) = signed(&*scheme, 1);
    let parity = key[64] & 1;
    for other in [[&[2 + parity], &key[1..33]], [&[6 + parity], &key[1..]]] {
        assert!(!passes(&*scheme, &other.concat(), &signature));
    }
}
