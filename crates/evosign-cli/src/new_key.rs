//! Putting a new key on disk as NAME.key and NAME.pub, for every command that makes one.

use std::fs::File;
use std::path::{Path, PathBuf};

pub(crate) use evosign::internal::beside_key;
use evosign::internal::public_key_file;
use evosign::store::{Access, KeyFile, Passphrase};
use evosign::{Scheme, SigningKey};
use evosign_sys::folder_of;

use crate::failure::{Failure, Result};
use crate::open_key::{KeyArgs, Protection, prompt_for_new_passphrase};
use crate::output::{Output, check_spares};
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

/// Files that are free for a new key, and its protection.
pub(crate) struct NewKey {
    key_path: PathBuf,
    public: Output,
    access: Access,
    /// For the key's companions.
    passphrase: Option<Passphrase>,
}

/// Refuses a NAME that could only give hidden or oddly named files.
pub(crate) fn check_name(name: &Path) -> Result<()> {
    let ends_in_folder =
        name.file_name().is_none() || name.as_os_str().as_encoded_bytes().ends_with(b"/");
    // A secret under such a name would be published by mistake.
    if ends_in_folder || input::is_stream(name) || name.extension().is_some_and(|end| end == "pub")
    {
        let message = format!("`{}` is not a name for a pair of key files", name.display());
        return Err(Failure::new(message).hint("give one such as `release` or `keys/release`"));
    }
    Ok(())
}

/// For `--create`: whether neither file of the pair exists. Refuses a public key alone.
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
        let (secret, public) = (key.key.display(), new.public.path().display());
        let fingerprint = file.key().verifying_key().fingerprint();
        say::note(format_args!("made {secret} and {public}, fingerprint {fingerprint}"));
    }
    Ok(())
}

/// Only spares concurrent commands a refusal: without the lock, nothing is overwritten either.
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
            new.access = new
                .access
                .passphrase(new.passphrase.insert(prompt_for_new_passphrase()?).duplicate());
        }
        Ok(new)
    }
}

impl NewKey {
    pub(crate) fn prepare(key_path: &Path, protection: &Protection) -> Result<Self> {
        check_name(key_path)?;
        let key = Output::for_key(key_path)?;
        let public = Output::for_key(&beside_key(key_path, ".pub"))?;
        if let Some(wrap_file) = &protection.wrap_file {
            check_name(wrap_file)?;
            let wrap_file = Output::for_key(wrap_file)?;
            let others =
                [key.path().to_owned(), public.path().to_owned(), beside_key(key_path, ".journal")];
            check_spares([&wrap_file], &others)?;
        }
        let access = protection.access(protection.read_passphrase()?);
        Ok(Self {
            key_path: key_path.to_owned(),
            public,
            access,
            passphrase: protection.read_passphrase()?,
        })
    }

    pub(crate) fn passphrase(&self) -> Option<&Passphrase> {
        self.passphrase.as_ref()
    }

    /// The secret goes first: a public key without it would be of no use to anybody.
    pub(crate) fn store(&self, key: SigningKey) -> Result<KeyFile> {
        let text = public_key_file(key.verifying_key(), self.public.path());
        let file = KeyFile::create(&self.key_path, key, &self.access)?;
        let recovery =
            format!("`evosign inspect {}` shows the public key", self.key_path.display());
        self.public.write(text.as_bytes()).map_err(|failure| failure.hint(recovery))?;
        Ok(file)
    }

    pub(crate) fn report(&self, key: &SigningKey) -> Report {
        let mut report = Report::default();
        report.text("key_file", self.key_path.display());
        report.text("public_key_file", self.public.path().display());
        report.secret_key(key.verifying_key(), key.period());
        report
    }
}
