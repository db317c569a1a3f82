//! The public key, which never changes.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::cache::{Cache, PeriodLeaf};
use super::{Check, Partial, Purpose, Signature, Verified};
use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::scheme::construction::{Vouched, check_proof};
use crate::{Error, Fingerprint, Registry, Result, Schedule, Scheme, magic, text};

const VERSION: u8 = 1;
const WHAT: &str = "public key";
const CHECKSUM_LEN: usize = 4;

/// A public key: a scheme, a schedule if it has one, and a 32-byte root.
///
/// It remembers the last few periods that it verified, so further signatures of those periods
/// cost one base verification each. Clones share that cache, on any thread.
#[derive(Clone)]
pub struct VerifyingKey {
    scheme: Scheme,
    schedule: Option<Schedule>,
    root: Hash,
    fingerprint: Fingerprint,
    cache: Option<Arc<Cache>>,
}

impl VerifyingKey {
    /// The start of a key's text form.
    #[doc(hidden)]
    pub const PREFIX: &str = magic::PUBLIC_KEY;

    pub(crate) fn new(scheme: Scheme, schedule: Option<Schedule>, root: Hash) -> Self {
        let fingerprint = Fingerprint::of_encoded(&encode(&scheme, schedule, &root));
        Self { scheme, schedule, root, fingerprint, cache: Some(Arc::default()) }
    }

    /// Checks that this key signed `message`. **This does not check for theft**: to apply a theft
    /// that a public key file records, use [`TrustedKeys::verify`](crate::TrustedKeys::verify).
    pub fn verify<'a>(
        &self,
        message: &'a [u8],
        signature: &Signature,
    ) -> Result<Verified<&'a [u8]>> {
        self.check(Purpose::Message, message, signature)?;
        Ok(Verified::new(message, signature.period))
    }

    /// Checks the proof in full, but of the leaf's signature only the first `level` levels, and at
    /// least one. A scheme without [levels](crate::plugin::Levels) is checked in full.
    pub fn verify_to_level<'a>(
        &self,
        message: &'a [u8],
        signature: &Signature,
        level: u32,
    ) -> Result<Partial<&'a [u8]>> {
        Ok(Partial::new(message, self.check_to_level(Purpose::Message, message, signature, level)?))
    }

    /// The same key, checking every proof in full and keeping nothing.
    pub fn without_cache(&self) -> Self {
        Self { cache: None, ..self.clone() }
    }

    /// The key's scheme.
    pub fn scheme(&self) -> &Scheme {
        &self.scheme
    }

    /// The dates of the periods, or `None` for a counter key.
    pub fn schedule(&self) -> Option<&Schedule> {
        self.schedule.as_ref()
    }

    /// The key's id.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// The one binary encoding. [`Display`](fmt::Display) gives the text form.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(&self.scheme, self.schedule, &self.root)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8], registry: &Registry) -> Result<Self> {
        let mut reader = Reader::new(WHAT, bytes);
        reader.version(VERSION)?;
        let expression = reader.text()?;
        let schedule = reader.optional(Schedule::read)?;
        let root = reader.array()?;
        reader.finish()?;
        let scheme = registry.parse(expression)?;
        if scheme.as_str() != expression {
            return Err(Error::malformed(WHAT, "its scheme is not in canonical form"));
        }
        Ok(Self::new(scheme, schedule, root))
    }

    /// Reads the text form, wherever blanks or line breaks were put into it.
    pub fn parse(text: &str, registry: &Registry) -> Result<Self> {
        let text = text::without_blanks(text);
        let encoded = text.strip_prefix(Self::PREFIX).ok_or_else(|| {
            Error::malformed(WHAT, format!("it does not start with `{}`", Self::PREFIX))
        })?;
        Self::from_bytes(&checked_bytes(encoded).ok_or_else(damaged)?, registry)
    }

    pub(crate) fn root(&self) -> &Hash {
        &self.root
    }

    /// What a leaf of this key really signs for `content`.
    pub(super) fn signed_string<'a>(
        &self,
        purpose: Purpose,
        period: u64,
        content: &'a [u8],
    ) -> Result<Cow<'a, [u8]>> {
        purpose.signed_string((&self.scheme, self.fingerprint), period, content)
    }

    /// Checks `signature` over `content`. Every way in which a signature can be wrong gives the
    /// same error, so that a forger does not learn which part failed.
    pub(crate) fn check(
        &self,
        purpose: Purpose,
        content: &[u8],
        signature: &Signature,
    ) -> Result<()> {
        self.check_in_sequence(purpose, content, signature, &mut Vouched::default())
    }

    /// Like `check`, for a run of signatures in consecutive periods. Pass the same `vouched` each
    /// time, and certificates shared with the previous proof are not verified again.
    pub(crate) fn check_in_sequence(
        &self,
        purpose: Purpose,
        content: &[u8],
        signature: &Signature,
        vouched: &mut Vouched,
    ) -> Result<()> {
        let signed = self.signed_string(purpose, signature.period, content)?;
        self.with_leaf(signature, vouched, |leaf| {
            leaf.accepts(&signed, &signature.leaf).then_some(())
        })
    }

    /// Checks the proof in full, and the leaf's signature up to `level`.
    pub(crate) fn check_to_level(
        &self,
        purpose: Purpose,
        content: &[u8],
        signature: &Signature,
        level: u32,
    ) -> Result<Arc<Check>> {
        let signed = self.signed_string(purpose, signature.period, content)?.into_owned();
        let check = self.with_leaf(signature, &mut Vouched::default(), |leaf| {
            let check = Check::new(Arc::clone(leaf), signed, signature.leaf.clone());
            check.raise(level).then_some(check)
        });
        check.map(Arc::new)
    }

    /// Finds the signature's leaf key, in the cache or by checking the proof, and lets `judge`
    /// check the leaf's signature. `judge` runs even if a link of the proof is broken, so that
    /// timing does not tell which failed. Succeeds only if both hold.
    fn with_leaf<T>(
        &self,
        signature: &Signature,
        vouched: &mut Vouched,
        judge: impl FnOnce(&Arc<PeriodLeaf>) -> Option<T>,
    ) -> Result<T> {
        if let Some(leaf) = self.cache.as_ref().and_then(|cache| cache.find(signature)) {
            return judge(&leaf).ok_or(Error::BadSignature);
        }
        if signature.period >= self.scheme.periods() {
            return Err(Error::BadSignature);
        }
        let construction = self.scheme.construction();
        let checked =
            check_proof(construction, &self.root, signature.period, &signature.proof, vouched);
        let (leaf, proof_holds) = checked.map_err(|_| Error::BadSignature)?;
        let leaf = Arc::new(PeriodLeaf::new(signature, leaf));
        let judged = judge(&leaf).filter(|_| proof_holds).ok_or(Error::BadSignature)?;
        if let Some(cache) = &self.cache {
            cache.insert(leaf);
        }
        Ok(judged)
    }
}

