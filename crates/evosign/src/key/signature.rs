//! A signature, and the value that verifying one yields.

use std::fmt;
use std::sync::Arc;

use crate::codec::{Reader, Writer};
use crate::error::signature_names;
use crate::magic::Kind;
use crate::{Error, Result};

const VERSION: u8 = 1;

/// A period, the proof of that period's leaf key, and the leaf's signature.
#[derive(Clone, PartialEq, Eq)]
pub struct Signature {
    pub(crate) period: u64,
    /// Shared by all signatures of a period, so that signing does not copy it.
    pub(crate) proof: Arc<[u8]>,
    pub(crate) leaf: Vec<u8>,
}

impl Signature {
    /// The bytes of the encoding besides the proof and the leaf's signature.
    pub(crate) const FRAMING_LEN: usize = 17;

    /// The period that the signature claims. Only [`Verified::period`] can be trusted.
    pub fn claimed_period(&self) -> u64 {
        self.period
    }

    /// The one binary encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(Self::FRAMING_LEN + self.proof.len() + self.leaf.len());
        bytes.put_u8(VERSION);
        bytes.put_u64(self.period);
        bytes.put_sized(&self.proof);
        bytes.put_sized(&self.leaf);
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(signature_names::MESSAGE, bytes);
        reader.version(VERSION)?;
        let period = reader.u64()?;
        let signature =
            Self { period, proof: reader.sized()?.into(), leaf: reader.sized()?.into() };
        reader.finish()?;
        Ok(signature)
    }

    /// Like [`from_bytes`](Self::from_bytes), for the language bindings, but reports an unknown
    /// version as a malformed signature. This encoding has no magic string, so most junk would
    /// otherwise pass for a newer version.
    #[doc(hidden)]
    pub fn from_bytes_or_reject(bytes: &[u8]) -> Result<Self> {
        Self::from_bytes(bytes).map_err(|error| {
            let reason = match error {
                _ if Kind::by_marks(bytes) == Some(Kind::Signature) => {
                    "it is the text of an .evosig, which signs a file or data and not a message"
                }
                Error::NewerFormat { .. } => "it is not a signature, or needs a newer evosign",
                _ => return error,
            };
            Error::malformed(signature_names::MESSAGE, reason)
        })
    }
}

impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signature").field("period", &self.period).finish_non_exhaustive()
    }
}

/// Content whose signature has been checked, and the period in which it was signed.
#[derive(Clone, Copy, Debug)]
#[must_use = "a valid signature may still be a thief's: look at its period"]
pub struct Verified<T> {
    content: T,
    period: u64,
}

impl<T> Verified<T> {
    pub(crate) fn new(content: T, period: u64) -> Self {
        Self { content, period }
    }

    /// The period of the signature.
    pub fn period(&self) -> u64 {
        self.period
    }

    /// What was signed.
    pub fn content(&self) -> &T {
        &self.content
    }

    /// Passes only if a thief who copied the key in period `stolen_at` could not have signed.
    pub fn signed_before(self, stolen_at: u64) -> Result<Self> {
        if is_before_theft(self.period, Some(stolen_at)) {
            Ok(self)
        } else {
            Err(Error::SignedAfterTheft { period: self.period, stolen_at })
        }
    }
}

/// Whether a signature of `period` is out of a thief's reach. He can sign for the period in which
/// he copied the key, and for every later one. `None` means that no theft is known.
pub fn is_before_theft(period: u64, stolen_at: Option<u64>) -> bool {
    stolen_at.is_none_or(|stolen_at| period < stolen_at)
}
