//! Rabin-Williams signatures with a full-domain hash.
//!
//! With `p` 3 and `q` 7 modulo 8, exactly one of `h`, `-h`, `2h` and `-2h` is a square. The
//! signature is always the same root of it, since two different ones would factor the modulus.

use std::sync::Arc;

use evosign_sys::Secret;
use evosign_sys::big::{Modulus, Nat};

use super::{accept_if, modulus_of_size, or_rejecting};
use crate::hash::Tag;
use crate::hmac_drbg::HmacDrbg;
use crate::plugin::{BaseKey, BaseScheme, BaseVerifier};
use crate::primes::{
    Crt, Primes, STACK, check_modulus_size, modulus_security_bits, modulus_weakness, random_residue,
};
use crate::scheme::expression::invalid;
use crate::{Error, Progress, Result};

struct Rabin {
    bits: usize,
}

pub(super) fn of_size(bits: usize) -> Result<Arc<dyn BaseScheme>> {
    check_modulus_size(bits)?;
    match bits.is_multiple_of(16) {
        true => Ok(Arc::new(Rabin { bits })),
        false => Err(invalid("the modulus of `rabin` has a multiple of 16 bits")),
    }
}

impl BaseScheme for Rabin {
    fn public_key_len(&self) -> usize {
        self.bits / 8
    }

    fn signature_len(&self) -> usize {
        self.bits / 8
    }

    fn stack_usage(&self) -> usize {
        2 * STACK
    }

    fn weakness(&self) -> Option<String> {
        modulus_weakness(self.bits)
    }

    fn security_bits(&self) -> u32 {
        modulus_security_bits(self.bits)
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        self.generate_unless_cancelled(seed, &Progress::new())
    }

    fn generate_unless_cancelled(
        &self,
        seed: &[u8],
        progress: &Progress,
    ) -> Result<Box<dyn BaseKey>> {
        let (mut secret, progress) = (Secret::zeroed(self.bits / 8), progress.for_part());
        for (room, residue) in secret.expose_mut().chunks_mut(self.bits / 16).zip([3, 7]) {
            let label = Tag::RABIN_KEY.prefix(&[&[residue], &(self.bits as u32).to_be_bytes()]);
            let primes = Primes::new(HmacDrbg::for_key(seed, &label)?, self.bits / 2, 2, &progress);
            let [prime] = if residue == 3 { primes.three_modulo_eight() } else { primes }.take()?;
            prime.write(room);
        }
        self.restore(secret.expose(), 0)
    }

    fn restore(&self, secret: &[u8], _period: u64) -> Result<Box<dyn BaseKey>> {
        let key =
            Key::new(secret, self.bits).ok_or_else(|| Error::base("a Rabin secret is damaged"))?;
        Ok(Box::new(key))
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        or_rejecting(modulus_of_size(public_key, self.bits).map(Verifier))
    }
}

struct Key {
    secret: Secret,
    public_key: Vec<u8>,
    verifier: Verifier,
    crt: Crt,
    /// `(prime - 3) / 4`, which takes a square to the inverse of its principal root.
    exponents: Vec<Nat>,
    /// The factor that turns the candidate root of `±h` into the root of `±2h`, for when neither
    /// `h` nor `-h` is a square.
    doubling: Nat,
}

impl Key {
    fn new(secret: &[u8], bits: usize) -> Option<Self> {
        let primes = secret.chunks(bits / 16).map(Nat::from_bytes);
        let primes: Vec<_> = (secret.len() == bits / 8).then_some(primes)?.collect();
        let (crt, exponents) = (Crt::new(&primes)?, primes.iter().map(|prime| prime.half().half()));
        let (public_key, exponents) =
            (crt.product().publish(bits / 8), exponents.collect::<Vec<_>>());
        let (modulus, inverse) = (modulus_of_size(&public_key, bits)?, crt.pow(&[2], &exponents));
        let (doubling, secret) = (modulus.add(&inverse, &inverse), Secret::copy_of(secret));
        Some(Self { secret, public_key, verifier: Verifier(modulus), crt, exponents, doubling })
    }
}

