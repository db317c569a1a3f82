//! The id by which files and messages name a key.

use std::fmt;

use crate::hash::{Hash, Tag};

/// A key's id: the SHA-256 of its expression, schedule and root, or of a plain RSA key's SPKI.
/// Displayed in hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub(crate) Hash);

impl Fingerprint {
    /// The 32 bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The id of a key in binary form, whether or not its scheme is known.
    pub(crate) fn of_encoded(key: &[u8]) -> Self {
        Self(Tag::KEY_ID.hash(&[key]))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}
