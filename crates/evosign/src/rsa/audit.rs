//! Which of the two proofs of Jager, Kakvi and May (CCS 2018) covers a key and a hash.
//!
//! Both reduce a forgery, in the random oracle model, to a problem on a modulus of half the size.

use std::fmt;

use evosign_sys::big::{Origin, has_small_factor, is_prime_unless};
use evosign_sys::scrubbed;

use super::layout::hash_len;
use super::private::SHORT_EXPONENT;
use super::spec::{earns_tight_proof, has_proven_shape};
use super::{Hash, HashBits, PrivateKey, PublicKey, unusable};
use crate::primes::STACK;
use crate::{Progress, Result};

/// Below this, the problem that a proof rests on is itself within reach.
const SOUND_ASSUMPTION_BITS: usize = 2048;

/// What can be proven about signatures under a key, in any padding that the hash fits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audit {
    /// The best proof that applies.
    pub proof: Proof,
    /// What it rests on. Empty without a proof.
    pub assumptions: Vec<Assumption>,
    /// The size of the modulus whose strength the proof passes on.
    pub assurance_bits: Option<usize>,
    /// The shortest hash that a proof allows.
    pub least_hash_bits: usize,
    /// The length of the hash that was judged, if one was given.
    pub hash_bits: Option<usize>,
    /// What the verdict takes for granted, because it was not given.
    pub conditions: Vec<String>,
    /// What to change for a better proof or a stronger assumption.
    pub changes: Vec<String>,
    /// Why the key or the hash should not be relied on, whatever the proof.
    pub weaknesses: Vec<String>,
}

/// How closely a forgery is tied to a hard problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Proof {
    /// The reduction loses a small constant factor.
    Tight,
    /// It loses a factor of the number of signatures made.
    Loose,
    /// No proof applies, which does not mean that an attack is known.
    None,
}

/// A problem that is taken to be hard. Displayed as a short name such as `phi-hiding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Assumption {
    /// Telling whether a small prime divides the totient of a modulus of half the key's size.
    PhiHiding,
    /// Taking roots modulo a modulus of half the key's size.
    Rsa,
    /// Telling a modulus of two primes from one of three, at the key's size.
    TwoVersusThreePrimes,
}

impl PublicKey {
    /// Judges the key with a hash, or with the best one if neither its name nor its length is
    /// given. The primes are taken to be two equal ones.
    pub fn audit(&self, hash: Option<Hash>, hash_bits: Option<HashBits>) -> Result<Audit> {
        let broken =
            has_small_factor(self.modulus.value()).then_some("the modulus has a small factor");
        audit(self, Flaws { weakness: self.weakness(), broken }, None, hash, hash_bits)
    }
}

impl PrivateKey {
    /// As [`PublicKey::audit`], knowing the primes.
    pub fn audit(&self, hash: Option<Hash>, hash_bits: Option<HashBits>) -> Result<Audit> {
        self.audit_unless_cancelled(hash, hash_bits, &Progress::new())
    }

    /// [`audit`](Self::audit), which gives up if `progress` is cancelled. Testing the primes of a
    /// large key takes seconds.
    #[doc(hidden)]
    pub fn audit_unless_cancelled(
        &self,
        hash: Option<Hash>,
        hash_bits: Option<HashBits>,
        progress: &Progress,
    ) -> Result<Audit> {
        let Some(primes) = self.prime_bits() else {
            return self.public_key().audit(hash, hash_bits);
        };
        let stop = progress.cancelled_flag();
        let are_prime = scrubbed(STACK, || {
            self.primes().all(|prime| is_prime_unless(prime, Origin::Chosen, stop) == Some(true))
        });
        progress.check_cancelled()?;
        let broken = match (are_prime, self.has_short_exponent()) {
            (false, _) => Some("one of the key's primes is not prime"),
            (_, is_short) => is_short.then_some(SHORT_EXPONENT),
        };
        audit(
            self.public_key(),
            Flaws { weakness: self.weakness(), broken },
            Some(&primes),
            hash,
            hash_bits,
        )
    }
}

