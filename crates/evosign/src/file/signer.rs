//! The one interface through which files are signed.

use std::path::{Path, PathBuf};

use super::{FileSignature, Statement};
use crate::key::Purpose;
use crate::{Result, SigningKey, VerifyingKey};

/// Whatever can sign files: a [`KeyPair`](super::KeyPair), a key in memory, or a stand-in of your
/// own that asks another process.
pub trait Signer {
    /// The key under which the signatures verify.
    fn public_key(&self) -> &VerifyingKey;

    /// Signs all of `statements` in one period, and returns their signatures in the same order.
    ///
    /// It returns only once they are safe to release: a counter key on disk has left their period.
    fn sign_statements(&mut self, statements: &[Statement]) -> Result<Vec<FileSignature>>;

    /// The files that the signer keeps, such as a journal. No signature is written under one of
    /// these names, even if the file does not exist yet. The default is none.
    fn own_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Hears where the signatures of `period` were written, so that they can get receipts later.
    #[doc(hidden)]
    fn note_written(&mut self, _period: u64, _signatures: &[&Path]) -> Result<()> {
        Ok(())
    }
}

/// Signs in the current period, and stays in it.
impl Signer for SigningKey {
    fn public_key(&self) -> &VerifyingKey {
        self.verifying_key()
    }

    fn sign_statements(&mut self, statements: &[Statement]) -> Result<Vec<FileSignature>> {
        FileSignature::sign_all(Purpose::File, self, statements)
    }
}
