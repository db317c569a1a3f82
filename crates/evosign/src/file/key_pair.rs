//! A secret key with its public key file and its journal: NAME.key, NAME.pub and NAME.journal.
//!
//! Invariant: a file's signature is returned only after the key has been saved and the journal has
//! its line.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use evosign_sys::{NewFile, folder_of};

use super::{FileSignature, Journal, Signer, Statement};
use crate::key::Purpose;
use crate::store::{
    Access, HeldPeriod, KeyFile, beside_key, check_secret_name, companions_of, journal_of,
};
use crate::{Error, Result, Signature, SigningKey, TrustedKey, VerifyingKey, witness};

/// A key as the `evosign` command keeps it. Its key file stays locked until this is dropped.
///
/// A counter key evolves and is saved before each signature is returned. A scheduled key first
/// catches up with the clock.
#[derive(Debug)]
pub struct KeyPair(Place);

#[derive(Debug)]
enum Place {
    Memory(Box<SigningKey>),
    Disk { file: Box<KeyFile>, public: PathBuf, journal: PathBuf },
}

impl KeyPair {
    /// Stores `key` at `path`, such as `my.key`, and its public key as `my.pub`. Replaces no file,
    /// and after an error has made none.
    pub fn create(path: impl AsRef<Path>, key: SigningKey, access: &Access) -> Result<Self> {
        let path = path.as_ref();
        Self::check_free(path, access)?;
        let public_path = beside_key(path, ".pub");
        let failed = Error::io("create", &public_path);
        let public = NewFile::create(&public_path, 0o666).map_err(&failed)?;
        let line = public_key_line(key.verifying_key(), &public_path);
        public.file().write_all(line.as_bytes()).map_err(&failed)?;
        Self::on_disk(KeyFile::create_with(path, key, access, Some((public, &public_path)))?, path)
    }

    /// Fails if [`create`](Self::create) would refuse `path`, for instance because one of the files
    /// exists. Call it before making a key that takes long to generate.
    pub fn check_free(path: impl AsRef<Path>, access: &Access) -> Result<()> {
        let path = path.as_ref();
        check_secret_name(path)?;
        if let Some(wrap_file) = &access.wrap_file {
            check_secret_name(wrap_file)?;
            if is_same_place(wrap_file, path) || is_same_place(wrap_file, &journal_of(path)) {
                let reason = "it is that of the key itself or of its journal";
                return Err(Error::malformed("name for a wrap file", reason));
            }
        }
        for name in [path, &beside_key(path, ".pub")].into_iter().chain(access.wrap_file.as_deref())
        {
            let failed = Error::io("create", name);
            if name.symlink_metadata().is_ok() {
                let reason = "it already exists, and evosign never overwrites a key";
                return Err(failed(io::Error::new(io::ErrorKind::AlreadyExists, reason)));
            }
            // Trying is the only sure way to learn whether the folder takes new files.
            NewFile::create(name, 0o600).map_err(failed)?;
        }
        Ok(())
    }

    /// Locks and loads the key at `path`. A key with weak parameters needs `allow_weak`.
    /// Afterwards, call [`warning`](Self::warning) and show the owner any result.
    pub fn open(path: impl AsRef<Path>, access: &Access, allow_weak: bool) -> Result<Self> {
        let file = KeyFile::open(&path, access)?;
        file.key().verifying_key().scheme().check_strength(allow_weak)?;
        Self::on_disk(file, path.as_ref())
    }

    /// Wraps a key that has no files, so that one piece of code can handle keys in memory and on
    /// disk. Signing does not evolve it, and it keeps no journal.
    pub fn in_memory(key: SigningKey) -> Self {
        Self(Place::Memory(key.into()))
    }

    /// The key. Signing with it directly neither evolves it nor saves anything.
    pub fn key(&self) -> &SigningKey {
        match &self.0 {
            Place::Memory(key) => key,
            Place::Disk { file, .. } => file.key(),
        }
    }

    /// Whether the key is [enrolled with witnesses](KeyFile::is_enrolled).
    pub fn is_enrolled(&self) -> bool {
        matches!(&self.0, Place::Disk { file, .. } if file.is_enrolled())
    }

    /// A warning if the journal lists periods that the key has yet to use, as it does when an old
    /// copy of the key has been restored. Pass it through [`escape`](crate::text::escape) to show
    /// it.
    pub fn warning(&self) -> Result<Option<String>> {
        let journal = match &self.0 {
            Place::Disk { journal, .. } if journal.is_file() => journal,
            _ => return Ok(None),
        };
        let (period, public) = (self.key().period(), self.key().verifying_key());
        // A scheduled key signs many times in its current period.
        let first_unused = period.saturating_add(public.schedule().is_some().into());
        let last = Journal::open_to_read(journal)?.last_period(public.fingerprint())?;
        Ok(last.filter(|last| *last >= first_unused).map(|last| {
            format!(
                "the key is at period {period}, but {} already lists period {last}: if the key was \
                 restored from a copy, it is using periods again",
                journal.display()
            )
        }))
    }

