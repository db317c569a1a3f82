//! Putting a new key on disk as NAME.key and NAME.pub, for every command that makes one.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use evosign::file::KeyPair;
pub(crate) use evosign::store::beside_key;
use evosign::store::{Access, Passphrase, check_secret_name};
use evosign::{Error, Scheme, SigningKey};
use evosign_sys::folder_of;

use crate::failure::{Failure, Result};
use crate::open_key::{KeyArgs, Protection, prompt_for_new_passphrase};
use crate::output::key_exists;
use crate::report::Report;
use crate::{input, say};

#[derive(clap::Args)]
pub(crate) struct NewKeyArgs {
    /// Write NAME.key and NAME.pub
    #[arg(short, long, value_name = "NAME")]
    output: PathBuf,

    /// Ask for a passphrase to encrypt the key with
    #[arg(long, conflicts_with = "passphrase_file")]
    passphrase: bool,

    #[command(flatten)]
    pub(crate) protection: Protection,
}

/// A key that is about to be made: its path, checked to be free, and how it will be protected.
pub(crate) struct NewKey {
    key_path: PathBuf,
    access: Access,
    /// For other secrets that are stored beside the key, such as a mediator's identity.
    passphrase: Option<Passphrase>,
}

/// Refuses a NAME that cannot be that of a secret file.
pub(crate) fn check_name(name: &Path) -> Result<()> {
    let hint = "give one such as `release` or `keys/release`";
    if input::is_stream(name) {
        return Err(Failure::new("`-` is not a name for a secret file").hint(hint));
    }
    check_secret_name(name).map_err(|error| Failure::from(error).hint(hint))
}

/// For `--create`: whether NAME.key has yet to be made. Fails if NAME.pub exists without it.
pub(crate) fn is_absent(key: &Path) -> Result<bool> {
    let _creators = lock_out_creators(key);
    pair_is_absent(key)
}

/// For `--create`: makes a default key, unless another command has made it meanwhile.
pub(crate) fn create_default(key: &KeyArgs) -> Result<()> {
    let _creators = lock_out_creators(&key.key);
    if pair_is_absent(&key.key)? {
        let new = NewKey::prepare(&key.key, &key.protection)?;
        let file = new.store(SigningKey::generate(&Scheme::default())?)?;
        let (secret, public) = (key.key.display(), new.public_path());
        let fingerprint = file.key().verifying_key().fingerprint();
        say::note(format_args!(
            "made {secret} and {}, fingerprint {fingerprint}",
            public.display()
        ));
    }
    Ok(())
}

/// Makes commands that run `--create` at the same time take turns, so that the later one uses the
/// new key and does not fail. No key is overwritten even if the folder cannot be locked.
fn lock_out_creators(key: &Path) -> Option<File> {
    File::open(folder_of(key)).ok().filter(|folder| folder.lock().is_ok())
}

fn pair_is_absent(key: &Path) -> Result<bool> {
    let public = beside_key(key, ".pub");
    let [has_key, has_public] = [key, &public].map(|path| path.symlink_metadata().is_ok());
    let (key, public) = (key.display(), public.display());
    if has_public && !has_key {
        return Err(Failure::new(format!("{public} exists, so --create makes no new key"))
            .hint(format!("find {key}, or choose another name")));
    }
    if has_key && !has_public {
        say::warning(format_args!(
            "{public} is missing; `evosign inspect {key}` shows the public key"
        ));
    }
    Ok(!has_key)
}

impl NewKeyArgs {
    pub(crate) fn has_passphrase(&self) -> bool {
        self.passphrase || self.protection.passphrase_file.is_some()
    }

    pub(crate) fn name(&self) -> PathBuf {
        beside_key(&self.output, "")
    }

    pub(crate) fn prepare(&self) -> Result<NewKey> {
        check_name(&self.output)?;
        let mut new = NewKey::prepare(&beside_key(&self.output, ".key"), &self.protection)?;
        if self.passphrase {
            let passphrase = prompt_for_new_passphrase()?;
            new.access = new.access.passphrase(passphrase.duplicate());
            new.passphrase = Some(passphrase);
        }
        Ok(new)
    }
}

impl NewKey {
    pub(crate) fn prepare(key_path: &Path, protection: &Protection) -> Result<Self> {
        check_name(key_path)?;
        if let Some(wrap_file) = &protection.wrap_file {
            check_name(wrap_file)?;
        }
        let access = protection.access(protection.read_passphrase()?);
        KeyPair::check_free(key_path, &access).map_err(|error| match &error {
            Error::Io { path, source, .. } if source.kind() == ErrorKind::AlreadyExists => {
                key_exists(path)
            }
            _ => error.into(),
        })?;
        Ok(Self {
            key_path: key_path.to_owned(),
            access,
            passphrase: protection.read_passphrase()?,
        })
    }

    pub(crate) fn passphrase(&self) -> Option<&Passphrase> {
        self.passphrase.as_ref()
    }

    pub(crate) fn store(&self, key: SigningKey) -> Result<KeyPair> {
        Ok(KeyPair::create(&self.key_path, key, &self.access)?)
    }

    pub(crate) fn report(&self, key: &SigningKey) -> Report {
        let mut report = Report::default();
        report.text("key_file", self.key_path.display());
        report.text("public_key_file", self.public_path().display());
        report.secret_key(key.verifying_key(), key.period());
        report
    }

    fn public_path(&self) -> PathBuf {
        beside_key(&self.key_path, ".pub")
    }
}
