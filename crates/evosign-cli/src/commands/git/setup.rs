//! `evosign git setup`. Everything is checked before the first setting changes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use evosign::TrustedKeys;
use serde_json::Map;

use super::repository::{set, setting};
use super::work_tree::check_outside;
use super::{PASSPHRASE_FILE, TRUSTED_KEYS, WRAP_FILE};
use crate::failure::{Failure, Result};
use crate::input;
use crate::program::{Invocation, lasting_path};
use crate::report::Report;
use crate::signer::{KeyChoice, Remote, check_signs_files};

const PROGRAM: &str = "gpg.x509.program";
const FORMAT: &str = "gpg.format";
const SIGNING_KEY: &str = "user.signingKey";

#[derive(clap::Args)]
#[command(mut_arg("key", |arg| arg.help(
    "The secret key, or ssh://USER@HOST. Without one, git only verifies with evosign [default: $EVOSIGN_KEY]"
)))]
pub(crate) struct Setup {
    #[command(flatten)]
    key: KeyChoice,

    /// The file of trusted public keys, outside the work tree. git reads it anew for each check
    #[arg(short, long, value_name = "TEAM.pub")]
    public_key: PathBuf,

    /// Set up all your repositories, and not just this one
    #[arg(long)]
    global: bool,

    /// Take the place of gpgsm, gitsign or another program for X.509 signatures
    #[arg(long)]
    force: bool,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

/// A setting's name, and its new value or none.
type Setting = (&'static str, Option<OsString>);

impl Setup {
    pub(super) fn run(self, invocation: &Invocation) -> Result<()> {
        let (scope, mut report) =
            (if self.global { "--global" } else { "--local" }, Report::default());
        let (program, trusted) = (invocation.program()?, stored_path(&self.public_key)?);
        let keys = input::read_trusted_keys(&self.public_key)?;
        check_outside(&self.public_key)?;
        if !self.force {
            // Here, whatever git would use counts. For all repositories, only the global settings do.
            check_displaces_nothing(
                if self.global { &["--global", "--includes"] } else { &[] },
                &program,
            )?;
        }
        let mut settings = vec![(PROGRAM, Some(program.into())), (TRUSTED_KEYS, Some(trusted))];
        let signs = self.key.name().is_some();
        if signs {
            settings.extend(signing_settings(self.key, &keys, &mut report)?);
        }
        let before =
            settings.iter().map(|(name, _)| setting(&[scope], name)).collect::<Result<Vec<_>>>()?;

        let mut fields = Map::new();
        for ((name, value), before) in settings.iter().zip(before) {
            if value.is_none() && before.is_none() {
                continue;
            }
            set(scope, name, value.as_deref())?;
            let shown = |value: &Option<OsString>| {
                value.as_ref().map(|it| it.to_string_lossy().into_owned())
            };
            let was =
                shown(&before).filter(|_| before != *value).map(|it| format!(" (it was {it})"));
            report
                .line(name, shown(value).unwrap_or("unset".to_owned()) + &was.unwrap_or_default());
            fields.insert((*name).to_owned(), shown(value).into());
            if setting(&[], name)? != *value {
                report.warn([format!("here, another of git's files overrides {name}")]);
            }
        }
        let place = if self.global {
            "your global configuration"
        } else {
            "this repository's configuration"
        };
        report.title(format_args!("set in {place}:")).field("settings", fields);
        report.print(self.json)
    }
}

/// The settings with which git signs.
fn signing_settings(
    choice: KeyChoice,
    keys: &TrustedKeys,
    report: &mut Report,
) -> Result<[Setting; 4]> {
    let name = choice.name().expect("the caller has checked that");
    let stored = |path: &Option<PathBuf>| path.as_deref().map(stored_path).transpose();
    let (passphrase_file, wrap_file) =
        (stored(&choice.protection.passphrase_file)?, stored(&choice.protection.wrap_file)?);
    let key = if Remote::parse(&name)?.is_some() {
        name.into()
    } else {
        let info = choice.into_file()?.inspect()?;
        check_signs_files(&name, &info, false)?;
        let refusal = match (info.has_chain, info.has_wrap_file && wrap_file.is_none()) {
            (true, _) => Some(evosign::Error::KeyHasChain),
            (_, true) => Some(evosign::Error::WrapFileNeeded),
            _ => None,
        };
        refusal.map_or(Ok(()), Err).map_err(Failure::about(&name))?;
        report.field("fingerprint", info.key.fingerprint().to_string());
        let trusted = keys.find(info.key.fingerprint()).and_then(|it| it.check_period(info.period));
        report.warn(
            trusted.err().map(|error| format!("what this key signs will not verify: {error}")),
        );
        let is_inside = check_outside(&name).is_err();
        report.warn(
            is_inside.then(|| "the secret key is inside the work tree: never commit it".to_owned()),
        );
        stored_path(&name)?
    };
    Ok([
        (FORMAT, Some("x509".into())),
        (SIGNING_KEY, Some(key)),
        (PASSPHRASE_FILE, passphrase_file),
        (WRAP_FILE, wrap_file),
    ])
}

/// git has one program for all X.509 signatures, so ours would stop another's from verifying.
fn check_displaces_nothing(options: &[&str], own: &Path) -> Result<()> {
    let other = match setting(options, PROGRAM)?.map(PathBuf::from) {
        Some(program)
            if program == own || program.file_name().is_some_and(|it| it == "evosign") =>
        {
            return Ok(());
        }
        Some(program) => program,
        None if setting(options, FORMAT)?.is_some_and(|format| format == "x509") => "gpgsm".into(),
        None => return Ok(()),
    };
    let other = other.display();
    Err(Failure::new(format!(
        "git uses {other} for X.509 signatures, and has room for only one such program"
    ))
    .hint(format!(
        "add --force to use evosign in its place; git then no longer verifies what {other} signed"
    )))
}

/// The path of a file that git will have us read again and again.
fn stored_path(path: &Path) -> Result<OsString> {
    let about = path.metadata().map_err(Failure::io("open", path));
    if input::is_stream(path) || !about?.is_file() {
        return Err(
            Failure::new("git needs a regular file, which stays where it is").concerning(path)
        );
    }
    Ok(lasting_path(path)?.into())
}
