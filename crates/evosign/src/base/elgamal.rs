//! ElGamal signatures as Pointcheval and Stern prove them, with the commitment in the hash.
//!
//! The group is the squares modulo a safe prime, and its generator comes from a hash: a small
//! one would allow Bleichenbacher's forgery. A signature `r ‖ s` is valid if `g^h = y^r r^s`.

use std::sync::LazyLock;

use evosign_sys::big::{Modulus, Nat};

use super::accept_if;
use super::group::{Equation, Group};
use crate::hash::Tag;
use crate::hmac_drbg::HmacDrbg;
use crate::random::fill_random;
use crate::{Error, Result};

/// `ffdhe2048` of RFC 7919.
const P: &str = "\
    ffffffffffffffffadf85458a2bb4a9aafdc5620273d3cf1d8b9c583ce2d3695\
    a9e13641146433fbcc939dce249b3ef97d2fe363630c75d8f681b202aec4617a\
    d3df1ed5d5fd65612433f51f5f066ed0856365553ded1af3b557135e7f57c935\
    984f0c70e0e68b77e2a689daf3efe8721df158a136ade73530acca4f483a797a\
    bc0ab182b324fb61d108a94bb2c8e3fbb96adab760d7f4681d4f42a3de394df4\
    ae56ede76372bb190b07a7c8ee0a6d709e02fce1cdf7e2ecc03404cd28342f61\
    9172fe9ce98583ff8e4f1232eef28183c3fe3b1b4c6fad733bb5fcbc2ec22005\
    c58ef1837d1683b2c6f34a26c1b2effa886b423861285c97ffffffffffffffff";
const LEN: usize = P.len() / 2;

static GROUP: LazyLock<Group> = LazyLock::new(|| {
    let prime = Nat::from_bytes(&hex::decode(P).expect("it is a constant"));
    let [p, q] = [&prime, &prime.half()].map(|prime| Modulus::new(prime).expect("a prime is odd"));
    let mut root = [0; LEN];
    Tag::ELGAMAL_GENERATOR.expand(&[], &mut root);
    Group { g: p.square(&p.reduce(&Nat::from_bytes(&root))), p, q }
});

pub(super) struct ElGamal;

impl Equation for ElGamal {
    const KEY_TAG: Tag = Tag::ELGAMAL_KEY;
    const SIGNATURE_LEN: usize = 2 * LEN;

    fn group() -> &'static Group {
        &GROUP
    }

    fn sign(secret: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let Group { p, q, g } = &*GROUP;
        let mut fresh = [0; 32];
        fill_random(&mut fresh)?;
        let nonce = HmacDrbg::new(secret, &Tag::ELGAMAL_NONCE.prefix(&[&fresh, message]))
            .draw_below(q.value());
        let r = p.pow(g, &nonce);
        let commitment = r.publish(LEN);
        let difference =
            q.sub(&hash(&commitment, message), &q.mul(&Nat::from_bytes(secret), &q.reduce(&r)));
        let inverse = nonce.inverse_mod_odd(q.value()).ok_or(Error::Fault)?;
        Ok([commitment, q.mul(&difference, &inverse).publish(LEN)].concat())
    }

    fn verify(y: &Nat, message: &[u8], signature: &[u8]) -> Result<()> {
        let Group { p, q, g } = &*GROUP;
        let (commitment, s) = signature.split_at(LEN);
        let (r, s) = usable(commitment).zip(q.residue(s)).ok_or(Error::BadSignature)?;
        let product = p.mul(&p.pow_public(y, &r), &p.pow_public(&r, &s));
        accept_if(product.equals(&p.pow_public(g, &hash(commitment, message))))
    }
}

/// Reads the commitment `r`. Refuses one that is out of range, or a multiple of the group's order:
/// `y^r` would then be 1 under every key.
fn usable(commitment: &[u8]) -> Option<Nat> {
    GROUP.p.residue(commitment).filter(|r| !GROUP.q.reduce(r).equals(&[0]))
}

fn hash(commitment: &[u8], message: &[u8]) -> Nat {
    Nat::from_bytes(&Tag::ELGAMAL_HASH.hash(&[commitment, message]))
}

#[test]
fn the_prime_is_safe_and_the_generator_has_the_prime_order() {
    use evosign_sys::big::{Origin, is_prime};
    let Group { p, q, g } = &*GROUP;
    assert!(is_prime(p.value(), Origin::Random) && is_prime(q.value(), Origin::Random));
    assert!(g.bits() > 2000 && p.pow_public(g, q.value()).equals(&[1]));
}

#[test]
fn no_multiple_of_the_order_is_a_commitment() {
    let Group { q, g, .. } = &*GROUP;
    assert!(usable(&g.publish(LEN)).is_some());
    assert!(usable(&q.value().publish(LEN)).is_none() && usable(&[0; LEN]).is_none());
}
