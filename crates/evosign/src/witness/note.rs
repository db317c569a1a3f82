//! A tree's size and root with signatures: C2SP's tlog-checkpoint, signed-note and tlog-cosignature.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;

use super::vkey::{Algorithm, Vkey, is_name};
use crate::codec::Writer;
use crate::hash::Hash;
use crate::merkle::sparse::MAX_SIZE;
use crate::{Error, Fingerprint, Result, magic};

const WHAT: &str = "signed checkpoint";
const MAX_SIGNATURES: usize = 128;

/// A checkpoint and its signatures. Nothing in it is verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The lines that are signed, with the last one's newline.
    pub(super) text: String,
    size: u64,
    root: Hash,
    pub(super) lines: Vec<Line>,
}

/// One signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub(super) name: String,
    pub(super) id: [u8; 4],
    pub(super) signature: Vec<u8>,
}

/// The origin line of a key's tree, which is also the name of its note key.
pub fn origin_of(key: Fingerprint) -> String {
    format!("{}{key}", magic::ORIGIN)
}

/// Whether `origin` is one that [`origin_of`] gives.
pub fn is_evosign_origin(origin: &str) -> bool {
    origin.strip_prefix(magic::ORIGIN).is_some_and(|id| id.len() == 64)
}

impl Note {
    /// A checkpoint of `key`, not yet signed.
    pub fn new(key: Fingerprint, size: u64, root: Hash) -> Self {
        let text = format!("{}\n{size}\n{}\n", origin_of(key), STANDARD.encode(root));
        Self { text, size, root, lines: Vec::new() }
    }

    /// Reads a note exactly as the standard has it.
    pub fn parse(note: &str) -> Result<Self> {
        let refuse = |reason| Error::malformed(WHAT, reason);
        if note.contains(|c| c < ' ' && c != '\n') {
            return Err(refuse("it has a control character"));
        }
        let (text, signatures) =
            note.split_once("\n\n").ok_or_else(|| refuse("it has no signature"))?;
        let [origin, size, root, ..] = text.split('\n').collect::<Vec<_>>()[..] else {
            return Err(refuse("it lacks its origin, its size or its root"));
        };
        if origin.is_empty() {
            return Err(refuse("its origin is empty"));
        }
        let size = decimal(size).ok_or_else(|| refuse("its size is no number up to 2^62"))?;
        let root = hash_of_base64(root).ok_or_else(|| refuse("its root is no hash"))?;
        let mut note = Self { text: format!("{text}\n"), size, root, lines: Vec::new() };
        note.add_signatures(signatures)?;
        Ok(note)
    }

    /// The first line, which names the log.
    pub fn origin(&self) -> &str {
        self.text.split('\n').next().unwrap_or_default()
    }

    /// The number of leaves.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The tree's root.
    pub fn root(&self) -> Hash {
        self.root
    }

    /// Adds one or more signature lines, such as a witness's answer.
    pub fn add_signatures(&mut self, lines: &str) -> Result<()> {
        let damaged = || Error::malformed(WHAT, "a signature line is damaged");
        for line in lines.strip_suffix('\n').ok_or_else(damaged)?.split('\n') {
            let fields = line.strip_prefix("— ").and_then(|rest| rest.split_once(' '));
            self.lines.push(
                fields.and_then(|(name, base64)| Line::parse(name, base64)).ok_or_else(damaged)?,
            );
            Error::check_limit("signatures on a checkpoint", self.lines.len(), MAX_SIGNATURES)?;
        }
        Ok(())
    }

    /// The same checkpoint, with only the first signature that claims to be by `key`.
    pub fn only_first_by(&self, key: &Vkey) -> Self {
        Self {
            text: self.text.clone(),
            lines: self.lines_by(key).take(1).cloned().collect(),
            ..*self
        }
    }

    /// The same checkpoint, with only the signatures that have the origin as their name.
    pub fn without_cosignatures(&self) -> Self {
        let lines = self.lines.iter().filter(|line| line.name == self.origin()).cloned().collect();
        Self { text: self.text.clone(), lines, ..*self }
    }

