//! The private operation: blinded, constant-time, and checked before its result is released.
//!
//! The blinding needs no inverse. For a random `r`, `m^d = (m r^e)^(d-1) * m * r^(e-1)`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use evosign_sys::big::Nat;

use crate::primes::{Crt, random_residue};
use crate::rsa::PublicKey;
use crate::{Error, Result};

/// How many signatures one random `r` blinds before another is drawn. It is squared between uses.
const USES_OF_A_BLINDING: u32 = 32;

pub(super) struct Roots {
    public: PublicKey,
    crt: Crt,
    /// `d - 1`, for each factor.
    exponents: Vec<Nat>,
    /// `e` modulo `p - 1` for each prime `p`, if `e` is so long that checking a signature modulo
    /// each prime is quicker than modulo their product.
    check_exponents: Option<Vec<Nat>>,
    blinding: Mutex<Option<Blinding>>,
}

/// The two powers of the random `r` that blind and unblind, in Montgomery form.
struct Blinding {
    r_to_e: Nat,
    r_to_e_less_one: Nat,
    uses: u32,
}

impl Roots {
    /// Takes `d` for each factor.
    pub(super) fn new(public: PublicKey, crt: Crt, exponents: Vec<Nat>) -> Self {
        let e = &*public.exponent;
        let check_exponents = (e.len() > 1 && exponents.len() > 1).then(|| {
            let for_prime = |prime: &Nat| {
                Nat::resized(&e.div_rem(&prime.minus(&[1])).1, e.len().min(prime.len()))
            };
            crt.factors().iter().map(|prime| for_prime(prime.value())).collect()
        });
        let exponents = exponents.iter().map(|exponent| exponent.minus(&[1])).collect();
        Self { public, crt, exponents, check_exponents, blinding: Mutex::default() }
    }

    pub(super) fn crt(&self) -> &Crt {
        &self.crt
    }

    pub(super) fn exponent(&self, factor: usize) -> Nat {
        self.exponents[factor].plus(&[1])
    }

    /// The `e`-th root of a big-endian number below the modulus.
    pub(super) fn root(&self, representative: &[u8]) -> Result<Vec<u8>> {
        let modulus = &self.public.modulus;
        let read = || modulus.widened(&Nat::from_bytes(representative));
        let blinding = self.take_blinding()?;

        let mut blinded = read();
        modulus.montgomery_mul(&mut blinded, [&*blinding.r_to_e]);
        let mut root = modulus.mul(&self.crt.pow(&blinded, &self.exponents), &read());
        modulus.montgomery_mul(&mut root, [&*blinding.r_to_e_less_one]);

        // A root that is wrong modulo one prime would give the others away.
        if !self.is_root(&root, &read()) {
            return Err(Error::Fault);
        }
        *self.spare_blinding() = Some(blinding);
        Ok(root.publish(modulus.bytes()))
    }

    fn is_root(&self, root: &Nat, representative: &Nat) -> bool {
        let modulus = &self.public.modulus;
        root.is_below(modulus.value())
            && match &self.check_exponents {
                None => modulus.pow_public(root, &self.public.exponent).equals(representative),
                Some(exponents) => self.crt.factors().iter().zip(exponents).all(|(prime, e)| {
                    // Damage to the prime's own constants could make both sides zero.
                    let residue = prime.reduce(representative);
                    !residue.equals(&[0]) && prime.pow(&prime.reduce(root), e).equals(&residue)
                }),
            }
    }

    /// The blinding for one signature. The stored one is removed while it is in use, so that no two
    /// threads use the same.
    fn take_blinding(&self) -> Result<Blinding> {
        let modulus = &self.public.modulus;
        let spare = self.spare_blinding().take();
        if let Some(mut blinding) = spare.filter(|spare| spare.uses < USES_OF_A_BLINDING) {
            modulus.montgomery_square(&mut blinding.r_to_e);
            modulus.montgomery_square(&mut blinding.r_to_e_less_one);
            return Ok(Blinding { uses: blinding.uses + 1, ..blinding });
        }
        let r = random_residue(modulus)?;
        let power = modulus.pow_public(&r, &self.public.exponent.minus(&[1]));
        Ok(Blinding {
            r_to_e: modulus.to_montgomery(&modulus.mul(&power, &r)),
            r_to_e_less_one: modulus.to_montgomery(&power),
            uses: 1,
        })
    }

    fn spare_blinding(&self) -> MutexGuard<'_, Option<Blinding>> {
        self.blinding.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use crate::Error;
    use crate::rsa::{Encoding, Exponent, KeySpec, Padding, PrivateKey};

    fn key(primes: &[usize], exponent: Exponent) -> PrivateKey {
        let spec = KeySpec::with_primes(primes).exponent(exponent).allow_weak(true);
        PrivateKey::from_seed(&spec, &[1; 32]).unwrap()
    }

    fn flip(number: &mut [u64], bit: usize) {
        number[bit / 64 % number.len()] ^= 1 << (bit % 64);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_fault_releases_no_signature(
            primes in prop::sample::select(vec![vec![384, 384], vec![200, 260, 320]]),
            exponent in prop::sample::select(vec![Exponent::default(), Exponent::Quarter, Exponent::Full]),
            padding in prop::sample::select(vec![Padding::Pkcs1, Padding::X931, Padding::Iso9796]),
            (place, choice, bit) in (0..5, 0..64usize, 0..4096usize),
            message: [u8; 8],
        ) {
            let (mut key, encoding) = (key(&primes, exponent), Encoding::new(padding).allow_weak(true));
            key.sign(&encoding, &message[..]).unwrap();
            let roots = &mut key.roots;
            let blinding = roots.blinding.get_mut().unwrap().as_mut().unwrap();
            match place {
                0 => flip(&mut roots.exponents[choice % primes.len()], bit),
                1 => roots.crt.damage(choice, bit),
                4 => roots.crt.damage_factor(choice, 1 + bit % 190),
                2 => flip(&mut blinding.r_to_e, bit % 700),
                _ => flip(&mut blinding.r_to_e_less_one, bit % 700),
            }
            prop_assert!(matches!(key.sign(&encoding, &message[..]), Err(Error::Fault)));
        }
    }

    #[test]
    fn no_two_signatures_share_a_blinding() {
        let key = key(&[384, 384], Exponent::default());
        let mut seen = std::collections::HashSet::new();
        for _ in 0..100 {
            key.root(&[7; 90]).unwrap();
            assert!(seen.insert(key.roots.spare_blinding().as_ref().unwrap().r_to_e.to_vec()));
        }
    }
}
