//! Tells evosign's files apart by their content.

use std::fmt;

use super::{journal, signature};
use crate::store::{KEY_MAGIC, WRAP_MAGIC};
use crate::{VerifyingKey, cardano, text};

/// Enough for any run of comments in front of the first public key.
const SNIFF_LEN: usize = 1 << 20;

/// What a file is meant to be. Displayed as a short name such as `public-key`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A [`KeyFile`](crate::store::KeyFile).
    SecretKey,
    /// The wrapping keys of a key file.
    WrapFile,
    /// [`TrustedKeys`](crate::TrustedKeys).
    PublicKey,
    /// A [`FileSignature`](super::FileSignature).
    Signature,
    /// A [`Journal`](super::Journal).
    Journal,
    /// cardano-cli's `kes.skey`.
    KesSigningKey,
    /// cardano-cli's `kes.vkey`.
    KesVerificationKey,
    /// cardano-cli's `node.opcert`.
    OperationalCertificate,
}

impl Kind {
    /// Recognises a file by its first mebibyte. That does not show that it is valid.
    pub fn of(file: &[u8]) -> Option<Self> {
        if file.starts_with(KEY_MAGIC) {
            return Some(Self::SecretKey);
        }
        if file.starts_with(WRAP_MAGIC) {
            return Some(Self::WrapFile);
        }
        let text = text::decode(&file[..file.len().min(SNIFF_LEN)]);
        let compact = text::without_blanks(&text);
        if compact.starts_with(&*text::without_blanks(signature::BEGIN)) {
            Some(Self::Signature)
        } else if text.lines().any(|line| line.trim_start().starts_with(VerifyingKey::PREFIX)) {
            Some(Self::PublicKey)
        } else if text.lines().take(2).any(|line| journal::parse_line(line).is_some()) {
            Some(Self::Journal)
        } else {
            cardano::envelope_kind(&compact)
        }
    }

    /// Says what a file is, when it is not what was expected.
    pub(crate) fn mismatch(file: &[u8]) -> String {
        match Self::of(file) {
            Some(kind) => format!("it is {}", kind.names().1),
            None if file.is_empty() => "it is empty".to_owned(),
            None => "it does not start like one".to_owned(),
        }
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::SecretKey => ("secret-key", "a secret key"),
            Self::WrapFile => ("wrap-file", "a wrap file"),
            Self::PublicKey => ("public-key", "a public key"),
            Self::Signature => ("signature", "a signature"),
            Self::Journal => ("journal", "a journal"),
            Self::KesSigningKey => ("kes-signing-key", "a cardano-cli KES signing key"),
            Self::KesVerificationKey => {
                ("kes-verification-key", "a cardano-cli KES verification key")
            }
            Self::OperationalCertificate => {
                ("operational-certificate", "an operational certificate")
            }
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.names().0)
    }
}
