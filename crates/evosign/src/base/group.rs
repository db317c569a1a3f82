//! The keys that DSA and ElGamal share: a secret `x`, and `y = g^x` in a fixed group.

use std::marker::PhantomData;

use evosign_sys::Secret;
use evosign_sys::big::{Modulus, Nat};

use super::or_rejecting;
use crate::hash::Tag;
use crate::hmac_drbg::HmacDrbg;
use crate::plugin::{BaseKey, BaseScheme, BaseVerifier};
use crate::primes::modulus_security_bits;
use crate::{Error, Result};

/// A subgroup of prime order `q` modulo a prime `p`.
pub(super) struct Group {
    pub(super) p: Modulus,
    pub(super) q: Modulus,
    pub(super) g: Nat,
}

/// The part in which DSA and ElGamal differ: the group, and how to sign and verify in it.
pub(super) trait Equation: Send + Sync + 'static {
    const KEY_TAG: Tag;
    const SIGNATURE_LEN: usize;

    fn group() -> &'static Group;

    fn sign(secret: &[u8], message: &[u8]) -> Result<Vec<u8>>;

    fn verify(y: &Nat, message: &[u8], signature: &[u8]) -> Result<()>;
}

pub(super) struct InGroup<E>(pub(super) E);

impl Group {
    pub(super) fn from_hex(p: &str, q: &str, g: &str) -> Self {
        let number = |digits| Nat::from_bytes(&hex::decode(digits).expect("it is a constant"));
        let [p, q] = [p, q].map(|prime| Modulus::new(&number(prime)).expect("a prime is odd"));
        Self { g: p.widened(&number(g)), p, q }
    }
}

impl<E: Equation> BaseScheme for InGroup<E> {
    fn public_key_len(&self) -> usize {
        E::group().p.bytes()
    }

    fn signature_len(&self) -> usize {
        E::SIGNATURE_LEN
    }

    fn security_bits(&self) -> u32 {
        modulus_security_bits(E::group().p.bits())
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        let mut generator = HmacDrbg::for_key(seed, &E::KEY_TAG.prefix(&[]))?;
        Ok(Key::<E>::boxed(generator.draw_below(E::group().q.value())))
    }

    fn restore(&self, secret: &[u8], _period: u64) -> Result<Box<dyn BaseKey>> {
        let secret = E::group().q.residue(secret).filter(|secret| !secret.equals(&[0]));
        secret.map(Key::<E>::boxed).ok_or_else(|| Error::base("a secret exponent is out of range"))
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        let Group { p, q, .. } = E::group();
        let is_in_group = |y: &Nat| !y.equals(&[1]) && p.pow_public(y, q.value()).equals(&[1]);
        or_rejecting(
            p.residue(public_key).filter(is_in_group).map(|y| Verifier::<E>(y, PhantomData)),
        )
    }
}

struct Key<E> {
    secret: Secret,
    public_key: Vec<u8>,
    equation: PhantomData<E>,
}

impl<E: Equation> Key<E> {
    fn boxed(x: Nat) -> Box<dyn BaseKey> {
        let Group { p, q, g } = E::group();
        let mut secret = Secret::zeroed(q.bytes());
        x.write(secret.expose_mut());
        Box::new(Self {
            secret,
            public_key: p.pow(g, &x).publish(p.bytes()),
            equation: PhantomData,
        })
    }
}

impl<E: Equation> BaseKey for Key<E> {
    fn public_key(&self) -> &[u8] {
        &self.public_key
    }

    fn expose_secret(&self) -> &[u8] {
        self.secret.expose()
    }

    fn sign(&self, message: &[u8], signature: &mut [u8]) -> Result<()> {
        signature.copy_from_slice(&E::sign(self.secret.expose(), message)?);
        Ok(())
    }
}

struct Verifier<E>(Nat, PhantomData<E>);

impl<E: Equation> BaseVerifier for Verifier<E> {
    fn verify(&self, _period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        E::verify(&self.0, message, signature)
    }
}
