//! Signing every message in every way, and verifying the results.

use std::collections::HashMap;

use evosign::rsa::{Encoding, Hash, HashBits, Padding, PublicKey, Trailer};
use evosign::{Error as Refusal, ErrorKind};

use super::Key;
use crate::report::Measurement;
use crate::watch::timed;
use crate::{Error, Result, Watch};

pub(crate) const MAX_SIGNATURES: usize = 100_000;
/// The limit on the total size of the messages with ISO 9796-2, where each signature keeps a copy
/// of its message.
const MAX_RECOVERED_MIB: usize = 128;

/// One way to sign.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Signing {
    /// The index of the key in the batch.
    pub(crate) key: usize,
    pub(crate) padding: Padding,
    pub(crate) hash: Hash,
    /// The output length, for a hash that has no fixed one. By default, half the modulus.
    pub(crate) hash_bits: Option<HashBits>,
    /// The trailer of ISO 9796-2. By default, signing takes one that suits the hash, and verifying
    /// reads it from the signature.
    pub(crate) trailer: Option<Trailer>,
}

pub(crate) struct Signed {
    pub(crate) how: Signing,
    /// The index of the message in the list.
    pub(crate) message: usize,
    pub(crate) signature: Vec<u8>,
    /// The part of the message that an ISO 9796-2 signature does not hold, if that is known.
    pub(crate) rest: Option<Vec<u8>>,
}

/// For a valid signature, the recovered message if its padding recovers one.
pub(crate) type Verdict = Result<Option<Vec<u8>>, NotValid>;

/// Why a signature was not found valid.
pub(crate) struct NotValid {
    pub(crate) outcome: Outcome,
    pub(crate) reason: String,
}

/// What `evosign rsa verify` tells by its exit status, with the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Rejected,
    Unchecked,
    Valid,
}

/// Signs each message in each of `ways`, and times that. The ways take turns at each message.
pub(crate) fn sign(
    keys: &[Key],
    ways: &[Signing],
    messages: &[Vec<u8>],
    allow_weak: bool,
    watch: &Watch,
) -> Result<(Vec<Signed>, Vec<Measurement>)> {
    Error::check_range(
        "keys times hashes times messages",
        ways.len() * messages.len(),
        MAX_SIGNATURES,
    )?;
    let recovering = ways.iter().filter(|how| how.padding == Padding::Iso9796).count();
    check_recovered(recovering * messages.iter().map(Vec::len).sum::<usize>())?;
    watch.begin("signing", ways.len() * (messages.len() + 1));
    let (mut all, mut times) = (Vec::new(), vec![Vec::new(); ways.len()]);
    // Message 0 is signed twice, first to warm up.
    for (message, is_timed) in
        [(0, false)].into_iter().chain((0..messages.len()).map(|at| (at, true)))
    {
        for (how, times) in ways.iter().zip(&mut times) {
            let (key, encoding, text) =
                (&keys[how.key], how.for_signing().allow_weak(allow_weak), &messages[message][..]);
            let about = || Error::about(format!("key {} with {}", how.key + 1, how.hash));
            let private = key
                .private
                .as_ref()
                .ok_or_else(|| about()(Error::new("it is a public key, which cannot sign")))?;
            let (signature, time) = timed(|| private.sign(&encoding, text)).map_err(about())?;
            if is_timed {
                let held = (how.padding == Padding::Iso9796)
                    .then(|| key.public.capacity(&encoding))
                    .transpose()?;
                let rest = held.map(|held| text[held.min(text.len())..].to_vec());
                all.push(Signed { how: *how, message, signature, rest });
                times.push(time);
            }
            watch.step()?;
        }
    }
    Ok((all, measurements(keys, ways, "sign", times)))
}

