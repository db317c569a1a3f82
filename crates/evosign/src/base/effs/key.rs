//! Making a key, and signing. The stored secret is `p`, `q` and the `k` roots.

use evosign_sys::big::{Modulus, Nat, small_primes};
use evosign_sys::{Secret, scrubbed};
use zeroize::Zeroize;

use super::challenge::{Row, challenge};
use super::products::Products;
use super::{Params, Verifier};
use crate::codec::Writer;
use crate::hash::Tag;
use crate::hmac_drbg::HmacDrbg;
use crate::plugin::BaseKey;
use crate::primes::{Crt, Primes, STACK};
use crate::random::fill_random;
use crate::{Error, Progress, Result, cores};

pub(super) struct Key {
    params: Params,
    secret: Secret,
    public_key: Vec<u8>,
    verifier: Verifier,
    /// The moduli that signing computes with: `p` and `q`, or `n` alone under `no-crt`.
    crt: Crt,
    /// The secret roots, reduced modulo each factor of `crt`.
    pub(super) roots: Vec<Products>,
}

impl Key {
    pub(super) fn generate(params: Params, seed: &[u8], progress: &Progress) -> Result<Self> {
        // Whatever changes the public key is in the label, so that no two keys share a modulus.
        let mut label = Tag::EFFS_KEY.prefix(&[&[params.small_keys.into()]]);
        [params.k, params.bits].into_iter().for_each(|number| label.put_u32(number as u32));
        let primes: [Nat; 2] =
            Primes::new(HmacDrbg::for_key(seed, &label)?, params.bits / 2, 2, progress).take()?;
        let crt = Crt::new(&primes).ok_or_else(damaged)?;

        let mut secret = Secret::zeroed((params.k + 1) * params.number_len());
        let (stored_primes, stored_roots) = secret.expose_mut().split_at_mut(params.number_len());
        primes
            .iter()
            .zip(stored_primes.chunks_mut(params.bits / 16))
            .for_each(|(prime, room)| prime.write(room));
        let squares = squares(&params, &crt, stored_primes)?;
        // Modulo a prime that is 3 modulo 4, this power of a square is the inverse of its root.
        let exponents = primes.map(|prime| prime.half().half());
        let roots = cores::map(&squares, |square| {
            progress.check_cancelled()?;
            Ok(scrubbed(STACK, || crt.pow(square, &exponents)))
        });
        let roots = roots.into_iter().collect::<Result<Vec<_>>>()?;
        roots
            .iter()
            .zip(stored_roots.chunks_mut(params.number_len()))
            .for_each(|(root, room)| root.write(room));
        Self::assemble(params, secret, crt, &squares)
    }

    pub(super) fn restore(params: Params, secret: &[u8]) -> Result<Self> {
        if secret.len() != (params.k + 1) * params.number_len() {
            return Err(damaged());
        }
        let stored_primes = &secret[..params.number_len()];
        let primes: Vec<_> = stored_primes.chunks(params.bits / 16).map(Nat::from_bytes).collect();
        let crt = Crt::new(&primes).ok_or_else(damaged)?;
        let squares = squares(&params, &crt, stored_primes)?;
        Self::assemble(params, Secret::copy_of(secret), crt, &squares)
    }

    fn assemble(params: Params, secret: Secret, crt: Crt, squares: &[Nat]) -> Result<Self> {
        let mut public_key = crt.product().publish(params.number_len());
        squares.iter().for_each(|square| public_key.extend(square.publish(params.square_len())));
        let verifier = Verifier::new(params, &public_key).ok_or_else(damaged)?;
        let crt = if params.crt {
            crt
        } else {
            Crt::new([verifier.modulus.value()]).ok_or_else(damaged)?
        };
        // A drawn nonce stands for `r` times the square root of Montgomery's `R`, so that one
        // Montgomery squaring gives `r²`. `scale` takes that factor out of the answers.
        let (n, mut root_of_r) = (verifier.modulus.value(), verifier.modulus.widened(&[]));
        root_of_r.set_bit(32 * n.len(), true);
        let scale = root_of_r.inverse_mod_odd(n).ok_or_else(damaged)?;
        let roots: Vec<_> =
            secret.expose().chunks(params.number_len()).skip(1).map(Nat::from_bytes).collect();
        let roots = crt
            .factors()
            .iter()
            .map(|factor| Products::new(factor, &scale, &roots, params.signer_window))
            .collect();
        Ok(Self { params, secret, public_key, verifier, crt, roots })
    }

