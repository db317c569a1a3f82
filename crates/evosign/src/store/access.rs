//! What it takes to create or open a key file.

use std::fmt;
use std::path::PathBuf;

use evosign_sys::Secret;

use crate::{Error, Registry, Result, text};

/// How a key file is protected, and how it may be used.
///
/// Creating a key applies the protection given here. Opening one uses as much of it as the
/// file needs.
#[derive(Debug, Default)]
pub struct Access {
    pub(super) passphrase: Option<Passphrase>,
    pub(crate) wrap_file: Option<PathBuf>,
    pub(super) registry: Registry,
    pub(super) fail_if_busy: bool,
    pub(super) long_jumps: bool,
}

impl Access {
    /// No passphrase, no wrap file, the built-in schemes, and wait for the lock.
    pub fn new() -> Self {
        Self::default()
    }

    /// Encrypts the key under a passphrase, with Argon2id.
    #[must_use]
    pub fn passphrase(self, passphrase: Passphrase) -> Self {
        Self { passphrase: Some(passphrase), ..self }
    }

    /// Keeps the wrapping key in a separate file. Leave that out of backups, and a backup of the
    /// key file is worthless once the key has evolved.
    #[must_use]
    pub fn wrap_file(self, path: impl Into<PathBuf>) -> Self {
        Self { wrap_file: Some(path.into()), ..self }
    }

    /// The schemes that the key may use.
    #[must_use]
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Whether to wait while another handle has the key open, or fail with [`Error::Busy`].
    #[must_use]
    pub fn wait(self, wait: bool) -> Self {
        Self { fail_if_busy: !wait, ..self }
    }

    /// Whether a scheduled key may jump more than 35 days and more than two periods at once.
    #[must_use]
    pub fn confirm_jump(self, long_jumps: bool) -> Self {
        Self { long_jumps, ..self }
    }
}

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
