//! The flags of every command that takes `-k`, and opening the key that they name.

use std::cell::OnceCell;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use evosign::file::KeyPair;
use evosign::store::{Access, KeyFile, KeyInfo, Passphrase};
use evosign::text::escape;
use evosign::{Error, Registry, SigningKey};
use evosign_mediator::Error as SasError;
use zeroize::Zeroizing;

use crate::failure::{Failure, Result};
use crate::prompt::Terminal;
use crate::{input, meter, say};

#[derive(clap::Args)]
pub(crate) struct KeyArgs {
    /// The secret key
    #[arg(short, long, value_name = "NAME.key")]
    pub(crate) key: PathBuf,

    #[command(flatten)]
    pub(crate) protection: Protection,
}

#[derive(clap::Args, Default)]
pub(crate) struct Protection {
    /// Read the key's passphrase from this file
    #[arg(long, value_name = "FILE")]
    pub(crate) passphrase_file: Option<PathBuf>,

    /// A separate file for the wrapping key, which encrypts the key file. Leave it out of backups,
    /// so that old copies of the key file cannot be read
    #[arg(long, value_name = "FILE")]
    pub(crate) wrap_file: Option<PathBuf>,

    /// The content of the passphrase file. It is cached because that file may be a pipe, which can
    /// be read only once, and `--create` needs it twice.
    #[arg(skip)]
    passphrase_text: OnceCell<Zeroizing<Vec<u8>>>,

    /// The passphrase that was given to open a PEM key. `sas renew` reuses it for the new key.
    #[arg(skip)]
    used: OnceCell<Passphrase>,
}

// The flags that set the passphrase of a new PEM key.
#[derive(clap::Args)]
pub(crate) struct NewPassphrase {
    /// Ask for a passphrase to encrypt the key with
    #[arg(long, conflicts_with = "passphrase_file")]
    passphrase: bool,