    /// Derives the `t` nonces from the secret, the message and fresh randomness together, because a
    /// repeated nonce would give the key away.
    fn nonces(&self, message: &[u8]) -> Result<Vec<Nat>> {
        let (modulus, mut fresh) = (&self.verifier.modulus, [0; 32]);
        fill_random(&mut fresh)?;
        let mut key = Tag::EFFS_NONCE.hash(&[&fresh, &self.secret.expose()[..32], message]);
        let (mut stream, mut bytes) =
            (blake3::Hasher::new_keyed(&key).finalize_xof(), Secret::zeroed(modulus.bytes()));
        key.zeroize();
        let draw = || {
            stream.fill(bytes.expose_mut());
            modulus.residue(bytes.expose())
        };
        Ok(std::iter::repeat_with(draw).flatten().take(self.params.t).collect())
    }

    fn answer(&self, nonce: &Nat, row: Row) -> Nat {
        let residues = self.crt.factors().iter().zip(&self.roots).map(|(factor, roots)| {
            let mut residue = factor.reduce(nonce);
            roots.earn_table(factor);
            roots.multiply(factor, &mut residue, row);
            residue
        });
        let answer = self.crt.combine(&residues.collect::<Vec<_>>());
        match self.verifier.greatest_answer.is_below(&answer) {
            true => self.verifier.modulus.value().minus(&answer),
            false => answer,
        }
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
        let (params, len, nonces) = (&self.params, self.params.number_len(), self.nonces(message)?);
        let mut squares: Vec<_> = nonces.iter().map(|nonce| Nat::copy_of(nonce)).collect();
        squares.iter_mut().for_each(|square| self.verifier.modulus.montgomery_square(square));
        let commitments: Vec<_> = squares.iter().flat_map(|square| square.publish(len)).collect();
        let mut made = challenge(params, message, &[&commitments, &[]]);
        for (at, (nonce, square)) in nonces.iter().zip(&squares).enumerate() {
            let row = Row::new(params, &made[..params.challenge_len()], at);
            let answer = self.answer(nonce, row);
            // An answer that is wrong modulo one prime would factor the modulus.
            if !self.verifier.commitment(&answer, row).is_some_and(|found| found.equals(square)) {
                return Err(Error::Fault);
            }
            made.extend(answer.publish(len));
        }
        if params.levelled {
            made.extend(&commitments[len..]);
        }
        signature.copy_from_slice(&made);
        Ok(())
    }
}

/// The public squares, which follow from the primes.
fn squares(params: &Params, crt: &Crt, stored_primes: &[u8]) -> Result<Vec<Nat>> {
    if !params.small_keys {
        let modulus = Nat::from_bytes(&crt.product().publish(params.number_len()));
        let modulus = Modulus::new(&modulus).ok_or_else(damaged)?;
        let mut generator = HmacDrbg::new(stored_primes, &Tag::EFFS_SQUARES.prefix(&[]));
        return Ok((0..params.k)
            .map(|_| modulus.square(&generator.draw_below(modulus.value())))
            .collect());
    }
    // Tests whether `small` is a square modulo both primes, by quadratic reciprocity (both are 3
    // modulo 4). Only the joint result leaks, not the result for either prime.
    let is_square = |small: &u64| {
        let modulus = Modulus::new(&Nat::copy_of(&[*small])).expect("the prime is odd");
        let symbol =
            |prime: &Modulus| modulus.pow_public(&modulus.reduce(prime.value()), &[small / 2])[0];
        let symbols = [symbol(&crt.factors()[0]), symbol(&crt.factors()[1])];
        Nat::copy_of(&symbols).equals(&[if small % 4 == 1 { 1 } else { small - 1 }; 2])
    };
    // Two is a square modulo primes that are 7 modulo 8.
    let squares = [2].into_iter().chain(small_primes().filter(is_square)).take(params.k);
    let squares: Vec<_> = squares.map(|square| Nat::copy_of(&[square])).collect();
    if squares.len() == params.k { Ok(squares) } else { Err(damaged()) }
}

fn damaged() -> Error {
    Error::base("an eFFS secret is damaged")
}
