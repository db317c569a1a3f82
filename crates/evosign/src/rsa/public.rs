//! The public key, and the public operation.

use std::fmt;
use std::sync::Arc;

use evosign_sys::big::{Modulus, Nat};

use super::{Exponent, Padding, invalid_key};
use crate::{Error, Result, primes, text};

/// A modulus of 512 to 16,384 bits, and an odd exponent from 3 to below it.
#[derive(Clone)]
pub struct PublicKey {
    pub(crate) modulus: Arc<Modulus>,
    pub(crate) exponent: Arc<Nat>,
}

impl PublicKey {
    /// Takes two big-endian numbers.
    pub fn new(modulus: &[u8], exponent: &[u8]) -> Result<Self> {
        Self::from_numbers(&Nat::from_bytes(modulus), &Nat::from_bytes(exponent))
    }

    /// Takes a modulus in hexadecimal, as tools and card schemes print it.
    pub fn from_hex(modulus: &str, exponent: &Exponent) -> Result<Self> {
        let digits = modulus.trim_start().strip_prefix("Modulus=").unwrap_or(modulus);
        let modulus = text::hex_number(digits)
            .ok_or_else(|| invalid_key("its modulus is not in hexadecimal"))?;
        match exponent {
            Exponent::Value(exponent) => Self::new(&modulus, exponent),
            _ => Err(invalid_key("its exponent has to be a number")),
        }
    }

    /// The size of the modulus.
    pub fn bits(&self) -> usize {
        self.modulus.bits()
    }

    /// The modulus, big-endian. Every signature has its length.
    pub fn modulus(&self) -> Vec<u8> {
        self.modulus.value().publish(self.modulus.bytes())
    }

    /// The exponent, big-endian.
    pub fn exponent(&self) -> Vec<u8> {
        self.exponent.publish(self.exponent.bits().div_ceil(8))
    }

    /// Why the key should not be relied on, as far as its public half shows.
    pub fn weakness(&self) -> Option<String> {
        primes::modulus_weakness(self.bits())
    }

    pub(super) fn from_numbers(modulus: &Nat, exponent: &Nat) -> Result<Self> {
        primes::check_modulus_size(modulus.bits())?;
        let modulus = Modulus::new(modulus).ok_or_else(|| invalid_key("its modulus is even"))?;
        if !exponent.is_odd() || exponent.equals(&[1]) || !exponent.is_below(modulus.value()) {
            return Err(invalid_key(
                "its exponent is not an odd number from 3 to below the modulus",
            ));
        }
        Ok(Self { modulus: Arc::new(modulus), exponent: Arc::new(exponent.trimmed()) })
    }

    /// X9.31 and ISO 9796-2 start with up to `6B`. Where that could exceed the modulus, their
    /// representative is a byte shorter.
    pub(super) fn representative_len(&self, padding: Padding) -> usize {
        let len = self.modulus.bytes();
        let top = self.modulus.value()[(len - 1) / 8] >> (8 * ((len - 1) % 8));
        len - usize::from(padding != Padding::Pkcs1 && top <= 0x6b)
    }

    /// `signature` raised to the exponent, if it has the modulus's length and is below it.
    pub(super) fn block(&self, signature: &[u8]) -> Option<Vec<u8>> {
        let len = self.modulus.bytes();
        let root = (signature.len() == len).then(|| self.modulus.residue(signature))??;
        Some(self.modulus.pow_public(&root, &self.exponent).publish(len))
    }

    /// The representative that `signature` is the root of.
    pub(super) fn open(&self, padding: Padding, signature: &[u8]) -> Result<Vec<u8>> {
        let modulus = &self.modulus;
        let root = (signature.len() == modulus.bytes()).then(|| modulus.residue(signature));
        let mut power =
            modulus.pow_public(&root.flatten().ok_or(Error::BadSignature)?, &self.exponent);
        // These two standards also let a signer give the negated root.
        if padding != Padding::Pkcs1 && power[0] % 16 != 12 {
            power = modulus.value().minus(&power);
        }
        let mut representative = power.publish(modulus.bytes());
        if representative.len() > self.representative_len(padding) && representative.remove(0) != 0
        {
            return Err(Error::BadSignature);
        }
        Ok(representative)
    }

    /// Whether a valid signature is the one that we make of its message, and not its negation.
    pub(crate) fn is_usual_root(&self, padding: Padding, signature: &[u8]) -> bool {
        let opens_directly =
            |root: Nat| self.modulus.pow_public(&root, &self.exponent)[0] % 16 == 12;
        match padding {
            Padding::Pkcs1 => true,
            Padding::X931 => self.smaller_root(signature) == signature,
            Padding::Iso9796 => self.modulus.residue(signature).is_some_and(opens_directly),
        }
    }

    /// The smaller of a signature and its negation.
    pub(super) fn smaller_root(&self, signature: &[u8]) -> Vec<u8> {
        let negated = self.modulus.value().minus(&Nat::from_bytes(signature));
        negated.publish(signature.len()).min(signature.to_vec())
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.modulus.value().equals(other.modulus.value()) && self.exponent.equals(&other.exponent)
    }
}

impl Eq for PublicKey {}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rsa::PublicKey({} bits, {})", self.bits(), self.fingerprint())
    }
}
