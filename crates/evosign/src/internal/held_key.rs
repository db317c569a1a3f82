//! A key as C and Python hold it: in memory, or as the command's NAME.key, NAME.pub and NAME.journal.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use evosign_sys::NewFile;

use super::{beside_key, choose_scheme, journal_of};
use crate::file::{FileSignature, Journal, Statement};
use crate::store::{Access, KeyFile};
use crate::{Error, KeyOptions, Registry, Result, Schedule, SigningKey, TrustedKey, VerifyingKey};

/// A secret key, wherever it lives.
#[derive(Debug)]
pub enum HeldKey {
    /// Stays in its period until it is evolved.
    Memory(Box<SigningKey>),
    /// Follows the rules of [`KeyFile::sign_with`]. The path is its journal's.
    File(Box<KeyFile>, PathBuf),
}

impl HeldKey {
    /// Stores the key that `make` gives, which is asked for only if both names are free.
    pub fn create<E: From<Error>>(
        path: &Path,
        access: &Access,
        make: impl FnOnce() -> Result<SigningKey, E>,
    ) -> Result<Self, E> {
        if path.extension().is_some_and(|extension| extension == "pub") {
            return Err(Error::malformed("name for a secret key", "it ends in .pub").into());
        }
        let public_path = beside_key(path, ".pub");
        let absolute = |path: &Path| std::path::absolute(path).ok();
        if let Some(wrap_file) = &access.wrap_file
            && (wrap_file.extension().is_some_and(|extension| extension == "pub")
                || [path, &journal_of(path)].map(absolute).contains(&absolute(wrap_file)))
        {
            let reason = "it is that of a public key, of the key itself or of its journal";
            return Err(Error::malformed("name for a wrap file", reason).into());
        }
        for name in [path, &public_path] {
            if name.symlink_metadata().is_ok() {
                return Err(Error::io("create", name)(io::Error::new(
                    io::ErrorKind::AlreadyExists,
                    "it exists, and no key is overwritten",
                ))
                .into());
            }
        }
        let failed = Error::io("create", &public_path);
        let public = NewFile::create(&public_path, 0o666).map_err(&failed)?;
        let key = make()?;
        let text = public_key_file(key.verifying_key(), &public_path);
        public.file().write_all(text.as_bytes()).map_err(&failed)?;
        let file = KeyFile::create(path, key, access)?;
        public.publish().map_err(failed)?;
        Ok(Self::of_file(file, path)?)
    }

    /// Locks and loads a key.
    pub fn open(path: &Path, access: &Access, allow_weak: bool) -> Result<Self> {
        let file = KeyFile::open(path, access)?;
        Error::check_strength(
            file.key().verifying_key().scheme().weakness().map(String::from),
            allow_weak,
        )?;
        Self::of_file(file, path)
    }

    /// The key, to read.
    pub fn key(&self) -> &SigningKey {
        match self {
            Self::Memory(key) => key,
            Self::File(file, _) => file.key(),
        }
    }

    /// See [`reuse_warning`].
    pub fn warning(&self) -> Result<Option<String>> {
        match self {
            Self::File(file, path) if path.exists() => {
                reuse_warning(&Journal::open(path)?, path, file.key())
            }
            _ => Ok(None),
        }
    }

    /// Moves to `period`. Without one, a scheduled key in a file moves to the clock's period, and
    /// any other key to its next.
    pub fn evolve(&mut self, period: Option<u64>) -> Result<()> {
        let is_scheduled = self.key().verifying_key().schedule().is_some();
        match (self, period) {
            (Self::Memory(key), Some(period)) => key.evolve_to(period),
            (Self::Memory(key), None) => key.evolve(),
            (Self::File(file, _), Some(period)) => file.evolve_to(period),
            (Self::File(file, _), None) if is_scheduled => file.catch_up(),
            (Self::File(file, _), None) => file.evolve(),
        }
    }

    /// Gives what `sign` makes, once that is safe.
    pub fn sign_with<T>(&mut self, sign: impl FnOnce(&SigningKey) -> Result<T>) -> Result<T> {
        match self {
            Self::Memory(key) => sign(key),
            Self::File(file, _) => file.sign_with(sign),
        }
    }

    /// Signs for an `.evosig` file, which the journal records.
    pub fn sign_statement(&mut self, statement: Statement) -> Result<FileSignature> {
        let Self::File(file, journal) = self else {
            return FileSignature::sign(self.key(), statement);
        };
        let (signature, mut journal) = file
            .sign_with(|key| Ok((FileSignature::sign(key, statement)?, Journal::open(journal)?)))?;
        journal.append(std::slice::from_ref(&signature))?;
        Ok(signature)
    }

    /// As [`KeyFile::take_period`]. A counter key in memory moves past that period too.
    pub fn take_period(&mut self) -> Result<SigningKey> {
        let copy = self.sign_with(SigningKey::duplicate)?;
        match self {
            Self::Memory(key) if key.verifying_key().schedule().is_none() => key.evolve()?,
            _ => {}
        }
        Ok(copy)
    }

    fn of_file(file: KeyFile, path: &Path) -> Result<Self> {
        // The program may change its folder while the key is open.
        let journal = std::path::absolute(journal_of(path)).map_err(Error::io("open", path))?;
        Ok(Self::File(file.into(), journal))
    }
}

/// The journal lies beside the key and proves nothing, but it can show an honest mistake.
pub fn reuse_warning(journal: &Journal, path: &Path, key: &SigningKey) -> Result<Option<String>> {
    let public = key.verifying_key();
    let first_unused = key.period().saturating_add(public.schedule().is_some().into());
    let reused = journal.last_period(public.fingerprint())?.filter(|last| *last >= first_unused);
    Ok(reused.map(|last| {
        format!(
            "the key is at period {}, but {} already lists period {last}: if the key was restored \
             from a copy, it is using periods again",
            key.period(),
            path.display()
        )
    }))
}

/// A key of the scheme `expression`, or of the default for its schedule.
pub fn generate(
    registry: &Registry,
    expression: Option<&str>,
    schedule: Option<Schedule>,
    allow_weak: bool,
) -> Result<SigningKey> {
    let scheme = choose_scheme(registry, expression, schedule.as_ref())?;
    let options = KeyOptions::new().allow_weak(allow_weak);
    SigningKey::generate_with(&scheme, &schedule.into_iter().fold(options, KeyOptions::schedule))
}

/// The text of a new public key file at `path`.
pub fn public_key_file(key: &VerifyingKey, path: &Path) -> String {
    let mut line = TrustedKey::new(key.clone());
    // The name is a courtesy. One that a public key file cannot hold is left out.
    line.set_name(&path.file_stem().unwrap_or_default().to_string_lossy()).ok();
    format!("{line}\n")
}