    /// Whether `key` has signed. It is an error if a signature claims that key and does not verify.
    pub fn is_signed_by(&self, key: &Vkey) -> Result<bool> {
        let mut is_signed = false;
        let mut lines: Vec<_> = self.lines_by(key).collect();
        // A replayed line that is repeated many times costs one verification.
        lines.dedup();
        for line in lines {
            let (time, signature) = match key.algorithm {
                Algorithm::Ed25519 => (0, &line.signature[..]),
                _ => line.timed().ok_or(Error::BadSignature)?,
            };
            if !self.message(key, time).is_some_and(|message| key.has_signed(&message, signature)) {
                return Err(Error::BadSignature);
            }
            is_signed = true;
        }
        Ok(is_signed)
    }

    /// When the witness with this `key` first cosigned, to the second. A cosignature without a time
    /// does not count.
    pub fn cosigned_at(&self, key: &Vkey) -> Result<Option<Timestamp>> {
        self.is_signed_by(key)?;
        Ok(self.claimed_time(key))
    }

    /// Adds the signatures of `other`, which has the same text, unless their keys have signed here.
    pub fn merge(&mut self, other: &Self) {
        for line in &other.lines {
            if !self.has_signer_of(line) && self.lines.len() < MAX_SIGNATURES {
                self.lines.push(line.clone());
            }
        }
    }

    pub(super) fn has_signer_of(&self, line: &Line) -> bool {
        self.lines.iter().any(|own| (&own.name, own.id) == (&line.name, line.id))
    }

    /// What [`cosigned_at`](Self::cosigned_at) would give if the cosignature is sound.
    pub(super) fn claimed_time(&self, key: &Vkey) -> Option<Timestamp> {
        self.lines_by(key).filter_map(Line::claimed_time).min()
    }

    /// The bytes that `key` signs at `time`. `None` if the origin is too long for its kind.
    pub(super) fn message(&self, key: &Vkey, time: u64) -> Option<Vec<u8>> {
        Some(match key.algorithm {
            Algorithm::Ed25519 => self.text.clone().into(),
            Algorithm::Ed25519Cosignature => {
                format!("cosignature/v1\ntime {time}\n{}", self.text).into()
            }
            Algorithm::MlDsaCosignature => {
                let mut message = b"subtree/v1\n\0".to_vec();
                message.put_u8(key.name().len().try_into().ok()?);
                message.put(key.name().as_bytes());
                message.put_u64(time);
                message.put_u8(self.origin().len().try_into().ok()?);
                message.put(self.origin().as_bytes());
                message.put_u64(0);
                message.put_u64(self.size);
                message.put(&self.root);
                message
            }
        })
    }

    fn lines_by<'a>(&'a self, key: &Vkey) -> impl Iterator<Item = &'a Line> {
        self.lines.iter().filter(|line| line.id == key.id && line.name == key.name())
    }
}

impl Line {
    pub(super) fn parse(name: &str, base64: &str) -> Option<Self> {
        let bytes =
            STANDARD.decode(base64).ok().filter(|bytes| bytes.len() > 4 && is_name(name))?;
        let (id, signature) = bytes.split_first_chunk()?;
        Some(Self { name: name.to_owned(), id: *id, signature: signature.to_vec() })
    }

    pub(super) fn claimed_time(&self) -> Option<Timestamp> {
        let second = self.timed()?.0.try_into().ok().filter(|second| *second > 0)?;
        Timestamp::from_second(second).ok()
    }

    /// A cosignature's time, and the signature proper.
    fn timed(&self) -> Option<(u64, &[u8])> {
        let (time, signature) = self.signature.split_first_chunk()?;
        Some((u64::from_be_bytes(*time), signature))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text)?;
        self.lines.iter().try_for_each(|line| line.fmt(f))
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "— {} {}", self.name, STANDARD.encode([&self.id[..], &self.signature].concat()))
    }
}

/// Reads a size or an index: digits without a leading zero, up to [`MAX_SIZE`].
pub fn decimal(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number: &u64| *number <= MAX_SIZE && number.to_string() == text)
}

/// Reads a hash in base64.
pub fn hash_of_base64(text: &str) -> Option<Hash> {
    STANDARD.decode(text).ok()?.try_into().ok()
}
