//! The string that a leaf key really signs.
//!
//! Invariant: it binds the purpose, the key's id and the period, so a signature cannot be moved
//! to another of any of them. Cardano keys alone sign raw bytes, and sign nothing else.

use std::borrow::Cow;

use crate::hash::Tag;
use crate::{Error, Fingerprint, Result, Scheme};

/// What a signature is for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Message,
    File,
    Log,
    Flow,
    Sas,
}

impl Purpose {
    pub(crate) fn signed_string<'a>(
        self,
        (scheme, key): (&Scheme, Fingerprint),
        period: u64,
        content: &'a [u8],
    ) -> Result<Cow<'a, [u8]>> {
        let tag = match (self, scheme.is_cardano()) {
            (Self::Message, true) => return Ok(Cow::Borrowed(content)),
            (_, true) => return Err(Error::Unsupported("a Cardano key signs only raw bytes")),
            (Self::Message, false) => Tag::MESSAGE,
            (Self::File, false) => Tag::FILE,
            (Self::Log, false) => Tag::LOG,
            (Self::Flow, false) => Tag::FLOW,
            (Self::Sas, false) => Tag::SAS,
        };
        let digest = Tag::CONTENT.hash(&[content]);
        Ok(Cow::Owned(tag.prefix(&[key.as_bytes(), &period.to_be_bytes(), &digest])))
    }
}