    /// Moves a scheduled key on disk to the period that the clock is in, and any other key to its
    /// next period.
    pub fn evolve(&mut self) -> Result<()> {
        let is_scheduled = self.key().verifying_key().schedule().is_some();
        match &mut self.0 {
            Place::Memory(key) => key.evolve(),
            Place::Disk { file, .. } if is_scheduled => file.catch_up(),
            Place::Disk { file, .. } => file.evolve(),
        }
    }

    /// Erases every period before `period`.
    pub fn evolve_to(&mut self, period: u64) -> Result<()> {
        match &mut self.0 {
            Place::Memory(key) => key.evolve_to(period),
            Place::Disk { file, .. } => file.evolve_to(period),
        }
    }

    /// Signs messages under the rules of [`KeyFile::sign_with`]. The journal gets no line.
    pub fn sign_with<T>(&mut self, sign: impl FnOnce(&SigningKey) -> Result<T>) -> Result<T> {
        match &mut self.0 {
            Place::Memory(key) => sign(key),
            Place::Disk { file, .. } => file.sign_with(sign),
        }
    }

    /// As [`KeyFile::hold_period`]. A counter key in memory moves past that period too.
    pub fn hold_period(&mut self) -> Result<HeldPeriod> {
        let held = self.sign_with(HeldPeriod::of)?;
        if let Place::Memory(key) = &mut self.0
            && key.verifying_key().schedule().is_none()
        {
            key.evolve()?;
        }
        Ok(held)
    }

    /// Signs in one period, and writes the journal, which names the `client` that asked.
    pub(super) fn sign_for(
        &mut self,
        purpose: Purpose,
        statements: &[Statement],
        client: Option<&str>,
    ) -> Result<Vec<FileSignature>> {
        let sign = |key: &SigningKey| FileSignature::sign_all(purpose, key, statements);
        let (file, journal) = match &mut self.0 {
            _ if statements.is_empty() => return Ok(Vec::new()),
            Place::Memory(key) => return sign(key),
            Place::Disk { file, journal, .. } => (file, journal),
        };
        // The journal is opened before a counter key evolves, so that a failure costs no period.
        let (signatures, mut journal) =
            file.sign_with(|key| Ok((sign(key)?, Journal::open(journal)?)))?;
        journal.append_for(client, &signatures)?;
        Ok(signatures)
    }

    /// Signs `content`, whose format has no statement of its own. The journal gets `description`.
    pub(crate) fn sign_described(
        &mut self,
        purpose: Purpose,
        content: &[u8],
        description: &Statement,
    ) -> Result<Signature> {
        let sign = |key: &SigningKey| key.sign_for(purpose, content);
        let (file, journal) = match &mut self.0 {
            Place::Memory(key) => return sign(key),
            Place::Disk { file, journal, .. } => (file, journal),
        };
        let (signature, mut journal) =
            file.sign_with(|key| Ok((sign(key)?, Journal::open(journal)?)))?;
        let key = file.key().verifying_key().fingerprint();
        journal.append_one(signature.period, description, key)?;
        Ok(signature)
    }

    fn on_disk(file: KeyFile, path: &Path) -> Result<Self> {
        // Made absolute, since the program may change its working directory while the key is open.
        let absolute = |name| std::path::absolute(name).map_err(Error::io("open", path));
        let [public, journal] = companions_of(path).map(absolute);
        Ok(Self(Place::Disk { file: file.into(), public: public?, journal: journal? }))
    }
}

impl Signer for KeyPair {
    fn public_key(&self) -> &VerifyingKey {
        self.key().verifying_key()
    }

    fn sign_statements(&mut self, statements: &[Statement]) -> Result<Vec<FileSignature>> {
        self.sign_for(Purpose::File, statements, None)
    }

    fn note_written(&mut self, period: u64, signatures: &[&Path]) -> Result<()> {
        let Place::Disk { file, .. } = &self.0 else { return Ok(()) };
        file.record().map_or(Ok(()), |folder| witness::owe(folder, period, signatures))
    }

    fn own_files(&self) -> Vec<PathBuf> {
        match &self.0 {
            Place::Memory(_) => Vec::new(),
            // The key file and its wrap file exist and hold no signature, so they are safe anyway.
            Place::Disk { public, journal, .. } => vec![public.clone(), journal.clone()],
        }
    }
}

fn public_key_line(key: &VerifyingKey, path: &Path) -> String {
    let mut line = TrustedKey::new(key.clone());
    // The key is named after its file. The name is optional, so one that a public key file cannot
    // hold is left out.
    line.set_name(&path.file_stem().unwrap_or_default().to_string_lossy()).ok();
    format!("{line}\n")
}

/// Whether two names, which need not exist yet, would be one file.
fn is_same_place(first: &Path, second: &Path) -> bool {
    let folder = |path| folder_of(path).canonicalize().ok();
    first.file_name() == second.file_name() && folder(first) == folder(second)
}
