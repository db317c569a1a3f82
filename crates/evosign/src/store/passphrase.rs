//! A passphrase, as it was typed or saved.

use std::fmt;

use evosign_sys::Secret;

use crate::{Error, Result, text};

/// A passphrase, in locked memory.
pub struct Passphrase(pub(super) Secret);

impl Passphrase {
    /// Takes the bytes exactly as they are. Refuses an empty passphrase.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        if bytes.is_empty() {
            return Err(Error::malformed("passphrase", "it is empty"));
        }
        Ok(Self(Secret::copy_of(bytes)))
    }

    /// Reads a passphrase as it was typed or saved: in UTF-8, UTF-16 or Latin-1, with or without a
    /// byte order mark and final line ends. Blanks count.
    pub fn from_text(text: &[u8]) -> Result<Self> {
        Self::new(text::decode(text).trim_end_matches('\n').as_bytes())
    }

    /// A second copy, in locked memory too.
    #[must_use]
    pub fn duplicate(&self) -> Self {
        Self(Secret::copy_of(self.expose()))
    }

    pub(crate) fn expose(&self) -> &[u8] {
        self.0.expose()
    }
}

impl fmt::Debug for Passphrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Passphrase(..)")
    }
}
