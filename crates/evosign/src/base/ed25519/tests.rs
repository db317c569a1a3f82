//! The table, AWS-LC and `ed25519-dalek`'s strict verifier must agree on every edge.

use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, Scalar};
use sha2::{Digest, Sha512};

use super::*;

/// The verdict that all three share.
fn verdicts(public_key: [u8; 32]) -> impl Fn(&[u8], &[u8; 64]) -> bool {
    let fast = Verifier::new(public_key);
    fast.build_table();
    move |message, signature| {
        let slow = Verifier::new(public_key).verify(0, message, signature).is_ok();
        let peer = ed25519_dalek::VerifyingKey::from_bytes(&public_key)
            .and_then(|key| key.verify_strict(message, &signature.into()));
        assert_eq!(fast.verify(0, message, signature).is_ok(), slow);
        assert_eq!(peer.is_ok(), slow);
        slow
    }
}

fn scalar(label: &[u8]) -> Scalar {
    Scalar::from_bytes_mod_order_wide(&Sha512::digest(label).into())
}

/// Signs with `torsion` added to the commitment, under whatever key is claimed.
fn craft(
    secret: Scalar,
    key: [u8; 32],
    nonce: Scalar,
    torsion: EdwardsPoint,
    message: &[u8],
) -> [u8; 64] {
    let commitment = (EdwardsPoint::mul_base(&nonce) + torsion).compress().0;
    let response = nonce + scalar(&[&commitment, &key, message].concat()) * secret;
    [commitment, response.to_bytes()].concat().try_into().unwrap()
}

#[test]
fn honest_signatures_pass_and_flipped_bits_fail() {
    let key = KeyPair::from_seed(&[7; 32]);
    let verdict = verdicts(key.public_key().try_into().unwrap());
    for bit in 0..512usize {
        let message = bit.to_be_bytes();
        let mut signature = key.sign(&message).unwrap();
        assert!(verdict(&message, &signature));
        signature[bit / 8] ^= 1 << (bit % 8);
        assert!(!verdict(&message, &signature));
    }
}

#[test]
fn small_order_keys_fail_even_where_the_equation_holds() {
    for point in EIGHT_TORSION {
        let key = point.compress().0;
        let verdict = verdicts(key);
        let mut equations = 0;
        for message in (0..64u8).map(|n| [n]) {
            let signature = craft(Scalar::ZERO, key, scalar(&message), EIGHT_TORSION[0], &message);
            equations += usize::from(equation_holds(&key, &message, &signature));
            assert!(!verdict(&message, &signature));
        }
        assert!(equations > 0);
    }
}

#[test]
fn a_small_order_commitment_fails() {
    let secret = scalar(b"key");
    let key = EdwardsPoint::mul_base(&secret).compress().0;
    let signature = craft(secret, key, Scalar::ZERO, EIGHT_TORSION[0], b"message");
    assert!(equation_holds(&key, b"message", &signature));
    assert!(!verdicts(key)(b"message", &signature));
}

#[test]
fn mixed_order_points_get_one_verdict() {
    let secret = scalar(b"key");
    for key_torsion in EIGHT_TORSION {
        let key = (EdwardsPoint::mul_base(&secret) + key_torsion).compress().0;
        let verdict = verdicts(key);
        let accepted = (0..96u8).filter(|&n| {
            let torsion = EIGHT_TORSION[usize::from(n % 8)];
            verdict(&[n], &craft(secret, key, scalar(&[n]), torsion, &[n]))
        });
        assert!((1..48).contains(&accepted.count()));
    }
}

#[test]
fn an_unreduced_response_fails() {
    let key = KeyPair::from_seed(&[7; 32]);
    let mut signature = key.sign(b"message").unwrap();
    let mut carry = 1;
    for (byte, order_minus_one) in signature[32..].iter_mut().zip((-Scalar::ONE).to_bytes()) {
        carry += u16::from(*byte) + u16::from(order_minus_one);
        (*byte, carry) = (carry as u8, carry >> 8);
    }
    assert!(!verdicts(key.public_key().try_into().unwrap())(b"message", &signature));
}

#[test]
fn non_canonical_and_small_order_encodings_are_not_strict() {
    let unreduced = (0xed..=0xff).map(|low| {
        let mut encoding = [0xff; 32];
        encoding[0] = low;
        encoding
    });
    for mut encoding in unreduced.chain(EIGHT_TORSION.map(|point| point.compress().0)) {
        assert!(!is_strict_point(&encoding));
        encoding[31] ^= 0x80;
        assert!(!is_strict_point(&encoding));
    }
}

#[test]
fn only_valid_signatures_earn_a_table() {
    let key = KeyPair::from_seed(&[7; 32]);
    let verifier = Verifier::new(key.public_key().try_into().unwrap());
    let signature = key.sign(b"message").unwrap();
    (0..=TABLE_AFTER).for_each(|_| assert!(verifier.verify(0, b"other", &signature).is_err()));
    assert!(verifier.table.get().is_none());
    (0..=TABLE_AFTER).for_each(|_| verifier.verify(0, b"message", &signature).unwrap());
    assert!(verifier.table.get().is_some());
}