/// Verifies and times each signature. `messages` may be left out for ISO 9796-2, which recovers
/// them; if they are given, the recovered ones must be the same.
pub(crate) fn verify(
    keys: &[Key],
    all: &[Signed],
    messages: Option<&[Vec<u8>]>,
    watch: &Watch,
) -> Result<(Vec<Verdict>, Vec<Measurement>)> {
    let recovering = all.iter().filter(|signed| signed.how.padding == Padding::Iso9796);
    check_recovered(
        recovering.filter_map(|signed| Some(messages?.get(signed.message)?.len())).sum(),
    )?;
    watch.begin("verifying", all.len());
    let (mut verdicts, mut ways, mut times) = (Vec::new(), Vec::new(), Vec::new());
    for (signed, number) in all.iter().zip(1..) {
        let Signed { how, signature, rest, .. } = signed;
        let lacks = |what, at: usize| {
            Error::new(format!("signature {number} needs {what} {}, which is not there", at + 1))
        };
        let (key, encoding) =
            (&keys.get(how.key).ok_or_else(|| lacks("key", how.key))?.public, how.for_verifying());
        let message = messages
            .map(|all| all.get(signed.message).ok_or_else(|| lacks("message", signed.message)))
            .transpose()?;
        let recovers = how.padding == Padding::Iso9796;
        if !recovers && message.is_none() {
            return Err(lacks("message", signed.message));
        }
        let (message, rest) = (message.map(Vec::as_slice), rest.as_deref().filter(|_| recovers));
        let check = || key.verify_parts(&encoding, signature, message, rest);
        // Verify once untimed, or the first hash of each key would pay for bringing the key into
        // the cache.
        drop(check());
        let at = ways.iter().position(|way| way == how).unwrap_or_else(|| {
            ways.push(*how);
            times.push(Vec::new());
            ways.len() - 1
        });
        let (verdict, time) = timed(|| Ok(check()))?;
        times[at].push(time);
        // Without the rest, a message that was given has only been checked, not recovered.
        let is_recovered = message.is_none() || rest.is_some();
        verdicts.push(match verdict {
            Ok((whole, _)) => Ok(is_recovered.then(|| whole.into_owned())),
            Err(refusal) => Err(explained(refusal, key, &encoding, signature).into()),
        });
        watch.step()?;
    }
    Ok((verdicts, measurements(keys, &ways, "verify", times)))
}

/// Replaces a plain rejection of `signature` with the command's reason for it, if there is one.
pub(crate) fn explained(
    refusal: Refusal,
    key: &PublicKey,
    encoding: &Encoding,
    signature: &[u8],
) -> Refusal {
    match refusal {
        Refusal::BadSignature => key.explain_rejection(encoding, signature),
        other => other,
    }
}

/// For each signature, why it should not be relied on even if it is valid.
pub(crate) fn weaknesses(keys: &[Key], all: &[Signed]) -> Vec<Option<String>> {
    let mut known = HashMap::new();
    let weakness = |Signed { how, .. }: &Signed| {
        let bits = how.hash_bits.filter(|_| how.hash.bits().is_none());
        let audit =
            || Some(keys[how.key].public.audit(Some(how.hash), bits).ok()?.weaknesses.join("; "));
        let way = (how.key, format!("{} {bits:?}", how.hash));
        known.entry(way).or_insert_with(audit).clone().filter(|all| !all.is_empty())
    };
    all.iter().map(weakness).collect()
}

fn check_recovered(bytes: usize) -> Result<()> {
    let what = "with ISO 9796-2, the MiB of messages over all keys and hashes";
    Error::check_range(what, bytes.div_ceil(1 << 20).max(1), MAX_RECOVERED_MIB)
}

impl From<Refusal> for NotValid {
    fn from(refusal: Refusal) -> Self {
        let is_rejected = refusal.is_rejection() || refusal.kind() == ErrorKind::MalformedSignature;
        let outcome = if is_rejected { Outcome::Rejected } else { Outcome::Unchecked };
        Self { outcome, reason: Error::from(refusal).to_string() }
    }
}

impl Outcome {
    pub(crate) fn of(verdict: &Verdict) -> Self {
        verdict.as_ref().err().map_or(Self::Valid, |not_valid| not_valid.outcome)
    }
}

impl Signing {
    fn for_signing(&self) -> Encoding {
        match (self.padding, self.trailer, self.hash.bits()) {
            // Only the explicit trailer works with a variable-length hash at every length.
            (Padding::Iso9796, None, None) => self.for_verifying().trailer(Trailer::Explicit),
            _ => self.for_verifying(),
        }
    }

    fn for_verifying(&self) -> Encoding {
        let mut encoding = Encoding::new(self.padding).hash(self.hash);
        if self.hash.bits().is_none() {
            encoding = encoding.hash_bits(self.hash_bits.unwrap_or(HashBits::Half));
        }
        if let Some(trailer) = self.trailer {
            encoding = encoding.trailer(trailer);
        }
        encoding
    }
}

fn measurements(
    keys: &[Key],
    ways: &[Signing],
    operation: &'static str,
    times: Vec<Vec<f64>>,
) -> Vec<Measurement> {
    let each = ways.iter().zip(times).map(|(Signing { key, padding, hash, .. }, times)| {
        let measurement = keys[*key].measurement(&format!(", {padding}, {hash}"), operation, times);
        measurement.with("padding", padding.to_string()).with("hash", hash.to_string())
    });
    each.collect()
}