fn encode(scheme: &Scheme, schedule: Option<Schedule>, root: &Hash) -> Vec<u8> {
    let mut bytes = vec![VERSION];
    bytes.put_sized(scheme.as_str().as_bytes());
    bytes.put_optional(schedule, Schedule::write);
    bytes.put(root);
    bytes
}

/// Decodes the base64 that follows a key's prefix. Returns `None` unless it ends in the right
/// checksum, which is the start of the key's fingerprint.
pub(super) fn checked_bytes(encoded: &str) -> Option<Vec<u8>> {
    let mut bytes = URL_SAFE_NO_PAD.decode(encoded).ok()?;
    let checksum = bytes.split_off(bytes.len().checked_sub(CHECKSUM_LEN)?);
    Fingerprint::of_encoded(&bytes).0.starts_with(&checksum).then_some(bytes)
}

pub(super) fn damaged() -> Error {
    Error::malformed(WHAT, "its checksum fails, so it was cut short or mistyped")
}

impl fmt::Display for VerifyingKey {
    /// One word, as it stands in a public key file.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = self.to_bytes();
        bytes.put(&self.fingerprint.0[..CHECKSUM_LEN]);
        write!(f, "{}{}", Self::PREFIX, URL_SAFE_NO_PAD.encode(bytes))
    }
}

impl FromStr for VerifyingKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, &Registry::new())
    }
}

impl PartialEq for VerifyingKey {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Eq for VerifyingKey {}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VerifyingKey({}, {})", self.scheme, self.fingerprint)
    }
}