struct Flaws {
    weakness: Option<String>,
    /// A defect, such as a small factor, because of which no proof applies to the key.
    broken: Option<&'static str>,
}

fn audit(
    key: &PublicKey,
    flaws: Flaws,
    primes: Option<&[usize]>,
    hash: Option<Hash>,
    hash_bits: Option<HashBits>,
) -> Result<Audit> {
    let bits = key.bits();
    let least_len = HashBits::Half.len(bits)?;
    let len = match hash {
        Some(hash) => Some(hash_len(key, hash, hash_bits)?),
        None => hash_bits.map(|hash_bits| hash_bits.len(bits)).transpose()?,
    };
    if len.is_some_and(|len| len > bits / 8 - 2) {
        return Err(unusable(format!(
            "a hash that long fits no padding with a key of {bits} bits"
        )));
    }

    let hash_is_long = len.is_none_or(|len| len >= least_len);
    let shape_is_proven = primes.is_none_or(|primes| has_proven_shape(primes, bits));
    let exponent_is_small_prime = earns_tight_proof(&key.exponent, bits);
    let (proof, mut assumptions) = match hash_is_long && shape_is_proven && flaws.broken.is_none() {
        true if exponent_is_small_prime => (Proof::Tight, vec![Assumption::PhiHiding]),
        true => (Proof::Loose, vec![Assumption::Rsa]),
        false => (Proof::None, Vec::new()),
    };
    if proof != Proof::None && primes.is_none_or(|primes| primes.len() == 2) {
        assumptions.push(Assumption::TwoVersusThreePrimes);
    }

    let (least_hash_bits, half, quarter) = (8 * least_len, bits / 2, bits / 4);
    let shapes = format!("primes of {quarter}, {quarter} and {half} bits, or two of {half}");
    let conditions = [
        (len.is_none(), format!("signatures use a hash of at least {least_hash_bits} bits")),
        (primes.is_none(), format!("the key has {shapes}, which a public key does not show")),
    ];
    let changes = [
        (flaws.broken.is_some(), format!("make a new key: {}", flaws.broken.unwrap_or_default())),
        (
            !hash_is_long,
            format!(
                "use a hash of at least {least_hash_bits} bits, such as shake256 at half the modulus"
            ),
        ),
        (!shape_is_proven, format!("make a key with {shapes}")),
        (
            !exponent_is_small_prime,
            format!(
                "make a key whose exponent is a prime above 3 of at most {} bits, such as 65537",
                bits / 8
            ),
        ),
        (
            half < SOUND_ASSUMPTION_BITS,
            format!(
                "make a key of {} bits: a proof for this one gives only the strength of {half}",
                2 * SOUND_ASSUMPTION_BITS
            ),
        ),
    ];
    let weaknesses = [
        flaws.broken.map(str::to_owned).or(flaws.weakness),
        hash.zip(len).and_then(|(hash, len)| hash.weakness(len)),
    ];
    let applies = |(applies, text): (bool, String)| applies.then_some(text);
    Ok(Audit {
        proof,
        assumptions,
        assurance_bits: (proof != Proof::None).then_some(half),
        least_hash_bits,
        hash_bits: len.map(|len| 8 * len),
        conditions: conditions
            .into_iter()
            .filter(|_| proof != Proof::None)
            .filter_map(applies)
            .collect(),
        changes: changes.into_iter().filter_map(applies).collect(),
        weaknesses: weaknesses.into_iter().flatten().collect(),
    })
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Tight => "tight",
            Self::Loose => "loose",
            Self::None => "none",
        })
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PhiHiding => "phi-hiding",
            Self::Rsa => "rsa",
            Self::TwoVersusThreePrimes => "2-vs-3-primes",
        })
    }
}
