//! The flags of every command that takes `-k`, and opening the key that they name.

use std::cell::OnceCell;
use std::io::IsTerminal;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use evosign::store::{Access, KeyFile, KeyInfo, Passphrase};
use evosign::text::escape;
use evosign::{Error, Registry};
use evosign_mediator::Error as SasError;
use zeroize::Zeroizing;

use crate::failure::{Failure, Result, WEAK_HINT};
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

    /// The separate file that holds the key's wrapping key; leave it out of backups
    #[arg(long, value_name = "FILE")]
    pub(crate) wrap_file: Option<PathBuf>,

    /// Kept because a pipe can be read only once, and `--create` needs it twice.
    #[arg(skip)]
    passphrase_text: OnceCell<Zeroizing<Vec<u8>>>,

    /// The one that has opened a key in PEM.
    #[arg(skip)]
    used: OnceCell<Passphrase>,
}

/// For a new key in PEM.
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
            None => self.passphrase.then(prompt_for_new_passphrase).transpose(),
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
    /// Refuses to sign with a weak key, unless that is allowed.
    pub(crate) fn check(&self, key: &KeyArgs, info: &KeyInfo) -> Result<()> {
        match info.key.scheme().weakness().filter(|_| !self.allow_weak) {
            Some(weakness) => Err(Failure::new(weakness).concerning(&key.key).hint(WEAK_HINT)),
            None => Ok(()),
        }
    }
}

impl KeyArgs {
    /// The files that opening the key reads.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let Protection { passphrase_file, wrap_file, .. } = &self.protection;
        [&self.key].into_iter().chain(passphrase_file).chain(wrap_file)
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

    /// Asks for the passphrase if need be.
    pub(crate) fn access(&self) -> Result<Access> {
        Ok(self.protection.access(self.passphrase(&self.inspect()?)?))
    }

    pub(crate) fn passphrase(&self, info: &KeyInfo) -> Result<Option<Passphrase>> {
        let mut passphrase = self.protection.read_passphrase()?;
        if info.has_passphrase && passphrase.is_none() {
            passphrase = prompt_for_passphrase(&self.key)?;
        }
        self.warn_of_exposure(info);
        Ok(passphrase)
    }

    /// Fails if another process has the key.
    pub(crate) fn open_at_once(&self, passphrase: Option<&Passphrase>) -> Result<KeyFile> {
        let access = self.protection.access(passphrase.map(Passphrase::duplicate)).wait(false);
        KeyFile::open(&self.key, &access).map_err(Failure::about(&self.key))
    }

    /// Waits for the lock.
    pub(crate) fn open(&self, confirm_jump: bool) -> Result<KeyFile> {
        let access = self.access()?.confirm_jump(confirm_jump).wait(false);
        let opened = match KeyFile::open(&self.key, &access) {
            Err(Error::Busy) => {
                say::note(format_args!(
                    "waiting for another process to release {}",
                    self.key.display()
                ));
                KeyFile::open(&self.key, &access.wait(true))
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

    /// Runs `open`, which reads the key in PEM at `path`, with a passphrase if it turns out to need one.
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
            bare => bare.inspect(|_| {
                if self.passphrase_file.is_some() {
                    say::warning(format_args!(
                        "{name} has no passphrase; --passphrase-file is not used"
                    ));
                }
                warn_if_readable(path);
            }),
        };
        opened.map_err(|error| match error {
            SasError::Core(error) => Failure::about(path)(error),
            other => other.into(),
        })
    }

    pub(crate) fn used_passphrase(&self) -> Option<&Passphrase> {
        self.used.get()
    }

    /// The passphrase as OpenSSL takes it from the file that has been read, where that may differ.
    fn first_line(&self) -> Option<Passphrase> {
        let text = self.passphrase_text.get()?;
        let line = text.split(|byte| *byte == b'\n').next()?;
        let is_plain = text.len() <= line.len() + 1 && line.is_ascii() && !line.ends_with(b"\r");
        Passphrase::new(line).ok().filter(|_| !is_plain)
    }

    pub(crate) fn access(&self, passphrase: Option<Passphrase>) -> Access {
        let access = passphrase.into_iter().fold(Access::new(), Access::passphrase);
        self.wrap_file.iter().fold(access, Access::wrap_file)
    }
}

/// Runs `update`, which moves the key to `period`, showing progress if that takes long.
pub(crate) fn metered<T>(
    file: &mut KeyFile,
    period: u64,
    update: impl FnOnce(&mut KeyFile) -> T,
) -> T {
    // Whatever is wrong with the period, the update itself will say.
    let cost = file.key().evolve_cost(period).ok();
    meter::base_keys(&file.key().progress().clone(), cost, || update(file))
}

fn warn_if_readable(key: &Path) {
    if key.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o004 != 0)
    {
        say::warning(format_args!("every user can read {}; run `chmod 600` on it", key.display()));
    }
}

/// Asks only on a terminal.
fn prompt_for_passphrase(key: &Path) -> Result<Option<Passphrase>> {
    let question = format!("Passphrase for {}: ", escape(key.as_os_str().as_encoded_bytes()));
    can_prompt().then(|| to_passphrase(&prompt(&question)?)).transpose()
}

/// Asks twice for the passphrase of a new key.
pub(crate) fn prompt_for_new_passphrase() -> Result<Passphrase> {
    if !can_prompt() {
        return Err(Failure::new("--passphrase needs a terminal").hint("use --passphrase-file"));
    }
    let typed = prompt("New passphrase: ")?;
    let passphrase = to_passphrase(&typed)?;
    if typed != prompt("The same again: ")? {
        return Err(Failure::new("the two passphrases differ"));
    }
    Ok(passphrase)
}

fn can_prompt() -> bool {
    std::io::stderr().is_terminal()
}

fn prompt(question: &str) -> Result<Zeroizing<String>> {
    let typed = rpassword::prompt_password(question).map(Zeroizing::new);
    typed.map_err(Failure::io("read a passphrase from", Path::new("the terminal")))
}

fn to_passphrase(typed: &str) -> Result<Passphrase> {
    Ok(Passphrase::from_text(typed.as_bytes())?)
}
