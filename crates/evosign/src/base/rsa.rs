//! RSA as a base. The public key is the modulus, and the exponent is 65537.

use std::sync::Arc;

use evosign_sys::Secret;

use super::{accept_if, or_rejecting};
use crate::plugin::{BaseKey, BaseScheme, BaseVerifier};
use crate::primes::{STACK, modulus_security_bits};
use crate::rsa::{Encoding, Hash, HashBits, KeySpec, Padding, PrivateKey, PublicKey, Trailer};
use crate::scheme::expression::{Argument, invalid};
use crate::{Error, Progress, Result};

const EXPONENT: &[u8] = &[1, 0, 1];
const OPTIONS: &str =
    "its options are a padding, a hash, and `provable` or `primes(count)`, each at most once";

struct Rsa {
    spec: KeySpec,
    padding: Padding,
    encoding: Encoding,
    /// The length of the hash, if it has only one.
    hash_bits: Option<usize>,
}

/// `rsa-BITS`, with options such as `(x931, sha512, primes(3))`.
pub(super) fn with_options(bits: usize, options: &[Argument]) -> Result<Arc<dyn BaseScheme>> {
    let (mut padding, mut hash, mut spec, mut default_hash) = (None, None, None, Hash::Sha256);
    let refuse = || invalid(format!("`rsa-{bits}` cannot be written so: {OPTIONS}"));
    for option in options {
        let is_repeated = match option.call().ok_or_else(refuse)? {
            ("provable", []) => {
                default_hash = Hash::Shake256;
                spec.replace(KeySpec::provable(bits)).is_some()
            }
            ("primes", &[Argument::Number(count @ 2..=16)]) => {
                let count = count as usize;
                let sizes: Vec<_> =
                    (0..count).rev().map(|at| bits.saturating_add(at) / count).collect();
                spec.replace(KeySpec::with_primes(&sizes)).is_some()
            }
            (name, []) => match (name.parse::<Padding>(), name.parse::<Hash>()) {
                (Ok(named), _) if named.to_string() == name => padding.replace(named).is_some(),
                (_, Ok(named)) if named.to_string() == name => hash.replace(named).is_some(),
                _ => return Err(refuse()),
            },
            _ => return Err(refuse()),
        };
        if is_repeated {
            return Err(refuse());
        }
    }
    let (padding, hash) = (padding.unwrap_or(Padding::Pkcs1), hash.unwrap_or(default_hash));
    if default_hash.bits().is_none() && hash.bits().is_some() {
        return Err(invalid(format!(
            "`provable` needs a hash of any length, and {hash} has one only"
        )));
    }
    if hash.bits().is_some_and(|bits| bits < 224) {
        return Err(invalid(format!("{hash} is too weak for a base")));
    }
    // Whether a weak key may be made is decided for the whole scheme.
    let spec = spec.unwrap_or_else(|| KeySpec::new(bits)).allow_weak(true);
    spec.check_sizes()?;
    let mut encoding = Encoding::new(padding).hash(hash).allow_weak(true);
    if hash.bits().is_none() {
        encoding = encoding.hash_bits(HashBits::Half);
    }
    if padding == Padding::Iso9796 {
        encoding = encoding.trailer(Trailer::Implicit);
    }
    least_key(bits)?.capacity(&encoding)?;
    Ok(Arc::new(Rsa { spec, padding, encoding, hash_bits: hash.bits() }))
}

/// A stand-in key with the smallest odd modulus of `bits` bits. An encoding that fits it fits every
/// key of that size, so options can be checked before a key is made.
fn least_key(bits: usize) -> Result<PublicKey> {
    let mut modulus = vec![0; bits.div_ceil(8)];
    modulus[0] = 1 << ((bits - 1) % 8);
    modulus[(bits - 1) / 8] |= 1;
    PublicKey::new(&modulus, EXPONENT)
}

impl Rsa {
    fn prime_lens(&self) -> impl Iterator<Item = usize> {
        self.spec.prime_bits().iter().map(|bits| bits.div_ceil(8))
    }

    fn wrap(&self, key: PrivateKey) -> Box<dyn BaseKey> {
        let mut primes = Secret::zeroed(self.prime_lens().sum());
        let mut room = primes.expose_mut();
        for (prime, len) in key.primes().zip(self.prime_lens()) {
            prime.write(room.split_off_mut(..len).expect("the lengths add up"));
        }
        let (modulus, encoding) = (key.public_key().modulus(), self.encoding.clone());
        Box::new(Key { key, primes, modulus, encoding })
    }
}

impl BaseScheme for Rsa {
    fn public_key_len(&self) -> usize {
        self.spec.bits().div_ceil(8)
    }

    fn signature_len(&self) -> usize {
        self.public_key_len()
    }

    /// Twice the arithmetic's depth: the RSA calls zero `STACK` bytes of stack themselves, and that
    /// zeroing uses stack too.
    fn stack_usage(&self) -> usize {
        2 * STACK
    }

    fn weakness(&self) -> Option<String> {
        self.spec.weakness()
    }

    fn security_bits(&self) -> u32 {
        // A small prime is found by the elliptic curve method, whatever the modulus. That takes
        // about as long as factoring a modulus of three times the prime's size.
        let least_prime = self.spec.prime_bits().iter().min().copied().unwrap_or(0);
        let of_modulus = modulus_security_bits(self.spec.bits().min(3 * (least_prime + 1)));
        self.hash_bits.map_or(of_modulus, |bits| of_modulus.min(bits as u32 / 2))
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        self.generate_unless_cancelled(seed, &Progress::new())
    }

    fn generate_unless_cancelled(
        &self,
        seed: &[u8],
        progress: &Progress,
    ) -> Result<Box<dyn BaseKey>> {
        let spec = self.spec.clone().progress(progress.for_part());
        Ok(self.wrap(PrivateKey::from_seed(&spec, seed)?))
    }

    fn restore(&self, mut secret: &[u8], _period: u64) -> Result<Box<dyn BaseKey>> {
        let primes: Option<Vec<_>> = self.prime_lens().map(|len| secret.split_off(..len)).collect();
        match primes.filter(|_| secret.is_empty()) {
            Some(primes) => Ok(self.wrap(PrivateKey::from_primes(&primes, EXPONENT)?)),
            None => Err(Error::base("the primes of an RSA key have the wrong length")),
        }
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        let key =
            PublicKey::new(public_key, EXPONENT).ok().filter(|key| key.bits() == self.spec.bits());
        or_rejecting(key.map(|key| Verifier {
            key,
            padding: self.padding,
            encoding: self.encoding.clone(),
        }))
    }
}

struct Key {
    key: PrivateKey,
    primes: Secret,
    modulus: Vec<u8>,
    encoding: Encoding,
}

impl BaseKey for Key {
    fn public_key(&self) -> &[u8] {
        &self.modulus
    }

    fn expose_secret(&self) -> &[u8] {
        self.primes.expose()
    }

    fn sign(&self, message: &[u8], signature: &mut [u8]) -> Result<()> {
        signature.copy_from_slice(&self.key.sign(&self.encoding, message)?);
        Ok(())
    }
}

struct Verifier {
    key: PublicKey,
    padding: Padding,
    encoding: Encoding,
}

impl BaseVerifier for Verifier {
    fn verify(&self, _period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        let is_valid = self.key.verify(&self.encoding, message, signature).is_ok();
        // X9.31 and ISO 9796-2 also allow the negated signature. A base accepts only the form that
        // evosign makes, so that nobody can turn one valid signature into another.
        accept_if(is_valid & self.key.is_usual_root(self.padding, signature))
    }
}
