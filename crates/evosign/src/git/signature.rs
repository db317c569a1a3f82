//! The text that git stores as a commit's or a tag's signature.
//!
//! Invariant: it has one spelling, since any other would give the same commit another id.

use std::fmt;

use crate::armor::Armor;
use crate::codec::{Reader, Writer};
use crate::error::signature_names;
use crate::file::FileSignature;
use crate::key::Purpose;
use crate::witness::{Policy, Receipt};
use crate::{Error, Result, magic};

const VERSION: u8 = 1;
const WHAT: &str = signature_names::GIT;

/// A signature for git, with its receipt if it had one in time. [`Display`](fmt::Display) gives its
/// text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitSignature {
    /// The answer to a [`Payload::request`](super::Payload::request).
    pub signed: FileSignature,
    /// It is not signed, but leads from `signed` to a checkpoint.
    pub receipt: Option<Receipt>,
}

impl GitSignature {
    /// Whether `receipt` leads from this signature to a checkpoint that has a quorum under `policy`.
    /// It does not verify the signature.
    pub fn is_covered_by(&self, receipt: &Receipt, policy: &Policy) -> bool {
        let signed = &self.signed;
        receipt
            .check(policy, signed.claimed_fingerprint(), signed.claimed_period(), signed.leaf())
            .is_ok()
    }

    /// Returns `None` for another program's signature, such as gpg's, ssh's or gitsign's.
    pub fn parse(text: &[u8]) -> Result<Option<Self>> {
        if !text.starts_with(Armor::GIT.line("BEGIN").as_bytes()) {
            return Ok(None);
        }
        let bytes = Armor::GIT.read(WHAT, text)?;
        let Some(bytes) = bytes.strip_prefix(magic::GIT_SIGNATURE) else { return Ok(None) };
        let parsed = Self::from_bytes(bytes).map_err(Error::in_signature(WHAT))?;
        if parsed.to_string().as_bytes() != text {
            return Err(Error::malformed(WHAT, "it is not spelled as evosign writes it"));
        }
        Ok(Some(parsed))
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(WHAT, bytes);
        reader.version(VERSION)?;
        let signed = FileSignature::from_bytes(Purpose::Git, reader.sized()?)?;
        let receipt = reader.optional(|reader| Receipt::parse(reader.sized()?))?;
        reader.finish().map(|()| Self { signed, receipt })
    }
}

impl fmt::Display for GitSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = [magic::GIT_SIGNATURE, &[VERSION]].concat();
        bytes.put_sized(&self.signed.to_bytes());
        bytes.put_optional(self.receipt.as_ref(), |receipt, bytes| {
            bytes.put_sized(receipt.to_string().as_bytes());
        });
        Armor::GIT.write(&bytes, f)
    }
}
