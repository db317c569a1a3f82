//! A key as OpenSSL holds it: the public key, and perhaps the way to its key file.
//!
//! Invariant: no secret key is held here. The key file is locked and loaded for one signature, and
//! has evolved before that signature is returned. So copies of a key, in any thread or process,
//! never share a period.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use evosign::file::KeyPair;
use evosign::store::{Access, KeyFile, KeyInfo, Passphrase};
use evosign::witness::parts::Record;
use evosign::{Registry, Scheme, SigningKey, VerifyingKey, x509};

use crate::failure::{Failure, Reason, Result};
use crate::fork;

#[derive(Clone)]
pub(crate) struct Key {
    pub(crate) public: VerifyingKey,
    pub(crate) file: Option<Arc<SecretFile>>,
}

/// Where a key's secret is, and what opens it.
pub(crate) struct SecretFile {
    /// Absolute, since the program may change its working directory.
    pub(crate) path: PathBuf,
    access: Access,
    pub(crate) has_passphrase: bool,
    /// This process has just made the key.
    pub(crate) is_new: bool,
    /// The period after the last one that was signed in here, or `u64::MAX` before the first.
    next_period: AtomicU64,
}

/// The files of a key that exists or is to be made.
pub(crate) struct Location<'a> {
    pub(crate) key_file: &'a Path,
    pub(crate) wrap_file: Option<&'a Path>,
}

impl Key {
    pub(crate) fn public(public: VerifyingKey) -> Result<Self> {
        x509::check_key(&public)?;
        Ok(Self { public, file: None })
    }

    /// The public key in a key file. That takes no passphrase.
    pub(crate) fn read_public(path: &Path) -> Result<Self> {
        Self::public(inspect(path)?.key)
    }

    /// A key that can sign. Calls `ask` if its file has a passphrase.
    pub(crate) fn open(
        location: &Location,
        ask: impl FnOnce() -> Result<Passphrase>,
    ) -> Result<Self> {
        let info = inspect(location.key_file)?;
        x509::check_key(&info.key)?;
        if info.has_wrap_file && location.wrap_file.is_none() {
            let cause = "it needs its wrap file: write evosign:KEY?wrap-file=FILE";
            return Err(Reason::Key.because(cause));
        }
        if info.is_enrolled && !Record::of_key(location.key_file).note_key_file().exists() {
            let cause = "it is enrolled with witnesses, but could never report: NAME.note-key and \
                         NAME.witness must move along with NAME.key";
            return Err(Reason::Key.because(cause));
        }
        let access = location.access(info.has_passphrase.then(ask).transpose()?)?;
        let _no_fork = fork::postpone()?;
        let file = SecretFile::new(location.key_file, access, info.has_passphrase)?;
        Ok(Self { public: info.key, file: Some(Arc::new(file)) })
    }

    /// Makes a counter key and its files, as `evosign keygen` does. Replaces no file.
    pub(crate) fn create(
        location: &Location,
        scheme: &Scheme,
        passphrase: Option<Passphrase>,
    ) -> Result<Self> {
        let has_passphrase = passphrase.is_some();
        let access = location.access(passphrase)?;
        let _no_fork = fork::postpone()?;
        KeyPair::check_free(location.key_file, &access)?;
        let key = SigningKey::generate(scheme)?;
        let public = key.verifying_key().clone();
        x509::check_key(&public)?;
        KeyPair::create(location.key_file, key, &access)?;
        let file = SecretFile::new(location.key_file, access, has_passphrase)?;
        Ok(Self { public, file: Some(Arc::new(SecretFile { is_new: true, ..file })) })
    }

    pub(crate) fn largest_signature(&self) -> usize {
        x509::largest_signature(self.public.scheme())
    }

    /// The key's file, or a failure if this is only a public key.
    pub(crate) fn secret_file(&self) -> Result<&SecretFile> {
        let cause = "a public key cannot sign: name the key file, as in evosign:ca.key";
        self.file.as_deref().ok_or_else(|| Reason::Key.because(cause))
    }

    /// Signs in the key file's current period, and uses that period up.
    pub(crate) fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        let file = self.secret_file()?;
        file.sign(&self.public, message).map_err(|failure| failure.about(file.path.display()))
    }
}

impl SecretFile {
    fn new(path: &Path, access: Access, has_passphrase: bool) -> Result<Self> {
        let access = access.derived_for(path)?;
        let next_period = AtomicU64::new(u64::MAX);
        Ok(Self { path: absolute(path)?, access, has_passphrase, is_new: false, next_period })
    }

    fn sign(&self, expected: &VerifyingKey, message: &[u8]) -> Result<Vec<u8>> {
        let _no_fork = fork::postpone()?;
        let mut pair = KeyPair::open(&self.path, &self.access, false)?;
        if pair.key().verifying_key() != expected {
            let cause = "it now holds another key than the one that was loaded";
            return Err(Reason::Key.because(cause));
        }
        // Reading the journal costs as much as signing, so it is done only for the first signature,
        // and if anything else has moved the key since the last.
        if pair.key().period() != self.next_period.load(Ordering::Relaxed)
            && let Some(behind) = pair.warning()?
        {
            return Err(Reason::Key.because(format!(
                "{behind}. Use the current key, or move this one past that period with `evosign evolve --to`"
            )));
        }
        let signature = x509::sign(&mut pair, message)?;
        self.next_period.store(pair.key().period(), Ordering::Relaxed);
        Ok(signature.to_bytes())
    }
}

impl Location<'_> {
    fn access(&self, passphrase: Option<Passphrase>) -> Result<Access> {
        let mut access = Access::new();
        if let Some(path) = self.wrap_file {
            access = access.wrap_file(absolute(path)?);
        }
        if let Some(passphrase) = passphrase {
            access = access.passphrase(passphrase);
        }
        Ok(access)
    }
}

/// What a key file shows without its passphrase.
pub(crate) fn inspect(path: &Path) -> Result<KeyInfo> {
    let _no_fork = fork::postpone()?;
    Ok(KeyFile::inspect(path, &Registry::new())?)
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| file_failure(path, &error))
}

pub(crate) fn file_failure(path: &Path, error: &io::Error) -> Failure {
    Reason::Key.because(format!("cannot open {}: {error}", path.display()))
}
