//! What it takes to create or open a key file.

use std::path::PathBuf;

use super::cipher::Opener;
use super::passphrase::Passphrase;
use crate::Registry;

/// How a key file is protected, and how it may be used.
///
/// Creating a key applies the protection given here. Opening one uses as much of it as the
/// file needs.
#[derive(Debug, Default)]
pub struct Access {
    pub(super) passphrase: Option<Opener>,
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
        Self { passphrase: Some(Opener::Passphrase(passphrase)), ..self }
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

    /// Whether to wait while another handle has the key open, or fail with
    /// [`Error::Busy`](crate::Error::Busy).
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
