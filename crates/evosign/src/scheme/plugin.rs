//! The interface of a base scheme: one that signs, at the leaves of the constructions.
//!
//! Implement these three traits and add the scheme to a [`Registry`](crate::Registry). It then
//! works alone and inside every construction. `examples/outside_scheme.rs` is a whole one.

use std::ops::RangeInclusive;

use crate::{Error, Progress, Result};

/// A signature scheme with one period, or with several that it evolves through by itself.
///
/// The sizes, the number of periods and the mapping from seeds to keys must never change:
/// stored keys regenerate their subtrees from seeds.
pub trait BaseScheme: Send + Sync {
    /// The length of every public key.
    fn public_key_len(&self) -> usize;

    /// The length of every signature. Pad signatures whose length varies.
    fn signature_len(&self) -> usize;

    /// How many periods a key has.
    fn periods(&self) -> u64 {
        1
    }

    /// How deep the scheme's calls reach into the stack, in bytes. That much, up to 512 KiB, is
    /// zeroed after every call that handles a secret.
    fn stack_usage(&self) -> usize {
        64 << 10
    }

    /// Like [`stack_usage`](Self::stack_usage), for [`BaseKey::sign`] alone. Override it if signing
    /// needs less, so that less is zeroed after each signature.
    fn signing_stack_usage(&self) -> usize {
        self.stack_usage()
    }

    /// Why these parameters are weak, if they are fit only for old data and measurements. Making a
    /// key with them then needs [`allow_weak`](crate::KeyOptions::allow_weak).
    fn weakness(&self) -> Option<String> {
        None
    }

    /// About how many bits of work a forgery takes, up to 128. It is 0 if the scheme does not say.
    #[doc(hidden)]
    fn security_bits(&self) -> u32 {
        0
    }

    /// The levels of a signature, if [`BaseVerifier::verify_levels`] can check them one by one.
    fn levels(&self) -> Option<Levels> {
        None
    }

    /// Derives a key at period 0. The constructions pass 32 uniformly random bytes.
    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>>;

    /// [`generate`](Self::generate), which gives up if `progress` is cancelled meanwhile. Bases
    /// that search for primes override it, since one of their keys can take a minute.
    #[doc(hidden)]
    fn generate_unless_cancelled(
        &self,
        seed: &[u8],
        progress: &Progress,
    ) -> Result<Box<dyn BaseKey>> {
        progress.check_cancelled()?;
        self.generate(seed)
    }

    /// Rebuilds a key from what [`BaseKey::expose_secret`] gave at `period`.
    ///
    /// The default suits a one-period key whose secret is its seed.
    fn restore(&self, secret: &[u8], period: u64) -> Result<Box<dyn BaseKey>> {
        match period {
            0 => self.generate(secret),
            _ => Err(Error::base("an evolving base scheme must implement `restore`")),
        }
    }

    /// Prepares to verify under an untrusted public key of the right length.
    ///
    /// This cannot fail: for an invalid key, return a verifier that rejects everything.
    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier>;
}

/// A secret key of a [`BaseScheme`].
///
/// It must wipe its secrets when it is dropped, and those of earlier periods when it evolves.
/// [`Secret`](crate::hazmat::Secret) does that for you.
pub trait BaseKey: Send + Sync {
    /// The public key, derived from the secret. It is the same in every period.
    fn public_key(&self) -> &[u8];

    /// The secret as it is stored.
    fn expose_secret(&self) -> &[u8];

    /// Signs in the current period, filling all [`BaseScheme::signature_len`] bytes.
    fn sign(&self, message: &[u8], signature: &mut [u8]) -> Result<()>;

    /// Moves to a later period, below [`BaseScheme::periods`].
    fn evolve_to(&mut self, period: u64) -> Result<()> {
        Err(Error::NoSuchPeriod { requested: period, last: 0 })
    }
}

/// A public key of a [`BaseScheme`]. It is kept while its period stays in the verifier's cache,
/// so it may hold precomputed tables.
pub trait BaseVerifier: Send + Sync {
    /// Checks an untrusted signature of the right length, for a period that is in range.
    ///
    /// Every error is reported as [`Error::BadSignature`].
    fn verify(&self, period: u64, message: &[u8], signature: &[u8]) -> Result<()>;

    /// Checks only `levels`, counted from 1. The caller has already checked the levels before them.
    /// The default checks the whole signature.
    fn verify_levels(
        &self,
        period: u64,
        message: &[u8],
        signature: &[u8],
        levels: RangeInclusive<u32>,
    ) -> Result<()> {
        let _ = levels;
        self.verify(period, message, signature)
    }
}

/// How a signature can be checked in part, for less work and less assurance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Levels {
    /// How many levels a signature has.
    pub count: u32,
    /// A forgery that passes `l` levels takes `2^(l * bits_each)` hashes.
    pub bits_each: u32,
}

impl Levels {
    /// `count` levels, each of which adds `bits_each` to the cost of a forgery.
    pub fn new(count: u32, bits_each: u32) -> Self {
        Self { count, bits_each }
    }
}