    /// Encrypt the key with the passphrase in this file
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

impl NewPassphrase {
    pub(crate) fn read(&self) -> Result<Option<Passphrase>> {
        match &self.passphrase_file {
            Some(path) => Passphrase::from_text(&input::read_small(path)?)
                .map(Some)
                .map_err(Failure::about(path)),
            None if self.passphrase => prompt_for_new_passphrase().map(Some),
            None => Ok(None),
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct AllowWeak {
    /// Allow weak parameters, such as a modulus under 2048 bits or SHA-1
    #[arg(long)]
    pub(crate) allow_weak: bool,
}

impl AllowWeak {
    /// Applies the library's rule on weak keys before the key is opened, for a command that has slow
    /// work to do first.
    pub(crate) fn check(&self, key: &KeyArgs, info: &KeyInfo) -> Result<()> {
        info.key.scheme().check_strength(self.allow_weak).map_err(Failure::about(&key.key))
    }
}

impl KeyArgs {
    /// The files that opening the key reads.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.key].into_iter().chain(self.protection.paths())
    }

    pub(crate) fn inspect(&self) -> Result<KeyInfo> {
        KeyFile::inspect(&self.key, &Registry::new()).map_err(|error| {
            let with_extension = input::with_suffix(&self.key, ".key");
            match Failure::about(&self.key)(error) {
                failure if !with_extension.exists() => failure,
                failure => failure.hint(format!("did you mean {}?", with_extension.display())),
            }
        })
    }

    /// Gathers the passphrase and wrap file for opening the key, prompting if it needs to.
    pub(crate) fn access(&self, info: &KeyInfo) -> Result<Access> {
        Ok(self.protection.access(self.passphrase(info)?))
    }

    pub(crate) fn passphrase(&self, info: &KeyInfo) -> Result<Option<Passphrase>> {
        let mut passphrase = self.protection.read_passphrase()?;
        if info.has_passphrase && passphrase.is_none() {
            passphrase = prompt_for_passphrase(&self.key)?;
        }
        self.warn_of_exposure(info);
        Ok(passphrase)
    }

    /// Opens the key file without waiting: it fails if another process holds the lock.
    pub(crate) fn open_at_once(&self, passphrase: Option<&Passphrase>) -> Result<KeyFile> {
        let access = self.protection.access(passphrase.map(Passphrase::duplicate)).wait(false);
        KeyFile::open(&self.key, &access).map_err(Failure::about(&self.key))
    }

    /// Opens the key file without its journal, waiting for the lock if need be.
    pub(crate) fn open(&self, confirm_jump: bool) -> Result<KeyFile> {
        self.open_when_free(&self.inspect()?, confirm_jump, |access| {
            KeyFile::open(&self.key, access)
        })
    }

    /// Opens the key file together with its journal, waiting for the lock if need be.
    pub(crate) fn open_pair(
        &self,
        info: &KeyInfo,
        confirm_jump: bool,
        allow_weak: bool,
    ) -> Result<KeyPair> {
        self.open_when_free(info, confirm_jump, |access| {
            KeyPair::open(&self.key, access, allow_weak)
        })
    }

    fn open_when_free<T>(
        &self,
        info: &KeyInfo,
        confirm_jump: bool,
        open: impl Fn(&Access) -> evosign::Result<T>,
    ) -> Result<T> {
        self.when_free(self.access(info)?.confirm_jump(confirm_jump), open)
    }

    /// Calls `open`, and says so if it has to wait for the lock.
    pub(crate) fn when_free<T>(
        &self,
        access: Access,
        open: impl Fn(&Access) -> evosign::Result<T>,
    ) -> Result<T> {
        let access = access.wait(false);
        let opened = match open(&access) {
            Err(Error::Busy) => {
                let key = self.key.display();
                say::note(format_args!("waiting for another process to release {key}"));
                open(&access.wait(true))
            }
            opened => opened,
        };
        opened.map_err(Failure::about(&self.key))
    }

    fn warn_of_exposure(&self, info: &KeyInfo) {
        let key = self.key.display();
        if self.protection.passphrase_file.is_some() && !info.has_passphrase {
            say::warning(format_args!("{key} has no passphrase; --passphrase-file is not used"));
        }
        if self.protection.wrap_file.is_some() && !info.has_wrap_file {
            say::warning(format_args!("{key} has no wrap file; --wrap-file is not used"));
        }
        if !info.has_passphrase && !info.has_wrap_file {
            warn_if_readable(&self.key);
        }
    }
}

impl Protection {
    /// The same flags, for the evolving key at `key`.
    pub(crate) fn for_key(&self, key: PathBuf) -> KeyArgs {
        let (passphrase_file, wrap_file) = (self.passphrase_file.clone(), self.wrap_file.clone());
        KeyArgs { key, protection: Self { passphrase_file, wrap_file, ..Self::default() } }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.passphrase_file.iter().chain(&self.wrap_file)
    }

    pub(crate) fn read_passphrase(&self) -> Result<Option<Passphrase>> {
        let Some(path) = &self.passphrase_file else { return Ok(None) };
        let text = match self.passphrase_text.get() {
            Some(text) => text,
            None => {
                input::read_small(path).map(|text| self.passphrase_text.get_or_init(|| text))?
            }
        };
        Passphrase::from_text(text).map(Some).map_err(Failure::about(path))
    }

    /// Opens the PEM key at `path` by calling `open`: first without a passphrase and then, if the
    /// key needs one, with that from `--passphrase-file` or the terminal.
    pub(crate) fn open_pem<T, E: Into<SasError>>(
        &self,
        path: &Path,
        open: impl Fn(Option<&Passphrase>) -> std::result::Result<T, E>,
    ) -> Result<T> {
        let (name, open) = (path.display(), |passphrase: Option<&Passphrase>| {
            open(passphrase).map_err(Into::into)
        });
        if self.wrap_file.is_some() {
            say::warning(format_args!("{name} has no wrap file; --wrap-file is not used"));
        }
        let opened = match open(None) {
            Err(SasError::Core(Error::PassphraseNeeded)) => {
                let passphrase = self
                    .read_passphrase()?
                    .map_or_else(|| prompt_for_passphrase(path), |given| Ok(Some(given)))?;
                match (
                    open(passphrase.map(|passphrase| self.used.get_or_init(|| passphrase))),
                    self.first_line(),
                ) {
                    (Err(SasError::Core(Error::WrongPassphrase)), Some(line)) => open(Some(&line)),
                    (opened, _) => opened,
                }
            }
            Err(error) => Err(error),
            Ok(bare) => {
                if self.passphrase_file.is_some() {
                    say::warning(format_args!(
                        "{name} has no passphrase; --passphrase-file is not used"
                    ));
                }
                warn_if_readable(path);
                Ok(bare)
            }
        };
        opened.map_err(|error| match error {
            SasError::Core(error) => Failure::about(path)(error),
            other => other.into(),
        })
    }

    pub(crate) fn used_passphrase(&self) -> Option<&Passphrase> {
        self.used.get()
    }

    /// The raw first line of the passphrase file, which OpenSSL takes as the passphrase. `None` if
    /// the file has not been read, or our own reading of it gives the same.
    fn first_line(&self) -> Option<Passphrase> {
        let text = self.passphrase_text.get()?;
        let line = text.split(|byte| *byte == b'\n').next()?;
        let is_plain = text.len() <= line.len() + 1 && line.is_ascii() && !line.ends_with(b"\r");
        Passphrase::new(line).ok().filter(|_| !is_plain)
    }

    pub(crate) fn access(&self, passphrase: Option<Passphrase>) -> Access {
        access_with(passphrase, self.wrap_file.as_deref())
    }
}

pub(crate) fn access_with(passphrase: Option<Passphrase>, wrap_file: Option<&Path>) -> Access {
    let mut access = Access::new();
    if let Some(passphrase) = passphrase {
        access = access.passphrase(passphrase);
    }
    if let Some(wrap_file) = wrap_file {
        access = access.wrap_file(wrap_file);
    }
    access
}

/// Makes a progress meter for evolving `key` to `period`. Without `period`, the target is the
/// period that the key will be in after signing.
pub(crate) fn meter_update(key: &SigningKey, period: Option<u64>) -> meter::Meter {
    let schedule = key.verifying_key().schedule();
    let due = schedule.map_or(0, |schedule| schedule.period_at(evosign::Timestamp::now()));
    let period = period.unwrap_or(due.max(key.period().saturating_add(1)));
    // Ignore an invalid period here: the update itself reports it.
    meter::Meter::of_update(key.progress(), key.evolve_cost(period).ok())
}

fn warn_if_readable(key: &Path) {
    if key.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o004 != 0)
    {
        say::warning(format_args!("every user can read {}; run `chmod 600` on it", key.display()));
    }
}

/// Asks for the passphrase of `key`. Returns `None` if there is no terminal to ask on.
fn prompt_for_passphrase(key: &Path) -> Result<Option<Passphrase>> {
    let Some(terminal) = Terminal::open() else { return Ok(None) };
    let question = format!("Passphrase for {}: ", escape(key.as_os_str().as_encoded_bytes()));
    Ok(Some(Passphrase::from_text(&ask(&terminal, &question)?)?))
}

/// Asks twice for the passphrase of a new key.
pub(crate) fn prompt_for_new_passphrase() -> Result<Passphrase> {
    let Some(terminal) = Terminal::open() else {
        return Err(Failure::new("--passphrase needs a terminal").hint("use --passphrase-file"));
    };
    let typed = ask(&terminal, "New passphrase: ")?;
    let passphrase = Passphrase::from_text(&typed)?;
    if typed != ask(&terminal, "The same again: ")? {
        return Err(Failure::new("the two passphrases differ"));
    }
    Ok(passphrase)
}

fn ask(terminal: &Terminal, question: &str) -> Result<Zeroizing<Vec<u8>>> {
    terminal.ask(question).map_err(Failure::io("read a passphrase from", Path::new("the terminal")))
}
