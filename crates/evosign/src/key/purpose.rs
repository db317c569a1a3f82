//! The string that a leaf key really signs.
//!
//! Invariant: it binds the purpose, the key's id and the period, so a signature cannot be moved
//! to another of any of them. Cardano keys alone sign raw bytes, and sign nothing else.

use std::borrow::Cow;

use super::Signature;
use crate::hash::{Hash, Tag};
use crate::{Error, Fingerprint, Result, Scheme, merkle};

/// What a signature is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Message,
    File,
    Git,
    Log,
    Flow,
    Sas,
    X509,
}

impl Purpose {
    pub(crate) fn signed_string<'a>(
        self,
        (scheme, key): (&Scheme, Fingerprint),
        period: u64,
        content: &'a [u8],
    ) -> Result<Cow<'a, [u8]>> {
        match (self, scheme.is_cardano()) {
            (Self::Message, true) => Ok(Cow::Borrowed(content)),
            (_, true) => Err(Error::Unsupported("a Cardano key signs only raw bytes")),
            (_, false) => Ok(Cow::Owned(self.tagged(key, period, content))),
        }
    }

    /// The leaf by which the witnesses' tree commits to a signature, and to what it signs.
    pub(crate) fn leaf(self, key: Fingerprint, content: &[u8], signature: &Signature) -> Hash {
        merkle::leaf(&self.tagged(key, signature.period, content), &signature.to_bytes())
    }

    fn tagged(self, key: Fingerprint, period: u64, content: &[u8]) -> Vec<u8> {
        let tag = match self {
            Self::Message => Tag::MESSAGE,
            Self::File => Tag::FILE,
            Self::Git => Tag::GIT,
            Self::Log => Tag::LOG,
            Self::Flow => Tag::FLOW,
            Self::Sas => Tag::SAS,
            Self::X509 => Tag::X509,
        };
        tag.prefix(&[key.as_bytes(), &period.to_be_bytes(), &Tag::CONTENT.hash(&[content])])
    }
}