impl BaseKey for Key {
    fn public_key(&self) -> &[u8] {
        &self.public_key
    }

    fn expose_secret(&self) -> &[u8] {
        self.secret.expose()
    }

    fn sign(&self, message: &[u8], signature: &mut [u8]) -> Result<()> {
        let (modulus, hash) = (&self.verifier.0, self.verifier.hash(message));
        // The principal root of a fourth power is known, so this blinding leaves the result alone.
        let random = random_residue(modulus)?;
        let blinding = modulus.square(&random);
        let once = modulus.mul(&hash, &blinding);
        let mut root =
            modulus.mul(&self.crt.pow(&modulus.mul(&once, &blinding), &self.exponents), &once);
        // This branch reveals only the Jacobi symbol of the hash, which anybody can compute.
        if !self.verifier.is_root(&root, &hash) {
            root = modulus.mul(&root, &self.doubling);
        }
        // A root that is wrong modulo one prime would give the other away. So would another of
        // the four roots, which a blinding that is no square can lead to.
        if !self.verifier.is_root(&root, &hash) || !modulus.square(&random).equals(&blinding) {
            return Err(Error::Fault);
        }
        let roots = [modulus.value().minus(&root), root].map(|root| root.publish(modulus.bytes()));
        signature.copy_from_slice(roots[0].as_slice().min(&roots[1]));
        Ok(())
    }
}

struct Verifier(Modulus);

impl Verifier {
    /// The full-domain hash of `message`, one bit shorter than the modulus.
    fn hash(&self, message: &[u8]) -> Nat {
        let mut hash = vec![0; self.0.bytes()];
        Tag::RABIN_HASH.expand(&[message], &mut hash);
        hash[0] &= 0x7f;
        Nat::from_bytes(&hash)
    }

    fn is_root(&self, root: &Nat, hash: &Nat) -> bool {
        let square = self.0.square(root);
        let (negated, doubled) = (self.0.value().minus(&square), self.0.add(hash, hash));
        [square, negated]
            .iter()
            .fold(false, |found, power| found | power.equals(hash) | power.equals(&doubled))
    }
}

impl BaseVerifier for Verifier {
    fn verify(&self, _period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        let root = Nat::from_bytes(signature);
        accept_if(
            !self.0.value().half().is_below(&root) && self.is_root(&root, &self.hash(message)),
        )
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;

    use super::*;

    #[test]
    fn signs_one_root_of_each_of_the_four_kinds_and_withholds_a_faulty_one() {
        let secret = Rabin { bits: 512 }.generate(&[5; 32]).unwrap();
        let mut key = Key::new(secret.expose_secret(), 512).unwrap();
        let (n, mut kinds) = (BigUint::from_bytes_be(&key.public_key), [0; 4]);
        for message in (0..64u8).map(|n| [n]) {
            let (mut signature, mut again) = ([0; 64], [0; 64]);
            key.sign(&message, &mut signature).unwrap();
            key.sign(&message, &mut again).unwrap();
            assert_eq!(signature, again);
            let h = BigUint::from_bytes_be(&key.verifier.hash(&message).publish(64));
            let (root, doubled) = (BigUint::from_bytes_be(&signature), &h * 2u8 % &n);
            let squares = [&n - &h, h, &n - &doubled, doubled];
            kinds[squares.iter().position(|square| *square == root.pow(2) % &n).unwrap()] += 1;
            key.verifier.verify(0, &message, &signature).unwrap();
            assert!(key.verifier.verify(0, &message, &(&n - root).to_bytes_be()).is_err());
        }
        assert!(!kinds.contains(&0));
        key.exponents[1][0] ^= 4;
        assert!(matches!(key.sign(b"", &mut [0; 64]), Err(Error::Fault)));
    }
}
